//! Imitations of payment providers, for trying Paylatch without an account.
//!
//! A [`Payment`] holds the ground truth. Moving it a [`Step`] gives the [`Event`]s that its provider would send,
//! and [`answer`] and [`answer_list`] play the provider's API. The imitations follow the providers' documents; none was compared
//! with a live provider. A provider that Paylatch only describes has a [`Script`] of examples. Those that ship
//! with Paylatch are also imitated in full, with [`answer_described`] as their API.
//!
//! This crate shares no type and no signing code with the rest of Paylatch, so that a mistake on one side cannot
//! cancel the same mistake on the other. It has no I/O and no clock: the same seed and times give the same bytes.
//! Times are Unix milliseconds, and amounts are whole numbers, with the decimals that [`Provider::decimals`] gives.

mod api;
mod balance;
mod dates;
mod error;
mod event;
mod gateway;
mod ids;
mod imitations;
mod json;
mod lifecycle;
mod lists;
mod payment;
mod provider;
mod reach;
mod script;
#[cfg(test)]
mod tests;

pub use api::{answer, answer_list, hiboupay_lookup, sections, subject};
pub use balance::{Payout, pay_out};
pub use error::Impossible;
pub use event::Event;
pub use gateway::{Form, gateway_event};
pub use imitations::described::{Books, answer_described, described_sections, owner_of};
pub use lifecycle::{Deal, Dispute, Flow, Kind, Phase, Step, Truth};
pub use payment::Payment;
pub use provider::{Named, Provider};
pub use script::{Script, ScriptError, ScriptedEvent, ScriptedPayment};
