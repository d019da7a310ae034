//! A described provider's client, for paths that its description does not have.

use bytes::Bytes;
use paylatch_core::ports::Http;
use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{LookupError, Timestamp};

use super::client::{Client, Credentials};
use super::{Described, Keys};

pub(crate) struct DescribedLogin(Client);

impl DescribedLogin {
    /// `None`: it has no API, or no key for it.
    pub(crate) fn of(provider: &Described, section: &Section) -> Result<Option<Self>, SettingsError> {
        let mut keys: Keys = section.parse()?;
        let description = provider.description(keys.description.take(), section)?;
        let Some((api, api_key)) = description.api.as_ref().zip(keys.api_key.as_ref()) else { return Ok(None) };
        let base_url = keys.base_url.as_deref().unwrap_or(&api.base_url);
        let client = Client::new(api, &Credentials { base_url, api_key, headers: &keys.headers }, section)?;
        Ok(Some(Self(client)))
    }

    pub(crate) async fn get(&self, http: &dyn Http, path: &str, now: Timestamp) -> Result<Bytes, LookupError> {
        self.0.calls(http, now).get_body(path).await
    }
}
