//! A provider's JSON as a tree. Every value keeps its spelling, so no amount becomes a float.
//!
//! Unknown fields are passed over, `null` and `""` count as absent, and an error names a field and never its value.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use paylatch_core::{Amount, Currency, Details, Kind, LookupError, Observation, PaymentId, Reading, Timestamp};
use serde_json::value::RawValue;

const QUOTED_CHARS_MAX: usize = 40;
/// What lies deeper reads as absent. It bounds the work that one body can cause.
const DEPTH_MAX: usize = 24;

/// What is wrong with a body.
#[derive(Debug)]
pub(crate) enum Flaw {
    Malformed(String),
    /// It is well formed, and uses a word that this release does not know.
    Unknown(String),
}

impl Flaw {
    pub(crate) fn missing(field: &str) -> Self {
        Self::Malformed(format!("{field} is missing"))
    }

    pub(crate) fn unknown(what: &str, word: &str) -> Self {
        Self::Unknown(format!("the {what} {:?} is unknown", word.chars().take(QUOTED_CHARS_MAX).collect::<String>()))
    }

    fn of(field: &str, problem: impl Display) -> Self {
        Self::Malformed(format!("{field} {problem}"))
    }

    pub(crate) fn text(&self) -> &str {
        let (Self::Malformed(why) | Self::Unknown(why)) = self;
        why
    }

    pub(crate) fn reading(self, kind: Kind) -> Reading {
        Reading::Unreadable(kind, self.text().to_owned())
    }
}

impl From<Flaw> for LookupError {
    fn from(flaw: Flaw) -> Self {
        match flaw {
            Flaw::Malformed(why) => Self::Failed(format!("in the reply, {why}"), None),
            Flaw::Unknown(why) => Self::Unreadable(why),
        }
    }
}

pub(crate) fn claim(id: PaymentId, seen: Observation) -> Reading {
    Reading::Claim(id, Box::new(seen))
}

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub(crate) enum Node {
    /// Also `null` and `""`.
    #[default]
    Absent,
    /// A string, or the spelling of a number or a boolean.
    Text(String),
    /// A string that holds an object, which is how some providers hand metadata back. It reads as either.
    Quoted(String, Box<Node>),
    List(Vec<Node>),
    Object(BTreeMap<String, Node>),
}

impl Node {
    pub(crate) fn from_json(body: &[u8]) -> Result<Self, Flaw> {
        let raw = serde_json::from_slice(body).map_err(|_| Flaw::of("the body", "is not JSON"))?;
        Ok(Self::from_raw(raw, 0))
    }

    /// For a body that has to be an object.
    pub(crate) fn parse(body: &[u8]) -> Result<Self, Flaw> {
        let object = Self::from_json(body).ok().filter(|node| matches!(node, Self::Object(_)));
        object.ok_or_else(|| Flaw::of("the body", "is not a JSON object"))
    }

    /// For the receiver, which stores what it cannot read.
    pub(crate) fn or_empty(body: &[u8]) -> Self {
        Self::parse(body).unwrap_or_default()
    }

    pub(crate) fn from_form(body: &[u8]) -> Self {
        Self::from_pairs(form_urlencoded::parse(body).into_owned())
    }

    pub(crate) fn from_pairs(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        Self::Object(pairs.into_iter().map(|(name, value)| (name, Self::from_text(value, 0))).collect())
    }

    /// The values at JSON pointers, under the names given.
    pub(crate) fn pointed(body: &[u8], pointers: &[(&str, &str)]) -> Result<Self, Flaw> {
        let root = Self::from_json(body)?;
        Ok(Self::Object(
            pointers.iter().map(|(name, pointer)| ((*name).to_owned(), root.at(pointer).clone())).collect(),
        ))
    }

    fn from_text(text: String, depth: usize) -> Self {
        match text.starts_with('{').then(|| serde_json::from_str(&text).ok()).flatten() {
            Some(inner) => Self::Quoted(text.clone(), Box::new(Self::from_raw(inner, depth + 1))),
            None if text.is_empty() => Self::Absent,
            None => Self::Text(text),
        }
    }

