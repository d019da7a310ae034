//! `paylatch drill`: sends a merchant's own endpoint what Paylatch, and a forger, will one day send it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures::future::join_all;
use http::{StatusCode, Uri};
use paylatch_core::ports::{Host, Http};
use paylatch_core::settings::secure_url;
use paylatch_core::{
    Amount, Currency, Effect, EffectType, OrderState, OrderStatus, PaymentKey, Reference, Status, Timestamp,
};
use paylatch_runtime::{Net, SystemHost, signed_request};
use paylatch_verify::{Secrets, standard};
use serde::Serialize;
use serde_json::json;

use crate::local::EFFECT_SECRET;
use crate::output::{clean, confirm, print_json, print_table, say};

const AT_ONCE: usize = 8;
const ANSWER_TIME_MAX: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Your endpoint for effects
    url: String,
    /// The endpoint's signing secret [default: that of `paylatch dev`]
    #[arg(long, env = "PAYLATCH_EFFECT_SECRET", hide_env_values = true)]
    secret: Option<String>,
    /// An unpaid test order that your shop has. The drill pays it [default: a made-up reference]
    #[arg(long)]
    reference: Option<Reference>,
    /// The order's amount
    #[arg(long, default_value = "10.00")]
    amount: Amount,
    /// The order's currency
    #[arg(long, default_value = "USD")]
    currency: Currency,
    /// Do not ask before sending to another machine
    #[arg(long)]
    yes: bool,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    passed: bool,
    answers: String,
    /// What to change, if it failed.
    advice: &'static str,
}

struct Drill {
    args: Args,
    url: Uri,
    secrets: Secrets,
    reference: Reference,
    run: String,
    net: Net,
}

pub(crate) async fn run(args: Args, json: bool) -> Result<()> {
    let url = secure_url(&args.url).map_err(|problem| anyhow!("the URL {problem}"))?;
    let host = url.host().unwrap_or_default();
    if secure_url(&format!("http://{host}")).is_err() {
        confirm(&format!("This sends a test payment.paid to {host}, which may fulfil an order. Go on?"), args.yes)?;
    }
    let secrets =
        standard::secrets([args.secret.as_deref().unwrap_or(EFFECT_SECRET)]).context("--secret is unusable")?;
    let run = format!("{:08x}", SystemHost.random() >> 32);
    let reference = args.reference.clone().map_or_else(|| format!("paylatch-drill-{run}").parse(), Ok)?;
    let drill = Drill { args, url, secrets, reference, run, net: Net::default() };
    let checks = drill.checks().await?;

    let reference = &drill.reference;
    let yours = [
        format!(
            "Order {reference} was fulfilled exactly once, if your shop has it. It was sent payment.paid {} times.",
            AT_ONCE + 1
        ),
        format!("Order {reference} is still paid, after another attempt's late payment.failed."),
    ];
    if json {
        print_json(&json!({ "reference": reference, "checks": checks, "only_you_can_see": yours }))?;
    } else {
        let row = |it: &Check| {
            let advice = if it.passed { "" } else { it.advice };
            [if it.passed { "pass" } else { "FAIL" }, it.name, &it.answers, advice].map(str::to_owned)
        };
        print_table(["", "CHECK", "ANSWER", ""], checks.iter().map(row))?;
        say("\nOnly you can see the rest. In your shop, check that:")?;
        yours.iter().try_for_each(|line| say(clean(&format!("  - {line}"))))?;
    }
    let failed = checks.iter().filter(|check| !check.passed).count();
    ensure!(failed == 0, "{failed} of {} checks failed", checks.len());
    Ok(())
}

