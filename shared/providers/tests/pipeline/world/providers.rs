//! The providers' side of a story: what happens to a payment, and the webhooks that say so.

use paylatch_sandbox::Provider::{Adyen, Asaas, Hiboupay, Inyo, Mercadopago, Stripe, Yoobank};
use paylatch_sandbox::{Event, Flow, Kind, Named, Payment, Provider, Step};
use serde_json::{Value, json};

use super::fixtures::{adyen_batch, mercadopago_request, patched, signed, stripe_event};
use super::{Reply, Request, SECOND, World};

pub(crate) const LOOKED_UP: [Provider; 6] = [Yoobank, Hiboupay, Inyo, Stripe, Mercadopago, Asaas];
pub(crate) const REFUNDING: [Provider; 5] = [Inyo, Stripe, Mercadopago, Adyen, Asaas];
pub(crate) const DISPUTING: [Provider; 4] = [Stripe, Mercadopago, Adyen, Asaas];

/// The whole of a payment from [`World::payment`].
pub(crate) const CAPTURE: Step = Step::Capture { cents: 10_000 };

/// What comes before the id.
pub(crate) fn lookup_path(provider: Provider) -> &'static str {
    match provider {
        Yoobank => "/yoobank/pay-ins/",
        Hiboupay => "/hiboupay/sessions/",
        Inyo => "/payments/",
        Stripe => "/v1/payment_intents/",
        Mercadopago => "/v1/payments/",
        Asaas => "/v3/payments/",
        other => panic!("{other} is not one of those that are looked up here"),
    }
}

impl World {
    /// A payment of 100 that its provider has just created. No webhook has said so.
    pub(crate) fn payment(&self, provider: Provider) -> Payment {
        self.operation(provider, Kind::Payment)
    }

    pub(crate) fn operation(&self, provider: Provider, kind: Kind) -> Payment {
        let payment = Payment::new(provider, kind, &mut self.rng.borrow_mut());
        self.create(payment)
    }

    /// The same, for a payment or a subscription that comes about in this way.
    pub(crate) fn in_flow(&self, provider: Provider, flow: Flow) -> Payment {
        let payment = Payment::in_flow(provider, flow, &mut self.rng.borrow_mut());
        self.create(payment.unwrap())
    }

    /// The same, for whatever can send this event.
    pub(crate) fn for_event(&self, provider: Provider, named: &Named) -> Payment {
        let payment = Payment::for_event(provider, named, &mut self.rng.borrow_mut());
        self.create(payment)
    }

    fn create(&self, mut payment: Payment) -> Payment {
        payment.cents = if payment.cents == 0 { 0 } else { 10_000 };
        self.happen(&mut payment, &[Step::Create]);
        payment
    }

    /// Makes this the state that the provider's API shows.
    pub(crate) fn publish(&self, payment: &Payment) {
        self.state().truth.insert((payment.provider, payment.id.clone()), payment.clone());
    }

    /// Takes steps at the provider, a second apart, and gives their webhooks unsent.
    pub(crate) fn happen(&self, payment: &mut Payment, steps: &[Step]) -> Vec<Event> {
        let mut events = Vec::new();
        for &step in steps {
            self.skip(SECOND);
            events.extend(payment.advance(step, self.now().millis()).unwrap());
        }
        self.publish(payment);
        events
    }

    /// Takes steps at the provider, and announces each before the next.
    pub(crate) fn play(&self, payment: &mut Payment, steps: &[Step]) {
        for &step in steps {
            self.happen(payment, &[step]).iter().for_each(|event| self.announce(event));
        }
    }

    /// Captures the whole payment, and gives the first webhook that says so, unsent.
    pub(crate) fn pay(&self, payment: &mut Payment) -> Event {
        let capture = Step::Capture { cents: payment.cents };
        self.happen(payment, &[capture]).remove(0)
    }

    /// A payment of 100 that is paid at its provider, and its webhook, unsent.
    pub(crate) fn paid(&self, provider: Provider) -> (Payment, Event) {
        let mut payment = self.payment(provider);
        let event = self.pay(&mut payment);
        (payment, event)
    }

