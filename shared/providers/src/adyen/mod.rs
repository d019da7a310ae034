//! Adyen. A request is a batch of items, each signed on its own, and there is no lookup: totals come from events.

mod daily;
mod items;
mod report;

use base64::prelude::{BASE64_STANDARD, Engine};
use paylatch_core::settings::{Section, SettingsError, secure_url};
use paylatch_core::{Authentic, Incoming, PaymentId, Provider, Reconcile, Timestamp, Trust, Webhook};
use paylatch_verify::{Refusal, Secrets, UnusableSecret, Window, adyen};
use secrecy::{ExposeSecret, SecretString};

use self::daily::DailyReports;
use self::items::{Capture, Items, is_retried};
use self::report::Accounting;
use crate::Profile;
use crate::api::{Endpoint, escaped};
use crate::json::Node;
use crate::keys::reconcile_keys;

/// Adyen.
#[derive(Clone, Copy, Debug)]
pub struct Adyen;

pub(crate) const PROFILE: Profile = Profile {
    provider: &Adyen,
    title: "Adyen",
    is_default: false,
    settings: include_str!("settings.toml"),
    events: include_str!("events.txt"),
    webhook_setup: "Add it as a Standard webhook in JSON, with originalReference included in dispute events. Put its HMAC key in adyen.webhook.secrets, and push.",
    signs_with_api_key: false,
    described: None,
};

type Fields<'a> = std::collections::BTreeMap<String, &'a serde_json::value::RawValue>;

impl Webhook for Adyen {
    fn name(&self) -> &'static str {
        "adyen"
    }

    fn verify(&self, secrets: &Secrets, request: &Incoming, _: Option<Window>) -> Result<Vec<Authentic>, Refusal> {
        // Each item is stored by itself, as the bytes that came.
        let batch: Fields<'_> = serde_json::from_slice(&request.body).map_err(|_| Refusal::Malformed)?;
        let items = batch.get("notificationItems").and_then(|items| serde_json::from_str(items.get()).ok());
        let items: Vec<Fields<'_>> = items.filter(|items: &Vec<_>| !items.is_empty()).ok_or(Refusal::Missing)?;
        let live = batch.get("live").map_or("", |live| live.get().trim_matches('"'));
        let verify = |wrapper: &Fields<'_>| {
            let raw = wrapper.get("NotificationRequestItem").ok_or(Refusal::Malformed)?.get().as_bytes();
            let item = Node::or_empty(raw);
            let money = item.object("amount");
            let [psp, original, account, reference, code, success] = [
                "pspReference",
                "originalReference",
                "merchantAccountCode",
                "merchantReference",
                "eventCode",
                "success",
            ]
            .map(|name| item.word(name));
            let signed =
                [&psp, &original, &account, &reference, &money.word("value"), &money.word("currency"), &code, &success];
            let signature = item.object("additionalData").word("hmacSignature");
            let verified = adyen::verify(secrets, signed.map(String::as_str), &signature, raw)?;
            let retried = if is_retried(&item) { "again" } else { "first" };
            let authentic = Authentic::new(verified, &code).deduped_on(&[&code, &psp, &success, retried]);
            Ok(authentic.about(if original.is_empty() { &psp } else { &original }).with("live", live))
        };
        items.iter().map(verify).collect()
    }

    fn secrets(&self, texts: &[&str]) -> Result<Secrets, UnusableSecret> {
        Secrets::from_hex(texts)
    }

    fn acknowledgement(&self) -> &'static str {
        "[accepted]"
    }
}

reconcile_keys! {
    struct Keys {
        capture: Capture,
        manual_capture_methods: Vec<String>,
        automatic_capture_methods: Vec<String>,
        report_user: Option<SecretString>,
        report_url: Option<String>,
        reports_since: Option<String>,
    }
}

/// Where the merchant account's reports are, if the settings have a user for them.
pub(crate) fn reports(section: &Section) -> Result<Option<Endpoint>, SettingsError> {
    let keys: Keys = section.parse()?;
    let Some(user) = &keys.report_user else { return Ok(None) };
    let pair = user.expose_secret().trim();
    if !pair.contains(':') {
        return Err(section.error("report_user", r#"must be "user:password""#));
    }
    let account = keys.account.as_deref().and_then(|account| escaped(account.trim()).ok());
    let account = account.ok_or_else(|| section.error("account", "is needed for the reports' address"))?;
    let usual_host = if keys.live == Some(false) { "https://ca-test.adyen.com" } else { "https://ca-live.adyen.com" };
    let host = keys.report_url.as_deref().unwrap_or(usual_host);
    secure_url(host).map_err(|problem| section.error("report_url", problem))?;
    let folder = Endpoint::under(section, host, &format!("/reports/download/MerchantAccount/{account}"))?;
    folder.with(section, "report_user", ("authorization", "Basic "), &BASE64_STANDARD.encode(pair).into()).map(Some)
}

impl Provider for Adyen {
    fn configure(&self, section: &Section) -> Result<Reconcile, SettingsError> {
        let keys: Keys = section.parse()?;
        let items = Items {
            capture: keys.capture,
            manual_methods: keys.manual_capture_methods.clone(),
            automatic_methods: keys.automatic_capture_methods.clone(),
        };
        let accounting = Accounting { items: items.clone(), ignored: keys.ignore_events.clone() };
        let first_day =
            keys.reports_since.as_ref().map(|date| format!("{}T00:00:00Z", date.trim()).parse::<Timestamp>());
        let first_day =
            first_day.transpose().map_err(|_| section.error("reports_since", r#"must be a date like "2026-12-01""#))?;
        let mut reconcile = Reconcile::new(items, 1000);
        if let Some(folder) = reports(section)? {
            reconcile.lister = Some(Box::new(DailyReports {
                folder,
                accounting: accounting.clone(),
                took_over_at: keys.took_over_at.moment(Timestamp::MAX).unwrap_or_default(),
                first_day: first_day.unwrap_or_default(),
            }));
        }
        reconcile.report = Some(Box::new(accounting));
        reconcile.marks_tests = true;
        reconcile.trust = Trust::All(true);
        Ok(keys.over(reconcile))
    }

    fn check_id(&self, id: &PaymentId) -> Result<(), &'static str> {
        let id = id.as_str();
        let is_plain = id.bytes().all(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        // A spreadsheet takes one of only digits for a number, and an order's number must not pass for one.
        let has_shape = is_plain && (id.len() == 16 || id.bytes().any(|byte| byte.is_ascii_uppercase()));
        has_shape.then_some(()).ok_or("Adyen's are PSP references, of 16 digits and capital letters")
    }
}
