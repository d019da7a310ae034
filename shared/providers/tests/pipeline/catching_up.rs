//! What no webhook announced is found in the providers' lists.

use futures::executor::block_on;
use paylatch_sandbox::Provider::{self, Asaas, Mercadopago, Stripe};
use paylatch_sandbox::{Flow, Step};
use serde_json::json;

use crate::world::{DAY, HOUR, MINUTE, NOTHING, Reply, SECOND, World, lookup_path};

const LISTING: [Provider; 3] = [Stripe, Mercadopago, Asaas];

fn taken_over(provider: Provider) -> World {
    let world = World::new();
    world.take_over(provider);
    world.skip(2 * DAY);
    world
}

fn first_list(provider: Provider) -> &'static str {
    match provider {
        Stripe => "/v1/events",
        Mercadopago => "/v1/payments/search",
        _ => "/v3/payments",
    }
}

fn lookups_of_payments(world: &World, provider: Provider) -> usize {
    let is_a_lookup = |path: &str| path.starts_with(lookup_path(provider)) && path != first_list(provider);
    world.state().requests.iter().filter(|request| is_a_lookup(request.uri().path())).count()
}

#[test]
fn a_payment_and_its_later_refund_are_found_once_each() {
    for provider in LISTING {
        let world = taken_over(provider);
        let (mut payment, late_webhook) = world.paid(provider);
        world.run_for(HOUR);
        assert_eq!(world.told(), ["payment.paid 100"], "{provider}");
        assert_eq!(world.effect("payment.paid")["confirmed_by"], "lookup");
        assert!(world.view(&payment).timeline.iter().any(|entry| entry.text.contains("found by catching up")));
        assert!(world.signals("found") > 0, "{provider}");

        world.skip(40 * DAY);
        world.run_for(HOUR);
        world.happen(&mut payment, &[Step::Refund { cents: 3000 }]);
        world.run_for(HOUR);
        world.announce(&late_webhook);
        assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 30"], "{provider}");
    }
}

#[test]
fn nothing_is_listed_without_a_takeover_or_when_it_is_switched_off() {
    for provider in LISTING {
        let switched_off = taken_over(provider);
        switched_off.set(&format!("{provider}.reconcile"), json!({ "catch_up": false }));
        for world in [World::new(), switched_off] {
            world.paid(provider);
            world.run_for(HOUR);
            assert_eq!(world.take_calls().requests, 0, "{provider}");
        }
    }
}

#[test]
fn what_its_webhooks_have_told_is_not_looked_up_again() {
    for provider in LISTING {
        let world = taken_over(provider);
        let mut payment = world.payment(provider);
        world.play(&mut payment, &[Step::Capture { cents: 10_000 }]);
        let lookups = lookups_of_payments(&world, provider);
        world.run_for(2 * HOUR);
        assert_eq!((lookups_of_payments(&world, provider), world.signals("found")), (lookups, 0), "{provider}");
    }
}

#[test]
fn hundreds_of_one_timestamp_are_all_found_within_the_budget() {
    for provider in LISTING {
        let world = taken_over(provider);
        world.set(&format!("{provider}.reconcile"), json!({ "lookups_per_minute": 40 }));
        let mut payments: Vec<_> = (0..230).map(|_| world.payment(provider)).collect();
        for payment in &mut payments {
            payment.advance(Step::Capture { cents: 10_000 }, world.now().millis()).unwrap();
            world.publish(payment);
        }
        for _ in 0..60 {
            world.run_for(MINUTE);
            let calls = world.take_calls().requests;
            assert!(calls <= 40, "{provider} got {calls} calls in a minute");
        }
        assert_eq!(world.types(), ["payment.paid"; 230], "{provider}");
    }
}

#[test]
fn a_list_that_fails_is_read_again_from_where_it_was() {
    for provider in LISTING {
        let world = taken_over(provider);
        world.paid(provider);
        world.api_at(first_list(provider), [Reply::Status(500)]);
        world.run_for(3 * HOUR);
        let state = block_on(world.pipeline.catch_up_state(provider.name())).unwrap().unwrap();
        assert!(state.lag > DAY && state.problem.is_some(), "{provider}: {state:?}");
        assert_eq!(world.types(), NOTHING);

        world.api_at(first_list(provider), [Reply::Body("<html>".to_owned()), Reply::Busy(90), Reply::Truth]);
        world.run_for(HOUR);
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
        let state = block_on(world.pipeline.catch_up_state(provider.name())).unwrap().unwrap();
        assert!(state.lag < 2 * MINUTE && state.problem.is_none(), "{provider}: {state:?}");
    }
}

#[test]
fn a_sweep_that_dies_at_any_point_loses_nothing() {
    for provider in LISTING {
        for turns in 0.. {
            let world = taken_over(provider);
            world.paid(provider);
            world.paid(provider);
            world.skip(5 * MINUTE);
            let has_finished = world.survives(turns, world.pipeline.sweep(&[], world.now() + 30 * SECOND));
            // Past the overlap, so that only the stored place can find them.
            world.skip(2 * HOUR);
            world.run_for(5 * MINUTE);
            assert_eq!(world.types(), ["payment.paid"; 2], "{provider} after {turns} turns");
            if has_finished {
                break;
            }
        }
    }
}

