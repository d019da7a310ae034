//! Inyo: three kinds of operation, and a lookup behind a token.

use paylatch_sandbox::Provider::Inyo;
use paylatch_sandbox::{Kind, Step};
use serde_json::json;

use crate::world::{CAPTURE, HOUR, MINUTE, NOTHING, Reply, World};

fn token_calls(world: &World) -> usize {
    world.state().requests.iter().filter(|request| request.uri().path() == "/oauth/token").count()
}

#[test]
fn one_token_serves_a_batch_and_the_rest_of_its_hour() {
    let world = World::new();
    world.api_at("/oauth/token", [Reply::Slow]);
    (0..10).for_each(|_| world.send(&world.paid(Inyo).1));
    world.settle();
    world.skip(50 * MINUTE);
    world.announce(&world.paid(Inyo).1);
    assert_eq!((token_calls(&world), world.effects().len()), (1, 11));

    world.skip(10 * MINUTE);
    world.announce(&world.paid(Inyo).1);
    assert_eq!((token_calls(&world), world.effects().len()), (2, 12));
}

#[test]
fn a_refused_token_is_renewed_at_once_and_only_once() {
    for status in [401, 403] {
        let world = World::new();
        let (payment, event) = world.paid(Inyo);
        world.api(&payment, [Reply::Status(status), Reply::Truth]);
        world.announce(&event);
        assert_eq!((token_calls(&world), world.effects().len()), (2, 1), "{status}");

        let (payment, event) = world.paid(Inyo);
        world.api(&payment, [Reply::Status(status)]);
        world.announce(&event);
        assert_eq!((token_calls(&world), world.effects().len()), (3, 1), "{status}");
    }
}

#[test]
fn a_failed_token_call_is_a_failed_lookup() {
    for fault in [Reply::Busy(20), Reply::Status(401), Reply::Body("{}".to_owned()), Reply::Hang] {
        let world = World::new();
        world.api_at("/oauth/token", [fault.clone(), Reply::Truth]);
        world.announce(&world.paid(Inyo).1);
        assert_eq!((world.signals("lookup failed"), world.lookups().len()), (1, 0), "{fault:?}");

        world.run_for(MINUTE);
        assert_eq!(world.told(), ["payment.paid 100"], "{fault:?}");
    }
}

#[test]
fn payouts_and_card_checks_need_no_lookup_and_fulfil_no_order() {
    for (kind, steps, told) in [
        (Kind::Payout, &[Step::Authorize, CAPTURE][..], "payout.delivered 100"),
        (Kind::Payout, &[Step::Decline][..], "payout.failed 100"),
        (Kind::CardCheck, &[Step::Await, Step::Authorize][..], "card_check.verified 0"),
        (Kind::CardCheck, &[Step::Decline][..], "card_check.failed 0"),
        (Kind::CardCheck, &[Step::Cancel][..], "card_check.failed 0"),
    ] {
        let world = World::new();
        let mut operation = world.operation(Inyo, kind);
        world.register(&operation.reference, "100", "USD");
        world.play(&mut operation, steps);
        world.run_for(HOUR);

        assert_eq!(world.told(), [told]);
        assert_eq!(world.lookups(), NOTHING, "{told}");
        assert!(!world.order(&operation.reference).paid, "{told}");
    }
}

#[test]
fn a_payout_keeps_both_of_its_currencies() {
    let world = World::new();
    world.play(&mut world.operation(Inyo, Kind::Payout), &[Step::Authorize, CAPTURE]);
    let delivered = world.effect("payout.delivered");
    assert_eq!(delivered["amount"], "100.00");
    assert_eq!(delivered["currency"], "USD");
    assert_eq!(delivered["details"]["recipientAmount"], json!({ "total": "1800.00", "currency": "MXN" }));
}

#[test]
fn a_card_check_does_not_stand_in_the_way_of_a_pull_with_its_id() {
    for outcome in [Step::Authorize, Step::Decline] {
        let world = World::new();
        let (mut check, mut pull) = (world.operation(Inyo, Kind::CardCheck), world.payment(Inyo));
        check.id.clone_from(&pull.id);
        world.play(&mut check, &[outcome]);
        world.play(&mut pull, &[CAPTURE]);

        assert_eq!(world.told()[1..], ["payment.paid 100"], "{outcome:?}");
        assert_eq!(world.status(&pull), "paid", "{outcome:?}");
    }
}

#[test]
fn a_declined_order_can_be_tried_again_under_trust() {
    let world = World::new();
    world.set("inyo.reconcile", json!({ "trust_webhook": true }));
    let mut payment = world.payment(Inyo);
    let declined = world.happen(&mut payment.clone(), &[Step::Decline]).remove(0);
    world.accept(&world.altered(&declined, json!({ "paymentId": "first-try" })));
    world.play(&mut payment, &[Step::Authorize, CAPTURE]);
    world.accept(&world.altered(&declined, json!({ "paymentId": "a-late-one" })));
    assert_eq!(world.types(), ["payment.failed", "payment.authorized", "payment.paid"]);
}

#[test]
fn partial_refunds_that_are_each_reported_as_refunded_keep_their_amounts() {
    for lookup in [json!({ "status": "REFUNDED" }), json!({ "status": "REFUNDED", "refundedAmount": null })] {
        let world = World::new();
        let mut payment = world.payment(Inyo);
        world.play(&mut payment, &[CAPTURE]);
        world.api(&payment, [Reply::with(&lookup)]);
        for cents in [200, 300] {
            let event = world.happen(&mut payment, &[Step::Refund { cents }]).remove(0);
            world.accept(&world.altered(&event, json!({ "status": "REFUNDED", "newStatus": "REFUNDED" })));
        }
        assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 2", "payment.refunded 3"], "{lookup}");
    }
}
