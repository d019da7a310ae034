//! One seed, from the first webhook to the audit: faults, then calm, then a last round of the operators, and sometimes a replay.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use fastrand::Rng;
use paylatch_core::Timestamp;
use paylatch_core::ports::Item;
use paylatch_sandbox::Provider;
use serde_json::json;

use crate::actors::{merchant, operator, provider};
use crate::audit::{Check, Verdict, Violation, audit};
use crate::clock::{HOUR_MS, SECOND_MS, START_MS};
use crate::faults::{Fault, Faults};
use crate::ledger::{News, has_lists};
use crate::script::Script;
use crate::simulation::Simulation;
use crate::world::{Conditions, Work, World, seconds};

const CALM_MS: u64 = START_MS + 240 * SECOND_MS;
/// Time for a round that began among the faults to end, and for a sound one.
const CAUGHT_UP_MS: u64 = CALM_MS + 120 * SECOND_MS;
/// Also the time between sweeps, as it is in a deployed stack.
const OVERDUE_MS: u64 = 20 * SECOND_MS;
const KEEP_MS: u64 = 3600 * SECOND_MS;
/// Work that outlasts this many sweeps, or this many visits by an operator, does not end.
const SWEEPS_MAX: usize = 300;
const VISITS_MAX: usize = 12;
/// One seed in this many runs a description of its provider, and not the provider's code.
const DESCRIBED_EVERY: u64 = 16;
/// One seed in this many only watches its accounts at first, and takes them over among the faults.
const WATCHED_EVERY: u64 = 8;

/// All that it takes to repeat a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed {
    /// Everything is drawn from it.
    pub number: u64,
    /// The least number of payments. By default there are two to four.
    pub payments: Option<usize>,
}

/// What came of a seed.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// How much happened.
    pub counts: Counts,
    /// Empty if every promise was kept.
    pub violations: Vec<Violation>,
    /// Empty unless the run was traced.
    pub trace: Vec<String>,
}

/// How much happened, in one seed or many.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Seeds that ran.
    pub seeds: u64,
    /// Payments, payouts and card checks.
    pub payments: u64,
    /// Requests to receivers, with retries and forgeries.
    pub webhooks: u64,
    /// Requests that reached the shop, with repeats.
    pub deliveries: u64,
    /// Distinct effects, by type.
    pub effects: BTreeMap<String, u64>,
    /// Faults that struck, by name.
    pub faults: BTreeMap<&'static str, u64>,
    /// Broken promises.
    pub violations: u64,
}

impl Seed {
    /// Runs it with no trace, which is much faster.
    pub fn run(self) -> Outcome {
        self.play(false)
    }

    /// The same run, traced.
    pub fn replay(self) -> Outcome {
        self.play(true)
    }

    /// The trace, the violations, and the command that shows them again.
    pub fn explain(self, outcome: &Outcome) -> String {
        let mut lines = outcome.trace.clone();
        lines.push(format!("seed {}: {} violations", self.number, outcome.violations.len()));
        lines.extend(outcome.violations.iter().map(|violation| format!("  {violation}")));
        let payments = self.payments.map(|payments| format!(" --payments {payments}")).unwrap_or_default();
        lines.push(format!("cargo run --bin paylatch-simulator -- replay {}{payments}", self.number));
        lines.join("\n")
    }

