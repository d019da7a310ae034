//! Reading a field as an amount, a time or a name. An error names the place and never the value.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use paylatch_core::{Amount, Currency, Timestamp};

use super::format::{Description, Field, Scope, Units};
use crate::json::{Flaw, decimals};

pub(super) const DAY: Duration = Duration::from_secs(86_400);
/// As seconds it is in the year 5138, and as milliseconds in 1973.
const MILLIS_FROM: u64 = 100_000_000_000;

impl Field {
    pub(super) fn optional<T: FromStr<Err: Display>>(&self, scope: Scope<'_>) -> Result<Option<T>, Flaw> {
        self.text(scope).map(|text| text.parse().map_err(|problem| self.flaw(problem))).transpose()
    }

    /// Every value at the first place that has any. Only a pointer with `*` gives more than one.
    pub(super) fn all<T: FromStr<Err: Display>>(&self, scope: Scope<'_>) -> Result<Vec<T>, Flaw> {
        let texts = self.iter().map(|place| place.texts(scope)).find(|texts| !texts.is_empty()).unwrap_or_default();
        texts.into_iter().map(|text| text.parse().map_err(|problem| self.flaw(problem))).collect()
    }

    pub(super) fn required<T: FromStr<Err: Display>>(&self, scope: Scope<'_>) -> Result<T, Flaw> {
        self.optional(scope)?.ok_or_else(|| self.missing())
    }

    pub(super) fn missing(&self) -> Flaw {
        Flaw::missing(&self.to_string())
    }

    fn flaw(&self, problem: impl Display) -> Flaw {
        Flaw::Malformed(format!("{self} {problem}"))
    }
}

impl Description {
    pub(super) fn amount(&self, field: &Field, scope: Scope<'_>, currency: &Currency) -> Result<Option<Amount>, Flaw> {
        if self.amounts == Units::Major {
            return field.optional(scope);
        }
        // Some providers write a whole number as 1500.0.
        let Some(written) = field.optional::<Amount>(scope)? else { return Ok(None) };
        let whole = written.to_string().split('.').next().and_then(|digits| digits.parse().ok());
        let count = whole.filter(|_| written.decimals() == 0);
        let count = count.ok_or_else(|| field.flaw("is not a whole number of minor units"))?;
        let own = self.decimals.iter().find(|(code, _)| code.eq_ignore_ascii_case(currency.as_str()));
        let decimals = own.map_or_else(|| decimals(currency, &[]), |(_, decimals)| Ok(*decimals))?;
        Amount::from_minor_units(count, decimals).map(Some).map_err(|problem| field.flaw(problem))
    }

    /// A time only describes a payment, so one that cannot be read is left out. A date gives its first moment.
    pub(super) fn time(&self, field: &Field, scope: Scope<'_>) -> Option<Timestamp> {
        self.span(field, scope).map(|span| *span.start())
    }

    /// One moment, or the whole of a day.
    pub(super) fn span(&self, field: &Field, scope: Scope<'_>) -> Option<RangeInclusive<Timestamp>> {
        let text = field.text(scope)?;
        let zone = self.time_zone.as_deref();
        if let Some(at) = moment(text).or_else(|| format!("{text}{}", zone?).parse().ok()) {
            return Some(at..=at);
        }
        let start: Timestamp = format!("{text}T00:00:00{}", zone?).parse().ok()?;
        Some(start..=start + DAY - Duration::from_millis(1))
    }

    /// The date at the provider, at that moment.
    pub(super) fn date(&self, at: Timestamp) -> String {
        let midnight = |zone: &str| format!("2000-01-01T00:00:00{zone}").parse().unwrap_or(Timestamp::MIN);
        let (in_utc, there) = (midnight("Z"), midnight(self.time_zone.as_deref().unwrap_or("Z")));
        let clock = (at + in_utc.since(there) - there.since(in_utc)).to_string();
        clock.split('T').next().unwrap_or_default().to_owned()
    }
}

/// From RFC 3339, or from seconds or milliseconds since 1970.
pub(super) fn moment(text: &str) -> Option<Timestamp> {
    match text.parse::<u64>() {
        Ok(0) => None,
        Ok(number) => Some(Timestamp::from_millis(if number < MILLIS_FROM { number * 1000 } else { number })),
        Err(_) => text.parse().ok(),
    }
}
