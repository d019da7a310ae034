//! PayPal: an order's capture, or the *sale* that pays a subscription's bill. A lost dispute also shows as a refund.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Call, Delivery, Described, Login, Names};
use crate::dates::atom;
use crate::json::decimal;
use crate::payment::Refund;
use crate::script::rsa;
use crate::{Dispute, Event, Impossible, Payment, Phase, Step, ids};

const HOST: &str = "https://api.paypal.com";

pub(in crate::imitations) const PAYPAL: Described = Described {
    currency: "USD",
    prefixes: ("8MC", "I-"),
    unknown_event: "CATALOG.PRODUCT.CREATED",
    sends,
    subscription_sends,
    deliver,
    login: Login::Token("v1/oauth2/token"),
    shows: |it| it.is_subscription() || (it.is_attempted() && it.truth().phase != Phase::Authorized),
    routes: &[
        // Integrators say that a sale is found here too, and PayPal does not. So some are.
        ("v2/payments/captures/*", |call| {
            call.payment().filter(|it| !is_a_sale(it) || it.has_even_buyer()).as_ref().map(capture)
        }),
        ("v2/checkout/orders/*", |call| call.owner().as_ref().map(order)),
        ("v1/payments/sale/*", |call| call.payment().filter(is_a_sale).as_ref().map(sale)),
        ("v1/payments/refund/*", refund_of_sale),
        ("v1/customer/disputes", disputes),
        ("v1/customer/disputes/*", |call| dispute(&call.owner()?)),
        ("v1/billing/subscriptions/*", |call| call.subscription().as_ref().map(subscription)),
        ("v1/billing/subscriptions/*/transactions", transactions),
        ("v1/notifications/webhooks-events", events),
    ],
    not_found: (404, r#"{"name":"RESOURCE_NOT_FOUND"}"#),
};

fn is_a_sale(payment: &Payment) -> bool {
    payment.subscription.is_some()
}

fn sends(payment: &Payment, step: Step) -> Option<Names> {
    let names: Names = match (step, is_a_sale(payment)) {
        // The order and its authorisation have ids of their own, and there is no capture yet.
        (Step::Create, _) => &[],
        (Step::Authorize, _) if !payment.is_waiting() => &[],
        (Step::Await, false) => &["PAYMENT.CAPTURE.PENDING"],
        (Step::Await, true) => &["PAYMENT.SALE.PENDING"],
        (Step::Capture { .. }, false) => &["PAYMENT.CAPTURE.COMPLETED"],
        (Step::Capture { .. }, true) => &["PAYMENT.SALE.COMPLETED"],
        (Step::Decline, false) => &["PAYMENT.CAPTURE.DENIED"],
        (Step::Decline, true) => &["PAYMENT.SALE.DENIED"],
        (Step::Refund { .. }, false) => &["PAYMENT.CAPTURE.REFUNDED"],
        (Step::Refund { .. }, true) => &["PAYMENT.SALE.REFUNDED"],
        (Step::OpenDispute, _) => &["CUSTOMER.DISPUTE.CREATED"],
        (Step::WinDispute, _) => &["CUSTOMER.DISPUTE.RESOLVED"],
        (Step::LoseDispute, false) => &["PAYMENT.CAPTURE.REVERSED", "CUSTOMER.DISPUTE.RESOLVED"],
        (Step::LoseDispute, true) => &["PAYMENT.SALE.REVERSED", "CUSTOMER.DISPUTE.RESOLVED"],
        _ => return None,
    };
    Some(names)
}

fn subscription_sends(subscription: &Payment, step: Step) -> Option<Names> {
    let names: Names = match step {
        Step::Create => &["BILLING.SUBSCRIPTION.CREATED"],
        Step::ACTIVATE if subscription.truth().phase == Phase::PAST_DUE => &[],
        Step::ACTIVATE => &["BILLING.SUBSCRIPTION.ACTIVATED"],
        Step::FALL_BEHIND => &["BILLING.SUBSCRIPTION.PAYMENT.FAILED"],
        Step::PAUSE => &["BILLING.SUBSCRIPTION.SUSPENDED"],
        Step::ChangePlan => &["BILLING.SUBSCRIPTION.UPDATED"],
        Step::END => &["BILLING.SUBSCRIPTION.CANCELLED"],
        _ => return None,
    };
    Some(names)
}

/// The secret is the webhook's id.
fn deliver(event: &Event, secret: &str, now_ms: u64) -> Result<Delivery, Impossible> {
    let body = event_body(event).to_string().into_bytes();
    let (id, time) = (ids::uuid(&mut event.payment.id_source(&event.name, now_ms as usize)), atom(now_ms));
    let signature = rsa(&format!("{id}|{time}|{secret}|{}", crc32fast::hash(&body)));
    let headers = vec![
        ("paypal-auth-algo", "SHA256withRSA".to_owned()),
        ("paypal-cert-url", format!("{HOST}/v1/notifications/certs/CERT-sandbox")),
        ("paypal-transmission-id", id),
        ("paypal-transmission-time", time),
        ("paypal-transmission-sig", BASE64_STANDARD.encode(signature.ok_or(Impossible::SecretUnusable)?)),
    ];
    Ok(Delivery { query: None, headers, body })
}

fn event_body(event: &Event) -> Value {
    let payment = &event.payment;
    let latest_refund = || refunds(payment).last().map(|made| refund(payment, made));
    let resource = match event.name.rsplit_once('.') {
        _ if payment.is_subscription() => Some(subscription(payment)),
        Some((_, "REFUNDED" | "REVERSED")) => latest_refund(),
        Some(("PAYMENT.CAPTURE", _)) => Some(capture(payment)),
        Some(("PAYMENT.SALE", _)) => Some(sale(payment)),
        Some(("CUSTOMER.DISPUTE", _)) => dispute(payment),
        _ => Some(json!({ "id": "PROD-1" })),
    };
    json!({
        "id": ids::mixed("WH-", 24, &mut event.id_source()), "event_type": event.name,
        "create_time": atom(payment.updated_ms()), "resource": resource,
    })
}

fn events(call: &Call<'_>) -> Option<Value> {
    let sent = call.all().into_iter().flat_map(|it| it.sent_events());
    let rows = call.within(("start_time", "end_time"), sent.map(|it| (it.payment.updated_ms(), event_body(&it))));
    let page = call.page("offset", rows);
    let links = Vec::from_iter(page.next.map(|next| json!({ "rel": "next", "href": call.url_at("offset", next) })));
    Some(json!({ "count": page.rows.len(), "events": page.rows, "links": links }))
}

fn money(payment: &Payment, cents: u64) -> Value {
    json!({ "value": decimal(cents), "currency_code": payment.currency })
}

/// With the reversal of a lost dispute.
fn refunds(payment: &Payment) -> Vec<Refund> {
    payment.refunds().into_iter().chain(payment.reversal()).collect()
}

fn status(payment: &Payment) -> &'static str {
    let truth = payment.truth();
    match truth.phase {
        Phase::Captured if truth.is_fully_refunded() || truth.dispute == Some(Dispute::Lost) => "REFUNDED",
        Phase::Captured if truth.refunded_cents > 0 => "PARTIALLY_REFUNDED",
        Phase::Captured => "COMPLETED",
        Phase::Declined => "DECLINED",
        _ => "PENDING",
    }
}

