//! What the merchant is told.

use serde::{Deserialize, Serialize};

use super::time::Rfc3339;
use crate::{
    Amount, ConfirmedBy, Currency, Details, EffectType, HoldReason, OrderCheck, OrderStatus, Particulars, PaymentId,
    PaymentKey, Reference, Status, Timestamp,
};

/// One change to a payment. Its JSON is the body that a shop receives, the same on every attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Effect {
    /// The idempotency key. Record it in the same transaction as the work.
    pub id: String,
    /// What happened.
    #[serde(rename = "type")]
    pub effect_type: EffectType,
    /// When it was decided.
    #[serde(with = "Rfc3339")]
    pub timestamp: Timestamp,
    /// What it happened to.
    pub data: EffectData,
}

/// The payment, as it stood when an [`Effect`] was decided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EffectData {
    /// The provider's name.
    pub provider: String,
    /// The id that the provider's lookup takes.
    pub payment_id: PaymentId,
    /// The order's reference.
    pub reference: Option<Reference>,
    /// Counts the payment's effects from 1.
    pub sequence: u32,
    /// The payment's status before this effect.
    pub previous_status: Status,
    /// The money that this effect is about: what was captured, or the change in what was refunded.
    pub amount: Option<Amount>,
    /// The currency of the amounts.
    pub currency: Option<Currency>,
    /// Whose word this rests on.
    pub confirmed_by: ConfirmedBy,
    /// How the payment compared with its order.
    pub order_check: OrderCheck,
    /// Whether the money is real. `None` only on an effect that an earlier release decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live: Option<bool>,
    /// Whether the shop must now fulfil the order, which is once for an order. `None` as for `live`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fulfil: Option<bool>,
    /// The payment's or the subscription's status after this effect. `None` as for `live`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The whole order, unless the payment has no reference or is a renewal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<OrderState>,
    /// On a refund or its failure: the total now refunded, which is the figure to store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refunded_total: Option<Amount>,
    /// On a hold: why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<HoldReason>,
    /// On a hold: the particulars, for a person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Who paid, how, when and for what. In JSON they stand beside the other fields.
    #[serde(flatten)]
    pub particulars: Particulars,
    /// The provider's own fields.
    pub details: Details,
}

/// An order over all of its payments. Keep the one with the highest `version`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OrderState {
    /// Where it stands.
    pub status: OrderStatus,
    /// All the money that it took. The totals are `None` if an amount is unknown.
    pub paid_total: Option<Amount>,
    /// What has gone back to the buyer.
    pub refunded_total: Option<Amount>,
    /// What chargebacks and failed captures have taken.
    pub lost_total: Option<Amount>,
    /// That of the totals.
    pub currency: Option<Currency>,
    /// It grows with each change.
    pub version: u32,
}

impl OrderState {
    /// An order that one payment has paid, for probes and for a shop's own tests.
    pub fn paid(amount: Amount, currency: Currency) -> Self {
        let (paid_total, zero) = (Some(amount), Some(Amount::ZERO));
        Self {
            status: OrderStatus::Paid,
            paid_total,
            refunded_total: zero,
            lost_total: zero,
            currency: Some(currency),
            version: 1,
        }
    }
}

impl Effect {
    /// Whether the shop must now fulfil the order that `data.reference` names.
    pub fn fulfils(&self) -> bool {
        let is_whole_money = matches!(self.effect_type, EffectType::Paid | EffectType::Linked);
        let pays_an_order = self.data.reference.is_some() && self.data.order_check != OrderCheck::Renewal;
        self.data.fulfil.unwrap_or(is_whole_money && pays_an_order)
    }

    /// An effect with nothing optional set, for probes and for a shop's own tests.
    pub fn new(id: impl Into<String>, effect_type: EffectType, payment: PaymentKey, timestamp: Timestamp) -> Self {
        let data = EffectData {
            provider: payment.provider,
            payment_id: payment.payment_id,
            reference: None,
            sequence: 1,
            previous_status: Status::Pending,
            amount: None,
            currency: None,
            confirmed_by: ConfirmedBy::Webhook,
            order_check: OrderCheck::Unregistered,
            live: Some(false),
            fulfil: Some(false),
            status: Some(Status::Pending),
            order: None,
            refunded_total: None,
            reason: None,
            detail: None,
            particulars: Particulars::default(),
            details: Details::new(),
        };
        Self { id: id.into(), effect_type, timestamp: timestamp.whole_second(), data }
    }

    /// The body that is sent.
    pub fn to_json(&self) -> String {
        super::to_json(self)
    }
}

impl EffectType {
    pub(crate) fn moves_money(self) -> bool {
        matches!(self, Self::Paid | Self::PartPaid | Self::Refunded | Self::RefundFailed | Self::Reversed)
    }
}
