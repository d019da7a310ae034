//! What Asaas's charges and subscriptions say.

use std::ops::RangeInclusive;
use std::time::Duration;

use paylatch_core::{
    Amount, Dispute, DisputeStage, Instalment, Kind, Notice, NoticeKind, Observation, Proceeds, Refunded, Stage,
    Status, Timestamp,
};

use crate::json::{Flaw, Node};

pub(super) const DAY: Duration = Duration::from_secs(86_400);

/// Asaas writes the time in Brasília, with no zone.
pub(super) fn brasilia_time(text: Option<String>) -> Option<Timestamp> {
    format!("{}-03:00", text?).parse().ok()
}

pub(super) fn start_of_day(date: Option<String>) -> Option<Timestamp> {
    brasilia_time(Some(format!("{} 00:00:00", date?)))
}

/// The day on which the shop could first know that it was paid. A card is credited a month later, and a slip is paid
/// at a bank a day or more before Asaas hears of it.
fn day_of_payment(payment: &Node) -> Option<RangeInclusive<Timestamp>> {
    let fields: &[&str] = match payment.word("billingType").as_str() {
        "BOLETO" | "PIX" => &["confirmedDate", "paymentDate", "clientPaymentDate"],
        _ => &["confirmedDate", "clientPaymentDate", "paymentDate"],
    };
    let start = start_of_day(fields.iter().find_map(|field| payment.text(field)))?;
    Some(start..=start + DAY - Duration::from_millis(1))
}

/// `value` is what came, with any interest and fine.
fn proceeds(payment: &Node, captured: Amount) -> Result<Proceeds, Flaw> {
    let value: Option<Amount> = payment.optional("value")?;
    let mut proceeds = Proceeds::default();
    proceeds.gross = value.filter(|value| *value > captured);
    proceeds.net = payment.optional("netValue").ok().flatten();
    proceeds.fee = value.zip(proceeds.net).map(|(value, net)| value.saturating_sub(net));
    Ok(proceeds)
}

pub(super) fn payment(payment: &Node) -> Result<Observation, Flaw> {
    let status: String = payment.required("status")?;
    let dispute = dispute_stage(&status, payment);
    let mut seen = Observation::default();
    seen.stage = stage(&status, payment);

    // A slip that is paid late has interest and a fine in `value`, which are no part of the order. With a discount,
    // `value` is all that came.
    let asked: Amount = payment.optional("originalValue")?.map_or_else(|| payment.required("value"), Ok)?;
    let captured = payment.optional::<Amount>("value")?.map_or(asked, |value| value.min(asked));
    seen.amount = Some(asked);
    seen.captured = Some(captured).filter(|captured| *captured < asked);
    let has_discount =
        payment.object("discount").optional::<Amount>("value").ok().flatten().is_some_and(|it| !it.is_zero());
    seen.prices.extend(Some(asked).filter(|_| has_discount && captured < asked));
    seen.currency = "BRL".parse().ok();
    let is_wholly_refunded = status == "REFUNDED" && dispute != Some(DisputeStage::Lost);
    // The list of refunds may be left out once all is refunded. If it is there, it shows whether interest went back too.
    let refunded = if is_wholly_refunded {
        refunds_done(payment).unwrap_or_default().max(captured)
    } else {
        refunds_done(payment)?
    };
    seen.refunded = Some(Refunded::Total(refunded));

    seen.dispute = dispute.map(|stage| {
        let chargeback = payment.object("chargeback");
        let mut dispute = Dispute::new("", stage, None);
        dispute.cause = chargeback.text("reason");
        let deadline = start_of_day(chargeback.text("deadlineToSendDisputeDocuments"));
        dispute.respond_by = deadline.filter(|_| stage == DisputeStage::Open);
        dispute
    });
    seen.created_at = start_of_day(payment.text("dateCreated"));
    seen.refund_times = refund_times(payment);
    if seen.stage == Some(Stage::Paid) {
        seen.paid_within = day_of_payment(payment);
        seen.proceeds = proceeds(payment, captured)?;
    }
    if status == "OVERDUE" {
        let id = format!("overdue {}", payment.word("dueDate"));
        seen.notices.push(Notice::new(NoticeKind::Decline, id, Some(status.clone())));
    }
    seen.unknown_status = seen.stage.is_none().then_some(status);
    let place = if payment.word("installmentNumber") == "1" { Instalment::First } else { Instalment::Later };
    seen.instalment = payment.child("installment").map(|_| place);
    seen.details = payment.details(&["billingType", "installment", "installmentNumber", "subscription"]);
    seen.particulars.subscription = payment.text("subscription");
    describe(&mut seen, payment)?;
    Ok(seen)
}

fn stage(status: &str, payment: &Node) -> Option<Stage> {
    // An authorisation is released through the refund endpoint, so a refund alone does not prove that money came.
    let has_date_of_payment =
        ["confirmedDate", "clientPaymentDate", "paymentDate"].iter().any(|it| payment.child(it).is_some());
    let is_card = payment.word("billingType") == "CREDIT_CARD";
    match status {
        "REFUND_REQUESTED" | "REFUND_IN_PROGRESS" if !has_date_of_payment => Some(Stage::Pending),
        "REFUNDED" if is_card && !has_date_of_payment && payment.child("chargeback").is_none() => {
            Some(Stage::Cancelled)
        }
        "CONFIRMED" | "RECEIVED" | "RECEIVED_IN_CASH" | "DUNNING_RECEIVED" => Some(Stage::Paid),
        "REFUND_REQUESTED" | "REFUND_IN_PROGRESS" | "REFUNDED" => Some(Stage::Paid),
        "CHARGEBACK_REQUESTED" | "CHARGEBACK_DISPUTE" | "AWAITING_CHARGEBACK_REVERSAL" => Some(Stage::Paid),
        _ if payment.flag("deleted") == Some(true) => Some(Stage::Cancelled),
        "AUTHORIZED" => Some(Stage::Authorized),
        // An overdue charge can still be paid.
        "PENDING" | "AWAITING_RISK_ANALYSIS" | "OVERDUE" | "DUNNING_REQUESTED" => Some(Stage::Pending),
        _ => None,
    }
}

