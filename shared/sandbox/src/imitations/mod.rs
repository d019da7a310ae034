//! What differs from one provider to the next: the steps it has, the names of its events and their bytes.

mod adyen;
pub(crate) mod asaas;
pub(crate) mod described;
pub(crate) mod hiboupay;
pub(crate) mod inyo;
pub(crate) mod mercadopago;
pub(crate) mod stripe;
pub(crate) mod yoobank;

use fastrand::Rng;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::json::Json;
use crate::{Event, Flow, Impossible, Kind, Named, Payment, Provider, Step, ids};

pub(crate) type Names = &'static [&'static str];

/// The parts of a webhook request that a provider decides.
pub(crate) struct Delivery {
    pub(crate) query: Option<String>,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: Vec<u8>,
}

pub(crate) trait Imitation {
    fn events(&self) -> &'static [Named];

    /// The name of an event that is about no payment.
    fn unknown_event(&self) -> &'static str;

    fn currency(&self) -> &'static str;

    fn new_id(&self, kind: Kind, rng: &mut Rng) -> String;

    /// The events that a step sends, or `None` if this provider cannot take it.
    ///
    /// The step has not been taken yet, and has passed the rules common to all providers.
    fn sends(&self, payment: &Payment, step: Step) -> Option<Names>;

    /// The same for a subscription.
    fn subscription_sends(&self, _subscription: &Payment, _step: Step) -> Option<Names> {
        None
    }

    fn new_subscription_id(&self, rng: &mut Rng) -> String {
        ids::lower("sub_", 16, rng)
    }

    /// The flow that it takes to send this event.
    fn flow_of(&self, _event_name: &str) -> Flow {
        Flow::Plain
    }

    /// The events that a step sends only in some integrations, and here only when asked for by name.
    fn sends_on_request(&self, _step: Step) -> Names {
        &[]
    }

    fn deliver(&self, event: &Event, secret: &str, now_ms: u64, rng: &mut Rng) -> Result<Delivery, Impossible>;
}

impl Provider {
    pub(crate) fn imitation(self) -> &'static dyn Imitation {
        match self {
            Self::Yoobank => &yoobank::Yoobank,
            Self::Hiboupay => &hiboupay::Hiboupay,
            Self::Inyo => &inyo::Inyo,
            Self::Stripe => &stripe::Stripe,
            Self::Mercadopago => &mercadopago::Mercadopago,
            Self::Adyen => &adyen::Adyen,
            Self::Asaas => &asaas::Asaas,
            Self::Paypal => &described::PAYPAL,
            Self::Mollie => &described::MOLLIE,
            Self::Square => &described::SQUARE,
            Self::Razorpay => &described::RAZORPAY,
            Self::Paystack => &described::PAYSTACK,
            Self::Woovi => &described::WOOVI,
        }
    }
}

const fn named(name: &'static str) -> Named {
    Named { name, kind: Kind::Payment }
}

/// What one of a provider's paths shows.
pub(crate) struct Route {
    /// What comes before the id, in the path or the query.
    pub(crate) prefix: &'static str,
    /// From the id in the request to that of the payment which the object belongs to.
    pub(crate) owner: fn(&str) -> Option<String>,
    /// `None`: the payment has no such object.
    pub(crate) describe: fn(&Payment) -> Option<Json>,
}

impl Route {
    pub(crate) const fn by_id(prefix: &'static str, describe: fn(&Payment) -> Option<Json>) -> Self {
        Self { prefix, owner: |id| Some(id.to_owned()), describe }
    }
}

/// HMAC-SHA256 of `text` followed by `body`.
fn sign(key: &[u8], text: &str, body: &[u8]) -> Result<Vec<u8>, Impossible> {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).map_err(|_| Impossible::SecretUnusable)?;
    mac.update(text.as_bytes());
    mac.update(body);
    Ok(mac.finalize().into_bytes().to_vec())
}

/// The `t=…,v1=…` header that Stripe and HibouPay share.
fn timestamped_signature(secret: &str, seconds: u64, body: &[u8]) -> Result<String, Impossible> {
    let signature = hex::encode(sign(secret.as_bytes(), &format!("{seconds}."), body)?);
    Ok(format!("t={seconds},v1={signature}"))
}
