//! What finance asks for: every effect, every movement of money, and their totals.

pub mod export;
mod ledger;
pub mod report;
pub(crate) mod spreadsheet;

use std::ops::Range;

use anyhow::Result;
pub use paylatch_common::money::Money;
pub use paylatch_common::totals::Totals;
use paylatch_core::{PaymentView, Pipeline, Timestamp};

use crate::output::Counter;
use crate::period::Period;

/// Which money a command is asked about.
#[derive(clap::Args)]
struct Scope {
    #[command(flatten)]
    period: Period,
    /// Only this provider's, or this account's, such as stripe-eu
    #[arg(long, value_parser = crate::account::parse)]
    provider: Option<String>,
}

/// Visits each payment that has an effect or a movement in the period, at one account or at all.
pub(crate) async fn for_each_payment(
    pipeline: &Pipeline,
    period: &Range<Timestamp>,
    account: Option<&str>,
    mut visit: impl FnMut(&PaymentView) -> Result<()>,
) -> Result<()> {
    let mut scan = pipeline.scan_period(period, account).await?;
    let counter = Counter::new(if scan.is_of_the_whole_table() {
        "Reading the whole table, which is not yet indexed"
    } else {
        "Reading payments"
    });
    while let Some(payments) = scan.next_page().await? {
        payments.iter().try_for_each(&mut visit)?;
        counter.add(payments.len());
    }
    Ok(())
}
