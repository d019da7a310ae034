//! `paylatch connect`: creates or repairs an account's webhook endpoint at its provider, and stores its secret.
//!
//! Each provider's file looks for an endpoint with the stack's URL before it creates one, so a run that was cut short is
//! finished by the next. The key that may write lives only in this process.

mod adyen;
mod api;
mod asaas;
mod paypal;
mod secrets;
mod square;
mod stripe;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use paylatch_core::settings::{Section, secure_url};
use paylatch_providers::Profile;
use serde::Serialize;
use serde_json::{Value, json};

use self::api::Api;
use self::secrets::Secrets;
use crate::account::{self, provider_name, webhook_path};
use crate::output::{print_json, say};
use crate::settings_file::{self, Sections};
use crate::target::{Target, Where};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An account at Stripe, PayPal, Adyen, Square or Asaas. Its key is read from the variable ACCOUNT_WRITE_KEY, like
    /// STRIPE_WRITE_KEY, and is never stored. Without that variable, the account's api_key is tried
    #[arg(value_parser = account::parse)]
    account: String,
    /// The file
    #[arg(long, default_value = "paylatch.toml", value_name = "FILE")]
    config: PathBuf,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args, Default)]
pub(super) struct Options {
    /// Whom Asaas tells when it pauses its queue [default: the alarms' address]
    #[arg(long, value_name = "ADDRESS")]
    email: Option<String>,
    /// The provider's API [default: the account's base_url, or else the provider's own]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

#[derive(Clone, Copy)]
enum Provider {
    Stripe,
    PayPal,
    Adyen,
    Square,
    Asaas,
}

impl Provider {
    fn of(account: &str) -> Option<Self> {
        match provider_name(account) {
            "stripe" => Some(Self::Stripe),
            "paypal" => Some(Self::PayPal),
            "adyen" => Some(Self::Adyen),
            "square" => Some(Self::Square),
            "asaas" => Some(Self::Asaas),
            _ => None,
        }
    }
}

/// What became of the endpoint.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    /// It was there, and is now switched on with our events.
    Updated,
    Created,
    /// Its secret was lost, and the provider shows that only once.
    Replaced,
}

impl Outcome {
    pub(super) fn sentence(self) -> &'static str {
        match self {
            Self::Updated => "Its endpoint is switched on, and has the events that Paylatch needs.",
            Self::Created => "Its endpoint is created, and the stack has the secret.",
            Self::Replaced => "The stack did not have its endpoint's secret, so a new endpoint has taken its place.",
        }
    }
}

/// One account that is being connected.
struct Link<'a> {
    target: &'a Target,
    account: &'a str,
    profile: &'static Profile,
    options: &'a Options,
    /// Where its webhooks have to go.
    url: String,
    /// The file's `reconcile` section.
    settings: Value,
    key: String,
    secrets: Secrets<'a>,
}

impl Link<'_> {
    fn is_live(&self) -> bool {
        self.settings["live"].as_bool().unwrap_or(self.settings["sandbox"] != true)
    }

    /// The provider's fewest events, less those that the account would ignore.
    fn events(&self) -> Vec<&'static str> {
        let reconcile = self.profile.provider.configure(&Section::new(self.account, Some(&self.settings.to_string())));
        let mut events = self.profile.fewest_events();
        events.retain(|event| !reconcile.as_ref().is_ok_and(|reconcile| reconcile.ignores(event)));
        events
    }

    /// The URL and the headers in the provider's description.
    fn described_api(&self) -> Result<(String, BTreeMap<String, String>)> {
        self.profile.described.and_then(|described| described.provider.api()).context("its description has no API")
    }

    fn api(&self, default_url: &str, headers: Vec<(&'static str, String)>) -> Result<Api> {
        let url = self.options.base_url.as_deref().or(self.settings["base_url"].as_str()).unwrap_or(default_url);
        secure_url(url).map_err(|problem| anyhow::anyhow!("the URL of the provider's API {problem}"))?;
        Ok(Api {
            net: self.target.net.clone(),
            base_url: url.trim().trim_end_matches('/').to_owned(),
            headers,
            key_variable: key_variable(self.account),
        })
    }
}

pub(crate) async fn run(args: Args, place: &Where, json: bool) -> Result<()> {
    ensure!(place.stack.is_some(), "say which stack, with --stack NAME");
    let sections = settings_file::read_checked(&args.config)?;
    let target = place.connect().await?;
    let outcome = connect(&target, &sections, &args.account, &args.options).await?;
    let url = url_of(&target, &args.account)?;
    if json {
        return print_json(&json!({ "account": args.account, "url": url, "endpoint": outcome }));
    }
    say(format!("{}: {url}\n{}", args.account, outcome.sentence()))?;
    say(format!("A new secret takes effect within 5 minutes. Next: paylatch doctor --stack {}", target.name()))
}

pub(super) fn is_possible(account: &str) -> bool {
    Provider::of(account).is_some()
}

pub(super) fn key_variable(account: &str) -> String {
    format!("{}_WRITE_KEY", account.to_uppercase().replace('-', "_"))
}

pub(super) fn url_of(target: &Target, account: &str) -> Result<String> {
    Ok(format!("{}{}", target.layout.url, webhook_path(account)?))
}

pub(super) async fn connect(target: &Target, file: &Sections, account: &str, options: &Options) -> Result<Outcome> {
    let url = url_of(target, account)?;
    let (provider, profile) = Provider::of(account).zip(Profile::of(account)).with_context(|| {
        format!("only Stripe, PayPal, Adyen, Square and Asaas can be connected. Register {url} at {account} yourself")
    })?;
    let secrets = Secrets::load(target, file, account).await?;
    let settings = settings_file::keys_of(file, &format!("{account}.reconcile"));
    let variable = key_variable(account);
    let key = std::env::var(&variable).ok().filter(|key| !key.trim().is_empty());
    let key = key.as_deref().or(settings["api_key"].as_str()).map(|key| key.trim().to_owned());
    let key = key.with_context(|| format!("set {variable} to a key that may manage webhooks. It is never stored"))?;

    let link = &mut Link { target, account, profile, options, url, settings, key, secrets };
    let outcome = match provider {
        Provider::Stripe => Box::pin(stripe::connect(link)).await,
        Provider::PayPal => Box::pin(paypal::connect(link)).await,
        Provider::Adyen => Box::pin(adyen::connect(link)).await,
        Provider::Square => Box::pin(square::connect(link)).await,
        Provider::Asaas => Box::pin(asaas::connect(link)).await,
    };
    outcome.with_context(|| format!("could not connect {account}"))
}
