//! What several providers' bills have in common: which is a subscription's first, and how one is paid in parts.

use std::time::Duration;

use paylatch_core::{Amount, Observation, Origin, PaymentId, Purchase, Timestamp};

use crate::described::Asking;

/// `paid` has the id and the time of each bill that brought money. The list may not show the bill itself yet, in which
/// case all that it does show came before.
pub(crate) fn origin_among(own_id: &str, paid: impl IntoIterator<Item = (String, Option<Timestamp>)>) -> Origin {
    let (own, others): (Vec<_>, Vec<_>) = paid.into_iter().partition(|(id, _)| id == own_id);
    let own_time = own.first().and_then(|(_, at)| *at);
    let is_earlier = |at: Option<Timestamp>| at.zip(own_time).is_none_or(|(at, own)| at < own);
    if others.iter().any(|(_, at)| is_earlier(*at)) { Origin::Renewal } else { Origin::Invoice }
}

/// Whether a customer's payment came so long before a subscription was made that it was for something else.
pub(crate) fn is_of_an_earlier_visit(paid_at: Option<Timestamp>, subscribed_at: Option<Timestamp>) -> bool {
    const MONTH: Duration = Duration::from_secs(31 * 86_400);
    paid_at.zip(subscribed_at).is_some_and(|(paid_at, subscribed_at)| paid_at + MONTH < subscribed_at)
}

/// Another payment of the same bill, which has brought money.
pub(crate) struct Part {
    pub(crate) id: PaymentId,
    pub(crate) amount: Amount,
    /// The order may never count it, because it is cash or from before the takeover.
    pub(crate) is_unseen: bool,
}

/// Makes the payment one part of a bill, whose prices it has already. They count only once all the parts have come,
/// and the total only if the order cannot add the parts up by itself.
pub(crate) fn add_as_a_part(
    asking: Asking<'_>,
    seen: &mut Observation,
    bill: String,
    total: Amount,
    others: Vec<Part>,
) {
    let paid: Amount = others.iter().map(|part| part.amount).chain(seen.amount).sum();
    // The old handler's deposit must not complete an order that a later part has to fulfil.
    let is_old = asking.is_before_takeover(seen.paid_at.or(seen.created_at));
    let settles = paid >= total && !is_old;
    seen.prices.retain(|price| settles && *price != total);
    if settles && others.iter().any(|part| part.is_unseen) {
        seen.prices.push(total);
    }
    let parts = others.into_iter().filter(|_| !is_old).map(|part| (part.id, part.amount));
    seen.purchase = Some(Purchase::new(bill, total, parts.collect()));
}
