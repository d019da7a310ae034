//! Mollie: some payments have the classic webhook, which has only an id, and the others have signed events.
//!
//! A chargeback takes the money at once, and may be reversed. A subscription has no events at all.

use serde_json::{Value, json};

use super::api::Row;
use super::{Call, Delivery, Described, Login, Names, sends_nothing};
use crate::dates::{atom, utc_date};
use crate::imitations::sign;
use crate::json::decimal;
use crate::payment::Refund;
use crate::{Dispute, Event, Impossible, Payment, Phase, Step, ids};

const UNKNOWN: &str = "profile.verified";

pub(in crate::imitations) const MOLLIE: Described = Described {
    currency: "EUR",
    prefixes: ("tr_", "sub_"),
    unknown_event: UNKNOWN,
    sends,
    subscription_sends: sends_nothing,
    deliver,
    login: Login::Bearer,
    shows: |_| true,
    routes: &[
        ("v2/payments/*", |call| call.payment().as_ref().map(with_embedded)),
        ("v2/payments", |call| list(call, "payments", call.payments().map(|it| (it.created_ms(), payment(&it))))),
        ("v2/refunds", |call| list(call, "refunds", call.payments().flat_map(|it| refunds(&it)))),
        ("v2/chargebacks", |call| list(call, "chargebacks", call.payments().filter_map(|it| chargeback(&it)))),
        ("v2/subscriptions", |call| {
            let subscriptions = call.all().into_iter().filter(Payment::is_subscription);
            list(call, "subscriptions", subscriptions.map(|it| (it.created_ms(), subscription(&it))))
        }),
        ("v2/customers/*/subscriptions/*", |call| call.subscription().as_ref().map(subscription)),
        ("v2/customers/*/subscriptions/*/payments", |call| Some(bills(call, &call.id))),
        ("v2/customers/*/payments", |call| Some(bills(call, call.id.strip_prefix("cst_")?))),
    ],
    not_found: (404, r#"{"status":404,"title":"Not Found"}"#),
};

fn is_classic(payment: &Payment) -> bool {
    payment.has_even_buyer()
}

fn sends(payment: &Payment, step: Step) -> Option<Names> {
    let names: Names = match step {
        Step::Create => &[],
        Step::Await | Step::WinDispute if is_classic(payment) => &[],
        Step::Await => &["payment.pending"],
        Step::Authorize => &["payment.authorized"],
        Step::Capture { .. } => &["payment.paid"],
        Step::Decline => &["payment.failed"],
        Step::Cancel => &["payment.canceled"],
        Step::Expire => &["payment.expired"],
        Step::Refund { .. } => &["refund.refunded"],
        Step::FailRefund => &["refund.failed"],
        Step::LoseDispute => &["chargeback.received"],
        Step::WinDispute => &["chargeback.reversed"],
        _ => return None,
    };
    Some(names)
}

fn deliver(event: &Event, secret: &str, _now_ms: u64) -> Result<Delivery, Impossible> {
    let it = &event.payment;
    if is_classic(it) && event.name != UNKNOWN {
        let query = form_urlencoded::Serializer::new(String::new()).append_pair("token", secret).finish();
        let headers = vec![("content-type", "application/x-www-form-urlencoded".to_owned())];
        return Ok(Delivery { query: Some(query), headers, body: format!("id={}", it.id).into_bytes() });
    }
    let entity = match event.name.split('.').next() {
        Some("payment") => Some(payment(it)),
        Some("refund") => it.refund_of_last_step().map(|made| refund(it, &made)),
        Some("chargeback") => chargeback(it).map(|(_, row)| row),
        _ => None,
    };
    let entity = entity.unwrap_or_else(|| json!({ "resource": "profile", "id": "pfl_1" }));
    let body = json!({
        "resource": "event", "id": ids::mixed("event_", 21, &mut event.id_source()), "type": event.name,
        "entityId": entity["id"], "createdAt": atom(it.updated_ms()), "_embedded": { "entity": entity },
    });
    let body = body.to_string().into_bytes();
    let signature = format!("sha256={}", hex::encode(sign(secret.as_bytes(), "", &body)?));
    Ok(Delivery { query: None, headers: vec![("x-mollie-signature", signature)], body })
}

fn money(payment: &Payment, cents: u64) -> Value {
    json!({ "value": decimal(cents), "currency": payment.currency })
}

fn mode(it: &Payment) -> &'static str {
    if it.is_test { "test" } else { "live" }
}

