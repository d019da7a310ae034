//! Paylatch's payment providers. Each is one folder, which holds its code, or its description and what that cannot say.
//!
//! They follow the providers' documents and SDKs. None has been tried against the live service.

mod adyen;
mod api;
mod asaas;
mod bills;
mod described;
mod hiboupay;
mod inyo;
mod json;
mod keys;
mod lists;
mod login;
mod mercadopago;
mod mollie;
mod paypal;
mod paystack;
mod razorpay;
mod square;
mod stripe;
mod unpublished;
mod vocabulary;
mod woovi;
mod yoobank;

pub use adyen::Adyen;
pub use asaas::Asaas;
#[doc(hidden)]
pub use described::{Described, Explainer, Finding};
pub use hiboupay::HibouPay;
pub use inyo::Inyo;
#[doc(hidden)]
pub use login::Login;
pub use mercadopago::MercadoPago;
use paylatch_core::{Provider, provider_of};
pub use stripe::Stripe;
pub use yoobank::YooBank;

/// A provider, with what it takes to set it up.
#[doc(hidden)]
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Profile {
    /// Its code.
    pub provider: &'static dyn Provider,
    /// As it writes its name.
    pub title: &'static str,
    /// Whether a stack has it unless told otherwise.
    pub is_default: bool,
    /// Its sections of a new `paylatch.toml`, with `{name}` for the account's name.
    pub settings: &'static str,
    /// Its `events.txt`: a type on each line, and comments.
    events: &'static str,
    /// What to do at the provider with its webhook URL.
    pub webhook_setup: &'static str,
    /// Whether its webhook secret is its key for the API.
    pub signs_with_api_key: bool,
    /// If it is a description, and no code.
    pub described: Option<DescribedProfile>,
}

/// What else the folder of a described provider holds.
#[doc(hidden)]
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct DescribedProfile {
    /// The same as [`Profile::provider`].
    pub provider: Described,
    /// Its webhooks and replies, for the sandbox to play. `custom` has none.
    pub examples: Option<&'static str>,
}

/// A start for the description of a provider that does not ship with Paylatch.
#[doc(hidden)]
pub const DESCRIPTION_START: &str = include_str!("custom/description.toml");

/// The provider whose folder has `description.toml`, `settings.toml`, `events.txt` and `examples.toml`.
macro_rules! described {
    ($name:literal, $supplement:expr, $title:literal, $webhook_setup:literal) => {{
        const PROVIDER: Described =
            Described::new($name, include_str!(concat!($name, "/description.toml"))).with(&$supplement);
        let examples = Some(include_str!(concat!($name, "/examples.toml")));
        Profile {
            provider: &PROVIDER,
            title: $title,
            is_default: false,
            settings: include_str!(concat!($name, "/settings.toml")),
            events: include_str!(concat!($name, "/events.txt")),
            webhook_setup: $webhook_setup,
            signs_with_api_key: false,
            described: Some(DescribedProfile { provider: PROVIDER, examples }),
        }
    }};
}

const CUSTOM: Profile = Profile {
    provider: &Described::CUSTOM,
    title: "Custom",
    is_default: false,
    settings: include_str!("custom/settings.toml"),
    events: "",
    webhook_setup: "Register it at the provider. If its description takes a token in the URL, add that.",
    signs_with_api_key: false,
    described: Some(DescribedProfile { provider: Described::CUSTOM, examples: None }),
};

impl Profile {
    /// That of the provider which can have an account of this name.
    pub fn of(account: &str) -> Option<&'static Self> {
        PROFILES.iter().find(|profile| provider_of(account, &[profile.provider]).is_some())
    }

    /// The fewest types of event that lose nothing. There are none where the provider offers no choice.
    pub fn fewest_events(&self) -> Vec<&'static str> {
        self.events.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
    }

    /// As it stands in the template's parameters, resources and outputs.
    pub fn template_name(&self) -> String {
        self.title.replace(' ', "")
    }
}

/// The registry. The template's blocks and the API's list of providers are generated from it.
#[doc(hidden)]
pub const PROFILES: &[Profile] = &[
    yoobank::PROFILE,
    hiboupay::PROFILE,
    inyo::PROFILE,
    stripe::PROFILE,
    mercadopago::PROFILE,
    adyen::PROFILE,
    asaas::PROFILE,
    described!(
        "paypal",
        paypal::PayPal,
        "PayPal",
        "Add it as a webhook of your app. Put the webhook's id in its secrets, and push."
    ),
    described!(
        "mollie",
        mollie::Mollie,
        "Mollie",
        "Add ?token= and its secret, and send that as each payment's webhookUrl."
    ),
    described!(
        "square",
        square::Square,
        "Square",
        "Subscribe it to payment, refund, dispute, invoice and subscription events. Put it and the signature key in its settings, and push."
    ),
    described!(
        "razorpay",
        razorpay::Razorpay,
        "Razorpay",
        "Add it as a webhook for payment, refund, dispute and subscription events, with its secret."
    ),
    Profile {
        signs_with_api_key: true,
        ..described!("paystack", paystack::Paystack, "Paystack", "Enter it as the webhook URL.")
    },
    described!(
        "woovi",
        woovi::Woovi,
        "Woovi",
        "Create a webhook for each charge, transaction, refund and dispute event, with its secret as the Authorization header."
    ),
    CUSTOM,
];

/// Every provider.
pub const ALL: &[&dyn Provider] = &{
    let mut all = [PROFILES[0].provider; PROFILES.len()];
    let mut place = 0;
    while place < all.len() {
        all[place] = PROFILES[place].provider;
        place += 1;
    }
    all
};
