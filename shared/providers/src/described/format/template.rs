//! Text with places in braces: a path to call, a message that is signed, or a value to compare with.

use serde::Deserialize;

use super::{Expected, Pointer, Scope};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Template(pub(crate) Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    Text(String),
    /// Such as `{id}`. Which there are depends on where the template stands.
    Variable(String),
    At(Pointer),
}

impl TryFrom<String> for Template {
    type Error = Expected;

    fn try_from(text: String) -> Result<Self, Expected> {
        let mut parts = text.split('{');
        let mut pieces = vec![Piece::Text(parts.next().unwrap_or_default().to_owned())];
        for part in parts {
            let (name, after) = part.split_once('}').ok_or(Expected("text in which each { has its }"))?;
            let is_a_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            pieces.push(if is_a_word {
                Piece::Variable(name.to_owned())
            } else {
                Piece::At(name.to_owned().try_into()?)
            });
            pieces.push(Piece::Text(after.to_owned()));
        }
        Ok(Self(pieces))
    }
}

impl Template {
    /// `None`: one of its places has no value. `escape` is given each value, and none of the template's own text.
    pub(crate) fn fill(&self, scope: Scope<'_>, escape: impl Fn(&str) -> Option<String>) -> Option<String> {
        let fill = |piece: &Piece| match piece {
            Piece::Text(text) => Some(text.clone()),
            Piece::Variable(name) => escape(scope.variables.get(name.as_str())?),
            Piece::At(pointer) => escape(pointer.text(scope)?),
        };
        self.0.iter().map(fill).collect()
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| if let Piece::Variable(name) = piece { Some(name.as_str()) } else { None })
    }

    pub(crate) fn has(&self, variable: &str) -> bool {
        self.variables().any(|name| name == variable)
    }

    pub(crate) fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        self.0.iter().filter_map(|piece| if let Piece::At(pointer) = piece { Some(pointer) } else { None })
    }

    pub(crate) fn has_place_before_query(&self) -> bool {
        self.0.len() > 1 && !self.start().contains('?')
    }

    /// The text before its first place.
    pub(crate) fn start(&self) -> &str {
        if let Some(Piece::Text(text)) = self.0.first() { text } else { "" }
    }
}
