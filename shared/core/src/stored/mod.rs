//! Records as items of the table: their keys, which index each is in, and how they are read and written.

pub(crate) mod keys;
pub(crate) mod lanes;
pub(crate) mod markers;
mod pointer;
mod records;
pub(crate) mod upgrade;

pub(crate) use pointer::{BadPointer, Pointer};
pub(crate) use records::Archived;

use crate::Error;
use crate::model::to_json;
use crate::ports::{Item, Key, Ports, Put};

/// The format that this release writes, and the latest that it reads.
pub(crate) const FORMAT: u32 = 3;
/// Rounds of "read, change, write on condition" before giving up. Each lost round is another writer's progress.
pub(crate) const ROUNDS_MAX: usize = 24;

/// Something that is one item.
pub(crate) trait Record: serde::Serialize + serde::de::DeserializeOwned {
    fn key(&self) -> Key;

    /// `item` also has whatever `place` put outside the JSON.
    fn read(item: &Item) -> serde_json::Result<Self> {
        serde_json::from_str(&item.data)
    }

    /// Sets the item's body, indexes and expiry, which all follow from the record.
    fn place(&self, _item: &mut Item) {}
}

/// A record, and the revision that it was read at. `None`: there is no such item yet.
#[derive(Clone, Debug)]
pub(crate) struct Row<T> {
    pub(crate) record: T,
    pub(crate) revision: Option<String>,
}

impl<T: Record> Row<T> {
    pub(crate) fn new(record: T) -> Self {
        Self { record, revision: None }
    }

    pub(crate) fn decode(item: &Item) -> Result<Self, Error> {
        if item.version > FORMAT {
            return Err(Error::NewerFormat(item.version));
        }
        Ok(Self { record: T::read(item).map_err(|_| damaged(item))?, revision: Some(item.revision.clone()) })
    }
}

fn damaged(item: &Item) -> Error {
    Error::Damaged(format!("{} {}", item.key.pk, item.key.sk))
}

pub(crate) fn encode(record: &impl Record, revision: String) -> Item {
    let data = to_json(record);
    let mut item = Item { key: record.key(), revision, version: FORMAT, data, ..Item::default() };
    record.place(&mut item);
    item
}

impl Ports {
    pub(crate) fn token(&self) -> String {
        format!("{:016x}", self.host.random())
    }

    pub(crate) async fn load<T: Record>(&self, key: &Key) -> Result<Option<Row<T>>, Error> {
        self.store.get(key).await?.as_ref().map(Row::decode).transpose()
    }

    /// Writes the row unless someone else has since it was read. `false` always means reload.
    pub(crate) async fn save<T: Record>(&self, row: &mut Row<T>) -> Result<bool, Error> {
        let item = encode(&row.record, self.token());
        let done = self.store.put(&item, row.revision.as_deref()).await? == Put::Done;
        if done {
            row.revision = Some(item.revision);
        }
        Ok(done)
    }

    /// Writes a record whatever is stored. On a conflict, another worker has just stored the same.
    pub(crate) async fn overwrite<T: Record>(&self, record: T) -> Result<(), Error> {
        let revision = self.store.get(&record.key()).await?.map(|item| item.revision);
        self.save(&mut Row { record, revision }).await.map(drop)
    }

    /// Applies `change` to the stored record, or to `absent`, until a write goes through or nothing changes.
    pub(crate) async fn update<T: Record + Clone + PartialEq, R>(
        &self,
        key: &Key,
        absent: impl Fn() -> Result<T, Error>,
        change: impl Fn(&mut T) -> Result<R, Error>,
    ) -> Result<(T, R), Error> {
        for _ in 0..ROUNDS_MAX {
            let mut row = match self.load(key).await? {
                Some(row) => row,
                None => Row::new(absent()?),
            };
            let before = row.record.clone();
            let outcome = change(&mut row.record)?;
            if row.record == before || self.save(&mut row).await? {
                return Ok((row.record, outcome));
            }
        }
        Err(Error::Contended)
    }
}
