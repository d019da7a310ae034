//! The ways in which the providers and the gateway write a time.

use jiff::Timestamp;
use jiff::tz::Offset;

pub(crate) const HOUR_MS: u64 = 3_600_000;
pub(crate) const MONTH_MS: u64 = 30 * 24 * HOUR_MS;

fn timestamp(at_ms: u64) -> Timestamp {
    i64::try_from(at_ms).ok().and_then(|at_ms| Timestamp::from_millisecond(at_ms).ok()).unwrap_or(Timestamp::MAX)
}

/// `2026-09-07T12:05:00+00:00`
pub(crate) fn atom(at_ms: u64) -> String {
    timestamp(at_ms).strftime("%Y-%m-%dT%H:%M:%S+00:00").to_string()
}

/// `2026-09-07T12:05:00.000Z`
pub(crate) fn utc_millis(at_ms: u64) -> String {
    format!("{:.3}", timestamp(at_ms))
}

/// `2026-09-07`
pub(crate) fn utc_date(at_ms: u64) -> String {
    timestamp(at_ms).strftime("%Y-%m-%d").to_string()
}

/// `2026-09-07T09:05:00.000-03:00`
pub(crate) fn brasilia_millis(at_ms: u64) -> String {
    format!("{:.3}", timestamp(at_ms).display_with_offset(Offset::constant(-3)))
}

/// `2026-09-07 09:05:00`, with no zone stated.
pub(crate) fn brasilia_clock(at_ms: u64) -> String {
    timestamp(at_ms.saturating_sub(3 * HOUR_MS)).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// `2026-09-07`, in Brasília.
pub(crate) fn brasilia_date(at_ms: u64) -> String {
    timestamp(at_ms.saturating_sub(3 * HOUR_MS)).strftime("%Y-%m-%d").to_string()
}

/// `07/Sep/2026:12:05:00 +0000`
pub(crate) fn common_log(at_ms: u64) -> String {
    timestamp(at_ms).strftime("%d/%b/%Y:%H:%M:%S +0000").to_string()
}

/// From RFC 3339.
pub(crate) fn parse(text: &str) -> Option<u64> {
    text.parse::<Timestamp>().ok()?.as_millisecond().try_into().ok()
}
