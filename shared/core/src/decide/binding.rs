//! The shop's word that a payment belongs to an order.

use super::allot::bid_of;
use crate::model::digest::reference_tag;
use crate::model::order::{Order, Place};
use crate::model::payment::Payment;
use crate::model::told::{Paid, Part};
use crate::{Binding, Error, OrderCheck, Step, Timestamp};

/// The orders that a binding concerns, where they exist.
#[derive(Default)]
pub(crate) struct Orders {
    /// That of the reference that the payment has had so far.
    pub(crate) former: Option<Order>,
    pub(crate) new: Option<Order>,
}

pub(crate) fn bind(payment: &mut Payment, binding: &Binding, orders: &Orders, now: Timestamp) -> Result<(), Error> {
    if payment.evidence.binding.as_ref() == Some(binding) {
        return Ok(());
    }
    let moves = payment.reference() != Some(&binding.reference);
    if payment.told.paid().is_some_and(|paid| is_fixed(payment, paid, moves, orders.former.as_ref())) {
        return Err(Error::Conflict("the payment is paid, so its binding cannot change"));
    }
    payment.evidence.binding = Some(binding.clone());
    if payment.told.is_paid() {
        refuse_unless_it_fits(payment, orders.new.as_ref().filter(|_| moves))?;
    }
    payment.timeline.add(now, Step::Order, &format!("bound to {}", binding.reference));
    payment.schedule.watched_since = None;
    payment.wake(now);
    Ok(())
}

/// Whether the shop may have shipped on the strength of what a paid payment belongs to.
fn is_fixed(payment: &Payment, paid: &Paid, moves: bool, former: Option<&Order>) -> bool {
    let is_turned_down =
        former.is_some_and(|order| matches!(order.place_of(&payment.key), Place::Waiting | Place::Second));
    if is_turned_down || payment.holds.iter().any(|hold| hold.reason.is_about_the_order()) {
        return false;
    }
    let is_told_here = payment.reference().is_some() && paid.order == reference_tag(payment.reference());
    // Registering adopts a paid payment without writing to it.
    let is_registered = former.is_some_and(|order| order.terms.is_some());
    let pays_an_order = is_registered || (is_told_here && paid.check != OrderCheck::Unregistered);
    let was_told_as_bound = payment.evidence.binding.is_some() && (is_told_here || paid.part == Part::Share);
    was_told_as_bound || (pays_an_order && moves)
}

/// Gives the caller a prompt answer. The order may still change, so the next decision checks again.
fn refuse_unless_it_fits(payment: &Payment, order: Option<&Order>) -> Result<(), Error> {
    let Some(stake) = payment.stake() else { return Ok(()) };
    let bid = bid_of(payment, &stake);
    if bid.bound.is_some_and(|terms| !stake.pays(terms.amount) || !stake.is_in(Some(&terms.currency))) {
        return Err(Error::Conflict("the payment is paid, and with another amount or currency"));
    }
    let Some(mut order) = order.filter(|order| order.terms.is_some() && !stake.is_gone()).cloned() else {
        return Ok(());
    };
    order.admit(&payment.key, payment.kind);
    if bid.as_second_payment(&order).is_some() {
        return Err(Error::Conflict("the payment is paid, and so is the order, by another payment"));
    }
    if bid.as_wrong_price(&order).is_some() {
        return Err(Error::Conflict("the payment is paid, and not with the order's amount and currency"));
    }
    Ok(())
}
