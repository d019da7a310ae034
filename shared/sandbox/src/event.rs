use fastrand::Rng;
use http::header::CONTENT_TYPE;

use crate::{Impossible, Kind, Payment, Provider, Step};

/// A webhook that a provider has to send. It is a snapshot: its body is the same however late or often it is delivered.
#[derive(Clone, Debug)]
pub struct Event {
    /// Who sends it.
    pub provider: Provider,
    /// Its name, as in [`Provider::events`].
    pub name: String,
    /// The payment just after the step that caused the event. The body is written only if the event is delivered.
    pub(crate) payment: Payment,
}

impl Event {
    pub(crate) fn new(name: &str, payment: Payment) -> Event {
        Event { provider: payment.provider, name: name.to_owned(), payment }
    }

    /// An authentic event of a type that is about no payment.
    pub fn unknown(provider: Provider, rng: &mut Rng, now_ms: u64) -> Event {
        // The payment is never named in the body. It only lends the event its time and its ids.
        let mut payment = Payment::new(provider, Kind::Payment, rng);
        payment.record(Step::Create, now_ms);
        Event::new(provider.imitation().unknown_event(), payment)
    }

    /// One delivery: a POST to `/webhooks/<provider>`, signed at `now_ms`, with fresh delivery ids.
    pub fn request(&self, secret: &str, now_ms: u64, rng: &mut Rng) -> Result<http::Request<Vec<u8>>, Impossible> {
        let delivery = self.provider.imitation().deliver(self, secret, now_ms, rng)?;
        let uri = match delivery.query {
            Some(query) => format!("/webhooks/{}?{query}", self.provider),
            None => format!("/webhooks/{}", self.provider),
        };
        let mut request = http::Request::post(uri);
        if !delivery.headers.iter().any(|(name, _)| *name == "content-type") {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        for (name, value) in delivery.headers {
            request = request.header(name, value);
        }
        Ok(request.body(delivery.body)?)
    }

    /// The source of this event's own id.
    pub(crate) fn id_source(&self) -> Rng {
        self.payment.id_source(&self.name, self.payment.steps().len())
    }
}
