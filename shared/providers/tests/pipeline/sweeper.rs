//! The table says what is due, and the sweeper keeps to a budget in queuing it.

use paylatch_sandbox::Provider::{Asaas, Inyo, Mercadopago, Stripe, Yoobank};
use paylatch_sandbox::{Payment, Provider, Step};
use serde_json::json;

use crate::world::{CAPTURE, DAY, HOUR, MINUTE, NOTHING, Reply, SECOND, Shop, World, lookup_path};

/// A payment that Paylatch has heard of, and that is still open.
fn open(world: &World, provider: Provider) -> Payment {
    let mut payment = world.payment(provider);
    world.announce(&world.reach(&mut payment, provider.events()[0].name));
    payment
}

#[test]
fn a_purged_queue_loses_nothing() {
    for provider in Provider::ALL {
        let world = World::new();
        world.send(&world.paid(provider).1);
        world.purge_queue();
        world.run_for(2 * MINUTE);
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
    }
}

#[test]
fn a_recheck_recovers_the_webhook_that_never_came() {
    for provider in [Yoobank, Inyo, Stripe, Mercadopago, Asaas] {
        let world = World::new();
        let mut payment = open(&world, provider);
        world.run_for(HOUR);
        world.happen(&mut payment, &[CAPTURE]);
        world.run_for(3 * HOUR);
        assert_eq!(world.told(), ["payment.paid 100"], "{provider}");
        assert_eq!(world.view(&payment).due_at, None, "{provider}");
    }
}

#[test]
fn rechecks_slow_down_and_end_and_only_a_lookup_expires_a_payment() {
    let world = World::new();
    let (abandoned, mut expiring) = (open(&world, Yoobank), open(&world, Yoobank));
    world.happen(&mut expiring, &[Step::Expire]);
    world.run_for(3 * HOUR);
    // On its webhook, and then after 5 minutes, 30 more and 2 hours more.
    assert_eq!(world.lookups().iter().filter(|path| path.ends_with(&abandoned.id)).count(), 4);

    world.skip(8 * DAY);
    world.run_for(2 * MINUTE);
    assert_eq!(world.effect("payment.expired")["payment_id"], expiring.id);
    assert_eq!((world.status(&abandoned), world.view(&abandoned).due_at), ("pending", None));
}

#[test]
fn work_is_queued_only_when_overdue_and_then_not_again_for_as_long() {
    let world = World::new();
    world.set("timing", json!({ "overdue_after": 300 }));
    world.send(&world.paid(Stripe).1);
    let queued_after = |seconds: u32| {
        world.skip(seconds * SECOND);
        world.sweep()
    };
    assert_eq!([299, 2, 60, 239, 2].map(queued_after), [0, 1, 0, 0, 1]);
}

#[test]
fn new_webhooks_go_first_then_retries_then_rechecks() {
    let world = World::new();
    world.set("stripe.reconcile", json!({ "lookups_per_minute": 1 }));
    let rechecked = open(&world, Stripe);
    world.skip(HOUR);
    let (retried, event) = world.paid(Stripe);
    world.api(&retried, [Reply::Status(503), Reply::Truth]);
    world.announce(&event);
    world.skip(HOUR);
    let (new, event) = world.paid(Stripe);
    world.send(&event);
    world.purge_queue();

    for _ in 0..3 {
        world.skip(2 * MINUTE);
        assert_eq!(world.sweep(), 1);
        world.settle();
    }
    assert_eq!(world.lookups()[2..], [new, retried, rechecked].map(|it| format!("{}{}", lookup_path(Stripe), it.id)));
}

