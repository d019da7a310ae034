//! A value that is read from the first of several places that has one.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Expected, Node, Pointer, Scope};

/// One value, or a list of them. A number or a boolean stands for its spelling.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Many<T>(Vec<T>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> From<T> for Many<T> {
    fn from(one: T) -> Self {
        Self(vec![one])
    }
}

impl<T> Deref for Many<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// serde's `untagged` would do the same, and lose both the key and the cause of an error.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrList(PhantomData)).map(Self)
    }
}

struct OneOrList<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrList<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or a list of values")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(text.into_deserializer())?])
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Vec<T>, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Vec<T>, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Vec<T>, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
        Ok(vec![T::deserialize(MapAccessDeserializer::new(map))?])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        let items = Vec::<Many<T>>::deserialize(SeqAccessDeserializer::new(items))?;
        Ok(items.into_iter().flat_map(|item| item.0).collect())
    }
}

/// With no place, it never has a value.
pub(crate) type Field = Many<Place>;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Place {
    At(Pointer),
    /// The last segment of the URL that is there, for a provider that names a payment only by a link to it.
    EndOfUrl(Pointer),
    Fixed(String),
}

const END_OF_URL: &str = "end-of-url:";
const FIXED: &str = "fixed:";

impl TryFrom<String> for Place {
    type Error = Expected;

    /// A fixed value has to say so, or a pointer that lacks its slash would pass for one.
    fn try_from(text: String) -> Result<Self, Expected> {
        let pointer = |text: &str| {
            let expected = Expected("a pointer, like /data/id, header:X-Name or query:name, or a value like fixed:BRL");
            Pointer::try_from(text.to_owned()).map_err(|_| expected)
        };
        match (text.strip_prefix(FIXED), text.strip_prefix(END_OF_URL)) {
            (Some(value), _) => Ok(Self::Fixed(value.to_owned())),
            (_, Some(url)) => pointer(url).map(Self::EndOfUrl),
            (None, None) => pointer(&text).map(Self::At),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(pointer) => pointer.fmt(f),
            Self::EndOfUrl(pointer) => write!(f, "{END_OF_URL}{pointer}"),
            Self::Fixed(value) => write!(f, "{FIXED}{value}"),
        }
    }
}

impl Place {
    pub(crate) fn text<'a>(&'a self, scope: Scope<'a>) -> Option<&'a str> {
        self.texts(scope).into_iter().next()
    }

    pub(crate) fn texts<'a>(&'a self, scope: Scope<'a>) -> Vec<&'a str> {
        let at = |pointer: &Pointer| pointer.nodes(scope).into_iter().filter_map(Node::as_text);
        let mut texts: Vec<_> = match self {
            Self::At(pointer) => at(pointer).collect(),
            Self::EndOfUrl(pointer) => {
                at(pointer).filter_map(|url| url.split(['?', '#']).next()?.rsplit('/').next()).collect()
            }
            Self::Fixed(value) => vec![value.as_str()],
        };
        texts.retain(|text| !text.is_empty());
        texts.dedup();
        texts
    }
}

impl Field {
    pub(crate) fn text<'a>(&'a self, scope: Scope<'a>) -> Option<&'a str> {
        self.iter().find_map(|place| place.text(scope))
    }

    pub(crate) fn owned(&self, scope: Scope<'_>) -> Option<String> {
        self.text(scope).map(str::to_owned)
    }

    /// This one, unless it names no place.
    pub(crate) fn or<'a>(&'a self, default: &'a Self) -> &'a Self {
        if self.is_empty() { default } else { self }
    }

    pub(crate) fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        self.iter().filter_map(|place| match place {
            Place::At(pointer) | Place::EndOfUrl(pointer) => Some(pointer),
            Place::Fixed(_) => None,
        })
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Place::to_string).collect::<Vec<_>>().join(" or "))
    }
}
