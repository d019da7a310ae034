//! A released format is frozen. Every later release has to read what is in `golden/`, and to leave alone an item of a
//! format that it does not know. This file is about format 1, whose files never change.

mod format_2;
mod format_3;
mod golden;
mod story;

use futures::executor::block_on;
use paylatch_core::Timestamp;
use paylatch_core::ports::{Item, Put, Store};
use paylatch_sandbox::Provider::{Adyen, Hiboupay};
use paylatch_sandbox::Step;
use serde_json::Value;

use crate::world::{Calls, DAY, HOUR, MINUTE, NOTHING, Shop, World, key, key_of, operator};
use golden::payment_keys;
use story::Story;

fn golden(name: &str) -> Vec<String> {
    golden::read(1, name)
}

/// A fresh stack whose table holds the golden items, some minutes after they were written.
fn restored() -> World {
    let world = story::stage();
    world.skip(10 * MINUTE);
    golden::restore(1, &world);
    world
}

#[test]
fn golden_items_show_what_they_showed_when_written() {
    let world = restored();
    golden::assert_shown_as(1, &world);
    let (paid, split) = (world.order("order-LONG"), world.order("basket"));
    assert_eq!((paid.registered, paid.paid, paid.payments.len()), (true, true, 2));
    assert_eq!((split.registered, split.paid, split.payments.len()), (true, false, 1));
    assert!(block_on(world.pipeline.overview()).unwrap().swept_at.is_some());
}

#[test]
fn rewriting_a_golden_payment_keeps_all_that_is_known_of_it() {
    for format in [1, 2] {
        let world = story::stage();
        world.skip(10 * MINUTE);
        golden::restore(format, &world);
        let keys = payment_keys(&world);
        let known = |key| {
            let view = block_on(world.pipeline.payment(key)).ok()?;
            let effects: Vec<_> = view.effects.into_iter().map(|it| it.effect).collect();
            Some((view.status, view.reference, view.amount, view.refunded_total, view.movements.len(), effects))
        };
        for key in &keys {
            let Some(before) = known(key) else { continue };
            block_on(world.pipeline.retry(key, &operator())).unwrap();
            assert_eq!(known(key), Some(before), "{key}");
        }
        assert!(world.table().items().iter().filter(|item| item.version == 3).count() > keys.len() / 2);
    }
}

#[test]
fn golden_payments_are_found_wherever_their_indexing_is_cut_off() {
    for format in [1, 2] {
        for turns in (0..).step_by(7) {
            let world = story::stage();
            golden::restore(format, &world);
            let periods = [Timestamp::MIN..Timestamp::MAX, world.now() - DAY..world.now() + DAY];
            let found = || periods.each_ref().map(|period| world.of_period(period));
            let (expected, stored) = (found(), world.table().items());
            assert!(!expected[1].is_empty());

            // While the deploy may still be rolled back, it writes nothing but its own state.
            for _ in 0..2 {
                block_on(world.pipeline.reindex(world.now() + MINUTE)).unwrap();
            }
            assert_eq!(world.table().items().len(), stored.len() + 1);
            assert!(stored.iter().all(|item| block_on(world.table().get(&item.key)).unwrap().as_ref() == Some(item)));

            world.skip(10 * MINUTE);
            let has_finished = world.survives(turns, world.pipeline.reindex(world.now() + MINUTE));
            assert_eq!(found(), expected, "format {format}, cut off after {turns}");
            world.reindex();
            assert_eq!(found(), expected, "format {format}, gone on after {turns}");
            if has_finished {
                break;
            }
        }
    }
}

