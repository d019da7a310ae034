//! The table. Keys, dedupe, leases and the outbox are built on these four calls, with no transaction.

use std::fmt;
use std::str::FromStr;

use async_trait::async_trait;
use bytes::Bytes;

use super::Unavailable;
use crate::Timestamp;
use crate::model::digest::digest;

/// A table of [`Item`]s with three sparse indexes.
#[async_trait]
pub trait Store: Send + Sync {
    /// The item, consistently.
    async fn get(&self, key: &Key) -> Result<Option<Item>, Unavailable>;

    /// Up to `limit` items of one partition whose sort keys start with `prefix` and follow `after`, in order and
    /// consistently. Fewer than `limit` means that there are no more.
    async fn list(&self, pk: &str, prefix: &str, after: Option<&str>, limit: usize) -> Result<Vec<Item>, Unavailable>;

    /// Writes the item if the stored revision is `expected` (`None`: there is no item), or is already the item's own.
    /// The second case keeps a retried call from failing against itself.
    async fn put(&self, item: &Item, expected: Option<&str>) -> Result<Put, Unavailable>;

    /// Up to `range.limit` entries of an index, which may be stale. Fewer means that there are no more.
    async fn query(&self, range: &Range) -> Result<Vec<Hit>, Unavailable>;

    /// The items whose sort keys start with `prefix` in one page of the whole table, consistently, and the key to go on
    /// after if there may be more. Only the command and the sweeper call it.
    async fn scan(&self, prefix: &str, after: Option<&Key>) -> Result<(Vec<Item>, Option<Key>), Unavailable>;
}

/// Where an item is. Both parts are short ASCII.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Key {
    /// The partition.
    pub pk: String,
    /// The place in it.
    pub sk: String,
}

impl Key {
    /// The key with these parts.
    pub fn new(pk: impl Into<String>, sk: impl Into<String>) -> Self {
        Self { pk: pk.into(), sk: sk.into() }
    }
}

/// What the table holds.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item {
    /// Where it is.
    pub key: Key,
    /// A random token that changes whenever `data` does.
    pub revision: String,
    /// The format of `data`.
    pub version: u32,
    /// JSON.
    pub data: String,
    /// A notification's exact bytes.
    pub body: Bytes,
    /// Its place in [`Index::Due`].
    pub due: Option<Entry>,
    /// Its place in [`Index::Listed`].
    pub listed: Option<Entry>,
    /// Its place in [`Index::Flagged`].
    pub flagged: Option<Entry>,
    /// The table may delete it at any time after this.
    pub expires_at: Option<Timestamp>,
}

impl Item {
    /// Its place in that index.
    pub fn entry(&self, index: Index) -> Option<&Entry> {
        match index {
            Index::Due => self.due.as_ref(),
            Index::Listed => self.listed.as_ref(),
            Index::Flagged => self.flagged.as_ref(),
        }
    }
}

// The body and the data hold personal details.
impl fmt::Debug for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Item").field("key", &self.key).field("revision", &self.revision).finish_non_exhaustive()
    }
}

/// The outcome of [`Store::put`].
#[derive(Debug, PartialEq, Eq)]
pub enum Put {
    /// It is stored.
    Done,
    /// The condition failed. This is what stood in the way, if the store says.
    Conflict(Option<Box<Item>>),
}

/// The table's indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Index {
    /// Work, by lane and due time.
    Due,
    /// Payments, by provider and status, and the time of their last change. Also their markers, by day.
    Listed,
    /// Holds and unfinished work, by the time that they began. Also what concerns one customer, subscription or invoice.
    Flagged,
}

impl Index {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Due, Self::Listed, Self::Flagged];
}

/// An item's place in an index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Entry {
    /// The index's partition.
    pub group: String,
    /// The place in it.
    pub position: Position,
}

impl Entry {
    /// That place.
    pub fn new(group: impl Into<String>, position: Position) -> Self {
        Self { group: group.into(), position }
    }
}

/// A time, and a hash of the item's key that orders equal times. Its text sorts as it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    at: Timestamp,
    tie: u64,
}

impl Position {
    /// Before every item of that time.
    pub fn first(at: Timestamp) -> Self {
        Self { at, tie: 0 }
    }

    /// After every item of that time.
    pub fn last(at: Timestamp) -> Self {
        Self { at, tie: u64::MAX }
    }

    /// The place of the item with this key.
    pub fn of(key: &Key, at: Timestamp) -> Self {
        let tie = u64::from_str_radix(&digest(&[&key.pk, &key.sk], 8), 16).unwrap_or_default();
        Self { at, tie: tie.clamp(1, u64::MAX - 1) }
    }

    /// Its time.
    pub fn at(self) -> Timestamp {
        self.at
    }

    pub(crate) fn shard(self, shards: u64) -> u64 {
        self.tie % shards
    }

    /// It goes by other bits than the shard does, or a shard's entries would all fall on the same few keys.
    pub(crate) fn spread(self, keys: u8) -> u8 {
        self.tie.to_be_bytes()[0] % keys
    }

    pub(crate) fn before(self) -> Self {
        Self { tie: self.tie.saturating_sub(1), ..self }
    }

    pub(crate) fn after(self) -> Self {
        Self { tie: self.tie.saturating_add(1), ..self }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:013}-{:016x}", self.at.millis(), self.tie)
    }
}

impl FromStr for Position {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (at, tie) = text.split_once('-').unwrap_or((text, ""));
        Ok(Self { at: Timestamp::from_millis(at.parse()?), tie: u64::from_str_radix(tie, 16)? })
    }
}

/// A stretch of one partition of an index.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Range {
    /// Which index.
    pub index: Index,
    /// Which partition.
    pub group: String,
    /// The lowest position, included.
    pub from: Position,
    /// The highest position, included. It is not below `from`.
    pub to: Position,
    /// Whether to start from the highest.
    pub descending: bool,
    /// How many entries are wanted, at least one.
    pub limit: usize,
}

impl Range {
    /// The earliest `limit` entries of a partition.
    pub fn new(index: Index, group: impl Into<String>, limit: usize) -> Self {
        let (from, to) = (Position::first(Timestamp::MIN), Position::last(Timestamp::MAX));
        Self { index, group: group.into(), from, to, descending: false, limit }
    }
}

/// An entry that a query found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Hit {
    /// Its place.
    pub position: Position,
    /// Its item.
    pub key: Key,
}

impl Hit {
    /// That entry.
    pub fn new(position: Position, key: Key) -> Self {
        Self { position, key }
    }
}
