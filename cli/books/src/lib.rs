//! The books: importing, exporting, reporting and reconciling.

#![expect(missing_docs, reason = "only the command uses this crate")]

pub mod finance;
pub mod import;
pub mod reconcile;
mod sheet;
mod spool;

use paylatch_common::{account, output, period, target};
