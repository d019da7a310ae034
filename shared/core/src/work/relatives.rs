//! Loading and storing what a payment shares with others at its provider. Each write here comes before the payment's
//! own commit and can be repeated, so a crash in between only decides again.

use futures::future::{join_all, try_join_all};

use super::Pipeline;
use crate::decide::absorb::subscription;
use crate::decide::next_due::may_end_a_wait;
use crate::decide::{DecisionInput, relatives};
use crate::model::parent::{Parent, Teller};
use crate::model::payment::Payment;
use crate::settings::Topic;
use crate::stored::keys;
use crate::{Error, Kind, PaymentId, PaymentKey, Purchase, Twin};

impl Pipeline {
    pub(super) async fn meet_relatives(
        &self,
        payment: &mut Payment,
        before: &Payment,
        input: &DecisionInput<'_>,
    ) -> Result<(), Error> {
        // While the sources disagree, the lookup may be about another payment altogether.
        let found = input.found().filter(|_| payment.evidence.mismatch.is_none());
        if let Some(twin) = found.and_then(|found| found.twin.as_ref()) {
            self.choose_teller(payment, twin).await?;
        }
        if payment.evidence.labels.counted_as.is_some() {
            return self.pass_to_teller(payment, before, input).await;
        }
        if let Some(purchase) = found.and_then(|found| found.purchase.as_ref()) {
            self.join_purchase(payment, purchase).await?;
        }
        if let Some(checkout) = payment.evidence.labels.checkout.clone().filter(|_| payment.reference().is_none()) {
            self.meet_parent(payment, &checkout, input, relatives::inherit_reference).await?;
        }
        if let Some(id) = relatives::subscription_of(payment).filter(|_| relatives::needs_its_subscription(payment)) {
            self.meet_parent(payment, &id, input, relatives::meet_subscription).await?;
        }
        Ok(())
    }

    pub(super) async fn inform_subscription(
        &self,
        payment: &Payment,
        before: &Payment,
        input: &DecisionInput<'_>,
    ) -> Result<(), Error> {
        let news = relatives::news_for_subscription(before, payment);
        let Some((id, news)) = relatives::subscription_of(payment).zip(news) else { return Ok(()) };
        if payment.ignored.is_some() || input.leaves_out(Topic::Subscriptions) {
            return Ok(());
        }
        let hear = |record: &mut Payment| subscription::hear_from_payment(record, payment, news, input.now);
        self.edit(&beside(payment, &id), Kind::Subscription, hear).await
    }

    /// Gives a checkout or a subscription its reference, and has those that wait for it decided again.
    pub(super) async fn name_parent(&self, key: &PaymentKey, name: impl Fn(&mut Parent)) -> Result<(), Error> {
        let (parent, ()) = self.edit_parent(key, name).await?;
        let now = self.ports.host.now();
        let wake = async |(id, kind): &(PaymentId, Kind)| {
            let member = PaymentKey::new(&key.provider, id.clone());
            let wake_if_nameless = |payment: &mut Payment| {
                if payment.reference().is_none() {
                    payment.wake(now);
                }
            };
            self.edit(&member, *kind, wake_if_nameless).await
        };
        join_all(parent.waiting.iter().map(wake)).await.into_iter().collect()
    }

    async fn meet_parent(
        &self,
        payment: &mut Payment,
        id: &PaymentId,
        input: &DecisionInput<'_>,
        meet: fn(&mut Payment, &mut Parent),
    ) -> Result<(), Error> {
        let key = beside(payment, id);
        let meet_afresh = |parent: &mut Parent| {
            let mut met = payment.clone();
            meet(&mut met, parent);
            met
        };
        // The notification with the reference may be stored, and its message lost.
        if payment.reference().is_none()
            && may_end_a_wait(payment, input)
            && let Some(reference) = self.overlooked_reference(&key).await?
        {
            self.edit_parent(&key, |parent| parent.name(&reference)).await?;
        }
        (_, *payment) = self.edit_parent(&key, meet_afresh).await?;
        Ok(())
    }

    async fn join_purchase(&self, payment: &mut Payment, purchase: &Purchase) -> Result<(), Error> {
        let Some(id) = purchase.id.parse().ok().filter(|_| !payment.told.is_paid()) else { return Ok(()) };
        let join = |parent: &mut Parent| {
            let mut joined = payment.clone();
            relatives::join_purchase(&mut joined, purchase, parent);
            joined
        };
        (_, *payment) = self.edit_parent(&beside(payment, &id), join).await?;
        Ok(())
    }

