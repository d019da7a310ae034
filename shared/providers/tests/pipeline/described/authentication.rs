//! Each way to authenticate, and what a receiver makes of a body. The signatures are made with `ring`.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::{digest, hmac};
use serde_json::json;

use super::{Acme, SECRET, request};
use crate::world::{MINUTE, PutFault};

const BODY: &str = r#"{"type":"paid","payment":"p1","total":10.50}"#;

fn with_auth(auth: &str) -> Acme {
    let acme = Acme::new(&format!("[webhook]\nauth = {auth}"));
    acme.show(json!({}));
    acme
}

fn mac(algorithm: hmac::Algorithm, key: &[u8], message: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(algorithm, key), message.as_bytes()).as_ref().to_vec()
}

#[test]
fn a_token_may_be_in_a_header_or_the_url_and_is_never_stored() {
    let bearer = format!("Bearer {SECRET}");
    let basic = format!("Basic {}", BASE64_STANDARD.encode(SECRET));
    let cases = [
        (r#"{ scheme = "token", from = "header:Authorization", prefix = "Bearer " }"#, "", bearer.as_str()),
        (r#"{ scheme = "basic", from = "header:Authorization" }"#, "", &basic),
        (r#"{ scheme = "token", from = "query:key" }"#, "a=1&key=0badc0de", "none"),
    ];
    for (auth, query, header) in cases {
        let acme = with_auth(auth);
        assert_eq!(acme.world.post(&request("key=0badc0d", &[("authorization", "Bearer ")], BODY)), 401, "{auth}");
        acme.world.accept(&request(query, &[("authorization", header)], BODY));
        assert_eq!(acme.world.told(), ["payment.paid 100"], "{auth}");
        assert!(!acme.world.stored_text().contains(SECRET));
    }
}

#[test]
fn every_hash_and_encoding_is_checked() {
    let hashes =
        [("sha1", hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY), ("sha256", hmac::HMAC_SHA256), ("sha512", hmac::HMAC_SHA512)];
    for (hash, algorithm) in hashes {
        let keyed = mac(algorithm, SECRET.as_bytes(), BODY);
        let plain =
            digest::digest(algorithm.digest_algorithm(), format!("{BODY}{SECRET}").as_bytes()).as_ref().to_vec();
        for (scheme, signs, signature) in
            [(format!("hmac-{hash}"), "{body}", keyed), (hash.to_owned(), "{body}{secret}", plain)]
        {
            for (encoding, text) in
                [("hex", hex::encode_upper(&signature)), ("base64", BASE64_STANDARD.encode(&signature))]
            {
                let keys = format!(r#"scheme = "{scheme}", signs = "{signs}", encoding = "{encoding}""#);
                let acme = with_auth(&format!(r#"{{ {keys}, from = "header:X-Sig", prefix = "sig=" }}"#));
                let header = format!("sig={text}");
                assert_eq!(acme.world.post(&request("", &[("x-sig", &header)], BODY)), 200, "{keys}");
                assert_eq!(acme.world.post(&request("", &[("x-sig", &header)], &format!("{BODY} "))), 401, "{keys}");
            }
        }
    }
}

#[test]
fn a_signed_time_has_to_be_fresh() {
    let acme = with_auth(
        r#"{ scheme = "hmac-sha256", from = "header:X-Sig", prefix = "h1=", signs = "{timestamp}:{header:X-Id}:{body}",
        encoding = "hex", secret_encoding = "hex", timestamp = "header:X-Sig", timestamp_prefix = "ts=", tolerance_seconds = 60 }"#,
    );
    let post = |signed_at: i64, stated_at: i64| {
        let signature = mac(hmac::HMAC_SHA256, &hex::decode(SECRET).unwrap(), &format!("{signed_at}:d1:{BODY}"));
        let header = format!("ts={stated_at};h1={};h1={}", "00".repeat(32), hex::encode(signature));
        acme.world.post(&request("", &[("x-sig", &header), ("x-id", "d1")], BODY))
    };
    let now = acme.world.now().seconds();
    assert_eq!([post(now - 60, now - 60), post(now - 61, now - 61), post(now - 61, now)], [200, 401, 401]);
    assert_eq!(post(now * 1000, now * 1000), 200, "in milliseconds");
}

#[test]
fn a_signature_in_the_body_covers_fields_as_they_are_spelt() {
    let acme = with_auth(
        r#"{ scheme = "sha512", from = "/sign", signs = "{/payment}|{/total}|{/none}|{secret}", encoding = "hex" }"#,
    );
    let signature = hex::encode(digest::digest(&digest::SHA512, format!("p1|10.50||{SECRET}").as_bytes()));
    let signed = BODY.replace('}', &format!(r#","sign":"{signature}"}}"#));
    assert_eq!(acme.world.post(&request("", &[], &signed.replace("10.50", "10.5"))), 401);
    acme.world.accept(&request("", &[], &signed));
    assert_eq!(acme.world.told(), ["payment.paid 100"]);
}

#[test]
fn a_form_may_name_its_event_in_a_header_and_its_payment_in_the_url() {
    let acme =
        Acme::new(r#"webhook = { format = "form", event = "header:X-Event", payment_id = ["/data[id]", "query:id"] }"#);
    acme.show(json!({}));
    acme.answer("/payments/p%2F2", 200, super::paid("p/2", json!({})));
    let headers = [("x-token", SECRET), ("x-event", "paid")];
    acme.world.accept(&request("id=p1", &headers, "a=1"));
    acme.world.accept(&request("", &headers, "data%5Bid%5D=p%2F2"));
    assert_eq!(acme.world.types(), ["payment.paid"; 2]);
}

#[test]
fn a_repeat_is_told_by_fields_by_the_body_or_never() {
    for (dedupe, duplicates) in
        [(r#""/type""#, 2), (r#"["/payment", "/type"]"#, 1), (r#""body""#, 1), (r#""never""#, 0), (r#""/absent""#, 0)]
    {
        let acme = Acme::new(&format!("webhook.dedupe = {dedupe}"));
        for body in [BODY, BODY, &format!("{BODY} ")] {
            assert_eq!(acme.world.post(&request("", &[("x-token", SECRET)], body)), 200);
        }
        assert_eq!(acme.world.signals("duplicate"), duplicates, "{dedupe}");
    }
}

#[test]
fn the_provider_gets_the_answers_that_it_goes_by() {
    let acme = Acme::new(r#"webhook = { answer = "success", retry_status = 500 }"#);
    let answer = || {
        let answer = futures::executor::block_on(
            acme.world.receive(&request("", &[("x-token", SECRET)], BODY), acme.world.now()),
        );
        (answer.status, answer.body)
    };
    acme.world.state().put_fault = Some((1, PutFault::NotApplied));
    assert_eq!(answer().0, 500);
    assert_eq!(answer(), (200, "success"));
}

#[test]
fn an_authentic_body_that_no_rule_can_read_is_held() {
    let acme = Acme::new(r#"events = [{ types = "paid", when = { "/mode" = "sale" }, says = "paid" }]"#);
    for body in
        ["<xml/>", r#"{"payment":"p2"}"#, r#"{"type":"paid","mode":"sale"}"#, r#"{"type":"paid","payment":"p3"}"#]
    {
        acme.world.accept(&request("", &[("x-token", SECRET)], body));
    }
    acme.world.run_for(MINUTE);
    let reasons: Vec<_> = acme.world.held().iter().map(|it| it.hold.as_ref().unwrap().reason.code()).collect();
    assert_eq!(reasons, ["unreadable"; 4]);
}

#[test]
fn with_no_lookup_a_signed_webhook_moves_money_by_itself() {
    let acme = Acme::new(
        r#"
        amounts = "major"
        api = false
        payment = false
        webhook.auth = { scheme = "hmac-sha256", from = "header:X-Sig", signs = "{body}", encoding = "hex" }
        events = [{ types = "paid", says = "paid", amount = "/total", currency = "fixed:EUR" }]
        "#,
    );
    for body in [BODY, r#"{"type":"paid","payment":"p2"}"#] {
        let signature = hex::encode(mac(hmac::HMAC_SHA256, SECRET.as_bytes(), body));
        acme.world.accept(&request("", &[("x-sig", &signature)], body));
    }
    assert_eq!(acme.world.told(), ["payment.paid 10.5", "payment.held unreadable"]);
    assert_eq!(acme.world.effect("payment.paid")["confirmed_by"], "webhook");
}
