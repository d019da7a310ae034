//! An order is fulfilled once, and every effect says where it stands.

use futures::executor::block_on;
use paylatch_core::Binding;
use paylatch_sandbox::Provider::{Adyen, Stripe};
use paylatch_sandbox::{Payment, Provider, Step};
use serde_json::json;

use crate::late_orders::register_partial;
use crate::orders::bind;
use crate::world::fixtures::adyen_item;
use crate::world::{HOUR, MINUTE, Reply, World, key, operator};

const ORDER: &str = "order-9";

fn unpaid(world: &World, provider: Provider, cents: u64) -> Payment {
    let mut payment = world.payment(provider);
    (payment.reference, payment.cents, payment.currency) = (ORDER.to_owned(), cents, "EUR".to_owned());
    payment
}

fn pays(world: &World, cents: u64) -> Payment {
    let mut payment = unpaid(world, Adyen, cents);
    world.announce(&world.pay(&mut payment));
    payment
}

fn charge_back(world: &World, payment: &mut Payment) {
    world.play(payment, &[Step::OpenDispute, Step::LoseDispute]);
}

fn release(world: &World, payment: &Payment, fulfil: bool) {
    block_on(world.pipeline.release(&key(payment), &operator().fulfilling(fulfil))).unwrap();
    world.settle();
}

/// What a shop that keeps the highest version has: the status, and what was paid, refunded and lost.
fn newest(world: &World) -> String {
    let effects = world.effects();
    let order = effects.iter().map(|it| &it["data"]["order"]).max_by_key(|order| order["version"].as_u64()).unwrap();
    let word = |name| order[name].as_str().unwrap_or("?").trim_end_matches(".00");
    ["status", "paid_total", "refunded_total", "lost_total"].map(word).join(" ")
}

#[test]
fn each_effect_carries_its_order() {
    let world = World::new();
    register_partial(&world, ORDER, "100", "EUR");
    let mut first = pays(&world, 6000);
    assert_eq!((newest(&world).as_str(), world.fulfilled().len()), ("part_paid 60 0 0", 0));
    let mut second = pays(&world, 4000);
    assert_eq!(newest(&world), "paid 100 0 0");
    world.play(&mut first, &[Step::Refund { cents: 1500 }]);
    assert_eq!(newest(&world), "paid 100 15 0");
    charge_back(&world, &mut second);
    assert_eq!((newest(&world).as_str(), world.fulfilled().len()), ("reversed 100 15 40", 1));
}

#[test]
fn a_reference_is_fulfilled_once_unless_the_shop_repeats_them() {
    for (repeats, second) in [(false, "payment.held order_already_paid"), (true, "payment.paid 5")] {
        let world = World::new();
        world.set("orders", json!({ "repeat_references": repeats }));
        pays(&world, 10_000);
        pays(&world, 500);
        assert_eq!(world.told(), ["payment.paid 100", second]);
        assert_eq!(newest(&world), if repeats { "paid 5 0 0" } else { "paid 100 0 0" });
    }
}

#[test]
fn money_that_makes_good_a_refunded_share_or_a_chargeback_fulfils_nothing() {
    let world = World::new();
    register_partial(&world, ORDER, "100", "EUR");
    let (mut large, mut small) = (pays(&world, 9900), pays(&world, 100));
    world.play(&mut small, &[Step::Refund { cents: 100 }]);
    pays(&world, 100);
    charge_back(&world, &mut large);
    assert!(!world.order(ORDER).paid);
    pays(&world, 9900);
    assert_eq!((newest(&world).as_str(), world.fulfilled().len()), ("paid 200 1 99", 1));
    assert_eq!(world.each("payment.part_paid").len(), 3);
}

