//! What one webhook or one lookup says about a payment, in words that every provider shares.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Amount, Currency, DisputeStage, Fee, Field, Instalment, Kind, Notice, NoticeKind, Origin, Particulars, Proceeds,
    Purchase, Reference, Stage, Status, Timestamp, Twin,
};

/// A provider's own fields, passed on to the shop.
pub type Details = BTreeMap<String, Value>;

/// One statement by a provider. Start from [`Default`], and set only what was said.
///
/// A webhook's observation that says nothing of the payment's progress is a hint to look it up.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Observation {
    /// What sort of operation this is.
    pub kind: Kind,
    /// How far the attempt has got.
    pub stage: Option<Stage>,
    /// From a webhook: a status that is not known here, which only a lookup can settle.
    pub unknown_status: Option<String>,
    /// Tells attempts apart, where a failed one can be tried again under the same payment id.
    pub attempt: String,
    /// From a lookup: the payment's id as the provider spells it. Another spelling must not become a second payment.
    pub payment_id: Option<String>,
    /// The merchant's account.
    pub account: Option<String>,
    /// From a lookup: whose credentials it was made with. It stands in for the setting `account`.
    pub own_account: Option<String>,
    /// The order's reference.
    pub reference: Option<Reference>,
    /// The currency of every amount here.
    pub currency: Option<Currency>,
    /// What was asked for.
    pub amount: Option<Amount>,
    /// The total captured. Left out, a paid payment is taken to have captured `amount`.
    pub captured: Option<Amount>,
    /// What arrived, where the buyer chooses how much to send.
    pub received: Option<Amount>,
    /// The total refunded.
    pub refunded: Option<Refunded>,
    /// From a lookup: how much can have gone back, where that is more than was captured, as when a tip is refunded too.
    /// Without it, no more counts as refunded than was captured.
    pub refundable: Option<Amount>,
    /// One capture or refund, where the provider reports operations and not totals.
    pub operation: Option<Operation>,
    /// A dispute.
    pub dispute: Option<Dispute>,
    /// From a lookup that names no dispute: whether there is one.
    pub disputed: Option<bool>,
    /// The authorisation was released, so a capture that was only presumed will not happen.
    pub voided: bool,
    /// Its place in a plan of instalments.
    pub instalment: Option<Instalment>,
    /// From a webhook: the values that a lookup must not contradict. From a lookup: those that it must state.
    pub must_agree: Vec<Field>,
    /// The reference may come in another event.
    pub awaits_reference: bool,
    /// The provider marks it as a test.
    pub test_mode: bool,
    /// When the provider last changed the payment. From a webhook, it only puts the news of a dispute in order.
    pub as_of: Option<Timestamp>,
    /// Passed on to the shop.
    pub details: Details,
    /// From a lookup that lists them: all of the payment's disputes.
    pub disputes: Vec<Dispute>,
    /// Ids of its disputes, for a later lookup that can only ask for a dispute by its id.
    pub dispute_ids: Vec<String>,
    /// The same for its refunds.
    pub refund_ids: Vec<String>,
    /// From a lookup that lists them: the refunds that have failed.
    pub failed_refunds: Vec<Operation>,
    /// Declines and warnings.
    pub notices: Vec<Notice>,
    /// Who paid, how and for what. Its time and its cause are those of the change that this announces.
    pub particulars: Particulars,
    /// When the money came, by the provider's clock.
    pub paid_at: Option<Timestamp>,
    /// The times between which the money came, where the provider gives only a day, or the time of a related step.
    pub paid_within: Option<RangeInclusive<Timestamp>>,
    /// The earliest that the payment can have been created.
    pub created_at: Option<Timestamp>,
    /// When each refund that stands was made, where the provider says.
    pub refund_times: Vec<(Timestamp, Amount)>,
    /// What the merchant got of it.
    pub proceeds: Proceeds,
    /// From a lookup: the fees of its refunds and disputes.
    pub fees: Vec<Fee>,
    /// What made the payment.
    pub origin: Option<Origin>,
    /// The id of the checkout whose own event has the reference.
    pub checkout: Option<String>,
    /// From a lookup: the purchase of which this pays only a part.
    pub purchase: Option<Purchase>,
    /// From a lookup: the same money also shows under another id.
    pub twin: Option<Twin>,
    /// From a webhook: the provider takes back that it was paid or cancelled, and it can be paid again.
    pub is_undone: bool,
    /// From a webhook: the payment has ended unpaid, in a way that a lookup may be unable to show.
    pub needs_no_lookup: bool,
    /// From a lookup: it looks like a payment and is no sale, as when a card is validated.
    pub is_no_sale: bool,
    /// The type of an event that may have moved money in a way that is not followed. Its payment is held.
    pub not_followed: Option<String>,
    /// From a lookup: the prices that the shop may have asked, where the payment fully pays a checkout, an order or an
    /// invoice to which the provider has applied discounts, taxes or surcharges.
    pub prices: Vec<Amount>,
    /// From a lookup: it has saved the call for those, and makes it once [`Known::wants_prices`](crate::Known) is set.
    pub has_unread_prices: bool,
    /// From a subscription's lookup: no list would show a change whose webhook is lost, so it is asked for regularly.
    pub needs_polling: bool,
    /// The provider means the reference to be paid many times, as with a static QR code.
    pub has_reusable_reference: bool,
    /// From a lookup: why one refund or one dispute is left out. The payment is held, and its other changes are told.
    pub unknown_part: Option<String>,
    /// Where a subscription stands.
    pub subscription_status: Option<Status>,
}

