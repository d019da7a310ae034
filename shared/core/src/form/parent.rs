//! The item of a checkout, a subscription or a provider's own order, which its payments share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{Amount, Kind, PaymentId, PaymentKey, Reference};

#[derive(Serialize, Deserialize)]
pub(crate) struct Parent {
    #[serde(flatten)]
    pub(crate) key: PaymentKey,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) reference: Option<Reference>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) waiting: Vec<(PaymentId, Kind)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) payer: Option<PaymentId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) parts: BTreeMap<PaymentId, Amount>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) told_by_order: Option<bool>,
}
