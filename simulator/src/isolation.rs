//! One provider's trouble, and what it costs the payments of another.
//!
//! For ten minutes, Stripe sends two webhooks a second and HibouPay one. Only Stripe's payments are in trouble.

use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use paylatch_sandbox::Provider;
use serde_json::json;

use crate::audit::audit;
use crate::clock::{HOUR_MS, MINUTE_MS, SECOND_MS, START_MS};
use crate::faults::Faults;
use crate::outage::{acknowledgements, add};
use crate::simulation::Simulation;
use crate::world::{Conditions, State, Trouble, Work, World};

const END_MS: u64 = START_MS + 10 * MINUTE_MS;
/// The time that the consumers have to notice.
const NOTICE_MS: u64 = 30 * SECOND_MS;
const BUDGET: u64 = 100;

/// The figures of one run.
#[derive(Clone, Debug)]
pub struct Isolation {
    /// What went wrong.
    pub trouble: Trouble,
    /// The longest from a healthy payment's webhook to its acknowledged effect, in the first 30 seconds.
    pub first_wait_max: Duration,
    /// The same, after those.
    pub wait_max: Duration,
    /// The same for a payment of the provider that is in trouble, over the whole time.
    pub own_wait_max: Duration,
    /// Lookups in the busiest minute of the trouble.
    pub lookups_peak: u64,
    /// The setting `lookups_per_minute`.
    pub budget: u64,
    /// From the trouble's end until every payment was told. `None`: over two hours.
    pub drained_after: Option<Duration>,
    /// What the auditor found.
    pub violations: usize,
}

/// Runs it.
pub fn isolation(trouble: Trouble) -> Isolation {
    let mut conditions =
        Conditions { trouble: Some((Provider::Stripe, trouble, END_MS)), is_measured: true, ..Conditions::fair() };
    conditions.sections.entry("stripe.reconcile".to_owned()).or_default()["lookups_per_minute"] = json!(BUDGET);
    let world = World::new(conditions, Faults::none(), Rng::with_seed(0));
    let mut simulation = Simulation::new(&world, &[Provider::Stripe, Provider::Hiboupay]);
    for second_ms in (START_MS..END_MS).step_by(1000) {
        for provider in [Provider::Stripe, Provider::Stripe, Provider::Hiboupay] {
            let at_ms = second_ms + world.draw(0..=999);
            add(&world, &mut simulation, provider, at_ms, at_ms);
        }
    }
    let drained_after = loop {
        simulation.run_until(world.now_ms() + MINUTE_MS);
        let now_ms = world.now_ms();
        if now_ms >= END_MS && simulation.is_idle() && world.next_due_ms(Work::Active).is_none() {
            break Some(Duration::from_millis(now_ms - END_MS));
        }
        if now_ms >= END_MS + 2 * HOUR_MS {
            break None;
        }
        simulation.start_sweep();
    };
    world.with(|state| Isolation {
        trouble,
        first_wait_max: longest_wait(state, Provider::Hiboupay, START_MS..START_MS + NOTICE_MS),
        wait_max: longest_wait(state, Provider::Hiboupay, START_MS + NOTICE_MS..END_MS),
        own_wait_max: longest_wait(state, Provider::Stripe, START_MS..END_MS),
        lookups_peak: lookups_peak(state),
        budget: BUDGET,
        drained_after,
        violations: audit(&state.ledger).violations.len(),
    })
}

/// Among the provider's payments that were paid in that time.
fn longest_wait(state: &State, provider: Provider, during_ms: std::ops::Range<u64>) -> Duration {
    let acknowledged = acknowledgements(&state.ledger);
    let mut longest_ms = 0;
    for (place, story) in state.ledger.stories.iter().enumerate() {
        let paid_ms = story.moments[0].at_ms;
        if story.payment.provider == provider && during_ms.contains(&paid_ms) {
            longest_ms = longest_ms.max(acknowledged.get(&place).map_or(u64::MAX, |at_ms| at_ms - paid_ms));
        }
    }
    Duration::from_millis(longest_ms)
}

fn lookups_peak(state: &State) -> u64 {
    let counts = [&state.meter.prompt_lookups, &state.meter.swept_lookups];
    let in_minute = |minute| counts.iter().filter_map(|by_minute| by_minute.get(&minute)).sum();
    (START_MS / MINUTE_MS..END_MS / MINUTE_MS).map(in_minute).max().unwrap_or_default()
}

impl Isolation {
    /// Whether healthy payments waited under 3 seconds, a slow provider kept up, a rate limit was respected, and nothing was lost.
    pub fn is_within_bounds(&self) -> bool {
        // Each consumer finds the rate limit out for itself, and a few lookups may go at once.
        let keeps_to_budget = self.trouble != Trouble::RateLimit || self.lookups_peak <= self.budget + self.budget / 5;
        let keeps_up = self.trouble != Trouble::ProviderIsSlow || self.own_wait_max < Duration::from_secs(30);
        self.wait_max < Duration::from_secs(3)
            && keeps_up
            && keeps_to_budget
            && self.drained_after.is_some()
            && self.violations == 0
    }
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}", self.trouble)?;
        writeln!(
            f,
            "  longest wait of a healthy payment: {:?}, and {:?} after 30 s",
            self.first_wait_max, self.wait_max
        )?;
        writeln!(f, "  longest wait of a payment in trouble: {:?}", self.own_wait_max)?;
        writeln!(f, "  busiest minute of lookups: {}, with a budget of {}", self.lookups_peak, self.budget)?;
        writeln!(f, "  drained after: {:?}", self.drained_after)?;
        write!(f, "  violations: {}", self.violations)
    }
}
