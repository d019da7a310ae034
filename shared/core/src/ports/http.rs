//! Requests to providers.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{HeaderMap, Request, Response};

use crate::Timestamp;

/// An HTTP client that follows no redirect and bounds the size of an answer. The caller bounds the time.
#[async_trait]
pub trait Http: Send + Sync {
    /// Sends the request, and reads the whole answer.
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError>;

    /// Whether answers have been taking seconds. A call that will probably be needed is then best made at once.
    fn is_slow(&self) -> bool {
        false
    }
}

/// In a request's extensions: its answer is a report, which may be longer than any other.
#[derive(Clone, Copy, Debug)]
pub struct LongAnswer;

/// No whole answer came. The text names the cause and never the URL, which may hold a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HttpError {
    /// The answer is over this many bytes.
    #[error("the answer is over {0} bytes")]
    TooLarge(usize),
    /// The call was not made, to spare a provider that is slow or at its rate limit. It can be after this long.
    #[error("the call was put off")]
    PutOff(Duration),
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}

impl HttpError {
    /// With this cause.
    pub fn new(cause: impl Into<String>) -> Self {
        Self::Failed(cause.into())
    }
}

/// How long a 429 asks to wait. Asaas sends no `Retry-After`, and gives the seconds in `RateLimit-Reset`.
pub fn time_until_reset(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let reset = || headers.get("ratelimit-reset")?.to_str().ok()?.trim().parse().ok().map(Duration::from_secs);
    retry_after(headers, now).or_else(reset)
}

/// How long an answer's `Retry-After` asks to wait, in either of its forms.
pub fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(Timestamp::from_millis(date.as_millisecond().try_into().ok()?).since(now))
    })
}
