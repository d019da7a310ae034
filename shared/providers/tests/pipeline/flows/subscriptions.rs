//! Subscriptions, and the payments of their cycles.

use std::collections::BTreeSet;

use futures::executor::block_on;
use paylatch_core::Handled;
use paylatch_sandbox::Provider::{self, Asaas, Mercadopago, Stripe};
use paylatch_sandbox::{Flow, Payment, Step};
use serde_json::json;

use crate::world::{CAPTURE, HOUR, NOTHING, Reply, World, cents, key, operator};

const BILLING: [Provider; 3] = [Stripe, Mercadopago, Asaas];
const LIFE: [Step; 6] = [Step::ACTIVATE, Step::FALL_BEHIND, Step::ACTIVATE, Step::PAUSE, Step::ACTIVATE, Step::END];

fn cycle(world: &World, subscription: &Payment, flow: Flow) -> Payment {
    let mut payment = world.in_flow(subscription.provider, flow);
    payment.subscription = Some(subscription.id.clone());
    payment.reference.clone_from(&subscription.reference);
    payment
}

#[test]
fn a_subscription_goes_round_in_circles_and_each_turn_has_its_own_id() {
    for provider in BILLING {
        let world = World::new();
        let mut subscription = world.in_flow(provider, Flow::Subscription);
        for step in LIFE {
            world.play(&mut subscription, &[step]);
            world.run_for(HOUR);
        }

        let turns = ["activated", "past_due", "activated", "paused", "activated", "ended"];
        assert_eq!(world.types(), turns.map(|turn| format!("subscription.{turn}")), "{provider}");
        let ids: BTreeSet<String> = world.effects().iter().map(|effect| effect["id"].to_string()).collect();
        assert_eq!(ids.len(), turns.len(), "{provider}");
        assert_eq!(world.effect("subscription.ended")["reference"], subscription.reference, "{provider}");
    }
}

#[test]
fn late_events_do_not_bring_an_ended_subscription_back() {
    for provider in BILLING {
        let world = World::new();
        let mut subscription = world.in_flow(provider, Flow::Subscription);
        world.happen(&mut subscription, &LIFE).iter().rev().for_each(|event| world.announce(event));
        world.outwait();
        assert_eq!(world.types(), ["subscription.ended"], "{provider}");
    }
}

#[test]
fn one_stale_lookup_does_not_make_a_subscription_active_again() {
    let world = World::new();
    let mut subscription = world.in_flow(Stripe, Flow::Subscription);
    world.play(&mut subscription, &[Step::ACTIVATE]);
    let while_active = Reply::As(Box::new(subscription.clone()));
    world.run_for(HOUR);
    world.play(&mut subscription, &[Step::FALL_BEHIND]);
    world.run_for(HOUR);

    world.api_at(&format!("/v1/subscriptions/{}", subscription.id), [while_active, Reply::Truth]);
    world.retry(&subscription);
    world.run_for(HOUR);
    assert_eq!(world.types(), ["subscription.activated", "subscription.past_due"]);
}

#[test]
fn a_release_does_not_bring_an_ended_subscription_back() {
    let world = World::new();
    let mut subscription = world.in_flow(Stripe, Flow::Subscription);
    let activation = world.happen(&mut subscription, &[Step::ACTIVATE]);
    // The end's webhook is lost. One lookup shows it, and then lookups fail.
    world.happen(&mut subscription, &[Step::END]);
    world.api_at(&format!("/v1/subscriptions/{}", subscription.id), [Reply::Truth, Reply::Status(500)]);
    activation.iter().for_each(|event| world.announce(event));
    world.outwait();
    assert_eq!(world.each("subscription.ended").len(), 1);
    assert_eq!(world.hold(&subscription), Some("unconfirmed"));

    world.release(&subscription);
    world.run_for(HOUR);
    assert_eq!(world.hold(&subscription), None);
    assert!(world.each("subscription.activated").is_empty());
}

#[test]
fn a_shop_that_did_not_ask_hears_nothing_of_subscriptions() {
    for provider in BILLING {
        let world = World::with_only_money();
        world.play(&mut world.in_flow(provider, Flow::Subscription), &LIFE);
        world.outwait();
        assert_eq!(world.told(), NOTHING, "{provider}");
    }
}

#[test]
fn month_two_is_a_renewal_and_no_second_payment_of_the_first_order() {
    for provider in BILLING {
        let world = World::with_only_money();
        world.set("orders", json!({ "required": true }));
        let mut subscription = world.in_flow(provider, Flow::Subscription);
        world.happen(&mut subscription, &[Step::ACTIVATE]);
        let mut first = cycle(&world, &subscription, Flow::FirstCycle);
        world.register(&subscription.reference, "100", &first.currency);
        world.play(&mut first, &[CAPTURE]);
        world.play(&mut cycle(&world, &subscription, Flow::Renewal), &[CAPTURE]);
        world.outwait();

        assert_eq!(world.types(), ["payment.paid", "payment.paid"], "{provider}");
        for (paid, check) in world.each("payment.paid").iter().zip(["matched", "renewal"]) {
            assert_eq!(paid["order_check"], check, "{provider}");
            assert_eq!(paid["subscription"], subscription.id, "{provider}");
            assert_eq!(paid["reference"], subscription.reference, "{provider}");
        }
    }
}

