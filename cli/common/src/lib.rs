//! What every part of the command needs: the stack that it works on, the settings file, and the terminal.

#![expect(missing_docs, reason = "only the command uses this crate")]

pub mod account;
pub mod input;
pub mod layout;
pub mod local;
pub mod loopback;
pub mod output;
pub mod period;
pub mod settings_file;
pub mod story;
pub mod target;
