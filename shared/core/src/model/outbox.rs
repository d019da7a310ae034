//! A payment's effects, and who may send them.
//!
//! The outbox is part of the payment's item, so an effect is decided, made due and leased in one write.

use serde::{Deserialize, Serialize};

use super::is_default;
use super::outbox_entry::OutboxEntry;
use crate::{DeliveryState, Timestamp};

/// Past this many unacknowledged effects, further changes wait to be told, and are then told as one difference.
const UNSETTLED_MAX: usize = 16;
/// Older settled effects move to items of their own.
const SETTLED_MAX: usize = 8;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outbox {
    /// In order of sequence.
    #[serde(rename = "fx")]
    pub(crate) entries: Vec<OutboxEntry>,
    pub(crate) lease: Option<Lease>,
    /// Set after a failed delivery.
    pub(crate) retry_at: Option<Timestamp>,
    /// That failure was a timeout.
    #[serde(rename = "unanswered")]
    pub(crate) was_silent: bool,
    pub(crate) has_archive: bool,
    /// More is true than there was room for, so the payment is decided again once the shop has taken these.
    pub(crate) has_overflowed: bool,
}

/// One invocation's sole right to send a payment's effects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lease {
    #[serde(rename = "by")]
    pub(crate) holder: String,
    #[serde(rename = "to")]
    pub(crate) until: Timestamp,
}

impl Outbox {
    /// The effect that all others wait behind.
    pub(crate) fn head(&self) -> Option<&OutboxEntry> {
        self.entries.iter().find(|entry| !entry.is_settled())
    }

    pub(crate) fn sendable(&self) -> Option<&OutboxEntry> {
        self.head().filter(|head| head.state == DeliveryState::Pending)
    }

    pub(crate) fn refused(&self) -> Option<&OutboxEntry> {
        self.head().filter(|head| head.state == DeliveryState::Refused)
    }

    pub(super) fn waiting_since(&self) -> Option<Timestamp> {
        self.sendable().map(OutboxEntry::waiting_since)
    }

    /// When someone may next start sending. It is derived, so no write can leave an effect without a due time.
    pub(crate) fn due(&self) -> Option<Timestamp> {
        let leased_until = self.lease.as_ref().map(|lease| lease.until);
        self.waiting_since().map(|since| self.retry_at.max(leased_until).unwrap_or(since))
    }

    /// Whether the next attempt follows one that timed out.
    pub(crate) fn went_unanswered(&self) -> bool {
        self.was_silent && self.retry_at.is_some()
    }

    pub(crate) fn is_leased(&self, now: Timestamp) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.until > now)
    }

    pub(crate) fn is_leased_to(&self, holder: &str) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.holder == holder)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.entries.iter().filter(|entry| !entry.is_settled()).count() >= UNSETTLED_MAX
    }

    pub(crate) fn refused_mut(&mut self) -> Option<&mut OutboxEntry> {
        self.entries.iter_mut().find(|entry| !entry.is_settled()).filter(|head| head.state == DeliveryState::Refused)
    }

    /// Sends an effect again, with no wait. It may come from the archive.
    pub(crate) fn resend(&mut self, entry: &OutboxEntry, now: Timestamp) {
        let found = self.entries.binary_search_by_key(&entry.sequence, |entry| entry.sequence);
        let place = found.unwrap_or_else(|place| {
            self.entries.insert(place, entry.clone());
            place
        });
        self.entries[place].reopen(now);
        self.retry_at = None;
    }

    /// Takes out the settled effects that no longer fit. The caller stores them first.
    pub(crate) fn take_overflow(&mut self) -> Vec<OutboxEntry> {
        let settled = self.entries.iter().filter(|entry| entry.is_settled()).count();
        let excess = settled.saturating_sub(SETTLED_MAX);
        self.has_archive |= excess > 0;
        self.entries.extract_if(.., |entry| entry.is_settled()).take(excess).collect()
    }
}
