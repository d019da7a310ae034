//! What webhooks say, from their arrival until a lookup shows it, or it is let go.

use std::time::Duration;

use super::{DecisionInput, LookupOutcome, ReadNotification, notices, takeover};
use crate::model::payment::{Payment, Trigger};
use crate::{Field, Known, Observation, OrderCheck, Stage, Step, Timestamp};

/// A webhook usually comes within this of the change that it announces.
const PROMPT: Duration = Duration::from_secs(10);

pub(super) fn take_in(payment: &mut Payment, notification: &ReadNotification) {
    payment.timeline.add(notification.received_at, Step::Notification, &notification.event);
    match &notification.says {
        Err(why) => payment.lookup_wait.note_unreadable(why),
        Ok(seen @ Observation { not_followed: Some(event), .. }) => take_in_unfollowed(payment, event, seen),
        Ok(seen) if !payment.has_room_for(seen) => {
            payment.lookup_wait.note_unreadable("the payment has more operations or disputes than can be kept");
        }
        Ok(seen) => {
            take_labels(payment, seen);
            payment.describe(seen, notification.received_at);
            payment.charge.claim(seen);
            payment.refunds.claim(seen);
            payment.disputes.claim(seen);
            notices::take_in(payment, seen, notification.received_at);
            payment.lookup_wait.note_webhook(seen, notification.received_at);
        }
    }
}

fn take_in_unfollowed(payment: &mut Payment, event: &str, seen: &Observation) {
    let sum = seen.amount.zip(seen.currency.as_ref()).map(|(amount, currency)| format!(" of {amount} {currency}"));
    let what = format!("{event}{} may be money that Paylatch does not follow", sum.unwrap_or_default());
    payment.lookup_wait.note_not_followed(what);
    if payment.is_unheard_of() {
        payment.labels.fill_in(seen);
        payment.charge.claim(seen);
    }
}

fn take_labels(payment: &mut Payment, seen: &Observation) {
    // A reference that the lookup has to agree with is the one that counts, until the shop has been told another.
    // A capture that overtakes its authorisation may have a reference of its own, which gives way even then.
    let is_provisional =
        payment.confirmed().is_known_only_by_captures() && payment.order.check() == OrderCheck::Unregistered;
    if seen.must_agree.contains(&Field::Reference) && (!payment.told.is_paid() || is_provisional) {
        payment.labels.replace_reference(seen.reference.as_ref());
    }
    // A "pending" that arrives after the "paid" must not bring its details back.
    let furthest_stage = payment.charge.claimed().stage().max(payment.confirmed().stage());
    let is_late = !seen.moves_money() && seen.stage < furthest_stage;
    if !is_late {
        payment.labels.update_details(seen);
    }
}

/// What a lookup may take as known, counting the notifications that are about to be taken in.
pub(crate) fn known_with<'a>(
    payment: &'a Payment,
    said: &[&'a Observation],
    dispute_ids: &'a [String],
    took_over_at: Option<Timestamp>,
) -> Known<'a> {
    let mut refunds = payment.refunds.clone();
    said.iter().for_each(|seen| refunds.claim(seen));
    let named_invoice = said.iter().rev().find_map(|seen| seen.particulars.invoice.as_deref());
    let named_account = said.iter().find_map(|seen| seen.particulars.account.as_deref());
    Known {
        has_reference: payment.reference().is_some() || said.iter().any(|seen| seen.reference.is_some()),
        origin: said.iter().find_map(|seen| seen.origin).or(payment.particulars.origin()),
        is_told_as_paid: payment.told.is_paid(),
        told_amount: payment.told.captured(),
        refunded: refunds.claimed_total().max(refunds.confirmed_total()),
        told_refunded: payment.refunds.told_total(),
        has_open_dispute: payment.disputes.is_any_undecided() || said.iter().any(|seen| seen.dispute.is_some()),
        took_over_at: took_over_at.filter(|at| takeover::applies_to(payment, *at)),
        invoice: named_invoice.or(payment.particulars.lasting().invoice.as_deref()),
        account: named_account.or(payment.particulars.lasting().account.as_deref()),
        dispute_ids,
    }
}