    fn play(self, is_traced: bool) -> Outcome {
        let mut rng = Rng::with_seed(self.number);
        let all = [&Provider::ALL[..], &Provider::DESCRIBED[..]].concat();
        let mut providers = vec![all[rng.usize(..all.len())]];
        if rng.u8(..3) == 0 {
            providers.push(all[rng.usize(..all.len())]);
            providers.dedup();
        }
        let is_described = self.number % DESCRIBED_EVERY == DESCRIBED_EVERY - 1;
        // The others give no time of payment that the auditor could hold Paylatch to.
        let is_watched = self.number.is_multiple_of(WATCHED_EVERY);
        let took_over_ms = is_watched.then(|| START_MS + rng.u64(10..=50) * SECOND_MS);
        if is_described {
            providers = vec![Provider::Asaas];
        } else if is_watched {
            providers = vec![Provider::Mercadopago, Provider::Adyen];
        }
        let (requires_orders, payments) = (rng.u8(..5) == 0, self.payments.unwrap_or(rng.usize(2..=3)));
        let asks_for_more = rng.u8(..3) > 0;
        let mut conditions = Conditions { is_traced, is_described, ..conditions(requires_orders, &mut rng) };
        if !asks_for_more {
            conditions.sections.entry("effects".to_owned()).or_default()["also"] = json!([]);
        }
        let news = [News::Webhooks, News::Webhooks, News::WebhooksAndLists, News::Lists][rng.usize(..4)];
        if news != News::Webhooks {
            take_over(&mut conditions, &providers);
        }
        for (provider, at_ms) in providers.iter().zip(std::iter::repeat(took_over_ms).map_while(|at_ms| at_ms)) {
            let section = conditions.sections.entry(format!("{provider}.reconcile")).or_default();
            section["took_over_at"] = json!(Timestamp::from_millis(at_ms).to_string());
        }
        let world = World::new(conditions, Faults::drawn(&mut rng), rng.fork());
        world.with(|state| state.ledger.requires_orders = requires_orders);
        world.with(|state| (state.ledger.asks_for_more, state.ledger.is_described) = (asks_for_more, is_described));
        world.with(|state| (state.ledger.news, state.ledger.took_over_ms) = (news, took_over_ms));
        world.note(|| format!("PLAN faults until {}, orders.required: {requires_orders}, {news:?}", seconds(CALM_MS)));
        world.note(|| format!("PLAN takeover at {:?}", took_over_ms.map(seconds)));

        let verdict =
            catch_unwind(AssertUnwindSafe(|| live_through(&world, &providers, payments))).unwrap_or_else(|_| {
                let violation = Violation { check: Check::NoPanic, detail: "see the message above".to_owned() };
                Verdict { violations: vec![violation], effects: BTreeMap::new() }
            });
        world.with(|state| Outcome {
            counts: Counts {
                seeds: 1,
                payments: state.ledger.stories.len() as u64,
                webhooks: state.ledger.requests.len() as u64,
                deliveries: state.ledger.deliveries.len() as u64,
                effects: verdict.effects,
                faults: state.faults.counts(),
                violations: verdict.violations.len() as u64,
            },
            violations: verdict.violations,
            trace: std::mem::take(&mut state.trace),
        })
    }
}

fn conditions(requires_orders: bool, rng: &mut Rng) -> Conditions {
    let mut conditions =
        Conditions { calm_ms: CALM_MS, provider_down_ms: outage(rng), shop_down_ms: outage(rng), ..Conditions::fair() };
    conditions.is_provider_slow = rng.u8(..16) == 0;
    conditions.calls_per_second = (rng.u8(..16) == 0).then(|| rng.u64(2..=6));
    // `watch_for` outlasts the faults and the longest stall, so an open payment's last recheck is a sound one.
    let timing = json!({
        "retry": [3, 6, 12, 24, 60],
        "hold_after": 90,
        "recheck": [40, 120, 240],
        "watch_for": 360,
        "overdue_after": OVERDUE_MS / SECOND_MS,
        "reference_wait": 10,
        "catch_up_every": OVERDUE_MS / SECOND_MS,
        "keep_notifications": KEEP_MS / SECOND_MS,
    });
    conditions.sections.insert("timing".to_owned(), timing);
    conditions.sections.insert("orders".to_owned(), json!({ "required": requires_orders }));
    conditions.sections.insert("effects".to_owned(), json!({ "timeout_seconds": 5 }));
    for provider in [Provider::Stripe, Provider::Mercadopago, Provider::Adyen, Provider::Mollie, Provider::Paystack] {
        conditions.sections.entry(format!("{provider}.reconcile")).or_default()["live"] = json!(true);
    }
    conditions
}

/// Days earlier, since Asaas gives only dates.
fn take_over(conditions: &mut Conditions, providers: &[Provider]) {
    let took_over_at = Timestamp::from_millis(START_MS - 48 * HOUR_MS).to_string();
    for provider in providers.iter().filter(|provider| has_lists(**provider)) {
        conditions.sections.entry(format!("{provider}.reconcile")).or_default()["took_over_at"] = json!(took_over_at);
    }
    // Time runs faster here, with three sweeps to the minute.
    conditions.sections.entry("asaas.reconcile".to_owned()).or_default()["lookups_per_minute"] = json!(120);
}

/// Mostly none. One can outlast `hold_after`, and none outlasts the other faults.
fn outage(rng: &mut Rng) -> Range<u64> {
    let from_ms = START_MS + rng.u64(..=60 * SECOND_MS);
    let for_ms = if rng.u8(..8) == 0 { rng.u64(20 * SECOND_MS..=180 * SECOND_MS) } else { 0 };
    from_ms..from_ms + for_ms
}

