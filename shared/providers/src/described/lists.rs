//! A described provider's lists, which are read one after the other. A page's place is
//! `<list's number>:<checksum of the page before>/<rows in a page, if they had to be fewer> <place in it>`.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::ops::Range;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use paylatch_core::ports::Http;
use paylatch_core::{
    Amount, ListEntry, ListPage, ListQuery, Listed, Lister, LookupError, Observation, PaymentId, Reading, Stage,
    Timestamp, Wanted,
};

use super::client::{Calls, parameter, path, with_query};
use super::format::{Description, List, Node, Paging, RefundStatus, RowsAre, Says, Scope, Variables};
use super::lookup::Api;
use super::paging::resized;
use super::receive::repeated_values;
use super::request::Fit;
use super::values::DAY;
use super::{disputes, payment, subscription};
use crate::api::about;
use crate::json::Flaw;
use crate::lists::{page_that_fits, repeated_page, whole};

/// The year 2000. Some providers refuse a period that begins earlier.
const EARLIEST_MILLIS: u64 = 946_684_800_000;

const FINDS_AT_ONCE: usize = 8;

pub(super) struct Lists {
    pub(super) api: Api,
    /// Every list is read once with each of these in its query.
    pub(super) filters: Vec<String>,
}

#[async_trait]
impl Lister for Lists {
    async fn list(&self, http: &dyn Http, query: &ListQuery<'_>) -> Result<ListPage, LookupError> {
        let lists = &self.api.events.description.lists;
        let calls = self.api.client.calls(http, query.now);
        let filters = self.filters(calls).await?;
        let count = lists.len() * filters.len().max(1);
        // A place from before the description was changed may name no list.
        let (head, within) = query.page.and_then(|page| page.split_once(' ')).unwrap_or_default();
        let (number, page_before) = head.split_once(':').unwrap_or((head, ""));
        let (page_before, fewer) = page_before.split_once('/').unwrap_or((page_before, ""));
        let (number, within) =
            number.parse().ok().filter(|it| *it < count).map_or((0, ""), |number: usize| (number, within));
        let list = &lists[number % lists.len()];
        let next_list = (number + 1 < count).then(|| format!("{} ", number + 1));

        let period = period(list, query);
        let variables = variables(&self.api.events.description, &period);
        let nothing = Node::Absent;
        let scope =
            Scope { variables: &variables, reference_key: &self.api.events.reference_key, ..Scope::of(&nothing) };
        let mut path = path(&list.path, scope).unwrap_or_default();
        if let Some(filter) = filters.get(number / lists.len()) {
            path = with_query(&path, filter);
        }
        let is_of_subscriptions = list.of == RowsAre::Subscriptions;
        if is_of_subscriptions && query.wanted == Wanted::Money {
            return Ok(ListPage::new(Vec::new(), next_list));
        }
        let (reply, fewer) = match get_page(calls, &list.paging, &path, within, fewer.parse().ok()).await {
            // An account that has no subscriptions need not show a list of them.
            Err(LookupError::NotFound) if is_of_subscriptions => return Ok(ListPage::new(Vec::new(), next_list)),
            answer => answer.map_err(|error| about(list.of.name(), error))?,
        };
        let reply = scope.at(&reply);
        let rows = list.rows.rows(reply).or(list.omits_rows_when_empty.then(Vec::new));
        let rows = rows.ok_or_else(|| Flaw::missing(&list.rows.to_string()))?;

        let is_early = |row: &Node| self.time(list, reply.at(row)).is_some_and(|at| at < period.start);
        let has_passed_period = list.newest_first && rows.last().is_some_and(|last| is_early(last));
        let next = list.paging.place_after(within, reply, &rows, calls.key_parameter()).filter(|_| !has_passed_period);
        let checksum = checksum(&rows);
        // A row that comes in between two calls can push the last page's rows onto one more.
        if next.is_some() && !rows.is_empty() && checksum == page_before && !list.paging.may_repeat_at(within) {
            let is_the_end = list.paging.may_be_the_last(&rows);
            return if is_the_end { Ok(ListPage::new(Vec::new(), next_list)) } else { Err(repeated_page()) };
        }
        let rows =
            rows.iter().filter(|row| !is_early(row)).map(|row| self.row(list, reply.at(row), query.wanted, calls));
        let listed = stream::iter(rows.collect::<Vec<_>>()).buffered(FINDS_AT_ONCE).try_collect::<Vec<_>>().await?;
        let fewer = fewer.map(|size| format!("/{size}")).unwrap_or_default();
        Ok(ListPage::new(
            listed.into_iter().flatten().collect(),
            next.map(|next| format!("{number}:{checksum}{fewer} {next}")).or(next_list),
        ))
    }
}

