//! PayPal signs with a webhook's id, which its list always shows. It never switches a webhook off.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};

use super::api::{Api, path_of, rows, text};
use super::{Link, Outcome};

const WEBHOOKS: &str = "/v1/notifications/webhooks";

pub(super) async fn connect(link: &mut Link<'_>) -> Result<Outcome> {
    let api = sign_in(link).await?;
    let names = link.events();
    let events: Vec<Value> = names.iter().map(|name| json!({ "name": name })).collect();
    let list = api.call(Method::GET, WEBHOOKS).await?;
    let Some(webhook) = rows(&list, "webhooks")?.iter().find(|webhook| webhook["url"] == link.url) else {
        link.secrets.check_room()?;
        let webhook = api.send_json(Method::POST, WEBHOOKS, &json!({ "url": link.url, "event_types": events })).await?;
        link.secrets.add(text(&webhook, "id")?).await?;
        return Ok(Outcome::Created);
    };
    link.secrets.add(text(webhook, "id")?).await?;
    // PayPal refuses a patch that changes nothing.
    let present: BTreeSet<&str> = rows(webhook, "event_types")?.iter().filter_map(|it| it["name"].as_str()).collect();
    if present != names.into_iter().collect::<BTreeSet<&str>>() {
        let patch = json!([{ "op": "replace", "path": "/event_types", "value": events }]);
        api.send_json(Method::PATCH, &path_of(WEBHOOKS, webhook)?, &patch).await?;
    }
    Ok(Outcome::Updated)
}

async fn sign_in(link: &Link<'_>) -> Result<Api> {
    ensure!(link.key.contains(':'), "the key must be the app's client id, a colon, and its secret");
    let basic = format!("Basic {}", BASE64_STANDARD.encode(&link.key));
    let (url, _) = link.described_api()?;
    let api = link.api(&url, vec![("authorization", basic)])?;
    let grant = api.post_form("/v1/oauth2/token", &[("grant_type", "client_credentials")]).await?;
    link.api(&url, vec![("authorization", format!("Bearer {}", text(&grant, "access_token")?))])
}
