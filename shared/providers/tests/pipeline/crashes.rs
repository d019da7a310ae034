//! A 200 is never lost and nothing is decided twice, whatever fails, dies or races.

use std::collections::BTreeSet;

use futures::FutureExt;
use futures::executor::block_on;
use paylatch_sandbox::Provider::{self, Asaas, Inyo, Mercadopago, Stripe, Yoobank};
use paylatch_sandbox::{Payment, Step};

use crate::orders::rival_of;
use crate::world::{CAPTURE, LOOKED_UP, MINUTE, NOTHING, PutFault, Reply, Shop, World, key};

/// More than any one invocation takes.
const TURNS_MAX: usize = 60;

#[track_caller]
fn assert_ends_paid(world: &World, payment: &Payment, story: &str) {
    world.run_for(20 * MINUTE);
    assert_eq!(world.types().last().map(String::as_str), Some("payment.paid"), "{story}");
    assert_eq!(world.distinct_attempts(), 1, "{story}: a repeat has the same id and body");
    assert_eq!(world.view(payment).due_at, None, "{story}");
    let notifications = block_on(world.pipeline.evidence(&key(payment))).unwrap();
    assert!(notifications.iter().all(|notification| notification.state != "pending"), "{story}");
}

#[test]
fn with_the_queue_down_the_answer_is_200_and_the_sweeper_does_the_rest() {
    for provider in Provider::ALL {
        for provider_retries in [false, true] {
            let world = World::new();
            let (payment, event) = world.paid(provider);
            world.state().queue_is_down = true;
            world.send(&event);
            world.run_for(5 * MINUTE);
            assert_eq!(world.told(), NOTHING, "{provider}");

            world.state().queue_is_down = false;
            if provider_retries {
                world.announce(&event);
                assert_eq!(world.types(), ["payment.paid"], "{provider}");
            }
            assert_ends_paid(&world, &payment, provider.name());
            assert_eq!(world.attempts().len(), 1, "{provider}");
        }
    }
}

#[test]
fn whatever_a_dying_receiver_stored_takes_effect_once() {
    for provider in Provider::ALL {
        for provider_retries in [false, true] {
            let survived = (1..TURNS_MAX).find(|&turns| {
                let world = World::new();
                let (payment, event) = world.paid(provider);
                let request = world.request(&event);
                let survived = world.survives(turns, world.receive(&request, world.now()));
                if provider_retries {
                    world.send(&event);
                }
                if survived || !world.table().items().is_empty() {
                    assert_ends_paid(&world, &payment, &format!("{provider} after {turns} turns"));
                }
                survived
            });
            assert!(survived > Some(3), "{provider} was killed before its put, after it, and before its send");
        }
    }
}

#[test]
fn a_consumer_may_die_before_or_after_any_call() {
    for provider in Provider::ALL {
        let mut repeats = 0;
        let survived = (1..TURNS_MAX).any(|turns| {
            let world = World::new();
            let (payment, event) = world.paid(provider);
            world.send(&event);
            let survived = world.survives(turns, world.consume(&world.take_batch()));
            assert_ends_paid(&world, &payment, &format!("{provider} after {turns} turns"));
            repeats += world.attempts().len() - 1;
            survived
        });
        assert!(survived && repeats > 0, "{provider} was killed between sending and recording");
    }
}

#[test]
fn any_write_may_fail_or_lose_its_answer() {
    for provider in Provider::ALL {
        let undisturbed = World::new();
        undisturbed.announce(&undisturbed.paid(provider).1);
        for number in 1..=undisturbed.take_calls().puts {
            for fault in [PutFault::NotApplied, PutFault::AnswerLost, PutFault::SentTwice] {
                let story = format!("{provider}, put {number} {fault:?}");
                let world = World::new();
                let (payment, event) = world.paid(provider);
                world.state().put_fault = Some((number, fault));
                let status = world.post(&world.request(&event));
                assert_eq!(status, if number == 1 && fault != PutFault::SentTwice { 503 } else { 200 }, "{story}");
                if status == 503 {
                    world.send(&event);
                }
                world.settle();
                if fault == PutFault::SentTwice {
                    assert_eq!(world.types(), ["payment.paid"], "{story}: no worker is locked out by itself");
                    assert_eq!(["accepted", "decided"].map(|name| world.signals(name)), [1, 1], "{story}");
                }
                assert_ends_paid(&world, &payment, &story);
                assert!(fault == PutFault::NotApplied || world.attempts().len() == 1, "{story}");
            }
        }
    }
}

#[test]
fn two_deliveries_of_one_event_at_once_give_one_effect() {
    for provider in Provider::ALL {
        for head_start in 0..20 {
            let world = World::new();
            let (payment, event) = world.paid(provider);
            let (one, other) = (world.request(&event), world.request(&event));
            let answers = world.race(head_start, world.receive(&one, world.now()), world.receive(&other, world.now()));
            assert_eq!((answers.0.status, answers.1.status), (200, 200));
            let batch = world.take_batch();
            world.race(head_start, world.consume(&batch[..1]), world.consume(&batch[1..]));

            assert_ends_paid(&world, &payment, &format!("{provider} {head_start}"));
            assert_eq!(world.attempts().len(), 1, "{provider} {head_start}");
        }
    }
}

