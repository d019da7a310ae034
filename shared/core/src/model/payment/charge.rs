//! The money coming in: what webhooks claim of it, what is confirmed, and on whose word.

use super::undoing::Undoing;
use super::{ChargeFacts, PATIENT_LOOKUPS, Trigger};
use crate::{Amount, ConfirmedBy, Currency, Observation, Stage, Timestamp, form};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Charge {
    claimed: ChargeFacts,
    confirmed: ChargeFacts,
    confirmed_by: ConfirmedBy,
    /// The provider's own time on the newest lookup.
    as_of: Option<Timestamp>,
    undoing: Undoing,
    /// How many lookups in a row have shown it as ended unpaid, though it was confirmed as paid.
    contradictions: u8,
}

/// How a lookup or a webhook compares with the newest before it, by the provider's own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recency {
    Older,
    Newer,
    /// The times are equal, or there are none to compare.
    Unknown,
}

impl Recency {
    pub(super) fn of(said: Option<Timestamp>, known: Option<Timestamp>) -> Self {
        match said.zip(known) {
            Some((said, known)) if said < known => Self::Older,
            Some((said, known)) if said > known => Self::Newer,
            _ => Self::Unknown,
        }
    }
}

impl Charge {
    pub(crate) fn claimed(&self) -> &ChargeFacts {
        &self.claimed
    }

    pub(crate) fn confirmed(&self) -> &ChargeFacts {
        &self.confirmed
    }

    pub(crate) fn confirmed_by(&self) -> ConfirmedBy {
        self.confirmed_by
    }

    pub(crate) fn as_of(&self) -> Option<Timestamp> {
        self.as_of
    }

    pub(crate) fn recency_of(&self, found: &Observation) -> Recency {
        Recency::of(found.as_of, self.as_of)
    }

    /// Whether a webhook takes back a payment or a cancellation that still stands.
    pub(crate) fn is_claimed_undone(&self) -> bool {
        self.undoing.is_claimed()
            && matches!(self.confirmed.stage(), Some(Stage::Paid | Stage::Cancelled))
            && !self.undoing.is_in_force()
    }

    /// Whether it was undone, and can be paid again.
    pub(crate) fn is_undone(&self) -> bool {
        self.undoing.is_in_force()
    }

    pub(super) fn is_doubted(&self) -> bool {
        self.undoing.is_doubted() || (1..=PATIENT_LOOKUPS).contains(&self.contradictions)
    }

    /// A lookup that lags may show an earlier attempt's failure. Gives whether this one has insisted for long enough.
    pub(crate) fn count_contradiction(&mut self, recency: Recency, trigger: Trigger) -> bool {
        let step = if recency == Recency::Newer { u8::MAX } else { u8::from(trigger == Trigger::Schedule) };
        self.contradictions = self.contradictions.saturating_add(step).max(1);
        self.contradictions > PATIENT_LOOKUPS
    }

    pub(crate) fn forget_contradictions(&mut self) {
        self.contradictions = 0;
    }

    /// Whether webhooks have said something that a lookup may yet show.
    pub(crate) fn is_claimed_ahead(&self) -> bool {
        let mut joined = self.confirmed.clone();
        joined.join(&self.claimed);
        joined.goes_beyond(&self.confirmed)
    }

    pub(super) fn count_with(&self, seen: &Observation) -> usize {
        let said = ChargeFacts::of(seen);
        self.claimed.count_with(&said).max(self.confirmed.count_with(&said))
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
        if self.undoing.is_claimed() && shown.is_payable() {
            self.undo();
            self.confirmed_by = ConfirmedBy::Lookup;
        } else if self.undoing.is_in_force() && shown.is_payable() {
            self.undoing.forget_sightings();
        } else if self.undoing.is_in_force() {
            let is_announced = self.claimed.stage() == shown.stage();
            if !is_announced && !self.undoing.count_sighting(trigger) {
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
        if self.undoing.is_claimed() {
            self.undo();
        } else if self.undoing.is_in_force() && !self.claimed.is_payable() {
            self.end_undoing(&self.claimed.clone());
        }
        self.confirmed.join(&self.claimed);
    }

    fn undo(&mut self) {
        self.undoing.confirm();
        self.confirmed.undo();
    }

    fn end_undoing(&mut self, now_true: &ChargeFacts) {
        self.undoing.end();
        if now_true.is_paid() {
            self.confirmed.forget_release();
        }
    }

    /// Money that was undone before the shop heard of it never came, as far as the shop is concerned.
    pub(crate) fn forget_undone_money(&mut self) {
        if self.undoing.is_in_force() && self.confirmed.is_paid() {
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

    pub(crate) fn rest_on(&mut self, word: ConfirmedBy) {
        self.confirmed_by = word;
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

    pub(crate) fn import(&mut self, amount: Option<Amount>, currency: Option<Currency>, captured: Option<Amount>) {
        self.confirmed.join(&ChargeFacts::imported(amount, currency, captured));
        self.confirmed_by = ConfirmedBy::Operator;
    }

    pub(super) fn load(form: &form::Payment) -> Self {
        Self {
            claimed: ChargeFacts::load(&form.claims.facts),
            confirmed: ChargeFacts::load(&form.confirmed.facts),
            confirmed_by: form.confirmed.by,
            as_of: form.confirmed.as_of,
            undoing: Undoing::load(form),
            contradictions: form.confirmed.contradictions,
        }
    }

    pub(super) fn store(&self, form: &mut form::Payment) {
        self.claimed.store(&mut form.claims.facts);
        self.confirmed.store(&mut form.confirmed.facts);
        form.confirmed.by = self.confirmed_by;
        form.confirmed.as_of = self.as_of;
        form.confirmed.contradictions = self.contradictions;
        self.undoing.store(form);
    }
}
