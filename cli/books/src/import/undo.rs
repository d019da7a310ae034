//! `paylatch import --undo`: takes back what importing a file recorded.

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};
use paylatch_core::{Error, Operator, PaymentKey, Pipeline};
use serde::Serialize;

use super::aliases::Aliases;
use super::{Import, WRITES_AT_ONCE};
use crate::output::{Counter, counted, print_json, say};
use crate::sheet::BadRows;
use crate::sheet::rows::Row;
use crate::sheet::status::Said;
use crate::target::Where;

#[derive(Default, Serialize)]
struct Report {
    undone: u64,
    not_imported: u64,
    /// Those that have had news since, and stay as they are.
    kept: u64,
    kept_rows: Vec<crate::sheet::Problem>,
}

enum Outcome {
    Undone,
    NotImported,
    Kept(String),
}

pub(super) async fn run(import: &Import, place: &Where, operator: &Operator, json: bool) -> Result<()> {
    let mut bad_rows = BadRows::default();
    for row in import.rows()? {
        let row = row?;
        if let Err(problem) = key(import, &row) {
            bad_rows.add(row.line, problem);
        }
    }
    bad_rows.lines().for_each(|line| eprintln!("{line}"));
    ensure!(bad_rows.count == 0, "the file has {}, so nothing was undone", counted(bad_rows.count, "bad row"));

    let named = || {
        let of_row = |row: Row| Some((row.line, key(import, &row).ok()??));
        anyhow::Ok(import.rows()?.filter_map(move |row| row.map(of_row).transpose()))
    };
    let pipeline = place.connect().await?.pipeline;
    let aliases = Aliases::look_up(&pipeline, named()?.map(|row| Ok(row?.1))).await?;
    let undo_row = async |row: Result<(u64, PaymentKey)>| {
        let (line, key) = row?;
        anyhow::Ok((line, undo(&pipeline, &key, &aliases, operator).await?))
    };

    let counter = Counter::new("Undoing");
    let mut report = Report::default();
    let mut kept = BadRows::default();
    let mut outcomes = stream::iter(named()?).map(undo_row).buffered(WRITES_AT_ONCE);
    while let Some(outcome) = outcomes.next().await {
        match outcome? {
            (_, Outcome::Undone) => report.undone += 1,
            (_, Outcome::NotImported) => report.not_imported += 1,
            (line, Outcome::Kept(why)) => kept.add(line, why),
        }
        counter.add(1);
    }
    drop(counter);
    if json {
        return print_json(&Report { kept: kept.count, kept_rows: kept.problems, ..report });
    }
    kept.lines().try_for_each(say)?;
    let undone = counted(report.undone, "payment");
    say(format!("Undid the import of {undone}. {} kept, {} not imported.", kept.count, report.not_imported))
}

/// An id of the wrong shape is just what may have to be undone, so it is not refused here.
fn key(import: &Import, row: &Row) -> Result<Option<PaymentKey>, String> {
    let key = import.reading.key(row);
    if import.reading.status(row) != Ok(Said::Unpaid) {
        return key.map(Some);
    }
    // The first release took Mercado Pago's rejected payments for paid. At Stripe, another charge may have paid the intent.
    Ok(key.ok().filter(|key| crate::account::provider_name(&key.provider) == "mercadopago"))
}

/// The first release recorded an alias as it stood, so both ids are tried.
async fn undo(pipeline: &Pipeline, key: &PaymentKey, aliases: &Aliases, operator: &Operator) -> Result<Outcome> {
    let own_key = aliases.own_key(key)?.filter(|own_key| own_key != key);
    let mut outcome = Outcome::NotImported;
    for key in std::iter::once(key).chain(&own_key) {
        match pipeline.undo_import(key, operator).await {
            Ok(()) => outcome = Outcome::Undone,
            Err(Error::NotFound(_)) => {}
            Err(Error::Conflict(why)) => outcome = Outcome::Kept(format!("{key} is kept: {why}")),
            Err(error) => return Err(anyhow::Error::from(error).context("it stopped, and is safe to run again")),
        }
    }
    Ok(outcome)
}
