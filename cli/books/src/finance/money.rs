//! An exact sum, which unlike an `Amount` may be negative.

use std::ops::{AddAssign, Neg, Sub};

use bigdecimal::BigDecimal;
use paylatch_core::{Amount, Currency};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Money(BigDecimal);

impl Money {
    /// With its currency's decimals, or with more if it has more.
    pub fn text(&self, currency: Option<&Currency>) -> String {
        let usual = currency.and_then(Currency::iso_decimals).unwrap_or(2);
        let decimals = self.0.normalized().fractional_digit_count().max(usual.into());
        self.0.with_scale(decimals).to_plain_string()
    }
}

impl From<Amount> for Money {
    fn from(amount: Amount) -> Self {
        Self(amount.to_string().parse().expect("an amount is written as a plain decimal"))
    }
}

impl AddAssign for Money {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub<&Self> for Money {
    type Output = Self;

    fn sub(self, other: &Self) -> Self {
        Self(self.0 - &other.0)
    }
}

impl Neg for Money {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_padded_to_its_currency_and_never_rounded() {
        for (amount, currency, written) in
            [("58", "USD", "-58.00"), ("5000.00", "JPY", "-5000"), ("1.005", "EUR", "-1.005"), ("0", "KWD", "0.000")]
        {
            let money = -Money::from(amount.parse::<Amount>().unwrap());
            assert_eq!(money.text(Some(&currency.parse().unwrap())), written);
        }
    }
}
