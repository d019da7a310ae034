//! An exact sum, which unlike an `Amount` may be negative.

use std::ops::{Add, AddAssign, Neg, Sub};
use std::str::FromStr;

use bigdecimal::{BigDecimal, Signed};
use paylatch_core::{Amount, BadAmount, Currency};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Money(BigDecimal);

impl Money {
    pub fn from_minor_units(count: i64, decimals: u32) -> Self {
        Self(BigDecimal::new(count.into(), decimals.into()))
    }

    pub fn is_negative(&self) -> bool {
        self.0.is_negative()
    }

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

/// It is held to the limits of an `Amount`, since the text comes from outside.
impl FromStr for Money {
    type Err = BadAmount;

    fn from_str(text: &str) -> Result<Self, BadAmount> {
        match text.strip_prefix('-') {
            Some(size) => Ok(-Self::from(size.parse::<Amount>()?)),
            None => Ok(Self::from(text.parse::<Amount>()?)),
        }
    }
}

impl TryFrom<String> for Money {
    type Error = BadAmount;

    fn try_from(text: String) -> Result<Self, BadAmount> {
        text.parse()
    }
}

impl From<Money> for String {
    fn from(money: Money) -> Self {
        money.0.to_plain_string()
    }
}

impl Add<&Self> for Money {
    type Output = Self;

    fn add(self, other: &Self) -> Self {
        Self(self.0 + &other.0)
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
