//! Accounts as people name them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use paylatch_core::settings::Accounts;
use paylatch_core::{Account, Error, PaymentId, PaymentKey, Pipeline};
use paylatch_providers::Profile;

#[cfg(feature = "command")]
pub use crate::scripts::{script_of, scripts};

/// For arguments and cells. `Mercado Pago` is `mercadopago`, and `Stripe-EU` is `stripe-eu`.
pub fn parse(text: &str) -> Result<String, String> {
    let exact = text.trim().to_lowercase();
    let one_word = exact.chars().filter(|c| c.is_alphanumeric()).collect();
    [exact, one_word].into_iter().find(|name| Profile::of(name).is_some()).ok_or_else(|| {
        let names = Accounts::default().of(paylatch_providers::ALL).join(", ");
        format!("is not one of: {names}. A further account is {}", Account::FORM)
    })
}

/// `stripe-eu` is an account of `stripe`.
pub fn provider_name(account: &str) -> &str {
    Account::named(account).map_or(account, |account| account.provider)
}

pub fn webhook_path(account: &str) -> Result<String> {
    Ok(Account::named(account).context("that is no account's name")?.webhook_path())
}

/// The type of event that `doctor` probes a provider's receiver with.
pub(crate) fn probe_type(provider: &str) -> &'static str {
    match provider {
        "yoobank" => "merchant.updated",
        "hiboupay" => "store.updated",
        "inyo" => "settlement.closed",
        "stripe" => "customer.created",
        "mercadopago" => "subscription_preapproval_plan",
        "adyen" => "REPORT_AVAILABLE",
        "asaas" => "TRANSFER_DONE",
        _ => "paylatch.probe",
    }
}

/// How often each type of event has come that Paylatch does not know. It leaves out `doctor`'s probes, which are of a
/// made-up type at some providers.
pub async fn unknown_types(pipeline: &Pipeline, account: &str) -> Result<BTreeMap<String, usize>, Error> {
    let mut counts = pipeline.unknown_types(account).await?;
    let probe = probe_type(provider_name(account));
    counts.retain(|event, _| event != probe && !probe.starts_with(&format!("{}.", event.to_ascii_lowercase())));
    Ok(counts)
}

/// How well an id fits a provider, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The provider's ids have a shape, and this has it.
    ItsShape,
    /// The provider's ids can be anything.
    AnyShape,
}

/// `None`: the id cannot be that of a payment at this provider.
pub fn fit(key: &PaymentKey) -> Option<Fit> {
    let provider = Profile::of(&key.provider)?.provider;
    provider.check_id(&key.payment_id).ok()?;
    let takes_nonsense = "?".parse::<PaymentId>().is_ok_and(|nonsense| provider.check_id(&nonsense).is_ok());
    Some(if takes_nonsense { Fit::AnyShape } else { Fit::ItsShape })
}

/// Whether the id may be another name for a payment, as the id of a charge is at Stripe.
pub fn is_alias(key: &PaymentKey) -> bool {
    Profile::of(&key.provider).is_some_and(|profile| profile.provider.is_alias(&key.payment_id))
}
