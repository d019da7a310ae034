//! What the alarm topic has been told, so that it hears of each thing once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Announced {
    /// When the last message went.
    pub(crate) at: Timestamp,
    /// For each payment that needs a person, by a hash of its key: when it had last changed, and what was said of it.
    pub(crate) payments: BTreeMap<String, (Timestamp, String)>,
    /// When each watched account was last mentioned.
    pub(crate) watched: BTreeMap<String, Timestamp>,
}
