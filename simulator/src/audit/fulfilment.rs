//! Whether a shop that obeys `fulfil`, and keeps the newest `order`, ships each order once and has its books right.

use serde_json::Value;

use super::case::cents;
use super::orders::is_released;
use super::{Case, Check, Told, Verdict};
use crate::ledger::{Ledger, Order, Verb};

type About<'a> = (&'a Case<'a>, &'a Told<'a>);

const TOTALS: [&str; 3] = ["paid_total", "refunded_total", "lost_total"];

/// `cases` are all the payments that have ever carried the order's reference.
pub(super) fn check(ledger: &Ledger, order: &Order, cases: &[&Case<'_>], verdict: &mut Verdict) {
    let all = cases.iter().flat_map(|case| case.told.iter().map(move |told| (*case, told)));
    let mut effects: Vec<About<'_>> =
        all.filter(|(_, told)| told.reference == order.reference && !told.order.is_null()).collect();
    effects.sort_by_key(|(_, told)| version(&told.order));

    let mut last_fulfilment: Option<About<'_>> = None;
    for (place, &about @ (case, told)) in effects.iter().enumerate() {
        let is_as_before =
            |(_, other): &About<'_>| version(&other.order) < version(&told.order) || other.order == told.order;
        verdict.require(Check::OrderState, about, effects[..place].iter().all(is_as_before), "has another's version");
        if !told.fulfil {
            continue;
        }
        let is_only_kept = case.story.actions.iter().any(|action| action.verb == Verb::Keep)
            && !case.story.actions.iter().any(|action| matches!(action.verb, Verb::Release(_)))
            && told.order_check == "overridden";
        verdict.require(Check::FulfilledOnce, about, told.completes() && !is_only_kept, "should fulfil nothing");
        // Whatever had counted toward the last fulfilment must have gone back.
        let is_freed = |last: About<'_>| {
            let is_counted = |(_, it): &&About<'_>| it.brings_money() || it.completes();
            let counted =
                effects.iter().filter(|(_, it)| version(&it.order) <= version(&last.1.order)).filter(is_counted);
            counted.filter(|(it, _)| !has_left(it, order)).all(|(it, _)| it.story.was_wholly_refunded(told.at_ms))
                && last.0.story.was_wholly_refunded(told.at_ms)
        };
        // A first payment whose worker crashed can be told after a second one that an operator has released.
        let is_overtaken = |last: About<'_>| {
            let mut earlier = effects[..place].iter().filter(|(_, it)| it.fulfil);
            let came_first = case.story.captured_ms().is_some_and(|at_ms| at_ms < last.1.at_ms);
            is_released(last, "order_already_paid")
                && (last.1.order == told.order
                    || (came_first && earlier.all(|it| is_released(*it, "order_already_paid"))))
        };
        let is_allowed = last_fulfilment.is_none_or(|last| is_freed(last) || is_overtaken(last))
            || is_released(about, "order_already_paid");
        verdict.require(Check::FulfilledOnce, about, is_allowed, "has its order fulfilled again");
        last_fulfilment = Some(about);
    }

    let is_old_or_kept = |case: &&Case<'_>| {
        ledger.straddles_the_takeover(case.story) || case.story.actions.iter().any(|action| action.verb == Verb::Keep)
    };
    // The old handler's share does not make up for the rest.
    let has_new_share = order.is_partial && effects.iter().any(|(_, told)| told.effect_type == "payment.part_paid");
    let is_due = !cases.iter().any(is_old_or_kept) || (has_new_share && is_exactly_paid(order, cases));
    if order.last_read["status"] == "paid" && is_due && last_fulfilment.is_none() {
        verdict.add(Check::ShopKnows, format!("{} reads as paid, and no effect says to fulfil it", order.reference));
    }
    if order.is_split
        && is_exactly_paid(order, cases)
        && is_all_told(order, cases)
        && order.last_read["status"] != "paid"
    {
        verdict.add(Check::ShopKnows, format!("{}: its shares add up, and it is not paid", order.reference));
    }
    if let Some(&newest) = effects.last() {
        check_newest(ledger, order, cases, newest, verdict);
    }
}

