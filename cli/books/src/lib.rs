//! The books: importing, exporting, reporting, reconciling and the providers' statements.

#![expect(missing_docs, reason = "only the command uses this crate")]

mod concurrently;
pub mod finance;
pub mod import;
pub mod reconcile;
mod sheet;
mod spool;
pub mod statement;

use paylatch_common::{account, input, output, period, target};
