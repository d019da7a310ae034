//! What the providers, the shop and the operators saw. It is all that the auditor gets.

use std::collections::BTreeMap;

use paylatch_sandbox::{Deal, Dispute, Event, Kind, Payment, Phase, Provider, Step, Truth};
use serde_json::Value;

#[derive(Default)]
pub(crate) struct Ledger {
    pub(crate) stories: Vec<Story>,
    by_payment_id: BTreeMap<String, usize>,
    pub(crate) orders: Vec<Order>,
    pub(crate) requires_orders: bool,
    /// `effects.also` names every topic. Otherwise it names none.
    pub(crate) asks_for_more: bool,
    /// Asaas runs from a description, and not from its own code.
    pub(crate) is_described: bool,
    pub(crate) news: News,
    /// Until then the accounts are only watched.
    pub(crate) took_over_ms: Option<u64>,
    /// When the faults had stopped, and all work had ended for the first time.
    pub(crate) settled_ms: Option<u64>,
    /// In the order that they reached the shop.
    pub(crate) deliveries: Vec<Delivery>,
    pub(crate) requests: Vec<Request>,
    /// By worker.
    pub(crate) upsets: BTreeMap<u64, Upset>,
    /// Items and messages that held a secret.
    pub(crate) leaks: Vec<String>,
    /// Work that was still there when it should have ended.
    pub(crate) leftovers: Vec<String>,
}

/// How Paylatch can hear of a change at a provider that has lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum News {
    #[default]
    Webhooks,
    WebhooksAndLists,
    /// Every webhook is lost.
    Lists,
}

pub(crate) fn has_lists(provider: Provider) -> bool {
    matches!(provider, Provider::Stripe | Provider::Mercadopago | Provider::Asaas)
        || Provider::DESCRIBED.contains(&provider)
}

/// Whether its webhooks may say no more than that something has changed.
pub(crate) fn only_hints(provider: Provider) -> bool {
    matches!(provider, Provider::Mercadopago | Provider::Mollie)
}

impl Ledger {
    pub(crate) fn news_of(&self, provider: Provider) -> News {
        if has_lists(provider) { self.news } else { News::Webhooks }
    }

    pub(crate) fn add(&mut self, story: Story) -> usize {
        self.by_payment_id.insert(story.payment.id.clone(), self.stories.len());
        self.by_payment_id.extend(story.payment.twin_id().map(|id| (id, self.stories.len())));
        self.stories.push(story);
        self.stories.len() - 1
    }

    /// Whether the old handler may have dealt with some of it. Providers give their times to the second.
    pub(crate) fn straddles_the_takeover(&self, story: &Story) -> bool {
        let has_begun_by = |at_ms| story.until(at_ms).iter().any(|moment| moment.truth.phase != Phase::Open);
        let is_said_to = story.actions.iter().any(|action| action.verb == Verb::Dismiss("takeover"));
        is_said_to || self.took_over_ms.is_some_and(|at_ms| has_begun_by(at_ms + 2000))
    }

    pub(crate) fn story_of(&self, payment_id: &str) -> Option<usize> {
        self.by_payment_id.get(payment_id).copied()
    }

    pub(crate) fn upset_of(&self, worker: u64) -> Upset {
        self.upsets.get(&worker).copied().unwrap_or_default()
    }
}

