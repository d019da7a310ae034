//! The closed sets of words that shops, operators and stored items use. A code never changes once released.

use serde::Serialize;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// A word that is not one of a set's codes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("is not one of: {0}")]
pub struct UnknownCode(String);

/// Each value's code is its name in snake case, unless it states another. That code is what it prints, parses and
/// stores, and a user needs no trait of strum's in scope for it.
macro_rules! codes {
    ($($(#[$meta:meta])* pub enum $name:ident $values:tt)+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, DeserializeFromStr, Display, EnumString, IntoStaticStr, VariantArray)]
        #[serde(into = "&'static str")]
        #[strum(serialize_all = "snake_case", parse_err_ty = UnknownCode, parse_err_fn = unknown::<Self>)]
        #[non_exhaustive]
        pub enum $name $values

        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = Self::VARIANTS;

            /// Its stable code, as in JSON.
            pub fn code(self) -> &'static str {
                self.into()
            }
        }
    )+};
}

codes! {
    /// What sort of operation a provider's id stands for. Only a payment can fulfil an order.
    #[derive(Default)]
    pub enum Kind {
        /// Money from a buyer.
        #[default]
        Payment,
        /// Money to a recipient.
        Payout,
        /// A check of a card, which moves nothing.
        CardCheck,
        /// An agreement to pay again and again. Its money comes as payments of their own.
        Subscription,
    }

    /// Where a payment or a subscription stands, as far as the merchant has been told.
    #[derive(Default)]
    pub enum Status {
        /// Nothing has been told yet.
        #[default]
        Pending,
        /// The buyer has a step to take, such as 3-D Secure.
        ActionRequired,
        /// The money is reserved, and not yet captured.
        Authorized,
        /// Paid, perhaps with a part refunded. Also a delivered payout or a verified card.
        Paid,
        /// Declined.
        Failed,
        /// Called off.
        Cancelled,
        /// Its time ran out.
        Expired,
        /// All of it went back to the buyer.
        Refunded,
        /// A dispute is open.
        Disputed,
        /// A dispute was lost, or the capture failed afterwards.
        Reversed,
        /// A subscription is paid up, or in its trial.
        Active,
        /// A subscription's bill is unpaid.
        PastDue,
        /// A subscription is on hold, and may go on.
        Paused,
        /// A subscription is over.
        Ended,
    }

    /// What an effect tells the merchant.
    pub enum EffectType {
        /// The money is reserved. Do not fulfil.
        #[strum(serialize = "payment.authorized")]
        Authorized,
        /// The money that completes an order.
        #[strum(serialize = "payment.paid")]
        Paid,
        /// Any other money: a share, a further capture, or what makes good a loss.
        #[strum(serialize = "payment.part_paid")]
        PartPaid,
        /// This payment was declined.
        #[strum(serialize = "payment.failed")]
        Failed,
        /// This payment was called off.
        #[strum(serialize = "payment.cancelled")]
        Cancelled,
        /// This payment's time ran out.
        #[strum(serialize = "payment.expired")]
        Expired,
        /// The refunded total grew.
        #[strum(serialize = "payment.refunded")]
        Refunded,
        /// A refund did not reach the buyer, so the refunded total shrank.
        #[strum(serialize = "payment.refund_failed")]
        RefundFailed,
        /// It was paid and wholly refunded before the merchant was told either.
        #[strum(serialize = "payment.returned")]
        Returned,
        /// A dispute opened.
        #[strum(serialize = "payment.disputed")]
        Disputed,
        /// The merchant won a dispute.
        #[strum(serialize = "payment.dispute_won")]
        DisputeWon,
        /// Money was taken back by a lost dispute or a failed capture.
        #[strum(serialize = "payment.reversed")]
        Reversed,
        /// An operator has to look at it.
        #[strum(serialize = "payment.held")]
        Held,
        /// The recipient has the money.
        #[strum(serialize = "payout.delivered")]
        PayoutDelivered,
        /// The payout was rejected.
        #[strum(serialize = "payout.failed")]
        PayoutFailed,
        /// The card is good.
        #[strum(serialize = "card_check.verified")]
        CardCheckVerified,
        /// The card is not.
        #[strum(serialize = "card_check.failed")]
        CardCheckFailed,
        /// A probe, to be acknowledged and nothing more.
        #[strum(serialize = "ping")]
        Ping,
        /// A payment that was told as paid now pays an order that the shop has not been told of.
        #[strum(serialize = "payment.linked")]
        Linked,
        /// A decline, a due date that passed, or a capture or refund that was not carried out. No money has moved.
        #[strum(serialize = "payment.attempt_failed")]
        AttemptFailed,
        /// The provider suspects fraud, or has an inquiry. No money has moved.
        #[strum(serialize = "payment.warning")]
        Warning,
        /// Grant access: the subscription has begun, perhaps with a trial, or has recovered.
        #[strum(serialize = "subscription.activated")]
        SubscriptionActivated,
        /// Its bill is unpaid, and may still be paid.
        #[strum(serialize = "subscription.past_due")]
        SubscriptionPastDue,
        /// It is on hold.
        #[strum(serialize = "subscription.paused")]
        SubscriptionPaused,
        /// End access.
        #[strum(serialize = "subscription.ended")]
        SubscriptionEnded,
        /// Its plans, its period, its trial or its planned end have changed.
        #[strum(serialize = "subscription.changed")]
        SubscriptionChanged,
        /// Money that the shop knows of now counts differently toward its order. No money has moved.
        #[strum(serialize = "order.changed")]
        OrderChanged,
    }

    /// Where an order stands, over all of its payments.
    pub enum OrderStatus {
        /// It has taken no money.
        Unpaid,
        /// It has taken some, and needs more.
        PartPaid,
        /// It is complete, perhaps with a part refunded.
        Paid,
        /// All of its money went back.
        Refunded,
        /// A chargeback or the like has left it short of its price.
        Reversed,
    }

    /// Whose word an effect rests on.
    #[derive(Default)]
    pub enum ConfirmedBy {
        /// The provider's API.
        Lookup,
        /// An authentic webhook.
        #[default]
        Webhook,
        /// An operator, who released a claim that no lookup confirmed.
        Operator,
    }

    /// How a payment compared with what the shop asked for.
    #[derive(Default)]
    pub enum OrderCheck {
        /// The amount and the currency are the order's.
        Matched,
        /// There was nothing to compare with.
        #[default]
        Unregistered,
        /// There is an order, and the provider states no amount.
        AmountUnknown,
        /// The check failed, and an operator released the payment.
        Overridden,
        /// It is a later payment of a subscription, so it pays no order.
        Renewal,
    }

    /// Why a payment waits for an operator.
    pub enum HoldReason {
        /// The webhook, the lookup and the settings disagree.
        Mismatch,
        /// Another payment has paid the order.
        OrderAlreadyPaid,
        /// The amount or the currency is not the order's.
        OrderMismatch,
        /// An order is required, and there is none.
        OrderMissing,
        /// The lookup that has to confirm it is not set up.
        NotConfigured,
        /// No lookup showed what a webhook claimed.
        Unconfirmed,
        /// An authentic notification could not be understood.
        Unreadable,
        /// The merchant refused an effect.
        Refused,
        /// Nothing shows whether it was paid before the takeover, and so has been fulfilled already.
        Takeover,
        /// Money may have moved in a way that Paylatch does not follow.
        NotFollowed,
    }

    /// How far an effect has got.
    #[derive(Default)]
    pub enum DeliveryState {
        /// Not yet acknowledged.
        #[default]
        Pending,
        /// Acknowledged.
        Delivered,
        /// Refused by the merchant. Later effects wait behind it.
        Refused,
        /// Skipped by an operator.
        Dismissed,
    }

    /// How far one attempt to pay has got, as a provider says it. An attempt only moves down this list.
    pub enum Stage {
        /// Created, or being processed.
        Pending,
        /// Waiting for the buyer.
        ActionRequired,
        /// Reserved.
        Authorized,
        /// Declined.
        Failed,
        /// Timed out.
        Expired,
        /// Called off.
        Cancelled,
        /// The money moved, whatever was said before. Also a delivered payout or a verified card.
        Paid,
    }

    /// How far a dispute has got. Unless a newer lookup says otherwise, it only moves down this list.
    pub enum DisputeStage {
        /// Undecided.
        Open,
        /// Closed with no outcome, since a newer dispute has taken its place.
        Replaced,
        /// The money was taken back. It can still be won.
        Lost,
        /// The merchant keeps the money.
        Won,
        /// Lost for good, even after it was won.
        LostFinally,
        /// Won in a ruling that overturns even that.
        WonFinally,
    }

    /// A value on which a webhook and a lookup can be made to agree.
    pub enum Field {
        /// The merchant's account at the provider.
        Account,
        /// The currency.
        Currency,
        /// The amount asked for.
        Amount,
        /// The order's reference.
        Reference,
    }

    /// A payment's place in a plan of instalments.
    pub enum Instalment {
        /// The first, which fulfils an order that is not registered.
        First,
        /// Any other.
        Later,
    }

    /// What made a payment, where that takes lookups of its own to find out.
    pub enum Origin {
        /// The provider's own checkout page.
        Checkout,
        /// A subscription's first invoice, or one that belongs to no subscription.
        Invoice,
        /// A later invoice of a subscription.
        Renewal,
        /// No invoice, and no checkout that has been found.
        Other,
    }

    /// News that moves no money, and leaves a payment where it stands.
    pub enum NoticeKind {
        /// An attempt to pay failed or a due date passed, and the buyer can still pay.
        Decline,
        /// The provider did not carry out a capture or a refund that the merchant asked for.
        FailedOperation,
        /// The provider suspects fraud, or has an inquiry.
        Warning,
    }

    /// What an entry of a timeline records.
    pub enum Step {
        /// A notification arrived.
        Notification,
        /// The provider was asked.
        Lookup,
        /// An effect was decided, or the reason for none changed.
        Decision,
        /// An effect was sent.
        Delivery,
        /// The shop registered or bound something.
        Order,
        /// An operator acted.
        Operator,
    }
}

impl Status {
    /// Whether only a subscription can have it.
    pub fn is_of_a_subscription(self) -> bool {
        matches!(self, Self::Active | Self::PastDue | Self::Paused | Self::Ended)
    }
}

fn unknown<T: VariantArray + Copy + Into<&'static str>>(_: &str) -> UnknownCode {
    UnknownCode(T::VARIANTS.iter().copied().map(T::into).collect::<Vec<_>>().join(", "))
}
