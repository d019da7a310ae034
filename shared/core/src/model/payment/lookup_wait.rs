//! The wait for a lookup to show what webhooks have said. Any number of notifications fold into one wait.

use std::collections::BTreeSet;

use super::PATIENT_LOOKUPS;
use crate::model::digest::digest;
use crate::model::names::clipped;
use crate::{Field, Observation, Timestamp, form};

/// Two values of one field already make a mismatch, so leaving out a fourth hides none.
const VALUES_PER_FIELD_MAX: usize = 3;
const COMPARED_CHARS_MAX: usize = 80;
const STATUS_CHARS_MAX: usize = 60;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LookupWait {
    /// When the oldest unsettled notification was received. `None`: nothing is waited for.
    since: Option<Timestamp>,
    /// Values that a lookup must not contradict.
    stated: BTreeSet<(Field, String)>,
    /// Notifications that said only "something changed", and that no change has explained yet.
    hints: u8,
    /// Successful lookups still owed to news that a lookup may never show.
    lookups_left: u8,
    /// A status that no lookup has settled yet.
    unknown_status: Option<String>,
    /// Why a notification could not be read.
    unreadable: Option<String>,
    /// What a notification said of money that is not followed.
    not_followed: Option<String>,
    /// An operator asked for the stored notifications to be read again.
    wants_rereading: bool,
}

/// A value as it is kept for comparison: itself, or its start and a hash.
pub(crate) fn comparable(value: &str) -> String {
    match clipped(value, COMPARED_CHARS_MAX) {
        short if short == value => short,
        start => format!("{start}{}", digest(&[value], 8)),
    }
}

impl LookupWait {
    pub(crate) fn since(&self) -> Option<Timestamp> {
        self.since
    }

    /// In order of field.
    pub(crate) fn stated(&self) -> &BTreeSet<(Field, String)> {
        &self.stated
    }

    pub(crate) fn has_unexplained_hint(&self) -> bool {
        self.hints > 0
    }

    pub(crate) fn has_lookups_left(&self) -> bool {
        self.lookups_left > 0
    }

    pub(crate) fn unknown_status(&self) -> Option<&str> {
        self.unknown_status.as_deref()
    }

    pub(crate) fn unreadable(&self) -> Option<&str> {
        self.unreadable.as_deref()
    }

    pub(crate) fn not_followed(&self) -> Option<&str> {
        self.not_followed.as_deref()
    }

    pub(crate) fn note_not_followed(&mut self, what: String) {
        self.not_followed = Some(what);
    }

    pub(crate) fn dismiss_not_followed(&mut self) {
        self.not_followed = None;
    }

    pub(crate) fn wants_rereading(&self) -> bool {
        self.wants_rereading
    }

    pub(crate) fn note_webhook(&mut self, seen: &Observation, received_at: Timestamp) {
        for field in seen.must_agree.iter().copied().chain([Field::Account]) {
            let has_room = self.stated.iter().filter(|(stated, _)| *stated == field).count() < VALUES_PER_FIELD_MAX;
            if has_room && let Some(value) = seen.value_of(field) {
                self.stated.insert((field, comparable(&value)));
            }
        }
        if seen.is_hint() {
            self.hints = self.hints.saturating_add(1);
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

    pub(crate) fn note_unreadable(&mut self, why: &str) {
        self.unreadable = Some(why.to_owned());
    }

    /// The lookup that was just followed may itself have been stale, so more are made.
    pub(crate) fn ask_for_second_opinion(&mut self, now: Timestamp) {
        // The change that this lookup brought explains one of the two.
        self.hints = self.hints.saturating_add(2);
        self.expect_lookups(now);
    }

    /// Whatever a webhook's strange status meant, a lookup has now said where the payment stands.
    pub(crate) fn settle_unknown_status(&mut self) {
        self.unknown_status = None;
    }

    pub(crate) fn count_lookup(&mut self) {
        self.lookups_left = self.lookups_left.saturating_sub(1);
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

    /// Stops the clock, though what webhooks said still stands.
    pub(crate) fn interrupt(&mut self) {
        self.since = None;
    }

    /// Nothing more is waited for. An unreadable notification still needs an operator.
    pub(crate) fn close(&mut self) {
        self.since = None;
        self.unknown_status = None;
        self.expect_no_lookup();
    }

    pub(crate) fn forget_stated(&mut self) {
        self.stated.clear();
    }

    /// With no lookup, events are compared with each other. Their amounts may differ, and their currencies may not.
    pub(crate) fn forget_stated_but_currency(&mut self) {
        self.stated.retain(|(field, _)| *field == Field::Currency);
    }

    pub(crate) fn dismiss_unreadable(&mut self) {
        self.unreadable = None;
        self.unknown_status = None;
        self.hints = 0;
    }

    pub(crate) fn ask_for_rereading(&mut self) {
        self.wants_rereading = true;
    }

    /// Whatever is still unreadable is about to be noted again.
    pub(crate) fn begin_rereading(&mut self) {
        self.wants_rereading = false;
        self.not_followed = None;
        self.unreadable = None;
    }

    pub(super) fn load(form: &form::Payment) -> Self {
        Self {
            since: form.claims.since,
            stated: form.claims.stated.clone(),
            hints: form.claims.hints,
            lookups_left: form.claims.lookups_left,
            unknown_status: form.claims.unknown_status.clone(),
            unreadable: form.claims.unreadable.clone(),
            not_followed: form.claims.not_followed.clone(),
            wants_rereading: form.review.reread,
        }
    }

    pub(super) fn store(&self, form: &mut form::Payment) {
        form.claims.since = self.since;
        form.claims.stated = self.stated.clone();
        form.claims.hints = self.hints;
        form.claims.lookups_left = self.lookups_left;
        form.claims.unknown_status = self.unknown_status.clone();
        form.claims.unreadable = self.unreadable.clone();
        form.claims.not_followed = self.not_followed.clone();
        form.review.reread = self.wants_rereading;
    }
}
