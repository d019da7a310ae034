//! Statements for a person, for a spreadsheet and for a script.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::ops::Range;

use anyhow::Result;
use paylatch_core::{Currency, Timestamp};
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::model::{Balance, Payout, Row, Statement};
use crate::finance::Money;
use crate::finance::spreadsheet::{Cell, Locale};
use crate::output::{clean, print_long_json, print_table, say, time};

const ROW_COLUMNS: [&str; 11] = [
    "date",
    "provider",
    "type",
    "source_id",
    "payment_id",
    "reference",
    "gross",
    "fee",
    "net",
    "currency",
    "payout_id",
];
const BALANCE_COLUMNS: [&str; 10] =
    ["currency", "opening", "sales", "refunds", "disputes", "fees", "payouts", "other", "change", "closing"];
const PAYOUT_COLUMNS: [&str; 9] =
    ["payout_id", "date", "arrival_date", "amount", "currency", "status", "bank_reference", "movements", "their_net"];

pub(super) fn tables(statements: &[Statement], period: &Range<Timestamp>, locale: Locale) -> Result<()> {
    for statement in statements {
        say(format!("{}, from {} until {}:", statement.provider, time(period.start), time(period.end)))?;
        if statement.balances.is_empty() {
            say("No money moved in that period.")?;
        } else {
            table(BALANCE_COLUMNS, balances(statement), locale)?;
        }
        if !statement.payouts.is_empty() {
            say("")?;
            table(PAYOUT_COLUMNS, statement.payouts.iter().map(payout_cells), locale)?;
        }
        say("")?;
        remarks(statement).iter().try_for_each(say)?;
        if statement.ties_out() {
            say(Statement::TIED_OUT)?;
        }
        say("")?;
    }
    Ok(())
}

pub(super) fn csv(statements: &[Statement], locale: Locale) -> Result<()> {
    for statement in statements {
        remarks(statement).iter().for_each(|remark| eprintln!("{}: {remark}", statement.provider));
    }
    let mut out = BufWriter::new(std::io::stdout());
    out.write_all(locale.header(&ROW_COLUMNS)?.as_bytes())?;
    for cells in movements(statements) {
        out.write_all(locale.row(&cells?)?.as_bytes())?;
    }
    Ok(out.flush()?)
}

pub(super) fn json(statements: &[Statement], period: &Range<Timestamp>, faults: &[String]) -> Result<()> {
    #[derive(Serialize)]
    struct Whole<'a> {
        ties_out: bool,
        since: String,
        until: String,
        faults: &'a [String],
        accounts: Vec<Value>,
        movements: Movements<'a>,
    }
    let account = |statement: &Statement| {
        let sums: Vec<_> = balances(statement).map(|cells| named(BALANCE_COLUMNS, cells)).collect();
        let payouts: Vec<_> = statement.payouts.iter().map(|it| named(PAYOUT_COLUMNS, payout_cells(it))).collect();
        json!({
            "provider": statement.provider,
            "balances": sums,
            "payouts": payouts,
            "problems": statement.problems,
            "unlisted_problems": statement.unlisted_problems,
            "notes": statement.notes,
        })
    };
    print_long_json(&Whole {
        ties_out: faults.is_empty(),
        since: period.start.to_string(),
        until: period.end.to_string(),
        faults,
        accounts: statements.iter().map(account).collect(),
        movements: Movements(statements),
    })
}

/// They are never all in memory.
struct Movements<'a>(&'a [Statement]);

impl Serialize for Movements<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for cells in movements(self.0) {
            list.serialize_element(&named(ROW_COLUMNS, cells.map_err(S::Error::custom)?))?;
        }
        list.end()
    }
}

fn named<const N: usize>(columns: [&'static str; N], cells: [Cell; N]) -> BTreeMap<&'static str, Cell> {
    columns.into_iter().zip(cells).collect()
}

fn table<const N: usize>(columns: [&str; N], rows: impl Iterator<Item = [Cell; N]>, locale: Locale) -> Result<()> {
    let names = columns.map(|name| name.replace('_', " ").to_uppercase());
    print_table(names.each_ref().map(String::as_str), rows.map(|cells| cells.map(|cell| locale.write(&cell))))
}

fn remarks(statement: &Statement) -> Vec<String> {
    statement.notes.iter().chain(&statement.problem_lines()).map(|line| clean(line)).collect()
}

fn movements(statements: &[Statement]) -> impl Iterator<Item = Result<[Cell; ROW_COLUMNS.len()]>> {
    statements.iter().flat_map(|statement| {
        statement.rows.rows().map(move |entry| entry.map(|(_, row)| row_cells(&statement.provider, &row)))
    })
}

fn balances(statement: &Statement) -> impl Iterator<Item = [Cell; BALANCE_COLUMNS.len()]> {
    statement.balances.iter().map(|(currency, balance)| balance_cells(currency.as_ref(), balance))
}

fn money(sum: Option<&Money>, currency: Option<&Currency>) -> Cell {
    Cell::number(sum.map(|sum| sum.text(currency)))
}

fn row_cells(provider: &str, row: &Row) -> [Cell; ROW_COLUMNS.len()] {
    let currency = row.currency.as_ref();
    [
        Cell::Text(row.date.clone()),
        Cell::Text(provider.to_owned()),
        Cell::Text(row.kind.name().to_owned()),
        Cell::text(row.source_id.as_ref()),
        Cell::text(row.payment_id.as_ref()),
        Cell::text(row.reference.as_ref()),
        money(Some(&row.gross), currency),
        money(Some(&row.fee), currency),
        money(Some(&row.net), currency),
        Cell::text(currency),
        Cell::text(row.payout_id.as_ref()),
    ]
}

fn balance_cells(currency: Option<&Currency>, balance: &Balance) -> [Cell; BALANCE_COLUMNS.len()] {
    [
        Cell::text(currency),
        money(balance.opening.as_ref(), currency),
        money(Some(&balance.sales), currency),
        money(Some(&balance.refunds), currency),
        money(Some(&balance.disputes), currency),
        money(Some(&balance.fees), currency),
        money(Some(&balance.payouts), currency),
        money(Some(&balance.other), currency),
        money(Some(&balance.change), currency),
        money(balance.closing.as_ref(), currency),
    ]
}

fn payout_cells(payout: &Payout) -> [Cell; PAYOUT_COLUMNS.len()] {
    let (currency, contents) = (payout.currency.as_ref(), payout.contents.as_ref());
    [
        Cell::Text(payout.id.clone()),
        Cell::Text(payout.date.clone()),
        Cell::text(payout.arrival_date.as_ref()),
        money(Some(&payout.amount), currency),
        Cell::text(currency),
        Cell::text(payout.status.as_ref()),
        Cell::text(payout.bank_reference.as_ref()),
        contents.map_or(Cell::Unknown, |contents| Cell::Count(contents.movements)),
        money(contents.map(|contents| &contents.net), currency),
    ]
}
