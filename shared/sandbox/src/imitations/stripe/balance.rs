//! Stripe's balance, its balance transactions and its payouts.

use std::collections::BTreeMap;

use super::lists::Row;
use super::objects;
use crate::balance::{self, Cause, Movement, Payout};
use crate::json::Json;
use crate::{Payment, ids};

struct Transaction<'a> {
    id: String,
    at_ms: u64,
    kind: &'static str,
    cents: i64,
    fee_cents: i64,
    currency: &'a str,
    /// Always the whole object, as if it had been asked for.
    source: Option<Json>,
}

/// Every balance transaction, or those of one payout.
pub(crate) fn transactions(payments: &[Payment], wanted_payout: Option<&str>) -> Vec<Row> {
    let mut payouts = balance::payouts(payments);
    payouts.retain(|payout| wanted_payout.is_none_or(|id| id == payout_id(payout)));
    let is_wanted = |it: &Movement<'_>| wanted_payout.is_none() || payouts.iter().any(|payout| payout.contains(it));
    balance::movements(payments).filter(is_wanted).map(of_movement).chain(payouts.iter().map(of_payout)).collect()
}

pub(crate) fn payouts(payments: &[Payment]) -> Vec<Row> {
    let row = |payout: &Payout| Row { id: payout_id(payout), created_ms: payout.at_ms, body: payout_object(payout) };
    balance::payouts(payments).iter().map(row).collect()
}

pub(crate) fn present(payments: &[Payment]) -> Json {
    let mut balances: BTreeMap<String, i64> = BTreeMap::new();
    for movement in balance::movements(payments) {
        *balances.entry(movement.payment.currency.to_ascii_lowercase()).or_default() += movement.net_cents();
    }
    for payout in balance::payouts(payments) {
        *balances.entry(payout.currency.to_ascii_lowercase()).or_default() -= payout.cents.cast_signed();
    }
    let funds =
        balances.into_iter().map(|(currency, cents)| Json::new().with("amount", cents).with("currency", currency));
    Json::new().with("object", "balance").list("available", funds).list("pending", Vec::<Json>::new())
}

fn of_movement(movement: Movement<'_>) -> Row {
    let Movement { payment, position, at_ms, cause, cents, fee_cents } = movement;
    let refund = || payment.first_steps(position + 1).refund_of_last_step().map(|it| objects::refund(payment, &it));
    let (kind, source) = match cause {
        Cause::Sale => ("charge", objects::charge(payment)),
        Cause::Refund => ("refund", refund()),
        Cause::FailedRefund => ("refund_failure", refund()),
        Cause::Dispute | Cause::WonDispute => ("adjustment", objects::dispute(payment)),
    };
    // A lookup gives the charge's under the first position.
    let id = objects::object_id(payment, "txn_", if cause == Cause::Sale { 0 } else { position });
    row(Transaction { id, at_ms, kind, cents, fee_cents, currency: &payment.currency, source })
}

fn of_payout(payout: &Payout) -> Row {
    row(Transaction {
        id: ids::mixed("txn_", 24, &mut payout.id_source("transaction")),
        at_ms: payout.at_ms,
        kind: "payout",
        cents: -payout.cents.cast_signed(),
        fee_cents: 0,
        currency: &payout.currency,
        source: Some(payout_object(payout)),
    })
}

fn row(transaction: Transaction<'_>) -> Row {
    let body = Json::new()
        .with("id", &transaction.id)
        .with("object", "balance_transaction")
        .with("type", transaction.kind)
        .with("amount", transaction.cents)
        .with("fee", transaction.fee_cents)
        .with("net", transaction.cents - transaction.fee_cents)
        .with("currency", transaction.currency.to_ascii_lowercase())
        .with("created", transaction.at_ms / 1000)
        .object("source", transaction.source);
    Row { id: transaction.id, created_ms: transaction.at_ms, body }
}

fn payout_id(payout: &Payout) -> String {
    ids::mixed("po_", 24, &mut payout.id_source("payout"))
}

fn payout_object(payout: &Payout) -> Json {
    let day_seconds = 86_400;
    Json::new()
        .with("id", payout_id(payout))
        .with("object", "payout")
        .with("amount", payout.cents)
        .with("currency", payout.currency.to_ascii_lowercase())
        .with("created", payout.at_ms / 1000)
        .with("arrival_date", payout.at_ms / 1000 / day_seconds * day_seconds)
        .with("automatic", true)
        .with("status", "paid")
        .with("reconciliation_status", "completed")
        .object("trace_id", Json::new().with("status", "supported").with("value", payout.bank_reference()))
}
