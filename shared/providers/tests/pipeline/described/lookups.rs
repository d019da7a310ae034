//! Calling a described API, and reading what it says.

use serde_json::json;

use super::{Acme, paid};
use crate::world::{HOUR, MINUTE, NOTHING};

const REFUNDS: &str = r#"
[refunds]
list = { path = "/refunds?payment={/id}", rows = "/rows", paging = { by = "page", parameter = "page", pages = "/pages" } }
only = { "/payment" = "{id}" }
id = "/id"
amount = "/amount"
status = { done = { "/state" = "done" }, pending = { "/state" = "new" }, failed = { "/state" = "failed" } }
"#;

#[test]
fn the_key_goes_where_the_description_says() {
    let cases = [
        (r#"auth = "bearer""#, "authorization: Bearer marker-user:marker-key"),
        (r#"auth = "basic""#, "authorization: Basic bWFya2VyLXVzZXI6bWFya2VyLWtleQ=="),
        (r#"auth = "header", auth_name = "X-Key", auth_prefix = "Key ""#, "x-key: Key marker-user:marker-key"),
        (r#"auth = "query", auth_name = "key""#, "?key=marker-user%3Amarker-key"),
    ];
    for (keys, expected) in cases {
        let acme = Acme::new(&format!("api = {{ {keys} }}"));
        acme.show(json!({}));
        acme.announce("paid");
        let call = acme.world.state().requests[0].clone();
        let headers = call.headers().iter().map(|(name, value)| format!("{name}: {}\n", value.to_str().unwrap()));
        assert!((headers.collect::<String>() + &call.uri().to_string()).contains(expected), "{keys}");
        assert!(!(acme.world.stored_text() + &acme.world.log()).contains("marker-key"));
    }
}

#[test]
fn an_oauth_token_is_kept_until_it_expires_or_is_refused() {
    let acme =
        Acme::new(r#"api = { auth = "oauth", token_url = "https://login.acme.test/token", scope = "read all" }"#);
    let tokens = || acme.world.lookups().iter().filter(|path| *path == "/token").count();
    acme.answer("/token", 200, json!({ "access_token": "t1", "expires_in": 3600 }));
    acme.show(json!({}));
    acme.announce("paid");
    acme.announce("paid");
    assert_eq!((tokens(), acme.world.types().len()), (1, 1));
    assert_eq!(acme.world.state().requests[0].body(), b"grant_type=client_credentials&scope=read+all");
    assert_eq!(acme.world.state().requests[1].headers()["authorization"], "Bearer t1");

    acme.world.skip(HOUR);
    acme.announce("paid");
    assert_eq!(tokens(), 2);
    acme.answer("/payments/p1", 401, "");
    acme.announce("paid");
    assert_eq!(tokens(), 3);
}

#[test]
fn an_error_inside_a_200_is_a_failed_lookup() {
    let acme = Acme::new(r#"api = { fails_when = { "/ok" = false }, not_found_when = { "/error" = "no such *" } }"#);
    acme.show(json!({ "ok": false }));
    acme.announce("paid");
    acme.answer("/payments/p1", 400, json!({ "error": "no such thing" }));
    acme.world.run_for(MINUTE);
    assert_eq!(acme.world.types(), NOTHING);
    assert!(acme.timeline().contains("says that the call failed") && acme.timeline().contains("does not know"));
    acme.show(json!({ "ok": true }));
    acme.world.run_for(10 * MINUTE);
    assert_eq!(acme.world.types(), ["payment.paid"]);
}

#[test]
fn amounts_follow_the_units_and_the_currency() {
    let cases = [
        ("", r#"5000, "currency": "jpy""#, "5000"),
        ("", r#""12345", "currency": "KWD""#, "12.345"),
        ("", r#"1050.0, "currency": "EUR""#, "10.50"),
        ("decimals = { JPY = 2 }", r#"5000, "currency": "JPY""#, "50.00"),
        (r#"amounts = "major""#, r#"123456789012345.67, "currency": "EUR""#, "123456789012345.67"),
    ];
    for (changes, fields, expected) in cases {
        let acme = Acme::new(changes);
        acme.answer("/payments/p1", 200, format!(r#"{{"id": "p1", "state": "done", "amount": {fields}}}"#));
        acme.announce("paid");
        assert_eq!(acme.world.effect("payment.paid")["amount"], expected);
    }
}

#[test]
fn what_the_description_did_not_foresee_is_held() {
    let ambiguous = r#"payment.status = { paid = { "/state" = "done" }, failed = { "/error" = "*" } }"#;
    let cases = [
        ("", json!({ "state": "frozen" })),
        (ambiguous, json!({ "error": { "code": 5 } })),
        ("", json!({ "currency": "BTC" })),
        ("", json!({ "amount": 10.5 })),
        ("", json!({ "amount": null })),
        ("", json!({ "id": "P1" })),
    ];
    for (changes, fields) in cases {
        let acme = Acme::new(changes);
        acme.show(fields.clone());
        acme.announce("changed");
        acme.world.outwait();
        assert_eq!(acme.world.types(), ["payment.held"], "{fields}");
    }
}

#[test]
fn refunds_are_summed_over_pages_and_only_this_payments_finished_ones_count() {
    let acme = Acme::new(REFUNDS);
    let refund = |id, payment, state, amount| json!({ "id": id, "payment": payment, "state": state, "amount": amount });
    let first = [refund(1, "p1", "done", 1000), refund(2, "p2", "done", 2000), refund(3, "p1", "new", 4000)];
    for page in ["", "&page=1"] {
        acme.answer(&format!("/refunds?payment=p1{page}"), 200, json!({ "rows": first, "pages": 2 }));
    }
    let second = |state| json!({ "rows": [refund(1, "p1", "done", 1000), refund(4, "p1", state, 500)], "pages": 2 });
    acme.answer("/refunds?payment=p1&page=2", 200, second("done"));
    acme.show(json!({}));
    acme.announce("paid");
    assert_eq!(acme.world.told(), ["payment.paid 100", "payment.refunded 15"]);

    acme.answer("/refunds?payment=p1&page=2", 200, second("failed"));
    acme.announce("changed");
    acme.world.run_for(10 * MINUTE);
    assert_eq!(acme.world.told()[2..], ["payment.refund_failed 5"]);
}

#[test]
fn a_payment_is_not_told_while_the_list_of_its_refunds_fails() {
    let acme = Acme::new(REFUNDS);
    acme.answer("/refunds", 500, "");
    acme.show(json!({}));
    acme.announce("paid");
    assert_eq!(acme.world.types(), NOTHING);
}

#[test]
fn a_star_in_the_providers_data_matches_only_itself() {
    let acme = Acme::new(&REFUNDS.replace(r#""{id}""#, r#""{payment:/order}""#));
    acme.answer(
        "/refunds",
        200,
        json!({ "rows": [{ "id": 1, "payment": "other", "state": "done", "amount": 1 }], "pages": 1 }),
    );
    acme.answer("/payments/p1", 200, paid("p1", json!({ "order": "*" })));
    acme.announce("paid");
    assert_eq!(acme.world.types(), ["payment.paid"]);
}

#[test]
fn a_dispute_of_another_payment_is_not_told() {
    let acme = Acme::new(
        r#"
        events = [{ types = "disputed", says = "dispute", id = "fixed:d1" }]
        [disputes]
        each = { path = "/disputes/{each}" }
        only = { "/payment" = "{id}" }
        id = "/id"
        status = { open = { "/state" = "open" } }
        "#,
    );
    acme.show(json!({}));
    acme.answer("/disputes/d1", 200, json!({ "id": "d1", "payment": "p2", "state": "open" }));
    acme.announce("disputed");
    acme.world.outwait();
    assert_eq!(acme.world.told(), ["payment.paid 100", "payment.held unconfirmed"]);
}
