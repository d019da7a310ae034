//! How each record is placed in the table. Due times and flags are derived here, so no write can forget one.

use super::lanes::{self, HELD, Lane, NAMES_SEVERAL, UNTAKEN, WAITING};
use super::markers::id_digest;
use super::{FORMAT, Record, keys, upgrade};
use crate::model::announced::Announced;
use crate::model::catch_up::CatchUp;
use crate::model::customer::customers_in;
use crate::model::health::Health;
use crate::model::heartbeat::Heartbeat;
use crate::model::index::Migration;
use crate::model::notification::{Notification, State};
use crate::model::order::Order;
use crate::model::outbox_entry::OutboxEntry;
use crate::model::parent::Parent;
use crate::model::payment::Payment;
use crate::ports::{Item, Key};
use crate::{Kind, PaymentKey, Status, UNKNOWN_TYPE};

impl Record for Payment {
    fn key(&self) -> Key {
        keys::payment(&self.key, self.kind)
    }

    fn read(item: &Item) -> serde_json::Result<Self> {
        if item.version < FORMAT { upgrade::payment(&item.data) } else { serde_json::from_str(&item.data) }
    }

    fn place(&self, item: &mut Item) {
        let key = &item.key;
        let provider = self.key.provider.as_str();
        let lane = match (self.outbox.due().or(self.allotment.due), self.schedule.unfinished_since) {
            (Some(_), _) => Lane::Deliver,
            (None, Some(_)) => Lane::Retry(provider),
            (None, None) => Lane::Recheck(provider),
        };
        item.due = self.due().map(|at| lane.entry(key, at));
        // A list of pending payments is no place for a subscription that has not begun.
        // Nor is it one for a payment that is paid in the next write.
        let has_not_begun =
            (self.kind == Kind::Subscription || self.allotment.due.is_some()) && self.status() == Status::Pending;
        let group = match &self.watch {
            _ if self.is_anonymous => None,
            _ if self.ignored.is_some() => Some(lanes::ignored(provider)),
            Some(_) => Some(lanes::watched(provider)),
            None => (!has_not_begun).then(|| lanes::listed(provider, self.status())),
        };
        item.listed = group.map(|group| lanes::entry(&group, key, self.changed_at));
        // Work that succeeds at once is never flagged, which saves two index writes. If its worker dies, the sweeper
        // flags it.
        let has_failed = self.schedule.unfinished_since.is_some() || self.outbox.retry_at.is_some();
        item.flagged = match self.waiting_since() {
            _ if self.is_held() => Some(lanes::entry(HELD, key, self.changed_at)),
            Some(since) if has_failed => Some(lanes::entry(WAITING, key, since)),
            _ if self.has_untaken_money() => Some(lanes::entry(UNTAKEN, key, self.changed_at)),
            _ => None,
        };
        // If it were forgotten that its money is told under another id, a late chargeback would have it told again.
        let is_needed = item.due.is_some() || item.flagged.is_some() || self.evidence.labels.counted_as.is_some();
        item.expires_at =
            self.ignored.as_ref().map(|(_, until)| *until).filter(|_| !is_needed && self.told.sequence() == 0);
        if let (None, Some(_), Some(id)) = (&item.flagged, &self.ignored, &self.evidence.about.lasting.customer) {
            item.flagged = Some(lanes::entry(&lanes::names(&id_digest(id)), &item.key, self.changed_at));
        }
    }
}

impl Record for Notification {
    fn key(&self) -> Key {
        keys::notification(&self.filed_under, &self.digest)
    }

    fn read(item: &Item) -> serde_json::Result<Self> {
        let mut notification = Self { body: item.body.clone(), ..serde_json::from_str(&item.data)? };
        if item.version == 1 {
            upgrade::notification(&mut notification);
        }
        Ok(notification)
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
        // An erasure finds those that are pending by their lane, so no receiver has to read a body for it.
        if self.state != State::Pending {
            let group = match Vec::from_iter(customers_in(&self.body)).as_slice() {
                [] => None,
                [id] => Some(lanes::names(&id_digest(id))),
                _ => Some(NAMES_SEVERAL.to_owned()),
            };
            item.flagged = group.map(|group| lanes::entry(&group, &item.key, self.received_at));
        }
    }
}

impl Record for Order {
    fn key(&self) -> Key {
        keys::order(&self.reference)
    }
}

impl Record for Parent {
    fn key(&self) -> Key {
        keys::parent(&self.key)
    }

    fn read(item: &Item) -> serde_json::Result<Self> {
        if item.version < FORMAT { upgrade::parent(&item.data) } else { serde_json::from_str(&item.data) }
    }
}

impl Record for CatchUp {
    fn key(&self) -> Key {
        keys::catch_up(self.provider())
    }
}

impl Record for Health {
    fn key(&self) -> Key {
        keys::health(self.service())
    }

    fn place(&self, item: &mut Item) {
        item.expires_at = Some(self.outdated_at());
    }
}

/// A settled effect that no longer fits in its payment's item.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Archived {
    pub(crate) payment: PaymentKey,
    pub(crate) kind: Kind,
    #[serde(rename = "effect")]
    pub(crate) entry: OutboxEntry,
}

impl Record for Archived {
    fn key(&self) -> Key {
        keys::archived(&self.payment, self.kind, self.entry.sequence)
    }
}

impl Record for Heartbeat {
    fn key(&self) -> Key {
        keys::heartbeat()
    }
}

impl Record for Migration {
    fn key(&self) -> Key {
        keys::migration()
    }
}

impl Record for Announced {
    fn key(&self) -> Key {
        keys::announced()
    }
}
