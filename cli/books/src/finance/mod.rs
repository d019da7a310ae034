//! What finance asks for: every effect, every movement of money, and their totals.

pub mod export;
mod ledger;
mod money;
pub mod report;
pub(crate) mod spreadsheet;
mod totals;

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use paylatch_core::{Filter, PaymentView, Pipeline, Timestamp};

pub use self::money::Money;
pub use self::totals::Totals;
use crate::output::Counter;
use crate::period::Period;

/// A provider that gives only a date can put money later than the moment at which Paylatch learned of it.
const DATING_ERROR_MAX: Duration = Duration::from_secs(2 * 86_400);

/// Which money a command is asked about.
#[derive(clap::Args)]
struct Scope {
    #[command(flatten)]
    period: Period,
    /// Only this provider's, or this account's, such as stripe-eu
    #[arg(long, value_parser = crate::account::parse)]
    provider: Option<String>,
}

/// The payments that can have an effect or a movement in the period. Their last change may be long after it.
pub fn touching(period: &Range<Timestamp>, provider: Option<String>) -> Filter {
    let mut filter = Filter::default();
    filter.provider = provider;
    filter.since = Some(period.start - DATING_ERROR_MAX);
    filter
}

pub(crate) async fn for_each_payment(
    pipeline: &Pipeline,
    filter: &Filter,
    mut visit: impl FnMut(&PaymentView) -> Result<()>,
) -> Result<()> {
    let counter = Counter::new("Reading payments");
    let mut scan = pipeline.scan(filter);
    while let Some(payments) = scan.next_page().await? {
        payments.iter().try_for_each(&mut visit)?;
        counter.add(payments.len());
    }
    Ok(())
}
