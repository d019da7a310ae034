//! A period's money, by currency and account. The figures are those of `paylatch report`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};
use paylatch_common::money::Money;
use paylatch_common::totals::Totals;
use paylatch_core::{Currency, Timestamp};
use serde::Deserialize;

use super::Console;
use super::frame::{Failure, Tab};
use super::list::{given, parse_end};
use super::parts::{self, empty, nothing};
use crate::output::counted;
use crate::period::parse_time;

const USUAL_PERIOD: Duration = Duration::from_secs(30 * 86_400);

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Choice {
    since: String,
    until: String,
}

#[derive(Default)]
struct OfCurrency {
    by_account: BTreeMap<String, Totals>,
    whole: Totals,
}

pub(crate) async fn page(State(console): State<Arc<Console>>, Query(mut choice): Query<Choice>) -> Response {
    if choice.since.is_empty() {
        choice.since = parts::day(parts::now() - USUAL_PERIOD);
    }
    console.respond(Tab::Totals, "Totals", content(&console, &choice).await)
}

async fn content(console: &Console, choice: &Choice) -> Result<Markup, Failure> {
    let start = given("for the start,", &choice.since, parse_time)?.unwrap_or(Timestamp::MIN);
    let end = given("for the end,", &choice.until, parse_end)?.unwrap_or(Timestamp::MAX);
    let period = start..end;
    let mut currencies = BTreeMap::<_, OfCurrency>::new();
    let mut scan = console.pipeline.scan_period(&period, None).await?;
    while let Some(payments) = scan.next_page().await? {
        for payment in &payments {
            for movement in payment.movements.iter().filter(|movement| period.contains(&movement.at())) {
                for currency in Totals::currencies(movement) {
                    let sums = currencies.entry(currency.clone()).or_default();
                    sums.by_account.entry(payment.key.provider.clone()).or_default().add(movement, currency.as_ref());
                    sums.whole.add(movement, currency.as_ref());
                }
            }
        }
    }
    Ok(html! {
        h1 { "Totals" }
        section.card {
            form.filters action="totals" {
                div.field { label for="since" { "From" } input id="since" type="date" name="since" value=(choice.since); }
                div.field { label for="until" { "To" } input id="until" type="date" name="until" value=(choice.until); }
                button { "Show" }
            }
            @if period.is_empty() {
                (empty("The period ends before it begins", html! { "Choose a later last day." }))
            } @else if currencies.is_empty() {
                (empty("No money moved", html! { "Choose another period." }))
            }
        }
        @for (currency, sums) in &currencies { (table(currency.as_ref(), sums)) }
        p.muted {
            "Both days count in full. These include money that is held or was dismissed. "
            "Money sent to others went to third parties: payouts to your own bank are not in these totals. "
            "For days, time zones and files, use " code { "paylatch report" } "."
        }
    })
}

fn table(currency: Option<&Currency>, sums: &OfCurrency) -> Markup {
    let figure = |name: &str, sum: &Money| html! { td.number data-name=(name) { span.money { (sum.text(currency)) } } };
    let if_known = |name: &str, sum: Option<&Money>| match sum {
        Some(sum) => figure(name, sum),
        None => html! { td.number data-name=(name) title="Not known" { (nothing()) } },
    };
    let row = |name: &str, totals: &Totals| {
        html! {
            tr {
                td.lead.whole { strong { (name) } }
                td.number data-name="Payments" { (totals.payments) }
                (figure("Paid", &totals.paid))
                (figure("Refunded", &totals.refunded))
                (figure("Charged back", &totals.charged_back))
                (figure("Sent to others", &totals.paid_out))
                (figure("Before fees", &totals.before_fees()))
                (if_known("Fees", totals.fees.as_ref()))
                (if_known("Net", totals.net().as_ref()))
            }
        }
    };
    html! {
        section.card {
            header {
                h2 { (currency.map_or("No currency was stated", Currency::as_str)) }
                @if sums.whole.unknown_fees > 0 {
                    span.muted { "The fee is unknown for " (counted(sums.whole.unknown_fees, "payment")) }
                }
                @if sums.whole.unknown_amounts > 0 {
                    span.muted { "Without " (counted(sums.whole.unknown_amounts, "movement")) " of an unknown amount" }
                }
            }
            table.stacked.sums {
                thead {
                    tr {
                        th { "Account" }
                        @for name in ["Payments", "Paid", "Refunded", "Charged back", "Sent to others", "Before fees", "Fees", "Net"] {
                            th.number { (name) }
                        }
                    }
                }
                tbody {
                    @for (account, totals) in &sums.by_account { (row(account, totals)) }
                    @if sums.by_account.len() > 1 { (row("Total", &sums.whole)) }
                }
            }
        }
    }
}