#[test]
fn a_row_that_shows_twenty_minutes_late_is_found() {
    for provider in LISTING {
        let world = taken_over(provider);
        world.run_for(HOUR);
        let mut payment = world.payment(provider);
        payment.advance(Step::Capture { cents: 10_000 }, world.now().millis()).unwrap();
        world.run_for(20 * MINUTE);
        world.publish(&payment);
        world.run_for(HOUR);
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
    }
}

#[test]
fn stripe_is_caught_up_by_its_charges_when_its_events_are_too_old() {
    let world = taken_over(Stripe);
    world.show("/v1/events", json!({ "data": [], "has_more": false }));
    world.paid(Stripe);
    world.skip(35 * DAY);
    world.run_for(HOUR);
    assert_eq!(world.types(), ["payment.paid"]);
}

#[test]
fn a_list_of_stripes_that_is_refused_or_repeats_its_page_is_a_problem() {
    let row = json!({ "id": "evt_1", "type": "customer.created", "data": { "object": {} } });
    for reply in [Reply::Status(403), Reply::Body(json!({ "data": [row], "has_more": true }).to_string())] {
        let world = taken_over(Stripe);
        world.api_at("/v1/events", [reply]);
        world.run_for(HOUR);
        let state = futures::executor::block_on(world.pipeline.catch_up_state("stripe")).unwrap().unwrap();
        assert!(state.problem.is_some() && world.lookups().len() < 200, "{state:?}");
    }
}

#[test]
fn a_checkout_that_is_found_has_its_reference() {
    let world = taken_over(Stripe);
    let mut payment = world.in_flow(Stripe, Flow::Checkout);
    world.pay(&mut payment);
    world.run_for(HOUR);
    assert_eq!(world.effect("payment.paid")["reference"], payment.reference);
}

#[test]
fn a_reference_that_is_found_after_the_payment_was_told_links_it() {
    let world = taken_over(Stripe);
    let mut payment = world.in_flow(Stripe, Flow::Checkout);
    world.api_at("/v1/checkout/sessions", [Reply::Body(r#"{"data":[]}"#.to_owned())]);
    world.announce(&world.pay(&mut payment));
    world.skip(2 * MINUTE);
    world.settle();
    world.run_for(HOUR);
    assert_eq!(world.types(), ["payment.paid", "payment.linked"]);
    assert_eq!(world.effect("payment.linked")["reference"], payment.reference);
}

#[test]
fn rows_of_one_timestamp_that_change_between_pages_hide_no_others() {
    let world = taken_over(Mercadopago);
    world.set("mercadopago.reconcile", json!({ "lookups_per_minute": 210 }));
    let mut payments: Vec<_> = (0..230).map(|_| world.payment(Mercadopago)).collect();
    payments.sort_by(|one, other| one.id.cmp(&other.id));
    for payment in &mut payments {
        payment.advance(Step::Capture { cents: 10_000 }, world.now().millis()).unwrap();
        world.publish(payment);
    }
    world.skip(2 * HOUR);
    for payment in &mut payments[..12] {
        world.run_for(MINUTE);
        world.happen(payment, &[Step::Refund { cents: 100 }]);
    }
    world.run_for(HOUR);
    assert_eq!(world.each("payment.paid").len(), 230);
}

#[test]
fn sweeps_that_come_early_share_the_minutes_budget() {
    let world = taken_over(Stripe);
    world.set("stripe.reconcile", json!({ "lookups_per_minute": 12 }));
    (0..50).for_each(|_| _ = world.paid(Stripe));
    world.skip(5 * MINUTE);
    for _ in 0..20 {
        world.sweep();
        world.settle();
        world.skip(SECOND);
    }
    assert!((1..=12).contains(&world.take_calls().requests));
}

#[test]
fn without_its_statement_asaas_still_shows_a_partial_refund() {
    let world = taken_over(Asaas);
    world.api_at("/v3/financialTransactions", [Reply::Status(403)]);
    let mut payment = world.payment(Asaas);
    world.announce(&world.reach(&mut payment, "PAYMENT_RECEIVED"));
    world.skip(5 * DAY);
    world.run_for(HOUR);
    world.happen(&mut payment, &[Step::Refund { cents: 500 }]);
    world.run_for(HOUR);
    assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 5"]);
}

#[test]
fn a_listed_refund_is_not_explained_by_a_lookup_that_only_shows_the_payment() {
    let world = taken_over(Asaas);
    let mut payment = world.payment(Asaas);
    world.reach(&mut payment, "PAYMENT_RECEIVED");
    world.show("/v3/payments", json!({ "data": [], "hasMore": false }));

    world.api(&payment, [Reply::As(Box::new(payment.clone())), Reply::Truth]);
    world.happen(&mut payment, &[Step::Refund { cents: 500 }]);
    world.run_for(2 * HOUR);
    assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 5"]);
}

#[test]
fn a_refund_that_a_list_only_hints_at_outlasts_failed_and_lagging_lookups() {
    let world = taken_over(Asaas);
    let mut payment = world.payment(Asaas);
    world.announce(&world.reach(&mut payment, "PAYMENT_RECEIVED"));
    world.skip(40 * DAY);
    world.run_for(HOUR);

    world.api(&payment, [Reply::Status(503), Reply::As(Box::new(payment.clone())), Reply::Truth]);
    world.happen(&mut payment, &[Step::Refund { cents: 500 }]);
    world.run_for(2 * HOUR);
    assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 5"]);
}
