//! When the payment is next looked up: soon for unfinished work, ever more slowly while it is open, or never.

use std::time::Duration;

use super::order_check::Clearance;
use super::{DecisionInput, LookupOutcome, notices};
use crate::model::payment::{Payment, Trigger};
use crate::settings::Timing;
use crate::{HoldReason, Kind, Status, Timestamp};

/// Work that is put off for the sake of other work was not tried, so its back-off does not grow.
pub(super) const POSTPONEMENT_MAX: Duration = Duration::from_secs(60);

/// A subscription is looked up this long after its period, in case the webhook of its end was lost.
const AFTER_THE_PERIOD: Duration = Duration::from_secs(86_400);

/// A dispute takes months, and few lists show its end if that webhook is lost.
const DISPUTE_TIME_MAX: Duration = Duration::from_secs(180 * 86_400);

/// Work that is retried until it is done.
struct Unfinished {
    since: Timestamp,
    /// When the wait for it ends in a hold or an effect, which should come on time whatever the retries' steps are.
    until: Option<Timestamp>,
}

/// Whether this decision could give up on something that a stored notification may bring, or let withheld money go.
pub(crate) fn may_end_a_wait(payment: &Payment, input: &DecisionInput<'_>) -> bool {
    let timing = input.timing;
    let may_lack_a_reference = !payment.told.is_paid() && payment.reference().is_none();
    let order_wait_since = payment.order.waiting_since().or(may_lack_a_reference.then_some(input.now));
    let patience =
        if may_lack_a_reference { timing.reference_wait().min(timing.hold_after()) } else { timing.hold_after() };
    let ends_order_wait = order_wait_since.is_some_and(|since| since + patience <= input.now);

    let received = input.notifications.iter().map(|notification| notification.received_at);
    let claimed_since = received.chain(payment.lookup_wait.since()).min();
    let ends_lookup_wait = claimed_since.is_some_and(|since| since + timing.hold_after() <= input.now);

    // A release or a registration has woken it.
    let may_end_a_hold = !payment.holds.open().is_empty() && input.trigger == Trigger::Schedule;
    ends_order_wait || ends_lookup_wait || may_end_a_hold || payment.holds.is_releasing()
}

/// Puts off a retry that has not been made.
pub(crate) fn postpone(payment: &mut Payment, timing: &Timing, now: Timestamp, chance: u64) {
    let step = timing.retry(payment.schedule.retries(), chance);
    payment.schedule.check_no_sooner_than(now + step.min(POSTPONEMENT_MAX));
}

pub(super) fn plan(payment: &mut Payment, clearance: &Clearance, input: &DecisionInput<'_>) {
    let unfinished = unfinished_work(payment, clearance, input);
    let is_watched = is_watched(payment, input.lookup);
    let period_review = period_review(payment, input);
    let is_disputed = payment.disputes.is_any_undecided() && !matches!(input.lookup, LookupOutcome::Trusted);
    let watch_for = if is_disputed { input.timing.watch_for().max(DISPUTE_TIME_MAX) } else { input.timing.watch_for() };
    let earliest = input.now + asked_wait(input.lookup);

    let schedule = &mut payment.schedule;
    if !input.notifications.is_empty() {
        schedule.clear();
    }
    let watched_since = schedule.begin_watching(input.now);
    if let Some(since) = unfinished.iter().map(|work| work.since).min() {
        let next_step = input.now + input.timing.retry(schedule.retries(), input.chance);
        schedule.plan_retry(next_step, since, input.trigger);
        for until in unfinished.iter().filter_map(|work| work.until).filter(|until| *until > input.now) {
            schedule.check_no_later_than(until);
        }
        schedule.check_no_sooner_than(earliest);
    } else if !is_watched && !is_disputed {
        schedule.clear();
        if let Some(at) = period_review {
            schedule.plan_recheck(at, input.trigger);
        }
    } else if input.now < watched_since + watch_for {
        let next_step = input.now + input.timing.recheck(schedule.rechecks(), input.chance);
        schedule.plan_recheck(next_step.max(earliest), input.trigger);
    } else {
        schedule.end_watching();
    }
}

fn unfinished_work(payment: &Payment, clearance: &Clearance, input: &DecisionInput<'_>) -> Vec<Unfinished> {
    let mut work = Vec::new();
    // A held claim is only rechecked, unless it is held over a doubt that a few more lookups will end.
    let is_doubting = matches!(input.lookup, LookupOutcome::Found(_)) && payment.doubts_a_lookup();
    let is_claim_retried = !payment.holds.has_mismatch() && (is_doubting || !has_hold_for_a_lookup(payment));
    if is_claim_retried && let Some(since) = payment.lookup_wait.since() {
        work.push(Unfinished { since, until: Some(since + input.timing.hold_after()) });
    }
    if let (Clearance::Wait(until), Some(since)) = (clearance, payment.order.waiting_since()) {
        work.push(Unfinished { since, until: Some(*until) });
    }
    if payment.holds.is_releasing() || notices::are_waiting(payment) {
        work.push(Unfinished { since: payment.schedule.unfinished_since().unwrap_or(input.now), until: None });
    }
    work
}

/// Whether a later lookup could show something new, though no webhook comes.
fn is_watched(payment: &Payment, lookup: &LookupOutcome) -> bool {
    let is_payable = match payment.kind {
        Kind::Subscription => matches!(payment.subscription.status(), Status::Pending | Status::PastDue),
        _ => !payment.is_anonymous() && payment.is_payable(),
    };
    match lookup {
        LookupOutcome::Trusted => false,
        // The lookup may be set up in the meantime.
        LookupOutcome::NotConfigured => has_hold_for_a_lookup(payment),
        LookupOutcome::Failed(_) | LookupOutcome::Found(_) => {
            has_hold_for_a_lookup(payment) || (is_payable && !payment.holds.has_mismatch())
        }
    }
}

fn period_review(record: &Payment, input: &DecisionInput<'_>) -> Option<Timestamp> {
    let is_active = record.subscription.status() == Status::Active;
    let review_at = record.particulars.lasting().paid_until.filter(|_| is_active)? + AFTER_THE_PERIOD;
    match input.lookup {
        LookupOutcome::Found(_) => Some(review_at).filter(|at| *at > input.now),
        LookupOutcome::Failed(_) if input.now < review_at + input.timing.watch_for() => {
            Some(review_at.max(input.now + AFTER_THE_PERIOD))
        }
        _ => None,
    }
}

/// Whether it has a hold that a lookup could end.
fn has_hold_for_a_lookup(payment: &Payment) -> bool {
    let has_held_claim = payment.holds.open().iter().any(|hold| hold.reason.is_about_a_claim());
    payment.holds.is_open_for(HoldReason::Mismatch) || (has_held_claim && payment.lookup_wait.since().is_some())
}

fn asked_wait(lookup: &LookupOutcome) -> Duration {
    match lookup {
        LookupOutcome::Failed(error) => error.asked_wait(),
        _ => Duration::ZERO,
    }
}
