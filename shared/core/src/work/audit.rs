//! What `paylatch reconcile` needs: a provider's records, compared with what the shop was told.
//!
//! Its calls to the provider are spaced out to stay within `lookups_per_minute`.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::Pipeline;
use super::inbox::reason_to_ignore;
use super::lookup::{LOOKUP_TIME_MAX, no_answer};
use crate::decide::listed::{self, Proof};
use crate::decide::{absorb, books};
use crate::model::payment::Payment;
use crate::ports::within;
use crate::settings::TookOver;
use crate::{
    Comparison, Error, Kind, ListPage, ListQuery, LookupError, Observation, Operator, PaymentId, PaymentKey, Question,
    Reconcile, Report, Statement, Timestamp, Twin, Wanted,
};

/// This much of a minute's budget may be spent at once.
const BURST: Duration = Duration::from_secs(30);
const TRIES: u32 = 4;

/// One provider, as a command that makes many calls sees it.
pub struct Audit<'a> {
    pipeline: &'a Pipeline,
    provider: String,
    reconcile: Arc<Reconcile>,
    reference_prefix: String,
    /// When the calls so far will have been paid for, at the budget's rate.
    spent_until: Mutex<Timestamp>,
}

impl Pipeline {
    /// Begins an audit of this provider. Only [`Audit::fix`] writes anything.
    pub async fn audit(&self, provider: &str) -> Result<Audit<'_>, Error> {
        self.check_account(provider).await?;
        Ok(Audit {
            pipeline: self,
            provider: provider.to_owned(),
            reconcile: self.reconcile(provider).await?,
            reference_prefix: self.order_settings().await?.reference_prefix.clone(),
            spent_until: Mutex::default(),
        })
    }
}

