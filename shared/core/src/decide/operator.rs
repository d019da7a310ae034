//! What an operator can do to a payment. Each action is recorded with who and why, and leaves the rest to the next
//! decision.

use crate::model::evidence::{Evidence, Verdict};
use crate::model::hold::Objection;
use crate::model::names::clipped;
use crate::model::outbox_entry::OutboxEntry;
use crate::model::payment::Payment;
use crate::model::told::Change;
use crate::{DeliveryState, EffectType, Error, HoldReason, Kind, Observation, Status, Step, Timestamp};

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
    fulfil: Option<bool>,
}

impl Operator {
    /// The timeline keeps the first 60 characters of `by` and 200 of `note`.
    pub fn new(by: &str, note: &str) -> Self {
        Self { by: clipped(by, 60), note: clipped(note, 200), hold_id: None, fulfil: None }
    }

    /// Confines a retry, a release or a dismissal to the hold with this [`Hold::id`](crate::Hold::id). If the payment
    /// has another by then, or none, the action is refused. That makes it safe to repeat.
    #[must_use]
    pub fn on_hold(mut self, id: &str) -> Self {
        self.hold_id = Some(id.to_owned());
        self
    }

    /// Says what a release is to do. With `false` the order keeps the money, and the shop fulfils nothing. With `true`
    /// a second payment has the order fulfilled again, even where it would only have made good a loss.
    #[must_use]
    pub fn fulfilling(mut self, fulfil: bool) -> Self {
        self.fulfil = Some(fulfil);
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
    payment.outbox.refused_mut().into_iter().for_each(|entry| entry.reopen(now));
    payment.outbox.retry_at = payment.outbox.retry_at.map(|_| now);
    if payment.needs_rereading() {
        payment.evidence.claims.wants_rereading = true;
    }
    if payment.ignored.is_some() && payment.evidence.unconfirmed_money().is_some() {
        payment.evidence.claims.keep_open(now);
    }
    payment.schedule.watched_since = None;
    payment.wake(now);
    Ok(())
}

pub(crate) fn undismiss(payment: &mut Payment, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    operator.check_hold(payment.hold_id())?;
    if !payment.evidence.rulings.has_dismissal()
        && !payment.outbox.entries.iter().any(OutboxEntry::is_dismissed_refusal)
    {
        return Err(Error::Conflict("the payment has no dismissal to take back"));
    }
    operator.record(payment, "undoing of the dismissal", now);
    resend_dismissed_refusals(payment, now);
    payment.evidence.rulings.forget_dismissals();
    payment.evidence.refunds.set_figure_dismissed(false);
    // A dismissed claim is gone from the payment, but its notification is kept.
    payment.evidence.claims.wants_rereading = true;
    payment.schedule.watched_since = None;
    payment.wake(now);
    Ok(())
}

fn resend_dismissed_refusals(payment: &mut Payment, now: Timestamp) {
    let entries = payment.outbox.entries.clone();
    let last_delivered = entries.iter().rfind(|it| it.state == DeliveryState::Delivered).map(|it| it.sequence);
    for entry in entries.iter().filter(|entry| entry.is_dismissed_refusal()) {
        // Old news would set the shop back, as a `payment.paid` would after its refund.
        let is_overtaken = last_delivered > Some(entry.sequence);
        let asks_to_fulfil = matches!(entry.effect_type, EffectType::Paid | EffectType::Linked);
        let is_still_true = asks_to_fulfil && payment.status() == Status::Paid;
        if payment.evidence.labels.is_erased || (is_overtaken && !is_still_true) {
            let text = format!("#{} stays dismissed: the payment has changed since", entry.sequence);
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
    let (verdict, manner) = match operator.fulfil {
        Some(false) if payment.kind != Kind::Payment || payment.is_renewal() => {
            return Err(Error::Conflict("it pays no order, so there is nothing to keep it for: release or dismiss it"));
        }
        Some(false) => (Verdict::Kept, ", keeping the money and fulfilling nothing,"),
        Some(true) if hold.reason == HoldReason::OrderAlreadyPaid => (Verdict::FulfilAgain, ", to fulfil again,"),
        _ => (Verdict::Released, ""),
    };
    operator.record(payment, &format!("release of {}{manner}", hold.reason), now);
    rule(&mut payment.evidence, &hold, verdict);
    payment.wake(now);
    Ok(())
}

pub(crate) fn dismiss(payment: &mut Payment, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    operator.check_hold(payment.hold_id())?;
    let hold = payment.first_hold().ok_or(NOT_HELD)?;
    operator.record(payment, &format!("dismissal of {}", hold.reason), now);
    payment.changed_at = now;
    if let Some(refused) = payment.outbox.refused_mut() {
        refused.state = DeliveryState::Dismissed;
    } else {
        payment.holds.retain(|open| open.reason != hold.reason);
        _ = payment.told.apply(&Change::HoldEnded(hold.reason));
        rule(&mut payment.evidence, &hold, Verdict::Dismissed);
        drop_cause(&mut payment.evidence, &hold, payment.told.is_paid());
    }
    // A refund or a dispute that waited behind the mismatch is not what the operator has turned down.
    let hid_later_news = hold.reason == HoldReason::Mismatch && payment.told.is_paid();
    if hid_later_news {
        payment.evidence.claims.note_webhook(&Observation::default(), now);
    }
    let may_tell_more = hid_later_news || matches!(hold.reason, HoldReason::Unreadable | HoldReason::Takeover);
    if payment.is_anonymous || payment.outbox.has_overflowed || may_tell_more {
        payment.wake(now);
    }
    Ok(())
}

fn rule(evidence: &mut Evidence, hold: &Objection, verdict: Verdict) {
    let order = evidence.reference().cloned();
    evidence.rulings.rule(hold, order.as_ref(), verdict);
}

/// Forgets the claim that a dismissed hold was about.
fn drop_cause(evidence: &mut Evidence, hold: &Objection, is_told_as_paid: bool) {
    match hold.reason {
        HoldReason::Unreadable if hold.subject.is_none() => {
            evidence.claims.unknown_status = None;
            // Beside a webhook that cannot be read, a hint is other news, and is still owed a lookup.
            if evidence.claims.unreadable.take().is_none() {
                evidence.claims.hints = 0;
            }
        }
        HoldReason::NotFollowed => evidence.claims.not_followed = None,
        HoldReason::NotConfigured | HoldReason::Unconfirmed | HoldReason::Mismatch => {
            evidence.drop_claims();
            evidence.refunds.set_figure_dismissed(true);
            evidence.claims.close();
        }
        _ => {}
    }
    // With nothing left to differ from, the next lookup would pay what the operator has just turned down.
    let contradicts_a_lookup = hold.differences.iter().any(|difference| difference.found_by != "webhook");
    if hold.reason == HoldReason::Mismatch && (is_told_as_paid || !contradicts_a_lookup) {
        evidence.claims.stated.clear();
        evidence.mismatch = None;
    }
}

pub(crate) fn note_sync(payment: &mut Payment, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    operator.record(payment, "sync", now);
    Ok(())
}

/// Gives up on an effect that the shop has not taken, so that the next can go. Doing so again changes nothing.
pub(crate) fn skip(payment: &mut Payment, sequence: u32, operator: &Operator, now: Timestamp) -> Result<(), Error> {
    let is_head = payment.outbox.head().is_some_and(|head| head.sequence == sequence);
    match payment.outbox.entries.iter_mut().find(|entry| entry.sequence == sequence) {
        Some(entry) if entry.state == DeliveryState::Dismissed => return Ok(()),
        Some(entry) if !entry.is_settled() => entry.settle(DeliveryState::Dismissed),
        _ => return Err(Error::Conflict("the effect is no longer waiting")),
    }
    operator.record(payment, &format!("skip of #{sequence}"), now);
    payment.outbox.retry_at.take_if(|_| is_head);
    payment.changed_at = now;
    if payment.outbox.has_overflowed {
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
    if payment.evidence.labels.is_erased {
        return Err(ERASED);
    }
    if payment.outbox.is_full() {
        return Err(Error::Conflict("too many of the payment's effects are waiting: let them go first"));
    }
    operator.record(payment, &format!("redelivery of #{}", entry.sequence), now);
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
    if payment.evidence.labels.is_erased {
        return Err(ERASED);
    }
    if effects.len() > REDELIVERED_MAX {
        return Err(Error::Conflict("it has over 100 effects: send them one by one, in order"));
    }
    // The payment may have moved on since the effects were read, so its own copies come first.
    let own = payment.outbox.entries.clone();
    let archived = effects.iter().filter(|entry| own.iter().all(|it| it.sequence != entry.sequence));
    operator.record(payment, "redelivery of every effect", now);
    for entry in own.iter().chain(archived).filter(|entry| entry.state == DeliveryState::Delivered) {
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
    if !payment.evidence.labels.is_erased {
        operator.record(payment, "erasure", now);
    }
    payment.evidence.erase();
    payment.outbox.entries.iter_mut().for_each(OutboxEntry::erase_details);
    Ok(())
}
