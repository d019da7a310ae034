//! Adyen's statement, from its settlement details: one report for each batch, whose rows add up to its payout.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use paylatch_core::{Currency, Timestamp};
use paylatch_providers::Adyen;

use super::Question;
use super::api::Api;
use super::model::{Contents, Kind, Payout, Row, Statement};
use super::report_file::{Cells, ReportFile};
use crate::finance::Money;
use crate::sheet::Source;

const BATCH: &str = "Batch Number";
const DATE: &str = "Creation Date";
const CURRENCY: &str = "Net Currency";
const CREDIT: &str = "Net Credit (NC)";
const DEBIT: &str = "Net Debit (NC)";
const COLUMNS: [&str; 7] = ["Psp Reference", "Type", DATE, CURRENCY, CREDIT, DEBIT, BATCH];
const COSTS: [&str; 4] = ["Commission (NC)", "Markup (NC)", "Scheme Fees (NC)", "Interchange (NC)"];
const PAYOUT: &str = "MerchantPayout";

/// A batch's rows in one currency.
#[derive(Default)]
struct Batch {
    /// All but its payout.
    contents: Contents,
    paid_out: Option<Money>,
}

pub(super) async fn read(api: &Api, question: &Question<'_>, statement: &mut Statement) -> Result<()> {
    let mut read_batches = BTreeSet::new();
    statement.notes.push("Adyen states no balance. A batch with no payout is carried over to the next.".to_owned());
    for path in &question.args.file {
        let source = Source::open(path, question.args.spelling);
        let read = source.and_then(|source| read_report(source, question, &mut read_batches, statement));
        read.with_context(|| path.display().to_string())?;
    }
    if !question.args.file.is_empty() {
        let numbers: BTreeSet<u32> = read_batches.iter().filter_map(|batch| batch.parse().ok()).collect();
        for (one, next) in numbers.iter().zip(numbers.iter().skip(1)).filter(|(one, next)| **next - **one > 1) {
            statement.add_problem(format!("no file has the batches between {one} and {next}"));
        }
        return Ok(());
    }

    let first =
        question.args.first_batch.context("name the period's first batch with --first-batch, or pass --file")?;
    ensure!(api.has_login(), "the section {} has no report_user: set it, or pass --file", api.settings.name());
    for number in first..=u32::MAX {
        let Some(body) = api.bytes(&format!("/settlement_detail_report_batch_{number}.csv")).await? else {
            ensure!(number > first, "the report of batch {first} is not ready, or Adyen is not set to generate it");
            statement.notes.push(format!("Batch {number} has no report yet, so its movements are not here."));
            break;
        };
        let earliest = read_report(Source::of_download(&body)?, question, &mut read_batches, statement);
        if earliest.with_context(|| format!("batch {number}"))?.is_some_and(|at| at >= question.period.end) {
            break;
        }
    }
    Ok(())
}

/// Gives the time of its earliest row.
fn read_report(
    source: Source,
    question: &Question<'_>,
    read_batches: &mut BTreeSet<String>,
    statement: &mut Statement,
) -> Result<Option<Timestamp>> {
    let file = ReportFile::new(source, question.args.spelling, "settlement details", &COLUMNS)?;
    let mut batches: BTreeMap<(String, Option<Currency>), Batch> = BTreeMap::new();
    file.for_each(|cells| {
        let batch = batches.entry(batch_of(cells)?).or_default();
        let net = cells.net(CREDIT, DEBIT)?;
        if is_payout(cells) {
            *batch.paid_out.get_or_insert_default() += -net;
        } else {
            batch.contents.add(net);
        }
        Ok(())
    })?;
    for ((number, currency), batch) in &batches {
        ensure!(!read_batches.contains(number), "batch {number} is in an earlier file too");
        let left = batch.contents.net.clone() - &batch.paid_out.clone().unwrap_or_default();
        if left != Money::default() {
            let left = left.text(currency.as_ref());
            statement.add_problem(format!("batch {number} does not add up: its rows and its payout leave {left}"));
        }
    }
    read_batches.extend(batches.keys().map(|(number, _)| number.clone()));

    let mut earliest: Option<Timestamp> = None;
    file.for_each(|cells| {
        let mut row = read_row(cells, question)?;
        earliest = Some(earliest.map_or(row.at, |at| at.min(row.at)));
        if !question.period.contains(&row.at) {
            return Ok(());
        }
        let key = batch_of(cells)?;
        let batch = batches.get(&key).context("the file changed while it was read")?;
        row.payout_id = batch.paid_out.is_some().then(|| format!("batch {}", key.0));
        if is_payout(cells) {
            let payout = Payout::of(&row);
            // A batch that is paid out in parts does not say what each contains.
            let contents = (batch.paid_out.as_ref() == Some(&payout.amount)).then(|| batch.contents.clone());
            let bank_reference = cells.owned("Modification Reference");
            statement.payouts.push(Payout { bank_reference, contents, ..payout });
        }
        statement.add(row)
    })?;
    Ok(earliest)
}

fn batch_of(cells: &Cells<'_>) -> Result<(String, Option<Currency>)> {
    Ok((cells.required(BATCH)?.to_owned(), cells.currency(CURRENCY)?))
}

fn is_payout(cells: &Cells<'_>) -> bool {
    cells.text("Type").is_some_and(|name| name.eq_ignore_ascii_case(PAYOUT))
}

fn kind_of(name: &str) -> Kind {
    match name.to_ascii_lowercase().as_str() {
        "settled" | "settledinstallment" => Kind::Sale,
        "refunded" | "refundedreversed" | "refundedinstallment" => Kind::Refund,
        "chargeback" | "secondchargeback" | "chargebackreversed" => Kind::Dispute,
        "fee" | "invoicededuction" | "misccosts" | "authorisationschemefee" => Kind::Fee,
        "merchantpayout" | "bankinstructionreturned" => Kind::Payout,
        _ => Kind::Other,
    }
}

fn read_row(cells: &Cells<'_>, question: &Question<'_>) -> Result<Row> {
    let (date, zone) = (cells.required(DATE)?, cells.text("TimeZone").unwrap_or("UTC"));
    let offset =
        Adyen::utc_offset(zone).with_context(|| format!("the TimeZone {zone} is unknown: set the report to UTC"))?;
    let at = format!("{date}{offset}").parse::<Timestamp>().ok();
    let at = at.with_context(|| format!("{DATE} is not like 2026-09-07 14:05:00: use the file as Adyen wrote it"))?;
    // The report's own gross is in the buyer's currency. The costs are off the net already.
    let net = cells.net(CREDIT, DEBIT)?;
    let mut fee = Money::default();
    for column in COSTS {
        fee += -cells.money(column)?.unwrap_or_default();
    }
    let name = cells.required("Type")?;
    Ok(Row {
        at,
        date: question.date(at)?,
        kind: kind_of(name),
        source_id: cells.owned("Modification Reference").or_else(|| cells.owned("Psp Reference")),
        payment_id: cells.owned("Psp Reference"),
        reference: cells.owned("Merchant Reference"),
        gross: net.clone() - &fee,
        fee,
        net,
        currency: cells.currency(CURRENCY)?,
        ..Row::default()
    })
}
