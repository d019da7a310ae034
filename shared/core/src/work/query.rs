//! Reading. Every list is a page of an index, so its cost does not grow with the table.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use futures::future::try_join_all;
use serde::Serialize;

use super::Pipeline;
use super::sweep::COUNTED_MAX;
use crate::model::heartbeat::Heartbeat;
use crate::model::notification::Notification;
use crate::model::outbox_entry::OutboxEntry;
use crate::model::payment::Payment;
use crate::ports::{Index, Key, Position, Range};
use crate::stored::lanes::{self, HELD, UNTAKEN, WAITING};
use crate::stored::{Archived, Row, keys};
use crate::{Error, HoldReason, NotificationView, PaymentKey, PaymentView, Status, Timestamp, UNKNOWN_TYPE};

const PAGE_MAX: usize = 100;

/// Which payments to list. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// Only this provider's.
    pub provider: Option<String>,
    /// Only those in this status. Subscriptions are listed only when it is one of theirs.
    pub status: Option<Status>,
    /// Only those that are held, unreadable notifications included.
    pub held: bool,
    /// Only those held for this reason.
    pub reason: Option<HoldReason>,
    /// Only those with a retry or a delivery that has failed so far. The times are then when that work began.
    pub waiting: bool,
    /// Only those whose buyer was charged while the shop took nothing. See [`PaymentView::is_untaken`].
    pub untaken: bool,
    /// Only those of which the shop has been told nothing because their account is watched.
    pub watched: bool,
    /// Those that are ignored, in place of all others. An ignored notification is listed as its payment.
    pub ignored: bool,
    /// Only those ignored for this reason.
    pub ignored_for: Option<String>,
    /// Only those that last changed at or after this.
    pub since: Option<Timestamp>,
    /// Only those that last changed before this.
    pub until: Option<Timestamp>,
    /// The oldest come first, so that a payment which changes during the listing is seen again and not missed.
    pub oldest_first: bool,
}

/// Where a list goes on. Its text is opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct Cursor(pub(super) Position);

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Cursor> for String {
    fn from(cursor: Cursor) -> Self {
        cursor.to_string()
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().ok().map(Self).filter(|it| it.to_string() == text).ok_or("is not one that a list gave")
    }
}

/// Part of a list. It can be short, or even empty, and still have a cursor.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Page {
    /// The payments.
    pub payments: Vec<PaymentView>,
    /// `None` at the end.
    pub cursor: Option<Cursor>,
}

/// The health of a stack. Counts stop at 1000.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overview {
    /// Payments that wait for an operator.
    pub open_holds: usize,
    /// Notifications and payments whose work has failed so far.
    pub waiting: usize,
    /// When the oldest of those began.
    pub oldest_work: Option<Timestamp>,
    /// When the sweeper last ran to its end.
    pub swept_at: Option<Timestamp>,
}

impl Pipeline {
    /// The payment with this id, or else the payout, the card check or the subscription. Where its money is told under
    /// another id, it is that one.
    pub async fn payment(&self, key: &PaymentKey) -> Result<PaymentView, Error> {
        let rows = self.telling_rows(key).await?;
        let row = rows.iter().find(|row| row.record.ignored.is_none() || row.record.is_held());
        self.view(&row.ok_or(Error::NotFound("payment"))?.record).await
    }

    /// What is ignored under this id: the payment, or notifications about it.
    pub async fn ignored(&self, key: &PaymentKey) -> Result<Vec<PaymentView>, Error> {
        let rows = self.rows(key).await?;
        let payments = rows.iter().map(|row| &row.record).filter(|it| it.ignored.is_some() && !it.is_anonymous);
        let mut views = try_join_all(payments.map(|payment| self.view(payment))).await?;
        let notifications = self.find_notifications(key, PAGE_MAX, Notification::is_ignored).await?;
        views.extend(notifications.iter().map(|row| PaymentView::of_ignored(&row.record)));
        Ok(views)
    }

    /// Up to `limit` payments, and at most 100, by the time of their last change. The index may lag by a moment.
    pub async fn list(&self, filter: &Filter, cursor: Option<Cursor>, limit: usize) -> Result<Page, Error> {
        let limit = limit.clamp(1, PAGE_MAX);
        // One entry more shows whether the list goes on.
        let mut ranges = self.ranges(filter, cursor, limit + 1).await?;
        // The index files a payment under one heading: held, or else waiting, or else untaken.
        let above = |range: &Range| match range.group.as_str() {
            WAITING => Some(Range { group: HELD.to_owned(), ..range.clone() }),
            UNTAKEN => Some(Range { group: WAITING.to_owned(), ..range.clone() }),
            _ => None,
        };
        ranges.extend(ranges.first().and_then(above));
        self.page(&ranges, filter, limit).await
    }

