//! API Gateway's payload formats 1.0 and 2.0, as one request and one response.
//!
//! `lambda_http` does this too, but it builds a URL from each event, and panics if a sender's query is not fit for one.

use aws_lambda_events::apigw::{
    ApiGatewayProxyRequest, ApiGatewayProxyResponse, ApiGatewayV2httpRequest, ApiGatewayV2httpResponse,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderValue, Method, Response};
use paylatch_core::ports::Host;
use paylatch_core::{Incoming, Timestamp};
use serde::Serialize;
use serde_json::value::RawValue;

use super::Error;
use crate::SystemHost;

/// A request, whichever format it came in.
pub(super) struct Request {
    format: Format,
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) incoming: Incoming,
}

#[derive(Clone, Copy)]
enum Format {
    V1,
    V2,
}

/// A response, in the format of its request.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Reply {
    V1(ApiGatewayProxyResponse),
    V2(ApiGatewayV2httpResponse),
}

impl Request {
    /// Format 2.0 is tried first, because a stack's gateway sends it.
    pub(super) fn read(event: &RawValue) -> Result<Self, Error> {
        if let Ok(event) = serde_json::from_str::<ApiGatewayV2httpRequest>(event.get()) {
            return Self::from_v2(event);
        }
        match serde_json::from_str::<ApiGatewayProxyRequest>(event.get()) {
            Ok(event) => Self::from_v1(event),
            // The parser's own error may quote a header, and a header may be a secret.
            Err(_) => Err("the event is not a request from API Gateway".into()),
        }
    }

    fn from_v1(event: ApiGatewayProxyRequest) -> Result<Self, Error> {
        let mut headers = event.multi_value_headers;
        headers.extend(event.headers);
        let body = if event.is_base64_encoded { decoded(event.body)? } else { as_sent(event.body) };
        let mut incoming = Incoming::new(headers, body, received_at(event.request_context.request_time_epoch));
        incoming.query = if event.multi_value_query_string_parameters.is_empty() {
            event.query_string_parameters.to_query_string()
        } else {
            event.multi_value_query_string_parameters.to_query_string()
        };
        Ok(Self { format: Format::V1, method: event.http_method, path: event.path.unwrap_or_default(), incoming })
    }

    fn from_v2(event: ApiGatewayV2httpRequest) -> Result<Self, Error> {
        let mut headers = event.headers;
        // This format takes the cookies out of the headers.
        if let Some(cookies) = event.cookies.and_then(|cookies| HeaderValue::try_from(cookies.join("; ")).ok()) {
            headers.insert(COOKIE, cookies);
        }
        let body = if event.is_base64_encoded { decoded(event.body)? } else { as_sent(event.body) };
        let mut incoming = Incoming::new(headers, body, received_at(event.request_context.time_epoch));
        incoming.query = event.raw_query_string.unwrap_or_default();
        let method = event.request_context.http.method;
        Ok(Self { format: Format::V2, method, path: event.raw_path.unwrap_or_default(), incoming })
    }

    /// The provider and the label in `/webhooks/<provider>/<label>`. A stage may come first, even one named webhooks.
    pub(super) fn addressee(&self) -> Option<(&str, Option<&str>)> {
        let (_, rest) = self.path.split_once("/webhooks/")?;
        let rest = rest.strip_prefix("webhooks/").unwrap_or(rest).trim_end_matches('/');
        Some(rest.split_once('/').map_or((rest, None), |(provider, label)| (provider, Some(label))))
    }

    /// `None`: its path or its query is not fit for a URL.
    pub(super) fn to_http(&self) -> Option<http::Request<Bytes>> {
        let query = &self.incoming.query;
        let target = if query.is_empty() { self.path.clone() } else { format!("{}?{query}", self.path) };
        let mut request = http::Request::new(self.incoming.body.clone());
        *request.uri_mut() = target.parse().ok()?;
        *request.method_mut() = self.method.clone();
        *request.headers_mut() = self.incoming.headers.clone();
        Some(request)
    }

    pub(super) fn reply(&self, response: Response<String>) -> Reply {
        let (mut head, body) = response.into_parts();
        match self.format {
            Format::V1 => {
                let mut reply = ApiGatewayProxyResponse::default();
                reply.status_code = head.status.as_u16().into();
                reply.multi_value_headers = head.headers;
                reply.body = Some(body.into());
                Reply::V1(reply)
            }
            Format::V2 => {
                let mut reply = ApiGatewayV2httpResponse::default();
                reply.status_code = head.status.as_u16().into();
                // This format has one value for each header, and a list of its own for cookies.
                let cookies = head.headers.get_all(SET_COOKIE).iter().filter_map(|cookie| cookie.to_str().ok());
                reply.cookies = cookies.map(str::to_owned).collect();
                head.headers.remove(SET_COOKIE);
                reply.headers = head.headers;
                reply.body = Some(body.into());
                Reply::V2(reply)
            }
        }
    }
}

fn as_sent(body: Option<String>) -> Vec<u8> {
    body.unwrap_or_default().into_bytes()
}

fn decoded(body: Option<String>) -> Result<Vec<u8>, &'static str> {
    BASE64_STANDARD.decode(body.unwrap_or_default()).map_err(|_| "the event's body is marked as base64, and is not")
}

/// The gateway's time, so that a cold start does not count against the sender.
fn received_at(gateway_millis: i64) -> Timestamp {
    let millis = u64::try_from(gateway_millis).ok().filter(|millis| *millis > 0);
    millis.map_or_else(|| SystemHost.now(), Timestamp::from_millis)
}
