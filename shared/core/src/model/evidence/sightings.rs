//! When a lookup is believed.
//!
//! A provider's API can lag, and so show an earlier state. A change that a lagging API would also show, such as a total
//! that falls, is believed only if the provider's clock proves it, a webhook announces it, or several lookups insist.

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// Successful lookups, on the retry schedule, before something that a lookup may never show is let go.
pub(crate) const PATIENT_LOOKUPS: u8 = 4;

/// Why a payment is being decided now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trigger {
    /// Its own check came due.
    Schedule,
    /// A webhook or a sync came before that.
    Event,
}

/// How a lookup or a webhook compares with the newest before it, by the provider's own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recency {
    Older,
    Newer,
    /// The times are equal, or there are none to compare.
    Unknown,
}

impl Recency {
    pub(crate) fn of(said: Option<Timestamp>, known: Option<Timestamp>) -> Self {
        match said.zip(known) {
            Some((said, known)) if said < known => Self::Older,
            Some((said, known)) if said > known => Self::Newer,
            _ => Self::Unknown,
        }
    }
}

/// How many lookups in a row have shown a change that nothing else vouches for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sightings(u8);

impl Sightings {
    /// Counts one more, and gives whether the change is now to be believed.
    pub(crate) fn insist(&mut self, recency: Recency, trigger: Trigger) -> bool {
        // Only scheduled lookups are far enough apart to count as several.
        let weight = if recency == Recency::Newer { u8::MAX } else { u8::from(trigger == Trigger::Schedule) };
        self.0 = self.0.saturating_add(weight).max(1);
        self.0 > PATIENT_LOOKUPS
    }

    pub(super) fn is_doubted(self) -> bool {
        (1..=PATIENT_LOOKUPS).contains(&self.0)
    }

    pub(crate) fn clear(&mut self) {
        self.0 = 0;
    }
}