fn capture(payment: &Payment) -> Value {
    let truth = payment.truth();
    let cents = if truth.phase == Phase::Captured { truth.captured_cents } else { payment.cents };
    let mut capture = json!({
        "id": payment.id, "status": status(payment), "amount": money(payment, cents), "final_capture": true,
        "create_time": atom(payment.created_ms()), "update_time": atom(payment.updated_ms()),
    });
    if !is_a_sale(payment) {
        let authorization = payment.time_of(|step| step == Step::Authorize).map(|_| payment.part_id("AUTH"));
        let related = json!({ "order_id": payment.part_id("ORDER"), "authorization_id": authorization });
        capture["supplementary_data"] = json!({ "related_ids": related });
        capture["custom_id"] = json!(payment.reference);
    }
    capture
}

fn order(payment: &Payment) -> Value {
    let mut payments = json!({ "captures": [capture(payment)] });
    if !refunds(payment).is_empty() {
        payments["refunds"] = refunds(payment).iter().map(|made| refund(payment, made)).collect();
    }
    let unit = json!({ "reference_id": "default", "amount": money(payment, payment.cents), "payments": payments });
    let payer = json!({ "email_address": "buyer@example.com" });
    json!({ "id": payment.part_id("ORDER"), "status": "COMPLETED", "purchase_units": [unit], "payer": payer })
}

