//! Calls to a provider's API for webhook endpoints, and the reading of their answers.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{Method, Request, StatusCode};
use paylatch_core::ports::Http;
use paylatch_runtime::Net;
use serde_json::Value;

const REASON_CHARS_MAX: usize = 400;

pub(super) struct Api {
    pub(super) net: Net,
    pub(super) base_url: String,
    pub(super) headers: Vec<(&'static str, String)>,
    /// The environment variable to name when the provider refuses the key.
    pub(super) key_variable: String,
}

/// The provider has answered, and has not done what it was asked.
#[derive(Debug)]
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    reason: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the provider answers HTTP {}: {}", self.status.as_u16(), self.reason)
    }
}

impl std::error::Error for Refusal {}

impl Api {
    /// A call with no body.
    pub(super) async fn call(&self, method: Method, path: &str) -> Result<Value> {
        self.send(method, path, "application/json", String::new()).await
    }

    pub(super) async fn send_json(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        self.send(method, path, "application/json", body.to_string()).await
    }

    pub(super) async fn post_form(&self, path: &str, fields: &[(&str, &str)]) -> Result<Value> {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields.iter().copied()).finish();
        self.send(Method::POST, path, "application/x-www-form-urlencoded", body).await
    }

    async fn send(&self, method: Method, path: &str, content_type: &str, body: String) -> Result<Value> {
        let has_content = !matches!(method, Method::GET | Method::DELETE);
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.base_url));
        request = request.header(ACCEPT, "application/json").header(USER_AGENT, "paylatch");
        for (name, value) in &self.headers {
            request = request.header(*name, value.as_str());
        }
        if has_content {
            request = request.header(CONTENT_TYPE, content_type);
        }
        let request = request.body(Bytes::from(body));
        let request = request.with_context(|| format!("check {} for stray characters", self.key_variable))?;
        let answer = self.net.send(request).await.context("the provider cannot be reached")?;
        let status = answer.status();
        // The provider's own words would quote a part of the key.
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            bail!(
                "the provider refuses the key with HTTP {}. Set {} to one that may manage webhooks",
                status.as_u16(),
                self.key_variable
            );
        }
        if !status.is_success() {
            let words = String::from_utf8_lossy(answer.body()).split_whitespace().collect::<Vec<_>>().join(" ");
            return Err(Refusal { status, reason: words.chars().take(REASON_CHARS_MAX).collect() }.into());
        }
        if status == StatusCode::NO_CONTENT {
            return Ok(Value::Null);
        }
        serde_json::from_slice(answer.body()).ok().context("the provider's answer is not JSON")
    }
}

pub(super) fn text<'a>(object: &'a Value, field: &str) -> Result<&'a str> {
    let text = object[field].as_str().filter(|text| !text.is_empty());
    text.with_context(|| format!("the provider's answer has no {field}"))
}

/// The path of an endpoint that the provider has shown.
pub(super) fn path_of(collection: &str, endpoint: &Value) -> Result<String> {
    let id = text(endpoint, "id")?;
    ensure!(id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_'), "the endpoint's id is malformed");
    Ok(format!("{collection}/{id}"))
}

/// A list that cannot be read must not pass for an empty one, or each run would create another endpoint.
pub(super) fn rows<'a>(list: &'a Value, field: &str) -> Result<&'a [Value]> {
    list[field].as_array().map(Vec::as_slice).with_context(|| format!("the provider's list has no {field}"))
}
