//! What has been said about the money coming in, joined so that order and repeats make no difference.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::operations::Operations;
use crate::model::digest::tag;
use crate::model::is_default;
use crate::model::observation::Direction;
use crate::{Amount, Currency, Observation, Stage};

const ATTEMPTS_MAX: usize = 64;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChargeFacts {
    /// How far each attempt to pay has got.
    attempts: BTreeMap<String, Stage>,
    pub(crate) currency: Option<Currency>,
    /// What was asked for.
    pub(crate) amount: Option<Amount>,
    /// The highest captured total that was stated or presumed.
    #[serde(rename = "captured")]
    captured_total: Option<Amount>,
    pub(super) captures: Operations,
    /// The authorisation was released.
    is_released: bool,
}

impl ChargeFacts {
    pub(crate) fn of(seen: &Observation) -> Self {
        Self {
            attempts: seen.stage.map(|stage| (tag(&seen.attempt), stage)).into_iter().collect(),
            currency: seen.currency.clone(),
            amount: seen.amount,
            captured_total: seen.captured_total(),
            captures: Operations::of(seen, Direction::Capture),
            is_released: seen.voided,
        }
    }

    /// The same facts, except that whatever arrived is the payment.
    pub(crate) fn paid_with(mut self, received: Option<Amount>) -> Self {
        for stage in self.attempts.values_mut() {
            *stage = Stage::Paid;
        }
        self.captured_total = received;
        self
    }

    /// The same facts, with the money given up.
    pub(crate) fn released(self) -> Self {
        Self { is_released: true, ..self }
    }

    /// Only the part that neither moves nor reserves money.
    pub(super) fn without_money(&self) -> Self {
        let mut attempts = self.attempts.clone();
        attempts.retain(|_, stage| !matches!(stage, Stage::Authorized | Stage::Paid));
        Self { attempts, currency: self.currency.clone(), amount: self.amount, ..Self::default() }
    }

    pub(super) fn only_captures(&self) -> Self {
        Self { captures: self.captures.clone(), ..Self::default() }
    }

    pub(crate) fn join(&mut self, other: &Self) {
        // Until the money moves, the price can change. From then on it is what was paid.
        if !self.is_paid() || self.currency.is_none() {
            self.currency = other.currency.clone().or(self.currency.take());
        }
        if !self.is_paid() || self.amount.is_none() {
            self.amount = other.amount.or(self.amount);
        }
        for (attempt, stage) in &other.attempts {
            // Attempts past the limit share one place, which still shows a success.
            let fits = self.attempts.len() < ATTEMPTS_MAX || self.attempts.contains_key(attempt);
            let place = if fits { attempt.clone() } else { String::new() };
            let known = self.attempts.entry(place).or_insert(*stage);
            *known = (*known).max(*stage);
        }
        if other.captured_total > self.captured_total {
            self.captured_total = other.captured_total;
        }
        self.captures.join(&other.captures);
        self.is_released |= other.is_released;
    }

    /// Money that came stays on record as released, so that the shop is told of its reversal.
    pub(super) fn undo(&mut self) {
        if self.is_paid() {
            self.is_released = true;
        } else {
            *self = self.as_if_unpaid();
        }
    }

    pub(super) fn as_if_unpaid(&self) -> Self {
        let attempts = [(String::new(), Stage::Pending)].into();
        Self { attempts, currency: self.currency.clone(), amount: self.amount, ..Self::default() }
    }

    /// It has been paid afresh, perhaps with another amount.
    pub(super) fn forget_release(&mut self) {
        self.is_released = false;
        self.captured_total = None;
    }

    /// Whether it is captured one parcel at a time, and more of the authorisation may follow.
    pub(crate) fn awaits_more_captures(&self) -> bool {
        let is_all_captured = self.amount.is_some_and(|authorised| self.captures.succeeded() >= authorised);
        !self.captures.is_empty() && self.captured_total.is_none() && !self.is_released && !is_all_captured
    }

    /// Whether money moved at some time, even if it has gone back since.
    pub(crate) fn is_paid(&self) -> bool {
        self.attempts.values().any(|stage| *stage == Stage::Paid) || !self.captures.is_empty()
    }

    pub(crate) fn is_known_only_by_captures(&self) -> bool {
        self.attempts.is_empty() && !self.captures.is_empty()
    }

    /// Whether it was paid with nothing, as with a full discount.
    pub(crate) fn is_free(&self) -> bool {
        self.captured_total == Some(Amount::ZERO) && self.captures.is_empty()
    }

    /// The stage of the attempt that matters most: a live authorisation outranks another attempt's failure.
    pub(crate) fn stage(&self) -> Option<Stage> {
        if self.is_paid() {
            return Some(if self.is_voided() { Stage::Cancelled } else { Stage::Paid });
        }
        self.attempts.values().copied().max_by_key(|stage| (*stage == Stage::Authorized, *stage))
    }

    /// Whether the buyer may still pay. A declined payment can be tried again under the same id.
    pub(crate) fn is_payable(&self) -> bool {
        let has_live_attempt = self.attempts.values().any(|stage| *stage <= Stage::Authorized);
        !self.is_paid() && (self.attempts.is_empty() || has_live_attempt)
    }

    /// A capture was presumed, and the authorisation was then released with none made.
    pub(crate) fn is_voided(&self) -> bool {
        self.is_released && self.captures.have_all_failed()
    }

    /// What the merchant has, before refunds and disputes. `None` where nobody states it.
    pub(crate) fn captured(&self) -> Option<Amount> {
        if self.captured_total.is_none() && self.captures.is_empty() {
            return None;
        }
        let stated = self.captured_total.filter(|_| !self.is_released).unwrap_or_default();
        Some(stated.saturating_sub(self.captures.failed()).max(self.captures.succeeded()))
    }

    /// What was captured, or else what was asked for.
    pub(crate) fn shown_amount(&self) -> Option<Amount> {
        self.captured().filter(|captured| !captured.is_zero()).or(self.amount)
    }

    /// No more can go back than ever came.
    pub(super) fn at_most_captured(&self, refunded: Amount) -> Amount {
        let all_captures = self.captures.succeeded().saturating_add(self.captures.failed());
        let ever_came = self.captured_total.max((!self.captures.is_empty()).then_some(all_captures));
        ever_came.map_or(refunded, |captured| refunded.min(captured))
    }

    pub(crate) fn is_wholly_refunded_by(&self, refunded: Amount) -> bool {
        let refunded = self.at_most_captured(refunded);
        self.is_paid() && !refunded.is_zero() && self.captured().is_some_and(|captured| refunded >= captured)
    }

    /// Whether these facts show a larger capture than `other`, or another outcome.
    pub(super) fn goes_beyond(&self, other: &Self) -> bool {
        let has_other_outcome = self.stage() > Some(Stage::ActionRequired) && self.stage() != other.stage();
        self.captured_total > other.captured_total || has_other_outcome
    }

    pub(crate) fn imported(amount: Option<Amount>, currency: Option<Currency>, captured: Option<Amount>) -> Self {
        let attempts = [(String::new(), Stage::Paid)].into();
        Self { attempts, currency, amount, captured_total: captured, ..Self::default() }
    }
}
