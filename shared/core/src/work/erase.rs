//! Removing personal data. Ids, references, amounts and what has been told all stay, so nothing can take effect again.
//!
//! An erased customer leaves a mark in the table. Whatever arrives about them later is still acted on, and its body and
//! details are dropped as soon as it has been read.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::try_join_all;
use serde::Serialize;

use super::Pipeline;
use crate::decide::operator::{self, BUSY};
use crate::model::customer::customers_in;
use crate::model::notification::{Notification, State};
use crate::model::payment::Payment;
use crate::ports::{Index, Item, Range};
use crate::stored::lanes::{self, Lane, NAMES_SEVERAL};
use crate::stored::markers::id_digest;
use crate::stored::{FORMAT, Row, keys};
use crate::{Error, Operator, PaymentKey};

const PAGE: usize = 50;
/// DynamoDB's indexes follow the table within a fraction of a second.
const INDEX_LAG: Duration = Duration::from_secs(1);

/// What the erasure of a customer did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Erasure {
    /// Payments and subscriptions that are erased.
    pub erased: BTreeSet<PaymentKey>,
    /// Those that are not, since they have a hold or unfinished work.
    pub busy: BTreeSet<PaymentKey>,
    /// Webhooks whose bodies are gone.
    pub bodies_erased: usize,
}

impl Pipeline {
    /// Removes a payment's raw bodies and the provider's details, and gives the number of bodies.
    pub async fn erase(&self, key: &PaymentKey, operator: &Operator) -> Result<usize, Error> {
        let rows = self.rows(key).await?;
        let now = self.ports.host.now();
        let is_pending = |stored: &Notification| stored.state == State::Pending;
        let mut notifications = Vec::new();
        let mut after = None;
        loop {
            notifications.extend(self.notifications(key, &mut after).await?);
            if after.is_none() {
                break;
            }
        }
        if rows.is_empty() && notifications.is_empty() {
            return Err(Error::NotFound("payment"));
        }
        let is_busy = rows.iter().any(|row| operator::is_too_busy_to_erase(&row.record));
        if is_busy || notifications.iter().any(|row| is_pending(&row.record)) {
            return Err(BUSY);
        }
        notifications.retain(|row| !row.record.body.is_empty());
        for row in &mut notifications {
            row.record.erase();
            self.ports.save(row).await?.then_some(()).ok_or(Error::Contended)?;
        }
        for row in &rows {
            // The payment comes last, since it is by its customer that an interrupted erasure finds it again.
            self.erase_archive(&row.record).await?;
            let payment = self.try_edit(key, row.record.kind, |it| operator::erase(it, operator, now)).await?;
            self.erase_archive(&payment).await?; // What was archived meanwhile.
            self.unmark_customer(&payment).await?;
        }
        Ok(notifications.len())
    }

    async fn erase_archive(&self, payment: &Payment) -> Result<(), Error> {
        for mut archived in self.archive(payment).await? {
            archived.record.entry.erase_details();
            self.ports.save(&mut archived).await?.then_some(()).ok_or(Error::Contended)?;
        }
        Ok(())
    }

    /// Erases all that these accounts have of a customer, and all that comes later.
    pub async fn erase_customer(&self, accounts: &[String], id: &str, operator: &Operator) -> Result<Erasure, Error> {
        // The marks go first, so that what arrives during the search is not missed.
        for account in accounts {
            self.check_account(account).await?;
            let (key, revision) = (keys::erased(account, id), self.ports.token());
            let mark = Item { key, revision, version: FORMAT, data: "{}".to_owned(), ..Item::default() };
            self.ports.store.put(&mark, None).await?;
        }
        let mut erasure = Erasure::default();
        for key in self.keys_of_customer(accounts, id).await?.into_iter().filter(|key| accounts.contains(&key.provider))
        {
            match self.erase(&key, operator).await {
                Ok(bodies) => {
                    erasure.bodies_erased += bodies;
                    if !self.rows(&key).await?.is_empty() {
                        erasure.erased.insert(key);
                    }
                }
                Err(Error::Conflict(_)) => drop(erasure.busy.insert(key)),
                Err(error) => return Err(error),
            }
        }
        Ok(erasure)
    }

    /// The ids under which a payment, a subscription or a webhook of the customer is filed.
    async fn keys_of_customer(&self, accounts: &[String], id: &str) -> Result<BTreeSet<PaymentKey>, Error> {
        let mut found = BTreeSet::new();
        if !self.is_indexed().await? {
            let mut after = None;
            loop {
                let (items, next) = self.ports.store.scan("", after.as_ref()).await?;
                found.extend(of_customer(&items, id)?);
                after = next;
                if after.is_none() {
                    return Ok(found);
                }
            }
        }
        // A webhook that is being read moves from its lane to its customer's index, so they are read in that order.
        for group in accounts.iter().flat_map(|account| Lane::New(account).groups()) {
            found.extend(self.of_customer_in(Range::new(Index::Due, group, PAGE), id).await?);
        }
        self.ports.host.sleep(INDEX_LAG).await;
        let digest = id_digest(id);
        for group in [lanes::about(&digest), lanes::names(&digest), NAMES_SEVERAL.to_owned()] {
            found.extend(self.of_customer_in(Range::new(Index::Flagged, group, PAGE), id).await?);
        }
        Ok(found)
    }

    async fn of_customer_in(&self, mut range: Range, id: &str) -> Result<Vec<PaymentKey>, Error> {
        let mut found = Vec::new();
        loop {
            let hits = self.ports.store.query(&range).await?;
            let keys: Vec<_> = hits.iter().map(|hit| keys::behind(&hit.key)).collect();
            let items = try_join_all(keys.iter().map(|key| self.ports.store.get(key))).await?;
            found.extend(of_customer(&Vec::from_iter(items.into_iter().flatten()), id)?);
            let Some(last) = hits.get(PAGE - 1) else { return Ok(found) };
            range.from = last.position.after();
        }
    }

    pub(super) async fn is_any_erased(&self, account: &str, customers: BTreeSet<String>) -> Result<bool, Error> {
        let keys: Vec<_> = customers.iter().map(|id| keys::erased(account, id)).collect();
        Ok(try_join_all(keys.iter().map(|key| self.ports.store.get(key))).await?.iter().any(Option::is_some))
    }

    /// For a finished notification that no payment has taken in.
    pub(super) async fn erase_if_asked(&self, notification: &mut Notification) -> Result<(), Error> {
        let key = &notification.filed_under;
        let rows = if notification.is_anonymous { Vec::new() } else { self.rows(key).await? };
        if rows.iter().any(|row| row.record.evidence.labels.is_erased)
            || self.is_any_erased(&key.provider, customers_in(&notification.body)).await?
        {
            notification.erase();
        }
        Ok(())
    }
}

fn of_customer(items: &[Item], id: &str) -> Result<Vec<PaymentKey>, Error> {
    let mut found = Vec::new();
    for item in items {
        if item.key.sk.starts_with(keys::PAYMENTS) {
            let payment = Row::<Payment>::decode(item)?.record;
            let is_theirs = payment.evidence.about.lasting.customer.as_deref() == Some(id);
            found.extend(is_theirs.then_some(payment.key));
        } else if item.key.sk.starts_with(keys::NOTIFICATIONS) && customers_in(&item.body).contains(id) {
            found.push(Row::<Notification>::decode(item)?.record.filed_under);
        }
    }
    Ok(found)
}
