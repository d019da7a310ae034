//! An account that is only watched: payments are confirmed and checked, and the shop is told nothing until the takeover.

use super::order_check::Clearance;
use super::{DecisionInput, LookupOutcome, holds, schedule};
use crate::model::order::Order;
use crate::model::payment::{Payment, WatchedState};
use crate::settings::TookOver;
use crate::{Foreseen, Kind, Preview, Stage, Timestamp};

/// Takes the place of telling the shop.
pub(super) fn observe(payment: &mut Payment, mut order: Option<&mut Order>, input: &DecisionInput<'_>) {
    let state = WatchedState {
        stage: payment.confirmed().stage(),
        captured: payment.confirmed().captured(),
        refunded: payment.refunded(),
        disputes: payment.disputes.stages(),
        subscription: payment.subscription.status(),
        notices: payment.notices.untold_count(),
    };
    let watch = payment.watch.get_or_insert_default();
    watch.note(changed_at(input), state);
    // A webhook can be days late. What was paid earlier than that is an old payment that has had news.
    let as_if_at = watch.began_at() - input.timing.hold_after();

    if let Some(order) = order.as_deref_mut().filter(|_| !payment.told.is_paid()) {
        order.admit(&payment.key, payment.kind);
        order.mark_waiting(&payment.key);
    }
    let preview = preview(payment, order.as_deref(), input, as_if_at);
    payment.watch.get_or_insert_default().preview = preview;
    payment.holds.replace_open(holds::open(payment, &Clearance::Idle, input));
    schedule::plan(payment, &Clearance::Idle, input);
}

/// The old handler heard of a change when Paylatch did. With no lookup that may be ahead of it, the provider's own time
/// counts if that is earlier.
fn changed_at(input: &DecisionInput<'_>) -> Timestamp {
    let times = input.notifications.iter().map(|notification| {
        let occurred_at = notification.says.as_ref().ok().and_then(|seen| seen.particulars.occurred_at);
        occurred_at.unwrap_or(notification.received_at).min(notification.received_at)
    });
    times.max().filter(|_| matches!(input.lookup, LookupOutcome::Trusted)).unwrap_or(input.now)
}

/// What the shop would be told if the takeover had been at that moment. Whatever would be waited for has not come.
pub(crate) fn preview(
    payment: &Payment,
    order: Option<&Order>,
    input: &DecisionInput<'_>,
    moment: Timestamp,
) -> Preview {
    let (mut decided, mut order) = (payment.clone(), order.cloned());
    decided.order.begin_waiting(Timestamp::MIN);
    let input = DecisionInput { took_over: TookOver::At(moment), now: input.now.max(moment), ..*input };
    super::emit_effects(&mut decided, order.as_mut(), &input);
    let new = decided.outbox.entries().iter().filter(|entry| entry.sequence() > payment.told.sequence());
    let effects = new.map(|entry| entry.body(&payment.key)).map(|effect| Foreseen {
        effect_type: effect.effect_type,
        amount: effect.data.amount,
        reason: effect.data.reason,
    });
    Preview { status: decided.told.status(), effects: effects.collect() }
}

/// Counts as told what the old handler had dealt with by the takeover. Call it once the payment's side is settled.
pub(super) fn end(payment: &mut Payment, input: &DecisionInput<'_>) {
    let Some((watch, moment)) = payment.watch.take().zip(input.took_over_at()) else { return };
    let Some(state) = watch.state_before(moment) else { return };
    (0..state.notices).for_each(|_| payment.notices.finish_next());
    if payment.kind == Kind::Subscription {
        payment.told.set_status(state.subscription);
    } else if payment.told.is_paid() || (payment.kind != Kind::Payment && state.stage == Some(Stage::Paid)) {
        if state.stage == Some(Stage::Paid) {
            payment.told.mark_paid(state.captured);
        } else if let Some(captured) = state.captured {
            payment.told.mark_captured(captured);
        }
        payment.refunds.mark_told(state.refunded.max(payment.refunds.told_total()));
        payment.disputes.mark_stages_told(&state.disputes);
        payment.refresh_paid_status();
    } else if let Some(stage) = state.stage {
        payment.told.mark_stage(stage);
    }
}
