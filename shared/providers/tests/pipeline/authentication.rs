//! Only what is authentic gets in, at every provider.

use futures::executor::block_on;
use http::{HeaderValue, Method};
use paylatch_sandbox::Provider::{self, Adyen, Asaas, Hiboupay, Inyo, Mercadopago, Stripe, Yoobank};
use serde_json::json;

use crate::world::{Calls, DAY, HOUR, MINUTE, Reply, Request, SECOND, World};

fn another_secret(provider: Provider) -> &'static str {
    if provider == Inyo { "shop:with:colons" } else { "0badc0de" }
}

fn credential_header(provider: Provider) -> Option<&'static str> {
    match provider {
        Yoobank => Some("x-yoobank-signature"),
        Hiboupay => Some("x-hiboupay-signature"),
        Inyo => Some("authorization"),
        Stripe => Some("stripe-signature"),
        Mercadopago => Some("x-signature"),
        Asaas => Some("asaas-access-token"),
        Adyen => None,
        described => panic!("{described} has tests of its own"),
    }
}

#[track_caller]
fn assert_turned_away(world: &World, request: &Request, status: u16) {
    assert_eq!(world.post(request), status, "{} {:?}", request.uri(), request.headers());
    assert_eq!(world.take_calls(), Calls::default(), "{}", request.uri());
}

#[test]
fn a_forgery_is_counted_and_calls_nothing() {
    for provider in Provider::ALL {
        let world = World::new();
        let (_, event) = world.paid(provider);
        assert_turned_away(&world, &world.request_under(another_secret(provider), &event), 401);
        assert_eq!((world.signals("refused"), world.signals("accepted")), (1, 0), "{provider}");
    }
}

#[test]
fn every_refusal_has_the_same_answer() {
    let world = World::new();
    let (_, event) = world.paid(Stripe);
    let (wrong, stale, mut bare) = (world.request_under("wrong", &event), world.request(&event), world.request(&event));
    bare.headers_mut().clear();

    let answers = [wrong, stale, bare].map(|request| block_on(world.receive(&request, world.now() + HOUR)));
    assert_eq!(answers[0].status, 401);
    assert_eq!(answers, [answers[0]; 3]);
}

#[test]
fn any_changed_byte_of_a_signed_body_is_refused() {
    for provider in [Yoobank, Hiboupay, Stripe] {
        let world = World::new();
        let request = world.request(&world.paid(provider).1);
        for position in 0..request.body().len() {
            let mut changed = request.clone();
            changed.body_mut()[position] ^= 1;
            assert_turned_away(&world, &changed, 401);
        }
        assert_eq!(world.post(&request), 200, "{provider}");
    }
}

#[test]
fn a_damaged_credential_is_refused() {
    for provider in Provider::ALL {
        let Some(name) = credential_header(provider) else { continue };
        let world = World::new();
        let request = world.request(&world.paid(provider).1);
        let good = request.headers()[name].as_bytes();
        let less = |bytes: usize| good[..good.len() - bytes].to_vec();
        let another_last_byte = vec![if good.ends_with(b"0") { b'1' } else { b'0' }];
        let damaged = [
            Vec::new(),
            less(1),
            less(4),
            [less(1), another_last_byte].concat(),
            [less(2), "é".as_bytes().to_vec()].concat(),
        ];
        for value in damaged {
            let mut changed = request.clone();
            changed.headers_mut().insert(name, HeaderValue::from_bytes(&value).unwrap());
            assert_turned_away(&world, &changed, 401);
        }
    }
}

#[test]
fn yoobanks_signature_covers_its_headers() {
    let world = World::new();
    let request = world.request(&world.paid(Yoobank).1);
    for (name, value) in [
        ("x-yoobank-event-id", "another"),
        ("x-yoobank-delivery-id", "another"),
        ("x-yoobank-event-type", "pay_in.created"),
        ("x-yoobank-timestamp", "2026-09-07T12:00:00+00:00"),
    ] {
        let mut changed = request.clone();
        changed.headers_mut().insert(name, HeaderValue::from_static(value));
        assert_turned_away(&world, &changed, 401);
    }
}

#[test]
fn a_missing_or_blank_secret_accepts_nothing() {
    for provider in Provider::ALL {
        let world = World::new();
        let section = format!("{provider}.webhook");
        let signed_with_nothing = world.request_under("", &world.paid(provider).1);
        for secrets in [json!([]), json!([""]), json!([" \n", "\t"])] {
            world.set(&section, json!({ "secrets": secrets }));
            assert_turned_away(&world, &signed_with_nothing, 503);
        }
        world.unset(&section);
        assert_turned_away(&world, &signed_with_nothing, 503);

        world.set(&section, json!({ "secrets": ["", provider.secret()] }));
        assert_turned_away(&world, &signed_with_nothing, 401);
    }
}

