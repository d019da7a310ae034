//! A payment's item: the evidence so far, what the shop has been told, and the outbox.
//!
//! A subscription has an item of the same shape, so that it shares the outbox, the schedule and the holds.

use serde::{Deserialize, Serialize};

use super::digest::digest;
use super::evidence::Evidence;
use super::hold::Objection;
use super::index::Marked;
use super::is_default;
use super::outbox::Outbox;
use super::schedule::Schedule;
use super::stake::{Portion, Stake};
use super::timeline::Timeline;
use super::told::Told;
use super::watch::Watch;
use crate::{
    Amount, DeliveryState, EffectType, HoldReason, Instalment, Kind, OrderCheck, Origin, PaymentKey, Reference, Status,
    Timestamp,
};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Payment {
    #[serde_with(skip_apply)]
    #[serde(flatten)]
    pub(crate) key: PaymentKey,
    pub(crate) kind: Kind,
    /// It stands for an unreadable notification that names no payment, so that operators can treat it like one.
    #[serde(rename = "anonymous")]
    pub(crate) is_anonymous: bool,
    pub(crate) evidence: Evidence,
    pub(crate) told: Told,
    #[serde(rename = "out")]
    pub(crate) outbox: Outbox,
    pub(crate) allotment: Allotment,
    /// Those that the last decision left for an operator, the gravest first.
    pub(crate) holds: Vec<Objection>,
    /// It is a test or another shop's, for this reason, and its item expires at this time.
    pub(crate) ignored: Option<(String, Timestamp)>,
    /// It was last decided while its account was only watched.
    pub(crate) watch: Option<Watch>,
    pub(crate) schedule: Schedule,
    /// When its status, its effects or its holds last changed.
    #[serde(rename = "at")]
    pub(crate) changed_at: Timestamp,
    #[serde(rename = "log")]
    pub(crate) timeline: Timeline,
    /// No decision reads or changes it.
    #[serde(rename = "ix")]
    pub(crate) marked: Marked,
}

/// A payment's dealings with its order. They are two items, and no write covers both. So the payment first stores that
/// it is about to change the order, and whoever finds that mark finishes the change before anything else.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Allotment {
    /// The order that it was last taken to.
    pub(crate) order: Option<Reference>,
    /// Counts its changes to orders, so that an order can tell a stalled worker's from the latest.
    pub(crate) turn: u32,
    /// Set while a change is under way: when another worker should finish it.
    pub(crate) due: Option<Timestamp>,
    /// Since when it has waited for an order or for a reference.
    pub(crate) waiting_since: Option<Timestamp>,
}

impl Allotment {
    pub(crate) fn begin_turn(&mut self, due: Timestamp) {
        self.turn += 1;
        self.due = Some(due);
    }
}

impl Payment {
    /// `last_sequence` is that of any other kind under the same id, whose effects this one's are numbered after.
    pub(crate) fn new(key: PaymentKey, kind: Kind, last_sequence: u32, now: Timestamp) -> Self {
        Self {
            key,
            kind,
            is_anonymous: false,
            evidence: Evidence::default(),
            told: Told::after(last_sequence),
            outbox: Outbox::default(),
            allotment: Allotment::default(),
            holds: Vec::new(),
            ignored: None,
            watch: None,
            schedule: Schedule::default(),
            changed_at: now,
            timeline: Timeline::default(),
            marked: Marked::default(),
        }
    }

    pub(crate) fn reference(&self) -> Option<&Reference> {
        self.evidence.reference()
    }

    pub(crate) fn status(&self) -> Status {
        self.told.status(self.evidence.confirmed().amount.filter(|_| self.told.is_old()))
    }

    /// Whether it is a later payment of a subscription, which pays no order. The shop's binding outranks that, and so
    /// does whatever has already treated it as a payment of the order.
    pub(crate) fn is_renewal(&self) -> bool {
        let has_paid_an_order = self
            .told
            .paid()
            .is_some_and(|it| !it.part.is_old() && !it.order.is_empty() && it.check != OrderCheck::Renewal);
        self.evidence.about.origin == Some(Origin::Renewal)
            && self.evidence.binding.is_none()
            && !self.evidence.rulings.has_ruled_on(HoldReason::OrderAlreadyPaid)
            && !has_paid_an_order
    }

