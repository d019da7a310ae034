//! Stripe's Checkout, its bare charges and thin events, and what its lookups recover.

use futures::executor::block_on;
use paylatch_sandbox::Provider::Stripe;
use paylatch_sandbox::{Flow, Step};
use serde_json::json;

use crate::world::{CAPTURE, HOUR, NOTHING, Reply, World, cents, key};

#[test]
fn a_free_order_is_paid_with_nothing_under_its_sessions_id() {
    let world = World::new();
    let mut session = world.in_flow(Stripe, Flow::EmptyCheckout);
    world.play(&mut session, &[Step::Capture { cents: 0 }]);

    assert_eq!(world.told(), ["payment.paid 0"]);
    let paid = world.effect("payment.paid");
    assert_eq!((&paid["payment_id"], &paid["reference"]), (&json!(session.id), &json!(session.reference)));
}

#[test]
fn an_abandoned_session_has_expired() {
    let world = World::new();
    world.play(&mut world.in_flow(Stripe, Flow::EmptyCheckout), &[Step::Expire]);
    assert_eq!(world.types(), ["payment.expired"]);
}

#[test]
fn a_debit_that_fails_after_the_buyer_has_left_is_failed_whichever_event_is_lost() {
    for kept in ["payment_intent.payment_failed", "checkout.session.async_payment_failed"] {
        let world = World::new();
        let mut payment = world.in_flow(Stripe, Flow::Debit);
        world.play(&mut payment, &[Step::Await]);
        let events = world.happen(&mut payment, &[Step::Decline]);
        events.iter().filter(|event| event.name == kept).for_each(|event| world.announce(event));
        world.run_for(HOUR);

        assert_eq!(world.types(), ["payment.failed"], "{kept}");
        assert_eq!(world.effect("payment.failed")["reference"], payment.reference, "{kept}");
    }
}

#[test]
fn the_reference_is_looked_up_when_the_sessions_event_is_lost() {
    let world = World::new();
    let mut payment = world.in_flow(Stripe, Flow::Checkout);
    world.announce(&world.pay(&mut payment));
    assert_eq!(world.effect("payment.paid")["reference"], payment.reference);
}

#[test]
fn a_sync_recovers_a_lost_dispute_and_its_end() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[CAPTURE]);
    for step in [Step::OpenDispute, Step::LoseDispute] {
        world.happen(&mut payment, &[step]);
        block_on(world.pipeline.sync(&key(&payment))).unwrap();
        world.settle();
    }

    assert_eq!(world.types(), ["payment.paid", "payment.disputed", "payment.reversed"]);
    let dispute = world.effect("payment.disputed");
    assert_eq!((&dispute["cause"], &dispute["confirmed_by"]), (&json!("fraudulent"), &json!("lookup")));
    assert!(dispute["respond_by"].as_str().unwrap().starts_with("2026-09-22T"));
}

#[test]
fn a_sync_recovers_the_lost_failure_of_a_refund() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[CAPTURE, Step::Refund { cents: 2500 }]);
    world.happen(&mut payment, &[Step::FailRefund]);
    block_on(world.pipeline.sync(&key(&payment))).unwrap();
    world.run_for(HOUR);
    assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 25", "payment.refund_failed 25"]);
}

#[test]
fn a_charge_with_no_intent_is_a_payment() {
    let world = World::new();
    let mut charge = world.in_flow(Stripe, Flow::BareCharge);
    world.play(&mut charge, &[CAPTURE, Step::Refund { cents: 500 }]);
    assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 5"]);
    assert_eq!(world.effect("payment.paid")["payment_id"], charge.id);
}

#[test]
fn a_thin_event_leads_to_its_payment() {
    let world = World::new();
    let (payment, _) = world.paid(Stripe);
    let thin = json!({
        "id": "evt_thin",
        "object": "v2.core.event",
        "type": "v1.payment_intent.succeeded",
        "related_object": { "id": payment.id, "url": "/v1/somewhere/else" },
    });
    world.accept(&world.handmade(Stripe, thin));
    assert_eq!(world.told(), ["payment.paid 100"]);
    assert_eq!(world.lookups(), [format!("/v1/payment_intents/{}", payment.id)]);
}

#[test]
fn a_payment_waits_for_a_right_that_the_key_lacks() {
    for (path, flow) in [("/v1/checkout/sessions", Flow::Checkout), ("/v1/invoice_payments", Flow::Renewal)] {
        let world = World::with_only_money();
        world.api_at(path, [Reply::Status(403)]);
        let mut payment = world.in_flow(Stripe, flow);
        let events = world.happen(&mut payment, &[CAPTURE]);
        world.announce(&events[0]);
        world.run_for(HOUR);
        assert_eq!(world.told(), NOTHING, "{path}");
        assert!(world.signals("lookup failed") > 0);

        world.api_at(path, [Reply::Truth]);
        world.run_for(2 * HOUR);
        assert_eq!(world.types(), ["payment.paid"], "{path}");
    }
}

#[test]
fn a_checkout_purchase_of_five_webhooks_has_a_bounded_cost() {
    let world = World::new();
    let mut payment = world.in_flow(Stripe, Flow::Checkout);
    world.announce(&world.reach(&mut payment, "payment_intent.created"));
    world.play(&mut payment, &[CAPTURE]);
    let calls = world.take_calls();

    assert_eq!((world.signals("accepted"), world.types().len()), (5, 1));
    println!("{calls:?}, {} write units", world.state().write_units);
    assert!(calls.reads + calls.puts + calls.sends <= 41 && calls.requests <= 6, "{calls:?}");
}

#[test]
fn a_total_that_fell_with_no_webhook_is_looked_up_again() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[CAPTURE]);
    let before_any_refund = Reply::As(Box::new(payment.clone()));
    world.play(&mut payment, &[Step::Refund { cents: 3000 }]);
    world.run_for(HOUR);

    world.happen(&mut payment, &[Step::FailRefund, Step::Refund { cents: 1000 }]);
    world.api(&payment, [before_any_refund, Reply::Truth]);
    world.retry(&payment);
    world.run_for(HOUR);
    assert_eq!(world.refunded_at_the_shop(), cents(1000));
}

#[test]
fn a_declined_card_is_no_failure_if_only_the_session_shows_that_another_was_authorised() {
    let world = World::new();
    let mut payment = world.in_flow(Stripe, Flow::Checkout);
    let decline = world.happen(&mut payment, &[Step::Decline]).remove(0);
    world.api(&payment, [Reply::As(Box::new(payment.clone()))]);
    world.happen(&mut payment, &[Step::Authorize]);
    world.announce(&decline);
    assert!(world.each("payment.failed").is_empty());
}

#[test]
fn a_decline_is_no_failure_if_the_buyer_pays_between_the_two_calls_of_its_lookup() {
    let world = World::with_only_money();
    let mut payment = world.in_flow(Stripe, Flow::Checkout);
    let decline = world.happen(&mut payment, &[Step::Decline]).remove(0);
    world.api(&payment, [Reply::As(Box::new(payment.clone())), Reply::Truth]);
    let success = world.pay(&mut payment);
    world.announce(&decline);
    world.announce(&success);
    assert_eq!(world.types(), ["payment.paid"]);
}
