//! What a provider can say of a payment besides its money: who paid, what went wrong, and what else it belongs to.

use serde::{Deserialize, Serialize};

use super::digest::digest;
use super::is_default;
use super::names::clipped;
use super::time::OptionalRfc3339;
use crate::{Amount, Currency, NoticeKind, PaymentId, Timestamp};

const TEXT_CHARS_MAX: usize = 255;
/// Stripe allows 20.
const PLANS_MAX: usize = 20;

/// The fields that an effect has only where they are known.
#[serde_with::apply(
    _ => #[serde(default, skip_serializing_if = "is_default")],
    Option<Timestamp> => #[serde(with = "OptionalRfc3339")],
)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Particulars {
    /// The provider's id for the buyer.
    pub customer: Option<String>,
    /// The provider's id for the subscription.
    pub subscription: Option<String>,
    /// The provider's id for the invoice.
    pub invoice: Option<String>,
    /// The provider's id for the merchant's account.
    pub account: Option<String>,
    /// `card`, `pix`, `boleto`, or the provider's own word.
    pub method: Option<String>,
    /// When it happened, by the provider's clock.
    pub occurred_at: Option<Timestamp>,
    /// The provider's code for a decline, a dispute or a warning.
    pub cause: Option<String>,
    /// The deadline for the merchant's answer to a dispute or an inquiry.
    pub respond_by: Option<Timestamp>,
    /// The end of the subscription's period.
    pub paid_until: Option<Timestamp>,
    /// What a subscription is for.
    pub plans: Vec<Plan>,
    /// The end of the subscription's trial.
    pub trial_until: Option<Timestamp>,
    /// When the subscription is set to end.
    pub cancel_at: Option<Timestamp>,
}

/// One of the prices or plans that a subscription is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The provider's id for it.
    pub id: String,
    /// How many of it.
    pub quantity: u64,
}

impl Plan {
    /// With no quantity stated, it is one.
    pub fn new(id: impl Into<String>, quantity: Option<u64>) -> Self {
        Self { id: id.into(), quantity: quantity.unwrap_or(1) }
    }
}

/// In one order, whichever the provider gives them in, and cut to what an item has room for.
pub(crate) fn kept_plans(plans: &[Plan]) -> Vec<Plan> {
    let kept = |plan: &Plan| Plan { id: clipped(&plan.id, TEXT_CHARS_MAX), ..*plan };
    let mut plans: Vec<_> = plans.iter().take(PLANS_MAX).map(kept).collect();
    plans.sort();
    plans
}

/// What a payment brought the merchant, before any refund. Whatever the provider does not say is `None`, never zero.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proceeds {
    /// What the buyer paid, where interest or a fine makes that more than what was captured for the order.
    pub gross: Option<Amount>,
    /// What the provider kept.
    pub fee: Option<Amount>,
    /// What is left.
    pub net: Option<Amount>,
    /// That of the fee and the net, where the money is settled in another than it was paid in.
    pub currency: Option<Currency>,
}

/// A provider's text, cut to what an item has room for.
pub(crate) fn kept(text: Option<&String>) -> Option<String> {
    text.map(|text| clipped(text, TEXT_CHARS_MAX))
}

/// A decline or a warning. Each is told once, whether a webhook or a lookup brings it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    pub(crate) kind: NoticeKind,
    pub(crate) id: String,
    /// The provider's code for it.
    pub cause: Option<String>,
    /// What it is about, if that is not the payment's own amount.
    pub amount: Option<Amount>,
    /// The deadline for the merchant's answer.
    pub respond_by: Option<Timestamp>,
}

impl Notice {
    /// `id` tells it from the payment's other notices.
    pub fn new(kind: NoticeKind, id: impl Into<String>, cause: Option<String>) -> Self {
        Self { kind, id: id.into(), cause, amount: None, respond_by: None }
    }

    /// What sort of news it is.
    pub fn kind(&self) -> NoticeKind {
        self.kind
    }

    pub(crate) fn tag(&self) -> String {
        digest(&[&self.id], 6)
    }
}

/// A purchase that several payments pay between them, as with two cards.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Purchase {
    pub(crate) id: String,
    pub(crate) total: Amount,
    pub(crate) parts: Vec<(PaymentId, Amount)>,
}

impl Purchase {
    /// `parts` has what each payment brings, which is zero once it has failed or gone back. Leave out the undecided.
    pub fn new(id: impl Into<String>, total: Amount, parts: Vec<(PaymentId, Amount)>) -> Self {
        Self { id: id.into(), total, parts }
    }
}

/// One sum that the provider shows twice: as an order of its own, and as that order's payments. Only one side tells it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Twin {
    /// This is the order. These are its payments, as far as it names them.
    OrderOf(Vec<PaymentId>),
    /// This is a payment of that order, or the checkout that made that payment.
    PaymentOf(PaymentId),
    /// The same, where the provider does not show that order.
    PaymentOfUnseen(PaymentId),
}
