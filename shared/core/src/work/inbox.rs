//! A stored notification's way from pending, through its reading, to its expiry.

use std::time::Duration;

use futures::future::join_all;

use super::Pipeline;
use crate::decide::ReadNotification;
use crate::decide::scope::NOT_ASKED_FOR;
use crate::model::notification::{Notification, State};
use crate::model::payment::Payment;
use crate::ports::Signal;
use crate::settings::{Also, Topic};
use crate::stored::{Pointer, Record, Row, keys};
use crate::{Error, Kind, Observation, PaymentId, PaymentKey, Reading, Reconcile, Reference, Timestamp};

const IGNORE_EVENTS: &str = "ignore_events";
const PAGE: usize = 25;
/// How many of one payment's notifications a retry reads again.
const REREAD_MAX: usize = 1000;
pub(super) const OVERLOOKED_MAX: usize = 100;
const EVIDENCE_REVIEW: Duration = Duration::from_secs(86_400);

/// A stored notification that has something to say to a payment, and is not yet filed as having said it.
#[derive(Clone)]
pub(super) struct PendingNotification {
    pub(super) row: Row<Notification>,
    /// The payment that it is about.
    pub(super) key: PaymentKey,
    pub(super) kind: Kind,
    pub(super) read: ReadNotification,
    /// The notification is about another object, and may concern several payments. It is filed once all have it.
    pub(super) is_indirect: bool,
}

/// What there is to do about a stored notification.
enum Task {
    TakeIn(Box<PendingNotification>),
    NameParent(PaymentKey, Reference),
    Follow,
    Ignore(&'static str),
}

impl Task {
    /// `also` is `None` where it is not known.
    fn of(row: &Row<Notification>, reconcile: &Reconcile, also: Option<&Also>) -> Self {
        let filed_under = &row.record.filed_under;
        if reconcile.ignores(&row.record.event) {
            return Self::Ignore(IGNORE_EVENTS);
        }
        let claim = |id, seen: Box<Observation>| match reason_to_ignore(&seen, reconcile, also) {
            Some(reason) => Self::Ignore(reason),
            None => Self::TakeIn(Box::new(PendingNotification::claiming(row, id, *seen))),
        };
        match reconcile.reader.read(row.record.stored()) {
            Reading::Ignored(reason) => Self::Ignore(reason),
            Reading::Indirect => Self::Follow,
            Reading::ParentReference(id, reference) => {
                Self::NameParent(PaymentKey::new(&filed_under.provider, id), reference)
            }
            Reading::Claim(id, seen) => claim(id, seen),
            Reading::NotFollowed(seen) => claim(filed_under.payment_id.clone(), seen),
            Reading::Unreadable(kind, why) => Self::TakeIn(Box::new(PendingNotification::unreadable(row, kind, why))),
        }
    }

    fn to_take_in(row: &Row<Notification>, reconcile: &Reconcile, also: Option<&Also>) -> Option<PendingNotification> {
        match Self::of(row, reconcile, also) {
            Self::TakeIn(pending) => Some(*pending),
            _ => None,
        }
    }
}

pub(super) fn reason_to_ignore(seen: &Observation, reconcile: &Reconcile, also: Option<&Also>) -> Option<&'static str> {
    let leaves_out = |topic| also.is_some_and(|also| !also.has(topic));
    let is_unwanted_subscription = seen.kind == Kind::Subscription && leaves_out(Topic::Subscriptions);
    if seen.test_mode && reconcile.live {
        Some("test_mode")
    } else if seen.not_followed.as_ref().is_some_and(|event| reconcile.ignores(event)) {
        Some(IGNORE_EVENTS)
    } else if is_unwanted_subscription || (seen.is_only_a_warning() && leaves_out(Topic::Warnings)) {
        Some(NOT_ASKED_FOR)
    } else {
        None
    }
}

impl PendingNotification {
    pub(super) fn claiming(row: &Row<Notification>, id: PaymentId, seen: Observation) -> Self {
        Self::new(row, PaymentKey::new(&row.record.filed_under.provider, id), seen.kind, Ok(seen))
    }

    pub(super) fn unreadable(row: &Row<Notification>, kind: Kind, why: String) -> Self {
        Self::new(row, row.record.filed_under.clone(), kind, Err(why))
    }

    fn new(row: &Row<Notification>, key: PaymentKey, kind: Kind, says: Result<Observation, String>) -> Self {
        let read = ReadNotification { event: row.record.event.clone(), received_at: row.record.received_at, says };
        Self { row: row.clone(), key, kind, read, is_indirect: false }
    }

    /// Its hold then stands under the id that the receiver made up for it.
    pub(super) fn names_no_payment(&self) -> bool {
        self.row.record.is_anonymous && self.key == self.row.record.filed_under
    }
}

/// A pending notification that takes more than its own item to deal with.
pub(super) enum Opened {
    Direct(Box<PendingNotification>),
    Indirect(Box<Row<Notification>>),
}

impl Pipeline {
    /// Reads a pending notification. Whatever else is due on one is done here, and gives nothing.
    pub(super) async fn open(&self, mut row: Row<Notification>) -> Result<Option<Opened>, Error> {
        let key = row.record.filed_under.clone();
        let now = self.ports.host.now();
        row.record.state = match row.record.state {
            State::Pending => {
                let reconcile = self.reconcile(&key.provider).await?;
                match Task::of(&row, &reconcile, self.also().await.as_deref()) {
                    Task::TakeIn(pending) => return Ok(Some(Opened::Direct(pending))),
                    Task::Follow => return Ok(Some(Opened::Indirect(Box::new(row)))),
                    Task::Ignore(reason) => return self.ignore(row, reason).await.map(|()| None),
                    Task::NameParent(parent, reference) => {
                        self.name_parent(&parent, |parent| parent.name(&reference)).await?;
                        self.erase_if_asked(&mut row.record).await?;
                        State::Applied(self.expiry(&row.record).await?)
                    }
                }
            }
            State::Kept(review_at) if review_at <= now => {
                let is_needed = self.rows(&key).await?.iter().any(|row| row.record.needs_evidence());
                if is_needed { State::Kept(now + EVIDENCE_REVIEW) } else { State::Applied(now) }
            }
            _ => return Ok(None),
        };
        // A conflict means that another worker did the same.
        self.ports.save(&mut row).await?;
        Ok(None)
    }

