//! What webhooks say, from their arrival until a lookup shows it, or it is let go.

use std::time::Duration;

use crate::decide::input::{DecisionInput, LookupOutcome, ReadNotification};
use crate::decide::takeover;
use crate::model::evidence::{Evidence, PartIds, Trigger, Verdict};
use crate::model::payment::Payment;
use crate::{Field, Known, NoticeKind, Observation, OrderCheck, Refunded, Stage, Step, Timestamp};

/// A webhook usually comes within this of the change that it announces.
const PROMPT: Duration = Duration::from_secs(10);

pub(crate) fn take_in(payment: &mut Payment, notification: &ReadNotification) {
    let at = notification.received_at;
    payment.timeline.add(at, Step::Notification, &notification.event);
    let evidence = &mut payment.evidence;
    match &notification.says {
        Err(why) => evidence.claims.unreadable = Some(why.clone()),
        Ok(seen @ Observation { not_followed: Some(event), .. }) => take_in_unfollowed(evidence, event, seen),
        Ok(seen) if !evidence.has_room_for(seen) => {
            evidence.claims.unreadable =
                Some("the payment has more operations or disputes than can be kept".to_owned());
        }
        Ok(seen) => {
            // It may be late. Or a refund has failed, and that webhook was lost.
            if matches!(seen.refunded, Some(Refunded::Total(total)) if !total.is_zero() && total < evidence.refunded())
            {
                evidence.claims.add_hint();
            }
            take_labels(payment, seen);
            payment.evidence.describe(seen, at);
            payment.evidence.claim_money(seen);
            payment.evidence.claims.note_webhook(seen, at);
            take_notices(payment, seen, at);
        }
    }
}

fn take_in_unfollowed(evidence: &mut Evidence, event: &str, seen: &Observation) {
    let sum = seen.amount.zip(seen.currency.as_ref()).map(|(amount, currency)| format!(" of {amount} {currency}"));
    let what = format!("{event}{} may be money that Paylatch does not follow", sum.unwrap_or_default());
    evidence.claims.not_followed = Some(what);
    if evidence.is_empty() {
        evidence.labels.fill_in(seen);
        evidence.charge.claim(seen);
    }
}

fn take_labels(payment: &mut Payment, seen: &Observation) {
    let evidence = &mut payment.evidence;
    // A reference that the lookup has to agree with is the one that counts, until the shop has been told another.
    // A capture that overtakes its authorisation may have a reference of its own, which gives way even then.
    let is_provisional = |check| evidence.confirmed().is_known_only_by_captures() && check == OrderCheck::Unregistered;
    if seen.must_agree.contains(&Field::Reference) && payment.told.paid().is_none_or(|paid| is_provisional(paid.check))
    {
        evidence.labels.replace_reference(seen.reference.as_ref());
    }
    // A "pending" that arrives after the "paid" must not bring its details back.
    let furthest_stage = evidence.charge.claimed.stage().max(evidence.confirmed().stage());
    if seen.moves_money() || seen.stage >= furthest_stage {
        evidence.labels.update_details(seen);
    }
}

pub(super) fn take_notices(payment: &mut Payment, seen: &Observation, at: Timestamp) {
    for notice in payment.evidence.notices.take_in(seen) {
        let what = match notice.kind {
            NoticeKind::Decline => "an attempt to pay failed",
            NoticeKind::FailedOperation => "it was not carried out",
            NoticeKind::Warning => "a warning",
        };
        let cause = notice.particulars.cause.as_deref().unwrap_or("no cause is given");
        payment.timeline.add(at, Step::Notification, &format!("{what}: {cause}"));
    }
}