#[test]
fn an_invoice_that_is_settled_by_credit_is_paid_with_nothing() {
    let world = World::new();
    let invoice = json!({
        "id": "in_1",
        "status": "paid",
        "billing_reason": "subscription_cycle",
        "currency": "usd",
        "total": 2000,
        "amount_due": 0,
        "customer": "cus_1",
        "parent": { "subscription_details": { "subscription": "sub_1", "metadata": { "order_id": "plan-7" } } },
        "lines": { "data": [{ "period": { "end": 1_800_000_000 } }] },
    });
    world.show("/v1/invoices/in_1", invoice.clone());
    world.stripe("invoice.paid", invoice);

    assert_eq!(world.told(), ["payment.paid 0"]);
    let paid = world.effect("payment.paid");
    assert_eq!((&paid["order_check"], &paid["customer"]), (&json!("renewal"), &json!("cus_1")));
    assert_eq!(paid["paid_until"], "2027-01-15T08:00:00Z");
}

#[test]
fn a_paid_invoice_whose_list_of_payments_lags_is_followed_again() {
    let world = World::new();
    let mut payment = world.in_flow(Stripe, Flow::Renewal);
    let empty = Reply::Body(json!({ "data": [] }).to_string());
    world.api_at("/v1/invoice_payments", [empty, Reply::Truth]);
    world.announce(&world.reach(&mut payment, "invoice.paid"));
    world.run_for(HOUR);
    assert_eq!(world.types(), ["payment.paid"]);
}

#[test]
fn a_released_payment_that_only_its_invoice_announced_has_its_amount() {
    let world = World::new();
    let mut payment = world.in_flow(Stripe, Flow::Renewal);
    world.api(&payment, [Reply::Status(500)]);
    world.announce(&world.reach(&mut payment, "invoice.paid"));
    world.outwait();
    world.release(&payment);

    let paid = world.effect("payment.paid");
    assert_eq!((&paid["amount"], &paid["currency"]), (&json!(cents(payment.cents)), &json!(payment.currency)));
}

#[test]
fn a_release_prefers_a_lookup_that_works_again_to_what_a_failed_bill_suggests() {
    let world = World::new();
    let mut subscription = world.in_flow(Mercadopago, Flow::Subscription);
    world.play(&mut subscription, &[Step::ACTIVATE]);
    world.run_for(HOUR);
    let path = format!("/preapproval/{}", subscription.id);
    world.api_at(&path, [Reply::Status(500)]);
    world.play(&mut cycle(&world, &subscription, Flow::Renewal), &[Step::Decline]);
    world.outwait();
    assert_eq!(world.hold(&subscription), Some("unconfirmed"));

    world.api_at(&path, [Reply::Truth]);
    world.release(&subscription);
    world.run_for(HOUR);
    assert_eq!(world.hold(&subscription), None);
    assert!(world.each("subscription.past_due").is_empty());
}

#[test]
fn an_erased_subscription_that_no_lookup_shows_is_not_held_and_its_end_is_told() {
    let world = World::new();
    let mut subscription = world.in_flow(Stripe, Flow::Subscription);
    world.play(&mut subscription, &[Step::ACTIVATE]);
    world.run_for(HOUR);
    block_on(world.pipeline.erase(&key(&subscription), &operator())).unwrap();
    world.api_at(&format!("/v1/subscriptions/{}", subscription.id), [Reply::Status(404)]);

    for step in [Step::ChangePlan, Step::END] {
        world.play(&mut subscription, &[step]);
        world.run_for(HOUR);
        world.outwait();
    }
    assert_eq!(world.types(), ["subscription.activated", "subscription.ended"]);
    assert_eq!(world.effect("subscription.ended")["confirmed_by"], "webhook");
}

#[test]
fn a_bill_for_an_order_that_an_imported_payment_paid_is_no_renewal_unless_its_provider_says_so() {
    let world = World::with_only_money();
    let mut subscription = world.in_flow(Asaas, Flow::Subscription);
    world.happen(&mut subscription, &[Step::ACTIVATE]);
    let mut imported = Handled::new(key(&world.payment(Asaas)));
    imported.reference = subscription.reference.parse().ok();
    block_on(world.pipeline.import(&imported, &operator())).unwrap();

    world.play(&mut cycle(&world, &subscription, Flow::FirstCycle), &[CAPTURE]);
    assert_eq!(world.told(), ["payment.held order_already_paid"]);
}

#[test]
fn lookups_that_lag_do_not_undo_an_end_that_an_operator_has_accepted() {
    let world = World::new();
    let mut subscription = world.in_flow(Stripe, Flow::Subscription);
    world.play(&mut subscription, &[Step::ACTIVATE]);
    let active = subscription.clone();
    let path = format!("/v1/subscriptions/{}", subscription.id);
    world.api_at(&path, [Reply::Status(500)]);
    world.skip(HOUR);
    world.play(&mut subscription, &[Step::END]);
    world.outwait();
    world.release(&subscription);

    world.api_at(&path, [Reply::Truth]);
    world.publish(&active);
    world.retry(&subscription);
    world.run_for(HOUR);
    assert_eq!(world.types(), ["subscription.activated", "payment.held", "subscription.ended"]);
}

#[test]
fn a_failed_bill_that_is_cancelled_before_its_invoices_event_is_read_is_told() {
    let world = World::with_only_money();
    let mut bill = world.in_flow(Stripe, Flow::Renewal);
    let events = world.happen(&mut bill, &[Step::Decline, Step::Cancel]);
    world.announce(events.iter().find(|event| event.name == "invoice.payment_failed").unwrap());
    world.run_for(HOUR);
    assert_eq!(world.types(), ["payment.cancelled"]);
}
