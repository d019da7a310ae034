//! A wrong setting is named, never quoted, and loses no work.

use futures::executor::block_on;
use paylatch_core::settings::{Role, Section, section_names, validate};
use paylatch_providers::ALL;
use paylatch_sandbox::Provider::{Stripe, Yoobank};
use serde_json::{Value, json};

use crate::world::{MINUTE, World};

const MARKER: &str = "s3cret!";

fn problem(section: &str, json: &str) -> String {
    let error = validate(&Section::new(section, Some(json)), ALL).expect_err(json);
    assert!(!format!("{error} {error:?}").contains("s3cret"), "{section}: {error}");
    error.to_string()
}

#[test]
fn an_unknown_key_is_named_in_every_section() {
    for section in section_names(ALL, &Default::default()) {
        let problem = problem(&section, &json!({ "misspelt": MARKER }).to_string());
        assert!(problem.contains(&section) && problem.contains("misspelt"), "{problem}");
    }
}

#[test]
fn a_wrong_value_is_reported_by_its_key() {
    let cases: [(&str, &str, Value); 21] = [
        ("stripe.webhook", "secrets", json!(MARKER)),
        ("stripe.webhook", "secrets", json!([{ "s": MARKER }])),
        ("stripe.webhook", "tolerance_seconds", json!(MARKER)),
        ("adyen.webhook", "secrets", json!([MARKER])),
        ("adyen.reconcile", "capture", json!(MARKER)),
        ("adyen.reconcile", "capture", json!("x, expected s3cret")),
        ("stripe.reconcile", "api_key", json!("s3cret\nand more")),
        ("stripe.reconcile", "base_url", json!("http://s3cret.example")),
        ("stripe.reconcile", "lookups_per_minute", json!(MARKER)),
        ("stripe.reconcile", "lookups_per_minute", json!(0)),
        ("stripe.reconcile", "trust_webhook", json!([MARKER])),
        ("mercadopago.reconcile", "trust_webhook", json!(true)),
        ("inyo.reconcile", "client_secret", json!(MARKER)),
        ("yoobank.reconcile", "url", json!("https://api.example/pay-ins?key=s3cret")),
        ("yoobank.reconcile", "url", json!("https://{id}.example/s3cret")),
        ("yoobank.reconcile", "fields", json!({ "status": MARKER })),
        ("effects", "url", json!("https://shop:s3cret@shop.example/")),
        ("api", "tokens", json!(MARKER)),
        ("orders", "required", json!(MARKER)),
        ("timing", "retry", json!([])),
        ("timing", "hold_after", json!(MARKER)),
    ];
    for (section, key, value) in cases {
        let problem = problem(section, &json!({ key: value }).to_string());
        assert!(problem.contains(&format!("{section}.{key}")), "{problem}");
    }
}

#[test]
fn a_section_that_is_no_json_object_is_named() {
    for json in [MARKER, r#""s3cret""#, r#"[["s3cret"]]"#, r#"{"secrets":["s3cret"]} and more"#] {
        assert!(problem("stripe.webhook", json).contains("stripe.webhook"));
    }
}

#[test]
fn a_broken_section_delays_only_the_work_that_needs_it() {
    for (section, yoobank_goes_on) in [("stripe.reconcile", true), ("orders", false), ("effects", false)] {
        let world = World::new();
        world.set(section, json!({ "misspelt": MARKER }));
        world.announce(&world.paid(Stripe).1);
        world.announce(&world.paid(Yoobank).1);
        world.run_for(5 * MINUTE);
        assert_eq!(world.effects().len(), usize::from(yoobank_goes_on), "{section}");
        assert!(world.log().contains("misspelt") && !world.log().contains(MARKER), "{section}");

        world.reset_settings();
        world.run_for(5 * MINUTE);
        assert_eq!(world.types(), ["payment.paid"; 2], "{section}");
    }
}

#[test]
fn a_token_has_its_role_and_with_none_set_nothing_has_one() {
    let world = World::new();
    let roles = || {
        let settings = block_on(world.pipeline.api_settings()).unwrap();
        ["shop", "operator", "sho", ""].map(|token| settings.role(token))
    };
    assert_eq!(roles(), [None; 4]);

    world.set("api", json!({ "tokens": ["shop", ""], "operator_tokens": ["operator"] }));
    assert_eq!(roles(), [Some(Role::Shop), Some(Role::Operator), None, None]);
}
