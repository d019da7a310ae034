//! The setting `took_over_at`.

use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer};

use crate::Timestamp;

/// When an account became Paylatch's business, which is when the shop's old handler stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TookOver {
    /// The settings do not say, so every payment counts as new.
    #[default]
    Unset,
    /// The old handler still runs.
    NotYet,
    /// At this moment, which may be still to come.
    At(Timestamp),
}

impl TookOver {
    /// How the settings spell [`Self::NotYet`].
    pub const NOT_YET: &str = "not yet";

    /// Whether the account's payments are only checked, and the shop is sent nothing.
    pub fn is_watched(self, now: Timestamp) -> bool {
        self == Self::NotYet || matches!(self, Self::At(at) if now < at)
    }

    /// The moment, once it has passed.
    pub fn moment(self, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::At(at) if at <= now => Some(at),
            _ => None,
        }
    }
}

/// A date alone is refused: a few hours' difference would have orders ship twice.
impl<'de> Deserialize<'de> for TookOver {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer).unwrap_or_default();
        if text.trim().eq_ignore_ascii_case(Self::NOT_YET) {
            return Ok(Self::NotYet);
        }
        let expected = &r#""not yet", or a time with its zone, in quotes, like "2026-12-01T00:00:00Z""#;
        text.trim().parse().map(Self::At).map_err(|_| D::Error::invalid_value(Unexpected::Other("that"), expected))
    }
}
