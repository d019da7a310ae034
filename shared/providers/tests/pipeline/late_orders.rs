//! Payments that were told as paid before they met their order, and orders that are paid in shares.

use futures::executor::block_on;
use paylatch_core::{Binding, Error, Handled, Kind, OrderView};
use paylatch_sandbox::Provider::{Adyen, Hiboupay, Stripe, Yoobank};
use paylatch_sandbox::{Payment, Step};
use serde_json::json;

use crate::orders::{bind, rival_of};
use crate::world::{CAPTURE, HOUR, Reply, Shop, World, key, operator, terms};

/// A payment that has been told, under this reference. YooBank takes any currency.
fn told(world: &World, reference: &str, cents: u64, currency: &str) -> Payment {
    let mut payment = world.payment(Yoobank);
    payment.reference = reference.to_owned();
    payment.cents = cents;
    payment.currency = currency.to_owned();
    world.announce(&world.pay(&mut payment));
    payment
}

fn try_bind(world: &World, payment: &Payment, reference: &str) -> Result<(), Error> {
    let binding = Binding::new(reference.parse().unwrap());
    block_on(world.pipeline.bind(&key(payment), Kind::Payment, &binding)).map(drop)
}

/// The consumer does not run.
fn only_register(world: &World, reference: &str, amount: &str, currency: &str) -> OrderView {
    block_on(world.pipeline.register(&reference.parse().unwrap(), &terms(amount, currency), false)).unwrap()
}

pub(crate) fn register_partial(world: &World, reference: &str, amount: &str, currency: &str) {
    block_on(world.pipeline.register(&reference.parse().unwrap(), &terms(amount, currency), true)).unwrap();
    world.settle();
}

#[test]
fn a_paid_payment_that_does_not_fit_an_order_cannot_be_bound_to_it() {
    for (cents, currency) in [(100, "USD"), (50_000, "EUR")] {
        let world = World::new();
        world.register("television", "500", "USD");
        let wrong = told(&world, "sweets", cents, currency);
        assert!(matches!(try_bind(&world, &wrong, "television"), Err(Error::Conflict(_))));
        assert!(!world.order("television").paid);

        let right = told(&world, "television", 50_000, "USD");
        assert_eq!((world.status(&right), world.hold(&right)), ("paid", None));
        let late = told(&world, "other", 50_000, "USD");
        assert!(matches!(try_bind(&world, &late, "television"), Err(Error::Conflict(_))));
    }
}

#[test]
fn a_paid_payment_that_fits_is_linked_once() {
    let world = World::new();
    world.register("television", "500", "USD");
    let payment = told(&world, "typo", 50_000, "USD");
    bind(&world, &payment, "television", |_| {});
    bind(&world, &payment, "television", |_| {});
    world.retry(&payment);

    assert_eq!(world.told(), ["payment.paid 500", "payment.linked 500"]);
    let linked = world.effect("payment.linked");
    assert_eq!((&linked["reference"], &linked["order_check"]), (&json!("television"), &json!("matched")));
    assert!(world.order("television").paid);
    assert!(!world.order("typo").paid);
}

#[test]
fn an_imported_payment_is_never_linked_or_told_as_paid() {
    for first_answer in [None, Some(Shop::Fails), Some(Shop::Refuses)] {
        let world = World::new();
        let (mut payment, paid) = world.paid(Stripe);
        if let Some(answer) = first_answer {
            world.shop([answer, Shop::Takes]);
            world.announce(&paid);
        }
        if world.held().len() == 1 {
            world.dismiss(&payment);
        }
        block_on(world.pipeline.import(&Handled::new(key(&payment)), &operator())).unwrap();
        // Enough effects that the first move out of the payment's item.
        world.retry(&payment);
        world.play(&mut payment, &[Step::Refund { cents: 200 }; 10]);
        bind(&world, &payment, "basket", |_| {});
        world.run_for(HOUR);
        assert_eq!(world.told(), [&["payment.refunded 2"; 10][..], &["order.changed"]].concat(), "{first_answer:?}");
    }
}

#[test]
fn a_paid_payment_that_its_order_turned_down_can_be_bound_elsewhere_after_a_dismissal() {
    let world = World::new();
    let payment = told(&world, "television", 100, "USD");
    world.register("television", "500", "USD");
    world.dismiss(&payment);
    bind(&world, &payment, "sweets", |_| {});
    assert_eq!(world.told(), ["payment.paid 1", "payment.held order_mismatch", "payment.linked 1"]);
}

#[test]
fn a_payment_that_is_bound_as_its_order_is_paid_is_held_and_not_linked() {
    let world = World::new();
    world.register("television", "500", "USD");
    let late = told(&world, "typo", 50_000, "USD");
    try_bind(&world, &late, "television").unwrap();
    world.purge_queue();
    told(&world, "television", 50_000, "USD");
    world.run_for(HOUR);

    assert_eq!(world.told(), ["payment.paid 500", "payment.paid 500", "payment.held order_already_paid"]);
}

