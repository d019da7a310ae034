//! What was paid before `took_over_at` is the old handler's, and never ships again.

use paylatch_sandbox::Provider::{self, Adyen, Asaas, Inyo, Mercadopago, Stripe};
use paylatch_sandbox::{Flow, Payment, Step};

use crate::world::{CAPTURE, DAY, HOUR, MINUTE, NOTHING, Reply, World, cents};

const REFUND: Step = Step::Refund { cents: 3000 };

/// Paid ten days before the takeover, which was two days ago.
fn old_payment(world: &World, provider: Provider, steps: &[Step]) -> Payment {
    let (mut payment, _) = world.paid(provider);
    world.happen(&mut payment, steps);
    world.skip(10 * DAY);
    world.take_over(provider);
    world.skip(2 * DAY);
    payment
}

#[test]
fn a_refund_of_an_old_payment_is_told_alone() {
    for provider in [Stripe, Mercadopago, Asaas] {
        let world = World::new();
        let mut payment = old_payment(&world, provider, &[]);
        world.run_for(HOUR);
        assert_eq!(world.types(), NOTHING, "{provider}");
        world.play(&mut payment, &[REFUND]);
        world.run_for(HOUR);
        assert_eq!(world.told(), ["payment.refunded 30"], "{provider}");
    }
}

#[test]
fn a_refund_from_before_the_takeover_is_not_told_again() {
    for provider in [Stripe, Mercadopago, Asaas] {
        let world = World::new();
        let mut payment = old_payment(&world, provider, &[Step::Refund { cents: 1000 }]);
        world.play(&mut payment, &[REFUND]);
        world.run_for(HOUR);
        assert_eq!(world.told(), ["payment.refunded 30"], "{provider}");
        assert_eq!(world.refunded_at_the_shop(), cents(4000), "{provider}");
    }
}

#[test]
fn what_counts_is_when_it_was_paid_and_not_when_it_was_created() {
    for provider in Provider::ALL {
        let world = World::new();
        let mut payment = world.payment(provider);
        world.skip(2 * DAY);
        world.take_over(provider);
        world.skip(2 * DAY);
        world.announce(&world.pay(&mut payment));
        world.run_for(HOUR);
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
    }
}

#[test]
fn a_webhook_that_is_retried_across_the_takeover_does_not_ship() {
    for provider in Provider::ALL {
        let world = World::new();
        let (_, webhook) = world.paid(provider);
        world.skip(2 * DAY);
        world.take_over(provider);
        world.skip(HOUR);
        world.announce(&webhook);
        world.run_for(HOUR);
        assert_eq!(world.types(), NOTHING, "{provider}");
    }
}

#[test]
fn with_no_time_of_payment_an_operator_says_which_side_it_is_on() {
    let held = || {
        let world = World::new();
        let mut payment = old_payment(&world, Inyo, &[]);
        world.play(&mut payment, &[REFUND]);
        assert_eq!(world.told(), ["payment.held takeover"]);
        (world, payment)
    };
    let (world, payment) = held();
    world.dismiss(&payment);
    assert_eq!(world.told()[1..], ["payment.refunded 30"]);

    let (world, payment) = held();
    world.release(&payment);
    assert_eq!(world.told()[1..], ["payment.paid 100", "payment.refunded 30"]);
}

#[test]
fn with_no_lookup_a_refund_alone_is_held_until_its_payment_comes_or_an_operator_rules() {
    let world = World::new();
    let mut payment = old_payment(&world, Adyen, &[]);
    world.play(&mut payment, &[REFUND]);
    world.run_for(5 * MINUTE);
    assert_eq!(world.told(), ["payment.held takeover"]);
    world.dismiss(&payment);
    world.play(&mut payment, &[Step::Refund { cents: 500 }]);
    world.run_for(HOUR);
    world.outwait();
    assert_eq!(world.told()[1..], ["payment.refunded 30", "payment.refunded 5"]);

    let (mut payment, overtaken) = world.paid(Adyen);
    world.play(&mut payment, &[REFUND]);
    world.run_for(5 * MINUTE);
    world.announce(&overtaken);
    assert_eq!(world.told()[3..], ["payment.held takeover", "payment.paid 100", "payment.refunded 30"]);
    assert_eq!(world.hold(&payment), None);
}

