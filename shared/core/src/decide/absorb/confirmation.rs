//! The three ways that something becomes true: a lookup shows it, the settings trust the webhook, or an operator does.

use super::{claims, compare};
use crate::decide::input::{DecisionInput, LookupOutcome};
use crate::model::evidence::{ChargeFacts, Evidence, Recency, TotalChange, Trigger};
use crate::model::hold::Objection;
use crate::model::payment::Payment;
use crate::{ConfirmedBy, Difference, HoldReason, Observation, Step, Timestamp};

pub(super) fn apply(payment: &mut Payment, input: &DecisionInput<'_>) {
    let is_claim_released = take_release(&mut payment.evidence, input.lookup);
    match input.lookup {
        LookupOutcome::Found(found) => follow_lookup(payment, found, input),
        LookupOutcome::Failed(error) => {
            payment.timeline.add(input.now, Step::Lookup, &format!("failed: {error}"));
            // It settles nothing, so an earlier mismatch stands. Webhooks can still be compared with the settings.
            let mismatch =
                payment.evidence.mismatch.clone().or_else(|| compare::mismatch(payment, input.account, None));
            payment.evidence.record_comparison(mismatch);
        }
        LookupOutcome::Trusted | LookupOutcome::NotConfigured => {
            payment.evidence.record_comparison(compare::mismatch(payment, input.account, None));
            follow_webhooks(&mut payment.evidence, input.lookup);
        }
    }
    if is_claim_released && payment.evidence.mismatch.is_none() {
        follow_operator(&mut payment.evidence, input.now);
    }
}

/// A release means "look up again, then accept", so it waits out a failed lookup. The release of a claim does not, since
/// that failure is what the operator is overriding. Gives whether it is one of those.
pub(super) fn take_release(evidence: &mut Evidence, lookup: &LookupOutcome) -> bool {
    let is_of_a_claim = evidence.rulings.releasing().is_some_and(HoldReason::is_about_a_claim);
    if is_of_a_claim || !matches!(lookup, LookupOutcome::Failed(_)) {
        evidence.rulings.finish_release();
    }
    is_of_a_claim
}

fn follow_lookup(payment: &mut Payment, found: &Observation, input: &DecisionInput<'_>) {
    payment.timeline.add(input.now, Step::Lookup, &found.summary());
    let recency = Recency::of(found.as_of, payment.evidence.charge.as_of);
    if recency == Recency::Older || found.is_no_sale {
        return;
    }
    let mut shown = ChargeFacts::of(found);
    let refunded = payment.evidence.refunds.total_in(found);
    // With all the money back at the buyer, there is nothing left to disagree about.
    let is_returned = shown.is_wholly_refunded_by(refunded) && !payment.told.is_paid();
    let mismatch = compare::mismatch(payment, input.account, Some(found)).filter(|_| !is_returned);

    let evidence = &mut payment.evidence;
    let contradiction = contradiction(evidence, found, recency, input.trigger);
    evidence.record_comparison(mismatch);
    if evidence.mismatch.is_none() {
        evidence.record_comparison(contradiction.clone());
    }
    if evidence.mismatch.is_some() {
        return evidence.labels.fill_in(found);
    }
    if !payment.told.is_paid() {
        evidence.labels.replace_reference(found.reference.as_ref());
    }
    evidence.labels.update_details(found);
    evidence.describe(found, input.now);
    evidence.about.take_proceeds(found);
    evidence.unknown_part.clone_from(&found.unknown_part);

    if compare::has_stray_money(found) {
        // That is a mismatch, so an operator has released it.
        shown = shown.paid_with(found.received);
    }
    if contradiction.is_some() {
        // So is this, and the release says that the lookup is right.
        shown = shown.released();
    }
    evidence.charge.follow_lookup(&shown, found.as_of, input.trigger);
    match evidence.refunds.follow_lookup(found, recency, input.trigger) {
        TotalChange::Doubtful => evidence.claims.ask_for_second_opinion(input.now),
        // What only said "something changed" may have been that refund's failure.
        TotalChange::Unannounced if evidence.claims.hints > 0 => evidence.claims.ask_for_second_opinion(input.now),
        TotalChange::Unannounced | TotalChange::Other => {}
    }
    // Where a dispute is only a status, the sign of a win is that the payment is simply paid again.
    let is_simply_paid = found.disputed == Some(false) && shown.is_paid() && !shown.is_wholly_refunded_by(refunded);
    if recency == Recency::Newer && is_simply_paid {
        evidence.disputes.win_those_open();
    }
    evidence.disputes.follow_lookup(found, recency, input.trigger);
    claims::take_notices(payment, found, input.now);
}

/// Set once lookups insist that a payment which was paid has ended unpaid.
fn contradiction(
    evidence: &mut Evidence,
    found: &Observation,
    recency: Recency,
    trigger: Trigger,
) -> Option<Objection> {
    let Some(stage) = found.stage.filter(|_| evidence.is_contradicted_by(found)) else {
        evidence.charge.contradictions.clear();
        return None;
    };
    let difference = Difference::new("status", ("payment", "paid"), ("lookup", stage.code()));
    Objection::over(HoldReason::Mismatch, vec![difference])
        .filter(|_| evidence.charge.contradictions.insist(recency, trigger))
}

fn follow_webhooks(evidence: &mut Evidence, lookup: &LookupOutcome) {
    if evidence.mismatch.is_some() {
        return;
    }
    if matches!(lookup, LookupOutcome::NotConfigured) {
        return evidence.charge.accept_harmless_claims();
    }
    let before = evidence.confirmed_snapshot();
    evidence.accept_claims();
    evidence.drop_claims();
    if evidence.confirmed_snapshot() != before {
        evidence.charge.confirmed_by = ConfirmedBy::Webhook;
    }
}

fn follow_operator(evidence: &mut Evidence, now: Timestamp) {
    let before = evidence.confirmed_snapshot();
    evidence.refunds.accept_total(evidence.claimed_refunded());
    evidence.charge.accept_claims();
    evidence.disputes.accept_released_claims();
    if evidence.refunds.may_be_whole() {
        evidence.refunds.accept_total(evidence.confirmed().captured().unwrap_or_default());
    }
    evidence.refunds.set_figure_dismissed(true);
    if evidence.confirmed_snapshot() != before {
        evidence.charge.confirmed_by = ConfirmedBy::Operator;
    }
    // A webhook that says only "something changed" has nothing to accept, and may have been about a refund. One that
    // says a refund failed can lower the total only together with a lookup.
    let needs_a_lookup = evidence.claims.hints > 0 || !evidence.refunds.claimed_failures.is_zero();
    evidence.claims.since = needs_a_lookup.then_some(now);
}