#[test]
fn two_events_of_one_payment_at_once_give_one_effect() {
    for provider in [Yoobank, Inyo, Stripe, Mercadopago, Asaas] {
        for head_start in 0..20 {
            let world = World::new();
            let mut payment = world.payment(provider);
            let first = if provider == Inyo { Step::Authorize } else { Step::Await };
            world.happen(&mut payment, &[first, CAPTURE]).iter().for_each(|event| world.send(event));
            let batch = world.take_batch();
            world.race(head_start, world.consume(&batch[..1]), world.consume(&batch[1..]));

            assert_ends_paid(&world, &payment, &format!("{provider} {head_start}"));
            assert_eq!(world.attempts().len(), 1, "{provider} {head_start}");
        }
    }
}

#[test]
fn a_sync_that_races_the_webhook_gives_one_effect() {
    for provider in LOOKED_UP {
        for head_start in 0..20 {
            let world = World::with_every_lookup();
            let (payment, event) = world.paid(provider);
            world.send(&event);
            let batch = world.take_batch();
            let (_, synced) = world.race(head_start, world.consume(&batch), world.pipeline.sync(&key(&payment)));

            assert_eq!(synced.unwrap().status.code(), "paid", "{provider} {head_start}");
            assert_ends_paid(&world, &payment, &format!("{provider} {head_start}"));
            assert_eq!(world.attempts().len(), 1, "{provider} {head_start}");
        }
    }
}

#[test]
fn a_slow_worker_cannot_commit_its_older_lookup() {
    for provider in [Inyo, Stripe, Mercadopago] {
        let world = World::new();
        let mut payment = world.payment(provider);
        world.api(&payment, [Reply::Slow, Reply::Truth]);
        world.send(&world.happen(&mut payment, &[Step::Authorize])[0]);
        let batch = world.take_batch();
        let mut slow = Box::pin(world.consume(&batch));
        assert!(slow.as_mut().now_or_never().is_none());

        world.play(&mut payment, &[CAPTURE]);
        assert!(block_on(slow).is_empty(), "{provider}");
        assert_ends_paid(&world, &payment, provider.name());
        assert!(world.order(&payment.reference).paid, "{provider}");
    }
}

#[test]
fn a_worker_that_stalls_in_its_turn_does_not_undo_a_later_refund() {
    for turns in 1..TURNS_MAX {
        let world = World::new();
        let mut payment = world.payment(Stripe);
        world.send(&world.pay(&mut payment));
        let batch = world.take_batch();
        let mut stalled = Box::pin(world.consume(&batch));
        if world.survives(turns, &mut stalled) {
            return;
        }
        world.play(&mut payment, &[Step::Refund { cents: 2500 }]);
        world.run_for(20 * MINUTE);

        block_on(stalled);
        let order = serde_json::json!(world.order(&payment.reference));
        assert_eq!(order["refunded_total"], "25.00", "after {turns} turns");
    }
    panic!("the worker never finished");
}

/// A registered order whose payment is lost in a dispute. Gives the messages for its success and for its loss, and the
/// lookup that still shows the success.
fn paid_and_then_lost(world: &World) -> (Payment, [Vec<String>; 2], Reply) {
    let mut payment = world.payment(Stripe);
    world.register(&payment.reference, "100.00", &payment.currency);
    world.send(&world.pay(&mut payment));
    let paid = world.take_batch();
    let as_paid = Reply::As(Box::new(payment.clone()));
    let mut lost = world.happen(&mut payment, &[Step::OpenDispute, Step::LoseDispute]);
    world.send(&lost.pop().unwrap());
    (payment, [paid, world.take_batch()], as_paid)
}

#[test]
fn a_slow_worker_with_a_lost_dispute_does_not_free_an_order_that_was_told_as_paid() {
    for turns in 1..TURNS_MAX {
        let world = World::new();
        let (payment, [paid, reversed], as_paid) = paid_and_then_lost(&world);
        // It reads the payment as untold, is overtaken during its lookup, and dies at some point after.
        world.api(&payment, [Reply::Slow, as_paid, Reply::Truth]);
        let mut slow = Box::pin(world.consume(&reversed));
        assert!(slow.as_mut().now_or_never().is_none());
        block_on(world.consume(&paid));
        world.survives(turns, slow);
        world.run_for(20 * MINUTE);
        assert_eq!(world.order(&payment.reference).status.code(), "reversed", "after {turns} turns");
    }
}

