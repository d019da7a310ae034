//! The words for what a payment is and what can happen to it, whatever its provider calls them.

use serde::{Deserialize, Serialize};

/// What a payment is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Money comes in.
    Payment,
    /// Money goes out. Inyo only.
    Payout,
    /// A card is verified and no money moves. Inyo only.
    CardCheck,
}

/// How a payment comes about, where its provider has more than one way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Flow {
    /// The shop makes the payment itself.
    #[default]
    Plain,
    /// The provider's checkout page makes it, and only the checkout has the reference. Stripe, Asaas and Square.
    Checkout,
    /// The same with a bank debit, which succeeds or fails after the buyer has left. Stripe.
    Debit,
    /// A Checkout session that is free or abandoned, and so has no PaymentIntent. Stripe.
    EmptyCheckout,
    /// A charge with no PaymentIntent. Stripe.
    BareCharge,
    /// An order of the Orders API, whose money also shows as an ordinary payment. Mercado Pago.
    Order,
    /// A subscription's first payment.
    FirstCycle,
    /// A later one.
    Renewal,
    /// The subscription itself, which moves no money.
    Subscription,
}

impl Flow {
    /// Every flow.
    pub const ALL: [Self; 9] = [
        Self::Plain,
        Self::Checkout,
        Self::Debit,
        Self::EmptyCheckout,
        Self::BareCharge,
        Self::Order,
        Self::FirstCycle,
        Self::Renewal,
        Self::Subscription,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Checkout => "checkout",
            Self::Debit => "debit",
            Self::EmptyCheckout => "empty-checkout",
            Self::BareCharge => "bare-charge",
            Self::Order => "order",
            Self::FirstCycle => "first-cycle",
            Self::Renewal => "renewal",
            Self::Subscription => "subscription",
        }
    }
}

/// One thing that happens to a payment at its provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The provider learns of the payment. Always the first step.
    Create,
    /// The payment waits for a transfer, a challenge or a review, and stays open.
    Await,
    /// The money is reserved, or the card is verified.
    Authorize,
    /// The money moves.
    Capture {
        /// Less than the whole amount only after [`Step::Authorize`].
        cents: u64,
    },
    /// The attempt is refused. At Stripe the buyer may try again; elsewhere this is final.
    Decline,
    /// The payment is called off before any money moved.
    Cancel,
    /// The buyer's time runs out.
    Expire,
    /// Money goes back to the buyer.
    Refund {
        /// The increase, not the total.
        cents: u64,
    },
    /// The latest refund that still stands is undone.
    FailRefund,
    /// The buyer disputes all that was not refunded.
    OpenDispute,
    /// The merchant keeps the disputed money.
    WinDispute,
    /// The buyer gets the disputed money.
    LoseDispute,
    /// A subscription moves to another plan.
    ChangePlan,
    /// A subscription is cancelled, and runs until the end of its period.
    ScheduleEnd,
}

/// In [`Flow::Subscription`] four of the steps have a meaning of their own, and can come again and again.
impl Step {
    /// It begins, or goes on after it was past due or paused.
    pub const ACTIVATE: Self = Self::Authorize;
    /// Its bill fails.
    pub const FALL_BEHIND: Self = Self::Decline;
    /// It is put on hold.
    pub const PAUSE: Self = Self::Expire;
    /// It ends.
    pub const END: Self = Self::Cancel;
}

/// How far a payment has come. Refunds and disputes leave it [`Phase::Captured`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    /// The provider does not know it yet.
    New,
    /// It can still be paid.
    Open,
    /// The money is reserved, or the card is verified.
    Authorized,
    /// The money has moved.
    Captured,
    /// Refused for good.
    Declined,
    /// Called off.
    Cancelled,
    /// Out of time.
    Expired,
}

/// The phases of [`Flow::Subscription`].
impl Phase {
    /// It is paid up.
    pub const ACTIVE: Self = Self::Authorized;
    /// Its bill is unpaid.
    pub const PAST_DUE: Self = Self::Declined;
    /// It is on hold.
    pub const PAUSED: Self = Self::Expired;
    /// It is over.
    pub const ENDED: Self = Self::Cancelled;
}

/// Where a payment's one dispute stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dispute {
    /// Not decided.
    Open,
    /// Decided for the merchant.
    Won,
    /// Decided for the buyer.
    Lost,
}

/// What a subscriber has signed up for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Deal {
    /// The plan's id, at a provider whose subscriptions have one here.
    pub plan: Option<String>,
    /// The date in UTC on which it is set to end.
    pub ends_on: Option<String>,
}

/// What really happened to a payment, whichever webhooks arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Truth {
    /// How far it has come.
    pub phase: Phase,
    /// What was captured, before refunds and disputes.
    pub captured_cents: u64,
    /// The sum of the refunds that have not failed. A lost dispute adds nothing to it.
    pub refunded_cents: u64,
    /// Its dispute, if one was ever opened.
    pub dispute: Option<Dispute>,
}

impl Truth {
    pub(crate) fn unrefunded_cents(self) -> u64 {
        self.captured_cents.saturating_sub(self.refunded_cents)
    }

    pub(crate) fn refundable_cents(self) -> u64 {
        if self.dispute.is_some() { 0 } else { self.unrefunded_cents() }
    }

    pub(crate) fn is_fully_refunded(self) -> bool {
        self.refunded_cents > 0 && self.unrefunded_cents() == 0
    }
}
