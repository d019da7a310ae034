//! Everything outside Paylatch, as one value that implements all of its ports.
//!
//! The ports must be `Sync`, so the state is behind a mutex that one thread takes. It is reached only through
//! closures, which keeps a guard from living across an `await`.

mod lookups;
mod queue;
mod shop;
mod store;
mod worker;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use fastrand::Rng;
use paylatch_core::ports::{Host, Monitor, Sections, Signal, Unavailable};
use paylatch_core::{MemoryStore, PaymentKey, Timestamp};
use paylatch_sandbox::{Flow, Provider};
use serde_json::Value;

pub(crate) use queue::Queued;
pub(crate) use store::{Work, is_polled_for_good};
pub(crate) use worker::{Role, Worker};

use crate::audit::holds_a_secret;
use crate::clock::{Clock, START_MS};
use crate::faults::{Fault, Faults};
use crate::ledger::Ledger;
use crate::lock;

/// No request leaves the process, and this name could not resolve if one did.
const BASE_URL: &str = "https://providers.invalid";

/// What a simulation fixes before it begins.
pub(crate) struct Conditions {
    pub(crate) sections: BTreeMap<String, Value>,
    /// Faults are drawn until this time.
    pub(crate) calm_ms: u64,
    pub(crate) provider_down_ms: Range<u64>,
    pub(crate) shop_down_ms: Range<u64>,
    /// Every answer of a provider's API takes five seconds, even when the faults have stopped.
    pub(crate) is_provider_slow: bool,
    /// While the faults last, the providers' APIs answer 429 to any more than this.
    pub(crate) calls_per_second: Option<u64>,
    /// What strikes one provider's payments, and until when.
    pub(crate) trouble: Option<(Provider, Trouble, u64)>,
    /// A run that measures load. Its batches never mix the sweeper's work with other work, so that each lookup can be
    /// put down to one of them, and it saves the time of searching items for secrets.
    pub(crate) is_measured: bool,
    pub(crate) is_traced: bool,
    /// Asaas is `described.toml`, which covers its plain charges.
    pub(crate) is_described: bool,
}

/// An outage that strikes the payments of one provider, and no others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// Its API never answers.
    ProviderHangs,
    /// Its API takes five seconds for each call.
    ProviderIsSlow,
    /// The shop never answers their effects.
    ShopHangs,
    /// Its API answers 429, and does not say for how long.
    RateLimit,
}

impl Conditions {
    /// The sandbox's settings, with nothing going wrong.
    pub(crate) fn fair() -> Self {
        let described =
            Provider::DESCRIBED.into_iter().flat_map(|it| paylatch_sandbox::described_sections(it, BASE_URL));
        Self {
            sections: paylatch_sandbox::sections(BASE_URL).into_iter().chain(described).collect(),
            calm_ms: START_MS,
            provider_down_ms: 0..0,
            shop_down_ms: 0..0,
            is_provider_slow: false,
            calls_per_second: None,
            trouble: None,
            is_measured: false,
            is_traced: false,
            is_described: false,
        }
    }
}

pub(crate) struct World {
    pub(crate) clock: Clock,
    pub(crate) table: MemoryStore,
    conditions: Conditions,
    sections: BTreeMap<String, Arc<str>>,
    state: Mutex<State>,
}

pub(crate) struct State {
    pub(crate) rng: Rng,
    pub(crate) faults: Faults,
    pub(crate) ledger: Ledger,
    pub(crate) meter: Meter,
    pub(crate) trace: Vec<String>,
    /// The one that is being polled.
    worker: Worker,
    workers: u64,
    /// To the providers' APIs, by second.
    calls: BTreeMap<u64, u64>,
    backlog: queue::Backlog,
    indexes: store::Indexes,
    shop: shop::Shop,
}

/// The load that Paylatch puts on its surroundings.
#[derive(Default)]
pub(crate) struct Meter {
    pub(crate) store_calls: u64,
    /// Items and index entries.
    pub(crate) items_read: u64,
    pub(crate) messages: u64,
    pub(crate) list_calls: u64,
    /// By minute, for work that the sweeper queued.
    pub(crate) swept_lookups: BTreeMap<u64, u64>,
    /// By minute, for everything else.
    pub(crate) prompt_lookups: BTreeMap<u64, u64>,
}

