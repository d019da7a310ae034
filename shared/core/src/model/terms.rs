//! What the shop says of an order: its price, and which payments belong to it.

use serde::{Deserialize, Serialize};

use crate::{Amount, Currency, Reference};

/// A price.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Terms {
    /// What has to be paid.
    pub amount: Amount,
    /// In what.
    pub currency: Currency,
}

/// An amount that no buyer could pay exactly.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("has more than the {decimals} decimals of {currency}: round it as the provider will")]
pub struct TooPrecise {
    currency: Currency,
    decimals: u32,
}

impl Terms {
    /// Refuses more decimals than an ISO currency has, zeros aside.
    pub fn new(amount: Amount, currency: Currency) -> Result<Self, TooPrecise> {
        match currency.iso_decimals() {
            Some(decimals) if amount.decimals() > decimals => Err(TooPrecise { currency, decimals }),
            _ => Ok(Self { amount, currency }),
        }
    }
}

/// The shop's word that a payment belongs to an order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// The order.
    pub reference: Reference,
    /// What this payment has to be, whether or not the order is registered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,
    /// It is one share of a split payment.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

impl Binding {
    /// Binds the whole of an order, with no terms of its own.
    pub fn new(reference: Reference) -> Self {
        Self { reference, terms: None, partial: false }
    }
}