impl Audit<'_> {
    /// Whether the provider's lists are set up.
    pub fn can_list(&self) -> bool {
        self.reconcile.lister.is_some()
    }

    /// Whether its lookup is.
    pub fn can_look_up(&self) -> bool {
        self.reconcile.lookup_for(Kind::Payment).is_some()
    }

    /// Whether the settings say which payments are the old handler's.
    pub fn knows_takeover(&self) -> bool {
        self.reconcile.took_over != TookOver::Unset
    }

    /// Whether the account is only watched, so that the shop is told nothing of it.
    pub fn is_watched(&self) -> bool {
        self.reconcile.took_over.is_watched(self.pipeline.ports.host.now())
    }

    /// The reader of the provider's own report, if it has one.
    pub fn report(&self) -> Option<&dyn Report> {
        self.reconcile.report.as_deref()
    }

    /// A page of the payments whose money moved in the period.
    pub async fn list(&self, period: &Range<Timestamp>, page: Option<&str>) -> Result<ListPage, LookupError> {
        let Some(lister) = &self.reconcile.lister else { return Ok(ListPage::default()) };
        let now = self.pipeline.ports.host.now();
        let query = ListQuery { wanted: Wanted::Money, period: period.clone(), read_through: period.start, page, now };
        self.call(|| lister.list(&*self.pipeline.http, &query)).await
    }

    /// The payment as it stands. `None`: the provider does not know it.
    ///
    /// `listed` is what a list has said of it, which the lookup may need: its connected account, or a dispute's id.
    pub async fn look_up(
        &self,
        id: &PaymentId,
        listed: Option<&Observation>,
    ) -> Result<Result<Option<Observation>, LookupError>, Error> {
        let Some(lookup) = self.reconcile.lookup_for(Kind::Payment) else { return Ok(Ok(None)) };
        let payment = self.pipeline.teller(&self.key(id), Kind::Payment).await?;
        let ids = payment.evidence.about.ids.with(listed.as_slice());
        let mut known = absorb::known_with(&payment, &[], &ids, self.took_over_at());
        known.account = known.account.or(listed.and_then(|seen| seen.particulars.account.as_deref()));
        let question = Question { id, kind: Kind::Payment, now: self.pipeline.ports.host.now(), known };
        Ok(match self.call(|| lookup.look_up(&*self.pipeline.http, question)).await {
            Err(LookupError::NotFound) => Ok(None),
            answer => answer.map(Some),
        })
    }

    /// `None`: it is none of this shop's business, such as a test, or what the old handler has dealt with.
    pub async fn compare(&self, id: &PaymentId, statement: Statement<'_>) -> Result<Option<Comparison>, Error> {
        let payment = self.counterpart(id, statement).await?;
        let is_ours = payment.told.is_paid() || !self.is_another_matter(&payment, statement);
        let mut comparison = books::compare(&payment, statement, self.pipeline.ports.host.now());
        // It was imported, or paid before the takeover, so it belongs to no period's totals.
        if payment.told.is_old() {
            comparison.paid_at = Some(Timestamp::MIN);
            comparison.paid_within = Some(Timestamp::MIN..=Timestamp::MIN);
        }
        Ok(is_ours.then_some(comparison))
    }

    /// Takes the statement in, as if its webhooks had come.
    pub async fn fix(&self, key: &PaymentKey, statement: Statement<'_>, operator: &Operator) -> Result<(), Error> {
        let proof = if self.reconcile.trusts(Kind::Payment) { Proof::Operator } else { Proof::Lookup };
        let now = self.pipeline.ports.host.now();
        let said = statement.observations();
        let fix = |payment: &mut Payment| listed::fix(payment, said, (operator, proof), self.reconcile.took_over, now);
        self.pipeline.edit(key, Kind::Payment, fix).await
    }

    /// The record that would have told the statement's money. An order tells it even if its payment was never heard of.
    async fn counterpart(&self, id: &PaymentId, statement: Statement<'_>) -> Result<Payment, Error> {
        let payment = self.pipeline.teller(&self.key(id), Kind::Payment).await?;
        let twin = statement.observations().iter().find_map(|seen| seen.twin.as_ref());
        let Some(Twin::PaymentOf(order_id)) = twin.filter(|_| !payment.told.is_paid()) else { return Ok(payment) };
        let order = self.pipeline.teller(&self.key(order_id), Kind::Payment).await?;
        Ok(if order.told.is_paid() { order } else { payment })
    }

    fn took_over_at(&self) -> Option<Timestamp> {
        self.reconcile.took_over.moment(self.pipeline.ports.host.now())
    }

    fn key(&self, id: &PaymentId) -> PaymentKey {
        PaymentKey::new(&self.provider, id.clone())
    }

    fn is_another_matter(&self, payment: &Payment, statement: Statement<'_>) -> bool {
        let said = statement.observations();
        let is_left_out = |seen: &Observation| {
            let reference = payment.reference().or(seen.reference.as_ref());
            let has_other_prefix = reference.is_some_and(|it| !it.as_str().starts_with(&self.reference_prefix));
            let accounts = self.reconcile.account.as_ref().zip(seen.account.as_ref());
            let has_other_account = accounts.is_some_and(|(own, stated)| !own.eq_ignore_ascii_case(stated));
            (has_other_prefix && payment.evidence.binding.is_none())
                || (has_other_account && !payment.is_held())
                || seen.is_no_sale
                || seen.kind != Kind::Payment
                || reason_to_ignore(seen, &self.reconcile, None).is_some()
        };
        let is_history = |seen| self.took_over_at().is_some_and(|at| listed::is_history(payment, seen, at));
        said.iter().any(is_left_out) || (!said.is_empty() && said.iter().all(is_history))
    }

    async fn call<T, F>(&self, call: impl Fn() -> F) -> Result<T, LookupError>
    where
        F: Future<Output = Result<T, LookupError>>,
    {
        let host = &*self.pipeline.ports.host;
        let mut tries = 0;
        loop {
            self.wait_for_turn().await;
            tries += 1;
            match within(host, LOOKUP_TIME_MAX * 3, call()).await.unwrap_or_else(no_answer) {
                Err(error @ (LookupError::Failed(..) | LookupError::RateLimited(_))) if tries < TRIES => {
                    host.sleep(error.asked_wait().max(Duration::from_secs(tries.into()))).await;
                }
                answer => return answer,
            }
        }
    }

    async fn wait_for_turn(&self) {
        let host = &*self.pipeline.ports.host;
        let now = host.now();
        let wait = {
            let mut spent_until = self.spent_until.lock().unwrap_or_else(PoisonError::into_inner);
            *spent_until = (*spent_until).max(now) + Duration::from_secs(60) / self.reconcile.lookups_per_minute.max(1);
            spent_until.since(now + BURST)
        };
        if !wait.is_zero() {
            host.sleep(wait).await;
        }
    }
}