#[test]
fn registering_late_holds_a_payment_that_does_not_fit_and_leaves_the_order_open() {
    for (cents, currency) in [(100, "USD"), (50_000, "EUR")] {
        let world = World::new();
        let wrong = told(&world, "television", cents, currency);
        assert!(!only_register(&world, "television", "500", "USD").paid);

        // The right payment is decided before the wrong one is decided again.
        world.purge_queue();
        let right = told(&world, "television", 50_000, "USD");
        assert_eq!((world.status(&right), world.hold(&right)), ("paid", None));
        world.run_for(HOUR);
        assert_eq!(world.hold(&wrong), Some("order_already_paid"));
    }
}

#[test]
fn a_payment_that_its_order_turned_down_can_be_released_or_moved_and_its_refunds_are_told() {
    let turned_down = || {
        let world = World::new();
        let mut payment = world.payment(Stripe);
        world.play(&mut payment, &[CAPTURE]);
        world.register(&payment.reference, "500", &payment.currency);
        assert_eq!(world.told(), ["payment.paid 100", "payment.held order_mismatch"]);
        (world, payment)
    };

    let (world, payment) = turned_down();
    world.release(&payment);
    assert!(world.order(&payment.reference).paid);
    assert_eq!(world.told()[2..], ["order.changed"]);

    let (world, payment) = turned_down();
    world.register(&payment.reference, "100", &payment.currency);
    assert_eq!((world.order(&payment.reference).paid, world.hold(&payment)), (true, None));

    let (world, payment) = turned_down();
    bind(&world, &payment, "sweets", |_| {});
    assert_eq!((&world.told()[2..], world.hold(&payment)), (&["payment.linked 100".to_owned()][..], None));

    let (world, mut payment) = turned_down();
    world.play(&mut payment, &[Step::Refund { cents: 2000 }, Step::Refund { cents: 8000 }]);
    assert_eq!(world.told()[2..], ["payment.refunded 20", "payment.refunded 80"]);
    assert_eq!(world.hold(&payment), None);
}

#[test]
fn of_two_payments_that_came_before_their_order_the_second_is_held() {
    let world = World::new();
    let payments = [(); 2].map(|()| told(&world, "basket", 10_000, "USD"));
    world.register("basket", "100", "USD");
    assert_eq!(payments.map(|payment| world.hold(&payment)), [None, Some("order_already_paid")]);
    assert!(world.order("basket").paid);
}

#[test]
fn a_registration_that_races_a_cheap_payment_or_follows_its_crash_leaves_the_order_open() {
    for (turns, crashes) in (0..16).flat_map(|turns| [(turns, false), (turns, true)]) {
        let world = World::new();
        let (cheap, event) = world.paid(Adyen);
        world.send(&event);
        let batch = world.take_batch();
        let reference = cheap.reference.parse().unwrap();
        let dear = terms("500", &cheap.currency);
        let register = world.pipeline.register(&reference, &dear, false);
        if crashes {
            world.survives(turns, world.consume(&batch));
            block_on(register).unwrap();
        } else {
            world.race(turns, world.consume(&batch), register).1.unwrap();
        }
        world.run_for(HOUR);

        assert_eq!(world.hold(&cheap), Some("order_mismatch"), "{turns} {crashes}");
        assert!(!world.order(&cheap.reference).paid, "{turns} {crashes}");
    }
}

#[test]
fn a_share_that_is_bound_after_it_was_told_is_linked_only_if_it_completes_the_order() {
    let world = World::new();
    world.register("basket", "100", "USD");
    for (reference, cents) in [("gift", 2000), ("card", 8000)] {
        let share = told(&world, reference, cents, "USD");
        assert!(!world.order("basket").paid);
        bind(&world, &share, "basket", |binding| binding.partial = true);
    }
    assert_eq!(world.told(), ["payment.paid 20", "order.changed", "payment.paid 80", "payment.linked 80"]);
    assert!(world.order("basket").paid);
}

#[test]
fn shares_in_different_currencies_do_not_add_up() {
    for provider in [Yoobank, Hiboupay] {
        let world = World::new();
        let shares = [("60", 6000, "USD"), ("40", 4000, "EUR")].map(|(amount, cents, currency)| {
            let mut share = world.payment(provider);
            share.cents = cents;
            share.currency = currency.to_owned();
            bind(&world, &share, "basket", |binding| {
                binding.partial = true;
                binding.terms = Some(terms(amount, currency));
            });
            world.announce(&world.pay(&mut share));
            share
        });
        world.register("basket", "100", "USD");
        assert_eq!(world.hold(&shares[1]), Some("order_mismatch"), "{provider}");

        world.release(&shares[1]);
        world.retry(&shares[0]);
        assert!(!world.order("basket").paid, "{provider}");
        assert!(!world.types().contains(&"payment.paid".to_owned()), "{provider}");
    }
}

