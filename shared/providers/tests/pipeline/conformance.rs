//! What every provider does with an authentic webhook, however odd.

use futures::executor::block_on;
use http::HeaderValue;
use paylatch_sandbox::Provider::{self, Adyen, Asaas, Hiboupay, Inyo, Mercadopago, Stripe, Yoobank};
use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::world::fixtures::signed;
use crate::world::{Calls, DAY, HOUR, MINUTE, NOTHING, Reply, World, key, lookup_path, operator};

#[test]
fn a_paid_webhook_becomes_one_effect_that_names_its_payment() {
    for provider in Provider::ALL {
        let world = World::new();
        let (payment, event) = world.paid(provider);
        world.announce(&event);

        assert_eq!(world.told(), [if provider == Hiboupay { "payment.paid" } else { "payment.paid 100" }]);
        let paid = world.effect("payment.paid");
        assert_eq!(paid["provider"], provider.name());
        assert_eq!(paid["payment_id"], payment.id);
        assert_eq!(paid["reference"], payment.reference);
        assert_eq!(paid["currency"], json!((provider != Hiboupay).then_some(&payment.currency)));
        assert_eq!(paid["confirmed_by"], if provider.has_lookup() { "lookup" } else { "webhook" });
        assert_eq!(world.lookups().len(), usize::from(provider.has_lookup()), "{provider}");
        assert_eq!(world.view(&payment).due_at, None, "{provider}");
    }
}

#[test]
fn an_effect_has_the_published_shape() {
    let world = World::new();
    let mut payment = world.payment(Yoobank);
    (payment.id, payment.reference, payment.cents) = ("intent-1".to_owned(), "order-1".to_owned(), 1050);
    world.announce(&world.pay(&mut payment));

    let effect = world.effects().remove(0);
    assert!(effect["id"].as_str().unwrap().starts_with("fx_"));
    let data = json!({
        "provider": "yoobank",
        "payment_id": "intent-1",
        "reference": "order-1",
        "sequence": 1,
        "previous_status": "pending",
        "amount": "10.5",
        "currency": "USDT",
        "confirmed_by": "lookup",
        "occurred_at": "2026-09-07T12:05:02Z",
            "order_check": "unregistered",
    "live": true,
        "status": "paid",
        "fulfil": true,
        "order": {
            "status": "paid", "paid_total": "10.5", "refunded_total": "0", "lost_total": "0", "currency": "USDT", "version": 1,
        },
        "details": { "rail": "bep20", "expires_at": "2026-09-07T14:05:01+00:00" },
    });
    let timestamp = "2026-09-07T12:05:02Z";
    assert_eq!(effect, json!({ "id": effect["id"], "type": "payment.paid", "timestamp": timestamp, "data": data }));
}

#[test]
fn a_fresh_table_gives_a_fact_the_same_id_and_another_payment_another() {
    for provider in Provider::ALL {
        let (first, second) = (World::new(), World::new());
        let (payment, event) = first.paid(provider);
        first.announce(&event);
        first.announce(&first.paid(provider).1);
        second.skip(DAY);
        second.publish(&payment);
        second.announce(&event);

        assert_eq!(first.effects()[0]["id"], second.effects()[0]["id"], "{provider}");
        assert_ne!(first.effects()[0]["id"], first.effects()[1]["id"], "{provider}");
    }
}

#[test]
fn a_receiver_makes_two_calls_for_unfinished_work_and_one_for_a_finished_duplicate() {
    for provider in Provider::ALL {
        let world = World::new();
        let request = world.request(&world.paid(provider).1);
        let calls_for_a_post = || {
            world.take_calls();
            assert_eq!(world.post(&request), 200);
            world.take_calls()
        };
        let put_and_send = Calls { puts: 1, sends: 1, ..Calls::default() };

        assert_eq!([calls_for_a_post(), calls_for_a_post()], [put_and_send; 2], "{provider}");
        world.settle();
        assert_eq!(calls_for_a_post(), Calls { puts: 1, ..Calls::default() }, "{provider}");
        assert_eq!((world.signals("accepted"), world.signals("duplicate")), (1, 2), "{provider}");
    }
}