/// One payment. Its whole life is written in advance, and the provider shows the part that the clock has reached.
pub(crate) struct Story {
    pub(crate) payment: Payment,
    pub(crate) moments: Vec<Moment>,
    pub(crate) oddity: Option<Oddity>,
    /// The reference that it carried at first, and until when.
    pub(crate) former_reference: Option<(String, u64)>,
    /// The provider's API shows it this much behind, for as long as the faults last.
    pub(crate) lag_ms: u64,
    /// When its subscription's next bill was made. That stands for a month later, so no lag hides what came before.
    pub(crate) next_bill_ms: Option<u64>,
    pub(crate) lookups: Vec<Lookup>,
    /// An unreadable webhook about it got a 200.
    pub(crate) has_nonsense: bool,
    /// When its provider began to suspect fraud.
    pub(crate) suspected_ms: Option<u64>,
    /// When its import was acknowledged.
    pub(crate) imported_ms: Option<u64>,
    pub(crate) first_lookup_ms: Option<u64>,
    pub(crate) binding_began_ms: Option<u64>,
    /// When a binding was acknowledged.
    pub(crate) bound_ms: Option<u64>,
    /// A sync confirmed the payment, by a lookup that showed at least this time.
    pub(crate) synced_ms: Option<u64>,
    pub(crate) actions: Vec<Action>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Oddity {
    /// The provider's API never finds it, so only an operator can confirm it.
    Blind,
    /// The provider's API shows it under another account than the settings name.
    Foreign,
    /// It is a test, and the settings say `live`.
    Test,
    /// The shop fulfilled it before Paylatch, and imports it before its webhooks are let through.
    Imported,
}

/// One answer of the provider's API.
pub(crate) struct Lookup {
    pub(crate) worker: u64,
    /// It showed the steps up to this time.
    pub(crate) shown_ms: u64,
    /// It left out a step that had been taken.
    pub(crate) is_stale: bool,
}

pub(crate) struct Moment {
    pub(crate) at_ms: u64,
    pub(crate) step: Step,
    /// Just after the step.
    pub(crate) truth: Truth,
    pub(crate) deal: Deal,
    /// One of its webhooks got a 200.
    pub(crate) is_announced: bool,
    /// One of its webhooks was never sent.
    pub(crate) is_omitted: bool,
}

impl Story {
    pub(crate) fn new(payment: Payment) -> Self {
        Self {
            payment,
            moments: Vec::new(),
            oddity: None,
            former_reference: None,
            lag_ms: 0,
            next_bill_ms: None,
            lookups: Vec::new(),
            has_nonsense: false,
            suspected_ms: None,
            imported_ms: None,
            first_lookup_ms: None,
            binding_began_ms: None,
            bound_ms: None,
            synced_ms: None,
            actions: Vec::new(),
        }
    }

    /// Adds a step, and gives its webhooks.
    pub(crate) fn take(&mut self, step: Step, at_ms: u64) -> Vec<Event> {
        let events = self.payment.advance(step, at_ms).expect("scripts take only steps that the provider allows");
        let (truth, deal) = (self.payment.truth(), self.payment.deal());
        self.moments.push(Moment { at_ms, step, truth, deal, is_announced: false, is_omitted: false });
        events
    }

    /// The time up to which an answer shows it, if that answer lags by this much of its own.
    pub(crate) fn shown_ms(&self, now_ms: u64, lag_ms: u64, is_stormy: bool) -> u64 {
        let lagging_ms = now_ms - lag_ms.max(if is_stormy { self.lag_ms } else { 0 });
        let next_bill_ms = self.next_bill_ms.filter(|at_ms| *at_ms <= now_ms);
        // Where a lost dispute also shows as a refund, only the days that it takes tell the two apart. No lag is that long.
        let has_lost = matches!(self.payment.provider, Provider::Paypal | Provider::Paystack | Provider::Woovi)
            && self.truth_at(now_ms).dispute == Some(Dispute::Lost);
        let opened_ms = self.moments.iter().find(|it| has_lost && it.step == Step::OpenDispute).map(|it| it.at_ms);
        lagging_ms.max(next_bill_ms.max(opened_ms).unwrap_or(0))
    }

    /// As the provider showed it then.
    pub(crate) fn shown_at(&self, at_ms: u64) -> Payment {
        let mut payment = self.payment.as_of(at_ms);
        if let Some((former, _)) = self.former_reference.as_ref().filter(|(_, until_ms)| at_ms < *until_ms) {
            payment.reference.clone_from(former);
        }
        payment
    }

    pub(crate) fn is(&self, oddity: Oddity) -> bool {
        self.oddity == Some(oddity)
    }

