//! All that has been heard of a payment: from webhooks, lookups and lists, from the shop and from operators.
//!
//! A webhook *claims* something. A lookup, a setting or an operator *confirms* it. [`Charge`], [`Refunds`] and
//! [`Disputes`] each keep the two apart, and join what they hear so that order and repeats make no difference.

mod about;
mod charge;
mod charge_facts;
mod claims;
mod disputes;
mod labels;
mod notices;
mod operations;
mod refunds;
mod rulings;
mod sightings;
mod subscription;
mod takeover;

use serde::{Deserialize, Serialize};

pub(crate) use self::about::{About, PartIds};
pub(crate) use self::charge::Charge;
pub(crate) use self::charge_facts::ChargeFacts;
pub(crate) use self::claims::{Claims, comparable};
pub(crate) use self::disputes::Disputes;
pub(crate) use self::labels::Labels;
pub(crate) use self::notices::{Notices, UntoldNotice};
pub(crate) use self::refunds::{Refunds, TotalChange};
pub(crate) use self::rulings::{Rulings, Verdict};
pub(crate) use self::sightings::{PATIENT_LOOKUPS, Recency, Trigger};
pub(crate) use self::subscription::{Subscription, SubscriptionState};
pub(crate) use self::takeover::{Side, Takeover};
use super::hold::Objection;
use super::is_default;
use crate::{Amount, Binding, ConfirmedBy, Observation, Reference, Stage, Timestamp};

/// What one item can hold.
const OPERATIONS_MAX: usize = 1000;
const DISPUTES_MAX: usize = 64;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub(crate) labels: Labels,
    pub(crate) about: About,
    pub(crate) charge: Charge,
    pub(crate) refunds: Refunds,
    pub(crate) disputes: Disputes,
    pub(crate) subscription: Subscription,
    pub(crate) notices: Notices,
    pub(crate) claims: Claims,
    /// The outcome of the last comparison of webhooks, lookup and settings. It stands until there is another.
    pub(crate) mismatch: Option<Objection>,
    /// Why the last lookup left out one refund or one dispute.
    pub(crate) unknown_part: Option<String>,
    pub(crate) binding: Option<Binding>,
    pub(crate) rulings: Rulings,
    /// It was first heard of with `took_over_at` set, and it is not settled on which side of that it was paid.
    pub(crate) takeover: Option<Takeover>,
    /// The last few rows of the provider's lists that were taken up. Lists overlap, and show each again.
    pub(crate) listed: Vec<String>,
}

impl Evidence {
    /// The shop's binding outranks the provider's reference.
    pub(crate) fn reference(&self) -> Option<&Reference> {
        self.binding.as_ref().map(|binding| &binding.reference).or(self.labels.reference.as_ref())
    }

    /// What is confirmed of the money that came in.
    pub(crate) fn confirmed(&self) -> &ChargeFacts {
        &self.charge.confirmed
    }

    /// All that is confirmed, to compare before and after a step.
    pub(crate) fn confirmed_snapshot(&self) -> impl PartialEq + use<> {
        (self.charge.confirmed.clone(), self.refunds.confirmed.clone(), self.disputes.confirmed.clone())
    }

    /// Whether nothing has said that there is a payment under this id, or asked for it to be looked up.
    pub(crate) fn is_empty(&self) -> bool {
        !self.charge.has_stage() && self.claims.since.is_none() && self.binding.is_none()
    }

    pub(crate) fn has_room_for(&self, seen: &Observation) -> bool {
        let mut heard = self.clone();
        heard.claim_money(seen);
        heard.accept_claims();
        let operations = heard.confirmed().captures.count() + heard.refunds.confirmed.operations.count();
        operations <= OPERATIONS_MAX && heard.disputes.confirmed.len() <= DISPUTES_MAX
    }

    /// Takes what describes the payment and is not known yet. Even a late or a doubtful statement is good for that.
    pub(crate) fn describe(&mut self, seen: &Observation, heard_at: Timestamp) {
        self.labels.fill_in(seen);
        self.about.take_in(seen, heard_at);
        if self.labels.is_erased {
            self.erase();
        }
    }

    pub(crate) fn claim_money(&mut self, seen: &Observation) {
        self.charge.claim(seen);
        self.refunds.claim(seen);
        self.disputes.claim(seen);
    }

    /// Confirms all that is claimed, with no lookup.
    pub(crate) fn accept_claims(&mut self) {
        self.charge.accept_claims();
        self.refunds.accept_claims();
        self.disputes.accept_claims();
    }

    /// Forgets what webhooks have claimed and nothing has confirmed.
    pub(crate) fn drop_claims(&mut self) {
        self.charge.drop_claims();
        self.subscription.drop_claim();
        self.refunds.drop_claims();
        self.disputes.drop_claims();
    }

