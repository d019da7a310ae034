//! The sweeper: queues whatever the table says is overdue, within each provider's budget.
//!
//! It moves an item's due time on before it queues it, so a stalled queue gets one message for each `overdue_after`
//! and not one for each sweep. The move keeps the item's revision: nothing that a worker read has changed, so a slow
//! worker's commit still goes through.

use std::ops;
use std::time::Duration;

use futures::future::{join, join_all};
use futures::{StreamExt, stream};

use super::{Pipeline, RESERVE};
use crate::model::heartbeat::Heartbeat;
use crate::model::notification::{Notification, State};
use crate::model::payment::Payment;
use crate::ports::{Hit, Index, Item, Message, Position, Put, Range, Signal};
use crate::settings::Accounts;
use crate::stored::lanes::{self, HELD, Lane, WAITING};
use crate::stored::{Pointer, Row, keys};
use crate::{Error, Timestamp};

const PAGE: usize = 100;
const MOVES_AT_ONCE: usize = 20;
/// A list of all payments asks for each status of each account, and each query takes a connection.
const QUERIES_AT_ONCE: usize = 64;
/// For each sweep. It keeps a shop that has just come back from being buried.
const DELIVERIES_MAX: usize = 2000;
const EVIDENCE_MAX: usize = 200;
/// For a provider whose own setting cannot be read.
const FALLBACK_BUDGET: u32 = 10;
/// A page, and one payment from it.
const CATCH_UP_MIN: usize = 2;
/// Entries that turn out stale or untouchable, for each lane of each sweep.
const SKIPS_MAX: usize = 1000;
pub(super) const COUNTED_MAX: usize = 1000;

/// A lane's messages are due at no more than this rate, unless its budget needs more. Sent all at once, a backlog
/// would stand in the queue ahead of every fresh webhook.
const MESSAGES_PER_SECOND: usize = 20;
/// They are all due before the next sweep.
const SPREAD_MAX: Duration = Duration::from_secs(55);

#[derive(Clone, Copy)]
struct Sweep {
    /// The time over which its messages may be spread.
    spread: Duration,
    overdue: Timestamp,
    deadline: Timestamp,
}

impl Sweep {
    fn delay_of(self, place: usize, budget: usize) -> Duration {
        let per_second = MESSAGES_PER_SECOND.max(budget.div_ceil(self.spread.as_secs().max(1) as usize));
        Duration::from_secs((place / per_second) as u64)
    }
}

impl Pipeline {
    /// Sweeps once, until `deadline`, and gives the number of messages sent. One lane's failure spares the others.
    ///
    /// It makes no query for the accounts of the providers that are `switched_off`. One that was on until lately is swept
    /// for `timing.watch_for` more, since it may have left webhooks unread and payments open. So is an account that has
    /// been taken off the list.
    pub async fn sweep(&self, switched_off: &[&str], deadline: Timestamp) -> Result<usize, Error> {
        let now = self.ports.host.now();
        let timing = self.timing().await?;
        let overdue_after = timing.overdue_after();
        let sweep = Sweep { spread: overdue_after.min(SPREAD_MAX), overdue: now - overdue_after, deadline };
        let last = self.ports.load::<Heartbeat>(&keys::heartbeat()).await?;
        let last_beat = last.as_ref().map(|row| &row.record);
        let is_off = |name: &String| self.provider(name).is_ok_and(|provider| switched_off.contains(&provider.name()));
        let (off, on): (Vec<_>, Vec<_>) = self.accounts_or_last(last_beat).await.into_iter().partition(is_off);
        let beat = Heartbeat::after(last_beat, &on, &off, now);
        let swept = on.iter().chain(beat.lately_on(timing.watch_for()));
        let of_providers = join_all(swept.map(|name| self.sweep_provider(name, sweep)));
        let of_others = join(
            self.drain(Lane::Deliver, 0..DELIVERIES_MAX, sweep),
            self.drain(Lane::Evidence, 0..EVIDENCE_MAX, sweep),
        );
        let (of_providers, (deliveries, evidence)) = join(of_providers, of_others).await;
        let queued = of_providers.into_iter().chain([deliveries, evidence]).sum::<Result<usize, Error>>()?;

        let open_holds = self.ports.store.query(&Range::new(Index::Flagged, HELD, COUNTED_MAX)).await?.len();
        let oldest_work = self.oldest_work().await?.map(|since| now.since(since)).unwrap_or_default();
        self.ports.monitor.record(None, Signal::Swept { queued, open_holds, oldest_work });
        // On a conflict, another sweep has just recorded the same.
        self.ports.save(&mut Row { record: beat, revision: last.and_then(|row| row.revision) }).await?;
        Ok(queued)
    }

    /// One section that cannot be read must not stop every account's retries.
    async fn accounts_or_last(&self, last: Option<&Heartbeat>) -> Vec<String> {
        self.accounts().await.unwrap_or_else(|error| {
            self.report(None, &error);
            Accounts { names: last.map(|last| last.listed.clone()).unwrap_or_default() }.of(&self.providers)
        })
    }

