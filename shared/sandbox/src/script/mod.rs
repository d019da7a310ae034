//! A provider imitated from a file of examples: its webhooks and its API's replies, with blanks for one payment.
//!
//! A payment is a set of *values*. Each event sets some, and every body is a text in which `${name}` stands for one.
//! `docs/providers/adding.md` has the format. It is written from the provider's documents, and knows nothing of how
//! Paylatch describes that provider.

mod api;
mod signing;
mod values;

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::api::{Api, Route};
use self::signing::Signing;
pub(crate) use self::signing::{PUBLIC_KEY, rsa};
use self::values::Values;
use crate::ids;
use crate::provider::iso_decimals;

const SECRET: &str = "paylatch-local-secret";

/// One provider's examples.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    #[serde(skip)]
    name: String,
    currency: String,
    #[serde(default)]
    decimals: BTreeMap<String, u32>,
    /// Without one, a payment's id is its reference.
    id_prefix: Option<String>,
    /// Further keys of the local `webhook` section.
    #[serde(default)]
    webhook_settings: BTreeMap<String, String>,
    signing: Signing,
    api: Api,
    /// The body of an event of the type `${event}`, which is about no payment.
    unknown_body: String,
    values: BTreeMap<String, String>,
    routes: Vec<Route>,
    events: Vec<ScriptedEvent>,
}

/// One step of a payment's life, and the webhook that announces it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ScriptedEvent {
    /// The provider's name for it. After a `/` comes whatever tells two of one name apart.
    pub name: String,
    /// The event that has to come before it.
    pub after: Option<String>,
    /// The types of the effects that it should lead to, or `held` or `ignored`.
    pub tells: Vec<String>,
    /// Whether the provider's lists show this step, so that it is found even if its webhook is lost.
    #[serde(default)]
    pub is_listed: bool,
    #[serde(default)]
    set: BTreeMap<String, String>,
    body: String,
    signing: Option<Signing>,
}

/// A payment of a [`Script`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScriptedPayment {
    /// The script's name.
    pub provider: String,
    /// The id that the provider's lookup takes.
    pub id: String,
    /// The merchant's reference.
    pub reference: String,
    /// In upper case.
    pub currency: String,
    /// The amount, with the decimals that [`Script::decimals`] gives.
    pub minor: u64,
    /// The amount of its partial refund, if it comes to one. Without it, that is half.
    pub refund_minor: Option<u64>,
    /// Each event so far, with its time.
    history: Vec<(u64, String)>,
}

/// A script that cannot be played.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ScriptError(String);

impl Script {
    /// The type of [`Self::probe`]'s event.
    pub const UNKNOWN_EVENT: &'static str = "paylatch.probe";

    /// Reads the examples of the provider with this name.
    pub fn parse(name: &str, toml: &str) -> Result<Self, ScriptError> {
        let script: Self =
            toml::from_str(toml).map_err(|error| ScriptError(format!("the examples of {name}: {error}")))?;
        Ok(Self { name: name.to_owned(), ..script })
    }

    /// The provider's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The webhook secret for local use. It is public knowledge.
    pub fn secret(&self) -> &'static str {
        SECRET
    }

    /// Its events.
    pub fn events(&self) -> &[ScriptedEvent] {
        &self.events
    }

    /// The first event that has a payment told as paid.
    pub fn paid_event(&self) -> Option<&ScriptedEvent> {
        self.events.iter().find(|event| event.tells == ["payment.paid"])
    }

    /// Whether a secret is all that it takes to sign as the provider does.
    pub fn signs_with_secret(&self) -> bool {
        !self.signing.takes_a_private_key()
    }

    /// Whether a payment's id is its reference.
    pub fn id_is_reference(&self) -> bool {
        self.id_prefix.is_none()
    }

    /// The decimals of its minor unit in that currency.
    pub fn decimals(&self, currency: &str) -> u32 {
        self.decimals.get(currency).copied().unwrap_or_else(|| iso_decimals(currency))
    }

    /// The sections that make Paylatch accept these webhooks, and call [`Self::answer`] under `<base_url>/<name>`.
    pub fn sections(&self, base_url: &str) -> [(String, Value); 2] {
        let mut webhook = json!(self.webhook_settings);
        webhook["secrets"] = json!([SECRET]);
        if self.signing.takes_a_private_key() {
            webhook["public_keys"] = json!([PUBLIC_KEY]);
        }
        let reconcile = json!({ "api_key": self.api.key, "base_url": format!("{base_url}/{}", self.name) });
        [(format!("{}.webhook", self.name), webhook), (format!("{}.reconcile", self.name), reconcile)]
    }

    /// A payment that the provider does not know yet, with a random id, reference and amount.
    pub fn new_payment(&self, rng: &mut Rng) -> ScriptedPayment {
        let reference = ids::lower("order-", 12, rng);
        ScriptedPayment {
            provider: self.name.clone(),
            id: self.id_prefix.as_ref().map_or_else(|| reference.clone(), |prefix| ids::mixed(prefix, 14, rng)),
            reference,
            currency: self.currency.clone(),
            minor: rng.u64(500..=50_000),
            refund_minor: None,
            history: Vec::new(),
        }
    }

    /// The named event, after those that have to come before it.
    pub fn way_to(&self, name: &str) -> Result<Vec<&ScriptedEvent>, ScriptError> {
        let mut way = vec![self.event(name)?];
        while let Some(before) = &way[0].after {
            if way.len() > self.events.len() {
                return Err(ScriptError(format!("the events before {name} go round in a circle")));
            }
            way.insert(0, self.event(before)?);
        }
        Ok(way)
    }

    /// Takes whatever steps lead to the named event. Gives the payment as it was just after that event, so one that it
    /// has passed can be sent late or again.
    pub fn reach(
        &self,
        payment: &mut ScriptedPayment,
        name: &str,
        now_ms: u64,
    ) -> Result<ScriptedPayment, ScriptError> {
        for step in self.way_to(name)? {
            if !payment.history.iter().any(|(_, passed)| *passed == step.name) {
                payment.history.push((now_ms, step.name.clone()));
            }
        }
        let mut then = payment.clone();
        then.history.truncate(payment.history.iter().position(|(_, passed)| passed == name).unwrap_or(0) + 1);
        Ok(then)
    }

    /// One delivery of the payment's last event: a POST to `/webhooks/<name>`, signed for that `webhook` section.
    pub fn request(
        &self,
        payment: &ScriptedPayment,
        secret: &str,
        section: &Value,
        now_ms: u64,
    ) -> Result<http::Request<Vec<u8>>, ScriptError> {
        let event = self.event(payment.history.last().map_or("", |(_, name)| name))?;
        let body = Values::of(self, payment)?.body(&event.body)?;
        event.signing.as_ref().unwrap_or(&self.signing).request(&self.name, body, secret, section, now_ms)
    }

    /// The same for an authentic event of a type that is about no payment.
    pub fn probe(&self, secret: &str, section: &Value, now_ms: u64) -> Result<http::Request<Vec<u8>>, ScriptError> {
        let body = Values::of_probe(self, now_ms).body(&self.unknown_body)?;
        self.signing.request(&self.name, body, secret, section, now_ms)
    }

    fn event(&self, name: &str) -> Result<&ScriptedEvent, ScriptError> {
        let event = self.events.iter().find(|event| event.name == name);
        event.ok_or_else(|| ScriptError(format!("{} has no event {name:?}", self.name)))
    }
}
