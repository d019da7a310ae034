//! Reading a period, or a customer, by its markers; and indexing what earlier releases stored.

use std::collections::BTreeSet;
use std::ops::Range;

use futures::executor::block_on;
use paylatch_core::ports::Store;
use paylatch_core::{Error, Filter, PaymentKey, Timestamp};
use paylatch_sandbox::Provider::{Adyen, Stripe};
use paylatch_sandbox::{Payment, Step};
use serde_json::json;

use crate::world::{CAPTURE, DAY, HOUR, MINUTE, Reply, Shop, World, key, operator};

const ALL_TIME: Range<Timestamp> = Timestamp::MIN..Timestamp::MAX;

fn indexed() -> World {
    let world = World::new();
    world.reindex();
    world
}

fn paid(world: &World) -> Payment {
    let mut payment = world.payment(Adyen);
    world.play(&mut payment, &[CAPTURE]);
    payment
}

fn paid_by(world: &World, customer: &str) -> Payment {
    let (payment, event) = world.paid(Stripe);
    world.api(&payment, [Reply::with(json!({ "customer": customer }))]);
    world.accept(&world.altered(&event, json!({ "data": { "object": { "customer": customer } } })));
    payment
}

fn today(world: &World) -> Range<Timestamp> {
    let midnight = Timestamp::from_millis(world.now().millis() / 86_400_000 * 86_400_000);
    midnight..midnight + DAY
}

fn related(world: &World, id: &str) -> Vec<PaymentKey> {
    block_on(world.pipeline.related(id, None)).unwrap().payments.into_iter().map(|view| view.key).collect()
}

#[test]
fn a_day_costs_the_same_however_many_others_there_are() {
    let reads = [0, 40].map(|other_days| {
        let world = indexed();
        let (day, payments) = (today(&world), BTreeSet::from([key(&paid(&world)), key(&paid(&world))]));
        for _ in 0..other_days {
            world.skip(DAY);
            paid(&world);
        }
        world.take_calls();
        assert_eq!(world.of_period(&day), Vec::from_iter(payments));
        world.take_calls().reads
    });
    assert_eq!(reads[0], reads[1]);
}

#[test]
fn a_payment_is_in_each_day_on_which_its_money_moved_and_once_in_a_period_of_several() {
    let world = indexed();
    let (mut payment, first) = (paid(&world), today(&world));
    let mut days = vec![first.clone()];
    // The oldest effects move to items of their own.
    for _ in 0..12 {
        world.skip(2 * DAY);
        world.play(&mut payment, &[Step::Refund { cents: 100 }]);
        days.push(today(&world));
    }
    for day in &days {
        assert_eq!(world.of_period(day), [key(&payment)]);
        assert!(world.of_period(&(day.end..day.end + DAY)).is_empty());
    }
    assert_eq!(world.of_period(&ALL_TIME), [key(&payment)]);
    assert!(world.of_period(&(first.start..first.start + HOUR)).is_empty());
}

#[test]
fn money_that_is_found_late_is_in_the_day_on_which_it_moved() {
    let world = indexed();
    world.take_over(Stripe);
    let ((payment, _), day) = (world.paid(Stripe), today(&world));
    world.skip(5 * DAY);
    world.run_for(HOUR);
    assert_eq!(world.of_period(&day), [key(&payment)]);
}

#[test]
fn money_that_is_held_is_in_its_day() {
    let world = indexed();
    let mut payment = world.payment(Stripe);
    world.register(&payment.reference, "500", &payment.currency);
    world.play(&mut payment, &[CAPTURE]);
    assert_eq!((world.hold(&payment), world.of_period(&today(&world))), (Some("order_mismatch"), vec![key(&payment)]));
}

#[test]
fn a_period_gives_each_payment_once_while_they_change() {
    let world = indexed();
    let mut payments: Vec<_> = (0..450).map(|_| paid(&world)).collect();
    let expected: BTreeSet<_> = payments.iter().map(key).collect();

    let mut scan = block_on(world.pipeline.scan_period(&ALL_TIME, None)).unwrap();
    let mut found = Vec::new();
    let mut to_refund = payments.chunks_mut(150);
    while let Some(page) = block_on(scan.next_page()).unwrap() {
        found.extend(page.into_iter().map(|view| view.key));
        world.skip(DAY);
        for payment in to_refund.next().unwrap_or_default() {
            world.play(payment, &[Step::Refund { cents: 100 }]);
        }
    }
    assert_eq!(to_refund.len(), 0, "the scan had too few pages");
    found.sort();
    assert_eq!(found, Vec::from_iter(expected));
}

