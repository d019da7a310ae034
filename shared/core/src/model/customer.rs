//! Which buyers a webhook's body is about, whatever its type. Most types are never read for anything else.

use std::collections::BTreeSet;

use serde_json::Value;

/// The names under which providers give a buyer's id, or an object that has it as its `id`.
const FIELDS: [&str; 8] =
    ["customer", "customer_id", "customerId", "customer_code", "payer", "payer_id", "shopperReference", "customerCode"];
const CUSTOMERS_MAX: usize = 4;

pub(crate) fn customers_in(body: &[u8]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    collect(&serde_json::from_slice(body).unwrap_or_default(), &mut found);
    found
}

fn collect(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, found)),
        Value::Object(fields) => {
            let itself = (value["object"] == "customer").then_some(value);
            let room = CUSTOMERS_MAX.saturating_sub(found.len());
            found.extend(FIELDS.iter().filter_map(|name| fields.get(*name)).chain(itself).filter_map(id_of).take(room));
            fields.values().for_each(|inner| collect(inner, found));
        }
        _ => {}
    }
}

fn id_of(customer: &Value) -> Option<String> {
    match customer.get("id").unwrap_or(customer) {
        Value::String(id) if !id.is_empty() => Some(id.clone()),
        Value::Number(id) => Some(id.to_string()),
        _ => None,
    }
}
