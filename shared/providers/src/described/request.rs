//! A webhook as a description sees it: its body, its headers and its query, and the rule that fits it.

use std::collections::BTreeMap;

use paylatch_core::{Incoming, Stored};

use super::format::{BodyFormat, Description, EventRule, Node, Pointer, Scope, Source};
use crate::json::Flaw;

const CONTENT_TYPE: &str = "content-type";
const FORM: &str = "application/x-www-form-urlencoded";

pub(super) struct Request {
    body: Node,
    /// Why the body reads as empty, if it does.
    pub(super) flaw: Option<Flaw>,
    headers: Node,
    query: Node,
}

impl Request {
    pub(super) fn received(description: &Description, incoming: &Incoming) -> Self {
        // A header that comes twice reads as API Gateway joins it.
        let joined = |name: &http::HeaderName| {
            let values = incoming.headers.get_all(name).iter().filter_map(|value| value.to_str().ok());
            (name.as_str().to_owned(), values.collect::<Vec<_>>().join(","))
        };
        let headers = Node::from_pairs(incoming.headers.keys().map(joined));
        Self::new(description, &incoming.body, headers, Node::from_form(incoming.query.as_bytes()))
    }

    pub(super) fn stored(description: &Description, stored: Stored<'_>) -> Self {
        let kept = |prefix: &str| {
            let of_prefix =
                |(name, value): (&String, &String)| Some((name.strip_prefix(prefix)?.to_owned(), value.clone()));
            Node::from_pairs(stored.context.iter().filter_map(of_prefix))
        };
        Self::new(description, stored.body, kept("header:"), kept("query:"))
    }

    fn new(description: &Description, body: &[u8], headers: Node, query: Node) -> Self {
        let content_type = headers.child(CONTENT_TYPE).and_then(Node::as_text).unwrap_or_default().to_ascii_lowercase();
        let parsed = match description.webhook.format {
            BodyFormat::Form => Ok(Node::from_form(body)),
            BodyFormat::ByContentType if content_type.starts_with(FORM) => Ok(Node::from_form(body)),
            BodyFormat::Json | BodyFormat::ByContentType => Node::from_json(body),
        };
        match parsed {
            Ok(body) => Self { body, flaw: None, headers, query },
            Err(flaw) => Self { body: Node::Absent, flaw: Some(flaw), headers, query },
        }
    }

    pub(super) fn scope<'a>(&'a self, reference_key: &'a str) -> Scope<'a> {
        Scope { headers: &self.headers, query: &self.query, reference_key, ..Scope::of(&self.body) }
    }

    /// The headers and parameters that the consumer will need. `safety` sees to it that no credential is among them.
    pub(super) fn context(&self, description: &Description) -> BTreeMap<String, &str> {
        let content_type = Pointer { source: Source::Header, path: CONTENT_TYPE.to_owned() };
        let content_type = (description.webhook.format == BodyFormat::ByContentType).then_some(&content_type);
        let read = description.webhook.pointers().chain(description.events.iter().flat_map(EventRule::pointers));
        let outside_body = read.chain(content_type).filter(|pointer| pointer.source != Source::Here);
        outside_body.filter_map(|pointer| Some((pointer.to_string(), pointer.text(self.scope(""))?))).collect()
    }
}

/// What the rules make of an event.
#[derive(Clone, Copy)]
pub(super) enum Fit<'a> {
    /// This rule, at this place among them.
    Rule(usize, &'a EventRule),
    /// Rules have its type, and none has a `when` that holds.
    NoCase,
    UnknownType,
}

impl Description {
    pub(super) fn fit(&self, scope: Scope<'_>) -> Fit<'_> {
        let event = self.webhook.event.text(scope).unwrap_or_default();
        let has_type = |(_, rule): &(usize, &EventRule)| rule.types.iter().any(|it| it.matches(event, scope));
        let mut rules = self.events.iter().enumerate().filter(has_type).peekable();
        if rules.peek().is_none() {
            return Fit::UnknownType;
        }
        rules.find(|(_, rule)| rule.when.allows(scope)).map_or(Fit::NoCase, |(place, rule)| Fit::Rule(place, rule))
    }
}
