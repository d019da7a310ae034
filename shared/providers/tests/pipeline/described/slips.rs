//! Easy slips in a description, none of which may lose money.

use futures::executor::block_on;
use paylatch_core::settings::{Section, validate};
use serde_json::json;

use super::{Acme, SECRET, description, paid, request};
use crate::world::{HOUR, NOTHING};

fn refusal(changes: &str) -> String {
    let keys = json!({ "api_key": "key", "description": description(changes) }).to_string();
    validate(&Section::new("custom-acme.reconcile", Some(&keys)), paylatch_providers::ALL).unwrap_err().to_string()
}

fn catching_up(changes: &str) -> Acme {
    let paging = r#"paging = { by = "offset", parameter = "at" }"#;
    let list =
        format!(r#"lists = [{{ of = "payments", path = "/payments", rows = "/rows", time = "/created", {paging} }}]"#);
    let acme = Acme::new(&format!("{list}\n{changes}"));
    acme.world.set("custom-acme.reconcile", json!({ "took_over_at": acme.world.now().to_string() }));
    acme.world.skip(HOUR);
    acme
}

#[test]
fn a_shadowed_rule_and_an_unchecked_filter_are_refused() {
    assert!(refusal(r#"events = [{ types = "pa*" }, { types = "paid", says = "paid" }]"#).contains("never reaches it"));
    let refunds = r#"refunds = { amount = "/amount", status = { done = { "/ok" = true } }, list = { path = "/refunds?of={id}", rows = "/rows" } }"#;
    assert!(refusal(refunds).contains("refunds.only is missing"));
}

#[test]
fn a_list_that_repeats_its_page_is_a_problem_and_no_end() {
    let acme = catching_up("");
    acme.answer("/payments", 200, json!({ "rows": [paid("p1", json!({ "created": acme.world.now().seconds() }))] }));
    acme.world.run_for(HOUR);
    assert!(block_on(acme.world.pipeline.catch_up_state("custom-acme")).unwrap().unwrap().problem.is_some());
}

#[test]
fn catching_up_notices_a_refunded_total() {
    let acme = catching_up(r#"refunds = { total = "/refunded" }"#);
    let created = acme.world.now().seconds();
    for refunded in [0, 2500] {
        let fields = json!({ "created": created, "refunded": refunded });
        acme.show(fields.clone());
        acme.answer("/payments", 200, json!({ "rows": [paid("p1", fields)] }));
        acme.answer("/payments?at=1", 200, json!({ "rows": [] }));
        acme.world.run_for(HOUR / 3);
    }
    assert_eq!(acme.world.told(), ["payment.paid 100", "payment.refunded 25"]);
}

#[test]
fn an_event_of_another_type_is_no_repeat() {
    let acme = Acme::new(r#"webhook.dedupe = "/at""#);
    for event_type in ["paid", "changed"] {
        let body = json!({ "type": event_type, "payment": "p1", "at": 7 });
        acme.world.accept(&request("", &[("x-token", SECRET)], &body.to_string()));
    }
    assert_eq!(acme.world.signals("duplicate"), 0);
}

#[test]
fn every_payment_that_an_event_names_is_followed() {
    let acme = Acme::new(r#"webhook.payment_id = "/charges/*/id""#);
    ["p1", "p2"].iter().for_each(|id| acme.answer(&format!("/payments/{id}"), 200, paid(id, json!({}))));
    let body = json!({ "type": "paid", "charges": [{ "id": "p1" }, { "id": "p2" }] });
    acme.world.accept(&request("", &[("x-token", SECRET)], &body.to_string()));
    assert_eq!(acme.world.types(), ["payment.paid"; 2]);
}

#[test]
fn a_capture_of_nothing_is_not_paid() {
    let acme = Acme::new(r#"payment.captured = "/captured""#);
    acme.show(json!({ "captured": 0 }));
    acme.announce("changed");
    assert_eq!(acme.world.types(), ["payment.authorized"]);
}

#[test]
fn refunds_that_cannot_be_read_fail_the_lookup() {
    for status in [403, 404] {
        let list = r#"list = { path = "/payments/{id}/refunds", rows = "/rows" }"#;
        let acme = Acme::new(&format!(
            r#"refunds = {{ amount = "/amount", status = {{ done = {{ "/ok" = true }} }}, {list} }}"#
        ));
        acme.show(json!({}));
        acme.answer("/payments/p1/refunds", status, "");
        acme.announce("paid");
        assert_eq!((acme.world.told(), acme.world.signals("lookup failed")), (NOTHING.map(String::from).to_vec(), 1));
    }
}
