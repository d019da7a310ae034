//! Small values that functions leave for each other in the table, and that expire. No payment depends on one.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::model::to_json;
use crate::ports::{Host, Item, Put, Store};
use crate::stored::{FORMAT, ROUNDS_MAX, keys};

/// Values by name. Only a hash of each name is stored, so a name may be a secret.
#[derive(Clone)]
pub struct Memos {
    store: Arc<dyn Store>,
    host: Arc<dyn Host>,
}

impl Memos {
    /// Those of this table.
    pub fn new(store: Arc<dyn Store>, host: Arc<dyn Host>) -> Self {
        Self { store, host }
    }

    /// `None` once it has expired, though the table keeps it for longer, and if another release gave it another form.
    pub async fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let item = self.store.get(&keys::memo(name)).await?.filter(|item| self.is_live(item));
        Ok(item.and_then(|item| serde_json::from_str(&item.data).ok()))
    }

    /// Stores the value unless the name has one, and gives whether it did. Of several callers, one succeeds.
    pub async fn add(&self, name: &str, value: &(impl Serialize + Sync), life: Duration) -> Result<bool, Error> {
        let present = self.store.get(&keys::memo(name)).await?;
        if present.as_ref().is_some_and(|item| self.is_live(item)) {
            return Ok(false);
        }
        self.replace(present, name, to_json(value), life).await
    }

    /// Stores the value, whatever the name had.
    pub async fn set(&self, name: &str, value: &(impl Serialize + Sync), life: Duration) -> Result<(), Error> {
        for _ in 0..ROUNDS_MAX {
            let present = self.store.get(&keys::memo(name)).await?;
            if self.replace(present, name, to_json(value), life).await? {
                return Ok(());
            }
        }
        Err(Error::Contended)
    }

    /// No function may delete an item, so it is emptied.
    pub async fn remove(&self, name: &str) -> Result<(), Error> {
        // A stranger who makes up a session to sign out of must not get an item written.
        let is_live = self.store.get(&keys::memo(name)).await?.is_some_and(|item| self.is_live(&item));
        if is_live { self.set(name, &(), Duration::ZERO).await } else { Ok(()) }
    }

    fn is_live(&self, item: &Item) -> bool {
        item.data != "null" && item.expires_at.is_some_and(|at| self.host.now() < at)
    }

    async fn replace(&self, present: Option<Item>, name: &str, data: String, life: Duration) -> Result<bool, Error> {
        let item = Item {
            key: keys::memo(name),
            revision: format!("{:016x}", self.host.random()),
            version: FORMAT,
            data,
            expires_at: Some(self.host.now() + life),
            ..Item::default()
        };
        Ok(self.store.put(&item, present.as_ref().map(|it| it.revision.as_str())).await? == Put::Done)
    }
}
