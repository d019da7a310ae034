//! What an operator can do to a payment. Each action is recorded with who and why, and leaves the rest to the next
//! decision.

use super::claims;
use crate::model::hold::Objection;
use crate::model::names::clipped;
use crate::model::payment::{OutboxEntry, Payment, Ruling};
use crate::{DeliveryState, EffectType, Error, HoldReason, Status, Step, Timestamp};

const NOT_HELD: Error = Error::Conflict("the payment is not held");
const ERASED: Error = Error::Conflict("the payment was erased, so its effects no longer have the same bodies");
/// They all wait in the payment's one item, which DynamoDB limits to 400 KB.
const REDELIVERED_MAX: usize = 100;
pub(crate) const BUSY: Error = Error::Conflict("the payment has a hold or unfinished work: settle that first");

/// Who is acting, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operator {
    by: String,
    note: String,
    hold_id: Option<String>,
}

impl Operator {
    /// The timeline keeps the first 60 characters of `by` and 200 of `note`.
    pub fn new(by: &str, note: &str) -> Self {
        Self { by: clipped(by, 60), note: clipped(note, 200), hold_id: None }
    }

    /// Confines a retry, a release or a dismissal to the hold with this [`Hold::id`](crate::Hold::id). If the payment
    /// has another by then, or none, the action is refused. That makes it safe to repeat.
    #[must_use]
    pub fn on_hold(mut self, id: &str) -> Self {
        self.hold_id = Some(id.to_owned());
        self
    }

    pub(crate) fn check_hold(&self, present_id: Option<String>) -> Result<(), Error> {
        if self.hold_id.is_some() && self.hold_id != present_id {
            return Err(Error::Conflict("that hold has ended or changed: read the payment again"));
        }
        Ok(())
    }

    pub(super) fn record(&self, payment: &mut Payment, action: &str, now: Timestamp) {
        let text = format!("{action} by {}: {}", self.by, self.note);
        payment.timeline.add(now, Step::Operator, text.trim_end_matches([':', ' ']));
    }
}

/// Hurries whatever is waiting. What an operator has given up on stays so.
pub(crate) fn retry(payment: &mut Payment, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    operator.check_hold(payment.hold_id())?;
    operator.record(payment, "retry", now);
    payment.outbox.retry(now);
    if payment.needs_rereading() {
        payment.lookup_wait.ask_for_rereading();
    }
    if payment.is_ignored() && payment.unconfirmed_money().is_some() {
        payment.lookup_wait.keep_open(now);
    }
    payment.schedule.watch_afresh();
    payment.wake(now);
    Ok(())
}

pub(crate) fn undismiss(payment: &mut Payment, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    operator.check_hold(payment.hold_id())?;
    if !payment.holds.has_dismissal() && !payment.outbox.entries().iter().any(OutboxEntry::is_dismissed_refusal) {
        return Err(Error::Conflict("the payment has no dismissal to take back"));
    }
    operator.record(payment, "undoing of the dismissal", now);
    resend_dismissed_refusals(payment, now);
    payment.holds.forget_dismissals();
    payment.refunds.await_dismissed_figure();
    // A dismissed claim is gone from the payment, but its notification is kept.
    payment.lookup_wait.ask_for_rereading();
    payment.schedule.watch_afresh();
    payment.wake(now);
    Ok(())
}

fn resend_dismissed_refusals(payment: &mut Payment, now: Timestamp) {
    let entries = payment.outbox.entries().to_vec();
    let last_delivered = entries.iter().rfind(|it| it.state() == DeliveryState::Delivered).map(OutboxEntry::sequence);
    for entry in entries.iter().filter(|entry| entry.is_dismissed_refusal()) {
        // Old news would set the shop back, as a `payment.paid` would after its refund.
        let is_overtaken = last_delivered > Some(entry.sequence());
        let asks_to_fulfil = matches!(entry.effect_type(), EffectType::Paid | EffectType::Linked);
        let is_still_true = asks_to_fulfil && payment.told.status() == Status::Paid;
        if payment.labels.is_erased() || (is_overtaken && !is_still_true) {
            let text = format!("#{} stays dismissed: the payment has changed since", entry.sequence());
            payment.timeline.add(now, Step::Delivery, &text);
        } else {
            payment.outbox.resend(entry, now);
        }
    }
}

pub(crate) fn release(payment: &mut Payment, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    operator.check_hold(payment.hold_id())?;
    let hold = payment.first_hold().ok_or(NOT_HELD)?;
    if !hold.reason.can_be_released() {
        return Err(Error::Conflict("this hold has nothing to accept: retry or dismiss it"));
    }
    operator.record(payment, &format!("release of {}", hold.reason), now);
    payment.holds.begin_release(hold);
    payment.wake(now);
    Ok(())
}