fn sale(payment: &Payment) -> Value {
    json!({
        "id": payment.id, "state": status(payment).replace("DECLINED", "DENIED").to_ascii_lowercase(),
        "amount": { "total": decimal(payment.cents), "currency": payment.currency },
        "billing_agreement_id": payment.subscription, "create_time": atom(payment.created_ms()),
    })
}

fn refund(payment: &Payment, made: &Refund) -> Value {
    let (id, made_at) = (payment.step_id("REFUND", made.position), atom(made.at_ms));
    if is_a_sale(payment) {
        let amount = json!({ "total": decimal(made.cents), "currency": payment.currency });
        return json!({ "id": id, "state": "completed", "amount": amount, "sale_id": payment.id, "create_time": made_at });
    }
    let links = json!([{ "rel": "up", "href": format!("{HOST}/v2/payments/captures/{}", payment.id) }]);
    json!({ "id": id, "status": "COMPLETED", "amount": money(payment, made.cents), "links": links, "create_time": made_at })
}

fn refund_of_sale(call: &Call<'_>) -> Option<Value> {
    let sale = call.owner().filter(is_a_sale)?;
    refunds(&sale).iter().map(|made| refund(&sale, made)).find(|refund| refund["id"] == call.id)
}

fn dispute(payment: &Payment) -> Option<Value> {
    let truth = payment.truth();
    let disputed = money(payment, truth.unrefunded_cents());
    let outcome = match truth.dispute? {
        Dispute::Open => None,
        Dispute::Won => Some(json!({ "outcome_code": "RESOLVED_SELLER_FAVOUR" })),
        Dispute::Lost => Some(json!({ "outcome_code": "RESOLVED_BUYER_FAVOUR", "amount_refunded": disputed })),
    };
    Some(json!({
        "dispute_id": payment.part_id("PP-D"), "status": if outcome.is_some() { "RESOLVED" } else { "UNDER_REVIEW" },
        "dispute_outcome": outcome, "dispute_amount": disputed, "reason": "UNAUTHORISED",
        "disputed_transactions": [{ "seller_transaction_id": payment.id }], "create_time": payment.disputed_ms().map(atom),
    }))
}

/// The list has no outcomes.
fn disputes(call: &Call<'_>) -> Option<Value> {
    let found = call.find(call.query.get("disputed_transaction_id")?).as_ref().and_then(dispute);
    let items = Vec::from_iter(found.map(|it| json!({ "dispute_id": it["dispute_id"], "status": it["status"] })));
    Some(json!({ "items": items }))
}

fn subscription(subscription: &Payment) -> Value {
    let phase = subscription.truth().phase;
    let status = match phase {
        Phase::ACTIVE | Phase::PAST_DUE => "ACTIVE",
        Phase::PAUSED => "SUSPENDED",
        Phase::ENDED => "CANCELLED",
        _ => "APPROVAL_PENDING",
    };
    let billing = json!({
        "failed_payments_count": u8::from(phase == Phase::PAST_DUE),
        "next_billing_time": (status == "ACTIVE").then(|| atom(subscription.period_end_ms())),
    });
    json!({
        "id": subscription.id, "status": status, "plan_id": subscription.deal().plan, "quantity": "1",
        "custom_id": subscription.reference, "subscriber": { "payer_id": subscription.part_id("PAYER") },
        "billing_info": (phase != Phase::Open).then_some(billing), "create_time": atom(subscription.created_ms()),
    })
}

fn transactions(call: &Call<'_>) -> Option<Value> {
    let row = |bill: &Payment| {
        (bill.created_ms(), json!({ "id": bill.id, "status": status(bill), "time": atom(bill.created_ms()) }))
    };
    let rows = call.within(("start_time", "end_time"), call.bills(&call.id).iter().map(row));
    Some(json!({ "transactions": Vec::from_iter(rows.into_iter().map(|(_, row)| row)) }))
}