    /// The provider's order tells the money, unless a payment of it got there first.
    async fn choose_teller(&self, payment: &mut Payment, twin: &Twin) -> Result<(), Error> {
        let (order, proposal) = match twin {
            Twin::OrderOf(payments) => return self.choose_teller_as_order(payment, payments).await,
            Twin::PaymentOf(order) if !relatives::has_been_told(payment) => (order, Teller::Order),
            Twin::PaymentOf(order) | Twin::PaymentOfUnseen(order) => (order, Teller::Payments),
        };
        let propose = |parent: &mut Parent| {
            parent.add_waiting(&payment.key.payment_id, Kind::Payment);
            parent.propose_teller(proposal)
        };
        let (_, teller) = self.edit_parent(&beside(payment, order), propose).await?;
        if teller == Teller::Order && !relatives::has_been_told(payment) {
            relatives::count_as(payment, order, self.ports.host.now());
        }
        Ok(())
    }

    async fn choose_teller_as_order(&self, order: &mut Payment, payments: &[PaymentId]) -> Result<(), Error> {
        let now = self.ports.host.now();
        let propose = |parent: &mut Parent| {
            payments.iter().for_each(|id| parent.add_waiting(id, Kind::Payment));
            parent.propose_teller(Teller::Order)
        };
        let (mut parent, mut teller) = self.edit_parent(&order.key, propose).await?;
        if teller == Teller::Order && !self.silence(order, payments).await? && !relatives::has_been_told(order) {
            (parent, ()) = self.edit_parent(&order.key, |parent| parent.teller = Some(Teller::Payments)).await?;
            teller = Teller::Payments;
        }
        if let Some((first, _)) = parent.waiting.first().filter(|_| teller == Teller::Payments) {
            relatives::count_as(order, first, now);
        }
        Ok(())
    }

    /// A payment need not name its order, so the order marks it. Gives whether none of them has been told already.
    async fn silence(&self, order: &mut Payment, payments: &[PaymentId]) -> Result<bool, Error> {
        let now = self.ports.host.now();
        let teller = order.key.payment_id.clone();
        let mark = |payment: &mut Payment| {
            if relatives::has_been_told(payment) {
                return Err(relatives::ALREADY_TOLD);
            }
            relatives::silence(payment, &teller, now);
            Ok(())
        };
        for id in payments {
            match self.try_edit(&beside(order, id), Kind::Payment, mark).await {
                Err(Error::Conflict(_)) => return Ok(false),
                outcome => relatives::adopt_binding(order, &outcome?, now),
            }
        }
        Ok(true)
    }

    /// News and a binding may come under either id.
    async fn pass_to_teller(&self, twin: &Payment, before: &Payment, input: &DecisionInput<'_>) -> Result<(), Error> {
        let is_new = before.evidence.labels.counted_as.is_none();
        if !is_new && input.notifications.is_empty() && twin.evidence.binding.is_none() {
            return Ok(());
        }
        // An order that leaves the telling to its payments has them all in its item.
        let parent = self.ports.load::<Parent>(&keys::parent(&twin.key)).await?;
        let tellers: Vec<_> = match parent.filter(|parent| parent.record.teller == Some(Teller::Payments)) {
            Some(parent) => parent.record.waiting.iter().map(|(id, _)| beside(twin, id)).collect(),
            None => teller_of(twin).into_iter().collect(),
        };
        let hear = |teller: &mut Payment| relatives::hear_from_twin(teller, twin, input);
        try_join_all(tellers.iter().map(|teller| self.edit(teller, Kind::Payment, hear))).await.map(drop)
    }

    async fn edit_parent<R>(&self, key: &PaymentKey, edit: impl Fn(&mut Parent) -> R) -> Result<(Parent, R), Error> {
        self.ports.update(&keys::parent(key), || Ok(Parent::new(key.clone())), |parent| Ok(edit(parent))).await
    }
}

/// The payment under which this one's money is told, if that is another.
pub(super) fn teller_of(payment: &Payment) -> Option<PaymentKey> {
    payment.evidence.labels.counted_as.as_ref().map(|id| beside(payment, id))
}

/// Another id at the same provider.
fn beside(payment: &Payment, id: &PaymentId) -> PaymentKey {
    PaymentKey::new(&payment.key.provider, id.clone())
}
