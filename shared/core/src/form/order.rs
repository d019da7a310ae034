//! An order's item, and those of the waiting payments that it had no room for.

use serde::{Deserialize, Serialize};

use super::{Timeline, is_default};
use crate::{Amount, Kind, PaymentKey, Reference, Terms, Timestamp};

#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) reference: Reference,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) terms: Option<Terms>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) partial: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) members: Vec<Member>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) timeline: Timeline,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Displaced {
    pub(crate) reference: Reference,
    #[serde(flatten)]
    pub(crate) key: PaymentKey,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) woken_at: Option<Timestamp>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    #[serde(flatten)]
    pub(crate) key: PaymentKey,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) kind: Kind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) share: Option<Share>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) waiting: bool,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Share {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) amount: Option<Amount>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) partial: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) fulfils: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) may_have_twin: bool,
}
