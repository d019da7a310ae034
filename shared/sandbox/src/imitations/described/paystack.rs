//! Paystack: a transaction goes by its reference, and its refunds and its dispute name it by its number.
//!
//! A failure has no event. A subscription begins with its first payment, and only their customer ties the two together.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha512;

use super::api::Row;
use super::{Call, Delivery, Described, Login, Names};
use crate::dates::utc_millis;
use crate::{Dispute, Event, Flow, Impossible, Payment, Phase, Step, ids};

/// A reference and a subscription's code are these, followed by the transaction's or the customer's number.
const PREFIXES: (&str, &str) = ("T", "SUB_");
const PAGE_SIZE: usize = 100;

pub(in crate::imitations) const PAYSTACK: Described = Described {
    currency: "NGN",
    prefixes: PREFIXES,
    unknown_event: "transfer.success",
    sends,
    subscription_sends,
    deliver,
    login: Login::Bearer,
    shows: |it| !it.is_subscription() || it.steps().any(|step| step == Step::ACTIVATE),
    routes: &[
        ("transaction/verify/*", |call| call.payment().as_ref().map(transaction).map(reply)),
        ("transaction/*", |call| numbered(call, &call.id).as_ref().map(transaction).map(reply)),
        ("subscription/*", |call| call.subscription().as_ref().map(subscription).map(reply)),
        ("subscription", |call| {
            let found = call.find(&subscription_of(call.query.get("customer")?));
            list(call, found.map(|it| (it.created_ms(), subscription(&it))))
        }),
        ("transaction", |call| {
            let payments = match call.query.get("customer") {
                Some(customer) => call.bills(&subscription_of(customer)),
                None => call.payments().collect(),
            };
            list(call, payments.iter().map(|it| (it.created_ms(), transaction(it))))
        }),
        ("refund", |call| list(call, asked_for(call).iter().flat_map(refunds))),
        ("dispute", |call| list(call, asked_for(call).iter().filter_map(dispute))),
    ],
    not_found: (400, r#"{"status":false,"message":"Transaction reference not found.","code":"transaction_not_found"}"#),
};

fn sends(payment: &Payment, step: Step) -> Option<Names> {
    let names: Names = match step {
        Step::Create | Step::Await | Step::Decline => &[],
        Step::Capture { .. } if payment.flow() == Flow::Renewal => &["charge.success", "invoice.update"],
        Step::Capture { .. } => &["charge.success"],
        Step::Refund { .. } => &["refund.processed"],
        Step::OpenDispute => &["charge.dispute.create"],
        Step::WinDispute | Step::LoseDispute => &["charge.dispute.resolve"],
        _ => return None,
    };
    Some(names)
}

fn subscription_sends(subscription: &Payment, step: Step) -> Option<Names> {
    let has_begun = subscription.truth().phase != Phase::Open;
    let names: Names = match step {
        Step::ACTIVATE if !has_begun => &["subscription.create"],
        Step::Create | Step::ACTIVATE => &[],
        Step::FALL_BEHIND => &["invoice.payment_failed"],
        Step::ScheduleEnd => &["subscription.not_renew"],
        Step::END if has_begun => &["subscription.disable"],
        _ => return None,
    };
    Some(names)
}

/// An event has no id and no time.
fn deliver(event: &Event, secret: &str, _now_ms: u64) -> Result<Delivery, Impossible> {
    let it = &event.payment;
    let data = match event.name.as_str() {
        "charge.success" => Some(transaction(it)),
        "refund.processed" => it.refund_of_last_step().map(|made| {
            json!({
                "status": "processed", "transaction_reference": it.id, "amount": made.cents.to_string(), "domain": domain(it),
                "refund_reference": it.step_id("RF", made.position), "currency": it.currency,
            })
        }),
        "charge.dispute.create" | "charge.dispute.resolve" => dispute(it).map(|(_, row)| row),
        "invoice.update" => Some(json!({
            "domain": domain(it), "paid": true, "transaction": { "reference": it.id },
            "subscription": { "subscription_code": it.subscription },
        })),
        "invoice.payment_failed" => {
            Some(json!({ "domain": domain(it), "paid": false, "transaction": {}, "subscription": subscription(it) }))
        }
        _ if it.is_subscription() => Some(subscription(it)),
        _ => Some(json!({ "transfer_code": it.part_id("TRF") })),
    };
    let body = json!({ "event": event.name, "data": data }).to_string().into_bytes();
    let mac = Hmac::<Sha512>::new_from_slice(secret.as_bytes()).map_err(|_| Impossible::SecretUnusable)?;
    let signature = hex::encode(mac.chain_update(&body).finalize().into_bytes());
    Ok(Delivery { query: None, headers: vec![("x-paystack-signature", signature)], body })
}

fn number(id: &str) -> Option<u64> {
    id.trim_start_matches(|it: char| !it.is_ascii_digit()).parse().ok()
}

fn numbered(call: &Call<'_>, number: &str) -> Option<Payment> {
    call.find(&format!("{}{number}", PREFIXES.0))
}

fn subscription_of(customer: &str) -> String {
    format!("{}{customer}", PREFIXES.1)
}

/// The one transaction that the query names, or else all.
fn asked_for(call: &Call<'_>) -> Vec<Payment> {
    match call.query.get("transaction") {
        Some(number) => Vec::from_iter(numbered(call, number)),
        None => call.payments().collect(),
    }
}

fn domain(it: &Payment) -> &'static str {
    if it.is_test { "test" } else { "live" }
}

