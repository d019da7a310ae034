//! Registering orders and binding payments to them. Both are safe to repeat, and a repeat finishes what a failed call
//! began.

use futures::future::try_join_all;

use super::Pipeline;
use crate::decide::{binding, registration};
use crate::model::order::{Order, Place};
use crate::model::payment::Payment;
use crate::stored::keys;
use crate::{Binding, Error, Kind, OrderView, PaymentKey, PaymentView, Reference, Terms, provider_of};

impl Pipeline {
    /// Sets what a payment with this reference must match, and has those that wait on it decided again. If it is
    /// `partial`, every payment of it is a share.
    pub async fn register(&self, reference: &Reference, terms: &Terms, partial: bool) -> Result<OrderView, Error> {
        let now = self.ports.host.now();
        let (order, ()) =
            self.edit_order(reference, None, |order| registration::register(order, terms, partial, now)).await?;
        self.wake_all(registration::undecided(&order.record)).await?;
        self.order_view(&order.record).await
    }

    /// Ties a payment to an order, and watches it even if no webhook comes.
    pub async fn bind(&self, key: &PaymentKey, kind: Kind, binding: &Binding) -> Result<PaymentView, Error> {
        self.check_account(&key.provider).await?;
        let now = self.ports.host.now();
        let former = self.load_order(self.row(key, kind).await?.record.reference()).await?;
        let orders = binding::Orders { former, new: self.load_order(Some(&binding.reference)).await? };
        let payment = self.try_edit(key, kind, |payment| binding::bind(payment, binding, &orders, now)).await?;
        let provider = provider_of(&key.provider, &self.providers);
        if kind == Kind::Subscription || provider.is_some_and(|provider| provider.is_alias(&key.payment_id)) {
            // The payments that a subscription or a checkout makes take their reference from it.
            self.name_parent(key, |parent| parent.reference = Some(binding.reference.clone())).await?;
        }
        // Its own decision takes it there too, and the shop may read the order before that.
        self.edit_order(&binding.reference, None, |order| Ok(order.admit(key, kind))).await?;
        self.view(&payment).await
    }

    /// The order, if it is registered, and the payments and subscriptions with its reference.
    pub async fn order(&self, reference: &Reference) -> Result<OrderView, Error> {
        self.order_view(&self.load_order(Some(reference)).await?.ok_or(Error::NotFound("order"))?).await
    }

    pub(super) async fn load_order(&self, reference: Option<&Reference>) -> Result<Option<Order>, Error> {
        let Some(reference) = reference else { return Ok(None) };
        let (row, _) = self.order_row(reference).await?;
        Ok(row.revision.map(|_| row.record))
    }

    pub(super) async fn members_of(&self, order: &Order) -> Result<Vec<Payment>, Error> {
        let present = order.members.iter().filter(|member| member.place != Place::Left);
        let keys: Vec<_> = present.map(|member| keys::payment(&member.key, member.kind)).collect();
        let rows = try_join_all(keys.iter().map(|key| self.ports.load::<Payment>(key))).await?;
        // One that has just been bound elsewhere leaves in its next decision.
        Ok(rows
            .into_iter()
            .flatten()
            .map(|row| row.record)
            .filter(|it| it.reference() == Some(&order.reference))
            .collect())
    }

    async fn order_view(&self, order: &Order) -> Result<OrderView, Error> {
        let members = self.members_of(order).await?;
        Ok(OrderView::of(order, try_join_all(members.iter().map(|member| self.view(member))).await?))
    }
}
