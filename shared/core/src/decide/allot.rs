//! The order's verdict on a payment: it fulfils the order, is a share of it, waits, or is held.
//!
//! A payment that meets its order late, because it gains a reference or is bound, takes the same checks as a new one.

use super::bid::Bid;
use super::input::DecisionInput;
use super::role::Role;
use super::takeover;
use super::truth::State;
use crate::model::digest::reference_tag;
use crate::model::evidence::Verdict;
use crate::model::hold::Objection;
use crate::model::order::{Grant, Member, Order, Outcome, Place};
use crate::model::payment::Payment;
use crate::model::stake::{Portion, Stake};
use crate::model::told::{Paid, Part};
use crate::{HoldReason, Kind, OrderCheck, PaymentKey, Stage, Status};

const NO_REFERENCE: &str = "the payment has no reference";

/// `order` is the one that the payment's reference names, if it has one.
pub(crate) fn allot(order: Option<&mut Order>, payment: &Payment, input: &DecisionInput<'_>) -> Role {
    if payment.ignored.is_some() {
        return Role::Idle;
    }
    let Some(order) = order else { return without_order(payment, input) };
    let (before, state_before) = (order.commitments(), order.state());
    order.admit(&payment.key, payment.kind);
    let mut role = match (State::of(payment), payment.stake()) {
        (_, stake) if payment.watch.is_some() => watch(order, payment, stake),
        (State::Subscription(state), _) => subscribe(order, payment, state.status, input),
        (State::InDoubt, _) => without_order(payment, input),
        (_, Some(stake)) if stands_alone(order, payment, input) => place_alone(order, payment, &stake, input),
        (_, Some(stake)) => place(order, payment, &stake, input),
        (_, None) => {
            if payment.kind == Kind::Payment {
                order.unseat(&payment.key, Place::Listed);
            }
            without_order(payment, input)
        }
    };
    if let Role::Granted(grant) = &mut role {
        grant.changes_order = order.state() != state_before;
    }
    order.version += u32::from(order.commitments() != before);
    role
}

/// Allots in the turn that the payment has stored. `Err`: another worker has taken that turn, and was granted this.
pub(crate) fn take_turn(
    order: &mut Order,
    payment: &Payment,
    input: &DecisionInput<'_>,
) -> Result<Role, Option<Grant>> {
    let turn = payment.allotment.turn;
    if let Some(member) = order.member(&payment.key, payment.kind).filter(|member| member.turn >= turn) {
        return Err(member.grant.filter(|_| member.turn == turn));
    }
    let role = allot(Some(order), payment, input);
    if let Some(member) = order.member_mut(&payment.key, payment.kind) {
        (member.turn, member.grant) = (turn, role.grant());
    }
    Ok(role)
}

/// The only place where a payment leaves an order, whoever moved it.
pub(crate) fn leave(order: &mut Order, payment: &Payment) {
    let (before, turn) = (order.commitments(), payment.allotment.turn);
    let Some(member) = order.member_mut(&payment.key, payment.kind).filter(|member| member.turn < turn) else { return };
    (member.turn, member.grant, member.place) = (turn, None, Place::Left);
    match payment.kind {
        Kind::Payment => order.unseat(&payment.key, Place::Left),
        _ => _ = order.subscriber.take_if(|subscriber| *subscriber == payment.key),
    }
    order.version += u32::from(order.commitments() != before);
}

fn place(order: &mut Order, payment: &Payment, stake: &Stake, input: &DecisionInput<'_>) -> Role {
    let key = &payment.key;
    let bid = bid_of(payment, stake);
    let told_here = told_here(payment);
    if let Some(check) = order.check_of(key).filter(|_| bid.is_told) {
        let check = if check == OrderCheck::Unregistered { bid.check(order) } else { check };
        order.set_place(key, Place::Counted(stake.clone(), check));
        // A further capture shows that the order cost more than the first.
        if let Some(completion) = order.completion.as_mut().filter(|it| it.by == *key && !stake.has_lost_money()) {
            completion.total = completion.total.and(completion.total.max(stake.paid));
        }
        if order.completion.is_some() || stake.is_gone() {
            return Role::granted(Outcome::Counts, check);
        }
    } else if stake.is_gone() && !told_here.is_some_and(|paid| paid.part.is_old() || stake.is_refunded()) {
        order.unseat(key, Place::Listed);
        return Role::Idle;
    } else if !bid.is_told && payment.evidence.refunds.may_be_whole() {
        // Shipping would be a guess.
        return Role::Idle;
    } else if order.check_of(key).is_some() {
        order.unseat(key, Place::Listed);
    }

    let is_counted = order.check_of(key).is_some();
    let needs_no_check = told_here.is_some_and(|paid| paid.part.is_old() || order.terms.is_none()) || stake.is_gone();
    let second = bid.as_second_payment(order).filter(|_| !needs_no_check && !is_counted);
    let wrong_price = if needs_no_check { bid.as_unknown_share(order) } else { bid.as_wrong_price(order) };
    // A discount or a tax may explain the difference, which the next lookup will show.
    let may_be_explained = wrong_price.is_some() && second.is_none() && payment.evidence.about.has_unread_prices;
    let mut wait =
        Role::wait(payment, input.timing.hold_after(), input.now).filter(|_| may_be_explained && !is_counted);
    let mut objections: Vec<_> = second.iter().cloned().chain(wrong_price).collect();
    let is_missing = input.orders.required && order.terms.is_none() && bid.bound.is_none();
    if is_missing && objections.is_empty() && !is_counted && told_here.is_none() && !stake.is_old {
        wait = Role::wait(payment, input.timing.hold_after(), input.now);
        objections
            .push(Objection::new(HoldReason::OrderMissing, "orders are required, and this one is not registered"));
    }
    if let Some(role) = wait.or_else(|| first_unreleased(payment, &objections)) {
        // Money that has counted so far leaves too, as when a refund fails after the price has changed.
        order.set_place(key, if second.is_some() { Place::Second } else { Place::Waiting });
        return role;
    }
    let check = if objections.is_empty() && !payment.evidence.rulings.keeps_money_for(payment.reference()) {
        order.check_of(key).unwrap_or(bid.check(order))
    } else {
        OrderCheck::Overridden
    };
    let release = second.and_then(|objection| payment.evidence.verdict_on(&objection));
    Role::granted(count(order, payment, &bid, check, release), check)
}

