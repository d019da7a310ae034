//! A person at the console.

use std::rc::Rc;

use paylatch_core::{DeliveryState, Filter, HoldReason, Kind, Operator, PaymentView};

use crate::clock::SECOND_MS;
use crate::faults::Fault;
use crate::ledger::{Action, Oddity, Verb};
use crate::simulation::Stack;
use crate::world::{Role, World};

/// An action, and the hold or the effect that the operator saw when they chose it.
#[derive(Clone)]
struct Choice {
    verb: Verb,
    hold: Option<String>,
    effect: Option<String>,
}

/// Deals with the payment's hold, or with an effect that keeps failing. Now and then the request is sent twice.
pub(crate) async fn attend(stack: Rc<Stack>, story: usize) {
    let world = &stack.world;
    let Some(view) = look_at(&stack, story).await else { return };
    let Some(choice) = choose(world, story, &view) else { return };
    carry_out(&stack, story, &choice).await;
    if world.one_in(2) {
        world.clock.sleep(world.draw(0..=3 * SECOND_MS)).await;
        world.count(Fault::ActionRepeat);
        carry_out(&stack, story, &choice).await;
    }
}

/// Retries what is held under an id that is no story's own: a twin, or a notification that names no payment.
pub(crate) async fn attend_to_strays(stack: Rc<Stack>) {
    let world = &stack.world;
    let mut filter = Filter::default();
    filter.held = true;
    let (page, _) = world.invoke(Role::Api, Box::pin(stack.pipeline.list(&filter, None, 100))).await;

    for view in page.and_then(Result::ok).map(|page| page.payments).unwrap_or_default() {
        let story = world.with(|state| state.ledger.story_of(view.key.payment_id.as_str()));
        if story.is_some_and(|story| stack.key(story) == view.key) {
            continue;
        }
        world.note(|| format!("OPERATOR: Retry on {}", view.key));
        let at_ms = world.now_ms();
        let operator = Operator::new("simulator", "");
        let (_, worker) = world.invoke(Role::Api, Box::pin(stack.pipeline.retry(&view.key, &operator))).await;
        if let Some(story) = story {
            let action = Action { at_ms, worker: worker.id, verb: Verb::Retry };
            world.with(|state| state.ledger.stories[story].actions.push(action));
        }
    }
}

/// Notes what the payment still waits for, at a time when it should wait for nothing.
pub(crate) async fn inspect(stack: Rc<Stack>, story: usize) {
    let Some(view) = look_at(&stack, story).await else { return };
    let unsettled =
        view.effects.iter().filter(|it| matches!(it.state, DeliveryState::Pending | DeliveryState::Refused));
    let effects = unsettled.map(|it| format!("{}: effect #{} is {}", view.key, it.effect.data.sequence, it.state));
    let hold = view.hold.as_ref().map(|hold| format!("{} is held as {}", view.key, hold.reason));
    stack.world.with(|state| state.ledger.leftovers.extend(effects.chain(hold)));
}

/// An action that needs no look at the payment first.
pub(crate) async fn act(stack: Rc<Stack>, story: usize, verb: Verb) {
    carry_out(&stack, story, &Choice { verb, hold: None, effect: None }).await;
}

