//! Whatever an operator or a setting has put aside can be taken up again, and nothing blocks a payment for good.

use futures::executor::block_on;
use paylatch_core::{Error, PaymentView};
use paylatch_sandbox::Provider::{self, Adyen, Inyo, Mercadopago, Stripe};
use paylatch_sandbox::{Payment, Step};
use serde_json::json;

use crate::world::{CAPTURE, HOUR, NOTHING, Reply, Shop, World, key, operator};

const REFUND: Step = Step::Refund { cents: 200 };

fn skip(world: &World, payment: &Payment, index: usize) -> Result<(), Error> {
    let id = &world.view(payment).effects[index].effect.id;
    block_on(world.pipeline.skip(&key(payment), id, &operator())).map(|_| world.settle())
}

fn retry_all(world: &World, payments: &[PaymentView]) {
    for payment in payments {
        block_on(world.pipeline.retry(&payment.key, &operator())).unwrap();
    }
    world.settle();
}

#[test]
fn skipping_an_effect_that_the_shop_never_takes_lets_the_next_go_at_once() {
    for answer in [Shop::Fails, Shop::Refuses] {
        let world = World::new();
        world.shop([answer]);
        let mut payment = world.payment(Adyen);
        world.play(&mut payment, &[CAPTURE, REFUND]);
        world.run_for(HOUR);
        world.shop([Shop::Takes]);
        skip(&world, &payment, 0).unwrap();
        assert_eq!(world.told(), ["payment.refunded 2"]);

        skip(&world, &payment, 0).unwrap();
        assert!(matches!(skip(&world, &payment, 1), Err(Error::Conflict(_))));
        world.retry(&payment);
        assert_eq!((world.told().len(), world.hold(&payment)), (1, None));
    }
}

#[test]
fn an_operator_takes_back_the_dismissal_of_a_refusal() {
    let world = World::new();
    world.shop([Shop::Refuses, Shop::Takes]);
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[CAPTURE]);
    world.dismiss(&payment);
    world.undismiss(&payment);
    assert_eq!((world.told(), world.distinct_attempts()), (vec!["payment.paid 100".to_owned()], 1));
}

#[test]
fn taking_it_back_does_not_ship_what_has_been_refunded_since_the_dismissal() {
    let world = World::new();
    world.shop([Shop::Refuses, Shop::Takes]);
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[CAPTURE]);
    world.dismiss(&payment);
    world.play(&mut payment, &[Step::Refund { cents: 10_000 }]);
    world.undismiss(&payment);
    assert_eq!(world.told(), ["payment.refunded 100"]);
    assert!(world.view(&payment).timeline.iter().any(|entry| entry.text.contains("stays dismissed")));
}

#[test]
fn an_operator_takes_back_the_dismissal_of_a_paid_payments_claim() {
    let world = World::new();
    let mut payment = world.payment(Inyo);
    world.play(&mut payment, &[CAPTURE]);
    world.api(&payment, [Reply::As(Box::new(payment.clone()))]);
    world.play(&mut payment, &[REFUND]);
    world.outwait();
    world.dismiss(&payment);
    world.undismiss(&payment);
    assert_eq!(world.hold(&payment), Some("unconfirmed"));
}

#[test]
fn what_a_wrong_prefix_ignored_is_listed_and_can_be_retried() {
    for provider in Provider::ALL {
        let world = World::new();
        world.set("orders", json!({ "reference_prefix": "typo-" }));
        world.play(&mut world.payment(provider), &[CAPTURE]);
        let listed = world.ignored();
        assert_eq!(
            listed.iter().map(|it| it.ignored.as_deref()).collect::<Vec<_>>(),
            [Some("other_shop")],
            "{provider}"
        );
        retry_all(&world, &listed);
        assert_eq!((world.told().len(), world.ignored().len()), (0, 1), "{provider}");

        world.unset("orders");
        retry_all(&world, &listed);
        assert_eq!((world.types(), world.ignored().len()), (vec!["payment.paid".to_owned()], 0), "{provider}");
    }
}

#[test]
fn what_a_wrong_live_setting_ignored_is_listed_and_can_be_retried() {
    for provider in [Stripe, Mercadopago, Adyen] {
        let world = World::new();
        let section = format!("{provider}.reconcile");
        world.set(&section, json!({ "live": true }));
        let (payment, event) = world.paid(provider);
        if provider == Mercadopago {
            world.api(&payment, [Reply::with(json!({ "live_mode": false }))]);
        }
        world.accept(&world.altered(&event, json!({ "livemode": false, "live": "false" })));
        assert_eq!(world.told(), NOTHING, "{provider}");
        let listed = world.ignored();
        assert_eq!((&listed[0].key, listed[0].ignored.as_deref()), (&key(&payment), Some("test_mode")));
        assert_eq!(block_on(world.pipeline.ignored(&key(&payment))).unwrap(), listed);

        world.set(&section, json!({ "live": false }));
        retry_all(&world, &listed);
        assert_eq!((world.types(), world.ignored().len()), (vec!["payment.paid".to_owned()], 0), "{provider}");
    }
}
