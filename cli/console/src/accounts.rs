//! Each account at a provider: how far its lists have been read, and which events Paylatch does not know.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use futures::future::try_join_all;
use maud::{Markup, html};
use paylatch_core::settings::TookOver;
use paylatch_core::{CatchUpState, Error, Filter, Pipeline, Timestamp};

use super::Console;
use super::frame::{Failure, Tab};
use super::parts::{link, nothing, now, pill, sentence, time};
use crate::account::unknown_types;
use crate::output::{clean, counted};

/// Lists are read every few minutes, and one late round is no cause for concern.
const LAG_SECONDS_MAX: u64 = 900;

pub(crate) async fn page(State(console): State<Arc<Console>>) -> Response {
    console.respond(Tab::Accounts, "Accounts", content(&console).await)
}

async fn content(console: &Console) -> Result<Markup, Failure> {
    let accounts = console.accounts().await?;
    let rows = try_join_all(accounts.iter().map(|account| row(&console.pipeline, account))).await?;
    Ok(html! {
        div.heading.split { h1 { "Accounts" } a.button href="payments?attention=ignored" { "Ignored payments and events" } }
        (watched_banner(console).await)
        p.muted { "Catching up reads an account's lists at its provider, to find the payments whose webhooks were lost." }
        section.card {
            table.stacked {
                thead { tr { th { "Account" } th { "Catching up" } th { "Events of an unknown type" } } }
                tbody { @for row in rows { (row) } }
            }
        }
    })
}

pub(crate) async fn watched_banner(console: &Console) -> Markup {
    let mut watched = Vec::new();
    for account in console.accounts().await.unwrap_or_default() {
        // Support staff may not read the settings. A payment that is watched shows the same.
        let is_watched = match console.pipeline.took_over(&account).await {
            Ok(took_over) => took_over.is_watched(now()),
            Err(_) => has_watched_payment(&console.pipeline, &account).await,
        };
        watched.extend(is_watched.then_some(account));
    }
    html! {
        @if !watched.is_empty() {
            div.notice.warn id="watched" role="status" {
                p { strong { "Only watched: " (watched.join(", ")) "." } " The shop hears nothing of these payments from Paylatch." }
                p { "Once the old handler has stopped, run " code { "paylatch take-over" } "." }
            }
        }
    }
}

async fn has_watched_payment(pipeline: &Pipeline, account: &str) -> bool {
    let mut filter = Filter::default();
    filter.provider = Some(account.to_owned());
    filter.watched = true;
    pipeline.activity(&filter, 1).await.is_ok_and(|times| !times.is_empty())
}

async fn row(pipeline: &Pipeline, account: &str) -> Result<Markup, Error> {
    let unknown_types = unknown_types(pipeline, account).await?;
    let never_found = pipeline.never_found(account).await?.len();
    let catching_up = match pipeline.catch_up_state(account).await {
        Ok(state) => catching_up(state),
        // Support staff and the team's console may not read the settings, which say how far it should have got.
        Err(Error::Unavailable(_)) => match pipeline.catch_up_place(account).await? {
            Some((through, problem)) => place(None, through, problem.as_deref()),
            None => pill("plain", "Nothing read"),
        },
        Err(error) => html! { (pill("plain", "Not known")) small { (Failure::from(error).message) } },
    };
    let coming_takeover = match pipeline.took_over(account).await {
        Ok(TookOver::At(at)) if at > now() => Some(at),
        _ => None,
    };
    Ok(html! {
        tr {
            td.lead.whole {
                a href=(link("payments", &[("provider", account)])) { strong { (account) } }
                @if never_found > 0 {
                    " " (pill("bad", "Wrong key?"))
                    small { "Its key cannot find " (counted(never_found, "payment")) " that webhooks have named." }
                }
            }
            td.whole data-name="Catching up" {
                (catching_up)
                @if let Some(at) = coming_takeover { small { "Nothing is read before the takeover, at " (time(at)) "." } }
            }
            td.whole data-name="Events of an unknown type" {
                @if unknown_types.is_empty() { (nothing()) }
                @for (event, count) in &unknown_types {
                    div { a.name href=(link("payments", &[("provider", account), ("attention", "ignored")])) { (clean(event)) } " × " (count) }
                }
            }
        }
    })
}

fn catching_up(state: Option<CatchUpState>) -> Markup {
    let Some(state) = state else { return pill("plain", "Off") };
    let is_behind = state.lag.as_secs() > LAG_SECONDS_MAX;
    let verdict = if is_behind { pill("warn", "Behind") } else { pill("good", "Up to date") };
    place(Some(verdict), state.through, state.problem.as_deref())
}

fn place(verdict: Option<Markup>, through: Timestamp, problem: Option<&str>) -> Markup {
    html! {
        @if problem.is_some() { (pill("bad", "Failing")) } @else if let Some(verdict) = verdict { (verdict) }
        " Read as far as " (time(through))
        @if let Some(problem) = problem { small { (sentence(&clean(problem))) } }
    }
}
