//! Fees that come after the payment's own: those of its refunds and its disputes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::digest::tag;
use crate::{Amount, Currency, MovementKind, Timestamp};

/// What one item has room for.
const FEES_MAX: usize = 200;

/// What a provider charged for a refund or a dispute, or gave back with it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fee {
    id: String,
    kind: MovementKind,
    amount: Amount,
    currency: Currency,
    /// By the provider's clock.
    pub occurred_at: Option<Timestamp>,
}

impl Fee {
    /// The fee of a refund. No other fee of the payment has this `id`.
    pub fn of_refund(id: impl Into<String>, amount: Amount, currency: Currency) -> Self {
        Self { id: id.into(), kind: MovementKind::RefundFee, amount, currency, occurred_at: None }
    }

    /// The same for a dispute.
    pub fn of_dispute(id: impl Into<String>, amount: Amount, currency: Currency) -> Self {
        Self { kind: MovementKind::DisputeFee, ..Self::of_refund(id, amount, currency) }
    }

    /// The provider gave this much back.
    #[must_use]
    pub fn returned(self) -> Self {
        Self { kind: MovementKind::FeeReturned, ..self }
    }
}

/// By id, since a lookup may show only the latest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fees(BTreeMap<String, KnownFee>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct KnownFee {
    pub(crate) kind: MovementKind,
    pub(crate) amount: Amount,
    pub(crate) currency: Currency,
    pub(crate) occurred_at: Option<Timestamp>,
    pub(crate) noticed_at: Timestamp,
}

impl Fees {
    pub(crate) fn take_in(&mut self, fees: &[Fee], now: Timestamp) {
        for fee in fees.iter().filter(|fee| !fee.amount.is_zero()) {
            let Fee { id, kind, amount, currency, occurred_at } = fee.clone();
            let known_since = self.0.get(&tag(&id)).map(|known| known.noticed_at);
            if known_since.is_some() || self.0.len() < FEES_MAX {
                let noticed_at = known_since.unwrap_or(now);
                self.0.insert(tag(&id), KnownFee { kind, amount, currency, occurred_at, noticed_at });
            }
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &KnownFee> {
        self.0.values()
    }
}
