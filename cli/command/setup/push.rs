//! `paylatch config`: checks the file, and makes a stack's parameters equal to it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use aws_sdk_ssm::types::{ParameterTier, ParameterType};
use paylatch_core::ports::{Host, Sections};
use paylatch_core::settings::{Accounts, ConsoleSettings, TookOver, section_names};
use paylatch_runtime::SystemHost;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::take_over::{self, KEY as TAKEOVER_KEY};
use crate::account::provider_name;
use crate::layout::Layout;
use crate::output::{confirm, counted, print_json, print_table, say};
use crate::settings_file::{self, Sections as FileSections};
use crate::target::{Target, Where, could_not};

/// SSM takes three a second.
pub(super) const WRITE_EVERY: Duration = Duration::from_millis(350);
const TAKEOVER_WARNING: &str = "It must be the moment at which your old handler stopped. Your shop is told of every \
                                payment after it, and of none before.";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check the file as the functions would read it
    Check {
        /// The file
        #[arg(long, default_value = "paylatch.toml", value_name = "FILE")]
        config: PathBuf,
    },
    /// Check the file, show which keys differ from --stack's, and write them to SSM
    Push {
        /// The file
        #[arg(long, default_value = "paylatch.toml", value_name = "FILE")]
        config: PathBuf,
        /// Only show what would change
        #[arg(long)]
        dry_run: bool,
        /// Also delete the stack's sections that the file does not have
        #[arg(long)]
        prune: bool,
        /// Do not ask before deleting, or before setting or changing took_over_at
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Serialize)]
struct Change {
    key: String,
    change: &'static str,
}

/// What it takes to make a stack's settings equal to a file's.
pub(super) struct Plan {
    changes: Vec<Change>,
    /// Each section's new JSON. `None` deletes it.
    writes: Vec<(String, Option<String>)>,
    only_in_stack: Vec<String>,
    takeovers: Vec<String>,
}

/// What becomes of a section that only the stack has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Others {
    Keep,
    Delete,
}

pub(crate) async fn run(command: Command, place: &Where, json: bool) -> Result<()> {
    let (Command::Check { config } | Command::Push { config, .. }) = &command;
    let sections = settings_file::read_checked(config)?;
    let Command::Push { dry_run, prune, yes, .. } = command else {
        let names: Vec<_> = sections.keys().map(String::as_str).collect();
        return if json {
            print_json(&json!({ "sections": names }))
        } else {
            say(format!("All is well with: {}", names.join(", ")))
        };
    };
    if place.stack.is_none() {
        bail!("say which stack, with --stack NAME. `paylatch dev --config FILE` reads the file by itself");
    }
    let target = place.connect().await?;
    check_destination(&sections, &target.layout)?;
    check_takeovers(&sections, &*target.sections).await?;

    let plan = Plan::new(&sections, &*target.sections, if prune { Others::Delete } else { Others::Keep }).await?;
    if !json {
        plan.print()?;
    }
    if plan.warn_of_takeover() {
        confirm("Is that right?", yes || dry_run)?;
    }
    if !dry_run {
        let deleted = plan.writes.iter().filter(|(_, new)| new.is_none()).count();
        confirm(&format!("Delete {} of {}?", counted(deleted, "section"), target.name()), yes || deleted == 0)?;
        plan.carry_out(&target).await?;
    }
    if json {
        return print_json(
            &json!({ "changes": plan.changes, "written": !dry_run, "only_in_stack": plan.only_in_stack }),
        );
    }
    for account in accounts_of(&sections).filter(|account| !target.layout.has_provider(provider_name(account))) {
        say(format!("The stack has no function for {account} yet, so its webhooks get 404. Run `paylatch deploy`."))?;
    }
    match (has_console(&sections), target.layout.has_console()) {
        (true, false) => say("The stack has no function for the console yet. Run `paylatch deploy`.")?,
        (false, true) => say("The file has no [console], and the stack still has one. Run `paylatch deploy`.")?,
        _ => {}
    }
    if !plan.only_in_stack.is_empty() {
        say(format!("Only the stack has {}, which --prune would delete.", plan.only_in_stack.join(", ")))?;
    }
    match (plan.writes.len(), dry_run) {
        (0, _) => say("Nothing differs."),
        (count, true) => say(format!("{} would change.", counted(count, "section"))),
        (count, false) => say(format!(
            "Wrote {}. Changes take effect within 5 minutes. Next: paylatch doctor --stack {}",
            counted(count, "section"),
            target.name()
        )),
    }
}

