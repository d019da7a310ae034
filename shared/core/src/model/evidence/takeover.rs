//! On which side of `took_over_at` a payment was paid, while that is not settled.
//!
//! Few providers give a time of payment, so whatever is said narrows it from one side or the other.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::is_default;
use crate::{Amount, Observation, Operation, Stage, Timestamp};

/// A lookup can go on showing a payment as unpaid for this long after the old handler has fulfilled it.
const LOOKUP_LAG: Duration = Duration::from_secs(300);

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Takeover {
    /// The latest time at which it had not been paid.
    unpaid_at: Timestamp,
    /// The earliest time at which it had.
    paid_by: Option<Timestamp>,
    /// What had been refunded by the takeover, which the old handler has dealt with.
    refunded_before: Amount,
    /// A refund from before the takeover that has failed since.
    failed_since: Amount,
    /// A dispute has been won since. It may have been opened before, so that the shop has it as open.
    pub(crate) has_won_since: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Before,
    After,
    Unknown,
}

impl Takeover {
    /// `paid_at` is the provider's own word, which outranks whatever was inferred.
    pub(crate) fn side(&self, paid_at: Option<Timestamp>, took_over_at: Timestamp) -> Side {
        match paid_at {
            Some(paid_at) if paid_at < took_over_at => Side::Before,
            Some(_) => Side::After,
            None if self.paid_by.is_some_and(|paid_by| paid_by < took_over_at) => Side::Before,
            None if self.unpaid_at >= took_over_at => Side::After,
            None => Side::Unknown,
        }
    }

    /// The refunded total that the shop has from its old handler. `refunded` is today's.
    pub(crate) fn refunded_before(&self, refunded: Amount) -> Amount {
        self.refunded_before.min(refunded).saturating_add(self.failed_since)
    }

    /// `took_over_at` is `None` while the account is watched.
    pub(crate) fn note_times(&mut self, seen: &Observation, took_over_at: Option<Timestamp>) {
        if let Some(created_at) = seen.created_at {
            self.note_unpaid(created_at);
        }
        if let Some(span) = &seen.paid_within {
            self.note_unpaid(*span.start());
            self.note_paid(*span.end());
        }
        let Some(took_over_at) = took_over_at else { return };
        if !seen.refund_times.is_empty() {
            let earlier = seen.refund_times.iter().filter(|(at, _)| *at < took_over_at);
            self.refunded_before = earlier.map(|(_, amount)| *amount).sum();
        }
        if seen.particulars.occurred_at.is_some_and(|at| at >= took_over_at) {
            self.note_later_event(seen, took_over_at);
        }
    }

    fn note_later_event(&mut self, seen: &Observation, took_over_at: Timestamp) {
        let is_old_failure = |it: &&Operation| it.has_failed && it.made_at.is_some_and(|at| at < took_over_at);
        if let Some(refund) = seen.operation.as_ref().filter(is_old_failure) {
            // Several events announce one failure.
            self.failed_since = self.failed_since.max(refund.amount);
        }
        // Only an event is about one change. A payment as it stands may show a win of long ago.
        let is_an_event = seen.as_of.is_none();
        self.has_won_since |=
            is_an_event && seen.dispute.as_ref().is_some_and(|dispute| dispute.standing.stage.is_won());
    }

    /// Where webhooks have no times at all, a step is taken to have happened when its webhook came.
    pub(crate) fn note_arrival(&mut self, seen: &Observation, received_at: Timestamp) {
        let times = [seen.created_at, seen.as_of, seen.paid_about(received_at), seen.particulars.occurred_at];
        if times.iter().any(Option::is_some) || seen.takes_money_back() {
            return;
        }
        if seen.moves_money() {
            self.note_paid(received_at);
        }
        if seen.moves_money() || seen.stage.is_some() {
            self.note_unpaid(received_at);
        }
    }

    pub(crate) fn note_lookup(&mut self, found: &Observation, now: Timestamp) {
        match found.stage {
            Some(Stage::Paid) => self.note_paid(found.as_of.unwrap_or(now)),
            Some(_) => self.note_unpaid(found.as_of.unwrap_or_default().max(now - LOOKUP_LAG)),
            None => {}
        }
    }

    fn note_unpaid(&mut self, at: Timestamp) {
        self.unpaid_at = self.unpaid_at.max(at);
    }

    fn note_paid(&mut self, at: Timestamp) {
        self.paid_by = Some(self.paid_by.map_or(at, |known| known.min(at)));
    }
}
