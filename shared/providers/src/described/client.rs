//! Calling a described provider's API. Every URL is the configured base and a path of the description's own, so no
//! reply can lead the credentials anywhere else.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::lock::Mutex;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use paylatch_core::ports::Http;
use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{LookupError, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::format::{Api, ApiAuth, Node, Scope, Template};
use crate::api::{Endpoint, about, body_of, call, escaped, send, sensitive};

/// A token is given up this long before it expires.
const TOKEN_MARGIN: Duration = Duration::from_secs(60);

pub(super) struct Client {
    api: Api,
    base: Endpoint,
    /// The parameter's name and the key, where the key goes in the query.
    key_in_query: Option<(String, SecretString)>,
    oauth: Option<Oauth>,
}

/// The client credentials grant.
struct Oauth {
    endpoint: Endpoint,
    /// The header, and when to stop using it. The lock makes a batch's lookups share one call for it.
    token: Mutex<Option<(HeaderValue, Timestamp)>>,
}

/// An account's own settings for the API.
pub(super) struct Credentials<'a> {
    pub(super) base_url: &'a str,
    pub(super) api_key: &'a SecretString,
    pub(super) headers: &'a BTreeMap<String, SecretString>,
}

impl Client {
    pub(super) fn new(api: &Api, own: &Credentials<'_>, section: &Section) -> Result<Self, SettingsError> {
        let mut base = Endpoint::under(section, own.base_url, "")?;
        for (name, value) in &api.headers {
            base = base.with(section, "description.api.headers", (name, ""), &value.as_str().into())?;
        }
        for (name, value) in own.headers {
            base = base.with(section, "headers", (name, ""), value)?;
        }
        let name = api.auth_name.as_deref().unwrap_or_default();
        let mut client = Self { api: api.clone(), base: base.clone(), key_in_query: None, oauth: None };
        match api.auth {
            ApiAuth::Bearer => {
                client.base = base.with(section, "api_key", ("authorization", "Bearer "), own.api_key)?
            }
            ApiAuth::Header => client.base = base.with(section, "api_key", (name, &api.auth_prefix), own.api_key)?,
            ApiAuth::Basic => client.base = with_basic(base, own.api_key, section)?,
            ApiAuth::Query => client.key_in_query = Some((name.to_owned(), own.api_key.clone())),
            ApiAuth::Oauth => {
                let url = api.token_url.as_deref().unwrap_or_default();
                let (host, path) = if url.starts_with('/') { (own.base_url, url) } else { (url, "") };
                let endpoint = with_basic(Endpoint::under(section, host, path)?, own.api_key, section)?;
                client.oauth = Some(Oauth { endpoint, token: Mutex::default() });
            }
        }
        Ok(client)
    }

    pub(super) fn calls<'a>(&'a self, http: &'a dyn Http, now: Timestamp) -> Calls<'a> {
        Calls { client: self, http, now }
    }
}

