//! The check of a payment against what the shop asked for.

use futures::executor::block_on;
use paylatch_core::{Binding, Error, Kind};
use paylatch_sandbox::Provider::{self, Adyen, Asaas, Hiboupay, Inyo, Mercadopago, Stripe, Yoobank};
use paylatch_sandbox::{Payment, Step};
use serde_json::json;

use crate::world::{CAPTURE, HOUR, LOOKED_UP, MINUTE, NOTHING, REFUNDING, World, key, terms};

/// Those that state an amount.
const PRICED: [Provider; 6] = [Yoobank, Inyo, Stripe, Mercadopago, Adyen, Asaas];

/// A payment whose order is registered for this amount.
fn ordered(provider: Provider, amount: &str) -> (World, Payment) {
    let world = World::new();
    let payment = world.payment(provider);
    world.register(&payment.reference, amount, &payment.currency);
    (world, payment)
}

/// Another payment of the same order. YooBank takes any currency and any reference.
pub(crate) fn rival_of(world: &World, payment: &Payment) -> Payment {
    let mut rival = world.payment(Yoobank);
    (rival.reference, rival.currency) = (payment.reference.clone(), payment.currency.clone());
    rival
}

pub(crate) fn bind(world: &World, payment: &Payment, reference: &str, adjust: impl FnOnce(&mut Binding)) {
    let mut binding = Binding::new(reference.parse().unwrap());
    adjust(&mut binding);
    block_on(world.pipeline.bind(&key(payment), Kind::Payment, &binding)).unwrap();
    world.settle();
}

#[test]
fn the_right_amount_pays_the_order() {
    for provider in Provider::ALL {
        let (world, mut payment) = ordered(provider, "100.00");
        world.play(&mut payment, &[CAPTURE]);

        let check = if provider == Hiboupay { "amount_unknown" } else { "matched" };
        assert_eq!(world.effect("payment.paid")["order_check"], check, "{provider}");
        let order = world.order(&payment.reference);
        assert!(order.paid, "{provider}");
        assert_eq!(order.payments, [world.view(&payment)]);
    }
}

#[test]
fn too_little_too_much_or_another_currency_is_held_until_the_order_is_corrected() {
    for provider in PRICED {
        for (amount, currency) in [("100.01", None), ("99.99", None), ("100", Some("CHF"))] {
            let world = World::new();
            let (payment, event) = world.paid(provider);
            world.register(&payment.reference, amount, currency.unwrap_or(&payment.currency));
            world.announce(&event);
            world.run_for(MINUTE);
            assert_eq!(world.told(), ["payment.held order_mismatch"], "{provider} {amount}");
            assert_ne!(world.status(&payment), "paid", "{provider} {amount}");
            assert!(!world.order(&payment.reference).paid, "{provider} {amount}");

            world.register(&payment.reference, "100", &payment.currency);
            assert_eq!(world.effect("payment.paid")["order_check"], "matched", "{provider} {amount}");
            assert_eq!(world.hold(&payment), None, "{provider} {amount}");
        }
    }
}

#[test]
fn a_released_underpayment_is_paid_as_overridden_with_who_and_why() {
    for provider in PRICED {
        let (world, mut payment) = ordered(provider, "120");
        world.play(&mut payment, &[CAPTURE]);
        world.release(&payment);

        assert_eq!(world.told(), ["payment.held order_mismatch", "payment.paid 100"], "{provider}");
        assert_eq!(world.effect("payment.paid")["order_check"], "overridden", "{provider}");
        let timeline = world.view(&payment).timeline;
        assert!(timeline.iter().any(|entry| entry.text.contains("Marta") && entry.text.contains("with the bank")));
    }
}

#[test]
fn a_dismissed_underpayment_stays_withheld_with_no_alarm() {
    for provider in PRICED {
        let (world, mut payment) = ordered(provider, "120");
        let event = world.pay(&mut payment);
        world.announce(&event);
        world.run_for(MINUTE);
        world.dismiss(&payment);
        world.announce(&event);
        world.outwait();

        assert_eq!(world.told(), ["payment.held order_mismatch"], "{provider}");
        assert_eq!((world.hold(&payment), world.state().gauges.0), (None, 0), "{provider}");
    }
}

