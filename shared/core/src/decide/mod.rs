//! Every rule about a payment, as pure functions. Nothing outside this module changes a payment or an order.
//!
//! A decision runs in one direction, and each step has a module:
//!
//! 1. [`absorb`] adds webhooks and a lookup to the evidence.
//! 2. [`scope`] settles whose business the payment is: this shop's, another's, or its old handler's.
//! 3. [`truth`] says where the money stands.
//! 4. [`allot`] has the order give it a [`Role`].
//! 5. [`diff`] lists what the shop does not know yet, and [`tell`] makes effects of that.
//! 6. [`next_due`] plans the next lookup.
//!
//! Running them again on their own outcome changes nothing, so a crash at any point only decides again. The caller loads
//! and stores between the steps, because only the lookup says which other items are needed.
//!
//! The other things that can happen to a payment have a module each: [`binding`], [`delivery`], [`import`],
//! [`listed`], [`operator`] and [`registration`].

pub(crate) mod absorb;
pub(crate) mod allot;
mod bid;
pub(crate) mod binding;
pub(crate) mod books;
pub(crate) mod delivery;
mod diff;
mod holds;
pub(crate) mod import;
mod input;
#[cfg(test)]
mod laws;
pub(crate) mod listed;
pub(crate) mod next_due;
pub(crate) mod operator;
pub(crate) mod registration;
pub(crate) mod relatives;
mod role;
pub(crate) mod scope;
mod takeover;
mod tell;
mod truth;

pub(crate) use self::input::{DecisionInput, LookupOutcome, ReadNotification};
pub(crate) use self::role::Role;
use self::truth::Truth;
use crate::model::order::{Grant, Order, Place};
use crate::model::payment::Payment;
use crate::model::schedule::Schedule;
use crate::settings::TookOver;
use crate::{Foreseen, Kind, Preview, Timestamp};

/// The steps after the order has spoken. `order` is the one that [`scope::order_of`] names, as it stands now.
pub(crate) fn conclude(payment: &mut Payment, role: &Role, order: Option<&Order>, input: &DecisionInput<'_>) {
    if payment.ignored.is_some() {
        payment.evidence.claims.since = None;
        payment.evidence.rulings.drop_release();
        payment.holds.clear();
        payment.schedule = Schedule::default();
        return;
    }
    // A sync cannot tell whether the shop wants a subscription's effects, unless it has had one.
    if payment.kind == Kind::Subscription && input.also.is_none() && payment.told.sequence() == 0 {
        return payment.wake(input.now);
    }
    let before = outline(payment);
    match role {
        Role::Wait(_) => _ = payment.allotment.waiting_since.get_or_insert(input.now),
        Role::Held(_) => {}
        Role::Idle | Role::Granted(_) => payment.allotment.waiting_since = None,
    }
    payment.holds = holds::open(payment, role, input);
    payment.outbox.has_overflowed = false;
    if let Some(watch) = &payment.watch {
        // A webhook can be days late. What was paid earlier than that is an old payment that has had news.
        let preview = preview(payment, order, input, watch.began_at() - input.timing.hold_after());
        payment.watch.get_or_insert_default().preview = preview;
    } else {
        truth::drop_unwanted_notices(payment, input);
        let mut changes = diff::diff(&payment.told, &Truth::of(payment, input), role);
        changes.extend(diff::of_holds(&payment.told, &payment.holds));
        tell::tell(payment, &changes, role, order, input);
    }
    next_due::plan(payment, role, input);
    if outline(payment) != before {
        payment.changed_at = input.now;
    }
}

/// Tells what an order granted to a worker that never came back, and all else that the order has counted with it. Other
/// holds and the schedule are left to a decision with a lookup.
pub(crate) fn tell_grant(payment: &mut Payment, grant: Grant, order: Option<&Order>, input: &DecisionInput<'_>) {
    let role = Role::Granted(grant);
    // An operator must not be able to dismiss a hold whose money the order has taken.
    payment.holds.retain(|hold| !hold.reason.is_about_the_order());
    truth::drop_unwanted_notices(payment, input);
    let changes = diff::diff(&payment.told, &Truth::of(payment, input), &role);
    tell::tell(payment, &changes, &role, order, input);
    payment.changed_at = input.now;
}

/// What a list of payments shows. A change to it moves the payment to the top.
fn outline(payment: &Payment) -> impl PartialEq + use<> {
    let reasons: Vec<_> = payment.holds.iter().map(|hold| hold.reason).collect();
    (payment.status(), payment.told.sequence(), reasons, payment.watch.as_ref().map(|it| it.preview.clone()))
}

/// What the shop would be told if the takeover had been at that moment. Whatever would be waited for has not come.
pub(crate) fn preview(
    payment: &Payment,
    order: Option<&Order>,
    input: &DecisionInput<'_>,
    moment: Timestamp,
) -> Preview {
    let (mut decided, mut order) = (payment.clone(), order.cloned());
    decided.allotment.waiting_since = Some(Timestamp::MIN);
    // Of several watched payments for one order, the first is shown as paying it.
    let later = order.iter_mut().flat_map(|it| &mut it.members).skip_while(|member| member.key != payment.key);
    later.filter(|member| member.place == Place::Watched).for_each(|member| member.place = Place::Listed);

    let input = DecisionInput { took_over: TookOver::At(moment), now: input.now.max(moment), ..*input };
    takeover::settle(&mut decided, &input);
    let role = allot::allot(order.as_mut(), &decided, &input);
    conclude(&mut decided, &role, order.as_ref(), &input);
    let new = decided.outbox.entries.iter().filter(|entry| entry.sequence > payment.told.sequence());
    let effects = new.map(|entry| Foreseen {
        effect_type: entry.effect_type,
        amount: entry.amount,
        reason: entry.hold.as_ref().map(|(reason, _)| *reason),
    });
    Preview { status: decided.status(), effects: effects.collect() }
}
