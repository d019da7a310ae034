//! One payment's life at its provider, and what becomes of the webhooks that it causes.

use fastrand::Rng;
use paylatch_sandbox::{Dispute, Event, Kind, Payment, Phase, Provider, Step};

use super::{LATE_MS_MAX, Script};
use crate::actors::merchant;
use crate::actors::provider::{self, Webhook};
use crate::clock::{SECOND_MS, START_MS};
use crate::faults::Fault;
use crate::ledger::{News, Oddity, Story};
use crate::world::seconds;

/// With the longest gaps, the last step is still taken before the faults stop.
const STEPS_MAX: usize = 8;
const GAP_MS_MAX: u64 = 25 * SECOND_MS;

impl Script<'_> {
    /// Adds the payment's story to the ledger, and gives its place there.
    pub(super) fn live(&mut self, payment: Payment, oddity: Option<Oddity>) -> usize {
        self.live_from(payment, oddity, 0, None)
    }

    /// It begins `delay_ms` later. If it has a `former` reference, the merchant corrects that at some point.
    pub(super) fn live_from(
        &mut self,
        payment: Payment,
        oddity: Option<Oddity>,
        delay_ms: u64,
        former: Option<String>,
    ) -> usize {
        let steps = draw_steps(payment.clone(), oddity, delay_ms, &mut self.world.fork());
        self.live_through(payment, &steps, oddity, former)
    }

    /// It takes these steps, each at its time.
    pub(super) fn live_through(
        &mut self,
        mut payment: Payment,
        steps: &[(u64, Step)],
        oddity: Option<Oddity>,
        former: Option<String>,
    ) -> usize {
        let world = self.world;
        payment.has_nameless_chargebacks = world.one_in(3);
        if world.strikes(Fault::Forgery) {
            self.forge(payment.clone());
        }
        let place = world.with(|state| state.ledger.stories.len());
        payment.is_test = oddity == Some(Oddity::Test);
        let mut story = Story::new(payment);
        story.oddity = oddity;
        if world.strikes(Fault::LookupStuck) {
            story.lag_ms = world.draw(30 * SECOND_MS..=200 * SECOND_MS);
        }
        let is_silent = self.news_of(story.payment.provider) == News::Lists;
        let can_garble = matches!(story.payment.provider, Provider::Asaas | Provider::Inyo);
        let is_a_payment = story.payment.kind == Kind::Payment && !story.payment.is_subscription();
        if can_garble && is_a_payment && oddity.is_none() && world.strikes(Fault::Nonsense) {
            let event = Event::unknown(story.payment.provider, &mut world.fork(), START_MS);
            self.simulation.start(self.early_or_late(), move |stack| provider::garble(stack, event, place));
        }
        let mut rng = world.fork();
        story.former_reference = former.map(|former| (former, steps[0].0 + rng.u64(..=2 * GAP_MS_MAX)));
        let reference = story.payment.reference.clone();
        for (moment, &(at_ms, step)) in steps.iter().enumerate() {
            let former = story.former_reference.clone().filter(|(_, until_ms)| at_ms < *until_ms);
            story.payment.reference = former.map_or_else(|| reference.clone(), |(former, _)| former);
            world.note(|| {
                format!("PLAN {} {} at {}: {step:?}", story.payment.provider, story.payment.id, seconds(at_ms))
            });
            for event in story.take(step, at_ms) {
                if is_silent {
                    world.count(Fault::WebhookSilence);
                    story.moments[moment].is_omitted = true;
                } else if world.strikes(Fault::WebhookOmit) {
                    story.moments[moment].is_omitted = true;
                } else if matches!(event.name.as_str(), "CHECKOUT_PAID" | "invoice.scheduled_charge_failed") {
                    // It does not name the payment.
                    self.dispatch(Webhook { event, about: None }, at_ms);
                } else {
                    self.dispatch(Webhook { event, about: Some((place, moment)) }, at_ms);
                }
            }
            if matches!(step, Step::Capture { cents } if cents > 0) && oddity.is_none() && world.one_in(8) {
                self.suspect_fraud(&mut story, at_ms + rng.u64(..=GAP_MS_MAX));
            }
            if story.has_lookup()
                && !story.is(Oddity::Imported)
                && world.one_in(if matches!(step, Step::Capture { .. }) { 3 } else { 16 })
            {
                self.simulation.start(at_ms + rng.u64(..=500), move |stack| merchant::sync(stack, place));
            }
            if world.one_in(4) {
                self.meddle(place, at_ms + rng.u64(..=120 * SECOND_MS));
            }
        }
        story.payment.reference = reference;
        if story.is(Oddity::Imported) {
            match story.captured_ms() {
                Some(at_ms) => self.simulation.start(at_ms, move |stack| merchant::import(stack, place)),
                None => story.oddity = None,
            }
        }
        world.with(|state| state.ledger.add(story))
    }

    /// An authentic webhook that is about no payment.
    pub(super) fn stray_webhook(&mut self) {
        let at_ms = START_MS + self.world.draw(0..=LATE_MS_MAX);
        let event = Event::unknown(self.provider(), &mut self.world.fork(), at_ms);
        self.dispatch(Webhook { event, about: None }, at_ms);
    }

    fn suspect_fraud(&mut self, story: &mut Story, at_ms: u64) {
        let name = match story.payment.provider {
            Provider::Stripe => "radar.early_fraud_warning.created",
            Provider::Mercadopago => "stop_delivery_op_wh",
            Provider::Adyen => "NOTIFICATION_OF_FRAUD",
            _ => return,
        };
        let event = story.payment.clone().reach(name, None, at_ms).expect("any paid payment can be suspected");
        story.suspected_ms = Some(at_ms);
        if self.news_of(story.payment.provider) != News::Lists {
            self.dispatch(Webhook { event, about: None }, at_ms);
        }
    }

    fn dispatch(&mut self, webhook: Webhook, at_ms: u64) {
        let world = self.world;
        let delay_ms_max = if world.strikes(Fault::WebhookReorder) { 120 * SECOND_MS } else { 300 };
        let sent_ms = at_ms + world.draw(1..=delay_ms_max);
        if world.strikes(Fault::WebhookRepeat) {
            let later_ms = world.draw(0..=if world.one_in(2) { 20 } else { 60 * SECOND_MS });
            let repeat = webhook.clone();
            self.simulation.start(sent_ms + later_ms, move |stack| provider::send(stack, repeat));
        }
        self.webhooks.push(webhook.clone());
        self.simulation.start(sent_ms, move |stack| provider::send(stack, webhook));
    }

    /// A forger claims that a payment was paid, whatever really becomes of it.
    fn forge(&mut self, mut twin: Payment) {
        let at_ms = START_MS + self.world.draw(0..=LATE_MS_MAX);
        let steps = [Step::Create, Step::Authorize, Step::Capture { cents: twin.cents }];
        let mut events: Vec<Event> =
            steps.into_iter().filter_map(|step| twin.advance(step, at_ms).ok()).flatten().collect();
        if let Some(event) = events.pop() {
            self.simulation.start(at_ms, move |stack| provider::forge(stack, event));
        }
    }
}

