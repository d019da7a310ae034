//! Tests on a body, such as `{ "/status" = "paid", "/captured" = true }`, and statuses that are told apart by them.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Expected, Many, Node, Pointer, Scope, Template};
use crate::json::Flaw;

/// Tables, of which one has to hold in all of its keys. With no table, it never holds.
pub(crate) type Condition = Many<BTreeMap<Pointer, Many<Test>>>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    Is(Pattern),
    Not(Many<Pattern>),
}

/// A text, in which one `*` stands for anything. `""` matches what is absent, and `"*"` whatever is there.
///
/// It is cut at the `*` before any place is filled in, so a `*` in a provider's data is only itself.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern {
    start: Template,
    end: Option<Template>,
}

impl TryFrom<String> for Pattern {
    type Error = Expected;

    fn try_from(text: String) -> Result<Self, Expected> {
        let Some((start, end)) = text.split_once('*') else { return Ok(Self { start: text.try_into()?, end: None }) };
        if end.contains('*') {
            return Err(Expected("a text with at most one *"));
        }
        Ok(Self { start: start.to_owned().try_into()?, end: Some(end.to_owned().try_into()?) })
    }
}

impl Pattern {
    pub(crate) fn matches(&self, text: &str, scope: Scope<'_>) -> bool {
        let fill = |template: &Template| template.fill(scope, |value| Some(value.to_owned()));
        let Some(rest) = fill(&self.start).and_then(|start| text.strip_prefix(&start)) else { return false };
        match &self.end {
            None => rest.is_empty(),
            Some(end) => !text.is_empty() && fill(end).is_some_and(|end| rest.ends_with(&end)),
        }
    }

    /// Whether it matches every text that `other` does.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let any_text = other.end.as_ref().map(|end| format!("\0{}", end.start())).unwrap_or_default();
        self.matches(&format!("{}{any_text}", other.start.start()), Scope::of(&Node::Absent))
    }

    fn matches_at(&self, pointer: &Pointer, scope: Scope<'_>) -> bool {
        let nodes = pointer.nodes(scope);
        // An object or a list is there, and equal to no text.
        let mut texts = nodes.iter().map(|node| node.as_text().unwrap_or("{…}"));
        if nodes.is_empty() { self.matches("", scope) } else { texts.any(|text| self.matches(text, scope)) }
    }
}

impl Test {
    fn holds(&self, pointer: &Pointer, scope: Scope<'_>) -> bool {
        match self {
            Self::Is(pattern) => pattern.matches_at(pointer, scope),
            Self::Not(patterns) => !patterns.iter().any(|pattern| pattern.matches_at(pointer, scope)),
        }
    }

    fn patterns(&self) -> &[Pattern] {
        match self {
            Self::Is(pattern) => std::slice::from_ref(pattern),
            Self::Not(patterns) => patterns,
        }
    }
}

impl<'de> Deserialize<'de> for Test {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TestVisitor)
    }
}

struct TestVisitor;

impl<'de> Visitor<'de> for TestVisitor {
    type Value = Test;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a value, a list of values, or { not = … }")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Test, E> {
        text.to_owned().try_into().map(Test::Is).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Test, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Negation {
            not: Many<Pattern>,
        }
        Ok(Test::Not(Negation::deserialize(MapAccessDeserializer::new(map))?.not))
    }
}

impl Condition {
    pub(crate) fn holds(&self, scope: Scope<'_>) -> bool {
        let passes = |(pointer, tests): (&Pointer, &Many<Test>)| tests.iter().any(|test| test.holds(pointer, scope));
        self.iter().any(|table| table.iter().all(passes))
    }

    /// For a condition that narrows something, and so holds when it is left out.
    pub(crate) fn allows(&self, scope: Scope<'_>) -> bool {
        self.is_empty() || self.holds(scope)
    }

    pub(crate) fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        self.iter().flat_map(BTreeMap::keys).chain(self.templates().flat_map(Template::pointers))
    }

    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        let tests = self.iter().flat_map(BTreeMap::values).flat_map(|tests| tests.iter());
        tests.flat_map(Test::patterns).flat_map(|pattern| [&pattern.start].into_iter().chain(&pattern.end))
    }
}

/// Each of our statuses, with the condition under which an object has it.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct Statuses<S: Ord>(pub(crate) BTreeMap<S, Condition>);

impl<S: Ord> Default for Statuses<S> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<S: Ord + Copy> Statuses<S> {
    /// Exactly one has to fit. Anything else is a case that the description did not foresee, and is never guessed at.
    pub(crate) fn of(&self, what: &str, scope: Scope<'_>) -> Result<S, Flaw> {
        let mut fitting = self.0.iter().filter(|(_, condition)| condition.holds(scope)).map(|(status, _)| *status);
        match (fitting.next(), fitting.next()) {
            (Some(status), None) => Ok(status),
            (None, _) => Err(Flaw::unknown(what, &self.words(scope))),
            (Some(_), Some(_)) => Err(Flaw::Unknown(format!("more than one {what} fits {:.80?}", self.words(scope)))),
        }
    }

    pub(crate) fn pointers(&self) -> BTreeSet<&Pointer> {
        self.0.values().flat_map(Condition::pointers).collect()
    }

    /// What the object has in the fields that decide its status.
    pub(crate) fn words(&self, scope: Scope<'_>) -> String {
        // The field that most statuses look at is the status proper, so it comes first.
        let uses =
            |pointer: &Pointer| self.0.values().flat_map(Condition::pointers).filter(|it| *it == pointer).count();
        let mut pointers: Vec<_> = self.pointers().into_iter().collect();
        pointers.sort_by_key(|pointer| std::cmp::Reverse(uses(pointer)));
        pointers.into_iter().filter_map(|pointer| pointer.text(scope)).collect::<Vec<_>>().join(", ")
    }
}
