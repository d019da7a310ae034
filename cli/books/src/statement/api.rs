//! An account's API, with patience for a provider that is busy.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use paylatch_core::LookupError;
use paylatch_core::ports::Host;
use paylatch_core::settings::Section;
use paylatch_providers::{Login, Profile};
use paylatch_runtime::{Net, SystemHost};
use serde::de::DeserializeOwned;

use super::Reader;

const TRIES: u64 = 3;
const WAIT_MAX: Duration = Duration::from_secs(60);

pub(crate) struct Api {
    pub(super) settings: Section,
    login: Option<Login>,
    net: Net,
}

impl Api {
    pub(crate) async fn of(account: &str, reader: &Reader) -> Result<Self> {
        let name = format!("{account}.reconcile");
        let json = reader.sections.section(&name).await?;
        let settings = Section::new(&name, json.as_deref());
        let login = Login::of(Profile::of(account).context("that is no account's name")?, &settings)?;
        Ok(Self { settings, login, net: reader.net.clone() })
    }

    pub(super) async fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        parse(path, &self.bytes(path).await?.with_context(|| format!("{}: HTTP 404", route(path)))?)
    }

    /// For what a statement can do without. `None`: it is not there, or the key may not read it.
    pub(super) async fn json_if_shown<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        match self.bytes(path).await {
            Err(error) if matches!(error.downcast_ref::<LookupError>(), Some(LookupError::Denied(403))) => Ok(None),
            answer => answer?.map(|body| parse(path, &body)).transpose(),
        }
    }

    /// `None`: it is not there.
    pub(crate) async fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let login = self.login()?;
        let mut tries = 0;
        loop {
            tries += 1;
            match login.get(&self.net, path, SystemHost.now()).await {
                Ok(body) => return Ok(Some(Vec::from(body))),
                Err(LookupError::NotFound) => return Ok(None),
                Err(LookupError::Failed(_, wait) | LookupError::RateLimited(wait)) if tries < TRIES => {
                    SystemHost.sleep(wait.unwrap_or(Duration::from_secs(tries)).min(WAIT_MAX)).await;
                }
                Err(error) => return Err(anyhow::Error::new(error).context(route(path).to_owned())),
            }
        }
    }

    /// Gives the answer's status.
    pub(super) async fn post(&self, path: &str, json: String) -> Result<u16> {
        self.login()?.post(&self.net, path, json, SystemHost.now()).await.with_context(|| path.to_owned())
    }

    fn login(&self) -> Result<&Login> {
        self.login.as_ref().with_context(|| format!("the section {} has no api_key", self.settings.name()))
    }

    pub(super) fn has_login(&self) -> bool {
        self.login.is_some()
    }
}

fn route(path: &str) -> &str {
    path.split_once('?').map_or(path, |(route, _)| route)
}

fn parse<T: DeserializeOwned>(path: &str, body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| anyhow!("the reply of {} cannot be read: {error}", route(path)))
}
