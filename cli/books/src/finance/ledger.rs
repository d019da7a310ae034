//! The ledger's row for one movement of money.

use anyhow::Result;
use paylatch_common::totals::signed_fee;
use paylatch_core::{Movement, PaymentView};

use super::Money;
use super::spreadsheet::Cell;
use crate::period::Period;

pub(super) const COLUMNS: [&str; 18] = [
    "date",
    "occurred_at",
    "time_by",
    "provider",
    "payment_id",
    "reference",
    "type",
    "amount",
    "currency",
    "method",
    "fee",
    "net",
    "fee_currency",
    "noticed_at",
    "effect_id",
    "state",
    "subscription",
    "invoice",
];

pub(super) fn cells(payment: &PaymentView, movement: &Movement, period: &Period) -> Result<[Cell; COLUMNS.len()]> {
    let time = |at| anyhow::Ok(Cell::Text(period.local(at)?.strftime("%FT%T%:z").to_string()));
    let time_by = if movement.occurred_at.is_some() { "provider" } else { "paylatch" };
    let currency = movement.currency.as_ref();
    let signed = |amount| if movement.kind.is_outgoing() { -Money::from(amount) } else { Money::from(amount) };

    let proceeds = &movement.proceeds;
    let fee_currency = proceeds.currency.as_ref().or(currency).filter(|_| proceeds.fee.or(proceeds.net).is_some());
    let settled = |sum: Option<Money>| Cell::number(sum.map(|sum| sum.text(fee_currency)));
    let fee = signed_fee(movement);
    let net = if movement.kind.is_fee() { fee.clone().map(|fee| -fee) } else { proceeds.net.map(Money::from) };
    let effect = movement.effect.as_ref();
    let withheld = (!movement.kind.is_fee()).then(|| "withheld".to_owned());
    Ok([
        Cell::Text(period.local(movement.at())?.date().to_string()),
        time(movement.at())?,
        Cell::Text(time_by.to_owned()),
        Cell::Text(payment.key.provider.clone()),
        Cell::Text(payment.key.payment_id.to_string()),
        Cell::text(payment.reference.as_ref()),
        Cell::Text(movement.kind.to_string()),
        Cell::number(movement.amount.map(|amount| signed(amount).text(currency))),
        Cell::text(currency),
        Cell::text(movement.method.as_ref()),
        settled(fee),
        settled(net),
        Cell::text(fee_currency),
        time(movement.noticed_at)?,
        Cell::text(effect.map(|(id, _)| id)),
        Cell::text(effect.map(|(_, state)| state.to_string()).or(withheld).as_ref()),
        Cell::text(movement.subscription.as_ref()),
        Cell::text(movement.invoice.as_ref()),
    ])
}