#[test]
fn a_lost_dispute_frees_an_order_whose_payment_crashed_before_it_was_told() {
    let mut outcomes = BTreeSet::new();
    for turns in 1..TURNS_MAX {
        let world = World::new();
        let (payment, [paid, reversed], as_paid) = paid_and_then_lost(&world);
        world.api(&payment, [as_paid, Reply::Truth]);
        world.survives(turns, world.consume(&paid));
        block_on(world.consume(&reversed));
        world.run_for(20 * MINUTE);

        let is_paid = world.order(&payment.reference).status.code() == "reversed";
        assert_eq!(is_paid, world.types().contains(&"payment.paid".to_owned()), "after {turns} turns");
        assert_eq!(world.view(&payment).due_at, None, "after {turns} turns");
        outcomes.insert(is_paid);

        let mut next = rival_of(&world, &payment);
        world.play(&mut next, &[CAPTURE]);
        assert_eq!(world.fulfilled(), [payment.reference.as_str()], "after {turns} turns");
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn a_share_that_a_crashed_worker_left_goes_once_its_payment_is_held() {
    let mut was_held = false;
    for turns in 1..TURNS_MAX {
        let world = World::new();
        let (payment, paid) = world.paid(Mercadopago);
        world.register(&payment.reference, "100", &payment.currency);
        world.send(&paid);
        let batch = world.take_batch();
        world.survives(turns, world.consume(&batch));
        if !world.attempts().is_empty() || block_on(world.pipeline.payment(&key(&payment))).is_ok() {
            continue;
        }

        // The next lookup shows less money than the first did.
        world.api(&payment, [Reply::with(serde_json::json!({ "transaction_amount": 90 }))]);
        block_on(world.consume(&batch));
        world.run_for(MINUTE);
        assert_eq!(world.hold(&payment), Some("order_mismatch"), "after {turns} turns");
        was_held = true;

        let mut next = rival_of(&world, &payment);
        world.play(&mut next, &[CAPTURE]);
        assert_eq!(world.status(&next), "paid", "after {turns} turns");
    }
    assert!(was_held);
}

#[test]
fn a_share_that_a_slow_worker_left_for_returned_money_does_not_block_the_next_payment() {
    for turns in 1..TURNS_MAX {
        let world = World::new();
        let (mut payment, paid) = world.paid(Stripe);
        world.register(&payment.reference, "100", &payment.currency);
        world.send(&paid);
        let batch = world.take_batch();
        world.api(&payment, [Reply::Slow, Reply::Truth]);
        let mut slow = Box::pin(world.consume(&batch));
        assert!(slow.as_mut().now_or_never().is_none());
        world.play(&mut payment, &[Step::Refund { cents: 10_000 }]);
        world.survives(turns, slow);

        assert!(!world.order(&payment.reference).paid, "after {turns} turns");
        world.play(&mut rival_of(&world, &payment), &[CAPTURE]);
        assert_eq!(world.types(), ["payment.returned", "payment.paid"], "after {turns} turns");
    }
}

#[test]
fn a_late_registration_prefers_the_payment_that_was_told_to_one_that_crashed() {
    for turns in 1..TURNS_MAX {
        let world = World::new();
        let (crashing, event) = world.paid(Stripe);
        world.send(&event);
        let has_told = world.survives(turns, world.consume(&world.take_batch())) || !world.attempts().is_empty();
        let mut told = rival_of(&world, &crashing);
        world.play(&mut told, &[CAPTURE]);
        world.register(&told.reference, "100", &told.currency);
        world.run_for(20 * MINUTE);

        let is_checked = |effect: &serde_json::Value| effect["data"]["order_check"] == "matched";
        assert!(has_told || !world.effects().iter().any(is_checked), "after {turns} turns");
    }
}

#[test]
fn a_record_that_is_no_pointer_spares_its_batch() {
    for poison in ["{", "", "null", r#"{"v":1}"#, r#"{"v":1,"pk":"","sk":"n#1"}"#, r#"{"v":1,"pk":"a","sk":"b"}"#] {
        let world = World::new();
        world.send(&world.paid(Yoobank).1);
        world.send(&world.paid(Stripe).1);
        let mut batch = world.take_batch();
        batch.insert(1, poison.to_owned());

        assert_eq!(block_on(world.consume(&batch)), [1], "{poison}");
        assert_eq!(world.types(), ["payment.paid"; 2], "{poison}");
        assert_eq!(world.signals("fault"), 1, "{poison}");
    }
}

#[test]
fn a_lookup_that_panics_spares_its_batch_and_is_made_again() {
    let world = World::new();
    let payments = [Yoobank, Stripe, Asaas].map(|provider| world.paid(provider));
    payments.iter().for_each(|(_, event)| world.send(event));
    world.api(&payments[1].0, [Reply::Panic, Reply::Truth]);

    assert_eq!(block_on(world.consume(&world.take_batch())), [1]);
    assert_eq!(world.types(), ["payment.paid"; 2]);
    world.run_for(3 * MINUTE);
    assert_eq!(world.types(), ["payment.paid"; 3]);
}

#[test]
fn a_panic_in_the_shops_code_spares_its_batch_and_the_effect_is_sent_again() {
    let world = World::new();
    (0..3).for_each(|_| world.send(&world.paid(Stripe).1));
    world.shop([Shop::Takes, Shop::Panics, Shop::Takes]);

    assert_eq!(block_on(world.consume(&world.take_batch())).len(), 1);
    assert_eq!(world.types(), ["payment.paid"; 2]);
    world.run_for(3 * MINUTE);
    assert_eq!(world.types(), ["payment.paid"; 3]);
    assert_eq!(world.attempts()[1], world.attempts()[3]);
}
