//! The three ways that something becomes true: a lookup shows it, the settings trust the webhook, or an operator does.

use super::{DecisionInput, LookupOutcome, claims, compare, notices};
use crate::model::hold::Objection;
use crate::model::payment::{ChargeFacts, Payment, Recency, TotalChange, Trigger};
use crate::{ConfirmedBy, Difference, HoldReason, LookupError, Observation, Step, Timestamp};

pub(super) fn apply(payment: &mut Payment, input: &DecisionInput<'_>) {
    // A release means "look up again, then accept", so it waits out a failed lookup. The release of a claim does not,
    // since that failure is what the operator is overriding.
    let is_claim_released = payment.holds.take_released_claim();
    if !matches!(input.lookup, LookupOutcome::Failed(_)) {
        payment.holds.finish_releases();
    }
    match input.lookup {
        LookupOutcome::Found(found) => follow_lookup(payment, found, input),
        LookupOutcome::Failed(error) => note_failure(payment, error, input),
        LookupOutcome::Trusted | LookupOutcome::NotConfigured => follow_webhooks(payment, input),
    }
    if is_claim_released && !payment.holds.has_mismatch() {
        follow_operator(payment, input.now);
    }
}

fn follow_lookup(payment: &mut Payment, found: &Observation, input: &DecisionInput<'_>) {
    payment.timeline.add(input.now, Step::Lookup, &found.summary());
    let recency = payment.charge.recency_of(found);
    if recency == Recency::Older || found.is_no_sale {
        return;
    }
    let mut shown = ChargeFacts::of(found);
    let refunded = payment.refunds.total_in(found);

    // With all the money back at the buyer, there is nothing left to disagree about.
    let is_returned = shown.is_wholly_refunded_by(refunded) && !payment.told.is_paid();
    let contradiction = contradiction(payment, found, recency, input.trigger);
    let mismatch = compare::mismatch(payment, input.account, Some(found)).filter(|_| !is_returned);
    payment.holds.record_comparison(mismatch);
    if !payment.holds.has_mismatch() {
        payment.holds.record_comparison(contradiction.clone());
    }
    if payment.holds.has_mismatch() {
        payment.labels.fill_in(found);
        return;
    }

    if !payment.told.is_paid() {
        payment.labels.replace_reference(found.reference.as_ref());
    }
    payment.labels.update_details(found);
    payment.describe(found, input.now);
    payment.particulars.take_proceeds(found);
    notices::take_in(payment, found, input.now);

    if compare::has_stray_money(found) {
        // That is a mismatch, so an operator has released it.
        shown = shown.paid_with(found.received);
    }
    if contradiction.is_some() {
        // So is this, and the release says that the lookup is right.
        shown = shown.released();
    }
    payment.charge.follow_lookup(&shown, found.as_of, input.trigger);

    if payment.refunds.follow_lookup(found, recency, input.trigger) == TotalChange::LoweredOnEvidence {
        payment.lookup_wait.ask_for_second_opinion(input.now);
    }

    // Where a dispute is only a status, the sign of a win is that the payment is simply paid again.
    let is_simply_paid = found.disputed == Some(false) && shown.is_paid() && !shown.is_wholly_refunded_by(refunded);
    if recency == Recency::Newer && is_simply_paid {
        payment.disputes.win_those_open();
    }
    payment.disputes.follow_lookup(found, recency, input.trigger);
}

/// Set once lookups insist that a payment which was paid has ended unpaid.
fn contradiction(payment: &mut Payment, found: &Observation, recency: Recency, trigger: Trigger) -> Option<Objection> {
    let Some(stage) = found.stage.filter(|_| payment.is_contradicted_by(found)) else {
        payment.charge.forget_contradictions();
        return None;
    };
    let difference = Difference::new("status", ("payment", "paid"), ("lookup", stage.code()));
    Objection::over(HoldReason::Mismatch, vec![difference])
        .filter(|_| payment.charge.count_contradiction(recency, trigger))
}

/// A failed lookup settles nothing, so an earlier mismatch stands. Webhooks can still be compared with the settings.
fn note_failure(payment: &mut Payment, error: &LookupError, input: &DecisionInput<'_>) {
    payment.timeline.add(input.now, Step::Lookup, &format!("failed: {error}"));
    let earlier = payment.holds.mismatch().cloned();
    let mismatch = earlier.or_else(|| compare::mismatch(payment, input.account, None));
    payment.holds.record_comparison(mismatch);
}

fn follow_webhooks(payment: &mut Payment, input: &DecisionInput<'_>) {
    payment.holds.record_comparison(compare::mismatch(payment, input.account, None));
    if payment.holds.has_mismatch() {
        return;
    }
    if matches!(input.lookup, LookupOutcome::NotConfigured) {
        payment.charge.accept_harmless_claims();
        return;
    }
    let before = payment.confirmed_snapshot();
    payment.charge.accept_claims();
    payment.refunds.trust_claims();
    payment.disputes.accept_claims();
    claims::discard(payment);
    if payment.confirmed_snapshot() != before {
        payment.charge.rest_on(ConfirmedBy::Webhook);
    }
}

fn follow_operator(payment: &mut Payment, now: Timestamp) {
    let before = payment.confirmed_snapshot();
    payment.refunds.accept_total(payment.claimed_refunded());
    payment.charge.accept_claims();
    payment.disputes.accept_released_claims();
    if payment.refunds.may_be_whole() {
        payment.refunds.accept_total(payment.confirmed().captured().unwrap_or_default());
    }
    payment.refunds.stop_awaiting_figure();
    if payment.confirmed_snapshot() != before {
        payment.charge.rest_on(ConfirmedBy::Operator);
    }
    payment.lookup_wait.interrupt();
    // A webhook that says only "something changed" has nothing to accept, and may have been about a refund. One that
    // says a refund failed can lower the total only together with a lookup.
    if payment.lookup_wait.has_unexplained_hint() || !payment.refunds.claimed_failures().is_zero() {
        payment.lookup_wait.keep_open(now);
    }
}
