//! Stripe Connect: a connected account's objects show only to a call that is made as that account.

use http::Response;
use paylatch_sandbox::Provider::Stripe;
use paylatch_sandbox::{Event, Flow, Step};
use serde_json::json;

use crate::world::{DAY, HOUR, MINUTE, NOTHING, Request, World};

const ACCOUNT: &str = "acct_2";

/// The sandbox's payments are all of one connected account, which is the second of two.
fn platform() -> World {
    let world = World::new();
    world.set("stripe.reconcile", json!({ "connect": true }));
    let api = |request: &Request| {
        let (path, query) = (request.uri().path(), request.uri().query().unwrap_or_default());
        let body = match request.headers().get("stripe-account") {
            Some(account) if account == ACCOUNT => return None,
            None if path == "/v1/accounts" && !query.contains("starting_after") => {
                json!({ "data": [{ "id": "acct_1" }], "has_more": true })
            }
            None if path == "/v1/accounts" && query.ends_with("acct_1") => json!({ "data": [{ "id": ACCOUNT }] }),
            _ if query.contains("limit=") => json!({ "data": [], "has_more": false }),
            _ => return Response::builder().status(404).body(Vec::new()).ok(),
        };
        Some(Response::new(body.to_string().into_bytes()))
    };
    world.state().own_api = Some(Box::new(api));
    world
}

fn announce(world: &World, event: &Event) {
    world.accept(&world.altered(event, json!({ "account": ACCOUNT })));
}

#[test]
fn its_payment_and_a_later_refund_are_looked_up_as_that_account() {
    let world = platform();
    let (mut payment, event) = world.paid(Stripe);
    announce(&world, &event);
    // The account is remembered, so a sync needs no webhook to name it.
    world.happen(&mut payment, &[Step::Refund { cents: 3000 }]);
    futures::executor::block_on(world.pipeline.sync(&crate::world::key(&payment))).unwrap();
    world.settle();
    assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 30"]);
    assert!(world.effects().iter().all(|effect| effect["data"]["account"] == ACCOUNT));
}

#[test]
fn without_the_setting_it_is_ignored_until_a_retry() {
    let world = platform();
    world.set("stripe.reconcile", json!({ "connect": false }));
    let (payment, event) = world.paid(Stripe);
    announce(&world, &event);
    assert_eq!(world.ignored()[0].ignored.as_deref(), Some("connected_account"));
    world.set("stripe.reconcile", json!({ "connect": true }));
    world.retry(&payment);
    assert_eq!(world.types(), ["payment.paid"]);
}

#[test]
fn an_invoice_is_followed_as_that_account() {
    let world = platform();
    let mut payment = world.in_flow(Stripe, Flow::Renewal);
    announce(&world, &world.reach(&mut payment, "invoice.paid"));
    world.run_for(5 * MINUTE);
    assert_eq!(world.effect("payment.paid")["account"], ACCOUNT);
    assert!(world.state().requests.iter().all(|request| request.headers()["stripe-account"] == ACCOUNT));
}

#[test]
fn money_that_the_platform_passes_on_is_no_second_sale() {
    let world = platform();
    let mut payment = world.in_flow(Stripe, Flow::BareCharge);
    let event = world.pay(&mut payment);
    let passed_on = |body: String| {
        let mut body: serde_json::Value = serde_json::from_str(&body).unwrap();
        body["account"] = ACCOUNT.into();
        body["data"]["object"]["source_transfer"] = "tr_1".into();
        body.to_string()
    };
    world.accept(&world.rewritten(&event, passed_on));
    world.run_for(5 * MINUTE);
    assert_eq!(world.types(), NOTHING);
}

#[test]
fn catching_up_reads_every_connected_account() {
    let world = platform();
    world.take_over(Stripe);
    world.skip(DAY);
    world.paid(Stripe);
    world.run_for(HOUR);
    assert_eq!(world.effect("payment.paid")["account"], ACCOUNT);
}

#[test]
fn an_idle_platform_of_a_hundred_accounts_stays_inside_stripes_allowance() {
    let world = World::new();
    world.set("stripe.reconcile", json!({ "connect": true }));
    world.take_over(Stripe);
    let api = |request: &Request| {
        let count = if request.uri().path() == "/v1/accounts" { 100 } else { 0 };
        let rows: Vec<_> = (0..count).map(|n| json!({ "id": format!("acct_{n}") })).collect();
        Some(Response::new(json!({ "data": rows, "has_more": false }).to_string().into_bytes()))
    };
    world.state().own_api = Some(Box::new(api));
    world.run_for(DAY);
    world.state().requests.clear();
    world.run_for(5 * DAY);

    let requests = &world.state().requests;
    let connected = requests.iter().filter(|request| request.headers().contains_key("stripe-account")).count();
    let a_month = [connected * 6, (requests.len() - connected) * 6];
    assert!(a_month.iter().all(|reads| (3000..10_000).contains(reads)), "{a_month:?}");
}
