//! A script's API. A list has every payment's row on one page, whatever period is asked for.

use http::{Method, Request, Response, StatusCode};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::values::Values;
use super::{Script, ScriptError, ScriptedPayment};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Api {
    /// The setting `api_key`.
    pub(super) key: String,
    /// The header that a call has to have.
    authorization: String,
    token: Option<Token>,
    not_found_status: u16,
    not_found_body: String,
}

/// The POST that gives an access token.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Token {
    path: String,
    authorization: String,
    body: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Route {
    /// A request has to have each parameter of its query, and may have more.
    path: String,
    /// If it comes out empty for a payment, that payment has no such object.
    body: String,
    /// For a list of the whole account: a payment's rows, which stand for `ROWS` in the body.
    rows: Option<String>,
}

impl Script {
    /// Answers a request to the provider's API, whose path begins with `/<name>`.
    pub fn answer(&self, request: &Request<Vec<u8>>, payments: &[ScriptedPayment]) -> Response<Vec<u8>> {
        let (status, body) = self.reply(request, payments).unwrap_or_else(|error| (500, error.to_string()));
        let mut response = Response::new(body.into_bytes());
        *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        response
    }

    /// Whether the request is for a list of the whole account, and not about one payment.
    pub fn is_for_a_list(&self, request: &Request<Vec<u8>>) -> bool {
        let is_that_list = |route: &Route| route.rows.is_some() && self.asks_for(request, &route.path);
        let names_a_payment = |route: &Route| {
            let (path, query) = route.path.split_once('?').unwrap_or_default();
            let mut parameters =
                query.split('&').filter(|pair| pair.contains("${")).filter_map(|pair| pair.split_once('='));
            self.path_of(request) == path && parameters.any(|(name, _)| query_of(request).any(|(sent, _)| sent == name))
        };
        self.routes.iter().any(is_that_list) && !self.routes.iter().any(names_a_payment)
    }

    fn path_of(&self, request: &Request<Vec<u8>>) -> String {
        let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
        path.strip_prefix(&format!("/{}", self.name)).unwrap_or_default().to_owned()
    }

    fn asks_for(&self, request: &Request<Vec<u8>>, wanted: &str) -> bool {
        let (path, query) = wanted.split_once('?').unwrap_or((wanted, ""));
        let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        self.path_of(request) == path
            && pairs.all(|(name, value)| query_of(request).any(|sent| sent == (name.into(), value.into())))
    }

    fn reply(&self, request: &Request<Vec<u8>>, payments: &[ScriptedPayment]) -> Result<(u16, String), ScriptError> {
        let is_authorized = |wanted: &str| request.headers().get("authorization").is_some_and(|sent| sent == wanted);
        let refusal = (401, r#"{"message":"wrong or missing credentials"}"#.to_owned());
        if let Some(token) = self.api.token.as_ref().filter(|token| token.path == self.path_of(request)) {
            let is_a_grant = request.method() == Method::POST && request.body() == b"grant_type=client_credentials";
            return Ok(if is_a_grant && is_authorized(&token.authorization) {
                (200, token.body.clone())
            } else {
                refusal
            });
        }
        if request.method() != Method::GET || !is_authorized(&self.api.authorization) {
            return Ok(refusal);
        }
        let known = payments.iter().filter(|payment| !payment.history.is_empty());
        let all = known.map(|payment| Values::of(self, payment)).collect::<Result<Vec<_>, _>>()?;
        for route in &self.routes {
            if let Some(body) = route.body(&all, |path| self.asks_for(request, path))? {
                return Ok((200, body));
            }
        }
        Ok((self.api.not_found_status, self.api.not_found_body.clone()))
    }
}

fn query_of(request: &Request<Vec<u8>>) -> form_urlencoded::Parse<'_> {
    form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes())
}

impl Route {
    fn body(&self, all: &[Values], is_asked_for: impl Fn(&str) -> bool) -> Result<Option<String>, ScriptError> {
        if let Some(rows) = &self.rows {
            if !is_asked_for(&self.path) {
                return Ok(None);
            }
            let mut rows = all.iter().map(|values| values.body(rows)).collect::<Result<Vec<_>, _>>()?;
            rows.retain(|row| !row.is_empty());
            return Ok(Some(self.body.replace("ROWS", &rows.join(","))));
        }
        for values in all {
            if is_asked_for(&values.plain(&self.path)?) {
                return Ok(Some(values.body(&self.body)?).filter(|body| !body.is_empty()));
            }
        }
        Ok(None)
    }
}
