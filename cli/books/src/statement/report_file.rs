//! A provider's report, whose amounts have signs and whose columns are found by name.

use anyhow::{Context, Result, anyhow};
use paylatch_core::Currency;

use crate::finance::Money;
use crate::sheet::amount::{self, DecimalMark};
use crate::sheet::header::Header;
use crate::sheet::rows::Row;
use crate::sheet::{Source, Spelling, read_cell};

pub(super) struct ReportFile {
    source: Source,
    header: Header,
    mark: Option<DecimalMark>,
}

impl ReportFile {
    /// `title` is the provider's name for the report.
    pub(super) fn new(source: Source, spelling: Spelling, title: &str, columns: &[&str]) -> Result<Self> {
        let advice = || format!("it is not the {title} report, in English and with its usual columns");
        let header = source.header_with(columns).with_context(advice)?;
        let header = header.with_context(|| format!("{}: {}", advice(), columns.join(", ")))?;
        // The providers write a point, and a spreadsheet that writes a comma puts something else between the cells.
        let mark = spelling.decimal_mark.or((header.delimiter == b',').then_some(DecimalMark::Point));
        Ok(Self { source, header, mark })
    }

    /// An error names its line.
    pub(super) fn for_each(&self, mut visit: impl FnMut(&Cells<'_>) -> Result<()>) -> Result<()> {
        for row in self.source.rows(&self.header)? {
            let row = row?;
            self.header.check(&row).map_err(|problem| anyhow!("line {}: {problem}", row.line))?;
            visit(&Cells { file: self, row: &row }).with_context(|| format!("line {}", row.line))?;
        }
        Ok(())
    }
}

pub(super) struct Cells<'a> {
    file: &'a ReportFile,
    row: &'a Row,
}

impl Cells<'_> {
    /// `None` if the cell is empty, or there is no such column.
    pub(super) fn text(&self, column: &str) -> Option<&str> {
        self.file.header.cell(self.row, column)
    }

    pub(super) fn owned(&self, column: &str) -> Option<String> {
        self.text(column).map(str::to_owned)
    }

    pub(super) fn required(&self, column: &str) -> Result<&str> {
        self.text(column).with_context(|| format!("{column} is empty"))
    }

    pub(super) fn currency(&self, column: &str) -> Result<Option<Currency>> {
        self.read(column, amount::currency)
    }

    pub(super) fn money(&self, column: &str) -> Result<Option<Money>> {
        self.read(column, |cell| {
            let unsigned = cell.strip_prefix(['-', '−']);
            let size = Money::from(amount::parse(unsigned.unwrap_or(cell), self.file.mark, None)?);
            Ok(if unsigned.is_some() { -size } else { size })
        })
    }

    /// The credit less the debit.
    pub(super) fn net(&self, credit: &str, debit: &str) -> Result<Money> {
        Ok(self.money(credit)?.unwrap_or_default() - &self.money(debit)?.unwrap_or_default())
    }

    fn read<T>(&self, column: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>> {
        self.text(column).map(|cell| read_cell(column, cell, parse)).transpose().map_err(anyhow::Error::msg)
    }
}