#[test]
fn an_order_whose_charged_back_payment_did_not_fit_its_late_price_is_not_fulfilled_again() {
    let world = World::new();
    let mut refunded = pays(&world, 9000);
    world.play(&mut refunded, &[Step::Refund { cents: 9000 }]);
    charge_back(&world, &mut pays(&world, 9000));
    world.register(ORDER, "100", "EUR");
    let shipments = world.fulfilled().len();

    pays(&world, 10_000);
    assert_eq!((world.order(ORDER).paid, world.fulfilled().len()), (true, shipments));
}

#[test]
fn an_order_that_has_none_of_its_money_left_is_not_paid() {
    let world = World::new();
    world.register(ORDER, "100", "EUR");
    let mut payments = [pays(&world, 10_000), pays(&world, 10_000)];
    release(&world, &payments[1], false);
    for payment in &mut payments {
        world.play(payment, &[Step::Refund { cents: 9000 }]);
        charge_back(&world, payment);
    }
    assert_eq!(newest(&world), "reversed 200 180 20");
}

#[test]
fn a_released_second_payment_fulfils_only_if_the_operator_says_so() {
    for (is_first_refunded, fulfil) in [(false, false), (false, true), (true, false), (true, true)] {
        let world = World::new();
        world.register(ORDER, "100", "EUR");
        let (mut first, second) = (pays(&world, 10_000), pays(&world, 10_000));
        if is_first_refunded {
            world.play(&mut first, &[Step::Refund { cents: 10_000 }]);
        }
        release(&world, &second, fulfil);
        block_on(world.pipeline.retry(&key(&second), &operator())).unwrap();
        world.run_for(HOUR);

        assert_eq!(world.told().last().unwrap(), if fulfil { "payment.paid 100" } else { "payment.part_paid 100" });
        assert_eq!(world.fulfilled().len(), 1 + usize::from(fulfil));
        assert_eq!(newest(&world), if is_first_refunded { "paid 200 100 0" } else { "paid 200 0 0" });
    }
}

#[test]
fn a_hold_and_a_release_stay_with_the_order_that_they_were_about() {
    let world = World::new();
    world.register(ORDER, "40", "EUR");
    world.register("other", "40", "EUR");
    pays(&world, 4000);
    let second = pays(&world, 4000);
    block_on(world.pipeline.bind(&key(&second), Default::default(), &Binding::new("other".parse().unwrap()))).unwrap();
    world.settle();
    assert_eq!(world.fulfilled(), [ORDER, "other"]);

    world.set("orders", json!({ "required": true }));
    let mut nameless = unpaid(&world, Stripe, 700);
    nameless.reference.clear();
    world.announce(&world.pay(&mut nameless));
    world.outwait();
    release(&world, &nameless, true);
    block_on(world.pipeline.bind(&key(&nameless), Default::default(), &Binding::new("unknown".parse().unwrap())))
        .unwrap();
    world.settle();
    world.outwait();
    assert_eq!((world.hold(&nameless), world.fulfilled().len()), (Some("order_missing"), 2));
}

#[test]
fn a_crash_leaves_no_share_behind_when_the_payment_moves_on() {
    for turns in 1..24 {
        let world = World::new();
        register_partial(&world, ORDER, "100", "EUR");
        let mut moved = unpaid(&world, Stripe, 6000);
        world.send(&world.pay(&mut moved));
        world.survives(turns, world.consume(&world.take_batch()));
        moved.reference = "elsewhere".to_owned();
        world.play(&mut moved, &[]);
        world.run_for(20 * MINUTE);
        pays(&world, 4000);

        let is_told_here = world.effects()[0]["data"]["reference"] == ORDER;
        assert_eq!(world.fulfilled().contains(&ORDER.to_owned()), is_told_here, "after {turns} turns");
    }
}

#[test]
fn an_order_takes_hundreds_of_shares() {
    let world = World::new();
    register_partial(&world, ORDER, "200", "EUR");
    (0..200).for_each(|_| drop(pays(&world, 100)));
    assert_eq!((newest(&world).as_str(), world.fulfilled().len()), ("paid 200 0 0", 1));
}

