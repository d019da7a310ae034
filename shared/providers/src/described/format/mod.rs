//! The format of a description. `docs/providers/describing.md` is its manual.
//!
//! These types say only what can be written. `safety` refuses what can be written and must not run.

mod api;
mod condition;
mod field;
mod pointer;
mod template;
mod webhook;

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

pub(super) use self::api::{
    Api, ApiAuth, DisputeFormat, DisputeStatus, Each, List, Listing, Paging, PagingBy, PaymentFormat, RefundFormat,
    RefundStatus, RowsAre, SubscriptionFormat, SubscriptionStatus,
};
pub(super) use self::condition::{Condition, Pattern, Statuses};
pub(super) use self::field::{Field, Many};
pub(super) use self::pointer::{Pointer, Scope, Source, Variables};
pub(super) use self::template::{Piece, Template};
pub(super) use self::webhook::{
    Auth, BodyFormat, Certificate, Dedupe, Encoding, EventRule, Find, Reason, Says, Scheme, SecretEncoding,
    WebhookFormat,
};
pub(super) use crate::json::Node;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Description {
    /// It has no default, since a wrong one would be out by a factor of 100.
    pub(super) amounts: Units,
    /// Currencies whose minor unit at this provider is not that of ISO 4217.
    #[serde(default)]
    pub(super) decimals: BTreeMap<String, u32>,
    /// Such as `-03:00`, for times and dates that state none.
    pub(super) time_zone: Option<String>,
    pub(super) webhook: WebhookFormat,
    pub(super) events: Vec<EventRule>,
    pub(super) api: Option<Api>,
    pub(super) payment: Option<PaymentFormat>,
    pub(super) refunds: Option<RefundFormat>,
    pub(super) disputes: Option<DisputeFormat>,
    pub(super) subscription: Option<SubscriptionFormat>,
    #[serde(default)]
    pub(super) lists: Vec<List>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Units {
    Major,
    Minor,
}

/// What a text should have been. It is worded as serde's own errors are, so a section's error shows it and no value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expected(&'static str);

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invalid value, expected {}", self.0)
    }
}
