//! A payment, as the parts that it is made of. Each part keeps its fields to itself, and has a method for each thing
//! that can happen to it. `decide` says in which order those happen.
//!
//! News of money goes through three steps. A webhook *claims* it. A lookup, a setting or an operator *confirms* it.
//! An effect *tells* the shop. [`Charge`], [`Refunds`] and [`Disputes`] each keep these steps apart.
//!
//! A subscription has an item of the same shape, so that it shares the outbox, the schedule and the holds. It has no
//! money: its own state is a [`Subscription`].

mod balance;
mod charge;
mod charge_facts;
mod disputes;
mod holds;
mod labels;
mod lookup_wait;
mod notices;
mod operations;
mod order_progress;
mod outbox;
mod outbox_entry;
mod particulars;
mod refunds;
mod schedule;
mod subscription;
mod takeover;
mod told;
mod undoing;
mod watch;

pub(crate) use charge::{Charge, Recency};
pub(crate) use charge_facts::ChargeFacts;
pub(crate) use disputes::Disputes;
pub(crate) use holds::{Holds, Ruling};
pub(crate) use labels::Labels;
pub(crate) use lookup_wait::{LookupWait, comparable};
pub(crate) use notices::{Notices, UntoldNotice};
pub(crate) use order_progress::{OrderProgress, Part};
pub(crate) use outbox::{Lease, Outbox};
pub(crate) use outbox_entry::{DecidedEffect, OutboxEntry};
pub(crate) use particulars::KnownParticulars;
pub(crate) use refunds::{Refunds, TotalChange};
pub(crate) use schedule::{Schedule, Trigger};
pub(crate) use subscription::Subscription;
pub(crate) use takeover::{Side, Takeover};
pub(crate) use told::Told;
pub use watch::{Foreseen, Preview};
pub(crate) use watch::{Watch, WatchedState};

use super::digest::digest;
use super::hold::Objection;
use super::timeline::Timeline;
use crate::{EffectType, HoldReason, Kind, Observation, Origin, PaymentKey, Reference, Timestamp, form};

/// Successful lookups, on the retry schedule, before something that a lookup may never show is let go.
pub(crate) const PATIENT_LOOKUPS: u8 = 4;
const LISTED_MAX: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Payment {
    pub(crate) key: PaymentKey,
    pub(crate) kind: Kind,
    pub(crate) labels: Labels,
    pub(crate) charge: Charge,
    pub(crate) refunds: Refunds,
    pub(crate) disputes: Disputes,
    pub(crate) subscription: Subscription,
    pub(crate) notices: Notices,
    pub(crate) particulars: KnownParticulars,
    pub(crate) lookup_wait: LookupWait,
    pub(crate) order: OrderProgress,
    pub(crate) holds: Holds,
    pub(crate) told: Told,
    pub(crate) schedule: Schedule,
    pub(crate) outbox: Outbox,
    pub(crate) timeline: Timeline,
    /// It was first heard of with `took_over_at` set, and it is not settled on which side of that it was paid.
    pub(crate) takeover: Option<Takeover>,
    /// It was last decided while its account was only watched.
    pub(crate) watch: Option<Watch>,
    /// The last few rows of the provider's lists that were taken up. Lists overlap, and show each again.
    listed: Vec<String>,
    /// It stands for an unreadable notification that names no payment, so that operators can treat it like one.
    is_anonymous: bool,
    /// When its status, its effects or its holds last changed.
    changed_at: Timestamp,
    /// It is a test or another shop's, and its item expires at this time.
    ignored_until: Option<Timestamp>,
    ignored_for: String,
}

impl Payment {
    /// `last_sequence` is that of any other kind under the same id, whose effects this one's are numbered after.
    pub(crate) fn new(key: PaymentKey, kind: Kind, last_sequence: u32, now: Timestamp) -> Self {
        let mut form = form::Payment::empty(key, kind, now);
        form.told.sequence = last_sequence;
        Self::from_form(&form)
    }

    /// The shop's binding outranks the provider's reference.
    pub(crate) fn reference(&self) -> Option<&Reference> {
        self.order.bound_to().or(self.labels.reference())
    }

