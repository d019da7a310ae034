//! The auditor can fail: each test doctors a sound ledger, and names the check that must object.

use fastrand::Rng;
use paylatch_sandbox::{Flow, Kind, Payment, Provider, Step};
use serde_json::{Value, json};

use super::case::cents;
use super::{Check, audit, holds_a_secret};
use crate::ledger::{Action, Delivery, Ledger, Oddity, Order, Registration, Reply, Request, Story, Upset, Verb};

const PAID: usize = 0;
const REFUNDED: usize = 1;

fn story(id: &str, steps: &[(Step, u64)]) -> Story {
    let mut payment = Payment::new(Provider::Stripe, Kind::Payment, &mut Rng::with_seed(1));
    (payment.id, payment.cents) = (id.to_owned(), 10_000);
    let mut story = Story::new(payment);
    for (step, at_ms) in [(Step::Create, 100), (Step::Capture { cents: 10_000 }, 200)].iter().chain(steps) {
        story.take(*step, *at_ms);
    }
    story.moments.iter_mut().for_each(|moment| moment.is_announced = true);
    story
}

fn order_at(at_ms: u64) -> Value {
    let (version, refunded) = if at_ms < 400 { (2, "0") } else { (3, "25.5") };
    json!({ "status": "paid", "paid_total": "100", "refunded_total": refunded, "lost_total": "0", "version": version })
}

fn delivery(payment_id: &str, sequence: u64, effect_type: &str, amount: &str, at_ms: u64) -> Delivery {
    let data = json!({
        "provider": "stripe", "payment_id": payment_id, "reference": "order-0", "sequence": sequence,
        "amount": amount, "currency": "USD", "confirmed_by": "lookup", "order_check": "matched",
        "fulfil": effect_type == "payment.paid", "order": order_at(at_ms),
    });
    let body = json!({ "id": format!("fx_{payment_id}_{sequence}"), "type": effect_type, "data": data }).to_string();
    Delivery { at_ms, worker: at_ms, body, reply: Reply::Acknowledged(at_ms + 10) }
}

/// An order of 100.00, paid at 200 ms, with 25.50 refunded at 400 ms.
fn sound() -> Ledger {
    let mut ledger = Ledger::default();
    ledger.add(story("pi_1", &[(Step::Refund { cents: 2550 }, 400)]));
    let registrations = vec![Registration {
        cents: 10_000,
        currency: "USD".to_owned(),
        began_ms: 1,
        acknowledged_ms: 2,
        answer: Value::Null,
    }];
    ledger.orders.push(Order {
        reference: "order-0".to_owned(),
        stories: vec![0],
        is_split: false,
        is_partial: false,
        last_read: order_at(500),
        registrations,
    });
    ledger.deliveries.push(delivery("pi_1", 1, "payment.paid", "100.00", 300));
    ledger.deliveries.push(delivery("pi_1", 2, "payment.refunded", "25.5", 500));
    set(&mut ledger, REFUNDED, "refunded_total", "25.5");
    ledger.requests.push(Request { is_forged: true, status: Some(401), calls: 0 });
    ledger.requests.push(Request { is_forged: false, status: Some(200), calls: 2 });
    ledger
}

fn set(ledger: &mut Ledger, delivery: usize, field: &str, value: impl Into<Value>) {
    let mut effect: Value = serde_json::from_str(&ledger.deliveries[delivery].body).unwrap();
    effect["data"][field] = value.into();
    ledger.deliveries[delivery].body = effect.to_string();
}

fn repeat(ledger: &mut Ledger) {
    let again = Delivery { at_ms: 600, worker: 600, ..ledger.deliveries[REFUNDED].clone() };
    ledger.deliveries.push(again);
}

fn act(ledger: &mut Ledger, story: usize, verb: Verb) {
    ledger.stories[story].actions.push(Action { at_ms: 250, worker: 0, verb });
}

