//! Adyen signs nothing until a key is generated, and shows that key once. So a webhook is switched on last, and its
//! description says until then that the key is not stored.

use anyhow::{Context, Result, ensure};
use http::Method;
use serde_json::{Value, json};

use super::api::{Api, path_of, rows, text};
use super::{Link, Outcome};

/// Without it, the later events of a dispute do not name their payment.
const NAME_THE_PAYMENT: &str = "includeOriginalReferenceForChargebackReversed";
const FINISHED: &str = "Paylatch";
const UNFINISHED: &str = "Paylatch (its key is not stored yet)";

pub(super) async fn connect(link: &mut Link<'_>) -> Result<Outcome> {
    let host = if link.is_live() { "https://management-live.adyen.com" } else { "https://management-test.adyen.com" };
    let api = link.api(host, vec![("x-api-key", link.key.clone())])?;
    let merchant = link.settings["account"].as_str().context("set reconcile.account to your merchant account")?;
    let merchant: String = form_urlencoded::byte_serialize(merchant.trim().as_bytes()).collect();
    let webhooks = format!("/v3/merchants/{merchant}/webhooks");

    let (webhook, outcome) = match find(&api, &webhooks, &link.url).await? {
        Some(webhook) => (webhook, Outcome::Updated),
        None => {
            link.secrets.check_room()?;
            let body = json!({
                "type": "standard",
                "url": link.url,
                "active": false,
                "communicationFormat": "json",
                "description": UNFINISHED,
            });
            (api.send_json(Method::POST, &webhooks, &body).await?, Outcome::Created)
        }
    };
    let path = path_of(&webhooks, &webhook)?;
    let has_key = text(&webhook, "hmacKeyCheckValue").is_ok();
    let is_stored =
        link.secrets.are_in_file || (webhook["description"] != UNFINISHED && !link.secrets.all().is_empty());
    if !(has_key && is_stored) {
        link.secrets.check_room()?;
        let generated = api.call(Method::POST, &format!("{path}/generateHmac")).await?;
        link.secrets.add(text(&generated, "hmacKey")?).await?;
    }

    let mut properties = webhook["additionalSettings"]["properties"].as_object().cloned().unwrap_or_default();
    properties.insert(NAME_THE_PAYMENT.to_owned(), true.into());
    let changes = json!({
        "active": true,
        "communicationFormat": "json",
        "description": FINISHED,
        "additionalSettings": { "includeEventCodes": link.events(), "properties": properties },
    });
    api.send_json(Method::PATCH, &path, &changes).await?;
    Ok(outcome)
}

async fn find(api: &Api, webhooks: &str, url: &str) -> Result<Option<Value>> {
    let list = api.call(Method::GET, &format!("{webhooks}?pageSize=100")).await?;
    if list["itemsTotal"] == 0 {
        return Ok(None);
    }
    let ours = rows(&list, "data")?.iter().find(|webhook| webhook["url"] == url && webhook["type"] == "standard");
    ensure!(
        ours.is_some() || list["pagesTotal"] == 1,
        "the account has over 100 webhooks, so ours may be among the rest"
    );
    Ok(ours.cloned())
}