#[test]
fn shares_on_both_sides_of_the_takeover_fulfil_in_either_order() {
    for old_comes_first in [true, false] {
        let world = World::new();
        register_partial(&world, ORDER, "100", "EUR");
        let mut old = unpaid(&world, Adyen, 6000);
        let late_news = world.pay(&mut old);
        world.skip(HOUR);
        world.take_over(Adyen);
        world.skip(MINUTE);
        if old_comes_first {
            world.announce(&late_news);
        }
        pays(&world, 4000);
        world.announce(&late_news);
        assert_eq!((newest(&world).as_str(), world.fulfilled().len()), ("paid 100 0 0", 1), "{old_comes_first}");
    }
}

#[test]
fn an_order_is_not_freed_while_the_shop_has_the_money_that_it_shipped_for() {
    let world = World::new();
    pays(&world, 5000);
    world.register(ORDER, "100", "EUR");
    let mut right = pays(&world, 10_000);
    world.play(&mut right, &[Step::Refund { cents: 10_000 }]);
    pays(&world, 10_000);
    assert_eq!((world.each("payment.paid").len(), world.fulfilled()), (3, vec![ORDER.to_owned()]));
}

#[test]
fn a_refund_that_fails_behind_a_crash_leaves_the_order_with_the_true_total() {
    for turns in 1..24 {
        let world = World::new();
        world.register(ORDER, "100", "EUR");
        let mut payment = unpaid(&world, Stripe, 10_000);
        let paid = world.pay(&mut payment);
        world.happen(&mut payment, &[Step::Refund { cents: 3000 }]);
        world.send(&paid);
        world.survives(turns, world.consume(&world.take_batch()));
        world.play(&mut payment, &[Step::FailRefund]);
        world.run_for(HOUR);
        assert_eq!((newest(&world).as_str(), world.fulfilled().len()), ("paid 100 0 0", 1), "after {turns} turns");
    }
}

#[test]
fn dismissing_a_mismatch_still_tells_the_refund_that_came_with_it() {
    let world = World::new();
    let mut payment = unpaid(&world, Provider::Mercadopago, 10_000);
    world.announce(&world.pay(&mut payment));
    world.api(&payment, [Reply::with(json!({ "collector_id": 7 })), Reply::Truth]);
    world.play(&mut payment, &[Step::Refund { cents: 3000 }]);
    assert_eq!(world.hold(&payment), Some("mismatch"));
    world.dismiss(&payment);
    world.run_for(5 * MINUTE);
    assert_eq!(newest(&world), "paid 100 30 0");
}

#[test]
fn an_order_that_the_old_handler_had_in_full_is_only_made_good() {
    let whole_refund = [Step::Refund { cents: 4000 }];
    for loss in [&whole_refund[..], &[Step::OpenDispute, Step::LoseDispute]] {
        for is_registered_first in [true, false] {
            let world = World::new();
            if is_registered_first {
                register_partial(&world, ORDER, "100", "EUR");
            }
            let (mut large, mut small) = (unpaid(&world, Stripe, 6000), unpaid(&world, Stripe, 4000));
            let late_news = world.pay(&mut large);
            world.pay(&mut small);
            world.skip(HOUR);
            world.take_over(Stripe);
            world.skip(HOUR);
            world.announce(&late_news);
            world.play(&mut small, loss);
            register_partial(&world, ORDER, "100", "EUR");
            pays(&world, 4000);
            assert_eq!((world.told().pop().unwrap().as_str(), world.fulfilled().len()), ("payment.part_paid 40", 0));
        }
    }
}

#[test]
fn a_share_that_was_refunded_before_the_takeover_completes_nothing() {
    let world = World::new();
    register_partial(&world, ORDER, "100", "EUR");
    let (mut large, mut small) = (unpaid(&world, Stripe, 6000), unpaid(&world, Stripe, 4000));
    let mut late_news = vec![world.pay(&mut small)];
    world.happen(&mut small, &[Step::Refund { cents: 4000 }]);
    late_news.push(world.pay(&mut large));
    world.skip(HOUR);
    world.take_over(Stripe);
    world.skip(HOUR);
    late_news.iter().for_each(|event| world.announce(event));
    pays(&world, 4000);
    assert_eq!(world.fulfilled(), [ORDER]);
}

