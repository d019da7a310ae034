//! A lost message changes the time at which something is told, and never what is told.

use futures::executor::block_on;
use paylatch_sandbox::Provider::{Adyen, Asaas, Stripe};
use paylatch_sandbox::{Payment, Step};
use serde_json::json;

use crate::world::fixtures::stripe_event;
use crate::world::{CAPTURE, DAY, HOUR, MINUTE, Reply, Request, SECOND, World, key, operator};

fn lose_the_message_of(world: &World, request: &Request) {
    world.state().queue_is_down = true;
    assert_eq!(world.post(request), 200);
    world.state().queue_is_down = false;
}

/// A paid intent with no reference, its webhook, and that of its Checkout session.
fn checkout(world: &World) -> (Payment, Request, Request) {
    let (payment, event) = world.paid(Stripe);
    world.api(&payment, [Reply::with(json!({ "metadata": null }))]);
    let paid = world.altered(&event, json!({ "data": { "object": { "metadata": null } } }));
    let session = json!({ "payment_intent": payment.id, "payment_status": "paid", "client_reference_id": "basket" });
    let completed = world.handmade(Stripe, stripe_event("evt_session", "checkout.session.completed", session));
    (payment, paid, completed)
}

#[test]
fn the_wait_for_a_reference_does_not_end_without_a_stored_one() {
    for is_synced in [false, true] {
        let world = World::new();
        let (payment, paid, completed) = checkout(&world);
        world.accept(&paid);
        world.run_for(50 * SECOND);
        lose_the_message_of(&world, &completed);
        if is_synced {
            world.skip(11 * SECOND);
            block_on(world.pipeline.sync(&key(&payment))).unwrap();
        }
        world.run_for(HOUR);

        assert_eq!(world.told(), ["payment.paid 100"]);
        assert_eq!(world.effect("payment.paid")["reference"], "basket");
    }
}

#[test]
fn a_stored_reference_counts_even_with_no_wait_at_all() {
    let world = World::new();
    world.set("timing", json!({ "reference_wait": 0 }));
    let (_, paid, completed) = checkout(&world);
    lose_the_message_of(&world, &completed);
    world.accept(&paid);
    assert_eq!(world.effect("payment.paid")["reference"], "basket");
}

#[test]
fn a_reference_that_comes_after_the_wait_is_linked() {
    let world = World::new();
    world.register("basket", "100", "USD");
    let (_, paid, completed) = checkout(&world);
    world.accept(&paid);
    world.run_for(2 * MINUTE);
    world.accept(&completed);

    assert_eq!(world.told(), ["payment.paid 100", "payment.linked 100"]);
    assert_eq!(world.effect("payment.linked")["order_check"], "matched");
}

#[test]
fn a_refund_is_not_held_for_want_of_a_payment_that_is_stored() {
    let world = World::new();
    world.set("timing", json!({ "overdue_after": 86_400, "hold_after": 30 }));
    let (mut payment, paid) = world.paid(Adyen);
    world.play(&mut payment, &[Step::Refund { cents: 200 }]);
    lose_the_message_of(&world, &world.request(&paid));
    world.run_for(2 * DAY);
    assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 2"]);
}

#[test]
fn a_release_does_not_overtake_a_stored_refund() {
    let world = World::new();
    let mut payment = world.payment(Adyen);
    world.register(&payment.reference, "120", &payment.currency);
    world.play(&mut payment, &[CAPTURE]);
    let refunded = world.happen(&mut payment, &[Step::Refund { cents: 10_000 }]).remove(0);
    lose_the_message_of(&world, &world.request(&refunded));
    block_on(world.pipeline.release(&key(&payment), &operator())).unwrap();
    world.run_for(HOUR);
    assert_eq!(world.told(), ["payment.held order_mismatch", "payment.returned 100"]);
}

#[test]
fn an_outage_that_outlasts_the_rechecks_needs_no_operator() {
    for trouble in [Reply::Status(503), Reply::Status(429)] {
        let world = World::new();
        world.set("timing", json!({ "hold_after": 600, "watch_for": 600, "recheck": [300] }));
        let (payment, paid) = world.paid(Stripe);
        world.api(&payment, [trouble]);
        world.announce(&paid);
        world.run_for(2 * HOUR);
        assert_eq!(world.hold(&payment), Some("unconfirmed"));

        world.api(&payment, [Reply::Truth]);
        world.run_for(2 * HOUR);
        assert_eq!(world.told(), ["payment.held unconfirmed", "payment.paid 100"]);
    }
}

#[test]
fn dismissing_an_unreadable_webhook_does_not_drop_the_news_of_another() {
    let world = World::new();
    let mut payment = world.payment(Asaas);
    world.play(&mut payment, &[CAPTURE]);
    world.api(&payment, [Reply::Status(503)]);
    world.happen(&mut payment, &[Step::Refund { cents: 500 }]);
    let charges = [json!({ "id": payment.id }), json!({ "id": payment.id, "status": "CHANGED", "value": 100 })];
    for (id, charge) in ["evt_unreadable", "evt_hint"].into_iter().zip(charges) {
        world.accept(&world.handmade(Asaas, json!({ "id": id, "event": "PAYMENT_UPDATED", "payment": charge })));
    }
    world.dismiss(&payment);
    world.run_for(HOUR);

    world.api(&payment, [Reply::Truth]);
    world.run_for(2 * HOUR);
    assert_eq!(world.told(), ["payment.paid 100", "payment.held unreadable", "payment.refunded 5"]);
}
