//! Woovi: a Pix charge, which goes by the shop's own id. Its refunds and its dispute name only the Pix that paid it.
//!
//! A subscription makes a charge each cycle, and has no events. A lost dispute also shows as a refund.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;
use serde_json::{Value, json};

use super::api::Row;
use super::{Call, Delivery, Described, Login, Names, sends_nothing};
use crate::dates::utc_millis;
use crate::payment::Refund;
use crate::{Dispute, Event, Impossible, Payment, Phase, Step};

pub(in crate::imitations) const WOOVI: Described = Described {
    currency: "BRL",
    prefixes: ("charge-", "UGF5bWVudFN1Yg"),
    unknown_event: "OPENPIX:MOVEMENT_CONFIRMED",
    sends,
    subscription_sends: sends_nothing,
    deliver,
    login: Login::Bare,
    shows: |it| !it.is_subscription() || it.truth().phase != Phase::Open,
    routes: &[
        ("api/v1/charge/*", |call| Some(json!({ "charge": charge(&call.payment()?) }))),
        ("api/v1/charge/*/refund", |call| {
            let it = call.payment()?;
            Some(json!({ "refunds": Vec::from_iter(refunds(&it).map(|made| refund(&it, &made))) }))
        }),
        ("api/v1/transaction/*", |call| {
            Some(json!({ "transaction": pix(&call.owner().filter(|it| pix_id(it) == call.id)?)? }))
        }),
        ("api/v1/dispute/*", |call| Some(json!({ "dispute": dispute(&call.owner()?)?.1 }))),
        ("api/v1/subscriptions/*", |call| Some(json!({ "subscription": subscription(&call.subscription()?) }))),
        ("api/v1/subscriptions/*/installments", instalments),
        ("api/v1/charge", charges),
        ("api/v1/transaction", transactions),
        ("api/v1/dispute", |call| list(call, "disputes", call.payments().filter_map(|it| dispute(&it)))),
    ],
    not_found: (400, r#"{"error":"Not found"}"#),
};

fn sends(_payment: &Payment, step: Step) -> Option<Names> {
    let names: Names = match step {
        Step::Create => &["OPENPIX:CHARGE_CREATED"],
        Step::Capture { .. } => &["OPENPIX:CHARGE_COMPLETED", "OPENPIX:TRANSACTION_RECEIVED"],
        Step::Expire => &["OPENPIX:CHARGE_EXPIRED"],
        Step::Refund { .. } => &["PIX_TRANSACTION_REFUND_SENT_CONFIRMED"],
        Step::OpenDispute => &["OPENPIX:DISPUTE_CREATED"],
        Step::WinDispute => &["OPENPIX:DISPUTE_REJECTED"],
        Step::LoseDispute => &["OPENPIX:DISPUTE_ACCEPTED"],
        _ => return None,
    };
    Some(names)
}

fn deliver(event: &Event, secret: &str, _now_ms: u64) -> Result<Delivery, Impossible> {
    let (it, name) = (&event.payment, &event.name);
    let body = match it.refund_of_last_step() {
        Some(made) => json!({
            "event": name, "refundTransaction": refund(it, &made), "originalTransaction": { "endToEndId": pix_id(it) },
        }),
        None if name.contains("DISPUTE") => json!({ "event": name, "dispute": dispute(it).map(|(_, row)| row) }),
        None if name.contains("MOVEMENT") => {
            json!({ "event": name, "payment": { "correlationID": it.part_id("out") } })
        }
        None => json!({ "event": name, "charge": charge(it), "pix": pix(it) }),
    };
    let body = body.to_string().into_bytes();
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, secret.as_bytes()), &body);
    Ok(Delivery { query: None, headers: vec![("x-openpix-signature", BASE64_STANDARD.encode(signature))], body })
}

fn status(it: &Payment) -> &'static str {
    match it.truth().phase {
        Phase::Captured => "COMPLETED",
        Phase::Expired => "EXPIRED",
        _ => "ACTIVE",
    }
}

