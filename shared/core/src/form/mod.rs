//! The stored form of each record: plain data whose names are frozen, so that the model is free to change.
//!
//! Every item is written in the latest format. Golden items in the tests freeze each format.
//!
//! Many names are short, and defaults are left out, because a write is billed by the kilobyte.

mod effect;
mod notification;
mod order;
mod parent;
mod parts;
mod payment;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub(crate) use effect::{ArchivedEffect, Effect, Lease, Outbox};
pub(crate) use notification::{Notification, NotificationState};
pub(crate) use order::{Displaced, Member, Order, Share};
pub(crate) use parent::Parent;
pub(crate) use parts::{About, Notice, Notices, Subscription, Takeover, Undoing};
pub(crate) use payment::{Dispute, Facts, Hold, Labels, Operation, Payment, Ruling, Schedule, UnstatedRefund};

use crate::{Step, Timestamp};

/// The format that this release writes, and the latest that it reads.
pub(crate) const FORMAT: u32 = 3;

/// For each line: the last time, the step, its text, and how many times in a row it happened.
pub(crate) type Timeline = Vec<(Timestamp, Step, String, u32)>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Heartbeat {
    pub(crate) swept_at: Timestamp,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) listed: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) off_since: BTreeMap<String, Timestamp>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Health {
    pub(crate) service: String,
    pub(crate) timeouts: [Timestamp; 2],
    pub(crate) answered: bool,
    pub(crate) slow_lane: Option<Lease>,
    pub(crate) failed_at: Timestamp,
    pub(crate) rate_limited: bool,
    pub(crate) paused_until: Timestamp,
    pub(crate) spent_until: Timestamp,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CatchUp {
    pub(crate) provider: String,
    pub(crate) from: Timestamp,
    pub(crate) through: Timestamp,
    pub(crate) all_through: Timestamp,
    pub(crate) round: Option<Round>,
    pub(crate) rests_until: Timestamp,
    pub(crate) failures: u32,
    pub(crate) problem: String,
    pub(crate) minute_began_at: Timestamp,
    pub(crate) calls_this_minute: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Round {
    pub(crate) since: Timestamp,
    pub(crate) until: Timestamp,
    pub(crate) all: bool,
    pub(crate) page: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
