//! A payment's money as finance counts it: one entry for each time that some came or went.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::model::outbox_entry::OutboxEntry;
use crate::model::payment::Payment;
use crate::{Amount, Currency, DeliveryState, EffectData, EffectType, Kind, Particulars, Proceeds, Status, Timestamp};

/// Money that came or went.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Movement {
    /// What it was.
    pub kind: MovementKind,
    /// By the provider's clock, where that is known.
    pub occurred_at: Option<Timestamp>,
    /// When Paylatch learned of it.
    pub noticed_at: Timestamp,
    /// How much, with any interest. `None` where nobody states it.
    pub amount: Option<Amount>,
    /// In what.
    pub currency: Option<Currency>,
    /// How the buyer paid.
    pub method: Option<String>,
    /// The provider's id for the subscription that the payment belongs to.
    pub subscription: Option<String>,
    /// The provider's id for the payment's invoice.
    pub invoice: Option<String>,
    /// The fee and the net of the whole payment, which stand on its first movement. A later fee is a movement of its own,
    /// with an amount of zero.
    pub proceeds: Proceeds,
    /// The effect that tells it, and how far that has got. `None`: it is a fee, or is withheld from the shop.
    pub effect: Option<(String, DeliveryState)>,
}

/// What sort of money came or went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum MovementKind {
    /// The buyer paid.
    Payment,
    /// A capture failed after all, or a receipt was undone.
    PaymentUndone,
    /// It went back to the buyer.
    Refund,
    /// That failed after all.
    RefundFailed,
    /// A dispute was lost.
    Chargeback,
    /// One that was lost has been won.
    ChargebackReversed,
    /// It was sent to somebody.
    Payout,
    /// The provider charged for a refund.
    RefundFee,
    /// The provider charged for a dispute, however that ends.
    DisputeFee,
    /// The provider gave a fee back, with a refund or a won dispute.
    FeeReturned,
}

impl MovementKind {
    /// Whether the merchant has less for it.
    pub fn is_outgoing(self) -> bool {
        matches!(self, Self::PaymentUndone | Self::Refund | Self::Chargeback | Self::Payout)
            || matches!(self, Self::RefundFee | Self::DisputeFee)
    }

    /// Whether it is only between the merchant and the provider, so that no effect tells it.
    pub fn is_fee(self) -> bool {
        matches!(self, Self::RefundFee | Self::DisputeFee | Self::FeeReturned)
    }
}

impl Movement {
    /// The time that it is booked under.
    pub fn at(&self) -> Timestamp {
        self.occurred_at.unwrap_or(self.noticed_at)
    }
}

/// `effects` are all of the payment's, in order.
pub(crate) fn movements(payment: &Payment, effects: &[OutboxEntry]) -> Vec<Movement> {
    let mut books = Books { payment, movements: Vec::new(), paid: Amount::ZERO, charged_back: Amount::ZERO };
    for entry in effects {
        books.add_effect(entry);
    }
    let is_withheld = payment.kind == Kind::Payment
        && payment.evidence.confirmed().is_paid()
        && !payment.evidence.confirmed().is_voided()
        && !payment.told.is_paid()
        && payment.ignored.is_none();
    if is_withheld && books.movements.is_empty() {
        books.add_untold(payment.changed_at, None);
    }
    books.add_proceeds();
    books.add_refunded_interest();
    if payment.ignored.is_none() {
        books.add_fees();
    }
    books.movements
}

struct Books<'a> {
    payment: &'a Payment,
    movements: Vec<Movement>,
    paid: Amount,
    charged_back: Amount,
}

