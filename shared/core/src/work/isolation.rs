//! Keeping one service's trouble from the payments that do not depend on it. [`Health`] has the rules.
//!
//! While all is well this costs no call to the table. And it only ever saves time: if the table cannot be asked, the
//! call goes ahead.

use std::collections::{BTreeSet, HashMap};
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Pipeline;
use crate::Timestamp;
use crate::model::health::{Health, SlowCall};
use crate::model::outbox::Lease;
use crate::model::pace::Pace;
use crate::ports::within;
use crate::stored::keys;

/// The shop's name among the services. It is that of a section, so no provider has it.
pub(super) const SHOP: &str = "effects";
/// Any call gets this long, so it is about the longest that a payment waits for a consumer during another's outage.
pub(super) const GRACE: Duration = Duration::from_millis(1800);
const SHOP_GRACE: Duration = Duration::from_millis(1200);

/// What this process has seen of each service.
#[derive(Default)]
pub(super) struct Experience(Mutex<HashMap<String, Seen>>);

#[derive(Default)]
pub(super) struct Seen {
    /// A moving average of the time that an answer takes.
    pub(super) typical: Duration,
    pub(super) pace: Pace,
}

pub(super) enum Unanswered {
    TimedOut,
    /// The service is slow, and other consumers are waiting for it already.
    CutShort,
}

/// One run of the consumer, as a user of slow lanes.
pub(super) struct Waiter {
    pub(super) lease: Lease,
    lanes: Mutex<BTreeSet<String>>,
}

impl Waiter {
    pub(super) fn new(lease: Lease) -> Self {
        Self { lease, lanes: Mutex::default() }
    }

    pub(super) fn has_slow_lane(&self, service: &str) -> bool {
        lock(&self.lanes).contains(service)
    }
}

impl Experience {
    pub(super) fn of<R>(&self, service: &str, look: impl FnOnce(&mut Seen) -> R) -> R {
        look(lock(&self.0).entry(service.to_owned()).or_default())
    }
}

impl Pipeline {
    pub(super) async fn call<T>(
        &self,
        (service, sort): (&str, SlowCall),
        limit: Duration,
        waiter: &Waiter,
        call: impl Future<Output = T>,
    ) -> Result<T, Unanswered> {
        let host = &*self.ports.host;
        let started_at = host.now();
        let grace = match sort {
            // A shop that is always slow must not be cut short for being so.
            SlowCall::Effect => SHOP_GRACE.max(self.experience.of(service, |seen| seen.typical) * 3),
            _ => GRACE,
        };
        let mut call = pin!(call);
        loop {
            let time_left = (started_at + limit).since(host.now());
            if let Some(outcome) = within(host, grace.min(time_left), &mut call).await {
                let took = host.now().since(started_at);
                self.experience.of(service, |seen| seen.typical = (seen.typical * 3 + took) / 4);
                return Ok(outcome);
            }
            if time_left <= grace {
                self.note(service, Health::note_timeout).await;
                return Err(Unanswered::TimedOut);
            }
            if !waiter.has_slow_lane(service)
                && !self.ask_leave(service, waiter, |health, now| health.let_wait(sort, &waiter.lease, now)).await
            {
                return Err(Unanswered::CutShort);
            }
        }
    }

    /// Whether `rule` lets a call go ahead.
    pub(super) async fn ask_leave(
        &self,
        service: &str,
        waiter: &Waiter,
        rule: impl Fn(&mut Health, Timestamp) -> bool,
    ) -> bool {
        let Some((health, is_allowed)) = self.edit_health(service, rule).await else { return true };
        if health.is_slow_lane_of(&waiter.lease.holder) {
            lock(&waiter.lanes).insert(service.to_owned());
        }
        is_allowed
    }

    pub(super) async fn note(&self, service: &str, news: impl Fn(&mut Health, Timestamp)) {
        self.edit_health(service, news).await;
    }

    pub(super) async fn leave_slow_lanes(&self, waiter: &Waiter) {
        let lanes = std::mem::take(&mut *lock(&waiter.lanes));
        for service in lanes {
            self.note(&service, |health, _| health.leave_slow_lane(&waiter.lease.holder)).await;
        }
    }

    async fn edit_health<R>(&self, service: &str, edit: impl Fn(&mut Health, Timestamp) -> R) -> Option<(Health, R)> {
        let edit = |health: &mut Health| Ok(edit(health, self.ports.host.now()));
        let edited = self.ports.update(&keys::health(service), || Ok(Health::new(service)), edit).await;
        edited.inspect_err(|error| self.report(None, error)).ok()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
