//! Sync, import, erase, lists, and actions that do not fit.

use futures::executor::block_on;
use paylatch_core::{Cursor, Error, Filter, Handled, Imported, PaymentKey, Status};
use paylatch_sandbox::Provider::{self, Asaas, Hiboupay, Stripe, Yoobank};
use paylatch_sandbox::{Payment, Step};
use serde_json::json;

use crate::world::{CAPTURE, LOOKED_UP, NOTHING, REFUNDING, Reply, SECOND, Shop, World, cents, key, key_of, operator};

#[test]
fn a_sync_decides_at_once_and_leaves_delivery_to_the_consumer() {
    for provider in LOOKED_UP {
        let world = World::with_every_lookup();
        let (payment, webhook) = world.paid(provider);
        let view = block_on(world.pipeline.sync(&key(&payment))).unwrap();
        assert_eq!((view.status, view.confirmed), (Status::Paid, Some(true)), "{provider}");
        assert_eq!(world.attempts(), NOTHING, "{provider}");

        world.settle();
        assert_eq!(world.types(), ["payment.paid"], "{provider}");
        world.announce(&webhook);
        world.outwait();
        assert_eq!(world.attempts().len(), 1, "{provider}");
    }
}

#[test]
fn a_sync_whose_lookup_hangs_answers_within_three_seconds_unconfirmed() {
    for provider in LOOKED_UP {
        let world = World::with_every_lookup();
        let payment = world.payment(provider);
        world.api(&payment, [Reply::Truth, Reply::Hang]);
        block_on(world.pipeline.sync(&key(&payment))).unwrap();

        let asked_at = world.now();
        let view = block_on(world.pipeline.sync(&key(&payment))).unwrap();
        assert_eq!((view.status, view.confirmed), (Status::Pending, Some(false)), "{provider}");
        assert!(world.now().since(asked_at) <= 3 * SECOND, "{provider}");
    }
}

#[test]
fn a_sync_of_an_unknown_id_leaves_nothing_behind() {
    for provider in Provider::ALL {
        let world = World::with_every_lookup();
        let outcome = block_on(world.pipeline.sync(&key_of(provider, "guess")));
        assert!(matches!(outcome, Err(Error::NotFound(_))), "{provider}");
        let calls = world.take_calls();
        assert_eq!((calls.puts, calls.sends), (0, 0), "{provider}");
    }
}

#[test]
fn an_action_that_does_not_fit_changes_nothing() {
    let world = World::new();
    let (payment, event) = world.paid(Stripe);
    world.announce(&event);
    let (before, pipeline) = (world.table().items(), &world.pipeline);
    let elsewhere = PaymentKey::new("nobody", "1".parse().unwrap());

    assert!(matches!(block_on(pipeline.release(&key(&payment), &operator())), Err(Error::Conflict(_))));
    assert!(matches!(block_on(pipeline.dismiss(&key(&payment), &operator())), Err(Error::Conflict(_))));
    assert!(matches!(block_on(pipeline.retry(&key_of(Stripe, "guess"), &operator())), Err(Error::NotFound(_))));
    assert!(matches!(block_on(pipeline.sync(&elsewhere)), Err(Error::UnknownProvider(_))));
    assert_eq!(world.table().items(), before);
}

#[test]
fn a_retry_reads_an_unreadable_notification_again() {
    let world = World::new();
    world.set("stripe.reconcile", json!({ "trust_webhook": true }));
    let (payment, event) = world.paid(Stripe);
    let metadata = json!({ "order_id": ["not", "text"], "basket": "basket-1" });
    world.accept(&world.altered(&event, json!({ "data": { "object": { "metadata": metadata } } })));
    world.retry(&payment);
    assert_eq!(world.told(), ["payment.held unreadable"]);

    world.set("stripe.reconcile", json!({ "reference_key": "basket" }));
    world.retry(&payment);
    assert_eq!(world.effect("payment.paid")["reference"], "basket-1");
    assert_eq!(world.hold(&payment), None);
}

#[test]
fn an_unreadable_notification_withholds_nothing_that_the_lookup_shows() {
    let world = World::new();
    let (payment, event) = world.paid(Asaas);
    world.accept(&world.altered(&event, json!({ "payment": { "value": "1.234,56" } })));
    assert_eq!(world.effect("payment.paid")["confirmed_by"], "lookup");
    assert_eq!(world.hold(&payment), Some("unreadable"));
}

