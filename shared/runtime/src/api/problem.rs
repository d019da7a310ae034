//! Errors as `application/problem+json`. What the caller is told is kept apart from what the log is.

use std::fmt::Display;

use http::header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, Response, StatusCode};
use paylatch_core::{Error, Pipeline};
use serde_json::json;

#[derive(Debug)]
pub(super) enum Problem {
    Unauthorized,
    Forbidden,
    NoRoute,
    /// With the methods that the path has.
    WrongMethod(&'static str),
    TooLarge,
    /// A field, and what is wrong with it.
    Malformed(String, String),
    Unprocessable(&'static str, String),
    UseCase(Error),
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::UseCase(error)
    }
}

impl Problem {
    pub(super) fn malformed(field: &str, problem: impl Display) -> Self {
        Self::Malformed(field.chars().take(80).collect(), problem.to_string())
    }

    pub(super) fn into_response(self, pipeline: &Pipeline) -> Response<String> {
        let (status, field, detail) = match &self {
            Self::Unauthorized => {
                (StatusCode::UNAUTHORIZED, None, "send a valid token as Authorization: Bearer".to_owned())
            }
            Self::Forbidden => (StatusCode::FORBIDDEN, None, "this route takes an operator's token".to_owned()),
            Self::NoRoute => (StatusCode::NOT_FOUND, None, "there is no such route".to_owned()),
            Self::WrongMethod(allowed) => (StatusCode::METHOD_NOT_ALLOWED, None, format!("this route takes {allowed}")),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, Some("body"), "body is over 16 KiB".to_owned()),
            Self::Malformed(field, problem) => {
                (StatusCode::BAD_REQUEST, Some(field.as_str()), format!("{field} {problem}"))
            }
            Self::Unprocessable(field, problem) => {
                (StatusCode::UNPROCESSABLE_ENTITY, Some(*field), format!("{field} {problem}"))
            }
            Self::UseCase(error @ Error::UnknownProvider(_)) => {
                (StatusCode::NOT_FOUND, Some("provider"), error.to_string())
            }
            Self::UseCase(error @ Error::NotFound(_)) => (StatusCode::NOT_FOUND, None, error.to_string()),
            Self::UseCase(error @ Error::Conflict(_)) => (StatusCode::CONFLICT, None, error.to_string()),
            Self::UseCase(error @ Error::NotIndexed) => (StatusCode::SERVICE_UNAVAILABLE, None, error.to_string()),
            Self::UseCase(error) => {
                pipeline.report(None, error);
                (
                    StatusCode::SERVICE_UNAVAILABLE,
                    None,
                    "it could not be done now, and is safe to send again".to_owned(),
                )
            }
        };
        let mut body = json!({ "type": "about:blank", "title": status.canonical_reason(), "status": status.as_u16(), "detail": detail });
        if let Some(field) = field {
            body["field"] = field.into();
        }
        let header = match self {
            Self::Unauthorized => Some((WWW_AUTHENTICATE, "Bearer")),
            Self::WrongMethod(allowed) => Some((ALLOW, allowed)),
            _ => (status == StatusCode::SERVICE_UNAVAILABLE).then_some((RETRY_AFTER, "1")),
        };
        let mut response = super::response(status, "application/problem+json", body.to_string());
        response.headers_mut().extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
