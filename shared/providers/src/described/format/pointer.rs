//! Where a value is: a JSON pointer into a body, or the name of a header or of a query parameter.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use super::{Expected, Node};

/// What a pointer can be read against.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    /// The webhook's body, the payment, or one row.
    pub(crate) here: &'a Node,
    /// Beside a refund or a dispute: its payment.
    pub(crate) payment: &'a Node,
    /// Beside a row of a payment's own list: the reply that it is in.
    pub(crate) reply: &'a Node,
    /// By their names in lower case.
    pub(crate) headers: &'a Node,
    pub(crate) query: &'a Node,
    pub(crate) reference_key: &'a str,
    pub(crate) variables: &'a Variables,
}

/// What stands in for `{id}` and its like.
pub(crate) type Variables = BTreeMap<&'static str, String>;

static ABSENT: Node = Node::Absent;
static NO_VARIABLES: Variables = Variables::new();

impl<'a> Scope<'a> {
    pub(crate) fn of(here: &'a Node) -> Self {
        Self {
            here,
            payment: &ABSENT,
            reply: &ABSENT,
            headers: &ABSENT,
            query: &ABSENT,
            reference_key: "",
            variables: &NO_VARIABLES,
        }
    }

    pub(crate) fn at(self, here: &'a Node) -> Self {
        Self { here, ..self }
    }

    /// The same, inside the object that a reply wraps its subject in.
    pub(crate) fn inside(self, root: Option<&Pointer>) -> Self {
        root.map_or(self, |root| self.at(root.nodes(self).first().copied().unwrap_or(&ABSENT)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Source {
    Here,
    Payment,
    Reply,
    Header,
    Query,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pointer {
    pub(crate) source: Source,
    /// A JSON pointer, or the name of the header or the parameter.
    pub(crate) path: String,
}

impl TryFrom<String> for Pointer {
    type Error = Expected;

    fn try_from(text: String) -> Result<Self, Expected> {
        let (source, path) = match text.split_once(':') {
            _ if text.starts_with('/') => (Source::Here, text.clone()),
            Some(("payment", path)) if path.starts_with('/') => (Source::Payment, path.to_owned()),
            Some(("reply", path)) if path.starts_with('/') => (Source::Reply, path.to_owned()),
            Some(("header", name)) if !name.trim().is_empty() => (Source::Header, name.trim().to_ascii_lowercase()),
            Some(("query", name)) if !name.trim().is_empty() => (Source::Query, name.trim().to_owned()),
            _ => return Err(Expected("a pointer, like /data/id, header:X-Name or query:name")),
        };
        Ok(Self { source, path })
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.source {
            Source::Here => "",
            Source::Payment => "payment:",
            Source::Reply => "reply:",
            Source::Header => "header:",
            Source::Query => "query:",
        };
        write!(f, "{prefix}{}", self.path)
    }
}

impl Pointer {
    /// All that it reaches. Only the steps `*` and `field=value` reach more than one.
    pub(crate) fn nodes<'a>(&self, scope: Scope<'a>) -> Vec<&'a Node> {
        let root = match self.source {
            Source::Here => scope.here,
            Source::Payment => scope.payment,
            Source::Reply => scope.reply,
            Source::Header => return scope.headers.child(&self.path).into_iter().collect(),
            Source::Query => return scope.query.child(&self.path).into_iter().collect(),
        };
        let mut nodes = vec![root];
        for step in self.path.split('/').skip(1).filter(|step| !step.is_empty()) {
            nodes = nodes.into_iter().flat_map(|node| take_step(node, step, scope.reference_key)).collect();
        }
        nodes
    }

    pub(crate) fn text<'a>(&self, scope: Scope<'a>) -> Option<&'a str> {
        self.nodes(scope).into_iter().find_map(Node::as_text)
    }

    /// The items of the lists that it reaches, or else the values themselves. Where a payment can have only one
    /// dispute, that is an object and no list.
    pub(crate) fn items<'a>(&self, scope: Scope<'a>) -> Vec<&'a Node> {
        self.rows(scope).unwrap_or_else(|| self.nodes(scope))
    }

    pub(crate) fn has_wildcard(&self) -> bool {
        self.path.split('/').any(|step| step == "*")
    }

    /// The items of the lists that it reaches. `None`: it reaches no list.
    pub(crate) fn rows<'a>(&self, scope: Scope<'a>) -> Option<Vec<&'a Node>> {
        let nodes = self.nodes(scope);
        let has_list = nodes.iter().any(|node| matches!(node, Node::List(_)));
        has_list.then(|| nodes.into_iter().flat_map(Node::items).collect())
    }
}

fn take_step<'a>(node: &'a Node, step: &str, reference_key: &str) -> Vec<&'a Node> {
    match (step, step.split_once('=')) {
        ("*", _) => node.items().iter().collect(),
        ("{reference_key}", _) => node.child(reference_key).into_iter().collect(),
        (_, Some((field, value))) if matches!(node, Node::List(_)) => {
            node.items().iter().filter(|item| item.child(field).and_then(Node::as_text) == Some(value)).collect()
        }
        _ => node.child(&step.replace("~1", "/").replace("~0", "~")).into_iter().collect(),
    }
}