/// Some webhooks say only "something changed". A lookup that shows a change accounts for one of them, with two
/// exceptions. A pending payment looks as it did before anything changed. And a change from long before the webhook is
/// one whose own webhook was lost, so the lookup may still lag behind the change that this one is about.
pub(super) fn note_change(payment: &mut Payment, input: &DecisionInput<'_>) {
    let LookupOutcome::Found(found) = input.lookup else { return };
    let is_past_pending = payment.confirmed().stage() > Some(Stage::ActionRequired);
    let announced_at = payment.lookup_wait.since();
    let is_old_news = found.as_of.zip(announced_at).is_some_and(|(changed_at, at)| changed_at + PROMPT < at);
    if is_past_pending && !is_old_news {
        payment.lookup_wait.explain_one_hint();
    }
}

/// Ends the wait for a lookup, if nothing more is owed to what webhooks have said.
pub(super) fn settle(payment: &mut Payment, input: &DecisionInput<'_>) {
    match input.lookup {
        LookupOutcome::Trusted => payment.lookup_wait.expect_no_lookup(),
        LookupOutcome::Found(_) => {
            payment.lookup_wait.settle_unknown_status();
            if is_spaced_out(payment, input) {
                payment.lookup_wait.count_lookup();
            }
        }
        LookupOutcome::Failed(_) | LookupOutcome::NotConfigured => {}
    }
    if payment.holds.is_mismatch_dismissed() {
        // A repeat of the webhook brings back what the operator has turned down, and nothing is waited for on its account.
        discard(payment);
        payment.lookup_wait.close();
    } else if is_still_waiting(payment) {
        payment.lookup_wait.keep_open(input.now);
    } else if !payment.holds.has_mismatch() {
        close(payment, input.lookup);
    }
}

/// Only the retry schedule leaves time between lookups. A webhook, a sync or an operator may come at any moment, and
/// a burst of those would use up the lookups before a lagging provider had caught up.
fn is_spaced_out(payment: &Payment, input: &DecisionInput<'_>) -> bool {
    input.trigger == Trigger::Schedule && payment.schedule.retries() > 0 && input.notifications.is_empty()
}

fn is_still_waiting(payment: &Payment) -> bool {
    let wait = &payment.lookup_wait;
    let has_open_claim = payment.unconfirmed_money().is_some()
        || wait.unknown_status().is_some()
        || (wait.has_lookups_left() && may_lag(payment));
    (wait.since().is_some() && has_open_claim) || payment.doubts_a_lookup() || payment.refunds.awaits_figure()
}

/// Whether a lookup that lags might yet show something that webhooks have said.
fn may_lag(payment: &Payment) -> bool {
    payment.lookup_wait.has_unexplained_hint()
        || payment.refunds.is_claimed_ahead_of(payment.refunded())
        || payment.charge.is_claimed_ahead()
        || payment.charge.is_claimed_undone()
        || payment.disputes.may_be_reopened()
        || payment.subscription.is_claimed_ahead()
}

fn close(payment: &mut Payment, lookup: &LookupOutcome) {
    payment.lookup_wait.close();
    payment.charge.close_claims();
    payment.subscription.drop_claim();
    payment.refunds.close_claims();
    payment.disputes.drop_claims();
    if matches!(lookup, LookupOutcome::Trusted) {
        payment.lookup_wait.forget_stated_but_currency();
    } else if payment.confirmed().is_paid() {
        // Until it is paid, the lookup that finds it paid still has to agree with what webhooks stated.
        payment.lookup_wait.forget_stated();
    }
}

/// Forgets what webhooks have claimed and nothing has confirmed.
pub(super) fn discard(payment: &mut Payment) {
    payment.charge.drop_claims();
    payment.subscription.drop_claim();
    payment.refunds.drop_claims();
    payment.disputes.drop_claims();
}