#[test]
fn a_chargeback_leaves_an_unregistered_order_in_parts_short() {
    let world = World::new();
    for (id, cents, method) in [("GIFT", 2000, "givex"), ("CARD", 8000, "visa")] {
        let mut part = adyen_item("AUTHORISATION", id, "", cents);
        (part["paymentMethod"], part["merchantReference"]) = (method.into(), ORDER.into());
        part["additionalData"] = json!({ "merchantOrderReference": "cart" });
        world.adyen(part);
    }
    world.adyen(adyen_item("CHARGEBACK", "CARD", "CASE", 8000));
    assert_eq!(newest(&world), "reversed 100 0 80");
    pays(&world, 8000);
    assert_eq!((newest(&world).as_str(), world.fulfilled().len()), ("paid 180 0 80", 1));
}

#[test]
fn registering_in_shares_takes_what_was_held_as_a_second_payment() {
    let world = World::new();
    pays(&world, 6000);
    pays(&world, 4000);
    register_partial(&world, ORDER, "100", "EUR");
    world.settle();
    assert_eq!((newest(&world).as_str(), world.fulfilled().len(), world.held().len()), ("paid 100 0 0", 1, 0));
}

#[test]
fn registering_in_shares_after_a_chargeback_leaves_the_order_to_be_made_good() {
    let world = World::new();
    charge_back(&world, &mut pays(&world, 10_000));
    register_partial(&world, ORDER, "100", "EUR");
    pays(&world, 10_000);
    assert_eq!((world.each("payment.paid").len(), newest(&world).as_str()), (1, "paid 200 0 100"));
}

#[test]
fn a_wallets_oldest_payment_can_still_be_charged_back() {
    let world = World::new();
    world.set("orders", json!({ "repeat_references": true }));
    let mut oldest = pays(&world, 10_000);
    (0..70).for_each(|_| drop(pays(&world, 500)));
    let events = world.happen(&mut oldest, &[Step::OpenDispute, Step::LoseDispute]);
    world.announce(events.last().unwrap());
    assert_eq!(newest(&world), "reversed 100 0 100");
}

#[test]
fn an_old_payment_that_is_heard_of_late_fulfils_nothing_beside_money_that_was_kept() {
    let world = World::new();
    world.register(ORDER, "100", "EUR");
    let late_news = world.pay(&mut unpaid(&world, Adyen, 10_000));
    world.skip(HOUR);
    world.take_over(Adyen);
    world.skip(MINUTE);
    release(&world, &pays(&world, 3000), false);
    world.announce(&late_news);
    assert_eq!((world.order(ORDER).paid, world.fulfilled().len()), (true, 0));
}

#[test]
fn the_shop_hears_when_money_that_it_knows_of_counts_again() {
    type Remedy = fn(&World, &Payment);
    let remedies: [(Remedy, _); 3] = [
        (|world, payment| release(world, payment, true), "paid 100 0 0"),
        (|world, payment| release(world, payment, false), "part_paid 100 0 0"),
        (|world, _| world.register(ORDER, "100", "EUR"), "paid 100 0 0"),
    ];
    for (remedy, state) in remedies {
        let world = World::new();
        let payment = pays(&world, 10_000);
        world.register(ORDER, "500", "EUR");
        assert_eq!(newest(&world), "unpaid 0 0 0");

        remedy(&world, &payment);
        world.retry(&payment);
        assert_eq!(world.told(), ["payment.paid 100", "payment.held order_mismatch", "order.changed"]);
        assert_eq!((newest(&world).as_str(), world.fulfilled().len()), (state, 1));
    }
}

