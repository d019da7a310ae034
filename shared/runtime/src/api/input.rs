//! What a caller sends, checked field by field before anything changes.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use paylatch_core::{Amount, Currency, Cursor, Filter, Operator, Reference, Terms};
use percent_encoding::percent_decode_str;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Problem;

/// For a new order. A provider's own references may be longer, and can still be read.
const REFERENCE_BYTES_MAX: usize = 512;
const PAGE_DEFAULT: usize = 50;
const PAGE_MAX: usize = 100;

fn parsed<T: FromStr<Err: Display>>(field: &str, text: &str) -> Result<T, Problem> {
    text.parse().map_err(|problem| Problem::malformed(field, problem))
}

/// A name in a path. API Gateway decodes a path, so one with `/`, `?`, `#` or `%` in it can only come whole as `-`, with
/// the name in the query parameter `field`.
pub(super) fn name<T: FromStr<Err: Display>>(field: &str, segment: &str, query: &str) -> Result<T, Problem> {
    let in_query = if segment == "-" { parameter(field, query)? } else { None };
    let encoded = in_query.unwrap_or_else(|| segment.to_owned());
    let text = percent_decode_str(&encoded).decode_utf8().map_err(|_| Problem::malformed(field, "is not UTF-8"))?;
    parsed(field, &text)
}

/// Still percent-encoded, since a query's own parser would replace what is not UTF-8 and so name another order.
fn parameter(field: &str, query: &str) -> Result<Option<String>, Problem> {
    let mut values = query.split('&').filter_map(|pair| pair.strip_prefix(field)?.strip_prefix('='));
    let first = values.next();
    if values.next().is_some() {
        return Err(Problem::malformed(field, "is given twice"));
    }
    Ok(first.map(|value| value.replace('+', " ")))
}

pub(super) fn new_reference(segment: &str, query: &str) -> Result<Reference, Problem> {
    let reference: Reference = name("reference", segment, query)?;
    if reference.as_str().len() > REFERENCE_BYTES_MAX {
        return Err(Problem::malformed("reference", format!("is longer than {REFERENCE_BYTES_MAX} bytes")));
    }
    Ok(reference)
}

/// Every member of a JSON object in turn, where a map would keep only the last of a repeated key.
struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// A JSON object whose values keep their spelling. No body at all is an empty one.
pub(super) struct Body<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Body<'a> {
    pub(super) fn parse(body: &'a [u8], known: &[&str]) -> Result<Self, Problem> {
        let json = if body.trim_ascii().is_empty() { b"{}" } else { body };
        let mut parser = serde_json::Deserializer::from_slice(json);
        let members = parser.deserialize_map(Members).and_then(|members| parser.end().map(|()| members));
        let mut fields = BTreeMap::new();
        for (field, value) in members.map_err(|_| Problem::malformed("body", "is not a JSON object"))? {
            if !known.contains(&field.as_str()) {
                return Err(Problem::malformed(&field, format!("is not one of the fields: {}", known.join(", "))));
            }
            if fields.contains_key(&field) {
                return Err(Problem::malformed(&field, "is given twice"));
            }
            fields.insert(field, value);
        }
        Ok(Self(fields))
    }

    fn raw(&self, field: &str) -> Option<&RawValue> {
        self.0.get(field).copied().filter(|value| value.get() != "null")
    }

    pub(super) fn value<T: DeserializeOwned>(&self, field: &str, form: &str) -> Result<Option<T>, Problem> {
        let read = |raw: &RawValue| {
            serde_json::from_str(raw.get()).map_err(|_| Problem::malformed(field, format!("must be {form}")))
        };
        self.raw(field).map(read).transpose()
    }

    pub(super) fn word<T: FromStr<Err: Display>>(&self, field: &str) -> Result<Option<T>, Problem> {
        self.value::<String>(field, "a string")?.map(|text| parsed(field, &text)).transpose()
    }

    /// `None` if there is neither an amount nor a currency.
    pub(super) fn terms(&self, default_currency: Option<Currency>) -> Result<Option<Terms>, Problem> {
        let amount =
            self.raw("amount").map(Amount::from_json).transpose().map_err(|it| Problem::malformed("amount", it))?;
        let (amount, currency) = match (amount, self.word("currency")?) {
            (None, None) => return Ok(None),
            (None, Some(_)) => return Err(Problem::malformed("amount", "is missing")),
            (Some(amount), currency) => (amount, currency.or(default_currency)),
        };
        let currency = currency.ok_or_else(|| Problem::malformed("currency", "is missing"))?;
        Terms::new(amount, currency).map(Some).map_err(|problem| Problem::Unprocessable("amount", problem.to_string()))
    }

    pub(super) fn operator(&self) -> Result<Operator, Problem> {
        let by = self.word::<String>("by")?.filter(|by| !by.trim().is_empty());
        let by = by.ok_or_else(|| Problem::malformed("by", "is missing: say who is acting"))?;
        let mut operator = Operator::new(&by, &self.word::<String>("note")?.unwrap_or_default());
        if let Some(fulfil) = self.value("fulfil", "true or false")? {
            operator = operator.fulfilling(fulfil);
        }
        Ok(match self.word::<String>("hold")? {
            Some(id) => operator.on_hold(&id),
            None => operator,
        })
    }

    pub(super) fn flag(&self, field: &str) -> Result<bool, Problem> {
        Ok(self.value(field, "true or false")?.unwrap_or_default())
    }
}

fn flag(field: &str, text: &str) -> Result<bool, Problem> {
    text.parse().map_err(|_| Problem::malformed(field, "must be true or false"))
}

/// `filters` are those that the route has.
pub(super) fn listing(query: &str, filters: &[&str]) -> Result<(Filter, Option<Cursor>, usize), Problem> {
    let (mut filter, mut cursor, mut limit) = (Filter::default(), None, PAGE_DEFAULT);
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let unknown = || Problem::malformed(&name, "is not a parameter of this route");
        match &*name {
            other if !filters.contains(&other) && !["cursor", "limit"].contains(&other) => return Err(unknown()),
            "held" => filter.held = flag("held", &value)?,
            "ignored" => filter.ignored = flag("ignored", &value)?,
            "provider" => filter.provider = Some(value.into_owned()),
            "status" => filter.status = Some(parsed("status", &value)?),
            "reason" => filter.reason = Some(parsed("reason", &value)?),
            "since" => filter.since = Some(parsed("since", &value)?),
            "until" => filter.until = Some(parsed("until", &value)?),
            "cursor" => cursor = Some(parsed("cursor", &value)?),
            "limit" => {
                let given = value.parse().ok().filter(|limit| (1..=PAGE_MAX).contains(limit));
                limit = given.ok_or_else(|| Problem::malformed("limit", format!("must be from 1 to {PAGE_MAX}")))?;
            }
            _ => return Err(unknown()),
        }
    }
    Ok((filter, cursor, limit))
}
