//! Holds the template, the API's description, the README's table and the providers' pages to the registry of providers.
//!
//! With `PAYLATCH_GENERATE=1`, the tests rewrite them.

use std::path::Path;

use paylatch_core::settings::Section;
use paylatch_providers::{PROFILES, Profile};

use crate::local::Running;

const BEGIN: &str = "# >>> Each provider\n";
const END: &str = "# <<<\n";

fn hold_to(file: &str, generate: impl Fn(&str) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let present = std::fs::read_to_string(&path).unwrap();
    let expected = generate(&present);
    if std::env::var_os("PAYLATCH_GENERATE").is_some() {
        std::fs::write(&path, &expected).unwrap();
    } else {
        assert!(present == expected, "{file} is stale: PAYLATCH_GENERATE=1 cargo test --workspace generated");
    }
}

fn with_every_region(template: &str) -> String {
    let mut parts = template.split(BEGIN);
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (region, rest) = part.split_once(END).unwrap();
        let (blocks, indent) = region.split_at(region.rfind('\n').unwrap() + 1);
        text += BEGIN;
        text.extend(PROFILES.iter().map(|profile| renamed(&first_block(blocks), profile)));
        text += &format!("{indent}{END}{rest}");
    }
    text
}

/// It ends where a line at its own depth is about another provider.
fn first_block(blocks: &str) -> String {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let name = PROFILES[0].template_name();
    let is_its_own = |line: &&str| line.trim().is_empty() || depth(line) > depth(blocks) || line.contains(&name);
    blocks.split_inclusive('\n').take_while(is_its_own).collect()
}

fn renamed(block: &str, profile: &Profile) -> String {
    let first = &PROFILES[0];
    let owner = if profile.provider.has_unlabelled_account() { profile.title } else { "each described provider" };
    block
        .replace(&format!("{}'s", first.title), &format!("{owner}'s"))
        .replace(&first.template_name(), &profile.template_name())
        .replace(first.provider.name(), profile.provider.name())
        .replace(&format!("Default: \"{}\"", first.is_default), &format!("Default: \"{}\"", profile.is_default))
}

#[test]
fn the_template_has_every_provider() {
    hold_to("template.yaml", with_every_region);
}

#[test]
fn the_api_names_every_provider() {
    const BEFORE: &str = "    Provider: {type: string, pattern: \"^(";
    hold_to("docs/openapi.yaml", |text| {
        let (head, list_and_rest) = text.split_once(BEFORE).unwrap();
        let (_, rest) = list_and_rest.split_once(')').unwrap();
        let names: Vec<_> = PROFILES.iter().map(|profile| profile.provider.name()).collect();
        format!("{head}{BEFORE}{}){rest}", names.join("|"))
    });
}

#[test]
fn the_readme_lists_every_provider() {
    const BEGIN: &str = "<!-- >>> Each provider -->\n";
    const END: &str = "<!-- <<< -->";
    let row = |profile: &Profile| {
        let name = profile.provider.name();
        let page = if profile.provider.has_unlabelled_account() { name } else { "describing" };
        format!("| [{}](docs/providers/{page}.md) | `{name}` | {} |\n", profile.title, abilities(profile).join(" | "))
    };
    hold_to("README.md", |text| {
        let (head, table_and_rest) = text.split_once(BEGIN).unwrap();
        let (_, rest) = table_and_rest.split_once(END).unwrap();
        let rows: String = PROFILES.iter().map(row).collect();
        format!(
            "{head}{BEGIN}| Provider | Name | Asks its API to confirm | Finds a lost webhook's payment | Subscriptions | `statement` |\n\
             |---|---|---|---|---|---|\n{rows}{END}{rest}"
        )
    });
}

#[test]
fn each_providers_page_has_its_fewest_events() {
    const BEGIN: &str = "<!-- >>> Fewest events -->\n";
    const END: &str = "<!-- <<< -->";
    for profile in PROFILES.iter().filter(|profile| !profile.fewest_events().is_empty()) {
        hold_to(&format!("docs/providers/{}.md", profile.provider.name()), |text| {
            let (head, list_and_rest) = text.split_once(BEGIN).unwrap();
            let (_, rest) = list_and_rest.split_once(END).unwrap();
            let events = profile.fewest_events().join("`, `");
            format!("{head}{BEGIN}The fewest that lose nothing: `{events}`.\n{END}{rest}")
        });
    }
}

/// As its code has them under the sandbox's settings.
fn abilities(profile: &Profile) -> [&'static str; 4] {
    if !profile.provider.has_unlabelled_account() {
        return ["If described", "If described", "If described", "No"];
    }
    let name = format!("{}.reconcile", profile.provider.name());
    let local = Running { url: "http://127.0.0.1".to_owned(), ..Running::default() }.sections().defaults;
    let keys = local.get(&name).map(ToString::to_string);
    let reconcile = profile.provider.configure(&Section::new(&name, keys.as_deref())).unwrap();
    let has_statement = crate::statement::PROVIDERS.contains(&profile.provider.name());
    let answer = |is_able: bool| if is_able { "Yes" } else { "No" };
    let finds = if reconcile.report.is_some() { "With a report user" } else { answer(reconcile.lister.is_some()) };
    [answer(reconcile.lookup.is_some()), finds, answer(reconcile.has_subscriptions), answer(has_statement)]
}