#[test]
fn a_payment_that_was_held_before_the_setting_came_is_still_told() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.register(&payment.reference, "500", &payment.currency);
    world.announce(&world.pay(&mut payment));
    world.run_for(DAY);
    world.take_over(Stripe);
    world.release(&payment);
    assert_eq!(world.told(), ["payment.held order_mismatch", "payment.paid 100"]);
}

#[test]
fn how_an_old_refund_or_dispute_ends_is_told() {
    let endings = [
        (REFUND, Step::FailRefund, "payment.refund_failed 30"),
        (Step::OpenDispute, Step::WinDispute, "payment.dispute_won 100"),
    ];
    for (before, after, told) in endings {
        let world = World::new();
        let mut payment = old_payment(&world, Stripe, &[before]);
        world.play(&mut payment, &[after]);
        world.run_for(HOUR);
        assert_eq!(world.told(), [told]);
    }
}

#[test]
fn a_repeated_webhook_of_an_old_chargeback_tells_nothing() {
    let world = World::new();
    let payment = old_payment(&world, Mercadopago, &[Step::OpenDispute, Step::LoseDispute]);
    world.mercadopago("payment", &payment.id);
    world.run_for(HOUR);
    assert_eq!(world.types(), NOTHING);
}

#[test]
fn a_lost_chargeback_of_an_old_charge_is_found_with_no_statement() {
    let world = World::new();
    world.api_at("/v3/financialTransactions", [Reply::Status(403)]);
    let mut payment = old_payment(&world, Asaas, &[]);
    world.happen(&mut payment, &[Step::OpenDispute]);
    world.run_for(HOUR);
    assert_eq!(world.types(), ["payment.disputed"]);
}

#[test]
fn an_old_payment_that_gains_its_reference_is_not_linked() {
    let world = World::new();
    let mut payment = world.in_flow(Stripe, Flow::Checkout);
    world.api_at("/v1/checkout/sessions", [Reply::Status(403)]);
    let webhooks = world.happen(&mut payment, &[CAPTURE]);
    world.skip(10 * DAY);
    world.take_over(Stripe);
    world.play(&mut payment, &[REFUND]);
    world.run_for(HOUR);
    webhooks.iter().for_each(|webhook| world.announce(webhook));
    world.run_for(HOUR);
    assert_eq!(world.told(), ["payment.refunded 30"]);
}

#[test]
fn a_payment_whose_lookups_were_failing_when_the_setting_came_is_still_told() {
    let world = World::new();
    let (payment, webhook) = world.paid(Mercadopago);
    world.api(&payment, [Reply::Status(500)]);
    world.announce(&webhook);
    world.run_for(5 * MINUTE);
    world.take_over(Mercadopago);
    world.api(&payment, [Reply::Truth]);
    world.run_for(HOUR);
    assert_eq!(world.types(), ["payment.paid"]);
}

#[test]
fn a_lookup_that_lags_across_the_takeover_does_not_make_a_payment_new() {
    let world = World::new();
    let mut payment = world.payment(Mercadopago);
    let as_unpaid = Reply::As(Box::new(payment.clone()));
    let webhook = world.pay(&mut payment);
    world.api(&payment, [as_unpaid, Reply::with(serde_json::json!({ "date_approved": null }))]);
    world.skip(MINUTE);
    world.take_over(Mercadopago);
    world.skip(MINUTE);
    world.announce(&webhook);
    world.run_for(HOUR);
    assert_eq!((world.lookups().len() > 1, world.fulfilled().len()), (true, 0));
}