#[test]
fn whatever_a_worker_stored_before_it_died_is_found() {
    for turns in 1.. {
        let world = indexed();
        let (payment, event) = world.paid(Stripe);
        world.api(&payment, [Reply::with(json!({ "customer": "cus_1" }))]);
        world.send(&event);
        let has_finished = world.survives(turns, world.consume(&world.take_batch()));

        let stored = block_on(world.pipeline.payment(&key(&payment))).ok();
        let with_money = Vec::from_iter(stored.filter(|view| !view.movements.is_empty()).map(|view| view.key));
        assert_eq!(world.of_period(&today(&world)), with_money, "{turns}");
        assert_eq!(related(&world, "cus_1"), with_money, "{turns}");
        if has_finished {
            assert_eq!(with_money.len(), 1);
            break;
        }
    }
}

#[test]
fn a_search_reads_only_what_it_finds() {
    let world = indexed();
    let theirs = paid_by(&world, "cus_1");
    for _ in 0..20 {
        paid_by(&world, "cus_2");
    }
    world.take_calls();
    assert_eq!((related(&world, "cus_1"), world.take_calls().reads), (vec![key(&theirs)], 3));
    assert_eq!((related(&world, "cus_l"), world.take_calls().reads), (vec![], 2));
}

#[test]
fn an_erasure_finds_unread_webhooks_and_leaves_nothing_in_the_customers_index() {
    let world = indexed();
    let erase = || block_on(world.pipeline.erase_customer(&["stripe".to_owned()], "cus_1", &operator())).unwrap();
    let read = paid_by(&world, "cus_1");
    let (unread, event) = world.paid(Stripe);
    world.post(&world.altered(&event, json!({ "data": { "object": { "customer": "cus_1" } } })));

    let erasure = erase();
    assert_eq!((erasure.erased, erasure.busy), ([key(&read)].into(), [key(&unread)].into()));
    world.settle();
    world.table().expire(world.now());
    let items = world.table().items();
    assert!(items.iter().all(|item| item.flagged.is_none() && !item.key.sk.contains("customer")), "{items:?}");
    assert!(!world.stored_text().contains("cus_1"));
}

#[test]
fn a_periods_orders_have_their_present_totals() {
    let world = World::new();
    let sales = |period: &Range<Timestamp>| block_on(world.pipeline.sales(period, None, 100));
    assert!(matches!(sales(&ALL_TIME), Err(Error::NotIndexed)));
    world.reindex();

    let (mut payment, day) = (paid(&world), today(&world));
    world.skip(DAY);
    world.play(&mut payment, &[Step::Refund { cents: 3000 }]);
    let orders = sales(&day).unwrap().orders;
    let (order, whole) = (&orders[0], world.order(&payment.reference));
    assert_eq!((orders.len(), &order.reference, &order.payment), (1, &whole.reference, &None));
    assert_eq!((order.state.paid_total, order.state.refunded_total), (whole.paid_total, whole.refunded_total));
    assert!(sales(&today(&world)).unwrap().orders.is_empty());
}

#[test]
fn an_item_that_cannot_be_read_keeps_the_index_from_being_believed() {
    let world = World::new();
    paid(&world);
    let mut item = world.table().items().into_iter().find(|item| item.key.sk.starts_with("p#")).unwrap();
    item.data = "damaged".to_owned();
    block_on(world.table().put(&item, Some(&item.revision))).unwrap();

    assert!(matches!(block_on(world.pipeline.reindex(world.now() + MINUTE)), Err(Error::Damaged(_))));
    assert!(!block_on(world.pipeline.is_indexed()).unwrap());
}

#[test]
fn a_held_payment_whose_effect_fails_is_listed_as_waiting_and_then_as_untaken() {
    let world = World::new();
    let listed = |choose: fn(&mut Filter)| {
        let mut filter = Filter::default();
        choose(&mut filter);
        Vec::from_iter(block_on(world.pipeline.list(&filter, None, 10)).unwrap().payments.into_iter().map(|it| it.key))
    };
    world.shop([Shop::Fails]);
    let mut payment = world.payment(Stripe);
    world.register(&payment.reference, "500", &payment.currency);
    world.play(&mut payment, &[CAPTURE]);
    assert_eq!(listed(|it| it.waiting = true), [key(&payment)]);
    world.dismiss(&payment);
    assert_eq!(listed(|it| it.untaken = true), [key(&payment)]);
}
