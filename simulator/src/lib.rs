//! Runs Paylatch's production receiver, consumer and sweeper under seeded faults, and audits its promises.
//!
//! One seed fixes everything: what happens to each payment at its provider, what the shop asks for, which faults
//! strike, and how the workers interleave. Time is virtual, so a seed takes milliseconds and replays exactly. The
//! auditor sees only what the providers, the shop and the operators saw, and shares no logic with the decision.
//!
//! The ports are simulated, so this says nothing about the DynamoDB, SQS and HTTP adapters.

mod actors;
mod audit;
mod campaign;
mod clock;
mod executor;
mod faults;
mod growth;
mod isolation;
mod ledger;
mod outage;
mod period;
mod script;
mod seed;
mod simulation;
mod world;

pub use audit::{Check, Violation};
pub use campaign::{Summary, run};
pub use growth::{CatchUpCosts, Costs, growth, idle_catch_up};
pub use isolation::{Isolation, isolation};
pub use outage::{Outage, outage};
pub use period::{DayCosts, one_day};
pub use seed::{Counts, Outcome, Seed};
pub use world::Trouble;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic is reported as its seed's violation, and the trace up to it must stay readable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
