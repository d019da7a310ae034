//! Payments from the time of the shop's old handler. It has fulfilled them, so they give no `payment.paid`.
//!
//! While an account is only watched, its payments are confirmed and checked, and the shop is told nothing.

use super::input::{DecisionInput, LookupOutcome};
use super::role::Role;
use crate::model::digest::reference_tag;
use crate::model::evidence::{Side, Takeover, Verdict};
use crate::model::hold::Objection;
use crate::model::payment::Payment;
use crate::model::told::{Change, Paid, Part};
use crate::model::watch::WatchedState;
use crate::settings::TookOver;
use crate::{DisputeStage, HoldReason, Kind, Stage, Step, Timestamp};

const DOUBT: &str = "nothing shows whether it was paid before took_over_at. Release it if your shop has not fulfilled \
                     it, and dismiss it if it has";

/// Whether the payment is, or is about to be, judged by the takeover. One that Paylatch was working on before the
/// setting came is not: no other handler has fulfilled it.
pub(super) fn applies_to(payment: &Payment, took_over_at: Timestamp) -> bool {
    let evidence = &payment.evidence;
    // Mercado Pago's webhooks claim no stage, and their lookups may have been failing.
    let was_awaited = evidence.claims.since.is_some_and(|since| since < took_over_at);
    let is_new = payment.kind == Kind::Payment && !evidence.charge.has_stage() && !was_awaited && !payment.is_held();
    evidence.takeover.is_some() || is_new
}

/// Call it before anything is taken in.
pub(super) fn enrol(payment: &mut Payment, took_over: TookOver, now: Timestamp) {
    // While the account is watched, the old handler fulfils whatever is paid, however long Paylatch has known of it.
    let is_watched =
        took_over.is_watched(now) && payment.kind == Kind::Payment && !payment.evidence.confirmed().is_paid();
    if is_watched || took_over.moment(now).is_some_and(|at| applies_to(payment, at)) {
        payment.evidence.takeover.get_or_insert_default();
    }
}

/// Counts as told whatever the old handler has dealt with, as far as that is known.
pub(super) fn settle(payment: &mut Payment, input: &DecisionInput<'_>) {
    if input.took_over.is_watched(input.now) {
        return observe(payment, input);
    }
    match side(payment, input).zip(input.took_over_at()) {
        Some((Side::Before, moment)) => count_as_fulfilled(payment, moment, input.now),
        Some((Side::After, _)) => (payment.evidence.takeover, payment.allotment.waiting_since) = (None, None),
        _ => {}
    }
    if payment.told.is_paid() || input.took_over_at().is_none() {
        payment.evidence.takeover = None;
    }
    let watch = payment.watch.take();
    if let Some(state) = watch.as_ref().zip(input.took_over_at()).and_then(|(watch, at)| watch.state_before(at)) {
        count_as_told(payment, state);
    }
}

/// What stands in the way of money whose side is not known.
pub(super) fn doubt(payment: &Payment, input: &DecisionInput<'_>) -> Option<Role> {
    side(payment, input).filter(|_| payment.watch.is_none())?;
    let evidence = &payment.evidence;
    let has_lost_money = !evidence.refunded().is_zero() || !evidence.disputes.confirmed.is_empty();
    // A sync from the return page, or a refund, may come just before the webhook of the success.
    let may_be_settled_soon = !has_lost_money || !evidence.confirmed().is_paid();
    let wait = Role::wait(payment, input.timing.reference_wait(), input.now).filter(|_| may_be_settled_soon);
    wait.or(Some(Role::Held(Objection::new(HoldReason::Takeover, DOUBT))))
}

