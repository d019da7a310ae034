//! A body as a tree. Every value keeps its spelling, so no amount becomes a float.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::json::Flaw;

/// What lies deeper reads as absent. It bounds the work that one body can cause.
const DEPTH_MAX: usize = 24;

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub(crate) enum Node {
    /// Also `null` and `""`.
    #[default]
    Absent,
    /// A string, or the spelling of a number or a boolean.
    Text(String),
    List(Vec<Node>),
    Object(BTreeMap<String, Node>),
}

impl Node {
    pub(crate) fn from_json(body: &[u8]) -> Result<Self, Flaw> {
        let raw = serde_json::from_slice(body).map_err(|_| Flaw::Malformed("the body is not JSON".to_owned()))?;
        Ok(Self::from_raw(raw, 0))
    }

    pub(crate) fn from_form(body: &[u8]) -> Self {
        Self::from_pairs(form_urlencoded::parse(body).into_owned())
    }

    pub(crate) fn from_pairs(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        Self::Object(pairs.into_iter().map(|(name, value)| (name, Self::from_text(value))).collect())
    }

    fn from_text(text: String) -> Self {
        if text.is_empty() { Self::Absent } else { Self::Text(text) }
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
            Some(b'"') => Self::from_text(serde_json::from_str(json).unwrap_or_default()),
            _ => Self::Text(json.to_owned()),
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// An object's field, or a list's item by its place.
    pub(crate) fn child(&self, name: &str) -> Option<&Self> {
        let child = match self {
            Self::Object(fields) => fields.get(name),
            Self::List(items) => items.get(name.parse::<usize>().ok()?),
            Self::Absent | Self::Text(_) => None,
        };
        child.filter(|child| **child != Self::Absent)
    }

    /// Nothing, unless it is a list.
    pub(crate) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }
}
