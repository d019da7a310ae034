//! Making findable what the first release ignored. It put those items in no index, so this reads the whole table once.

use futures::future::try_join_all;

use super::Pipeline;
use crate::Error;
use crate::ports::Item;
use crate::stored::keys;

const WRITES_AT_ONCE: usize = 20;

impl Pipeline {
    /// Lets [`Filter::ignored`](crate::Filter::ignored) find all that is ignored, and gives how many items that added.
    /// After one whole run it does nothing. It scans the table, which no function has the right to do.
    pub async fn reindex_ignored(&self) -> Result<usize, Error> {
        if self.ports.store.get(&keys::reindexed()).await?.is_some() {
            return Ok(0);
        }
        let mut added = 0;
        let mut after = None;
        loop {
            let (items, next) = self.ports.store.scan("", after.as_ref()).await?;
            for some in items.chunks(WRITES_AT_ONCE) {
                let outcomes = try_join_all(some.iter().map(|item| self.ports.list_if_ignored(item))).await?;
                added += outcomes.into_iter().filter(|is_added| *is_added).count();
            }
            after = next;
            if after.is_none() {
                break;
            }
        }
        let revision = self.ports.token();
        let mark = Item { key: keys::reindexed(), revision, version: 1, data: "{}".to_owned(), ..Item::default() };
        self.ports.store.put(&mark, None).await?;
        Ok(added)
    }
}
