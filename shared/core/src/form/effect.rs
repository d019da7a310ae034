//! Effects, in their payment's outbox and in items of their own.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{
    Amount, ConfirmedBy, Currency, DeliveryState, Details, EffectType, HoldReason, Kind, OrderCheck, Particulars,
    PaymentKey, Reference, Status, Timestamp,
};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outbox {
    #[serde(rename = "fx", skip_serializing_if = "is_default")]
    pub(crate) effects: Vec<Effect>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) lease: Option<Lease>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) retry_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unanswered: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) has_archive: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Lease {
    #[serde(rename = "by")]
    pub(crate) holder: String,
    #[serde(rename = "to")]
    pub(crate) until: Timestamp,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Effect {
    pub(crate) id: String,
    #[serde(rename = "ty")]
    pub(crate) effect_type: EffectType,
    #[serde(rename = "at")]
    pub(crate) decided_at: Timestamp,
    #[serde(rename = "n")]
    pub(crate) sequence: u32,
    #[serde(rename = "ref", default, skip_serializing_if = "is_default")]
    pub(crate) reference: Option<Reference>,
    #[serde(rename = "was", default, skip_serializing_if = "is_default")]
    pub(crate) previous_status: Status,
    #[serde(rename = "amt", default, skip_serializing_if = "is_default")]
    pub(crate) amount: Option<Amount>,
    #[serde(rename = "cur", default, skip_serializing_if = "is_default")]
    pub(crate) currency: Option<Currency>,
    #[serde(rename = "by", default, skip_serializing_if = "is_default")]
    pub(crate) confirmed_by: ConfirmedBy,
    #[serde(rename = "chk", default, skip_serializing_if = "is_default")]
    pub(crate) order_check: OrderCheck,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) live: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) refunded_total: Option<Amount>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) hold: Option<(HoldReason, String)>,
    #[serde(rename = "about", default, skip_serializing_if = "is_default")]
    pub(crate) particulars: Particulars,
    #[serde(rename = "det", default, skip_serializing_if = "is_default")]
    pub(crate) details: Details,
    #[serde(rename = "st", default, skip_serializing_if = "is_default")]
    pub(crate) state: DeliveryState,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) failures: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) refusal: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) resent_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ArchivedEffect {
    pub(crate) payment: PaymentKey,
    pub(crate) kind: Kind,
    pub(crate) effect: Effect,
}
