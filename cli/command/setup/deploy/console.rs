//! The team's console, which a stack has exactly while the file has a `console` section.

use anyhow::Result;
use paylatch_console::TEAM_ROOT;

use crate::layout::Layout;
use crate::output::say;
use crate::settings_file::Sections;
use crate::setup::push::has_console;

pub(super) const PARAMETER: &str = "EnableConsole";

pub(super) fn switch(sections: &Sections) -> String {
    format!("{PARAMETER}={}", has_console(sections))
}

pub(super) fn print_change(sections: &Sections, deployed: Option<&Layout>) -> Result<()> {
    match (deployed.is_some_and(Layout::has_console), has_console(sections)) {
        (false, true) => say("The team's console is switched on."),
        (true, false) => say("The team's console is SWITCHED OFF."),
        _ => Ok(()),
    }
}

pub(super) fn print_addresses(layout: &Layout) -> Result<()> {
    if !layout.has_console() {
        return Ok(());
    }
    let root = format!("{}{TEAM_ROOT}", layout.url);
    say(format!("\nThe team's console: {}", root.trim_end_matches('/')))?;
    say(format!("  Register this redirect URL at your OpenID Connect provider: {root}callback"))
}
