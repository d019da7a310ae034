//! Webhooks, authentic and forged.

use std::rc::Rc;

use http::Method;
use paylatch_core::{Incoming, Timestamp};
use paylatch_sandbox::{Event, Provider};
use serde_json::json;

use super::ATTEMPTS_MAX;
use crate::clock::{HOUR_MS, SECOND_MS};
use crate::faults::Fault;
use crate::ledger::{Oddity, Request, Story};
use crate::simulation::Stack;
use crate::world::Role;

#[derive(Clone)]
pub(crate) struct Webhook {
    pub(crate) event: Event,
    /// The story and the moment that it announces, unless it is about no payment.
    pub(crate) about: Option<(usize, usize)>,
}

/// Sends it until it gets a 200, signed afresh each time.
pub(crate) async fn send(stack: Rc<Stack>, webhook: Webhook) {
    let (world, event) = (&stack.world, &webhook.event);
    let awaits_import = |story: &Story| story.is(Oddity::Imported) && story.imported_ms.is_none();
    while webhook.about.is_some_and(|(story, _)| world.with(|state| awaits_import(&state.ledger.stories[story]))) {
        world.clock.sleep(5 * SECOND_MS).await;
    }
    for _ in 0..ATTEMPTS_MAX {
        let request = sign(&stack, event, event.provider.secret(), world.now_ms());
        match post(&stack, event, request, false).await {
            Some(200) => {
                if let Some((story, moment)) = webhook.about {
                    world.with(|state| state.ledger.stories[story].moments[moment].is_announced = true);
                }
                return;
            }
            // The auditor reports it, and another try would only be reported again.
            Some(401) => return,
            _ => world.count(Fault::WebhookRetry),
        }
        world.clock.sleep(world.draw(SECOND_MS..=15 * SECOND_MS)).await;
    }
}

/// Sends an authentic webhook that names the payment, and cannot be read. `event` is one of Asaas's or Inyo's, whose
/// credentials do not cover the body.
pub(crate) async fn garble(stack: Rc<Stack>, event: Event, story: usize) {
    let world = &stack.world;
    let id = stack.key(story).payment_id;
    let body = match event.provider {
        Provider::Asaas => json!({ "id": "evt_garbled", "event": "PAYMENT_UPDATED", "payment": { "id": id } }),
        _ => json!({ "event": "PULL", "externalPaymentId": id, "amount": { "total": "much" } }),
    };
    loop {
        let request = sign(&stack, &event, event.provider.secret(), world.now_ms()).map(|_| body.to_string().into());
        if post(&stack, &event, request, false).await == Some(200) {
            return world.with(|state| state.ledger.stories[story].has_nonsense = true);
        }
        world.clock.sleep(world.draw(SECOND_MS..=15 * SECOND_MS)).await;
    }
}

/// Sends it under the wrong secret, with no credentials, or signed too long ago.
pub(crate) async fn forge(stack: Rc<Stack>, event: Event) {
    let (provider, now_ms) = (event.provider, stack.world.now_ms());
    let request = match (stack.world.draw(0..=2), provider) {
        (0, Provider::Stripe | Provider::Hiboupay) => sign(&stack, &event, provider.secret(), now_ms - HOUR_MS),
        // Adyen signs inside the body, and Mollie's token is in the URL.
        (1, _) if !matches!(provider, Provider::Adyen | Provider::Mollie) => {
            let mut request = sign(&stack, &event, provider.secret(), now_ms);
            request.headers_mut().clear();
            request
        }
        (_, Provider::Inyo) => sign(&stack, &event, "paylatch:guessed", now_ms),
        _ => sign(&stack, &event, "0123456789abcdef", now_ms),
    };
    post(&stack, &event, request, true).await;
}

fn sign(stack: &Stack, event: &Event, secret: &str, at_ms: u64) -> http::Request<Vec<u8>> {
    event.request(secret, at_ms, &mut stack.world.fork()).expect("every secret here has its provider's form")
}

async fn post(stack: &Stack, event: &Event, request: http::Request<Vec<u8>>, is_forged: bool) -> Option<u16> {
    let world = &stack.world;
    let (head, body) = request.into_parts();
    let mut incoming = Incoming::new(head.headers, body, Timestamp::from_millis(world.now_ms()));
    incoming.query = head.uri.query().unwrap_or_default().to_owned();
    let work = async {
        world.note(|| format!("gets {}{} {}", if is_forged { "a forged " } else { "" }, event.provider, event.name));
        let status = stack.receiver(event.provider).receive(None, &Method::POST, &incoming).await.status;
        world.note(|| format!("answers {status}"));
        status
    };
    let (status, worker) = world.invoke(Role::Receiver, work).await;
    world.with(|state| state.ledger.requests.push(Request { is_forged, status, calls: worker.calls }));
    status
}
