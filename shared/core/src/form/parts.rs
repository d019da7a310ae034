//! The smaller parts of a payment's item.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{Amount, NoticeKind, Origin, Particulars, Proceeds, Status, Timestamp};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct About {
    #[serde(flatten)]
    pub(crate) lasting: Particulars,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) origin: Option<Origin>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) paid_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) paid_about: Option<Timestamp>,
    #[serde(rename = "got", skip_serializing_if = "is_default")]
    pub(crate) proceeds: Proceeds,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) refundable: Option<Amount>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) changes: BTreeMap<String, Particulars>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) dispute_ids: Vec<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notices {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) seen: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) untold: Vec<Notice>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub(crate) id: String,
    pub(crate) kind: NoticeKind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) amount: Option<Amount>,
    #[serde(flatten)]
    pub(crate) particulars: Particulars,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Subscription {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) confirmed: Status,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) confirmed_as_of: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) claimed: Option<Status>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) claimed_as_of: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) sightings: u8,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Undoing {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) as_of: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) claimed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) in_force: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) sightings: u8,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Takeover {
    pub(crate) unpaid_at: Timestamp,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) paid_by: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) refunded_before: Amount,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) failed_since: Amount,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) has_won_since: bool,
}
