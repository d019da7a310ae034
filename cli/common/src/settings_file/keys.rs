//! Keys that were pasted into the wrong place. Most providers begin each sort of key with a prefix of its own.
//!
//! The functions take any text. These mistakes are caught before the settings reach them.

use paylatch_providers::Profile;
use serde_json::Value;

use super::{Sections, accounts_in, keys_of};

const PUBLISHABLE: [&str; 1] = ["pk_"];
const WEBHOOK_SECRET: [&str; 1] = ["whsec_"];
const LIVE: [&str; 3] = ["sk_live_", "rk_live_", "live_"];
const TEST: [&str; 6] = ["sk_test_", "rk_test_", "test_", "rzp_test_", "TEST-", "$aact_hmlg_"];
const OTHER_API_KEYS: [&str; 3] = ["$aact_", "APP_USR-", "TEST-"];

pub(super) fn mistakes(sections: &Sections) -> Vec<String> {
    let mut mistakes = Vec::new();
    for account in accounts_in(sections) {
        let Some(profile) = Profile::of(account).filter(|profile| profile.provider.has_unlabelled_account()) else {
            continue;
        };
        let reconcile = keys_of(sections, &format!("{account}.reconcile"));
        let webhook = keys_of(sections, &format!("{account}.webhook"));
        mistakes.extend(in_api_key(&reconcile).map(|mistake| format!("setting {account}.reconcile.api_key {mistake}")));
        if !profile.signs_with_api_key && has_api_key_as_secret(&webhook, &reconcile) {
            mistakes
                .push(format!("setting {account}.webhook.secrets holds an API key: it takes the webhook's own secret"));
        }
    }
    mistakes
}

/// Where a provider marks its test payments they would all be ignored, and elsewhere they would pass for real money.
pub(super) fn tests_taken_for_live(sections: &Sections) -> Vec<String> {
    let mistake = |account: &str| {
        let reconcile = keys_of(sections, &format!("{account}.reconcile"));
        let url = reconcile["base_url"].as_str().and_then(|url| url::Url::parse(url.trim()).ok());
        let is_sandbox = url.is_some_and(|url| url.host_str().is_some_and(|host| host.contains("sandbox")));
        let is_test_key = reconcile["api_key"].as_str().is_some_and(|key| starts_with(key, &TEST));
        let is_live = reconcile["live"].as_bool().unwrap_or(reconcile["sandbox"] != true);
        let (key, what) = if is_test_key { ("api_key", "a test key") } else { ("base_url", "a sandbox") };
        (is_live && (is_test_key || is_sandbox))
            .then(|| format!("setting {account}.reconcile.{key} is {what}, so set live = false beside it"))
    };
    accounts_in(sections).into_iter().filter_map(mistake).collect()
}

fn starts_with(key: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| key.trim().starts_with(prefix))
}

fn in_api_key(reconcile: &Value) -> Option<&'static str> {
    let key = reconcile["api_key"].as_str()?;
    if starts_with(key, &PUBLISHABLE) {
        Some("is a publishable key, which can read no payment: it takes a secret or restricted key")
    } else if starts_with(key, &WEBHOOK_SECRET) {
        Some("is a webhook's secret: it takes a key for the API")
    } else if starts_with(key, &LIVE) && (reconcile["live"] == false || reconcile["sandbox"] == true) {
        Some("is a live key, so remove live = false and sandbox = true. With either, test money pays real orders")
    } else {
        None
    }
}

fn has_api_key_as_secret(webhook: &Value, reconcile: &Value) -> bool {
    // A secret that the merchant makes up may well begin with "test_" or "live_".
    let prefixes = [&PUBLISHABLE[..], &LIVE[..2], &TEST[..2], &OTHER_API_KEYS].concat();
    let mut secrets = webhook["secrets"].as_array().into_iter().flatten().filter_map(Value::as_str);
    secrets.any(|secret| starts_with(secret, &prefixes) || reconcile["api_key"] == secret)
}
