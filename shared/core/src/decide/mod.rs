//! Every rule about a payment, as pure functions. Nothing outside this module changes a payment or an order.
//!
//! A decision has three steps, because only the lookup says which other items it needs. [`confirm`] settles what is
//! true. [`claim_for_shop`] settles whether that is this shop's business, once the payment has met its [`relatives`].
//! [`emit_effects`] tells the shop the difference between what is true and what it has been told. Running them again
//! on their own outcome changes nothing, so a crash at any point only decides again. A [`subscription`] has rules of
//! its own for the first and the last step.
//!
//! The other things that can happen to a payment have a module each: [`binding`], [`delivery`], [`import`],
//! [`listed`], [`operator`] and [`registration`].

pub(crate) mod binding;
pub(crate) mod books;
mod claims;
mod compare;
mod confirmation;
pub(crate) mod delivery;
mod effects;
mod holds;
pub(crate) mod import;
pub(crate) mod listed;
mod notices;
pub(crate) mod operator;
mod order_check;
mod order_objections;
pub(crate) mod registration;
pub(crate) mod relatives;
mod schedule;
mod shares;
pub(crate) mod subscription;
mod takeover;
pub(crate) mod watch;

pub(crate) use claims::known_with;
pub(crate) use compare::is_of_another;
pub(crate) use order_objections::has_outdated_duplicate_hold;
pub(crate) use schedule::{may_end_a_wait, postpone};
pub(crate) use shares::{frees_its_order, pays_its_order};

use self::order_check::Clearance;
use crate::model::order::Order;
use crate::model::payment::{Payment, Trigger};
use crate::settings::{Also, OrderSettings, Timing, TookOver, Topic};
use crate::{Kind, LookupError, Observation, Reference, Step, Timestamp};

/// A stored notification, as its provider's reader understood it.
#[derive(Clone, Debug)]
pub(crate) struct ReadNotification {
    pub(crate) event: String,
    pub(crate) received_at: Timestamp,
    /// What it says, or why that cannot be told.
    pub(crate) says: Result<Observation, String>,
}

/// What came of asking the provider, after the payment was read.
#[derive(Clone, Debug)]
pub(crate) enum LookupOutcome {
    /// None was made, because the settings take a webhook's word.
    Trusted,
    NotConfigured,
    Failed(LookupError),
    Found(Box<Observation>),
}

/// Everything that a decision depends on besides the payment and its order.
#[derive(Clone, Copy)]
pub(crate) struct DecisionInput<'a> {
    /// Oldest first. They include the stored ones, if the payment wants those read again.
    pub(crate) notifications: &'a [ReadNotification],
    pub(crate) lookup: &'a LookupOutcome,
    pub(crate) trigger: Trigger,
    pub(crate) account: Option<&'a str>,
    pub(crate) live: bool,
    pub(crate) has_only_tests: bool,
    pub(crate) took_over: TookOver,
    pub(crate) orders: &'a OrderSettings,
    /// `None`: this worker cannot read it, so what depends on it is left to the consumer.
    pub(crate) also: Option<&'a Also>,
    pub(crate) timing: &'a Timing,
    pub(crate) now: Timestamp,
    /// A random number, for jitter.
    pub(crate) chance: u64,
}

impl DecisionInput<'_> {
    pub(crate) fn found(&self) -> Option<&Observation> {
        match self.lookup {
            LookupOutcome::Found(found) => Some(found),
            _ => None,
        }
    }

    pub(crate) fn took_over_at(&self) -> Option<Timestamp> {
        self.took_over.moment(self.now)
    }

    /// Whether the shop is known not to want these effects.
    pub(crate) fn leaves_out(&self, topic: Topic) -> bool {
        self.also.is_some_and(|also| !also.has(topic))
    }
}

/// The reason to ignore news of a sort that `effects.also` does not name.
pub(crate) const NOT_ASKED_FOR: &str = "not_asked_for";

/// Takes in the notifications and the lookup.
pub(crate) fn confirm(payment: &mut Payment, input: &DecisionInput<'_>) {
    if payment.lookup_wait.wants_rereading() {
        payment.lookup_wait.begin_rereading();
    }
    if payment.kind == Kind::Subscription {
        return subscription::confirm(payment, input);
    }
    if payment.told.is_paid() && !input.notifications.is_empty() {
        // A dismissed mismatch must not silence a paid payment's refunds and disputes.
        payment.holds.forget_dismissals();
    }
    takeover::enrol(payment, input.took_over, input.now);
    takeover::note_evidence(payment, input);
    for notification in input.notifications {
        claims::take_in(payment, notification);
    }

    // A change that one webhook has claimed cannot also be the one that another only hints at.
    let is_change_claimed = payment.unconfirmed_money().is_some();
    let before = payment.confirmed_snapshot();
    confirmation::apply(payment, input);
    if payment.confirmed_snapshot() != before && !is_change_claimed {
        claims::note_change(payment, input);
    }
    if !payment.told.is_paid() {
        payment.charge.forget_undone_money();
    }
    claims::settle(payment, input);
}

