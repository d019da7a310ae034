//! The shop's calls to the merchant API.

use std::rc::Rc;

use paylatch_core::{Amount, Binding, Error, Handled, Kind, Operator, Reference, Terms};
use paylatch_sandbox::Provider;

use super::ATTEMPTS_MAX;
use crate::clock::SECOND_MS;
use crate::ledger::Registration;
use crate::simulation::Stack;
use crate::world::{Role, World};

pub(crate) struct Price {
    pub(crate) cents: u64,
    pub(crate) currency: String,
}

/// Registers each price in turn, so that any after the first is a correction.
pub(crate) async fn register(stack: Rc<Stack>, order: usize, prices: Vec<Price>) {
    let world = &stack.world;
    let reference = reference_of(world, order);
    let is_partial = world.with(|state| state.ledger.orders[order].is_partial);
    for Price { cents, currency } in prices {
        let amount = Amount::from_minor_units(cents, 2).expect("prices are small");
        let terms = Terms::new(amount, currency.parse().expect("the sandbox's currencies are well formed"));
        let terms = terms.expect("every currency here has two decimals");
        let began_ms = world.now_ms();
        world.note(|| format!("SHOP registers {reference} for {amount} {currency}"));
        if let Some(view) = insist(world, || Box::pin(stack.pipeline.register(&reference, &terms, is_partial))).await {
            let answer = serde_json::to_value(view).expect("a view is JSON");
            let registration = Registration { cents, currency, began_ms, acknowledged_ms: world.now_ms(), answer };
            world.with(|state| state.ledger.orders[order].registrations.push(registration));
        }
        world.clock.sleep(world.draw(0..=40 * SECOND_MS)).await;
    }
}

pub(crate) async fn bind(stack: Rc<Stack>, order: usize, story: usize) {
    let (world, key) = (&stack.world, stack.key(story));
    let mut binding = Binding::new(reference_of(world, order));
    binding.partial = world.with(|state| state.ledger.orders[order].is_split && !state.ledger.orders[order].is_partial);
    world.note(|| format!("SHOP binds {key} to {}, partial: {}", binding.reference, binding.partial));
    let began_ms = world.now_ms();
    world.with(|state| state.ledger.stories[story].binding_began_ms = Some(began_ms));
    let is_subscription = world.with(|state| state.ledger.stories[story].payment.is_subscription());
    let kind = if is_subscription { Kind::Subscription } else { Kind::Payment };
    if insist(world, || Box::pin(stack.pipeline.bind(&key, kind, &binding))).await.is_some() {
        let now_ms = world.now_ms();
        world.with(|state| state.ledger.stories[story].bound_ms = Some(now_ms));
    }
}

/// The buyer's return page, which asks once.
pub(crate) async fn sync(stack: Rc<Stack>, story: usize) {
    let (world, key) = (&stack.world, stack.key(story));
    world.note(|| format!("SHOP syncs {key}"));
    let (outcome, worker) = world.invoke(Role::Api, Box::pin(stack.pipeline.sync(&key))).await;
    if outcome.and_then(Result::ok).is_some_and(|view| view.confirmed == Some(true)) {
        world.with(|state| {
            let story = &mut state.ledger.stories[story];
            // A lookup can take several calls, each of which lags by itself.
            let calls = story.lookups.iter().filter(|lookup| lookup.worker == worker.id);
            story.synced_ms = story.synced_ms.max(calls.map(|lookup| lookup.shown_ms).min());
        });
    }
}

/// Records a payment that the shop fulfilled before Paylatch.
pub(crate) async fn import(stack: Rc<Stack>, story: usize) {
    let world = &stack.world;
    let (payment, truth) = world.with(|state| {
        let story = &state.ledger.stories[story];
        (story.payment.clone(), story.truth_at(u64::MAX))
    });
    let mut handled = Handled::new(stack.key(story));
    if payment.provider != Provider::Hiboupay {
        handled.amount = Amount::from_minor_units(truth.captured_cents, 2).ok();
        handled.currency = payment.currency.parse().ok();
    }
    let operator = Operator::new("simulator", "");
    world.note(|| format!("SHOP imports {}", handled.key));
    insist(world, || Box::pin(stack.pipeline.import(&handled, &operator))).await.expect("an import is never refused");
    let now_ms = world.now_ms();
    world.with(|state| state.ledger.stories[story].imported_ms = Some(now_ms));
}

/// Notes where the API says that the order stands.
pub(crate) async fn inspect(stack: Rc<Stack>, order: usize) {
    let reference = reference_of(&stack.world, order);
    let (view, _) = stack.world.invoke(Role::Api, Box::pin(stack.pipeline.order(&reference))).await;
    let view = serde_json::to_value(view.and_then(Result::ok)).expect("a view is JSON");
    stack.world.with(|state| state.ledger.orders[order].last_read = view);
}

fn reference_of(world: &World, order: usize) -> Reference {
    world.with(|state| state.ledger.orders[order].reference.parse()).expect("the script's references are short")
}

/// Repeats a call until it has a lasting answer, and gives that if it is a success.
async fn insist<T, F: Future<Output = Result<T, Error>>>(world: &World, call: impl Fn() -> F) -> Option<T> {
    for _ in 0..ATTEMPTS_MAX {
        match world.invoke(Role::Api, call()).await.0 {
            Some(Ok(answer)) => return Some(answer),
            Some(Err(error)) if !error.is_transient() => {
                world.note(|| format!("SHOP is told: {error}"));
                return None;
            }
            _ => world.clock.sleep(world.draw(SECOND_MS..=5 * SECOND_MS)).await,
        }
    }
    None
}
