//! Writing a payment or an order, on condition that nobody else has since it was read.

use std::time::Duration;

use super::allotment::Afterwards;
use super::{Pipeline, ProviderKeys};
use crate::model::order::Order;
use crate::model::payment::Payment;
use crate::stored::{Archived, FORMAT, Pointer, ROUNDS_MAX, Record, Row, keys};
use crate::{Error, Kind, PaymentKey, Reference};

/// About how long a consumer takes to finish a turn that it has begun.
const TURN_TIME: Duration = Duration::from_millis(200);

impl Pipeline {
    /// Edits a payment, which is created if need be, and prompts the consumer for whatever that made due.
    pub(super) async fn try_edit(
        &self,
        key: &PaymentKey,
        kind: Kind,
        edit: impl Fn(&mut Payment) -> Result<(), Error>,
    ) -> Result<Payment, Error> {
        let (payment, is_changed) = Box::pin(self.edit_quietly(key, kind, edit)).await?;
        if is_changed {
            self.follow_up(&payment, 0).await;
        }
        Ok(payment)
    }

    /// The same with no prompt. Also gives whether anything changed.
    pub(super) async fn edit_quietly(
        &self,
        key: &PaymentKey,
        kind: Kind,
        edit: impl Fn(&mut Payment) -> Result<(), Error>,
    ) -> Result<(Payment, bool), Error> {
        for _ in 0..ROUNDS_MAX {
            let mut row = self.row_for_writing(key, kind).await?;
            if row.record.allotment.due.is_some() {
                // Finishing a turn takes the account's settings, and those are stored with its key.
                if self.keys == ProviderKeys::Withheld {
                    self.ports.host.sleep(TURN_TIME).await;
                } else if Box::pin(self.finish_turn(&mut row, Afterwards::Decide)).await? {
                    self.follow_up(&row.record, 0).await;
                }
                continue;
            }
            let before = row.record.clone();
            edit(&mut row.record)?;
            if row.record == before {
                return Ok((before, false));
            }
            if self.commit(&mut row).await? {
                // On a conflict, whoever wrote the payment meanwhile has finished the turn or left it due.
                if row.record.allotment.due.is_some() {
                    Box::pin(self.finish_turn(&mut row, Afterwards::Rest)).await?;
                }
                return Ok((row.record, true));
            }
        }
        Err(Error::Contended)
    }

    /// Has a payment decided again. It is created if need be, so a worker that decided on older news loses its commit.
    pub(super) async fn wake(&self, key: &PaymentKey, kind: Kind) -> Result<(), Error> {
        for _ in 0..ROUNDS_MAX {
            let mut row = self.row_for_writing(key, kind).await?;
            row.record.wake(self.ports.host.now());
            if self.commit(&mut row).await? {
                self.follow_up(&row.record, 0).await;
                return Ok(());
            }
        }
        Err(Error::Contended)
    }

    async fn row_for_writing(&self, key: &PaymentKey, kind: Kind) -> Result<Row<Payment>, Error> {
        match self.ports.load(&keys::payment(key, kind)).await? {
            Some(row) => Ok(row),
            None => self.row(key, kind).await,
        }
    }

    pub(super) async fn edit(&self, key: &PaymentKey, kind: Kind, edit: impl Fn(&mut Payment)) -> Result<(), Error> {
        let infallible = |payment: &mut Payment| {
            edit(payment);
            Ok(())
        };
        self.try_edit(key, kind, infallible).await.map(drop)
    }

    /// Edits an order, which is created if need be. `loaded` saves the first read, if the edit is sure to write.
    pub(super) async fn edit_order<R>(
        &self,
        reference: &Reference,
        mut loaded: Option<Row<Order>>,
        edit: impl Fn(&mut Order) -> Result<R, Error>,
    ) -> Result<(Row<Order>, R), Error> {
        for _ in 0..ROUNDS_MAX {
            let (mut row, must_save) = match loaded.take() {
                Some(row) => (row, false),
                None => self.order_row(reference).await?,
            };
            let before = row.record.clone();
            let outcome = edit(&mut row.record)?;
            if (row.record == before && !must_save) || self.ports.save(&mut row).await? {
                return Ok((row, outcome));
            }
        }
        Err(Error::Contended)
    }

    /// Also gives whether it was made from an earlier format. An effect may quote its version only once that is stored.
    pub(super) async fn order_row(&self, reference: &Reference) -> Result<(Row<Order>, bool), Error> {
        Ok(match self.ports.store.get(&keys::order(reference)).await? {
            Some(item) if item.version < FORMAT => (self.ports.upgrade_order(&item).await?, true),
            Some(item) => (Row::decode(&item)?, false),
            None => (Row::new(Order::new(reference.clone())), false),
        })
    }

    /// Writes a payment, after marking it and moving its oldest settled effects to items of their own. `false` means
    /// reload.
    pub(super) async fn commit(&self, row: &mut Row<Payment>) -> Result<bool, Error> {
        Box::pin(self.mark(&mut row.record)).await?;
        for entry in row.record.outbox.take_overflow() {
            self.ports.overwrite(Archived { payment: row.record.key.clone(), kind: row.record.kind, entry }).await?;
        }
        self.ports.save(row).await
    }

    /// Sends a message for the payment's next retry or delivery. Rechecks and long waits are left to the sweeper.
    pub(super) async fn follow_up(&self, payment: &Payment, hop: u8) {
        let now = self.ports.host.now();
        let deliver_at = payment.outbox.due().filter(|_| !payment.outbox.is_leased(now));
        let next = payment.schedule.retry_at().into_iter().chain(deliver_at).min();
        let message = next.and_then(|at| Pointer::follow(payment.key(), hop, at.since(now)));
        self.ports.prompt(message.as_slice()).await;
    }
}
