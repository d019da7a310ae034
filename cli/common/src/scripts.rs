//! The sandbox's examples of the described providers.

use paylatch_providers::{PROFILES, Profile};
use paylatch_sandbox::Script;

use crate::account::provider_name;

/// Those of the described providers that ship with Paylatch.
pub fn scripts() -> &'static [Script] {
    static SCRIPTS: std::sync::LazyLock<Vec<Script>> = std::sync::LazyLock::new(|| {
        let parse = |profile: &Profile| Script::parse(profile.provider.name(), profile.described?.examples?).ok();
        PROFILES.iter().filter_map(parse).collect()
    });
    &SCRIPTS
}

pub fn script_of(account: &str) -> Option<&'static Script> {
    scripts().iter().find(|script| script.name() == provider_name(account))
}

#[cfg(test)]
mod tests {
    use paylatch_sandbox::{Event, Provider};

    use super::*;
    use crate::account::probe_type;

    #[test]
    fn the_types_that_are_left_out_as_probes_are_those_that_the_sandbox_sends() {
        for name in PROFILES.iter().map(|profile| profile.provider.name()) {
            let sent = Provider::named(name).map(|it| Event::unknown(it, &mut fastrand::Rng::new(), 0).name);
            assert_eq!(probe_type(name), sent.as_deref().unwrap_or(Script::UNKNOWN_EVENT), "{name}");
        }
    }
}
