//! What each kind of work costs in a table of a given size. None of it may grow with the table.

use std::fmt;

use fastrand::Rng;
use paylatch_core::{Filter, Timestamp};
use paylatch_sandbox::Provider;
use serde_json::json;

use crate::clock::{HOUR_MS, MINUTE_MS, START_MS};
use crate::faults::Faults;
use crate::outage::add;
use crate::simulation::Simulation;
use crate::world::{Conditions, Role, World};

const PAGE: usize = 20;
const GAP_MS: u64 = 10;

/// Calls to the table, and items or index entries that it returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Costs {
    /// From a webhook to its acknowledged effect.
    pub calls_per_webhook: u64,
    /// For a sweep that finds nothing.
    pub calls_per_idle_sweep: u64,
    /// For a sweep that finds nothing.
    pub items_per_idle_sweep: u64,
    /// To show one payment.
    pub items_per_payment: u64,
    /// To list 20 payments.
    pub items_per_page: u64,
}

/// What a sweep spends that reads one provider's lists, and finds nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CatchUpCosts {
    /// To the provider.
    pub list_calls: u64,
    /// To the table, the rest of the sweep included.
    pub store_calls: u64,
}

/// Takes that many payments through the pipeline, and then measures.
pub fn growth(stored_payments: u64) -> Costs {
    let world = World::new(Conditions { is_measured: true, ..Conditions::fair() }, Faults::none(), Rng::with_seed(0));
    let mut simulation = Simulation::new(&world, &[Provider::Yoobank]);
    fill(&world, &mut simulation, Provider::Yoobank, stored_payments);

    let now_ms = world.now_ms();
    let story = add(&world, &mut simulation, Provider::Yoobank, now_ms, now_ms);
    let (calls_per_webhook, _) = spent(&world, &mut simulation);
    simulation.start_sweep();
    let (calls_per_idle_sweep, items_per_idle_sweep) = spent(&world, &mut simulation);
    simulation.start(now_ms, move |stack| async move {
        let key = stack.key(story);
        let (view, _) = stack.world.invoke(Role::Api, stack.pipeline.payment(&key)).await;
        assert!(matches!(view, Some(Ok(_))), "the payment that was just stored can be shown");
    });
    let (_, items_per_payment) = spent(&world, &mut simulation);
    simulation.start(now_ms, |stack| async move {
        let filter = Filter::default();
        let (page, _) = stack.world.invoke(Role::Api, stack.pipeline.list(&filter, None, PAGE)).await;
        assert!(matches!(page, Some(Ok(_))), "payments can be listed");
    });
    let (_, items_per_page) = spent(&world, &mut simulation);
    Costs { calls_per_webhook, calls_per_idle_sweep, items_per_idle_sweep, items_per_payment, items_per_page }
}

/// Takes that many of a provider's payments through the pipeline, and measures a round of catching up some days later.
pub fn idle_catch_up(provider: Provider, stored_payments: u64) -> CatchUpCosts {
    let mut conditions = Conditions { is_measured: true, ..Conditions::fair() };
    let took_over_ms = START_MS + 72 * HOUR_MS;
    let reconcile = conditions.sections.entry(format!("{provider}.reconcile")).or_default();
    reconcile["took_over_at"] = json!(Timestamp::from_millis(took_over_ms).to_string());
    reconcile["lookups_per_minute"] = json!(1_000_000);
    let world = World::new(conditions, Faults::none(), Rng::with_seed(0));
    let mut simulation = Simulation::new(&world, &[provider]);
    fill(&world, &mut simulation, provider, stored_payments);

    let mut sweep_at = |at_ms| {
        simulation.run_until(at_ms);
        simulation.start_sweep();
        simulation.run_until(at_ms + MINUTE_MS);
        world.with(|state| std::mem::take(&mut state.meter))
    };
    // The day's first round also reads the long lists.
    sweep_at(took_over_ms + HOUR_MS);
    let meter = sweep_at(took_over_ms + 2 * HOUR_MS);
    CatchUpCosts { list_calls: meter.list_calls, store_calls: meter.store_calls }
}

fn fill(world: &World, simulation: &mut Simulation, provider: Provider, payments: u64) {
    for _ in 0..payments {
        let now_ms = world.now_ms();
        add(world, simulation, provider, now_ms, now_ms);
        simulation.run_until(now_ms + GAP_MS);
    }
    while !simulation.is_idle() {
        spent(world, simulation);
    }
}

/// Lets whatever was started end, and gives the calls and the items since the last time.
pub(crate) fn spent(world: &World, simulation: &mut Simulation) -> (u64, u64) {
    simulation.run_until(world.now_ms() + MINUTE_MS);
    let meter = world.with(|state| std::mem::take(&mut state.meter));
    (meter.store_calls, meter.items_read)
}

impl fmt::Display for Costs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>6} calls from a webhook to its effect", self.calls_per_webhook)?;
        writeln!(f, "{:>6} calls for an idle sweep, with one provider", self.calls_per_idle_sweep)?;
        writeln!(f, "{:>6} items read by an idle sweep", self.items_per_idle_sweep)?;
        writeln!(f, "{:>6} items read to show a payment", self.items_per_payment)?;
        write!(f, "{:>6} items and index entries read to list {PAGE}", self.items_per_page)
    }
}

impl fmt::Display for CatchUpCosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} calls to the provider and {} to the table", self.list_calls, self.store_calls)
    }
}