#[test]
fn after_two_silent_days_a_burst_is_accepted_and_lookups_stay_within_each_budget() {
    let world = World::new();
    world.set("yoobank.reconcile", json!({ "lookups_per_minute": 100 }));
    for provider in [Yoobank, Stripe].repeat(20) {
        world.happen(&mut open(&world, provider), &[CAPTURE]);
    }
    world.skip(2 * DAY);
    (0..1000).for_each(|_| world.send(&world.paid(Yoobank).1));
    world.purge_queue();
    assert_eq!(world.told(), NOTHING);

    let lookups_at = |provider| world.lookups().iter().filter(|path| path.starts_with(lookup_path(provider))).count();
    for _ in 0..11 {
        let before = lookups_at(Yoobank);
        world.skip(MINUTE);
        world.sweep();
        world.settle();
        assert!(lookups_at(Yoobank) - before <= 100);
        assert_eq!(lookups_at(Stripe), 40, "one provider's backlog holds up no other");
    }
    // The last sweep's messages are spread over some seconds.
    world.run_for(MINUTE / 2);
    assert_eq!(world.effects().len(), 1040);
}

#[test]
fn a_provider_that_is_down_is_asked_no_more_than_its_budget() {
    let world = World::new();
    world.set("stripe.reconcile", json!({ "lookups_per_minute": 5 }));
    for _ in 0..30 {
        let (payment, event) = world.paid(Stripe);
        world.api(&payment, [Reply::Status(503)]);
        world.send(&event);
    }
    world.purge_queue();
    world.run_for(10 * MINUTE);
    assert!((45..=55).contains(&world.lookups().len()), "{}", world.lookups().len());
}

#[test]
fn retries_do_not_hide_the_age_of_the_oldest_work() {
    for fault in ["shop", "key", "queue", "setting"] {
        let world = World::new();
        let (payment, event) = world.paid(Stripe);
        match fault {
            "shop" => world.shop([Shop::Fails]),
            "key" => world.api(&payment, [Reply::Status(401)]),
            "queue" => world.state().queue_is_down = true,
            _ => world.set("stripe.reconcile", json!({ "api_kye": "misspelt" })),
        }
        world.announce(&event);
        world.run_for(HOUR);
        world.sweep();
        assert_eq!(world.state().gauges.1, HOUR, "{fault}");

        world.shop([Shop::Takes]);
        world.api(&payment, [Reply::Truth]);
        world.state().queue_is_down = false;
        world.reset_settings();
        world.run_for(HOUR);
        assert_eq!(world.types(), ["payment.paid"], "{fault}");
        assert!(world.state().gauges.1.is_zero(), "{fault}");
    }
}

#[test]
fn an_open_payment_is_not_overdue_work() {
    let world = World::new();
    let payment = open(&world, Yoobank);
    world.run_for(HOUR);
    assert!(world.view(&payment).due_at.is_some());
    assert!(world.state().gauges.1.is_zero());
}

/// Gives the number of reads.
fn sweep_without(world: &World, switched_off: &[&str]) -> usize {
    world.take_calls();
    futures::executor::block_on(world.pipeline.sweep(switched_off, world.now() + MINUTE)).unwrap();
    world.take_calls().reads
}

#[test]
fn a_provider_that_was_never_on_costs_no_query() {
    let reads = |switched_off| sweep_without(&World::new(), switched_off);
    assert_eq!(reads(&["stripe"]) - reads(&["stripe", "asaas", "inyo"]), 2 * 5);
}

#[test]
fn a_provider_that_is_switched_off_finishes_its_work_first() {
    let world = World::new();
    world.sweep();
    let (_, webhook) = world.paid(paylatch_sandbox::Provider::Stripe);
    assert_eq!(world.post(&world.request(&webhook)), 200);
    world.purge_queue();
    world.skip(5 * MINUTE);
    sweep_without(&world, &["stripe"]);
    world.settle();
    assert_eq!(world.types(), ["payment.paid"]);

    let while_finishing = sweep_without(&world, &["stripe"]);
    world.skip(9 * 24 * HOUR);
    assert_eq!(while_finishing - sweep_without(&world, &["stripe"]), 5);
}
