//! A lookup that the merchant describes in the settings, for providers that do not publish theirs.

use std::collections::BTreeMap;

use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{Field, Observation, Reconcile, Stage};
use secrecy::{ExposeSecret, SecretString};

use crate::api::{Endpoint, Get};
use crate::json::{Flaw, Node};
use crate::keys::reconcile_keys;

/// What a provider's webhooks give as a start: the reply is assumed to use the same words.
pub(crate) struct WebhookTerms {
    /// Each of [`FIELDS`] that the webhook has, and its name there.
    pub(crate) fields: &'static [(&'static str, &'static str)],
    /// In lower case.
    pub(crate) statuses: &'static [(&'static str, Stage)],
    /// What the reply has to state, unless its pointer is set to `""`.
    pub(crate) required: &'static [Field],
}

const FIELDS: [&str; 7] = ["id", "status", "account", "currency", "amount", "reference", "received_amount"];

reconcile_keys! {
    struct Keys {
        url: Option<SecretString>,
        headers: BTreeMap<String, SecretString>,
        fields: BTreeMap<String, String>,
        statuses: BTreeMap<String, Stage>,
    }
}

impl WebhookTerms {
    /// The provider's statuses, with those of the section laid over them.
    pub(crate) fn statuses(&'static self, section: &Section) -> Result<Statuses, SettingsError> {
        Ok(Statuses { terms: self, set: section.parse::<Keys>()?.statuses })
    }

    pub(crate) fn stage(&self, status: &str) -> Option<Stage> {
        self.statuses.iter().find(|(word, _)| word.eq_ignore_ascii_case(status)).map(|(_, stage)| *stage)
    }

    /// Applies the section. `defaults` is told whether there is a lookup.
    pub(crate) fn configure(
        &'static self,
        section: &Section,
        defaults: impl FnOnce(bool) -> Reconcile,
    ) -> Result<Reconcile, SettingsError> {
        let keys: Keys = section.parse()?;
        let mut reconcile = keys.over(defaults(keys.url.is_some()));
        let shape =
            Shape { terms: self, pointers: self.pointers(section, &keys.fields)?, statuses: self.statuses(section)? };
        if let Some(url) = &keys.url {
            let mut endpoint = Endpoint::at(section, url.expose_secret())?;
            for (name, value) in &keys.headers {
                endpoint = endpoint.with(section, "headers", (name, ""), value)?;
            }
            reconcile.lookup = Some(Box::new(Get(endpoint, move |reply: &[u8]| shape.read(reply))));
        }
        Ok(reconcile)
    }

    fn pointers(
        &self,
        section: &Section,
        set: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<&'static str, String>, SettingsError> {
        let mut pointers: BTreeMap<_, _> =
            self.fields.iter().map(|(field, name)| (*field, format!("/{name}"))).collect();
        for (key, pointer) in set {
            let error = |problem: &str| section.error(&format!("fields.{key}"), problem);
            let by_webhook_name = self.fields.iter().find(|(_, name)| name == key).map(|(field, _)| *field);
            let field = FIELDS.into_iter().find(|field| field == key).or(by_webhook_name);
            let field =
                field.ok_or_else(|| error(&format!("is an unknown key: expected one of {}", FIELDS.join(", "))))?;
            match pointer.as_str() {
                "" if field != "status" => drop(pointers.remove(field)),
                _ if pointer.starts_with('/') => drop(pointers.insert(field, pointer.clone())),
                _ => return Err(error("must be a JSON pointer, like /data/status")),
            }
        }
        Ok(pointers)
    }
}

struct Shape {
    terms: &'static WebhookTerms,
    pointers: BTreeMap<&'static str, String>,
    statuses: Statuses,
}

pub(crate) struct Statuses {
    terms: &'static WebhookTerms,
    set: BTreeMap<String, Stage>,
}

impl Statuses {
    pub(crate) fn stage(&self, status: &str) -> Option<Stage> {
        let set = self.set.iter().find(|(word, _)| word.eq_ignore_ascii_case(status));
        set.map(|(_, stage)| *stage).or(self.terms.stage(status))
    }
}

impl Shape {
    fn read(&self, reply: &[u8]) -> Result<Observation, Flaw> {
        let pointers: Vec<_> = self.pointers.iter().map(|(field, pointer)| (*field, pointer.as_str())).collect();
        let reply = Node::pointed(reply, &pointers)?;

        let status: String = reply.required("status")?;
        let mut seen = Observation::default();
        seen.stage = Some(self.statuses.stage(&status).ok_or_else(|| Flaw::unknown("status", &status))?);
        seen.payment_id = reply.text("id");
        seen.account = reply.text("account");
        seen.currency = reply.optional("currency")?;
        seen.amount = reply.optional("amount")?;
        seen.reference = reply.optional("reference")?;
        seen.received = reply.optional("received_amount")?;
        if seen.stage == Some(Stage::Paid) {
            if self.pointers.contains_key("received_amount") && seen.received.is_none() {
                return Err(Flaw::missing("received_amount"));
            }
            let required = self.terms.required.iter().filter(|field| self.pointers.contains_key(field.code()));
            seen.must_agree = required.copied().collect();
        }
        seen.details.extend(seen.received.map(|received| ("received_amount".to_owned(), received.to_string().into())));
        Ok(seen)
    }
}