    /// Whether it is a later payment of a subscription, which pays no order. The shop's binding outranks that, and so
    /// does a hold as a second payment, which an operator may have dealt with by hand.
    pub(crate) fn is_renewal(&self) -> bool {
        let is_tied_to_an_order = self.order.binding().is_some() || self.order.duplicate_payment_hold().is_some();
        self.particulars.origin() == Some(Origin::Renewal) && !is_tied_to_an_order
    }

    /// Whether nothing has said that there is a payment under this id, or asked for it to be looked up.
    pub(crate) fn is_unheard_of(&self) -> bool {
        let has_stage = self.confirmed().stage().or(self.charge.claimed().stage()).is_some();
        !has_stage && self.lookup_wait.since().is_none() && self.order.binding().is_none()
    }

    /// Takes what describes the payment and is not known yet. Even a late or a doubtful statement is good for that.
    pub(crate) fn describe(&mut self, seen: &Observation, heard_at: Timestamp) {
        self.labels.fill_in(seen);
        self.particulars.take_in(seen, heard_at);
        if self.labels.is_erased() {
            self.particulars.erase();
        }
    }

    /// Drops its personal details, and keeps it from collecting them again.
    pub(crate) fn erase(&mut self) {
        self.labels.erase();
        self.particulars.erase();
    }

    /// The hold that an operator's action applies to. A refusal comes first, since it blocks the news of the others.
    pub(crate) fn first_hold(&self) -> Option<Objection> {
        match self.outbox.refused() {
            Some(entry) => Some(Objection::new(HoldReason::Refused, entry.refusal())),
            None => self.holds.open().first().cloned(),
        }
    }

    /// Made from all that an operator judges the first hold by. So it is the same in every read, whichever release
    /// stored the hold, and differs once there is something new to judge.
    pub(crate) fn hold_id(&self) -> Option<String> {
        let hold = self.first_hold()?;
        let cause = match (self.outbox.refused(), hold.reason) {
            (Some(entry), _) => entry.sending(),
            // Their details quote the last lookup's failure, which may differ with every try.
            (None, HoldReason::Unconfirmed | HoldReason::NotConfigured) => self.unconfirmed_money().unwrap_or_default(),
            (None, _) => format!("{:?} {}", self.reference().map(Reference::as_str), hold.detail),
        };
        let times_told = self.told.occurrences_of(EffectType::Held, &self.hold_recurs_by(hold.reason));
        let parts = [&self.key.to_string(), self.kind.code(), hold.reason.code(), &cause, &times_told.to_string()];
        Some(format!("hold_{}", digest(&parts, 8)))
    }

    /// What tells one `payment.held` from another, in its id.
    pub(crate) fn hold_recurs_by(&self, reason: HoldReason) -> String {
        format!("{} {reason}", self.kind)
    }

    pub(crate) fn is_held(&self) -> bool {
        self.outbox.refused().is_some() || !self.holds.open().is_empty()
    }

    /// Of a payment that counts as told: whether the shop dealt with it before Paylatch, and must not ship it again.
    pub(crate) fn was_fulfilled_elsewhere(&self) -> bool {
        let has_paid_effect = self.outbox.entries().iter().any(|entry| entry.effect_type() == EffectType::Paid);
        self.told.was_withdrawn() || !(has_paid_effect || self.outbox.has_archive())
    }

    /// Takes out the settled effects that no longer fit, for the caller to store first.
    pub(crate) fn take_overflow(&mut self) -> Vec<OutboxEntry> {
        // Once some effects are elsewhere, the lack of a `payment.paid` no longer shows that it was imported.
        let is_imported = self.told.is_paid() && !self.order.is_only_a_share() && self.was_fulfilled_elsewhere();
        let overflow = self.outbox.take_overflow();
        if is_imported && !overflow.is_empty() {
            self.told.mark_withdrawn();
        }
        overflow
    }

    /// Whether its notifications are still evidence that somebody may need.
    pub(crate) fn needs_evidence(&self) -> bool {
        !self.holds.open().is_empty() || self.lookup_wait.since().is_some()
    }

    /// Whether it is held over a notification that a later release, or another setting, may make sense of.
    pub(crate) fn needs_rereading(&self) -> bool {
        self.holds.is_open_for(HoldReason::Unreadable) || self.holds.is_open_for(HoldReason::NotFollowed)
    }

    /// When it is next worked on, if ever.
    pub(crate) fn due(&self) -> Option<Timestamp> {
        self.outbox.due().into_iter().chain(self.schedule.check_at()).min()
    }

