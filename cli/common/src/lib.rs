//! What every part of the command needs: the stack that it works on, the settings file, and the terminal.

#![expect(missing_docs, reason = "only the command and the console use this crate")]

pub mod account;
pub mod input;
pub mod layout;
#[cfg(feature = "command")]
pub mod local;
pub mod loopback;
pub mod money;
pub mod output;
pub mod period;
#[cfg(feature = "command")]
mod scripts;
#[cfg(feature = "command")]
pub mod settings_file;
pub mod story;
#[cfg(feature = "command")]
pub mod target;
pub mod totals;
