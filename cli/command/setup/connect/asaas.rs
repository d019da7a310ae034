//! At Asaas we choose the token, and it is never shown. So it is stored first, and every run sets it again.

use anyhow::{Context, Result};
use http::{Method, StatusCode};
use paylatch_providers::Asaas;
use serde_json::{Value, json};

use super::api::{Api, Refusal, path_of, rows};
use super::{Link, Outcome};
use crate::setup::{alarms, init};

/// How the events of Pix with no charge start. Asaas's specification does not have them, so it may refuse them.
const UNLISTED: &str = "PIX_CREDIT_";
const WEBHOOKS: &str = "/v3/webhooks";

pub(super) async fn connect(link: &mut Link<'_>) -> Result<Outcome> {
    let api = link.api(Asaas::API_URL, vec![("access_token", link.key.clone())])?;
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
        let path = path_of(WEBHOOKS, webhook)?;
        send_with_events(&api, Method::PUT, &path, body, link.events()).await?;
        if webhook["penalizedRequestsCount"].as_u64() > Some(0) {
            end_back_off(&api, &path).await;
        }
        return Ok(Outcome::Updated);
    }
    if link.options.email.is_none() {
        let email = alarms::email_address(&link.target.aws, &link.target.layout.alarm_topic).await?;
        body["email"] = email.context("Asaas needs an address to tell when it pauses: pass --email")?.into();
    }
    body["apiVersion"] = json!(3);
    send_with_events(&api, Method::POST, WEBHOOKS, body, link.events()).await?;
    Ok(Outcome::Created)
}

/// After failed deliveries Asaas waits ever longer between tries, whether or not the queue is paused. It allows this
/// call only now and then, and the webhook works without it.
async fn end_back_off(api: &Api, webhook: &str) {
    if let Err(error) = api.call(Method::POST, &format!("{webhook}/removeBackoff")).await {
        eprintln!("warning: Asaas may still delay webhooks because of earlier failures: {error:#}");
    }
}

async fn send_with_events(api: &Api, method: Method, path: &str, mut body: Value, mut events: Vec<&str>) -> Result<()> {
    body["events"] = json!(events);
    let Err(error) = api.send_json(method.clone(), path, &body).await else { return Ok(()) };
    if error.downcast_ref::<Refusal>().is_none_or(|refusal| refusal.status != StatusCode::BAD_REQUEST) {
        return Err(error);
    }
    events.retain(|event| !event.starts_with(UNLISTED));
    body["events"] = json!(events);
    api.send_json(method, path, &body).await?;
    eprintln!("warning: Asaas does not offer the events of Pix that comes with no charge, so such money is not seen");
    Ok(())
}