#[test]
fn the_sweeper_alone_carries_golden_work_on() {
    let world = restored();
    world.run_for(2 * HOUR);

    let (attempts, pending) = (world.attempts(), golden("pending-effects.jsonl"));
    assert!(pending.len() > 16);
    for body in &pending {
        assert_eq!(attempts.iter().filter(|attempt| *attempt == body).count(), 1, "{body}");
    }
    let is_new = |body: &&String| !pending.contains(body);
    let name = |body: &String| {
        let effect: Value = serde_json::from_str(body).unwrap();
        format!("{} {}", effect["data"]["payment_id"].as_str().unwrap(), effect["type"].as_str().unwrap())
    };
    let mut new: Vec<String> = attempts.iter().filter(is_new).map(name).collect();
    new.sort();
    let expected =
        ["BEHIND payment.refunded", "RELEASING payment.paid", "pi_nameless payment.paid", "unread payment.paid"];
    assert_eq!(new, expected);
    assert_eq!((world.signals("fault"), world.signals("newer format")), (0, 0));
}

#[test]
fn golden_messages_still_lead_to_their_work() {
    let world = restored();
    for batch in golden("messages.jsonl").chunks(10) {
        assert!(block_on(world.consume(batch)).is_empty(), "{batch:?}");
    }
    let unread = block_on(world.pipeline.payment(&key_of(Hiboupay, "unread"))).unwrap();
    assert_eq!(unread.effects[0].state.code(), "delivered");
    // The worker that died sent no message.
    for body in golden("pending-effects.jsonl").iter().filter(|body| !body.contains("leased")) {
        assert!(world.attempts().contains(body), "{body}");
    }
}

#[test]
fn a_replay_of_the_golden_webhooks_causes_nothing_new() {
    let world = restored();
    world.run_for(2 * HOUR);
    let (attempts, webhooks) = (world.attempts(), Story::told().webhooks);
    for (provider, body) in &webhooks {
        world.accept(&world.handmade(*provider, body));
    }
    world.run_for(HOUR);

    assert_eq!((world.signals("duplicate"), world.signals("accepted")), (webhooks.len(), 0));
    assert_eq!(world.attempts(), attempts);
}

/// Has a later release rewrite the first item whose sort key starts so.
fn rewrite_in_a_later_format(world: &World, sk_prefix: &str) -> Item {
    let mut item = world.table().items().into_iter().find(|item| item.key.sk.starts_with(sk_prefix)).unwrap();
    item.version = 99;
    item.data = item.data.replacen('{', r#"{"added_later":true,"#, 1);
    assert_eq!(block_on(world.table().put(&item, Some(&item.revision))).unwrap(), Put::Done);
    item
}

#[test]
fn an_item_of_a_later_format_is_left_untouched_and_raises_an_alarm() {
    // A payment, an order and a notification.
    for sk_prefix in ["p#", "o", "n#"] {
        let world = World::new();
        world.shop([Shop::Fails]);
        let (mut payment, event) = world.paid(Adyen);
        world.send(&event);
        if sk_prefix != "n#" {
            world.settle();
        }
        let later = rewrite_in_a_later_format(&world, sk_prefix);
        world.shop([Shop::Takes]);
        world.announce(&event);
        world.play(&mut payment, &[Step::Refund { cents: 200 }]);
        block_on(world.pipeline.retry(&key(&payment), &operator())).ok();
        block_on(world.pipeline.erase(&key(&payment), &operator())).ok();
        world.run_for(10 * MINUTE);

        assert_eq!(block_on(world.table().get(&later.key)).unwrap(), Some(later), "{sk_prefix}");
        assert!(world.signals("newer format 99") > 0, "{sk_prefix}");
        assert!(!world.types().contains(&"payment.refunded".to_owned()), "{sk_prefix}");
    }
}

#[test]
fn a_message_of_a_later_format_is_given_back_and_raises_an_alarm() {
    let world = World::new();
    world.send(&world.paid(Adyen).1);
    let mut message: Value = serde_json::from_str(&world.take_batch()[0]).unwrap();
    message["v"] = 2.into();
    world.take_calls();

    assert_eq!(block_on(world.consume(&[message.to_string()])), [0]);
    assert_eq!((world.signals("newer format 2"), world.take_calls()), (1, Calls::default()));
    assert_eq!(world.attempts(), NOTHING);
}
