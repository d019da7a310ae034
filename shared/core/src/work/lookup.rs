//! Asking a provider about a payment, within the time that the caller has.

use std::time::Duration;

use super::advance::{Caller, Turn};
use super::deliver::Invocation;
use super::isolation::Waiter;
use super::{Pipeline, RESERVE};
use crate::decide::{LookupOutcome, absorb};
use crate::model::health::Health;
use crate::model::notification::Notification;
use crate::model::payment::Payment;
use crate::ports::{Signal, within};
use crate::{Error, Kind, Lookup, LookupError, Observation, PaymentId, PaymentKey, Question, Reconcile, Timestamp};

pub(super) const LOOKUP_TIME_MAX: Duration = Duration::from_secs(10);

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
        let errand = Errand {
            provider: &notification.filed_under.provider,
            lookups_per_minute: reconcile.lookups_per_minute,
            is_retry: hop > 0,
            // The rest is for the payments' own lookups, and for the shop.
            limit: ((invocation.deadline - RESERVE).since(now) / 3).min(LOOKUP_TIME_MAX),
            waiter: &invocation.waiter,
        };
        let answer = self.ask_in_turn(lookup.follow(&*self.http, notification.stored(), now), &errand).await;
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
        let dispute_ids = payment.evidence.about.dispute_ids_with(&said);
        let known = absorb::known_with(payment, &said, &dispute_ids, reconcile.took_over.moment(now));
        let question = Question { id: &payment.key.payment_id, kind: payment.kind, now, known };
        let answer = match turn.caller {
            Caller::Sync => {
                let limit = time_left.min(LOOKUP_TIME_MAX);
                within(&*self.ports.host, limit, lookup.look_up(&*self.http, question)).await.unwrap_or_else(no_answer)
            }
            Caller::Consumer { waiter, .. } => {
                let errand = Errand {
                    provider: &payment.key.provider,
                    lookups_per_minute: reconcile.lookups_per_minute,
                    is_retry: turn.notifications.is_empty() && payment.schedule.retries > 0,
                    // The other half is for the shop.
                    limit: (time_left / 2).min(LOOKUP_TIME_MAX),
                    waiter,
                };
                self.ask_in_turn(lookup.look_up(&*self.http, question), &errand).await?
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

    async fn ask_in_turn<T>(
        &self,
        call: impl Future<Output = Result<T, LookupError>>,
        errand: &Errand<'_>,
    ) -> Option<Result<T, LookupError>> {
        let Errand { provider, waiter, .. } = *errand;
        let is_paced = errand.is_retry || self.experience.was_rate_limited_by(provider, self.ports.host.now());
        if is_paced && !self.ask_leave(provider, waiter, |health, now| errand.may_go(health, now)).await {
            // A webhook is still taken in. Its lookup is the first of its retries.
            return (!errand.is_retry).then_some(Err(LookupError::RateLimited(None)));
        }
        let Some(answer) = self.call(provider, errand.limit, waiter, call).await else { return Some(no_answer()) };
        match &answer {
            Err(error @ LookupError::RateLimited(_)) => {
                self.experience.note_rate_limit(provider, self.ports.host.now());
                self.note(provider, |health, now| health.note_rate_limit(error.asked_wait(), now)).await;
            }
            Err(LookupError::Failed(..) | LookupError::Denied(_) | LookupError::NoRight(_)) => {
                self.note(provider, Health::note_failure).await
            }
            _ if is_paced => self.note(provider, Health::note_answer).await,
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

/// One lookup that a consumer wants to make.
struct Errand<'a> {
    provider: &'a str,
    lookups_per_minute: u32,
    is_retry: bool,
    limit: Duration,
    waiter: &'a Waiter,
}

impl Errand<'_> {
    /// A fresh webhook is looked up at once, unless the provider itself has asked for fewer calls.
    fn may_go(&self, health: &mut Health, now: Timestamp) -> bool {
        if self.is_retry {
            health.let_try_again(&self.waiter.lease, now) && health.let_look_up(self.lookups_per_minute, now)
        } else {
            !health.is_rate_limited(now) || health.let_look_up(self.lookups_per_minute, now)
        }
    }
}

pub(super) fn no_answer<T>() -> Result<T, LookupError> {
    Err(LookupError::Failed("no answer in time".to_owned(), None))
}
