//! One action, with one note, on every payment that matches a filter.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Form;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use futures::{StreamExt, stream};
use maud::{Markup, html};
use paylatch_core::{Error, HoldReason, Operator, PaymentKey, PaymentView, Pipeline};
use serde::{Deserialize, Serialize};

use super::actions::{Action, Shown, Signed};
use super::forms::{named_button, signature};
use super::frame::{Failure, Tab};
use super::list::{self, Choice};
use super::notices::Outcome;
use super::parts::{empty, link, words};
use super::{Console, rows};
use crate::output::{clean, counted};

const PAYMENTS_MAX: usize = 1000;
const AT_ONCE: usize = 8;
const PROBLEMS_SHOWN: usize = 10;

/// The form carries the payments that were counted, so the action reaches none that matched only later.
#[derive(Serialize, Deserialize)]
struct Counted {
    key: PaymentKey,
    hold: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Submitted {
    action: Action,
    /// A list of [`Counted`], as JSON.
    payments: String,
    #[serde(flatten)]
    signed: Signed,
}

pub(crate) async fn page(State(console): State<Arc<Console>>, Query(choice): Query<Choice>) -> Response {
    console.respond(Tab::Holds, "Act on all", content(&console, &choice).await)
}

async fn content(console: &Console, choice: &Choice) -> Result<Markup, Failure> {
    let by = console.operator().filter(|_| choice.allows_bulk());
    let by = by.ok_or_else(|| Failure::bad("this list", "has no action for all of its payments"))?;
    let (payments, next) = list::read(&console.pipeline, choice, PAYMENTS_MAX).await?;
    let mut reasons = BTreeMap::<_, usize>::new();
    for hold in payments.iter().filter_map(|payment| payment.hold.as_ref()) {
        *reasons.entry(hold.reason).or_default() += 1;
    }
    let count =
        |payment: &PaymentView| Counted { key: payment.key.clone(), hold: payment.hold.clone().map(|it| it.id) };
    let json = serde_json::json!(payments.iter().map(count).collect::<Vec<_>>()).to_string();
    let number = payments.len();
    Ok(html! {
        h1 { "Act on " (counted(number, "payment")) }
        @if next.is_some() { p.notice.warn { "More payments may match. Act on these, and then come back for the rest." } }
        @if payments.is_empty() {
            section.card { (empty("No payment matches", html! { a href=(choice.link("payments")) { "Back to the list" } })) }
        } @else {
            form.card.actions.wide method="post" action=(choice.link("bulk")) {
                header {
                    h2 { "One action, and one note, for all of them" }
                    span.muted { @for (reason, count) in &reasons { (words(reason.code())) ": " (count) ". " } }
                }
                (signature(&by, ""))
                input type="hidden" name="payments" value=(json);
                @if payments.iter().all(PaymentView::is_second_payment) {
                    (named_button("keep", &format!("Keep {number}"), "Count the money toward the orders. The shop ships nothing."))
                    (named_button("fulfil_again", &format!("Fulfil {number} again"), "The shop ships each of these orders again."))
                } @else if reasons.keys().copied().any(HoldReason::can_be_released) {
                    (named_button("release", &format!("Release {number}"), "Accept them despite these holds, and tell the shop."))
                }
                @if !reasons.is_empty() {
                    (named_button("dismiss", &format!("Dismiss {number}"), "Close the holds. The shop is not told, and no buyer is refunded."))
                }
                (named_button("retry", &format!("Retry {number}"), "Send what failed again, and decide again."))
            }
            section.card { (rows::payments(&payments)) }
        }
    })
}

pub(crate) async fn submit(
    State(console): State<Arc<Console>>,
    Query(choice): Query<Choice>,
    Form(Submitted { action, payments, signed }): Form<Submitted>,
) -> Response {
    let operator = console.authorize(&signed);
    let pipeline = console.pipeline.clone();
    let act = async move {
        let payments = serde_json::from_str(&payments).map_err(|_| Failure::bad("the form", "is damaged"))?;
        Ok(apply(&pipeline, action, payments, &operator?).await)
    };
    match console.notices.once(&signed.ticket, Box::pin(act)).await {
        Ok(()) => Redirect::to(&link("payments", &[&choice.fields()[..], &[("notice", &signed.ticket)]].concat()))
            .into_response(),
        Err(failure) => console.respond(Tab::Holds, "Act on all", Err(failure)),
    }
}

async fn apply(pipeline: &Pipeline, action: Action, payments: Vec<Counted>, operator: &Operator) -> Outcome {
    let total = payments.len();
    let apply_to = |Counted { key, hold }| async move {
        let outcome = action.apply(pipeline, &key, &Shown { hold, ..Shown::default() }, operator.clone()).await;
        outcome.err().map(|error| problem(&key, error))
    };
    let outcomes: Vec<_> = stream::iter(payments).map(apply_to).buffer_unordered(AT_ONCE).collect().await;
    let mut problems: Vec<_> = outcomes.into_iter().flatten().collect();
    let done = total - problems.len();
    problems.truncate(PROBLEMS_SHOWN);
    let text = format!("Done for {done} of {}. This list may take a moment to show it.", counted(total, "payment"));
    Outcome::Tally { text, problems }
}

fn problem(key: &PaymentKey, error: Error) -> String {
    format!("{}: {}", clean(&key.to_string()), Failure::from(error).message)
}
