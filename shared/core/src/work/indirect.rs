//! Notifications about something other than a payment, such as an invoice or a chargeback. The provider is asked
//! which payments they concern, and each of those takes the news in as if a webhook of its own had brought it.

use std::time::Duration;

use super::Pipeline;
use super::deliver::Invocation;
use super::inbox::{PendingNotification, reason_to_ignore};
use crate::model::notification::{Notification, State};
use crate::stored::{Pointer, Record, Row};
use crate::{Error, Kind, LookupError, Observation};

/// A provider that does not show an object after this long is not merely lagging.
const PATIENCE: Duration = Duration::from_secs(600);
const PAYMENTS_MAX: usize = 100;

impl Pipeline {
    /// What the notification has to say to each payment. With nothing, it has been dealt with or will come again.
    pub(super) async fn follow(
        &self,
        row: &Row<Notification>,
        hop: u8,
        invocation: &Invocation<'_>,
    ) -> Result<Vec<PendingNotification>, Error> {
        let reconcile = self.reconcile(&row.record.filed_under.provider).await?;
        let Some(lookup) = &reconcile.lookup else {
            return self.ignore(row.clone(), "needs_a_lookup").await.map(|()| Vec::new());
        };
        let claims = match self.ask_about(&row.record, &**lookup, &reconcile, hop, invocation).await {
            Ok(claims) => claims,
            Err(LookupError::NotFollowed) => {
                let seen = Observation { not_followed: Some(row.record.event.clone()), ..Observation::default() };
                return Ok(vec![PendingNotification::claiming(row, row.record.filed_under.payment_id.clone(), seen)]);
            }
            Err(error) => {
                if matches!(error, LookupError::RateLimited(_)) {
                    invocation.waiter.line_up(&row.record.filed_under.provider, row.record.key(), hop);
                }
                return self.try_again_or_hold(row, &error, hop).await;
            }
        };
        let also = self.also().await;
        let mut reason = "no_payment";
        let mut pending = Vec::new();
        for (id, seen) in claims.into_iter().take(PAYMENTS_MAX) {
            match reason_to_ignore(&seen, &reconcile, also.as_deref()) {
                Some(its_reason) => reason = its_reason,
                None => pending
                    .push(PendingNotification { is_indirect: true, ..PendingNotification::claiming(row, id, seen) }),
            }
        }
        if pending.is_empty() {
            self.ignore(row.clone(), reason).await?;
        }
        Ok(pending)
    }

    /// Call it only after every payment that it concerns has been committed.
    pub(super) async fn file_indirect(&self, mut row: Row<Notification>) -> Result<(), Error> {
        row.record.state = State::Applied(self.expiry(&row.record).await?);
        self.erase_if_asked(&mut row.record).await?;
        self.ports.save(&mut row).await.map(drop)
    }

    /// It stays pending, so the sweeper brings it back once the chain of messages has ended.
    async fn try_again_or_hold(
        &self,
        row: &Row<Notification>,
        error: &LookupError,
        hop: u8,
    ) -> Result<Vec<PendingNotification>, Error> {
        let timing = self.timing().await?;
        let patience = match error {
            LookupError::Unreadable(_) => Duration::ZERO,
            LookupError::NotFound | LookupError::Denied(_) => PATIENCE.min(timing.hold_after()),
            _ => timing.hold_after(),
        };
        // Otherwise an operator's retry would be held again as soon as it had to wait its turn.
        let is_put_off = matches!(error, LookupError::RateLimited(_));
        if !is_put_off && self.ports.host.now() >= row.record.received_at + patience {
            let why = format!("the payment of this {} cannot be found: {error}", row.record.event);
            return Ok(vec![PendingNotification::unreadable(row, Kind::Payment, why)]);
        }
        let wait = timing.retry(hop.into(), self.ports.host.random()).max(error.asked_wait());
        self.ports.prompt(Pointer::follow(row.record.key(), hop, wait).as_slice()).await;
        Ok(Vec::new())
    }
}