/// Those that can receive webhooks.
pub(super) fn accounts_of(sections: &FileSections) -> impl Iterator<Item = &str> {
    sections.keys().filter_map(|name| name.strip_suffix(".webhook"))
}

pub(super) fn has_console(sections: &FileSections) -> bool {
    sections.contains_key(ConsoleSettings::SECTION)
}

pub(super) fn has_shop_url(sections: &FileSections) -> bool {
    keys(sections.get("effects").map(String::as_str)).contains_key("url")
}

/// Somebody's older copy of the file must not silence an account that no other handler serves any more.
pub(super) async fn check_takeovers(file: &FileSections, stack: &dyn Sections) -> Result<()> {
    for account in settings_file::accounts_in(file) {
        let name = format!("{account}.reconcile");
        let section = stack.section(&name).await?;
        let pushed = keys(section.as_deref()).remove(TAKEOVER_KEY).unwrap_or_default();
        ensure!(
            section.is_none() || !pushed.is_null() || take_over::setting(file, account) != TookOver::NotYet,
            "the stack already tells your shop of {account}'s payments, and \"not yet\" would stop that. Set took_over_at \
             to the time at which the stack went live"
        );
        let has_taken_over =
            serde_json::from_value(pushed.clone()).is_ok_and(|it: TookOver| it.moment(SystemHost.now()).is_some());
        ensure!(
            !has_taken_over || take_over::setting(file, account) != TookOver::NotYet,
            "the stack took {account} over at {pushed}, and the file says \"not yet\". Put that time in the file. To go \
             back to your old handler, run `paylatch take-over {account} --at \"not yet\"`"
        );
    }
    Ok(())
}

fn check_destination(sections: &FileSections, layout: &Layout) -> Result<()> {
    if has_shop_url(sections) {
        ensure!(layout.event_bus.is_empty(), "the stack delivers to EventBridge, so remove effects.url");
        ensure!(layout.effect_queue_url.is_empty(), "the stack delivers to a queue, so remove effects.url");
    }
    Ok(())
}

impl Plan {
    pub(super) async fn new(file: &FileSections, stack: &dyn Sections, others: Others) -> Result<Self> {
        let mut file = file.clone();
        // A list that cannot be read is about to be replaced.
        let mut accounts =
            settings_file::accounts(stack.section(Accounts::SECTION).await?.as_deref()).unwrap_or_default();
        accounts.names.extend(settings_file::accounts(file.get(Accounts::SECTION).map(String::as_str))?.names);
        // An account whose sections stay has to stay on the list, or its webhooks would get 404.
        if others == Others::Keep && !accounts.names.is_empty() {
            file.insert(Accounts::SECTION.to_owned(), json!({ "names": accounts.names }).to_string());
        }
        let mut plan =
            Self { changes: Vec::new(), writes: Vec::new(), only_in_stack: Vec::new(), takeovers: Vec::new() };
        for name in section_names(paylatch_providers::ALL, &accounts) {
            let old = stack.section(&name).await?;
            let new = file.get(&name).map(|new| with_stored_secrets(&name, old.as_deref(), new));
            let new = new.as_deref();
            if new.is_none() && others == Others::Keep {
                plan.only_in_stack.extend(old.map(|_| name));
            } else if keys_if_set(old.as_deref()) != keys_if_set(new) {
                plan.changes.extend(differences(&name, old.as_deref(), new));
                plan.takeovers.extend(new_takeover(&name, old.as_deref(), new));
                plan.writes.push((name, new.map(str::to_owned)));
            }
        }
        // Deletions go last. A push that is cut short then leaves no listed account without its settings.
        plan.writes.sort_by_key(|(name, new)| new.is_none() && name != Accounts::SECTION);
        Ok(plan)
    }