    async fn page(&self, ranges: &[Range], filter: &Filter, limit: usize) -> Result<Page, Error> {
        let mut hits = self.merged(ranges, limit + 1).await?;
        let goes_on = hits.len() > limit;
        hits.truncate(limit);
        // Holds and unfinished work are filed together for all accounts, and a key says whose it is.
        let wanted =
            hits.iter().filter(|hit| filter.provider.as_ref().is_none_or(|it| keys::is_of_account(&hit.key, it)));
        let reads: Vec<_> = wanted.map(|hit| self.listed(&hit.key, filter)).collect();
        let payments = try_join_all(reads).await?;
        let payments = payments.into_iter().flatten().collect();
        Ok(Page { payments, cursor: hits.last().filter(|_| goes_on).map(|last| Cursor(last.position)) })
    }

    /// When each of the newest `limit` payments that match last changed. It reads the index alone, so only `provider`,
    /// `status`, `since` and `until` narrow it. With `held`, `waiting` or `untaken`, only the times do.
    pub async fn activity(&self, filter: &Filter, limit: usize) -> Result<Vec<Timestamp>, Error> {
        let hits = self.merged(&self.ranges(filter, None, limit.max(1)).await?, limit).await?;
        Ok(hits.iter().map(|hit| hit.position.at()).collect())
    }

    /// Up to 25 of the notifications filed under an id, with their bodies, oldest first.
    pub async fn evidence(&self, key: &PaymentKey) -> Result<Vec<NotificationView>, Error> {
        let rows = self.notifications(key, &mut None).await?;
        let mut views: Vec<_> = rows.into_iter().map(|row| NotificationView::of(row.record)).collect();
        views.sort_by_key(|view| view.received_at);
        Ok(views)
    }

    /// How many notifications of each unknown type are stored, among a provider's newest 200.
    pub async fn unknown_types(&self, provider: &str) -> Result<BTreeMap<String, usize>, Error> {
        self.provider(provider)?;
        let group = lanes::unknown(provider);
        let hits = self.ports.store.query(&Range { descending: true, ..Range::new(Index::Listed, group, 200) }).await?;
        let mut counts = BTreeMap::new();
        for some in hits.chunks(PAGE_MAX / 4) {
            let rows = try_join_all(some.iter().map(|hit| self.ports.load::<Notification>(&hit.key))).await?;
            for row in rows.into_iter().flatten().filter(|row| row.record.is_ignored()) {
                *counts.entry(row.record.event).or_default() += 1;
            }
        }
        Ok(counts)
    }

    /// Payments that a webhook has named, and that the account's key has not found for a while. Its key is then most
    /// likely another account's, or a sandbox's. It reads the oldest 100 that are waiting, and as many that are held.
    pub async fn never_found(&self, account: &str) -> Result<Vec<PaymentView>, Error> {
        let of_account = Filter { provider: Some(account.to_owned()), oldest_first: true, ..Filter::default() };
        let mut payments = Vec::new();
        for filter in [Filter { waiting: true, ..of_account.clone() }, Filter { held: true, ..of_account }] {
            payments.extend(self.page(&self.ranges(&filter, None, PAGE_MAX).await?, &filter, PAGE_MAX).await?.payments);
        }
        payments.retain(PaymentView::was_never_found);
        Ok(payments)
    }

    /// Counts holds and unfinished work.
    pub async fn overview(&self) -> Result<Overview, Error> {
        let count = async |group| self.ports.store.query(&Range::new(Index::Flagged, group, COUNTED_MAX)).await;
        let (held, waiting) = (count(HELD).await?, count(WAITING).await?);
        Ok(Overview {
            open_holds: held.len(),
            waiting: waiting.len(),
            oldest_work: waiting.first().map(|hit| hit.position.at()),
            swept_at: self.ports.load::<Heartbeat>(&keys::heartbeat()).await?.map(|row| row.record.swept_at),
        })
    }

    /// Whether the settings take this provider's payments on a webhook's word.
    pub async fn trusts_webhooks(&self, provider: &str) -> Result<bool, Error> {
        Ok(self.reconcile(provider).await?.trusts(crate::Kind::Payment))
    }

    /// The index may be stale, so the item has the last word on whether it matches.
    async fn listed(&self, key: &Key, filter: &Filter) -> Result<Option<PaymentView>, Error> {
        if key.sk.starts_with(keys::PAYMENTS) {
            return match self.ports.load::<Payment>(key).await? {
                Some(row) if filter.matches(&row.record) => self.view(&row.record).await.map(Some),
                _ => Ok(None),
            };
        }
        if !filter.wants_ignored() {
            return Ok(None);
        }
        let notification = self.ports.load::<Notification>(key).await?.map(|row| row.record);
        let matching = notification.filter(|it| filter.matches_notification(it));
        Ok(matching.as_ref().map(PaymentView::of_ignored))
    }