async fn carry_out(stack: &Stack, story: usize, choice: &Choice) {
    let (world, pipeline, key, verb) = (&stack.world, &stack.pipeline, stack.key(story), choice.verb);
    let at_ms = world.now_ms();
    let mut operator = Operator::new("simulator", "");
    if let Some(id) = &choice.hold {
        operator = operator.on_hold(id);
    }
    world.note(|| format!("OPERATOR: {verb:?} on {key}"));
    let work = async {
        let outcome = match (verb, &choice.effect) {
            (Verb::Retry, _) => match Box::pin(pipeline.undismiss(&key, &operator)).await {
                Err(error) if !error.is_transient() => Box::pin(pipeline.retry(&key, &operator)).await.map(drop),
                // Taking back an earlier dismissal does not send the effect that is refused now.
                Ok(view) if view.hold.as_ref().is_some_and(|hold| hold.reason == HoldReason::Refused) => {
                    Box::pin(pipeline.retry(&key, &operator)).await.ok();
                    Ok(())
                }
                outcome => outcome.map(drop),
            },
            (Verb::Redeliver, _) => Box::pin(pipeline.redeliver(&key, None, &operator)).await.map(drop),
            (Verb::Erase, _) => Box::pin(pipeline.erase(&key, &operator)).await.map(drop),
            (Verb::Release(_), _) => Box::pin(pipeline.release(&key, &operator)).await.map(drop),
            (Verb::Keep, _) => Box::pin(pipeline.release(&key, &operator.clone().fulfilling(false))).await.map(drop),
            (Verb::Skip(_), Some(id)) => Box::pin(pipeline.skip(&key, id, &operator)).await.map(drop),
            (Verb::Dismiss(_) | Verb::Skip(_), _) => Box::pin(pipeline.dismiss(&key, &operator)).await.map(drop),
        };
        outcome.is_err_and(|error| !error.is_transient())
    };
    let (is_rejected, worker) = world.invoke(Role::Api, work).await;
    // A write that was applied and then reported as a conflict is refused the second time, since its hold has gone.
    let may_have_worked = is_rejected != Some(true) || world.with(|state| state.ledger.upset_of(worker.id).times > 0);
    if may_have_worked {
        world.with(|state| state.ledger.stories[story].actions.push(Action { at_ms, worker: worker.id, verb }));
    }
}

/// `None` if Paylatch never heard of the payment.
async fn look_at(stack: &Stack, story: usize) -> Option<PaymentView> {
    let key = stack.key(story);
    stack.world.invoke(Role::Api, Box::pin(stack.pipeline.payment(&key))).await.0?.ok()
}

fn was_released(world: &World, story: usize) -> bool {
    world.with(|state| {
        state.ledger.stories[story].actions.iter().any(|action| action.verb == Verb::Release("unconfirmed"))
    })
}

fn choose(world: &World, story: usize, view: &PaymentView) -> Option<Choice> {
    let unsent = view.effects.iter().find(|it| matches!(it.state, DeliveryState::Pending | DeliveryState::Refused));
    let skip = unsent.map(|it| Verb::Skip(it.effect.data.sequence.into()));
    let Some(hold) = &view.hold else {
        // The auditor knows only of effects that reached the shop, so no other is skipped.
        let id = &unsent.filter(|it| it.failures > 1)?.effect.id;
        let has_arrived = world.with(|state| state.ledger.deliveries.iter().any(|it| it.body.contains(id)));
        return has_arrived.then_some(Choice { verb: skip?, hold: None, effect: Some(id.clone()) });
    };
    let dismisses = world.one_in(3);
    // Any release but a claim's waits for a lookup to succeed, which for a blind payment is never.
    let is_blind = world.with(|state| state.ledger.stories[story].is(Oddity::Blind));
    let verb = match hold.reason {
        HoldReason::Refused if dismisses => skip?,
        HoldReason::Refused => Verb::Retry,
        reason if dismisses || reason == HoldReason::Unreadable => Verb::Dismiss(reason.code()),
        reason if is_blind && reason != HoldReason::Unconfirmed => Verb::Dismiss(reason.code()),
        // A release cannot accept a change that no webhook spells out, so the hold has come back.
        reason if is_blind && was_released(world, story) => Verb::Dismiss(reason.code()),
        HoldReason::OrderAlreadyPaid | HoldReason::OrderMismatch if view.kind == Kind::Payment && world.one_in(3) => {
            Verb::Keep
        }
        reason => Verb::Release(reason.code()),
    };
    Some(Choice { verb, hold: Some(hold.id.clone()), effect: None })
}
