//! Adyen's captures, the requests that it turns down, and a dispute's later rounds.

use serde_json::{Value, json};

use crate::world::World;
use crate::world::fixtures::adyen_item;

fn authorisation(method: &str) -> Value {
    let mut item = adyen_item("AUTHORISATION", "P1", "", 10_000);
    item["paymentMethod"] = json!(method);
    item
}

#[test]
fn an_authorisation_that_lapses_takes_back_a_capture_that_was_only_presumed() {
    let world = World::new();
    world.adyen(authorisation("visa"));
    world.adyen(adyen_item("EXPIRE", "P1", "E1", 10_000));
    assert_eq!(world.told(), ["payment.paid 100", "payment.reversed 100"]);
}

#[test]
fn a_lapse_leaves_what_was_really_captured() {
    let world = World::new();
    world.set("adyen.reconcile", json!({ "capture": "manual" }));
    world.adyen(authorisation("visa"));
    world.adyen(adyen_item("CAPTURE", "P1", "C1", 6000));
    world.adyen(adyen_item("EXPIRE", "P1", "E1", 10_000));
    assert_eq!(world.told(), ["payment.authorized 100", "payment.paid 60"]);
}

#[test]
fn the_settings_say_which_methods_wait_for_a_capture() {
    let klarna_waits = json!({ "manual_capture_methods": ["klarna"] });
    let blik_does_not = json!({ "capture": "manual", "automatic_capture_methods": ["blik"] });
    for (settings, method, told) in [
        (&klarna_waits, "klarna_account", "payment.authorized"),
        (&klarna_waits, "klarnacard", "payment.paid"),
        (&blik_does_not, "blik", "payment.paid"),
        (&blik_does_not, "visa", "payment.authorized"),
    ] {
        let world = World::new();
        world.set("adyen.reconcile", settings.clone());
        world.adyen(authorisation(method));
        assert_eq!(world.types(), [told], "{method}");
    }
}

#[test]
fn an_order_that_is_captured_parcel_by_parcel_is_not_held_in_between() {
    let world = World::new();
    world.set("adyen.reconcile", json!({ "capture": "manual" }));
    world.register("order-P1", "100", "EUR");
    world.adyen(authorisation("visa"));
    world.adyen(adyen_item("CAPTURE", "P1", "C1", 6000));
    assert!(!world.order("order-P1").paid);
    world.adyen(adyen_item("CAPTURE", "P1", "C2", 4000));

    assert_eq!(world.told(), ["payment.authorized 100", "payment.part_paid 60", "payment.paid 100"]);
    assert!(world.order("order-P1").paid);
}

#[test]
fn a_refund_that_was_not_carried_out_is_a_failed_attempt_and_undoes_nothing() {
    let world = World::new();
    world.adyen(authorisation("visa"));
    world.adyen(adyen_item("REFUND", "P1", "R1", 1000));
    let mut refused = adyen_item("REFUND", "P1", "R2", 2000);
    refused["success"] = json!("false");
    refused["reason"] = json!("Insufficient balance");
    world.adyen(refused);

    assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 10", "payment.attempt_failed 20"]);
    assert_eq!(world.effect("payment.attempt_failed")["cause"], "REFUND: Insufficient balance");
}

#[test]
fn each_way_that_a_dispute_ends_is_told() {
    for (ending, told) in [
        ("ISSUER_RESPONSE_TIMEFRAME_EXPIRED", "payment.dispute_won"),
        ("PREARBITRATION_WON", "payment.dispute_won"),
        ("PREARBITRATION_ISSUER_WITHDRAWN", "payment.dispute_won"),
        ("SCHEME_ARBITRATION_WON", "payment.dispute_won"),
        ("DISPUTE_DEFENSE_PERIOD_ENDED", "payment.reversed"),
        ("PREARBITRATION_LOST", "payment.reversed"),
        ("SCHEME_ARBITRATION_LOST", "payment.reversed"),
    ] {
        let world = World::new();
        world.adyen(authorisation("visa"));
        for code in ["NOTIFICATION_OF_CHARGEBACK", "INFORMATION_SUPPLIED", ending] {
            world.adyen(adyen_item(code, "P1", "D1", 10_000));
        }
        assert_eq!(world.types(), ["payment.paid", "payment.disputed", told], "{ending}");
    }
}

#[test]
fn a_further_round_after_a_win_is_a_warning_and_can_go_either_way() {
    for (ending, told) in [("PREARBITRATION_LOST", Some("payment.reversed")), ("PREARBITRATION_WON", None)] {
        let world = World::new();
        world.adyen(authorisation("visa"));
        for code in ["CHARGEBACK", "CHARGEBACK_REVERSED", "PREARBITRATION_OPEN", ending] {
            world.adyen(adyen_item(code, "P1", "D1", 10_000));
        }
        let before = ["payment.paid", "payment.reversed", "payment.dispute_won", "payment.warning"];
        assert_eq!(world.types(), before.into_iter().chain(told).collect::<Vec<_>>());
    }
}
