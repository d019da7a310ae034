//! Payments from the time of the shop's old handler. It has fulfilled them, so they give no `payment.paid`.

use super::order_check::Clearance;
use super::{DecisionInput, LookupOutcome, import};
use crate::model::hold::Objection;
use crate::model::payment::{Payment, Ruling, Side, Takeover};
use crate::settings::TookOver;
use crate::{HoldReason, Kind, Step, Timestamp};

const DOUBT: &str = "nothing shows whether it was paid before took_over_at. Release it if your shop has not fulfilled \
                     it, and dismiss it if it has";

/// Whether the payment is, or is about to be, judged by the takeover. One that Paylatch was working on before the
/// setting came is not: no other handler has fulfilled it.
pub(super) fn applies_to(payment: &Payment, took_over_at: Timestamp) -> bool {
    let has_stage = payment.confirmed().stage().or(payment.charge.claimed().stage()).is_some();
    // Mercado Pago's webhooks claim no stage, and their lookups may have been failing.
    let was_awaited = payment.lookup_wait.since().is_some_and(|since| since < took_over_at);
    let is_new = payment.kind == Kind::Payment && !has_stage && !was_awaited && !payment.is_held();
    payment.takeover.is_some() || is_new
}

/// Call it before anything is taken in.
pub(super) fn enrol(payment: &mut Payment, took_over: TookOver, now: Timestamp) {
    // While the account is watched, the old handler fulfils whatever is paid, however long Paylatch has known of it.
    let is_watched = took_over.is_watched(now) && payment.kind == Kind::Payment && !payment.confirmed().is_paid();
    if is_watched || took_over.moment(now).is_some_and(|at| applies_to(payment, at)) {
        payment.takeover.get_or_insert_with(Takeover::default);
    }
}

pub(super) fn note_evidence(payment: &mut Payment, input: &DecisionInput<'_>) {
    let Some(takeover) = &mut payment.takeover else { return };
    let took_over_at = input.took_over_at();
    for notification in input.notifications {
        if let Ok(seen) = &notification.says {
            takeover.note_times(seen, took_over_at);
            takeover.note_arrival(seen, notification.received_at);
        }
    }
    if let Some(found) = input.found() {
        takeover.note_times(found, took_over_at);
        takeover.note_lookup(found, input.now);
    }
}

/// Settles a paid payment's side. While that cannot be done, gives what stands in the way of its money.
pub(super) fn judge(payment: &mut Payment, input: &DecisionInput<'_>) -> Option<Clearance> {
    let Some(took_over_at) = input.took_over_at().filter(|_| !payment.told.is_paid()) else {
        payment.takeover = None;
        return None;
    };
    // With no lookup, an old payment shows only through its refund or its dispute.
    let is_implied = payment.lacks_its_payment() && matches!(input.lookup, LookupOutcome::Trusted);
    let was_paid = (payment.confirmed().is_paid() || is_implied) && !payment.holds.has_mismatch();
    let takeover = payment.takeover.clone().filter(|_| was_paid)?;

    let doubt = Objection::new(HoldReason::Takeover, DOUBT);
    let side = match payment.holds.ruling_on(&doubt) {
        Some(Ruling::Released) => Side::After,
        Some(Ruling::Dismissed) => Side::Before,
        None if is_implied => Side::Unknown,
        None => takeover.side(payment.particulars.paid_at(), took_over_at),
    };
    match side {
        Side::Unknown => return Some(wait_or_hold(payment, doubt, input)),
        Side::Before => count_as_fulfilled(payment, &takeover, took_over_at, input.now),
        Side::After => {}
    }
    payment.takeover = None;
    payment.order.stop_waiting();
    None
}

/// A sync from the buyer's return page often comes just before the webhook of the success.
fn wait_or_hold(payment: &mut Payment, doubt: Objection, input: &DecisionInput<'_>) -> Clearance {
    let has_lost_money = !payment.refunded().is_zero() || payment.disputes.is_any_confirmed();
    let until = payment.order.begin_waiting(input.now) + input.timing.reference_wait();
    // A refund can overtake the webhook of its payment.
    let may_be_settled_soon = !has_lost_money || !payment.confirmed().is_paid();
    if input.now < until && may_be_settled_soon { Clearance::Wait(until) } else { Clearance::Held(doubt) }
}

fn count_as_fulfilled(payment: &mut Payment, takeover: &Takeover, took_over_at: Timestamp, now: Timestamp) {
    if !payment.confirmed().is_paid() {
        payment.charge.import(None, None, None);
        payment.wake(now);
    }
    let captured = payment.confirmed().captured();
    let is_unchanged = payment.charge.as_of().is_some_and(|at| at < took_over_at);
    let refunded = if is_unchanged { payment.refunded() } else { takeover.refunded_before(payment.refunded()) };
    if is_unchanged {
        payment.disputes.mark_all_told();
    } else if takeover.has_won_since() {
        payment.disputes.mark_wins_untold();
    }
    // A presumed capture may have been voided since, which is news.
    import::mark_fulfilled(payment, captured.filter(|it| !it.is_zero()).or(payment.confirmed().amount()), refunded);
    payment.timeline.add(now, Step::Decision, "paid before the takeover, so it is not told as paid");
}
