//! Square signs the URL along with the body, and shows a subscription's key whenever it is asked for that one.

use anyhow::{Context, Result, ensure};
use http::Method;
use paylatch_core::ports::Host;
use paylatch_runtime::SystemHost;
use serde_json::json;

use super::api::{path_of, rows, text};
use super::{Link, Outcome};

const SUBSCRIPTIONS: &str = "/v2/webhooks/subscriptions";

pub(super) async fn connect(link: &mut Link<'_>) -> Result<Outcome> {
    let (url, described) = link.described_api()?;
    let version = described.get("Square-Version").context("its description names no version")?;
    let events = link.events();
    let headers = vec![("authorization", format!("Bearer {}", link.key)), ("square-version", version.clone())];
    let api = link.api(&url, headers)?;
    let list = api.call(Method::GET, &format!("{SUBSCRIPTIONS}?include_disabled=true&limit=100")).await?;
    // Square leaves an empty list out.
    let all = rows(&list, "subscriptions").unwrap_or_default();
    let Some(listed) = all.iter().find(|subscription| subscription["notification_url"] == link.url) else {
        ensure!(list["cursor"].is_null(), "the application has over 100 subscriptions, so ours may be among the rest");
        link.secrets.check_room()?;
        let subscription = json!({
            "name": "Paylatch",
            "notification_url": link.url,
            "event_types": events,
            "api_version": version,
        });
        let body = json!({ "idempotency_key": format!("{:016x}", SystemHost.random()), "subscription": subscription });
        let created = api.send_json(Method::POST, SUBSCRIPTIONS, &body).await?;
        link.secrets.add_with_url(text(&created["subscription"], "signature_key")?, &link.url).await?;
        return Ok(Outcome::Created);
    };
    let path = path_of(SUBSCRIPTIONS, listed)?;
    let shown = api.call(Method::GET, &path).await?;
    link.secrets.add_with_url(text(&shown["subscription"], "signature_key")?, &link.url).await?;
    api.send_json(Method::PUT, &path, &json!({ "subscription": { "enabled": true, "event_types": events } })).await?;
    Ok(Outcome::Updated)
}
