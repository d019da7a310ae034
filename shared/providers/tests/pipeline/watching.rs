//! An account that is only watched, and the moment that it is taken over.

use futures::executor::block_on;
use paylatch_core::EffectType;
use paylatch_sandbox::Provider::{self, Adyen, Stripe};
use paylatch_sandbox::Step;
use serde_json::json;

use crate::world::{CAPTURE, DAY, HOUR, MINUTE, NOTHING, REFUNDING, World};

fn watching(provider: Provider) -> World {
    let world = World::new();
    world.set(&format!("{provider}.reconcile"), json!({ "took_over_at": "not yet" }));
    world
}

#[test]
fn the_shop_hears_only_of_what_was_paid_since_the_takeover() {
    for provider in Provider::ALL {
        let world = watching(provider);
        let [mut before, mut after] = [(); 2].map(|()| world.payment(provider));
        world.play(&mut before, &[CAPTURE]);
        world.run_for(DAY);
        let moment = world.now();
        world.run_for(MINUTE);
        world.play(&mut after, &[CAPTURE]);
        world.run_for(HOUR);
        assert_eq!(world.told(), NOTHING, "{provider}");
        assert_eq!(world.view(&after).watched.unwrap().effects[0].effect_type, EffectType::Paid, "{provider}");

        let preview = block_on(world.pipeline.preview_takeover(provider.name(), moment)).unwrap();
        let foreseen: Vec<_> = preview.iter().map(|it| it.watched.as_ref().unwrap().effects.len()).collect();
        assert_eq!(foreseen, [1, 0], "{provider}");

        world.set(&format!("{provider}.reconcile"), json!({ "took_over_at": moment.to_string() }));
        world.run_for(HOUR);
        assert_eq!(world.effect("payment.paid")["payment_id"], after.id, "{provider}");
        assert_eq!((world.types().len(), world.status(&before)), (1, "paid"), "{provider}");
    }
}

#[test]
fn a_refund_is_told_only_if_the_old_handler_cannot_have_heard_of_it() {
    for provider in REFUNDING {
        let world = watching(provider);
        let mut payment = world.payment(provider);
        world.play(&mut payment, &[CAPTURE, Step::Refund { cents: 1000 }]);
        world.run_for(DAY);
        world.take_over(provider);
        world.run_for(HOUR);
        assert_eq!(world.told(), NOTHING, "{provider}");

        world.play(&mut payment, &[Step::Refund { cents: 2000 }]);
        world.run_for(HOUR);
        assert_eq!(world.told(), ["payment.refunded 20"], "{provider}");
    }
}

#[test]
fn a_takeover_that_is_still_to_come_happens_by_itself() {
    let world = World::new();
    world.set("stripe.reconcile", json!({ "took_over_at": (world.now() + DAY).to_string() }));
    world.play(&mut world.payment(Stripe), &[CAPTURE]);
    world.run_for(DAY + HOUR);
    assert_eq!(world.told(), NOTHING);
    world.play(&mut world.payment(Stripe), &[CAPTURE]);
    assert_eq!(world.types(), ["payment.paid"]);
}

#[test]
fn the_preview_shows_a_hold_that_the_takeover_would_bring() {
    let world = watching(Adyen);
    let mut payment = world.payment(Adyen);
    world.register(&payment.reference, "500", &payment.currency);
    world.play(&mut payment, &[CAPTURE]);
    assert_eq!(world.view(&payment).watched.unwrap().effects[0].reason.unwrap().code(), "order_mismatch");
    assert_eq!((world.told().len(), world.held().len()), (0, 0));
}
