//! An account's API, for commands that read more of it than payments. No function uses this.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, StatusCode};
use paylatch_core::ports::Http;
use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{LookupError, Timestamp};
use secrecy::SecretString;
use serde::Deserialize;

use crate::api::{Endpoint, body_of, call, send};
use crate::described::DescribedLogin;
use crate::{Profile, adyen, asaas, mercadopago, stripe};

/// Calls to one account's API, with the address and the credentials of its settings.
pub struct Login(Way);

enum Way {
    Fixed(Endpoint),
    Described(Box<DescribedLogin>),
}

/// The section's other keys are its provider's to check.
#[derive(Deserialize)]
struct Keys {
    api_key: Option<SecretString>,
    base_url: Option<String>,
}

impl Login {
    /// From the account's `reconcile` section. `None`: that has no credentials for it.
    pub fn of(profile: &Profile, section: &Section) -> Result<Option<Self>, SettingsError> {
        profile.provider.configure(section)?;
        if let Some(described) = &profile.described {
            let login = DescribedLogin::of(&described.provider, section)?;
            return Ok(login.map(|login| Self(Way::Described(Box::new(login)))));
        }
        let keys: Keys = section.parse()?;
        let (base_url, api_key) = (keys.base_url.as_deref(), keys.api_key.as_ref());
        let endpoint = match profile.provider.name() {
            "stripe" => stripe::api(section, base_url, api_key)?,
            "mercadopago" => mercadopago::api(section, base_url, api_key)?,
            "asaas" => asaas::api(section, base_url, api_key)?,
            "adyen" => adyen::reports(section)?,
            _ => None,
        };
        Ok(endpoint.map(|endpoint| Self(Way::Fixed(endpoint))))
    }

    /// The body at this path, in which whatever came from outside is [`Self::escaped`].
    pub async fn get(&self, http: &dyn Http, path: &str, now: Timestamp) -> Result<Bytes, LookupError> {
        match &self.0 {
            Way::Described(login) => login.get(http, path, now).await,
            Way::Fixed(endpoint) => call(http, endpoint.download(path)?, &[StatusCode::NOT_FOUND], now).await,
        }
    }

    /// Posts JSON, and gives the status of a successful answer.
    pub async fn post(&self, http: &dyn Http, path: &str, json: String, now: Timestamp) -> Result<u16, LookupError> {
        let Way::Fixed(endpoint) = &self.0 else {
            return Err(LookupError::Unreadable("a described provider's API is only read".to_owned()));
        };
        let mut request = endpoint.get_path(path)?.map(|_| Bytes::from(json));
        *request.method_mut() = Method::POST;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let response = send(http, request).await?;
        let status = response.status().as_u16();
        body_of(response, &[], now).map(|_| status)
    }

    /// A text from outside, as it can stand in a path or a query.
    pub fn escaped(text: &str) -> Result<String, LookupError> {
        crate::api::escaped(text)
    }
}
