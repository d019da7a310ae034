//! A payment's ground truth. Only its history is stored, so that any earlier state is a prefix of it.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::imitations::{Names, stripe};
use crate::{Deal, Dispute, Event, Flow, Impossible, Kind, Named, Phase, Provider, Step, Truth, dates, ids};

/// A payment as its provider knows it. The public fields may be changed until the first step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Payment {
    /// Who handles it.
    pub provider: Provider,
    /// What it is for. A kind that the provider does not have allows no step.
    pub kind: Kind,
    /// The id that the provider's lookup takes. The ids of its events, charges and refunds are derived from it.
    pub id: String,
    /// The merchant's reference. Inyo states the id instead.
    pub reference: String,
    /// The amount asked for.
    pub cents: u64,
    /// An upper-case currency. [`Provider::decimals`] says how many of `cents` make one of it.
    pub currency: String,
    /// It was made in test mode, which Stripe, Mercado Pago and Adyen say.
    #[serde(default)]
    pub is_test: bool,
    /// Its chargebacks come with no id, which only Adyen imitates.
    #[serde(default)]
    pub has_nameless_chargebacks: bool,
    /// The id of the subscription that it pays, in the flows that have one.
    #[serde(default)]
    pub subscription: Option<String>,
    #[serde(default)]
    flow: Flow,
    history: Vec<(u64, Step)>,
    /// When its provider paid out. Each payout takes what has moved since the one before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) payouts_ms: Vec<u64>,
}

/// One [`Step::Refund`]. Its position in the history is its identity.
pub(crate) struct Refund {
    pub(crate) position: usize,
    pub(crate) at_ms: u64,
    pub(crate) cents: u64,
    pub(crate) failed_by: Option<usize>,
}

impl Payment {
    /// A payment in [`Phase::New`], with a random id, reference and amount.
    pub fn new(provider: Provider, kind: Kind, rng: &mut Rng) -> Payment {
        let imitation = provider.imitation();
        let id = imitation.new_id(kind, rng);
        let reference = if provider.id_is_reference() { id.clone() } else { ids::lower("order-", 12, rng) };
        let cents = if kind == Kind::CardCheck { 0 } else { rng.u64(500..=50_000) };
        Payment {
            provider,
            kind,
            id,
            reference,
            cents,
            currency: imitation.currency().to_owned(),
            is_test: false,
            has_nameless_chargebacks: false,
            subscription: None,
            flow: Flow::Plain,
            history: Vec::new(),
            payouts_ms: Vec::new(),
        }
    }

    /// A new payment that comes about in this way. `None` unless the flow is among [`Provider::flows`].
    pub fn in_flow(provider: Provider, flow: Flow, rng: &mut Rng) -> Option<Payment> {
        let mut payment = Payment::new(provider, Kind::Payment, rng);
        payment.flow = flow;
        match flow {
            Flow::EmptyCheckout => {
                payment.id = ids::mixed("cs_live_", 24, rng);
                payment.cents = 0;
            }
            Flow::BareCharge => payment.id = ids::mixed("ch_", 24, rng),
            Flow::FirstCycle | Flow::Renewal => {
                payment.subscription = Some(provider.imitation().new_subscription_id(rng));
            }
            Flow::Subscription => payment.id = provider.imitation().new_subscription_id(rng),
            _ => {}
        }
        provider.flows().contains(&flow).then_some(payment)
    }

    /// A new payment of the kind and the flow that can send this event.
    pub fn for_event(provider: Provider, named: &Named, rng: &mut Rng) -> Payment {
        let flow = provider.imitation().flow_of(named.name);
        let in_flow = (flow != Flow::Plain).then(|| Payment::in_flow(provider, flow, rng)).flatten();
        in_flow.unwrap_or_else(|| Payment::new(provider, named.kind, rng))
    }

    /// How it comes about.
    pub fn flow(&self) -> Flow {
        self.flow
    }

    /// Whether it is a subscription, and no payment.
    pub fn is_subscription(&self) -> bool {
        self.flow == Flow::Subscription
    }

    /// The other id under which its provider shows the same money.
    pub fn twin_id(&self) -> Option<String> {
        (self.flow == Flow::Order).then(|| crate::imitations::mercadopago::order_id(self))
    }

    /// Whether the id is that of its latest charge or of its Checkout session, which Stripe's API also answers for.
    pub fn has_part(&self, id: &str) -> bool {
        self.provider == Provider::Stripe && stripe::is_part_of(self, id)
    }

