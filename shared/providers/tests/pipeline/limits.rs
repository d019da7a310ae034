//! What a payment costs, and how large it can grow.

use paylatch_core::Amount;
use paylatch_sandbox::Provider::{self, Adyen, Inyo, Mercadopago, Stripe};
use paylatch_sandbox::Step;
use serde_json::json;

use crate::world::{CAPTURE, HOUR, Shop, World, cents};

/// DynamoDB's limit.
const ITEM_BYTES_MAX: usize = 400 * 1024;

#[test]
fn a_typical_paid_webhook_costs_at_most_eighteen_write_units() {
    let units = Provider::ALL.map(|provider| {
        let world = World::new();
        world.announce(&world.paid(provider).1);
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
        (provider, world.state().write_units)
    });
    assert!(units.iter().all(|(_, units)| *units <= 18), "{units:?}");
}

#[test]
fn thousands_of_notifications_do_not_outgrow_a_payment() {
    for provider in [Mercadopago, Inyo] {
        let world = World::new();
        world.shop([Shop::Fails]);
        let (_, event) = world.paid(provider);
        for attempt in 0..2000 {
            let request = world.altered(&event, json!({ "paymentId": format!("attempt-{attempt}") }));
            assert_eq!(world.post(&request), 200);
        }
        world.settle();
        world.shop([Shop::Takes]);
        world.run_for(HOUR);

        assert_eq!(world.signals("accepted"), 2000, "{provider}");
        assert_eq!(world.told(), ["payment.paid 100"], "{provider}");
        assert!(world.state().largest_item_bytes < ITEM_BYTES_MAX, "{provider}");
    }
}

#[test]
fn hundreds_of_refunds_while_the_shop_is_down_fit_and_add_up() {
    for provider in [Adyen, Stripe, Inyo] {
        let world = World::new();
        world.shop([Shop::Fails]);
        let mut payment = world.payment(provider);
        // Each effect that waits holds the reference, and the totals are all different.
        (payment.id, payment.reference) = ("i".repeat(3000), "r".repeat(3000));
        world.play(&mut payment, &[CAPTURE]);
        world.play(&mut payment, &[Step::Refund { cents: 1 }; 20]);
        world.happen(&mut payment, &[Step::Refund { cents: 1 }; 180]).iter().for_each(|event| world.send(event));
        world.settle();
        world.shop([Shop::Takes]);
        world.run_for(2 * HOUR);

        let effects = world.effects();
        let increases = effects[1..].iter().map(|it| it["data"]["amount"].as_str().unwrap().parse::<Amount>().unwrap());
        assert_eq!((increases.sum::<Amount>(), world.refunded_at_the_shop()), (cents(200), cents(200)), "{provider}");
        assert!(effects.iter().zip(1_u64..).all(|(effect, sequence)| effect["data"]["sequence"] == sequence));
        assert_eq!(world.view(&payment).effects.len(), effects.len(), "{provider}");
        assert!(world.state().largest_item_bytes < ITEM_BYTES_MAX, "{provider}");
    }
}
