//! What `paylatch dev` says when it starts. It shows the settings that are in use, and never a secret of the user's.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::ENVIRONMENT_FILE;
use crate::local::{EFFECT_SECRET, OPERATOR_TOKEN, Running, SHOP_TOKEN};
use crate::output::{clean, time};
use crate::settings_file::{Sections, accounts_in, keys_of};

pub(super) fn text(running: &Running, dir: &Path) -> Result<String> {
    let own = running.sections().own()?;
    let file = running.config.as_deref().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let url = &running.url;

    let mut lines = vec![format!("Paylatch is running at {url}, with its data in {}", dir.display()), String::new()];
    lines.push(format!("  Webhooks  {url}/webhooks/<provider>, or /webhooks/<provider>/<label> for a further account"));
    if own.contains_key("api") {
        lines.push(format!("  API       {url}/v1/, with the tokens in {file}"));
    } else {
        lines.push(format!("  API       {url}/v1/, with the token {SHOP_TOKEN} or {OPERATOR_TOKEN}"));
    }
    lines.push(format!("  Effects   {}", effects(running, &own, &file)));
    if running.config.is_some() {
        lines.push(format!("  Settings  {file}, which is read again as it changes"));
        lines.push(format!("  Accounts  {}", listed(&accounts_in(&own))));
    }
    let outside = accounts_with(&own, "reconcile");
    if !outside.is_empty() {
        lines.push(format!(
            "  Lookups   {}: as set in {file}, for what is paid after {}",
            listed(&outside),
            time(running.took_over_at.unwrap_or(running.made_at))
        ));
    }
    let with_own_secret = accounts_with(&own, "webhook");
    if !with_own_secret.is_empty() {
        lines.push(format!("  Secrets   {}: as set in {file}. `send` signs with them too", listed(&with_own_secret)));
    }
    let environment = dir.join(ENVIRONMENT_FILE);
    lines.push(format!("  Lambda    cargo lambda watch -A 127.0.0.1 --env-file {}", environment.display()));
    lines.push(format!("  Console   {}", running.console_url));

    // A payment that `send` makes up exists only in the sandbox, so a real provider would not find it.
    let mut sandboxed = paylatch_providers::ALL.iter().map(|provider| provider.name());
    if let Some(provider) =
        sandboxed.find(|name| !outside.contains(name) && running.sections().has_account(name).unwrap_or(false))
    {
        let event = if provider == "yoobank" { "pay_in.paid" } else { "--help" };
        lines.extend([String::new(), format!("Try, in another terminal: paylatch send {provider} {event}")]);
    }
    Ok(lines.iter().map(|line| clean(line) + "\n").collect())
}

fn effects(running: &Running, own: &Sections, file: &str) -> String {
    let Some(shop) = running.sections().shop(own) else {
        return "are only printed. --forward URL sends them to your shop".to_owned();
    };
    let has_own_secret = !keys_of(own, "effects")["secrets"].is_null();
    let secret = if has_own_secret { format!("the secret in {file}") } else { EFFECT_SECRET.to_owned() };
    // A query may hold a token.
    format!("{}, signed with {secret}", shop.split('?').next().unwrap_or_default())
}

fn accounts_with<'a>(own: &'a Sections, part: &str) -> BTreeSet<&'a str> {
    let sections = own.keys().filter_map(|name| name.split_once('.'));
    sections.filter(|(_, its_part)| *its_part == part).map(|(account, _)| account).collect()
}

fn listed(accounts: &BTreeSet<&str>) -> String {
    accounts.iter().copied().collect::<Vec<_>>().join(", ")
}
