//! Exact amounts of money. No value here ever passes through a float.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use bigdecimal::{BigDecimal, Signed, ToPrimitive};
use serde_json::value::RawValue;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::Currency;

/// What tokens such as USDT use. No currency has more.
const DECIMALS: u32 = 18;
const LIMIT_UNITS: u128 = 10_u128.pow(2 * DECIMALS);
const TEXT_BYTES_MAX: usize = 80;

/// A sum of money in major units: not negative, under 10¹⁸, with up to 18 decimals.
///
/// Amounts compare by value, and print with the decimals that they were written with.
///
/// ```
/// use paylatch_core::Amount;
///
/// let amount: Amount = "95.00".parse()?;
/// assert_eq!(amount, "9.5e1".parse()?);
/// assert_eq!(amount.to_string(), "95.00");
/// # Ok::<(), paylatch_core::BadAmount>(())
/// ```
#[derive(Clone, Copy, Default, SerializeDisplay, DeserializeFromStr)]
pub struct Amount {
    units: u128,
    shown_decimals: u32,
}

/// Why a text is not an [`Amount`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadAmount {
    /// It is not a decimal number.
    #[error("is not a decimal number: write it with a point and no grouping, like 1234.56")]
    Malformed,
    /// It is below zero.
    #[error("is negative")]
    Negative,
    /// It could only be kept by rounding.
    #[error("has more than 18 digits before or after the point")]
    OutOfRange,
}

impl Amount {
    /// Nothing.
    pub const ZERO: Self = Self { units: 0, shown_decimals: 0 };

    /// Reads a JSON string or number from its original text.
    pub fn from_json(value: &RawValue) -> Result<Self, BadAmount> {
        serde_json::from_str::<String>(value.get()).as_deref().unwrap_or(value.get()).parse()
    }

    /// The amount of `count` minor units, in a currency with that many decimals.
    pub fn from_minor_units(count: u64, decimals: u32) -> Result<Self, BadAmount> {
        Self::try_from_decimal(&BigDecimal::new(count.into(), decimals.into()))
    }

    /// The decimals that it needs: 1 for `10.50`.
    pub fn decimals(self) -> u32 {
        (0..DECIMALS).find(|decimals| self.units.is_multiple_of(10_u128.pow(DECIMALS - decimals))).unwrap_or(DECIMALS)
    }

    /// The same amount, printing with the currency's usual decimals, or with more if it has more.
    #[must_use]
    pub fn in_currency(self, currency: Option<&Currency>) -> Self {
        Self { shown_decimals: currency.and_then(Currency::iso_decimals).unwrap_or(2), ..self }
    }

    /// Whether it is nothing.
    pub fn is_zero(&self) -> bool {
        self.units == 0
    }

    /// The sum, which stops at the largest amount.
    #[must_use]
    pub fn saturating_add(self, other: Self) -> Self {
        self.combined(other, (self.units + other.units).min(LIMIT_UNITS - 1))
    }

    /// The difference, which stops at zero.
    #[must_use]
    pub fn saturating_sub(self, other: Self) -> Self {
        self.combined(other, self.units.saturating_sub(other.units))
    }

    /// The one spelling that all equal amounts share.
    pub(crate) fn canonical(self) -> String {
        Self { shown_decimals: 0, ..self }.to_string()
    }

    fn combined(self, other: Self, units: u128) -> Self {
        Self { units, shown_decimals: self.shown_decimals.max(other.shown_decimals) }
    }

    fn try_from_decimal(decimal: &BigDecimal) -> Result<Self, BadAmount> {
        let scale = decimal.fractional_digit_count();
        if decimal.is_negative() {
            return Err(BadAmount::Negative);
        }
        // Rescaling `1e999999999` would take gigabytes.
        if scale.unsigned_abs() > TEXT_BYTES_MAX as u64 {
            return Err(BadAmount::OutOfRange);
        }
        let rescaled = decimal.with_scale(DECIMALS.into());
        let units = rescaled.as_bigint_and_scale().0.to_u128().filter(|units| *units < LIMIT_UNITS);
        match units {
            Some(units) if rescaled == *decimal => {
                Ok(Self { units, shown_decimals: u32::try_from(scale).unwrap_or(0).min(DECIMALS) })
            }
            _ => Err(BadAmount::OutOfRange),
        }
    }
}

impl FromStr for Amount {
    type Err = BadAmount;

    fn from_str(text: &str) -> Result<Self, BadAmount> {
        if text.len() > TEXT_BYTES_MAX {
            return Err(BadAmount::OutOfRange);
        }
        // The parser also takes Rust's `1_000`, and a sign after the point.
        if text.contains('_') || text.contains(".+") || text.contains(".-") {
            return Err(BadAmount::Malformed);
        }
        Self::try_from_decimal(&text.parse().map_err(|_| BadAmount::Malformed)?)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = self.shown_decimals.max(self.decimals());
        let digits = self.units / 10_u128.pow(DECIMALS - decimals);
        BigDecimal::new(digits.into(), decimals.into()).write_plain_string(f)
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Amount {
    fn eq(&self, other: &Self) -> bool {
        self.units == other.units
    }
}

impl Eq for Amount {}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Amount {
    fn cmp(&self, other: &Self) -> Ordering {
        self.units.cmp(&other.units)
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Self::saturating_add)
    }
}