/// Also gives the page's size, if that is less than the path asks for. It then stays so to the end of the list: with
/// smaller pages a page's number only leads back to rows that were read, and with larger ones it would skip some.
async fn get_page(
    calls: Calls<'_>,
    paging: &Paging,
    path: &str,
    place: &str,
    fewer: Option<usize>,
) -> Result<(Node, Option<usize>), LookupError> {
    let page_path = &paging.path_at(path, place);
    let Some((name, full)) = paging.size_in(path) else { return Ok((calls.get(page_path).await?, None)) };
    let get = |size: usize| async move {
        let path = if size < full { resized(page_path, name, size) } else { page_path.clone() };
        calls.get(&path).await
    };
    let (reply, size) = page_that_fits(fewer.unwrap_or(full), get).await?;
    Ok((reply, (size < full).then_some(size)))
}

fn checksum(rows: &[&Node]) -> String {
    let mut hasher = crc32fast::Hasher::new();
    rows.hash(&mut hasher);
    hasher.finalize().to_string()
}

fn period(list: &List, query: &ListQuery<'_>) -> Range<Timestamp> {
    let days_back = if query.wanted == Wanted::AllChanges { list.look_back_days.into() } else { 0 };
    (query.period.start - DAY * days_back).max(Timestamp::from_millis(EARLIEST_MILLIS))..query.period.end
}

/// What a list's path may say about the period.
pub(super) fn variables(description: &Description, period: &Range<Timestamp>) -> Variables {
    let since = period.start.whole_second();
    let until = Timestamp::from_millis(period.end.millis().div_ceil(1000) * 1000);
    Variables::from([
        ("since", since.to_string()),
        ("until", until.to_string()),
        ("since_unix", since.seconds().to_string()),
        ("until_unix", until.seconds().to_string()),
        ("since_date", description.date(since)),
        // Some providers read a date as the start of that day.
        ("until_date", description.date(until + DAY)),
    ])
}

impl Lists {
    /// Those of the settings, or else one for each branch. They are sorted, since a place in the lists counts them.
    async fn filters(&self, calls: Calls<'_>) -> Result<Vec<String>, LookupError> {
        let branches = self.api.events.description.api.as_ref().and_then(|api| api.branches.as_ref());
        let Some(branches) = branches.filter(|_| self.filters.is_empty()) else { return Ok(self.filters.clone()) };
        let reply = match calls.get(branches.path.start()).await {
            Err(LookupError::NotFound) => Node::Absent,
            answer => answer?,
        };
        let ids: BTreeSet<String> = branches.ids.all(Scope::of(&reply))?.into_iter().collect();
        Ok(ids.iter().map(|id| parameter(&branches.parameter, id)).collect())
    }

    /// The latest that the row can be from.
    fn time(&self, list: &List, row: Scope<'_>) -> Option<Timestamp> {
        self.api.events.description.span(&list.time, row).map(|span| *span.end())
    }

    async fn row(
        &self,
        list: &List,
        row: Scope<'_>,
        wanted: Wanted,
        calls: Calls<'_>,
    ) -> Result<Vec<Listed>, LookupError> {
        if list.of == RowsAre::Events {
            return Ok(self.event(row));
        }
        let own_id = if list.of == RowsAre::Payments { &self.api.format.id } else { &list.payment_id };
        let mut ids = list.payment_id.or(own_id).all(row).unwrap_or_default();
        if let Some(find) = list.find.as_ref().filter(|_| ids.is_empty()) {
            ids = match find.ask(calls, row).await {
                // One row that leads nowhere must not stop the list for good.
                Err(LookupError::NotFound | LookupError::Unreadable(_)) => Vec::new(),
                answer => answer?,
            };
        }
        let entries =
            |id: PaymentId| self.entry(list, id.clone(), row, wanted).into_iter().chain(self.refunded(list, id, row));
        Ok(ids.into_iter().flat_map(entries).collect())
    }

    /// Where no list has the refunds, a payment's own total is the only sign of one. It may count a refund that is
    /// still under way, so it only asks for a lookup.
    fn refunded(&self, list: &List, id: PaymentId, row: Scope<'_>) -> Option<Listed> {
        let description = &self.api.events.description;
        let has_own_list = description.lists.iter().any(|list| list.of == RowsAre::Refunds);
        let format = description.refunds.as_ref().filter(|_| list.of == RowsAre::Payments && !has_own_list)?;
        let total = format.total.optional::<Amount>(row).ok().flatten().filter(|total| !total.is_zero());
        let is_refunded = total.is_some() || format.whole_when.holds(row) || format.unstated_when.holds(row);
        let record = format!("refunded {total:?} {}", self.api.format.status.words(row));
        let at = self
            .time(list, row)
            .max(description.time(&self.api.format.created_at, row).filter(|_| list.look_back_days > 0));
        is_refunded.then(|| Listed::new(id, ListEntry::Movement(record, at)))
    }

