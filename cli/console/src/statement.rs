//! A provider's statement of a period, and whether it ties out with the ledger. It is that of `paylatch statement`.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};
use paylatch_books::statement::{Balance, PROVIDERS, Payout, Statement};
use paylatch_common::money::Money;
use paylatch_core::{Currency, Timestamp};
use serde::Deserialize;

use super::Console;
use super::forms::select;
use super::frame::{Failure, Tab};
use super::list::{given, parse_end};
use super::parts::{self, empty, nothing, sentence, words};
use crate::account::provider_name;
use crate::output::{clean, counted, time};
use crate::period::parse_time;

/// A gateway gives a page 29 seconds.
const READING_TIME_MAX: Duration = Duration::from_secs(25);

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Choice {
    /// Until one is chosen nothing is read, since a statement takes many of a provider's calls.
    provider: String,
    since: String,
    until: String,
}

pub(crate) async fn page(State(console): State<Arc<Console>>, Query(mut choice): Query<Choice>) -> Response {
    if choice.since.is_empty() {
        let month: String = parts::day(parts::now()).chars().take("2026-09".len()).collect();
        choice.since = format!("{month}-01");
    }
    console.respond(Tab::Statement, "Statement", content(&console, &choice).await)
}

async fn content(console: &Console, choice: &Choice) -> Result<Markup, Failure> {
    let start = given("for the start,", &choice.since, parse_time)?.unwrap_or(Timestamp::MIN);
    let end = given("for the end,", &choice.until, parse_end)?.unwrap_or(Timestamp::MAX);
    let mut accounts = console.accounts().await?;
    accounts.retain(|account| PROVIDERS.contains(&provider_name(account)));
    let options: Vec<_> = accounts.iter().map(|account| (account.as_str(), account.clone())).collect();

    let advice = if accounts.is_empty() {
        Some(empty("No account has a statement", html! { "These providers have one: " (PROVIDERS.join(", ")) "." }))
    } else if !accounts.contains(&choice.provider) {
        Some(empty("Choose an account and a period", html! { "The statement is read from the provider." }))
    } else if start >= parts::now() {
        Some(empty("The period has not begun", html! { "Choose an earlier first day." }))
    } else if start >= end {
        Some(empty("The period ends before it begins", html! { "Choose a later last day." }))
    } else {
        None
    };
    let outcome = if advice.is_none() {
        outcome(console, &choice.provider, start..end).await
    } else {
        html! {}
    };
    Ok(html! {
        h1 { "Statement" }
        section.card {
            @if !accounts.is_empty() {
                form.filters action="statement" {
                    (select("provider", &choice.provider, &options))
                    div.field { label for="since" { "From" } input id="since" type="date" name="since" value=(choice.since); }
                    div.field { label for="until" { "To" } input id="until" type="date" name="until" value=(choice.until); }
                    button { "Show" }
                }
            }
            @if let Some(advice) = advice { (advice) }
        }
        (outcome)
    })
}

async fn outcome(console: &Console, account: &str, period: Range<Timestamp>) -> Markup {
    let command = command(console, account, &period);
    match read(console, account, period).await {
        Ok(statement) => html! {
            (verdict(&statement))
            @for (currency, sums) in &statement.balances { (balance(currency.as_ref(), sums)) }
            (payouts(&statement.payouts))
            p.muted {
                "Both days count in full. "
                @for note in &statement.notes { (clean(note)) " " }
                "For each movement, run " code { (command) " --format csv" } "."
            }
        },
        Err(error) => html! {
            div.notice.warn id="unread" role="alert" {
                strong { "The console cannot read this statement." }
                span { (sentence(&clean(&format!("{error:#}")))) }
                span { "An operator can run this instead: " code { (command) } }
            }
        },
    }
}

/// A statement keeps its rows in a file that only one thread may use, so it is read on a thread of its own.
async fn read(console: &Console, account: &str, period: Range<Timestamp>) -> Result<Statement> {
    let reader = console.statements.clone().context("it is not given the providers' keys")?;
    let (account, runtime) = (account.to_owned(), tokio::runtime::Handle::current());
    let work = move || {
        runtime.block_on(async {
            let read = tokio::time::timeout(READING_TIME_MAX, reader.of_period(&account, period)).await;
            read.ok().context("reading it takes too long for a page: choose a shorter period")?
        })
    };
    tokio::task::spawn_blocking(work).await?
}

