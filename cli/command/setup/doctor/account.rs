//! The checks of one account: its receiver, its key, and what has become of its events.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use fastrand::Rng;
use futures::future::try_join_all;
use paylatch_core::ports::Host;
use paylatch_core::settings::TookOver;
use paylatch_core::{Filter, LookupError, PROBE_HEADER, PaymentKey};
use paylatch_runtime::SystemHost;
use paylatch_sandbox::{Event, Provider};
use serde_json::Value;

use super::{Finding, finding, last_step, note};
use crate::account::{self, provider_name, script_of};
use crate::local::{Remote, WebhookSection, wrong_secret};
use crate::output::{counted, time};
use crate::setup::{WATCHED, connect};
use crate::target::Target;

/// As the alarm.
const CATCH_UP_LAG_MAX: Duration = Duration::from_secs(3600);
const LATEST_PAYMENTS: usize = 20;
/// Shaped like an id of most providers, and nobody's.
const NO_PAYMENT: &str = "00000000-0000-4000-8000-000000000000";

pub(super) async fn examine(target: &Target, name: &str) -> Vec<Finding> {
    let mut findings = vec![
        finding(receiver_check(name), receiver(target, name).await),
        finding(format!("{name} lookup"), lookup(target, name).await),
    ];
    findings.extend(last_webhook(target, name).await);
    findings.extend(watched(target, name).await);
    findings.extend(wrong_key(target, name).await);
    findings.extend(catching_up(target, name).await);
    findings.extend(missing_rights(target, name).await);
    findings.extend(unknown_types(target, name).await);
    findings
}

pub(super) fn receiver_check(name: &str) -> String {
    format!("{name} receiver")
}

pub(super) async fn receiver(target: &Target, name: &str) -> Result<String> {
    let section = WebhookSection::of(&*target.sections, name).await?;
    let gateway = Remote { net: &target.net, url: &target.layout.url };
    let post = async |mut request: http::Request<Vec<u8>>| {
        request.headers_mut().insert(PROBE_HEADER, http::HeaderValue::from_static("doctor"));
        anyhow::Ok(gateway.post(name, request).await.context("it cannot be reached")?.as_u16())
    };
    let statuses = match section.secret() {
        None if section.keys["public_keys"].is_null() => {
            bail!("it has no secret, so it answers 503. {}", how_to_get_a_secret(target, name))
        }
        secret => match secret.map(|secret| probes(name, secret, &section.keys)).transpose()?.flatten() {
            Some([forged, signed]) => (post(forged).await?, Some(post(signed).await?)),
            None => (post(http::Request::post("/").body(b"{}".to_vec())?).await?, None),
        },
    };
    match statuses {
        (401, Some(200)) => Ok("refuses a forgery, and accepts a signed probe".to_owned()),
        (401, None) => {
            Ok("refuses a forgery. Only a webhook from the provider can show that the secret is right".to_owned())
        }
        (200..300, _) => bail!("it ACCEPTED a forgery. Check what is deployed at {}", target.layout.url),
        (404, _) => {
            bail!("it does not know this account. A push takes up to 5 minutes; after that, run `paylatch deploy`")
        }
        (_, Some(401)) => {
            bail!("it refuses the pushed secret. A push takes up to 5 minutes; after that, check this machine's clock")
        }
        (forged, signed) => {
            let status = signed.unwrap_or(forged);
            bail!("it answers HTTP {status}. A first push takes 20 seconds; after that, read the function's log")
        }
    }
}

fn how_to_get_a_secret(target: &Target, name: &str) -> String {
    match &target.stack {
        Some(stack) if connect::is_possible(name) => format!("Run `paylatch connect {name} --stack {stack}`"),
        _ => format!("Set {name}.webhook.secrets, and {}", last_step(target)),
    }
}

/// Nothing records an account's last webhook, so this reads those of the payments that changed last. A probe is about no
/// payment, and a payment that was found in the provider's lists has no webhook, so neither counts.
async fn last_webhook(target: &Target, name: &str) -> Option<Finding> {
    let mut filter = Filter::default();
    filter.provider = Some(name.to_owned());
    let payments = target.pipeline.list(&filter, None, LATEST_PAYMENTS).await.ok()?.payments;
    let webhooks = try_join_all(payments.iter().map(|payment| target.pipeline.evidence(&payment.key))).await.ok()?;
    let detail = match webhooks.iter().flatten().map(|webhook| webhook.received_at).max() {
        Some(at) => format!("the last about a recent payment came at {}", time(at)),
        None if payments.is_empty() => "none has come about a payment yet".to_owned(),
        None => format!("none is stored for its latest {}", counted(payments.len(), "payment")),
    };
    Some(finding(format!("{name} webhooks"), Ok(detail)))
}

