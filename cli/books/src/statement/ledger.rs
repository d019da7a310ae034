//! A statement against our ledger: each row gets its order, and each sale has to be known.

use anyhow::Result;
use paylatch_core::{Error, PaymentId, PaymentKey, PaymentView, Pipeline, Reference, Status};

use super::model::{Kind, Row, Statement};
use crate::concurrently::each;
use crate::output::{Counter, text};
use crate::spool::Spool;

pub(super) async fn name_orders(statement: &mut Statement, pipeline: &Pipeline) -> Result<()> {
    let unknown_sales: Spool<String> = Spool::new()?;
    let counter = Counter::new("Finding orders");
    let (account, rows) = (statement.provider.as_str(), &statement.rows);
    let name = async |entry: Result<(String, Row)>| -> Result<()> {
        let (place, mut row) = entry?;
        counter.add(1);
        let id = row.payment_id.as_deref().and_then(|id| id.parse::<PaymentId>().ok());
        let key = id.map(|id| PaymentKey::new(account, id));
        let payment = match &key {
            Some(key) => find(pipeline, key, row.reference.as_deref()).await?,
            None => None,
        };
        let is_expected = row.kind == Kind::Sale && !row.is_outside_the_ledger;
        if is_expected && !payment.as_ref().is_some_and(has_money) && !is_ignored(pipeline, key.as_ref()).await? {
            unknown_sales.put(&place, &describe(&row))?;
        }
        let Some(payment) = payment else { return Ok(()) };
        row.payment_id = Some(payment.key.payment_id.to_string());
        if let Some(reference) = &payment.reference {
            row.reference = Some(reference.to_string());
        }
        rows.put(&place, &(place.clone(), row))
    };
    each(rows.rows(), name).await?;
    for sale in unknown_sales.rows() {
        statement.add_problem(sale?);
    }
    Ok(())
}

pub(super) async fn payment(pipeline: &Pipeline, key: &PaymentKey) -> Result<Option<PaymentView>> {
    match pipeline.payment(key).await {
        Err(Error::NotFound(_)) => Ok(None),
        answer => Ok(Some(answer?)),
    }
}

/// An order of Mercado Pago's tells its money under its own id, even if its payment was never heard of.
async fn find(pipeline: &Pipeline, key: &PaymentKey, reference: Option<&str>) -> Result<Option<PaymentView>> {
    if let Some(found) = payment(pipeline, key).await? {
        return Ok(Some(found));
    }
    let is_at_mercado_pago = crate::account::provider_name(&key.provider) == "mercadopago";
    let reference = reference.filter(|_| is_at_mercado_pago).and_then(|text| text.parse::<Reference>().ok());
    let Some(reference) = reference else { return Ok(None) };
    let is_its_order = |it: &PaymentView| {
        it.key.provider == key.provider && it.key.payment_id.as_str().starts_with("ORD") && has_money(it)
    };
    match pipeline.order(&reference).await {
        Err(Error::NotFound(_)) => Ok(None),
        answer => Ok(answer?.payments.into_iter().find(is_its_order)),
    }
}

/// A payment that was imported has no movement, and is in the old handler's books.
fn has_money(payment: &PaymentView) -> bool {
    !payment.movements.is_empty()
        || matches!(payment.status, Status::Paid | Status::Refunded | Status::Disputed | Status::Reversed)
}

/// It was read and left out, as another shop's on a shared account is. An ignored notification has no amount.
async fn is_ignored(pipeline: &Pipeline, key: Option<&PaymentKey>) -> Result<bool> {
    let Some(key) = key else { return Ok(false) };
    Ok(pipeline.ignored(key).await?.iter().any(|it| it.amount.is_some()))
}

fn describe(sale: &Row) -> String {
    let id = text(sale.payment_id.as_ref().or(sale.source_id.as_ref()));
    let reference = sale.reference.as_ref().map(|reference| format!(" ({reference})")).unwrap_or_default();
    let gross = sale.gross.text(sale.currency.as_ref());
    format!("the sale {id}{reference} of {gross} on {} is not in the ledger", sale.date)
}