impl World {
    pub(crate) fn new(conditions: Conditions, faults: Faults, rng: Rng) -> Arc<Self> {
        let sections = conditions.sections.iter().map(|(name, json)| (name.clone(), Arc::from(json.to_string())));
        let sections = sections.collect();
        let state = State {
            rng,
            faults,
            ledger: Ledger::default(),
            meter: Meter::default(),
            trace: Vec::new(),
            worker: Worker::default(),
            workers: 0,
            calls: BTreeMap::new(),
            backlog: queue::Backlog::default(),
            indexes: store::Indexes::default(),
            shop: shop::Shop::default(),
        };
        let table = MemoryStore::default();
        Arc::new(Self { clock: Clock::new(), table, conditions, sections, state: Mutex::new(state) })
    }

    /// `visit` must not call the world again.
    pub(crate) fn with<T>(&self, visit: impl FnOnce(&mut State) -> T) -> T {
        visit(&mut lock(&self.state))
    }

    pub(crate) fn is_described(&self) -> bool {
        self.conditions.is_described
    }

    /// The ways in which this provider's payments come about here.
    pub(crate) fn flows_of(&self, provider: Provider) -> &'static [Flow] {
        if self.is_described() { &[Flow::Plain] } else { provider.flows() }
    }

    pub(crate) fn now_ms(&self) -> u64 {
        self.clock.now_ms()
    }

    pub(crate) fn draw(&self, range: RangeInclusive<u64>) -> u64 {
        self.with(|state| state.rng.u64(range))
    }

    pub(crate) fn one_in(&self, times: u64) -> bool {
        self.draw(1..=times) == 1
    }

    pub(crate) fn fork(&self) -> Rng {
        self.with(|state| state.rng.fork())
    }

    /// Draws whether the fault strikes now, and counts it if so.
    pub(crate) fn strikes(&self, fault: Fault) -> bool {
        self.strikes_weighted(fault, 1)
    }

    fn strikes_weighted(&self, fault: Fault, weight: u32) -> bool {
        let strikes = self.is_stormy()
            && self.with(|state| {
                let per_mille = state.faults.per_mille(fault) * weight;
                per_mille > 0 && state.rng.u32(0..1000) < per_mille
            });
        if strikes {
            self.count(fault);
        }
        strikes
    }

    pub(crate) fn count(&self, fault: Fault) {
        self.with(|state| state.faults.count(fault));
        self.note(|| format!("FAULT {}", fault.name()));
    }

    fn trouble_of(&self, story: Option<usize>) -> Option<Trouble> {
        let (provider, trouble, until_ms) = self.conditions.trouble?;
        let is_struck = self.with(|state| Some(state.ledger.stories[story?].payment.provider == provider))?;
        (is_struck && self.now_ms() < until_ms).then_some(trouble)
    }

    fn is_stormy(&self) -> bool {
        self.now_ms() < self.conditions.calm_ms
    }

    /// Adds a line to the trace. `text` must draw nothing, or a traced run would differ from the one that failed.
    pub(crate) fn note(&self, text: impl FnOnce() -> String) {
        if self.conditions.is_traced {
            let (at, text) = (seconds(self.now_ms()), text());
            self.with(|state| {
                let line = format!("{at:>9} {:<14} {text}", state.worker.name());
                state.trace.push(line);
            });
        }
    }

    fn search_for_secrets(&self, text: &str, place: impl FnOnce() -> String) {
        if !self.conditions.is_measured && holds_a_secret(text) {
            let place = place();
            self.with(|state| state.ledger.leaks.push(place));
        }
    }
}

/// A time as traces show it: seconds since the start.
pub(crate) fn seconds(at_ms: u64) -> String {
    let elapsed_ms = at_ms.saturating_sub(START_MS);
    format!("{}.{:03}", elapsed_ms / 1000, elapsed_ms % 1000)
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Host for World {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.now_ms() + self.with(|state| state.worker.skew_ms))
    }

    fn sleep(&self, duration: Duration) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(self.clock.sleep(millis(duration)))
    }

    fn random(&self) -> u64 {
        self.with(|state| state.rng.u64(..))
    }
}

// A warm function has its settings cached, so reading them takes no time and cannot fail.
#[async_trait]
impl Sections for World {
    async fn section(&self, name: &str) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(self.sections.get(name).cloned())
    }
}

impl Monitor for World {
    fn record(&self, payment: Option<&PaymentKey>, signal: Signal<'_>) {
        self.note(|| match payment {
            Some(payment) => format!("{signal:?} for {payment}"),
            None => format!("{signal:?}"),
        });
    }
}