    /// When its oldest unfinished work began. Due times move with each retry, and this does not.
    pub(crate) fn waiting_since(&self) -> Option<Timestamp> {
        self.outbox.waiting_since().into_iter().chain(self.schedule.unfinished_since()).min()
    }

    /// Has it looked up and decided again at once.
    pub(crate) fn wake(&mut self, now: Timestamp) {
        self.schedule.wake(now);
        self.stop_ignoring();
    }

    pub(crate) fn has_taken_up(&self, row: &str) -> bool {
        self.listed.iter().any(|known| known == row)
    }

    pub(crate) fn mark_taken_up(&mut self, row: String) {
        self.listed.push(row);
        self.listed.drain(..self.listed.len().saturating_sub(LISTED_MAX));
    }

    /// As it would be had nothing been confirmed or told of its money. Its effects so far keep their ids.
    pub(crate) fn forget_money(&mut self) {
        let mut form = self.to_form();
        form.confirmed = Default::default();
        form.told.paid = false;
        form.told.status = Default::default();
        form.told.captured = None;
        form.told.refunded = Default::default();
        *self = Self::from_form(&form);
    }

    pub(crate) fn is_anonymous(&self) -> bool {
        self.is_anonymous
    }

    pub(crate) fn mark_anonymous(&mut self) {
        self.is_anonymous = true;
    }

    pub(crate) fn changed_at(&self) -> Timestamp {
        self.changed_at
    }

    pub(crate) fn mark_changed(&mut self, now: Timestamp) {
        self.changed_at = now;
    }

    pub(crate) fn ignored_until(&self) -> Option<Timestamp> {
        self.ignored_until
    }

    pub(crate) fn is_ignored(&self) -> bool {
        self.ignored_until.is_some()
    }

    pub(crate) fn ignored_for(&self) -> Option<&str> {
        self.is_ignored().then_some(&self.ignored_for)
    }

    pub(crate) fn ignore(&mut self, reason: &str, until: Timestamp) {
        reason.clone_into(&mut self.ignored_for);
        self.ignored_until = Some(until);
    }

    pub(crate) fn stop_ignoring(&mut self) {
        self.ignored_until = None;
        self.ignored_for.clear();
    }

    pub(crate) fn from_form(form: &form::Payment) -> Self {
        Self {
            key: form.key.clone(),
            kind: form.kind,
            labels: Labels::load(form),
            charge: Charge::load(form),
            refunds: Refunds::load(form),
            disputes: Disputes::load(form),
            subscription: Subscription::load(form),
            notices: Notices::load(form),
            particulars: KnownParticulars::load(form),
            lookup_wait: LookupWait::load(form),
            order: OrderProgress::load(form),
            holds: Holds::load(form),
            told: Told::load(form),
            schedule: Schedule::load(form),
            outbox: Outbox::load(form),
            timeline: Timeline::from_form(&form.timeline),
            takeover: form.takeover.as_ref().map(Takeover::from_form),
            watch: form.watch.clone(),
            listed: form.listed.clone(),
            is_anonymous: form.anonymous,
            changed_at: form.changed_at,
            ignored_until: form.review.ignored_until,
            ignored_for: form.review.ignored_for.clone(),
        }
    }

    pub(crate) fn to_form(&self) -> form::Payment {
        let mut form = form::Payment::empty(self.key.clone(), self.kind, self.changed_at);
        self.labels.store(&mut form);
        self.charge.store(&mut form);
        self.refunds.store(&mut form);
        self.disputes.store(&mut form);
        self.subscription.store(&mut form);
        self.notices.store(&mut form);
        self.particulars.store(&mut form);
        self.lookup_wait.store(&mut form);
        self.order.store(&mut form);
        self.holds.store(&mut form);
        self.told.store(&mut form);
        self.schedule.store(&mut form);
        self.outbox.store(&mut form);
        form.timeline = self.timeline.to_form();
        form.takeover = self.takeover.as_ref().map(Takeover::to_form);
        form.watch.clone_from(&self.watch);
        form.listed.clone_from(&self.listed);
        form.anonymous = self.is_anonymous;
        form.review.ignored_until = self.ignored_until;
        form.review.ignored_for = self.ignored_for.clone();
        form
    }
}
