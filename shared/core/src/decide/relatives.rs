//! What a payment has to do with others at its provider: its checkout, its subscription, the other parts of its
//! purchase, and the twin that shows the same money. The caller loads and stores the [`Parent`] that they share.

use super::absorb::subscription::PaymentNews;
use super::input::DecisionInput;
use super::scope::COUNTED_ELSEWHERE;
use super::{binding, takeover};
use crate::model::parent::Parent;
use crate::model::payment::Payment;
use crate::{
    Amount, Error, Instalment, Kind, Observation, Origin, PaymentId, Purchase, Stage, Status, Step, Timestamp,
};

pub(crate) const ALREADY_TOLD: Error = Error::Conflict("the shop has been told of the payment under its own id");

pub(crate) fn subscription_of(payment: &Payment) -> Option<PaymentId> {
    if payment.kind == Kind::Subscription {
        return Some(payment.key.payment_id.clone());
    }
    payment.evidence.about.lasting.subscription.as_ref()?.parse().ok()
}

/// Takes the parent's reference, or asks to be woken once it has one.
pub(crate) fn inherit_reference(payment: &mut Payment, parent: &mut Parent) {
    match &parent.reference {
        Some(reference) => {
            payment.evidence.labels.reference.get_or_insert_with(|| reference.clone());
            payment.evidence.labels.awaits_reference = false;
        }
        // A renewal that was told without a reference has no use for one.
        None if payment.is_renewal() => {}
        None => parent.add_waiting(&payment.key.payment_id, payment.kind),
    }
}

/// Whether the subscription's item has anything to give to this payment, or to learn from it.
pub(crate) fn needs_its_subscription(payment: &Payment) -> bool {
    payment.reference().is_none() || !payment.told.is_paid()
}

pub(crate) fn meet_subscription(payment: &mut Payment, subscription: &mut Parent) {
    match payment.evidence.labels.reference.as_ref() {
        Some(reference) => subscription.name(reference),
        None => inherit_reference(payment, subscription),
    }
    // Nothing may say which bill it is, as when an operator vouches for it. Still only one can be the first.
    let is_new_money = payment.evidence.confirmed().is_paid() && !payment.told.is_paid();
    let origin = &mut payment.evidence.about.origin;
    let may_be_first = is_new_money && *origin != Some(Origin::Renewal);
    if may_be_first && !subscription.claim_as_payer(&payment.key.payment_id) && *origin != Some(Origin::Invoice) {
        *origin = Some(Origin::Renewal);
    }
}

/// What a decision has made of the payment that its subscription should hear of.
pub(crate) fn news_for_subscription(before: &Payment, after: &Payment) -> Option<PaymentNews> {
    let has_failed = |payment: &Payment| payment.evidence.confirmed().stage() == Some(Stage::Failed);
    if after.kind != Kind::Payment {
        None
    } else if after.evidence.confirmed().is_paid() {
        (!before.evidence.confirmed().is_paid()).then_some(PaymentNews::Paid(after.evidence.about.paid_at))
    } else {
        let is_newly_declined =
            after.evidence.notices.has_untold_decline() && after.evidence.notices != before.evidence.notices;
        (is_newly_declined || (has_failed(after) && !has_failed(before))).then_some(PaymentNews::Failed)
    }
}

/// Makes the payment a share of its purchase. The one that completes the purchase has the shop fulfil it.
pub(crate) fn join_purchase(payment: &mut Payment, purchase: &Purchase, parent: &mut Parent) {
    let brought = payment.evidence.money_left().unwrap_or(Amount::ZERO);
    let completes = parent.add_part(purchase, &payment.key.payment_id, brought);
    payment.evidence.labels.instalment = Some(if completes { Instalment::First } else { Instalment::Later });
    payment.evidence.labels.purchase_total = completes.then(|| parent.parts.values().copied().sum());
}

/// A hold does not count: while lookups fail, a payment and its twin are each held under their own id.
pub(crate) fn has_been_told(payment: &Payment) -> bool {
    payment.told.is_paid() || !matches!(payment.status(), Status::Pending | Status::ActionRequired)
}

/// From now on the payment tells nothing, and passes its news on to `teller`.
pub(crate) fn count_as(payment: &mut Payment, teller: &PaymentId, now: Timestamp) {
    if payment.evidence.labels.counted_as.is_none() {
        payment.evidence.labels.counted_as = Some(teller.clone());
        payment.timeline.add(now, Step::Decision, &format!("its money is told as {teller}"));
    }
}

/// The same, for a payment that is not being decided. One that has work under way is set aside by that work.
pub(crate) fn silence(payment: &mut Payment, teller: &PaymentId, now: Timestamp) {
    count_as(payment, teller, now);
    payment.holds.clear();
    payment.evidence.rulings.drop_release();
    payment.ignored.get_or_insert((COUNTED_ELSEWHERE.to_owned(), now));
}

/// Has the payment looked up, as a webhook that says only "something changed" would. No lookup shows a fraud alert or
/// a chargeback's deadline, so those are handed over.
pub(crate) fn hear_from_twin(payment: &mut Payment, twin: &Payment, input: &DecisionInput<'_>) {
    takeover::enrol(payment, input.took_over, input.now);
    payment.evidence.labels.counted_as = None;
    payment.evidence.notices.adopt(&twin.evidence.notices);
    for seen in input.notifications.iter().filter_map(|notification| notification.says.as_ref().ok()) {
        payment.evidence.about.take_in(seen, input.now);
    }
    if payment.evidence.labels.is_erased || twin.evidence.labels.is_erased {
        payment.evidence.erase();
    }
    payment.evidence.claims.note_webhook(&Observation::default(), input.now);
    payment.wake(input.now);
    adopt_binding(payment, twin, input.now);
}

/// The shop may know the money only by the id that does not tell it.
pub(crate) fn adopt_binding(payment: &mut Payment, twin: &Payment, now: Timestamp) {
    if let Some(binding) = twin.evidence.binding.as_ref().filter(|_| payment.evidence.binding.is_none()) {
        // The payment's own decision checks the order, and a paid one that may not move stays where it is.
        binding::bind(payment, binding, &binding::Orders::default(), now).ok();
    }
}
