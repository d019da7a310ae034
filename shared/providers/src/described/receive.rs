//! The receiving half of a described provider: an account's `webhook` section, and what it makes of a request.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use paylatch_core::ports::Http;
use paylatch_core::settings::{Section, SettingsError, secure_url};
use paylatch_core::{Authentic, Incoming, NotVerified, Verifier};
use paylatch_verify::rsa::PublicKey;
use paylatch_verify::{Refusal, Secrets, Verified, standard};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::authenticate::Method;
use super::certificates::Certificates;
use super::format::{Auth, Dedupe, Description, Scheme, Scope, SecretEncoding};
use super::request::{Fit, Request};
use super::safety::Proof;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Keys {
    pub(super) secrets: Vec<SecretString>,
    tolerance_seconds: Option<u64>,
    url: Option<String>,
    public_keys: Vec<String>,
    issuers: Vec<String>,
    pub(super) description: Option<Description>,
}

pub(super) struct Gate {
    pub(super) description: Arc<Description>,
    pub(super) methods: Vec<Method>,
    public_keys: Vec<PublicKey>,
    certificates: Certificates,
    acknowledgement: &'static str,
}

impl Gate {
    pub(super) fn new(description: Arc<Description>, keys: &Keys, section: &Section) -> Result<Self, SettingsError> {
        let public_keys = keys.public_keys.iter().map(|pem| PublicKey::from_pem(pem)).collect::<Result<Vec<_>, _>>();
        let public_keys = public_keys.map_err(|_| section.error("public_keys", "must each be a public key in PEM"))?;
        if keys.secrets.iter().any(|secret| secret.expose_secret().contains("-----BEGIN")) {
            return Err(section.error("secrets", "holds a key in PEM, which is no secret: put it in public_keys"));
        }
        let mut methods = Vec::new();
        let mut unusable = None;
        for auth in description.webhook.auth.iter() {
            let has_key = !public_keys.is_empty() || auth.certificate.is_some();
            match method(auth, keys, section) {
                Ok(_) if auth.scheme == Scheme::RsaSha256 && !has_key => {}
                Ok(method) => methods.push(method),
                Err(error) => unusable = unusable.or(Some(error)),
            }
        }
        if methods.is_empty() {
            return Err(unusable.unwrap_or_else(|| section.error("public_keys", "must have the provider's public key")));
        }
        let acknowledgement = interned(description.webhook.answer.as_deref().unwrap_or("OK"));
        Ok(Self { description, methods, public_keys, certificates: Certificates::new(&keys.issuers), acknowledgement })
    }

    /// For a caller that has no way to fetch a certificate.
    pub(super) fn verify_offline(&self, incoming: &Incoming) -> Result<Vec<Authentic>, Refusal> {
        let request = Request::received(&self.description, incoming);
        let mut refusal = Refusal::Missing;
        for method in &self.methods {
            match self.verify_by(method, incoming, request.scope("")) {
                Ok(verified) => return Ok(vec![self.notification(verified, &request)]),
                // The way that the request did try says more than those that it did not.
                Err(its_refusal) if refusal == Refusal::Missing => refusal = its_refusal,
                Err(_) => {}
            }
        }
        Err(refusal)
    }

    pub(super) fn verify_by<'a>(
        &self,
        method: &Method,
        incoming: &'a Incoming,
        scope: Scope<'_>,
    ) -> Result<Verified<'a>, Refusal> {
        method.verify(incoming, scope, &self.public_keys)
    }

    fn notification(&self, verified: Verified<'_>, request: &Request) -> Authentic {
        let webhook = &self.description.webhook;
        let scope = request.scope("");
        let (payment_id, dedupe) = match self.description.fit(scope) {
            Fit::Rule(_, rule) if rule.dedupe.is_empty() => (rule.payment_id(webhook), &webhook.dedupe),
            Fit::Rule(_, rule) => (rule.payment_id(webhook), &rule.dedupe),
            Fit::NoCase | Fit::UnknownType => (&webhook.payment_id, &webhook.dedupe),
        };
        let mut authentic = Authentic::new(verified, webhook.event.text(scope).unwrap_or_default());
        for (name, value) in request.context(&self.description) {
            authentic = authentic.with(&name, value);
        }
        // An event about several payments is filed under none.
        let ids: Vec<String> = payment_id.all(scope).unwrap_or_default();
        let authentic = if let [id] = ids.as_slice() { authentic.about(id) } else { authentic };
        match repeated_values(dedupe, scope) {
            _ if **dedupe == [Dedupe::Body] => authentic,
            // These name the payment, or are all that is signed, so its next event may well have the same.
            Some(values)
                if self.description.proof() == Proof::Fields || ids.iter().any(|id| values.contains(&id.as_str())) =>
            {
                authentic
            }
            Some(values) => authentic.deduped_on(&[&self.description.event_id(&values, scope)]),
            None => authentic.never_deduped(),
        }
    }
}

