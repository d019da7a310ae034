//! `paylatch doctor`: tries each link between a provider and the shop, with probes that move no money.

mod account;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::future::join_all;
use paylatch_core::ports::{Effects, Host};
use paylatch_core::settings::{Accounts, section_names};
use paylatch_core::{Effect, EffectType, PaymentKey};
use paylatch_runtime::{Destination, SystemHost};
use serde::Serialize;
use serde_json::json;

use crate::local::WebhookSection;
use crate::ops::dead_letters;
use crate::output::{print_json, print_table};
use crate::settings_file;
use crate::target::Target;

const SWEEP_AGE_MAX: Duration = Duration::from_secs(300);
/// As the alarm.
const WORK_AGE_MAX: Duration = Duration::from_secs(900);
const START_TIME_MAX: Duration = Duration::from_secs(90);
const ALARMS: &str = "alarms";

#[derive(Serialize)]
struct Finding {
    check: String,
    ok: bool,
    /// What was seen and, after a fault, what to do.
    detail: String,
    /// It is no fault, and worth knowing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    note: bool,
}

impl Finding {
    fn verdict(&self) -> &'static str {
        match (self.ok, self.note) {
            (false, _) => "FAULT",
            (true, true) => "note",
            (true, false) => "ok",
        }
    }
}

fn finding(check: impl Into<String>, outcome: Result<String>) -> Finding {
    let ok = outcome.is_ok();
    Finding { check: check.into(), ok, detail: outcome.unwrap_or_else(|error| format!("{error:#}")), note: false }
}

fn note(check: String, detail: String) -> Finding {
    Finding { check, ok: true, detail, note: true }
}

/// What makes a change to the settings take effect.
fn last_step(target: &Target) -> String {
    match &target.stack {
        Some(stack) => format!("run `paylatch config push --stack {stack}`"),
        None => "save the file that `paylatch dev --config` reads".to_owned(),
    }
}

pub(crate) async fn run(target: &Target, json: bool) -> Result<()> {
    conclude(&examine(target).await, target, json)
}

/// For a stack that was just deployed. Its first sweep and its new settings take a minute, and nobody can have followed
/// the link in the alarms' e-mail yet. Nor is it a fault that a provider has not issued its secret.
pub(super) async fn run_when_started(target: &Target) -> Result<()> {
    let deadline = Instant::now() + START_TIME_MAX;
    let (mut with_secret, mut excused) = (Vec::new(), vec![ALARMS.to_owned()]);
    for name in target.accounts().await.unwrap_or_default() {
        if settings_file::names_no_secret(&WebhookSection::of(&*target.sections, &name).await?.keys) {
            excused.push(account::receiver_check(&name));
        } else {
            with_secret.push(name);
        }
    }
    let has_started = async || {
        let receivers = join_all(with_secret.iter().map(|name| account::receiver(target, name))).await;
        let has_swept = target.pipeline.overview().await.is_ok_and(|overview| overview.swept_at.is_some());
        has_swept && receivers.iter().all(Result::is_ok)
    };
    while !has_started().await && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_secs(5)).await;
    }
    let soften = |it: Finding| if excused.contains(&it.check) && !it.ok { note(it.check, it.detail) } else { it };
    let findings: Vec<_> = examine(target).await.into_iter().map(soften).collect();
    conclude(&findings, target, false)
}

async fn examine(target: &Target) -> Vec<Finding> {
    let mut findings = vec![finding("settings", settings(target).await)];
    // A list of accounts that cannot be read is the finding above.
    let accounts = target.accounts().await.unwrap_or_default();
    findings.extend(join_all(accounts.iter().map(|name| account::examine(target, name))).await.into_iter().flatten());
    findings.push(finding("shop", shop(target).await));
    findings.extend(work(target).await);
    findings.push(finding("dead letters", dead(target).await));
    if !target.layout.alarm_topic.is_empty() {
        findings.push(finding(ALARMS, alarms(target).await));
    }
    findings
}

fn conclude(findings: &[Finding], target: &Target, json: bool) -> Result<()> {
    let faults = findings.iter().filter(|finding| !finding.ok).count();
    if json {
        print_json(&json!({ "ok": faults == 0, "checks": findings }))?;
    } else {
        let row = |it: &Finding| [it.verdict(), &it.check, &it.detail].map(str::to_owned);
        print_table(["", "", ""], findings.iter().map(row))?;
    }
    ensure!(faults == 0, "{faults} of {} checks found a fault on {}", findings.len(), target.name());
    Ok(())
}

