//! Watched accounts: what a takeover would tell the shop, and having it told once the takeover has come.

use futures::future::{join_all, try_join_all};

use super::{Pipeline, RESERVE};
use crate::decide::{self, DecisionInput};
use crate::model::payment::Payment;
use crate::ports::{Hit, Index, Position, Range};
use crate::settings::TookOver;
use crate::stored::{Pointer, Record, Row, lanes};
use crate::{Error, PaymentView, Timestamp};

const PAGE: usize = 25;

impl Pipeline {
    /// The account's `took_over_at`.
    pub async fn took_over(&self, account: &str) -> Result<TookOver, Error> {
        Ok(self.reconcile(account).await?.took_over)
    }

    /// Every watched payment of the account, newest first. Each one's `watched` has what the shop would be sent after a
    /// takeover at that moment. Nothing is written, and the provider is not asked.
    pub async fn preview_takeover(&self, account: &str, moment: Timestamp) -> Result<Vec<PaymentView>, Error> {
        let (mut views, mut before) = (Vec::new(), Position::last(Timestamp::MAX));
        loop {
            let hits = self.watched(account, before, PAGE).await?;
            views.extend(try_join_all(hits.iter().map(|hit| self.preview(hit, moment))).await?.into_iter().flatten());
            let Some(last) = hits.get(PAGE - 1) else { return Ok(views) };
            before = last.position.before();
        }
    }

    async fn preview(&self, hit: &Hit, moment: Timestamp) -> Result<Option<PaymentView>, Error> {
        let row = self.ports.load::<Payment>(&hit.key).await?;
        let Some(Row { record: payment, .. }) = row.filter(|row| row.record.watch.is_some()) else { return Ok(None) };
        let order = self.load_order(payment.reference()).await?;
        let (settings, also) = (self.decision_settings(&payment.key.provider).await?, self.also().await);
        let input = DecisionInput { also: also.as_deref(), ..settings.input(self.ports.host.now()) };
        let watched = Some(decide::preview(&payment, order.as_ref(), &input, moment));
        Ok(Some(PaymentView { watched, ..self.view(&payment).await? }))
    }

    /// Has up to `budget` payments that were watched decided again, and gives how many. The newest go first, since
    /// those are the ones that no handler has fulfilled.
    pub(super) async fn end_watching(&self, account: &str, budget: usize, deadline: Timestamp) -> Result<usize, Error> {
        let (mut woken, mut before) = (0, Position::last(Timestamp::MAX));
        while woken < budget && self.ports.host.now() + RESERVE < deadline {
            let hits = self.watched(account, before, PAGE.min(budget - woken)).await?;
            let Some(last) = hits.last() else { break };
            before = last.position.before();
            let mut messages = Vec::new();
            for outcome in join_all(hits.iter().map(|hit| self.wake_watched(hit))).await {
                let pointer = outcome.inspect_err(|error| self.report(None, error)).ok().flatten();
                messages.extend(pointer.as_ref().map(Pointer::message));
            }
            self.ports.prompt(&messages).await;
            woken += messages.len();
        }
        Ok(woken)
    }

    async fn wake_watched(&self, hit: &Hit) -> Result<Option<Pointer>, Error> {
        let now = self.ports.host.now();
        let row = self.ports.load::<Payment>(&hit.key).await?;
        // One that is due already is the sweep's to queue, like any other.
        let needs_waking =
            |payment: &Payment| payment.watch.is_some() && payment.schedule.check_at.is_none_or(|at| at > now);
        let Some(mut row) = row.filter(|row| needs_waking(&row.record)) else { return Ok(None) };
        row.record.wake(now);
        Ok(self.commit(&mut row).await?.then(|| Pointer::unchained(row.record.key())))
    }

    /// The newest first.
    pub(super) async fn watched(&self, account: &str, to: Position, limit: usize) -> Result<Vec<Hit>, Error> {
        let range = Range { to, descending: true, ..Range::new(Index::Listed, lanes::watched(account), limit) };
        Ok(self.ports.store.query(&range).await?)
    }
}
