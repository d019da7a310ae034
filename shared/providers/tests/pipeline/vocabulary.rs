//! Each provider's table of event types and statuses says what the code really does.

use std::fs;

use futures::executor::block_on;
use paylatch_core::ports::Store;
use paylatch_sandbox::Provider::{self, Adyen, Asaas, Hiboupay, Inyo, Mercadopago, Stripe, Yoobank};
use serde_json::{Value, json};

use crate::world::fixtures::{adyen_item, signed, stripe_event};
use crate::world::{HOUR, World, operator};

const INVENTED: &str = "NEVER_SEEN";

struct Row {
    /// `event`, or the object whose status it is.
    of: String,
    word: String,
    /// `followed`, or the reason to ignore it.
    handling: String,
}

fn table(provider: Provider) -> Vec<Row> {
    let text = fs::read_to_string(format!("{}/src/{provider}/vocabulary.txt", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut heading = ("", "");
    let mut rows = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        if let Some(new) = line.strip_prefix('[') {
            heading = new.split_once("] ").unwrap();
            continue;
        }
        let row = |word: &str| Row { of: heading.0.to_owned(), word: word.to_owned(), handling: heading.1.to_owned() };
        rows.extend(line.split_whitespace().map(row));
    }
    rows
}

/// An object with every field that any of the providers' objects needs.
fn object(id: &str, status: &str) -> Value {
    json!({
        "id": id,
        "status": status,
        "currency": "brl",
        "currency_id": "BRL",
        "amount": 100,
        "amount_total": 0,
        "value": 100,
        "transaction_amount": 100,
        "total_amount": "100",
        "charge": "ch_1",
        "externalReference": "basket",
    })
}

/// For the providers whose webhook the sandbox's own needs only these fields laid over it.
fn send_altered(world: &World, provider: Provider, event: &str, status: &str) {
    let patch = match provider {
        Yoobank => json!({ "event_type": event, "status": status }),
        Hiboupay => json!({ "event": event, "outcome": status }),
        _ => json!({ "event": event, "newStatus": status }),
    };
    let (_, paid) = world.paid(provider);
    let mut request = world.altered(&paid, patch);
    if provider == Yoobank {
        request.headers_mut().insert("x-yoobank-event-type", event.parse().unwrap());
    }
    world.accept(&signed(provider, request, world.now()));
}

fn send_event(world: &World, provider: Provider, name: &str) {
    let it = object("x_1", "open");
    match provider {
        Stripe if name.starts_with("v1.") || name.starts_with("v2.") => {
            let mut thin = stripe_event("evt_1", name, Value::Null);
            thin["object"] = json!("v2.core.event");
            thin["related_object"] = it;
            world.accept(&world.handmade(Stripe, thin));
        }
        Stripe => world.stripe(name, it),
        Mercadopago => world.mercadopago(name, if name == "order" { "ORD1" } else { "1" }),
        Adyen => world.adyen(adyen_item(name, "P1", "M1", 100)),
        Asaas => {
            let event = json!({ "id": "evt_1", "event": name, "payment": it, "subscription": it, "checkout": it });
            world.accept(&world.handmade(Asaas, event));
        }
        Yoobank => send_altered(world, provider, name, "paid"),
        Hiboupay => send_altered(world, provider, name, "PENDING"),
        Inyo => send_altered(world, provider, name, "AUTHORIZED"),
        described => panic!("{described} has tests of its own"),
    }
}

/// Has an object show this status in its webhook and in its lookup. Gives `false` for an object whose status no code
/// reads by itself.
fn send_status(world: &World, provider: Provider, of: &str, status: &str) -> bool {
    let stripe = |event: &str, path: &str, id: &str| {
        world.show(&format!("/v1/{path}/{id}"), object(id, status));
        world.stripe(event, object(id, status));
    };
    let mercadopago = |topic: &str, path: &str, id: &str| {
        world.show(&format!("{path}/{id}"), object(id, status));
        world.mercadopago(topic, id);
    };
    match (provider, of) {
        (Stripe, "payment_intent") => stripe("payment_intent.created", "payment_intents", "pi_1"),
        (Stripe, "charge") => stripe("charge.updated", "charges", "ch_1"),
        (Stripe, "dispute") => stripe("charge.dispute.updated", "disputes", "dp_1"),
        (Stripe, "checkout.session") => stripe("checkout.session.completed", "checkout/sessions", "cs_1"),
        (Stripe, "subscription") => stripe("customer.subscription.updated", "subscriptions", "sub_1"),
        (Mercadopago, "payment") => mercadopago("payment", "/v1/payments", "1"),
        (Mercadopago, "order") => mercadopago("order", "/v1/orders", "ORD1"),
        (Mercadopago, "preapproval") => mercadopago("subscription_preapproval", "/preapproval", "1"),
        (Asaas, "payment") => world.asaas("PAYMENT_UPDATED", object("pay_1", status)),
        (Asaas, "subscription") => {
            let event = json!({ "id": "e", "event": "SUBSCRIPTION_UPDATED", "subscription": object("sub_1", status) });
            world.accept(&world.handmade(Asaas, event));
        }
        (Yoobank, _) => send_altered(world, provider, "pay_in.created", status),
        (Inyo, family) => send_altered(world, provider, family, status),
        _ => return false,
    }
    true
}

fn is_unreadable(provider: Provider, of: &str, status: &str) -> Option<bool> {
    let world = World::new();
    // A lookup would settle a webhook's unknown status.
    for trusted in ["yoobank.reconcile", "inyo.reconcile"] {
        world.set(trusted, json!({ "trust_webhook": true }));
    }
    send_status(&world, provider, of, status).then_some(())?;
    world.run_for(HOUR);
    Some(world.signals("held unreadable") > 0)
}

#[test]
fn every_event_type_is_followed_or_ignored_as_the_table_says() {
    for provider in Provider::ALL {
        let events: Vec<Row> = table(provider).into_iter().filter(|row| row.of == "event").collect();
        assert!(!events.is_empty(), "{provider}");
        for Row { word, handling, .. } in events {
            let world = World::new();
            send_event(&world, provider, &word);
            if handling == "followed" {
                // An object that is followed to its payments has none here.
                assert_eq!(world.signals("ignored"), world.signals("ignored no_payment"), "{provider} {word}");
            } else if handling == "held" {
                assert_eq!(world.signals("held not_followed"), 1, "{provider} {word}");
            } else {
                assert_eq!(world.signals(&format!("ignored {handling}")), 1, "{provider} {word}: {}", world.log());
            }
        }
    }
}

#[test]
fn every_status_in_the_table_is_read_and_any_other_is_held() {
    for provider in Provider::ALL {
        for Row { of, word, .. } in table(provider).into_iter().filter(|row| row.of != "event") {
            assert_ne!(is_unreadable(provider, &of, &word), Some(true), "{provider} {of} {word}");
            assert_ne!(is_unreadable(provider, &of, INVENTED), Some(false), "{provider} {of}");
        }
    }
}

#[test]
fn a_type_that_is_in_no_table_is_counted_listed_and_read_again_on_a_retry() {
    for provider in Provider::ALL {
        let world = World::new();
        send_event(&world, provider, INVENTED);
        assert_eq!(world.signals("ignored unknown_type"), 1, "{provider}");

        let ignored = world.ignored();
        assert_eq!(ignored.len(), 1, "{provider}");
        assert!(serde_json::to_string(&ignored).unwrap().contains(INVENTED), "{provider}");
        block_on(world.pipeline.retry(&ignored[0].key, &operator())).unwrap();
        world.settle();
        assert_eq!(world.ignored().len(), 1, "{provider}");
    }
}

#[test]
fn what_the_first_release_ignored_can_be_found_and_is_followed_on_a_retry() {
    let world = World::new();
    world.set("stripe.reconcile", json!({ "live": true }));
    let (_, paid) = world.paid(Stripe);
    world.accept(&world.altered(&paid, json!({ "livemode": false })));
    for mut item in world.table().items() {
        (item.listed, item.version) = (None, 1);
        item.data = item.data.replace(r#","ignored_for":"test_mode""#, "");
        block_on(world.table().put(&item, Some(&item.revision))).unwrap();
    }
    assert!(world.ignored().is_empty());

    world.reindex();
    world.set("stripe.reconcile", json!({ "live": false }));
    block_on(world.pipeline.retry(&world.ignored()[0].key, &operator())).unwrap();
    world.settle();
    assert_eq!(world.told(), ["payment.paid 100"]);
}
