//! Payments and orders as the API, the command and the console show them. Their JSON is public.

use std::ops::Range;

use serde::Serialize;

use crate::model::notification::{Notification, State};
use crate::model::order::Order;
use crate::model::outbox_entry::OutboxEntry;
use crate::model::payment::Payment;
use crate::model::time::{OptionalRfc3339, Rfc3339};
use crate::model::timeline::Timeline;
use crate::movement::{Movement, MovementKind, movements};
use crate::{
    Amount, Currency, DeliveryState, Effect, Hold, HoldReason, Kind, LookupError, OrderCheck, OrderStatus, Particulars,
    PaymentKey, Preview, Reference, Status, Step, Timestamp,
};

/// How the timeline begins the cause of a failed call.
const FAILED: &str = "failed: ";

/// A payment, a payout, a card check or a subscription.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PaymentView {
    /// Its provider and id.
    #[serde(flatten)]
    pub key: PaymentKey,
    /// What it is.
    pub kind: Kind,
    /// Where it stands, as far as effects have been decided.
    pub status: Status,
    /// Its order.
    pub reference: Option<Reference>,
    /// What was captured, or else what was asked for.
    pub amount: Option<Amount>,
    /// In what.
    pub currency: Option<Currency>,
    /// What has gone back to the buyer.
    pub refunded_total: Amount,
    /// Why it waits for an operator.
    pub hold: Option<Hold>,
    /// Why it, or a notification about it, is ignored. Only a list of ignored payments has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignored: Option<String>,
    /// While its account is watched: what the shop would have been told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watched: Option<Preview>,
    /// When its status, effects or holds last changed.
    #[serde(with = "Rfc3339")]
    pub changed_at: Timestamp,
    /// When it is next worked on, if ever.
    #[serde(with = "OptionalRfc3339")]
    pub due_at: Option<Timestamp>,
    /// Every effect, in order.
    pub effects: Vec<EffectView>,
    /// What happened, oldest first. A long story loses its middle.
    pub timeline: Vec<TimelineEntry>,
    /// After a sync: whether its lookup succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<bool>,
    /// Its money, for finance. It is no part of the JSON.
    #[serde(skip)]
    pub movements: Vec<Movement>,
    /// The buyer was charged, the merchant still has the money, and the shop took nothing, because an operator
    /// dismissed its hold or gave up on its `payment.paid`. It is no part of the JSON.
    #[serde(skip)]
    pub is_untaken: bool,
    /// It has a dismissal that can be taken back. It is no part of the JSON.
    #[serde(skip)]
    pub is_dismissed: bool,
    /// Its hold has been released, and lifts after the next lookup. It is no part of the JSON.
    #[serde(skip)]
    pub is_releasing: bool,
    /// Since when it has waited for its order to be registered, or for a reference. It is no part of the JSON.
    #[serde(skip)]
    pub awaits_order_since: Option<Timestamp>,
    /// Who pays, and for which subscription or invoice, even before its first effect. It is no part of the JSON.
    #[serde(skip)]
    pub about: Particulars,
}

/// An effect, and how far it has got.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EffectView {
    /// What is sent.
    #[serde(flatten)]
    pub effect: Effect,
    /// How far it has got.
    pub state: DeliveryState,
    /// Attempts that were not acknowledged.
    pub failures: u32,
}

/// One step of a story.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TimelineEntry {
    /// When it last happened.
    #[serde(with = "Rfc3339")]
    pub at: Timestamp,
    /// What sort of step it was.
    pub step: Step,
    /// For a person. The wording may change.
    pub text: String,
    /// How many times in a row.
    pub times: u32,
}

/// An order, and the payments that carry its reference.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OrderView {
    /// Its reference.
    pub reference: Reference,
    /// Whether the shop has registered it.
    pub registered: bool,
    /// What has to be paid.
    pub amount: Option<Amount>,
    /// In what.
    pub currency: Option<Currency>,
    /// Whether every payment of it is a share.
    pub partial: bool,
    /// Whether its status is `paid`.
    pub paid: bool,
    /// Where it stands. This, the totals and the version are what an effect has as its `order`.
    pub status: OrderStatus,
    /// All the money that it took.
    pub paid_total: Option<Amount>,
    /// What has gone back to the buyer.
    pub refunded_total: Option<Amount>,
    /// What chargebacks and failed captures have taken.
    pub lost_total: Option<Amount>,
    /// That of the totals, which an operator can make another than the price's. It is no part of the JSON.
    #[serde(skip)]
    pub totals_currency: Option<Currency>,
    /// It grows with each change.
    pub version: u32,
    /// Its payments, oldest first.
    pub payments: Vec<PaymentView>,
    /// Its subscriptions, oldest first.
    pub subscriptions: Vec<PaymentView>,
    /// The order's own story and those of its payments, as one.
    pub timeline: Vec<TimelineEntry>,
}

/// A stored notification. Its body may hold personal data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NotificationView {
    /// Its type.
    pub event: String,
    /// When it was stored.
    #[serde(with = "Rfc3339")]
    pub received_at: Timestamp,
    /// `pending`, `kept` (as evidence), `applied` or `ignored`.
    pub state: &'static str,
    /// Headers that were kept with it.
    pub context: std::collections::BTreeMap<String, String>,
    /// Why it is ignored, if it is.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub ignored_for: String,
    /// Its body as text. Empty once erased.
    pub body: String,
}

impl PaymentView {
    /// Whether it is held because its order was paid. Whoever releases it has to choose whether that is fulfilled again.
    pub fn is_second_payment(&self) -> bool {
        self.kind == Kind::Payment && self.hold.as_ref().is_some_and(|hold| hold.reason == HoldReason::OrderAlreadyPaid)
    }

