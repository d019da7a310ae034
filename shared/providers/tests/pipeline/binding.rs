//! Binding a payment to an order, and moving it to another.

use futures::executor::block_on;
use paylatch_core::{Binding, Error, Kind};
use paylatch_sandbox::Payment;
use paylatch_sandbox::Provider::{Hiboupay, Yoobank};

use crate::orders::{bind, rival_of};
use crate::world::{CAPTURE, HOUR, Reply, World, key, terms};

async fn move_to(world: &World, payment: &Payment, reference: &str) -> Result<(), Error> {
    world.pipeline.bind(&key(payment), Kind::Payment, &Binding::new(reference.parse().unwrap())).await.map(drop)
}

fn paid_for(world: &World, reference: &str) -> usize {
    let effects = world.effects();
    effects.iter().filter(|it| it["type"] == "payment.paid" && it["data"]["reference"] == reference).count()
}

#[test]
fn a_paid_payment_cannot_leave_the_order_that_adopted_it() {
    let world = World::new();
    let mut payment = world.payment(Yoobank);
    world.play(&mut payment, &[CAPTURE]);
    world.register(&payment.reference, "100", &payment.currency);

    assert!(matches!(block_on(move_to(&world, &payment, "other")), Err(Error::Conflict(_))));
    world.play(&mut rival_of(&world, &payment), &[CAPTURE]);
    assert_eq!(world.told(), ["payment.paid 100", "payment.held order_already_paid"]);
}

#[test]
fn a_payment_that_moves_while_it_is_decided_or_after_a_crash_pays_one_order() {
    for (turns, crashes) in (0..16).flat_map(|turns| [(turns, false), (turns, true)]) {
        let world = World::new();
        let mut payment = world.payment(Yoobank);
        world.register("first", "100", &payment.currency);
        world.register("second", "100", &payment.currency);
        bind(&world, &payment, "first", |_| {});
        world.send(&world.pay(&mut payment));
        let batch = world.take_batch();
        if crashes {
            world.survives(turns, world.consume(&batch));
            block_on(move_to(&world, &payment, "second")).ok();
        } else {
            world.race(turns, world.consume(&batch), move_to(&world, &payment, "second")).1.ok();
        }
        world.run_for(HOUR);

        assert_eq!(world.distinct_attempts(), 1, "{turns} {crashes}");
        for order in ["first", "second"] {
            assert_eq!(world.order(order).paid, paid_for(&world, order) > 0, "{order} {turns} {crashes}");
        }
    }
}

#[test]
fn a_release_does_not_follow_a_payment_to_another_order() {
    let world = World::new();
    let mut payments = [(); 3].map(|()| world.payment(Yoobank));
    for (payment, order) in payments.iter_mut().zip(["first", "second", "first"]) {
        payment.reference = order.to_owned();
        world.register(order, "100", &payment.currency);
        world.play(payment, &[CAPTURE]);
    }
    let doubled = &payments[2];
    world.api(doubled, [Reply::Status(500), Reply::Truth]);
    world.release(doubled);
    bind(&world, doubled, "second", |_| {});
    world.run_for(HOUR);

    assert_eq!((paid_for(&world, "second"), world.hold(doubled)), (1, Some("order_already_paid")));
}

#[test]
fn shares_paid_before_their_order_complete_it_unless_they_are_too_much() {
    for provider in [Yoobank, Hiboupay] {
        let world = World::new();
        let currency = world.payment(provider).currency;
        for (cents, amount) in [(6000, "60"), (4000, "40")] {
            let mut share = world.payment(provider);
            share.cents = cents;
            bind(&world, &share, "basket", |it| (it.partial, it.terms) = (true, Some(terms(amount, &currency))));
            world.announce(&world.pay(&mut share));
        }
        let too_little = block_on(world.pipeline.register(&"basket".parse().unwrap(), &terms("90", &currency), false));
        assert!(matches!(too_little, Err(Error::Conflict(_))), "{provider}");

        world.register("basket", "100", &currency);
        assert_eq!(world.types(), ["payment.part_paid", "payment.part_paid", "payment.paid"], "{provider}");
    }
}