#[test]
fn repeats_and_a_replay_after_expiry_have_no_effect() {
    for provider in Provider::ALL {
        let world = World::new();
        let (payment, event) = world.paid(provider);
        let notifications = || block_on(world.pipeline.evidence(&key(&payment))).unwrap().len();
        world.send(&event);
        world.announce(&event);
        world.announce(&event);
        world.run_for(HOUR);
        // Mercado Pago signs nothing that two deliveries of one event share.
        assert_eq!(notifications(), if provider == Mercadopago { 3 } else { 1 }, "{provider}");

        world.skip(91 * DAY);
        world.run_for(2 * MINUTE);
        world.table().expire(world.now());
        assert_eq!(notifications(), 0, "{provider}");
        world.announce(&event);
        world.run_for(HOUR);
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
    }
}

#[test]
fn one_delivery_id_on_two_bodies_drops_neither() {
    for (provider, header) in [(Yoobank, "x-yoobank-delivery-id"), (Hiboupay, "x-hiboupay-delivery-id")] {
        let world = World::new();
        for _ in 0..2 {
            let mut request = world.request(&world.paid(provider).1);
            request.headers_mut().insert(header, HeaderValue::from_static("the-same"));
            world.accept(&signed(provider, request, world.now()));
        }
        assert_eq!(world.types(), ["payment.paid"; 2], "{provider}");
    }
}

#[test]
fn an_unknown_type_is_stored_counted_and_never_looked_up() {
    for provider in Provider::ALL {
        let world = World::with_every_lookup();
        world.announce(&world.unknown_event(provider));
        let items = world.table().items();
        assert_eq!(items.len(), 1, "{provider}");
        assert!(items[0].expires_at.is_some() && items[0].due.is_none(), "{provider}");

        world.outwait();
        assert_eq!(world.signals("ignored"), 1, "{provider}");
        assert_eq!((world.take_calls().requests, world.attempts().len(), world.held().len()), (0, 0, 0), "{provider}");
    }
}

#[test]
fn layout_escapes_and_extra_fields_make_no_difference() {
    for provider in Provider::ALL {
        let world = World::new();
        let extra =
            concat!("{\r\n  ", r#""note" : "açaí 🍧 a\u00e7a\u00ed \ud83c\udf67 a\/b", "extra": null,"#, "\r\n\t");
        world.accept(&world.rewritten(&world.paid(provider).1, |body| body.replacen('{', extra, 1) + "\n"));
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
    }
}

#[test]
fn an_optional_field_may_be_null() {
    for (provider, patch) in [
        (Yoobank, json!({ "rail": null, "expires_at": null })),
        (Hiboupay, json!({ "authorizationId": null, "reason": null })),
        (Inyo, json!({ "statusCode": null, "oldStatus": null, "recipientAmount": null })),
        (Stripe, json!({ "account": null, "data": { "object": { "latest_charge": null, "metadata": null } } })),
        (Asaas, json!({ "payment": { "installment": null, "chargeback": null, "refunds": null } })),
    ] {
        let world = World::new();
        world.accept(&world.altered(&world.paid(provider).1, patch));
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
    }
}

#[test]
fn a_body_that_is_not_json_is_kept_and_held_until_it_is_dismissed() {
    for provider in [Yoobank, Hiboupay, Inyo, Stripe, Asaas] {
        let world = World::new();
        world.accept(&world.rewritten(&world.paid(provider).1, |_| "<paid/>".to_owned()));
        world.skip(91 * DAY);
        world.run_for(2 * MINUTE);
        world.table().expire(world.now());

        let held = world.held().remove(0);
        assert_eq!(held.hold.unwrap().reason.code(), "unreadable", "{provider}");
        assert_eq!(block_on(world.pipeline.evidence(&held.key)).unwrap()[0].body, "<paid/>", "{provider}");
        assert_eq!((world.signals("held unreadable"), world.lookups().len()), (1, 0), "{provider}");

        block_on(world.pipeline.dismiss(&held.key, &operator())).unwrap();
        world.settle();
        assert!(world.held().is_empty(), "{provider}");
        assert_eq!(world.told(), NOTHING, "{provider}");
    }
}

#[test]
fn a_yoobank_body_that_contradicts_its_header_is_held_and_spares_the_real_event() {
    let world = World::new();
    let (_, event) = world.paid(Yoobank);
    world.accept(&world.altered(&event, json!({ "event_uuid": "another" })));
    assert_eq!(world.signals("held unreadable"), 1);
    assert_eq!(world.told(), NOTHING);

    world.announce(&event);
    assert_eq!(world.told(), ["payment.paid 100"]);
}

#[test]
fn an_unknown_status_is_settled_by_the_lookup_or_else_held() {
    let statuses = json!({ "status": "ODD", "outcome": "ODD", "newStatus": "ODD", "payment": { "status": "ODD" } });
    let stripe = json!({ "type": "payment_intent.processing", "data": { "object": { "status": "ODD" } } });
    for provider in [Yoobank, Hiboupay, Inyo, Stripe, Mercadopago, Asaas] {
        for (reply, told) in [(Reply::Truth, "payment.paid"), (Reply::with(&statuses), "payment.held")] {
            let world = World::with_every_lookup();
            let (payment, event) = world.paid(provider);
            world.api(&payment, [reply]);
            world.accept(&world.altered(&event, if provider == Stripe { &stripe } else { &statuses }));
            world.run_for(HOUR);
            assert_eq!(world.types(), [told], "{provider}");
            assert_eq!(world.hold(&payment), (told == "payment.held").then_some("unreadable"), "{provider}");
        }
    }
}

#[track_caller]
fn assert_keys_and_messages_are_plain(world: &World) {
    let is_plain = |text: &str| (1..=1024).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic());
    for item in world.table().items() {
        assert!(is_plain(&item.key.pk) && is_plain(&item.key.sk), "{item:?}");
    }
    let state = world.state();
    assert!(state.sent.iter().all(|message| is_plain(&message.body)), "{:?}", state.sent);
    assert_eq!(state.given_back, NOTHING);
}

