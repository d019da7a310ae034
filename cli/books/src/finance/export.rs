//! `paylatch export`: a period's effects, or its movements of money.
//!
//! Nothing is printed until every payment has been read, so a run that fails leaves no file that looks whole.

use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};
use paylatch_core::{EffectView, PaymentView, Timestamp};

use super::spreadsheet::{Cell, Locale};
use super::{Scope, for_each_payment, ledger};
use crate::output::json_line;
use crate::spool::Spool;
use crate::target::Target;

const COLUMNS: [&str; 14] = [
    "id",
    "type",
    "timestamp",
    "provider",
    "payment_id",
    "reference",
    "sequence",
    "amount",
    "currency",
    "refunded_total",
    "confirmed_by",
    "order_check",
    "reason",
    "state",
];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// What to print. --json means jsonl
    #[arg(long, value_enum, default_value = "csv")]
    format: Format,
    /// The language that your spreadsheet is set to
    #[arg(long, value_enum, ignore_case = true, default_value = "en")]
    locale: Locale,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// One effect a row, for a spreadsheet
    Csv,
    /// One effect a line, as the shop gets it, with its delivery state
    Jsonl,
    /// One signed row for each movement of money, by the provider's time
    Ledger,
}

pub async fn run(args: Args, target: &Target, json: bool) -> Result<()> {
    ensure!(!json || args.format != Format::Ledger, "the ledger is CSV: leave out --json");
    let format = if json { Format::Jsonl } else { args.format };
    let period = args.scope.period.range()?;

    let lines = Spool::new()?;
    let add_effects = |payment: &PaymentView| {
        for view in payment.effects.iter().filter(|view| period.contains(&view.effect.timestamp)) {
            let line = if format == Format::Jsonl { json_line(view)? + "\n" } else { args.locale.row(&cells(view))? };
            lines.put(&place(payment.changed_at, payment, view.effect.data.sequence.into()), &line)?;
        }
        Ok(())
    };
    let add_movements = |payment: &PaymentView| {
        for (movement, number) in payment.movements.iter().zip(0..).filter(|(it, _)| period.contains(&it.at())) {
            let line = args.locale.row(&ledger::cells(payment, movement, &args.scope.period)?)?;
            lines.put(&place(movement.at(), payment, number), &line)?;
        }
        Ok(())
    };
    let add =
        |payment: &PaymentView| if format == Format::Ledger { add_movements(payment) } else { add_effects(payment) };
    for_each_payment(&target.pipeline, &period, args.scope.provider.as_deref(), add).await?;

    let header = match format {
        Format::Csv => args.locale.header(&COLUMNS)?,
        Format::Ledger => args.locale.header(&ledger::COLUMNS)?,
        Format::Jsonl => String::new(),
    };
    let mut out = BufWriter::new(std::io::stdout());
    out.write_all(header.as_bytes())?;
    for line in lines.rows() {
        out.write_all(line?.as_bytes())?;
    }
    Ok(out.flush()?)
}

/// Sorts by time, and keeps a payment's rows of one time together and in order.
fn place(at: Timestamp, payment: &PaymentView, number: u64) -> String {
    format!("{:020} {} {} {number:020}", at.millis(), payment.kind, payment.key)
}

fn cells(view: &EffectView) -> [Cell; COLUMNS.len()] {
    let (effect, data) = (&view.effect, &view.effect.data);
    [
        Cell::Text(effect.id.clone()),
        Cell::Text(effect.effect_type.to_string()),
        Cell::Text(effect.timestamp.to_string()),
        Cell::Text(data.provider.clone()),
        Cell::Text(data.payment_id.to_string()),
        Cell::text(data.reference.as_ref()),
        Cell::Count(data.sequence.into()),
        Cell::number(data.amount),
        Cell::text(data.currency.as_ref()),
        Cell::number(data.refunded_total),
        Cell::Text(data.confirmed_by.to_string()),
        Cell::Text(data.order_check.to_string()),
        Cell::text(data.reason.as_ref()),
        Cell::Text(view.state.to_string()),
    ]
}
