//! The providers' lists, with their filters, their order and their paging.

use std::collections::BTreeMap;

use crate::imitations::{asaas, mercadopago, stripe};
use crate::json::Json;
use crate::{Payment, Phase, Provider, balance, dates};

/// A request's parameters. Each may come several times.
pub(crate) struct Query(BTreeMap<String, Vec<String>>);

type Page = fn(&Query, &[Payment]) -> Json;

/// The provider whose list a request asks for, and what makes its page. A list of one payment's parts is a lookup.
pub(crate) fn route(path: &str, query: &Query) -> Option<(Provider, Page)> {
    Some(match path {
        "/v1/events" => (Provider::Stripe, stripe_events),
        "/v1/charges" => (Provider::Stripe, |query, all| stripe_page(query, stripe::lists::charges(all))),
        "/v1/balance" => (Provider::Stripe, |_, all| stripe::balance::present(all)),
        "/v1/balance_transactions" => (Provider::Stripe, stripe_transactions),
        "/v1/payouts" => (Provider::Stripe, |query, all| stripe_page(query, stripe::balance::payouts(all))),
        _ if ["payment_intent", "charge", "subscription"].iter().any(|name| query.get(name).is_some()) => return None,
        "/v1/refunds" => (Provider::Stripe, |query, all| stripe_page(query, stripe::lists::refunds(all))),
        "/v1/disputes" => (Provider::Stripe, |query, all| stripe_page(query, stripe::lists::disputes(all))),
        "/v1/payments/search" => (Provider::Mercadopago, mercadopago_search),
        "/v3/payments" => (Provider::Asaas, asaas_charges),
        "/v3/financialTransactions" => (Provider::Asaas, asaas_statement),
        "/v3/transfers" => (Provider::Asaas, asaas_transfers),
        _ => return None,
    })
}

impl Query {
    pub(crate) fn parse(text: &str) -> Self {
        let mut parameters: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (name, value) in form_urlencoded::parse(text.as_bytes()).into_owned() {
            parameters.entry(name).or_default().push(value);
        }
        Self(parameters)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        Some(self.0.get(name)?.first()?)
    }

    pub(crate) fn number(&self, name: &str) -> Option<u64> {
        self.get(name)?.parse().ok()
    }

    fn limit(&self, default: u64) -> usize {
        self.number("limit").unwrap_or(default).clamp(1, 100) as usize
    }

    fn offset(&self) -> usize {
        self.number("offset").unwrap_or(0) as usize
    }

    /// Dates sort as text. A row with no date matches only if no bound is asked for.
    fn covers(&self, (from, to): (&str, &str), date: Option<&str>) -> bool {
        let is_from = self.get(from).is_none_or(|from| date.is_some_and(|date| date >= from));
        is_from && self.get(to).is_none_or(|to| date.is_some_and(|date| date <= to))
    }
}

fn stripe_events(query: &Query, payments: &[Payment]) -> Json {
    let types = query.0.get("types[]").map_or(&[][..], Vec::as_slice);
    stripe_page(query, stripe::lists::events(payments, types))
}

fn stripe_transactions(query: &Query, payments: &[Payment]) -> Json {
    stripe_page(query, stripe::balance::transactions(payments, query.get("payout")))
}

/// Newest first.
fn stripe_page(query: &Query, mut rows: Vec<stripe::lists::Row>) -> Json {
    let period = query.number("created[gte]").unwrap_or(0)..=query.number("created[lte]").unwrap_or(u64::MAX);
    rows.retain(|row| period.contains(&(row.created_ms / 1000)));
    rows.sort_by(|one, other| (other.created_ms, &other.id).cmp(&(one.created_ms, &one.id)));
    let after = query.get("starting_after").and_then(|id| rows.iter().position(|row| row.id == id));
    let rest = rows.split_off(after.map_or(0, |place| place + 1));

    let has_more = rest.len() > query.limit(10);
    let page = rest.into_iter().take(query.limit(10)).map(|row| row.body);
    Json::new().with("object", "list").list("data", page).with("has_more", has_more)
}

fn made(payments: &[Payment]) -> impl Iterator<Item = &Payment> {
    payments.iter().filter(|payment| !payment.is_subscription() && payment.truth().phase != Phase::New)
}

fn mercadopago_search(query: &Query, payments: &[Payment]) -> Json {
    let time = |payment: &Payment, field: Option<&str>| match field {
        Some("date_last_updated") => payment.updated_ms(),
        _ => payment.created_ms(),
    };
    let bound = |name| query.get(name).and_then(dates::parse);
    let period = bound("begin_date").unwrap_or(0)..=bound("end_date").unwrap_or(u64::MAX);
    let mut rows: Vec<_> = made(payments).filter(|it| period.contains(&time(it, query.get("range")))).collect();
    rows.sort_by_key(|payment| &payment.id);
    if query.get("sort") != Some("id") {
        rows.sort_by_key(|payment| time(payment, query.get("sort")));
    }

    let paging = Json::new().with("total", rows.len()).with("limit", query.limit(30)).with("offset", query.offset());
    let page = rows.into_iter().skip(query.offset()).take(query.limit(30)).map(mercadopago::lookup);
    Json::new().object("paging", paging).list("results", page)
}

/// Newest first, and without those that are deleted.
fn asaas_charges(query: &Query, payments: &[Payment]) -> Json {
    let matches = |payment: &&Payment| {
        let created_on = dates::brasilia_date(payment.created_ms());
        payment.truth().phase != Phase::Cancelled
            && query.get("status").is_none_or(|status| status == asaas::status(payment))
            && query.covers(("dateCreated[ge]", "dateCreated[le]"), Some(&created_on))
            && query.covers(("paymentDate[ge]", "paymentDate[le]"), asaas::paid_on(payment).as_deref())
    };
    let mut rows: Vec<_> = made(payments).filter(matches).collect();
    rows.sort_by_key(|payment| std::cmp::Reverse((payment.created_ms(), &payment.id)));
    asaas_page(query, rows.len(), rows.into_iter().map(asaas::lookup))
}

fn asaas_statement(query: &Query, payments: &[Payment]) -> Json {
    asaas_days(query, ("startDate", "finishDate"), balance::asaas::statement(payments))
}

fn asaas_transfers(query: &Query, payments: &[Payment]) -> Json {
    asaas_days(query, ("dateCreated[ge]", "dateCreated[le]"), balance::asaas::transfers(payments))
}

/// A page of the rows whose day lies between these two parameters.
fn asaas_days(query: &Query, bounds: (&str, &str), mut rows: Vec<(String, Json)>) -> Json {
    rows.retain(|(date, _)| query.covers(bounds, Some(date.as_str())));
    asaas_page(query, rows.len(), rows.into_iter().map(|(_, body)| body))
}

fn asaas_page(query: &Query, total: usize, rows: impl Iterator<Item = Json>) -> Json {
    Json::new()
        .with("object", "list")
        .with("hasMore", total > query.offset() + query.limit(10))
        .with("totalCount", total)
        .list("data", rows.skip(query.offset()).take(query.limit(10)))
}
