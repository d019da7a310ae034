//! Adyen: batches of items, each signed on its own, and totals that come from events.

use futures::executor::block_on;
use paylatch_sandbox::Provider::Adyen;
use serde_json::{Value, json};

use crate::world::fixtures::{adyen_batch, adyen_item};
use crate::world::{Calls, NOTHING, World};

fn authorisation(payment: &str) -> Value {
    adyen_item("AUTHORISATION", payment, "", 10_000)
}

fn with(mut item: Value, field: &str, value: Value) -> Value {
    item[field] = value;
    item
}

/// Sends each item in a request of its own.
fn notify(world: &World, items: impl IntoIterator<Item = Value>) {
    items.into_iter().for_each(|item| world.accept(&world.handmade(Adyen, adyen_batch([item]))));
}

fn under_manual_capture() -> World {
    let world = World::new();
    world.set("adyen.reconcile", json!({ "capture": "manual" }));
    world
}

#[test]
fn every_item_of_a_batch_is_stored_and_the_answer_is_adyens_own() {
    let world = World::new();
    let request = world.handmade(Adyen, adyen_batch((0..40).map(|number| authorisation(&format!("P{number}")))));
    let answer = block_on(world.receive(&request, world.now()));
    assert_eq!((answer.status, answer.body), (200, "[accepted]"));

    world.settle();
    assert_eq!(world.told(), ["payment.paid 100"; 40]);
}

#[test]
fn one_changed_field_of_one_item_refuses_the_whole_batch() {
    let world = World::new();
    let batch = adyen_batch([authorisation("P1"), authorisation("P2"), authorisation("P3")]);
    for field in [
        "pspReference",
        "originalReference",
        "merchantAccountCode",
        "merchantReference",
        "amount/value",
        "amount/currency",
        "eventCode",
        "success",
        "additionalData/hmacSignature",
        "additionalData",
    ] {
        let mut changed = batch.clone();
        *changed.pointer_mut(&format!("/notificationItems/1/NotificationRequestItem/{field}")).unwrap() = json!("1");
        assert_eq!(world.post(&world.handmade(Adyen, changed)), 401, "{field}");
    }
    for body in ["not JSON", "{}", r#"{"notificationItems":[]}"#, r#"{"notificationItems":[{}]}"#] {
        assert_eq!(world.post(&world.handmade(Adyen, body)), 401, "{body}");
    }
    assert_eq!(world.take_calls(), Calls::default());
    assert_eq!(world.post(&world.handmade(Adyen, batch)), 200);
}

#[test]
fn an_amount_may_be_a_string_and_a_reference_may_hold_colons() {
    let world = World::new();
    let item = with(authorisation("P1"), "amount", json!({ "value": "1050", "currency": "EUR" }));
    notify(&world, [with(item, "merchantReference", json!("shop:7"))]);
    assert_eq!(world.told(), ["payment.paid 10.5"]);
    assert_eq!(world.effect("payment.paid")["reference"], "shop:7");
}

#[test]
fn under_automatic_capture_a_capture_adds_nothing_and_its_failure_reverses() {
    let world = World::new();
    notify(&world, [authorisation("P1"), adyen_item("CAPTURE", "P1", "C1", 10_000)]);
    assert_eq!(world.told(), ["payment.paid 100"]);

    notify(&world, [adyen_item("CAPTURE_FAILED", "P1", "C1", 10_000)]);
    assert_eq!(world.told(), ["payment.paid 100", "payment.reversed 100"]);
}

#[test]
fn under_manual_capture_only_the_capture_is_paid_in_either_order() {
    let (authorised, captured) = (authorisation("P1"), adyen_item("CAPTURE", "P1", "C1", 6000));
    let (on_time, swapped) = (under_manual_capture(), under_manual_capture());
    notify(&on_time, [authorised.clone(), captured.clone()]);
    notify(&swapped, [captured, authorised]);

    assert_eq!(on_time.told(), ["payment.authorized 100", "payment.paid 60"]);
    assert_eq!(swapped.told(), ["payment.paid 60"]);
}

#[test]
fn an_authorisation_that_is_never_captured_ends_unpaid() {
    for (code, told) in [
        ("CANCELLATION", "payment.cancelled"),
        ("TECHNICAL_CANCEL", "payment.cancelled"),
        ("CANCEL_OR_REFUND", "payment.cancelled"),
        ("EXPIRE", "payment.expired"),
    ] {
        let world = under_manual_capture();
        notify(&world, [authorisation("P1"), adyen_item(code, "P1", "M1", 10_000)]);
        world.outwait();
        assert_eq!(world.types(), ["payment.authorized", told], "{code}");
    }
}