pub(crate) fn dismiss(payment: &mut Payment, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    operator.check_hold(payment.hold_id())?;
    let hold = payment.first_hold().ok_or(NOT_HELD)?;
    operator.record(payment, &format!("dismissal of {}", hold.reason), now);
    payment.holds.close(hold.reason);
    payment.mark_changed(now);
    if hold.reason.is_about_a_claim() {
        payment.holds.note_dropped_claim();
    }
    match hold.reason {
        HoldReason::Refused => payment.outbox.dismiss_refused(),
        HoldReason::Unreadable => payment.lookup_wait.dismiss_unreadable(),
        HoldReason::NotFollowed => payment.lookup_wait.dismiss_not_followed(),
        HoldReason::NotConfigured | HoldReason::Unconfirmed => drop_claims(payment),
        HoldReason::Mismatch => dismiss_mismatch(payment, &hold),
        HoldReason::OrderAlreadyPaid | HoldReason::OrderMismatch | HoldReason::OrderMissing => {
            payment.holds.rule(&hold, Ruling::Dismissed);
        }
        HoldReason::Takeover => {
            payment.holds.rule(&hold, Ruling::Dismissed);
            payment.wake(now);
        }
    }
    if payment.is_anonymous() || payment.told.has_untold_changes() || hold.reason == HoldReason::Unreadable {
        payment.wake(now);
    }
    Ok(())
}

fn drop_claims(payment: &mut Payment) {
    claims::discard(payment);
    payment.refunds.stop_awaiting_figure();
    payment.lookup_wait.close();
}

fn dismiss_mismatch(payment: &mut Payment, hold: &Objection) {
    drop_claims(payment);
    payment.holds.rule(hold, Ruling::Dismissed);
    // With nothing left to differ from, the next lookup would pay what the operator has just turned down.
    let contradicts_a_lookup = hold.differences.iter().any(|difference| difference.found_by != "webhook");
    let must_stand = contradicts_a_lookup && !payment.told.is_paid();
    if !must_stand {
        payment.lookup_wait.forget_stated();
        payment.holds.record_comparison(None);
    }
}

pub(crate) fn note_sync(payment: &mut Payment, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    operator.record(payment, "sync", now);
    Ok(())
}

/// Gives up on an effect that the shop has not taken, so that the next can go. Doing so again changes nothing.
pub(crate) fn skip(payment: &mut Payment, sequence: u32, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    let entry = payment.outbox.entries().iter().find(|entry| entry.sequence() == sequence);
    match entry.map(OutboxEntry::state) {
        Some(DeliveryState::Dismissed) => return Ok(()),
        Some(DeliveryState::Delivered) | None => return Err(Error::Conflict("the effect is no longer waiting")),
        Some(DeliveryState::Pending | DeliveryState::Refused) => {}
    }
    operator.record(payment, &format!("skip of #{sequence}"), now);
    payment.outbox.skip(sequence);
    payment.mark_changed(now);
    if payment.told.has_untold_changes() {
        payment.wake(now);
    }
    Ok(())
}

pub(crate) fn redeliver(
    payment: &mut Payment,
    entry: &OutboxEntry,
    operator: &Operator,
    now: Timestamp,
) -> Result<(), Error> {
    if payment.labels.is_erased() {
        return Err(ERASED);
    }
    if payment.outbox.is_full() {
        return Err(Error::Conflict("too many of the payment's effects are waiting: let them go first"));
    }
    operator.record(payment, &format!("redelivery of #{}", entry.sequence()), now);
    payment.outbox.resend(entry, now);
    Ok(())
}

/// `effects` are all of the payment's. Those that an operator gave up on stay so, since the shop never had them.
pub(crate) fn redeliver_all(
    payment: &mut Payment,
    effects: &[OutboxEntry],
    operator: &Operator,
    now: Timestamp,
) -> Result<(), Error> {
    if payment.labels.is_erased() {
        return Err(ERASED);
    }
    if effects.len() > REDELIVERED_MAX {
        return Err(Error::Conflict("it has over 100 effects: send them one by one, in order"));
    }
    // The payment may have moved on since the effects were read, so its own copies come first.
    let own = payment.outbox.entries().to_vec();
    let archived = effects.iter().filter(|entry| own.iter().all(|it| it.sequence() != entry.sequence()));
    operator.record(payment, "redelivery of every effect", now);
    for entry in own.iter().chain(archived).filter(|entry| entry.state() == DeliveryState::Delivered) {
        payment.outbox.resend(entry, now);
    }
    Ok(())
}

/// Erasing would take the evidence from a hold, or change the body of an effect that is still to be sent.
pub(crate) fn is_too_busy_to_erase(payment: &Payment) -> bool {
    payment.needs_evidence() || payment.outbox.head().is_some()
}

pub(crate) fn erase(payment: &mut Payment, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    if is_too_busy_to_erase(payment) {
        return Err(BUSY);
    }
    if !payment.labels.is_erased() {
        operator.record(payment, "erasure", now);
    }
    payment.erase();
    payment.outbox.erase_details();
    Ok(())
}
