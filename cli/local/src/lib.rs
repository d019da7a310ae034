//! The local stack, and what plays the providers' part against it.

#![expect(missing_docs, reason = "only the command uses this crate")]

pub mod demo;
pub mod dev;
pub mod events;
pub mod in_memory;
pub mod send;

use paylatch_common::{account, local, loopback, output, period, settings_file, target};
