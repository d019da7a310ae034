//! Reading many payments with none missed: those of a period by their markers, and any others from the table itself.
//! A payment's own place in an index would not do, since it can move past the reader.

use std::ops;

use futures::future::try_join_all;

use super::Pipeline;
use super::query::Cursor;
use crate::model::index::Day;
use crate::model::notification::Notification;
use crate::model::payment::Payment;
use crate::ports::{Hit, Index, Item, Key, Position, Range};
use crate::stored::lanes::Lane;
use crate::stored::{Row, keys};
use crate::{Error, Filter, PaymentView, Timestamp};

pub(super) const VIEWS_AT_ONCE: usize = 50;
const MARKERS_PER_PAGE: usize = 200;

/// A walk through payments, in no order. One that matches throughout is never missed, and comes once.
pub struct Scan<'a> {
    pipeline: &'a Pipeline,
    filter: Filter,
    period: Option<ops::Range<Timestamp>>,
    place: Place,
}

enum Place {
    Table(Option<Key>),
    /// The shards that are left. It reads the first of them to its end, which wastes no entry on a merge.
    Days {
        shards: Vec<String>,
        after: Option<Cursor>,
    },
    End,
}

impl Pipeline {
    /// Every payment and subscription that matches. It costs a read of the whole table.
    pub fn scan(&self, filter: &Filter) -> Scan<'_> {
        Scan { pipeline: self, filter: filter.clone(), period: None, place: Place::Table(None) }
    }

    /// Every payment and subscription with an effect or a movement of money in the period, at one account or at all.
    /// It reads only that period's days, once the table [is indexed](Self::is_indexed).
    pub async fn scan_period(&self, period: &ops::Range<Timestamp>, account: Option<&str>) -> Result<Scan<'_>, Error> {
        let days = Place::Days { shards: Lane::Days.groups(), after: None };
        let place = if self.is_indexed().await? { days } else { Place::Table(None) };
        let filter = Filter { provider: account.map(str::to_owned), ..Filter::default() };
        Ok(Scan { pipeline: self, filter, period: Some(period.clone()), place })
    }

    /// The payments behind the next `limit` markers of the period's days that match, and where to go on.
    pub(super) async fn page_of_days(
        &self,
        shards: &[String],
        period: &ops::Range<Timestamp>,
        filter: &Filter,
        cursor: Option<Cursor>,
        limit: usize,
    ) -> Result<(Vec<PaymentView>, Option<Cursor>), Error> {
        let start = Position::first(Day::of(period.start).start());
        let (from, to) = (cursor.map_or(start, |Cursor(last)| start.max(last.after())), Position::first(period.end));
        let range = |shard: &String| Range { from, to, ..Range::new(Index::Listed, shard, limit) };
        let ranges: Vec<_> = shards.iter().filter(|_| from <= to).map(range).collect();
        let mut hits = self.merged(&ranges, limit).await?;
        let cursor = hits.get(limit - 1).map(|last| Cursor(last.position));
        hits.retain(|hit| filter.provider.as_ref().is_none_or(|account| keys::is_of_account(&hit.key, account)));
        let mut views = Vec::new();
        for some in hits.chunks(VIEWS_AT_ONCE) {
            let found = try_join_all(some.iter().map(|hit| self.behind_day(hit, period, filter))).await?;
            views.extend(found.into_iter().flatten());
        }
        Ok((views, cursor))
    }

    /// Of a payment's days in the period, it comes under the one that was marked first. No later change alters which
    /// that is, so the reader need not remember what it has seen.
    async fn behind_day(
        &self,
        hit: &Hit,
        period: &ops::Range<Timestamp>,
        filter: &Filter,
    ) -> Result<Option<PaymentView>, Error> {
        let Some(payment) = self.behind_marker(&hit.key).await? else { return Ok(None) };
        let is_in_period = |day: &&Day| **day >= Day::of(period.start) && day.start() < period.end;
        if payment.marked.days.iter().find(is_in_period) != Some(&Day::of(hit.position.at())) {
            return Ok(None);
        }
        self.view_if_wanted(&payment, filter).await
    }

    async fn page_of_table(
        &self,
        filter: &Filter,
        after: Option<&Key>,
    ) -> Result<(Vec<PaymentView>, Option<Key>), Error> {
        let prefix = if filter.wants_ignored() { "" } else { keys::PAYMENTS };
        let (items, next) = self.ports.store.scan(prefix, after).await?;
        let mut views = Vec::new();
        for some in items.chunks(VIEWS_AT_ONCE) {
            let found = try_join_all(some.iter().map(|item| self.view_of_item(item, filter))).await?;
            views.extend(found.into_iter().flatten());
        }
        Ok((views, next))
    }

    async fn view_of_item(&self, item: &Item, filter: &Filter) -> Result<Option<PaymentView>, Error> {
        if item.key.sk.starts_with(keys::PAYMENTS) {
            return self.view_if_wanted(&Row::<Payment>::decode(item)?.record, filter).await;
        }
        if item.key.sk.starts_with(keys::NOTIFICATIONS) {
            let notification = Row::<Notification>::decode(item)?.record;
            if filter.matches_notification(&notification) && filter.covers(notification.received_at) {
                return Ok(Some(PaymentView::of_ignored(&notification)));
            }
        }
        Ok(None)
    }

    pub(super) async fn view_if_wanted(
        &self,
        payment: &Payment,
        filter: &Filter,
    ) -> Result<Option<PaymentView>, Error> {
        let is_listed = !payment.is_anonymous || payment.is_held();
        if is_listed && filter.matches(payment) && filter.covers(payment.changed_at) {
            return self.view(payment).await.map(Some);
        }
        Ok(None)
    }
}

impl Scan<'_> {
    /// Whether it reads the whole table.
    pub fn is_of_the_whole_table(&self) -> bool {
        matches!(self.place, Place::Table(_))
    }

    /// The next few, which may be none. `None` at the end.
    pub async fn next_page(&mut self) -> Result<Option<Vec<PaymentView>>, Error> {
        let (pipeline, filter) = (self.pipeline, &self.filter);
        if let Some(provider) = &filter.provider {
            pipeline.provider(provider)?;
        }
        let (mut views, next) = match (&self.place, &self.period) {
            (Place::Table(after), _) => {
                let (views, next) = pipeline.page_of_table(filter, after.as_ref()).await?;
                (views, next.map(|key| Place::Table(Some(key))))
            }
            (Place::Days { shards, after }, Some(period)) if !shards.is_empty() => {
                let (views, after) =
                    pipeline.page_of_days(&shards[..1], period, filter, *after, MARKERS_PER_PAGE).await?;
                let left = if after.is_some() { shards.clone() } else { shards[1..].to_vec() };
                (views, Some(Place::Days { shards: left, after }))
            }
            _ => return Ok(None),
        };
        self.place = next.unwrap_or(Place::End);
        views.retain(|view| self.period.as_ref().is_none_or(|period| has_a_row_in(view, period)));
        Ok(Some(views))
    }
}

fn has_a_row_in(payment: &PaymentView, period: &ops::Range<Timestamp>) -> bool {
    payment.effects.iter().any(|view| period.contains(&view.effect.timestamp))
        || payment.movements.iter().any(|movement| period.contains(&movement.at()))
}
