//! Asaas's lists. None filters on a charge's last change, and all go by whole days, so several are read.

use std::time::Duration;

use async_trait::async_trait;
use paylatch_core::ports::Http;
use paylatch_core::{ListEntry, ListPage, ListQuery, Listed, Lister, LookupError, Stage, Timestamp, Wanted};

use super::objects::{self, DAY};
use crate::api::Endpoint;
use crate::json::Node;
use crate::lists::{self, Place};

const CREATED: &str = "dateCreated";
const CREDITED: &str = "paymentDate";
/// The account's statement, which is the one dated list that shows a refund of an old charge.
const STATEMENT: &str = "statement";
/// A card has no `paymentDate` until it is credited, so until then only its status finds it.
const CONFIRMED: &str = "CONFIRMED";
/// A charge that is partly refunded keeps this status. It is read only if the statement cannot be.
const RECEIVED: &str = "RECEIVED";
const LISTS: [&str; 7] = [CREATED, CREDITED, CONFIRMED, "REFUNDED", "CHARGEBACK_REQUESTED", STATEMENT, RECEIVED];

/// A card is credited within this of its payment.
const TIME_TO_CREDIT_MAX: Duration = DAY.saturating_mul(35);
/// Charges that are older than this are not listed by their status.
const AGE_MAX: Duration = DAY.saturating_mul(365);
/// A row that leaves a list moves the later ones up, so pages share this many rows.
const SHARED_ROWS: usize = 10;
const REVERSALS: [&str; 5] = [
    "PAYMENT_REVERSAL",
    "PAYMENT_REFUND_CANCELLED",
    "PIX_TRANSACTION_CREDIT_REFUND",
    "CHARGEBACK",
    "CHARGEBACK_REVERSAL",
];

pub(super) struct Lists(pub(super) Endpoint);

#[async_trait]
impl Lister for Lists {
    async fn list(&self, http: &dyn Http, query: &ListQuery<'_>) -> Result<ListPage, LookupError> {
        let place = Place::of(query.page, &LISTS);
        let (offset, first_before) = place.within.split_once(' ').unwrap_or((place.within, ""));
        let offset: usize = offset.parse().unwrap_or(0);
        let path = format!("{}&limit={{limit}}&offset={offset}", path(place.list(), query));
        let reply = match self.0.calls(http, query.now).get_page(&path, "").await {
            Err(LookupError::NotFound | LookupError::Denied(403)) if place.list() == STATEMENT => {
                return Ok(ListPage::new(Vec::new(), place.next(None)));
            }
            answer => answer?,
        };
        let objects = lists::rows(&reply, "data")?;
        let rows = objects.iter().filter_map(if place.list() == STATEMENT { reversal } else { charge }).collect();

        // Asaas can block a key that polls, so a list with no dates is read to its end only once a day.
        let is_cut_short = query.wanted == Wanted::Changes && ![CREATED, CREDITED, STATEMENT].contains(&place.list());
        let has_more = reply.flag("hasMore") == Some(true) && !objects.is_empty() && !is_cut_short;
        let first = objects.first().map(|first| first.word("id")).unwrap_or_default();
        if has_more && !first.is_empty() && first == first_before {
            return Err(lists::repeated_page());
        }
        let step = objects.len() - SHARED_ROWS.min(objects.len() / 2);
        let is_last_page = place.list() == STATEMENT && !has_more;
        let next = place.next(has_more.then(|| format!("{} {first}", offset + step))).filter(|_| !is_last_page);
        Ok(ListPage::new(rows, next))
    }
}

fn path(list: &str, query: &ListQuery<'_>) -> String {
    let (since, until) = (day(query.period.start), day(query.period.end));
    match list {
        CREDITED if query.wanted == Wanted::Money => {
            let until = day(query.period.end + TIME_TO_CREDIT_MAX);
            format!("/v3/payments?{list}[ge]={since}&{list}[le]={until}")
        }
        CREATED | CREDITED => format!("/v3/payments?{list}[ge]={since}&{list}[le]={until}"),
        STATEMENT => format!("/v3/financialTransactions?startDate={since}&finishDate={until}&order=asc"),
        status => format!("/v3/payments?status={status}&{CREATED}[ge]={}", day(query.period.start - AGE_MAX)),
    }
}

/// In Brasília.
fn day(at: Timestamp) -> String {
    let clock = (at - Duration::from_secs(3 * 3600)).to_string();
    clock.split_once('T').map_or(clock.as_str(), |(date, _)| date).to_owned()
}

/// One that is still open has no news, unless its due date has passed.
fn charge(charge: &Node) -> Option<Listed> {
    let mut seen = objects::payment(charge);
    if let Ok(seen) = &mut seen {
        if seen.stage == Some(Stage::Pending) && seen.notices.is_empty() {
            return None;
        }
        seen.disputed = seen.dispute.is_none().then_some(false);
    }
    Some(lists::whole(charge.optional("id").ok()??, seen))
}

fn reversal(entry: &Node) -> Option<Listed> {
    let end_of_day = objects::start_of_day(entry.text("date")).map(|start| start + DAY);
    let id = entry.optional("paymentId").ok()??;
    REVERSALS
        .contains(&entry.word("type").as_str())
        .then(|| Listed::new(id, ListEntry::Movement(entry.word("id"), end_of_day)))
}