fn live_through(world: &Arc<World>, providers: &[Provider], payments: usize) -> Verdict {
    let mut simulation = Simulation::new(world, providers);
    let webhooks = Script::write(world, &mut simulation, providers, payments);
    let is_listed = |provider: &Provider| world.with(|state| state.ledger.news_of(*provider)) != News::Webhooks;
    if providers.iter().any(is_listed) || world.with(|state| state.ledger.took_over_ms.is_some()) {
        sweep_until(world, &mut simulation, CAUGHT_UP_MS);
    }
    // Audited before the replay too, which could otherwise make good something that was lost.
    let verdict = finish(world, &mut simulation);
    if !verdict.violations.is_empty() || !world.one_in(10) {
        return verdict;
    }
    simulation.run_until(world.now_ms() + KEEP_MS + SECOND_MS);
    world.table.expire(Timestamp::from_millis(world.now_ms()));
    world.count(Fault::Expiry);
    for webhook in webhooks {
        world.count(Fault::WebhookReplay);
        let at_ms = world.now_ms() + world.draw(0..=5 * SECOND_MS);
        simulation.start(at_ms, move |stack| provider::send(stack, webhook));
    }
    finish(world, &mut simulation)
}

/// Nothing is due while a change is only in a list, or a payment only watched, so no sweep may be skipped.
fn sweep_until(world: &World, simulation: &mut Simulation, end_ms: u64) {
    while world.now_ms() < end_ms {
        simulation.run_until(world.now_ms() + OVERDUE_MS);
        simulation.start_sweep();
    }
}

/// Runs until nothing is left to do, with an operator for whatever is held, and audits the whole run.
fn finish(world: &World, simulation: &mut Simulation) -> Verdict {
    let stories = 0..world.with(|state| state.ledger.stories.len());
    let is_held = |item: &Item| item.flagged.as_ref().is_some_and(|flag| flag.group == "held");
    for _ in 0..VISITS_MAX {
        if !settle(world, simulation, Work::Active) || !world.table.items().iter().any(is_held) {
            break;
        }
        let at_ms = world.now_ms().max(CALM_MS);
        world.with(|state| _ = state.ledger.settled_ms.get_or_insert(at_ms));
        for story in stories.clone() {
            simulation.start(at_ms, move |stack| operator::attend(stack, story));
        }
        simulation.start(at_ms, operator::attend_to_strays);
    }
    settle(world, simulation, Work::All);
    let at_ms = world.now_ms().max(CALM_MS);
    for story in stories {
        simulation.start(at_ms, move |stack| operator::inspect(stack, story));
    }
    for order in 0..world.with(|state| state.ledger.orders.len()) {
        simulation.start(at_ms, move |stack| merchant::inspect(stack, order));
    }
    simulation.run_until(at_ms + SECOND_MS);
    let leftovers: Vec<String> = world.table.items().iter().filter_map(leftover).collect();
    world.with(|state| {
        state.ledger.leftovers.extend(leftovers);
        audit(&state.ledger)
    })
}

/// Gives whether that work ended. Sweeps that would find nothing are skipped, and so is the time until the next that
/// would find something.
fn settle(world: &World, simulation: &mut Simulation, work: Work) -> bool {
    for _ in 0..SWEEPS_MAX {
        let mut sweep_ms = world.now_ms() + OVERDUE_MS;
        if simulation.is_idle() {
            let Some(due_ms) = world.next_due_ms(work) else { return true };
            sweep_ms = sweep_ms.max(due_ms + OVERDUE_MS);
        }
        simulation.run_until(sweep_ms);
        if world.next_due_ms(Work::All).is_some_and(|due_ms| due_ms + OVERDUE_MS <= sweep_ms) {
            simulation.start_sweep();
        }
    }
    false
}

fn leftover(item: &Item) -> Option<String> {
    let name = || format!("{} {}", item.key.pk, item.key.sk);
    // Money that the shop did not take is listed for good, but only an operator can leave it so.
    let is_turned_down = ["dismissal of", "skip of"].iter().any(|action| item.data.contains(action));
    let is_work = |group: &str| ["held", "waiting"].contains(&group) || (group == "untaken" && !is_turned_down);
    let flagged = item.flagged.as_ref().filter(|entry| is_work(&entry.group));
    match item.due.as_ref().filter(|_| !crate::world::is_polled_for_good(item)).or(flagged) {
        Some(entry) => Some(format!("{} is still in {}", name(), entry.group)),
        None if item.key.sk.starts_with("n#") && item.expires_at.is_none() => Some(format!("{} is unfinished", name())),
        None => None,
    }
}
