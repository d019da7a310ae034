//! Playing a provider's part against a stack in another process.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::{Request, StatusCode};
use paylatch_core::ports::{Http, Sections};
use paylatch_runtime::Net;
use paylatch_sandbox::{Payment, Payout, Provider, ScriptedPayment};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::account::webhook_path;

/// Of the same form as the secret, so that only the signature is wrong. A zero byte would not do: HMAC pads with those.
pub fn wrong_secret(secret: &str) -> String {
    format!("{secret}ff")
}

/// The same request, at the path of this account.
pub fn addressed_to(account: &str, mut request: Request<Vec<u8>>) -> Result<Request<Vec<u8>>> {
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    *request.uri_mut() = format!("{}{query}", webhook_path(account)?).parse()?;
    Ok(request)
}

/// An account's `webhook` section, for signing as its provider would.
pub struct WebhookSection {
    pub keys: Value,
}

impl WebhookSection {
    pub async fn of(sections: &dyn Sections, account: &str) -> Result<Self> {
        let json = sections.section(&format!("{account}.webhook")).await?;
        Ok(Self { keys: json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default() })
    }

    pub fn secret(&self) -> Option<&str> {
        let secrets = self.keys["secrets"].as_array().into_iter().flatten().filter_map(Value::as_str);
        secrets.map(str::trim).find(|secret| !secret.is_empty())
    }
}

/// A payment in the sandbox's books.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Booked {
    Imitated(Payment),
    Scripted(ScriptedPayment),
}

impl Booked {
    /// Its provider, and its id there.
    pub fn key(&self) -> (String, String) {
        match self {
            Self::Imitated(payment) => (payment.provider.name().to_owned(), payment.id.clone()),
            Self::Scripted(payment) => (payment.provider.clone(), payment.id.clone()),
        }
    }

    pub fn imitated(self) -> Option<Payment> {
        if let Self::Imitated(payment) = self { Some(payment) } else { None }
    }

    pub fn scripted(self) -> Option<ScriptedPayment> {
        if let Self::Scripted(payment) = self { Some(payment) } else { None }
    }
}

/// A stack's receivers and, for `dev`, its sandbox's books.
pub struct Remote<'a> {
    pub net: &'a Net,
    pub url: &'a str,
}

impl Remote<'_> {
    /// The payment with this id in the books of the sandbox.
    pub async fn find(&self, provider: &str, id: &str) -> Result<Option<Booked>> {
        let url = url::Url::parse_with_params(&format!("{}/_sandbox/books/{provider}", self.url), [("id", id)])?;
        let answer = self.net.send(Request::get(url.as_str()).body(Bytes::new())?).await?;
        Ok(serde_json::from_slice(answer.body())?)
    }

    pub async fn store(&self, payment: &Booked) -> Result<()> {
        let request = Request::put(format!("{}/_sandbox/books", self.url)).header("content-type", "application/json");
        let answer = self.net.send(request.body(serde_json::to_vec(payment)?.into())?).await?;
        ensure!(answer.status() == StatusCode::OK, "the sandbox could not store the payment: HTTP {}", answer.status());
        Ok(())
    }

    /// Has the sandbox's provider send its balance to the bank.
    pub async fn pay_out(&self, provider: Provider) -> Result<Vec<Payout>> {
        let request = Request::post(format!("{}/_sandbox/payouts/{provider}", self.url));
        let answer = self.net.send(request.body(Bytes::new())?).await?;
        ensure!(answer.status() == StatusCode::OK, "the sandbox could not pay out: HTTP {}", answer.status());
        Ok(serde_json::from_slice(answer.body())?)
    }

    /// Posts a provider's request to this account's receiver, and gives its status.
    pub async fn post(&self, account: &str, request: Request<Vec<u8>>) -> Result<StatusCode> {
        let mut request = addressed_to(account, request)?;
        let path = request.uri().path_and_query().context("the request has no path")?;
        *request.uri_mut() = format!("{}{path}", self.url.trim_end_matches('/')).parse()?;
        request.headers_mut().remove(http::header::HOST);
        Ok(self.net.send(request.map(Bytes::from)).await?.status())
    }
}
