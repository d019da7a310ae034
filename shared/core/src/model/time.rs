//! Points in time, to the millisecond.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::{As, DisplayFromStr};

/// Thirteen digits, so that times sort as text in an index. That lasts until the year 2286.
const MILLIS_MAX: u64 = 9_999_999_999_999;

/// A time since 1970. It prints and parses as RFC 3339, and is stored as a number of milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "u64")]
pub struct Timestamp(u64);

impl Timestamp {
    /// The earliest time.
    pub const MIN: Self = Self(0);
    /// The latest time.
    pub const MAX: Self = Self(MILLIS_MAX);

    /// The time that many milliseconds after 1970, or [`Self::MAX`].
    pub fn from_millis(millis: u64) -> Self {
        Self(millis.min(MILLIS_MAX))
    }

    /// Milliseconds since 1970.
    pub fn millis(self) -> u64 {
        self.0
    }

    /// The start of its second. Providers give whole seconds, so a takeover within one would hide the rest of it.
    #[must_use]
    pub fn whole_second(self) -> Self {
        Self::from_millis(self.millis() / 1000 * 1000)
    }

    /// Whole seconds since 1970.
    pub fn seconds(self) -> i64 {
        (self.0 / 1000).cast_signed()
    }

    /// The time from `earlier` to this one, or zero.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl From<u64> for Timestamp {
    fn from(millis: u64) -> Self {
        Self::from_millis(millis)
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        jiff::Timestamp::from_millisecond(self.0.cast_signed()).map_err(|_| fmt::Error)?.fmt(f)
    }
}

/// A text that is no RFC 3339 time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("is not a time like 2026-09-07T12:05:00Z")]
#[non_exhaustive]
pub struct BadTimestamp;

impl FromStr for Timestamp {
    type Err = BadTimestamp;

    fn from_str(text: &str) -> Result<Self, BadTimestamp> {
        let time: jiff::Timestamp = text.parse().map_err(|_| BadTimestamp)?;
        Ok(Self::from_millis(time.as_millisecond().try_into().unwrap_or(0)))
    }
}

/// For `#[serde(with)]`: a time as people and shops read it.
pub(crate) type Rfc3339 = As<DisplayFromStr>;
/// The same, for a time that may be unknown.
pub(crate) type OptionalRfc3339 = As<Option<DisplayFromStr>>;
