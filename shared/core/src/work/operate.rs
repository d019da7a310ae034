//! Operators' actions. Each is one write to the payment, and the consumer does the rest.

use super::{Pipeline, ProviderKeys};
use crate::decide::operator;
use crate::model::notification::Notification;
use crate::model::outbox_entry::OutboxEntry;
use crate::model::payment::Payment;
use crate::{Error, Operator, PaymentKey, PaymentView, Timestamp};

type Action = fn(&mut Payment, &Operator, Timestamp) -> Result<(), Error>;

impl Pipeline {
    /// Sends a refused or failing effect again now, reads whatever was unreadable or ignored under this id again, and
    /// decides again. It takes back no dismissal.
    pub async fn retry(&self, key: &PaymentKey, operator: &Operator) -> Result<PaymentView, Error> {
        let ignored = self.find_notifications(key, usize::MAX, Notification::is_ignored).await?;
        let view = match (self.act(key, operator, operator::retry).await, ignored.first()) {
            (Err(Error::NotFound(_)), Some(row)) => {
                operator.check_hold(None)?;
                PaymentView { ignored: None, ..PaymentView::of_ignored(&row.record) }
            }
            (outcome, _) => outcome?,
        };
        for row in ignored {
            self.reopen(row).await?;
        }
        Ok(view)
    }

    /// Has the payment looked up again, and then accepted despite the hold that it has now. Any other hold still
    /// stops it.
    pub async fn release(&self, key: &PaymentKey, operator: &Operator) -> Result<PaymentView, Error> {
        self.act(key, operator, operator::release).await
    }

    /// Closes the hold, and tells the shop nothing of what it withheld.
    pub async fn dismiss(&self, key: &PaymentKey, operator: &Operator) -> Result<PaymentView, Error> {
        self.act(key, operator, operator::dismiss).await
    }

    /// Takes back the payment's dismissals. Their holds open again, and a refused effect is sent again.
    pub async fn undismiss(&self, key: &PaymentKey, operator: &Operator) -> Result<PaymentView, Error> {
        self.act(key, operator, operator::undismiss).await
    }

    /// A [`sync`](Self::sync) that the timeline records, with who asked for it and why.
    pub async fn sync_by(&self, key: &PaymentKey, operator: &Operator) -> Result<PaymentView, Error> {
        let confirmed = match self.keys {
            ProviderKeys::Readable => self.sync(key).await?.confirmed,
            ProviderKeys::Withheld => match self.sync_through_consumer(key).await {
                Err(error @ Error::Unavailable(_)) => {
                    // The consumer may still get to it.
                    self.act(key, operator, operator::note_sync).await.ok();
                    return Err(error);
                }
                outcome => Some(outcome?),
            },
        };
        Ok(PaymentView { confirmed, ..self.act(key, operator, operator::note_sync).await? })
    }

    /// Gives up on an effect that the shop has not taken, so that the payment's next can go.
    pub async fn skip(&self, key: &PaymentKey, effect_id: &str, operator: &Operator) -> Result<PaymentView, Error> {
        let (owner, entry) = self.find_effect(key, Some(effect_id)).await?;
        let now = self.ports.host.now();
        let skip = |payment: &mut Payment| operator::skip(payment, entry.sequence, operator, now);
        self.view(&self.try_edit(&owner.key, owner.kind, skip).await?).await
    }

    /// Sends a settled effect again, with the same id and body: the one named, or else the payment's last.
    pub async fn redeliver(
        &self,
        key: &PaymentKey,
        effect_id: Option<&str>,
        operator: &Operator,
    ) -> Result<PaymentView, Error> {
        let (owner, entry) = self.find_effect(key, effect_id).await?;
        let now = self.ports.host.now();
        let redeliver = |payment: &mut Payment| operator::redeliver(payment, &entry, operator, now);
        self.view(&self.try_edit(&owner.key, owner.kind, redeliver).await?).await
    }

    /// Sends every effect that the shop has acknowledged again, in order, each with the same id and body. That rebuilds
    /// the payment in a shop that was restored from a backup.
    pub async fn redeliver_all(&self, key: &PaymentKey, operator: &Operator) -> Result<PaymentView, Error> {
        let mut view = Err(Error::NotFound("effect"));
        for row in self.telling_rows(key).await? {
            let effects = self.effects(&row.record).await?;
            if effects.is_empty() {
                continue;
            }
            let now = self.ports.host.now();
            let redeliver = |payment: &mut Payment| operator::redeliver_all(payment, &effects, operator, now);
            let payment = self.try_edit(&row.record.key, row.record.kind, redeliver).await?;
            view = view.or(Ok(self.view(&payment).await?));
        }
        view
    }

    /// The effect with this id, or else the last.
    async fn find_effect(&self, key: &PaymentKey, effect_id: Option<&str>) -> Result<(Payment, OutboxEntry), Error> {
        for row in self.telling_rows(key).await? {
            let mut effects = self.effects(&row.record).await?.into_iter();
            if let Some(entry) = effects.rfind(|entry| effect_id.is_none_or(|id| id == entry.id)) {
                return Ok((row.record, entry));
            }
        }
        Err(Error::NotFound("effect"))
    }

    /// Acts on the row under this id that is held, or else on the first.
    async fn act(&self, key: &PaymentKey, operator: &Operator, action: Action) -> Result<PaymentView, Error> {
        let rows = self.telling_rows(key).await?;
        let row = rows.iter().find(|row| row.record.is_held()).or(rows.first()).ok_or(Error::NotFound("payment"))?;
        let now = self.ports.host.now();
        let payment = self.try_edit(&row.record.key, row.record.kind, |payment| action(payment, operator, now)).await?;
        self.view(&payment).await
    }
}