    /// `None`: no money has come, or it pays no order.
    pub(crate) fn stake(&self) -> Option<Stake> {
        let evidence = &self.evidence;
        let charge = evidence.confirmed();
        if self.kind != Kind::Payment || !charge.is_paid() || self.is_renewal() {
            return None;
        }
        // Where the provider states no amount, the binding's or the import's stands in for it.
        let bound = evidence.binding.as_ref().and_then(|binding| binding.terms.as_ref());
        let captured = charge.captured().or(bound.map(|it| it.amount)).or(charge.amount.filter(|_| self.told.is_old()));
        let undone = self.told.paid().map(|paid| paid.undone_if_now(charge.captured())).unwrap_or_default();
        let is_bound_as_share = evidence.binding.as_ref().is_some_and(|binding| binding.partial);
        let portion = match evidence.labels.instalment {
            Some(Instalment::First) => Portion::DecidingShare,
            Some(Instalment::Later) => Portion::Share,
            None if is_bound_as_share || evidence.rulings.keeps_money_for(self.reference()) => Portion::Share,
            None if charge.awaits_more_captures() => Portion::Parcel(charge.amount),
            None => Portion::Whole,
        };
        Some(Stake {
            paid: captured.map(|captured| captured.saturating_add(undone)),
            is_stated: charge.captured().is_some(),
            refunded: evidence.refunded(),
            left: evidence.money_left().or(captured.map(|captured| captured.saturating_sub(evidence.refunded()))),
            currency: charge.currency.clone().or(bound.map(|terms| terms.currency.clone())),
            prices: evidence.about.prices.clone(),
            portion,
            is_old: self.told.is_old(),
            refunded_before: self.told.paid().map(|paid| paid.refunded_before).unwrap_or_default(),
            purchase_total: evidence.labels.purchase_total,
            may_have_twin: evidence.labels.may_have_twin,
        })
    }

    /// The hold that an operator's action applies to. A refusal comes first, since it blocks the news of the others.
    pub(crate) fn first_hold(&self) -> Option<Objection> {
        match self.outbox.refused() {
            Some(entry) => Some(Objection::new(HoldReason::Refused, &entry.refusal)),
            None => self.holds.first().cloned(),
        }
    }

    /// Made from all that an operator judges the first hold by. So it is the same in every read, and differs once there
    /// is something new to judge.
    pub(crate) fn hold_id(&self) -> Option<String> {
        let hold = self.first_hold()?;
        let cause = match (self.outbox.refused(), hold.reason) {
            (Some(entry), _) => entry.sending(),
            // Their details quote the last lookup's failure, which may differ with every try.
            (None, HoldReason::Unconfirmed | HoldReason::NotConfigured) => {
                self.evidence.unconfirmed_money().unwrap_or_default()
            }
            (None, _) => format!("{:?} {}", self.reference().map(Reference::as_str), hold.detail),
        };
        let times_told = self.told.occurrences_of(EffectType::Held, &hold.reason.recurs_by(self.kind));
        let parts = [&self.key.to_string(), self.kind.code(), hold.reason.code(), &cause, &times_told.to_string()];
        Some(format!("hold_{}", digest(&parts, 8)))
    }

    pub(crate) fn is_held(&self) -> bool {
        self.outbox.refused().is_some() || !self.holds.is_empty()
    }

    pub(crate) fn is_held_for(&self, reason: HoldReason) -> bool {
        self.holds.iter().any(|hold| hold.reason == reason)
    }

    /// Whether the buyer was charged, and an operator has since closed the matter with the shop taking nothing: by
    /// dismissing a hold, or by giving up on the effect that told of the money.
    pub(crate) fn has_untaken_money(&self) -> bool {
        let charge = self.evidence.confirmed();
        let is_charged = self.kind == Kind::Payment && charge.is_paid() && !charge.is_voided();
        let has_money = is_charged && self.evidence.money_left() != Some(Amount::ZERO);
        let is_ours = self.ignored.is_none() && self.evidence.labels.counted_as.is_none() && !self.told.is_old();
        let is_undecided = self.schedule.unfinished_since.or(self.allotment.due).is_some() || self.watch.is_some();
        let is_turned_down = self.outbox.entries.iter().any(|entry| {
            let tells_of_money = matches!(entry.effect_type, EffectType::Paid | EffectType::PartPaid);
            tells_of_money && entry.state == DeliveryState::Dismissed
        });
        has_money && is_ours && !self.is_held() && !is_undecided && (!self.told.is_paid() || is_turned_down)
    }

    /// Whether its notifications are still evidence that somebody may need.
    pub(crate) fn needs_evidence(&self) -> bool {
        !self.holds.is_empty() || self.evidence.claims.since.is_some()
    }

    /// Whether it is held over a notification that a later release, or another setting, may make sense of.
    pub(crate) fn needs_rereading(&self) -> bool {
        self.is_held_for(HoldReason::Unreadable) || self.is_held_for(HoldReason::NotFollowed)
    }

    /// When it is next worked on, if ever.
    pub(crate) fn due(&self) -> Option<Timestamp> {
        [self.outbox.due(), self.schedule.check_at, self.allotment.due].into_iter().flatten().min()
    }

    /// When its oldest unfinished work began. Due times move with each retry, and this does not.
    pub(crate) fn waiting_since(&self) -> Option<Timestamp> {
        [self.outbox.waiting_since(), self.schedule.unfinished_since, self.allotment.due].into_iter().flatten().min()
    }

    /// Has it looked up and decided again at once.
    pub(crate) fn wake(&mut self, now: Timestamp) {
        self.schedule.wake(now);
        // A change that is under way must end at the order that it was meant for.
        self.ignored.take_if(|_| self.allotment.due.is_none());
    }
}
