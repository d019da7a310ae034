//! What the people on call are sent.

use std::sync::Mutex;

use async_trait::async_trait;
use futures::executor::block_on;
use paylatch_core::ports::{Alarms, Unavailable};
use paylatch_sandbox::Payment;
use paylatch_sandbox::Provider::Adyen;
use serde_json::json;

use crate::world::{CAPTURE, DAY, HOUR, MINUTE, World};

#[derive(Default)]
struct Topic(Mutex<Vec<String>>);

#[async_trait]
impl Alarms for Topic {
    async fn send(&self, _subject: &str, text: &str) -> Result<(), Unavailable> {
        self.0.lock().unwrap().push(text.to_owned());
        Ok(())
    }
}

fn announced(world: &World) -> Option<String> {
    let topic = Topic::default();
    block_on(world.pipeline.announce(&topic)).unwrap();
    topic.0.into_inner().unwrap().pop()
}

fn underpay(world: &World) -> Payment {
    let mut payment = world.payment(Adyen);
    world.register(&payment.reference, "500", &payment.currency);
    world.play(&mut payment, &[CAPTURE]);
    payment
}

#[test]
fn each_hold_is_announced_once_and_no_sooner_than_five_minutes_after_the_last() {
    let world = World::new();
    let first = underpay(&world);
    let text = announced(&world).unwrap();
    assert!(text.contains(&format!("Held as order_mismatch: order {}, 100.00 EUR", first.reference)), "{text}");

    let second = underpay(&world);
    assert_eq!(announced(&world), None);
    world.run_for(5 * MINUTE);
    let text = announced(&world).unwrap();
    assert!(text.contains(&second.reference) && !text.contains(&first.reference), "{text}");

    world.run_for(DAY);
    assert_eq!(announced(&world), None);
    world.dismiss(&first);
    assert!(announced(&world).unwrap().starts_with("Charged, and not taken"));
}

#[test]
fn a_watched_account_is_announced_once_a_day_while_it_takes_money() {
    let world = World::new();
    world.set("adyen.reconcile", json!({ "took_over_at": "not yet" }));
    assert_eq!(announced(&world), None);
    let mut messages = 0;
    for hour in 0..96 {
        if hour < 36 {
            world.play(&mut world.payment(Adyen), &[CAPTURE]);
        }
        messages += announced(&world).iter().filter(|text| text.starts_with("adyen is taking money")).count();
        world.skip(HOUR);
    }
    assert_eq!(messages, 3);
}
