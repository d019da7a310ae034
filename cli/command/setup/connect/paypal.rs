//! PayPal signs with a webhook's id, which its list always shows. It never switches a webhook off.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};

use super::api::{Api, path_of, rows, text};
use super::{Link, Outcome};

const EVENTS: &[&str] = &[
    "PAYMENT.CAPTURE.COMPLETED",
    "PAYMENT.CAPTURE.DECLINED",
    "PAYMENT.CAPTURE.DENIED",
    "PAYMENT.CAPTURE.PENDING",
    "PAYMENT.CAPTURE.REFUNDED",
    "PAYMENT.CAPTURE.REVERSED",
    "PAYMENT.REFUND.FAILED",
    "PAYMENT.REFUND.PENDING",
    "CUSTOMER.DISPUTE.CREATED",
    "CUSTOMER.DISPUTE.RESOLVED",
    "CUSTOMER.DISPUTE.UPDATED",
    // A subscription's payments are sales, and have no capture events.
    "PAYMENT.SALE.COMPLETED",
    "PAYMENT.SALE.DENIED",
    "PAYMENT.SALE.PENDING",
    "PAYMENT.SALE.REFUNDED",
    "PAYMENT.SALE.REVERSED",
    "BILLING.SUBSCRIPTION.ACTIVATED",
    "BILLING.SUBSCRIPTION.CANCELLED",
    "BILLING.SUBSCRIPTION.CREATED",
    "BILLING.SUBSCRIPTION.EXPIRED",
    "BILLING.SUBSCRIPTION.PAYMENT.FAILED",
    "BILLING.SUBSCRIPTION.SUSPENDED",
    "BILLING.SUBSCRIPTION.UPDATED",
    // Money that may have no capture. It is held for a person.
    "INVOICING.INVOICE.PAID",
    "INVOICING.INVOICE.REFUNDED",
];
const BASE_URL: &str = "https://api-m.paypal.com";
const WEBHOOKS: &str = "/v1/notifications/webhooks";

pub(super) async fn connect(link: &mut Link<'_>) -> Result<Outcome> {
    let api = sign_in(link).await?;
    let events: Vec<Value> = EVENTS.iter().map(|name| json!({ "name": name })).collect();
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
    if present != EVENTS.iter().copied().collect::<BTreeSet<&str>>() {
        let patch = json!([{ "op": "replace", "path": "/event_types", "value": events }]);
        api.send_json(Method::PATCH, &path_of(WEBHOOKS, webhook)?, &patch).await?;
    }
    Ok(Outcome::Updated)
}

async fn sign_in(link: &Link<'_>) -> Result<Api> {
    ensure!(link.key.contains(':'), "the key must be the app's client id, a colon, and its secret");
    let basic = format!("Basic {}", BASE64_STANDARD.encode(&link.key));
    let api = link.api(BASE_URL, vec![("authorization", basic)])?;
    let grant = api.post_form("/v1/oauth2/token", &[("grant_type", "client_credentials")]).await?;
    link.api(BASE_URL, vec![("authorization", format!("Bearer {}", text(&grant, "access_token")?))])
}