#[test]
fn the_unsigned_method_can_only_delay_paid() {
    let world = World::new();
    world.set("adyen.reconcile", json!({ "manual_capture_methods": ["klarna"] }));
    notify(&world, [with(authorisation("P1"), "paymentMethod", json!("klarna")), authorisation("P2")]);
    notify(&world, [adyen_item("CAPTURE", "P1", "C1", 10_000)]);
    assert_eq!(world.types(), ["payment.authorized", "payment.paid", "payment.paid"]);
}

#[test]
fn an_unsuccessful_modification_moves_nothing() {
    let world = World::with_only_money();
    notify(&world, [authorisation("P1")]);
    for code in ["REFUND", "CANCELLATION", "CAPTURE_FAILED", "CHARGEBACK"] {
        notify(&world, [with(adyen_item(code, "P1", "M1", 10_000), "success", json!("false"))]);
    }
    world.outwait();
    assert_eq!(world.told(), ["payment.paid 100"]);
}

#[test]
fn a_reversed_refund_and_a_second_chargeback_are_told() {
    let world = World::new();
    notify(&world, [authorisation("P1")]);
    notify(&world, ["REFUND", "REFUNDED_REVERSED"].map(|code| adyen_item(code, "P1", "R1", 200)));
    let dispute = ["CHARGEBACK", "CHARGEBACK_REVERSED", "SECOND_CHARGEBACK"];
    notify(&world, dispute.map(|code| adyen_item(code, "P1", "D1", 10_000)));

    assert_eq!(world.told()[1..3], ["payment.refunded 2", "payment.refund_failed 2"]);
    assert_eq!(world.types()[3..], ["payment.reversed", "payment.dispute_won", "payment.reversed"]);
    assert_ne!(world.effects()[3]["id"], world.effects()[5]["id"]);
}

#[test]
fn a_refund_waits_for_its_payment_and_is_held_if_that_never_comes() {
    let world = World::new();
    notify(&world, [adyen_item("REFUND", "P1", "R1", 200)]);
    assert_eq!(world.told(), NOTHING);

    world.outwait();
    notify(&world, [authorisation("P1")]);
    assert_eq!(world.told(), ["payment.held unconfirmed", "payment.paid 100", "payment.refunded 2"]);
    assert!(world.held().is_empty());
}

#[test]
fn an_authorisation_of_nothing_fulfils_no_order() {
    let world = World::new();
    world.register("order-P1", "100", "EUR");
    notify(&world, [adyen_item("AUTHORISATION", "P1", "", 0)]);
    assert_eq!(world.types(), ["card_check.verified"]);
    assert!(!world.order("order-P1").paid);
}

#[test]
fn a_test_payment_is_ignored_only_by_a_live_stack() {
    for live in [true, false] {
        let world = World::new();
        world.set("adyen.reconcile", json!({ "live": live }));
        world.accept(&world.handmade(Adyen, with(adyen_batch([authorisation("P1")]), "live", json!("false"))));
        assert_eq!((world.signals("ignored"), world.effects().len()), if live { (1, 0) } else { (0, 1) });
    }
}

#[test]
fn an_order_that_nobody_registered_is_fulfilled_with_its_last_part() {
    for (last_method, fulfilled_before_the_close) in [("visa", 1), ("givex", 0)] {
        let world = World::new();
        for (id, method) in [("PART1", "givex"), ("PART2", last_method)] {
            assert_eq!(world.fulfilled(), NOTHING);
            let mut part = adyen_item("AUTHORISATION", id, "", 500);
            part["merchantReference"] = "cart".into();
            (part["paymentMethod"], part["additionalData"]) =
                (method.into(), json!({ "merchantOrderReference": "cart" }));
            world.adyen(part);
        }
        assert_eq!(world.fulfilled().len(), fulfilled_before_the_close);

        let mut close = adyen_item("ORDER_CLOSED", "ORDER1", "", 1000);
        close["additionalData"] = json!({ "order-1-pspReference": "PART1", "order-2-pspReference": "PART2" });
        world.adyen(close);
        assert_eq!((world.fulfilled().len(), world.held().len()), (1, 0), "{last_method}");
    }
}
