//! Calling a provider's API: a URL that an id cannot escape from, and one reading of its failures.

use async_trait::async_trait;
use bytes::Bytes;
use http::header::{ACCEPT, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use paylatch_core::ports::{Http, HttpError, LongAnswer, retry_after, time_until_reset};
use paylatch_core::settings::{Section, SettingsError, secure_url};
use paylatch_core::{Lookup, LookupError, Observation, PaymentId, Question, Timestamp};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};

use crate::json::{Flaw, Node};
use crate::lists;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A URL with `{id}` in it, and the headers to send there.
#[derive(Clone)]
pub(crate) struct Endpoint {
    template: String,
    headers: HeaderMap,
}

impl Endpoint {
    /// From the setting `url`.
    pub(crate) fn at(section: &Section, template: &str) -> Result<Self, SettingsError> {
        let with = |id| secure_url(&template.replace("{id}", id)).map_err(|problem| section.error("url", problem));
        let (one, other) = (with("1")?, with("2")?);
        if one == other || one.authority() != other.authority() {
            return Err(section.error("url", "must have {id} in its path or query, where the payment's id goes"));
        }
        Ok(Self { template: template.trim().to_owned(), headers: HeaderMap::new() })
    }

    /// From the setting `base_url`.
    pub(crate) fn under(section: &Section, base_url: &str, path: &str) -> Result<Self, SettingsError> {
        if secure_url(base_url).map_err(|problem| section.error("base_url", problem))?.query().is_some() {
            return Err(section.error("base_url", "must have no query"));
        }
        Ok(Self { template: format!("{}{path}", base_url.trim().trim_end_matches('/')), headers: HeaderMap::new() })
    }

    /// Adds a header, from the setting `key`, whose value is `prefix` and a secret.
    pub(crate) fn with(
        mut self,
        section: &Section,
        key: &str,
        (name, prefix): (&str, &str),
        secret: &SecretString,
    ) -> Result<Self, SettingsError> {
        let secret = secret.expose_secret().trim();
        let name = HeaderName::try_from(name).map_err(|_| section.error(key, "has a name that no header can have"))?;
        let value = sensitive(&format!("{prefix}{secret}")).filter(|_| !secret.is_empty());
        self.headers.insert(name, value.ok_or_else(|| section.error(key, "is blank, or cannot go in a header"))?);
        Ok(self)
    }

    /// The same, with a header that differs from one lookup to the next.
    pub(crate) fn with_header(&self, name: &'static str, value: &str) -> Result<Self, LookupError> {
        let value =
            sensitive(value).ok_or_else(|| LookupError::Unreadable(format!("{name} cannot have that value")))?;
        let mut endpoint = self.clone();
        endpoint.headers.insert(name, value);
        Ok(endpoint)
    }

    pub(crate) fn get(&self, id: &PaymentId) -> Result<Request<Bytes>, LookupError> {
        self.request(Method::GET, &escaped(id.as_str())?, Bytes::new())
    }

    /// For an endpoint whose URL is a base. Whatever came from outside in `path` is escaped already.
    pub(crate) fn get_path(&self, path: &str) -> Result<Request<Bytes>, LookupError> {
        self.request_to(Method::GET, format!("{}{path}", self.template), Bytes::new())
    }

