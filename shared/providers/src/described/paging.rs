//! From one page of a list to the next. A place in a list is a short text, which is empty at its start.

use super::client::{parameter, with_query};
use super::format::{Node, Paging, PagingBy, Scope};

/// In lower case, and without their underscores and hyphens.
const USUAL_SIZE_PARAMETERS: [&str; 6] = ["limit", "count", "size", "pagesize", "perpage", "maxresults"];

impl Paging {
    /// The parameter by which the path asks for a number of rows, and that number.
    pub(super) fn size_in<'a>(&self, path: &'a str) -> Option<(&'a str, usize)> {
        let is_the_size = |name: &str| match &self.size_parameter {
            Some(own) => name == own,
            None => USUAL_SIZE_PARAMETERS.contains(&name.replace(['_', '-'], "").to_ascii_lowercase().as_str()),
        };
        let pairs = path.split_once('?')?.1.split('&').filter_map(|pair| pair.split_once('='));
        pairs.filter(|(name, _)| is_the_size(name)).find_map(|(name, size)| Some((name, size.parse().ok()?)))
    }

    pub(super) fn path_at(&self, path: &str, place: &str) -> String {
        match (self.by, &self.parameter) {
            _ if place.is_empty() => path.to_owned(),
            (PagingBy::Url, _) => with_query(path.split('?').next().unwrap_or(path), place),
            (_, name) => with_query(path, &parameter(name.as_deref().unwrap_or_default(), place)),
        }
    }

    /// `None`: that was the last page. `key_parameter` is left out of a URL, since a place is stored.
    pub(super) fn place_after(
        &self,
        place: &str,
        reply: Scope<'_>,
        rows: &[&Node],
        key_parameter: Option<&str>,
    ) -> Option<String> {
        // A short page need not be the last, since a provider may give fewer rows than it is asked for.
        if !self.more_when.allows(reply) {
            return None;
        }
        let next = match self.by {
            PagingBy::Cursor => self.next.owned(reply)?,
            PagingBy::Url => query_of(self.next.text(reply)?, key_parameter)?,
            _ if rows.is_empty() => return None,
            PagingBy::LastId => self.next.owned(reply.at(rows.last()?))?,
            PagingBy::Offset => place.parse::<usize>().unwrap_or(0).saturating_add(rows.len()).to_string(),
            PagingBy::Page => self.page_after(place, reply)?.to_string(),
        };
        // Some providers repeat the last cursor for as long as they are asked.
        (next != place).then_some(next)
    }

    /// Some providers give their last page again when they are asked for the one after it.
    pub(super) fn may_be_the_last(&self, rows: &[&Node]) -> bool {
        self.size.is_some_and(|size| rows.len() < size)
    }

    /// Where the description does not say how pages are counted, page 1 may be the first or the second. So it is read.
    pub(super) fn may_repeat_at(&self, place: &str) -> bool {
        self.by == PagingBy::Page && self.first.is_none() && place == "1"
    }

    fn page_after(&self, place: &str, reply: Scope<'_>) -> Option<usize> {
        let next = place.parse().unwrap_or(self.first.unwrap_or(0)).checked_add(1)?;
        let pages = self.pages.text(reply).and_then(|pages| pages.parse::<usize>().ok());
        pages.is_none_or(|pages| next < self.first.unwrap_or(1).saturating_add(pages) && pages > 1).then_some(next)
    }
}

/// The path, with this value in place of any that the parameter has.
pub(super) fn resized(path: &str, name: &str, size: usize) -> String {
    let (start, query) = path.split_once('?').unwrap_or((path, ""));
    let others = query.split('&').filter(|pair| !pair.is_empty() && pair.split('=').next() != Some(name));
    let path = others.fold(start.to_owned(), |path, pair| with_query(&path, pair));
    with_query(&path, &format!("{name}={size}"))
}

/// Only its query is used, under the list's own path, so whatever host a reply names is never called.
fn query_of(url: &str, key_parameter: Option<&str>) -> Option<String> {
    let (_, query) = url.split('#').next()?.split_once('?')?;
    let pairs = form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| Some(name.as_ref()) != key_parameter);
    Some(form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()).filter(|query| !query.is_empty())
}
