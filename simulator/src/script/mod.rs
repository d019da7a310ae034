//! Draws what one seed is about: orders, the payments for them, and when everybody calls.

mod life;
mod subscription;

use paylatch_sandbox::{Flow, Kind, Payment, Provider};

use crate::actors::merchant::{self, Price};
use crate::actors::operator;
use crate::actors::provider::Webhook;
use crate::clock::{SECOND_MS, START_MS};
use crate::ledger::{News, Oddity, Order, Verb, only_hints};
use crate::simulation::Simulation;
use crate::world::World;

/// Before any payment is created.
const EARLY_MS_MAX: u64 = SECOND_MS;
const REPAYMENT_MS: u64 = 40 * SECOND_MS;
const LATE_MS_MAX: u64 = 100 * SECOND_MS;

pub(crate) struct Script<'a> {
    world: &'a World,
    simulation: &'a mut Simulation,
    providers: &'a [Provider],
    /// Those that are sent at least once.
    webhooks: Vec<Webhook>,
}

impl<'a> Script<'a> {
    /// Starts the tasks for `payments` payments, or one more, and gives the webhooks that will be sent.
    pub(crate) fn write(
        world: &'a World,
        simulation: &'a mut Simulation,
        providers: &'a [Provider],
        payments: usize,
    ) -> Vec<Webhook> {
        let mut script = Self { world, simulation, providers, webhooks: Vec::new() };
        let is_watched = world.with(|state| state.ledger.took_over_ms.is_some());
        while world.with(|state| state.ledger.stories.len()) < payments {
            let provider = script.provider();
            if provider == Provider::Inyo && world.one_in(3) {
                let kind = if world.one_in(2) { Kind::Payout } else { Kind::CardCheck };
                script.live(Payment::new(provider, kind, &mut world.fork()), None);
            } else if script.news_of(provider) == News::Webhooks && !is_watched && world.one_in(12) {
                // With a takeover, what the old handler fulfilled was paid before it, and needs no import.
                script.live(script.purchase(provider), Some(Oddity::Imported));
            } else if world.flows_of(provider).contains(&Flow::Subscription) && world.one_in(4) {
                script.subscription(provider);
            } else if world.flows_of(provider).contains(&Flow::EmptyCheckout) && world.one_in(10) {
                script.live(script.in_flow(provider, Flow::EmptyCheckout), None);
            } else {
                script.order(provider);
            }
        }
        if world.one_in(8) {
            script.stray_webhook();
        }
        script.webhooks
    }

    /// An order with one payment, two that race for it, or two that share it. A buyer may pay again later.
    fn order(&mut self, provider: Provider) {
        let world = self.world;
        let mut payments = vec![self.purchase(provider)];
        if world.one_in(3) {
            payments.push(self.purchase(self.provider()));
        }
        // HibouPay states no amount, so its shares could not be added up.
        let can_split = payments.len() > 1 && payments.iter().all(|payment| payment.provider != Provider::Hiboupay);
        let is_split = can_split && world.one_in(2);
        let is_partial = is_split && world.one_in(2);
        if let [first, second] = payments.as_mut_slice() {
            let takes_only_reais = matches!(second.provider, Provider::Asaas | Provider::Woovi);
            first.currency = "BRL".to_owned();
            second.currency = if !takes_only_reais && world.one_in(5) { "EUR" } else { "BRL" }.to_owned();
            if !is_split {
                second.cents = first.cents;
            }
        }
        let cents = if is_split { payments.iter().map(|payment| payment.cents).sum() } else { payments[0].cents };
        let price = Price { cents, currency: payments[0].currency.clone() };

        let order = world.with(|state| state.ledger.orders.len());
        let reference = format!("order-{order}");
        let repayment = payments.last().filter(|_| world.one_in(4)).map(|last| {
            let mut again = self.purchase(last.provider);
            (again.cents, again.currency) = (last.cents, last.currency.clone());
            (again, REPAYMENT_MS)
        });
        let mut stories = Vec::new();
        for (mut payment, delay_ms) in payments.into_iter().map(|payment| (payment, 0)).chain(repayment) {
            // Where the reference is the payment's id, only one payment can have it.
            let is_the_id = payment.provider.id_is_reference();
            let binds = (is_split && !is_partial) || (is_the_id && !stories.is_empty()) || world.one_in(4);
            if !binds {
                payment.reference.clone_from(&reference);
                if is_the_id {
                    payment.id.clone_from(&reference);
                }
            }
            let oddity = self.oddity(payment.provider);
            // Only these let a merchant edit a payment's reference.
            let can_move =
                matches!(payment.provider, Provider::Stripe | Provider::Asaas) && payment.flow() == Flow::Plain;
            let former = (can_move && !binds && order > 0 && world.one_in(3)).then(|| format!("order-{}", order - 1));
            let story = self.live_from(payment, oddity, delay_ms, former);
            if binds {
                let at_ms = self.early_or_late();
                self.simulation.start(at_ms, move |stack| merchant::bind(stack, order, story));
            }
            stories.push(story);
        }
        let entry = Order { reference, stories, is_split, is_partial, ..Order::default() };
        world.with(|state| state.ledger.orders.push(entry));
        self.register(order, price);
    }

