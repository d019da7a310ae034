//! Providers that are described in TOML.
//!
//! A description is data. It says where a signature, an id, a status or an amount is, and this module does the rest.
//! Some ship with Paylatch. A merchant's own comes inside the sections of an account of the provider `custom`.

mod authenticate;
mod certificates;
mod client;
mod disputes;
mod events;
mod explain;
mod explain_rows;
mod format;
mod lists;
mod login;
mod lookup;
mod paging;
mod payment;
mod receive;
mod records;
mod refunds;
mod request;
mod rights;
mod safety;
mod subscription;
mod supplement;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{Authentic, Incoming, Provider, Reconcile, Timestamp, Trust, Verifier, Webhook};
use paylatch_verify::{Refusal, Secrets, Window};
use secrecy::SecretString;

use self::client::{Client, Credentials};
use self::events::{Basis, Events};
pub use self::explain::{Explainer, Finding};
use self::format::Description;
pub(crate) use self::login::DescribedLogin;
use self::receive::Gate;
use self::safety::Fault;
pub(crate) use self::supplement::{Asking, Claims, Supplement};
use crate::api::Endpoint;
use crate::keys::reconcile_keys;

const DEFAULT_REFERENCE_KEY: &str = "order_id";
/// For a provider that publishes no quota.
const DEFAULT_LOOKUPS_PER_MINUTE: u32 = 120;

/// A provider that is a description.
#[derive(Clone, Copy, Debug)]
pub struct Described {
    name: &'static str,
    toml: Option<&'static str>,
    supplement: Option<&'static dyn Supplement>,
}

impl Described {
    /// The provider each of whose accounts brings its own description, under the key `description` of both its sections.
    pub const CUSTOM: Self = Self { name: "custom", toml: None, supplement: None };

    /// The keys of a description that a receiver has no use for.
    pub const RECONCILING_KEYS: [&'static str; 6] = ["api", "payment", "refunds", "disputes", "subscription", "lists"];

    /// The provider of this name that the TOML describes.
    pub const fn new(name: &'static str, toml: &'static str) -> Self {
        Self { name, toml: Some(toml), supplement: None }
    }

    pub(crate) const fn with(self, supplement: &'static dyn Supplement) -> Self {
        Self { supplement: Some(supplement), ..self }
    }

    /// Its description, unless each account brings one.
    pub fn toml(&self) -> Option<&'static str> {
        self.toml
    }

    /// The default for `base_url` and the headers of every call, if a description that ships has an API.
    pub fn api(&self) -> Option<(String, BTreeMap<String, String>)> {
        let api = toml::from_str::<Description>(self.toml?).ok()?.api?;
        Some((api.base_url, api.headers))
    }

    fn description(&self, given: Option<Description>, section: &Section) -> Result<Arc<Description>, SettingsError> {
        let description = match (self.toml, given) {
            (None, Some(given)) => given,
            (None, None) => return Err(section.error("description", "is missing")),
            (Some(_), Some(_)) => return Err(section.error("description", "is only for an account of custom")),
            (Some(toml), None) => {
                toml::from_str(toml).map_err(|error| section.error("description", error.message()))?
            }
        };
        description.check_receiving().map_err(in_description(section))?;
        Ok(Arc::new(description))
    }

    fn gate(&self, section: &Section) -> Result<Gate, SettingsError> {
        let mut keys: receive::Keys = section.parse()?;
        Gate::new(self.description(keys.description.take(), section)?, &keys, section)
    }
}

fn in_description(section: &Section) -> impl Fn(Fault) -> SettingsError {
    |(key, problem)| section.error(&format!("description.{key}"), problem)
}

impl Webhook for Described {
    fn name(&self) -> &'static str {
        self.name
    }

    /// A list of secrets is not enough to verify with, so this refuses everything. See [`Self::verifier`].
    fn verify(&self, _: &Secrets, _: &Incoming, _: Option<Window>) -> Result<Vec<Authentic>, Refusal> {
        Err(Refusal::Mismatch)
    }

    fn verifier(&self, section: &Section) -> Option<Result<Box<dyn Verifier>, SettingsError>> {
        Some(self.gate(section).map(|gate| Box::new(gate) as Box<dyn Verifier>))
    }

    fn has_unlabelled_account(&self) -> bool {
        self.toml.is_some()
    }
}

reconcile_keys! {
    struct Keys {
        api_key: Option<SecretString>,
        base_url: Option<String>,
        headers: BTreeMap<String, SecretString>,
        reference_key: Option<String>,
        list_filters: Vec<String>,
        description: Option<Description>,
    }
}

impl Provider for Described {
    fn configure(&self, section: &Section) -> Result<Reconcile, SettingsError> {
        let mut keys: Keys = section.parse()?;
        let description = self.description(keys.description.take(), section)?;
        description.check_reconciling().map_err(in_description(section))?;
        let events = Events {
            description: description.clone(),
            reference_key: keys.reference_key.clone().unwrap_or_else(|| DEFAULT_REFERENCE_KEY.to_owned()),
            basis: basis(&description, &keys, section)?,
        };
        let quota = description.api.as_ref().and_then(|api| api.lookups_per_minute);
        let mut reconcile =
            keys.over(Reconcile::new(events.clone(), quota.map_or(DEFAULT_LOOKUPS_PER_MINUTE, Into::into)));
        reconcile.marks_tests =
            !description.webhook.test_when.is_empty() || description.payment.iter().any(|it| !it.test_when.is_empty());
        reconcile.has_subscriptions = description.subscription.is_some();
        reconcile.trust = Trust::All(events.basis == Basis::WebhookAlone);

        let Some((api, format)) = description.api.as_ref().zip(description.payment.clone()) else {
            return Ok(reconcile);
        };
        let base_url = keys.base_url.as_deref().unwrap_or(&api.base_url);
        Endpoint::under(section, base_url, "")?;
        let Some(api_key) = &keys.api_key else { return Ok(reconcile) };
        let client = Client::new(api, &Credentials { base_url, api_key, headers: &keys.headers }, section)?;
        let took_over_at = keys.took_over_at.moment(Timestamp::MAX).unwrap_or(Timestamp::MIN);
        let api = lookup::Api { client: Arc::new(client), events, format, supplement: self.supplement, took_over_at };
        if !description.lists.is_empty() {
            let filters = list_filters(&keys, section)?;
            reconcile.lister = Some(Box::new(lists::Lists { api: api.clone(), filters }));
        }
        reconcile.lookup = Some(Box::new(api));
        Ok(reconcile)
    }
}

fn basis(description: &Description, keys: &Keys, section: &Section) -> Result<Basis, SettingsError> {
    let is_trusted = match &keys.trust_webhook {
        Some(Trust::All(is_trusted)) => *is_trusted,
        Some(_) => return Err(section.error("trust_webhook", "must be true or false")),
        None => description.payment.is_none(),
    };
    if !is_trusted {
        return Ok(Basis::Lookup);
    }
    if !description.can_be_trusted() {
        return Err(
            section.error("trust_webhook", "cannot be set: only an HMAC of the whole body may stand in for a lookup")
        );
    }
    Ok(Basis::WebhookAlone)
}

fn list_filters(keys: &Keys, section: &Section) -> Result<Vec<String>, SettingsError> {
    let encoded = |filter: &String| filter.split_once('=').map(|(name, value)| client::parameter(name, value));
    let filters = keys.list_filters.iter().map(encoded).collect::<Option<_>>();
    filters.ok_or_else(|| section.error("list_filters", "must each be name=value"))
}
