//! The shop's own orders, from a CSV file. Every row is read before any is compared.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use paylatch_core::{Amount, Currency, Reference};
use serde::{Deserialize, Serialize};

use crate::output::{Counter, counted};
use crate::sheet::amount::{self, DecimalMark};
use crate::sheet::header::{Header, SEARCHED_ROWS_MAX};
use crate::sheet::rows::Row;
use crate::sheet::{BadRows, Source, Spelling, payment, read_cell};
use crate::spool::Spool;

const REFERENCE: &str = "reference";
const PAID: &str = "paid_total";
const REFUNDED: &str = "refunded_total";
const CURRENCY: &str = "currency";
const COLUMNS: [&str; 4] = [REFERENCE, PAID, REFUNDED, CURRENCY];

/// An order's money, by one side's account. `None`: that side does not say.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct OrderTotals {
    pub(super) paid_total: Option<Amount>,
    pub(super) refunded_total: Option<Amount>,
    pub(super) currency: Option<Currency>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ShopOrder {
    pub(super) line: u64,
    pub(super) reference: Reference,
    pub(super) totals: OrderTotals,
}

/// The orders, by reference.
pub(super) fn read(path: &Path, spelling: Spelling) -> Result<Spool<ShopOrder>> {
    let source = Source::open(path, spelling)?;
    let header = source.header_with(&COLUMNS)?.with_context(|| {
        format!(
            "none of the first {SEARCHED_ROWS_MAX} rows is a header with the columns {}: add one, save the file as \
             CSV, or name its --encoding",
            COLUMNS.join(", ")
        )
    })?;

    let orders: Spool<ShopOrder> = Spool::new()?;
    let counter = Counter::new("Checking");
    let mut bad_rows = BadRows::default();
    for row in source.rows(&header)? {
        let row = row?;
        counter.add(1);
        match read_order(&header, &row, spelling.decimal_mark) {
            Err(problem) => bad_rows.add(row.line, problem),
            Ok(order) => match orders.get(order.reference.as_str())? {
                None => orders.put(order.reference.as_str(), &order)?,
                Some(first) if first.totals == order.totals => {}
                Some(first) => bad_rows.add(
                    row.line,
                    format!("{} is also on line {}, with different values", order.reference, first.line),
                ),
            },
        }
    }
    drop(counter);
    bad_rows.lines().for_each(|line| eprintln!("{line}"));
    ensure!(bad_rows.count == 0, "it has {}, so nothing was compared", counted(bad_rows.count, "bad row"));
    Ok(orders)
}

fn read_order(header: &Header, row: &Row, mark: Option<DecimalMark>) -> Result<ShopOrder, String> {
    header.check(row)?;
    let cell = |column: &str| header.cell(row, column);
    let reference = cell(REFERENCE).ok_or_else(|| format!("{REFERENCE} is empty"))?;
    let reference = read_cell(REFERENCE, reference, payment::name::<Reference>)?;
    let currency = cell(CURRENCY).map(|text| read_cell(CURRENCY, text, amount::currency)).transpose()?;
    // A database exports an order that has had no money with an empty cell.
    let total = |column: &str| match cell(column) {
        Some(text) => read_cell(column, text, |text| amount::in_currency(text, mark, currency.as_ref())),
        None => Ok(Amount::ZERO),
    };
    let (paid, refunded) = (total(PAID)?, total(REFUNDED)?);
    if currency.is_none() && !paid.is_zero() {
        return Err(format!("{CURRENCY} is empty"));
    }
    let totals = OrderTotals { paid_total: Some(paid), refunded_total: Some(refunded), currency };
    Ok(ShopOrder { line: row.line, reference, totals })
}