fn import(world: &World, payment: &Payment) -> Imported {
    let mut handled = Handled::new(key(payment));
    handled.reference = payment.reference.parse().ok();
    handled.currency = payment.currency.parse().ok();
    handled.amount = Some(cents(payment.cents));
    handled.refunded_total = cents(payment.truth().refunded_cents);
    block_on(world.pipeline.import(&handled, &operator())).unwrap()
}

#[test]
fn an_imported_payment_is_never_told_as_paid() {
    for provider in Provider::ALL {
        let world = World::new();
        let (payment, event) = world.paid(provider);
        assert_eq!([import(&world, &payment), import(&world, &payment)], [Imported::Recorded, Imported::Known]);
        world.announce(&event);
        world.outwait();

        assert_eq!(world.told(), NOTHING, "{provider}");
        assert_eq!(world.status(&payment), "paid", "{provider}");
        assert!(world.order(&payment.reference).paid, "{provider}");
    }
}

#[test]
fn only_refunds_made_after_an_import_are_told() {
    for provider in REFUNDING.into_iter().filter(|provider| provider.has_lookup()) {
        let world = World::new();
        let mut payment = world.payment(provider);
        world.happen(&mut payment, &[CAPTURE, Step::Refund { cents: 200 }]);
        import(&world, &payment);
        world.play(&mut payment, &[Step::Refund { cents: 300 }]);

        assert_eq!(world.told(), ["payment.refunded 3"], "{provider}");
        assert_eq!(world.refunded_at_the_shop(), cents(500), "{provider}");
    }
}

#[test]
fn an_adyen_refund_after_an_import_is_added_to_those_imported() {
    let world = World::new();
    let mut payment = world.payment(Provider::Adyen);
    world.happen(&mut payment, &[CAPTURE, Step::Refund { cents: 200 }]);
    import(&world, &payment);
    world.play(&mut payment, &[Step::Refund { cents: 150 }]);

    assert_eq!(world.told(), ["payment.refunded 1.5"]);
    assert_eq!(world.refunded_at_the_shop(), cents(350));
}

#[test]
fn an_import_counts_an_adyen_refund_that_has_already_come_once() {
    let world = World::new();
    let mut payment = world.payment(Provider::Adyen);
    world.register(&payment.reference, "120", &payment.currency);
    world.play(&mut payment, &[CAPTURE, Step::Refund { cents: 200 }]);
    import(&world, &payment);
    world.outwait();

    assert_eq!(world.told(), ["payment.held order_mismatch", "order.changed"]);
}

#[test]
fn an_import_withdraws_a_payment_paid_that_is_still_to_be_sent() {
    let world = World::new();
    world.shop([Shop::Fails]);
    let (payment, event) = world.paid(Stripe);
    world.announce(&event);
    assert_eq!([import(&world, &payment), import(&world, &payment)], [Imported::Recorded, Imported::Known]);
    world.outwait();

    assert_eq!(world.attempts().len(), 1);
}

#[test]
fn an_import_with_no_reference_pays_the_order_that_the_provider_named() {
    let world = World::new();
    let mut payment = world.payment(Yoobank);
    world.announce(&world.reach(&mut payment, "pay_in.created"));
    block_on(world.pipeline.import(&Handled::new(key(&payment)), &operator())).unwrap();

    assert!(world.order(&payment.reference).paid);
}

#[test]
fn taking_it_back_brings_back_a_dismissed_claim_that_no_lookup_could() {
    let world = World::new();
    world.set("adyen.reconcile", json!({ "account": "Mistyped" }));
    let (payment, event) = world.paid(Provider::Adyen);
    world.announce(&event);
    world.dismiss(&payment);
    world.reset_settings();
    world.undismiss(&payment);

    assert_eq!(world.told(), ["payment.held mismatch", "payment.paid 100"]);
}

#[test]
fn a_payment_with_an_unread_notification_is_not_erased() {
    let world = World::new();
    let (mut payment, event) = world.paid(Stripe);
    world.announce(&event);
    world.send(&world.happen(&mut payment, &[Step::Refund { cents: 200 }])[0]);
    let before = world.table().items();

    assert!(matches!(block_on(world.pipeline.erase(&key(&payment), &operator())), Err(Error::Conflict(_))));
    assert_eq!(world.table().items(), before);
}