    /// Drops its personal details, and keeps it from collecting them again.
    pub(crate) fn erase(&mut self) {
        self.labels.details.clear();
        self.labels.is_erased = true;
        self.about.lasting.customer = None;
    }

    pub(crate) fn verdict_on(&self, objection: &Objection) -> Option<Verdict> {
        self.rulings.verdict_on(objection, self.reference())
    }

    /// A mismatch that an operator has released is none any more.
    pub(crate) fn record_comparison(&mut self, mismatch: Option<Objection>) {
        self.mismatch = mismatch.filter(|it| !self.verdict_on(it).is_some_and(Verdict::is_release));
    }

    /// The confirmed total that has gone back to the buyer.
    pub(crate) fn refunded(&self) -> Amount {
        self.at_most_refundable(self.refunds.confirmed.total())
    }

    /// The total that webhooks say has gone back, leaving out refunds that they say have failed.
    pub(crate) fn claimed_refunded(&self) -> Amount {
        self.at_most_refundable(self.refunds.claimed.total())
    }

    fn at_most_refundable(&self, total: Amount) -> Amount {
        let refundable = self.about.refundable.unwrap_or_default();
        self.confirmed().at_most_captured(total).max(total.min(refundable))
    }

    pub(crate) fn is_fully_refunded(&self) -> bool {
        self.confirmed().is_wholly_refunded_by(self.refunds.confirmed.total())
    }

    /// What the merchant still has, after refunds, lost disputes and failed captures. `None` where nobody states it.
    pub(crate) fn money_left(&self) -> Option<Amount> {
        let mut left = self.confirmed().captured().map(|captured| captured.saturating_sub(self.refunded()));
        for lost in self.disputes.lost_amounts() {
            left = match (left, lost) {
                (Some(left), Some(lost)) => Some(left.saturating_sub(lost)),
                // A dispute with no amount is over all that was left.
                _ => Some(Amount::ZERO),
            };
        }
        left
    }

    /// Whether money came, and all of it has gone. A payment of nothing is not gone.
    pub(crate) fn is_money_gone(&self) -> bool {
        self.confirmed().is_paid() && !self.confirmed().is_free() && self.money_left() == Some(Amount::ZERO)
    }

    /// Whether the provider shows it as having ended unpaid, while its money is on record as received.
    pub(crate) fn is_contradicted_by(&self, found: &Observation) -> bool {
        let has_ended = matches!(found.stage, Some(Stage::Failed | Stage::Expired | Stage::Cancelled));
        let is_explained = found.voided || found.received.is_some_and(|received| !received.is_zero());
        // An operator who released it has seen what the lookup shows.
        let was_shown_paid =
            self.confirmed().stage() == Some(Stage::Paid) && self.charge.confirmed_by != ConfirmedBy::Operator;
        has_ended && !is_explained && was_shown_paid && !self.is_money_gone() && !self.charge.is_claimed_undone()
    }

    /// Whether the buyer may still pay.
    pub(crate) fn is_payable(&self) -> bool {
        self.charge.is_undone() || self.confirmed().is_payable()
    }

    /// Money that is claimed and not confirmed, in words. Such a claim is never let go without an operator.
    pub(crate) fn unconfirmed_money(&self) -> Option<String> {
        if self.charge.claimed.is_paid() && !self.confirmed().is_paid() {
            Some("that it is paid".to_owned())
        } else if self.charge.is_undone() && self.charge.claimed.is_paid() {
            Some("that it is paid again".to_owned())
        } else if self.charge.is_claimed_undone() && self.confirmed().is_paid() {
            Some("that its receipt is undone".to_owned())
        } else if self.claimed_refunded() > self.refunded() {
            Some(format!("that {} is refunded", self.claimed_refunded()))
        } else if self.refunds.awaits_figure() {
            Some("a refund of no stated amount".to_owned())
        } else if let Some(stage) = self.disputes.unconfirmed_stage() {
            Some(format!("that a dispute is {stage}"))
        } else if self.lacks_its_payment() {
            Some("a refund or a dispute of a payment that has not come".to_owned())
        } else {
            None
        }
    }

    /// Whether the last lookup showed something that a lagging one would, and that more lookups have to bear out.
    pub(crate) fn doubts_a_lookup(&self) -> bool {
        self.refunds.is_doubted()
            || self.disputes.reopenings.is_doubted()
            || self.charge.is_doubted()
            || self.subscription.sightings.is_doubted()
    }

    /// Whether a refund or a dispute came before the payment that it is about.
    pub(crate) fn lacks_its_payment(&self) -> bool {
        let is_money_taken = !self.refunded().is_zero() || !self.disputes.confirmed.is_empty();
        is_money_taken && !self.confirmed().is_paid() && self.confirmed().stage() != Some(Stage::Cancelled)
    }
}
