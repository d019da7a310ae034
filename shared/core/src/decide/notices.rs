//! Declines and warnings. The timeline has all of them, and the shop those that `effects.also` names.

use super::effects::draft;
use super::order_check::Clearance;
use super::{DecisionInput, LookupOutcome};
use crate::model::payment::{PATIENT_LOOKUPS, Payment, UntoldNotice};
use crate::settings::Topic;
use crate::{ConfirmedBy, EffectType, NoticeKind, Observation, OrderCheck, Step, Timestamp};

pub(super) fn take_in(payment: &mut Payment, seen: &Observation, at: Timestamp) {
    for notice in payment.notices.take_in(seen) {
        let what = match notice.kind {
            NoticeKind::Decline => "an attempt to pay failed",
            NoticeKind::FailedOperation => "it was not carried out",
            NoticeKind::Warning => "a warning",
        };
        let cause = notice.particulars.cause.as_deref().unwrap_or("no cause is given");
        payment.timeline.add(at, Step::Notification, &format!("{what}: {cause}"));
    }
}

pub(super) fn tell(payment: &mut Payment, clearance: &Clearance, input: &DecisionInput<'_>) {
    // The payment may be paid by now, or be about to get the reference that lets the shop place the notice.
    let awaits_lookup =
        matches!(input.lookup, LookupOutcome::Failed(_)) && payment.schedule.retries() < PATIENT_LOOKUPS.into();
    let awaits_reference = matches!(clearance, Clearance::Wait(_)) && payment.reference().is_none();
    if input.also.is_none() || awaits_lookup || awaits_reference || payment.holds.has_mismatch() {
        return;
    }
    while let Some(notice) = payment.notices.next_untold().cloned() {
        if is_wanted(payment, &notice, input) {
            let effect_type =
                if notice.kind == NoticeKind::Warning { EffectType::Warning } else { EffectType::AttemptFailed };
            let Ok(mut effect) = draft(payment, effect_type, Some(&notice.id), input.now) else {
                return payment.told.fall_behind();
            };
            if payment.is_renewal() {
                effect.order_check = OrderCheck::Renewal;
            }
            effect.amount = notice.amount.or(payment.confirmed().shown_amount());
            effect.particulars.occurred_at = notice.particulars.occurred_at;
            effect.particulars.cause = notice.particulars.cause;
            effect.particulars.respond_by = notice.particulars.respond_by;
            effect.confirmed_by = if is_shown(&notice.id, input) { ConfirmedBy::Lookup } else { ConfirmedBy::Webhook };
            payment.outbox.push(effect);
        }
        payment.notices.finish_next();
    }
}

fn is_wanted(payment: &Payment, notice: &UntoldNotice, input: &DecisionInput<'_>) -> bool {
    match notice.kind {
        // A decline that is heard of after the payment has ended is old news.
        NoticeKind::Decline => !input.leaves_out(Topic::Attempts) && payment.is_payable(),
        NoticeKind::FailedOperation => !input.leaves_out(Topic::Attempts),
        NoticeKind::Warning => !input.leaves_out(Topic::Warnings),
    }
}

fn is_shown(id: &str, input: &DecisionInput<'_>) -> bool {
    input.found().is_some_and(|found| found.notices.iter().any(|notice| notice.tag() == id))
}

/// Whether some are left for a later decision, which nothing else would bring about.
pub(super) fn are_waiting(payment: &Payment) -> bool {
    let is_put_off = payment.holds.has_mismatch() || payment.told.has_untold_changes() || payment.watch.is_some();
    payment.notices.next_untold().is_some() && !is_put_off
}