    /// Whether the shop was told of money that it brought in the period. A renewal pays no order.
    pub fn pays_an_order_in(&self, period: &Range<Timestamp>) -> bool {
        let is_told = |it: &Movement| it.kind == MovementKind::Payment && it.effect.is_some();
        let is_renewal = self.effects.iter().any(|it| it.effect.data.order_check == OrderCheck::Renewal);
        !is_renewal && self.movements.iter().any(|it| is_told(it) && period.contains(&it.at()))
    }

    pub(crate) fn of(payment: &Payment, effects: &[OutboxEntry]) -> Self {
        let confirmed = payment.evidence.confirmed();
        let claimed = &payment.evidence.charge.claimed;
        let effect = |entry: &OutboxEntry| EffectView {
            effect: entry.body(&payment.key),
            state: entry.state,
            failures: entry.failures,
        };
        Self {
            key: payment.key.clone(),
            kind: payment.kind,
            status: payment.status(),
            reference: payment.reference().cloned(),
            amount: confirmed.shown_amount().or(claimed.amount),
            currency: confirmed.currency.clone().or_else(|| claimed.currency.clone()),
            refunded_total: if confirmed.is_paid() { payment.evidence.refunded() } else { Amount::ZERO },
            hold: payment.first_hold().zip(payment.hold_id()).map(|(hold, id)| hold.into_hold(id)),
            ignored: payment.ignored.as_ref().map(|(reason, _)| reason.clone()),
            watched: payment.watch.as_ref().map(|watch| watch.preview.clone()),
            changed_at: payment.changed_at,
            due_at: payment.due(),
            effects: effects.iter().map(effect).collect(),
            timeline: entries(&payment.timeline),
            confirmed: None,
            movements: movements(payment, effects),
            is_untaken: payment.has_untaken_money(),
            is_dismissed: payment.evidence.rulings.has_dismissal()
                || effects.iter().any(OutboxEntry::is_dismissed_refusal),
            is_releasing: payment.evidence.rulings.releasing().is_some(),
            // The time stays when the wait ends in a hold, and when that is dismissed.
            awaits_order_since: payment.allotment.waiting_since.filter(|_| {
                payment.schedule.unfinished_since.is_some()
                    && !payment.is_held()
                    && !payment.evidence.rulings.has_dismissal()
            }),
            about: payment.evidence.about.lasting.clone(),
        }
    }

    /// A provider may lag behind its webhook, so one miss says nothing.
    pub(crate) fn was_never_found(&self) -> bool {
        const MISSES_MIN: u32 = 3;
        let lookups = || self.timeline.iter().filter(|entry| entry.step == Step::Lookup);
        let miss = LookupError::NotFound.to_string();
        let has_webhook = self.timeline.iter().any(|entry| entry.step == Step::Notification);
        let misses: u32 =
            lookups().rev().take_while(|entry| entry.failure() == Some(&miss)).map(|entry| entry.times).sum();
        has_webhook && misses >= MISSES_MIN
    }

    /// An ignored notification, in the shape of the payment that it is filed under.
    pub(crate) fn of_ignored(notification: &Notification) -> Self {
        let mut payment = Payment::new(notification.filed_under.clone(), Kind::Payment, 0, notification.received_at);
        payment.timeline.add(notification.received_at, Step::Notification, &notification.event);
        Self { ignored: Some(notification.ignored_for.clone()), ..Self::of(&payment, &[]) }
    }
}

fn entries(timeline: &Timeline) -> Vec<TimelineEntry> {
    timeline.0.iter().cloned().map(|(at, step, text, times)| TimelineEntry { at, step, text, times }).collect()
}

impl TimelineEntry {
    /// Why this lookup or delivery failed, if it is one that did.
    pub fn failure(&self) -> Option<&str> {
        match self.step {
            Step::Lookup => self.text.strip_prefix(FAILED),
            Step::Delivery => self.text.split_once(' ').and_then(|(_sequence, said)| said.strip_prefix(FAILED)),
            _ => None,
        }
    }
}

impl OrderView {
    pub(crate) fn of(order: &Order, payments: Vec<PaymentView>) -> Self {
        let mut timeline = entries(&order.timeline);
        for payment in &payments {
            let named =
                |entry: &TimelineEntry| TimelineEntry { text: format!("{}: {}", payment.key, entry.text), ..*entry };
            timeline.extend(payment.timeline.iter().map(named));
        }
        timeline.sort_by_key(|entry| entry.at);
        let (subscriptions, payments) = payments.into_iter().partition(|it| it.kind == Kind::Subscription);
        let state = order.state();
        Self {
            reference: order.reference.clone(),
            registered: order.terms.is_some(),
            amount: order.terms.as_ref().map(|terms| terms.amount),
            currency: order.currency().cloned(),
            partial: order.takes_shares,
            paid: state.status == OrderStatus::Paid,
            status: state.status,
            paid_total: state.paid_total,
            refunded_total: state.refunded_total,
            lost_total: state.lost_total,
            totals_currency: state.currency,
            version: state.version,
            payments,
            subscriptions,
            timeline,
        }
    }
}

impl NotificationView {
    pub(crate) fn of(notification: Notification) -> Self {
        let state = match notification.state {
            State::Pending => "pending",
            State::Kept(_) => "kept",
            State::Applied(_) => "applied",
            State::Ignored(_) => "ignored",
        };
        let Notification { event, received_at, context, body, ignored_for, .. } = notification;
        Self { event, received_at, state, context, ignored_for, body: String::from_utf8_lossy(&body).into_owned() }
    }
}
