//! When the payment is next looked up: soon for unfinished work, ever more slowly while it is open, or never.

use std::time::Duration;

use super::input::{DecisionInput, LookupOutcome};
use super::role::Role;
use crate::model::evidence::Trigger;
use crate::model::payment::Payment;
use crate::model::schedule::Schedule;
use crate::settings::Timing;
use crate::{HoldReason, Kind, LookupError, Status, Timestamp};

/// Work that is put off for the sake of other work was not tried, so its back-off does not grow.
pub(super) const POSTPONEMENT_MAX: Duration = Duration::from_secs(60);

/// A subscription is looked up this long after its period, in case the webhook of its end was lost.
const AFTER_THE_PERIOD: Duration = Duration::from_secs(86_400);

/// A dispute takes months, and few lists show its end if that webhook is lost. So it is watched this many times as long.
const DISPUTE_WATCHES: u32 = 24;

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
    let order_wait_since = payment.allotment.waiting_since.or(may_lack_a_reference.then_some(input.now));
    let patience =
        if may_lack_a_reference { timing.reference_wait().min(timing.hold_after()) } else { timing.hold_after() };
    let ends_order_wait = order_wait_since.is_some_and(|since| since + patience <= input.now);

    let received = input.notifications.iter().map(|notification| notification.received_at);
    let claimed_since = received.chain(payment.evidence.claims.since).min();
    let ends_lookup_wait = claimed_since.is_some_and(|since| since + timing.hold_after() <= input.now);

    // A release or a registration has woken it.
    let may_end_a_hold = !payment.holds.is_empty() && input.trigger == Trigger::Schedule;
    ends_order_wait || ends_lookup_wait || may_end_a_hold || payment.evidence.rulings.releasing().is_some()
}

/// Puts off a retry that has not been made.
pub(crate) fn postpone(payment: &mut Payment, timing: &Timing, now: Timestamp, chance: u64) {
    let step = timing.retry(payment.schedule.retries, chance);
    payment.schedule.check_no_sooner_than(now + step.min(POSTPONEMENT_MAX));
}

pub(super) fn plan(payment: &mut Payment, role: &Role, input: &DecisionInput<'_>) {
    let unfinished = unfinished_work(payment, role, input);
    let is_watched = is_watched(payment, input.lookup);
    let period_review = period_review(payment, input);
    let is_disputed = payment.evidence.disputes.is_any_undecided() && !matches!(input.lookup, LookupOutcome::Trusted);
    let watch_for = input.timing.watch_for() * if is_disputed { DISPUTE_WATCHES } else { 1 };
    let is_polled = is_polled(payment, input.lookup);
    let is_put_off = matches!(input.lookup, LookupOutcome::Failed(LookupError::RateLimited(_)));
    let earliest = input.now + asked_wait(input.lookup);

    let schedule = &mut payment.schedule;
    if !input.notifications.is_empty() {
        *schedule = Schedule::default();
    }
    let watched_since = *schedule.watched_since.get_or_insert(input.now);
    if let Some(since) = unfinished.iter().map(|work| work.since).min() {
        let next_step = input.now + input.timing.retry(schedule.retries, input.chance);
        let retries = schedule.retries;
        schedule.plan_retry(next_step, since, input.trigger);
        if is_put_off {
            schedule.retries = retries;
            schedule.check_no_later_than(input.now + POSTPONEMENT_MAX);
        }
        for until in unfinished.iter().filter_map(|work| work.until).filter(|until| *until > input.now) {
            schedule.check_no_later_than(until);
        }
        schedule.check_no_sooner_than(earliest);
    } else if !is_watched && !is_disputed && !is_polled {
        *schedule = Schedule::default();
        if let Some(at) = period_review {
            schedule.plan_recheck(at, input.trigger);
        }
    } else if is_polled || input.now < watched_since + watch_for {
        let next_step = input.now + input.timing.recheck(schedule.rechecks, input.chance);
        schedule.plan_recheck(next_step.max(earliest), input.trigger);
    } else {
        schedule.end_watching();
    }
}

