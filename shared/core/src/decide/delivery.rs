//! Who may send a payment's effects, and what follows from each attempt to.

use std::time::Duration;

use super::next_due::POSTPONEMENT_MAX;
use crate::model::names::clipped;
use crate::model::outbox::Lease;
use crate::model::outbox_entry::OutboxEntry;
use crate::model::payment::Payment;
use crate::ports::{DeliveryError, Receipt};
use crate::settings::Timing;
use crate::{DeliveryState, Step, Timestamp};

pub(crate) const NO_ANSWER: &str = "no answer in time";
const REFUSAL_CHARS_MAX: usize = 300;
/// A shop that asks for longer is tried again after this anyway.
const RETRY_AFTER_MAX: Duration = Duration::from_secs(3600);
/// How long a pause can outlast its setting, over and above the settings' own cache.
const PAUSE_STEP_MAX: Duration = Duration::from_secs(300);

/// One worker's try at one effect.
pub(crate) struct Attempt<'a> {
    /// The entry as it was when it was sent.
    pub(crate) sent: &'a OutboxEntry,
    pub(crate) holder: &'a str,
    pub(crate) outcome: Outcome,
    pub(crate) ended_at: Timestamp,
    /// A random number, for jitter.
    pub(crate) chance: u64,
}

pub(crate) enum Outcome {
    Acknowledged(Receipt),
    NotAcknowledged(DeliveryError),
    /// It was sent, and the shop did not answer in time.
    Unanswered,
    /// It was not sent, because it went unanswered before and another consumer is waiting for the shop.
    Postponed,
    /// It was not sent, because effects are paused.
    Paused,
    /// It was not sent, because the invocation is about to end.
    OutOfTime,
}

/// Takes the lease if nobody has it, and an effect is due by `due_by`.
pub(crate) fn take_lease(payment: &mut Payment, lease: &Lease, now: Timestamp, due_by: Timestamp) {
    let outbox = &mut payment.outbox;
    let is_due = outbox.sendable().is_some() && outbox.retry_at.is_none_or(|at| at <= due_by);
    if is_due && !outbox.is_leased(now) {
        outbox.lease = Some(lease.clone());
    }
}

/// Applies an attempt to the payment as it is now, which others may have changed since the effect was sent.
pub(crate) fn record(payment: &mut Payment, attempt: &Attempt<'_>, timing: &Timing) {
    let is_holder = payment.outbox.is_leased_to(attempt.holder);
    let is_acknowledged = matches!(attempt.outcome, Outcome::Acknowledged(_));
    let entries = &payment.outbox.entries;
    let place = entries.iter().position(|entry| entry.is_same_sending(attempt.sent) && !entry.is_settled());
    // An acknowledgement is true whoever holds the lease. Anything else is for the holder to act on.
    if let Some(place) = place.filter(|_| is_holder || is_acknowledged) {
        let text = format!("#{} {}", attempt.sent.sequence, apply(payment, place, attempt, timing));
        payment.timeline.add(attempt.ended_at, Step::Delivery, text.trim_end());
    }
    let can_go_on = is_acknowledged && payment.outbox.sendable().is_some();
    if is_holder && !can_go_on {
        payment.outbox.lease = None;
    }
    if payment.outbox.has_overflowed && payment.outbox.head().is_none() {
        payment.wake(attempt.ended_at);
    }
}

/// Gives a few words for the timeline.
fn apply(payment: &mut Payment, place: usize, attempt: &Attempt<'_>, timing: &Timing) -> String {
    let (outbox, now) = (&mut payment.outbox, attempt.ended_at);
    let entry = &mut outbox.entries[place];
    let backoff = timing.retry(entry.failures, attempt.chance);
    let (wait, note) = match &attempt.outcome {
        Outcome::Acknowledged(receipt) => {
            entry.settle(DeliveryState::Delivered);
            (None, format!("delivered {}", receipt.note))
        }
        Outcome::NotAcknowledged(DeliveryError::Refused(reason)) => {
            entry.state = DeliveryState::Refused;
            entry.refusal = clipped(if reason.is_empty() { "no reason was given" } else { reason }, REFUSAL_CHARS_MAX);
            payment.changed_at = now;
            (None, format!("refused: {reason}"))
        }
        Outcome::NotAcknowledged(DeliveryError::Failed { cause, retry_after }) => {
            (Some(backoff.max(retry_after.unwrap_or_default().min(RETRY_AFTER_MAX))), format!("failed: {cause}"))
        }
        Outcome::Unanswered => (Some(backoff), format!("failed: {NO_ANSWER}")),
        Outcome::Paused => (Some(backoff.min(PAUSE_STEP_MAX)), "waits: effects are paused".to_owned()),
        Outcome::Postponed => {
            outbox.retry_at = Some(now + backoff.min(POSTPONEMENT_MAX));
            return "waits its turn: the shop is not answering".to_owned();
        }
        Outcome::OutOfTime => (None, "waits for the next invocation".to_owned()),
    };
    entry.failures = entry.failures.saturating_add(wait.is_some().into());
    outbox.retry_at = wait.map(|wait| now + wait);
    outbox.was_silent = matches!(attempt.outcome, Outcome::Unanswered);
    note
}
