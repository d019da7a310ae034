//! What happens with nothing set but the credentials.

use futures::executor::block_on;
use paylatch_sandbox::Provider::{Adyen, Mercadopago, Stripe};
use paylatch_sandbox::Step;
use serde_json::json;

use crate::world::fixtures::adyen_item;
use crate::world::{CAPTURE, HOUR, NOTHING, Reply, World, key};

#[test]
fn test_money_is_ignored_unless_the_settings_let_it_in_and_then_it_is_marked() {
    for (settings, live) in [(json!({}), vec![]), (json!({ "live": false }), vec![json!(false)])] {
        let world = World::new();
        world.set("stripe.reconcile", settings);
        let mut payment = world.payment(Stripe);
        payment.is_test = true;
        world.play(&mut payment, &[CAPTURE]);
        assert_eq!(world.each("payment.paid").iter().map(|data| data["live"].clone()).collect::<Vec<_>>(), live);
    }
}

#[test]
fn money_that_is_not_followed_is_held_unless_the_settings_name_its_event() {
    for (ignore_events, holds) in [(json!([]), 1), (json!(["REFUND_WITH_*"]), 0)] {
        let world = World::new();
        world.set("adyen.reconcile", json!({ "ignore_events": ignore_events }));
        world.adyen(adyen_item("REFUND_WITH_DATA", "P1", "", 100));
        assert_eq!((world.signals("held not_followed"), world.held().len()), (holds, holds));
    }
}

#[test]
fn a_paid_payment_that_lookups_go_on_showing_as_cancelled_is_held_and_then_reversed() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    let mut cancelled = payment.clone();
    world.play(&mut payment, &[CAPTURE]);
    world.play(&mut cancelled, &[Step::Cancel]);
    world.run_for(HOUR);
    assert_eq!(world.hold(&payment), Some("mismatch"));
    world.release(&payment);
    assert_eq!(world.told(), ["payment.paid 100", "payment.held mismatch", "payment.reversed 100"]);
}

#[test]
fn a_payment_to_another_seller_at_mercado_pago_ships_nothing() {
    let world = World::new();
    let (payment, _) = world.paid(Mercadopago);
    world.api(&payment, [Reply::with(json!({ "collector_id": 7 }))]);
    block_on(world.pipeline.sync(&key(&payment))).unwrap();
    world.run_for(HOUR);
    assert_eq!(world.told(), ["payment.held mismatch"]);
}

#[test]
fn a_sale_at_mercado_libre_is_left_alone() {
    let world = World::new();
    let (payment, paid) = world.paid(Mercadopago);
    world.api(&payment, [Reply::with(json!({ "order": { "type": "mercadolibre", "id": 2000 } }))]);
    world.announce(&paid);
    world.run_for(HOUR);
    assert_eq!(world.told(), NOTHING);
}

#[test]
fn an_event_for_an_organisation_at_stripe_is_the_accounts_own() {
    let world = World::new();
    let (_, paid) = world.paid(Stripe);
    world.accept(&world.altered(&paid, json!({ "context": "acct_own" })));
    assert_eq!(world.types(), ["payment.paid"]);
}

#[test]
fn one_chargeback_with_and_without_its_id_is_reversed_once() {
    let world = World::new();
    let mut payment = world.payment(Adyen);
    world.play(&mut payment, &[CAPTURE]);
    world.adyen(adyen_item("CHARGEBACK", &payment.id, "", 10_000));
    world.adyen(adyen_item("DISPUTE_DEFENSE_PERIOD_ENDED", &payment.id, "D1", 10_000));
    assert_eq!(world.told(), ["payment.paid 100", "payment.reversed 100"]);
}