/// `None`: there is no money to judge.
fn side(payment: &Payment, input: &DecisionInput<'_>) -> Option<Side> {
    let evidence = &payment.evidence;
    // With no lookup, an old payment shows only through its refund or its dispute.
    let is_implied = evidence.lacks_its_payment() && matches!(input.lookup, LookupOutcome::Trusted);
    let was_paid = (evidence.confirmed().is_paid() || is_implied) && evidence.mismatch.is_none();
    let takeover = evidence.takeover.as_ref().filter(|_| was_paid && !payment.told.is_paid())?;
    Some(match evidence.verdict_on(&Objection::new(HoldReason::Takeover, DOUBT)) {
        Some(Verdict::Dismissed) => Side::Before,
        Some(_) => Side::After,
        None if is_implied => Side::Unknown,
        None => takeover.side(evidence.about.paid_at, input.took_over_at()?),
    })
}

fn count_as_fulfilled(payment: &mut Payment, took_over_at: Timestamp, now: Timestamp) {
    let takeover: Takeover = payment.evidence.takeover.take().unwrap_or_default();
    if !payment.evidence.confirmed().is_paid() {
        payment.evidence.charge.import(None, None, None);
        payment.wake(now);
    }
    let evidence = &payment.evidence;
    let is_unchanged = evidence.charge.as_of.is_some_and(|at| at < took_over_at);
    let mut disputes = evidence.disputes.stages();
    if !is_unchanged {
        // The shop has those that are won since as still open, and none of the others.
        disputes.retain(|_, stage| takeover.has_won_since && stage.is_won());
        disputes.values_mut().for_each(|stage| *stage = DisputeStage::Open);
    }
    let paid = Paid {
        // A presumed capture may have been voided since, which is news.
        captured: evidence.confirmed().shown_amount(),
        refunded: if is_unchanged { evidence.refunded() } else { takeover.refunded_before(evidence.refunded()) },
        disputes,
        ..handled(payment)
    };
    payment.told.note_handled(paid);
    payment.allotment.waiting_since = None;
    payment.changed_at = now;
    payment.timeline.add(now, Step::Decision, "paid before the takeover, so it is not told as paid");
}

pub(super) fn handled(payment: &Payment) -> Paid {
    Paid { part: Part::Handled, order: reference_tag(payment.reference()), ..Paid::default() }
}

fn observe(payment: &mut Payment, input: &DecisionInput<'_>) {
    let evidence = &payment.evidence;
    let state = WatchedState {
        stage: evidence.confirmed().stage(),
        captured: evidence.confirmed().captured(),
        refunded: evidence.refunded(),
        disputes: evidence.disputes.stages(),
        subscription: evidence.subscription.state(),
        notices: evidence.notices.untold.len(),
    };
    // The old handler heard of a change when Paylatch did. With no lookup that may be ahead of it, the provider's own
    // time counts if that is earlier.
    let times = input.notifications.iter().map(|notification| {
        let occurred_at = notification.says.as_ref().ok().and_then(|seen| seen.particulars.occurred_at);
        occurred_at.unwrap_or(notification.received_at).min(notification.received_at)
    });
    let changed_at = times.max().filter(|_| matches!(input.lookup, LookupOutcome::Trusted)).unwrap_or(input.now);
    payment.watch.get_or_insert_default().note(changed_at, state);
}

/// `state` is the last that the payment had before the takeover.
fn count_as_told(payment: &mut Payment, state: &WatchedState) {
    let untold = &mut payment.evidence.notices.untold;
    untold.drain(..state.notices.min(untold.len()));
    let is_other_money = payment.kind != Kind::Payment && state.stage == Some(Stage::Paid);
    if let Some(mut paid) = payment.told.paid().cloned().or_else(|| is_other_money.then(|| handled(payment))) {
        if let Some(captured) = state.captured {
            paid.undone = paid.undone_if_now(Some(captured));
            paid.captured = Some(captured);
        }
        paid.refunded = paid.refunded.max(state.refunded);
        paid.disputes.extend(state.disputes.clone());
        return payment.told.note_handled(paid);
    }
    let change = match payment.kind {
        Kind::Subscription => Some(Change::Subscription(state.subscription.clone())),
        _ => state.stage.map(Change::Stage),
    };
    change.iter().for_each(|change| _ = payment.told.apply(change));
}