#[test]
fn both_secrets_work_during_a_rotation_however_they_were_pasted() {
    for provider in Provider::ALL {
        let world = World::new();
        let (old, new) = (provider.secret(), another_secret(provider));
        world.set(&format!("{provider}.webhook"), json!({ "secrets": [format!("{new}\n"), format!(" {old} ")] }));
        for secret in [old, new] {
            world.accept(&world.request_under(secret, &world.paid(provider).1));
        }
        assert_eq!(world.types(), ["payment.paid"; 2], "{provider}");
    }
}

#[test]
fn a_wrong_secret_is_put_right_without_a_restart() {
    for provider in Provider::ALL {
        let world = World::new();
        let (_, event) = world.paid(provider);
        world.set(&format!("{provider}.webhook"), json!({ "secrets": [another_secret(provider)] }));
        assert_turned_away(&world, &world.request(&event), 401);

        world.reset_settings();
        world.announce(&event);
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
    }
}

#[test]
fn a_consumer_that_runs_days_later_does_not_verify_again() {
    for provider in Provider::ALL {
        let world = World::new();
        world.send(&world.paid(provider).1);
        world.set(&format!("{provider}.webhook"), json!({ "secrets": [another_secret(provider)] }));
        world.skip(3 * DAY);
        world.settle();
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
    }
}

#[test]
fn five_minutes_either_way_of_the_gateways_time_is_fresh() {
    for provider in [Hiboupay, Stripe] {
        let world = World::new();
        let (request, signed_at) = (world.request(&world.paid(provider).1), world.now());
        world.skip(DAY);
        let status_at = |received_at| block_on(world.receive(&request, received_at)).status;
        assert_eq!([signed_at - 300 * SECOND, signed_at + 300 * SECOND].map(status_at), [200; 2], "{provider}");
        assert_eq!([signed_at - 301 * SECOND, signed_at + 301 * SECOND].map(status_at), [401; 2], "{provider}");
    }
}

#[test]
fn the_other_signed_times_are_judged_only_on_request() {
    for provider in [Yoobank, Mercadopago] {
        let world = World::new();
        let (_, event) = world.paid(provider);
        let old = world.request(&event);
        world.skip(4 * HOUR);
        assert_eq!(world.post(&old), 200, "{provider}");

        world.set(&format!("{provider}.webhook"), json!({ "tolerance_seconds": 600 }));
        assert_eq!([world.post(&old), world.post(&world.request(&event))], [401, 200], "{provider}");
    }
}

#[test]
fn only_a_post_of_up_to_256_kib_is_taken() {
    for provider in Provider::ALL {
        let world = World::new();
        let (_, event) = world.paid(provider);
        let padded_to = |bytes: usize| world.rewritten(&event, |body| " ".repeat(bytes - body.len()) + &body);
        let mut get = world.request(&event);
        *get.method_mut() = Method::GET;

        assert_turned_away(&world, &get, 405);
        assert_turned_away(&world, &padded_to(256 * 1024 + 1), 413);
        world.accept(&padded_to(256 * 1024));
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
    }
}

#[test]
fn a_receiver_reads_only_its_own_section() {
    for provider in Provider::ALL {
        let world = World::new();
        world.send(&world.paid(provider).1);
        let read: Vec<String> = world.state().sections_read.iter().cloned().collect();
        assert_eq!(read, [format!("{provider}.webhook")]);
    }
}

#[test]
fn secrets_and_lookup_bodies_are_kept_nowhere_and_webhook_bodies_are_not_logged() {
    for provider in Provider::ALL {
        let world = World::with_every_lookup();
        let (payment, event) = world.paid(provider);
        if provider != Adyen {
            let with_personal_data = Reply::with(json!({ "payer": "LOOKUP-MARKER" }));
            let script = [Reply::Status(401), Reply::Body("<p>LOOKUP-MARKER</p>".to_owned()), with_personal_data];
            world.api(&payment, script);
        }
        world.post(&world.request_under(another_secret(provider), &event));
        world.post(&world.rewritten(&world.paid(provider).1, |_| "BODY-MARKER is not JSON".to_owned()));
        world.accept(&world.altered(&event, json!({ "note": "BODY-MARKER" })));
        world.run_for(5 * MINUTE);
        assert_eq!(world.status(&payment), "paid", "{provider}");

        let everything = [world.stored_text(), world.log(), world.attempts().concat()].concat();
        // The sandbox's secrets, keys and tokens all start alike. The third is Inyo's credential in base64.
        for marker in [provider.secret(), "paylatch-local", "cGF5bGF0Y2g6", "LOOKUP-MARKER", "buyer@example.com"] {
            assert!(!everything.contains(marker), "{provider} leaks {marker}");
        }
        assert!(!world.log().contains("BODY-MARKER"), "{provider}");
    }
}
