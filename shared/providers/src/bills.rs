//! Which of a subscription's bills is its first, by the provider's own list of them.

use paylatch_core::{Origin, Timestamp};

/// `paid` has the id and the time of each bill that brought money. The list may not show the bill itself yet, in which
/// case all that it does show came before.
pub(crate) fn origin_among(own_id: &str, paid: impl IntoIterator<Item = (String, Option<Timestamp>)>) -> Origin {
    let (own, others): (Vec<_>, Vec<_>) = paid.into_iter().partition(|(id, _)| id == own_id);
    let own_time = own.first().and_then(|(_, at)| *at);
    let is_earlier = |at: Option<Timestamp>| at.zip(own_time).is_none_or(|(at, own)| at < own);
    if others.iter().any(|(_, at)| is_earlier(*at)) { Origin::Renewal } else { Origin::Invoice }
}
