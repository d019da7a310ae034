//! Whatever order a payment's events arrive in, it ends as it really is.

use futures::executor::block_on;
use paylatch_sandbox::Provider::{self, Adyen, Inyo, Stripe};
use paylatch_sandbox::Step::{
    Authorize, Await, Cancel, Decline, Expire, FailRefund, LoseDispute, OpenDispute, Refund, WinDispute,
};
use paylatch_sandbox::{Dispute, Event, Flow, Kind, Payment, Phase, Step};
use serde_json::json;

use crate::world::{CAPTURE, MINUTE, World, cents, key};

const STORIES: &[&[Step]] = &[
    &[CAPTURE],
    &[Await, CAPTURE],
    &[Await, Authorize, CAPTURE],
    &[Await, Decline],
    &[Decline, CAPTURE],
    &[Authorize, Cancel],
    &[Authorize, Step::Capture { cents: 6000 }, Refund { cents: 200 }],
    &[CAPTURE, Refund { cents: 200 }, Refund { cents: 300 }],
    &[CAPTURE, Refund { cents: 200 }, Refund { cents: 9800 }],
    &[CAPTURE, Refund { cents: 200 }, FailRefund],
    &[CAPTURE, Refund { cents: 200 }, Refund { cents: 300 }, FailRefund],
    &[CAPTURE, OpenDispute, WinDispute],
    &[CAPTURE, OpenDispute, LoseDispute],
];

/// Five events have this many orders. A story with more is tried in a seeded sample of them.
const ORDERS_MAX: usize = 120;

fn orders(events: usize) -> Vec<Vec<usize>> {
    let mut orders: Vec<Vec<usize>> = vec![Vec::new()];
    for event in 0..events {
        let insert = |order: &[usize], place: usize| [&order[..place], &[event][..], &order[place..]].concat();
        orders = orders.iter().flat_map(|order| (0..=event).map(move |place| insert(order, place))).collect();
    }
    fastrand::Rng::with_seed(1).shuffle(&mut orders);
    orders.truncate(ORDERS_MAX);
    orders
}

fn true_status(payment: &Payment) -> &'static [&'static str] {
    let truth = payment.truth();
    if payment.is_subscription() {
        return match truth.phase {
            Phase::ACTIVE => &["active"],
            Phase::PAST_DUE => &["past_due"],
            Phase::PAUSED => &["paused"],
            Phase::ENDED => &["ended"],
            _ => &["pending"],
        };
    }
    match (payment.kind, truth.phase, truth.dispute) {
        (_, _, Some(Dispute::Open)) => &["disputed"],
        (_, _, Some(Dispute::Lost)) => &["reversed"],
        (_, Phase::Captured, _) if truth.refunded_cents == truth.captured_cents => &["refunded"],
        (_, Phase::Captured, _) | (Kind::CardCheck, Phase::Authorized, _) => &["paid"],
        (Kind::Payment, Phase::Authorized, _) => &["authorized"],
        (_, Phase::Declined, _) | (Kind::CardCheck, Phase::Cancelled, _) => &["failed"],
        (_, Phase::Cancelled, _) => &["cancelled"],
        (_, Phase::Expired, _) => &["expired"],
        (_, Phase::New | Phase::Open | Phase::Authorized, _) => &["pending", "action_required"],
    }
}

fn try_every_order(provider: Provider, new_world: fn() -> World) {
    let mut tried = 0;
    for steps in STORIES {
        let mut payment = World::new().payment(provider);
        // Every step is given the same time, so that no timestamp can help.
        let events: Result<Vec<Vec<Event>>, _> = steps.iter().map(|&step| payment.advance(step, 0)).collect();
        let Ok(events) = events.map(|events| events.concat()) else { continue };
        for order in orders(events.len()) {
            let world = new_world();
            world.publish(&payment);
            order.iter().for_each(|&index| world.announce(&events[index]));
            world.outwait();

            let story = format!("{provider} {steps:?} in the order {order:?} told {:?}", world.told());
            let (view, refunded) = (world.view(&payment), cents(payment.truth().refunded_cents));
            assert!(true_status(&payment).contains(&view.status.code()), "{story} and is {}", view.status);
            assert_eq!((view.refunded_total, world.refunded_at_the_shop()), (refunded, refunded), "{story}");
            assert_eq!(view.hold, None, "{story}");
            let times_paid = world.types().iter().filter(|it| *it == "payment.paid").count();
            match view.status.code() {
                "paid" => assert_eq!(times_paid, 1, "{story}"),
                "refunded" | "reversed" => assert!(times_paid <= 1, "{story}"),
                _ => assert_eq!(times_paid, 0, "{story}"),
            }
            tried += 1;
        }
    }
    assert!(tried > 0, "{provider} allows none of the stories");
}

