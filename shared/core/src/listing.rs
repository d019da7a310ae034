//! The optional abilities of a provider that show what no webhook announced: its lists, and its report.

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;

use crate::ports::Http;
use crate::{Amount, LookupError, Observation, PaymentId, Timestamp};

/// Reads a provider's lists.
#[async_trait]
pub trait Lister: Send + Sync {
    /// One page, for one call to the provider. A row may come again on a later page.
    async fn list(&self, http: &dyn Http, query: &ListQuery<'_>) -> Result<ListPage, LookupError>;

    /// How far behind the present its lists may stay, as where they are daily reports.
    fn delay(&self) -> Duration {
        Duration::ZERO
    }
}

/// What a [`Lister`] is asked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListQuery<'a> {
    /// What is wanted of the period.
    pub wanted: Wanted,
    /// By the provider's clock. Rows from outside it do no harm.
    pub period: Range<Timestamp>,
    /// Where the last reading ended. The period begins earlier, since a list can lag.
    pub read_through: Timestamp,
    /// The [`ListPage::next`] of the page before. It is stored, so a later release may be given an earlier one's.
    pub page: Option<&'a str>,
    /// The time.
    pub now: Timestamp,
}

/// What a list is read for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wanted {
    /// Whatever changed, as far as that is cheap to ask every few minutes.
    Changes,
    /// The same, with the lists that are too long for that.
    AllChanges,
    /// Every payment that was paid, refunded or disputed.
    Money,
}

/// Part of a list.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ListPage {
    /// In any order.
    pub rows: Vec<Listed>,
    /// Where the list goes on, if it does.
    pub next: Option<String>,
    /// For a list with a [`Lister::delay`]: the time that it has got to with this page. The next reading starts there.
    pub reached: Option<Timestamp>,
    /// What the provider will never show, for the log.
    pub gap: Option<String>,
}

impl ListPage {
    /// These rows.
    pub fn new(rows: Vec<Listed>, next: Option<String>) -> Self {
        Self { rows, next, ..Self::default() }
    }
}

/// One row of a list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listed {
    /// The payment or the subscription that it is about.
    pub id: PaymentId,
    /// What it says.
    pub entry: ListEntry,
}

impl Listed {
    /// That row.
    pub fn new(id: PaymentId, entry: ListEntry) -> Self {
        Self { id, entry }
    }
}

/// What a row says of its payment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ListEntry {
    /// All of it, as it stands now.
    Whole(Box<Observation>),
    /// One change, as its webhook says it. The id is the one value that such a webhook is deduped on.
    Event(String, Box<Observation>),
    /// Some of its steps, as their webhooks say them. They are taken in together, so money that came and went ships nothing.
    Steps(Vec<Observation>),
    /// Only that its money moved, in the record with this id, at this time.
    Movement(String, Option<Timestamp>),
}

/// Reads the file that a provider with no list gives its merchants.
pub trait Report: Send + Sync {
    /// The columns that make a file this report. The first holds the payment's id.
    fn columns(&self) -> &'static [&'static str];

    /// What a row says, as the webhook of that step would have. `None`: it is about no money. The error names the cause.
    fn read(&self, row: &dyn ReportRow) -> Result<Option<Observation>, String>;
}

/// One row of a report, by the names of its columns.
pub trait ReportRow {
    /// `None` if the cell is empty, or there is no such column.
    fn text(&self, column: &str) -> Option<&str>;

    /// The cell's amount without its sign.
    fn amount(&self, column: &str) -> Result<Option<Amount>, String>;
}
