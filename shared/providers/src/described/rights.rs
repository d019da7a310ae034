//! What an account's key may not read. A lookup or a list that is refused fails, so it is better found out beforehand.

use std::collections::BTreeSet;

use paylatch_core::{LookupError, Timestamp};

use super::client::Calls;
use super::events::Events;
use super::format::{Node, Piece, RowsAre, Scope, Template};
use super::lists::variables;
use super::values::DAY;

/// Stands for the id of a payment, a refund or a dispute, in the calls that need one.
const NO_ID: &str = "0";

/// Makes each call that the description has once.
pub(super) async fn missing(events: &Events, calls: Calls<'_>, now: Timestamp) -> Vec<&'static str> {
    let description = &events.description;
    let mut wanted: Vec<_> = description.lists.iter().map(|list| (list.of.name(), &list.path)).collect();
    wanted.extend(description.payment.iter().filter_map(|payment| Some(("orders", &payment.order.as_ref()?.path))));
    wanted.extend(
        description.api.iter().filter_map(|api| Some(("the account's locations", &api.branches.as_ref()?.path))),
    );
    let refunds = description.refunds.iter().map(|it| (RowsAre::Refunds, &it.list, &it.each));
    for (of, list, each) in refunds.chain(description.disputes.iter().map(|it| (RowsAre::Disputes, &it.list, &it.each)))
    {
        let paths = list.iter().filter_map(|list| list.path.as_ref()).chain(each.iter().map(|each| &each.path));
        wanted.extend(paths.map(|path| (of.name(), path)));
    }
    let variables = variables(description, &(now - DAY..now));
    let scope = Scope { variables: &variables, ..Scope::of(&Node::Absent) };
    let mut missing = BTreeSet::new();
    for (what, path) in wanted {
        // A 401 is about the key as a whole, which the probe of the lookup reports.
        if matches!(calls.get(&made_up(path, scope)).await, Err(LookupError::Denied(403))) {
            missing.insert(what);
        }
    }
    missing.into_iter().collect()
}

fn made_up(path: &Template, scope: Scope<'_>) -> String {
    let fill = |piece: &Piece| super::client::path(&Template(vec![piece.clone()]), scope).unwrap_or(NO_ID.to_owned());
    path.0.iter().map(fill).collect()
}
