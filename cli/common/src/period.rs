//! The period that a command is asked about, in the calendar of a time zone.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use jiff::ZonedDateTime;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use paylatch_core::Timestamp;

#[derive(clap::Args)]
pub struct Period {
    /// From the start of this date, or from this time
    #[arg(long, value_parser = bound, value_name = "TIME")]
    since: Option<Bound>,
    /// Up to this date or time, but not including it
    #[arg(long, value_parser = bound, value_name = "TIME")]
    until: Option<Bound>,
    /// The time zone that dates are in, like America/Sao_Paulo
    #[arg(long, value_parser = zone, value_name = "ZONE", default_value = "UTC")]
    tz: TimeZone,
}

#[derive(Clone, Copy)]
enum Bound {
    Day(Date),
    Time(Timestamp),
}

fn bound(text: &str) -> Result<Bound> {
    let bound = text.parse().map(Bound::Time).ok().or(Date::strptime("%F", text).map(Bound::Day).ok());
    bound.context("use a date like 2026-09-07, or a time like 2026-09-07T12:05:00-03:00")
}

/// For arguments: an RFC 3339 time, or a date, which means its first moment in UTC.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    bound(text)?.moment(&TimeZone::UTC)
}

fn zone(name: &str) -> Result<TimeZone> {
    TimeZone::get(name).ok().context("use a name like America/Sao_Paulo or Europe/Paris")
}

/// All time, in UTC.
impl Default for Period {
    fn default() -> Self {
        Self { since: None, until: None, tz: TimeZone::UTC }
    }
}

impl Period {
    pub fn range(&self) -> Result<Range<Timestamp>> {
        let start = self.since.map_or(Ok(Timestamp::MIN), |bound| bound.moment(&self.tz))?;
        let end = self.until.map_or(Ok(Timestamp::MAX), |bound| bound.moment(&self.tz))?;
        ensure!(start < end, "--until has to be later than --since: a period ends just before it");
        Ok(start..end)
    }

    pub fn local(&self, at: Timestamp) -> Result<ZonedDateTime> {
        Ok(jiff::Timestamp::from_second(at.seconds())?.to_zoned_datetime(self.tz.clone()))
    }
}

impl Bound {
    fn moment(self, zone: &TimeZone) -> Result<Timestamp> {
        match self {
            Self::Time(at) => Ok(at),
            Self::Day(day) => {
                let millis = day.to_zoned_datetime(zone.clone())?.timestamp().as_millisecond();
                Ok(Timestamp::from_millis(millis.try_into().unwrap_or_default()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_begins_in_its_zone_and_a_time_keeps_its_own() {
        let since = bound("2026-11-01").ok();
        let until = bound("2026-12-01T00:00:00Z").ok();
        let period = Period { since, until, tz: zone("America/Sao_Paulo").unwrap() };
        let range = period.range().unwrap();
        assert_eq!([range.start, range.end].map(|at| at.to_string()), ["2026-11-01T03:00:00Z", "2026-12-01T00:00:00Z"]);
        assert_eq!(period.local(range.end).unwrap().date().to_string(), "2026-11-30");
    }

    #[test]
    fn a_time_with_no_offset_is_refused() {
        assert!(bound("2026-11-01T10:00:00").is_err());
    }
}
