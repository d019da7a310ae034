//! Storing a payment that the merchant handled before Paylatch.

use super::Pipeline;
use crate::decide::import::{self, Totals};
use crate::model::payment::Payment;
use crate::{Error, Handled, Kind, Operator, PaymentKey};

/// What an import did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Imported {
    /// The payment now counts as paid and told.
    Recorded,
    /// It already did, and is unchanged.
    Known,
}

impl Pipeline {
    /// Records a handled payment. Doing so again changes nothing.
    pub async fn import(&self, handled: &Handled, operator: &Operator) -> Result<Imported, Error> {
        self.check_account(&handled.key.provider).await?;
        let stored = self.row(&handled.key, Kind::Payment).await?.record;
        if stored.told.is_paid() {
            return self.withdraw_paid(&stored, operator).await;
        }
        let now = self.ports.host.now();
        let trusts_webhooks = self.trusts_webhooks(&handled.key.provider).await?;
        let totals = if trusts_webhooks { Totals::FromEvents } else { Totals::FromLookups };
        self.edit(&handled.key, Kind::Payment, |it| import::record(it, handled, totals, operator, now)).await?;
        Ok(Imported::Recorded)
    }

    /// Takes back what an import recorded. It is refused once anything else has happened to the payment.
    pub async fn undo_import(&self, key: &PaymentKey, operator: &Operator) -> Result<(), Error> {
        let now = self.ports.host.now();
        let has_webhooks = !self.notifications(key, &mut None).await?.is_empty();
        self.try_edit(key, Kind::Payment, |payment| import::undo(payment, has_webhooks, operator, now)).await.map(drop)
    }

    async fn withdraw_paid(&self, stored: &Payment, operator: &Operator) -> Result<Imported, Error> {
        if !import::has_paid_to_withdraw(stored) {
            return Ok(Imported::Known);
        }
        let now = self.ports.host.now();
        self.edit(&stored.key, Kind::Payment, |payment| import::withdraw_paid(payment, operator, now)).await?;
        Ok(Imported::Recorded)
    }
}