#[test]
fn a_hold_withholds_a_partial_refund_and_a_full_one_clears_it() {
    for provider in REFUNDING {
        let (world, mut payment) = ordered(provider, "120");
        world.play(&mut payment, &[CAPTURE, Step::Refund { cents: 200 }]);
        assert_eq!(world.told(), ["payment.held order_mismatch"], "{provider}");

        world.play(&mut payment, &[Step::Refund { cents: 9800 }]);
        assert_eq!(world.told(), ["payment.held order_mismatch", "payment.returned 100"], "{provider}");
        assert_eq!(world.hold(&payment), None, "{provider}");
    }
}

#[test]
fn a_second_payment_of_a_registered_order_is_recorded_and_held() {
    for provider in Provider::ALL {
        let (world, mut second) = ordered(provider, "100");
        world.play(&mut rival_of(&world, &second), &[CAPTURE]);
        world.play(&mut second, &[CAPTURE]);

        assert_eq!(world.told(), ["payment.paid 100", "payment.held order_already_paid"], "{provider}");
        assert_eq!(world.order(&second.reference).payments.len(), 2, "{provider}");
    }
}

#[test]
fn releasing_two_payments_of_a_required_order_that_nobody_registered_pays_it_once() {
    let world = World::new();
    world.set("orders", json!({ "required": true }));
    let mut first = world.payment(Yoobank);
    let mut second = rival_of(&world, &first);
    for payment in [&mut first, &mut second] {
        world.play(payment, &[CAPTURE]);
        world.outwait();
        assert_eq!(world.hold(payment), Some("order_missing"));
    }
    world.release(&first);
    world.release(&second);

    assert_eq!((world.status(&first), world.hold(&second)), ("paid", Some("order_already_paid")));
    assert_eq!(world.types().iter().filter(|it| *it == "payment.paid").count(), 1);
}

#[test]
fn of_two_payments_that_race_for_an_order_one_is_paid() {
    for provider in PRICED {
        for head_start in 0..12 {
            let (world, mut payment) = ordered(provider, "100");
            world.send(&world.pay(&mut rival_of(&world, &payment)));
            world.send(&world.pay(&mut payment));
            let batch = world.take_batch();
            world.race(head_start, world.consume(&batch[..1]), world.consume(&batch[1..]));

            let mut told = world.told();
            told.sort();
            assert_eq!(told, ["payment.held order_already_paid", "payment.paid 100"], "{provider} {head_start}");
        }
    }
}

#[test]
fn a_full_refund_frees_the_order_for_a_new_payment() {
    for provider in REFUNDING {
        let (world, mut first) = ordered(provider, "100");
        world.play(&mut first, &[CAPTURE, Step::Refund { cents: 10_000 }]);
        world.play(&mut rival_of(&world, &first), &[CAPTURE]);
        assert_eq!(world.types(), ["payment.paid", "payment.refunded", "payment.paid"], "{provider}");
    }
}

#[test]
fn a_payment_that_was_held_as_a_double_still_needs_a_release_after_that_refund() {
    let (world, mut first) = ordered(Stripe, "100");
    let mut second = rival_of(&world, &first);
    world.play(&mut first, &[CAPTURE]);
    world.play(&mut second, &[CAPTURE]);
    world.play(&mut first, &[Step::Refund { cents: 10_000 }]);
    world.retry(&second);
    assert_eq!(world.hold(&second), Some("order_already_paid"));

    world.release(&second);
    assert_eq!(world.types(), ["payment.paid", "payment.held", "payment.refunded", "payment.paid"]);
}

#[test]
fn a_late_failure_names_its_own_attempt_and_leaves_the_order_paid() {
    for provider in [Hiboupay, Inyo, Mercadopago, Adyen] {
        let (world, mut failing) = ordered(provider, "100");
        world.play(&mut rival_of(&world, &failing), &[CAPTURE]);
        world.play(&mut failing, &[Step::Decline]);

        assert_eq!(world.effect("payment.failed")["payment_id"], failing.id);
        assert!(world.order(&failing.reference).paid, "{provider}");
    }
}

