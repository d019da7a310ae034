//! Looking a payment up on request, for the buyer's return page.

use std::time::Duration;

use super::advance::{Caller, Turn};
use super::relatives::teller_of;
use super::{Pipeline, RESERVE};
use crate::model::payment::Payment;
use crate::ports::within;
use crate::stored::Row;
use crate::{Error, Kind, PaymentKey, PaymentView, Timestamp};

/// With the reads and writes around it, the answer comes within three seconds.
const LOOKUP_TIME: Duration = Duration::from_millis(2200);
const SYNC_TIME: Duration = Duration::from_millis(2800);

impl Pipeline {
    /// Looks up and decides now. The view's `confirmed` says whether this lookup succeeded.
    ///
    /// The consumer delivers the effects. If the lookup fails nothing is written, so an id that the provider does not
    /// know leaves no work behind.
    pub async fn sync(&self, key: &PaymentKey) -> Result<PaymentView, Error> {
        let started_at = self.ports.host.now();
        self.check_account(&key.provider).await?;
        let (mut row, mut is_confirmed) = self.sync_row(key, started_at).await?;
        // The buyer's page may know the money by the id that does not tell it.
        if let Some(teller) = row.as_ref().and_then(|row| teller_of(&row.record)) {
            (row, is_confirmed) = self.sync_row(&teller, started_at).await?;
        }
        let row = row.filter(|row| row.revision.is_some() && row.record.ignored.is_none());
        let view = self.view(&row.ok_or(Error::NotFound("payment"))?.record).await?;
        Ok(PaymentView { confirmed: Some(is_confirmed), ..view })
    }

    /// Also gives whether the lookup succeeded.
    async fn sync_row(&self, key: &PaymentKey, started_at: Timestamp) -> Result<(Option<Row<Payment>>, bool), Error> {
        // A card check under the same id must not pass for the payment.
        let loaded = self.rows(key).await?.into_iter().find(|row| row.record.kind != Kind::CardCheck);
        let kind = loaded.as_ref().map_or(Kind::Payment, |row| row.record.kind);
        let deadline = started_at + LOOKUP_TIME + RESERVE;
        let turn = Turn { key, kind, notifications: &[], caller: Caller::Sync, deadline };
        let advance = async {
            let advanced = self.advance(&turn, loaded.clone()).await?;
            if advanced.is_written {
                self.follow_up(&advanced.row.record, 0).await;
            }
            self.file_all(&advanced.notifications, &advanced.row.record).await?;
            Ok((advanced.row, advanced.is_confirmed))
        };
        let left = (started_at + SYNC_TIME).since(self.ports.host.now());
        match within(&*self.ports.host, left, advance).await {
            Some(Ok((row, is_confirmed))) => Ok((Some(row), is_confirmed)),
            // Whatever was committed is due, and the page can ask again.
            None | Some(Err(Error::Contended)) => Ok((loaded, false)),
            Some(Err(error)) => Err(error),
        }
    }
}
