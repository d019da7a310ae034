//! One action, with one note, on every payment that matches a filter.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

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
use super::payment::is_being_worked_on;
use super::{Console, rows, trouble};
use crate::output::{clean, counted};

const PAYMENTS_MAX: usize = 1000;
/// API Gateway gives a function 30 seconds to answer.
const TEAM_PAYMENTS_MAX: usize = 250;
const AT_ONCE: usize = 8;
const PROBLEMS_SHOWN: usize = 10;
/// An action is only recorded, and the consumer does the rest. The tally waits this long for what comes of it.
const PATIENCE: Duration = Duration::from_secs(15);
const BETWEEN_READS: Duration = Duration::from_millis(250);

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
    let limit = if console.member().is_some() { TEAM_PAYMENTS_MAX } else { PAYMENTS_MAX };
    let (payments, next) = list::read(&console.pipeline, choice, limit).await?;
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
                    (named_button("dismiss", &format!("Dismiss {number}"), "Close the holds. What they withheld is not sent, and no buyer is refunded."))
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
        (key, outcome)
    };
    let outcomes: Vec<_> = stream::iter(payments).map(apply_to).buffer_unordered(AT_ONCE).collect().await;
    let deadline = Instant::now() + PATIENCE;
    let check = |(key, outcome): (PaymentKey, Result<Outcome, Error>)| async move {
        let why = match outcome {
            Ok(Outcome::RetriedInVain) => Some("Retry sends nothing that was skipped or dismissed.".to_owned()),
            Ok(_) => what_is_left(pipeline, &key, deadline).await,
            Err(error) => Some(Failure::from(error).message),
        };
        why.map(|why| format!("{}: {why}", clean(&key.to_string())))
    };
    let checked: Vec<_> = stream::iter(outcomes).map(check).buffer_unordered(AT_ONCE).collect().await;
    let mut problems: Vec<_> = checked.into_iter().flatten().collect();
    let done = total - problems.len();
    problems.truncate(PROBLEMS_SHOWN);
    let text = format!("Done for {done} of {}. This list may take a moment to show it.", counted(total, "payment"));
    Outcome::Tally { text, problems }
}

/// Why the payment is not done with, once the work that an action began has ended.
async fn what_is_left(pipeline: &Pipeline, key: &PaymentKey, deadline: Instant) -> Option<String> {
    loop {
        let payment = match pipeline.payment(key).await {
            Ok(payment) => payment,
            // An ignored event, or a dismissed notification, has no payment.
            Err(Error::NotFound(_)) => return None,
            Err(error) => return Some(format!("Recorded, but not read back. {}", Failure::from(error).message)),
        };
        let is_stuck = payment.is_releasing && trouble::failing_lookup(&payment).is_some();
        if is_stuck || !is_being_worked_on(&payment) || Instant::now() >= deadline {
            if payment.is_releasing {
                return Some("The release is recorded, and waits for the provider's answer.".to_owned());
            }
            return payment.hold.map(|hold| format!("It is held again: {}.", hold.reason.code().replace('_', " ")));
        }
        tokio::time::sleep(BETWEEN_READS).await;
    }
}
