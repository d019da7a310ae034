//! Effects: the difference between what the shop has been told and what is now true.

use super::order_check::Clearance;
use crate::model::digest::digest;
use crate::model::payment::{DecidedEffect, Part, Payment};
use crate::{
    Amount, ConfirmedBy, DisputeStage, EffectType, Kind, OrderCheck, Reference, Stage, Status, Step, Timestamp,
};

/// What was told stays as it is, so the rest is told once there is room.
pub(super) struct OutboxFull;

pub(super) fn tell_money(payment: &mut Payment, clearance: &Clearance, now: Timestamp) {
    // While the sources disagree on which payment this is, nothing that they say of it is passed on.
    if payment.holds.has_mismatch() {
        return;
    }
    // Money that came and went is a refund to a shop that has fulfilled it, and nothing to one that has not.
    if payment.takeover.is_some() && payment.confirmed().is_paid() {
        return;
    }
    if tell_changes(payment, clearance, now).is_err() {
        payment.told.fall_behind();
    }
}

pub(super) fn tell_holds(payment: &mut Payment, now: Timestamp) {
    if payment.is_anonymous() {
        return;
    }
    for hold in payment.holds.untold() {
        let recurs_by = payment.hold_recurs_by(hold.reason);
        let Ok(mut effect) = draft(payment, EffectType::Held, Some(&recurs_by), now) else {
            payment.told.fall_behind();
            return;
        };
        let confirmed = payment.confirmed();
        let claimed = payment.charge.claimed();
        effect.amount = confirmed.captured().or(claimed.amount()).or(confirmed.amount());
        effect.currency = confirmed.currency().or(claimed.currency()).cloned();
        if hold.reason.is_about_a_claim() {
            effect.confirmed_by = ConfirmedBy::Webhook;
        }
        effect.hold = Some((hold.reason, hold.detail));
        payment.outbox.push(effect);
        payment.holds.mark_told(hold.reason);
    }
}

fn tell_changes(payment: &mut Payment, clearance: &Clearance, now: Timestamp) -> Result<(), OutboxFull> {
    match clearance {
        Clearance::Cleared(check, part) if payment.told.is_paid() => tell_late_order(payment, *check, *part, now)?,
        Clearance::Cleared(check, part) => tell_paid(payment, *check, *part, now)?,
        _ => {}
    }
    if payment.told.is_paid() {
        if payment.kind == Kind::Payment {
            tell_captures(payment, now)?;
            tell_refunds(payment, now)?;
            tell_disputes(payment, now)?;
        }
        return Ok(());
    }
    if payment.is_fully_refunded() && !payment.confirmed().is_voided() {
        return tell_never_kept(payment, EffectType::Returned, Status::Refunded, now);
    }
    match payment.confirmed().stage() {
        Some(Stage::Paid) if payment.is_money_gone() => {
            tell_never_kept(payment, EffectType::Reversed, Status::Reversed, now)
        }
        Some(Stage::Paid) | None => Ok(()),
        Some(stage) => tell_stage(payment, stage, now),
    }
}

fn tell_stage(payment: &mut Payment, stage: Stage, now: Timestamp) -> Result<(), OutboxFull> {
    let effect_type = match (payment.kind, stage) {
        _ if payment.told.stage() == Some(stage) => None,
        (_, Stage::Pending | Stage::ActionRequired | Stage::Paid) => None,
        (Kind::Payment, Stage::Authorized) => Some(EffectType::Authorized),
        (Kind::Payment, Stage::Failed) => Some(EffectType::Failed),
        (Kind::Payment, Stage::Expired) => Some(EffectType::Expired),
        (Kind::Payment, Stage::Cancelled) => Some(EffectType::Cancelled),
        (_, Stage::Authorized) => None,
        // A payout and a card check have one effect for every way of failing, and it has been told.
        _ if payment.told.stage() > Some(Stage::Authorized) => None,
        (Kind::Payout, _) => Some(EffectType::PayoutFailed),
        (Kind::CardCheck, _) => Some(EffectType::CardCheckFailed),
        (Kind::Subscription, _) => None,
    };
    if let Some(effect_type) = effect_type {
        let mut effect = draft(payment, effect_type, Some(""), now)?;
        effect.amount = payment.confirmed().amount();
        payment.outbox.push(effect);
    }
    payment.told.mark_stage(stage);
    Ok(())
}

fn tell_paid(payment: &mut Payment, check: OrderCheck, part: Part, now: Timestamp) -> Result<(), OutboxFull> {
    let captured = payment.confirmed().captured();
    let total = captured.map(Amount::canonical).unwrap_or_default();
    let mut effect = match (payment.kind, part) {
        (Kind::Payment, Part::Fulfils) => draft(payment, EffectType::Paid, None, now)?,
        (Kind::Payment, Part::Share) => draft(payment, EffectType::PartPaid, Some(&total), now)?,
        (Kind::Payout, _) => draft(payment, EffectType::PayoutDelivered, None, now)?,
        (Kind::CardCheck, _) => draft(payment, EffectType::CardCheckVerified, None, now)?,
        (Kind::Subscription, _) => return Ok(()),
    };
    effect.particulars = payment.particulars.for_effect(EffectType::Paid);
    effect.amount = captured;
    effect.order_check = check;
    payment.outbox.push(effect);
    payment.told.mark_paid(captured);
    payment.order.mark_told(check, part);
    payment.refresh_paid_status();
    Ok(())
}