    /// The same, for what may be a report: long, and no JSON.
    pub(crate) fn download(&self, path: &str) -> Result<Request<Bytes>, LookupError> {
        let mut request = self.get_path(path)?;
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json, */*"));
        request.extensions_mut().insert(LongAnswer);
        Ok(request)
    }

    /// Calls through this endpoint, whose URL is a base with no `{id}`.
    pub(crate) fn calls<'a>(&'a self, http: &'a dyn Http, now: Timestamp) -> Calls<'a> {
        Calls { base: self, http, now }
    }

    pub(crate) fn request(&self, method: Method, id: &str, body: Bytes) -> Result<Request<Bytes>, LookupError> {
        self.request_to(method, self.template.replace("{id}", id), body)
    }

    fn request_to(&self, method: Method, url: String, body: Bytes) -> Result<Request<Bytes>, LookupError> {
        let request = Request::builder().method(method).uri(url);
        let request = request.header(ACCEPT, "application/json").header(USER_AGENT, "paylatch").body(body);
        let mut request = request.map_err(|_| LookupError::Failed("the id cannot be put in a URL".to_owned(), None))?;
        request.headers_mut().extend(self.headers.clone());
        Ok(request)
    }
}

pub(crate) fn escaped(id: &str) -> Result<String, LookupError> {
    // Clients resolve these as path segments even when they are percent-encoded.
    if matches!(id, "." | "..") {
        return Err(LookupError::Failed("the id cannot be put in a URL".to_owned(), None));
    }
    Ok(utf8_percent_encode(id, ESCAPED).to_string())
}

/// The GETs of one lookup.
#[derive(Clone, Copy)]
pub(crate) struct Calls<'a> {
    base: &'a Endpoint,
    http: &'a dyn Http,
    pub(crate) now: Timestamp,
}

impl Calls<'_> {
    pub(crate) fn is_slow(&self) -> bool {
        self.http.is_slow()
    }

    /// `path` has `{id}` where the id goes.
    pub(crate) async fn get(&self, path: &str, id: &str) -> Result<Node, LookupError> {
        let request = self.base.get_path(&path.replace("{id}", &escaped(id)?))?;
        Ok(Node::parse(&call(self.http, request, &[StatusCode::NOT_FOUND], self.now).await?)?)
    }

    /// A page of up to 100 rows of a list, whose `path` has `{limit}` too.
    pub(crate) async fn get_page(&self, path: &str, id: &str) -> Result<Node, LookupError> {
        let get = |size: usize| async move { self.get(&path.replace("{limit}", &size.to_string()), id).await };
        lists::page_that_fits(100, get).await.map(|(page, _)| page)
    }

    /// For a further object that could change the outcome. Its absence must not read as that of the payment.
    pub(crate) async fn get_related(&self, what: &'static str, path: &str, id: &str) -> Result<Node, LookupError> {
        self.get(path, id).await.map_err(|error| about(what, error))
    }

    /// For an object that need not exist.
    pub(crate) async fn get_if_shown(&self, path: &str, id: &str) -> Result<Option<Node>, LookupError> {
        if_shown(self.get(path, id).await)
    }
}

pub(crate) fn if_shown<T>(answer: Result<T, LookupError>) -> Result<Option<T>, LookupError> {
    match answer {
        Err(LookupError::NotFound) => Ok(None),
        answer => answer.map(Some),
    }
}

/// The failure of a call for something other than the payment itself.
pub(crate) fn about(what: &'static str, error: LookupError) -> LookupError {
    match error {
        LookupError::Denied(403) => LookupError::NoRight(what),
        LookupError::NotFound => LookupError::Failed(format!("the provider does not show {what}"), None),
        other => other,
    }
}

pub(crate) fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// The body of a successful answer. `unknown` are the statuses by which the provider says "no such payment".
pub(crate) async fn call(
    http: &dyn Http,
    request: Request<Bytes>,
    unknown: &[StatusCode],
    now: Timestamp,
) -> Result<Bytes, LookupError> {
    body_of(send(http, request).await?, unknown, now)
}

pub(crate) async fn send(http: &dyn Http, request: Request<Bytes>) -> Result<Response<Bytes>, LookupError> {
    http.send(request).await.map_err(|error| match error {
        HttpError::TooLarge(_) => LookupError::TooLarge,
        HttpError::PutOff(wait) => LookupError::RateLimited(Some(wait)),
        other => LookupError::Failed(other.to_string(), None),
    })
}

pub(crate) fn body_of(response: Response<Bytes>, unknown: &[StatusCode], now: Timestamp) -> Result<Bytes, LookupError> {
    match response.status() {
        status if status.is_success() => Ok(response.into_body()),
        status if unknown.contains(&status) => Err(LookupError::NotFound),
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Err(LookupError::Denied(status.as_u16())),
        StatusCode::TOO_MANY_REQUESTS => Err(LookupError::RateLimited(time_until_reset(response.headers(), now))),
        status => Err(LookupError::Failed(format!("HTTP {}", status.as_u16()), retry_after(response.headers(), now))),
    }
}

/// A lookup that is one GET with fixed headers.
pub(crate) struct Get<F>(pub(crate) Endpoint, pub(crate) F);

#[async_trait]
impl<F: Fn(&[u8]) -> Result<Observation, Flaw> + Send + Sync> Lookup for Get<F> {
    async fn look_up(&self, http: &dyn Http, question: Question<'_>) -> Result<Observation, LookupError> {
        let reply = call(http, self.0.get(question.id)?, &[StatusCode::NOT_FOUND], question.now).await?;
        Ok(self.1(&reply)?)
    }
}