fn with_basic(endpoint: Endpoint, api_key: &SecretString, section: &Section) -> Result<Endpoint, SettingsError> {
    let pair = api_key.expose_secret().trim();
    if !pair.contains(':') {
        return Err(section.error("api_key", r#"must be "user:password": the key's id and its secret, with a colon"#));
    }
    endpoint.with(section, "api_key", ("authorization", "Basic "), &BASE64_STANDARD.encode(pair).into())
}

/// `None`: a value that it needs is absent, or cannot go in a URL.
pub(super) fn path(template: &Template, scope: Scope<'_>) -> Option<String> {
    template.fill(scope, |value| escaped(value).ok())
}

/// The path with more in its query.
pub(super) fn with_query(path: &str, more: &str) -> String {
    format!("{path}{}{more}", if path.contains('?') { '&' } else { '?' })
}

pub(super) fn parameter(name: &str, value: &str) -> String {
    form_urlencoded::Serializer::new(String::new()).append_pair(name, value).finish()
}

#[derive(Clone, Copy)]
pub(super) struct Calls<'a> {
    client: &'a Client,
    http: &'a dyn Http,
    now: Timestamp,
}

impl Calls<'_> {
    pub(super) async fn get(&self, path: &str) -> Result<Node, LookupError> {
        Ok(self.ask(path, None).await?.0)
    }

    pub(super) async fn get_body(&self, path: &str) -> Result<Bytes, LookupError> {
        Ok(self.ask(path, None).await?.1)
    }

    pub(super) async fn search(&self, path: &str, query: &Value) -> Result<Node, LookupError> {
        Ok(self.ask(path, Some(query)).await?.0)
    }

    /// The reply, and the bytes that it was read from.
    async fn ask(&self, path: &str, query: Option<&Value>) -> Result<(Node, Bytes), LookupError> {
        let token = self.token(None).await?;
        match self.ask_with(path, query, token.as_ref()).await {
            // A token can be revoked before it expires.
            Err(LookupError::Denied(401)) if token.is_some() => {
                self.ask_with(path, query, self.token(token.as_ref()).await?.as_ref()).await
            }
            answer => answer,
        }
    }

    /// For a further object that could change the outcome. Its absence must not read as that of the payment.
    pub(super) async fn get_related(&self, what: &'static str, path: &str) -> Result<Node, LookupError> {
        self.get(path).await.map_err(|error| about(what, error))
    }

    /// A provider may repeat it in a page's next URL, which is stored.
    pub(super) fn key_parameter(&self) -> Option<&str> {
        self.client.key_in_query.as_ref().map(|(name, _)| name.as_str())
    }

    async fn ask_with(
        &self,
        path: &str,
        query: Option<&Value>,
        token: Option<&HeaderValue>,
    ) -> Result<(Node, Bytes), LookupError> {
        let Client { api, base, key_in_query, .. } = self.client;
        let key = key_in_query.as_ref().map(|(name, key)| parameter(name, key.expose_secret().trim()));
        let mut request = base.get_path(&key.map_or_else(|| path.to_owned(), |key| with_query(path, &key)))?;
        request.headers_mut().extend(token.map(|token| (AUTHORIZATION, token.clone())));
        if let Some(query) = query {
            (*request.method_mut(), *request.body_mut()) = (Method::POST, query.to_string().into());
            request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        let response = send(self.http, request).await?;

        let reply = Node::from_json(response.body());
        let is_about_the_object = matches!(response.status().as_u16(), 200..300 | 400 | 422);
        if is_about_the_object && reply.as_ref().is_ok_and(|reply| api.not_found_when.holds(Scope::of(reply))) {
            return Err(LookupError::NotFound);
        }
        let body = body_of(response, &[StatusCode::NOT_FOUND], self.now)?;
        let reply = reply?;
        if api.fails_when.holds(Scope::of(&reply)) {
            return Err(LookupError::Failed("the reply says that the call failed".to_owned(), None));
        }
        Ok((reply, body))
    }

    async fn token(&self, refused: Option<&HeaderValue>) -> Result<Option<HeaderValue>, LookupError> {
        let Some(oauth) = &self.client.oauth else { return Ok(None) };
        let mut kept = oauth.token.lock().await;
        if let Some((token, _)) = kept.as_ref().filter(|(token, until)| self.now < *until && Some(token) != refused) {
            return Ok(Some(token.clone()));
        }
        let mut form =
            form_urlencoded::Serializer::new(String::new()).append_pair("grant_type", "client_credentials").finish();
        form.extend(self.client.api.scope.iter().map(|scope| format!("&{}", parameter("scope", scope))));
        let mut request = oauth.endpoint.request(Method::POST, "", Bytes::from(form))?;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        let reply = call(self.http, request, &[], self.now).await?;
        let reply = Node::parse(&reply)?;
        let token = sensitive(&format!("Bearer {}", reply.required::<String>("access_token")?));
        let token = token.ok_or_else(|| LookupError::Failed("the token cannot go in a header".to_owned(), None))?;
        let lifetime = Duration::from_secs(reply.optional("expires_in")?.unwrap_or(3600));
        *kept = Some((token.clone(), self.now + lifetime - TOKEN_MARGIN));
        Ok(Some(token))
    }
}
