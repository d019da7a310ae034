//! What a submitted form does to a payment.

use std::sync::Arc;

use axum::Form;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use paylatch_core::{Error, Operator, PaymentKey, Pipeline};
use serde::Deserialize;

use super::Console;
use super::forms::Signer;
use super::frame::Failure;
use super::notices::{Outcome, new_ticket};
use super::parts::payment_link_after;
use super::payment::{self, Wanted};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Retry,
    Release,
    Keep,
    FulfilAgain,
    Dismiss,
    Undismiss,
    Sync,
    Skip,
    Redeliver,
    RedeliverAll,
}

/// The fields that every form with an action has.
#[derive(Clone, Deserialize)]
pub(crate) struct Signed {
    #[serde(default = "new_ticket")]
    pub(crate) ticket: String,
    #[serde(default)]
    by: String,
    #[serde(default)]
    pub(crate) note: String,
}

/// What the page showed of the payment. A page that was left open must not act on anything that came later.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Shown {
    /// The id of its hold.
    pub(crate) hold: Option<String>,
    /// The id of the effect that was failing.
    pub(crate) unsent: Option<String>,
    /// The id of the effect to send again.
    pub(crate) effect: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Submitted {
    action: Action,
    #[serde(flatten)]
    signed: Signed,
    #[serde(flatten)]
    shown: Shown,
}

impl Console {
    pub(crate) fn authorize(&self, signed: &Signed) -> Result<Operator, Failure> {
        match self.operator() {
            None => return Err(Failure::new(StatusCode::FORBIDDEN, "this console is read-only")),
            Some(Signer::SignedIn(name)) => return Ok(Operator::new(&name, signed.note.trim())),
            Some(Signer::Typed(_)) => {}
        }
        let by = signed.by.trim();
        if by.is_empty() {
            return Err(Failure::bad("your name", "is needed for the timeline"));
        }
        self.remember_operator(by);
        Ok(Operator::new(by, signed.note.trim()))
    }
}

/// Success redirects, so that reloading the page does not act again.
pub(crate) async fn submit(
    State(console): State<Arc<Console>>,
    Query(wanted): Query<Wanted>,
    Form(Submitted { action, signed, shown }): Form<Submitted>,
) -> Response {
    let key = wanted.key();
    let act = {
        let operator = console.authorize(&signed);
        let pipeline = console.pipeline.clone();
        let key = key.clone();
        async move { Ok(action.apply(&pipeline, &key, &shown, operator?).await?) }
    };
    match console.notices.once(&signed.ticket, Box::pin(act)).await {
        Ok(()) => Redirect::to(&payment_link_after(&key, &signed.ticket)).into_response(),
        Err(failure) => payment::after_failure(&console, &key, &failure, &signed).await,
    }
}

impl Action {
    pub(crate) async fn apply(
        self,
        pipeline: &Pipeline,
        key: &PaymentKey,
        shown: &Shown,
        operator: Operator,
    ) -> Result<Outcome, Error> {
        let operator = &match &shown.hold {
            Some(id) => operator.on_hold(id),
            None => operator,
        };
        let unsent = shown.unsent.as_deref().unwrap_or_default();
        let effect = shown.effect.as_deref();
        match self {
            Self::Retry => pipeline.retry(key, operator).await.map(|payment| Outcome::of_retry(&payment)),
            Self::Release if pipeline.payment(key).await?.is_second_payment() => Err(Error::Conflict(
                "its order has had another payment: choose between keeping it and fulfilling again",
            )),
            Self::Keep | Self::FulfilAgain => {
                let operator = operator.clone().fulfilling(self == Self::FulfilAgain);
                pipeline.release(key, &operator).await.map(|_| Outcome::Released)
            }
            Self::Release => pipeline.release(key, operator).await.map(|_| Outcome::Released),
            Self::Dismiss => pipeline.dismiss(key, operator).await.map(|payment| Outcome::of_dismissal(&payment)),
            Self::Undismiss => pipeline.undismiss(key, operator).await.map(|_| Outcome::Undismissed),
            Self::Skip => pipeline.skip(key, unsent, operator).await.map(|_| Outcome::Skipped),
            Self::Redeliver => pipeline.redeliver(key, effect, operator).await.map(|_| Outcome::Redelivered),
            Self::RedeliverAll => pipeline.redeliver_all(key, operator).await.map(|_| Outcome::Redelivered),
            Self::Sync => {
                let is_confirmed = pipeline.sync_by(key, operator).await?.confirmed == Some(true);
                Ok(if is_confirmed { Outcome::Synced } else { Outcome::Unconfirmed })
            }
        }
    }
}