/// Adds accepted money to the order. `release` is what let it in, if it is a second payment.
fn count(order: &mut Order, payment: &Payment, bid: &Bid<'_>, check: OrderCheck, release: Option<Verdict>) -> Outcome {
    if order.is_refunded() && !bid.stake.is_gone() {
        // A payment that is held, or was charged back, is not in the order's totals, and yet the goods have gone.
        let stands = |key: &&PaymentKey| !matches!(order.place_of(key), Place::Counted(..) | Place::Left);
        order.fulfilled_for = order.fulfilled_for.iter().filter(stands).cloned().collect();
        order.completion = None;
    }
    let is_kept = payment.evidence.rulings.keeps_money_for(payment.reference());
    let was_second = *order.place_of(bid.key) == Place::Second;
    let (was_paid, makes_good) = (order.payer().is_some(), bid.makes_good(order));
    let completes =
        !bid.stake.is_refunded() && (bid.completes(order) || (is_kept && was_second && order.terms.is_none()));
    let joins_its_bill = bid.joins_its_bill(order);
    order.set_place(bid.key, Place::Counted(bid.stake.clone(), check));
    if bid.stake.is_old && order.complete_by_old_money() {
        return Outcome::Counts;
    }
    if completes && (!was_paid || joins_its_bill) {
        order.completion = Some(bid.completion(order));
    }

    let is_sale_of_its_own = release == Some(Verdict::FulfilAgain) || (was_paid && release.is_some() && !makes_good);
    let has_fulfilled = told_here(payment).is_some_and(|paid| paid.part == Part::Whole);
    let is_all_old = (bid.stake.is_old && !order.is_share(bid.stake))
        || order.stakes().all(|(_, stake)| stake.is_old || stake.is_gone());
    if !completes || is_kept || (was_paid && !is_sale_of_its_own) {
        Outcome::Counts
    } else if has_fulfilled || is_all_old || (!order.fulfilled_for.is_empty() && !is_sale_of_its_own) {
        Outcome::Completes
    } else {
        order.fulfilled_for.push(bid.key.clone());
        Outcome::Fulfils
    }
}

fn stands_alone(order: &Order, payment: &Payment, input: &DecisionInput<'_>) -> bool {
    let is_reusable = payment.evidence.labels.has_reusable_reference && payment.evidence.binding.is_none();
    match order.place_of(&payment.key) {
        Place::Alone(..) => true,
        Place::Counted(..) => false,
        _ => is_reusable || (input.orders.repeat_references && order.terms.is_none()),
    }
}

/// The payment is checked against an order of its own, which only a twin of it can have paid.
fn place_alone(order: &mut Order, payment: &Payment, stake: &Stake, input: &DecisionInput<'_>) -> Role {
    let key = &payment.key;
    // An order forgets its oldest such payments, and a chargeback can come long after.
    if let Some(paid) = told_here(payment).filter(|_| stake.is_gone() && *order.place_of(key) == Place::Listed) {
        order.set_place(key, Place::Alone(stake.clone(), paid.check));
    }
    let is_twin = |member: &&Member| {
        let Place::Alone(other, _) = &member.place else { return false };
        member.key.provider == key.provider && other.may_have_twin != stake.may_have_twin && other.paid == stake.paid
    };
    let twin = order.members.iter().find(is_twin).map(|member| &member.key).filter(|_| !payment.told.is_paid());
    let mut own = Order { terms: order.terms.clone(), ..order.of_its_own(twin.unwrap_or(key)) };
    own.admit(key, Kind::Payment);
    let role = place(&mut own, payment, stake, input);
    let place = match own.place_of(key).clone() {
        Place::Counted(stake, check) => Place::Alone(stake, check),
        other => other,
    };
    order.set_place(key, place);
    role
}

