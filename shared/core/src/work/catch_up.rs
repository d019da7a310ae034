//! Reading a provider's lists for what no webhook announced. It is part of the sweep, and spends the same budget.
//!
//! A payment is made due before the place in the list moves on, so a crash only reads a page again.

use futures::future::try_join_all;

use super::inbox::reason_to_ignore;
use super::lookup::{LOOKUP_TIME_MAX, no_answer};
use super::relatives::teller_of;
use super::{Pipeline, RESERVE};
use crate::decide::listed;
use crate::model::catch_up::CatchUp;
use crate::model::digest::digest;
use crate::model::notification::{Notification, State};
use crate::model::payment::Payment;
use crate::ports::{Signal, within};
use crate::stored::{Pointer, Record, Row, keys};
use crate::{Error, Kind, ListEntry, ListQuery, Listed, PaymentKey, Reconcile, Timestamp, Wanted};

const READS_AT_ONCE: usize = 20;

/// How far the reading of a provider's lists has got.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CatchUpState {
    /// Every change before this has been taken up.
    pub through: Timestamp,
    /// How much later than planned that is.
    pub lag: std::time::Duration,
    /// Why the last page could not be read.
    pub problem: Option<String>,
}

/// One sweep's work on one provider's lists.
struct Reading<'a> {
    provider: &'a str,
    reconcile: &'a Reconcile,
    took_over_at: Timestamp,
    /// Each page counts as one lookup, and so does each payment that is taken up.
    lookups_left: usize,
    deadline: Timestamp,
}

impl Pipeline {
    /// `None`: the provider has no lists, or its settings do not have them read.
    pub async fn catch_up_state(&self, provider: &str) -> Result<Option<CatchUpState>, Error> {
        let reconcile = self.reconcile(provider).await?;
        let Some((lister, took_over_at)) = reconcile.catching_up(self.ports.host.now()) else { return Ok(None) };
        let cursor = self.cursor(provider, took_over_at).await?.record;
        let lag = cursor.lag(self.timing().await?.catch_up_every() + lister.delay(), self.ports.host.now());
        Ok(Some(CatchUpState { through: cursor.through(), lag, problem: cursor.problem().map(str::to_owned) }))
    }

    /// The `through` and the `problem` of that state, for a caller that may not read the account's settings.
    pub async fn catch_up_place(&self, provider: &str) -> Result<Option<(Timestamp, Option<String>)>, Error> {
        let cursor = self.ports.load::<CatchUp>(&keys::catch_up(provider)).await?;
        Ok(cursor.map(|row| (row.record.through(), row.record.problem().map(str::to_owned))))
    }

    /// Gives how much of `budget` it has spent.
    pub(super) async fn catch_up(&self, provider: &str, budget: usize, deadline: Timestamp) -> Result<usize, Error> {
        let reconcile = self.reconcile(provider).await?;
        let Some((lister, took_over_at)) = reconcile.catching_up(self.ports.host.now()) else { return Ok(0) };
        let every = self.timing().await?.catch_up_every();
        let mut cursor = self.cursor(provider, took_over_at).await?;
        let budget = budget.min(cursor.record.calls_left(reconcile.lookups_per_minute, self.ports.host.now()) as usize);
        let mut reading = Reading { provider, reconcile: &reconcile, took_over_at, lookups_left: budget, deadline };

        while self.can_go_on(&reading) {
            let now = self.ports.host.now();
            let Some(round) = cursor.record.next_round(every, now) else { break };
            let wanted = if round.all { Wanted::AllChanges } else { Wanted::Changes };
            let (period, read_through) = (round.since..round.until, cursor.record.through());
            let query = ListQuery { wanted, period, read_through, page: round.page.as_deref(), now };
            let limit = (deadline - RESERVE).since(now).min(LOOKUP_TIME_MAX);
            let left_before = reading.lookups_left;
            reading.lookups_left -= 1;
            match within(&*self.ports.host, limit, lister.list(&*self.http, &query)).await.unwrap_or_else(no_answer) {
                Ok(page) if self.take_up_all(&page.rows, &mut reading).await? => {
                    if let Some(gap) = &page.gap {
                        self.ports.monitor.record(None, Signal::LookupFailed(&format!("a list of {provider}: {gap}")));
                    }
                    cursor.record.finish_page(page, every);
                }
                Ok(_) => {}
                Err(error) => {
                    self.ports.monitor.record(None, Signal::LookupFailed(&format!("a list of {provider}: {error}")));
                    cursor.record.note_failure(&error, now);
                }
            }
            cursor.record.count_calls((left_before - reading.lookups_left) as u32, now);
            // On a conflict, another sweep is at the same work.
            let is_saved = self.ports.save(&mut cursor).await?;
            if !is_saved || cursor.record.problem().is_some() || cursor.record.is_between_rounds() {
                break;
            }
        }
        let lag = cursor.record.lag(every + lister.delay(), self.ports.host.now());
        self.ports.monitor.record(None, Signal::CatchUpLag(provider, lag));
        Ok(budget - reading.lookups_left)
    }

