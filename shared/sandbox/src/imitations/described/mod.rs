//! The providers that Paylatch reads through a description. Each is a table of its events and its API's routes.
//!
//! A [`Script`](crate::Script) plays one payment's fixed steps. These take any steps in any order, as the simulator needs.

mod api;
mod mollie;
mod paypal;
mod paystack;
mod razorpay;
mod square;
mod woovi;

use fastrand::Rng;

pub use self::api::{Books, answer_described, described_sections};
use self::api::{Call, Login, Route};
pub(super) use self::mollie::MOLLIE;
pub(super) use self::paypal::PAYPAL;
pub(super) use self::paystack::PAYSTACK;
pub(super) use self::razorpay::RAZORPAY;
pub(super) use self::square::SQUARE;
pub(super) use self::woovi::WOOVI;
use super::{Delivery, Imitation, Names};
use crate::payment::Refund;
use crate::{Event, Impossible, Kind, Named, Payment, Phase, Step, ids};

pub(super) struct Described {
    currency: &'static str,
    /// What comes before the digits of a payment's id, and of a subscription's.
    prefixes: (&'static str, &'static str),
    unknown_event: &'static str,
    sends: fn(&Payment, Step) -> Option<Names>,
    subscription_sends: fn(&Payment, Step) -> Option<Names>,
    /// From the event, the secret and the time.
    deliver: fn(&Event, &str, u64) -> Result<Delivery, Impossible>,
    login: Login,
    /// Whether the API has this payment or subscription yet.
    shows: fn(&Payment) -> bool,
    routes: &'static [Route],
    /// The status and the body for an object that it does not have.
    not_found: (u16, &'static str),
}

impl Imitation for Described {
    /// A script has the events that can be asked for by name.
    fn events(&self) -> &'static [Named] {
        &[]
    }

    fn unknown_event(&self) -> &'static str {
        self.unknown_event
    }

    fn currency(&self) -> &'static str {
        self.currency
    }

    fn new_id(&self, _kind: Kind, rng: &mut Rng) -> String {
        format!("{}{}", self.prefixes.0, ids::number(rng))
    }

    fn new_subscription_id(&self, rng: &mut Rng) -> String {
        format!("{}{}", self.prefixes.1, ids::number(rng))
    }

    fn sends(&self, payment: &Payment, step: Step) -> Option<Names> {
        // A provider takes a subscription's bill at once, and does not reserve it.
        let is_reserved_bill = payment.subscription.is_some() && step == Step::Authorize;
        (self.sends)(payment, step).filter(|_| !is_reserved_bill)
    }

    fn subscription_sends(&self, subscription: &Payment, step: Step) -> Option<Names> {
        (self.subscription_sends)(subscription, step)
    }

    fn deliver(&self, event: &Event, secret: &str, now_ms: u64, _rng: &mut Rng) -> Result<Delivery, Impossible> {
        (self.deliver)(event, secret, now_ms)
    }
}

/// For a subscription that has no events, no plans and no pause.
fn sends_nothing(_subscription: &Payment, step: Step) -> Option<Names> {
    let none: Names = &[];
    matches!(step, Step::Create | Step::ACTIVATE | Step::FALL_BEHIND | Step::END).then_some(none)
}

/// Comes before a payment's id in the id of one of its parts, so that the one can be found from the other.
const OWNER_MARK: &str = "__";

/// From the id of an invoice or the like at one of [`Provider::DESCRIBED`](crate::Provider::DESCRIBED) to its payment's.
pub fn owner_of(id: &str) -> &str {
    id.rsplit(OWNER_MARK).next().unwrap_or(id)
}

impl Payment {
    /// The id of its order, its invoice, its dispute or the like.
    fn part_id(&self, prefix: &str) -> String {
        format!("{prefix}{OWNER_MARK}{}", self.id)
    }

    /// The id of what the step at this position made.
    fn step_id(&self, prefix: &str, position: usize) -> String {
        self.part_id(&format!("{prefix}{position}"))
    }

    /// Its subscription's id, or else its own: each has a customer to itself.
    fn buyer(&self) -> &str {
        self.subscription.as_deref().unwrap_or(&self.id)
    }

    fn paid_ms(&self) -> Option<u64> {
        self.time_of(|step| matches!(step, Step::Capture { .. }))
    }

    fn disputed_ms(&self) -> Option<u64> {
        self.time_of(|step| matches!(step, Step::OpenDispute | Step::LoseDispute))
    }

    /// Whether the buyer has tried to pay it.
    fn is_attempted(&self) -> bool {
        self.truth().phase != Phase::Open || self.is_waiting()
    }

    /// The money that a lost dispute has taken, for a provider that shows it as a refund.
    fn reversal(&self) -> Option<Refund> {
        let position = self.steps().position(|step| step == Step::LoseDispute)?;
        let (at_ms, cents) = (self.time_of(|step| step == Step::LoseDispute)?, self.truth().unrefunded_cents());
        Some(Refund { position, at_ms, cents, failed_by: None })
    }

    /// Chooses between two ways in which a provider may do a thing.
    fn has_even_buyer(&self) -> bool {
        self.buyer().ends_with(['0', '2', '4', '6', '8'])
    }
}
