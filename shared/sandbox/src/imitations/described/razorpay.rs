//! Razorpay: a payment of an order, which alone has the reference. A subscription's bill also has an invoice.

use serde_json::{Value, json};

use super::api::Row;
use super::{Call, Delivery, Described, Login, Names};
use crate::dates::MONTH_MS;
use crate::imitations::sign;
use crate::payment::Refund;
use crate::{Dispute, Event, Impossible, Payment, Phase, Step};

pub(in crate::imitations) const RAZORPAY: Described = Described {
    currency: "INR",
    prefixes: ("pay_", "sub_"),
    unknown_event: "settlement.processed",
    sends,
    subscription_sends,
    deliver,
    login: Login::Basic,
    shows: |_| true,
    routes: &[
        ("v1/payments/*", |call| call.payment().as_ref().map(payment)),
        ("v1/payments/*/refunds", |call| list(call, refunds(&call.payment()?))),
        ("v1/orders/*", |call| call.owner().as_ref().map(order)),
        ("v1/disputes/*", |call| dispute(&call.owner()?).map(|(_, row)| row)),
        ("v1/invoices/*", |call| call.owner().as_ref().map(invoice)),
        ("v1/invoices", |call| {
            Some(collection(call.bills(call.query.get("subscription_id")?).iter().map(invoice).collect()))
        }),
        ("v1/subscriptions/*", |call| {
            let mut found = subscription(&call.subscription()?);
            found["paid_count"] = call.bills(&call.id).iter().filter_map(Payment::paid_ms).count().into();
            Some(found)
        }),
        ("v1/payments", |call| list(call, call.payments().map(|it| (it.created_ms(), payment(&it))))),
        ("v1/refunds", |call| list(call, call.payments().flat_map(|it| refunds(&it)))),
        ("v1/disputes", |call| list(call, call.payments().filter_map(|it| dispute(&it)))),
    ],
    not_found: (400, r#"{"error":{"code":"BAD_REQUEST_ERROR","description":"The id provided does not exist"}}"#),
};

fn sends(payment: &Payment, step: Step) -> Option<Names> {
    let names: Names = match step {
        Step::Create => &[],
        Step::Authorize => &["payment.authorized"],
        Step::Capture { cents } if cents < payment.cents => return None,
        Step::Capture { .. } if payment.subscription.is_some() => &["payment.captured", "invoice.paid"],
        Step::Capture { .. } => &["payment.captured", "order.paid"],
        Step::Decline => &["payment.failed"],
        // An authorisation that nobody captures goes back by itself.
        Step::Cancel if payment.truth().phase == Phase::Authorized => &[],
        Step::Refund { .. } => &["refund.processed"],
        Step::FailRefund => &["refund.failed"],
        Step::OpenDispute => &["payment.dispute.created"],
        Step::WinDispute => &["payment.dispute.won"],
        Step::LoseDispute => &["payment.dispute.lost"],
        _ => return None,
    };
    Some(names)
}

fn subscription_sends(subscription: &Payment, step: Step) -> Option<Names> {
    let names: Names = match step {
        Step::Create => &[],
        Step::ACTIVATE if subscription.truth().phase == Phase::PAUSED => &["subscription.resumed"],
        Step::ACTIVATE => &["subscription.activated"],
        Step::FALL_BEHIND => &["subscription.pending"],
        Step::PAUSE => &["subscription.paused"],
        Step::ChangePlan => &["subscription.updated"],
        Step::END => &["subscription.cancelled"],
        _ => return None,
    };
    Some(names)
}

fn deliver(event: &Event, secret: &str, _now_ms: u64) -> Result<Delivery, Impossible> {
    let (it, sort) = (&event.payment, event.name.rsplit('.').nth(1).unwrap_or_default());
    let entity = match sort {
        "payment" => Some(payment(it)),
        "order" => Some(order(it)),
        "invoice" => Some(invoice(it)),
        "refund" => it.refund_of_last_step().map(|made| refund(it, &made)),
        "dispute" => dispute(it).map(|(_, row)| row),
        "subscription" => Some(subscription(it)),
        _ => Some(json!({ "id": "setl_1" })),
    };
    let mut payload = json!({ sort: { "entity": entity } });
    if !matches!(sort, "subscription" | "settlement") {
        payload["payment"] = json!({ "entity": payment(it) });
    }
    let body =
        json!({ "entity": "event", "event": event.name, "payload": payload, "created_at": it.updated_ms() / 1000 });
    let body = body.to_string().into_bytes();
    let signature = hex::encode(sign(secret.as_bytes(), "", &body)?);
    Ok(Delivery { query: None, headers: vec![("x-razorpay-signature", signature)], body })
}

fn payment(it: &Payment) -> Value {
    let truth = it.truth();
    let status = match truth.phase {
        Phase::Authorized => "authorized",
        Phase::Captured if !truth.is_fully_refunded() => "captured",
        Phase::Captured | Phase::Cancelled => "refunded",
        Phase::Declined => "failed",
        _ => "created",
    };
    json!({
        "entity": "payment", "id": it.id, "status": status, "amount": it.cents, "currency": it.currency, "method": "card",
        "captured": truth.phase == Phase::Captured, "notes": [], "created_at": it.created_ms() / 1000,
        "amount_refunded": if truth.phase == Phase::Cancelled { it.cents } else { truth.refunded_cents },
        "order_id": it.part_id("order"), "invoice_id": it.subscription.as_ref().map(|_| it.part_id("inv")),
    })
}

fn order(it: &Payment) -> Value {
    json!({
        "entity": "order", "id": it.part_id("order"), "status": if it.paid_ms().is_some() { "paid" } else { "attempted" },
        "amount": it.cents, "amount_paid": it.truth().captured_cents, "currency": it.currency,
        "receipt": it.subscription.is_none().then_some(&it.reference), "notes": [],
    })
}

fn refund(payment: &Payment, made: &Refund) -> Value {
    json!({
        "entity": "refund", "id": payment.step_id("rfnd_", made.position), "payment_id": payment.id,
        "status": if made.failed_by.is_some() { "failed" } else { "processed" },
        "amount": made.cents, "currency": payment.currency, "created_at": made.at_ms / 1000,
    })
}

fn refunds(payment: &Payment) -> Vec<Row> {
    payment.refunds().iter().map(|made| (made.at_ms, refund(payment, made))).collect()
}

fn dispute(payment: &Payment) -> Option<Row> {
    let (truth, opened_ms) = (payment.truth(), payment.disputed_ms()?);
    let (status, deducted_cents) = match truth.dispute? {
        Dispute::Open => ("open", 0),
        Dispute::Won => ("won", 0),
        Dispute::Lost => ("lost", truth.unrefunded_cents()),
    };
    let dispute = json!({
        "entity": "dispute", "id": payment.part_id("disp"), "payment_id": payment.id, "status": status, "phase": "chargeback",
        "amount": truth.unrefunded_cents(), "amount_deducted": deducted_cents, "currency": payment.currency,
        "reason_code": "chargeback", "created_at": opened_ms / 1000,
    });
    Some((opened_ms, dispute))
}

fn invoice(bill: &Payment) -> Value {
    let paid_at = bill.paid_ms().map(|at_ms| at_ms / 1000);
    json!({
        "entity": "invoice", "id": bill.part_id("inv"), "status": if paid_at.is_some() { "paid" } else { "issued" },
        "subscription_id": bill.subscription, "order_id": bill.part_id("order"), "amount": bill.cents, "paid_at": paid_at,
        "billing_start": bill.created_ms() / 1000, "billing_end": (bill.created_ms() + MONTH_MS) / 1000, "notes": [],
    })
}

fn subscription(it: &Payment) -> Value {
    let status = match it.truth().phase {
        Phase::ACTIVE => "active",
        Phase::PAST_DUE => "pending",
        Phase::PAUSED => "paused",
        Phase::ENDED => "cancelled",
        _ => "created",
    };
    json!({
        "entity": "subscription", "id": it.id, "status": status, "plan_id": it.deal().plan, "quantity": 1,
        "customer_id": it.part_id("cust"), "notes": { "order_id": it.reference },
        "current_end": (status != "created").then(|| it.period_end_ms() / 1000),
    })
}

fn collection(items: Vec<Value>) -> Value {
    json!({ "entity": "collection", "count": items.len(), "items": items })
}

fn list(call: &Call<'_>, rows: impl IntoIterator<Item = Row>) -> Option<Value> {
    Some(collection(call.page("skip", call.within(("from", "to"), rows)).rows))
}
