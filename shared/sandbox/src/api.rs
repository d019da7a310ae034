//! The providers' lookup APIs, all on one host, and the settings that point Paylatch at them.

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::balance::mercadopago as releases;
use crate::imitations::{Route, asaas, hiboupay, inyo, mercadopago, stripe, yoobank};
use crate::json::Json;
use crate::lists::{self, Query};
use crate::{Payment, Phase, Provider};

const API_KEY: &str = "paylatch-local-key";
const INYO_CLIENT_ID: &str = "paylatch-local-client";
const INYO_ACCESS_TOKEN: &str = "paylatch-local-token";
const YOOBANK_PATH: &str = "/yoobank/pay-ins/";
const HIBOUPAY_PATH: &str = "/hiboupay/sessions/";
const INYO_PATH: &str = "/payments/";

// YooBank and HibouPay do not publish their lookups: those two paths and replies are the sandbox's own.
const ROUTES: [(Provider, &[Route]); 6] = [
    (Provider::Yoobank, &[Route::by_id(YOOBANK_PATH, |payment| Some(yoobank::lookup(payment)))]),
    (Provider::Hiboupay, &[Route::by_id(HIBOUPAY_PATH, |payment| Some(hiboupay::lookup(payment)))]),
    (Provider::Inyo, &[Route::by_id(INYO_PATH, inyo::lookup)]),
    (Provider::Stripe, stripe::ROUTES),
    (Provider::Mercadopago, mercadopago::ROUTES),
    (Provider::Asaas, asaas::ROUTES),
];

/// The settings sections, by name, that make Paylatch accept the sandbox's webhooks and look up at `base_url`.
pub fn sections(base_url: &str) -> Vec<(String, Value)> {
    let base_url = base_url.trim_end_matches('/');
    let mut sections = Vec::new();
    for provider in Provider::ALL {
        sections.push((format!("{provider}.webhook"), json!({ "secrets": [provider.secret()] })));
        let reconcile = match provider {
            Provider::Yoobank => json!({
                "account": yoobank::MERCHANT,
                "url": format!("{base_url}{YOOBANK_PATH}{{id}}"),
                "headers": { "Authorization": format!("Bearer {API_KEY}") },
            }),
            Provider::Inyo => json!({
                "account": inyo::AGENT,
                "base_url": base_url,
                "client_id": INYO_CLIENT_ID,
                "client_secret": API_KEY,
            }),
            Provider::Stripe | Provider::Mercadopago | Provider::Asaas => {
                json!({ "api_key": API_KEY, "base_url": base_url })
            }
            _ => continue,
        };
        sections.push((format!("{provider}.reconcile"), reconcile));
    }
    sections
}

/// The `hiboupay.reconcile` section that turns on HibouPay's optional lookup, which [`sections`] leaves off.
pub fn hiboupay_lookup(base_url: &str) -> Value {
    json!({ "url": format!("{base_url}{HIBOUPAY_PATH}{{id}}"), "headers": { "Authorization": format!("Bearer {API_KEY}") } })
}

/// Answers a request to a provider's API, from the payments that `find` gives by provider and id.
///
/// It takes the credentials in [`sections`] and [`hiboupay_lookup`].
pub fn answer(request: &Request<Vec<u8>>, find: &dyn Fn(Provider, &str) -> Option<Payment>) -> Response<Vec<u8>> {
    let path = request.uri().path();
    if path == "/oauth/token" {
        return inyo_token(request);
    }
    if path == "/users/me" && is_authorized(Provider::Mercadopago, request) {
        return reply(StatusCode::OK, Json::new().with("id", mercadopago::SELLER));
    } else if path == "/users/me" {
        return refusal(StatusCode::UNAUTHORIZED, "wrong or missing credentials");
    }
    let Some((provider, route, id)) = route(request) else {
        return refusal(StatusCode::NOT_FOUND, "no such route");
    };
    if request.method() != Method::GET {
        return refusal(StatusCode::METHOD_NOT_ALLOWED, "a lookup is a GET");
    }
    if !is_authorized(provider, request) {
        return refusal(StatusCode::UNAUTHORIZED, "wrong or missing credentials");
    }
    let payment = (route.owner)(&id).and_then(|id| find(provider, &id));
    match payment.filter(|payment| payment.truth().phase != Phase::New).as_ref().and_then(route.describe) {
        Some(body) => reply(StatusCode::OK, body),
        None if route.prefix.contains('?') && provider == Provider::Asaas => reply(StatusCode::OK, asaas::page([])),
        None if route.prefix.contains('?') => reply(StatusCode::OK, Json::page([])),
        None if provider == Provider::Inyo => refusal(StatusCode::BAD_REQUEST, "no such payment"),
        None => refusal(StatusCode::NOT_FOUND, "no such payment"),
    }
}

