//! Mercado Pago. Only an id is signed, so a webhook is a hint and everything comes from the lookup.

mod lists;
mod lookup;
mod objects;
mod seller;

use std::sync::Arc;

use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{
    Authentic, Incoming, Kind, Notice, NoticeKind, Observation, PaymentId, Provider, Reader, Reading, Reconcile, Stage,
    Stored, Trust, Webhook,
};
use paylatch_verify::{Refusal, Secrets, Window, mercadopago};
use secrecy::SecretString;

use crate::Profile;
use crate::api::Endpoint;
use crate::json::{Node, claim};
use crate::keys::reconcile_keys;
use crate::vocabulary::Vocabulary;

const VOCABULARY: Vocabulary = Vocabulary(include_str!("vocabulary.txt"));
const PAYMENT: &str = "payment";
/// The first release stored every other topic under this name.
const OTHER: &str = "other";
/// The payment that the unsigned body names. It can only cause a lookup of that payment, or a warning about it.
const NAMED_PAYMENT: &str = "payment_id";

/// Mercado Pago.
#[derive(Clone, Copy, Debug)]
pub struct MercadoPago;

pub(crate) const PROFILE: Profile = Profile {
    provider: &MercadoPago,
    title: "Mercado Pago",
    is_default: false,
    settings: include_str!("settings.toml"),
    events: include_str!("events.txt"),
    webhook_setup: "Set it in your application's Webhooks. Put the secret signature in mercadopago.webhook.secrets, and push.",
    signs_with_api_key: false,
    described: None,
};

#[derive(Clone, Copy, PartialEq)]
enum Topic {
    Payment,
    Order,
    MerchantOrder,
    Chargeback,
    Fraud,
    Subscription,
    Bill,
}

impl Topic {
    fn named(name: &str, id: &str) -> Option<Self> {
        Some(match name {
            PAYMENT => Self::Payment,
            "order" => Self::Order,
            "merchant_order" | "topic_merchant_order_wh" => Self::MerchantOrder,
            "chargebacks" | "topic_chargebacks_wh" => Self::Chargeback,
            "stop_delivery_op_wh" => Self::Fraud,
            "subscription_preapproval" => Self::Subscription,
            "subscription_authorized_payment" => Self::Bill,
            OTHER if is_an_order(id) => Self::Order,
            _ => return None,
        })
    }
}

fn is_an_order(id: &str) -> bool {
    id.get(..3).is_some_and(|prefix| prefix.eq_ignore_ascii_case("ORD"))
}

impl Webhook for MercadoPago {
    fn name(&self) -> &'static str {
        "mercadopago"
    }

    fn verify(&self, secrets: &Secrets, request: &Incoming, window: Option<Window>) -> Result<Vec<Authentic>, Refusal> {
        let query = |name| form_urlencoded::parse(request.query.as_bytes()).find(|(key, _)| key == name).map(|it| it.1);
        let id = query("data.id").unwrap_or_default();
        let signature = request.header("x-signature");
        // IPN, the older kind of notification, comes to the same URL with a signature that no secret gives.
        let is_ipn = id.is_empty() && query("topic").is_some() && query("id").is_some();
        let (verified, manifest) = mercadopago::verify(secrets, signature, request.header("x-request-id"), &id, window)
            .map_err(|refusal| if is_ipn { Refusal::Unsigned } else { refusal })?;

        let body = Node::or_empty(&request.body);
        let name = query("type").or(query("topic")).map(String::from).or(body.text("type"));
        let name = name.unwrap_or_else(|| PAYMENT.to_owned());
        let topic = Topic::named(&name, &id);
        let named_payment = body.object("data").word(NAMED_PAYMENT);
        let about = match topic {
            Some(Topic::Payment | Topic::Subscription) => id.to_string(),
            Some(Topic::Order) => id.to_ascii_uppercase(),
            Some(Topic::Fraud) => named_payment.clone(),
            _ => String::new(),
        };
        // The topic is unsigned. It is part of the key, so a replay under another topic cannot swallow the real one.
        let authentic = Authentic::new(verified, &name).deduped_on(&[&manifest, topic.map_or(OTHER, |_| &name)]);
        Ok(vec![authentic.about(&about).with(NAMED_PAYMENT, &named_payment)])
    }

    fn has_unsigned_calls(&self) -> bool {
        true
    }
}

reconcile_keys! {
    struct Keys {
        api_key: Option<SecretString>,
        base_url: Option<String>,
    }
}

/// `None` until there is a key.
pub(crate) fn api(
    section: &Section,
    base_url: Option<&str>,
    api_key: Option<&SecretString>,
) -> Result<Option<Endpoint>, SettingsError> {
    let base = Endpoint::under(section, base_url.unwrap_or("https://api.mercadopago.com"), "")?;
    api_key.map(|key| base.with(section, "api_key", ("authorization", "Bearer "), key)).transpose()
}

impl Provider for MercadoPago {
    fn configure(&self, section: &Section) -> Result<Reconcile, SettingsError> {
        let keys: Keys = section.parse()?;
        let mut reconcile = keys.over(Reconcile::new(Self, 300));
        reconcile.marks_tests = true;
        reconcile.has_subscriptions = true;
        if reconcile.trust != Trust::All(false) {
            return Err(section.error("trust_webhook", "cannot be set: Mercado Pago's webhooks hold no status"));
        }
        if let Some(base) = api(section, keys.base_url.as_deref(), keys.api_key.as_ref())? {
            let seller = Arc::new(seller::Seller::new(reconcile.account.clone()));
            reconcile.lister = Some(Box::new(lists::Search { base: base.clone(), seller: seller.clone() }));
            reconcile.lookup = Some(Box::new(lookup::Api { base, seller }));
        }
        Ok(reconcile)
    }

    fn check_id(&self, id: &PaymentId) -> Result<(), &'static str> {
        let is_a_number = id.as_str().bytes().all(|byte| byte.is_ascii_digit());
        let has_shape =
            is_a_number || (id.as_str().starts_with("ORD") && id.as_str().chars().all(char::is_alphanumeric));
        has_shape.then_some(()).ok_or("Mercado Pago's are numbers, or start with ORD")
    }
}

impl Reader for MercadoPago {
    fn read(&self, notification: Stored<'_>) -> Reading {
        let mut id = String::from_utf8_lossy(notification.body).into_owned();
        let mut seen = Observation::default();
        match Topic::named(notification.event, &id) {
            None if notification.event == OTHER => return Reading::Ignored("topic_not_kept"),
            None => return Reading::Ignored(VOCABULARY.reason_to_ignore(notification.event)),
            Some(Topic::Payment) => {}
            // The signature is the same for either case.
            Some(Topic::Order) if is_an_order(&id) => id.make_ascii_uppercase(),
            Some(Topic::Order) => return Reading::Unreadable(Kind::Payment, "data.id is no order's id".to_owned()),
            Some(Topic::Subscription) => seen.kind = Kind::Subscription,
            Some(Topic::MerchantOrder | Topic::Chargeback | Topic::Bill) => return Reading::Indirect,
            Some(Topic::Fraud) => {
                id = notification.context.get(NAMED_PAYMENT).cloned().unwrap_or(id);
                seen.stage = Some(Stage::Pending);
                seen.notices.push(Notice::new(NoticeKind::Warning, "fraud", Some("stop_delivery".to_owned())));
            }
        }
        match id.parse() {
            Ok(id) => claim(id, seen),
            Err(problem) => Reading::Unreadable(Kind::Payment, format!("data.id {problem}")),
        }
    }
}
