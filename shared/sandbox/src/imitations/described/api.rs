//! What the described providers' APIs have in common: credentials, routes, periods and pages.

use std::cmp::Reverse;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Request, Response, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{Described, MOLLIE, PAYPAL, PAYSTACK, RAZORPAY, SQUARE, WOOVI, owner_of, square};
use crate::lists::Query;
use crate::script::PUBLIC_KEY;
use crate::{Payment, Phase, Provider, dates};

const API_KEY: &str = "paylatch-local-client:paylatch-local-key";
const ACCESS_TOKEN: &str = "paylatch-local-token";
const PROVIDERS: [(Provider, &Described); 6] = [
    (Provider::Paypal, &PAYPAL),
    (Provider::Mollie, &MOLLIE),
    (Provider::Square, &SQUARE),
    (Provider::Razorpay, &RAZORPAY),
    (Provider::Paystack, &PAYSTACK),
    (Provider::Woovi, &WOOVI),
];

/// The payments and subscriptions that a provider's API answers from.
pub trait Books {
    /// The one with this id.
    fn find(&self, provider: Provider, id: &str) -> Option<Payment>;

    /// All of them, for a list.
    fn all(&self, provider: Provider) -> Vec<Payment>;

    /// The most rows on the next page.
    fn page_size(&self) -> usize;
}

/// What the `Authorization` header has to be.
#[derive(Clone, Copy)]
pub(super) enum Login {
    Bare,
    Bearer,
    Basic,
    /// A token, which this path gives for Basic credentials.
    Token(&'static str),
}

/// A path, in which `*` stands for an id, and its reply. `None`: there is no such object.
pub(super) type Route = (&'static str, fn(&Call<'_>) -> Option<Value>);

/// The settings sections, by name, for one of [`Provider::DESCRIBED`] whose API is under `<base_url>/<name>`.
pub fn described_sections(provider: Provider, base_url: &str) -> [(String, Value); 2] {
    let mut webhook = json!({ "secrets": [provider.secret()] });
    match provider {
        // A certificate would count only if one of the system's roots had signed it.
        Provider::Paypal => webhook["public_keys"] = json!([PUBLIC_KEY]),
        Provider::Square => webhook["url"] = json!(square::WEBHOOK_URL),
        _ => {}
    }
    let reconcile = json!({ "api_key": API_KEY, "base_url": format!("{base_url}/{provider}") });
    [(format!("{provider}.webhook"), webhook), (format!("{provider}.reconcile"), reconcile)]
}

/// Answers a request to the API of one of [`Provider::DESCRIBED`]. `None`: it is for another provider.
pub fn answer_described(request: &Request<Vec<u8>>, books: &dyn Books) -> Option<Response<Vec<u8>>> {
    let (name, path) = request.uri().path().strip_prefix('/')?.split_once('/')?;
    let (provider, imitation) = PROVIDERS.into_iter().find(|(provider, _)| provider.name() == name)?;
    let is_for_a_token = matches!(imitation.login, Login::Token(token_path) if token_path == path);
    let expected = match imitation.login {
        Login::Bare => API_KEY.to_owned(),
        Login::Bearer => format!("Bearer {API_KEY}"),
        Login::Token(_) if !is_for_a_token => format!("Bearer {ACCESS_TOKEN}"),
        Login::Basic | Login::Token(_) => format!("Basic {}", BASE64_STANDARD.encode(API_KEY)),
    };
    if request.headers().get(AUTHORIZATION).is_none_or(|sent| sent.as_bytes() != expected.as_bytes()) {
        return Some(reply(401, json!({ "message": "wrong or missing credentials" }).to_string()));
    }
    if is_for_a_token {
        return Some(reply(200, json!({ "access_token": ACCESS_TOKEN, "expires_in": 32_400 }).to_string()));
    }
    let body = imitation.routes.iter().find_map(|(pattern, answer)| {
        let id = percent_decode_str(id_in(path, pattern)?).decode_utf8_lossy().into_owned();
        let query = Query::parse(request.uri().query().unwrap_or_default());
        Some(answer(&Call { id, query, request, provider, shows: imitation.shows, books }))
    });
    let (status, not_found) = imitation.not_found;
    Some(body.flatten().map_or_else(|| reply(status, not_found.to_owned()), |body| reply(200, body.to_string())))
}