fn check_newest(ledger: &Ledger, order: &Order, cases: &[&Case<'_>], newest: About<'_>, verdict: &mut Verdict) {
    let (state, read) = (&newest.1.order, &order.last_read);
    let totals = |state: &Value| TOTALS.map(|name| state[name].as_str().and_then(cents));
    let is_as_read = |other: &Value| (totals(other), &other["status"]) == (totals(read), &read["status"]);
    // No effect tells of the old handler's money.
    if cases.iter().any(|case| ledger.straddles_the_takeover(case.story)) {
        let is_consistent = version(state) < version(read) || is_as_read(state);
        return verdict.require(Check::OrderState, newest, is_consistent, "is not what the API says at its version");
    }
    // The answer to a registration has the order's state too, and no effect repeats it.
    if let Some(answer) = order.registrations.last().map(|it| &it.answer).filter(|it| version(it) > version(state)) {
        return verdict.require(Check::OrderState, newest, is_as_read(answer), "is followed by a silent change");
    }
    // The effects' amounts do not show money that a late registration or a hold takes out, or that a binding brings in.
    let came_before =
        |case: &&Case<'_>, at_ms| case.story.captured_ms().is_some_and(|captured_ms| captured_ms <= at_ms);
    let is_late = order.registrations.iter().any(|it| cases.iter().any(|case| came_before(case, it.acknowledged_ms)));
    if is_late
        || cases.iter().any(|case| has_been_told_elsewhere(case, order) || has_left(case, order))
        || state["paid_total"].is_null()
    {
        return verdict.require(Check::OrderState, newest, is_as_read(state), "is not what the API says");
    }
    let books @ [paid, refunded, least_lost, most_lost] = books(order, cases);
    let lost = totals(state)[2].unwrap_or_default().clamp(least_lost, most_lost);
    let is_right = totals(state) == totals(read) && totals(state) == [paid, refunded, lost].map(Some);
    verdict.require(Check::OrderState, newest, is_right, &format!("has {state}, and the effects come to {books:?}"));

    let is_possible = match state["status"].as_str() {
        Some("unpaid") => paid == 0,
        Some("refunded") => paid > 0 && refunded == paid,
        Some("reversed") => lost > 0,
        Some("paid" | "part_paid") => refunded + lost < paid || paid == 0,
        _ => false,
    };
    verdict.require(
        Check::OrderState,
        newest,
        is_possible && state["status"] == read["status"],
        "has the wrong status",
    );
}

/// What was paid and refunded, and the least and the most that was lost, by the effects.
fn books(order: &Order, cases: &[&Case<'_>]) -> [u64; 4] {
    let mut totals = [0; 4];
    let is_taken = |told: &Told<'_>| told.reference == order.reference && (told.brings_money() || told.completes());
    for case in cases.iter().filter(|case| case.told.iter().any(is_taken)) {
        let (mut paid, mut refunded, mut reversed) = (0, 0, None);
        // An operator's release may have told the money before a lookup gave its amount.
        let captured = case.story.truth_at(u64::MAX).captured_cents;
        for told in case.told.iter().filter(|told| told.order_check != "renewal") {
            match told.effect_type.as_str() {
                // A chargeback that was told, and then reversed before the money was, has taken nothing.
                "payment.paid" | "payment.part_paid" => (paid, reversed) = (told.cents.unwrap_or(captured), None),
                "payment.refunded" | "payment.refund_failed" => {
                    refunded = told.refunded_total_cents.unwrap_or_default()
                }
                "payment.reversed" => reversed = Some(told.cents.unwrap_or(u64::MAX)),
                "payment.dispute_won" | "payment.disputed" => reversed = None,
                _ => {}
            }
        }
        // A chargeback takes all that is left. That is less than seems left if the shop has not heard of a refund.
        let most_lost = reversed.map_or(0, |_| paid - refunded);
        let least_lost = most_lost.min(reversed.unwrap_or(0));
        totals = [totals[0] + paid, totals[1] + refunded, totals[2] + least_lost, totals[3] + most_lost];
    }
    totals
}

fn version(state: &Value) -> Option<u64> {
    state["version"].as_u64()
}

/// It was told as paid before it had this reference, and did not complete the order.
fn has_been_told_elsewhere(case: &Case<'_>, order: &Order) -> bool {
    let has_reference_now = case.story.binding_began_ms.is_some() || case.story.payment.reference == order.reference;
    let is_told_elsewhere = case.told.iter().any(|it| it.brings_money() && it.reference != order.reference);
    has_reference_now
        && is_told_elsewhere
        && !case.told.iter().any(|it| it.completes() && it.reference == order.reference)
}

/// A late registration can find that money which was told does not fit.
fn has_left(case: &Case<'_>, order: &Order) -> bool {
    let after_its_money = case.told.iter().skip_while(|told| !told.brings_money());
    !order.registrations.is_empty() && after_its_money.into_iter().any(|told| told.reason.starts_with("order_"))
}

/// Whether its payments, none of which has lost money or been ruled on, come to its price.
fn is_exactly_paid(order: &Order, cases: &[&Case<'_>]) -> bool {
    let Some(price) = order.registrations.last() else { return false };
    let is_sound = |case: &&Case<'_>| {
        let story = case.story;
        let is_whole = story.ever_refunded_cents(u64::MAX) == 0 && story.truth_at(u64::MAX).dispute.is_none();
        is_whole && story.payment.currency == price.currency && story.actions.iter().all(|it| it.verb != Verb::Keep)
    };
    let total: u64 = cases.iter().map(|case| case.story.truth_at(u64::MAX).captured_cents).sum();
    cases.iter().all(is_sound) && total == price.cents
}

fn is_all_told(order: &Order, cases: &[&Case<'_>]) -> bool {
    let is_told =
        |case: &&Case<'_>| case.first("payment.part_paid").is_some_and(|told| told.reference == order.reference);
    cases.iter().all(|case| is_told(case) && !has_left(case, order))
}
