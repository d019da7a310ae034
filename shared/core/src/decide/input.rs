//! What a decision depends on besides the payment and its order.

use crate::model::evidence::Trigger;
use crate::settings::{Also, OrderSettings, Timing, TookOver, Topic};
use crate::{LookupError, Observation, Timestamp};

/// A stored notification, as its provider's reader understood it.
#[derive(Clone, Debug)]
pub(crate) struct ReadNotification {
    pub(crate) event: String,
    pub(crate) received_at: Timestamp,
    /// What it says, or why that cannot be told.
    pub(crate) says: Result<Observation, String>,
}

/// What came of asking the provider, after the payment was read.
#[derive(Clone, Debug)]
pub(crate) enum LookupOutcome {
    /// None was made, because the settings take a webhook's word.
    Trusted,
    NotConfigured,
    Failed(LookupError),
    Found(Box<Observation>),
}

#[derive(Clone, Copy)]
pub(crate) struct DecisionInput<'a> {
    /// Oldest first. They include the stored ones, if the payment wants those read again.
    pub(crate) notifications: &'a [ReadNotification],
    pub(crate) lookup: &'a LookupOutcome,
    pub(crate) trigger: Trigger,
    pub(crate) account: Option<&'a str>,
    pub(crate) live: bool,
    pub(crate) has_only_tests: bool,
    pub(crate) took_over: TookOver,
    pub(crate) orders: &'a OrderSettings,
    /// `None`: this worker cannot read it, so what depends on it is left to the consumer.
    pub(crate) also: Option<&'a Also>,
    pub(crate) timing: &'a Timing,
    pub(crate) now: Timestamp,
    /// A random number, for jitter.
    pub(crate) chance: u64,
}

impl DecisionInput<'_> {
    pub(crate) fn found(&self) -> Option<&Observation> {
        match self.lookup {
            LookupOutcome::Found(found) => Some(found),
            _ => None,
        }
    }

    pub(crate) fn took_over_at(&self) -> Option<Timestamp> {
        self.took_over.moment(self.now)
    }

    /// Whether the shop is known not to want these effects.
    pub(crate) fn leaves_out(&self, topic: Topic) -> bool {
        self.also.is_some_and(|also| !also.has(topic))
    }
}