fn customer(it: &Payment) -> Value {
    json!({ "id": number(it.buyer()), "customer_code": format!("CUS_{}", it.buyer()) })
}

fn plan(it: &Payment) -> Value {
    json!({ "id": 1, "plan_code": it.deal().plan })
}

fn transaction(it: &Payment) -> Value {
    let truth = it.truth();
    let status = match truth.phase {
        Phase::Captured if truth.is_fully_refunded() || truth.dispute == Some(Dispute::Lost) => "reversed",
        Phase::Captured => "success",
        Phase::Declined => "failed",
        _ if it.is_waiting() => "ongoing",
        _ => "abandoned",
    };
    let is_paystacks_own = it.flow() == Flow::Renewal;
    json!({
        "id": number(&it.id), "reference": it.id, "status": status, "domain": domain(it), "channel": "card",
        "amount": it.cents, "requested_amount": it.cents, "currency": it.currency, "customer": customer(it),
        "metadata": if is_paystacks_own { json!({ "invoice_action": "create" }) } else { json!({ "order_id": it.reference }) },
        "plan_object": if it.subscription.is_some() { plan(it) } else { json!({}) },
        "created_at": utc_millis(it.created_ms()), "paid_at": it.paid_ms().map(utc_millis),
    })
}

/// A lost dispute's money goes back as a refund that names the dispute.
fn refunds(payment: &Payment) -> Vec<Row> {
    let own = payment.refunds().into_iter().map(|made| (made, None));
    let rows = own.chain(payment.reversal().map(|made| (made, Some(dispute_id(payment))))).map(|(made, dispute)| {
        let refund = json!({
            "id": ids::number(&mut payment.id_source("refund", made.position)), "transaction": number(&payment.id),
            "dispute": dispute, "status": "processed", "amount": made.cents, "currency": payment.currency,
            "createdAt": utc_millis(made.at_ms),
        });
        (made.at_ms, refund)
    });
    rows.collect()
}

fn dispute_id(payment: &Payment) -> u64 {
    ids::number(&mut payment.id_source("dispute", 0))
}

fn dispute(payment: &Payment) -> Option<Row> {
    let (truth, opened_ms) = (payment.truth(), payment.disputed_ms()?);
    let (status, resolution) = match truth.dispute? {
        Dispute::Open => ("awaiting-merchant-feedback", None),
        Dispute::Won => ("resolved", Some("declined")),
        Dispute::Lost => ("resolved", Some("merchant-accepted")),
    };
    let dispute = json!({
        "id": dispute_id(payment), "status": status, "resolution": resolution, "category": "chargeback",
        "refund_amount": truth.unrefunded_cents(), "domain": domain(payment), "transaction": transaction(payment),
        "createdAt": utc_millis(opened_ms), "updatedAt": utc_millis(payment.updated_ms()),
    });
    Some((opened_ms, dispute))
}

fn subscription(it: &Payment) -> Value {
    let status = match it.truth().phase {
        Phase::ENDED => "cancelled",
        Phase::PAST_DUE => "attention",
        _ if it.deal().ends_on.is_some() => "non-renewing",
        _ => "active",
    };
    json!({
        "subscription_code": it.id, "status": status, "domain": domain(it), "quantity": 1, "amount": it.cents,
        "customer": customer(it), "plan": plan(it),
        "next_payment_date": matches!(status, "active" | "attention").then(|| utc_millis(it.period_end_ms())),
    })
}

fn reply(data: Value) -> Value {
    json!({ "status": true, "message": "Retrieved", "data": data })
}

/// Pages are numbered, so they all have the same size.
fn list(call: &Call<'_>, rows: impl IntoIterator<Item = Row>) -> Option<Value> {
    let rows = call.within(("from", "to"), rows);
    let (number, pages) = (call.query.number("page").unwrap_or(1).max(1) as usize, rows.len().div_ceil(PAGE_SIZE));
    let mut page = reply(rows.into_iter().skip((number - 1) * PAGE_SIZE).take(PAGE_SIZE).map(|(_, row)| row).collect());
    page["meta"] = json!({ "page": number, "perPage": PAGE_SIZE, "pageCount": pages });
    Some(page)
}
