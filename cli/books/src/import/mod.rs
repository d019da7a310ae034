//! `paylatch import`: payments that the merchant has already handled, from a CSV file.
//!
//! The file is streamed several times. Only the last pass writes, so a bad row cannot leave half an import behind. That
//! pass can be stopped anywhere and run again.

mod aliases;
mod check;
mod undo;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use paylatch_core::{Handled, Imported, Operator, Pipeline};
use serde::Serialize;

use self::aliases::Aliases;
use self::check::Checked;
use crate::output::{self, Counter, clean, counted, say};
use crate::sheet::columns::Columns;
use crate::sheet::payment::Reading;
use crate::sheet::rows::Row;
use crate::sheet::{Source, Spelling};
use crate::target::Where;

const WRITES_AT_ONCE: usize = 16;
const CHANGED: &str = "the file changed after it was checked";

#[derive(clap::Args)]
pub struct Args {
    /// A dashboard's export of payments, or a CSV file with the columns provider and payment_id, and perhaps reference,
    /// amount, currency, refunded_total and status. At most 200 MB, 1,000,000 rows and 16 KiB a row
    file: PathBuf,
    /// Check every row and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Take back what importing this file recorded, where nothing has happened to the payment since
    #[arg(long, conflicts_with = "dry_run")]
    undo: bool,
    /// The provider of rows that name none
    #[arg(long, value_parser = crate::account::parse)]
    provider: Option<String>,
    #[command(flatten)]
    spelling: Spelling,
    /// Who is importing, for each payment's timeline [default: your user name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Why, for each payment's timeline
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

#[derive(Serialize)]
struct Report<'a> {
    dry_run: bool,
    #[serde(flatten)]
    checked: &'a Checked,
    columns_passed_over: Vec<&'a str>,
    /// Those of them that look like a status or a refund.
    columns_to_check: Vec<&'a str>,
    recorded: u64,
    already_known: u64,
}

pub async fn run(args: Args, place: &Where, json: bool) -> Result<()> {
    let failed = || format!("could not import {}", args.file.display());
    let import = Import::open(&args).with_context(failed)?;
    let by = args.by.clone().unwrap_or_else(output::user);
    let operator = Operator::new(&by, args.note.as_deref().unwrap_or_default());
    if args.undo {
        return undo::run(&import, place, &operator, json).await;
    }
    let checked = import.check().with_context(failed)?;

    let columns = &import.reading.columns;
    let mut report = Report {
        dry_run: args.dry_run,
        checked: &checked,
        columns_passed_over: columns.passed_over().collect(),
        columns_to_check: columns.lookalikes().map(|(_, name)| name).collect(),
        recorded: 0,
        already_known: 0,
    };
    let bad_rows = checked.bad_rows.count;
    if bad_rows == 0 && !args.dry_run {
        let pipeline = place.connect().await?.pipeline;
        let aliases = import.aliases(&pipeline, &checked).await.context("nothing was imported")?;
        import.record(&pipeline, &aliases, &operator, &mut report).await.with_context(|| {
            let done = counted(report.recorded + report.already_known, "payment");
            format!("the import stopped after {done}, and is safe to run again")
        })?;
    }
    let printed = if json { output::print_json(&report) } else { print(&report) };
    // A closed pipe counts as success, so it must not hide a refusal.
    ensure!(bad_rows == 0, "the file has {}, so nothing was imported", counted(bad_rows, "bad row"));
    printed
}

struct Import {
    source: Source,
    reading: Reading,
}

impl Import {
    fn open(args: &Args) -> Result<Self> {
        let source = Source::open(&args.file, args.spelling)?;
        let columns = Columns::find(&source, args.provider.as_deref())?;
        Ok(Self { source, reading: Reading { columns, decimal_mark: args.spelling.decimal_mark } })
    }

    fn rows(&self) -> Result<impl Iterator<Item = Result<Row>>> {
        self.source.rows(&self.reading.columns.header)
    }

    fn check(&self) -> Result<Checked> {
        let counter = Counter::new("Checking");
        Checked::of(self.rows()?.inspect(|_| counter.add(1)), &self.reading)
    }

    /// Each payment that is to be recorded, once.
    fn payments(&self, checked: &Checked) -> Result<impl Iterator<Item = Result<Handled>>> {
        let of_row = |row: Result<Row>| {
            let row = row?;
            let Some((handled, _)) = self.reading.payment(&row).ok().context(CHANGED)? else { return Ok(None) };
            Ok((checked.first_line(&handled).context(CHANGED)? == row.line).then_some(handled))
        };
        Ok(self.rows()?.filter_map(move |row| of_row(row).transpose()))
    }

    async fn aliases(&self, pipeline: &Pipeline, checked: &Checked) -> Result<Aliases> {
        let keys = || anyhow::Ok(self.payments(checked)?.map(|handled| anyhow::Ok(handled?.key)));
        let aliases = Aliases::look_up(pipeline, keys()?).await?;
        for key in keys()? {
            let key = key?;
            ensure!(
                aliases.own_key(&key)?.is_some(),
                "{key} is unknown there: is the file of another account or mode?"
            );
        }
        Ok(aliases)
    }

    async fn record(
        &self,
        pipeline: &Pipeline,
        aliases: &Aliases,
        operator: &Operator,
        report: &mut Report<'_>,
    ) -> Result<()> {
        let import = async |handled: Result<Handled>| {
            let mut handled = handled?;
            handled.key = aliases.own_key(&handled.key)?.context(CHANGED)?;
            pipeline.import(&handled, operator).await.with_context(|| handled.key.to_string())
        };
        let checked = report.checked;
        let counter = Counter::new("Importing");
        let mut outcomes = stream::iter(self.payments(checked)?).map(import).buffer_unordered(WRITES_AT_ONCE);
        while let Some(outcome) = outcomes.next().await {
            match outcome? {
                Imported::Recorded => report.recorded += 1,
                _ => report.already_known += 1,
            }
            counter.add(1);
        }
        ensure!(report.recorded + report.already_known == checked.payments, "{CHANGED}");
        Ok(())
    }
}

fn print(report: &Report<'_>) -> Result<()> {
    let checked = report.checked;
    if !report.columns_passed_over.is_empty() {
        say(format!("Columns passed over: {}", clean(&report.columns_passed_over.join(", "))))?;
    }
    if !report.columns_to_check.is_empty() {
        let names = clean(&report.columns_to_check.join(", "));
        say(format!("Of those, these look like a status or a refund: {names}"))?;
    }
    checked.bad_rows.lines().try_for_each(say)?;
    if checked.repeated_rows > 0 {
        say(format!("Passed over {}.", counted(checked.repeated_rows, "repeated row")))?;
    }
    if checked.unpaid_rows > 0 {
        say(format!("Skipped {}.", counted(checked.unpaid_rows, "unpaid row")))?;
    }
    if checked.to_look_up > 0 && report.dry_run {
        say(format!("The import will look up {}, each for its payment's id.", counted(checked.to_look_up, "charge")))?;
    }
    let payments = counted(checked.payments, "payment");
    match (checked.bad_rows.count, report.dry_run) {
        (0, true) => {
            say(format!("Every row is good: {payments}. Nothing was written; run without --dry-run to import."))
        }
        (0, false) => say(format!("{payments}: {} recorded, {} already known.", report.recorded, report.already_known)),
        _ => Ok(()),
    }
}
