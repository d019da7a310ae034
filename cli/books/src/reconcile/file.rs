//! A provider's records, from its own report or from a file of payments. Every row is read before any is compared.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use paylatch_core::{
    Amount, Audit, Field, Handled, Observation, PaymentId, PaymentKey, Pipeline, Refunded, Report, ReportRow, Stage,
    Statement,
};

use crate::output::{Counter, counted};
use crate::sheet::amount::{self, DecimalMark};
use crate::sheet::columns::{Column, Columns};
use crate::sheet::header::Header;
use crate::sheet::payment::{self, Reading};
use crate::sheet::rows::Row;
use crate::sheet::{BadRows, Source, Spelling, status};
use crate::spool::Spool;

/// A payment keeps 1,000 captures and refunds, and each has a few rows.
const ROWS_OF_A_PAYMENT_MAX: usize = 5000;

pub(super) struct Statements {
    pub(super) provider: String,
    /// That of each file.
    layouts: Vec<Layout>,
    /// Each payment, with the number of its rows. They may lie anywhere in the files.
    payments: Spool<(PaymentId, usize)>,
    /// Each row with the number of its file, under its own number and its payment's id.
    rows: Spool<(usize, Row)>,
}

enum Layout {
    Report(Header, Option<DecimalMark>),
    Payments(Reading),
}

/// What the file says of one payment.
pub(super) enum Said {
    Whole(Box<Observation>),
    Steps(Vec<Observation>),
}

impl Said {
    pub(super) fn statement(&self) -> Statement<'_> {
        match self {
            Self::Whole(seen) => Statement::Whole(seen),
            Self::Steps(steps) => Statement::Steps(steps),
        }
    }
}

impl Statements {
    pub(super) fn new(provider: String) -> Result<Self> {
        Ok(Self { provider, layouts: Vec::new(), payments: Spool::new()?, rows: Spool::new()? })
    }

    pub(super) async fn read(
        path: &Path,
        spelling: Spelling,
        provider: Option<&str>,
        pipeline: &Pipeline,
    ) -> Result<Self> {
        let source = Source::open(path, spelling)?;
        let (provider, layout) = Layout::find(&source, spelling.decimal_mark, provider, pipeline).await?;
        let audit = pipeline.audit(&provider).await?;
        let mut statements = Self::new(provider)?;
        statements.add(&source, layout, &audit)?;
        Ok(statements)
    }

    /// For a report that is as its provider wrote it.
    pub(super) fn add_download(&mut self, body: &[u8], audit: &Audit<'_>) -> Result<()> {
        const ADVICE: &str = "it has to be CSV, in English and with its usual columns";
        let source = Source::of_download(body)?;
        let columns = audit.report().map(Report::columns).unwrap_or_default();
        let header = source.header_with(columns).context(ADVICE)?.context(ADVICE)?;
        self.add(&source, Layout::Report(header, Some(DecimalMark::Point)), audit)
    }

    fn add(&mut self, source: &Source, layout: Layout, audit: &Audit<'_>) -> Result<()> {
        let counter = Counter::new("Checking");
        let mut bad_rows = BadRows::default();
        for row in source.rows(layout.header())? {
            let row = row?;
            match self.read_row(&layout, &row, audit) {
                Ok(Some((id, _))) => self.keep(&layout, id, row)?,
                Ok(None) => {}
                Err(problem) => bad_rows.add(row.line, problem),
            }
            counter.add(1);
        }
        drop(counter);
        bad_rows.lines().for_each(|line| eprintln!("{line}"));
        ensure!(bad_rows.count == 0, "it has {}, so nothing was compared", counted(bad_rows.count, "bad row"));
        self.layouts.push(layout);
        Ok(())
    }

    pub(super) fn payments(&self, audit: &Audit<'_>) -> impl Iterator<Item = Result<(PaymentId, Said)>> {
        self.payments.rows().map(|payment| -> Result<(PaymentId, Said)> {
            let (id, count) = payment?;
            let mut steps = Vec::new();
            for number in 0..count {
                let (file, row) = self.row(&id, number)?;
                let read = self.layouts.get(file).and_then(|layout| self.read_row(layout, &row, audit).ok()?);
                match read.context("a row no longer reads the same")?.1 {
                    Said::Steps(more) => steps.extend(more),
                    whole @ Said::Whole(_) => return Ok((id, whole)),
                }
            }
            Ok((id, Said::Steps(steps)))
        })
    }

    fn row(&self, id: &PaymentId, number: usize) -> Result<(usize, Row)> {
        self.rows.get(&format!("{number} {id}"))?.context("a row was not kept")
    }

    fn keep(&self, layout: &Layout, id: PaymentId, row: Row) -> Result<()> {
        let count = self.payments.get(id.as_str())?.map_or(0, |(_, count)| count);
        if let (Layout::Payments(reading), 1..) = (layout, count) {
            let (_, first) = self.row(&id, 0)?;
            let is_repeat = reading.payment(&first) == reading.payment(&row);
            ensure!(is_repeat, "line {}: {id} is also on line {}, with different values", row.line, first.line);
            return Ok(());
        }
        ensure!(count < ROWS_OF_A_PAYMENT_MAX, "line {}: {id} is over the limit of 5,000 rows", row.line);
        self.rows.put(&format!("{count} {id}"), &(self.layouts.len(), row))?;
        self.payments.put(id.as_str(), &(id.clone(), count + 1))
    }

