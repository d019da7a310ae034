//! At Asaas we choose the token, and it is never shown. So it is stored first, and every run sets it again.

use anyhow::{Context, Result};
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::api::{Api, Refusal, path_of, rows};
use super::{Link, Outcome};
use crate::setup::{alarms, init};

const EVENTS: &[&str] = &[
    "PAYMENT_APPROVED_BY_RISK_ANALYSIS",
    "PAYMENT_AUTHORIZED",
    "PAYMENT_AWAITING_CHARGEBACK_REVERSAL",
    "PAYMENT_CHARGEBACK_DISPUTE",
    "PAYMENT_CHARGEBACK_REQUESTED",
    "PAYMENT_CONFIRMED",
    "PAYMENT_CREATED",
    "PAYMENT_CREDIT_CARD_CAPTURE_REFUSED",
    "PAYMENT_DELETED",
    "PAYMENT_DUNNING_RECEIVED",
    "PAYMENT_OVERDUE",
    "PAYMENT_PARTIALLY_REFUNDED",
    "PAYMENT_RECEIVED",
    "PAYMENT_RECEIVED_IN_CASH_UNDONE",
    "PAYMENT_REFUNDED",
    "PAYMENT_REFUND_DENIED",
    "PAYMENT_REFUND_IN_PROGRESS",
    "PAYMENT_REPROVED_BY_RISK_ANALYSIS",
    "PAYMENT_RESTORED",
    "PAYMENT_UPDATED",
    // They give a checkout's payments their reference.
    "CHECKOUT_CREATED",
    "CHECKOUT_PAID",
    "SUBSCRIPTION_CREATED",
    "SUBSCRIPTION_DELETED",
    "SUBSCRIPTION_INACTIVATED",
    "SUBSCRIPTION_UPDATED",
    // A buyer's claim of Pix fraud.
    "BALANCE_VALUE_BLOCKED",
];
/// Pix that comes with no charge. Asaas's specification does not have these names, so it may refuse them.
const UNLISTED_EVENTS: &[&str] =
    &["PIX_CREDIT_APPROVED_BY_RISK_ANALYSIS", "PIX_CREDIT_RECEIVED", "PIX_CREDIT_REFUND_DONE"];
const WEBHOOKS: &str = "/v3/webhooks";

pub(super) async fn connect(link: &mut Link<'_>) -> Result<Outcome> {
    let api = link.api("https://api.asaas.com", vec![("access_token", link.key.clone())])?;
    // An account has at most 10.
    let list = api.call(Method::GET, &format!("{WEBHOOKS}?limit=100")).await?;
    let present = rows(&list, "data")?.iter().find(|webhook| webhook["url"] == link.url);
    let stored = link.secrets.all().first().map(|token| (*token).to_owned());
    let token = stored.map_or_else(init::token, Ok)?;
    link.secrets.add(&token).await?;

    let mut body = json!({
        "name": "Paylatch",
        "url": link.url,
        "authToken": token,
        "enabled": true,
        "interrupted": false,
        // In sequence, one webhook that fails would hold back all the others.
        "sendType": "NON_SEQUENTIALLY",
    });
    if let Some(email) = &link.options.email {
        body["email"] = email.as_str().into();
    }
    if let Some(webhook) = present {
        send_with_events(&api, Method::PUT, &path_of(WEBHOOKS, webhook)?, body).await?;
        return Ok(Outcome::Updated);
    }
    if link.options.email.is_none() {
        let email = alarms::email_address(&link.target.aws, &link.target.layout.alarm_topic).await?;
        body["email"] = email.context("Asaas needs an address to tell when it pauses: pass --email")?.into();
    }
    body["apiVersion"] = json!(3);
    send_with_events(&api, Method::POST, WEBHOOKS, body).await?;
    Ok(Outcome::Created)
}

async fn send_with_events(api: &Api, method: Method, path: &str, mut body: Value) -> Result<()> {
    body["events"] = [EVENTS, UNLISTED_EVENTS].concat().into();
    let Err(error) = api.send_json(method.clone(), path, &body).await else { return Ok(()) };
    if error.downcast_ref::<Refusal>().is_none_or(|refusal| refusal.status != StatusCode::BAD_REQUEST) {
        return Err(error);
    }
    body["events"] = json!(EVENTS);
    api.send_json(method, path, &body).await?;
    eprintln!("warning: Asaas does not offer the events of Pix that comes with no charge, so such money is not seen");
    Ok(())
}