    async fn cursor(&self, provider: &str, took_over_at: Timestamp) -> Result<Row<CatchUp>, Error> {
        let stored = self.ports.load(&keys::catch_up(provider)).await?;
        let mut cursor = stored.unwrap_or_else(|| Row::new(CatchUp::new(provider, took_over_at)));
        cursor.record.follow_setting(took_over_at);
        Ok(cursor)
    }

    fn can_go_on(&self, reading: &Reading<'_>) -> bool {
        reading.lookups_left > 0 && self.ports.host.now() + RESERVE * 2 < reading.deadline
    }

    /// Gives whether it got to the end. What it took up before it had to stop is no news the next time.
    async fn take_up_all(&self, rows: &[Listed], reading: &mut Reading<'_>) -> Result<bool, Error> {
        for some in rows.chunks(READS_AT_ONCE) {
            if self.ports.host.now() + RESERVE >= reading.deadline {
                return Ok(false);
            }
            let news = try_join_all(some.iter().map(|row| self.whose_news(row, reading))).await?;
            for (row, payment) in some.iter().zip(news) {
                let Some(payment) = payment else { continue };
                if !self.can_go_on(reading) {
                    return Ok(false);
                }
                reading.lookups_left -= usize::from(self.take_up(payment, &row.entry, reading).await?);
            }
        }
        Ok(true)
    }

    /// The record to which the row is news.
    async fn whose_news(&self, row: &Listed, reading: &Reading<'_>) -> Result<Option<Payment>, Error> {
        let seen = row.entry.observation();
        if seen.is_some_and(|seen| reason_to_ignore(seen, reading.reconcile, None).is_some()) {
            return Ok(None);
        }
        let key = PaymentKey::new(reading.provider, row.id.clone());
        let payment = match self.teller(&key, seen.map_or(Kind::Payment, |seen| seen.kind)).await {
            Err(error @ Error::NewerFormat(_)) => {
                self.report(Some(&key), &error);
                return Ok(None);
            }
            outcome => outcome?,
        };
        if !listed::is_news(&payment, &row.entry, reading.took_over_at) {
            return Ok(None);
        }
        // Its webhook may be waiting in the queue. One that was ignored may differ from the row, and hides nothing.
        if let ListEntry::Event(id, _) = &row.entry {
            let webhook = self.ports.load::<Notification>(&keys::notification(&key, &digest(&[id], 16))).await?;
            if webhook.is_some_and(|row| !matches!(row.record.state, State::Ignored(_))) {
                return Ok(None);
            }
        }
        Ok(Some(payment))
    }

    /// The record that tells the money of this id, which need not be stored yet.
    pub(super) async fn teller(&self, key: &PaymentKey, kind: Kind) -> Result<Payment, Error> {
        let load = async |key: &PaymentKey| {
            let stored = self.ports.load::<Payment>(&keys::payment(key, kind)).await?;
            let new = || Payment::new(key.clone(), kind, 0, self.ports.host.now());
            Ok::<_, Error>(stored.map_or_else(new, |row| row.record))
        };
        let payment = load(key).await?;
        match teller_of(&payment) {
            Some(teller) => load(&teller).await,
            None => Ok(payment),
        }
    }

    /// Gives whether that took a lookup.
    async fn take_up(&self, payment: Payment, entry: &ListEntry, reading: &Reading<'_>) -> Result<bool, Error> {
        let now = self.ports.host.now();
        let take_up_news = |payment: &mut Payment| {
            if listed::is_news(payment, entry, reading.took_over_at) {
                listed::take_up(payment, entry, reading.took_over_at, now);
            }
            Ok(())
        };
        let (payment, is_news) = self.edit_quietly(&payment.key, payment.kind, take_up_news).await?;
        if is_news {
            self.ports.prompt(&[Pointer::unchained(payment.key()).message()]).await;
        }
        if is_news && entry.observation().is_some() {
            self.ports.monitor.record(Some(&payment.key), Signal::Found);
        }
        Ok(is_news)
    }
}
