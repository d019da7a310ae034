//! Questions about money that take the charge, the refunds and the disputes together.

use super::{ChargeFacts, Payment};
use crate::{Amount, ConfirmedBy, DeliveryState, DisputeStage, EffectType, Kind, Observation, Stage, Status};

/// What one item can hold.
const OPERATIONS_MAX: usize = 1000;
const DISPUTES_MAX: usize = 64;

impl Payment {
    /// What is confirmed of the money that came in.
    pub(crate) fn confirmed(&self) -> &ChargeFacts {
        self.charge.confirmed()
    }

    /// All that is confirmed, to compare before and after a step.
    pub(crate) fn confirmed_snapshot(&self) -> impl PartialEq + use<> {
        (self.confirmed().clone(), self.refunds.confirmed_snapshot(), self.disputes.confirmed_snapshot())
    }

    pub(crate) fn has_room_for(&self, seen: &Observation) -> bool {
        let operations = self.charge.count_with(seen) + self.refunds.count_with(seen);
        operations <= OPERATIONS_MAX && self.disputes.count_with(seen) <= DISPUTES_MAX
    }

    /// The confirmed total that has gone back to the buyer.
    pub(crate) fn refunded(&self) -> Amount {
        self.at_most_refundable(self.refunds.confirmed_total())
    }

    /// The total that webhooks say has gone back, leaving out refunds that they say have failed.
    pub(crate) fn claimed_refunded(&self) -> Amount {
        self.at_most_refundable(self.refunds.claimed_total())
    }

    fn at_most_refundable(&self, total: Amount) -> Amount {
        let refundable = self.particulars.refundable().unwrap_or_default();
        self.confirmed().at_most_captured(total).max(total.min(refundable))
    }

    pub(crate) fn is_fully_refunded(&self) -> bool {
        self.confirmed().is_wholly_refunded_by(self.refunds.confirmed_total())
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

    /// Whether the buyer was charged, and an operator has since closed the matter with the shop taking nothing: by
    /// dismissing a hold, or by giving up on the effect that told of the money.
    pub(crate) fn has_untaken_money(&self) -> bool {
        let is_charged = self.kind == Kind::Payment && self.confirmed().is_paid() && !self.confirmed().is_voided();
        let has_money = is_charged && self.money_left() != Some(Amount::ZERO);
        let is_ours = !self.is_ignored() && self.labels.counted_as().is_none() && !self.told.was_withdrawn();
        let is_closed = !self.is_held() && self.waiting_since().is_none() && self.watch.is_none();
        let is_turned_down = self.outbox.entries().iter().any(|entry| {
            let tells_of_money = matches!(entry.effect_type(), EffectType::Paid | EffectType::PartPaid);
            tells_of_money && entry.state() == DeliveryState::Dismissed
        });
        has_money && is_ours && is_closed && (!self.told.is_paid() || is_turned_down)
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
            self.confirmed().stage() == Some(Stage::Paid) && self.charge.confirmed_by() != ConfirmedBy::Operator;
        has_ended && !is_explained && was_shown_paid && !self.is_money_gone() && !self.charge.is_claimed_undone()
    }

    /// Whether the buyer may still pay.
    pub(crate) fn is_payable(&self) -> bool {
        self.charge.is_undone() || (!self.told.is_paid() && self.confirmed().is_payable())
    }

    /// Money that is claimed and not confirmed, in words. Such a claim is never let go without an operator.
    pub(crate) fn unconfirmed_money(&self) -> Option<String> {
        if self.charge.claimed().is_paid() && !self.confirmed().is_paid() {
            Some("that it is paid".to_owned())
        } else if self.charge.is_undone() && self.charge.claimed().is_paid() {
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
            || self.disputes.is_reopening_doubted()
            || self.charge.is_doubted()
            || self.subscription.is_doubted()
    }

    /// Whether a refund or a dispute came before the payment that it is about.
    pub(crate) fn lacks_its_payment(&self) -> bool {
        let is_money_taken = !self.refunded().is_zero() || self.disputes.is_any_confirmed();
        is_money_taken && !self.confirmed().is_paid() && self.confirmed().stage() != Some(Stage::Cancelled)
    }

    /// Sets the status of a payment that was told as paid, from all that the shop has been told since.
    pub(crate) fn refresh_paid_status(&mut self) {
        let refunded = self.refunds.told_total();
        let is_refunded = !refunded.is_zero() && self.told.captured().is_some_and(|captured| refunded >= captured);
        let status = if !is_refunded && self.disputes.told_stages().any(|stage| stage == DisputeStage::Open) {
            Status::Disputed
        } else if self.told.has_capture_failed() || self.disputes.told_stages().any(DisputeStage::is_lost) {
            Status::Reversed
        } else if is_refunded {
            Status::Refunded
        } else {
            Status::Paid
        };
        self.told.set_status(status);
    }
}
