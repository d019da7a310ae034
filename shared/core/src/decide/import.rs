//! Payments that the merchant handled before Paylatch. They are stored as already told, so only later news has effects.

use super::operator::Operator;
use super::takeover;
use crate::model::evidence::{Charge, Refunds};
use crate::model::outbox_entry::OutboxEntry;
use crate::model::payment::Payment;
use crate::model::told::{Change, Paid, Part};
use crate::{Amount, Currency, DeliveryState, EffectType, Error, PaymentKey, Reference, Timestamp};

/// A payment that has been fulfilled by other means.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Handled {
    /// Which payment.
    pub key: PaymentKey,
    /// Its order, which then counts as paid.
    pub reference: Option<Reference>,
    /// What was captured, if that is known.
    pub amount: Option<Amount>,
    /// In what.
    pub currency: Option<Currency>,
    /// The refunds that the merchant has dealt with. Only more than this is told.
    pub refunded_total: Amount,
}

impl Handled {
    /// With nothing else known about it.
    pub fn new(key: PaymentKey) -> Self {
        Self { key, reference: None, amount: None, currency: None, refunded_total: Amount::ZERO }
    }
}

/// Where a provider's totals come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Totals {
    FromLookups,
    FromEvents,
}

pub(crate) fn record(payment: &mut Payment, handled: &Handled, totals: Totals, operator: &Operator, now: Timestamp) {
    if payment.told.is_paid() {
        return;
    }
    // Where there is a lookup, the captured total is left to it: a figure from a spreadsheet that differs from the
    // provider's must not become a capture or a reversal.
    let captured = handled.amount.filter(|_| totals == Totals::FromEvents);
    payment.evidence.charge.import(handled.amount, handled.currency.clone(), captured);
    match totals {
        Totals::FromLookups => payment.evidence.refunds.accept_total(handled.refunded_total),
        Totals::FromEvents => payment.evidence.refunds.import_as_events(handled.refunded_total),
    }
    payment.evidence.labels.replace_reference(handled.reference.as_ref());

    let paid = Paid { part: Part::Imported, captured, refunded: handled.refunded_total, ..takeover::handled(payment) };
    payment.told.note_handled(paid);
    (payment.evidence.takeover, payment.watch, payment.ignored) = (None, None, None);
    payment.changed_at = now;
    operator.record(payment, "import", now);
    if payment.reference().is_some() {
        payment.allotment.begin_turn(now);
    }
    if !payment.holds.is_empty() {
        payment.wake(now);
    }
}

/// It is refused once anything else has happened to the payment. One that `has_webhooks` is decided afresh from them.
pub(crate) fn undo(
    payment: &mut Payment,
    has_webhooks: bool,
    operator: &Operator,
    now: Timestamp,
) -> Result<(), Error> {
    if !payment.told.is_old() {
        return Err(Error::NotFound("imported payment"));
    }
    let has_had_news =
        Error::Conflict("the payment has had news since it was imported, or was paid before the takeover");
    payment.told.apply(&Change::ImportUndone).map_err(|_| has_had_news)?;
    (payment.evidence.charge, payment.evidence.refunds) = (Charge::default(), Refunds::default());
    payment.changed_at = now;
    operator.record(payment, "undoing of the import", now);
    if has_webhooks || payment.evidence.binding.is_some() || payment.told.sequence() > 0 {
        payment.evidence.claims.wants_rereading = true;
        payment.wake(now);
    } else {
        payment.ignored = Some(("import_undone".to_owned(), now));
    }
    payment.allotment.begin_turn(now);
    Ok(())
}

/// A `payment.paid` that was decided before the import would fulfil the order again. An operator can take back the
/// dismissal of a refused one.
fn may_yet_fulfil(entry: &OutboxEntry) -> bool {
    let may_yet_be_sent = !entry.is_settled() || entry.is_dismissed_refusal();
    matches!(entry.effect_type, EffectType::Paid | EffectType::Linked) && may_yet_be_sent
}

pub(crate) fn has_paid_to_withdraw(payment: &Payment) -> bool {
    payment.outbox.entries.iter().any(may_yet_fulfil)
}

pub(crate) fn withdraw_paid(payment: &mut Payment, operator: &Operator, now: Timestamp) {
    let unsent = payment.outbox.entries.iter_mut().filter(|entry| may_yet_fulfil(entry));
    unsent.for_each(|entry| entry.settle(DeliveryState::Dismissed));
    if let Some(paid) = payment.told.paid() {
        payment.told.note_handled(Paid { part: Part::Handled, ..paid.clone() });
    }
    operator.record(payment, "import", now);
    if payment.outbox.has_overflowed {
        payment.wake(now);
    }
}
