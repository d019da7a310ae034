//! `paylatch demo`: what goes wrong with webhooks, played against the real pipeline and checked at a shop.

mod shop;
mod stage;
mod stories;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use paylatch_core::ports::{Host, Monitor, Signal};
use paylatch_core::{Amount, PaymentKey};
use paylatch_runtime::{Net, SystemHost, describe};
use paylatch_sandbox::Payment;
use serde_json::json;

use self::shop::Shop;
use self::stage::Stage;
use self::stories::Story;
use crate::dev::Stack;
use crate::local::{Remote, Running};
use crate::output::{print_table, say};

const STORY_TIME_MAX: Duration = Duration::from_secs(40);
/// After the last expected effect, to let one too many show.
const QUIET_TIME: Duration = Duration::from_secs(2);

/// Prints faults until the stories end. After that, workers merely miss the demo's folder.
#[derive(Default)]
struct Faults {
    is_over: AtomicBool,
}

impl Monitor for Faults {
    fn record(&self, _: Option<&PaymentKey>, signal: Signal<'_>) {
        if matches!(signal, Signal::Fault(_)) && !self.is_over.load(Ordering::Relaxed) {
            eprintln!("warning: {}", describe(signal));
        }
    }
}

pub async fn run() -> Result<()> {
    let (dir, shop, net) = (tempfile::tempdir()?, Arc::new(Shop::default()), Net::default());
    let config = dir.path().join("paylatch.toml");
    std::fs::write(&config, "")?;
    let took_over_at = Some(SystemHost.now() - Duration::from_secs(3600));
    let wanted = Running { config: Some(config.clone()), took_over_at, ..Running::default() };
    let faults = Arc::new(Faults::default());
    let stack = Stack::start(dir.path(), 0, wanted, faults.clone(), Some(shop.clone().route())).await?;
    let lookup = paylatch_sandbox::hiboupay_lookup(&stack.running.sandbox_url());
    // `dev` serves the accounts that the file names.
    let named =
        paylatch_providers::PROFILES.iter().map(|profile| profile.provider).filter(|it| it.has_unlabelled_account());
    let mut accounts: serde_json::Value = named.map(|it| (it.name(), json!({ "webhook": {} }))).collect();
    accounts["hiboupay"] = json!({ "reconcile": lookup });
    std::fs::write(&config, toml::to_string(&accounts)?)?;
    say("The real receivers, consumer and sweeper, between sandbox providers and a shop that checks signatures.\n")?;

    let providers = Remote { net: &net, url: &stack.running.url };
    let stage = Stage { pipeline: &stack.pipeline, shop: &shop, providers };
    let stories: Vec<_> = stories::ALL.iter().zip(1..).map(|(story, n)| (story, format!("order-{n}"))).collect();
    let outcomes = join_all(stories.iter().map(|(story, reference)| play(&stage, story, reference))).await;
    tokio::time::sleep(QUIET_TIME).await;
    faults.is_over.store(true, Ordering::Relaxed);

    let (mut rows, mut wrong) = (Vec::new(), 0);
    for ((story, reference), outcome) in stories.iter().zip(outcomes) {
        let told = shop.told(reference);
        let verdict = outcome.and_then(|payments| {
            let kept = compare(&payments, &shop)?;
            ensure!(told == story.expected, "expected {}", story.expected.join(", "));
            Ok(kept)
        });
        wrong += usize::from(verdict.is_err());
        let told = if told.is_empty() { "nothing".to_owned() } else { told.join(", ") };
        let verdict = verdict.map_or_else(|error| format!("WRONG: {error:#}"), |kept| format!("{kept:>6}  ok"));
        rows.push([story.provider.to_string(), story.title.to_owned(), told, verdict]);
    }
    print_table(["PROVIDER", "WHAT HAPPENED", "THE SHOP WAS TOLD", "PROVIDER HAS"], rows)?;
    ensure!(wrong == 0, "{wrong} of {} stories went wrong", stories.len());
    say("\nThe shop has counted, or has on hold, exactly the money that the providers have.")?;
    say("Next: `paylatch dev`, then `paylatch send yoobank pay_in.paid`.")
}

async fn play(stage: &Stage<'_>, story: &Story, reference: &str) -> Result<Vec<Payment>> {
    let played = async {
        let payments = stage.play(story.provider, story.beats, reference).await?;
        stage.shop.wait_for(reference, story.expected.len()).await;
        Ok(payments)
    };
    let told = || format!("the shop is still waiting for {}", story.expected.join(", "));
    tokio::time::timeout(STORY_TIME_MAX, played).await.with_context(told)?
}

/// The money that the provider has for an order, if the shop's books agree with it payment by payment.
fn compare(payments: &[Payment], shop: &Shop) -> Result<String> {
    let mut total = Amount::default();
    for payment in payments {
        let truth = payment.truth();
        let books = shop.books(payment.twin_id().as_ref().unwrap_or(&payment.id));
        let kept = Amount::from_minor_units(truth.captured_cents - truth.refunded_cents, 2)?;
        let agree = books.counted == kept || (books.is_held && books.counted.is_zero());
        ensure!(agree, "the provider has {kept}, and the shop counts {}", books.counted);
        total = total.saturating_add(kept);
    }
    Ok(total.to_string())
}

#[cfg(test)]
mod tests {
    use paylatch_sandbox::{Kind, Provider};

    use super::*;

    #[test]
    fn money_that_the_shop_never_heard_of_fails_the_demo() {
        let mut payment = Payment::new(Provider::Yoobank, Kind::Payment, &mut fastrand::Rng::with_seed(1));
        payment.cents = 5000;
        payment.reach("pay_in.paid", None, 0).unwrap();
        let error = compare(&[payment], &Shop::default()).unwrap_err();
        assert_eq!(error.to_string(), "the provider has 50.00, and the shop counts 0");
    }
}
