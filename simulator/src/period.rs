//! What it costs to read one day of a table that has many.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;
use paylatch_core::Timestamp;
use paylatch_core::ports::{Item, Position, Store};
use paylatch_sandbox::Provider;

use crate::clock::{HOUR_MS, START_MS};
use crate::faults::Faults;
use crate::growth::spent;
use crate::outage::add;
use crate::simulation::Simulation;
use crate::world::{Conditions, Role, World};

const DAY_MS: u64 = 24 * HOUR_MS;

/// What `report`, `export`, `reconcile` and the console's totals spend on one day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DayCosts {
    /// Those that were found.
    pub payments: u64,
    /// To the table.
    pub calls: u64,
    /// Items and index entries.
    pub items_read: u64,
}

impl DayCosts {
    /// Whether the two found the same number of payments, and the items read differ by a tenth at most.
    pub fn is_close_to(self, other: Self) -> bool {
        let least = self.items_read.min(other.items_read);
        self.payments == other.payments && self.items_read.abs_diff(other.items_read) * 10 <= least
    }
}

/// Stores that many days of payments, and reads the day in the middle. Each day's first payment goes through the
/// pipeline, and the others are copies of its items.
pub fn one_day(days: u64, payments_per_day: u64) -> DayCosts {
    let world = World::new(Conditions { is_measured: true, ..Conditions::fair() }, Faults::none(), Rng::with_seed(0));
    let mut simulation = Simulation::new(&world, &[Provider::Yoobank]);
    simulation.start(START_MS, |stack| async move {
        let reindex = async { stack.pipeline.reindex(stack.world.deadline()).await };
        let (outcome, _) = stack.world.invoke(Role::Sweeper, reindex).await;
        assert!(matches!(outcome, Some(Ok(()))), "an empty table can be indexed");
    });
    spent(&world, &mut simulation);

    let first_midnight_ms = START_MS.next_multiple_of(DAY_MS);
    for day in 0..days {
        let noon_ms = first_midnight_ms + day * DAY_MS + 12 * HOUR_MS;
        simulation.run_until(noon_ms);
        let story = add(&world, &mut simulation, Provider::Yoobank, noon_ms, noon_ms);
        spent(&world, &mut simulation);
        simulation.start(noon_ms, move |stack| async move {
            copy(&stack.world, stack.key(story).payment_id.as_str(), payments_per_day - 1).await;
        });
        spent(&world, &mut simulation);
    }

    let start_ms = first_midnight_ms + days / 2 * DAY_MS;
    let period = Timestamp::from_millis(start_ms)..Timestamp::from_millis(start_ms + DAY_MS);
    let payments = Arc::new(AtomicU64::new(0));
    let found = payments.clone();
    simulation.start(world.now_ms(), move |stack| async move {
        let mut scan = stack.pipeline.scan_period(&period, None).await.expect("the table does not fail");
        while let Some(page) = scan.next_page().await.expect("the table does not fail") {
            found.fetch_add(page.len() as u64, Ordering::Relaxed);
        }
    });
    // It is long enough for a read of the whole table, which is what a fault here would bring back.
    simulation.run_until(world.now_ms() + DAY_MS);
    let (calls, items_read) = spent(&world, &mut simulation);
    DayCosts { payments: payments.load(Ordering::Relaxed), calls, items_read }
}

/// Copies the payment and its markers under other ids. Its webhook would have expired in time, and is left out.
async fn copy(world: &World, id: &str, copies: u64) {
    let items = world.table.list(&format!("pay#yoobank#{id}"), "", None, 100).await.expect("memory does not fail");
    for number in 0..copies {
        let other = format!("{id}-{number}");
        for item in items.iter().filter(|item| item.expires_at.is_none()) {
            let mut copy = Item::clone(item);
            (copy.key.pk, copy.data) = (item.key.pk.replace(id, &other), item.data.replace(id, &other));
            for entry in [&mut copy.listed, &mut copy.flagged].into_iter().flatten() {
                entry.position = Position::of(&copy.key, entry.position.at());
            }
            world.table.put(&copy, None).await.expect("memory does not fail");
        }
    }
}

impl fmt::Display for DayCosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} payments for {} items and index entries, in {} calls", self.payments, self.items_read, self.calls)
    }
}