    pub(crate) fn has_lagged(&self) -> bool {
        self.lookups.iter().any(|lookup| lookup.is_stale)
    }

    pub(crate) fn until(&self, at_ms: u64) -> &[Moment] {
        &self.moments[..self.moments.partition_point(|moment| moment.at_ms <= at_ms)]
    }

    pub(crate) fn truth_at(&self, at_ms: u64) -> Truth {
        let unborn = Truth { phase: Phase::New, captured_cents: 0, refunded_cents: 0, dispute: None };
        self.until(at_ms).last().map_or(unborn, |moment| moment.truth)
    }

    pub(crate) fn captured_ms(&self) -> Option<u64> {
        self.moments.iter().find(|moment| moment.truth.phase == Phase::Captured).map(|moment| moment.at_ms)
    }

    /// Refunds that failed later count too: the news of a failure can come after that of the next refund.
    pub(crate) fn ever_refunded_cents(&self, at_ms: u64) -> u64 {
        let refund = |moment: &Moment| if let Step::Refund { cents } = moment.step { cents } else { 0 };
        self.until(at_ms).iter().map(refund).sum()
    }

    pub(crate) fn was_wholly_refunded(&self, at_ms: u64) -> bool {
        (1..=self.ever_refunded_cents(at_ms)).contains(&self.truth_at(at_ms).captured_cents)
    }

    /// Whether the settings have this payment confirmed by a lookup.
    pub(crate) fn has_lookup(&self) -> bool {
        self.payment.provider.has_lookup() && self.payment.kind == Kind::Payment
    }

    pub(crate) fn actions_until(&self, at_ms: u64) -> impl Iterator<Item = &Action> {
        self.actions.iter().filter(move |action| action.at_ms <= at_ms)
    }
}

/// What an operator asked for, whether or not an answer came.
pub(crate) struct Action {
    pub(crate) at_ms: u64,
    pub(crate) worker: u64,
    pub(crate) verb: Verb,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Retry,
    Redeliver,
    Erase,
    /// Of a hold with this reason.
    Release(&'static str),
    /// A release that keeps the money, and fulfils nothing.
    Keep,
    Dismiss(&'static str),
    /// Of the effect with this sequence number, by `skip` or by dismissing its refusal.
    Skip(u64),
}

#[derive(Default)]
pub(crate) struct Order {
    pub(crate) reference: String,
    pub(crate) stories: Vec<usize>,
    pub(crate) is_split: bool,
    /// It is registered as one that takes shares, and not split by its bindings.
    pub(crate) is_partial: bool,
    /// What the API said in the end, in the shape of an effect's `order`.
    pub(crate) last_read: Value,
    /// Oldest first, without those that were rejected.
    pub(crate) registrations: Vec<Registration>,
}

pub(crate) struct Registration {
    pub(crate) cents: u64,
    pub(crate) currency: String,
    pub(crate) began_ms: u64,
    pub(crate) acknowledged_ms: u64,
    /// The order, as the API gave it back.
    pub(crate) answer: serde_json::Value,
}

/// An effect that reached the shop.
#[derive(Clone)]
pub(crate) struct Delivery {
    pub(crate) at_ms: u64,
    pub(crate) worker: u64,
    pub(crate) body: String,
    pub(crate) reply: Reply,
}

/// What the sender heard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    /// At this time.
    Acknowledged(u64),
    Refused,
    /// A failure, or nothing.
    Unknown,
}

/// A request to a receiver.
pub(crate) struct Request {
    pub(crate) is_forged: bool,
    /// `None` if the receiver died.
    pub(crate) status: Option<u16>,
    /// To the table, the queue or a provider.
    pub(crate) calls: u32,
}

/// What may have kept a worker from recording its work.
#[derive(Clone, Copy, Default)]
pub(crate) struct Upset {
    /// Crashes, stalls, and calls to the table that failed or were repeated.
    pub(crate) times: usize,
    pub(crate) has_stalled: bool,
}