/// How much has been refunded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refunded {
    /// This total.
    Total(Amount),
    /// No figure is given. It is the sum of the refunds that webhooks announce, and until one does, it is waited for.
    Unstated,
    /// The same, where the provider says that it is not all of the money.
    UnstatedPart,
}

/// A capture or a refund, with an id that no other operation of its payment has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operation {
    pub(crate) id: String,
    pub(crate) direction: Direction,
    pub(crate) amount: Amount,
    pub(crate) has_failed: bool,
    pub(crate) made_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Capture,
    Refund,
}

impl Operation {
    /// A capture of `amount`.
    pub fn capture(id: impl Into<String>, amount: Amount) -> Self {
        Self { id: id.into(), direction: Direction::Capture, amount, has_failed: false, made_at: None }
    }

    /// A refund of `amount`.
    pub fn refund(id: impl Into<String>, amount: Amount) -> Self {
        Self { id: id.into(), direction: Direction::Refund, amount, has_failed: false, made_at: None }
    }

    /// With the time at which it was made. Its failure may come much later.
    #[must_use]
    pub fn made_at(mut self, at: Option<Timestamp>) -> Self {
        self.made_at = at;
        self
    }

    /// The news that this operation failed after all.
    #[must_use]
    pub fn failed(mut self) -> Self {
        self.has_failed = true;
        self
    }
}

/// A chargeback or a mediation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dispute {
    pub(crate) id: String,
    pub(crate) standing: Standing,
    /// The provider's code for why the buyer disputes it.
    pub cause: Option<String>,
    /// The deadline for the merchant's answer.
    pub respond_by: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub(crate) stage: DisputeStage,
    pub(crate) amount: Option<Amount>,
}

impl Dispute {
    /// A dispute over `amount`, or over all that is not refunded. `id` is empty where a payment has only one.
    pub fn new(id: impl Into<String>, stage: DisputeStage, amount: Option<Amount>) -> Self {
        Self { id: id.into(), standing: Standing { stage, amount }, cause: None, respond_by: None }
    }
}

impl DisputeStage {
    pub(crate) fn is_lost(self) -> bool {
        matches!(self, Self::Lost | Self::LostFinally)
    }