    /// Whether the provider could take this step now.
    pub fn allows(&self, step: Step) -> bool {
        self.would_send(step).is_some()
    }

    /// Takes a step and returns the webhooks that it causes, which may be none.
    ///
    /// History never runs backwards: a step dated before the previous one takes that one's time.
    pub fn advance(&mut self, step: Step, now_ms: u64) -> Result<Vec<Event>, Impossible> {
        let Some(names) = self.would_send(step) else {
            return Err(Impossible::Step { provider: self.provider, step, phase: self.truth().phase });
        };
        self.record(step, now_ms);
        Ok(names.iter().map(|name| Event::new(name, self.clone())).collect())
    }

    /// What has really happened so far.
    pub fn truth(&self) -> Truth {
        let mut truth = Truth { phase: Phase::New, captured_cents: 0, refunded_cents: 0, dispute: None };
        for step in self.steps() {
            match step {
                Step::Create => truth.phase = Phase::Open,
                Step::Authorize => truth.phase = Phase::Authorized,
                Step::Capture { cents } => (truth.phase, truth.captured_cents) = (Phase::Captured, cents),
                Step::Decline if self.can_be_tried_again() => {}
                Step::Decline => truth.phase = Phase::Declined,
                Step::Cancel => truth.phase = Phase::Cancelled,
                Step::Expire => truth.phase = Phase::Expired,
                Step::OpenDispute => truth.dispute = Some(Dispute::Open),
                Step::WinDispute => truth.dispute = Some(Dispute::Won),
                Step::LoseDispute => truth.dispute = Some(Dispute::Lost),
                Step::Await | Step::Refund { .. } | Step::FailRefund | Step::ChangePlan | Step::ScheduleEnd => {}
            }
        }
        truth.refunded_cents =
            self.refunds().iter().filter(|refund| refund.failed_by.is_none()).map(|refund| refund.cents).sum();
        truth
    }

    /// A subscription's plan and planned end, so far.
    pub fn deal(&self) -> Deal {
        use Provider::{Paypal, Paystack, Razorpay, Square, Stripe};
        let changes = self.steps().filter(|step| *step == Step::ChangePlan).count();
        // A second change goes back to the first plan, which a lookup that lags would show too.
        let plan = if changes.is_multiple_of(2) { "plan_basic" } else { "plan_plus" };
        Deal {
            plan: matches!(self.provider, Stripe | Paypal | Square | Razorpay | Paystack).then(|| plan.to_owned()),
            ends_on: self.time_of(|step| step == Step::ScheduleEnd).map(|_| dates::utc_date(self.period_end_ms())),
        }
    }

    /// The payment with the steps taken up to and including that time, as a lagging lookup would see it.
    pub fn as_of(&self, at_ms: u64) -> Payment {
        self.first_steps(self.history.partition_point(|&(step_ms, _)| step_ms <= at_ms))
    }

    /// The names of the events that a step would send, or `None` if it is not allowed.
    pub(crate) fn would_send(&self, step: Step) -> Option<Names> {
        let imitation = self.provider.imitation();
        if self.is_subscription() {
            return imitation.subscription_sends(self, step).filter(|_| self.suits_a_subscription(step));
        }
        let has_kind = self.kind == Kind::Payment || self.provider == Provider::Inyo;
        if has_kind && self.makes_sense(step) { imitation.sends(self, step) } else { None }
    }

    /// Every event that it has sent, oldest first.
    pub(crate) fn sent_events(&self) -> Vec<Event> {
        let of_step = |(position, step): (usize, Step)| {
            let names = self.first_steps(position).would_send(step).unwrap_or_default();
            names.iter().map(move |name| Event::new(name, self.first_steps(position + 1)))
        };
        self.steps().enumerate().flat_map(of_step).collect()
    }

    /// A PaymentIntent outlives a decline, unless its buyer has left Checkout.
    fn can_be_tried_again(&self) -> bool {
        self.provider == Provider::Stripe && !matches!(self.flow, Flow::Debit | Flow::BareCharge | Flow::Subscription)
    }

