//! Webhooks that the sandbox would never send, signed here and not by the code under test.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use paylatch_core::Timestamp;
use paylatch_sandbox::Provider;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::Sha256;

use super::Request;

/// `patch` laid over `json`, object by object. Numbers keep their spelling.
pub(crate) fn patched(json: &str, patch: &str) -> String {
    let parse = |text: &str| serde_json::from_str::<BTreeMap<String, Box<RawValue>>>(text);
    let (Ok(mut object), Ok(changes)) = (parse(json), parse(patch)) else { return patch.to_owned() };
    for (name, change) in changes {
        let new = patched(object.get(&name).map_or("null", |old| old.get()), change.get());
        object.insert(name, RawValue::from_string(new).unwrap());
    }
    serde_json::to_string(&object).unwrap()
}

fn hmac(key: &[u8], text: &str, body: &[u8]) -> Vec<u8> {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).unwrap();
    mac.update(text.as_bytes());
    mac.update(body);
    mac.finalize().into_bytes().to_vec()
}

/// Makes a request authentic for the body that it has now.
pub(crate) fn signed(provider: Provider, mut request: Request, now: Timestamp) -> Request {
    let secret = provider.secret();
    let sign = |text: String| hex::encode(hmac(secret.as_bytes(), &text, request.body()));
    let timestamped = || format!("t={},v1={}", now.seconds(), sign(format!("{}.", now.seconds())));
    let (name, value) = match provider {
        Provider::Yoobank => {
            let line = |name: &str| format!("{}\n", request.headers()[format!("x-yoobank-{name}")].to_str().unwrap());
            ("x-yoobank-signature", sign(["timestamp", "event-id", "delivery-id", "event-type"].map(line).concat()))
        }
        Provider::Hiboupay => ("x-hiboupay-signature", timestamped()),
        Provider::Stripe => ("stripe-signature", timestamped()),
        Provider::Inyo => ("authorization", format!("Basic {}", BASE64_STANDARD.encode(secret))),
        Provider::Asaas => ("asaas-access-token", secret.to_owned()),
        // Neither signs the body as a whole.
        Provider::Mercadopago | Provider::Adyen => return request,
        described => panic!("{described} is played from its examples"),
    };
    request.headers_mut().insert(name, value.parse().unwrap());
    request
}

/// A notification under this topic, whose signature covers only the id.
pub(crate) fn mercadopago_request(topic: &str, id: &str, data: Value, now: Timestamp) -> Request {
    let request_id = format!("request-{}", now.millis());
    let manifest = format!("id:{};request-id:{request_id};ts:{};", id.to_ascii_lowercase(), now.millis());
    let signature = hex::encode(hmac(Provider::Mercadopago.secret().as_bytes(), &manifest, b""));
    http::Request::post(format!("/webhooks/mercadopago?data.id={id}&type={topic}"))
        .header("x-signature", format!("ts={},v1={signature}", now.millis()))
        .header("x-request-id", request_id)
        .body(json!({ "type": topic, "data": data }).to_string().into_bytes())
        .unwrap()
}

pub(crate) fn stripe_event(id: &str, event_type: &str, object: Value) -> Value {
    let data = json!({ "object": object });
    json!({ "id": id, "type": event_type, "api_version": "2025-03-31.basil", "livemode": true, "data": data })
}

/// A successful item in euros, not yet signed, for the order `order-<payment>`.
///
/// `operation` is a modification's own reference, and is empty for the payment itself.
pub(crate) fn adyen_item(code: &str, payment: &str, operation: &str, cents: u64) -> Value {
    let (own, original) = if operation.is_empty() { (payment, None) } else { (operation, Some(payment)) };
    json!({
        "eventCode": code,
        "success": "true",
        "pspReference": own,
        "originalReference": original,
        "merchantAccountCode": "CornerShop",
        "merchantReference": format!("order-{payment}"),
        "amount": { "value": cents, "currency": "EUR" },
        "paymentMethod": "visa",
    })
}

/// The body of a request, with each item signed.
pub(crate) fn adyen_batch(items: impl IntoIterator<Item = Value>) -> Value {
    let key = hex::decode(Provider::Adyen.secret()).unwrap();
    let wrap = |mut item: Value| {
        let fields = [
            "/pspReference",
            "/originalReference",
            "/merchantAccountCode",
            "/merchantReference",
            "/amount/value",
            "/amount/currency",
            "/eventCode",
            "/success",
        ];
        let text = fields.map(|field| match item.pointer(field) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(number) => number.to_string(),
        });
        item["additionalData"]["hmacSignature"] = BASE64_STANDARD.encode(hmac(&key, &text.join(":"), b"")).into();
        json!({ "NotificationRequestItem": item })
    };
    json!({ "live": "true", "notificationItems": items.into_iter().map(wrap).collect::<Vec<_>>() })
}
