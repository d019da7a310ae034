//! One provider's side against the shop's: first each of the provider's records, then each of ours that it left out.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use anyhow::{Context, Result};
use paylatch_core::ports::Host;
use paylatch_core::{
    Audit, Comparison, DeliveryState, Discrepancy, Error, Figures, ListEntry, Listed, LookupError, Observation,
    Operator, PaymentId, PaymentKey, Pipeline, Statement, Timestamp,
};
use paylatch_runtime::SystemHost;

use super::file::Statements;
use super::findings::{Basis, Finding, Findings};
use super::ours::{Moved, Ours};
use crate::concurrently::each;
use crate::output::Counter;
use crate::spool::Spool;

const DAY: Duration = Duration::from_secs(86_400);

pub(super) struct Comparing<'a> {
    pipeline: &'a Pipeline,
    provider: &'a str,
    audit: Audit<'a>,
    period: &'a Range<Timestamp>,
    ours: &'a Ours,
    /// Who takes the differences up, if anybody does.
    fixer: Option<&'a Operator>,
    findings: &'a Findings,
    /// A lookup says all that there is to say, so no later row of that payment is read.
    looked_up: Spool<()>,
    counter: Counter,
}

impl<'a> Comparing<'a> {
    pub(super) async fn new(
        pipeline: &'a Pipeline,
        provider: &'a str,
        period: &'a Range<Timestamp>,
        ours: &'a Ours,
        fixer: Option<&'a Operator>,
        findings: &'a Findings,
    ) -> Result<Self> {
        let audit = pipeline.audit(provider).await?;
        let looked_up = Spool::new()?;
        Ok(Self {
            pipeline,
            provider,
            audit,
            period,
            ours,
            fixer,
            findings,
            looked_up,
            counter: Counter::new("Comparing"),
        })
    }

    pub(super) async fn with_lists(&self) -> Result<()> {
        if !self.audit.can_list() {
            self.findings.leave_out(self.provider, self.ours);
            return Ok(());
        }
        self.findings.begin(self.provider, Basis::Lists, &self.audit);
        // An end that stays the same keeps new rows from shifting the pages.
        let listed = self.period.start..self.period.end.min(SystemHost.now());
        let mut next = None;
        loop {
            let page = self.audit.list(&listed, next.as_deref()).await.context("its list could not be read")?;
            each(&page.rows, |row| self.row(row)).await?;
            self.counter.add(page.rows.len());
            next = page.next;
            if next.is_none() {
                return self.unlisted(Basis::Lists).await;
            }
        }
    }

    pub(super) async fn with_file(&self, statements: &Statements) -> Result<()> {
        self.findings.begin(self.provider, Basis::File, &self.audit);
        let compare = async |payment: Result<_>| {
            let (id, said): (PaymentId, super::file::Said) = payment?;
            self.counter.add(1);
            let comparison = self.audit.compare(&id, said.statement()).await?;
            self.record(comparison, said.statement()).await
        };
        each(statements.payments(&self.audit), compare).await?;
        self.unlisted(Basis::File).await
    }

    async fn row(&self, row: &Listed) -> Result<()> {
        let ListEntry::Whole(seen) = &row.entry else { return self.look_up(&row.id, row.entry.observation()).await };
        let Some(comparison) = self.audit.compare(&row.id, Statement::Whole(seen)).await? else { return Ok(()) };
        if self.looked_up.get(comparison.key.payment_id.as_str())?.is_some() {
            return Ok(());
        }
        // A row may be stale or unreadable, may not say how a dispute ended, or may be one of two cards.
        let is_in_doubt = match comparison.difference {
            Some(Discrepancy::AnotherAmount | Discrepancy::MissingThere) => true,
            // Nor may it date its refunds.
            Some(Discrepancy::MissingHere) => comparison.at_provider.as_ref().is_some_and(|it| !it.refunded.is_zero()),
            _ => false,
        };
        if is_in_doubt || seen.stage.is_none() {
            return self.look_up(&comparison.key.payment_id, Some(seen)).await;
        }
        self.record(Some(comparison), Statement::Whole(seen)).await
    }

    async fn look_up(&self, id: &PaymentId, listed: Option<&Observation>) -> Result<()> {
        // An earlier lookup did not know to ask for this dispute.
        let names_a_dispute = listed.is_some_and(|seen| !seen.dispute_ids.is_empty());
        if self.looked_up.get(id.as_str())?.is_some() && !names_a_dispute {
            return Ok(());
        }
        self.looked_up.put(id.as_str(), &())?;
        let found = match self.audit.look_up(id, listed).await? {
            // One reply that is garbled, or has a status that is new to us, must not hide what is known of all the others.
            Err(
                problem @ (LookupError::Unreadable(_)
                | LookupError::Failed(..)
                | LookupError::TooLarge
                | LookupError::NoRight(_)),
            ) => {
                return self.findings.put_unreadable(PaymentKey::new(self.provider, id.clone()), &problem);
            }
            answer => answer.with_context(|| format!("the payment {id} could not be looked up"))?,
        };
        let statement = found.as_ref().map_or(Statement::Nothing, Statement::Whole);
        let comparison = self.audit.compare(id, statement).await?;
        if let Some(teller) = comparison.as_ref().map(|it| &it.key.payment_id).filter(|teller| *teller != id) {
            return Box::pin(self.look_up(teller, None)).await;
        }
        self.record(comparison, statement).await
    }