async fn settings(target: &Target) -> Result<String> {
    let (mut count, mut problems) = (0, Vec::new());
    let accounts = settings_file::accounts(target.sections.section(Accounts::SECTION).await?.as_deref());
    for name in section_names(paylatch_providers::ALL, &accounts.unwrap_or_default()) {
        let Some(json) = target.sections.section(&name).await? else { continue };
        problems.extend(settings_file::check_section(&name, &json).err().map(|it| it.to_string()));
        count += 1;
    }
    ensure!(problems.is_empty(), "{}. Correct that, and {}", problems.join("; "), last_step(target));
    ensure!(count > 0, "there are none. Run `paylatch init`, and {}", last_step(target));
    Ok(format!("all {count} sections parse"))
}

async fn shop(target: &Target) -> Result<String> {
    let settings = target.pipeline.effects_settings().await?;
    ensure!(!settings.paused, "effects are paused. Remove effects.paused, and {}", last_step(target));
    let mut destination = Destination::new(target.sections.clone(), Arc::new(target.net.clone()));
    if !target.layout.event_bus.is_empty() {
        destination = destination.with_bus(&target.aws, &target.layout.event_bus);
    }
    if !target.layout.effect_queue_url.is_empty() {
        destination = destination.with_queue(&target.aws, &target.layout.effect_queue_url);
    }
    let id = format!("doctor-{:016x}", SystemHost.random());
    let mut ping =
        Effect::new(format!("fx_{id}"), EffectType::Ping, PaymentKey::new("paylatch", id.parse()?), SystemHost.now());
    ping.data.details.insert("test".to_owned(), true.into());
    let outcome = tokio::time::timeout(settings.timeout, destination.deliver(&ping))
        .await
        .context("it did not answer a ping in time")?;
    outcome.map_err(|error| {
        anyhow!("a ping failed: {error}. Check effects.url, and that the shop has one of effects.secrets")
    })?;
    Ok("acknowledges a ping".to_owned())
}

async fn work(target: &Target) -> Vec<Finding> {
    let overview = match target.pipeline.overview().await {
        Ok(overview) => overview,
        Err(error) => return vec![finding("table", Err(error.into()))],
    };
    let age = |at| SystemHost.now().since(at);
    let sweeper = match overview.swept_at.map(age) {
        Some(age) if age <= SWEEP_AGE_MAX => Ok(format!("ran {} s ago", age.as_secs())),
        Some(age) => Err(anyhow!("it last ran {} minutes ago. Check its schedule and its log", age.as_secs() / 60)),
        None => {
            Err(anyhow!("it has not run yet. Give a new stack a minute; after that, check its schedule and its log"))
        }
    };
    let holds = match overview.open_holds {
        0 => Ok("none".to_owned()),
        count => Err(anyhow!("{count} open. See `paylatch list --held`")),
    };
    let unfinished = match overview.oldest_work.map(age) {
        Some(age) if age > WORK_AGE_MAX => {
            Err(anyhow!("the oldest is {} minutes old. See `paylatch list --waiting`", age.as_secs() / 60))
        }
        _ => Ok(format!("{} being retried", overview.waiting)),
    };
    vec![finding("sweeper", sweeper), finding("holds", holds), finding("unfinished work", unfinished)]
}

async fn dead(target: &Target) -> Result<String> {
    let count = dead_letters::count(target).await?;
    ensure!(count == 0, "there are {count}. See `paylatch dead-letters`");
    Ok("none".to_owned())
}

async fn alarms(target: &Target) -> Result<String> {
    let all = super::alarms::subscriptions(&target.aws, &target.layout.alarm_topic).await?;
    let confirmed = all.iter().filter(|it| it.subscription_arn().is_some_and(|arn| arn.starts_with("arn:")));
    match confirmed.count() {
        0 if all.is_empty() => bail!("nobody is subscribed. Run `paylatch deploy --parameter AlarmEmail=ADDRESS`"),
        0 => bail!("the subscription is not confirmed. Follow the link in AWS's e-mail"),
        count => Ok(format!("{count} subscribed")),
    }
}
