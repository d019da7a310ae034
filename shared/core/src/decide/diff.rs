//! The difference between what the shop has been told and what is true. Nothing else decides that there is an effect.

use super::role::Role;
use super::truth::{Money, State, Truth};
use crate::model::evidence::SubscriptionState;
use crate::model::hold::Objection;
use crate::model::order::{Grant, Outcome};
use crate::model::told::{Change, Paid, Part, Progress, Told};
use crate::{Stage, Status};

pub(super) fn diff(told: &Told, truth: &Truth, role: &Role) -> Vec<Change> {
    let mut changes: Vec<_> = role.grant().and_then(|grant| of_grant(told, truth, grant)).into_iter().collect();
    let mut told = told.clone();
    changes.retain(|change| told.apply(change).is_ok());
    match (&truth.state, told.progress()) {
        (State::InDoubt, _) => {}
        (State::Money(money), Progress::Paid(paid)) => changes.extend(since_it_was_paid(paid, money)),
        (State::Money(money), progress) => changes.extend(while_unpaid(progress, money)),
        (State::Subscription(state), progress) if *role == Role::Idle => {
            changes.extend(of_subscription(progress, state))
        }
        (State::Subscription(_), _) => {}
    }
    // The reference that lets the shop place a notice may be about to come.
    let awaits_reference = matches!(role, Role::Wait(_)) && truth.order.is_empty();
    changes.extend(truth.notices.iter().filter(|_| !awaits_reference).cloned().map(Change::Notice));
    // The old handler's money joins its order in silence, unless an earlier effect has shown the order without it.
    let has_stale_order = told.sequence() > 0 && role.grant().is_some_and(|grant| grant.changes_order);
    changes.extend(has_stale_order.then_some(Change::Order));
    changes
}

/// The shop may know of the money already, and not that it completes this order.
fn of_grant(told: &Told, truth: &Truth, Grant { outcome, check, .. }: Grant) -> Option<Change> {
    let State::Money(Money { captured, .. }) = truth.state else { return None };
    let order = truth.order.clone();
    match (told.paid(), outcome) {
        (None, Outcome::Counts) => Some(Change::Paid { part: Part::Share, order, check, captured }),
        (None | Some(Paid { part: Part::Share, .. }), Outcome::Completes | Outcome::Fulfils) => {
            Some(Change::Paid { part: Part::Whole, order, check, captured })
        }
        (Some(_), Outcome::Fulfils) => Some(Change::Linked { order, check }),
        (Some(paid), Outcome::Completes) if paid.order != order && !paid.part.is_old() => {
            Some(Change::Linked { order, check })
        }
        (Some(paid), _) => (paid.check != check).then_some(Change::Checked(check)),
    }
}

/// A hold that ends and later begins again is told again.
pub(super) fn of_holds(told: &Told, open: &[Objection]) -> Vec<Change> {
    let ended = told.holds().iter().filter(|reason| open.iter().all(|hold| hold.reason != **reason));
    let new = open.iter().filter(|hold| !told.holds().contains(&hold.reason));
    ended.copied().map(Change::HoldEnded).chain(new.cloned().map(Change::Held)).collect()
}

fn since_it_was_paid(paid: &Paid, money: &Money) -> Vec<Change> {
    let captured = money.captured.filter(|captured| paid.captured != Some(*captured)).map(Change::Captured);
    let refunded = (money.refunded != paid.refunded).then_some(Change::Refunded(money.refunded));
    let disputes = money.disputes.iter().filter(|(id, standing)| paid.disputes.get(*id) != Some(&standing.stage));
    captured.into_iter().chain(refunded).chain(disputes.map(|(id, it)| Change::Dispute(id.clone(), *it))).collect()
}

fn while_unpaid(progress: &Progress, money: &Money) -> Option<Change> {
    match (money.gone, money.stage?) {
        // Telling both the money and its going would have the shop ship.
        (Some(status), _) => (*progress != Progress::NeverKept(status)).then_some(Change::NeverKept(status)),
        // It waits for its order's word.
        (None, Stage::Paid) => None,
        (None, stage) => (*progress != Progress::Unpaid(stage)).then_some(Change::Stage(stage)),
    }
}

fn of_subscription(progress: &Progress, state: &SubscriptionState) -> Option<Change> {
    let is_known = match progress {
        Progress::Subscribed(told) => told == state || (told.status, state.status) == (Status::Ended, Status::Ended),
        _ => state.status == Status::Pending,
    };
    (!is_known).then(|| Change::Subscription(state.clone()))
}