fn pay_again(ledger: &mut Ledger) {
    let second = ledger.add(story("pi_2", &[]));
    ledger.orders[0].stories.push(second);
    ledger.deliveries.push(delivery("pi_2", 1, "payment.paid", "100", 700));
    let order =
        json!({ "status": "paid", "paid_total": "200", "refunded_total": "25.5", "lost_total": "0", "version": 4 });
    set(ledger, 2, "order", order.clone());
    ledger.orders[0].last_read = order;
}

fn objections(doctor: impl FnOnce(&mut Ledger)) -> Vec<Check> {
    let mut ledger = sound();
    doctor(&mut ledger);
    audit(&ledger).violations.iter().map(|violation| violation.check).collect()
}

#[track_caller]
fn rejects(check: Check, doctor: impl FnOnce(&mut Ledger)) {
    let objections = objections(doctor);
    assert!(objections.contains(&check), "{check:?} is not among {objections:?}");
}

#[track_caller]
fn accepts(doctor: impl FnOnce(&mut Ledger)) {
    assert_eq!(objections(doctor), Vec::<Check>::new());
}

#[test]
fn a_sound_ledger_passes() {
    accepts(|_| {});
}

#[test]
fn only_authentic_requests_count() {
    rejects(Check::Authentic, |ledger| ledger.requests[0].status = Some(200));
    rejects(Check::Authentic, |ledger| ledger.requests[0].calls = 1);
    rejects(Check::Authentic, |ledger| ledger.requests[1].status = Some(401));
}

#[test]
fn every_secret_is_noticed() {
    rejects(Check::Discreet, |ledger| ledger.leaks.push("a message".to_owned()));
    for provider in Provider::ALL {
        assert!(holds_a_secret(provider.secret()), "{provider}");
    }
    let event = paylatch_sandbox::Event::unknown(Provider::Inyo, &mut Rng::with_seed(1), 0);
    let request = event.request(Provider::Inyo.secret(), 0, &mut Rng::with_seed(1)).unwrap();
    assert!(holds_a_secret(request.headers()["authorization"].to_str().unwrap()));
}

#[test]
fn effects_are_well_formed() {
    rejects(Check::WellFormed, |ledger| set(ledger, PAID, "payment_id", "pi_other"));
    rejects(Check::WellFormed, |ledger| set(ledger, PAID, "amount", "99.99999999"));
    rejects(Check::WellFormed, |ledger| set(ledger, PAID, "amount", 100));
    assert_eq!(["10.5", "10.500", "0.07", "3"].map(cents), [Some(1050), Some(1050), Some(7), Some(300)]);
    assert_eq!(["", "1e3", "-1", "+1", "0.001"].map(cents), [None::<u64>; 5]);
}

#[test]
fn an_id_has_one_body_and_a_place_one_id() {
    rejects(Check::OneBody, |ledger| {
        repeat(ledger);
        set(ledger, 2, "previous_status", "pending");
    });
    rejects(Check::OneId, |ledger| set(ledger, REFUNDED, "sequence", 1));
}

#[test]
fn an_effect_waits_for_the_one_before() {
    rejects(Check::InOrder, |ledger| ledger.deliveries[PAID].reply = Reply::Acknowledged(501));
    rejects(Check::InOrder, |ledger| ledger.deliveries[PAID].reply = Reply::Refused);
    rejects(Check::InOrder, |ledger| set(ledger, REFUNDED, "sequence", 3));
    accepts(|ledger| {
        ledger.deliveries[PAID].reply = Reply::Refused;
        act(ledger, 0, Verb::Skip(1));
    });
}

#[test]
fn each_repeat_needs_its_own_cause() {
    rejects(Check::NoNeedlessRepeat, repeat);
    accepts(|ledger| {
        repeat(ledger);
        ledger.deliveries[REFUNDED].reply = Reply::Unknown;
    });
    accepts(|ledger| {
        repeat(ledger);
        ledger.upsets.insert(500, Upset { times: 1, has_stalled: false });
    });
    accepts(|ledger| {
        repeat(ledger);
        act(ledger, 0, Verb::Redeliver);
    });
    rejects(Check::NoNeedlessRepeat, |ledger| {
        repeat(ledger);
        repeat(ledger);
        act(ledger, 0, Verb::Redeliver);
    });
}