impl Drill {
    async fn checks(&self) -> Result<Vec<Check>> {
        let (now, ours) = (SystemHost.now(), &self.secrets);
        let (paid, forger) = (self.effect(EffectType::Paid, "a")?, standard::secrets(["Zm9yZ2VyJ3MgZ3Vlc3M="])?);
        // Probes that must be refused are pings, so a shop that takes them ships nothing.
        let ping = |name| self.effect(EffectType::Ping, name);
        let first = self.send(&ping("first")?, ours, now).await;
        let first =
            first.map_err(|cause| anyhow!("could not reach {}: {cause}", self.url.host().unwrap_or_default()))?;
        let forged = self.send(&ping("forged")?, &forger, now).await;
        // Every other check would fail too, each with advice that is beside the point.
        let is_taken_for_a_forgery = matches!(first.as_u16(), 400 | 401 | 403) && forged == Ok(first);
        ensure!(
            !is_taken_for_a_forgery,
            "the shop answers {} to our signature, as it does to a forged one. It most likely has another secret: pass \
             that one with --secret",
            first.as_u16()
        );
        let stale = self.send(&ping("stale")?, ours, now - Duration::from_secs(3600)).await;
        let raced = join_all((0..AT_ONCE).map(|_| self.send(&paid, ours, now))).await;
        let repeated = self.send(&paid, ours, SystemHost.now()).await;
        let late = self.send(&self.effect(EffectType::Failed, "b")?, ours, SystemHost.now()).await;

        let taken = |answer: &Result<StatusCode, String>| answer.as_ref().is_ok_and(StatusCode::is_success);
        let refused = |answer: &Result<StatusCode, String>| answer.as_ref().is_ok_and(StatusCode::is_client_error);
        let busy = |answer: &Result<StatusCode, String>| {
            matches!(answer.as_ref().map(StatusCode::as_u16), Ok(409 | 429 | 503))
        };
        let check = |name, passed, answers: &[Result<StatusCode, String>], advice| {
            let mut answers: Vec<_> =
                answers.iter().map(|it| it.clone().map_or_else(|cause| cause, |it| it.as_u16().to_string())).collect();
            answers.sort();
            answers.dedup();
            Check { name, passed, answers: answers.join(", "), advice }
        };
        Ok(vec![
            check(
                "acknowledges a ping",
                first.is_success(),
                &[Ok(first)],
                "Answer 2xx to types that you do not handle. Is --secret right?",
            ),
            check(
                "refuses a bad signature",
                refused(&forged),
                &[forged],
                "Verify the signature over the raw body, and answer 401.",
            ),
            check(
                "refuses a stale timestamp",
                refused(&stale),
                &[stale],
                "Use a Standard Webhooks library, which checks the time.",
            ),
            check(
                "takes concurrent repeats",
                raced.iter().any(taken) && raced.iter().all(|answer| taken(answer) || busy(answer)),
                &raced,
                "Record the id in the transaction that fulfils. If your shop lacks the order, pass --reference.",
            ),
            check(
                "acknowledges a later repeat",
                taken(&repeated),
                &[repeated],
                "Answer 2xx to an id that you have recorded.",
            ),
            check("acknowledges a late failure", taken(&late), &[late], "Answer 2xx, and keep the order paid."),
        ])
    }

    /// Marked as a test in its provider, its id and its details.
    fn effect(&self, effect_type: EffectType, attempt: &str) -> Result<Effect> {
        let id = format!("drill-{}-{attempt}", self.run);
        let mut effect =
            Effect::new(format!("fx_{id}"), effect_type, PaymentKey::new("drill", id.parse()?), SystemHost.now());
        effect.data.details.insert("test".to_owned(), true.into());
        effect.data.previous_status = Status::Pending;
        if effect_type != EffectType::Ping {
            effect.data.reference = Some(self.reference.clone());
            effect.data.amount = Some(self.args.amount);
            effect.data.currency = Some(self.args.currency.clone());
        }
        let paid = OrderState::paid(self.args.amount, self.args.currency.clone());
        if effect_type == EffectType::Paid {
            (effect.data.fulfil, effect.data.status, effect.data.order) = (Some(true), Some(Status::Paid), Some(paid));
        } else if effect_type == EffectType::Failed {
            // It is older than the payment, so a shop that keeps the newest order passes over it.
            let mut unpaid = paid;
            (unpaid.status, unpaid.paid_total, unpaid.version) = (OrderStatus::Unpaid, Some(Amount::ZERO), 0);
            (effect.data.status, effect.data.order) = (Some(Status::Failed), Some(unpaid));
        }
        Ok(effect)
    }

    async fn send(&self, effect: &Effect, secrets: &Secrets, at: Timestamp) -> Result<StatusCode, String> {
        let request = signed_request(&self.url, secrets, effect, at).map_err(|error| error.to_string())?;
        let answer =
            tokio::time::timeout(ANSWER_TIME_MAX, self.net.send(request)).await.map_err(|_| "no answer in 10 s")?;
        answer.map(|answer| answer.status()).map_err(|error| error.to_string())
    }
}
