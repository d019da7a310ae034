//! Gathering one payment's refunds, or its disputes: from its own reply, from a list, or by their ids.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use paylatch_core::LookupError;

use super::client::{Calls, path};
use super::format::{Condition, Each, Field, Listing, Node, Scope};
use crate::lists::repeated_page;

const PAGES_MAX: usize = 10;
const CALLS_BY_ID_MAX: usize = 100;

/// Where the records are, and which of them are this payment's.
pub(super) struct Wanted<'a> {
    /// For a failure's message.
    pub(super) what: &'static str,
    pub(super) list: Option<&'a Listing>,
    pub(super) each: Option<&'a Each>,
    pub(super) id: &'a Field,
    pub(super) only: &'a Condition,
    /// Ids that webhooks and lists have given.
    pub(super) known_ids: &'a [String],
}

#[derive(Default)]
pub(super) struct Records {
    pub(super) rows: Vec<Node>,
    /// The provider showed all that it was asked for.
    pub(super) is_whole: bool,
}

pub(super) async fn gather(calls: Calls<'_>, wanted: &Wanted<'_>, payment: Scope<'_>) -> Result<Records, LookupError> {
    // A provider may pass over a filter that it does not know, and a webhook may name another payment's dispute. Where
    // each record is fetched, the list only gives ids, and may not say whose they are.
    let is_ours = |row: Scope<'_>| wanted.only.allows(row);
    let is_listed_as_ours = |row: Scope<'_>| wanted.each.is_some() || is_ours(row);
    let mut records = match wanted.list {
        Some(list) if list.when.allows(payment) => listed(calls, wanted.what, list, payment, is_listed_as_ours).await?,
        _ => Records { rows: Vec::new(), is_whole: true },
    };
    let Some(each) = wanted.each else {
        let mut ids = BTreeSet::new();
        if !records.rows.iter().filter_map(|row| wanted.id.text(payment.at(row))).all(|id| ids.insert(id)) {
            return Err(LookupError::Failed(format!("{} changed while their pages were read", wanted.what), None));
        }
        return Ok(records);
    };
    let listed_ids = records.rows.iter().filter_map(|row| wanted.id.text(payment.at(row)));
    let own_ids = each.ids.iter().flat_map(|ids| ids.items(payment)).filter_map(Node::as_text);
    let ids: BTreeSet<_> = listed_ids.chain(own_ids).chain(wanted.known_ids.iter().map(String::as_str)).collect();
    if ids.len() > CALLS_BY_ID_MAX {
        return Err(LookupError::Unreadable(format!("the payment has over {CALLS_BY_ID_MAX} refunds or disputes")));
    }
    let found = try_join_all(ids.iter().map(|id| by_id(calls, wanted.what, each, id, payment))).await?;
    records.is_whole &= found.iter().all(Option::is_some);
    records.rows = found.into_iter().flatten().filter(|row| is_ours(payment.at(row))).collect();
    Ok(records)
}

async fn listed(
    calls: Calls<'_>,
    what: &'static str,
    list: &Listing,
    payment: Scope<'_>,
    is_ours: impl Fn(Scope<'_>) -> bool,
) -> Result<Records, LookupError> {
    let Some(template) = &list.path else {
        let ours = list.rows.items(payment).into_iter().filter(|row| is_ours(payment.at(row)));
        return Ok(Records { rows: ours.cloned().collect(), is_whole: true });
    };
    let Some(path) = path(template, payment) else { return Ok(Records::default()) };
    let mut read: Vec<Node> = Vec::new();
    let mut ours = Vec::new();
    let mut place = String::new();
    for _ in 0..PAGES_MAX {
        let page_path = list.paging.as_ref().map_or_else(|| path.clone(), |paging| paging.path_at(&path, &place));
        let reply = calls.get_related(what, &page_path).await?;
        let reply = Scope { reply: &reply, ..payment.at(&reply) };
        let Some(rows) = list.rows.rows(reply) else { return Ok(Records { rows: ours, is_whole: !place.is_empty() }) };
        // A row that is added while the pages are read pushes one that has been read onto the next page.
        let new: Vec<Node> = rows.iter().copied().filter(|row| !read.contains(*row)).cloned().collect();
        let is_the_same_page =
            new.is_empty() && !rows.is_empty() && !list.paging.iter().any(|it| it.may_repeat_at(&place));
        ours.extend(new.iter().filter(|row| is_ours(reply.at(row))).cloned());
        read.extend(new);
        let Some(paging) = &list.paging else { return Ok(Records { rows: ours, is_whole: true }) };
        match paging.place_after(&place, reply, &rows, calls.key_parameter()) {
            _ if is_the_same_page && !paging.may_be_the_last(&rows) => return Err(repeated_page()),
            Some(next) if !is_the_same_page => place = next,
            _ => return Ok(Records { rows: ours, is_whole: true }),
        }
    }
    Err(LookupError::Unreadable(format!("the payment's refunds or disputes fill over {PAGES_MAX} pages")))
}

async fn by_id(
    calls: Calls<'_>,
    what: &'static str,
    each: &Each,
    id: &str,
    payment: Scope<'_>,
) -> Result<Option<Node>, LookupError> {
    let mut variables = payment.variables.clone();
    variables.insert("each", id.to_owned());
    let Some(path) = path(&each.path, Scope { variables: &variables, ..payment }) else { return Ok(None) };
    let reply = calls.get_related(what, &path).await?;
    Ok(Some(payment.at(&reply).inside(each.root.as_ref()).here.clone()))
}