    pub(super) async fn oldest_work(&self) -> Result<Option<Timestamp>, Error> {
        Ok(self.ports.store.query(&Range::new(Index::Flagged, WAITING, 1)).await?.first().map(|hit| hit.position.at()))
    }

    /// New webhooks go first, then retries, then what was watched until the takeover. Catching up and rechecks share what is left.
    async fn sweep_provider(&self, name: &str, sweep: Sweep) -> Result<usize, Error> {
        let reconcile = self.reconcile(name).await.inspect_err(|error| self.report(None, error));
        let budget = reconcile.as_ref().map_or(FALLBACK_BUDGET, |reconcile| reconcile.lookups_per_minute) as usize;
        let mut queued = 0;
        for lane in [Lane::New(name), Lane::Retry(name)] {
            queued += self.drain(lane, queued..budget, sweep).await?;
        }
        if reconcile.as_ref().is_ok_and(|it| !it.took_over.is_watched(self.ports.host.now())) {
            queued += self.end_watching(name, budget - queued, sweep.deadline).await?;
        }
        let mut spent = queued;
        if reconcile.is_ok() {
            let left = budget - queued;
            spent += self.catch_up(name, left.div_ceil(2).max(CATCH_UP_MIN).min(left), sweep.deadline).await?;
        }
        Ok(queued + self.drain(Lane::Recheck(name), spent..budget, sweep).await?)
    }

    /// Queues a lane's overdue items, the longest overdue first, in those `places` of a budget that are still free.
    async fn drain(&self, lane: Lane<'_>, places: ops::Range<usize>, sweep: Sweep) -> Result<usize, Error> {
        let budget = places.len();
        let (mut from, to) = (Position::first(Timestamp::MIN), Position::last(sweep.overdue));
        let (mut queued, mut skipped) = (0, 0);
        while queued < budget && skipped < SKIPS_MAX && from <= to {
            let limit = PAGE.min(budget - queued);
            let ranges: Vec<_> =
                lane.groups().iter().map(|it| Range { from, to, ..Range::new(Index::Due, it, limit) }).collect();
            let hits = self.merged(&ranges, limit).await?;
            for some in hits.chunks(MOVES_AT_ONCE) {
                if self.ports.host.now() + RESERVE > sweep.deadline {
                    return Ok(queued);
                }
                let mut messages = Vec::new();
                for moved in join_all(some.iter().map(|hit| self.move_on(hit, sweep))).await {
                    messages.extend(moved.inspect_err(|error| self.report(None, error)).ok().flatten());
                }
                for (message, place) in messages.iter_mut().zip(places.start + queued..) {
                    message.delay = sweep.delay_of(place, places.end);
                }
                self.ports.prompt(&messages).await;
                queued += messages.len();
                skipped += some.len() - messages.len();
            }
            let Some(last) = hits.get(limit - 1) else { break };
            from = last.position.after();
        }
        Ok(queued)
    }

    /// The first `limit` entries of several ranges that run the same way, as if they were one.
    pub(super) async fn merged(&self, ranges: &[Range], limit: usize) -> Result<Vec<Hit>, Error> {
        let mut hits = Vec::new();
        let queries: Vec<_> = ranges.iter().map(|range| self.ports.store.query(range)).collect();
        let mut answers = stream::iter(queries).buffered(QUERIES_AT_ONCE);
        while let Some(found) = answers.next().await {
            hits.extend(found?);
        }
        hits.sort_unstable();
        if ranges.first().is_some_and(|range| range.descending) {
            hits.reverse();
        }
        hits.truncate(limit);
        Ok(hits)
    }

    async fn move_on(&self, hit: &Hit, sweep: Sweep) -> Result<Option<Message>, Error> {
        // The index may be stale, so the item has the last word.
        let Some(mut item) = self.ports.store.get(&hit.key).await? else { return Ok(None) };
        let since = waiting_since(&item)?;
        let Some(due) = item.due.as_mut().filter(|due| due.position.at() <= sweep.overdue) else { return Ok(None) };
        due.position = Position::of(&hit.key, self.ports.host.now());
        item.flagged = item.flagged.take().or(since.map(|since| lanes::entry(WAITING, &hit.key, since)));
        let is_moved = self.ports.store.put(&item, Some(&item.revision)).await? == Put::Done;
        Ok(is_moved.then(|| Pointer::unchained(item.key).message()))
    }
}

fn waiting_since(item: &Item) -> Result<Option<Timestamp>, Error> {
    if item.key.sk.starts_with(keys::NOTIFICATIONS) {
        let notification = Row::<Notification>::decode(item)?.record;
        Ok((notification.state == State::Pending).then_some(notification.received_at))
    } else {
        Ok(Row::<Payment>::decode(item)?.record.waiting_since())
    }
}