#[test]
fn an_odd_id_breaks_no_key_message_or_url() {
    let long = "x".repeat(3000);
    for provider in Provider::ALL {
        for id in [long.as_str(), "a/b", "../../v1/refunds", "a?b=c&d", "a#b", "a\u{ffff}b", "a%2Fb", "a \"b\"", "{id}"]
        {
            let world = World::with_every_lookup();
            let mut payment = world.payment(provider);
            (payment.id, payment.reference) = (id.to_owned(), id.to_owned());
            world.announce(&world.pay(&mut payment));

            assert_eq!(world.types(), ["payment.paid"], "{provider} {id:.20}");
            let paid = world.effect("payment.paid");
            assert_eq!(paid["payment_id"], id);
            assert_eq!(paid["reference"], id);
            assert_keys_and_messages_are_plain(&world);
            for path in world.lookups() {
                let segment = path.strip_prefix(lookup_path(provider)).unwrap();
                assert!(!segment.contains('/'), "{path}");
                assert_eq!(percent_decode_str(segment).decode_utf8_lossy(), id);
            }
        }
    }
}

#[test]
fn an_id_of_dots_is_never_put_in_a_url() {
    for provider in Provider::ALL {
        for id in [".", ".."] {
            let world = World::with_every_lookup();
            let mut payment = world.payment(provider);
            payment.id = id.to_owned();
            world.announce(&world.pay(&mut payment));
            world.outwait();

            assert_eq!(world.lookups(), NOTHING, "{provider}");
            assert_eq!(world.types(), [if provider == Adyen { "payment.paid" } else { "payment.held" }], "{provider}");
            assert_keys_and_messages_are_plain(&world);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn ids_that_differ_are_different_payments(
        start in "(?s).{0,300}",
        ends in proptest::collection::btree_set("[aA#~%23 \u{e9}]{1,3}", 2..5),
    ) {
        let world = World::new();
        for end in &ends {
            let mut payment = world.payment(Hiboupay);
            payment.id = format!("{start}{end}");
            world.announce(&world.pay(&mut payment));
            prop_assert_eq!(world.view(&payment).key, key(&payment));
        }
        prop_assert_eq!(world.effects().len(), ends.len());
        assert_keys_and_messages_are_plain(&world);
    }
}
