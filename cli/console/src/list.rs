//! Payments by their last change, filtered and paged.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};
use paylatch_core::{Cursor, Filter, HoldReason, PaymentView, Pipeline, Status, Timestamp};
use serde::Deserialize;

use super::forms::select;
use super::frame::{Failure, Tab};
use super::parts::{empty, link, words};
use super::{Console, rows};
use crate::period::parse_time;

const PAGE_PAYMENTS: usize = 50;
/// A narrow filter leaves pages of the index short, so several are put together.
const READS_MAX: usize = 20;
const DAY: Duration = Duration::from_secs(86_400);

/// The filter's form. An empty field does not narrow.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Choice {
    provider: String,
    status: String,
    /// `held`, `waiting`, `untaken`, `ignored`, or a hold's reason.
    attention: String,
    since: String,
    until: String,
    cursor: String,
    /// The ticket of the action that led here.
    notice: String,
}

impl Choice {
    fn filter(&self) -> Result<Filter, Failure> {
        let mut filter = Filter::default();
        filter.provider = (!self.provider.is_empty()).then(|| self.provider.clone());
        filter.status = given("the status", &self.status, str::parse::<Status>)?;
        filter.since = given("for the start,", &self.since, parse_time)?;
        filter.until = given("for the end,", &self.until, parse_end)?;
        match self.attention.as_str() {
            "held" => filter.held = true,
            "waiting" => filter.waiting = true,
            "untaken" => filter.untaken = true,
            "ignored" => filter.ignored = true,
            reason => filter.reason = given("the hold's reason", reason, str::parse::<HoldReason>)?,
        }
        Ok(filter)
    }

    pub(crate) fn fields(&self) -> [(&str, &str); 5] {
        [
            ("provider", &self.provider),
            ("status", &self.status),
            ("attention", &self.attention),
            ("since", &self.since),
            ("until", &self.until),
        ]
    }

    /// That page, with this filter.
    pub(crate) fn link(&self, page: &str) -> String {
        link(page, &self.fields())
    }

    fn link_from(&self, cursor: &str) -> String {
        link("payments", &[&self.fields()[..], &[("cursor", cursor)]].concat())
    }

    pub(crate) fn allows_bulk(&self) -> bool {
        !matches!(self.attention.as_str(), "" | "untaken")
    }

    fn place(&self) -> (Tab<'static>, &'static str) {
        match self.attention.as_str() {
            "" if self.status.parse().is_ok_and(Status::is_of_a_subscription) => (Tab::Subscriptions, "Subscriptions"),
            "" => (Tab::Payments, "Payments"),
            "waiting" => (Tab::Payments, "Unfinished work"),
            "untaken" => (Tab::Payments, "Charged, and not taken by the shop"),
            "ignored" => (Tab::Payments, "Ignored payments and events"),
            _ => (Tab::Holds, "Holds"),
        }
    }
}