    /// `None`: the row is about no money, or about another provider's.
    fn read_row(&self, layout: &Layout, row: &Row, audit: &Audit<'_>) -> Result<Option<(PaymentId, Said)>, String> {
        match layout {
            Layout::Payments(reading) => {
                let payment = reading.payment(row)?.filter(|(handled, _)| handled.key.provider == self.provider);
                let Some((handled, status)) = payment else { return Ok(None) };
                ensure_own_id(&handled.key)?;
                Ok(Some((handled.key.payment_id.clone(), said_of(handled, status, &reading.columns))))
            }
            Layout::Report(header, decimal_mark) => {
                header.check(row)?;
                let report = audit.report().ok_or("the provider has no report")?;
                let cells = ReportCells { header, row, decimal_mark: *decimal_mark };
                let Some(step) = report.read(&cells)? else { return Ok(None) };
                Ok(Some((cells.id(report, &self.provider)?, Said::Steps(vec![step]))))
            }
        }
    }
}

impl Layout {
    async fn find(
        source: &Source,
        decimal_mark: Option<DecimalMark>,
        provider: Option<&str>,
        pipeline: &Pipeline,
    ) -> Result<(String, Self)> {
        let mut accounts = pipeline.accounts().await?;
        accounts.retain(|name| provider.is_none_or(|wanted| wanted == name));
        let mut readers = Vec::new();
        for name in accounts {
            let audit = pipeline.audit(&name).await?;
            let Some(needed @ [id_column, ..]) = audit.report().map(Report::columns) else { continue };
            let Some(header) = source.header(|header| header.place(id_column).map(|_| header.names.len()))? else {
                continue;
            };
            if let Some(missing) = needed.iter().find(|column| header.place(column).is_none()) {
                return Err(anyhow!(
                    "line {}: it has no column {missing}, so it is not the report that is read for {name}",
                    header.line
                ));
            }
            readers.push((name, Self::Report(header, decimal_mark)));
        }
        ensure!(readers.len() < 2, "several accounts have such a report: say whose it is, with --provider");
        if let Some(reader) = readers.pop() {
            return Ok(reader);
        }
        let columns = Columns::find(source, provider)
            .context("it is neither Adyen's report in English, nor a file of payments")?;
        let provider = columns.provider.clone().context("say whose records they are, with --provider")?;
        Ok((provider, Self::Payments(Reading { columns, decimal_mark })))
    }

    fn header(&self) -> &Header {
        match self {
            Self::Report(header, _) => header,
            Self::Payments(reading) => &reading.columns.header,
        }
    }
}

fn ensure_own_id(key: &PaymentKey) -> Result<(), String> {
    if crate::account::is_alias(key) {
        return Err(format!(
            "{} is not a payment's own id. Leave out --file, so that the provider's lists are read instead",
            key.payment_id
        ));
    }
    Ok(())
}

fn said_of(handled: Handled, status: status::Said, columns: &Columns) -> Said {
    let mut seen = Observation::default();
    seen.stage = Some(Stage::Paid);
    seen.reference = handled.reference;
    seen.amount = handled.amount;
    seen.captured = handled.amount;
    seen.currency = handled.currency;
    seen.must_agree.push(Field::Currency);
    let states_refunds = columns.has(Column::RefundedTotal) || status == status::Said::Refunded;
    seen.refunded = states_refunds.then_some(Refunded::Total(handled.refunded_total));
    // What the file does not state is no difference.
    let is_whole = states_refunds && columns.has(Column::Status) && status != status::Said::Disputed;
    if is_whole { Said::Whole(Box::new(seen)) } else { Said::Steps(vec![seen]) }
}

struct ReportCells<'a> {
    header: &'a Header,
    row: &'a Row,
    decimal_mark: Option<DecimalMark>,
}

impl ReportCells<'_> {
    fn id(&self, report: &dyn Report, provider: &str) -> Result<PaymentId, String> {
        let column = report.columns().first().copied().unwrap_or_default();
        let cell = self.text(column).ok_or_else(|| format!("{column} is empty"))?;
        let id: PaymentId = payment::name(cell).map_err(|problem| format!("{column} \"{cell}\" {problem}"))?;
        payment::check_shape(&PaymentKey::new(provider, id.clone()))?;
        Ok(id)
    }
}

impl ReportRow for ReportCells<'_> {
    fn text(&self, column: &str) -> Option<&str> {
        self.header.cell(self.row, column)
    }

    fn amount(&self, column: &str) -> Result<Option<Amount>, String> {
        let read = |cell: &str| {
            let amount = amount::parse(cell.trim_start_matches(['-', '−']), self.decimal_mark, None);
            amount.map_err(|problem| format!("{column} \"{cell}\" {problem}"))
        };
        self.text(column).map(read).transpose()
    }
}
