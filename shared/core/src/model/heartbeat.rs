//! What one sweep leaves for the next: when it ran, and which accounts may still have work though they are off.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::Timestamp;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Heartbeat {
    /// When the sweeper last ran to its end.
    pub(crate) swept_at: Timestamp,
    /// The accounts that the section `accounts` listed then.
    pub(crate) listed: BTreeSet<String>,
    /// When it first saw each account switched off, or taken off that list.
    pub(crate) off_since: BTreeMap<String, Timestamp>,
}

impl Heartbeat {
    /// `on` and `off` are all the accounts that there are now.
    pub(crate) fn after(last: Option<&Self>, on: &[String], off: &[String], now: Timestamp) -> Self {
        let earlier = last.iter().flat_map(|last| last.listed.iter().chain(last.off_since.keys()));
        let no_longer_on = earlier.filter(|name| !on.contains(name));
        // In a stack that has never swept, they have never been on.
        let since = |name| last.map_or(Timestamp::MIN, |last| last.off_since.get(name).copied().unwrap_or(now));
        Self {
            swept_at: last.map_or(now, |last| last.swept_at.max(now)),
            listed: on.iter().filter(|name| name.contains('-')).cloned().collect(),
            off_since: off.iter().chain(no_longer_on).map(|name| (name.clone(), since(name))).collect(),
        }
    }

    pub(crate) fn lately_on(&self, watch_for: Duration) -> impl Iterator<Item = &String> {
        self.off_since.iter().filter(move |(_, since)| self.swept_at < **since + watch_for).map(|(name, _)| name)
    }
}