#[test]
fn money_is_told_once_and_never_taken_back() {
    rejects(Check::PaidOnce, |ledger| ledger.deliveries.push(delivery("pi_1", 3, "payment.paid", "100", 700)));
    rejects(Check::NeverBack, |ledger| ledger.deliveries.push(delivery("pi_1", 3, "payment.expired", "100", 700)));
}

#[test]
fn effects_are_true_when_they_arrive() {
    rejects(Check::Truthful, |ledger| ledger.deliveries[PAID].at_ms = 199);
    rejects(Check::Truthful, |ledger| set(ledger, PAID, "amount", "100.01"));
    rejects(Check::Truthful, |ledger| set(ledger, PAID, "currency", "EUR"));
    rejects(Check::Truthful, |ledger| set(ledger, REFUNDED, "refunded_total", "25.51"));
    rejects(Check::Truthful, |ledger| ledger.deliveries.push(delivery("pi_1", 3, "payment.disputed", "74.5", 700)));
    rejects(Check::RefundsAddUp, |ledger| set(ledger, REFUNDED, "amount", "25"));
}

#[test]
fn money_rests_on_a_lookup_or_a_release() {
    rejects(Check::Confirmed, |ledger| set(ledger, PAID, "confirmed_by", "webhook"));
    rejects(Check::Confirmed, |ledger| set(ledger, PAID, "confirmed_by", "operator"));
    rejects(Check::Confirmed, |ledger| ledger.stories[0].oddity = Some(Oddity::Blind));
}

#[test]
fn an_order_is_paid_once_unless_released() {
    rejects(Check::FulfilledOnce, pay_again);
    rejects(Check::FulfilledOnce, |ledger| {
        pay_again(ledger);
        set(ledger, 2, "order_check", "overridden");
    });
    accepts(|ledger| {
        pay_again(ledger);
        set(ledger, 2, "order_check", "overridden");
        act(ledger, 1, Verb::Release("order_already_paid"));
    });
}

#[test]
fn the_newest_order_state_is_what_the_effects_add_up_to() {
    let doctor = |name: &'static str, value: Value| {
        move |ledger: &mut Ledger| {
            ledger.orders[0].last_read[name] = value;
            set(ledger, REFUNDED, "order", ledger.orders[0].last_read.clone());
        }
    };
    rejects(Check::OrderState, doctor("refunded_total", json!("0")));
    rejects(Check::OrderState, doctor("status", json!("refunded")));
    rejects(Check::OrderState, doctor("version", json!(2)));
    rejects(Check::ShopKnows, |ledger| set(ledger, PAID, "fulfil", false));
    rejects(Check::FulfilledOnce, |ledger| set(ledger, REFUNDED, "fulfil", true));
}

#[test]
fn an_order_is_paid_its_price() {
    rejects(Check::OrderAmount, |ledger| ledger.orders[0].registrations[0].cents += 1);
    rejects(Check::OrderAmount, |ledger| ledger.orders[0].registrations[0].currency = "GBP".to_owned());
    rejects(Check::OrderAmount, |ledger| set(ledger, PAID, "order_check", "unregistered"));
    rejects(Check::OrderAmount, |ledger| {
        let corrected = Registration {
            cents: 12_000,
            currency: "USD".to_owned(),
            began_ms: 3,
            acknowledged_ms: 4,
            answer: Value::Null,
        };
        ledger.orders[0].registrations.push(corrected);
    });
}

#[test]
fn an_order_that_comes_late_is_not_paid_by_too_little() {
    rejects(Check::OrderAmount, |ledger| {
        set(ledger, PAID, "order_check", "unregistered");
        let late = Registration {
            cents: 50_000,
            currency: "USD".to_owned(),
            began_ms: 600,
            acknowledged_ms: 601,
            answer: Value::Null,
        };
        ledger.orders[0].registrations = vec![late];
    });
}

#[test]
fn only_the_shops_own_new_money_is_told() {
    for oddity in [Oddity::Test, Oddity::Imported, Oddity::Foreign] {
        rejects(Check::Truthful, |ledger| ledger.stories[0].oddity = Some(oddity));
    }
}