    pub(super) fn print(&self) -> Result<()> {
        print_table(["", ""], self.changes.iter().map(|it| [it.change.to_owned(), it.key.clone()]))
    }

    /// Gives whether there is one to warn of.
    pub(super) fn warn_of_takeover(&self) -> bool {
        if !self.takeovers.is_empty() {
            eprintln!("{}\n{TAKEOVER_WARNING}", self.takeovers.join("\n"));
        }
        !self.takeovers.is_empty()
    }

    pub(super) async fn carry_out(&self, target: &Target) -> Result<()> {
        let mut turns = tokio::time::interval(WRITE_EVERY);
        turns.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        for (name, new) in &self.writes {
            turns.tick().await;
            write(target, name, new.as_deref()).await?;
        }
        Ok(())
    }
}

/// A `webhook` section that names no secret keeps what `connect` has stored: the secrets, and the URL that Square signs.
fn with_stored_secrets(section: &str, old: Option<&str>, new: &str) -> String {
    let mut merged = Value::Object(keys(Some(new)));
    if !section.ends_with(".webhook") || !settings_file::names_no_secret(&merged) {
        return new.to_owned();
    }
    for (key, stored) in keys(old) {
        if matches!(key.as_str(), "secrets" | "url") && merged[&key].is_null() {
            merged[&key] = stored;
        }
    }
    merged.to_string()
}

/// A text that is no JSON object differs from every section that is one.
fn keys_if_set(json: Option<&str>) -> Option<Option<Map<String, Value>>> {
    json.map(|json| serde_json::from_str(json).ok())
}

fn keys(json: Option<&str>) -> Map<String, Value> {
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// The line to show, if the push sets `took_over_at` or moves it.
fn new_takeover(section: &str, old: Option<&str>, new: Option<&str>) -> Option<String> {
    let moment = keys(new).remove(TAKEOVER_KEY).filter(|moment| moment != TookOver::NOT_YET)?;
    (keys(old).get(TAKEOVER_KEY) != Some(&moment)).then(|| format!("{section}.{TAKEOVER_KEY} = {moment}"))
}

fn differences(section: &str, old: Option<&str>, new: Option<&str>) -> Vec<Change> {
    let (old, new) = (keys(old), keys(new));
    let change = |key: &String| match (old.get(key), new.get(key)) {
        (None, _) => Some("added"),
        (_, None) => Some("removed"),
        (old, new) => (old != new).then_some("changed"),
    };
    let all: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    all.into_iter().filter_map(|key| Some(Change { key: format!("{section}.{key}"), change: change(key)? })).collect()
}

pub(super) async fn write(target: &Target, section: &str, json: Option<&str>) -> Result<()> {
    let ssm = aws_sdk_ssm::Client::new(&target.aws);
    let name = format!("/paylatch/{}/{}", target.name(), section.replace('.', "/"));
    let Some(json) = json else {
        return ssm.delete_parameter().name(&name).send().await.map(drop).map_err(could_not(&format!("delete {name}")));
    };
    // SSM refuses `{{` and `}}` together, as a nested parameter. Compact JSON has `{{` only inside a string.
    let value = json.replace("{{", "{\\u007b");
    // With this tier, SSM makes a parameter an advanced one only if it has to, and never has to take that back.
    let tier = section.starts_with("custom-").then_some(ParameterTier::IntelligentTiering);
    let put = ssm.put_parameter().name(&name).value(value).r#type(ParameterType::SecureString).set_tier(tier);
    put.overwrite(true).send().await.map(drop).map_err(could_not(&format!("write {name}")))
}
