//! Stripe's balance: what each payment moved, and a payout at every midnight in UTC that finds money in it.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use super::lists::Row;
use super::objects;
use crate::json::Json;
use crate::{Payment, Step};

const DAY_MS: u64 = 86_400_000;
const DISPUTE_FEE_CENTS: i64 = 1500;

struct Transaction {
    id: String,
    at_ms: u64,
    kind: &'static str,
    cents: i64,
    fee_cents: i64,
    currency: String,
    /// Always the whole object, as if it had been asked for.
    source: Option<Json>,
    payout_id: Option<String>,
}

/// Every balance transaction, or those of one payout.
pub(crate) fn transactions(payments: &[Payment], payout_id: Option<&str>) -> Vec<Row> {
    let row = |it: Transaction| {
        let body = Json::new()
            .with("id", &it.id)
            .with("object", "balance_transaction")
            .with("type", it.kind)
            .with("amount", it.cents)
            .with("fee", it.fee_cents)
            .with("net", it.cents - it.fee_cents)
            .with("currency", &it.currency)
            .with("created", it.at_ms / 1000)
            .object("source", it.source);
        Row { id: it.id, created_ms: it.at_ms, body }
    };
    let is_wanted = |it: &Transaction| payout_id.is_none() || it.payout_id.as_deref() == payout_id;
    with_payouts(payments).into_iter().filter(is_wanted).map(row).collect()
}

pub(crate) fn payouts(payments: &[Payment]) -> Vec<Row> {
    let row = |it: Transaction| Some(Row { id: it.payout_id?, created_ms: it.at_ms, body: it.source? });
    with_payouts(payments).into_iter().filter(|it| it.kind == "payout").filter_map(row).collect()
}

pub(crate) fn present(payments: &[Payment]) -> Json {
    let mut balances: BTreeMap<String, i64> = BTreeMap::new();
    for transaction in with_payouts(payments) {
        *balances.entry(transaction.currency).or_default() += transaction.cents - transaction.fee_cents;
    }
    let funds =
        balances.into_iter().map(|(currency, cents)| Json::new().with("amount", cents).with("currency", currency));
    Json::new().with("object", "balance").list("available", funds).list("pending", Vec::<Json>::new())
}

fn with_payouts(payments: &[Payment]) -> Vec<Transaction> {
    let today = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() * 1000 / DAY_MS;
    let mut days: BTreeMap<(u64, String), Vec<Transaction>> = BTreeMap::new();
    for transaction in payments.iter().filter(|it| !it.is_subscription() && it.cents > 0).flat_map(of_payment) {
        days.entry((transaction.at_ms / DAY_MS, transaction.currency.clone())).or_default().push(transaction);
    }
    let mut all = Vec::new();
    let mut waiting: BTreeMap<String, Vec<Transaction>> = BTreeMap::new();
    for ((day, currency), of_the_day) in days {
        let unpaid = waiting.entry(currency.clone()).or_default();
        unpaid.extend(of_the_day);
        let cents: i64 = unpaid.iter().map(|it| it.cents - it.fee_cents).sum();
        if day < today && cents > 0 {
            let payout = payout((day + 1) * DAY_MS, cents, currency);
            all.extend(unpaid.drain(..).map(|it| Transaction { payout_id: payout.payout_id.clone(), ..it }));
            all.push(payout);
        }
    }
    all.extend(waiting.into_values().flatten());
    all
}

fn payout(at_ms: u64, cents: i64, currency: String) -> Transaction {
    let day = at_ms / DAY_MS;
    let id = format!("po_{day}{currency}");
    let object = Json::new()
        .with("id", &id)
        .with("object", "payout")
        .with("amount", cents)
        .with("currency", &currency)
        .with("created", at_ms / 1000)
        .with("arrival_date", at_ms / 1000)
        .with("automatic", true)
        .with("status", "paid")
        .with("reconciliation_status", "completed")
        .object("trace_id", Json::new().with("status", "supported").with("value", format!("{day:015}")));
    Transaction {
        id: format!("txn_{id}"),
        at_ms,
        kind: "payout",
        cents: -cents,
        fee_cents: 0,
        currency,
        source: Some(object),
        payout_id: Some(id),
    }
}

fn of_payment(payment: &Payment) -> Vec<Transaction> {
    let refunds = payment.refunds();
    let disputed = payment.truth().unrefunded_cents().cast_signed();
    let mut found = Vec::new();
    for (position, step) in payment.steps().enumerate() {
        let refund = refunds.iter().find(|it| it.position == position || it.failed_by == Some(position));
        let (kind, cents, fee_cents, source) = match (step, refund) {
            (Step::Capture { cents }, _) => {
                ("charge", cents.cast_signed(), objects::fee_cents(cents).cast_signed(), objects::charge(payment))
            }
            (Step::FailRefund, Some(it)) => {
                ("refund_failure", it.cents.cast_signed(), 0, Some(objects::refund(payment, it)))
            }
            (_, Some(it)) => ("refund", -it.cents.cast_signed(), 0, Some(objects::refund(payment, it))),
            (Step::OpenDispute, _) => ("adjustment", -disputed, DISPUTE_FEE_CENTS, objects::dispute(payment)),
            (Step::WinDispute, _) => ("adjustment", disputed, 0, objects::dispute(payment)),
            _ => continue,
        };
        found.push(Transaction {
            // A lookup gives the charge's under the first position.
            id: objects::object_id(payment, "txn_", if kind == "charge" { 0 } else { position }),
            at_ms: payment.first_steps(position + 1).updated_ms(),
            kind,
            cents,
            fee_cents,
            currency: payment.currency.to_ascii_lowercase(),
            source,
            payout_id: None,
        });
    }
    found
}
