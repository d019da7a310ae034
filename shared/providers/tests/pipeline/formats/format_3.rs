//! Format 3, which this release writes.
//!
//! `PAYLATCH_WRITE_GOLDEN=3` writes its files. Once it is released, a change takes a new number and a new directory.

use std::env;

use futures::executor::block_on;
use paylatch_core::{Binding, Handled};
use paylatch_sandbox::Provider::{Adyen, Inyo, Mercadopago};
use serde_json::{Value, json};

use super::format_2::{empty_stack, subscription};
use super::golden;
use super::story::{Story, intent, inyo};
use crate::world::{HOUR, MINUTE, Shop, World, key_of, operator, terms};

fn renewal_invoice() -> Value {
    json!({ "id": "in_1", "status": "paid", "billing_reason": "subscription_cycle", "subscription": "sub_1" })
}

fn story() -> World {
    let mut story = Story { world: empty_stack(), webhooks: Vec::new() };
    let to = |reference: &str| Binding::new(reference.parse().unwrap());

    // A `payment.linked` that has moved to an item of its own.
    story.adyen("AUTHORISATION", "LINKED", "", 10_000);
    story.bind(&key_of(Adyen, "LINKED"), &to("order-late"));
    (1..=8).for_each(|number| story.adyen("REFUND", "LINKED", &format!("R{number}"), 100));

    // A paid payment that turns out to be only a share of an order that takes shares.
    block_on(story.world.pipeline.register(&"basket".parse().unwrap(), &terms("150", "EUR"), true)).unwrap();
    story.adyen("AUTHORISATION", "SHARE", "", 10_000);
    story.bind(&key_of(Adyen, "SHARE"), &to("basket"));

    story.announce(Inyo, inyo("PULL", "CAPTURED", "unstated"));

    // A subscription with a renewal, an order that tells its payment's money, and a cash receipt that is undone.
    story.world.stripe("customer.subscription.updated", subscription());
    story.world.show("/v1/payment_intents/pi_renewal", intent("pi_renewal", None, 0));
    story.world.stripe("invoice.paid", renewal_invoice());
    story.world.mercadopago("order", "ORD1");
    let charge = |status: &str| json!({ "id": "pay_cash", "status": status, "value": 100 });
    story.world.asaas("PAYMENT_RECEIVED", charge("RECEIVED_IN_CASH"));
    story.world.asaas("PAYMENT_RECEIVED_IN_CASH_UNDONE", charge("PENDING"));

    // A payment that may be the old handler's, and how far a provider's lists have been read.
    story.world.take_over(Inyo);
    story.announce(Inyo, inyo("PULL", "PARTIALLY_REFUNDED", "doubtful"));
    story.world.take_over(Mercadopago);
    story.world.skip(2 * MINUTE);
    story.world.sweep();
    story.world.settle();

    // Money that is not followed, and a payment of a watched account.
    story.adyen("REFUND_WITH_DATA", "LOOSE", "", 500);
    story.world.set("asaas.reconcile", json!({ "took_over_at": "not yet" }));
    story.world.asaas("PAYMENT_RECEIVED", json!({ "id": "pay_watched", "status": "RECEIVED", "value": 100 }));

    story.world.shop([Shop::Fails]);
    story.adyen("AUTHORISATION", "WITHDRAWN", "", 10_000);
    block_on(story.world.pipeline.import(&Handled::new(key_of(Adyen, "WITHDRAWN")), &operator())).unwrap();
    story.adyen("AUTHORISATION", "UNSENT", "", 10_000);
    story.bind(&key_of(Adyen, "UNSENT"), &to("order-unsent"));
    story.world
}

fn restored() -> World {
    let world = empty_stack();
    world.set("asaas.reconcile", json!({ "took_over_at": "not yet" }));
    world.skip(10 * MINUTE);
    golden::restore(3, &world);
    world
}

#[test]
fn items_are_written_as_the_golden_ones() {
    let world = story();
    if env::var("PAYLATCH_WRITE_GOLDEN").as_deref() == Ok("3") {
        golden::write(3, &world);
    }
    golden::assert_stored_as(3, &world);
}

#[test]
fn golden_items_show_what_they_showed_when_written() {
    golden::assert_shown_as(3, &restored());
}

#[test]
fn the_sweeper_alone_carries_golden_work_on() {
    let world = restored();
    world.run_for(HOUR);
    assert_eq!(world.attempts(), golden::read(3, "pending-effects.jsonl"));
    assert_eq!((world.signals("fault"), world.signals("newer format")), (0, 0));
}
