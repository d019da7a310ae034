//! What several providers' bills have in common: which is a subscription's first, and how one is paid in parts.

use paylatch_core::{Amount, Observation, Origin, PaymentId, Purchase, Timestamp};

/// `paid` has the id and the time of each bill that brought money. The list may not show the bill itself yet, in which
/// case all that it does show came before.
pub(crate) fn origin_among(own_id: &str, paid: impl IntoIterator<Item = (String, Option<Timestamp>)>) -> Origin {
    let (own, others): (Vec<_>, Vec<_>) = paid.into_iter().partition(|(id, _)| id == own_id);
    let own_time = own.first().and_then(|(_, at)| *at);
    let is_earlier = |at: Option<Timestamp>| at.zip(own_time).is_none_or(|(at, own)| at < own);
    if others.iter().any(|(_, at)| is_earlier(*at)) { Origin::Renewal } else { Origin::Invoice }
}

/// Makes the payment one part of a bill, whose prices it has already. The parts add up to the total by themselves, and
/// a price before a tax or a discount counts only once they have all come.
pub(crate) fn add_as_a_part(seen: &mut Observation, bill: String, total: Amount, others: Vec<(PaymentId, Amount)>) {
    let paid: Amount = others.iter().map(|(_, amount)| *amount).chain(seen.amount).sum();
    seen.prices.retain(|price| paid >= total && *price != total);
    seen.purchase = Some(Purchase::new(bill, total, others));
}
