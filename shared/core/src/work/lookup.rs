//! Asking a provider about a payment, within the time that the caller has.

use std::time::Duration;

use super::advance::{Caller, Turn};
use super::calls::Calls;
use super::deliver::Invocation;
use super::{Pipeline, RESERVE};
use crate::decide::{LookupOutcome, absorb};
use crate::model::health::Health;
use crate::model::notification::Notification;
use crate::model::payment::Payment;
use crate::ports::{Signal, within};
use crate::{Error, Kind, Lookup, LookupError, Observation, PaymentId, PaymentKey, Question, Reconcile};

/// For one call to a provider.
pub(super) const CALL_TIME_MAX: Duration = Duration::from_secs(10);
/// For a lookup or a page that is no consumer's, which may take several calls.
pub(super) const LOOKUP_TIME_MAX: Duration = Duration::from_secs(30);
pub(super) const NO_ANSWER: &str = "no answer in time";

impl Pipeline {
    /// Looks a payment up and stores nothing, to try the credentials. `None`: the provider has no lookup set up.
    pub async fn probe(&self, key: &PaymentKey) -> Result<Option<Result<(), LookupError>>, Error> {
        let reconcile = self.reconcile(&key.provider).await?;
        let Some(lookup) = reconcile.lookup_for(Kind::Payment) else { return Ok(None) };
        let question = Question::new(&key.payment_id, self.ports.host.now());
        let answer = within(&*self.ports.host, LOOKUP_TIME_MAX, lookup.look_up(&*self.http, question)).await;
        Ok(Some(answer.unwrap_or_else(no_answer).map(drop)))
    }

    /// The rights that a provider's credentials need and lack.
    pub async fn missing_rights(&self, provider: &str) -> Result<Result<Vec<&'static str>, LookupError>, Error> {
        let reconcile = self.reconcile(provider).await?;
        let Some(lookup) = &reconcile.lookup else { return Ok(Ok(Vec::new())) };
        let call = lookup.missing_rights(&*self.http, self.ports.host.now());
        Ok(within(&*self.ports.host, LOOKUP_TIME_MAX, call).await.unwrap_or_else(no_answer))
    }

    /// Asks which payments a notification about another object concerns.
    pub(super) async fn ask_about(
        &self,
        notification: &Notification,
        lookup: &dyn Lookup,
        reconcile: &Reconcile,
        hop: u8,
        invocation: &Invocation<'_>,
    ) -> Result<Vec<(PaymentId, Observation)>, LookupError> {
        let now = self.ports.host.now();
        let (provider, waiter) = (&notification.filed_under.provider, &invocation.waiter);
        // The rest is for the payments' own lookups, and for the shop.
        let until = now + (invocation.deadline - RESERVE).since(now) / 2;
        let calls = Calls { pipeline: self, provider, waiter, until, has_begun: false.into() };
        let answer =
            self.ask_in_turn(&calls, reconcile, hop > 0, lookup.follow(&calls, notification.stored(), now)).await;
        if let Some(Err(error)) = &answer {
            self.ports.monitor.record(Some(&notification.filed_under), Signal::LookupFailed(&error.to_string()));
        }
        answer.unwrap_or(Err(LookupError::RateLimited(None)))
    }

    /// `None`: it is a retry, and has to wait its turn because the provider is in trouble.
    pub(super) async fn look_up(
        &self,
        payment: &Payment,
        reconcile: &Reconcile,
        turn: &Turn<'_>,
    ) -> Option<LookupOutcome> {
        let said: Vec<_> = turn.notifications.iter().filter_map(|pending| pending.read.says.as_ref().ok()).collect();
        if payment.is_anonymous || reconcile.trusts(payment.kind) || is_only_unfollowed(payment, &said) {
            return Some(LookupOutcome::Trusted);
        }
        let Some(lookup) = reconcile.lookup_for(payment.kind) else {
            return Some(LookupOutcome::NotConfigured);
        };
        let now = self.ports.host.now();
        let time_left = (turn.deadline - RESERVE).since(now);
        let ids = payment.evidence.about.ids.with(&said);
        let known = absorb::known_with(payment, &said, &ids, reconcile.took_over.moment(now));
        let question = Question { id: &payment.key.payment_id, kind: payment.kind, now, known };
        let answer = match turn.caller {
            Caller::Sync => {
                let limit = time_left.min(LOOKUP_TIME_MAX);
                within(&*self.ports.host, limit, lookup.look_up(&*self.http, question)).await.unwrap_or_else(no_answer)
            }
            Caller::Consumer { waiter, .. } => {
                // A lookup that takes all the time leaves its effects to the next invocation.
                let (provider, until) = (&payment.key.provider, turn.deadline - RESERVE);
                let calls = Calls { pipeline: self, provider, waiter, until, has_begun: false.into() };
                let is_retry = turn.notifications.is_empty() && payment.schedule.retries > 0;
                self.ask_in_turn(&calls, reconcile, is_retry, lookup.look_up(&calls, question)).await?
            }
        };
        Some(match answer {
            Ok(found) => LookupOutcome::Found(Box::new(found)),
            Err(error) => {
                self.ports.monitor.record(Some(&payment.key), Signal::LookupFailed(&error.to_string()));
                LookupOutcome::Failed(error)
            }
        })
    }

    /// A fresh webhook is looked up at once. A retry has to fit in the budget of a provider that is in trouble.
    async fn ask_in_turn<T>(
        &self,
        calls: &Calls<'_>,
        reconcile: &Reconcile,
        is_retry: bool,
        ask: impl Future<Output = Result<T, LookupError>>,
    ) -> Option<Result<T, LookupError>> {
        let Calls { provider, waiter, .. } = *calls;
        let may_go = |health: &mut Health, now| {
            health.let_try_again(&waiter.lease, now) && health.let_look_up(reconcile.lookups_per_minute, now)
        };
        if is_retry && !self.ask_leave(provider, waiter, may_go).await {
            return None;
        }
        let answer = ask.await;
        match &answer {
            Err(LookupError::RateLimited(_)) => {}
            Err(LookupError::Failed(..) | LookupError::Denied(_) | LookupError::NoRight(_)) => {
                self.note(provider, Health::note_failure).await
            }
            _ if is_retry => self.note(provider, Health::note_answer).await,
            _ => {}
        }
        Some(answer)
    }
}

/// An id from a product that is not followed may be found by the lookup all the same, and pass for an ordinary sale.
fn is_only_unfollowed(payment: &Payment, said: &[&Observation]) -> bool {
    let has_any = payment.evidence.claims.not_followed.is_some() || !said.is_empty();
    has_any && payment.evidence.is_empty() && said.iter().all(|seen| seen.not_followed.is_some())
}

pub(super) fn no_answer<T>() -> Result<T, LookupError> {
    Err(LookupError::Failed(NO_ANSWER.to_owned(), None))
}