/// A payout, a card check, a renewal, or a payment with no reference.
fn without_order(payment: &Payment, input: &DecisionInput<'_>) -> Role {
    let evidence = &payment.evidence;
    let has_new_money = match State::of(payment) {
        _ if payment.watch.is_some() => false,
        State::Subscription(state) => return wait_for_reference(payment, state.status, input),
        State::Money(money) => money.stage == Some(Stage::Paid) && money.gone.is_none() && !payment.told.is_paid(),
        State::InDoubt => false,
    };
    if !has_new_money || evidence.refunds.may_be_whole() {
        return takeover::doubt(payment, input).unwrap_or(Role::Idle);
    }
    // On a shared account, a payment with no reference may be another shop's.
    let may_be_another_shops = payment.reference().is_none() && !input.orders.reference_prefix.is_empty();
    let missing = [Objection::new(HoldReason::OrderMissing, NO_REFERENCE)];
    let Some(stake) = payment.stake() else {
        let check = if payment.is_renewal() { OrderCheck::Renewal } else { OrderCheck::Unregistered };
        let hold = first_unreleased(payment, &missing).filter(|_| may_be_another_shops && payment.is_renewal());
        return hold.unwrap_or(Role::granted(Outcome::Completes, check));
    };
    let needs_reference = input.orders.required || may_be_another_shops;
    let patience = match evidence.labels.awaits_reference {
        // No event will bring one, but the shop may still bind it.
        false if input.orders.required => input.timing.hold_after(),
        false if !needs_reference => std::time::Duration::ZERO,
        _ => input.timing.reference_wait(),
    };
    let outcome = if stake.portion == Portion::Share { Outcome::Counts } else { Outcome::Completes };
    let check = if needs_reference { OrderCheck::Overridden } else { OrderCheck::Unregistered };
    Role::wait(payment, patience, input.now)
        .or_else(|| first_unreleased(payment, &missing).filter(|_| needs_reference))
        .unwrap_or(Role::granted(outcome, check))
}

/// The shop needs the reference to know whose access to grant, and it may come in the checkout's own event.
fn wait_for_reference(subscription: &Payment, status: Status, input: &DecisionInput<'_>) -> Role {
    let is_first_effect = subscription.status() == Status::Pending && status != Status::Pending;
    let wait = Role::wait(subscription, input.timing.reference_wait(), input.now);
    wait.filter(|_| is_first_effect && subscription.evidence.labels.awaits_reference).unwrap_or(Role::Idle)
}

/// An order has one running subscription. The hold on a second ends by itself when the first does.
fn subscribe(order: &mut Order, subscription: &Payment, status: Status, input: &DecisionInput<'_>) -> Role {
    let key = &subscription.key;
    let is_running = matches!(status, Status::Active | Status::PastDue | Status::Paused);
    order.subscriber.take_if(|subscriber| subscriber == key && !is_running);
    let mut hold = None;
    if is_running && !stands_alone(order, subscription, input) {
        let first = order.subscriber.get_or_insert_with(|| key.clone());
        if first != key && subscription.status() == Status::Pending {
            let detail = format!("the order has a running subscription, {first}");
            hold =
                first_unreleased(subscription, &[Objection::new(HoldReason::OrderAlreadyPaid, &detail).about(first)]);
        }
    }
    if let Some(member) = order.member_mut(key, Kind::Subscription) {
        member.place = if hold.is_some() { Place::Second } else { Place::Listed };
    }
    hold.unwrap_or(Role::Idle)
}

fn watch(order: &mut Order, payment: &Payment, stake: Option<Stake>) -> Role {
    if payment.kind == Kind::Payment && !payment.told.is_paid() {
        let has_money = stake.is_some_and(|stake| !stake.is_refunded());
        order.set_place(&payment.key, if has_money { Place::Watched } else { Place::Listed });
    }
    Role::Idle
}

/// Each objection takes a release of its own, unless the money is only to be kept.
fn first_unreleased(payment: &Payment, objections: &[Objection]) -> Option<Role> {
    let evidence = &payment.evidence;
    let stands = |objection: &&Objection| !evidence.verdict_on(objection).is_some_and(Verdict::is_release);
    let objection = objections.iter().find(stands).filter(|_| !evidence.rulings.keeps_money_for(payment.reference()));
    objection.cloned().map(Role::Held)
}

/// What the shop knows of the money, if it knows it as this order's.
fn told_here(payment: &Payment) -> Option<&Paid> {
    payment.told.paid().filter(|paid| paid.order == reference_tag(payment.reference()))
}

pub(super) fn bid_of<'a>(payment: &'a Payment, stake: &'a Stake) -> Bid<'a> {
    let bound = payment.evidence.binding.as_ref().and_then(|binding| binding.terms.as_ref());
    Bid { key: &payment.key, stake, is_told: payment.told.is_paid(), bound }
}
