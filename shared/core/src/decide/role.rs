//! What an order makes of a payment.

use std::time::Duration;

use crate::model::hold::Objection;
use crate::model::order::{Grant, Outcome};
use crate::model::payment::Payment;
use crate::{OrderCheck, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Role {
    /// It has no money to place.
    Idle,
    Granted(Grant),
    /// For an order or a reference, until this time.
    Wait(Timestamp),
    Held(Objection),
}

impl Role {
    pub(super) fn granted(outcome: Outcome, check: OrderCheck) -> Self {
        Self::Granted(Grant { outcome, check, changes_order: false })
    }

    pub(crate) fn grant(&self) -> Option<Grant> {
        if let Self::Granted(grant) = self { Some(*grant) } else { None }
    }

    /// `None` once the payment has waited that long.
    pub(super) fn wait(payment: &Payment, patience: Duration, now: Timestamp) -> Option<Self> {
        let until = payment.allotment.waiting_since.unwrap_or(now) + patience;
        (now < until).then_some(Self::Wait(until))
    }
}
