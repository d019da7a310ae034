//! A place in several lists that are read one after the other, as the text that a page's `next` holds.

use paylatch_core::{ListEntry, Listed, LookupError, Observation, PaymentId};

use crate::json::{Flaw, Node};

/// Which list, and where in it.
pub(crate) struct Place<'a> {
    lists: &'a [&'static str],
    index: usize,
    /// Empty at a list's start.
    pub(crate) within: &'a str,
}

impl<'a> Place<'a> {
    /// A page that names none of `lists`, as one from another release may, starts them again.
    pub(crate) fn of(page: Option<&'a str>, lists: &'a [&'static str]) -> Self {
        let (name, within) = page.and_then(|page| page.split_once(' ')).unwrap_or_default();
        match lists.iter().position(|list| *list == name) {
            Some(index) => Self { lists, index, within },
            None => Self { lists, index: 0, within: "" },
        }
    }

    pub(crate) fn list(&self) -> &'static str {
        self.lists[self.index]
    }

    /// The page that goes on at that place in this list, or else starts the next.
    pub(crate) fn next(&self, within: Option<String>) -> Option<String> {
        match within {
            Some(within) => Some(format!("{} {within}", self.list())),
            None => self.lists.get(self.index + 1).map(|list| format!("{list} ")),
        }
    }
}

/// Asks for a page of `size` rows, and for ever fewer while the reply is too large. Also gives the size that fitted.
pub(crate) async fn page_that_fits<Reply: Future<Output = Result<Node, LookupError>>>(
    mut size: usize,
    get: impl Fn(usize) -> Reply,
) -> Result<(Node, usize), LookupError> {
    loop {
        match get(size).await {
            Err(LookupError::TooLarge) if size > 1 => size = size.div_ceil(10),
            answer => return answer.map(|page| (page, size)),
        }
    }
}

/// A reply that lacks its list must not pass for an empty one.
pub(crate) fn rows<'a>(reply: &'a Node, field: &str) -> Result<&'a [Node], Flaw> {
    reply.child(field).ok_or_else(|| Flaw::missing(field))?;
    reply.objects(field)
}

/// A row that cannot be read says only that something changed. Its lookup then holds it, with the cause.
pub(crate) fn whole(id: PaymentId, seen: Result<Observation, Flaw>) -> Listed {
    Listed::new(id, ListEntry::Whole(Box::new(seen.unwrap_or_default())))
}

/// A provider that passes over the parameter for the page gives the first page every time. Going on would never end,
/// and stopping would miss the rest.
pub(crate) fn repeated_page() -> LookupError {
    LookupError::Failed("the list gives the same page again, so its paging does not work".to_owned(), None)
}