/// What the last `*` stands for, if the path fits.
fn id_in<'a>(path: &'a str, pattern: &str) -> Option<&'a str> {
    let (mut segments, mut id) = (path.split('/'), "");
    for wanted in pattern.split('/') {
        match segments.next()? {
            segment if wanted == "*" => id = segment,
            segment if segment == wanted => {}
            _ => return None,
        }
    }
    segments.next().is_none().then_some(id)
}

fn reply(status: u16, body: String) -> Response<Vec<u8>> {
    let mut response = Response::new(body.into_bytes());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// One request that fits a route.
pub(super) struct Call<'a> {
    /// The last id in its path.
    pub(super) id: String,
    pub(super) query: Query,
    pub(super) request: &'a Request<Vec<u8>>,
    provider: Provider,
    shows: fn(&Payment) -> bool,
    books: &'a dyn Books,
}

/// An object in a list, with the time that the list is ordered by.
pub(super) type Row = (u64, Value);

pub(super) struct Page {
    pub(super) rows: Vec<Value>,
    /// The offset of the next page, if there is one.
    pub(super) next: Option<usize>,
}

impl Call<'_> {
    /// The payment or the subscription that has this id, or a part with this id.
    pub(super) fn find(&self, id: &str) -> Option<Payment> {
        self.books.find(self.provider, owner_of(id)).filter(|found| self.is_shown(found))
    }

    /// The payment that the path names.
    pub(super) fn payment(&self) -> Option<Payment> {
        self.owner().filter(|found| found.id == self.id)
    }

    /// The payment whose order, refund or other part the path names.
    pub(super) fn owner(&self) -> Option<Payment> {
        self.find(&self.id).filter(|found| !found.is_subscription())
    }

    pub(super) fn subscription(&self) -> Option<Payment> {
        self.find(&self.id).filter(Payment::is_subscription)
    }

    /// The account's payments and subscriptions, newest first.
    pub(super) fn all(&self) -> Vec<Payment> {
        let mut all = self.books.all(self.provider);
        all.retain(|found| self.is_shown(found));
        all.sort_by_key(|found| Reverse(found.created_ms()));
        all
    }

    pub(super) fn payments(&self) -> impl Iterator<Item = Payment> {
        self.all().into_iter().filter(|found| !found.is_subscription())
    }

    /// A subscription's payments, newest first.
    pub(super) fn bills(&self, subscription: &str) -> Vec<Payment> {
        self.payments().filter(|bill| bill.subscription.as_deref() == Some(subscription)).collect()
    }

    fn is_shown(&self, found: &Payment) -> bool {
        found.truth().phase != Phase::New && (self.shows)(found)
    }

    /// The rows between the times that these two parameters give, in RFC 3339 or Unix seconds.
    pub(super) fn within(&self, (from, to): (&str, &str), rows: impl IntoIterator<Item = Row>) -> Vec<Row> {
        let bound = |name| self.query.number(name).or_else(|| Some(dates::parse(self.query.get(name)?)? / 1000));
        let period = bound(from).unwrap_or(0)..=bound(to).unwrap_or(u64::MAX);
        rows.into_iter().filter(|(at_ms, _)| period.contains(&(at_ms / 1000))).collect()
    }

    /// Newest first, from the offset that this parameter gives.
    pub(super) fn page(&self, parameter: &str, rows: impl IntoIterator<Item = Row>) -> Page {
        let mut rows: Vec<Row> = rows.into_iter().collect();
        rows.sort_by_key(|(at_ms, _)| Reverse(*at_ms));
        let (offset, size) = (self.query.number(parameter).unwrap_or(0) as usize, self.books.page_size());
        let next = Some(offset.saturating_add(size)).filter(|next| *next < rows.len());
        Page { rows: rows.into_iter().skip(offset).take(size).map(|(_, row)| row).collect(), next }
    }

    /// This request's URL, with that parameter at another offset.
    pub(super) fn url_at(&self, parameter: &str, offset: usize) -> String {
        let uri = self.request.uri();
        let others = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(others.filter(|(name, _)| name != parameter)).append_pair(parameter, &offset.to_string());
        format!("https://{}{}?{}", uri.host().unwrap_or_default(), uri.path(), query.finish())
    }
}
