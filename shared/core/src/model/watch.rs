//! A payment of an account that is only watched. The shop's old handler acts on it, and Paylatch tells nothing.
//!
//! The moment of the takeover is not known yet, and may be set to one in the past. So each state that the payment has
//! had is kept with its time. The last one before the takeover is what the old handler has dealt with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::evidence::SubscriptionState;
use crate::{Amount, DisputeStage, EffectType, HoldReason, Stage, Status, Timestamp};

/// Past this many the oldest go, since a takeover is seldom set far back.
const STATES_MAX: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Watch {
    /// Oldest first.
    states: Vec<(Timestamp, WatchedState)>,
    pub(crate) preview: Preview,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct WatchedState {
    pub(crate) stage: Option<Stage>,
    pub(crate) captured: Option<Amount>,
    pub(crate) refunded: Amount,
    pub(crate) disputes: BTreeMap<String, DisputeStage>,
    pub(crate) subscription: SubscriptionState,
    /// How many declines and warnings there had been.
    pub(crate) notices: usize,
}

/// What the shop would have been told of a payment, if its account were not watched.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Preview {
    /// The status that it would have.
    pub status: Status,
    /// In order.
    pub effects: Vec<Foreseen>,
}

/// An effect that would have been sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Foreseen {
    /// Its type.
    #[serde(rename = "type")]
    pub effect_type: EffectType,
    /// Its amount.
    pub amount: Option<Amount>,
    /// On a hold: why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<HoldReason>,
}

impl Watch {
    pub(crate) fn note(&mut self, at: Timestamp, state: WatchedState) {
        let last = self.states.last();
        if last.is_none_or(|(_, last)| *last != state) {
            self.states.push((last.map_or(at, |(last_at, _)| at.max(*last_at)), state));
            self.states.drain(..self.states.len().saturating_sub(STATES_MAX));
        }
    }

    pub(crate) fn began_at(&self) -> Timestamp {
        self.states.first().map_or(Timestamp::MIN, |(at, _)| *at)
    }

    pub(crate) fn state_before(&self, moment: Timestamp) -> Option<&WatchedState> {
        self.states.iter().rfind(|(at, _)| *at < moment).map(|(_, state)| state)
    }
}
