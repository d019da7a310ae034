//! How far a provider's lists have been read.
//!
//! A *round* reads one fixed period, page by page, and may take many sweeps. Its place is stored after each page.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::is_default;
use super::names::clipped;
use crate::{ListPage, LookupError, Timestamp};

/// A list may show a change this long after it happened.
const OVERLAP: Duration = Duration::from_secs(1800);
/// A change's own webhook gets this long to come first.
const HEAD_START: Duration = Duration::from_secs(60);
const MINUTE: Duration = Duration::from_secs(60);
const ALL_CHANGES_EVERY: Duration = Duration::from_secs(86_400);
/// A place in a list can go stale, so after this many failures in a row the round begins again.
const FAILURES_MAX: u32 = 10;
const PROBLEM_CHARS_MAX: usize = 200;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CatchUp {
    provider: String,
    /// The takeover that it began at.
    from: Timestamp,
    /// Every change before this has been taken up.
    through: Timestamp,
    /// The same, for the long lists.
    all_through: Timestamp,
    round: Option<Round>,
    rests_until: Timestamp,
    failures: u32,
    problem: String,
    /// When the present minute of calls began, and how many it has had. Sweeps may come oftener than once a minute.
    minute_began_at: Timestamp,
    calls_this_minute: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Round {
    pub(crate) since: Timestamp,
    pub(crate) until: Timestamp,
    /// It also reads the lists that are too long to read every time.
    pub(crate) all: bool,
    pub(crate) page: Option<String>,
}

impl CatchUp {
    pub(crate) fn new(provider: &str, from: Timestamp) -> Self {
        Self { provider: provider.to_owned(), from, through: from, ..Self::default() }
    }

    pub(crate) fn provider(&self) -> &str {
        &self.provider
    }

    pub(crate) fn through(&self) -> Timestamp {
        self.through
    }

    pub(crate) fn is_between_rounds(&self) -> bool {
        self.round.is_none()
    }

    /// Why the last page could not be read.
    pub(crate) fn problem(&self) -> Option<&str> {
        (self.failures > 0).then_some(&self.problem)
    }

    /// How much later than planned it is.
    pub(crate) fn lag(&self, every: Duration, now: Timestamp) -> Duration {
        now.since(self.through + every + HEAD_START)
    }

    /// A takeover that is moved back brings changes that were never read, and one that is moved on leaves some out.
    pub(crate) fn follow_setting(&mut self, took_over_at: Timestamp) {
        if took_over_at < self.from || took_over_at > self.through {
            *self = Self::new(&self.provider, took_over_at);
        }
    }

    pub(crate) fn calls_left(&self, calls_per_minute: u32, now: Timestamp) -> u32 {
        let is_same_minute = now < self.minute_began_at + MINUTE;
        calls_per_minute.saturating_sub(if is_same_minute { self.calls_this_minute } else { 0 })
    }

    pub(crate) fn count_calls(&mut self, calls: u32, now: Timestamp) {
        if now >= self.minute_began_at + MINUTE {
            self.minute_began_at = now;
            self.calls_this_minute = 0;
        }
        self.calls_this_minute = self.calls_this_minute.saturating_add(calls);
    }

    /// The round that is under way, or a new one if that is due.
    pub(crate) fn next_round(&mut self, every: Duration, now: Timestamp) -> Option<Round> {
        if now < self.rests_until {
            return None;
        }
        let until = now - HEAD_START.min(every);
        if self.round.is_none() && until > self.through {
            let all = self.all_through + ALL_CHANGES_EVERY <= until;
            self.round = Some(Round { since: (self.through - OVERLAP).max(self.from), until, all, page: None });
        }
        self.round.clone()
    }

    /// Every row of the page has been taken up.
    pub(crate) fn finish_page(&mut self, page: ListPage, every: Duration) {
        self.failures = 0;
        let Some(mut round) = self.round.take() else { return };
        if let Some(reached) = page.reached {
            self.through = self.through.max(reached.min(round.until));
        }
        if page.next.is_some() {
            round.page = page.next;
            self.round = Some(round);
            return;
        }
        if page.reached.is_none() {
            self.through = round.until;
        }
        self.rests_until = round.until + HEAD_START.min(every) + every;
        if round.all {
            self.all_through = self.through;
        }
    }

    pub(crate) fn note_failure(&mut self, error: &LookupError, now: Timestamp) {
        self.failures = self.failures.saturating_add(1);
        self.problem = clipped(&error.to_string(), PROBLEM_CHARS_MAX);
        self.rests_until = now + error.asked_wait();
        if self.failures.is_multiple_of(FAILURES_MAX) {
            self.round = None;
        }
    }
}
