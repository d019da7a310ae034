//! Square: a payment, and the order that it is a tender of. A subscription's bill is an invoice for such an order.
//!
//! A payment link has its reference only on the order. A subscription has no place for one.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::api::Row;
use super::{Call, Delivery, Described, Login, Names};
use crate::dates::{utc_date, utc_millis};
use crate::imitations::sign;
use crate::{Dispute, Event, Flow, Impossible, Payment, Phase, Step, ids};

pub(super) const WEBHOOK_URL: &str = "https://shop.example/webhooks/square";
const LOCATION: &str = "L1";
const PERIOD: (&str, &str) = ("updated_at_begin_time", "updated_at_end_time");

pub(in crate::imitations) const SQUARE: Described = Described {
    currency: "USD",
    prefixes: ("sqp", "sqs"),
    unknown_event: "customer.created",
    sends,
    subscription_sends,
    deliver,
    login: Login::Bearer,
    shows: |it| it.is_subscription() || it.is_attempted(),
    routes: &[
        ("v2/locations", |_| Some(json!({ "locations": [{ "id": LOCATION }] }))),
        ("v2/payments/*", |call| Some(json!({ "payment": payment(&call.payment()?) }))),
        ("v2/orders/*", |call| Some(json!({ "order": order(&call.owner()?) }))),
        ("v2/refunds/*", |call| {
            let (_, refund) = refunds(&call.owner()?).into_iter().find(|(_, row)| row["id"] == call.id)?;
            Some(json!({ "refund": refund }))
        }),
        ("v2/disputes/*", |call| Some(json!({ "dispute": dispute(&call.owner()?)?.1 }))),
        ("v2/invoices/search", search_invoices),
        ("v2/invoices/*", |call| Some(json!({ "invoice": invoice(&call.owner()?) }))),
        ("v2/subscriptions/*", |call| {
            let mut found = subscription(&call.subscription()?);
            found["invoice_ids"] = call.bills(&call.id).iter().map(|bill| bill.part_id("inv")).collect();
            Some(json!({ "subscription": found }))
        }),
        ("v2/payments", |call| list(call, "payments", call.payments().map(|it| (it.updated_ms(), payment(&it))))),
        ("v2/refunds", |call| list(call, "refunds", call.payments().flat_map(|it| refunds(&it)))),
        ("v2/disputes", |call| list(call, "disputes", call.payments().filter_map(|it| dispute(&it)))),
    ],
    not_found: (404, r#"{"errors":[{"category":"INVALID_REQUEST_ERROR","code":"NOT_FOUND"}]}"#),
};

fn sends(payment: &Payment, step: Step) -> Option<Names> {
    let is_a_bill = payment.subscription.is_some();
    let names: Names = match step {
        Step::Create => &[],
        Step::Await | Step::Authorize if !payment.is_attempted() => &["payment.created"],
        Step::Capture { cents } if cents < payment.cents => return None,
        Step::Capture { .. } if is_a_bill => &["payment.updated", "invoice.payment_made"],
        Step::Decline if is_a_bill => &["payment.updated", "invoice.scheduled_charge_failed"],
        Step::Capture { .. } | Step::Decline => &["payment.updated"],
        Step::Cancel if payment.truth().phase == Phase::Authorized => &["payment.updated"],
        Step::Refund { .. } => &["refund.updated"],
        Step::OpenDispute => &["dispute.created"],
        Step::WinDispute | Step::LoseDispute => &["dispute.state.updated"],
        _ => return None,
    };
    Some(names)
}

/// Only its invoice shows that a bill is unpaid.
fn subscription_sends(subscription: &Payment, step: Step) -> Option<Names> {
    let names: Names = match step {
        Step::Create => &["subscription.created"],
        Step::FALL_BEHIND => &[],
        Step::ACTIVATE if subscription.truth().phase == Phase::PAST_DUE => &[],
        _ => &["subscription.updated"],
    };
    Some(names)
}

fn deliver(event: &Event, secret: &str, _now_ms: u64) -> Result<Delivery, Impossible> {
    let (it, sort) = (&event.payment, event.name.split('.').next().unwrap_or_default());
    let object = match sort {
        "payment" => Some(payment(it)),
        "refund" => refunds(it).pop().map(|(_, row)| row),
        "dispute" => dispute(it).map(|(_, row)| row),
        "invoice" => Some(invoice(it)),
        "subscription" => Some(subscription(it)),
        _ => None,
    };
    let object = object.unwrap_or_else(|| json!({ "id": "C1" }));
    let body = json!({
        "merchant_id": "M1", "type": event.name, "event_id": ids::uuid(&mut event.id_source()),
        "created_at": utc_millis(it.updated_ms()), "data": { "type": sort, "id": object["id"], "object": { sort: object } },
    });
    let body = body.to_string().into_bytes();
    let signature = BASE64_STANDARD.encode(sign(secret.as_bytes(), WEBHOOK_URL, &body)?);
    Ok(Delivery { query: None, headers: vec![("x-square-hmacsha256-signature", signature)], body })
}

fn money(payment: &Payment, cents: u64) -> Value {
    json!({ "amount": cents, "currency": payment.currency })
}

fn customer(it: &Payment) -> String {
    format!("C{}", it.buyer())
}

fn payment(it: &Payment) -> Value {
    let truth = it.truth();
    let status = match truth.phase {
        Phase::Authorized => "APPROVED",
        Phase::Captured => "COMPLETED",
        Phase::Declined => "FAILED",
        Phase::Cancelled => "CANCELED",
        _ => "PENDING",
    };
    let refund_ids = Vec::from_iter(it.refunds().iter().map(|made| it.step_id("r", made.position)));
    json!({
        "id": it.id, "status": status, "source_type": "CARD", "location_id": LOCATION, "order_id": it.part_id("o"),
        "amount_money": money(it, it.cents), "total_money": money(it, it.cents),
        "refunded_money": (truth.refunded_cents > 0).then(|| money(it, truth.refunded_cents)),
        "refund_ids": (truth.refunded_cents > 0).then_some(refund_ids),
        "reference_id": (it.flow() == Flow::Plain).then_some(&it.reference), "customer_id": customer(it),
        "application_details": { "square_product": if it.subscription.is_some() { "INVOICES" } else { "ECOMMERCE_API" } },
        "card_details": { "card_payment_timeline": { "captured_at": it.paid_ms().map(utc_millis) } },
        "created_at": utc_millis(it.created_ms()), "updated_at": utc_millis(it.updated_ms()),
    })
}

fn order(it: &Payment) -> Value {
    let tender = it.paid_ms().map(|_| json!({ "id": it.id, "payment_id": it.id, "amount_money": money(it, it.cents) }));
    json!({
        "id": it.part_id("o"), "location_id": LOCATION, "total_money": money(it, it.cents),
        "reference_id": (it.flow() == Flow::Checkout).then_some(&it.reference), "tenders": tender.map(|tender| [tender]),
    })
}

fn refunds(payment: &Payment) -> Vec<Row> {
    let rows = payment.refunds().into_iter().map(|made| {
        let refund = json!({
            "id": payment.step_id("r", made.position), "status": "COMPLETED", "payment_id": payment.id,
            "amount_money": money(payment, made.cents),
            "created_at": utc_millis(made.at_ms), "updated_at": utc_millis(made.at_ms),
        });
        (made.at_ms, refund)
    });
    rows.collect()
}

fn dispute(payment: &Payment) -> Option<Row> {
    let (truth, opened_ms) = (payment.truth(), payment.disputed_ms()?);
    let state = match truth.dispute? {
        Dispute::Open => "EVIDENCE_REQUIRED",
        Dispute::Won => "WON",
        Dispute::Lost => "LOST",
    };
    let dispute = json!({
        "id": payment.part_id("d"), "state": state, "reason": "NO_KNOWLEDGE", "disputed_payment": { "payment_id": payment.id },
        "amount_money": money(payment, truth.unrefunded_cents()),
        "created_at": utc_millis(opened_ms), "updated_at": utc_millis(payment.updated_ms()),
    });
    Some((opened_ms, dispute))
}

fn invoice(bill: &Payment) -> Value {
    let truth = bill.truth();
    let status = match truth.phase {
        Phase::Captured if truth.is_fully_refunded() => "REFUNDED",
        Phase::Captured if truth.refunded_cents > 0 => "PARTIALLY_REFUNDED",
        Phase::Captured => "PAID",
        Phase::Open => "PAYMENT_PENDING",
        _ => "UNPAID",
    };
    json!({
        "id": bill.part_id("inv"), "status": status, "order_id": bill.part_id("o"), "subscription_id": bill.subscription,
        "payment_requests": [{ "automatic_payment_source": "CARD_ON_FILE", "due_date": utc_date(bill.created_ms()) }],
        "invoice_number": "000001", "primary_recipient": { "customer_id": customer(bill) },
    })
}

fn search_invoices(call: &Call<'_>) -> Option<Value> {
    let search: Value = serde_json::from_slice(call.request.body()).ok()?;
    let subscription = search["query"]["filter"]["customer_ids"][0].as_str()?.strip_prefix('C')?;
    Some(json!({ "invoices": Vec::from_iter(call.bills(subscription).iter().map(invoice)) }))
}

fn subscription(it: &Payment) -> Value {
    let status = match it.truth().phase {
        Phase::ACTIVE | Phase::PAST_DUE => "ACTIVE",
        Phase::PAUSED => "PAUSED",
        Phase::ENDED => "CANCELED",
        _ => "PENDING",
    };
    let deal = it.deal();
    json!({
        "id": it.id, "status": status, "customer_id": customer(it), "location_id": LOCATION, "plan_variation_id": deal.plan,
        "canceled_date": deal.ends_on, "charged_through_date": (status != "PENDING").then(|| utc_date(it.period_end_ms())),
    })
}

/// An empty list is left out.
fn list(call: &Call<'_>, name: &str, rows: impl Iterator<Item = Row>) -> Option<Value> {
    let page = call.page("cursor", call.within(PERIOD, rows));
    let cursor = page.next.map(|next| next.to_string());
    Some(if page.rows.is_empty() { json!({}) } else { json!({ name: page.rows, "cursor": cursor }) })
}
