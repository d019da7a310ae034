//! The sums of some movements of money, all in one currency.

use paylatch_core::{Movement, MovementKind};

use super::Money;

#[derive(Default)]
pub struct Totals {
    pub payments: u64,
    pub paid: Money,
    pub refunded: Money,
    pub charged_back: Money,
    /// What was sent to third parties. A payout to the merchant's own bank is no movement of a payment.
    pub paid_out: Money,
    /// Those that are known, if any is.
    pub fees: Option<Money>,
    pub unknown_fees: u64,
    pub unknown_amounts: u64,
}

impl Totals {
    pub fn add(&mut self, movement: &Movement) {
        if movement.kind == MovementKind::Payment {
            self.add_payment(movement);
        }
        let Some(amount) = movement.amount.map(Money::from) else {
            self.unknown_amounts += 1;
            return;
        };
        match movement.kind {
            MovementKind::Refund => self.refunded += amount,
            MovementKind::RefundFailed => self.refunded += -amount,
            MovementKind::Chargeback => self.charged_back += amount,
            MovementKind::ChargebackReversed => self.charged_back += -amount,
            MovementKind::Payout => self.paid_out += amount,
            kind if kind.is_outgoing() => self.paid += -amount,
            _ => self.paid += amount,
        }
    }

    fn add_payment(&mut self, movement: &Movement) {
        self.payments += 1;
        // A fee that was taken in another currency cannot be added to this one's. The ledger has it.
        let proceeds = &movement.proceeds;
        let is_in_its_currency = proceeds.currency.is_none() || proceeds.currency == movement.currency;
        match proceeds.fee.filter(|_| is_in_its_currency) {
            Some(fee) => *self.fees.get_or_insert_default() += fee.into(),
            None => self.unknown_fees += 1,
        }
    }

    pub fn before_fees(&self) -> Money {
        self.paid.clone() - &self.refunded - &self.charged_back - &self.paid_out
    }
}
