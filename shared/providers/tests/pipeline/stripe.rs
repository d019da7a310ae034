//! Stripe: many events for one payment, and a reference that may come in any of them.

use futures::executor::block_on;
use paylatch_sandbox::Provider::Stripe;
use paylatch_sandbox::{Payment, Step};
use serde_json::{Value, json};

use crate::world::fixtures::stripe_event;
use crate::world::{CAPTURE, HOUR, MINUTE, NOTHING, Reply, Request, SECOND, World, cents, key};

/// An intent that Checkout made, which has no reference of its own.
fn from_checkout(world: &World) -> Payment {
    let mut payment = world.payment(Stripe);
    payment.reference.clear();
    world.publish(&payment);
    payment
}

fn session_completed(world: &World, payment: &Payment, payment_status: &str) -> Request {
    let session =
        json!({ "payment_intent": payment.id, "payment_status": payment_status, "client_reference_id": "basket-1" });
    world.handmade(Stripe, stripe_event("evt_session", "checkout.session.completed", session))
}

#[test]
fn an_attempt_that_fails_and_then_succeeds_is_only_paid() {
    let world = World::with_only_money();
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[Step::Decline, Step::Decline]);
    world.run_for(HOUR);
    world.play(&mut payment, &[CAPTURE]);
    assert_eq!(world.told(), ["payment.paid 100"]);
}

#[test]
fn checkouts_reference_reaches_the_effect_whichever_event_is_first() {
    for session_is_first in [true, false] {
        let world = World::new();
        let mut payment = from_checkout(&world);
        let mut requests = [world.request(&world.pay(&mut payment)), session_completed(&world, &payment, "paid")];
        requests.rotate_left(usize::from(session_is_first));
        for request in &requests {
            world.accept(request);
            world.run_for(30 * SECOND);
        }
        assert_eq!(world.told(), ["payment.paid 100"]);
        assert_eq!(world.effect("payment.paid")["reference"], "basket-1");
    }
}

#[test]
fn a_session_that_completes_unpaid_fulfils_nothing_until_the_money_comes() {
    let world = World::new();
    let mut payment = from_checkout(&world);
    world.accept(&session_completed(&world, &payment, "unpaid"));
    world.outwait();
    assert_eq!(world.told(), NOTHING);

    world.play(&mut payment, &[CAPTURE]);
    assert_eq!(world.effect("payment.paid")["reference"], "basket-1");
}

#[test]
fn a_payment_with_no_reference_waits_a_minute_for_one() {
    for (orders, told) in [
        (json!({}), "payment.paid 100"),
        (json!({ "required": true }), "payment.held order_missing"),
        (json!({ "reference_prefix": "shop1-" }), "payment.held order_missing"),
    ] {
        let world = World::new();
        world.set("orders", orders.clone());
        world.play(&mut from_checkout(&world), &[CAPTURE]);
        world.run_for(59 * SECOND);
        assert_eq!(world.told(), NOTHING, "{orders}");

        world.run_for(2 * SECOND);
        assert_eq!(world.told(), [told], "{orders}");
        assert_eq!(world.effects()[0]["data"]["reference"], Value::Null);
    }
}

#[test]
fn the_wait_is_a_setting_and_a_renewal_names_its_customer() {
    let world = World::new();
    world.set("timing", json!({ "reference_wait": 0 }));
    let mut payment = from_checkout(&world);
    world.api(&payment, [Reply::with(json!({ "customer": "cus_1" }))]);
    world.announce(&world.pay(&mut payment));
    assert_eq!(world.effect("payment.paid")["details"]["customer"], "cus_1");
}

#[test]
fn a_test_payment_is_ignored_only_by_a_live_stack() {
    for live in [true, false] {
        let world = World::new();
        world.set("stripe.reconcile", json!({ "live": live }));
        world.accept(&world.altered(&world.paid(Stripe).1, json!({ "livemode": false })));
        world.outwait();
        assert_eq!((world.signals("ignored"), world.effects().len()), if live { (1, 0) } else { (0, 1) });
    }
}

#[test]
fn events_that_are_about_no_payment_of_ours_start_no_lookup() {
    let world = World::new();
    world.accept(&world.altered(&world.paid(Stripe).1, json!({ "account": "acct_connected" })));
    world.stripe("checkout.session.completed", json!({ "id": "cs_1", "mode": "setup", "status": "complete" }));
    world.stripe("customer.created", json!({ "id": "cus_1" }));
    world.outwait();
    assert_eq!((world.signals("ignored"), world.lookups().len(), world.attempts().len()), (3, 0, 0));
}

#[test]
fn an_old_versions_uncaptured_rest_is_no_claim_of_a_refund() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    let charge = world.happen(&mut payment, &[Step::Authorize, Step::Capture { cents: 6000 }]).remove(2);
    let as_it_was = json!({
        "type": "charge.refunded",
        "api_version": "2024-06-20",
        "data": { "object": { "amount_refunded": 4000 } },
    });
    world.accept(&world.altered(&charge, as_it_was));
    world.run_for(10 * MINUTE);
    world.outwait();
    assert_eq!(world.told(), ["payment.paid 60"]);
}

#[test]
fn the_lookup_pins_its_version_and_expands_the_charge() {
    let world = World::new();
    world.announce(&world.paid(Stripe).1);
    let request = world.state().requests.remove(0);
    assert!(request.headers()["stripe-version"].to_str().unwrap() >= "2025-03-31.basil");
    let expanded = "expand[]=latest_charge.balance_transaction&expand[]=latest_charge.refunds.data.balance_transaction";
    assert_eq!(request.uri().query(), Some(expanded));
}

#[test]
fn a_lower_total_that_earlier_failures_explain_is_believed_once_lookups_insist() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[CAPTURE]);
    world.happen(&mut payment, &[Step::Refund { cents: 3000 }]);
    let with_the_refund = payment.clone();
    world.play(&mut payment, &[Step::FailRefund]);
    world.run_for(HOUR);

    // The failure is spent by the time that a stale lookup shows its refund.
    world.publish(&with_the_refund);
    block_on(world.pipeline.sync(&key(&payment))).unwrap();
    world.run_for(HOUR);
    assert_eq!(world.refunded_at_the_shop(), cents(3000));

    world.publish(&payment);
    block_on(world.pipeline.sync(&key(&payment))).unwrap();
    world.run_for(HOUR);
    assert_eq!(world.refunded_at_the_shop(), cents(0));
}

#[test]
fn a_webhook_with_a_lower_refunded_total_waits_for_a_lookup_that_works() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[CAPTURE, Step::Refund { cents: 10_000 }]);
    world.run_for(HOUR);
    // The failure's webhooks are lost, and so is the next refund's own.
    let events = world.happen(&mut payment, &[Step::FailRefund, Step::Refund { cents: 500 }]);
    world.api(&payment, [Reply::Status(503)]);
    world.announce(events.iter().rfind(|event| event.name == "charge.refunded").unwrap());
    world.run_for(HOUR);

    world.api(&payment, [Reply::Truth]);
    world.run_for(3 * HOUR);
    assert_eq!(world.refunded_at_the_shop(), cents(500));
}
