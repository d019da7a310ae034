//! When a payment is next looked up and decided.
//!
//! A *retry* is for unfinished work, and comes soon. A *recheck* is a routine look at a payment that is still open, in
//! case its webhook never comes.

use serde::{Deserialize, Serialize};

use super::evidence::Trigger;
use super::is_default;
use crate::Timestamp;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schedule {
    pub(crate) check_at: Option<Timestamp>,
    /// Set while that check is a retry.
    pub(crate) unfinished_since: Option<Timestamp>,
    pub(crate) retries: u32,
    pub(crate) rechecks: u32,
    /// Rechecks end `watch_for` after this.
    pub(crate) watched_since: Option<Timestamp>,
}

impl Schedule {
    pub(crate) fn retry_at(&self) -> Option<Timestamp> {
        self.check_at.filter(|_| self.unfinished_since.is_some())
    }

    pub(super) fn wake(&mut self, now: Timestamp) {
        self.check_at = Some(now);
        self.unfinished_since.get_or_insert(now);
        self.retries = 0;
    }

    /// Ends the rechecks. It is remembered that they have run, so that a sync does not start them over.
    pub(crate) fn end_watching(&mut self) {
        *self = Self { watched_since: self.watched_since, ..Self::default() };
    }

    /// A retry that is already planned stays, so a page that keeps syncing cannot use up the retries.
    pub(crate) fn plan_retry(&mut self, at: Timestamp, unfinished_since: Timestamp, trigger: Trigger) {
        let is_planned = trigger == Trigger::Event && self.retry_at().is_some();
        if !is_planned {
            self.check_at = Some(at);
            self.retries += 1;
        }
        self.unfinished_since = Some(unfinished_since);
    }

    pub(crate) fn plan_recheck(&mut self, at: Timestamp, trigger: Trigger) {
        let is_planned = trigger == Trigger::Event && self.check_at.is_some() && self.unfinished_since.is_none();
        if !is_planned {
            self.check_at = Some(at);
            self.rechecks += 1;
        }
        self.unfinished_since = None;
        self.retries = 0;
    }

    pub(crate) fn check_no_later_than(&mut self, latest: Timestamp) {
        self.check_at = self.check_at.map(|at| at.min(latest));
    }

    pub(crate) fn check_no_sooner_than(&mut self, earliest: Timestamp) {
        self.check_at = self.check_at.map(|at| at.max(earliest));
    }
}
