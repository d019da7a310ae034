//! Stripe. A payment is a PaymentIntent, and many types of event are about one.
//!
//! Where there is no PaymentIntent, the payment is the object that there is: a bare charge, a free or abandoned
//! Checkout session, or a subscription's invoice that was settled with no money.

mod billing;
mod connect;
mod events;
mod indirect;
mod lists;
mod lookup;
mod objects;
mod rights;

use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{Authentic, Incoming, PaymentId, Provider, Reconcile, Timestamp, Webhook};
use paylatch_verify::{Refusal, Secrets, Window, timestamped};
use secrecy::SecretString;

use crate::Profile;
use crate::api::Endpoint;
use crate::json::Node;
use crate::keys::reconcile_keys;
use crate::vocabulary::Vocabulary;

const VOCABULARY: Vocabulary = Vocabulary(include_str!("vocabulary.txt"));

/// Stripe.
#[derive(Clone, Copy, Debug)]
pub struct Stripe;

impl Stripe {
    /// The default for `base_url`.
    pub const API_URL: &str = "https://api.stripe.com";
    /// That of lookups and of new endpoints. Before it, the uncaptured rest of an authorisation shows as a refund.
    pub const API_VERSION: &str = "2025-03-31.basil";
}

pub(crate) const PROFILE: Profile = Profile {
    provider: &Stripe,
    title: "Stripe",
    is_default: false,
    settings: include_str!("settings.toml"),
    events: include_str!("events.txt"),
    webhook_setup: "Add it as an endpoint in the Dashboard. Put the endpoint's signing secret in stripe.webhook.secrets, and push.",
    signs_with_api_key: false,
    described: None,
};

/// The object that an event is about.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Intent,
    Charge,
    Refund,
    Dispute,
    Session,
    Invoice,
    Subscription,
    FraudWarning,
    Review,
}

impl Subject {
    /// It goes by the type's family, so a type that Stripe adds to one is followed too.
    fn of(event_type: &str) -> Option<Self> {
        Some(match event_type.rsplit_once('.')? {
            ("payment_intent", _) => Self::Intent,
            ("charge", _) => Self::Charge,
            ("refund" | "charge.refund", _) => Self::Refund,
            ("charge.dispute", _) => Self::Dispute,
            ("checkout.session", _) => Self::Session,
            ("invoice", "paid" | "payment_failed") => Self::Invoice,
            ("customer.subscription", _) => Self::Subscription,
            ("radar.early_fraud_warning", _) => Self::FraudWarning,
            ("review", "opened") => Self::Review,
            _ => return None,
        })
    }

    /// The id of the payment or the subscription that the object belongs to, if it says.
    fn owner(self, object: &Node) -> Option<String> {
        let fields: &[&str] = match self {
            Self::Intent | Self::Subscription => &["id"],
            Self::Charge => &["payment_intent", "id"],
            Self::Refund | Self::Dispute | Self::FraudWarning | Self::Review => &["payment_intent", "charge"],
            Self::Session => &["payment_intent", "subscription", "id"],
            Self::Invoice => &[],
        };
        fields.iter().find_map(|field| object.text(field))
    }
}

impl Webhook for Stripe {
    fn name(&self) -> &'static str {
        "stripe"
    }

    fn verify(&self, secrets: &Secrets, request: &Incoming, window: Option<Window>) -> Result<Vec<Authentic>, Refusal> {
        let verified = timestamped::verify(secrets, request.header("stripe-signature"), &request.body, window)?;
        let event = Node::or_empty(&request.body);
        let event_type = event.word("type");
        let id = Subject::of(&event_type).and_then(|subject| subject.owner(event.object("data").object("object")));
        Ok(vec![Authentic::new(verified, &event_type).deduped_on(&[&event.word("id")]).about(&id.unwrap_or_default())])
    }

    fn tolerance_seconds(&self) -> Option<u64> {
        Some(300)
    }
}

reconcile_keys! {
    struct Keys {
        api_key: Option<SecretString>,
        base_url: Option<String>,
        reference_key: Option<String>,
        connect: bool,
    }
}

/// `None` until there is a key.
pub(crate) fn api(
    section: &Section,
    base_url: Option<&str>,
    api_key: Option<&SecretString>,
) -> Result<Option<Endpoint>, SettingsError> {
    let base = Endpoint::under(section, base_url.unwrap_or(Stripe::API_URL), "")?;
    let Some(api_key) = api_key else { return Ok(None) };
    let base = base.with(section, "api_key", ("authorization", "Bearer "), api_key)?;
    base.with(section, "", ("stripe-version", ""), &Stripe::API_VERSION.into()).map(Some)
}

impl Provider for Stripe {
    fn configure(&self, section: &Section) -> Result<Reconcile, SettingsError> {
        let keys: Keys = section.parse()?;
        let reference_key = keys.reference_key.clone().unwrap_or_else(|| "order_id".to_owned());
        let events = events::Events { reference_key, live: keys.is_live(), connect: keys.connect };
        // A sandbox allows 25 calls a second, and the shop's own calls count too.
        let mut reconcile = keys.over(Reconcile::new(events.clone(), 600));
        reconcile.marks_tests = true;
        reconcile.has_subscriptions = true;
        if let Some(base) = api(section, keys.base_url.as_deref(), keys.api_key.as_ref())? {
            reconcile.lookup = Some(Box::new(lookup::Api::new(base.clone(), events.clone())));
            let lists = lists::Lists { base, events };
            let took_over_at = keys.took_over_at.moment(Timestamp::MAX).unwrap_or(Timestamp::MIN);
            reconcile.lister = Some(if keys.connect {
                Box::new(connect::EveryAccount { lists, took_over_at })
            } else {
                Box::new(lists)
            });
        }
        Ok(reconcile)
    }

    fn check_id(&self, id: &PaymentId) -> Result<(), &'static str> {
        let is_a_payment = matches!(id.as_str().split_once('_'), Some(("pi" | "ch" | "py" | "cs" | "in", _)));
        is_a_payment.then_some(()).ok_or("Stripe's start with pi_, or ch_ for a charge")
    }

    fn is_alias(&self, id: &PaymentId) -> bool {
        matches!(id.as_str().split_once('_'), Some(("ch" | "py" | "cs", _)))
    }
}
