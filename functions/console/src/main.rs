//! Serves the console to a team, whose members sign in at their company's OpenID Connect provider.

mod door;
mod issuer;
mod sessions;
mod sign_in;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use bytes::Bytes;
use http::{Request, Response, StatusCode};
use paylatch_console::{HOME, doorway, harden};
use paylatch_core::Pipeline;
use paylatch_core::ports::Http;
use paylatch_core::settings::secure_url;
use paylatch_runtime::lambda::{self, Functions};
use tower::ServiceExt;

/// API Gateway gives up after 30 seconds, with an error that explains nothing.
const ANSWER_TIME_MAX: Duration = Duration::from_secs(27);

/// What every request needs.
struct Site {
    pipeline: Arc<Pipeline>,
    http: Arc<dyn Http>,
    stack: String,
    /// The scheme and the host at which people reach the stack.
    origin: String,
    /// Those that the stack has switched on, with commas between them.
    providers: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    let origin = variable("PAYLATCH_URL")?.trim_end_matches('/').to_owned();
    secure_url(&origin).map_err(|problem| format!("PAYLATCH_URL {problem}"))?;
    let (stack, providers) = (variable("PAYLATCH_STACK")?, variable("PAYLATCH_PROVIDERS")?);
    let start = |pipeline: Pipeline, http: Arc<dyn Http>| {
        let router = door::router(Site { pipeline: Arc::new(pipeline.without_keys()), http, stack, origin, providers });
        async move |request: Request<Bytes>| answer(router.clone(), request).await
    };
    Functions::stock().pages(start).await
}

fn variable(name: &str) -> Result<String, String> {
    std::env::var(name).map_err(|_| format!("the environment variable {name} is not set"))
}

async fn answer(router: Router, request: Request<Bytes>) -> Response<String> {
    let response = match tokio::time::timeout(ANSWER_TIME_MAX, router.oneshot(request.map(Body::from))).await {
        Ok(Ok(response)) => response,
        Err(_) => {
            let message = "If you sent a form, its action may still have been recorded. If not, ask for less.";
            doorway(StatusCode::SERVICE_UNAVAILABLE, "That took too long", message, (HOME, "Back to the overview"))
        }
    };
    let (mut head, body) = harden(response).into_parts();
    // A 5xx would ring the gateway's alarm, which is for lost webhooks.
    if head.status.is_server_error() {
        head.status = StatusCode::FAILED_DEPENDENCY;
    }
    // Every body is text that is already in memory.
    let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
    Response::from_parts(head, String::from_utf8_lossy(&bytes).into_owned())
}
