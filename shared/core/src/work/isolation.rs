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
use crate::model::health::{Health, MEMORY};
use crate::model::outbox::Lease;
use crate::ports::within;
use crate::stored::keys;

/// The shop's name among the services. It is that of a section, so no provider has it.
pub(super) const SHOP: &str = "effects";
/// Any call gets this long, so it is about the longest that a payment waits for a consumer during another's outage.
const GRACE_MIN: Duration = Duration::from_millis(1200);

/// What this process has seen of each service.
#[derive(Default)]
pub(super) struct Experience(Mutex<HashMap<String, Seen>>);

#[derive(Clone, Copy, Default)]
struct Seen {
    /// A moving average of the time that an answer takes.
    typical: Duration,
    rate_limited_at: Timestamp,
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
}

impl Experience {
    pub(super) fn was_rate_limited_by(&self, service: &str, now: Timestamp) -> bool {
        now < self.of(service).rate_limited_at + MEMORY
    }

    pub(super) fn note_rate_limit(&self, service: &str, now: Timestamp) {
        lock(&self.0).entry(service.to_owned()).or_default().rate_limited_at = now;
    }

    /// A service that is always slow must not be cut short for being so.
    fn grace(&self, service: &str) -> Duration {
        GRACE_MIN.max(self.of(service).typical * 3)
    }

    fn note_answer(&self, service: &str, took: Duration) {
        let mut services = lock(&self.0);
        let seen = services.entry(service.to_owned()).or_default();
        seen.typical = (seen.typical * 7 + took) / 8;
    }

    fn of(&self, service: &str) -> Seen {
        lock(&self.0).get(service).copied().unwrap_or_default()
    }
}

impl Pipeline {
    /// The call's outcome. `None`: `limit` passed, or the service hangs and another consumer is waiting for it.
    pub(super) async fn call<T>(
        &self,
        service: &str,
        limit: Duration,
        waiter: &Waiter,
        call: impl Future<Output = T>,
    ) -> Option<T> {
        let host = &*self.ports.host;
        let started_at = host.now();
        let grace = self.experience.grace(service);
        let mut call = pin!(call);
        loop {
            let time_left = (started_at + limit).since(host.now());
            if let Some(outcome) = within(host, grace.min(time_left), &mut call).await {
                self.experience.note_answer(service, host.now().since(started_at));
                return Some(outcome);
            }
            if time_left <= grace {
                self.note(service, Health::note_timeout).await;
                return None;
            }
            if !self.ask_leave(service, waiter, |health, now| health.let_wait(&waiter.lease, now)).await {
                return None;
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