    /// A payment for goods, in any of the ways that its provider has.
    fn purchase(&self, provider: Provider) -> Payment {
        let ways = [Flow::Plain, Flow::Checkout, Flow::Debit, Flow::BareCharge, Flow::Order];
        let flows: Vec<Flow> = ways.into_iter().filter(|flow| self.world.flows_of(provider).contains(flow)).collect();
        self.in_flow(provider, flows[self.world.with(|state| state.rng.usize(..flows.len()))])
    }

    fn in_flow(&self, provider: Provider, flow: Flow) -> Payment {
        Payment::in_flow(provider, flow, &mut self.world.fork()).expect("scripts use only a provider's own flows")
    }

    fn oddity(&self, provider: Provider) -> Option<Oddity> {
        match (self.world.draw(0..=15), provider) {
            // A webhook that claims nothing leaves an operator nothing to release.
            (0, _) if provider.has_lookup() && !only_hints(provider) => Some(Oddity::Blind),
            (1 | 2, Provider::Yoobank) => Some(Oddity::Foreign),
            (1, Provider::Stripe | Provider::Mercadopago | Provider::Adyen | Provider::Mollie | Provider::Paystack) => {
                Some(Oddity::Test)
            }
            _ => None,
        }
    }

    fn register(&mut self, order: usize, right: Price) {
        let off_cents = self.world.draw(1..=400);
        let wrong = match self.world.draw(0..=3) {
            0 => Price { cents: right.cents, currency: "GBP".to_owned() },
            1 => Price { cents: right.cents - off_cents, currency: right.currency.clone() },
            _ => Price { cents: right.cents + off_cents, currency: right.currency.clone() },
        };
        let prices = match self.world.draw(0..=7) {
            0 => return,
            1 => vec![wrong],
            2 => vec![wrong, right],
            _ => vec![right],
        };
        let at_ms = self.early_or_late();
        self.simulation.start(at_ms, move |stack| merchant::register(stack, order, prices));
    }

    /// An operator at work while the faults last.
    fn meddle(&mut self, story: usize, at_ms: u64) {
        let verb = match self.world.draw(0..=7) {
            0 => Verb::Retry,
            1 => Verb::Redeliver,
            2 => Verb::Erase,
            _ => return self.simulation.start(at_ms, move |stack| operator::attend(stack, story)),
        };
        self.simulation.start(at_ms, move |stack| operator::act(stack, story, verb));
    }

    fn news_of(&self, provider: Provider) -> News {
        self.world.with(|state| state.ledger.news_of(provider))
    }

    fn provider(&self) -> Provider {
        self.providers[self.world.with(|state| state.rng.usize(..self.providers.len()))]
    }

    fn early_or_late(&self) -> u64 {
        START_MS + self.world.draw(0..=if self.world.one_in(3) { LATE_MS_MAX } else { EARLY_MS_MAX })
    }
}
