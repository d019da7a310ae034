//! How each record is placed in the table. Due times and flags are derived here, so no write can forget one.

use super::lanes::{self, HELD, Lane, UNTAKEN, WAITING};
use super::{Record, keys};
use crate::model::announced::Announced;
use crate::model::catch_up::CatchUp;
use crate::model::health::Health;
use crate::model::heartbeat::Heartbeat;
use crate::model::notification::{Notification, State};
use crate::model::order::Order;
use crate::model::parent::Parent;
use crate::model::payment::{OutboxEntry, Payment};
use crate::ports::{Item, Key};
use crate::{Kind, PaymentKey, Reference, Status, Timestamp, UNKNOWN_TYPE, form};

impl Record for Payment {
    type Form = form::Payment;

    fn key(&self) -> Key {
        keys::payment(&self.key, self.kind)
    }

    fn to_form(&self) -> Self::Form {
        Self::to_form(self)
    }

    fn from_form(form: Self::Form, _: &Item) -> Self {
        Self::from_form(&form)
    }

    fn place(&self, item: &mut Item) {
        let key = &item.key;
        let provider = self.key.provider.as_str();
        let lane = match (self.outbox.due(), self.schedule.unfinished_since()) {
            (Some(_), _) => Lane::Deliver,
            (None, Some(_)) => Lane::Retry(provider),
            (None, None) => Lane::Recheck(provider),
        };
        item.due = self.due().map(|at| lane.entry(key, at));
        // A list of pending payments is no place for a subscription that has not begun.
        let has_not_begun = self.kind == Kind::Subscription && self.told.status() == Status::Pending;
        let group = match &self.watch {
            _ if self.is_anonymous() => None,
            _ if self.is_ignored() => Some(lanes::ignored(provider)),
            Some(_) => Some(lanes::watched(provider)),
            None => (!has_not_begun).then(|| lanes::listed(provider, self.told.status())),
        };
        item.listed = group.map(|group| lanes::entry(&group, key, self.changed_at()));
        // Work that succeeds at once is never flagged, which saves two index writes. If its worker dies, the sweeper
        // flags it.
        let has_failed = self.schedule.unfinished_since().is_some() || self.outbox.retry_at().is_some();
        item.flagged = match self.waiting_since() {
            _ if self.is_held() => Some(lanes::entry(HELD, key, self.changed_at())),
            Some(since) if has_failed => Some(lanes::entry(WAITING, key, since)),
            _ if self.has_untaken_money() => Some(lanes::entry(UNTAKEN, key, self.changed_at())),
            _ => None,
        };
        // If it were forgotten that its money is told under another id, a late chargeback would have it told again.
        let is_needed = item.due.is_some() || item.flagged.is_some() || self.labels.counted_as().is_some();
        item.expires_at = self.ignored_until().filter(|_| !is_needed && self.told.sequence() == 0);
    }
}

impl Record for Notification {
    type Form = form::Notification;

    fn key(&self) -> Key {
        keys::notification(&self.filed_under, &self.digest)
    }

    fn to_form(&self) -> Self::Form {
        Self::to_form(self)
    }

    fn from_form(form: Self::Form, item: &Item) -> Self {
        Self::from_form(form, item.body.clone())
    }

    fn place(&self, item: &mut Item) {
        item.body = self.body.clone();
        match self.state {
            State::Pending => item.due = Some(Lane::New(&self.filed_under.provider).entry(&item.key, self.received_at)),
            State::Kept(review_at) => item.due = Some(Lane::Evidence.entry(&item.key, review_at)),
            State::Applied(expires_at) | State::Ignored(expires_at) => item.expires_at = Some(expires_at),
        }
        if self.is_ignored() {
            let provider = &self.filed_under.provider;
            let group =
                if self.ignored_for == UNKNOWN_TYPE { lanes::unknown(provider) } else { lanes::ignored(provider) };
            item.listed = Some(lanes::entry(&group, &item.key, self.received_at));
        }
    }
}

impl Record for Order {
    type Form = form::Order;

    fn key(&self) -> Key {
        keys::order(self.reference())
    }

    fn to_form(&self) -> Self::Form {
        Self::to_form(self)
    }

    fn from_form(form: Self::Form, _: &Item) -> Self {
        Self::from_form(form)
    }
}

impl Record for Parent {
    type Form = form::Parent;

    fn key(&self) -> Key {
        keys::parent(Self::key(self))
    }

    fn to_form(&self) -> Self::Form {
        Self::to_form(self)
    }

    fn from_form(form: Self::Form, _: &Item) -> Self {
        Self::from_form(form)
    }
}

impl Record for CatchUp {
    type Form = form::CatchUp;

    fn key(&self) -> Key {
        keys::catch_up(self.provider())
    }

    fn to_form(&self) -> Self::Form {
        Self::to_form(self)
    }

    fn from_form(form: Self::Form, _: &Item) -> Self {
        Self::from_form(form)
    }
}

impl Record for Health {
    type Form = form::Health;

    fn key(&self) -> Key {
        keys::health(self.service())
    }

    fn to_form(&self) -> Self::Form {
        Self::to_form(self)
    }

    fn from_form(form: Self::Form, _: &Item) -> Self {
        Self::from_form(form)
    }

    fn place(&self, item: &mut Item) {
        item.expires_at = Some(self.outdated_at());
    }
}

/// A payment that waits on an order, and no longer fits in the order's item.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Displaced {
    pub(crate) reference: Reference,
    pub(crate) payment: PaymentKey,
    /// When a registration had it decided again, which is all that this item is for.
    pub(crate) woken_at: Option<Timestamp>,
}

impl Record for Displaced {
    type Form = form::Displaced;

    fn key(&self) -> Key {
        keys::displaced(&self.reference, &self.payment)
    }

    fn to_form(&self) -> Self::Form {
        form::Displaced { reference: self.reference.clone(), key: self.payment.clone(), woken_at: self.woken_at }
    }

    fn from_form(form: Self::Form, _: &Item) -> Self {
        Self { reference: form.reference, payment: form.key, woken_at: form.woken_at }
    }

    fn place(&self, item: &mut Item) {
        item.expires_at = self.woken_at;
    }
}

/// A settled effect that no longer fits in its payment's item.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Archived {
    pub(crate) payment: PaymentKey,
    pub(crate) kind: Kind,
    pub(crate) entry: OutboxEntry,
}

impl Record for Archived {
    type Form = form::ArchivedEffect;

    fn key(&self) -> Key {
        keys::archived(&self.payment, self.kind, self.entry.sequence())
    }

    fn to_form(&self) -> Self::Form {
        form::ArchivedEffect { payment: self.payment.clone(), kind: self.kind, effect: self.entry.to_form() }
    }

    fn from_form(form: Self::Form, _: &Item) -> Self {
        Self { payment: form.payment, kind: form.kind, entry: OutboxEntry::from_form(&form.effect) }
    }
}

impl Record for Heartbeat {
    type Form = form::Heartbeat;

    fn key(&self) -> Key {
        keys::heartbeat()
    }

    fn to_form(&self) -> Self::Form {
        form::Heartbeat { swept_at: self.swept_at, listed: self.listed.clone(), off_since: self.off_since.clone() }
    }

    fn from_form(form: Self::Form, _: &Item) -> Self {
        Self { swept_at: form.swept_at, listed: form.listed, off_since: form.off_since }
    }
}

impl Record for Announced {
    type Form = Self;

    fn key(&self) -> Key {
        keys::announced()
    }

    fn to_form(&self) -> Self {
        self.clone()
    }

    fn from_form(form: Self, _: &Item) -> Self {
        form
    }
}
