//! Mercado Pago's search of payments. An order's money shows there too, as its payment.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use paylatch_core::ports::Http;
use paylatch_core::{Known, ListPage, ListQuery, Listed, Lister, LookupError, Stage, Timestamp, Wanted};

use super::objects;
use super::seller::{Seller, is_of_the_marketplace};
use crate::api::Endpoint;
use crate::json::{Flaw, Node};
use crate::lists::{self, Place};

const UPDATED: &str = "date_last_updated";
const CREATED: &str = "date_created";
/// The search covers twelve months.
const REACH: Duration = Duration::from_secs(360 * 86_400);
/// A slip can be paid this long after it is made.
const TIME_TO_PAY_MAX: Duration = Duration::from_secs(35 * 86_400);
const MILLISECOND: Duration = Duration::from_millis(1);
/// Transfers into the account show as payments too. These are sales even with no reference.
const SALES: [&str; 4] = ["", "regular_payment", "recurring_payment", "payment_addition"];

pub(super) struct Search {
    pub(super) base: Endpoint,
    pub(super) seller: Arc<Seller>,
}

/// Where a search goes on. An offset into the whole of it would skip a row whenever an earlier one was updated, and is
/// refused past some thousands. So each page starts at the time of the last row before it.
#[derive(Clone, Copy)]
enum Start {
    From(Timestamp),
    /// More rows have this one time than a page holds, so they are read by id.
    Among(Timestamp, Offset),
}

/// A place among the rows of one time.
#[derive(Clone, Copy, Default)]
struct Offset {
    rows_before: usize,
    /// How many rows had that time when the place was taken.
    total: usize,
}

impl Offset {
    /// A row that is updated leaves the set and moves the later ones up, so that as many may have been passed over.
    fn next(self, rows: usize, total: usize) -> Option<Self> {
        let left = self.total.saturating_sub(total);
        if left > 0 && self.rows_before > 0 {
            return Some(Self { rows_before: self.rows_before.saturating_sub(left), total });
        }
        let rows_before = self.rows_before + rows;
        (rows > 0 && rows_before < total).then_some(Self { rows_before, total })
    }
}

impl Start {
    fn parse(text: &str) -> Option<Self> {
        let time = |millis: &str| millis.parse().ok().map(Timestamp::from_millis);
        match text.split('+').collect::<Vec<_>>()[..] {
            [millis, rows_before, total] => {
                let offset = Offset { rows_before: rows_before.parse().ok()?, total: total.parse().ok()? };
                Some(Self::Among(time(millis)?, offset))
            }
            _ => time(text).map(Self::From),
        }
    }

    fn text(self) -> String {
        match self {
            Self::From(at) => at.millis().to_string(),
            Self::Among(at, offset) => format!("{}+{}+{}", at.millis(), offset.rows_before, offset.total),
        }
    }

    fn path(self, field: &str, end: Timestamp) -> String {
        let (sort, begin, end, offset) = match self {
            Self::From(at) => (field, at, end, 0),
            Self::Among(at, offset) => ("id", at, at, offset.rows_before),
        };
        let (begin, end) = (spelt(begin), spelt(end));
        format!(
            "/v1/payments/search?range={field}&begin_date={begin}&end_date={end}&sort={sort}&criteria=asc&limit={{limit}}\
             &offset={offset}"
        )
    }

    /// `times` are those of the page's rows, and `total` counts all that matched.
    fn next(self, times: &[Timestamp], total: usize) -> Option<Self> {
        match (self, times.last()) {
            (Self::Among(at, offset), _) => {
                Some(offset.next(times.len(), total).map_or(Self::From(at + MILLISECOND), |next| Self::Among(at, next)))
            }
            (Self::From(_), _) if times.len() >= total => None,
            (Self::From(at), Some(&last)) if last > at => Some(Self::From(last)),
            (Self::From(at), last) => last.map(|_| Self::Among(at, Offset::default())),
        }
    }
}

/// With milliseconds and an offset, which the search insists on.
fn spelt(at: Timestamp) -> String {
    let whole_seconds = at.whole_second().to_string();
    format!("{}.{:03}%2B00:00", whole_seconds.trim_end_matches('Z'), at.millis() % 1000)
}

#[async_trait]
impl Lister for Search {
    async fn list(&self, http: &dyn Http, query: &ListQuery<'_>) -> Result<ListPage, LookupError> {
        let calls = self.base.calls(http, query.now);
        let place = Place::of(query.page, if query.wanted == Wanted::Money { &[UPDATED, CREATED] } else { &[UPDATED] });
        let field = place.list();
        let since = if field == CREATED { query.period.start - TIME_TO_PAY_MAX } else { query.period.start };
        let start = Start::parse(place.within).unwrap_or(Start::From(since.max(query.now - REACH)));
        if matches!(start, Start::From(at) if at > query.period.end) {
            return Ok(ListPage::new(Vec::new(), place.next(None)));
        }

        let reply = calls.get_page(&start.path(field, query.period.end), "").await?;
        let payments = lists::rows(&reply, "results")?;
        let times = payments.iter().map(|payment| payment.time(field).ok_or_else(|| Flaw::missing(field)));
        let next = start.next(&times.collect::<Result<Vec<_>, _>>()?, reply.object("paging").required("total")?);

        let seller = self.seller.id(calls).await?;
        let sales = payments.iter().filter(|payment| is_a_sale(payment, seller));
        let wanted = sales.filter(|payment| field == UPDATED || has_money_moved(payment, &query.period));
        Ok(ListPage::new(wanted.filter_map(row).collect(), place.next(next.map(Start::text))))
    }
}

/// The search also gives what the account itself has bought, and what it takes at a counter or at Mercado Libre.
fn is_a_sale(payment: &Node, seller: &str) -> bool {
    let sort = payment.word("operation_type");
    let is_online = SALES.contains(&sort.as_str()) && payment.object("point_of_interaction").word("type") != "INSTORE";
    let is_the_shops = (is_online || payment.child("external_reference").is_some()) && !is_of_the_marketplace(payment);
    payment.word("collector_id") == seller && sort != "card_validation" && is_the_shops
}

fn has_money_moved(payment: &Node, period: &Range<Timestamp>) -> bool {
    payment.time("date_approved").is_some_and(|at| period.contains(&at))
}

/// One that is still open has no news, and shows again when it changes.
fn row(payment: &Node) -> Option<Listed> {
    let seen = objects::payment(payment, Known::default());
    let is_open = seen.as_ref().is_ok_and(|seen| seen.stage == Some(Stage::Pending));
    Some(lists::whole(payment.optional("id").ok()??, seen)).filter(|_| !is_open)
}
