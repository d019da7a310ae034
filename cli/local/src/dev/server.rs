//! The local stack's routes: API Gateway's two, and its own for the sandbox and the queue.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any, get, post, put};
use axum::{Json, Router};
use bytes::Bytes;
use http::request::Parts;
use http::{StatusCode, header};
use paylatch_core::Incoming;
use paylatch_core::ports::{Host, Http};
use paylatch_runtime::{SystemHost, api};
use paylatch_sandbox::{Payout, Provider};
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::{Stack, aws};
use crate::local::{Booked, TABLE_HEADER};

/// API Gateway's own limit.
const BODY_BYTES_MAX: usize = 10 * 1024 * 1024;

type Local = State<Arc<Stack>>;

pub(super) fn router(stack: Arc<Stack>, shop: Option<MethodRouter>) -> Router {
    let own = Router::new()
        .route("/", get(identify).post(aws_call))
        .route("/_sandbox/books", put(store_payment))
        .route("/_sandbox/books/{provider}", get(find_payment))
        .route("/_sandbox/payouts/{provider}", post(pay_out))
        .nest("/_sandbox/api", Router::new().fallback(lookup))
        .route_service("/_shop", shop.unwrap_or_else(|| post(StatusCode::NO_CONTENT)))
        .layer(from_fn(only_local_programs));
    let gateway = Router::new().route("/webhooks/{*account}", any(webhook)).route("/v1/{*rest}", any(merchant_api));
    gateway.merge(own).layer(DefaultBodyLimit::max(BODY_BYTES_MAX)).with_state(stack)
}

/// These routes take no credentials, so neither a web page nor a tunnel may reach them.
async fn only_local_programs(request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()?.rsplit_once(':'));
    let is_relayed =
        ["origin", "x-forwarded-for", "forwarded"].iter().any(|name| request.headers().contains_key(*name));
    if matches!(host, Some(("127.0.0.1" | "localhost", _))) && !is_relayed {
        next.run(request).await
    } else {
        StatusCode::FORBIDDEN.into_response()
    }
}

fn incoming(parts: &Parts, body: Bytes) -> Incoming {
    let mut incoming = Incoming::new(parts.headers.clone(), body, SystemHost.now());
    incoming.query = parts.uri.query().unwrap_or_default().to_owned();
    incoming
}

async fn webhook(State(stack): Local, Path(account): Path<String>, parts: Parts, body: Bytes) -> Response {
    let (provider, label) =
        account.split_once('/').map_or((account.as_str(), None), |(name, label)| (name, Some(label)));
    // A file that cannot be read is the receiver's to report.
    let exists = stack.running.sections().has_account(&account.replace('/', "-")).unwrap_or(true);
    let Some(receiver) = stack.receivers.get(provider).filter(|_| exists) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    api::webhook_response(receiver.receive(label, &parts.method, &incoming(&parts, body)).await).into_response()
}

async fn merchant_api(State(stack): Local, parts: Parts, body: Bytes) -> Response {
    // API Gateway hands the function a decoded path, so a reference that would break there breaks here too.
    let encoded = parts.uri.path();
    let path = percent_decode_str(encoded).decode_utf8().unwrap_or(encoded.into());
    api::serve(&stack.pipeline, &parts.method, &path, &incoming(&parts, body)).await.into_response()
}

async fn identify(State(stack): Local) -> impl IntoResponse {
    (
        [(TABLE_HEADER, stack.running.table_url.clone())],
        "This is `paylatch dev`. It printed the console's link when it started.\n",
    )
}

async fn aws_call(State(stack): Local, mut parts: Parts, body: Bytes) -> Response {
    let target = parts.headers.get("x-amz-target").and_then(|target| target.to_str().ok()).unwrap_or_default();
    let answer = if let Some(operation) = target.strip_prefix("AmazonSQS.") {
        let call = serde_json::from_slice(&body).unwrap_or_default();
        aws::sqs(&stack.queue, operation, &call).map(|answer| Json(answer).into_response())
    } else if let Some(uri) = stack.running.table_url.parse().ok().filter(|_| target.starts_with("DynamoDB")) {
        parts.uri = uri;
        let answer = stack.net.send(http::Request::from_parts(parts, body)).await;
        answer.ok().map(|answer| answer.map(axum::body::Body::from))
    } else {
        None
    };
    let unsupported =
        json!({ "__type": "UnsupportedOperation", "message": "`paylatch dev` could not serve this call" });
    answer.unwrap_or_else(|| (StatusCode::BAD_REQUEST, Json(unsupported)).into_response())
}

async fn lookup(State(stack): Local, parts: Parts, body: Bytes) -> Response {
    stack.sandbox.answer(&http::Request::from_parts(parts, body.to_vec())).map(axum::body::Body::from)
}

async fn find_payment(
    State(stack): Local,
    Path(provider): Path<String>,
    Query(query): Query<HashMap<String, String>>,
) -> Json<Option<Booked>> {
    Json(query.get("id").and_then(|id| stack.sandbox.find(&provider, id)))
}

async fn pay_out(State(stack): Local, Path(provider): Path<String>) -> Result<Json<Vec<Payout>>, StatusCode> {
    let provider = Provider::named(&provider).ok_or(StatusCode::NOT_FOUND)?;
    stack.sandbox.pay_out(provider, SystemHost.now().millis()).map(Json).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

async fn store_payment(State(stack): Local, Json(payment): Json<Booked>) -> StatusCode {
    stack.sandbox.store(payment).map_or(StatusCode::INTERNAL_SERVER_ERROR, |()| StatusCode::OK)
}