#[test]
fn registering_adopts_a_paid_payment_and_the_order_then_cannot_change() {
    for provider in PRICED {
        let world = World::new();
        let (payment, event) = world.paid(provider);
        world.announce(&event);
        world.register(&payment.reference, "100", &payment.currency);
        world.register(&payment.reference, "100.00", &payment.currency);
        let (reference, dearer) = (payment.reference.parse().unwrap(), terms("101", &payment.currency));
        assert!(matches!(block_on(world.pipeline.register(&reference, &dearer, false)), Err(Error::Conflict(_))));

        world.play(&mut rival_of(&world, &payment), &[CAPTURE]);
        assert_eq!(world.told(), ["payment.paid 100", "payment.held order_already_paid"], "{provider}");
    }
}

#[test]
fn a_required_order_is_waited_for_and_then_missed() {
    for provider in Provider::ALL {
        let world = World::new();
        world.set("orders", json!({ "required": true }));
        let [(early, first), (orphan, second)] = [world.paid(provider), world.paid(provider)];
        world.announce(&first);
        world.announce(&second);
        world.run_for(HOUR);
        assert_eq!(world.told(), NOTHING, "{provider}");

        world.register(&early.reference, "100", &early.currency);
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
        world.outwait();
        assert_eq!(world.told()[1..], ["payment.held order_missing"], "{provider}");

        world.register(&orphan.reference, "100", &orphan.currency);
        assert_eq!(world.types()[2..], ["payment.paid"], "{provider}");
    }
}

#[test]
fn a_gift_card_and_a_card_share_an_order() {
    for provider in PRICED {
        let world = World::new();
        let [mut gift_card, mut card, mut extra] = [(); 3].map(|()| world.payment(provider));
        world.register("basket", "25", &card.currency);
        for (payment, cents) in [(&mut gift_card, 2000), (&mut card, 500), (&mut extra, 500)] {
            payment.cents = cents;
            bind(&world, payment, "basket", |binding| binding.partial = true);
            world.announce(&world.pay(payment));
        }
        let told = ["payment.part_paid 20", "payment.paid 5", "payment.held order_already_paid"];
        assert_eq!(world.told(), told, "{provider}");
    }
}

#[test]
fn a_bound_payment_is_found_with_no_webhook_and_carries_the_orders_reference() {
    for provider in LOOKED_UP {
        let world = World::with_every_lookup();
        let mut payment = world.payment(provider);
        bind(&world, &payment, "basket", |_| {});
        world.happen(&mut payment, &[CAPTURE]);
        world.run_for(10 * MINUTE);
        assert_eq!(world.effect("payment.paid")["reference"], "basket", "{provider}");
    }
}

#[test]
fn a_bindings_own_amount_is_checked_with_no_order_registered() {
    for provider in PRICED {
        let world = World::new();
        let mut payment = world.payment(provider);
        bind(&world, &payment, "basket", |binding| binding.terms = Some(terms("120", &payment.currency)));
        world.play(&mut payment, &[CAPTURE]);
        assert_eq!(world.told(), ["payment.held order_mismatch"], "{provider}");
    }
}

#[test]
fn another_shops_payment_is_ignored_and_counted_unless_it_is_bound() {
    for provider in Provider::ALL {
        let world = World::new();
        world.set("orders", json!({ "reference_prefix": "shop1-" }));
        world.announce(&world.paid(provider).1);
        world.outwait();
        assert_eq!((world.signals("ignored"), world.attempts().len()), (1, 0), "{provider}");

        let mut bound = world.payment(provider);
        bind(&world, &bound, "basket", |_| {});
        world.play(&mut bound, &[CAPTURE]);
        let mut ours = world.payment(provider);
        (ours.id, ours.reference) = ("shop1-7".to_owned(), "shop1-7".to_owned());
        world.play(&mut ours, &[CAPTURE]);
        assert_eq!(world.types(), ["payment.paid"; 2], "{provider}");
    }
}
