//! Indexing what earlier releases stored: one walk through the table, a part with each sweep.
//!
//! Each step can be repeated, and the place is stored after it. Readers go on scanning the table until the walk has
//! ended.

use std::time::Duration;

use futures::future::try_join_all;

use super::{Pipeline, RESERVE};
use crate::model::index::Migration;
use crate::model::notification::Notification;
use crate::model::payment::Payment;
use crate::ports::{Item, Key};
use crate::stored::{Record, Row, keys};
use crate::{Error, Timestamp};

/// Few, so that the payments of the day keep most of the table's capacity.
const ITEMS_AT_ONCE: usize = 8;
const TIME_PER_SWEEP: Duration = Duration::from_secs(20);
/// While a deploy is under way, the earlier release can still write items behind the walk, or be rolled back to.
const DEPLOY_TIME: Duration = Duration::from_secs(600);

/// An item that is in fewer indexes than this release would put it in. Writing it again puts that right.
enum Unindexed {
    Payment(Box<Row<Payment>>),
    Notification(Box<Row<Notification>>),
}

impl Pipeline {
    /// Whether all that earlier releases stored is in the indexes.
    pub async fn is_indexed(&self) -> Result<bool, Error> {
        Ok(self.ports.load::<Migration>(&keys::migration()).await?.is_some_and(|row| row.record.is_complete))
    }

    /// Goes on with indexing what earlier releases stored. Call it beside each sweep. Once it is done, it costs one read.
    pub async fn reindex(&self, deadline: Timestamp) -> Result<(), Error> {
        let now = self.ports.host.now();
        let end = (now + TIME_PER_SWEEP).min(deadline - RESERVE);
        let mut row = self.ports.load(&keys::migration()).await?.unwrap_or_else(|| Row::new(Migration::default()));
        let may_go_on = |it: &Migration| !it.is_complete && it.needed_since.is_none_or(|at| now >= at + DEPLOY_TIME);
        while may_go_on(&row.record) && self.ports.host.now() < end {
            self.reindex_page(&mut row.record, end).await?;
            // On a conflict, another sweep is at it.
            if !self.ports.save(&mut row).await? {
                break;
            }
        }
        Ok(())
    }

    /// An item that cannot be read stops it there, since an index without that item must not be believed.
    async fn reindex_page(&self, migration: &mut Migration, end: Timestamp) -> Result<(), Error> {
        let place = |key: &Key| (key.pk.clone(), key.sk.clone());
        let after = migration.after.as_ref().map(|(pk, sk)| Key::new(pk, sk));
        let (items, next) = self.ports.store.scan("", after.as_ref()).await?;
        for some in items.chunks(ITEMS_AT_ONCE) {
            let found = try_join_all(some.iter().map(|item| self.unindexed(item))).await?;
            if migration.needed_since.is_none() && found.iter().any(Option::is_some) {
                *migration = Migration { needed_since: Some(self.ports.host.now()), ..Migration::default() };
                return Ok(());
            }
            try_join_all(found.into_iter().flatten().map(|item| self.rewrite(item))).await?;
            if self.ports.host.now() >= end {
                migration.after = some.last().map(|item| place(&item.key));
                return Ok(());
            }
        }
        (migration.after, migration.is_complete) = (next.as_ref().map(place), next.is_none());
        Ok(())
    }

    async fn unindexed(&self, item: &Item) -> Result<Option<Unindexed>, Error> {
        if item.key.sk.starts_with(keys::PAYMENTS) {
            let row = Row::<Payment>::decode(item)?;
            let (markers, _) = self.missing_markers(&row.record).await?;
            let is_unindexed = !markers.is_empty() || lacks_a_place(item, &row.record);
            Ok(is_unindexed.then(|| Unindexed::Payment(Box::new(row))))
        } else if item.key.sk.starts_with(keys::NOTIFICATIONS) {
            let row = Row::<Notification>::decode(item)?;
            Ok(lacks_a_place(item, &row.record).then(|| Unindexed::Notification(Box::new(row))))
        } else {
            Ok(None)
        }
    }

    /// On a conflict, somebody else has just written it, and so indexed it.
    async fn rewrite(&self, item: Unindexed) -> Result<bool, Error> {
        match item {
            Unindexed::Payment(mut row) => self.commit(&mut row).await,
            Unindexed::Notification(mut row) => self.ports.save(&mut row).await,
        }
    }
}

fn lacks_a_place(stored: &Item, record: &impl Record) -> bool {
    let mut placed = Item { key: stored.key.clone(), ..Item::default() };
    record.place(&mut placed);
    (placed.listed.is_some() && stored.listed.is_none()) || (placed.flagged.is_some() && stored.flagged.is_none())
}
