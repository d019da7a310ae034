//! An authentic notification, kept as it came. It is read again whenever it is worked on, so a later release or a
//! corrected setting can make sense of it.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{PaymentKey, Stored, Timestamp};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Notification {
    /// The payment that it is filed under. Where it names none, the id is made from `digest`.
    #[serde_with(skip_apply)]
    #[serde(flatten)]
    pub(crate) filed_under: PaymentKey,
    /// It names no payment.
    #[serde(rename = "anonymous")]
    pub(crate) is_anonymous: bool,
    /// Of the authenticated content that tells it from its repeats.
    pub(crate) digest: String,
    pub(crate) event: String,
    #[serde(rename = "at")]
    pub(crate) received_at: Timestamp,
    pub(crate) context: BTreeMap<String, String>,
    pub(crate) state: State,
    /// The reason for [`State::Ignored`].
    pub(crate) ignored_for: String,
    /// It is stored beside the JSON, as the bytes that came.
    #[serde_with(skip_apply)]
    #[serde(skip)]
    pub(crate) body: Bytes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    /// Not yet folded into its payment.
    #[default]
    Pending,
    /// Folded in, and evidence for a hold or an open claim. It is looked at again at this time.
    Kept(Timestamp),
    /// It expires at this time.
    Applied(Timestamp),
    /// It expires at this time.
    Ignored(Timestamp),
}

impl Notification {
    /// Whether a corrected setting or a later release could still make something of it.
    pub(crate) fn is_ignored(&self) -> bool {
        matches!(self.state, State::Ignored(_)) && !self.body.is_empty()
    }

    pub(crate) fn stored(&self) -> Stored<'_> {
        Stored { event: &self.event, body: &self.body, context: &self.context }
    }

    /// Has it read again, as if it had just come.
    pub(crate) fn reopen(&mut self) {
        self.state = State::Pending;
        self.ignored_for.clear();
    }

    pub(crate) fn erase(&mut self) {
        self.body.clear();
        if let State::Kept(at) = self.state {
            self.state = State::Applied(at);
        }
    }
}