#[test]
fn the_shop_hears_of_an_amount_that_is_first_stated_after_its_payment() {
    let world = World::new();
    let mut payment = unpaid(&world, Provider::Hiboupay, 10_000);
    bind(&world, &payment, ORDER, |_| {});
    world.announce(&world.pay(&mut payment));
    assert_eq!(newest(&world), "paid ? ? ?");

    world.set_up_hiboupay_lookup();
    world.set("hiboupay.reconcile", json!({ "fields": { "amount": "/amount", "currency": "/currency" } }));
    world.api(&payment, [Reply::with(json!({ "amount": "100", "currency": "EUR" }))]);
    world.retry(&payment);
    assert_eq!(world.told(), ["payment.paid", "order.changed"]);
    assert_eq!(newest(&world), "paid 100 0 0");
}

#[test]
fn money_that_was_shipped_for_a_second_time_keeps_its_order_fulfilled() {
    let world = World::new();
    let mut first = pays(&world, 10_000);
    release(&world, &pays(&world, 10_000), true);
    world.play(&mut first, &[Step::Refund { cents: 10_000 }]);
    world.register(ORDER, "120", "EUR");
    pays(&world, 12_000);
    assert_eq!((world.order(ORDER).paid, world.fulfilled().len()), (true, 2));
}

#[test]
fn shares_of_a_repeated_reference_fulfil_it_once_when_it_is_registered() {
    let world = World::new();
    world.set("orders", json!({ "repeat_references": true }));
    for cents in [6000, 4000] {
        let mut share = unpaid(&world, Adyen, cents);
        bind(&world, &share, ORDER, |binding| binding.partial = true);
        world.announce(&world.pay(&mut share));
    }
    assert!(world.fulfilled().is_empty());
    world.register(ORDER, "100", "EUR");
    assert_eq!((newest(&world).as_str(), world.fulfilled().len()), ("paid 100 0 0", 1));
}

#[test]
fn a_repeated_reference_that_turns_out_to_take_shares_is_not_fulfilled_again() {
    let world = World::new();
    world.set("orders", json!({ "repeat_references": true }));
    pays(&world, 2000);
    register_partial(&world, ORDER, "100", "EUR");
    pays(&world, 8000);
    assert_eq!((newest(&world).as_str(), world.fulfilled().len()), ("paid 100 0 0", 1));
}

#[test]
fn a_refund_that_fails_after_the_price_has_changed_leaves_the_order_open_for_the_right_payment() {
    let world = World::new();
    let mut cheap = pays(&world, 4000);
    world.play(&mut cheap, &[Step::Refund { cents: 4000 }]);
    world.register(ORDER, "100", "EUR");
    world.play(&mut cheap, &[Step::FailRefund]);
    assert_eq!((newest(&world).as_str(), world.hold(&cheap)), ("unpaid 0 0 0", Some("order_mismatch")));

    let right = pays(&world, 10_000);
    assert_eq!((newest(&world).as_str(), world.hold(&right)), ("paid 100 0 0", None));
    assert_eq!(world.fulfilled().len(), 1);
}

#[test]
fn a_dismissal_after_a_crash_does_not_take_back_money_that_the_order_has_kept() {
    for turns in 0..16 {
        let world = World::new();
        world.register(ORDER, "100", "EUR");
        let cheap = pays(&world, 4000);
        block_on(world.pipeline.release(&key(&cheap), &operator().fulfilling(false))).unwrap();
        world.survives(turns, world.consume(&world.take_batch()));
        let is_dismissed = block_on(world.pipeline.dismiss(&key(&cheap), &operator())).is_ok();
        world.run_for(HOUR);

        assert_eq!(newest(&world), if is_dismissed { "unpaid 0 0 0" } else { "part_paid 40 0 0" }, "{turns}");
        assert_eq!(world.types().contains(&"payment.part_paid".to_owned()), !is_dismissed, "{turns}");
    }
}