/// Answers a request for one of a provider's lists, from all the payments that `all` gives for that provider.
///
/// `None`: it asks for no list, so it is for [`answer`].
pub fn answer_list(request: &Request<Vec<u8>>, all: &dyn Fn(Provider) -> Vec<Payment>) -> Option<Response<Vec<u8>>> {
    if let Some(answer) = answer_releases(request, all) {
        return Some(answer);
    }
    let query = Query::parse(request.uri().query().unwrap_or_default());
    let (provider, page) = lists::route(request.uri().path(), &query)?;
    if !is_authorized(provider, request) {
        return Some(refusal(StatusCode::UNAUTHORIZED, "wrong or missing credentials"));
    }
    Some(reply(StatusCode::OK, page(&query, &all(provider))))
}

/// Mercado Pago's list of reports and the report itself, neither of which is a JSON object.
fn answer_releases(request: &Request<Vec<u8>>, all: &dyn Fn(Provider) -> Vec<Payment>) -> Option<Response<Vec<u8>>> {
    let (content_type, body) = match request.uri().path() {
        releases::LIST_PATH => ("application/json", releases::list(&all(Provider::Mercadopago))),
        releases::REPORT_PATH => ("text/csv", releases::report(&all(Provider::Mercadopago))),
        _ => return None,
    };
    if !is_authorized(Provider::Mercadopago, request) {
        return Some(refusal(StatusCode::UNAUTHORIZED, "wrong or missing credentials"));
    }
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    Some(response)
}

/// The id of the payment or the subscription that a request to a provider's API is about.
pub fn subject<B>(request: &Request<B>) -> Option<String> {
    let (_, route, id) = route(request)?;
    (route.owner)(&id)
}

fn route<B>(request: &Request<B>) -> Option<(Provider, &'static Route, String)> {
    let target = request.uri().path_and_query()?.as_str();
    let mut routes = ROUTES.iter().flat_map(|(provider, routes)| routes.iter().map(|route| (*provider, route)));
    routes.find_map(|(provider, route)| {
        let id = target.strip_prefix(route.prefix)?.split(['?', '&']).next()?;
        Some((provider, route, percent_decode_str(id).decode_utf8_lossy().into_owned()))
    })
}

fn is_authorized(provider: Provider, request: &Request<Vec<u8>>) -> bool {
    let headers = request.headers();
    let bearer = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    match provider {
        Provider::Asaas => headers.get("access_token").is_some_and(|value| value.as_bytes() == API_KEY.as_bytes()),
        Provider::Inyo => bearer == Some(INYO_ACCESS_TOKEN),
        _ => bearer == Some(API_KEY),
    }
}

fn inyo_token(request: &Request<Vec<u8>>) -> Response<Vec<u8>> {
    if request.method() != Method::POST {
        return refusal(StatusCode::METHOD_NOT_ALLOWED, "a token is asked for with a POST");
    }
    let sent: Value = serde_json::from_slice(request.body()).unwrap_or_default();
    if sent["clientId"] != INYO_CLIENT_ID || sent["secretId"] != API_KEY {
        return refusal(StatusCode::UNAUTHORIZED, "wrong or missing credentials");
    }
    let token = Json::new().with("accessToken", INYO_ACCESS_TOKEN).with("tokenType", "Bearer").with("expiresIn", 3600);
    reply(StatusCode::OK, token)
}

fn refusal(status: StatusCode, message: &str) -> Response<Vec<u8>> {
    reply(status, Json::new().with("message", message))
}

fn reply(status: StatusCode, body: Json) -> Response<Vec<u8>> {
    let mut response = Response::new(body.into_bytes());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
