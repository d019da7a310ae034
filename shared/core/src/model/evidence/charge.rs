//! The money coming in: what webhooks claim of it, what is confirmed, and on whose word.

use serde::{Deserialize, Serialize};

use super::charge_facts::ChargeFacts;
use super::sightings::{Recency, Sightings, Trigger};
use crate::model::is_default;
use crate::{Amount, ConfirmedBy, Currency, Observation, Stage, Timestamp};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Charge {
    pub(crate) claimed: ChargeFacts,
    pub(crate) confirmed: ChargeFacts,
    #[serde(rename = "by")]
    pub(crate) confirmed_by: ConfirmedBy,
    /// The provider's own time on the newest lookup.
    pub(crate) as_of: Option<Timestamp>,
    /// Lookups that have shown it as ended unpaid, though it was confirmed as paid.
    pub(crate) contradictions: Sightings,
    undoing: Undoing,
}

/// A provider's word that something it reported no longer holds: a receipt in cash is undone, or a deleted charge is
/// restored. It takes both a webhook that says so and a lookup that shows it.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Undoing {
    /// The provider's own time on the newest webhook that said paid, cancelled or undone.
    as_of: Option<Timestamp>,
    /// A webhook says that it is undone, and no lookup has shown that yet.
    claimed: bool,
    /// It is undone, and has been neither paid nor cancelled since.
    in_force: bool,
    /// Lookups that have shown it as paid again, though no webhook says so.
    sightings: Sightings,
}

impl Undoing {
    /// Gives whether the webhook still counts. One from before the undoing does not.
    fn note_webhook(&mut self, seen: &Observation) -> bool {
        if !seen.is_undone && !matches!(seen.stage, Some(Stage::Paid | Stage::Cancelled)) {
            return true;
        }
        if Recency::of(seen.as_of, self.as_of) == Recency::Older {
            return !seen.is_undone && !self.claimed && !self.in_force;
        }
        self.as_of = self.as_of.max(seen.as_of);
        self.claimed = seen.is_undone;
        true
    }

    fn drop_claim(&mut self) {
        self.claimed = false;
        self.sightings.clear();
    }
}

impl Charge {
    pub(crate) fn has_stage(&self) -> bool {
        self.confirmed.stage().or(self.claimed.stage()).is_some()
    }

    /// Whether a webhook takes back a payment or a cancellation that still stands.
    pub(crate) fn is_claimed_undone(&self) -> bool {
        self.undoing.claimed
            && matches!(self.confirmed.stage(), Some(Stage::Paid | Stage::Cancelled))
            && !self.undoing.in_force
    }

    /// Whether it was undone, and can be paid again.
    pub(crate) fn is_undone(&self) -> bool {
        self.undoing.in_force
    }

    pub(super) fn is_doubted(&self) -> bool {
        self.undoing.sightings.is_doubted() || self.contradictions.is_doubted()
    }

    /// Whether webhooks have said something that a lookup may yet show.
    pub(crate) fn is_claimed_ahead(&self) -> bool {
        let mut joined = self.confirmed.clone();
        joined.join(&self.claimed);
        joined.goes_beyond(&self.confirmed)
    }

    pub(crate) fn claim(&mut self, seen: &Observation) {
        if !self.undoing.note_webhook(seen) {
            return;
        }
        if seen.is_undone {
            self.claimed = ChargeFacts::default();
        }
        let said = ChargeFacts::of(seen);
        self.claimed.join(&said);
        if seen.needs_no_lookup {
            self.accept_harmless(&said);
        }
    }

    pub(crate) fn follow_lookup(&mut self, shown: &ChargeFacts, as_of: Option<Timestamp>, trigger: Trigger) {
        if self.undoing.claimed && shown.is_payable() {
            self.undo();
            self.confirmed_by = ConfirmedBy::Lookup;
        } else if self.undoing.in_force && shown.is_payable() {
            self.undoing.sightings.clear();
        } else if self.undoing.in_force {
            let is_announced = self.claimed.stage() == shown.stage();
            if !is_announced && !self.undoing.sightings.insist(Recency::Unknown, trigger) {
                return;
            }
            self.end_undoing(shown);
        }
        // A lookup that still shows "open" is not what the effects of a payment that has ended rest on.
        let is_behind = self.confirmed.is_paid() || (shown.is_payable() && !self.confirmed.is_payable());
        if shown.is_paid() || !is_behind {
            self.confirmed_by = ConfirmedBy::Lookup;
        }
        self.confirmed.join(shown);
        self.as_of = self.as_of.max(as_of);
    }

    /// Confirms all that is claimed, with no lookup.
    pub(crate) fn accept_claims(&mut self) {
        if self.undoing.claimed {
            self.undo();
        } else if self.undoing.in_force && !self.claimed.is_payable() {
            self.end_undoing(&self.claimed.clone());
        }
        self.confirmed.join(&self.claimed);
    }

    pub(crate) fn import(&mut self, amount: Option<Amount>, currency: Option<Currency>, captured: Option<Amount>) {
        self.confirmed.join(&ChargeFacts::imported(amount, currency, captured));
        self.confirmed_by = ConfirmedBy::Operator;
    }

    fn undo(&mut self) {
        self.undoing.drop_claim();
        self.undoing.in_force = true;
        self.confirmed.undo();
    }

    fn end_undoing(&mut self, now_true: &ChargeFacts) {
        self.undoing.in_force = false;
        self.undoing.sightings.clear();
        if now_true.is_paid() {
            self.confirmed.forget_release();
        }
    }

    /// Money that was undone before the shop heard of it never came, as far as the shop is concerned.
    pub(crate) fn forget_undone_money(&mut self) {
        if self.undoing.in_force && self.confirmed.is_paid() {
            self.confirmed = self.confirmed.as_if_unpaid();
        }
    }

    /// A webhook's word is good enough for whatever neither moves nor reserves money, such as a decline.
    pub(crate) fn accept_harmless_claims(&mut self) {
        self.accept_harmless(&self.claimed.clone());
    }

    fn accept_harmless(&mut self, said: &ChargeFacts) {
        let before = self.confirmed.clone();
        self.confirmed.join(&said.without_money());
        if self.confirmed != before && !before.is_paid() {
            self.confirmed_by = ConfirmedBy::Webhook;
        }
    }

    /// Captures stay by id, so that the next is added to them and a repeat is not.
    pub(crate) fn close_claims(&mut self) {
        self.claimed = self.claimed.only_captures();
        self.undoing.drop_claim();
    }

    pub(crate) fn drop_claims(&mut self) {
        self.claimed = ChargeFacts::default();
        self.undoing.drop_claim();
    }
}
