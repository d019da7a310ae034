//! A notification's item. Its body is stored beside this JSON, as the bytes that came.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{PaymentKey, Timestamp};

#[derive(Serialize, Deserialize)]
pub(crate) struct Notification {
    #[serde(flatten)]
    pub(crate) filed_under: PaymentKey,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) anonymous: bool,
    pub(crate) digest: String,
    pub(crate) event: String,
    #[serde(rename = "at")]
    pub(crate) received_at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) context: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) state: NotificationState,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) ignored_for: String,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NotificationState {
    #[default]
    Pending,
    Kept(Timestamp),
    Applied(Timestamp),
    Ignored(Timestamp),
}