    async fn ranges(&self, filter: &Filter, cursor: Option<Cursor>, limit: usize) -> Result<Vec<Range>, Error> {
        let providers = match &filter.provider {
            Some(name) => self.provider(name).map(|_| vec![name.clone()])?,
            None => self.accounts().await?,
        };
        let of_payments = || Status::ALL.iter().copied().filter(|status| !status.is_of_a_subscription()).collect();
        let statuses = filter.status.map_or_else(of_payments, |status| vec![status]);
        let listed = providers.iter().flat_map(|it| statuses.iter().map(|status| lanes::listed(it, *status)));
        let watched = providers.iter().map(|provider| lanes::watched(provider));
        let (index, groups) = if filter.wants_ignored() {
            let mut groups: Vec<_> = providers.iter().map(|provider| lanes::unknown(provider)).collect();
            if filter.ignored_for.as_deref() != Some(UNKNOWN_TYPE) {
                groups.extend(providers.iter().map(|provider| lanes::ignored(provider)));
            }
            (Index::Listed, groups)
        } else if filter.held || filter.reason.is_some() {
            (Index::Flagged, vec![HELD.to_owned()])
        } else if filter.waiting {
            (Index::Flagged, vec![WAITING.to_owned()])
        } else if filter.untaken {
            (Index::Flagged, vec![UNTAKEN.to_owned()])
        } else if filter.watched {
            (Index::Listed, watched.collect())
        } else {
            // As far as the shop has been told, a watched payment is pending.
            let is_pending = statuses.contains(&Status::Pending);
            (Index::Listed, listed.chain(watched.filter(|_| is_pending)).collect())
        };
        let mut from = Position::first(filter.since.unwrap_or(Timestamp::MIN));
        let mut to = Position::first(filter.until.unwrap_or(Timestamp::MAX));
        match cursor {
            Some(Cursor(last)) if filter.oldest_first => from = from.max(last.after()),
            Some(Cursor(last)) => to = to.min(last.before()),
            None => {}
        }
        let range = |group| Range { from, to, descending: !filter.oldest_first, ..Range::new(index, group, limit) };
        Ok(groups.into_iter().filter(|_| from <= to).map(range).collect())
    }

    pub(super) async fn view(&self, payment: &Payment) -> Result<PaymentView, Error> {
        Ok(PaymentView::of(payment, &self.effects(payment).await?))
    }

    /// Every effect of the payment, in order.
    pub(super) async fn effects(&self, payment: &Payment) -> Result<Vec<OutboxEntry>, Error> {
        let mut effects = payment.outbox.entries.clone();
        effects.extend(self.archive(payment).await?.into_iter().map(|row| row.record.entry));
        // The sort is stable, so of an effect that was sent again, the payment's own copy stays.
        effects.sort_by_key(|entry| entry.sequence);
        effects.dedup_by_key(|entry| entry.sequence);
        Ok(effects)
    }

    pub(super) async fn archive(&self, payment: &Payment) -> Result<Vec<Row<Archived>>, Error> {
        if !payment.outbox.has_archive {
            return Ok(Vec::new());
        }
        let (pk, prefix) = (keys::partition(&payment.key), keys::archive_prefix(payment.kind));
        let (mut rows, mut after) = (Vec::new(), None);
        loop {
            let items = self.ports.store.list(&pk, &prefix, after.as_deref(), PAGE_MAX).await?;
            rows.extend(items.iter().map(Row::decode).collect::<Result<Vec<_>, _>>()?);
            let Some(last) = items.get(PAGE_MAX - 1) else { break };
            after = Some(last.key.sk.clone());
        }
        Ok(rows)
    }
}

impl Filter {
    pub(super) fn wants_ignored(&self) -> bool {
        self.ignored || self.ignored_for.is_some()
    }

    fn matches_ignored(&self, reason: Option<&str>) -> bool {
        let is_for_that_reason = self.ignored_for.as_deref().is_none_or(|wanted| reason == Some(wanted));
        reason.is_some() == self.wants_ignored() && is_for_that_reason
    }

    pub(super) fn covers(&self, at: Timestamp) -> bool {
        self.since.is_none_or(|since| at >= since) && self.until.is_none_or(|until| at < until)
    }

    pub(super) fn matches_notification(&self, notification: &Notification) -> bool {
        self.provider.as_ref().is_none_or(|provider| *provider == notification.filed_under.provider)
            && notification.is_ignored()
            && self.matches_ignored(Some(&notification.ignored_for))
    }

    pub(super) fn matches(&self, payment: &Payment) -> bool {
        self.provider.as_ref().is_none_or(|provider| *provider == payment.key.provider)
            && self.status.is_none_or(|status| status == payment.status())
            && self.matches_ignored(
                payment.ignored.as_ref().map(|(reason, _)| reason.as_str()).filter(|_| !payment.is_held()),
            )
            && (!self.held || payment.is_held())
            && (!self.watched || payment.watch.is_some())
            && (!self.untaken || payment.has_untaken_money())
            && (!self.waiting || payment.waiting_since().is_some())
            && self.reason.is_none_or(|reason| payment.first_hold().is_some_and(|hold| hold.reason == reason))
    }
}