impl Description {
    /// Events of two types are never repeats of each other.
    pub(super) fn event_id(&self, values: &[&str], scope: Scope<'_>) -> String {
        format!("{:?} {values:?}", self.webhook.event.text(scope).unwrap_or_default())
    }
}

/// `None`: nothing tells this event from the next, so none is taken for a repeat.
pub(super) fn repeated_values<'a>(dedupe: &[Dedupe], scope: Scope<'a>) -> Option<Vec<&'a str>> {
    dedupe.iter().map(|part| if let Dedupe::On(pointer) = part { pointer.text(scope) } else { None }).collect()
}

#[async_trait]
impl Verifier for Gate {
    async fn verify(&self, incoming: &Incoming, http: Option<&dyn Http>) -> Result<Vec<Authentic>, NotVerified> {
        let refusal = match self.verify_offline(incoming) {
            Ok(notifications) => return Ok(notifications),
            Err(refusal) => refusal,
        };
        // Keys that the merchant has set take the place of certificates. And a request that is not even well formed is
        // worth no fetch.
        let certified = self.methods.iter().find_map(|method| Some((method, method.auth.certificate.as_ref()?)));
        let Some((method, wanted)) = certified.filter(|_| self.public_keys.is_empty() && refusal == Refusal::Mismatch)
        else {
            return Err(refusal.into());
        };
        let request = Request::received(&self.description, incoming);
        let url = wanted.url.text(request.scope("")).ok_or(Refusal::Missing)?;
        let key = self.certificates.key(wanted, url, http, incoming.received_at).await?;
        let verified = method.verify(incoming, request.scope(""), &[key])?;
        Ok(vec![self.notification(verified, &request)])
    }

    fn acknowledgement(&self) -> &'static str {
        self.acknowledgement
    }

    fn retry_status(&self) -> u16 {
        self.description.webhook.retry_status.unwrap_or(503)
    }
}

fn method(auth: &Auth, keys: &Keys, section: &Section) -> Result<Method, SettingsError> {
    let signs = |variable| auth.signs.as_ref().is_some_and(|signs| signs.has(variable));
    let texts = keys.secrets.iter().map(ExposeSecret::expose_secret);
    let secrets = match auth.secret_encoding {
        SecretEncoding::Text => Secrets::new(texts),
        SecretEncoding::Hex => Secrets::from_hex(texts),
        SecretEncoding::Base64 => standard::secrets(texts),
    };
    let secrets = if auth.scheme == Scheme::RsaSha256 && !signs("secret") {
        None
    } else {
        Some(secrets.map_err(|unusable| section.error("secrets", format!("is unusable: {unusable}")))?)
    };
    let url = keys.url.as_deref().unwrap_or_default().trim();
    if signs("url") && secure_url(url).is_err() {
        return Err(
            section.error("url", "must be the webhook's URL, exactly as the provider has it, since it is signed")
        );
    }
    let tolerance_seconds = keys.tolerance_seconds.or(auth.tolerance_seconds);
    Ok(Method { auth: auth.clone(), secrets, url: url.to_owned(), tolerance_seconds })
}

/// An answer's body has to outlive the settings that it came from. Each text is kept once, however often they are read.
fn interned(text: &str) -> &'static str {
    static TEXTS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = texts.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
    texts.insert(kept);
    kept
}
