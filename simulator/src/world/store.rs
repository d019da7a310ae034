//! The table: `MemoryStore`, behind a network that fails.

use std::collections::BTreeMap;
use std::future::pending;

use async_trait::async_trait;
use paylatch_core::ports::{Entry, Hit, Index, Item, Key, Put, Range, Store, Unavailable};

use super::{World, seconds};
use crate::faults::Fault;

const READ_WEIGHT: u32 = 1;
const WRITE_WEIGHT: u32 = 3;

#[derive(Default)]
pub(super) struct Indexes {
    /// A copy of the due times, by which the clock can jump over sweeps that would find nothing.
    due: BTreeMap<Key, Due>,
    /// Each partition's last answer, which is what a stale index gives again.
    answers: BTreeMap<(Index, String), Vec<Hit>>,
}

struct Due {
    at_ms: u64,
    is_evidence: bool,
}

/// A running subscription is asked for as long as it runs. After a few such looks, the run need not wait for more.
pub(crate) fn is_polled_for_good(item: &Item) -> bool {
    let data = || serde_json::from_str::<serde_json::Value>(&item.data).unwrap_or_default();
    let is_in = |entry: &Option<Entry>, words: &[&str]| {
        entry.as_ref().is_some_and(|it| words.iter().any(|word| it.group.contains(word)))
    };
    is_in(&item.due, &["recheck#"])
        && is_in(&item.listed, &["#active", "#past_due", "#paused"])
        && item.data.contains("needs_polling")
        && data()["schedule"]["rechecks"].as_u64() > Some(6)
}

/// Which due items count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    /// Without the reviews of evidence, which go on for as long as a hold is open.
    Active,
    All,
}

impl World {
    pub(crate) fn next_due_ms(&self, work: Work) -> Option<u64> {
        self.with(|state| {
            let counted = state.indexes.due.values().filter(|due| work == Work::All || !due.is_evidence);
            counted.map(|due| due.at_ms).min()
        })
    }

    async fn reach_table(&self, weight: u32) -> Result<(), Unavailable> {
        self.with(|state| state.meter.store_calls += 1);
        self.depart(weight).await;
        if self.strikes(Fault::StoreHang) {
            pending::<()>().await;
        }
        if self.strikes(Fault::Throttle) {
            self.upset();
            return Err(Unavailable::new("reach the table", "throttled"));
        }
        Ok(())
    }

    async fn bring_back(&self, items: usize) {
        self.with(|state| state.meter.items_read += items as u64);
        self.come_back(READ_WEIGHT).await;
    }

    async fn write(&self, item: &Item, expected: Option<&str>) -> Result<Put, Unavailable> {
        let put = self.table.put(item, expected).await?;
        let name = || format!("{} {}", item.key.pk, item.key.sk);
        if put != Put::Done {
            self.note(|| format!("put {}: conflict", name()));
            return Ok(put);
        }
        self.note(|| match &item.due {
            Some(due) => format!("put {}: due in {} at {}", name(), due.group, seconds(due.position.at().millis())),
            None => format!("put {}", name()),
        });
        self.search_for_secrets(&item.data, name);
        // Only a notification's first write brings a new body.
        if expected.is_none() {
            self.search_for_secrets(&String::from_utf8_lossy(&item.body), name);
        }
        self.with(|state| match item.due.as_ref().filter(|_| !is_polled_for_good(item)) {
            Some(due) => {
                let due = Due { at_ms: due.position.at().millis(), is_evidence: due.group.starts_with("evidence") };
                state.indexes.due.insert(item.key.clone(), due);
            }
            None => {
                state.indexes.due.remove(&item.key);
            }
        });
        Ok(put)
    }

    /// It lacks what was written since, and still has what was moved or finished since.
    fn stale_answer(&self, range: &Range) -> Vec<Hit> {
        self.with(|state| {
            let earlier = state.indexes.answers.get(&(range.index, range.group.clone())).into_iter().flatten();
            earlier.filter(|hit| (range.from..=range.to).contains(&hit.position)).take(range.limit).cloned().collect()
        })
    }
}

#[async_trait]
impl Store for World {
    async fn scan(&self, prefix: &str, after: Option<&Key>) -> Result<(Vec<Item>, Option<Key>), Unavailable> {
        self.reach_table(READ_WEIGHT).await?;
        // DynamoDB reads, and bills, the items that it then leaves out.
        let (mut items, next) = self.table.scan("", after).await?;
        self.bring_back(items.len()).await;
        items.retain(|item| item.key.sk.starts_with(prefix));
        Ok((items, next))
    }

    async fn get(&self, key: &Key) -> Result<Option<Item>, Unavailable> {
        self.reach_table(READ_WEIGHT).await?;
        let item = self.table.get(key).await?;
        self.note(|| format!("get {} {}", key.pk, key.sk));
        self.bring_back(usize::from(item.is_some())).await;
        Ok(item)
    }

    async fn list(&self, pk: &str, prefix: &str, after: Option<&str>, limit: usize) -> Result<Vec<Item>, Unavailable> {
        self.reach_table(READ_WEIGHT).await?;
        let items = self.table.list(pk, prefix, after, limit).await?;
        self.note(|| format!("list {pk} {prefix}: {} found", items.len()));
        self.bring_back(items.len()).await;
        Ok(items)
    }

    async fn put(&self, item: &Item, expected: Option<&str>) -> Result<Put, Unavailable> {
        self.reach_table(WRITE_WEIGHT).await?;
        let mut put = self.write(item, expected).await?;
        if self.strikes(Fault::WriteRetried) {
            // Others can write during the SDK's back-off, so an applied write may be reported as a conflict.
            self.upset();
            self.clock.sleep(self.draw(20..=1000)).await;
            put = self.write(item, expected).await?;
        }
        self.come_back(WRITE_WEIGHT).await;
        if self.strikes(Fault::WriteUnanswered) {
            self.upset();
            return Err(Unavailable::new("write to the table", "the answer was lost"));
        }
        Ok(put)
    }

    async fn query(&self, range: &Range) -> Result<Vec<Hit>, Unavailable> {
        self.reach_table(READ_WEIGHT).await?;
        let hits =
            if self.strikes(Fault::StaleIndex) { self.stale_answer(range) } else { self.table.query(range).await? };
        if self.is_stormy() && !hits.is_empty() {
            self.with(|state| state.indexes.answers.insert((range.index, range.group.clone()), hits.clone()));
        }
        self.bring_back(hits.len()).await;
        Ok(hits)
    }
}
