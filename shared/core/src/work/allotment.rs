//! Taking a payment to its order. They are two items, and no write covers both.
//!
//! A change to the order's money takes a *turn*: the payment stores that it has begun one, the order is written, and the
//! payment then stores its effects. Whoever finds a turn unfinished finishes it, and the order gives every worker the
//! same answer for one turn. So the order never counts money that the shop does not hear of.

use futures::future::join_all;

use super::Pipeline;
use crate::decide::{self, DecisionInput, Role, allot, registration, scope};
use crate::model::order::{Grant, Order, Place};
use crate::model::payment::Payment;
use crate::stored::Row;
use crate::{Error, Kind, PaymentKey, Timestamp};

/// What follows a turn that is finished with no lookup.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Afterwards {
    /// It was part of a decision, whose holds and schedule are still to be settled.
    Decide,
    Rest,
}

impl Pipeline {
    /// Leaves the whole decision in `row` for the caller to commit. `false` means reload. If this worker dies, another
    /// is to take over at `due`.
    pub(super) async fn allot_and_conclude(
        &self,
        row: &mut Row<Payment>,
        input: &DecisionInput<'_>,
        due: Timestamp,
    ) -> Result<bool, Error> {
        let payment = &mut row.record;
        let reference = scope::order_of(payment).cloned();
        let is_moving = payment.allotment.order.is_some() && payment.allotment.order != reference;
        let (mut order, mut role) = (None, None);
        if let Some(reference) = &reference {
            let own_turn = payment.allotment.turn;
            let allot_unless_it_takes_a_turn = |order: &mut Order| {
                let mut after = order.clone();
                let role = allot::allot(Some(&mut after), payment, input);
                let last_turn = order.member(&payment.key, payment.kind).map_or(0, |member| member.turn);
                if is_moving || after.version != order.version || last_turn > own_turn {
                    return Ok((None, last_turn));
                }
                *order = after;
                Ok((Some(role), last_turn))
            };
            let (edited, (its_role, last_turn)) =
                self.edit_order(reference, None, allot_unless_it_takes_a_turn).await?;
            (order, role, payment.allotment.turn) = (Some(edited), its_role, own_turn.max(last_turn));
        } else if !is_moving {
            role = Some(allot::allot(None, payment, input));
        }
        if let Some(role) = role {
            payment.allotment.order = reference;
            decide::conclude(payment, &role, order.as_ref().map(|row| &row.record), input);
            return Ok(true);
        }
        payment.allotment.begin_turn(due);
        if !self.commit(row).await? {
            return Ok(false);
        }
        match self.take_turn(&mut row.record, order, input).await? {
            (Ok(role), order) => decide::conclude(&mut row.record, &role, order.as_ref(), input),
            (Err(grant), order) => tell_later(&mut row.record, grant, order.as_ref(), input, Afterwards::Decide),
        }
        Ok(true)
    }

    /// Finishes the turn that the payment has stored, and commits it. `false` means reload.
    pub(super) async fn finish_turn(&self, row: &mut Row<Payment>, afterwards: Afterwards) -> Result<bool, Error> {
        let settings = self.decision_settings(&row.record.key.provider).await?;
        let input = settings.input(self.ports.host.now());
        let before = row.record.clone();
        let (outcome, order) = self.take_turn(&mut row.record, None, &input).await?;
        let grant = outcome.map_or_else(|grant| grant, |role| role.grant());
        tell_later(&mut row.record, grant, order.as_ref(), &input, afterwards);
        let is_committed = self.commit(row).await?;
        if is_committed {
            self.record_signals(&before, &row.record);
        }
        Ok(is_committed)
    }

    async fn take_turn(
        &self,
        payment: &mut Payment,
        loaded: Option<Row<Order>>,
        input: &DecisionInput<'_>,
    ) -> Result<(Result<Role, Option<Grant>>, Option<Order>), Error> {
        let reference = scope::order_of(payment).cloned();
        if let Some(former) = payment.allotment.order.as_ref().filter(|former| Some(*former) != reference.as_ref()) {
            let leave = |order: &mut Order| {
                allot::leave(order, payment);
                Ok(())
            };
            let (left, ()) = self.edit_order(former, None, leave).await?;
            self.wake_all(registration::undecided(&left.record)).await?;
        }
        let mut outcome = (Ok(allot::allot(None, payment, input)), None);
        if let Some(reference) = &reference {
            let holders = |order: &Order| (order.payer().cloned(), order.subscriber.clone());
            let take = |order: &mut Order| Ok((holders(order), allot::take_turn(order, payment, input)));
            let (order, (before, role)) = self.edit_order(reference, loaded, take).await?;
            // The worker that took the turn may have died before it got here.
            if role.is_err() || holders(&order.record) != before {
                let seconds =
                    order.record.members.iter().filter(|it| it.place == Place::Second && it.key != payment.key);
                self.wake_all(seconds.map(|member| (member.key.clone(), member.kind)).collect()).await?;
            }
            outcome = (role, Some(order.record));
        }
        (payment.allotment.order, payment.allotment.due) = (reference, None);
        Ok(outcome)
    }

    pub(super) async fn wake_all(&self, members: Vec<(PaymentKey, Kind)>) -> Result<(), Error> {
        join_all(members.iter().map(|(key, kind)| self.wake(key, *kind))).await.into_iter().collect()
    }
}

fn tell_later(
    payment: &mut Payment,
    grant: Option<Grant>,
    order: Option<&Order>,
    input: &DecisionInput<'_>,
    afterwards: Afterwards,
) {
    if let Some(grant) = grant {
        decide::tell_grant(payment, grant, order, input);
    }
    if afterwards == Afterwards::Decide {
        payment.wake(input.now);
    }
}
