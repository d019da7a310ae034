//! A merchant's own description, at an invented provider whose every answer the test gives.

mod authentication;
mod certificates;
mod lists;
mod lookups;
mod properties;
mod refunds;
mod refusals;
mod slips;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use http::Response;
use serde_json::{Value, json};

use crate::world::{Request, World};

const SECRET: &str = "0badc0de";
const API_KEY: &str = "marker-user:marker-key";

/// Each test lays its own tables over these.
const START: &str = r#"
amounts = "minor"

[webhook]
event = "/type"
payment_id = "/payment"
dedupe = "never"
auth = { scheme = "token", from = "header:X-Token" }

[[events]]
types = "paid"
says = "paid"

[[events]]
types = "changed"

[api]
base_url = "https://acme.test"
auth = "bearer"

[payment]
path = "/payments/{id}"
id = "/id"
amount = "/amount"
currency = "/currency"
reference = "/order"
created_at = "/created"
status = { pending = { "/state" = "new" }, paid = { "/state" = "done" } }
"#;

/// `START`, with these keys in place of its own. A table is merged, but for `auth`, and `false` removes a key.
fn description(changes: &str) -> Value {
    let json = |text: &str| serde_json::to_value(toml::from_str::<toml::Table>(text).unwrap()).unwrap();
    let mut description = json(START);
    for (name, change) in json(changes).as_object().unwrap() {
        match (&mut description[name], change) {
            (Value::Object(table), Value::Object(keys)) => table.extend(keys.clone()),
            (_, Value::Bool(false)) => drop(description.as_object_mut().unwrap().remove(name)),
            (other, _) => *other = change.clone(),
        }
    }
    description
}

struct Acme {
    world: World,
    /// By path and query, or else by path alone.
    replies: Arc<Mutex<BTreeMap<String, (u16, String)>>>,
}

impl Acme {
    fn new(changes: &str) -> Self {
        let world = World::new();
        let description = description(changes);
        world.set("accounts", json!({ "names": ["custom-acme"] }));
        world.set("custom-acme.webhook", json!({ "secrets": [SECRET], "description": description }));
        world.set("custom-acme.reconcile", json!({ "api_key": API_KEY, "description": description }));
        let replies: Arc<Mutex<BTreeMap<String, (u16, String)>>> = Arc::default();
        let shared = replies.clone();
        let api = move |request: &Request| {
            let replies = shared.lock().unwrap();
            let found = replies.get(request.uri().path_and_query()?.as_str()).or(replies.get(request.uri().path()));
            let (status, body) = found.cloned().unwrap_or((404, String::new()));
            Response::builder().status(status).body(body.into_bytes()).ok()
        };
        world.state().own_api = Some(Box::new(api));
        Self { world, replies }
    }

    fn answer(&self, path: &str, status: u16, body: impl ToString) {
        self.replies.lock().unwrap().insert(path.to_owned(), (status, body.to_string()));
    }

    /// Has the API show the payment p1 of 100.00 as paid, with these fields laid over it.
    fn show(&self, fields: Value) {
        self.answer("/payments/p1", 200, paid("p1", fields));
    }

    fn announce(&self, event_type: &str) {
        let body = json!({ "type": event_type, "payment": "p1" });
        self.world.accept(&request("", &[("x-token", SECRET)], &body.to_string()));
    }

    fn timeline(&self) -> String {
        let key = paylatch_core::PaymentKey::new("custom-acme", "p1".parse().unwrap());
        format!("{:?}", futures::executor::block_on(self.world.pipeline.payment(&key)).unwrap().timeline)
    }
}

fn paid(id: &str, fields: Value) -> Value {
    let mut payment =
        json!({ "id": id, "state": "done", "amount": 10_000, "currency": "EUR", "order": format!("for-{id}") });
    payment.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    payment
}

fn request(query: &str, headers: &[(&str, &str)], body: &str) -> Request {
    let mut request = http::Request::post(format!("/webhooks/custom/acme?{query}"));
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    request.body(body.as_bytes().to_vec()).unwrap()
}
