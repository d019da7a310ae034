//! Amounts, refunds and disputes.

use paylatch_sandbox::Provider::{self, Adyen, Hiboupay, Inyo, Mercadopago, Stripe, Yoobank};
use paylatch_sandbox::Step::{Authorize, Capture, FailRefund, LoseDispute, OpenDispute, Refund, WinDispute};
use paylatch_sandbox::{Payment, Step};

use crate::world::{CAPTURE, DISPUTING, HOUR, REFUNDING, Reply, World, cents};

/// Plays a story with each webhook on time, and waits for anything that might follow.
fn played(provider: Provider, steps: &[Step]) -> (World, Payment) {
    let world = World::new();
    let mut payment = world.payment(provider);
    world.play(&mut payment, steps);
    world.outwait();
    (world, payment)
}

/// Announces a story only once it is over, the last event first.
fn heard_late(provider: Provider, steps: &[Step]) -> (World, Payment) {
    let world = World::new();
    let mut payment = world.payment(provider);
    world.happen(&mut payment, steps).iter().rev().for_each(|event| world.announce(event));
    world.outwait();
    (world, payment)
}

#[test]
fn amounts_that_a_float_would_spoil_are_exact() {
    for provider in Provider::ALL.into_iter().filter(|provider| *provider != Hiboupay) {
        for (count, amount) in [(59_980, "599.8"), (29, "0.29"), (900_719_925_474_099_301, "9007199254740993.01")] {
            let world = World::new();
            let mut payment = world.payment(provider);
            payment.cents = count;
            world.register(&payment.reference, amount, &payment.currency);
            world.announce(&world.pay(&mut payment));

            assert_eq!(world.told(), [format!("payment.paid {amount}")], "{provider}");
            assert_eq!(world.effect("payment.paid")["order_check"], "matched", "{provider}");
        }
    }
}

