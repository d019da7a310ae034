//! The sums of some movements of money, all in one currency.

use paylatch_core::{Currency, Movement, MovementKind};

use crate::money::Money;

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
    /// Those whose totals the movement changes: its own, and that of its fee.
    pub fn currencies(movement: &Movement) -> Vec<Option<Currency>> {
        let mut currencies = vec![movement.currency.clone(), fee_currency(movement).cloned()];
        currencies.dedup();
        currencies
    }

    /// Adds as much of the movement as is in this currency.
    pub fn add(&mut self, movement: &Movement, currency: Option<&Currency>) {
        if let Some(fee) = signed_fee(movement) {
            let is_in_it = fee_currency(movement) == currency;
            *self.fees.get_or_insert_default() += if is_in_it { fee } else { Money::default() };
        }
        if movement.currency.as_ref() != currency {
            return;
        }
        if movement.kind == MovementKind::Payment {
            self.payments += 1;
            self.unknown_fees += u64::from(movement.proceeds.fee.is_none());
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

    pub fn before_fees(&self) -> Money {
        self.paid.clone() - &self.refunded - &self.charged_back - &self.paid_out
    }

    /// `None`: a fee or an amount is unknown.
    pub fn net(&self) -> Option<Money> {
        let is_all_known = self.unknown_fees == 0 && self.unknown_amounts == 0;
        is_all_known.then(|| self.before_fees() - &self.fees.clone().unwrap_or_default())
    }
}

/// Negative where the provider gave it back.
pub fn signed_fee(movement: &Movement) -> Option<Money> {
    let fee = Money::from(movement.proceeds.fee?);
    Some(if movement.kind == MovementKind::FeeReturned { -fee } else { fee })
}

/// A provider takes its fee in the currency that it settles in.
fn fee_currency(movement: &Movement) -> Option<&Currency> {
    movement.proceeds.fee.and(movement.proceeds.currency.as_ref()).or(movement.currency.as_ref())
}
