//! Inyo's payment GET, behind a token that is cached, since Inyo allows only 60 token calls a minute.

use std::time::Duration;

use async_trait::async_trait;
use futures::lock::Mutex;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use paylatch_core::ports::Http;
use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{
    Amount, Kind, Lookup, LookupError, Observation, Question, Reconcile, Refunded, Stage, Timestamp, Trust,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::{Inyo, is_refund, stage};
use crate::api::{Endpoint, call, sensitive};
use crate::json::{Flaw, Node};
use crate::keys::reconcile_keys;

const TOKEN_MARGIN: Duration = Duration::from_secs(60);

reconcile_keys! {
    struct Keys {
        base_url: Option<String>,
        client_id: Option<SecretString>,
        client_secret: Option<SecretString>,
    }
}

pub(super) fn configure(section: &Section) -> Result<Reconcile, SettingsError> {
    let keys: Keys = section.parse()?;
    // Inyo allows 400 calls a minute, and documents its GET for pulls only.
    let mut reconcile = Reconcile::new(Inyo, 300);
    reconcile.trust = Trust::Kinds(vec![Kind::Payout, Kind::CardCheck]);
    let base_url = keys.base_url.as_deref().unwrap_or("https://gw.simpleps.com");
    let (tokens, payments) =
        (Endpoint::under(section, base_url, "/oauth/token")?, Endpoint::under(section, base_url, "/payments/{id}")?);
    let text = |secret: &Option<SecretString>| secret.as_ref().map(|it| it.expose_secret().trim().to_owned());
    match (text(&keys.client_id), text(&keys.client_secret)) {
        (None, None) => {}
        (Some(id), Some(secret)) if !id.is_empty() && !secret.is_empty() => {
            let credentials = json!({ "clientId": id, "secretId": secret }).to_string().into();
            reconcile.lookup = Some(Box::new(Api { tokens, payments, credentials, token: Mutex::default() }));
        }
        _ => return Err(section.error("client_secret", "and client_id must both be set, and not blank")),
    }
    Ok(keys.over(reconcile))
}

struct Api {
    tokens: Endpoint,
    payments: Endpoint,
    credentials: SecretString,
    /// The header, and when to stop using it. The lock makes a batch's lookups share one call for it.
    token: Mutex<Option<(HeaderValue, Timestamp)>>,
}

impl Api {
    async fn token(
        &self,
        http: &dyn Http,
        refused: Option<&HeaderValue>,
        now: Timestamp,
    ) -> Result<HeaderValue, LookupError> {
        let mut cached = self.token.lock().await;
        if let Some((token, _)) = cached.as_ref().filter(|(token, until)| now < *until && Some(token) != refused) {
            return Ok(token.clone());
        }
        let mut request = self.tokens.request(Method::POST, "", self.credentials.expose_secret().to_owned().into())?;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let reply = call(http, request, &[], now).await?;
        let reply = Node::parse(&reply)?;
        let token = sensitive(&format!("Bearer {}", reply.required::<String>("accessToken")?));
        let token = token.ok_or_else(|| Flaw::missing("a usable accessToken"))?;
        let lifetime = Duration::from_secs(reply.optional("expiresIn")?.unwrap_or(3600));
        *cached = Some((token.clone(), now + lifetime - TOKEN_MARGIN));
        Ok(token)
    }

    async fn get(
        &self,
        http: &dyn Http,
        question: Question<'_>,
        token: &HeaderValue,
    ) -> Result<Observation, LookupError> {
        let mut request = self.payments.get(question.id)?;
        request.headers_mut().insert(AUTHORIZATION, token.clone());
        let reply = call(http, request, &[StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST], question.now).await?;
        Ok(payment(&Node::parse(&reply)?, question.kind)?)
    }
}

#[async_trait]
impl Lookup for Api {
    async fn look_up(&self, http: &dyn Http, question: Question<'_>) -> Result<Observation, LookupError> {
        let token = self.token(http, None, question.now).await?;
        match self.get(http, question, &token).await {
            Err(LookupError::Denied(_)) => {
                self.get(http, question, &self.token(http, Some(&token), question.now).await?).await
            }
            outcome => outcome,
        }
    }
}

fn payment(reply: &Node, kind: Kind) -> Result<Observation, Flaw> {
    let status: String = reply.required("status")?;
    let total = |name| Ok::<_, Flaw>(reply.optional::<Amount>(name)?.filter(|total| !total.is_zero()));
    let mut seen = Observation::default();
    let stage = if is_refund(&status) { Some(Stage::Paid) } else { stage(kind, &status) };
    seen.stage = Some(stage.ok_or_else(|| Flaw::unknown("status", &status))?);
    seen.attempt = reply.word("parentPaymentId");
    seen.payment_id = reply.text("externalId");
    seen.reference = reply.optional("externalId")?;
    seen.currency = Some(reply.required("currency")?);
    seen.amount = Some(reply.required("amount")?);
    seen.captured = total("capturedAmount")?;
    if status == "PARTIALLY_CAPTURED" && seen.captured.is_none() {
        return Err(Flaw::missing("capturedAmount"));
    }
    seen.refunded = match (total("refundedAmount")?, status.as_str()) {
        (Some(total), _) => Some(Refunded::Total(total)),
        (None, "REFUNDED") => Some(Refunded::Unstated),
        (None, "PARTIALLY_REFUNDED") => Some(Refunded::UnstatedPart),
        (None, _) => None,
    };
    Ok(seen)
}