/// The shop knows of the money. What it may not know is that it can now fulfil the order.
fn tell_late_order(payment: &mut Payment, check: OrderCheck, part: Part, now: Timestamp) -> Result<(), OutboxFull> {
    if part == Part::Share {
        payment.order.mark_counted(check);
        return Ok(());
    }
    if payment.order.is_only_a_share() {
        return tell_paid(payment, check, part, now);
    }
    if payment.order.is_unlinked() && !payment.was_fulfilled_elsewhere() {
        let reference = payment.reference().map(Reference::to_string).unwrap_or_default();
        let mut effect = draft(payment, EffectType::Linked, Some(&reference), now)?;
        effect.amount = payment.confirmed().captured();
        effect.order_check = check;
        payment.outbox.push(effect);
    }
    payment.order.mark_told(check, part);
    Ok(())
}

/// The money came and went before the shop heard of it. Telling both would have the shop ship.
fn tell_never_kept(
    payment: &mut Payment,
    effect_type: EffectType,
    status: Status,
    now: Timestamp,
) -> Result<(), OutboxFull> {
    if payment.told.status() == status {
        return Ok(());
    }
    let mut effect = draft(payment, effect_type, Some(""), now)?;
    effect.amount = payment.confirmed().shown_amount();
    effect.refunded_total = Some(payment.refunded()).filter(|total| !total.is_zero());
    payment.outbox.push(effect);
    payment.told.set_status(status);
    Ok(())
}

fn tell_captures(payment: &mut Payment, now: Timestamp) -> Result<(), OutboxFull> {
    let Some(captured) = payment.confirmed().captured() else {
        return Ok(());
    };
    let told = payment.told.assume_captured(captured);
    if captured == told {
        return Ok(());
    }
    let effect_type = if captured > told { EffectType::PartPaid } else { EffectType::Reversed };
    let mut effect = draft(payment, effect_type, Some(&captured.canonical()), now)?;
    effect.amount = Some(distance(captured, told));
    payment.outbox.push(effect);
    payment.told.mark_captured(captured);
    payment.refresh_paid_status();
    Ok(())
}

fn tell_refunds(payment: &mut Payment, now: Timestamp) -> Result<(), OutboxFull> {
    let total = payment.refunded();
    let told = payment.refunds.told_total();
    if total == told {
        return Ok(());
    }
    let effect_type = if total > told { EffectType::Refunded } else { EffectType::RefundFailed };
    let mut effect = draft(payment, effect_type, Some(&total.canonical()), now)?;
    effect.amount = Some(distance(total, told));
    effect.refunded_total = Some(total);
    payment.outbox.push(effect);
    payment.refunds.mark_told(total);
    payment.refresh_paid_status();
    Ok(())
}

fn tell_disputes(payment: &mut Payment, now: Timestamp) -> Result<(), OutboxFull> {
    for dispute in payment.disputes.untold() {
        let effect_type = match (dispute.told, dispute.standing.stage) {
            (Some(told), stage) if told.is_lost() && stage.is_lost() => None,
            // It came and went before the shop heard of it.
            (told, stage) if stage.is_won() && told.is_none_or(DisputeStage::is_won) => None,
            (_, DisputeStage::Open) => Some(EffectType::Disputed),
            (_, DisputeStage::Won | DisputeStage::WonFinally) => Some(EffectType::DisputeWon),
            (_, DisputeStage::Lost | DisputeStage::LostFinally) => Some(EffectType::Reversed),
        };
        if let Some(effect_type) = effect_type {
            let mut effect = draft(payment, effect_type, Some(&format!("dispute {}", dispute.id)), now)?;
            let unrefunded = payment.told.captured().map(|it| it.saturating_sub(payment.refunds.told_total()));
            effect.amount = dispute.standing.amount.or(unrefunded);
            effect.particulars = payment.particulars.for_dispute(&dispute.id);
            if payment.disputes.rests_on_webhook() && effect.confirmed_by == ConfirmedBy::Lookup {
                effect.confirmed_by = ConfirmedBy::Webhook;
            }
            payment.outbox.push(effect);
        }
        payment.disputes.mark_told(dispute);
        payment.refresh_paid_status();
    }
    Ok(())
}

/// Numbers and names the next effect, which the caller completes and adds to the outbox.
///
/// `recurs_by` tells apart the facts of a type that can come more than once. Shops dedupe on the id, so what goes into
/// it must never change.
pub(super) fn draft(
    payment: &mut Payment,
    effect_type: EffectType,
    recurs_by: Option<&str>,
    now: Timestamp,
) -> Result<DecidedEffect, OutboxFull> {
    if payment.outbox.is_full() {
        return Err(OutboxFull);
    }
    let sequence = payment.told.next_sequence();
    let times_before = recurs_by.map_or(0, |recurs_by| payment.told.count_occurrence(effect_type, recurs_by));
    let id_parts = [
        payment.key.provider.as_str(),
        payment.key.payment_id.as_str(),
        effect_type.code(),
        recurs_by.unwrap_or_default(),
        &times_before.to_string(),
    ];
    payment.timeline.add(now, Step::Decision, effect_type.code());
    Ok(DecidedEffect {
        id: format!("fx_{}", digest(&id_parts, 16)),
        effect_type,
        decided_at: now,
        sequence,
        reference: payment.reference().cloned(),
        previous_status: payment.told.status(),
        amount: None,
        currency: payment.confirmed().currency().cloned(),
        confirmed_by: payment.charge.confirmed_by(),
        order_check: payment.order.check(),
        live: Some(payment.labels.is_live()),
        refunded_total: None,
        hold: None,
        particulars: payment.particulars.for_effect(effect_type),
        details: payment.labels.details().clone(),
    })
}

fn distance(one: Amount, other: Amount) -> Amount {
    one.max(other).saturating_sub(one.min(other))
}
