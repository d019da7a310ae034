//! An action that names its hold is safe to repeat.

use futures::executor::block_on;
use paylatch_core::{Error, Operator};
use paylatch_sandbox::Payment;
use paylatch_sandbox::Provider::{Stripe, Yoobank};

use crate::orders::rival_of;
use crate::world::{CAPTURE, HOUR, Reply, Shop, World, key, operator};

fn on_its_hold(world: &World, payment: &Payment) -> Operator {
    operator().on_hold(&world.view(payment).hold.unwrap().id)
}

/// A second payment of an order, and of too little.
fn held_twice_over() -> (World, Payment) {
    let world = World::new();
    let mut first = world.payment(Yoobank);
    let mut second = rival_of(&world, &first);
    second.cents = 1;
    world.register(&first.reference, "100", &first.currency);
    world.play(&mut first, &[CAPTURE]);
    world.announce(&world.pay(&mut second));
    (world, second)
}

#[test]
fn a_repeat_does_not_reach_the_next_hold_whenever_it_comes() {
    for head_start in 0..16 {
        let (world, second) = held_twice_over();
        let operator = on_its_hold(&world, &second);
        let key = key(&second);
        block_on(world.pipeline.release(&key, &operator)).unwrap();
        let batch = world.take_batch();
        world.race(head_start, world.consume(&batch), world.pipeline.release(&key, &operator)).1.ok();
        world.run_for(HOUR);
        assert_eq!(world.hold(&second), Some("order_mismatch"), "{head_start}");

        assert!(matches!(block_on(world.pipeline.release(&key, &operator)), Err(Error::Conflict(_))));
        assert!(matches!(block_on(world.pipeline.dismiss(&key, &operator)), Err(Error::Conflict(_))));
        assert!(matches!(block_on(world.pipeline.retry(&key, &operator)), Err(Error::Conflict(_))));
    }
}

#[test]
fn a_hold_that_begins_again_has_a_new_id() {
    let (world, second) = held_twice_over();
    let before = on_its_hold(&world, &second);
    world.dismiss(&second);
    world.undismiss(&second);
    assert_ne!(on_its_hold(&world, &second), before);
}

#[test]
fn each_refusal_has_an_id_of_its_own() {
    let world = World::new();
    world.shop([Shop::Refuses]);
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[CAPTURE]);
    let first = on_its_hold(&world, &payment);
    world.skip(HOUR);
    world.retry(&payment);
    assert_ne!(on_its_hold(&world, &payment), first);
}

#[test]
fn an_id_outlasts_lookups_that_fail_in_other_words() {
    let world = World::new();
    let (payment, event) = world.paid(Stripe);
    world.api(&payment, [Reply::Status(500)]);
    world.announce(&event);
    world.outwait();
    let operator = on_its_hold(&world, &payment);
    world.api(&payment, [Reply::Unreachable]);
    world.retry(&payment);
    assert_eq!(on_its_hold(&world, &payment), operator);
}
