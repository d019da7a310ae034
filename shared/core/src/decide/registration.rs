//! The shop's word on what an order costs.

use super::bid::Bid;
use crate::model::order::{Member, Order, Place};
use crate::model::stake::Portion;
use crate::{Amount, Error, Kind, OrderCheck, PaymentKey, Step, Terms, Timestamp};

/// Money that came earlier is checked as if it came now, oldest first. What fails leaves the order in this very write,
/// or the right payment could be taken for a second one.
pub(crate) fn register(order: &mut Order, terms: &Terms, takes_shares: bool, now: Timestamp) -> Result<(), Error> {
    if order.terms.as_ref() == Some(terms) && order.takes_shares == takes_shares {
        return Ok(());
    }
    if order.terms.is_some() && order.stakes().any(|(_, stake)| !stake.is_refunded()) {
        return Err(Error::Conflict("the order is paid, wholly or in part, so it cannot change"));
    }
    let shares = order.stakes().filter(|(_, stake)| stake.is_in(Some(&terms.currency))).filter_map(|(_, it)| it.left);
    if shares.sum::<Amount>() > terms.amount && order.completion.is_none() {
        return Err(Error::Conflict("the order's shares already come to more than this amount"));
    }
    (order.terms, order.takes_shares) = (Some(terms.clone()), takes_shares);
    order.version += 1;
    let manner = if takes_shares { ", in shares" } else { "" };
    order.timeline.add(now, Step::Order, &format!("registered for {} {}{manner}", terms.amount, terms.currency));
    adopt(order);
    Ok(())
}

fn adopt(order: &mut Order) {
    let payer = order.completion.take().map(|completion| completion.by);
    let was_complete = payer.is_some();
    let mut earlier = Vec::new();
    for member in &mut order.members {
        match member.place.clone() {
            Place::Counted(stake, _) if stake.is_refunded() => continue,
            Place::Counted(stake, _) => earlier.push((member.key.clone(), stake, false)),
            Place::Alone(stake, _) => {
                let has_completed_alone = stake.portion != Portion::Share;
                order.fulfilled_for.extend((has_completed_alone && !stake.is_old).then(|| member.key.clone()));
                earlier.push((member.key.clone(), stake, has_completed_alone));
            }
            _ => continue,
        }
        member.place = Place::Waiting;
    }
    for (key, stake, has_completed_alone) in &earlier {
        let bid = Bid { key, stake, is_told: true, bound: None };
        let objection = bid.as_second_payment(order).or_else(|| bid.as_wrong_price(order));
        if objection.is_some() && !stake.is_old {
            continue;
        }
        // The goods have gone with a first instalment, though the rest of the money is still to come.
        let is_deciding = stake.portion == Portion::DecidingShare;
        let has_paid_in_full = payer.as_ref() == Some(key) && order.price().is_some_and(|price| stake.pays(price));
        let completes = bid.completes(order) || is_deciding || has_paid_in_full;
        let check = if stake.is_old { OrderCheck::Unregistered } else { bid.check(order) };
        order.set_place(key, Place::Counted(stake.clone(), check));
        // Shares that only now add up complete the order in a decision of their own, which tells the shop.
        if completes && order.completion.is_none() && (was_complete || *has_completed_alone) {
            order.completion = Some(bid.completion(order));
        }
    }
    order.complete_by_old_money();
    // What looked like a second payment may be the next share.
    if order.takes_shares && order.completion.is_none() && order.stakes().any(|(_, stake)| !stake.is_gone()) {
        let seconds = order.members.iter_mut().filter(|it| it.kind == Kind::Payment && it.place == Place::Second);
        seconds.for_each(|member| member.place = Place::Waiting);
    }
}

/// The members that new terms, or the loss of a payment, may give another role.
pub(crate) fn undecided(order: &Order) -> Vec<(PaymentKey, Kind)> {
    let waits = |member: &&Member| matches!(member.place, Place::Waiting | Place::Second);
    let waiting = order.members.iter().filter(waits).map(|member| (member.key.clone(), member.kind));
    let last = order.stakes().filter(|(_, stake)| order.completion.is_none() && !stake.is_gone()).last();
    let completer = last.filter(|(key, stake)| Bid { key, stake, is_told: true, bound: None }.completes(order));
    waiting.chain(completer.map(|(key, _)| (key.clone(), Kind::Payment))).collect()
}