pub(crate) fn given<T, E>(field: &str, text: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<Option<T>, Failure>
where
    E: std::fmt::Display,
{
    (!text.is_empty()).then(|| parse(text)).transpose().map_err(|error| Failure::bad(field, error))
}

/// Where a period ends. A date is its last day, so "from today to today" is all of today.
pub(crate) fn parse_end(text: &str) -> anyhow::Result<Timestamp> {
    let at = parse_time(text)?;
    Ok(if text.parse::<Timestamp>().is_ok() { at } else { at + DAY })
}

pub(crate) async fn page(State(console): State<Arc<Console>>, Query(choice): Query<Choice>) -> Response {
    let (tab, title) = choice.place();
    console.respond(tab, title, content(&console, title, &choice).await)
}

/// Up to `limit` payments, and a cursor unless it is known that no more match.
pub(crate) async fn read(
    pipeline: &Pipeline,
    choice: &Choice,
    limit: usize,
) -> Result<(Vec<PaymentView>, Option<Cursor>), Failure> {
    let filter = choice.filter()?;
    let mut cursor = given("the cursor", &choice.cursor, str::parse::<Cursor>)?;
    let mut payments: Vec<PaymentView> = Vec::new();
    for _ in 0..READS_MAX {
        // Once the page is full, further reads only find out whether the next one would be empty.
        let is_full = payments.len() >= limit;
        // With no choice of attention, every entry of the index matches, so a cursor says so already.
        if is_full && choice.attention.is_empty() {
            break;
        }
        let wanted = if is_full { PAGE_PAYMENTS } else { limit - payments.len() };
        let page = pipeline.list(&filter, cursor, wanted).await?;
        if is_full && !page.payments.is_empty() {
            break;
        }
        payments.extend(page.payments);
        cursor = page.cursor;
        if cursor.is_none() {
            break;
        }
    }
    Ok((payments, cursor))
}

async fn content(console: &Console, title: &str, choice: &Choice) -> Result<Markup, Failure> {
    let (payments, next) = read(&console.pipeline, choice, PAGE_PAYMENTS).await?;
    let accounts = console.pipeline.accounts().await?;
    let notice = console.notices.unseen(&choice.notice).await;
    console.notices.mark_seen(&choice.notice).await;
    let offers_bulk = choice.allows_bulk() && console.operator().is_some() && !payments.is_empty();
    Ok(html! {
        @if next.is_some() { a.skip href="#older" { "Skip to the next page" } }
        div.heading.split {
            h1 { (title) }
            @if offers_bulk { a.button href=(choice.link("bulk")) { "Act on all that match" } }
        }
        @if let Some(notice) = notice { (notice.render(None)) }
        section.card {
            (form(choice, &accounts))
            @if payments.is_empty() { (none_found(choice, next)) } @else { (rows::payments(&payments)) }
            @if next.is_some() || !choice.cursor.is_empty() {
                nav.pager aria-label="More payments" {
                    @if !choice.cursor.is_empty() { a.button href=(choice.link("payments")) { "Newest" } }
                    @if let Some(next) = next { a.button id="older" rel="next" href=(choice.link_from(&next.to_string())) { "Older" } }
                }
            }
        }
    })
}

fn none_found(choice: &Choice, next: Option<Cursor>) -> Markup {
    let (heading, advice) = match choice.link("payments").as_str() {
        _ if next.is_some() => ("None so far", "There are older payments still to look through."),
        _ if !choice.cursor.is_empty() => ("No more payments", "This is the end of the list."),
        "payments" => ("No payments yet", "They show here as their webhooks arrive."),
        "payments?attention=held" => ("Nothing is held", "A payment that needs your decision will show here."),
        "payments?status=active" => {
            ("No subscription is active", "Choose another status to see those that have ended.")
        }
        _ => ("No payment matches", "Widen the filters, or search by id or reference."),
    };
    empty(heading, html! { (advice) })
}

fn form(choice: &Choice, accounts: &[String]) -> Markup {
    let all = |name: &str| vec![("", name.to_owned())];
    let mut providers = all("All");
    providers.extend(accounts.iter().map(|account| (account.as_str(), account.clone())));

    let status_name = |status: Status| match status.is_of_a_subscription() {
        true => format!("Subscription: {}", status.code().replace('_', " ")),
        false => words(status.code()),
    };
    let mut statuses = all("All payments");
    statuses.extend(Status::ALL.iter().map(|status| (status.code(), status_name(*status))));

    let mut attention = all("All");
    attention.push(("waiting", "Unfinished work".to_owned()));
    attention.push(("untaken", "Charged, and not taken".to_owned()));
    attention.push(("ignored", "Ignored".to_owned()));
    attention.push(("held", "Held for any reason".to_owned()));
    attention.extend(HoldReason::ALL.iter().map(|it| (it.code(), format!("Held: {}", it.code().replace('_', " ")))));
    html! {
        form.filters action="payments" {
            (select("provider", &choice.provider, &providers))
            (select("status", &choice.status, &statuses))
            (select("attention", &choice.attention, &attention))
            div.field {
                label for="since" { "Changed from" }
                input id="since" type="date" name="since" value=(choice.since);
            }
            div.field {
                label for="until" { "Changed until" }
                input id="until" type="date" name="until" value=(choice.until);
            }
            button { "Filter" }
            @if choice.link("payments") != "payments" { a href="payments" { "Clear" } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_is_a_filter_and_survives_paging() {
        let choice = Choice { status: "paid".into(), attention: "refused".into(), ..Choice::default() };
        let filter = choice.filter().ok().unwrap();
        assert_eq!((filter.status, filter.reason, filter.since), (Some(Status::Paid), Some(HoldReason::Refused), None));
        assert_eq!(choice.link_from("1#a"), "payments?status=paid&attention=refused&cursor=1%23a");
        assert!(Choice { since: "yesterday".into(), ..Choice::default() }.filter().is_err());
    }
}
