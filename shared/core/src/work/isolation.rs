//! Keeping one service's trouble from the payments that do not depend on it. [`Health`] has the rules.
//!
//! While all is well this costs no call to the table. And it only ever saves time: if the table cannot be asked, the
//! call goes ahead.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Pipeline;
use crate::Timestamp;
use crate::model::health::{Health, SlowCall};
use crate::model::outbox::Lease;
use crate::model::pace::Pace;
use crate::ports::{Key, within};
use crate::stored::{Pointer, keys};

/// The shop's name among the services. It is that of a section, so no provider has it.
pub(super) const SHOP: &str = "effects";
/// Any call gets this long, so it is about the longest that a payment waits for a consumer during another's outage.
pub(super) const GRACE: Duration = Duration::from_millis(1800);
const SHOP_GRACE: Duration = Duration::from_millis(1200);
/// Work that finds no slow lane is tried again after this, unless a consumer takes it from the line sooner.
pub(super) const LINE_WAIT: Duration = Duration::from_secs(15);

/// What this process has seen of each service.
#[derive(Default)]
pub(super) struct Experience(Mutex<HashMap<String, Seen>>);

#[derive(Default)]
pub(super) struct Seen {
    /// A moving average of the time that an answer takes.
    pub(super) typical: Duration,
    pub(super) pace: Pace,
}

impl Seen {
    pub(super) fn is_slow(&self) -> bool {
        self.typical > GRACE
    }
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
    /// The providers that had no lane for it, each with the messages that are to join its line.
    turned_away: Mutex<BTreeMap<String, Vec<String>>>,
}

impl Waiter {
    pub(super) fn new(lease: Lease) -> Self {
        Self { lease, lanes: Mutex::default(), turned_away: Mutex::default() }
    }

    pub(super) fn has_slow_lane(&self, service: &str) -> bool {
        lock(&self.lanes).contains(service)
    }

    pub(super) fn note_turned_away(&self, provider: &str) {
        lock(&self.turned_away).entry(provider.to_owned()).or_default();
    }

    /// Has the item's work join the provider's line, if the provider had no lane.
    pub(super) fn line_up(&self, provider: &str, key: Key, hop: u8) {
        if let Some(messages) = lock(&self.turned_away).get_mut(provider) {
            messages.push(Pointer::after(key, hop).message().body);
        }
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
            SlowCall::Lookup { .. } => GRACE,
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
        self.ask(service, waiter, rule).await.unwrap_or(true)
    }

    pub(super) fn slow_lookup(&self) -> SlowCall {
        SlowCall::Lookup { lanes: self.slow_lanes }
    }

    /// Takes a lane at each of these providers that is slow, and gives the work that was waiting for one.
    pub(super) async fn take_from_lines(&self, providers: BTreeSet<&str>, waiter: &Waiter) -> Vec<Pointer> {
        let mut taken = Vec::new();
        for provider in providers {
            if self.experience.of(provider, |seen| seen.is_slow()) {
                let take = |health: &mut Health, now| health.take_from_line(self.slow_lookup(), &waiter.lease, now);
                taken.extend(self.ask(provider, waiter, take).await.unwrap_or_default());
            }
        }
        taken.iter().filter_map(|body| Pointer::parse(body).ok()).collect()
    }

    async fn ask<R>(&self, service: &str, waiter: &Waiter, rule: impl Fn(&mut Health, Timestamp) -> R) -> Option<R> {
        let (health, answer) = self.edit_health(service, rule).await?;
        if health.is_slow_lane_of(&waiter.lease.holder) {
            lock(&waiter.lanes).insert(service.to_owned());
        }
        Some(answer)
    }

    pub(super) async fn note(&self, service: &str, news: impl Fn(&mut Health, Timestamp)) {
        self.edit_health(service, news).await;
    }

    /// Call it once the work is committed, so that whoever takes some from a line reads all of it.
    pub(super) async fn stop_waiting(&self, waiter: &Waiter) {
        let turned_away = std::mem::take(&mut *lock(&waiter.turned_away));
        for (provider, messages) in turned_away {
            self.note(&provider, |health, now| health.join_line(&messages, now)).await;
        }
        let lanes = std::mem::take(&mut *lock(&waiter.lanes));
        for service in lanes {
            let leave = |health: &mut Health, now: Timestamp| {
                health.leave_slow_lane(&waiter.lease.holder);
                health.first_in_line(now).and_then(|body| Pointer::parse(body).ok())
            };
            // No further webhook may come to bring a consumer to the free lane.
            let first = self.edit_health(&service, leave).await.and_then(|(_, first)| first);
            self.ports.prompt(first.map(|pointer| pointer.message()).as_slice()).await;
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
