//! What the protocol has to say about itself, for logs and metrics.

use std::error::Error;
use std::time::Duration;

use crate::{EffectType, HoldReason, PaymentKey};

/// Turns signals into logs and metrics.
pub trait Monitor: Send + Sync {
    /// Records a signal, about that payment if there is one.
    fn record(&self, payment: Option<&PaymentKey>, signal: Signal<'_>);
}

/// Something that happened. No signal holds a secret or a body.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Signal<'a> {
    /// A new notification of this type is stored.
    Accepted(&'a str),
    /// A notification of this type was stored before.
    Duplicate(&'a str),
    /// A request to a provider's receiver was turned away. Both texts come from fixed lists.
    Refused {
        /// Whose receiver.
        provider: &'static str,
        /// Why.
        reason: &'static str,
    },
    /// A request to this provider's receiver was turned away, in a form that the provider never signs.
    Unsigned(&'static str),
    /// A provider that also makes unsigned calls has made a signed one.
    Signed,
    /// A notification or a payment needs nothing done, for this reason from a fixed list.
    Ignored(&'static str),
    /// A lookup failed, with this cause.
    LookupFailed(&'a str),
    /// An effect with this id is stored.
    Decided(EffectType, &'a str),
    /// A payment began to wait for an operator.
    Held(HoldReason),
    /// The effect with this id was acknowledged.
    Delivered(EffectType, &'a str),
    /// An effect was not acknowledged, with this cause.
    DeliveryFailed(EffectType, &'a str),
    /// An item or a message of this later format was left untouched.
    NewerFormat(u32),
    /// A service, a setting or the code itself is at fault. The work is still due.
    Fault(&'a (dyn Error + 'static)),
    /// The provider's lists showed a change that no webhook had announced.
    Found,
    /// The reading of a provider's lists is this much later than planned.
    CatchUpLag(&'a str, Duration),
    /// A sweep ended.
    Swept {
        /// Messages that it sent.
        queued: usize,
        /// Payments that wait for an operator.
        open_holds: usize,
        /// The age of the oldest unfinished notification or unacknowledged effect.
        oldest_work: Duration,
    },
}
