//! The harness: one stack, its providers and its shop, with nothing happening until a test says so.

pub(crate) mod fixtures;
mod observe;
mod outside;
mod providers;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use futures::FutureExt;
use futures::executor::block_on;
use futures::future::join;
use paylatch_core::ports::Ports;
use paylatch_core::{Answer, Incoming, MemoryStore, Operator, PaymentKey, Pipeline, Receiver, Terms, Timestamp};
use paylatch_sandbox::{Payment, Provider};
use serde_json::Value;

pub(crate) use observe::{NOTHING, cents};
pub(crate) use outside::{Calls, PutFault, Reply, Shop};
use outside::{Outside, State, yield_once};
pub(crate) use providers::{CAPTURE, DISPUTING, LOOKED_UP, REFUNDING, lookup_path};

pub(crate) type Request = http::Request<Vec<u8>>;

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const DAY: Duration = Duration::from_secs(86_400);

/// No request leaves the process.
pub(crate) const BASE_URL: &str = "https://sandbox.test";
const INVOCATION: Duration = Duration::from_secs(30);
const BATCH: usize = 10;

pub(crate) struct World {
    pub(crate) pipeline: Pipeline,
    receivers: BTreeMap<String, Receiver>,
    outside: Arc<Outside>,
    rng: RefCell<Rng>,
    next_sweep: Cell<Timestamp>,
}

pub(crate) fn key(payment: &Payment) -> PaymentKey {
    key_of(payment.provider, &payment.id)
}

pub(crate) fn key_of(provider: Provider, id: &str) -> PaymentKey {
    PaymentKey::new(provider.name(), id.parse().unwrap())
}

pub(crate) fn terms(amount: &str, currency: &str) -> Terms {
    Terms::new(amount.parse().unwrap(), currency.parse().unwrap()).unwrap()
}

pub(crate) fn operator() -> Operator {
    Operator::new("Marta", "checked with the bank")
}

impl World {
    /// With the sandbox's settings, and the defaults for all else.
    pub(crate) fn new() -> Self {
        let outside = Arc::new(Outside::default());
        let start: Timestamp = "2026-09-07T12:05:00Z".parse().unwrap();
        outside.state().now = start;
        let ports = Ports::new(outside.clone(), outside.clone(), outside.clone(), outside.clone(), outside.clone());
        let mut receivers = BTreeMap::new();
        for &provider in paylatch_providers::ALL {
            receivers
                .insert(provider.name().to_owned(), Receiver::new(ports.clone(), provider).with_http(outside.clone()));
        }
        let world = Self {
            pipeline: Pipeline::new(ports, outside.clone(), paylatch_providers::ALL),
            receivers,
            outside,
            rng: RefCell::new(Rng::with_seed(1)),
            next_sweep: Cell::new(start + MINUTE),
        };
        world.reset_settings();
        world
    }

    /// With HibouPay's optional lookup too, so that all of [`LOOKED_UP`] have one.
    pub(crate) fn with_every_lookup() -> Self {
        let world = Self::new();
        world.set_up_hiboupay_lookup();
        world
    }

    /// With declines, subscriptions and warnings left out.
    pub(crate) fn with_only_money() -> Self {
        let world = Self::new();
        world.set("effects", serde_json::json!({ "also": [] }));
        world
    }

    pub(crate) fn set_up_hiboupay_lookup(&self) {
        self.set("hiboupay.reconcile", paylatch_sandbox::hiboupay_lookup(BASE_URL));
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.outside.state()
    }

    /// The table itself, with no counting and no faults.
    pub(crate) fn table(&self) -> &MemoryStore {
        &self.outside.table
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.state().now
    }

    pub(crate) fn reset_settings(&self) {
        let sections = paylatch_sandbox::sections(BASE_URL).into_iter();
        self.state().sections = sections.map(|(name, section)| (name, section.to_string())).collect();
    }

    /// Sets these keys of a section, and keeps its others.
    pub(crate) fn set(&self, section: &str, keys: Value) {
        let mut state = self.state();
        let json = state.sections.entry(section.to_owned()).or_default();
        *json = fixtures::patched(json, &keys.to_string());
    }

    /// The old handler stops now.
    pub(crate) fn take_over(&self, provider: Provider) {
        self.set(&format!("{provider}.reconcile"), serde_json::json!({ "took_over_at": self.now().to_string() }));
    }

    pub(crate) fn unset(&self, section: &str) {
        self.state().sections.remove(section);
    }

    /// What the shop does with each effect from now on. The last step repeats.
    pub(crate) fn shop(&self, script: impl IntoIterator<Item = Shop>) {
        self.state().shop = script.into_iter().collect();
    }

    pub(crate) fn register(&self, reference: &str, amount: &str, currency: &str) {
        block_on(self.pipeline.register(&reference.parse().unwrap(), &terms(amount, currency), false)).unwrap();
        self.settle();
    }

    pub(crate) fn retry(&self, payment: &Payment) {
        block_on(self.pipeline.retry(&key(payment), &operator())).unwrap();
        self.settle();
    }

    pub(crate) fn release(&self, payment: &Payment) {
        block_on(self.pipeline.release(&key(payment), &operator())).unwrap();
        self.settle();
    }