fn unfinished_work(payment: &Payment, role: &Role, input: &DecisionInput<'_>) -> Vec<Unfinished> {
    let mut work = Vec::new();
    // A held claim is only rechecked, unless more lookups are likely to settle it. Rechecks end, and an outage that
    // outlasted them would leave every payment of those days to an operator.
    let may_be_settled = match input.lookup {
        LookupOutcome::Found(_) => payment.evidence.doubts_a_lookup(),
        LookupOutcome::Failed(error) => matches!(error, LookupError::Failed(..) | LookupError::RateLimited(_)),
        LookupOutcome::Trusted | LookupOutcome::NotConfigured => false,
    };
    let is_claim_retried = payment.evidence.mismatch.is_none() && (may_be_settled || !has_hold_for_a_lookup(payment));
    if is_claim_retried && let Some(since) = payment.evidence.claims.since {
        work.push(Unfinished { since, until: Some(since + input.timing.hold_after()) });
    }
    if let (Role::Wait(until), Some(since)) = (role, payment.allotment.waiting_since) {
        work.push(Unfinished { since, until: Some(*until) });
    }
    let is_put_off = payment.evidence.mismatch.is_some() || payment.outbox.has_overflowed || payment.watch.is_some();
    let has_notices_to_tell = !payment.evidence.notices.untold.is_empty() && !is_put_off;
    if payment.evidence.rulings.releasing().is_some() || has_notices_to_tell {
        work.push(Unfinished { since: payment.schedule.unfinished_since.unwrap_or(input.now), until: None });
    }
    work
}

/// Whether a later lookup could show something new, though no webhook comes.
fn is_watched(payment: &Payment, lookup: &LookupOutcome) -> bool {
    let is_payable = match payment.kind {
        // One that is polled has been shown before, so a lookup that does not find it may only lag.
        Kind::Subscription => match payment.evidence.subscription.confirmed {
            Status::Pending | Status::PastDue => true,
            status => status != Status::Ended && payment.evidence.about.needs_polling,
        },
        _ => !payment.is_anonymous && payment.evidence.is_payable(),
    };
    match lookup {
        LookupOutcome::Trusted => false,
        // The lookup may be set up in the meantime.
        LookupOutcome::NotConfigured => has_hold_for_a_lookup(payment),
        LookupOutcome::Failed(_) | LookupOutcome::Found(_) => {
            has_hold_for_a_lookup(payment) || (is_payable && payment.evidence.mismatch.is_none())
        }
    }
}

fn is_polled(record: &Payment, lookup: &LookupOutcome) -> bool {
    let is_running =
        matches!(record.evidence.subscription.confirmed, Status::Active | Status::PastDue | Status::Paused);
    let is_shown = matches!(lookup, LookupOutcome::Found(_))
        || matches!(lookup, LookupOutcome::Failed(error) if *error != LookupError::NotFound);
    record.evidence.about.needs_polling && is_running && is_shown
}

fn period_review(record: &Payment, input: &DecisionInput<'_>) -> Option<Timestamp> {
    let is_active = record.evidence.subscription.confirmed == Status::Active;
    let review_at = record.evidence.about.lasting.paid_until.filter(|_| is_active)? + AFTER_THE_PERIOD;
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
    let has_held_claim = payment.holds.iter().any(|hold| hold.reason.is_about_a_claim());
    payment.is_held_for(HoldReason::Mismatch)
        || payment.evidence.unknown_part.is_some()
        || (has_held_claim && payment.evidence.claims.since.is_some())
}

fn asked_wait(lookup: &LookupOutcome) -> Duration {
    match lookup {
        LookupOutcome::Failed(error) => error.asked_wait(),
        _ => Duration::ZERO,
    }
}