fn charge(it: &Payment) -> Value {
    json!({
        "correlationID": it.id, "status": status(it), "value": it.cents,
        "subscription": it.subscription.as_ref().map(|id| json!({ "globalID": id, "correlationID": it.reference })),
        "createdAt": utc_millis(it.created_ms()), "paidAt": it.paid_ms().map(utc_millis),
    })
}

fn pix_id(it: &Payment) -> String {
    it.part_id("E")
}

fn pix(it: &Payment) -> Option<Value> {
    Some(json!({
        "endToEndId": pix_id(it), "type": "PAYMENT", "status": "CONFIRMED", "value": it.cents,
        "time": utc_millis(it.paid_ms()?), "charge": charge(it),
    }))
}

fn refunds(payment: &Payment) -> impl Iterator<Item = Refund> {
    payment.refunds().into_iter().chain(payment.reversal())
}

fn refund(payment: &Payment, made: &Refund) -> Value {
    json!({
        "endToEndId": payment.step_id("D", made.position), "type": "REFUND", "status": "CONFIRMED", "value": made.cents,
        "time": utc_millis(made.at_ms),
    })
}

fn refund_rows(payment: &Payment) -> Vec<Row> {
    let row = |made: Refund| {
        let mut row = refund(payment, &made);
        row["charge"] = charge(payment);
        (made.at_ms, row)
    };
    refunds(payment).map(row).collect()
}

fn dispute(payment: &Payment) -> Option<Row> {
    let (truth, opened_ms) = (payment.truth(), payment.disputed_ms()?);
    let status = match truth.dispute? {
        Dispute::Open => "OPENED",
        Dispute::Won => "REJECTED",
        Dispute::Lost => "ACCEPTED",
    };
    let dispute = json!({
        "endToEndId": pix_id(payment), "status": status, "value": truth.unrefunded_cents(),
        "createdAt": utc_millis(opened_ms), "updatedAt": utc_millis(payment.updated_ms()),
    });
    Some((opened_ms, dispute))
}

fn subscription(it: &Payment) -> Value {
    let status = match it.truth().phase {
        Phase::PAST_DUE => "EXPIRED",
        Phase::ENDED => "INACTIVE",
        _ => "ACTIVE",
    };
    json!({ "globalID": it.id, "correlationID": it.reference, "type": "RECURRENT", "status": status, "value": it.cents })
}

fn instalments(call: &Call<'_>) -> Option<Value> {
    let bills = call.bills(&call.id);
    let rows = bills.iter().rev().zip(1_u32..).map(|(bill, number)| {
        json!({ "installmentNumber": number, "status": status(bill), "dateGenerateCharge": utc_millis(bill.created_ms()) })
    });
    Some(json!({ "installments": Vec::from_iter(rows), "pageInfo": { "hasNextPage": false } }))
}

fn charges(call: &Call<'_>) -> Option<Value> {
    let Some(reference) = call.query.get("subscription") else {
        return list(call, "charges", call.payments().map(|it| (it.created_ms(), charge(&it))));
    };
    let bills = call.payments().filter(|it| it.subscription.is_some() && it.reference == reference);
    Some(json!({ "charges": Vec::from_iter(bills.map(|it| charge(&it))), "pageInfo": { "hasNextPage": false } }))
}

fn transactions(call: &Call<'_>) -> Option<Value> {
    if let Some(charge) = call.query.get("charge") {
        let rows = Vec::from_iter(call.find(charge).as_ref().and_then(pix));
        return Some(json!({ "transactions": rows, "pageInfo": { "hasNextPage": false } }));
    }
    match call.query.get("type")? {
        "REFUND" => list(call, "transactions", call.payments().flat_map(|it| refund_rows(&it))),
        _ => list(call, "transactions", call.payments().filter_map(|it| it.paid_ms().zip(pix(&it)))),
    }
}

fn list(call: &Call<'_>, name: &str, rows: impl Iterator<Item = Row>) -> Option<Value> {
    let page = call.page("skip", call.within(("start", "end"), rows));
    Some(json!({ name: page.rows, "pageInfo": { "hasNextPage": page.next.is_some() } }))
}