#[test]
fn every_payment_of_a_partial_order_is_a_share() {
    let world = World::new();
    register_partial(&world, "basket", "100", "USD");
    for (cents, currency) in [(2000, "USD"), (8000, "EUR"), (9000, "USD"), (8000, "USD"), (500, "USD")] {
        told(&world, "basket", cents, currency);
    }
    let expected = [
        "payment.part_paid 20",
        "payment.held order_mismatch",
        "payment.held order_mismatch",
        "payment.paid 80",
        "payment.held order_already_paid",
    ];
    assert_eq!(world.told(), expected);
}

#[test]
fn a_partial_order_counts_the_payments_that_came_before_it() {
    let world = World::new();
    told(&world, "basket", 2000, "USD");
    register_partial(&world, "basket", "100", "USD");
    assert!(!world.order("basket").paid);

    told(&world, "basket", 8000, "USD");
    assert_eq!(world.told(), ["payment.paid 20", "payment.paid 80"]);
    assert!(world.order("basket").paid);
}

#[test]
fn a_share_of_no_known_amount_is_held_until_it_is_bound_with_one() {
    let world = World::new();
    let mut share = world.payment(Hiboupay);
    register_partial(&world, &share.reference, "100", "USD");
    world.play(&mut share, &[CAPTURE]);
    bind(&world, &share, &share.reference, |binding| binding.terms = Some(terms("100", "USD")));
    assert_eq!(world.told(), ["payment.held order_mismatch", "payment.paid"]);
}

#[test]
fn registering_frees_more_waiting_payments_than_an_order_can_list() {
    let world = World::new();
    world.set("orders", json!({ "required": true }));
    let right = told(&world, "basket", 50_000, "USD");
    let wrong: Vec<_> = (0..130).map(|_| told(&world, "basket", 100, "USD")).collect();
    world.outwait();
    world.register("basket", "500", "USD");

    assert_eq!((world.status(&right), world.hold(&right)), ("paid", None));
    assert!(wrong.iter().all(|payment| world.hold(payment).is_some_and(|reason| reason != "order_missing")));
}

#[test]
fn a_second_payments_hold_says_who_pays_the_order_now() {
    let world = World::new();
    let mut first = world.payment(Stripe);
    world.register(&first.reference, "100", &first.currency);
    let [mut second, mut third] = [(); 2].map(|()| rival_of(&world, &first));
    let detail = |payment: &Payment| world.view(payment).hold.unwrap().detail;
    world.play(&mut first, &[CAPTURE]);
    world.play(&mut second, &[CAPTURE]);
    assert!(detail(&second).contains(&first.id));

    world.play(&mut first, &[Step::Refund { cents: 10_000 }]);
    assert!(detail(&second).contains("has since been refunded"));

    // The release waits for a lookup, and another payment takes the order in the meantime.
    world.api(&second, [Reply::Status(500), Reply::Truth]);
    world.release(&second);
    world.play(&mut third, &[CAPTURE]);
    world.run_for(HOUR);
    assert!(detail(&second).contains(&third.id));
    assert_eq!(world.types(), ["payment.paid", "payment.held", "payment.refunded", "payment.paid"]);
}

#[test]
fn a_registration_that_stalls_does_not_adopt_a_foreign_payment_that_was_charged_back_meanwhile() {
    let world = World::new();
    let mut payment = world.payment(Adyen);
    let (reference, price) = (payment.reference.parse().unwrap(), terms("100", "BRL"));
    let mut register = std::pin::pin!(world.pipeline.register(&reference, &price, false));
    // It has found no order, and so no payment to check.
    assert!(!world.survives(2, register.as_mut()));

    world.play(&mut payment, &[CAPTURE, Step::OpenDispute, Step::LoseDispute]);
    block_on(register).unwrap();
    world.settle();
    assert!(!world.order(&payment.reference).paid);
}

#[test]
fn a_registration_that_stalls_does_not_give_the_order_to_a_payment_whose_worker_crashed() {
    let mut has_left_a_share = false;
    for turns in 0..12 {
        let world = World::new();
        let [mut crashed, mut told] = [(); 2].map(|()| world.payment(Yoobank));
        told.reference.clone_from(&crashed.reference);
        let reference = crashed.reference.parse().unwrap();
        let price = terms("100", &crashed.currency);
        let mut registration = std::pin::pin!(world.pipeline.register(&reference, &price, false));
        // It has read that there is no such order, and is about to read again for its write.
        assert!(!world.survives(2, &mut registration));

        assert_eq!(world.post(&world.request(&world.pay(&mut crashed))), 200);
        world.survives(turns, world.consume(&world.take_batch()));
        world.purge_queue();
        let has_order = world.table().items().iter().any(|item| item.key.pk.starts_with("ord#"));
        if !has_order || block_on(world.pipeline.payment(&key(&crashed))).is_ok_and(|it| !it.effects.is_empty()) {
            continue;
        }
        has_left_a_share = true;
        world.announce(&world.pay(&mut told));
        block_on(registration).unwrap();
        world.run_for(HOUR);

        assert_eq!(world.each("payment.paid").len(), 1, "{turns}: {:?}", world.told());
        assert_eq!(world.hold(&crashed).xor(world.hold(&told)), Some("order_already_paid"), "{turns}");
    }
    assert!(has_left_a_share);
}
