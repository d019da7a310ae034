//! Sending a payment's effects, one at a time, under its lease.
//!
//! The holder sends only from a row that it has just written. A crash between sending and recording sends the same
//! effect again once the lease ends, which is why a shop must record effect ids.

use super::isolation::{SHOP, Waiter};
use super::{Pipeline, RESERVE};
use crate::decide::delivery::{self, Attempt, NO_ANSWER, Outcome};
use crate::model::health::{Health, SlowCall};
use crate::model::outbox_entry::OutboxEntry;
use crate::model::payment::Payment;
use crate::ports::{DeliveryError, Effects, Signal};
use crate::settings::{EffectsSettings, Timing};
use crate::stored::{ROUNDS_MAX, Record, Row};
use crate::{Error, HoldReason, Timestamp};

/// One run of the consumer.
pub(super) struct Invocation<'a> {
    pub(super) effects: &'a dyn Effects,
    pub(super) waiter: Waiter,
    pub(super) started_at: Timestamp,
    pub(super) deadline: Timestamp,
}

impl Pipeline {
    /// Sends until the outbox is empty, an effect fails, or the time or the lease is gone.
    pub(super) async fn deliver(&self, row: &mut Row<Payment>, invocation: &Invocation<'_>) -> Result<(), Error> {
        let holder = &invocation.waiter.lease.holder;
        while row.record.outbox.is_leased_to(holder) {
            let Some(sent) = row.record.outbox.sendable().cloned() else { break };
            let settings = self.effects_settings().await?;
            let timing = self.timing().await?;
            let outcome = self.send(&row.record, &sent, &settings, invocation).await;
            let attempt = Attempt {
                sent: &sent,
                holder,
                outcome,
                ended_at: self.ports.host.now(),
                chance: self.ports.host.random(),
            };
            self.record_attempt(row, &attempt, &timing).await?;
        }
        Ok(())
    }

    async fn send(
        &self,
        payment: &Payment,
        entry: &OutboxEntry,
        settings: &EffectsSettings,
        invocation: &Invocation<'_>,
    ) -> Outcome {
        if settings.paused {
            return Outcome::Paused;
        }
        let end = invocation.deadline - RESERVE;
        let time_left = end.since(self.ports.host.now());
        // Cutting a healthy shop short would only cause a repeat. A fresh invocation has the time.
        if time_left < settings.timeout.min(end.since(invocation.started_at) / 3) || time_left.is_zero() {
            return Outcome::OutOfTime;
        }
        let waiter = &invocation.waiter;
        let may_hang = payment.outbox.went_unanswered();
        if may_hang && !self.ask_leave(SHOP, waiter, |health, now| health.let_try_again(&waiter.lease, now)).await {
            return Outcome::Postponed;
        }
        let effect = entry.body(&payment.key);
        let limit = time_left.min(settings.timeout);
        let Ok(answer) = self.call((SHOP, SlowCall::Effect), limit, waiter, invocation.effects.deliver(&effect)).await
        else {
            self.ports.monitor.record(Some(&payment.key), Signal::DeliveryFailed(effect.effect_type, NO_ANSWER));
            return Outcome::Unanswered;
        };
        if may_hang {
            self.note(SHOP, Health::note_answer).await;
        }
        let signal = match &answer {
            Ok(_) => Signal::Delivered(effect.effect_type, &effect.id),
            Err(DeliveryError::Refused(_)) => Signal::Held(HoldReason::Refused),
            Err(DeliveryError::Failed { cause, .. }) => Signal::DeliveryFailed(effect.effect_type, cause),
        };
        self.ports.monitor.record(Some(&payment.key), signal);
        answer.map_or_else(Outcome::NotAcknowledged, Outcome::Acknowledged)
    }

    async fn record_attempt(
        &self,
        row: &mut Row<Payment>,
        attempt: &Attempt<'_>,
        timing: &Timing,
    ) -> Result<(), Error> {
        for _ in 0..ROUNDS_MAX {
            delivery::record(&mut row.record, attempt, timing);
            if self.commit(row).await? {
                return Ok(());
            }
            *row = self.ports.load(&row.record.key()).await?.ok_or(Error::NotFound("payment"))?;
        }
        Err(Error::Contended)
    }
}