fn payment(it: &Payment) -> Value {
    let truth = it.truth();
    let status = match truth.phase {
        Phase::Open if it.is_waiting() => "pending",
        Phase::New | Phase::Open => "open",
        Phase::Authorized => "authorized",
        Phase::Captured => "paid",
        Phase::Declined => "failed",
        Phase::Cancelled => "canceled",
        Phase::Expired => "expired",
    };
    let was_reserved = it.steps().any(|step| step == Step::Authorize);
    json!({
        "resource": "payment", "id": it.id, "mode": mode(it), "status": status, "method": "creditcard",
        "amount": money(it, it.cents), "amountCaptured": was_reserved.then(|| money(it, truth.captured_cents)),
        "amountRefunded": it.paid_ms().map(|_| money(it, truth.refunded_cents)),
        "amountChargedBack": (truth.dispute == Some(Dispute::Lost)).then(|| money(it, truth.unrefunded_cents())),
        "metadata": { "order_id": it.reference }, "subscriptionId": it.subscription,
        "customerId": it.subscription.as_ref().map(|id| format!("cst_{id}")),
        "sequenceType": if it.subscription.is_some() { "recurring" } else { "oneoff" },
        "createdAt": atom(it.created_ms()), "paidAt": it.paid_ms().map(atom),
    })
}

fn with_embedded(it: &Payment) -> Value {
    let mut payment = payment(it);
    if !it.refunds().is_empty() {
        payment["_embedded"]["refunds"] = refunds(it).into_iter().map(|(_, row)| row).collect();
    }
    if let Some((_, row)) = chargeback(it) {
        payment["_embedded"]["chargebacks"] = json!([row]);
    }
    payment
}

fn refund(payment: &Payment, made: &Refund) -> Value {
    json!({
        "resource": "refund", "id": payment.step_id("re_", made.position), "paymentId": payment.id,
        "status": if made.failed_by.is_some() { "failed" } else { "refunded" },
        "amount": money(payment, made.cents), "createdAt": atom(made.at_ms),
    })
}

fn refunds(payment: &Payment) -> Vec<Row> {
    payment.refunds().iter().map(|made| (made.at_ms, refund(payment, made))).collect()
}

fn chargeback(payment: &Payment) -> Option<Row> {
    let at_ms = payment.disputed_ms()?;
    let chargeback = json!({
        "resource": "chargeback", "id": payment.part_id("chb"), "paymentId": payment.id,
        "amount": money(payment, payment.truth().unrefunded_cents()), "createdAt": atom(at_ms),
        "reversedAt": payment.time_of(|step| step == Step::WinDispute).map(atom),
    });
    Some((at_ms, chargeback))
}

/// A bill that fails does not show here.
fn subscription(it: &Payment) -> Value {
    let status = match it.truth().phase {
        Phase::Open => "pending",
        Phase::ENDED => "canceled",
        _ => "active",
    };
    json!({
        "resource": "subscription", "id": it.id, "mode": mode(it), "status": status, "amount": money(it, it.cents),
        "customerId": format!("cst_{}", it.id), "metadata": { "order_id": it.reference }, "createdAt": atom(it.created_ms()),
        "nextPaymentDate": (status != "canceled").then(|| utc_date(it.period_end_ms())),
    })
}

fn bills(call: &Call<'_>, subscription: &str) -> Value {
    let bills = Vec::from_iter(call.bills(subscription).iter().map(payment));
    json!({ "count": bills.len(), "_embedded": { "payments": bills }, "_links": { "next": null } })
}

/// No list takes a period.
fn list(call: &Call<'_>, name: &str, rows: impl Iterator<Item = Row>) -> Option<Value> {
    let page = call.page("from", rows);
    let next = page.next.map(|next| json!({ "href": call.url_at("from", next) }));
    Some(json!({ "count": page.rows.len(), "_embedded": { name: page.rows }, "_links": { "next": next } }))
}