    fn from_raw(raw: &RawValue, depth: usize) -> Self {
        let json = raw.get();
        let inner = |raw| Self::from_raw(raw, depth + 1);
        match json.as_bytes().first() {
            _ if depth > DEPTH_MAX || json == "null" => Self::Absent,
            Some(b'{') => {
                let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
                Self::Object(fields.into_iter().map(|(name, raw)| (name, inner(raw))).collect())
            }
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
                Self::List(items.into_iter().map(inner).collect())
            }
            Some(b'"') => Self::from_text(serde_json::from_str(json).unwrap_or_default(), depth),
            _ => Self::Text(json.to_owned()),
        }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) | Self::Quoted(text, _) = self { Some(text) } else { None }
    }

    /// Nothing, unless it is a list.
    pub(crate) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// An object's field, or a list's item by its place.
    pub(crate) fn child(&self, name: &str) -> Option<&Self> {
        let child = match self {
            Self::Object(fields) => fields.get(name),
            Self::Quoted(_, inner) => inner.child(name),
            Self::List(items) => items.get(name.parse::<usize>().ok()?),
            Self::Absent | Self::Text(_) => None,
        };
        child.filter(|child| **child != Self::Absent)
    }

    /// The same, or else a node in which everything is absent.
    pub(crate) fn object(&self, name: &str) -> &Self {
        self.child(name).unwrap_or(&Self::Absent)
    }

    /// What a JSON pointer reaches.
    pub(crate) fn at(&self, pointer: &str) -> &Self {
        pointer.split('/').skip(1).fold(self, |node, step| node.object(&step.replace("~1", "/").replace("~0", "~")))
    }

    pub(crate) fn objects(&self, name: &str) -> Result<&[Self], Flaw> {
        match self.object(name) {
            Self::Absent => Ok(&[]),
            Self::List(items) if items.iter().all(|item| matches!(item, Self::Object(_))) => Ok(items),
            _ => Err(Flaw::of(name, "is not a list of objects")),
        }
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.child(name)?.as_text().map(str::to_owned)
    }

    /// Empty if it is absent.
    pub(crate) fn word(&self, name: &str) -> String {
        self.text(name).unwrap_or_default()
    }

    pub(crate) fn flag(&self, name: &str) -> Option<bool> {
        self.text(name)?.parse().ok()
    }

    pub(crate) fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Flaw> {
        let parse = |_| match self.text(name) {
            Some(text) => text.parse().map_err(|problem| Flaw::of(name, problem)),
            None => Err(Flaw::of(name, "is neither text nor a number")),
        };
        self.child(name).map(parse).transpose()
    }

    pub(crate) fn required<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T, Flaw> {
        self.optional(name)?.ok_or_else(|| Flaw::missing(name))
    }

    /// A time in RFC 3339. A time only describes a payment, so one that cannot be read is left out.
    pub(crate) fn time(&self, name: &str) -> Option<Timestamp> {
        self.text(name)?.parse().ok()
    }

    /// A time in seconds since 1970, where zero means none.
    pub(crate) fn unix_time(&self, name: &str) -> Option<Timestamp> {
        let seconds: u64 = self.text(name)?.parse().ok().filter(|seconds| *seconds > 0)?;
        Some(Timestamp::from_millis(seconds.saturating_mul(1000)))
    }

    /// A list of strings or numbers, as they are spelt.
    pub(crate) fn texts(&self, name: &str) -> Vec<String> {
        self.object(name).items().iter().filter_map(Self::as_text).map(str::to_owned).collect()
    }

    /// An amount that is sent as a count of minor units.
    pub(crate) fn minor_units(&self, name: &str, decimals: u32) -> Result<Option<Amount>, Flaw> {
        let count = self.optional::<u64>(name).map_err(|_| Flaw::of(name, "is not a whole number of minor units"))?;
        count
            .map(|count| Amount::from_minor_units(count, decimals).map_err(|problem| Flaw::of(name, problem)))
            .transpose()
    }

    /// The same where it may be negative: its size, and whether it is. `None` if it cannot be read.
    pub(crate) fn signed_minor_units(&self, name: &str, decimals: u32) -> Option<(Amount, bool)> {
        let count: i64 = self.optional(name).ok()??;
        Some((Amount::from_minor_units(count.unsigned_abs(), decimals).ok()?, count < 0))
    }

    /// These fields as text, with `null` for the absent, which removes an earlier event's value.
    pub(crate) fn details(&self, names: &[&str]) -> Details {
        names.iter().map(|name| ((*name).to_owned(), self.text(name).into())).collect()
    }
}

/// A currency's decimals at a provider: its own exception, or else ISO 4217. An unknown currency is never guessed.
pub(crate) fn decimals(currency: &Currency, exceptions: &[(u32, &[&str])]) -> Result<u32, Flaw> {
    let exception = exceptions.iter().find(|(_, codes)| codes.contains(&currency.as_str()));
    let decimals = exception.map(|(decimals, _)| *decimals).or_else(|| currency.iso_decimals());
    decimals.ok_or_else(|| Flaw::unknown("currency", currency.as_str()))
}
