//! A subscription, its first payment for a registered order, and a renewal.

use paylatch_sandbox::{Flow, Provider};

use super::Script;
use crate::actors::merchant::Price;
use crate::ledger::Order;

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
        self.live(subscription, None);
        let stories = vec![self.live(first, None), self.live(renewal, None)];

        let entry = Order { reference, stories, ..Order::default() };
        self.world.with(|state| state.ledger.orders.push(entry));
        self.register(order, price);
    }
}