    pub(super) async fn ignore(&self, mut row: Row<Notification>, reason: &'static str) -> Result<(), Error> {
        self.ports.monitor.record(Some(&row.record.filed_under), Signal::Ignored(reason));
        reason.clone_into(&mut row.record.ignored_for);
        row.record.state = State::Ignored(self.expiry(&row.record).await?);
        self.erase_if_asked(&mut row.record).await?;
        self.ports.save(&mut row).await.map(drop)
    }

    /// Marks notifications as folded into their payment. Call it only after the payment's commit.
    pub(super) async fn file_all(&self, taken_in: &[PendingNotification], payment: &Payment) -> Result<(), Error> {
        let direct = taken_in.iter().filter(|pending| !pending.is_indirect);
        join_all(direct.map(|pending| self.file(pending.row.clone(), payment))).await.into_iter().collect()
    }

    async fn file(&self, mut row: Row<Notification>, payment: &Payment) -> Result<(), Error> {
        let at = self.expiry(&row.record).await?;
        row.record.state = if payment.needs_evidence() { State::Kept(at) } else { State::Applied(at) };
        if payment.evidence.labels.is_erased && !payment.needs_rereading() {
            row.record.erase();
        }
        self.ports.save(&mut row).await.map(drop)
    }

    /// Reads a payment's evidence again. A notification that turns out to be about another goes back to pending.
    pub(super) async fn reread(
        &self,
        payment: &Payment,
        reconcile: &Reconcile,
    ) -> Result<Vec<ReadNotification>, Error> {
        let mut evidence = Vec::new();
        let mut after = None;
        for _ in 0..REREAD_MAX / PAGE {
            for row in self.notifications(&payment.key, &mut after).await? {
                match (row.record.state, Task::to_take_in(&row, reconcile, None)) {
                    (State::Kept(_), Some(kept)) if kept.key == payment.key => {
                        evidence.extend((kept.kind == payment.kind).then_some(kept.read));
                    }
                    (State::Kept(_), _) => self.reopen(row).await?,
                    _ => {}
                }
            }
            if after.is_none() {
                break;
            }
        }
        Ok(evidence)
    }

    /// Makes a finished notification pending again.
    pub(super) async fn reopen(&self, mut row: Row<Notification>) -> Result<(), Error> {
        row.record.reopen();
        // A conflict means that another worker did the same.
        self.ports.save(&mut row).await?;
        self.ports.prompt(&[Pointer::to(row.record.key()).message()]).await;
        Ok(())
    }

    /// Those among the first thousand under an id that a filter picks, and no more than `limit`.
    pub(super) async fn find_notifications(
        &self,
        key: &PaymentKey,
        limit: usize,
        is_wanted: impl Fn(&Notification) -> bool,
    ) -> Result<Vec<Row<Notification>>, Error> {
        let mut found = Vec::new();
        let mut after = None;
        for _ in 0..REREAD_MAX / PAGE {
            found.extend(self.notifications(key, &mut after).await?.into_iter().filter(|row| is_wanted(&row.record)));
            if after.is_none() || found.len() >= limit {
                break;
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    /// The payment's pending notifications other than those `known`. Their messages may be late or lost.
    pub(super) async fn overlooked(
        &self,
        payment: &Payment,
        known: &[PendingNotification],
        reconcile: &Reconcile,
        also: Option<&Also>,
    ) -> Result<Vec<PendingNotification>, Error> {
        let is_known = |stored: &Notification| known.iter().any(|known| known.row.record.digest == stored.digest);
        let is_overlooked = |stored: &Notification| stored.state == State::Pending && !is_known(stored);
        let rows = self.find_notifications(&payment.key, OVERLOOKED_MAX, is_overlooked).await?;
        let read = rows.iter().filter_map(|row| Task::to_take_in(row, reconcile, also));
        Ok(read.filter(|pending| pending.key == payment.key && pending.kind == payment.kind).collect())
    }

    /// The reference that a pending notification gives this checkout or subscription.
    pub(super) async fn overlooked_reference(&self, parent: &PaymentKey) -> Result<Option<Reference>, Error> {
        let reconcile = self.reconcile(&parent.provider).await?;
        let rows = self.find_notifications(parent, OVERLOOKED_MAX, |stored| stored.state == State::Pending).await?;
        Ok(rows.iter().find_map(|row| match Task::of(row, &reconcile, None) {
            Task::NameParent(named, reference) if named == *parent => Some(reference),
            _ => None,
        }))
    }

    /// The page of a payment's notifications that follows `after`, which is `None` again once there are no more.
    pub(super) async fn notifications(
        &self,
        key: &PaymentKey,
        after: &mut Option<String>,
    ) -> Result<Vec<Row<Notification>>, Error> {
        let items = self.ports.store.list(&keys::partition(key), keys::NOTIFICATIONS, after.as_deref(), PAGE).await?;
        *after = items.get(PAGE - 1).map(|last| last.key.sk.clone());
        items.iter().map(Row::decode).collect()
    }

    pub(super) async fn expiry(&self, notification: &Notification) -> Result<Timestamp, Error> {
        Ok(notification.received_at + self.timing().await?.keep_notifications())
    }
}
