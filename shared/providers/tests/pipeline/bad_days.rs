//! What an operator needs after a restore, or after turning money down.

use futures::executor::block_on;
use paylatch_core::{Filter, PaymentKey, Step as Entry};
use paylatch_sandbox::Provider::Stripe;
use paylatch_sandbox::Step;

use crate::world::{CAPTURE, Shop, World, key, operator};

fn untaken(world: &World) -> Vec<PaymentKey> {
    let mut filter = Filter::default();
    filter.untaken = true;
    block_on(world.pipeline.list(&filter, None, 10)).unwrap().payments.into_iter().map(|it| it.key).collect()
}

#[test]
fn every_effect_is_redelivered_in_order_though_most_are_archived() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[CAPTURE]);
    world.play(&mut payment, &[Step::Refund { cents: 100 }; 20]);
    let first_time = world.attempts();
    assert_eq!(first_time.len(), 21);

    block_on(world.pipeline.redeliver_all(&key(&payment), &operator())).unwrap();
    world.settle();
    assert_eq!(world.attempts()[21..], first_time);
    assert_eq!(world.view(&payment).effects.len(), 21);
}

#[test]
fn an_effect_that_was_given_up_on_is_not_among_those_redelivered() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.shop([Shop::Refuses, Shop::Takes]);
    world.play(&mut payment, &[CAPTURE]);
    world.dismiss(&payment);
    world.play(&mut payment, &[Step::Refund { cents: 100 }]);
    let before = world.attempts();

    block_on(world.pipeline.redeliver_all(&key(&payment), &operator())).unwrap();
    world.settle();
    assert_eq!(world.attempts()[before.len()..], before[1..]);
}

#[test]
fn a_dismissed_payment_is_untaken_until_it_is_refunded() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.register(&payment.reference, "1.00", &payment.currency);
    world.play(&mut payment, &[CAPTURE]);
    assert_eq!((world.hold(&payment), untaken(&world)), (Some("order_mismatch"), vec![]));

    world.dismiss(&payment);
    assert_eq!(untaken(&world), [key(&payment)]);
    assert!(world.view(&payment).is_untaken);

    world.play(&mut payment, &[Step::Refund { cents: 10_000 }]);
    assert_eq!(untaken(&world), []);
}

#[test]
fn a_payment_whose_effect_was_refused_and_dismissed_is_untaken_until_the_shop_takes_it() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.shop([Shop::Refuses, Shop::Takes]);
    world.play(&mut payment, &[CAPTURE]);
    world.dismiss(&payment);
    assert_eq!(untaken(&world), [key(&payment)]);

    world.retry(&payment);
    assert_eq!(untaken(&world), [key(&payment)], "hurrying takes no dismissal back");

    world.undismiss(&payment);
    assert_eq!(untaken(&world), []);
}

#[test]
fn a_sync_records_who_asked_for_it() {
    let world = World::new();
    let (payment, _) = world.paid(Stripe);
    let view = block_on(world.pipeline.sync_by(&key(&payment), &operator())).unwrap();
    let said = |step| view.timeline.iter().find(|entry| entry.step == step).unwrap().text.as_str();
    assert_eq!(view.confirmed, Some(true));
    assert!(said(Entry::Operator).starts_with("sync by "));
}
