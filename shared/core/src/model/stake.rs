//! One payment's money, as its order counts it.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{Amount, Currency};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stake {
    /// All that came. `None` where nobody states it.
    pub(crate) paid: Option<Amount>,
    /// The figure is the provider's, and no binding's or import's.
    #[serde(rename = "stated")]
    pub(crate) is_stated: bool,
    pub(crate) refunded: Amount,
    /// What the merchant still has, after refunds, lost disputes and failed captures.
    pub(crate) left: Option<Amount>,
    pub(crate) currency: Option<Currency>,
    /// See [`Observation::prices`](crate::Observation::prices).
    pub(crate) prices: Vec<Amount>,
    pub(crate) portion: Portion,
    /// The shop's old handler took it.
    pub(crate) is_old: bool,
    /// What that handler had refunded of it.
    pub(crate) refunded_before: Amount,
    /// All the parts of the purchase that it completes.
    pub(crate) purchase_total: Option<Amount>,
    /// The same money may also come as another payment, with nothing but the reference to show that.
    pub(crate) may_have_twin: bool,
}

/// How much of its order a payment is meant to pay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Portion {
    #[default]
    Whole,
    Share,
    /// A share on which the provider means the goods to go: a plan's first instalment, or the part that completes a
    /// purchase.
    DecidingShare,
    /// It is captured one parcel at a time, out of this authorisation. A capture can overtake its authorisation.
    Parcel(Option<Amount>),
}

impl Stake {
    pub(crate) fn lost(&self) -> Option<Amount> {
        Some(self.paid?.saturating_sub(self.refunded).saturating_sub(self.left?))
    }

    /// A payment of nothing is not gone.
    pub(crate) fn is_gone(&self) -> bool {
        self.left == Some(Amount::ZERO) && self.paid != Some(Amount::ZERO)
    }

    pub(crate) fn is_refunded(&self) -> bool {
        self.is_gone() && self.lost() == Some(Amount::ZERO)
    }

    pub(crate) fn has_lost_money(&self) -> bool {
        self.lost().map_or(self.is_gone(), |lost| !lost.is_zero())
    }

    pub(crate) fn is_in(&self, currency: Option<&Currency>) -> bool {
        self.currency.as_ref().zip(currency).is_none_or(|(own, other)| own == other)
    }

    /// Whether the payment alone pays this price.
    pub(crate) fn pays(&self, price: Amount) -> bool {
        self.paid.is_none_or(|paid| paid == price) || self.prices.contains(&price)
    }
}
