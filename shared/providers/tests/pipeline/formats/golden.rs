//! The golden files: what a story left in the table and the queue, and what the API showed of it.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use futures::executor::block_on;
use paylatch_core::ports::{Entry, Item, Key, Put, Store};
use paylatch_core::{PaymentKey, PaymentView, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::world::World;

/// An item without its revision, which is random.
#[derive(Serialize, Deserialize)]
struct GoldenItem {
    pk: String,
    sk: String,
    v: u32,
    due: Option<(String, String)>,
    listed: Option<(String, String)>,
    flagged: Option<(String, String)>,
    expires_at: Option<Timestamp>,
    data: Box<RawValue>,
    body: String,
}

impl GoldenItem {
    fn of(item: Item) -> Self {
        let [due, listed, flagged] =
            [item.due, item.listed, item.flagged].map(|entry| entry.map(|it| (it.group, it.position.to_string())));
        let (data, body) = (RawValue::from_string(item.data).unwrap(), String::from_utf8(item.body.to_vec()).unwrap());
        let (pk, sk) = (item.key.pk, item.key.sk);
        Self { pk, sk, v: item.version, due, listed, flagged, expires_at: item.expires_at, data, body }
    }

    fn into_item(self) -> Item {
        let entry = |(group, position): (String, String)| Entry::new(group, position.parse().unwrap());
        let mut item = Item::default();
        (item.key, item.revision, item.version) = (Key::new(self.pk, self.sk), "golden".to_owned(), self.v);
        (item.data, item.body, item.expires_at) = (self.data.get().to_owned(), self.body.into(), self.expires_at);
        (item.due, item.listed, item.flagged) = (self.due.map(entry), self.listed.map(entry), self.flagged.map(entry));
        item
    }
}

/// The ids under which the table has a payment, a payout or a card check.
pub(super) fn payment_keys(world: &World) -> BTreeSet<PaymentKey> {
    let payments = world.table().items().into_iter().filter(|item| item.key.sk.starts_with("p#"));
    payments.map(|item| serde_json::from_str(&item.data).unwrap()).collect()
}

pub(super) fn views(world: &World) -> Vec<PaymentView> {
    payment_keys(world).iter().filter_map(|key| block_on(world.pipeline.payment(key)).ok()).collect()
}

/// Each file's name and lines.
pub(super) fn files(world: &World) -> [(&'static str, Vec<String>); 4] {
    // What is known of a service's health lasts for minutes.
    let lasting = world.table().items().into_iter().filter(|item| !item.key.pk.starts_with("health#"));
    let items = lasting.map(|item| serde_json::to_string(&GoldenItem::of(item)).unwrap());
    let messages: BTreeSet<String> = world.state().sent.iter().map(|message| message.body.clone()).collect();
    let views = views(world);
    let unsent = views.iter().flat_map(|view| &view.effects).filter(|effect| effect.state.code() == "pending");
    [
        ("items.jsonl", items.collect()),
        ("messages.jsonl", messages.into_iter().collect()),
        ("pending-effects.jsonl", unsent.map(|effect| effect.effect.to_json()).collect()),
        ("payments.jsonl", views.iter().map(|view| serde_json::to_string(view).unwrap()).collect()),
    ]
}

fn path(format: u32, name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("tests/pipeline/golden/format-{format}/{name}"))
}

pub(super) fn read(format: u32, name: &str) -> Vec<String> {
    let text = fs::read_to_string(path(format, name)).unwrap_or_else(|error| panic!("{name}: {error}"));
    text.lines().map(str::to_owned).collect()
}

pub(super) fn write(format: u32, world: &World) {
    fs::create_dir_all(path(format, "")).unwrap();
    for (name, lines) in files(world) {
        fs::write(path(format, name), lines.join("\n") + "\n").unwrap();
    }
}

pub(super) fn restore(format: u32, world: &World) {
    for line in read(format, "items.jsonl") {
        let item = serde_json::from_str::<GoldenItem>(&line).unwrap().into_item();
        assert_eq!(block_on(world.table().put(&item, None)).unwrap(), Put::Done);
    }
}

#[track_caller]
pub(super) fn assert_stored_as(format: u32, world: &World) {
    for (name, lines) in files(world).into_iter().filter(|(name, _)| *name != "payments.jsonl") {
        let golden = read(format, name);
        for (number, (line, golden)) in lines.iter().zip(&golden).enumerate() {
            assert_eq!(line, golden, "{name}, line {}", number + 1);
        }
        assert_eq!(lines.len(), golden.len(), "{name}");
    }
}

#[track_caller]
pub(super) fn assert_shown_as(format: u32, world: &World) {
    let (views, golden) = (views(world), read(format, "payments.jsonl"));
    assert_eq!(views.len(), golden.len());
    for (view, golden) in views.iter().zip(&golden) {
        let view = serde_json::to_value(view).unwrap();
        assert!(includes(&view, &serde_json::from_str::<Value>(golden).unwrap()), "{view}\nis not\n{golden}");
    }
}

/// Whether `actual` has all that `golden` has. Public JSON may gain fields.
fn includes(actual: &Value, golden: &Value) -> bool {
    match (actual, golden) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, it)| includes(&actual[name], it)),
        (Value::Array(items), Value::Array(golden)) => {
            items.len() == golden.len() && items.iter().zip(golden).all(|(item, golden)| includes(item, golden))
        }
        _ => actual == golden,
    }
}