    fn entry(&self, list: &List, id: PaymentId, row: Scope<'_>, wanted: Wanted) -> Option<Listed> {
        let description = &self.api.events.description;
        let at = self.time(list, row);
        match (list.of, &description.refunds, &description.disputes) {
            (RowsAre::Payments, ..) => self.payment(id, row, wanted),
            (RowsAre::Subscriptions, ..) => {
                let seen = subscription::read(description, description.subscription.as_ref()?, row).ok()?;
                Some(Listed::new(id, ListEntry::Whole(Box::new(seen))))
            }
            (RowsAre::Refunds, Some(format), _) => {
                let status = format.status.of("status", row).ok();
                let record = format!("{} {}", format.id.text(row).unwrap_or_default(), format.status.words(row));
                (status != Some(RefundStatus::Pending)).then(|| Listed::new(id, ListEntry::Movement(record, at)))
            }
            // The old handler has dealt with a dispute that has not moved since the takeover.
            (RowsAre::Disputes, _, Some(format))
                if wanted == Wanted::Money || at.is_none_or(|at| at >= self.api.took_over_at) =>
            {
                let mut seen = Observation::default();
                // One that cannot be read says only that something changed. Its lookup then holds it, with the cause.
                let is_read =
                    disputes::take_in(&mut seen, description, format, row).is_ok() && seen.unknown_part.is_none();
                let record = format!("{} {}", format.id.text(row).unwrap_or_default(), format.status.words(row));
                let is_news = !is_read || !seen.disputes.is_empty() || !seen.notices.is_empty();
                is_news.then(|| Listed::new(id, ListEntry::Event(record, Box::new(seen))))
            }
            _ => None,
        }
    }

    fn payment(&self, id: PaymentId, row: Scope<'_>, wanted: Wanted) -> Option<Listed> {
        let other = self.api.supplement.and_then(|supplement| supplement.other_row(row.here));
        let seen = other.unwrap_or_else(|| self.read_payment(row));
        match &seen {
            Ok(seen) if seen.is_no_sale => None,
            Ok(seen) if wanted == Wanted::Money && seen.stage != Some(Stage::Paid) => None,
            // A row need not show all of its refunds and disputes, so only a lookup can be compared with the books.
            _ if wanted == Wanted::Money => Some(Listed::new(id.clone(), ListEntry::Movement(id.to_string(), None))),
            _ => Some(whole(id, seen)),
        }
    }

    /// With the disputes that the row itself holds, since a provider that shows them there may have no list of them.
    fn read_payment(&self, row: Scope<'_>) -> Result<Observation, Flaw> {
        let description = &self.api.events.description;
        let mut seen = payment::read(description, &self.api.format, row)?;
        if self.api.supplement.is_some() {
            // The lookup may find that the reference is not the shop's own, or that a bill is the first after a trial.
            (seen.reference, seen.origin) = (None, None);
        }
        let Some(format) = description.disputes.as_ref().filter(|_| seen.stage == Some(Stage::Paid)) else {
            return Ok(seen);
        };
        let payment = Scope { payment: row.here, ..row };
        let own = format
            .list
            .iter()
            .filter(|list| list.path.is_none() && list.when.allows(payment) && format.only.is_empty());
        for dispute in own.flat_map(|list| list.rows.items(payment)) {
            disputes::take_in(&mut seen, description, format, payment.at(dispute))?;
        }
        Ok(seen)
    }

    fn event(&self, row: Scope<'_>) -> Vec<Listed> {
        let description = &self.api.events.description;
        let Fit::Rule(_, rule) = description.fit(row) else { return Vec::new() };
        let seen = match self.api.events.event(row) {
            Ok(Reading::Claim(_, seen) | Reading::NotFollowed(seen)) => seen,
            Ok(Reading::Ignored(_)) => return Vec::new(),
            // Its payments have events of their own, or need an operator.
            Ok(Reading::Indirect) if rule.says == Some(Says::Invoice) => return Vec::new(),
            _ => Box::default(),
        };
        let record = description.event_id(&repeated_values(&description.webhook.dedupe, row).unwrap_or_default(), row);
        let ids = rule.payment_id(&description.webhook).all(row).unwrap_or_default();
        ids.into_iter().map(|id| Listed::new(id, ListEntry::Event(record.clone(), seen.clone()))).collect()
    }
}