fn dispute_stage(status: &str, payment: &Node) -> Option<DisputeStage> {
    match (status, payment.object("chargeback").text("status").as_deref()) {
        // The chargeback's own status may still be that of an earlier one.
        ("CHARGEBACK_REQUESTED", Some("REVERSED")) => Some(DisputeStage::Open),
        ("AWAITING_CHARGEBACK_REVERSAL", _) | (_, Some("REVERSED")) => Some(DisputeStage::Won),
        (_, Some("DISPUTE_LOST")) | ("REFUNDED", Some(_)) => Some(DisputeStage::Lost),
        ("CHARGEBACK_REQUESTED" | "CHARGEBACK_DISPUTE", _) => Some(DisputeStage::Open),
        _ => None,
    }
}

fn refunds_done(payment: &Node) -> Result<Amount, Flaw> {
    let refunds = payment.objects("refunds")?;
    let done = refunds.iter().filter(|refund| refund.word("status") == "DONE");
    done.map(|refund| refund.required::<Amount>("value")).sum()
}

fn refund_times(payment: &Node) -> Vec<(Timestamp, Amount)> {
    let refunds = payment.objects("refunds").unwrap_or_default();
    let done = refunds.iter().filter(|refund| refund.word("status") == "DONE");
    done.filter_map(|refund| brasilia_time(refund.text("dateCreated")).zip(refund.optional("value").ok()?)).collect()
}

/// What a charge and a subscription have in common.
fn describe(seen: &mut Observation, object: &Node) -> Result<(), Flaw> {
    seen.reference = object.optional("externalReference")?;
    seen.checkout = object.text("checkoutSession");
    seen.awaits_reference = seen.checkout.is_some();
    seen.particulars.customer = object.text("customer");
    seen.particulars.method = match object.word("billingType").as_str() {
        "" | "UNDEFINED" => None,
        "CREDIT_CARD" | "DEBIT_CARD" => Some("card".to_owned()),
        other => Some(other.to_ascii_lowercase()),
    };
    Ok(())
}

pub(super) fn subscription(subscription: &Node) -> Result<Observation, Flaw> {
    let mut seen = Observation::default();
    seen.kind = Kind::Subscription;
    seen.subscription_status = Some(match subscription.required::<String>("status")?.as_str() {
        _ if subscription.flag("deleted") == Some(true) => Status::Ended,
        "ACTIVE" => Status::Active,
        "INACTIVE" => Status::Paused,
        "EXPIRED" => Status::Ended,
        status => return Err(Flaw::unknown("subscription status", status)),
    });
    describe(&mut seen, subscription)?;
    seen.particulars.cancel_at = start_of_day(subscription.text("endDate"));
    seen.needs_polling = true;
    Ok(seen)
}

/// Whether another of the subscription's charges was paid first. Dates are whole days, so the due date breaks a tie.
pub(super) fn is_renewal(own: &Node, charges: &Node) -> Result<bool, Flaw> {
    let place = |charge: &Node| (day_of_payment(charge).map(|day| *day.start()), charge.word("dueDate"));
    let is_paid = |charge: &&Node| stage(&charge.word("status"), charge) == Some(Stage::Paid);
    let mut others = charges
        .objects("data")?
        .iter()
        .filter(is_paid)
        .filter(|it| it.text("id").is_some_and(|id| id != own.word("id")));
    Ok(charges.flag("hasMore") == Some(true) || others.any(|other| place(other) < place(own)))
}

/// ACTIVE means only that Asaas goes on billing. The latest charge that has come due says whether it is paid up.
pub(super) fn judge_by_charges(seen: &mut Observation, subscription: &Node, newest_first: &[Node]) {
    let is_overdue = |charge: &Node| matches!(charge.word("status").as_str(), "OVERDUE" | "DUNNING_REQUESTED");
    let is_paid = |charge: &Node| stage(&charge.word("status"), charge) == Some(Stage::Paid);
    let latest = newest_first.iter().position(|charge| is_paid(charge) || is_overdue(charge));
    // A subscription that a checkout made has a card, so until its first charge comes due it is in its trial.
    let has_paid = newest_first.iter().any(is_paid);
    let has_begun = has_paid || seen.checkout.is_some();
    seen.subscription_status = Some(match latest.map(|place| &newest_first[place]) {
        _ if !has_begun => Status::Pending,
        Some(charge) if is_overdue(charge) => Status::PastDue,
        _ => Status::Active,
    });
    // Asaas makes a charge weeks before it is due, and `nextDueDate` is that of the first one that it has not made.
    let upcoming = &newest_first[..latest.unwrap_or(newest_first.len())];
    let next_due = upcoming.last().and_then(|charge| charge.text("dueDate")).or(subscription.text("nextDueDate"));
    seen.particulars.paid_until = start_of_day(next_due).filter(|_| seen.subscription_status == Some(Status::Active));
    seen.particulars.trial_until = seen.particulars.paid_until.filter(|_| !has_paid);
}
