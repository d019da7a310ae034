//! Adding webhooks and a lookup to a payment's evidence.

pub(super) mod claims;
mod compare;
mod confirmation;
pub(crate) mod subscription;

pub(crate) use self::claims::known_with;
pub(crate) use self::compare::is_of_another;
use super::input::DecisionInput;
use super::takeover;
use crate::Kind;
use crate::model::payment::Payment;
use crate::model::told::{Paid, Part};

pub(crate) fn absorb(payment: &mut Payment, input: &DecisionInput<'_>) {
    let claims = &mut payment.evidence.claims;
    if std::mem::take(&mut claims.wants_rereading) {
        (claims.unreadable, claims.not_followed) = (None, None);
    }
    if payment.kind == Kind::Subscription {
        return subscription::absorb(payment, input);
    }
    if let Some(imported) = payment.told.paid().filter(|paid| paid.part == Part::Imported) {
        payment.told.note_handled(Paid { part: Part::Handled, ..imported.clone() });
    }
    if payment.told.is_paid() && !input.notifications.is_empty() {
        // A dismissed mismatch must not silence a paid payment's refunds and disputes.
        payment.evidence.rulings.forget_dismissals();
    }
    takeover::enrol(payment, input.took_over, input.now);
    for notification in input.notifications {
        if let Some((takeover, seen)) = payment.evidence.takeover.as_mut().zip(notification.says.as_ref().ok()) {
            takeover.note_times(seen, input.took_over_at());
            takeover.note_arrival(seen, notification.received_at);
        }
        claims::take_in(payment, notification);
    }
    if let Some((takeover, found)) = payment.evidence.takeover.as_mut().zip(input.found()) {
        takeover.note_times(found, input.took_over_at());
        takeover.note_lookup(found, input.now);
    }

    // A change that one webhook has claimed cannot also be the one that another only hints at.
    let is_change_claimed = payment.evidence.unconfirmed_money().is_some();
    let before = payment.evidence.confirmed_snapshot();
    confirmation::apply(payment, input);
    if payment.evidence.confirmed_snapshot() != before && !is_change_claimed {
        claims::note_change(&mut payment.evidence, input);
    }
    if !payment.told.is_paid() {
        payment.evidence.charge.forget_undone_money();
    }
    claims::settle(payment, input);
}
