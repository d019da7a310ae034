//! Reading every payment. An index can miss one that changes while it is read, so this reads the table itself.

use std::ops::ControlFlow;

use futures::future::try_join_all;

use super::Pipeline;
use crate::model::notification::Notification;
use crate::model::payment::Payment;
use crate::ports::{Item, Key};
use crate::stored::{Row, keys};
use crate::{Error, Filter, PaymentView};

const VIEWS_AT_ONCE: usize = 50;

/// A walk through the whole table.
pub struct Scan<'a> {
    pipeline: &'a Pipeline,
    filter: &'a Filter,
    place: ControlFlow<(), Option<Key>>,
}

impl Pipeline {
    /// Every payment and subscription that matches, in no order. One that matches throughout is never missed, and comes
    /// once. It costs a read of the whole table, which no function has the right to make.
    pub fn scan<'a>(&'a self, filter: &'a Filter) -> Scan<'a> {
        Scan { pipeline: self, filter, place: ControlFlow::Continue(None) }
    }
}

impl Scan<'_> {
    /// The next few, which may be none. `None` at the end.
    pub async fn next_page(&mut self) -> Result<Option<Vec<PaymentView>>, Error> {
        let ControlFlow::Continue(after) = &self.place else { return Ok(None) };
        if let Some(provider) = &self.filter.provider {
            self.pipeline.provider(provider)?;
        }
        let prefix = if self.filter.wants_ignored() { "" } else { keys::PAYMENTS };
        let (items, next) = self.pipeline.ports.store.scan(prefix, after.as_ref()).await?;
        let mut views = Vec::new();
        for some in items.chunks(VIEWS_AT_ONCE) {
            views.extend(try_join_all(some.iter().map(|item| self.view(item))).await?.into_iter().flatten());
        }
        self.place = next.map_or(ControlFlow::Break(()), |key| ControlFlow::Continue(Some(key)));
        Ok(Some(views))
    }

    async fn view(&self, item: &Item) -> Result<Option<PaymentView>, Error> {
        let filter = self.filter;
        if item.key.sk.starts_with(keys::PAYMENTS) {
            let payment = Row::<Payment>::decode(item)?.record;
            let is_listed = !payment.is_anonymous || payment.is_held();
            if is_listed && filter.matches(&payment) && filter.covers(payment.changed_at) {
                return self.pipeline.view(&payment).await.map(Some);
            }
        } else if item.key.sk.starts_with(keys::NOTIFICATIONS) {
            let notification = Row::<Notification>::decode(item)?.record;
            if filter.matches_notification(&notification) && filter.covers(notification.received_at) {
                return Ok(Some(PaymentView::of_ignored(&notification)));
            }
        }
        Ok(None)
    }
}
