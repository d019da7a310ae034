//! An authentic notification, kept as it came. It is read again whenever it is worked on, so a later release or a
//! corrected setting can make sense of it.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{PaymentKey, Stored, Timestamp, form};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Notification {
    /// The payment that it is filed under. Where it names none, the id is made from `digest`.
    pub(crate) filed_under: PaymentKey,
    /// It names no payment.
    pub(crate) is_anonymous: bool,
    /// Of the authenticated content that tells it from its repeats.
    pub(crate) digest: String,
    pub(crate) event: String,
    pub(crate) received_at: Timestamp,
    pub(crate) context: BTreeMap<String, String>,
    pub(crate) state: State,
    /// The reason for [`State::Ignored`].
    pub(crate) ignored_for: String,
    pub(crate) body: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// Not yet folded into its payment.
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

    pub(crate) fn from_form(form: form::Notification, body: Bytes) -> Self {
        Self {
            filed_under: form.filed_under,
            is_anonymous: form.anonymous,
            digest: form.digest,
            event: form.event,
            received_at: form.received_at,
            context: form.context,
            state: match form.state {
                form::NotificationState::Pending => State::Pending,
                form::NotificationState::Kept(at) => State::Kept(at),
                form::NotificationState::Applied(at) => State::Applied(at),
                form::NotificationState::Ignored(at) => State::Ignored(at),
            },
            ignored_for: form.ignored_for,
            body,
        }
    }

    pub(crate) fn to_form(&self) -> form::Notification {
        form::Notification {
            filed_under: self.filed_under.clone(),
            anonymous: self.is_anonymous,
            digest: self.digest.clone(),
            event: self.event.clone(),
            received_at: self.received_at,
            context: self.context.clone(),
            ignored_for: self.ignored_for.clone(),
            state: match self.state {
                State::Pending => form::NotificationState::Pending,
                State::Kept(at) => form::NotificationState::Kept(at),
                State::Applied(at) => form::NotificationState::Applied(at),
                State::Ignored(at) => form::NotificationState::Ignored(at),
            },
        }
    }
}