    /// Our payments whose money moved in the period, and that the provider's records did not show.
    async fn unlisted(&self, basis: Basis) -> Result<()> {
        let compare = async |moved: Result<Moved>| {
            let Moved { key, is_paid_in_period } = moved?;
            // A file of the period's payments says nothing of an earlier one that was refunded in it.
            let is_expected = key.provider == self.provider && (basis == Basis::Lists || is_paid_in_period);
            if !is_expected || self.findings.get(&key)?.is_some() {
                return Ok(());
            }
            self.counter.add(1);
            let id = &key.payment_id;
            match basis {
                // A list goes by creation, and the payment may have been created before the period.
                Basis::Lists => self.look_up(id, None).await,
                Basis::File => self.record(self.audit.compare(id, Statement::Nothing).await?, Statement::Nothing).await,
            }
        };
        each(self.ours.moved.rows(), compare).await
    }

    async fn record(&self, comparison: Option<Comparison>, statement: Statement<'_>) -> Result<()> {
        let Some(mut comparison) = comparison.filter(|it| self.concerns_the_period(it)) else { return Ok(()) };
        // Its money is still the old handler's business, so the shop is meant to have been told nothing.
        if self.audit.is_watched() && comparison.at_shop.is_none() {
            comparison.difference = None;
        }
        let is_dealt_with = self.is_dealt_with(&comparison).await?;
        let is_taken_up = self.take_up(&comparison.key, comparison.difference, statement).await?;
        // What was taken up a moment ago may agree by now, and is still to be reported.
        if self.findings.get(&comparison.key)?.is_some_and(|earlier| earlier.is_taken_up) {
            return Ok(());
        }
        let is_paid_in_period = comparison.paid_at.is_none_or(|at| self.period.contains(&at));
        self.findings.put(&Finding { comparison, is_paid_in_period, is_taken_up, is_dealt_with })
    }

    /// Whether the difference is an operator's own doing: a hold that was dismissed, or an effect that was skipped.
    async fn is_dealt_with(&self, comparison: &Comparison) -> Result<bool> {
        let Some(difference @ (Discrepancy::Held | Discrepancy::Undelivered)) = comparison.difference else {
            return Ok(false);
        };
        let payment = match self.pipeline.payment(&comparison.key).await {
            Err(Error::NotFound(_)) => return Ok(false),
            answer => answer?,
        };
        let is_sending =
            payment.effects.iter().any(|it| matches!(it.state, DeliveryState::Pending | DeliveryState::Refused));
        let is_turned_down = payment.is_untaken || payment.is_dismissed;
        Ok(payment.hold.is_none() && if difference == Discrepancy::Held { is_turned_down } else { !is_sending })
    }

    /// Some lists go by whole days, or by any change at all.
    fn concerns_the_period(&self, comparison: &Comparison) -> bool {
        let has_lost_money = |side: &Figures| side.charged_back || !side.refunded.is_zero();
        let may_have_moved = comparison.at_provider.iter().chain(&comparison.at_shop).any(has_lost_money);
        let Some(paid) = self.time_of_payment(comparison) else { return true };
        *paid.start() < self.period.end && (*paid.end() >= self.period.start || may_have_moved)
    }

    /// A payment of which only the day is known belongs to one period of whole days, and not to its neighbours too.
    fn time_of_payment(&self, comparison: &Comparison) -> Option<RangeInclusive<Timestamp>> {
        let span = comparison.paid_within.clone()?;
        let is_within_a_day = span.end().since(*span.start()) <= DAY;
        let is_period_long = self.period.end.min(SystemHost.now()).since(self.period.start) >= DAY;
        if is_within_a_day && is_period_long { comparison.paid_at.map(|at| at..=at) } else { Some(span) }
    }

    /// Gives whether that can settle the difference. Money that a provider does not show at all is left to a person.
    async fn take_up(&self, key: &PaymentKey, difference: Option<Discrepancy>, said: Statement<'_>) -> Result<bool> {
        let is_news = matches!(difference, Some(Discrepancy::MissingHere | Discrepancy::AnotherAmount));
        let Some(operator) = self.fixer.filter(|_| is_news) else { return Ok(false) };
        self.audit.fix(key, said, operator).await?;
        Ok(true)
    }
}
