//! A subscription, its first payment for a registered order, and a renewal.

use paylatch_sandbox::{Dispute, Flow, Payment, Phase, Provider, Step};

use super::Script;
use super::life::gap_ms;
use crate::actors::merchant::{self, Price};
use crate::clock::{SECOND_MS, START_MS};
use crate::ledger::{Order, Story};

/// From the end of one bill to the start of the next. A pause or a change of plan fits in between.
const PERIOD_MS: u64 = 25 * SECOND_MS;
const LAST_TURNS_MAX: u64 = 3;
const LAST_TURN_MS: u64 = START_MS + 220 * SECOND_MS;

/// A step that a subscription takes at that time, if it is in that phase and its provider has the step.
type Turn = (u64, Phase, Step);

impl Script<'_> {
    pub(super) fn subscription(&mut self, provider: Provider) {
        let order = self.world.with(|state| state.ledger.orders.len());
        let reference = format!("order-{order}");
        let mut subscription = self.in_flow(provider, Flow::Subscription);
        subscription.reference.clone_from(&reference);

        let [first, renewal] = [Flow::FirstCycle, Flow::Renewal].map(|flow| {
            let mut cycle = self.in_flow(provider, flow);
            cycle.subscription = Some(subscription.id.clone());
            cycle.reference.clone_from(&reference);
            cycle.cents = subscription.cents;
            cycle
        });
        let price = Price { cents: subscription.cents, currency: subscription.currency.clone() };
        let (story, stories) = if Provider::DESCRIBED.contains(&provider) {
            self.live_by_its_bills(subscription, first, renewal)
        } else {
            (self.live(subscription, None), vec![self.live(first, None), self.live(renewal, None)])
        };
        // Square has no place for a reference.
        if provider == Provider::Square {
            let at_ms = self.early_or_late();
            self.simulation.start(at_ms, move |stack| merchant::bind(stack, order, story));
        }

        let entry = Order { reference, stories, ..Order::default() };
        self.world.with(|state| state.ledger.orders.push(entry));
        self.register(order, price);
    }

    /// For a provider whose list of bills is the only sign of which came first, or of one that has failed. The bills
    /// come one after the other, and the subscription follows them. Gives its story and theirs.
    fn live_by_its_bills(&mut self, subscription: Payment, first: Payment, renewal: Payment) -> (usize, Vec<usize>) {
        let (world, created_ms) = (self.world, START_MS + SECOND_MS);
        let begins_with_money = matches!(subscription.provider, Provider::Razorpay | Provider::Paystack);
        let mut turns = Vec::from_iter((!begins_with_money).then_some((created_ms + 500, Phase::Open, Step::ACTIVATE)));

        let mut bills = vec![self.live(first, None)];
        let mut outcomes = world.with(|state| outcomes_of(&state.ledger.stories[bills[0]]));
        let mut quiet_ms = outcomes.first().map_or(START_MS + 100 * SECOND_MS, |(at_ms, _)| *at_ms);
        if outcomes.first().is_some_and(|(_, is_paid)| *is_paid || !begins_with_money) {
            let at_ms = quiet_ms + world.draw(10..=PERIOD_MS / 2);
            match world.draw(0..=2) {
                0 => turns.push((at_ms, Phase::ACTIVE, Step::ChangePlan)),
                1 => turns.extend([
                    (at_ms, Phase::ACTIVE, Step::PAUSE),
                    (at_ms + world.draw(10..=PERIOD_MS / 2), Phase::PAUSED, Step::ACTIVATE),
                ]),
                _ => {}
            }
            bills.push(self.live_from(renewal, None, quiet_ms + PERIOD_MS - START_MS, None));
            let (billed_ms, later) = world.with(|state| {
                let billed_ms = state.ledger.stories[bills[1]].moments[0].at_ms;
                state.ledger.stories[bills[0]].next_bill_ms = Some(billed_ms);
                (billed_ms, outcomes_of(&state.ledger.stories[bills[1]]))
            });
            quiet_ms = later.first().map_or(billed_ms, |(at_ms, _)| *at_ms);
            outcomes.retain(|(at_ms, _)| later.is_empty() || *at_ms < quiet_ms);
            outcomes.extend(later);
        }
        for (at_ms, is_paid) in outcomes {
            if is_paid {
                turns.extend([Phase::Open, Phase::PAST_DUE].map(|phase| (at_ms, phase, Step::ACTIVATE)));
            } else {
                turns.push((at_ms, Phase::ACTIVE, Step::FALL_BEHIND));
            }
        }
        turns.extend(self.last_turns(quiet_ms));
        let steps = steps_taken(subscription.clone(), created_ms, turns);
        (self.live_through(subscription, &steps, None, None), bills)
    }

    /// What the subscriber does after the last bill.
    fn last_turns(&self, mut at_ms: u64) -> Vec<Turn> {
        let (mut turns, mut rng) = (Vec::new(), self.world.fork());
        for _ in 0..rng.u64(..=LAST_TURNS_MAX) {
            at_ms = LAST_TURN_MS.min(at_ms + gap_ms(&mut rng));
            let step = [Step::ChangePlan, Step::ScheduleEnd, Step::PAUSE, Step::END][rng.usize(..4)];
            turns.extend([Phase::ACTIVE, Phase::PAST_DUE, Phase::Open].map(|phase| (at_ms, phase, step)));
            if rng.bool() {
                at_ms = LAST_TURN_MS.min(at_ms + gap_ms(&mut rng));
                turns.push((at_ms, Phase::PAUSED, if rng.bool() { Step::ACTIVATE } else { Step::END }));
            }
        }
        turns
    }
}

/// Each time that a bill came to be paid, or unpaid. At Mollie a debit that bounces is paid first, and then charged back.
fn outcomes_of(bill: &Story) -> Vec<(u64, bool)> {
    let mut outcomes = Vec::new();
    for moment in &bill.moments {
        let has_bounced = bill.payment.provider == Provider::Mollie && moment.truth.dispute == Some(Dispute::Lost);
        match moment.truth.phase {
            Phase::Captured => outcomes.push((moment.at_ms, !has_bounced)),
            Phase::Declined | Phase::Expired => outcomes.push((moment.at_ms, false)),
            _ => {}
        }
    }
    outcomes.dedup_by_key(|(_, is_paid)| *is_paid);
    outcomes
}

fn steps_taken(mut subscription: Payment, created_ms: u64, mut turns: Vec<Turn>) -> Vec<(u64, Step)> {
    turns.push((created_ms, Phase::New, Step::Create));
    turns.sort_by_key(|(at_ms, ..)| *at_ms);
    turns.retain(|&(at_ms, phase, step)| {
        subscription.truth().phase == phase && subscription.advance(step, at_ms).is_ok()
    });
    turns.into_iter().map(|(at_ms, _, step)| (at_ms, step)).collect()
}
