//! Plays a story's beats against the local stack.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use futures::future::try_join_all;
use http::StatusCode;
use paylatch_core::ports::Host;
use paylatch_core::{Operator, PaymentKey, Pipeline, Terms};
use paylatch_runtime::SystemHost;
use paylatch_sandbox::{Event, Flow, Kind, Payment, Provider};

use super::shop::{PRICE_CENTS, Shop};
use crate::local::{Booked, Remote, wrong_secret};

pub(super) enum Beat {
    Send(&'static str),
    /// Five deliveries at once.
    Repeat(&'static str),
    /// The payment moves on, and no webhook comes.
    Lose(&'static str),
    /// The payment does not move, and the webhook has the wrong signature.
    Forge(&'static str),
    /// The payment does not move, and an authentic webhook states this event and these cents.
    Claim(&'static str, u64),
    Refund(&'static str, u64),
    Register(&'static str),
    NewPayment,
    /// The next beats are about a new payment in this flow, which pays the story's subscription if it has one.
    Begin(Flow),
    /// An event of the story's subscription.
    Subscription(&'static str),
    ShopFails(u8),
    /// Waits until the shop has this many effects.
    Told(usize),
    Release,
}

pub(super) struct Stage<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) shop: &'a Shop,
    pub(super) providers: Remote<'a>,
}

impl Stage<'_> {
    /// Gives the order's payments as their provider holds them at the end.
    pub(super) async fn play(&self, provider: Provider, beats: &[Beat], reference: &str) -> Result<Vec<Payment>> {
        let new_payment = |id: Option<&str>, cents| {
            let mut payment = Payment::new(provider, Kind::Payment, &mut Rng::new());
            (payment.reference, payment.cents) = (reference.to_owned(), cents);
            if let Some(id) = id.or((provider == Provider::Inyo).then_some(reference)) {
                payment.id = id.to_owned();
            }
            payment
        };
        let (mut payment, mut payments) = (new_payment(None, PRICE_CENTS), Vec::new());
        let mut subscription = in_flow(provider, Flow::Subscription, reference);
        for beat in beats {
            match *beat {
                Beat::Send(event) => self.happen(&mut payment, event, None, 1).await?,
                Beat::Repeat(event) => self.happen(&mut payment, event, None, 5).await?,
                Beat::Lose(event) => self.happen(&mut payment, event, None, 0).await?,
                Beat::Refund(event, cents) => self.happen(&mut payment, event, Some(cents), 1).await?,
                Beat::Forge(event) => {
                    let event = payment.clone().reach(event, None, now())?;
                    self.post(&event, &wrong_secret(provider.secret()), StatusCode::UNAUTHORIZED).await?;
                }
                Beat::Claim(event, cents) => {
                    let event = new_payment(Some(&payment.id), cents).reach(event, None, now() - 60_000)?;
                    self.post(&event, provider.secret(), StatusCode::OK).await?;
                }
                Beat::Register(amount) => {
                    let terms = Terms::new(amount.parse()?, payment.currency.parse()?)?;
                    self.pipeline.register(&reference.parse()?, &terms, false).await?;
                }
                Beat::NewPayment => payments.push(std::mem::replace(&mut payment, new_payment(None, PRICE_CENTS))),
                Beat::Begin(flow) => {
                    let mut next = in_flow(provider, flow, reference).context("the provider has no such flow")?;
                    next.subscription = next.subscription.and(subscription.as_ref().map(|it| it.id.clone()));
                    payments.push(std::mem::replace(&mut payment, next));
                }
                Beat::Subscription(event) => {
                    let subscription = subscription.as_mut().context("the provider has no subscriptions")?;
                    self.happen(subscription, event, None, 1).await?;
                }
                Beat::ShopFails(times) => self.shop.fail_next(reference, times),
                Beat::Told(effects) => self.shop.wait_for(reference, effects).await,
                Beat::Release => {
                    let key = PaymentKey::new(provider.name(), payment.id.parse()?);
                    self.pipeline.release(&key, &Operator::new("demo", "the buyer pays the rest in cash")).await?;
                }
            }
        }
        payments.push(payment);
        Ok(payments)
    }

    async fn happen(&self, payment: &mut Payment, event: &str, refund_cents: Option<u64>, posts: usize) -> Result<()> {
        let event = payment.reach(event, refund_cents, now())?;
        self.providers.store(&Booked::Imitated(payment.clone())).await?;
        try_join_all((0..posts).map(|_| self.post(&event, payment.provider.secret(), StatusCode::OK))).await.map(drop)
    }

    async fn post(&self, event: &Event, secret: &str, expected: StatusCode) -> Result<()> {
        let status = self.providers.post(event.provider.name(), event.request(secret, now(), &mut Rng::new())?).await?;
        ensure!(status == expected, "{} got HTTP {status}, not {expected}", event.name);
        Ok(())
    }
}

fn in_flow(provider: Provider, flow: Flow, reference: &str) -> Option<Payment> {
    let mut payment = Payment::in_flow(provider, flow, &mut Rng::new())?;
    payment.reference = reference.to_owned();
    payment.cents = PRICE_CENTS;
    Some(payment)
}

fn now() -> u64 {
    SystemHost.now().millis()
}