    pub(crate) fn is_won(self) -> bool {
        matches!(self, Self::Won | Self::WonFinally)
    }
}

impl Observation {
    /// Whether it says that money moved, in either direction.
    pub(crate) fn moves_money(&self) -> bool {
        self.stage == Some(Stage::Paid) || self.operation.is_some() || self.takes_money_back()
    }

    /// Whether it says that money went back, or is disputed.
    pub(crate) fn takes_money_back(&self) -> bool {
        self.operation.as_ref().is_some_and(|operation| operation.direction == Direction::Refund)
            || self.all_disputes().next().is_some()
            || self.refunded.is_some_and(|refunded| refunded != Refunded::Total(Amount::ZERO))
    }

    pub(crate) fn has_unstated_refund(&self) -> bool {
        matches!(self.refunded, Some(Refunded::Unstated | Refunded::UnstatedPart))
    }

    /// For a provider that states no time of payment: the time of the success's own event stands in for one. Call it
    /// once the stage is set.
    pub fn date_by_event(&mut self, event_at: Option<Timestamp>) {
        self.particulars.occurred_at = event_at;
        if self.stage == Some(Stage::Paid) {
            self.paid_within = event_at.map(|at| at..=at);
        }
    }

    /// When the money came, as nearly as it says. The middle of today may be still to come when it is heard.
    pub(crate) fn paid_about(&self, heard_at: Timestamp) -> Option<Timestamp> {
        let middle = |span: &RangeInclusive<Timestamp>| {
            let middle = *span.start() + span.end().since(*span.start()) / 2;
            middle.min(heard_at).max(*span.start())
        };
        self.paid_at.or(self.paid_within.as_ref().map(middle))
    }

    pub(crate) fn all_disputes(&self) -> impl Iterator<Item = &Dispute> {
        self.dispute.iter().chain(&self.disputes)
    }

    /// The total that it states or implies was captured.
    pub(crate) fn captured_total(&self) -> Option<Amount> {
        self.captured.or(self.amount).filter(|_| self.stage == Some(Stage::Paid))
    }

    /// Whether it says only that something changed.
    pub(crate) fn is_hint(&self) -> bool {
        let says_more = !self.notices.is_empty() || self.subscription_status.is_some() || self.not_followed.is_some();
        self.has_no_progress() && !says_more
    }

    pub(crate) fn is_only_a_warning(&self) -> bool {
        let is_warning = |notice: &Notice| notice.kind == NoticeKind::Warning;
        self.has_no_progress() && !self.notices.is_empty() && self.notices.iter().all(is_warning)
    }

    fn has_no_progress(&self) -> bool {
        self.stage.is_none() && !self.moves_money()
    }

    /// Spelt so that equal values are equal texts.
    pub(crate) fn value_of(&self, field: Field) -> Option<String> {
        match field {
            Field::Account => self.account.clone(),
            Field::Currency => self.currency.as_ref().map(Currency::to_string),
            Field::Amount => self.amount.map(Amount::canonical),
            Field::Reference => self.reference.as_ref().map(Reference::to_string),
        }
    }

    /// A few words for the timeline.
    pub(crate) fn summary(&self) -> String {
        let status = self.stage.map(Stage::code).or(self.subscription_status.map(Status::code));
        let mut words = vec![status.unwrap_or("no status").to_owned()];
        words.extend(self.captured.filter(|captured| !captured.is_zero()).or(self.amount).map(|sum| sum.to_string()));
        words.extend(self.currency.as_ref().map(Currency::to_string));
        match self.refunded {
            Some(Refunded::Total(total)) if !total.is_zero() => words.push(format!("refunded {total}")),
            Some(Refunded::Unstated) => words.push("refunded".to_owned()),
            Some(Refunded::UnstatedPart) => words.push("partly refunded".to_owned()),
            _ => {}
        }
        words.extend(self.all_disputes().map(|dispute| format!("dispute {}", dispute.standing.stage)));
        words.join(" ")
    }
}
