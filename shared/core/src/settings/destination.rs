//! The `effects` section.

use std::time::Duration;

use http::Uri;
use paylatch_verify::{Secrets, standard};
use secrecy::SecretString;
use serde::Deserialize;

use super::sections::exposed;
use super::{Section, SettingsError, secure_url};

/// The consumer runs for 30 s, and has to record the outcome.
const TIMEOUT_SECONDS_MAX: u64 = 25;

/// Where effects go, and how long each may take.
#[non_exhaustive]
pub struct EffectsSettings {
    /// The shop's endpoint, and the secrets that sign for it.
    pub endpoint: Option<(Uri, Secrets)>,
    /// The limit on one delivery.
    pub timeout: Duration,
    /// Effects are decided, and wait.
    pub paused: bool,
}

impl EffectsSettings {
    /// Reads the section.
    pub fn parse(section: &Section) -> Result<Self, SettingsError> {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct Keys {
            url: Option<SecretString>,
            secrets: Vec<SecretString>,
            timeout_seconds: Option<u64>,
            paused: bool,
            /// It is only checked here, and read by [`Also`].
            also: Vec<Topic>,
        }
        let keys: Keys = section.parse()?;
        let timeout_seconds = keys.timeout_seconds.unwrap_or(10);
        if !(1..=TIMEOUT_SECONDS_MAX).contains(&timeout_seconds) {
            return Err(section.error("timeout_seconds", format!("must be from 1 to {TIMEOUT_SECONDS_MAX}")));
        }
        let endpoint = match exposed(keys.url.as_slice()).first() {
            None => None,
            Some(url) => Some((
                secure_url(url).map_err(|problem| section.error("url", problem))?,
                standard::secrets(exposed(&keys.secrets))
                    .map_err(|unusable| section.error("secrets", format!("is unusable: {unusable}")))?,
            )),
        };
        Ok(Self { endpoint, timeout: Duration::from_secs(timeout_seconds), paused: keys.paused })
    }
}

/// A group of effect types that a shop can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Topic {
    Attempts,
    Subscriptions,
    Warnings,
}

/// `effects.also`. It is read by itself, since effects are still decided while the rest of the section is wrong.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Also {
    also: Option<Vec<Topic>>,
}

impl Also {
    pub(crate) fn parse(section: &Section) -> Result<Self, SettingsError> {
        section.parse()
    }

    pub(crate) fn has(&self, topic: Topic) -> bool {
        self.also.as_ref().is_none_or(|also| also.contains(&topic))
    }
}