impl Books<'_> {
    fn add_effect(&mut self, entry: &OutboxEntry) {
        let effect = entry.body(&self.payment.key);
        let data = &effect.data;
        let told_by = Some((effect.id.clone(), entry.state));
        let mut amount = data.amount;
        let kind = match effect.effect_type {
            // An import took it back, so the old handler's books have it.
            EffectType::Paid if self.payment.told.is_old() => return,
            EffectType::Paid | EffectType::PartPaid => {
                // A `payment.paid` that follows the payment's own shares carries their total.
                let counted = if effect.effect_type == EffectType::Paid { self.paid } else { Amount::ZERO };
                amount = amount.map(|total| total.saturating_sub(counted));
                if !counted.is_zero() && amount == Some(Amount::ZERO) {
                    return;
                }
                self.paid = self.paid.saturating_add(amount.unwrap_or_default());
                MovementKind::Payment
            }
            // The shop was told in one effect that money came and went.
            EffectType::Returned => return self.add_untold(effect.timestamp, Some((data, told_by))),
            EffectType::Reversed
                if !matches!(data.previous_status, Status::Paid | Status::Disputed | Status::Reversed) =>
            {
                return self.add_untold(effect.timestamp, Some((data, told_by)));
            }
            EffectType::Refunded => MovementKind::Refund,
            EffectType::RefundFailed => MovementKind::RefundFailed,
            EffectType::Reversed if !self.payment.evidence.disputes.confirmed.is_empty() => {
                self.charged_back = self.charged_back.saturating_add(amount.unwrap_or_default());
                MovementKind::Chargeback
            }
            EffectType::Reversed => MovementKind::PaymentUndone,
            // A dispute counts only once it is lost, so only the win of a lost one brings money.
            EffectType::DisputeWon if !self.charged_back.is_zero() => {
                let regained = amount.map_or(self.charged_back, |amount| amount.min(self.charged_back));
                self.charged_back = self.charged_back.saturating_sub(regained);
                amount = Some(regained);
                MovementKind::ChargebackReversed
            }
            EffectType::PayoutDelivered => MovementKind::Payout,
            _ => return,
        };
        let mut occurred_at = data.particulars.occurred_at;
        if kind == MovementKind::Payment && self.movements.is_empty() {
            // The event with the exact time may have come after the effect was decided.
            occurred_at = self.payment.evidence.about.paid_about().or(occurred_at);
        }
        self.push(kind, amount, occurred_at, effect.timestamp, told_by);
    }

    /// Money that the shop has not been told of as paid, and whatever has become of it.
    fn add_untold(&mut self, noticed_at: Timestamp, told: Option<(&EffectData, Option<(String, DeliveryState)>)>) {
        let payment = self.payment;
        // It may be paid for good after all, and is then told like any other.
        if payment.told.is_paid() || !self.movements.is_empty() {
            return;
        }
        let (went_at, told_by) = told.map_or((None, None), |(data, told_by)| (data.particulars.occurred_at, told_by));
        let captured = payment.evidence.confirmed().captured();
        self.push(MovementKind::Payment, captured, payment.evidence.about.paid_about(), noticed_at, told_by.clone());

        let unrefunded = captured.unwrap_or_default().saturating_sub(payment.evidence.refunded());
        let lost = unrefunded.saturating_sub(payment.evidence.money_left().unwrap_or_default());
        for (kind, amount) in [(MovementKind::Refund, payment.evidence.refunded()), (MovementKind::Chargeback, lost)] {
            if !amount.is_zero() {
                self.push(kind, Some(amount), went_at, noticed_at, told_by.clone());
            }
        }
    }

    fn add_proceeds(&mut self) {
        let proceeds = &self.payment.evidence.about.proceeds;
        let Some(first) = self.movements.iter_mut().find(|it| it.kind == MovementKind::Payment) else { return };
        first.amount = proceeds.gross.or(first.amount);
        first.proceeds = proceeds.clone();
    }

    /// Effects leave interest out of both the payment and its refund. The books have it in the payment, so they need it
    /// in the refund too.
    fn add_refunded_interest(&mut self) {
        let payment = self.payment;
        let Some(gross) = payment.evidence.about.proceeds.gross else { return };
        let interest =
            payment.evidence.refunds.confirmed.total().min(gross).saturating_sub(payment.evidence.refunded());
        if let Some(last) = self.movements.iter_mut().rfind(|it| it.kind == MovementKind::Refund) {
            last.amount = last.amount.map(|amount| amount.saturating_add(interest));
        }
    }

    fn add_fees(&mut self) {
        let payment = self.payment;
        for fee in payment.evidence.about.fees.iter() {
            self.push(fee.kind, Some(Amount::ZERO), fee.occurred_at, fee.noticed_at, None);
            if let Some(movement) = self.movements.last_mut() {
                movement.currency = Some(fee.currency.clone());
                movement.proceeds.fee = Some(fee.amount);
            }
        }
    }

    fn push(
        &mut self,
        kind: MovementKind,
        amount: Option<Amount>,
        occurred_at: Option<Timestamp>,
        noticed_at: Timestamp,
        effect: Option<(String, DeliveryState)>,
    ) {
        let currency = self.payment.evidence.confirmed().currency.clone();
        let Particulars { method, subscription, invoice, .. } = self.payment.evidence.about.lasting.clone();
        let proceeds = Proceeds::default();
        self.movements.push(Movement {
            kind,
            occurred_at,
            noticed_at,
            amount,
            currency,
            method,
            subscription,
            invoice,
            proceeds,
            effect,
        });
    }
}