#[test]
fn erasure_removes_bodies_and_details_and_nothing_takes_effect_again() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    let personal = json!({ "customer": "Ana Souza" });
    world.api(&payment, [Reply::with(&personal)]);
    let event = world.pay(&mut payment);
    world.accept(&world.altered(&event, json!({ "data": { "object": personal } })));
    world.play(&mut payment, &[Step::Refund { cents: 100 }; 15]);
    assert_eq!(world.effect("payment.paid")["details"], personal);

    assert_eq!(block_on(world.pipeline.erase(&key(&payment), &operator())).unwrap(), 31);
    world.announce(&event);
    world.retry(&payment);
    assert!(!world.stored_text().contains("Ana Souza"));
    assert!(world.table().items().iter().all(|item| item.body.is_empty()));
    assert_eq!((world.attempts().len(), world.view(&payment).effects.len()), (16, 16));
}

#[test]
fn a_payment_with_unfinished_work_is_not_erased() {
    let world = World::new();
    world.shop([Shop::Fails]);
    let (payment, event) = world.paid(Hiboupay);
    world.announce(&event);
    let before = world.table().items();

    assert!(matches!(block_on(world.pipeline.erase(&key(&payment), &operator())), Err(Error::Conflict(_))));
    assert_eq!(world.table().items(), before);
}

/// Every page, four payments at a time, with the cursor passed as text.
fn listed(world: &World, adjust: impl FnOnce(&mut Filter)) -> Vec<PaymentKey> {
    let (mut filter, mut keys, mut cursor) = (Filter::default(), Vec::new(), None::<Cursor>);
    adjust(&mut filter);
    for _ in 0..100 {
        let page = block_on(world.pipeline.list(&filter, cursor, 4)).unwrap();
        assert!(page.payments.len() <= 4);
        keys.extend(page.payments.into_iter().map(|payment| payment.key));
        let Some(next) = page.cursor else { return keys };
        cursor = Some(next.to_string().parse().unwrap());
    }
    panic!("the list never ends");
}

#[test]
fn a_list_is_paged_by_time_and_narrowed_by_its_filter() {
    let world = World::new();
    world.unset("yoobank.reconcile");
    let (mut keys, mut times) = (Vec::new(), Vec::new());
    for provider in Provider::ALL.repeat(5) {
        let (payment, event) = world.paid(provider);
        world.announce(&event);
        keys.push(key(&payment));
        times.push(world.now());
    }
    let newest_first = |wanted: &dyn Fn(&str) -> bool| {
        keys.iter().rev().filter(|key| wanted(&key.provider)).cloned().collect::<Vec<_>>()
    };

    assert_eq!(listed(&world, |filter| filter.oldest_first = true), keys);
    assert_eq!(listed(&world, |_| {}), newest_first(&|_| true));
    assert_eq!(listed(&world, |filter| filter.held = true), newest_first(&|name| name == Yoobank.name()));
    assert_eq!(listed(&world, |filter| filter.status = Some(Status::Paid)), newest_first(&|name| name != "yoobank"));
    assert_eq!(listed(&world, |filter| filter.provider = Some("asaas".into())), newest_first(&|name| name == "asaas"));
    let between = listed(&world, |filter| {
        (filter.since, filter.until, filter.oldest_first) = (Some(times[3]), Some(times[12]), true);
    });
    assert_eq!(between, keys[3..12]);
}

#[test]
fn paging_misses_none_of_many_payments_that_changed_at_one_time() {
    let world = World::new();
    let payments: Vec<_> = Provider::ALL.repeat(3).into_iter().map(|provider| world.paid(provider)).collect();
    payments.iter().for_each(|(_, event)| world.announce(event));
    let mut expected: Vec<_> = payments.iter().map(|(payment, _)| key(payment)).collect();
    expected.sort();

    for oldest_first in [false, true] {
        let mut found = listed(&world, |filter| filter.oldest_first = oldest_first);
        found.sort();
        assert_eq!(found, expected);
    }
    assert!(["", "junk", "1-2", "-1-0"].iter().all(|text| text.parse::<Cursor>().is_err()));
}
