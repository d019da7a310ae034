//! Rows kept on disk in the order of their keys, so that a long run needs no more memory than a short one.

use std::marker::PhantomData;

use anyhow::{Context, Result};
use rusqlite::{Connection, OptionalExtension};
use serde::de::DeserializeOwned;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

const FULL: &str = "could not write a temporary file: make room, or set TMPDIR";
const ROWS_AT_ONCE: usize = 500;

pub(crate) struct Spool<T> {
    database: Connection,
    rows: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Spool<T> {
    /// With an empty name, SQLite makes a private file that goes when the process does.
    pub(crate) fn new() -> Result<Self> {
        let database = Connection::open("").context(FULL)?;
        database
            .execute_batch("PRAGMA journal_mode = OFF; CREATE TABLE rows (key TEXT PRIMARY KEY, row BLOB); BEGIN")?;
        Ok(Self { database, rows: PhantomData })
    }

    /// It replaces the row that had this key.
    pub(crate) fn put(&self, key: &str, row: &T) -> Result<()> {
        let mut put = self.database.prepare_cached("INSERT OR REPLACE INTO rows VALUES (?1, ?2)")?;
        put.execute((key, serde_json::to_vec(row)?)).map(drop).context(FULL)
    }

    pub(crate) fn get(&self, key: &str) -> Result<Option<T>> {
        let mut get = self.database.prepare_cached("SELECT row FROM rows WHERE key = ?1")?;
        let row: Option<Vec<u8>> = get.query_row([key], |found| found.get(0)).optional()?;
        Ok(row.map(|row| serde_json::from_slice(&row)).transpose()?)
    }

    pub(crate) fn rows(&self) -> Rows<'_, T> {
        Rows { spool: self, after: String::new(), page: Vec::new().into_iter() }
    }

    fn page(&self, after: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let mut page =
            self.database.prepare_cached("SELECT key, row FROM rows WHERE key > ?1 ORDER BY key LIMIT ?2")?;
        let rows = page.query_map((after, ROWS_AT_ONCE), |found| Ok((found.get(0)?, found.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

/// As the list of its rows, which is never all in memory.
impl<T: Serialize + DeserializeOwned> Serialize for Spool<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for row in self.rows() {
            list.serialize_element(&row.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}

pub(crate) struct Rows<'a, T> {
    spool: &'a Spool<T>,
    after: String,
    page: std::vec::IntoIter<(String, Vec<u8>)>,
}

impl<T: Serialize + DeserializeOwned> Rows<'_, T> {
    fn read(&mut self) -> Result<Option<T>> {
        if self.page.len() == 0 {
            self.page = self.spool.page(&self.after)?.into_iter();
        }
        let Some((key, row)) = self.page.next() else { return Ok(None) };
        self.after = key;
        Ok(Some(serde_json::from_slice(&row)?))
    }
}

impl<T: Serialize + DeserializeOwned> Iterator for Rows<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        self.read().transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_once_and_in_order_across_pages() {
        let spool = Spool::new().unwrap();
        for number in (0..1200).rev().chain([7]) {
            spool.put(&format!("{number:04}"), &number).unwrap();
        }
        assert_eq!(spool.rows().collect::<Result<Vec<u32>>>().unwrap(), (0..1200).collect::<Vec<_>>());
        assert_eq!((spool.get("0007").unwrap(), spool.get("7").unwrap()), (Some(7), None));
    }
}
