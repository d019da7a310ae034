//! What all consumers know of one provider's API, or of the shop, while it is in trouble.
//!
//! There are only a few consumers. If each waited out a hanging service, nobody would be left for the other payments.
//! So not all of them may wait long for a service that is slow, and only one once its calls time out: those that have
//! one of its *slow lanes*. Webhooks come one by one, and would fill the lanes with batches of one. So work that finds
//! no lane joins a *line*, and the next consumer that gets a lane adds the line to its own batch.
//!
//! Once a provider's lookups fail, their retries share one budget, however many payments have one to make.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::is_default;
use super::outbox::Lease;
use crate::Timestamp;

/// Trouble is forgotten after this long with no more of it.
pub(crate) const MEMORY: Duration = Duration::from_secs(120);
/// Failures come many at a time, and one write stands for all of those within this.
const FAILURE_RESOLUTION: Duration = Duration::from_secs(30);
/// How many paced lookups may go at once, after a quiet time.
const BURST: u32 = 5;
/// Each lane and each place in the line makes the item larger.
const SLOW_LANES_MAX: usize = 40;
const LINE_MAX: usize = 40;
/// How many of the line one consumer takes.
const TAKEN_MAX: usize = 20;

/// A fifth of the consumers, and at least one, stay free for the other providers.
pub(crate) fn slow_lanes_among(consumers: usize) -> usize {
    consumers.saturating_sub(consumers.div_ceil(5)).clamp(1, SLOW_LANES_MAX)
}

/// What a consumer wants to wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SlowCall {
    /// Cutting it short has it sent again, so that is done only if the shop hangs.
    Effect,
    Lookup {
        lanes: usize,
    },
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Health {
    service: String,
    /// The last two calls that used up all their time, the latest first. One alone may be chance.
    timeouts: [Timestamp; 2],
    /// A retry has been answered since the last of those.
    #[serde(rename = "answered")]
    has_answered: bool,
    slow_lanes: Vec<Lease>,
    /// Messages for the work that found no lane. Each has a delayed message too, so nothing depends on this.
    line: Vec<String>,
    failed_at: Timestamp,
    /// No lookup goes before this, which the provider has asked for.
    paused_until: Timestamp,
    /// When the paced lookups so far will have been paid for, at the budget's rate.
    spent_until: Timestamp,
}

impl Health {
    pub(crate) fn new(service: &str) -> Self {
        Self { service: service.to_owned(), ..Self::default() }
    }

    pub(crate) fn service(&self) -> &str {
        &self.service
    }

    /// When nothing in it matters any more.
    pub(crate) fn outdated_at(&self) -> Timestamp {
        let taken_until = self.slow_lanes.iter().map(|lease| lease.until).max().unwrap_or(Timestamp::MIN);
        self.timeouts[0].max(self.failed_at).max(self.paused_until).max(taken_until) + MEMORY
    }

    /// Whether a successful lookup would be news.
    pub(crate) fn is_troubled(&self, now: Timestamp) -> bool {
        self.is_failing(now) || self.is_silent(now)
    }

    pub(crate) fn is_slow_lane_of(&self, holder: &str) -> bool {
        self.slow_lanes.iter().any(|lease| lease.holder == holder)
    }

    /// Whether a call that is taking long may go on. It takes a slow lane if it needs to and can.
    pub(crate) fn let_wait(&mut self, call: SlowCall, lease: &Lease, now: Timestamp) -> bool {
        match call {
            SlowCall::Effect => !self.is_hanging(now) || self.take_slow_lane(lease, 1, now),
            SlowCall::Lookup { .. } if self.is_hanging(now) => self.take_slow_lane(lease, 1, now),
            SlowCall::Lookup { lanes } => self.take_slow_lane(lease, lanes, now),
        }
    }

    /// Takes a slow lane if there is one, and with it the front of the line.
    pub(crate) fn take_from_line(&mut self, call: SlowCall, lease: &Lease, now: Timestamp) -> Vec<String> {
        if self.is_hanging(now) || !self.let_wait(call, lease, now) {
            return Vec::new();
        }
        self.line.drain(..self.line.len().min(TAKEN_MAX)).collect()
    }

    /// A provider that hangs has no line, since more calls would only hang too.
    pub(crate) fn join_line(&mut self, messages: &[String], now: Timestamp) {
        for message in messages {
            if self.line.len() < LINE_MAX && !self.line.contains(message) && !self.is_hanging(now) {
                self.line.push(message.clone());
            }
        }
    }

    pub(crate) fn first_in_line(&self, now: Timestamp) -> Option<&str> {
        self.line.first().map(String::as_str).filter(|_| !self.is_hanging(now))
    }

    /// Whether a call that is likely to hang may be made. It takes the slow lane if it needs to and can.
    pub(crate) fn let_try_again(&mut self, lease: &Lease, now: Timestamp) -> bool {
        !self.is_silent(now) || self.take_slow_lane(lease, 1, now)
    }

    /// Whether the budget has room for one more lookup, which is then counted.
    pub(crate) fn let_look_up(&mut self, lookups_per_minute: u32, now: Timestamp) -> bool {
        if !self.is_failing(now) {
            return true;
        }
        let cost = Duration::from_secs(60) / lookups_per_minute.max(1);
        let spent_until = self.spent_until.max(now) + cost;
        if now < self.paused_until || spent_until > now + cost * BURST {
            return false;
        }
        self.spent_until = spent_until;
        true
    }

    pub(crate) fn leave_slow_lane(&mut self, holder: &str) {
        self.slow_lanes.retain(|lease| lease.holder != holder);
    }

    pub(crate) fn note_timeout(&mut self, now: Timestamp) {
        self.timeouts = [now, self.timeouts[0]];
        self.has_answered = false;
    }

    pub(crate) fn note_failure(&mut self, now: Timestamp) {
        if self.failed_at + FAILURE_RESOLUTION < now {
            self.failed_at = now;
        }
    }

    pub(crate) fn note_pause(&mut self, asked_wait: Duration, now: Timestamp) {
        self.note_failure(now);
        self.paused_until = self.paused_until.max(now + asked_wait);
    }

    pub(crate) fn note_answer(&mut self, now: Timestamp) {
        if self.is_troubled(now) {
            self.has_answered = true;
            self.failed_at = Timestamp::MIN;
            self.paused_until = Timestamp::MIN;
        }
    }

    fn is_failing(&self, now: Timestamp) -> bool {
        now < (self.failed_at + MEMORY).max(self.paused_until)
    }

    fn is_hanging(&self, now: Timestamp) -> bool {
        now < self.timeouts[1] + MEMORY
    }

    fn is_silent(&self, now: Timestamp) -> bool {
        self.is_hanging(now) && !self.has_answered
    }

    fn take_slow_lane(&mut self, lease: &Lease, lanes: usize, now: Timestamp) -> bool {
        self.slow_lanes.retain(|taken| now < taken.until);
        if self.slow_lanes.len() < lanes && !self.is_slow_lane_of(&lease.holder) {
            self.slow_lanes.push(lease.clone());
        }
        self.is_slow_lane_of(&lease.holder)
    }
}