    /// The named webhook of a payment, after any steps that lead to it.
    pub(crate) fn reach(&self, payment: &mut Payment, name: &str) -> Event {
        let event = payment.reach(name, None, self.now().millis()).unwrap();
        self.publish(payment);
        event
    }

    pub(crate) fn unknown_event(&self, provider: Provider) -> Event {
        Event::unknown(provider, &mut self.rng.borrow_mut(), self.now().millis())
    }

    /// What the API does with each lookup of this payment from now on. The last step repeats.
    pub(crate) fn api(&self, payment: &Payment, script: impl IntoIterator<Item = Reply>) {
        self.api_at(&format!("{}{}", lookup_path(payment.provider), payment.id), script);
    }

    pub(crate) fn api_at(&self, path: &str, script: impl IntoIterator<Item = Reply>) {
        self.state().replies.insert(path.to_owned(), script.into_iter().collect());
    }

    /// From now on the API answers this at that path.
    pub(crate) fn show(&self, path: &str, body: Value) {
        self.api_at(path, [Reply::Body(body.to_string())]);
    }

    /// Announces an event of Stripe's, a second from now.
    #[track_caller]
    pub(crate) fn stripe(&self, event_type: &str, object: Value) {
        self.skip(SECOND);
        let mut event = stripe_event(&format!("evt_{}", self.now().millis()), event_type, object);
        event["created"] = json!(self.now().seconds());
        self.accept(&self.handmade(Stripe, event));
    }

    #[track_caller]
    pub(crate) fn mercadopago(&self, topic: &str, id: &str) {
        self.skip(SECOND);
        self.accept(&mercadopago_request(topic, id, json!({ "id": id }), self.now()));
    }

    #[track_caller]
    pub(crate) fn adyen(&self, item: Value) {
        self.skip(SECOND);
        self.accept(&self.handmade(Adyen, adyen_batch([item])));
    }

    /// Has the API show this charge, and announces it.
    #[track_caller]
    pub(crate) fn asaas(&self, event: &str, charge: Value) {
        self.skip(SECOND);
        self.show(&format!("/v3/payments/{}", charge["id"].as_str().unwrap()), charge.clone());
        let id = format!("evt_{}", self.now().millis());
        self.accept(&self.handmade(Asaas, json!({ "id": id, "event": event, "payment": charge })));
    }

    /// One delivery of an event, signed now, with fresh delivery ids.
    pub(crate) fn request(&self, event: &Event) -> Request {
        self.request_under(event.provider.secret(), event)
    }

    pub(crate) fn request_under(&self, secret: &str, event: &Event) -> Request {
        event.request(secret, self.now().millis(), &mut self.rng.borrow_mut()).unwrap()
    }

    /// An authentic delivery whose body has been changed.
    pub(crate) fn rewritten(&self, event: &Event, rewrite: impl FnOnce(String) -> String) -> Request {
        let request = self.request(event).map(|body| rewrite(String::from_utf8(body).unwrap()).into_bytes());
        signed(event.provider, request, self.now())
    }

    /// An authentic delivery with these fields laid over its body.
    pub(crate) fn altered(&self, event: &Event, patch: impl ToString) -> Request {
        self.rewritten(event, |body| patched(&body, &patch.to_string()))
    }

    /// An authentic request with this body, for a provider that says nothing in its headers or its query.
    pub(crate) fn handmade(&self, provider: Provider, body: impl ToString) -> Request {
        let request = http::Request::post(format!("/webhooks/{provider}")).body(body.to_string().into_bytes());
        signed(provider, request.unwrap(), self.now())
    }

    /// Delivers an event, which has to be accepted. The consumer does not run.
    #[track_caller]
    pub(crate) fn send(&self, event: &Event) {
        assert_eq!(self.post(&self.request(event)), 200, "{} {}", event.provider, event.name);
    }

    /// Delivers an event, and lets the consumer run.
    #[track_caller]
    pub(crate) fn announce(&self, event: &Event) {
        self.send(event);
        self.settle();
    }
}
