//! The partitions of the indexes.
//!
//! Each sort of work has its own lane, so that a backlog of one never hides another from the sweeper. Lanes that every
//! webhook passes through are sharded, since one hot index key throttles the whole table.

use crate::ports::{Entry, Key, Position};
use crate::{Status, Timestamp};

pub(crate) const HELD: &str = "held";
pub(crate) const WAITING: &str = "waiting";
pub(crate) const UNTAKEN: &str = "untaken";
/// The webhooks that name more than one customer, since an item has only one place in the index.
pub(crate) const NAMES_SEVERAL: &str = "names#several";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane<'a> {
    /// A provider's notifications that nobody has read.
    New(&'a str),
    /// A provider's payments with unfinished work.
    Retry(&'a str),
    /// A provider's open payments.
    Recheck(&'a str),
    /// Payments with an effect to send.
    Deliver,
    /// Notifications kept as evidence.
    Evidence,
    /// The markers of days. They are no work, and are in another index.
    Days,
}

impl Lane<'_> {
    pub(crate) fn groups(self) -> Vec<String> {
        (0..self.shards()).map(|shard| self.group(shard)).collect()
    }

    pub(crate) fn entry(self, key: &Key, at: Timestamp) -> Entry {
        let position = Position::of(key, at);
        Entry::new(self.group(position.shard(self.shards())), position)
    }

    fn shards(self) -> u64 {
        match self {
            Self::New(_) => 2,
            Self::Deliver | Self::Days => 4,
            Self::Retry(_) | Self::Recheck(_) | Self::Evidence => 1,
        }
    }

    fn group(self, shard: u64) -> String {
        match self {
            Self::New(provider) => format!("new#{provider}#{shard}"),
            Self::Retry(provider) => format!("retry#{provider}#{shard}"),
            Self::Recheck(provider) => format!("recheck#{provider}#{shard}"),
            Self::Deliver => format!("deliver#{shard}"),
            Self::Evidence => format!("evidence#{shard}"),
            Self::Days => format!("days#{shard}"),
        }
    }
}

pub(crate) fn listed(provider: &str, status: Status) -> String {
    format!("{provider}#{status}")
}

/// The payments that were last decided while their account was watched, whatever their status.
pub(crate) fn watched(provider: &str) -> String {
    format!("{provider}#watched")
}

/// A provider's ignored payments and notifications.
pub(crate) fn ignored(provider: &str) -> String {
    format!("{provider}#ignored")
}

/// Its notifications of a type that is not known, apart from the others so that a busy account cannot bury them.
pub(crate) fn unknown(provider: &str) -> String {
    format!("{provider}#unknown")
}

/// The markers of the customer, the subscription or the invoice whose id has this digest.
pub(crate) fn about(id_digest: &str) -> String {
    format!("about#{id_digest}")
}

/// The finished webhooks and the ignored payments that name the customer. Their entries expire with them.
pub(crate) fn names(id_digest: &str) -> String {
    format!("names#{id_digest}")
}

pub(crate) fn entry(group: &str, key: &Key, at: Timestamp) -> Entry {
    Entry::new(group, Position::of(key, at))
}