    fn suits_a_subscription(&self, step: Step) -> bool {
        if step == Step::ScheduleEnd && self.steps().any(|earlier| earlier == step) {
            return false;
        }
        matches!(
            (step, self.truth().phase),
            (Step::Create, Phase::New)
                | (Step::ACTIVATE, Phase::Open | Phase::PAST_DUE | Phase::PAUSED)
                | (Step::FALL_BEHIND | Step::PAUSE | Step::ChangePlan | Step::ScheduleEnd, Phase::ACTIVE)
                | (Step::END, Phase::Open | Phase::ACTIVE | Phase::PAST_DUE | Phase::PAUSED)
        )
    }

    /// The rules that hold at every provider. Each imitation narrows them.
    fn makes_sense(&self, step: Step) -> bool {
        let truth = self.truth();
        match step {
            Step::Create => truth.phase == Phase::New,
            Step::Await => truth.phase == Phase::Open && !self.is_waiting(),
            Step::Authorize | Step::Decline | Step::Expire => truth.phase == Phase::Open,
            Step::Capture { cents } => match truth.phase {
                Phase::Open => (cents > 0 || self.flow == Flow::EmptyCheckout) && cents == self.cents,
                Phase::Authorized => (1..=self.cents).contains(&cents),
                _ => false,
            },
            Step::Cancel => matches!(truth.phase, Phase::Open | Phase::Authorized),
            Step::Refund { cents } => (1..=truth.refundable_cents()).contains(&cents),
            Step::FailRefund => truth.refunded_cents > 0 && truth.dispute.is_none(),
            Step::OpenDispute => truth.refundable_cents() > 0,
            // Mollie shows only the chargeback, and then perhaps its reversal.
            Step::LoseDispute if self.provider == Provider::Mollie => truth.refundable_cents() > 0,
            Step::WinDispute if self.provider == Provider::Mollie => truth.dispute == Some(Dispute::Lost),
            Step::WinDispute | Step::LoseDispute => truth.dispute == Some(Dispute::Open),
            Step::ChangePlan | Step::ScheduleEnd => false,
        }
    }

    /// Appends a step that the caller knows to be allowed.
    pub(crate) fn record(&mut self, step: Step, now_ms: u64) {
        let at_ms = now_ms.max(self.updated_ms());
        self.history.push((at_ms, step));
    }

    pub(crate) fn first_steps(&self, count: usize) -> Payment {
        let mut earlier = self.clone();
        earlier.history.truncate(count);
        earlier
    }

    pub(crate) fn steps(&self) -> impl DoubleEndedIterator<Item = Step> + ExactSizeIterator {
        self.history.iter().map(|&(_, step)| step)
    }

    pub(crate) fn last_step(&self) -> Option<Step> {
        self.history.last().map(|&(_, step)| step)
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.last_step() == Some(Step::Await)
    }

    pub(crate) fn created_ms(&self) -> u64 {
        self.history.first().map_or(0, |&(at_ms, _)| at_ms)
    }

    pub(crate) fn period_end_ms(&self) -> u64 {
        self.created_ms() + dates::MONTH_MS
    }

    pub(crate) fn updated_ms(&self) -> u64 {
        self.history.last().map_or(0, |&(at_ms, _)| at_ms)
    }

    pub(crate) fn time_of(&self, wanted: impl Fn(Step) -> bool) -> Option<u64> {
        self.history.iter().find(|&&(_, step)| wanted(step)).map(|&(at_ms, _)| at_ms)
    }

    /// Every refund ever made, oldest first, failed ones included.
    pub(crate) fn refunds(&self) -> Vec<Refund> {
        let mut refunds: Vec<Refund> = Vec::new();
        for (position, &(at_ms, step)) in self.history.iter().enumerate() {
            if let Step::Refund { cents } = step {
                refunds.push(Refund { position, at_ms, cents, failed_by: None });
            } else if step == Step::FailRefund
                && let Some(standing) = refunds.iter_mut().rev().find(|refund| refund.failed_by.is_none())
            {
                standing.failed_by = Some(position);
            }
        }
        refunds
    }

    /// The refund that the last step made or failed.
    pub(crate) fn refund_of_last_step(&self) -> Option<Refund> {
        let last = self.history.len().checked_sub(1)?;
        self.refunds().into_iter().find(|refund| refund.position == last || refund.failed_by == Some(last))
    }

    /// The source of the id of something that belongs to this payment: the same on every call.
    pub(crate) fn id_source(&self, label: &str, position: usize) -> Rng {
        ids::derived(&self.id, label, position)
    }
}