#[test]
fn amounts_are_compared_by_value_to_the_last_decimal() {
    for (in_the_webhook, in_the_lookup, told) in [
        (r#""95.00""#, "95", "payment.paid 95"),
        (r#""95.00""#, "9.5e1", "payment.paid 95"),
        ("95.00", r#""95""#, "payment.paid 95"),
        (r#""1.000000000000000001""#, "1.000000000000000001", "payment.paid 1.000000000000000001"),
        (r#""1.000000000000000001""#, r#""1""#, "payment.held mismatch"),
    ] {
        let world = World::new();
        let (payment, event) = world.paid(Yoobank);
        let expecting = |amount: &str| format!(r#"{{"expected_amount":{amount}}}"#);
        world.api(&payment, [Reply::with(expecting(in_the_lookup))]);
        world.accept(&world.altered(&event, expecting(in_the_webhook)));
        assert_eq!(world.told(), [told], "{in_the_webhook} against {in_the_lookup}");
    }
}

#[test]
fn minor_units_follow_each_providers_own_exceptions() {
    for (currency, at_stripe, at_adyen) in [
        ("USD", "12.34", "12.34"),
        ("JPY", "1234", "1234"),
        ("KWD", "1.234", "1.234"),
        ("CLP", "1234", "12.34"),
        ("ISK", "12.34", "12.34"),
        ("UGX", "12.34", "1234"),
        ("MGA", "1234", "12.34"),
        ("CVE", "12.34", "1234"),
        ("IDR", "12.34", "1234"),
    ] {
        for (provider, amount) in [(Stripe, at_stripe), (Adyen, at_adyen)] {
            let world = World::new();
            let mut payment = world.payment(provider);
            (payment.cents, payment.currency) = (1234, currency.to_owned());
            world.announce(&world.pay(&mut payment));

            let paid = world.effect("payment.paid");
            assert_eq!(paid["amount"], amount, "{provider} {currency}");
            assert_eq!(paid["currency"], currency, "{provider}");
        }
    }
}

#[test]
fn minor_units_of_an_unknown_currency_are_never_guessed() {
    for provider in [Stripe, Adyen] {
        let world = World::new();
        let mut payment = world.payment(provider);
        payment.currency = "ZZZ".to_owned();
        world.announce(&world.pay(&mut payment));
        world.outwait();
        assert_eq!(world.told(), ["payment.held unreadable"], "{provider}");
    }
}

#[test]
fn an_authorisation_fulfils_nothing() {
    for provider in [Inyo, Stripe, Mercadopago] {
        let world = World::new();
        let mut payment = world.payment(provider);
        world.register(&payment.reference, "100", &payment.currency);
        world.play(&mut payment, &[Authorize]);
        assert_eq!(world.told(), ["payment.authorized 100"], "{provider}");
        assert!(!world.order(&payment.reference).paid, "{provider}");
    }
}

#[test]
fn a_partial_capture_is_paid_in_part_and_is_no_refund() {
    for provider in [Inyo, Stripe, Mercadopago] {
        let (world, payment) = played(provider, &[Authorize, Capture { cents: 6000 }]);
        assert_eq!(world.told(), ["payment.authorized 100", "payment.paid 60"], "{provider}");
        assert_eq!(world.view(&payment).refunded_total, cents(0), "{provider}");
    }
}

#[test]
fn each_refund_is_told_as_its_increase() {
    for provider in REFUNDING {
        let refunds = [200, 300, 300].map(|cents| Refund { cents });
        let (world, mut payment) = played(provider, &[CAPTURE, refunds[0], refunds[1], refunds[2]]);
        let told = ["payment.paid 100", "payment.refunded 2", "payment.refunded 3", "payment.refunded 3"];
        assert_eq!(world.told(), told, "{provider}");
        assert_eq!((world.refunded_at_the_shop(), world.status(&payment)), (cents(800), "paid"), "{provider}");

        world.play(&mut payment, &[Refund { cents: 9200 }]);
        assert_eq!(world.told()[4..], ["payment.refunded 92"], "{provider}");
        assert_eq!((world.refunded_at_the_shop(), world.status(&payment)), (cents(10_000), "refunded"), "{provider}");
    }
}

#[test]
fn a_failed_refund_lowers_the_total_and_its_second_try_is_a_new_effect() {
    for provider in [Stripe, Adyen] {
        let (world, payment) = played(provider, &[CAPTURE, Refund { cents: 200 }, FailRefund, Refund { cents: 200 }]);
        let told = ["payment.paid 100", "payment.refunded 2", "payment.refund_failed 2", "payment.refunded 2"];
        assert_eq!(world.told(), told, "{provider}");
        assert_ne!(world.effects()[1]["id"], world.effects()[3]["id"], "{provider}");
        assert_eq!(world.view(&payment).refunded_total, cents(200), "{provider}");
    }
}

#[test]
fn a_stale_lookup_does_not_undo_a_refund() {
    for provider in REFUNDING.into_iter().filter(|provider| provider.has_lookup()) {
        let world = World::new();
        let (mut payment, late) = world.paid(provider);
        let before_the_refund = payment.clone();
        world.play(&mut payment, &[Refund { cents: 200 }]);
        world.publish(&before_the_refund);
        world.announce(&late);
        world.outwait();
        assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 2"], "{provider}");
    }
}

#[test]
fn a_stale_lookup_does_not_bring_a_failed_refund_back() {
    let (world, mut payment) = played(Stripe, &[CAPTURE, Refund { cents: 200 }]);
    let before_the_failure = Reply::As(Box::new(payment.clone()));
    world.play(&mut payment, &[FailRefund]);
    world.api(&payment, [before_the_failure, Reply::Truth]);
    world.take_calls();
    world.outwait();
    assert!(world.take_calls().requests > 1);
    assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 2", "payment.refund_failed 2"]);
}

#[test]
fn a_refund_that_fails_during_an_outage_is_taken_back_although_its_hold_was_released() {
    let (world, mut payment) = played(Stripe, &[CAPTURE, Refund { cents: 200 }]);
    world.api(&payment, [Reply::Status(500)]);
    world.play(&mut payment, &[FailRefund]);
    world.outwait();
    assert_eq!(world.hold(&payment), Some("unconfirmed"));
    world.release(&payment);

    world.api(&payment, [Reply::Truth]);
    world.outwait();
    assert_eq!(world.effect("payment.refund_failed")["amount"], "2.00");
    assert_eq!(world.refunded_at_the_shop(), cents(0));
}

#[test]
fn a_refund_that_is_doubted_under_a_hold_is_still_looked_up_until_it_is_believed() {
    let (world, mut payment) = played(Stripe, &[CAPTURE, Step::Refund { cents: 200 }, Step::FailRefund]);
    world.run_for(HOUR);
    // The refund is made again, and only the charge's event says so. The lookups fail until it is held.
    let again = world.happen(&mut payment, &[Step::Refund { cents: 200 }]).remove(0);
    world.api(&payment, [Reply::Status(500)]);
    world.announce(&again);
    world.outwait();
    assert_eq!(world.hold(&payment), Some("unconfirmed"));

    world.api(&payment, [Reply::Truth]);
    world.retry(&payment);
    world.run_for(HOUR);
    assert_eq!((world.refunded_at_the_shop(), world.hold(&payment)), (cents(200), None));
}

#[test]
fn money_that_came_and_went_unseen_is_only_returned() {
    for provider in REFUNDING {
        let (world, payment) = heard_late(provider, &[CAPTURE, Refund { cents: 10_000 }]);
        assert_eq!(world.told(), ["payment.returned 100"], "{provider}");
        assert_eq!(world.status(&payment), "refunded", "{provider}");
    }
}

#[test]
fn money_that_was_partly_refunded_unseen_is_paid_and_then_refunded() {
    for provider in REFUNDING {
        let (world, _) = heard_late(provider, &[CAPTURE, Refund { cents: 200 }]);
        assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 2"], "{provider}");
    }
}

#[test]
fn a_dispute_opens_and_is_won_or_lost() {
    for provider in DISPUTING {
        for (ending, told, status) in
            [(WinDispute, "payment.dispute_won 100", "paid"), (LoseDispute, "payment.reversed 100", "reversed")]
        {
            let (world, mut payment) = played(provider, &[CAPTURE, OpenDispute]);
            assert_eq!(world.status(&payment), "disputed", "{provider}");

            world.play(&mut payment, &[ending]);
            world.outwait();
            assert_eq!(world.told(), ["payment.paid 100", "payment.disputed 100", told], "{provider}");
            assert_eq!(world.status(&payment), status, "{provider}");
        }
    }
}