#[test]
fn every_order_of_events_ends_the_same() {
    for provider in Provider::ALL {
        try_every_order(provider, World::new);
    }
}

#[test]
fn every_order_of_inyos_events_ends_the_same_with_no_lookup() {
    try_every_order(Inyo, || {
        let world = World::new();
        world.set("inyo.reconcile", json!({ "trust_webhook": true }));
        world
    });
}

#[test]
fn every_event_is_understood_when_it_is_the_first_to_arrive() {
    for provider in Provider::ALL {
        for named in provider.events() {
            let world = World::new();
            let mut payment = world.for_event(provider, named);
            if let Some(id) = &payment.subscription {
                let mut subscription = world.in_flow(provider, Flow::Subscription);
                subscription.id.clone_from(id);
                world.happen(&mut subscription, &[Step::ACTIVATE]);
            }
            world.announce(&world.reach(&mut payment, named.name));
            if named.name == "CHECKOUT_PAID" {
                // It names no payment.
                world.announce(&world.reach(&mut payment, "PAYMENT_CONFIRMED"));
            }
            if provider == Adyen && payment.truth().phase == Phase::Captured {
                // With no lookup, a modification has to wait for its payment.
                world.announce(&world.reach(&mut payment, "AUTHORISATION"));
            }
            world.outwait();

            payment.id = payment.twin_id().unwrap_or(payment.id);
            let (name, status) = (named.name, world.status(&payment));
            assert!(true_status(&payment).contains(&status), "{provider} {name} left it {status}");
            assert_eq!((world.signals("ignored"), world.signals("held")), (0, 0), "{provider} {name}");
        }
    }
}

/// The ways in which a provider's payment ends with no money, and the status of each.
fn endings(provider: Provider) -> impl Iterator<Item = (Step, &'static str)> {
    let open = World::new().payment(provider);
    // Stripe's decline ends nothing, and Adyen's cancellation undoes the very authorisation that means paid.
    let is_ending =
        move |step: Step| open.allows(step) && ![(Stripe, Decline), (Adyen, Cancel)].contains(&(provider, step));
    [(Decline, "failed"), (Cancel, "cancelled"), (Expire, "expired")].into_iter().filter(move |it| is_ending(it.0))
}

#[test]
fn money_that_arrives_after_an_ending_is_paid() {
    for provider in Provider::ALL {
        for (ending, status) in endings(provider) {
            let world = World::new();
            let mut payment = world.payment(provider);
            world.play(&mut payment.clone(), &[ending]);
            // YooBank announces no expiry.
            block_on(world.pipeline.sync(&key(&payment))).unwrap();
            world.settle();
            world.play(&mut payment, &[CAPTURE]);

            assert_eq!(world.types(), [format!("payment.{status}"), "payment.paid".to_owned()], "{provider}");
            assert_eq!(world.effect("payment.paid")["previous_status"], status, "{provider}");
        }
    }
}

#[test]
fn a_stale_ending_in_both_webhook_and_lookup_leaves_a_payment_paid() {
    for provider in Provider::ALL {
        for (ending, _) in endings(provider) {
            let world = World::new();
            let mut payment = world.payment(provider);
            let mut stale = payment.clone();
            let late = world.happen(&mut stale, &[ending]);
            world.play(&mut payment, &[CAPTURE]);
            world.publish(&stale);
            late.iter().for_each(|event| world.announce(event));
            block_on(world.pipeline.sync(&key(&payment))).unwrap();
            world.run_for(MINUTE / 2);
            world.publish(&payment);
            world.run_for(10 * MINUTE);
            world.outwait();

            assert_eq!(world.types(), ["payment.paid"], "{provider} {ending:?}");
            assert_eq!(world.status(&payment), "paid", "{provider} {ending:?}");
        }
    }
}
