//! A subscription's evidence. It says when to grant access and when to end it, and nothing of money.

use super::{claims, compare, confirmation};
use crate::decide::input::{DecisionInput, LookupOutcome, ReadNotification};
use crate::model::evidence::Evidence;
use crate::model::payment::Payment;
use crate::{ConfirmedBy, LookupError, Observation, Status, Step, Timestamp};

/// What one of its payments says of a subscription. Some providers send no event of the subscription's own for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PaymentNews {
    /// At this time, if the provider says.
    Paid(Option<Timestamp>),
    Failed,
}

pub(super) fn absorb(record: &mut Payment, input: &DecisionInput<'_>) {
    for notification in input.notifications {
        take_in(record, notification);
    }
    let before = record.evidence.subscription.state();
    let is_claim_released = confirmation::take_release(&mut record.evidence, input.lookup);
    match input.lookup {
        LookupOutcome::Found(found) => follow_lookup(record, found, input),
        LookupOutcome::Failed(error) => {
            record.timeline.add(input.now, Step::Lookup, &format!("failed: {error}"));
            if *error == LookupError::NotFound {
                note_absence(&mut record.evidence);
            }
        }
        LookupOutcome::Trusted => accept_claim(&mut record.evidence, ConfirmedBy::Webhook),
        LookupOutcome::NotConfigured => {}
    }
    let evidence = &mut record.evidence;
    // It was held because lookups failed. One that works again knows better than the claim.
    if is_claim_released && input.found().is_none() {
        // What is claimed may be no more than that a payment came, before the end.
        if evidence.subscription.confirmed != Status::Ended {
            accept_claim(evidence, ConfirmedBy::Operator);
        }
        evidence.claims.close();
    }
    if evidence.subscription.state() != before {
        evidence.claims.explain_one_hint();
    }
    // Two changes within a second of the provider's clock come in either order, so only a lookup says which was last.
    let has_failed = matches!(input.lookup, LookupOutcome::Failed(error) if *error != LookupError::NotFound);
    if !has_failed || evidence.claims.since.is_none() {
        claims::settle(record, input);
    }
}

pub(crate) fn take_in(record: &mut Payment, notification: &ReadNotification) {
    record.timeline.add(notification.received_at, Step::Notification, &notification.event);
    let evidence = &mut record.evidence;
    match &notification.says {
        Err(why) => evidence.claims.unreadable = Some(why.clone()),
        Ok(seen) => {
            if evidence.subscription.claim(seen) {
                evidence.describe(seen, notification.received_at);
            }
            evidence.labels.fill_in(seen);
            evidence.claims.note_webhook(seen, notification.received_at);
        }
    }
}

fn follow_lookup(record: &mut Payment, found: &Observation, input: &DecisionInput<'_>) {
    record.timeline.add(input.now, Step::Lookup, &found.summary());
    let mismatch = compare::mismatch(record, input.account, Some(found));
    let evidence = &mut record.evidence;
    evidence.record_comparison(mismatch);
    if evidence.mismatch.is_none() {
        evidence.describe(found, input.now);
        if evidence.subscription.follow_lookup(found, input.trigger) {
            evidence.charge.confirmed_by = ConfirmedBy::Lookup;
        }
    }
}

/// Nobody is asked to release a subscription that no lookup will ever show. Only a payment may have named it, or the
/// provider shows it only under the id of a customer who is erased. The shop must still hear of such a one's end.
fn note_absence(evidence: &mut Evidence) {
    if evidence.labels.is_erased || !evidence.subscription.has_had_webhook() {
        evidence.claims.count_lookup();
    }
    if evidence.labels.is_erased && evidence.subscription.is_claimed_ended() {
        accept_claim(evidence, ConfirmedBy::Webhook);
    }
}

fn accept_claim(evidence: &mut Evidence, word: ConfirmedBy) {
    evidence.subscription.accept_claim();
    evidence.charge.confirmed_by = word;
}

/// Has the subscription looked up, and again if that does not show what the payment suggests.
pub(crate) fn hear_from_payment(record: &mut Payment, payment: &Payment, news: PaymentNews, now: Timestamp) {
    let evidence = &mut record.evidence;
    // Its lookup may need them.
    let (known, said) = (&mut evidence.about.lasting, &payment.evidence.about.lasting);
    known.account = known.account.take().or_else(|| said.account.clone());
    known.customer = known.customer.take().or_else(|| said.customer.clone().filter(|_| !evidence.labels.is_erased));
    match news {
        // Late news of last month's payment must not hide this month's failure.
        PaymentNews::Paid(Some(paid_at)) if evidence.subscription.has_had_webhook_since(paid_at) => {}
        PaymentNews::Paid(_) => {
            evidence.subscription.expect_to_be_active();
            // A bill that failed earlier no longer says where the subscription stands.
            known.invoice = None;
        }
        PaymentNews::Failed => evidence.subscription.expect_to_be_past_due(),
    }
    evidence.claims.expect_lookups(now);
    record.wake(now);
}
