//! The wait for a lookup to show what webhooks have said. Any number of notifications fold into one wait.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::sightings::PATIENT_LOOKUPS;
use crate::model::digest::digest;
use crate::model::is_default;
use crate::model::names::clipped;
use crate::{Field, Observation, Timestamp};

/// Two values of one field already make a mismatch, so leaving out a fourth hides none.
const VALUES_PER_FIELD_MAX: usize = 3;
const COMPARED_CHARS_MAX: usize = 80;
const STATUS_CHARS_MAX: usize = 60;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claims {
    /// When the oldest unsettled notification was received. `None`: nothing is waited for.
    pub(crate) since: Option<Timestamp>,
    /// Values that a lookup must not contradict, in order of field.
    pub(crate) stated: BTreeSet<(Field, String)>,
    /// Notifications that said only "something changed", and that no change has explained yet.
    pub(crate) hints: u8,
    /// Successful lookups still owed to news that a lookup may never show.
    pub(crate) lookups_left: u8,
    /// A status that no lookup has settled yet.
    pub(crate) unknown_status: Option<String>,
    /// Why a notification could not be read.
    pub(crate) unreadable: Option<String>,
    /// What a notification said of money that is not followed.
    pub(crate) not_followed: Option<String>,
    /// An operator asked for the stored notifications to be read again.
    pub(crate) wants_rereading: bool,
}

/// A value as it is kept for comparison: itself, or its start and a hash.
pub(crate) fn comparable(value: &str) -> String {
    match clipped(value, COMPARED_CHARS_MAX) {
        short if short == value => short,
        start => format!("{start}{}", digest(&[value], 8)),
    }
}

impl Claims {
    pub(crate) fn note_webhook(&mut self, seen: &Observation, received_at: Timestamp) {
        for field in seen.must_agree.iter().copied().chain([Field::Account]) {
            let has_room = self.stated.iter().filter(|(stated, _)| *stated == field).count() < VALUES_PER_FIELD_MAX;
            if has_room && let Some(value) = seen.value_of(field) {
                self.stated.insert((field, comparable(&value)));
            }
        }
        if seen.is_hint() {
            self.add_hint();
        }
        // A refund that a lookup shows may be an earlier one than this, so no change counts as explaining it.
        if seen.has_unstated_refund() {
            self.hints = u8::MAX;
        }
        if let Some(status) = &seen.unknown_status {
            self.unknown_status = Some(clipped(status, STATUS_CHARS_MAX));
        }
        self.since = Some(self.since.map_or(received_at, |since| since.min(received_at)));
        self.lookups_left = PATIENT_LOOKUPS;
    }

    /// Something other than a webhook suggests a change, which a lookup may be slow to show.
    pub(crate) fn expect_lookups(&mut self, now: Timestamp) {
        self.keep_open(now);
        self.lookups_left = PATIENT_LOOKUPS;
    }

    /// The lookup that was just followed may itself have been stale, so more are made.
    pub(crate) fn ask_for_second_opinion(&mut self, now: Timestamp) {
        // The decision counts the change that this lookup brought against one hint, so one is left to keep looking.
        self.hints = self.hints.saturating_add(2);
        self.expect_lookups(now);
    }

    pub(crate) fn count_lookup(&mut self) {
        self.lookups_left = self.lookups_left.saturating_sub(1);
    }

    pub(crate) fn add_hint(&mut self) {
        self.hints = self.hints.saturating_add(1);
    }

    pub(crate) fn explain_one_hint(&mut self) {
        self.hints = self.hints.saturating_sub(1);
    }

    pub(crate) fn expect_no_lookup(&mut self) {
        self.hints = 0;
        self.lookups_left = 0;
    }

    pub(crate) fn keep_open(&mut self, now: Timestamp) {
        self.since.get_or_insert(now);
    }

    /// Nothing more is waited for. An unreadable notification still needs an operator.
    pub(crate) fn close(&mut self) {
        self.since = None;
        self.unknown_status = None;
        self.expect_no_lookup();
    }
}
