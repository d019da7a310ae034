//! The settings of a local stack. Its secrets are public, so `config push` refuses them.
//!
//! The user's own file may be the one for production. So `dev` does not take its word on when the takeover was, or on a
//! shop that is not on this machine: either would have real orders shipped again.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use paylatch_core::ports::{Sections, Unavailable};
use paylatch_core::settings::{Accounts, Section, validate};
use serde_json::{Value, json};

use super::Running;
use crate::account::{provider_name, scripts};
use crate::settings_file::{self, Forward, SettingsFile, accounts_in};

pub const EFFECT_SECRET: &str = "whsec_cGF5bGF0Y2gtbG9jYWwtZWZmZWN0cw==";
pub const SHOP_TOKEN: &str = "paylatch-local-shop";
pub const OPERATOR_TOKEN: &str = "paylatch-local-operator";

/// Every secret that `dev` uses, and the public key whose private half it has.
pub fn public_secrets() -> Vec<String> {
    let defaults = Running::default().sections().defaults;
    let lists =
        defaults.values().flat_map(|keys| ["secrets", "tokens", "operator_tokens", "public_keys"].map(|it| &keys[it]));
    lists.filter_map(Value::as_array).flatten().filter_map(Value::as_str).map(|text| text.trim().to_owned()).collect()
}

pub struct LocalSections {
    pub defaults: BTreeMap<String, Value>,
    running: Running,
}

impl LocalSections {
    pub(super) fn new(running: &Running) -> Self {
        let shop = running.forward.clone().unwrap_or_else(|| format!("{}/_shop", running.url));
        let own = [
            ("effects", json!({ "url": shop, "secrets": [EFFECT_SECRET] })),
            ("api", json!({ "tokens": [SHOP_TOKEN], "operator_tokens": [OPERATOR_TOKEN] })),
            // Seconds where a stack takes minutes, so that a person can watch.
            (
                "timing",
                json!({ "retry": [1, 2, 5, 10], "recheck": [2, 10, 60, 600], "overdue_after": 1, "reference_wait": 10,
                        "catch_up_every": 5 }),
            ),
        ];
        let mut defaults: BTreeMap<_, _> = paylatch_sandbox::sections(&running.sandbox_url()).into_iter().collect();
        defaults.extend(scripts().iter().flat_map(|script| script.sections(&running.sandbox_url())));
        defaults.extend(own.map(|(name, value)| (name.to_owned(), value)));
        for account in Accounts::default().of(paylatch_providers::ALL) {
            let section = defaults.entry(format!("{account}.reconcile")).or_default();
            section["sandbox"] = true.into();
            if let Some(moment) = running.took_over_at {
                section["took_over_at"] = moment.to_string().into();
                // Its lists are read every few seconds.
                section["lookups_per_minute"] = 600.into();
            }
        }
        Self { defaults, running: running.clone() }
    }

    /// Fails now on what would otherwise fail at the first webhook.
    pub fn check(&self) -> Result<()> {
        for (name, keys) in &self.defaults {
            validate(&Section::new(name, Some(&keys.to_string())), paylatch_providers::ALL)?;
        }
        let Some(path) = &self.running.config else { return Ok(()) };
        SettingsFile::read(path, self.forward())?.check_for_dev().with_context(|| path.display().to_string())
    }

    /// The sections of the user's own file, if there is one.
    pub fn own(&self) -> Result<settings_file::Sections> {
        let Some(path) = &self.running.config else { return Ok(BTreeMap::new()) };
        Ok(SettingsFile::read(path, self.forward())?.sections)
    }

    /// With a file, only its accounts exist. The others would take webhooks that are signed with a public secret.
    pub fn has_account(&self, account: &str) -> Result<bool> {
        Ok(self.running.config.is_none() || accounts_in(&self.own()?).contains(account))
    }

    /// Where effects go. `None`: they are only printed.
    pub fn shop(&self, own: &settings_file::Sections) -> Option<String> {
        let in_file = settings_file::keys_of(own, "effects")["url"].as_str().map(str::to_owned);
        self.running.forward.clone().or(in_file.filter(|url| is_on_this_machine(url)))
    }

    fn forward(&self) -> Option<Forward<'_>> {
        self.running.forward.as_deref().map(|url| Forward { url, secret: EFFECT_SECRET })
    }

    fn find(&self, name: &str) -> Result<Option<Value>> {
        let own = self.own()?;
        let (account, part) = name.split_once('.').unzip();
        if account.is_some_and(|account| self.running.config.is_some() && !accounts_in(&own).contains(account)) {
            return Ok(None);
        }
        let mut keys = settings_file::keys_of(&own, name);
        let awaits_secret =
            part == Some("webhook") && keys["description"].is_null() && settings_file::names_no_secret(&keys);
        if keys.is_null() || awaits_secret {
            // An account with no section of its own, or with no secret yet, is one more account at the sandbox.
            let of_provider = account.zip(part).map(|(account, part)| format!("{}.{part}", provider_name(account)));
            return Ok(self.defaults.get(of_provider.as_deref().unwrap_or(name)).cloned());
        }
        if name == "effects" {
            keys["url"] = self.shop(&own).map_or_else(|| self.defaults[name]["url"].clone(), Value::from);
            if keys["secrets"].is_null() {
                keys["secrets"] = json!([EFFECT_SECRET]);
            }
        } else if part == Some("reconcile") {
            keys["took_over_at"] = self.running.took_over_at.unwrap_or(self.running.made_at).to_string().into();
            keys["sandbox"] = true.into();
        }
        Ok(Some(keys))
    }
}

fn is_on_this_machine(url: &str) -> bool {
    url::Url::parse(url.trim()).is_ok_and(|url| match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(url::Host::Domain("localhost")),
    })
}

#[async_trait]
impl Sections for LocalSections {
    async fn section(&self, name: &str) -> Result<Option<Arc<str>>, Unavailable> {
        let found = self.find(name).map_err(|error| Unavailable::new("read the settings", format!("{error:#}")))?;
        Ok(found.map(|keys| keys.to_string().into()))
    }
}