    pub(crate) fn dismiss(&self, payment: &Payment) {
        block_on(self.pipeline.dismiss(&key(payment), &operator())).unwrap();
        self.settle();
    }

    pub(crate) fn undismiss(&self, payment: &Payment) {
        block_on(self.pipeline.undismiss(&key(payment), &operator())).unwrap();
        self.settle();
    }

    pub(crate) async fn receive(&self, request: &Request, received_at: Timestamp) -> Answer {
        let mut incoming = Incoming::new(request.headers().clone(), request.body().clone(), received_at);
        incoming.query = request.uri().query().unwrap_or_default().to_owned();
        let mut segments = request.uri().path().split('/').skip(2);
        let receiver = &self.receivers[segments.next().unwrap()];
        receiver.receive(segments.next(), request.method(), &incoming).await
    }

    /// The receiver's status. The consumer does not run.
    pub(crate) fn post(&self, request: &Request) -> u16 {
        block_on(self.receive(request, self.now())).status
    }

    /// Posts a request that has to be accepted, and lets the consumer run.
    #[track_caller]
    pub(crate) fn accept(&self, request: &Request) {
        assert_eq!(self.post(request), 200, "{}", request.uri().path());
        self.settle();
    }

    /// Takes the next messages whose delay is over.
    pub(crate) fn take_batch(&self) -> Vec<String> {
        let (now, mut state) = (self.now(), self.state());
        state.queue.extract_if(.., |(at, _)| *at <= now).take(BATCH).map(|(_, body)| body).collect()
    }

    pub(crate) fn purge_queue(&self) {
        self.state().queue.clear();
    }

    /// One invocation of the consumer. Gives the indexes of the messages that it gave back.
    pub(crate) async fn consume(&self, batch: &[String]) -> Vec<usize> {
        let bodies: Vec<&str> = batch.iter().map(String::as_str).collect();
        let failed = self.pipeline.consume(&bodies, &*self.outside, self.now() + INVOCATION).await;
        self.state().given_back.extend(failed.iter().map(|&index| batch[index].clone()));
        failed
    }

    /// Consumes whatever can be received now.
    pub(crate) fn settle(&self) {
        for _ in 0..1000 {
            let batch = self.take_batch();
            if batch.is_empty() {
                return;
            }
            block_on(self.consume(&batch));
        }
        panic!("the queue never empties");
    }

    /// The references that the shop was told to fulfil, in order.
    pub(crate) fn fulfilled(&self) -> Vec<String> {
        let mut ids = std::collections::BTreeSet::new();
        let is_new_order = |effect: &Value| effect["data"]["fulfil"] == true && ids.insert(effect["id"].to_string());
        let fulfilling = self.effects().into_iter().filter(is_new_order);
        fulfilling.map(|effect| effect["data"]["reference"].as_str().unwrap().to_owned()).collect()
    }

    /// Lets the sweeper index the table, and skips the wait if there is something to write.
    pub(crate) fn reindex(&self) {
        for _ in 0..2 {
            block_on(self.pipeline.reindex(self.now() + INVOCATION)).unwrap();
            if block_on(self.pipeline.is_indexed()).unwrap() {
                return;
            }
            self.skip(10 * MINUTE);
        }
        panic!("the table is never indexed");
    }

    /// One invocation of the sweeper. Gives the number of messages that it sent.
    pub(crate) fn sweep(&self) -> usize {
        self.next_sweep.set(self.now() + MINUTE);
        block_on(self.pipeline.sweep(&[], self.now() + INVOCATION)).unwrap()
    }

    /// Lets time pass, with the consumer running, and the sweeper each minute.
    pub(crate) fn run_for(&self, duration: Duration) {
        let end = self.now() + duration;
        loop {
            self.settle();
            if self.now() >= self.next_sweep.get() {
                self.sweep();
                continue;
            }
            let mut state = self.state();
            let next = state.queue.iter().map(|(at, _)| *at).fold(self.next_sweep.get(), Ord::min);
            state.now = state.now.max(next.min(end));
            if next > end {
                return;
            }
        }
    }

    /// Lets time pass with nothing running.
    pub(crate) fn skip(&self, duration: Duration) {
        let later = self.now() + duration;
        self.state().now = later;
    }

    /// Goes past the default `hold_after`, and does what is due then.
    pub(crate) fn outwait(&self) {
        self.skip(3 * DAY);
        self.run_for(2 * MINUTE);
    }

    /// Runs two workers at once, taking turns at every call, after the first has had some turns alone.
    pub(crate) fn race<A: Future, B: Future>(&self, head_start: usize, one: A, other: B) -> (A::Output, B::Output) {
        let late = async {
            for _ in 0..head_start {
                yield_once().await;
            }
            other.await
        };
        self.state().interleaves = true;
        let outcomes = block_on(join(one, late));
        self.state().interleaves = false;
        outcomes
    }

    /// Kills a worker after that many turns, each of which ends just before a call or just after a write. Gives
    /// whether it had finished.
    pub(crate) fn survives(&self, turns: usize, work: impl Future) -> bool {
        let mut work = pin!(work);
        self.state().interleaves = true;
        let has_finished = (0..turns).any(|_| work.as_mut().now_or_never().is_some());
        self.state().interleaves = false;
        has_finished
    }
}