/// `former_reference` is the one that the payment had before this decision.
pub(crate) fn claim_for_shop(payment: &mut Payment, former_reference: Option<&Reference>, input: &DecisionInput<'_>) {
    if !payment.told.is_paid() {
        payment.labels.set_in_sandbox(input.has_only_tests);
    }
    let has_new_reference = payment.reference() != former_reference && !is_another_shops(payment, input);
    if has_new_reference {
        meet_new_order(payment);
    }

    match reason_to_ignore(payment, input) {
        Some(reason) => {
            payment.timeline.add(input.now, Step::Decision, &format!("ignored: {reason}"));
            payment.ignore(reason, input.now + input.timing.keep_notifications());
        }
        None => payment.stop_ignoring(),
    }
}

/// A payment that was told as paid under another reference, or none, still has to pay the order that it names now.
fn meet_new_order(payment: &mut Payment) {
    if payment.told.is_paid() && payment.kind == Kind::Payment && !payment.is_renewal() {
        payment.order.mark_moved();
    }
}

/// `order` is the one that [`order_of`] names, if any. Store it before the payment.
pub(crate) fn emit_effects(payment: &mut Payment, order: Option<&mut Order>, input: &DecisionInput<'_>) {
    if payment.is_ignored() {
        payment.lookup_wait.interrupt();
        payment.holds.close_all();
        payment.schedule.clear();
        payment.watch = None;
        return;
    }
    let before = outline(payment);
    payment.told.begin_catching_up();
    if input.took_over.is_watched(input.now) {
        watch::observe(payment, order, input);
    } else if payment.kind == Kind::Subscription {
        watch::end(payment, input);
        subscription::emit_effects(payment, input);
    } else {
        emit_for_payment(payment, order, input);
    }
    if outline(payment) != before {
        payment.mark_changed(input.now);
    }
}

fn emit_for_payment(payment: &mut Payment, mut order: Option<&mut Order>, input: &DecisionInput<'_>) {
    if let Some(order) = order.as_deref_mut() {
        order.admit(&payment.key, payment.kind);
    }
    let doubt = takeover::judge(payment, input);
    watch::end(payment, input);
    let clearance = doubt.unwrap_or_else(|| order_check::clear(payment, order.as_deref(), input));
    if let Some(order) = order.as_deref_mut() {
        shares::record(payment, order, &clearance);
    }
    effects::tell_money(payment, &clearance, input.now);
    notices::tell(payment, &clearance, input);
    payment.holds.replace_open(holds::open(payment, &clearance, input));
    effects::tell_holds(payment, input.now);

    schedule::plan(payment, &clearance, input);
    if order.is_some_and(|order| shares::has_share_to_free(payment, order, &clearance)) {
        payment.wake(input.now);
    }
    let is_all_told =
        !payment.told.has_untold_changes() && matches!(clearance, Clearance::Idle | Clearance::Cleared(..));
    if is_all_told && payment.unconfirmed_money().is_none() {
        payment.particulars.forget_changes();
    }
}

/// What a list of payments shows. A change to it moves the payment to the top.
fn outline(payment: &Payment) -> impl PartialEq + use<> {
    let reasons: Vec<_> = payment.holds.open().iter().map(|hold| hold.reason).collect();
    (payment.told.status(), payment.told.sequence(), reasons, payment.watch.as_ref().map(|it| it.preview.clone()))
}

pub(crate) fn order_of(payment: &Payment) -> Option<&Reference> {
    payment.reference().filter(|_| !payment.is_ignored() && payment.kind != Kind::Subscription)
}

/// Why the payment is none of this shop's business. Once the shop has been told that it is paid, it always is.
pub(crate) fn reason_to_ignore(payment: &Payment, input: &DecisionInput<'_>) -> Option<&'static str> {
    if payment.told.is_paid() {
        None
    } else if payment.is_anonymous()
        && payment.lookup_wait.unreadable().or(payment.lookup_wait.not_followed()).is_none()
    {
        Some("read_again")
    } else if payment.labels.is_test() && input.live {
        Some("test_mode")
    } else if payment.labels.counted_as().is_some() {
        Some(relatives::COUNTED_ELSEWHERE)
    } else if input.found().is_some_and(|found| found.is_no_sale) {
        Some("no_sale")
    } else if payment.kind == Kind::Subscription && input.leaves_out(Topic::Subscriptions) {
        Some(NOT_ASKED_FOR)
    } else if is_another_shops(payment, input) {
        Some("other_shop")
    } else {
        None
    }
}

fn is_another_shops(payment: &Payment, input: &DecisionInput<'_>) -> bool {
    let has_other_prefix = |reference: &Reference| !reference.as_str().starts_with(&input.orders.reference_prefix);
    payment.order.binding().is_none() && payment.reference().is_some_and(has_other_prefix)
}
