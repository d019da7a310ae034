//! The first page: is anything waiting for a person, and is work getting done?

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};
use paylatch_core::{Filter, Overview, Timestamp};
use serde::Deserialize;

use super::chart::{DAY, SPANS, Span};
use super::frame::{Failure, Tab};
use super::parts::{self, ago, empty};
use super::{Console, accounts, backlog, rows, trouble};

/// Each is an entry read from the index, for every view of the page.
const CHARTED_MAX: usize = 5000;
/// Where the counts of an [`Overview`] stop.
const COUNTED_MAX: usize = 1000;
/// The sweeper runs every minute.
const SWEEP_LATE_SECONDS: u64 = 300;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Choice {
    span: String,
}

pub(crate) async fn page(State(console): State<Arc<Console>>, Query(choice): Query<Choice>) -> Response {
    let span = SPANS.iter().find(|span| span.code == choice.span).unwrap_or(&DAY);
    let content = content(&console, span).await;
    console.respond(Tab::Overview, "Overview", content)
}

async fn content(console: &Console, span: &Span) -> Result<Markup, Failure> {
    let pipeline = &console.pipeline;
    let now = parts::now();
    let filter = |narrow: &dyn Fn(&mut Filter)| {
        let mut filter = Filter::default();
        narrow(&mut filter);
        filter
    };
    let all = Filter::default();
    let charted = filter(&|it| it.since = Some(span.start(now)));
    let untaken = filter(&|it| it.untaken = true);
    let mut held = filter(&|it| it.held = true);
    let waiting = filter(&|it| it.waiting = true);
    held.oldest_first = true;
    let (overview, times, untaken, holds, recent) = tokio::try_join!(
        pipeline.overview(),
        pipeline.activity(&charted, CHARTED_MAX),
        pipeline.activity(&untaken, COUNTED_MAX),
        pipeline.list(&held, None, 5),
        pipeline.list(&all, None, 10),
    )?;
    let unfinished = backlog::newest(pipeline, &waiting).await?;
    // The index counts a payment under one heading: held, or else unfinished, or else not taken.
    let counts = Counts {
        unfinished: overview.waiting + unfinished.payments.iter().filter(|payment| payment.hold.is_some()).count(),
        untaken: untaken.len() + unfinished.payments.iter().filter(|payment| payment.is_untaken).count(),
    };
    Ok(html! {
        h1 { "Overview" }
        (accounts::watched_banner(console).await)
        (trouble::banners(&unfinished.payments, unfinished.is_cut_short, now))
        (health(&overview, &counts, now))
        (volume(span, &times, now))
        @if !holds.payments.is_empty() {
            section.card id="holds" {
                header { h2 { "Oldest holds" } a href="payments?attention=held" { "All holds" } }
                (rows::payments(&holds.payments))
            }
        }
        section.card id="recent" {
            header { h2 { "Recent payments" } a href="payments" { "All payments" } }
            @if recent.payments.is_empty() {
                (empty("No payments yet", html! {
                    "They show here as their webhooks arrive. To try one, see " code { "paylatch send --help" } "."
                }))
            } @else {
                (rows::payments(&recent.payments))
            }
        }
    })
}

/// With the payments that the index files under another heading.
struct Counts {
    unfinished: usize,
    untaken: usize,
}

fn health(overview: &Overview, counts: &Counts, now: Timestamp) -> Markup {
    let Counts { unfinished, untaken } = *counts;
    let counted = |count: usize| if count < COUNTED_MAX { count.to_string() } else { format!("{count}+") };
    let age = |at: Option<Timestamp>, absent: &str| at.map_or(absent.to_owned(), |at| ago(at, now));
    let has_holds = overview.open_holds > 0;
    let has_work = unfinished > 0;
    let is_late = overview.swept_at.is_none_or(|at| now.since(at).as_secs() > SWEEP_LATE_SECONDS);
    html! {
        div.tiles {
            a.tile.attention[has_holds] href="payments?attention=held" {
                span { "Open holds" }
                strong { (counted(overview.open_holds)) }
                small { @if has_holds { "Waiting for your decision" } @else { "Nothing needs a decision" } }
            }
            a.tile.attention[has_work] href="payments?attention=waiting" {
                span { "Unfinished work" }
                strong { (counted(unfinished)) }
                small {
                    @if let Some(at) = overview.oldest_work {
                        "The oldest began " (ago(at, now))
                    } @else if has_work {
                        "All of it is for held payments"
                    } @else {
                        "Nothing is being retried"
                    }
                }
            }
            a.tile.attention[untaken > 0] href="payments?attention=untaken" {
                span { "Charged, and not taken" }
                strong { (counted(untaken)) }
                small { @if untaken > 0 { "These buyers may be owed a refund" } @else { "None that a provider has confirmed" } }
            }
            div.tile.attention[is_late] {
                span { "Last sweep" }
                strong { (age(overview.swept_at, "Never")) }
                small { @if is_late { "Check with " code { "paylatch doctor" } } @else { "Picks up overdue work" } }
            }
        }
    }
}

fn volume(chosen: &Span, times: &[Timestamp], now: Timestamp) -> Markup {
    html! {
        section.card id="volume" {
            header {
                h2 {
                    "Volume "
                    span.muted {
                        @if times.len() == CHARTED_MAX { "Only the newest " }
                        (times.len())
                        @if times.len() == 1 { " payment, by its last change" } @else { " payments, by last change" }
                    }
                }
                nav.segments aria-label="Period" {
                    @for span in SPANS {
                        a href={ "?span=" (span.code) } aria-current=[(span.code == chosen.code).then_some("true")] {
                            (span.name)
                        }
                    }
                }
            }
            (chosen.draw(chosen.start(now), times))
        }
    }
}