/// What a lookup may take as known, counting the notifications that are about to be taken in.
pub(crate) fn known_with<'a>(
    payment: &'a Payment,
    said: &[&'a Observation],
    ids: &'a PartIds,
    took_over_at: Option<Timestamp>,
) -> Known<'a> {
    let evidence = &payment.evidence;
    let mut refunds = evidence.refunds.clone();
    said.iter().for_each(|seen| refunds.claim(seen));
    let named_invoice = said.iter().rev().find_map(|seen| seen.particulars.invoice.as_deref());
    let named_account = said.iter().find_map(|seen| seen.particulars.account.as_deref());
    let named_customer = said.iter().find_map(|seen| seen.particulars.customer.as_deref());
    Known {
        has_reference: payment.reference().is_some() || said.iter().any(|seen| seen.reference.is_some()),
        origin: said.iter().find_map(|seen| seen.origin).or(evidence.about.origin),
        is_told_as_paid: payment.told.is_paid(),
        told_amount: payment.told.paid().and_then(|paid| paid.captured),
        refunded: refunds.claimed.total().max(refunds.confirmed.total()),
        told_refunded: payment.told.refunded(),
        awaits_refund_figure: refunds.awaits_figure() || said.iter().any(|seen| seen.has_unstated_refund()),
        has_open_dispute: evidence.disputes.is_any_undecided() || said.iter().any(|seen| seen.dispute.is_some()),
        took_over_at: took_over_at.filter(|at| takeover::applies_to(payment, *at)),
        invoice: named_invoice.or(evidence.about.lasting.invoice.as_deref()),
        account: named_account.or(evidence.about.lasting.account.as_deref()),
        customer: named_customer.or(evidence.about.lasting.customer.as_deref()),
        paid_until: evidence.about.lasting.paid_until,
        dispute_ids: &ids.dispute_ids,
        refund_ids: &ids.refund_ids,
        wants_prices: evidence.about.has_unread_prices && payment.allotment.waiting_since.is_some(),
    }
}

/// Some webhooks say only "something changed". A lookup that shows a change accounts for one of them, with two
/// exceptions. A pending payment looks as it did before anything changed. And a change from long before the webhook is
/// one whose own webhook was lost, so the lookup may still lag behind the change that this one is about.
pub(super) fn note_change(evidence: &mut Evidence, input: &DecisionInput<'_>) {
    let Some(found) = input.found() else { return };
    let is_past_pending = evidence.confirmed().stage() > Some(Stage::ActionRequired);
    let is_old_news = found.as_of.zip(evidence.claims.since).is_some_and(|(changed_at, at)| changed_at + PROMPT < at);
    if is_past_pending && !is_old_news {
        evidence.claims.explain_one_hint();
    }
}

/// Ends the wait for a lookup, if nothing more is owed to what webhooks have said.
pub(super) fn settle(payment: &mut Payment, input: &DecisionInput<'_>) {
    // Only the retry schedule leaves time between lookups. A burst of webhooks or syncs would use them up before a
    // lagging provider had caught up.
    let is_spaced_out =
        input.trigger == Trigger::Schedule && payment.schedule.retries > 0 && input.notifications.is_empty();
    let evidence = &mut payment.evidence;
    match input.lookup {
        LookupOutcome::Trusted => evidence.claims.expect_no_lookup(),
        LookupOutcome::Found(_) => {
            evidence.claims.unknown_status = None;
            if is_spaced_out {
                evidence.claims.count_lookup();
            }
        }
        LookupOutcome::Failed(_) | LookupOutcome::NotConfigured => {}
    }
    if evidence.mismatch.as_ref().and_then(|it| evidence.verdict_on(it)) == Some(Verdict::Dismissed) {
        // A repeat of the webhook brings back what the operator has turned down, and nothing is waited for on its account.
        evidence.drop_claims();
        evidence.claims.close();
    } else if is_still_waiting(evidence) {
        evidence.claims.keep_open(input.now);
    } else if evidence.mismatch.is_none() {
        close(evidence, input.lookup);
    }
}

fn is_still_waiting(evidence: &Evidence) -> bool {
    let claims = &evidence.claims;
    let has_open_claim = evidence.unconfirmed_money().is_some()
        || claims.unknown_status.is_some()
        || (claims.lookups_left > 0 && may_lag(evidence));
    (claims.since.is_some() && has_open_claim) || evidence.doubts_a_lookup() || evidence.refunds.awaits_figure()
}

/// Whether a lookup that lags might yet show something that webhooks have said.
fn may_lag(evidence: &Evidence) -> bool {
    evidence.claims.hints > 0
        || evidence.refunds.is_claimed_ahead_of(evidence.refunded())
        || evidence.charge.is_claimed_ahead()
        || evidence.charge.is_claimed_undone()
        || evidence.disputes.may_be_reopened()
        || evidence.subscription.is_claimed_ahead()
}

fn close(evidence: &mut Evidence, lookup: &LookupOutcome) {
    evidence.claims.close();
    evidence.charge.close_claims();
    evidence.subscription.drop_claim();
    evidence.refunds.close_claims();
    evidence.disputes.drop_claims();
    if matches!(lookup, LookupOutcome::Trusted) {
        // With no lookup, events are compared with each other. Their amounts may differ, and their currencies may not.
        evidence.claims.stated.retain(|(field, _)| *field == Field::Currency);
    } else if evidence.confirmed().is_paid() {
        // Until it is paid, the lookup that finds it paid still has to agree with what webhooks stated.
        evidence.claims.stated.clear();
    }
}