/// The command that prints the same.
fn command(console: &Console, account: &str, period: &Range<Timestamp>) -> String {
    let bound = |at: Timestamp| time(at).trim_end_matches("T00:00:00Z").to_owned();
    let stack = if console.name == "dev" { String::new() } else { format!(" --stack {}", console.name) };
    let until = if period.end == Timestamp::MAX { String::new() } else { format!(" --until {}", bound(period.end)) };
    format!("paylatch statement{stack} --provider {account} --since {}{until}", bound(period.start))
}

fn verdict(statement: &Statement) -> Markup {
    html! {
        @if !statement.ties_out() {
            div.notice.bad id="verdict" role="alert" {
                strong { "It does not tie out." }
                @for problem in statement.problem_lines() { span { (sentence(&clean(&problem))) } }
            }
        } @else if statement.balances.is_empty() {
            div.notice.plain id="verdict" { strong { "No money moved in that period." } }
        } @else {
            div.notice.good id="verdict" { strong { "It ties out." } span { (Statement::TIED_OUT) } }
        }
    }
}

fn figure(sum: Option<&Money>, currency: Option<&Currency>) -> Markup {
    match sum {
        Some(sum) => html! { span.money { (sum.text(currency)) } },
        None => html! { span.muted { "Not stated" } },
    }
}

fn balance(currency: Option<&Currency>, sums: &Balance) -> Markup {
    let moved = [
        ("Sales", &sums.sales),
        ("Refunds", &sums.refunds),
        ("Disputes", &sums.disputes),
        ("Fees", &sums.fees),
        ("Payouts", &sums.payouts),
        ("Other", &sums.other),
    ];
    let row =
        |name: &str, sum: Option<&Money>| html! { th scope="row" { (name) } td.number { (figure(sum, currency)) } };
    html! {
        section.card {
            header { h2 { (currency.map_or("No currency was stated", Currency::as_str)) } }
            table.balance {
                tbody {
                    tr.edge { (row("Opening balance", sums.opening.as_ref())) }
                    @for (name, sum) in moved { tr { (row(name, Some(sum))) } }
                    tr.edge { (row("Closing balance", sums.closing.as_ref())) }
                }
            }
        }
    }
}

fn payouts(payouts: &[Payout]) -> Markup {
    let stated = |text: Option<&String>| text.map_or_else(nothing, |text| html! { (clean(text)) });
    html! {
        section.card id="payouts" {
            header { h2 { "Payouts" } span.muted { "Find each on your bank's statement" } }
            @if payouts.is_empty() {
                (empty("No payouts", html! { "Nothing was sent to your bank in that period." }))
            } @else {
                table.stacked {
                    thead {
                        tr {
                            th { "Payout" } th.number { "Amount" }
                            @for name in ["Sent", "Arrives", "Status", "Bank reference", "Contains"] { th { (name) } }
                        }
                    }
                    tbody {
                        @for payout in payouts {
                            tr {
                                td.lead { span.name { (clean(&payout.id)) } }
                                td.number.beside {
                                    span.money {
                                        (payout.amount.text(payout.currency.as_ref()))
                                        @if let Some(currency) = &payout.currency { " " span.muted { (currency.as_str()) } }
                                    }
                                }
                                td data-name="Sent" { time { (clean(&payout.date)) } }
                                td data-name="Arrives" { time { (stated(payout.arrival_date.as_ref())) } }
                                td data-name="Status" { (stated(payout.status.as_ref().map(|it| words(&it.to_lowercase())).as_ref())) }
                                td data-name="Bank reference" { span.name { (stated(payout.bank_reference.as_ref())) } }
                                td data-name="Contains" { (stated(payout.contents.as_ref().map(|it| counted(it.movements, "movement")).as_ref())) }
                            }
                        }
                    }
                }
            }
        }
    }
}