fn draw_steps(mut payment: Payment, oddity: Option<Oddity>, delay_ms: u64, rng: &mut Rng) -> Vec<(u64, Step)> {
    let mut steps = vec![(START_MS + delay_ms + rng.u64(2 * SECOND_MS..=20 * SECOND_MS), Step::Create)];
    while steps.len() < STEPS_MAX - delay_ms.div_ceil(GAP_MS_MAX) as usize {
        let (at_ms, step) = steps[steps.len() - 1];
        payment.advance(step, at_ms).expect("only steps that the provider allows are drawn");
        let Some(next) = next_step(&payment, oddity, rng) else { break };
        // PayPal's times are in whole seconds, and only they tell a refund from the money that a dispute holds.
        let least_ms = if payment.provider == Provider::Paypal && next == Step::OpenDispute { SECOND_MS } else { 0 };
        steps.push((at_ms + gap_ms(rng).max(least_ms), next));
    }
    steps
}

/// Steps close together race in the pipeline, and steps far apart each find it at rest.
pub(super) fn gap_ms(rng: &mut Rng) -> u64 {
    let gap_ms_max = if rng.bool() { SECOND_MS } else { GAP_MS_MAX };
    rng.u64(10..=gap_ms_max)
}

/// `None` ends the story.
fn next_step(payment: &Payment, oddity: Option<Oddity>, rng: &mut Rng) -> Option<Step> {
    let truth = payment.truth();
    let left_cents = truth.captured_cents - truth.refunded_cents;
    // What follows a blind payment's refund would rest on the operator's guess, which is no promise of Paylatch's.
    let rare = if oddity == Some(Oddity::Blind) { 0 } else { 1 };
    // A described provider's webhooks give no amount that a blind payment's refund could be held against.
    let refunds = if Provider::DESCRIBED.contains(&payment.provider) { rare } else { 1 };
    let setback = if payment.is_subscription() { 3 } else { 1 };
    let mut steps: Vec<(Step, u32)> = vec![
        (Step::Await, 1),
        (Step::Authorize, 4),
        (Step::Capture { cents: payment.cents }, 9),
        (Step::Capture { cents: rng.u64(1..payment.cents.max(2)) }, 4),
        (Step::Decline, setback),
        (Step::Cancel, 1),
        (Step::Expire, setback),
        (Step::Refund { cents: rng.u64(1..left_cents.max(2)) }, 3 * refunds),
        (Step::Refund { cents: left_cents }, 2 * refunds),
        (Step::FailRefund, 6 * rare),
        (Step::OpenDispute, 2 * rare),
        (Step::WinDispute, 2),
        (Step::LoseDispute, 2),
        (Step::ChangePlan, 3),
        (Step::ScheduleEnd, 2),
    ];
    steps.retain(|(step, _)| payment.allows(*step));
    let ending = if truth.phase == Phase::Captured && truth.dispute != Some(Dispute::Open) { 8 } else { 1 };
    let mut ticket = rng.u32(..steps.iter().map(|(_, weight)| weight).sum::<u32>() + ending);
    for (step, weight) in steps {
        if ticket < weight {
            return Some(step);
        }
        ticket -= weight;
    }
    None
}