/// An event about no payment, with a wrong secret and with the right one. `None`: the sandbox cannot sign for it.
fn probes(name: &str, secret: &str, section: &Value) -> Result<Option<[http::Request<Vec<u8>>; 2]>> {
    let now = SystemHost.now().millis();
    let wrong = wrong_secret(secret);
    if let Some(script) = script_of(name).filter(|script| script.signs_with_secret()) {
        return Ok(Some([script.probe(&wrong, section, now)?, script.probe(secret, section, now)?]));
    }
    let Some(provider) = Provider::named(provider_name(name)) else { return Ok(None) };
    let rng = &mut Rng::new();
    let probe = Event::unknown(provider, rng, now);
    Ok(Some([probe.request(&wrong, now, rng)?, probe.request(secret, now, rng)?]))
}

/// The probe of the lookup cannot show this, since any account's key finds no made-up payment.
async fn wrong_key(target: &Target, name: &str) -> Option<Finding> {
    let payments = target.pipeline.never_found(name).await.ok()?;
    let first = &payments.first()?.key.payment_id;
    let fault = anyhow!(
        "it cannot find {} that webhooks have named, such as {first}. It is likely the wrong key: another account's, \
         or a sandbox's. Correct it in {name}.reconcile, and {}",
        counted(payments.len(), "payment"),
        last_step(target)
    );
    Some(finding(format!("{name} key"), Err(fault)))
}

async fn lookup(target: &Target, name: &str) -> Result<String> {
    let last_step = last_step(target);
    match target.pipeline.probe(&PaymentKey::new(name, NO_PAYMENT.parse()?)).await? {
        None if target.pipeline.trusts_webhooks(name).await? => {
            Ok("there is none, so its signed webhooks are believed".to_owned())
        }
        None => {
            bail!(
                "it is not set up, so paid payments are held as not_configured. Fill in {name}.reconcile, \
                 and {last_step}"
            )
        }
        Some(Ok(()) | Err(LookupError::NotFound)) => Ok("the provider takes the credentials".to_owned()),
        Some(Err(error @ LookupError::Denied(_))) => {
            bail!("{error}. Correct them in {name}.reconcile, and {last_step}")
        }
        Some(Err(error)) => bail!("{error}. Check the URL in {name}.reconcile, and the provider's status page"),
    }
}

/// Settings that cannot be read are a finding of their own.
async fn catching_up(target: &Target, name: &str) -> Option<Finding> {
    let check = format!("{name} catch-up");
    let Some(state) = target.pipeline.catch_up_state(name).await.ok()? else {
        let advice =
            format!("off, so a payment whose webhooks are all lost is not found. See {name}.reconcile.took_over_at");
        let is_watched = target.pipeline.took_over(name).await.ok()?.is_watched(SystemHost.now());
        return (target.pipeline.audit(name).await.ok()?.can_list() && !is_watched).then(|| note(check, advice));
    };
    let reached = format!("has read the lists up to {}", time(state.through));
    let outcome = match state.problem {
        Some(problem) => {
            Err(anyhow!("{reached}, and then: {problem}. Check the key's rights, and the provider's status"))
        }
        None if state.lag > CATCH_UP_LAG_MAX => {
            Err(anyhow!("{reached}, and is behind. A first run needs time; after that, raise lookups_per_minute"))
        }
        None => Ok(reached),
    };
    Some(finding(check, outcome))
}

async fn missing_rights(target: &Target, name: &str) -> Vec<Finding> {
    let missing = match target.pipeline.missing_rights(name).await {
        Ok(Ok(missing)) => missing,
        Ok(Err(error @ (LookupError::Denied(_) | LookupError::NoRight(_)))) => {
            return vec![finding(format!("{name} key"), Err(anyhow!("{error}. Correct it in {name}.reconcile")))];
        }
        Ok(Err(error @ (LookupError::RateLimited(_) | LookupError::Failed(..)))) => {
            return vec![finding(format!("{name} key"), Err(anyhow!("its rights could not be checked: {error}")))];
        }
        _ => Vec::new(),
    };
    let fault = |right| anyhow!("it may not read {right}, so payments will wait. Give it that right at the provider");
    missing.iter().map(|right| finding(format!("{name} key"), Err(fault(right)))).collect()
}

async fn watched(target: &Target, name: &str) -> Option<Finding> {
    let detail = match target.pipeline.took_over(name).await.ok()? {
        TookOver::NotYet => format!("it is only watched: {WATCHED}"),
        TookOver::At(at) if at > SystemHost.now() => format!("it is only watched until {}", time(at)),
        _ => return None,
    };
    Some(note(format!("{name} takeover"), detail))
}

/// A table that cannot be read is a finding of its own.
async fn unknown_types(target: &Target, name: &str) -> Option<Finding> {
    let counts = account::unknown_types(&target.pipeline, name).await.ok()?;
    let listed: Vec<_> = counts.iter().map(|(event, count)| format!("{count} of {event:?}")).collect();
    let remedy = if provider_name(name) == "custom" { "add them to its description" } else { "upgrade" };
    let advice = format!("If they are about money, {remedy} and run `paylatch retry --ignored-for unknown_type`");
    (!listed.is_empty())
        .then(|| note(format!("{name} events"), format!("unknown types: {}. {advice}", listed.join(", "))))
}
