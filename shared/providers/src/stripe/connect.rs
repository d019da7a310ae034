//! Stripe Connect. A connected account's objects show only to a call that is made as that account.

use async_trait::async_trait;
use paylatch_core::ports::Http;
use paylatch_core::{ListEntry, ListPage, ListQuery, Listed, Lister, LookupError, Observation};

use super::events::is_thin;
use super::lists::Lists;
use super::rights;
use crate::api::Endpoint;
use crate::json::Object;
use crate::lists;

const FIRST_ACCOUNT: &str = "/v1/accounts?limit=1";
/// A page `<account>|<page>` is in that account's lists, and `<account>|` stands for the account after it.
const SEPARATOR: char = '|';
/// Before the first page of an account's own lists.
const START: &str = "start";

/// The connected account that an event is about. An organisation's events all have a `context`, which names the member
/// account too, so that says nothing. A thin event has only its context, of which the last part is the object's owner.
pub(super) fn account_of(event: &Object<'_>, connect: bool) -> Option<String> {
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
pub(super) fn is_money_passed_on(charge: &Object<'_>) -> bool {
    charge.raw("source_transfer").is_some()
}

/// The platform's own lists, and then each connected account's.
pub(super) struct EveryAccount(pub(super) Lists);

#[async_trait]
impl Lister for EveryAccount {
    async fn list(&self, http: &dyn Http, query: &ListQuery<'_>) -> Result<ListPage, LookupError> {
        let (account, within) = match query.page.and_then(|page| page.split_once(SEPARATOR)) {
            Some((account, "")) => return self.account_after(account, http, query).await,
            Some((account, within)) => (Some(account), Some(within)),
            None => (None, query.page),
        };
        let lists = Lists { base: as_account(&self.0.base, account)?, events: self.0.events.clone() };
        let mut own_query = query.clone();
        own_query.page = within;
        let page = match lists.list(http, &own_query).await {
            Err(LookupError::Denied(403)) if self.has_left(account, http, query).await => ListPage::default(),
            answer => answer?,
        };
        let Some(account) = account else {
            return Ok(ListPage::new(page.rows, page.next.or(Some(SEPARATOR.to_string()))));
        };
        let rows = page.rows.into_iter().map(|row| at_account(row, account)).collect();
        Ok(ListPage::new(rows, Some(format!("{account}{SEPARATOR}{}", page.next.unwrap_or_default()))))
    }
}

impl EveryAccount {
    /// An account that has left the platform since it was listed refuses every call, as a key that lacks a right does.
    async fn has_left(&self, account: Option<&str>, http: &dyn Http, query: &ListQuery<'_>) -> bool {
        let Some(account) = account else { return false };
        let answer = self.0.base.calls(http, query.now).get("/v1/accounts/{id}", account).await;
        matches!(answer, Err(LookupError::Denied(403) | LookupError::NotFound))
    }

    async fn account_after(&self, last: &str, http: &dyn Http, query: &ListQuery<'_>) -> Result<ListPage, LookupError> {
        let path = if last.is_empty() { FIRST_ACCOUNT } else { "/v1/accounts?limit=1&starting_after={id}" };
        let reply = self.0.base.calls(http, query.now).get_related(rights::ACCOUNTS, path, last).await?;
        let next = lists::rows(&Object::parse(&reply)?, "data")?.first().and_then(|account| account.text("id"));
        if next.as_deref() == Some(last) {
            return Err(lists::repeated_page());
        }
        Ok(ListPage::new(Vec::new(), next.map(|account| format!("{account}{SEPARATOR}{START}"))))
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
