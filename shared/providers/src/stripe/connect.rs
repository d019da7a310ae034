//! Stripe Connect. A connected account's objects show only to a call that is made as that account.

use std::time::Duration;

use async_trait::async_trait;
use paylatch_core::ports::Http;
use paylatch_core::{ListEntry, ListPage, ListQuery, Listed, Lister, LookupError, Observation, Timestamp, Wanted};

use super::events::is_thin;
use super::lists::Lists;
use super::rights;
use crate::api::{Endpoint, about};
use crate::json::Node;
use crate::lists;

const ACCOUNTS_AT_ONCE: &str = "/v1/accounts?limit={limit}";
/// Stripe allows 10,000 reads a month to an account with few sales. With this between two readings for each connected
/// account, and one more reading a day, a hundred of them stay under that.
const PAUSE_PER_ACCOUNT: Duration = Duration::from_secs(450);
/// Up to this many are read in every round.
const FEW_ACCOUNTS: usize = 2;
const DAY: Duration = Duration::from_secs(86_400);

/// The connected account that an event is about. An organisation's events all have a `context`, which names the member
/// account too, so that says nothing. A thin event has only its context, of which the last part is the object's owner.
pub(super) fn account_of(event: &Node, connect: bool) -> Option<String> {
    let context = event.text("context").filter(|_| is_thin(event));
    let owner = context.as_deref().and_then(|path| match path.rsplit_once('/') {
        Some((_, connected)) => Some(connected),
        None => connect.then_some(path),
    });
    event.text("account").or(owner.map(str::to_owned))
}

pub(super) fn as_account(base: &Endpoint, account: Option<&str>) -> Result<Endpoint, LookupError> {
    account.map_or_else(|| Ok(base.clone()), |account| base.with_header("stripe-account", account))
}

/// A platform that charges the buyer itself and passes money on makes a second charge, at the account that receives it.
pub(super) fn is_money_passed_on(charge: &Node) -> bool {
    charge.child("source_transfer").is_some()
}

/// The platform's own lists, and then each connected account's.
pub(super) struct EveryAccount {
    pub(super) lists: Lists,
    pub(super) took_over_at: Timestamp,
}

/// A place among the connected accounts, as a page's text: `<accounts>|<more>|<since>|<within>`.
struct Place<'a> {
    /// Those that are still to be read, of one page of them. The first is being read.
    accounts: Vec<&'a str>,
    /// The last account of that page, if another page follows.
    more_after: &'a str,
    since: Timestamp,
    within: &'a str,
}

impl<'a> Place<'a> {
    fn parse(page: &'a str) -> Option<Self> {
        let [accounts, more_after, since, within] = page.splitn(4, '|').collect::<Vec<_>>()[..] else { return None };
        let accounts = accounts.split(',').filter(|id| !id.is_empty()).collect();
        Some(Self { accounts, more_after, since: Timestamp::from_millis(since.parse().ok()?), within })
    }

    fn text(&self) -> Option<String> {
        let text = format!("{}|{}|{}|{}", self.accounts.join(","), self.more_after, self.since.millis(), self.within);
        (!self.accounts.is_empty() || !self.more_after.is_empty()).then_some(text)
    }
}

#[async_trait]
impl Lister for EveryAccount {
    async fn list(&self, http: &dyn Http, query: &ListQuery<'_>) -> Result<ListPage, LookupError> {
        let Some(mut place) = query.page.and_then(Place::parse) else {
            let page = self.lists.list(http, query).await?;
            return Ok(ListPage::new(page.rows, page.next.or(Some("||0|".to_owned()))));
        };
        let Some(&account) = place.accounts.first() else { return self.accounts_after(&place, http, query).await };
        let lists = Lists { base: as_account(&self.lists.base, Some(account))?, events: self.lists.events.clone() };
        let mut own_query = query.clone();
        (own_query.period.start, own_query.page) = (place.since, Some(place.within));
        let page = match lists.list(http, &own_query).await {
            Err(LookupError::Denied(403)) if self.has_left(account, http, query).await => ListPage::default(),
            answer => answer?,
        };
        place.within = page.next.as_deref().unwrap_or_default();
        place.accounts.drain(..usize::from(page.next.is_none()));
        let next = place.text();
        Ok(ListPage::new(page.rows.into_iter().map(|row| at_account(row, account)).collect(), next))
    }
}

impl EveryAccount {
    /// An account that has left the platform since it was listed refuses every call, as a key that lacks a right does.
    async fn has_left(&self, account: &str, http: &dyn Http, query: &ListQuery<'_>) -> bool {
        let answer = self.lists.base.calls(http, query.now).get("/v1/accounts/{id}", account).await;
        matches!(answer, Err(LookupError::Denied(403) | LookupError::NotFound))
    }

    async fn accounts_after(
        &self,
        place: &Place<'_>,
        http: &dyn Http,
        query: &ListQuery<'_>,
    ) -> Result<ListPage, LookupError> {
        let last = place.more_after;
        let path = if last.is_empty() {
            ACCOUNTS_AT_ONCE.to_owned()
        } else {
            format!("{ACCOUNTS_AT_ONCE}&starting_after={{id}}")
        };
        let reply = self.lists.base.calls(http, query.now).get_page(&path, last).await;
        let reply = reply.map_err(|error| about(rights::ACCOUNTS, error))?;
        let accounts: Vec<_> = lists::rows(&reply, "data")?.iter().filter_map(|it| it.object("id").as_text()).collect();
        if accounts.contains(&last) {
            return Err(lists::repeated_page());
        }
        let more_after = accounts.last().copied().filter(|_| reply.flag("has_more") == Some(true)).unwrap_or_default();
        let since = if last.is_empty() { self.start_if_due(accounts.len(), query) } else { Some(place.since) };
        let next = since.and_then(|since| Place { accounts, more_after, since, within: "" }.text());
        Ok(ListPage::new(Vec::new(), next))
    }

    /// Where the connected accounts' lists are read from, if this round reads them.
    fn start_if_due(&self, accounts: usize, query: &ListQuery<'_>) -> Option<Timestamp> {
        let pause = PAUSE_PER_ACCOUNT * u32::try_from(accounts).unwrap_or(u32::MAX);
        let turn = |at: Timestamp| at.millis() / 1000 / pause.as_secs().max(1);
        let back = |by| (query.period.start - by).max(self.took_over_at.min(query.period.start));
        match query.wanted {
            Wanted::AllChanges => Some(back(DAY)),
            Wanted::Changes if accounts > FEW_ACCOUNTS => {
                (turn(query.read_through) != turn(query.period.end)).then(|| back(pause))
            }
            _ => Some(query.period.start),
        }
    }
}

/// The payment's lookup has to know the account, so even a row that says only that money moved has to carry it.
fn at_account(mut row: Listed, account: &str) -> Listed {
    if let ListEntry::Movement(record, _) = &row.entry {
        row.entry = ListEntry::Event(record.clone(), Box::<Observation>::default());
    }
    if let ListEntry::Whole(seen) | ListEntry::Event(_, seen) = &mut row.entry {
        seen.particulars.account = Some(account.to_owned());
    }
    row
}
