//! The sections that are the same for every provider.

use std::collections::BTreeSet;
use std::time::Duration;

use paylatch_verify::{Secrets, token};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::{Section, SettingsError};
use crate::{Account, Provider, Verifier, Webhook, provider_of};

/// Ten years. Longer is a mistake, such as milliseconds for seconds.
const SECONDS_MAX: u64 = 315_360_000;

pub(super) fn exposed(secrets: &[SecretString]) -> Vec<&str> {
    secrets.iter().map(ExposeSecret::expose_secret).collect()
}

/// How an account's webhooks are verified.
pub(crate) enum WebhookSettings {
    Secrets { secrets: Secrets, tolerance_seconds: Option<u64> },
    Verifier(Box<dyn Verifier>),
}

impl WebhookSettings {
    pub(crate) fn parse(section: &Section, webhook: &dyn Webhook) -> Result<Self, SettingsError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Keys {
            secrets: Vec<SecretString>,
            tolerance_seconds: Option<u64>,
        }
        if let Some(verifier) = webhook.verifier(section) {
            return verifier.map(Self::Verifier);
        }
        let keys: Keys = section.parse()?;
        let secrets = webhook.secrets(&exposed(&keys.secrets));
        Ok(Self::Secrets {
            secrets: secrets.map_err(|unusable| section.error("secrets", format!("is unusable: {unusable}")))?,
            tolerance_seconds: keys.tolerance_seconds.or(webhook.tolerance_seconds()),
        })
    }
}

/// The `accounts` section: the accounts that have a label.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Accounts {
    /// Each is `<provider>-<label>`.
    pub names: BTreeSet<String>,
}

impl Accounts {
    /// The section's name.
    pub const SECTION: &'static str = "accounts";

    /// Reads the section.
    pub fn parse(section: &Section) -> Result<Self, SettingsError> {
        let accounts: Self = section.parse()?;
        let has_label = |name: &String| Account::named(name).is_some_and(|account| account.label.is_some());
        if !accounts.names.iter().all(has_label) {
            return Err(section.error("names", format!("must each be {}", Account::FORM)));
        }
        Ok(accounts)
    }

    /// Every account of these providers, the ones with no label included, in the providers' order.
    pub fn of(&self, providers: &[&dyn Provider]) -> Vec<String> {
        let mut names = Vec::new();
        for provider in providers {
            names.extend(provider.has_unlabelled_account().then(|| provider.name().to_owned()));
            names.extend(self.names.iter().filter(|name| provider_of(name, &[*provider]).is_some()).cloned());
        }
        names
    }
}

/// The `api` section: who may call the merchant API.
#[derive(Debug)]
pub struct ApiSettings {
    shop: Option<Secrets>,
    operator: Option<Secrets>,
}

/// What a token allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Orders, reads and syncs.
    Shop,
    /// Also retry, release and dismiss.
    Operator,
}

impl ApiSettings {
    pub(crate) fn parse(section: &Section) -> Result<Self, SettingsError> {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct Keys {
            tokens: Vec<SecretString>,
            operator_tokens: Vec<SecretString>,
        }
        let keys: Keys = section.parse()?;
        let usable = |tokens| Secrets::new(exposed(tokens)).ok();
        Ok(Self { shop: usable(&keys.tokens), operator: usable(&keys.operator_tokens) })
    }

    /// The role of a bearer token, compared in constant time. With no token set, there is none.
    pub fn role(&self, bearer: &str) -> Option<Role> {
        let is_among =
            |tokens: &Option<Secrets>| tokens.as_ref().is_some_and(|it| token::verify(it, bearer, b"").is_ok());
        match (is_among(&self.operator), is_among(&self.shop)) {
            (true, _) => Some(Role::Operator),
            (false, true) => Some(Role::Shop),
            (false, false) => None,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OrderSettings {
    pub(crate) required: bool,
    pub(crate) repeat_references: bool,
    pub(crate) reference_prefix: String,
}

impl OrderSettings {
    pub(crate) fn parse(section: &Section) -> Result<Self, SettingsError> {
        section.parse()
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Timing {
    retry: Vec<u64>,
    hold_after: u64,
    recheck: Vec<u64>,
    watch_for: u64,
    overdue_after: u64,
    reference_wait: u64,
    keep_notifications: u64,
    catch_up_every: u64,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            retry: vec![2, 10, 30, 60, 300, 900, 3600],
            hold_after: 259_200,
            recheck: vec![300, 1800, 7200, 21_600, 86_400],
            watch_for: 691_200,
            overdue_after: 60,
            reference_wait: 60,
            keep_notifications: 7_776_000,
            catch_up_every: 900,
        }
    }
}

impl Timing {
    pub(crate) fn parse(section: &Section) -> Result<Self, SettingsError> {
        let timing: Self = section.parse()?;
        for (key, steps) in [("retry", &timing.retry), ("recheck", &timing.recheck)] {
            if steps.is_empty() || steps.iter().any(|step| !(1..=SECONDS_MAX).contains(step)) {
                return Err(section.error(key, "must list at least one step, each from 1 second to 10 years"));
            }
        }
        let spans = [
            ("hold_after", timing.hold_after),
            ("watch_for", timing.watch_for),
            ("overdue_after", timing.overdue_after),
            ("reference_wait", timing.reference_wait),
            ("keep_notifications", timing.keep_notifications),
            ("catch_up_every", timing.catch_up_every),
        ];
        match spans.iter().find(|(_, seconds)| *seconds > SECONDS_MAX) {
            Some((key, _)) => Err(section.error(key, "is over 10 years: it is in seconds")),
            None => Ok(timing),
        }
    }

    /// The wait after `earlier` retries. `chance` spreads it over the last fifth of its step.
    pub(crate) fn retry(&self, earlier: u32, chance: u64) -> Duration {
        jittered(&self.retry, earlier, chance)
    }

    pub(crate) fn recheck(&self, earlier: u32, chance: u64) -> Duration {
        jittered(&self.recheck, earlier, chance)
    }

    pub(crate) fn hold_after(&self) -> Duration {
        Duration::from_secs(self.hold_after)
    }

    pub(crate) fn watch_for(&self) -> Duration {
        Duration::from_secs(self.watch_for)
    }

    pub(crate) fn overdue_after(&self) -> Duration {
        Duration::from_secs(self.overdue_after)
    }

    pub(crate) fn reference_wait(&self) -> Duration {
        Duration::from_secs(self.reference_wait)
    }

    pub(crate) fn catch_up_every(&self) -> Duration {
        Duration::from_secs(self.catch_up_every)
    }

    pub(crate) fn keep_notifications(&self) -> Duration {
        Duration::from_secs(self.keep_notifications)
    }
}

fn jittered(steps: &[u64], earlier: u32, chance: u64) -> Duration {
    let millis = steps.get(earlier as usize).or(steps.last()).map_or(1000, |seconds| seconds * 1000);
    Duration::from_millis(millis - chance % (millis / 5))
}