#[test]
fn a_hold_needs_a_cause() {
    for reason in ["mismatch", "unreadable", "order_missing", "order_mismatch", "order_already_paid"] {
        rejects(Check::HoldHasCause, |ledger| {
            ledger.deliveries.push(delivery("pi_1", 3, "payment.held", "100", 700));
            set(ledger, 2, "reason", reason);
        });
    }
}

#[test]
fn all_work_ends() {
    rejects(Check::WorkEnds, |ledger| ledger.leftovers.push("a notification is unfinished".to_owned()));
    rejects(Check::WorkEnds, |ledger| ledger.deliveries[REFUNDED].reply = Reply::Unknown);
    rejects(Check::WorkEnds, |ledger| {
        ledger.settled_ms = Some(0);
        act(ledger, 0, Verb::Dismiss("unconfirmed"));
    });
}

#[test]
fn the_shop_learns_what_could_be_known() {
    let omit_from = |ledger: &mut Ledger, moment: usize| {
        ledger.stories[0].moments[moment..].iter_mut().for_each(|moment| moment.is_announced = false);
        ledger.deliveries.truncate(moment.saturating_sub(1));
    };
    rejects(Check::ShopKnows, |ledger| ledger.deliveries.truncate(1));
    // A paid payment is no longer rechecked, an open one is, and an unknown one cannot be.
    accepts(|ledger| {
        omit_from(ledger, 2);
        ledger.orders[0].last_read = order_at(300);
    });
    rejects(Check::ShopKnows, |ledger| omit_from(ledger, 1));
    accepts(|ledger| {
        omit_from(ledger, 0);
        ledger.orders[0].last_read = Value::Null;
    });
    rejects(Check::ShopKnows, |ledger| omit_from(ledger, 0));
    rejects(Check::ShopKnows, |ledger| ledger.stories[0].has_nonsense = true);
    rejects(Check::ShopKnows, |ledger| {
        omit_from(ledger, 2);
        ledger.stories[0].synced_ms = Some(450);
    });
}

/// Adds a subscription that begins at 200 ms and changes its plan at 400 ms, and effects with these types and plans.
fn subscribe(ledger: &mut Ledger, effects: &[(&str, &str, u64)]) {
    let mut payment = Payment::in_flow(Provider::Stripe, Flow::Subscription, &mut Rng::with_seed(1)).unwrap();
    payment.id = "sub_1".to_owned();
    let mut story = Story::new(payment);
    for (step, at_ms) in [(Step::Create, 100), (Step::ACTIVATE, 200), (Step::ChangePlan, 400)] {
        story.take(step, at_ms);
    }
    story.moments.iter_mut().for_each(|moment| moment.is_announced = true);
    ledger.add(story);
    ledger.asks_for_more = true;
    for (sequence, &(effect_type, plan, at_ms)) in (1..).zip(effects) {
        let place = ledger.deliveries.len();
        ledger.deliveries.push(delivery("sub_1", sequence, effect_type, "0", at_ms));
        set(ledger, place, "status", "active");
        set(ledger, place, "plans", json!([{ "id": plan }]));
    }
}

#[test]
fn a_subscriptions_newest_effect_is_its_true_state() {
    let begun = ("subscription.activated", "plan_basic", 300);
    let changed = |plan, at_ms| ("subscription.changed", plan, at_ms);
    accepts(|ledger| subscribe(ledger, &[begun, changed("plan_plus", 500)]));
    rejects(Check::ShopKnows, |ledger| subscribe(ledger, &[begun]));
    rejects(Check::ShopKnows, |ledger| {
        subscribe(ledger, &[begun, changed("plan_plus", 500), changed("plan_basic", 600)])
    });
    rejects(Check::Truthful, |ledger| subscribe(ledger, &[begun, changed("plan_plus", 350)]));
    rejects(Check::NoNeedlessRepeat, |ledger| {
        subscribe(ledger, &[begun, changed("plan_plus", 500), changed("plan_plus", 600)])
    });
    rejects(Check::WellFormed, |ledger| subscribe(ledger, &[begun, ("subscription.activated", "plan_plus", 500)]));
}
