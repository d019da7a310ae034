//! The use cases. Each reads, calls `decide`, and writes on condition that nothing changed in between.

mod advance;
mod allotment;
mod announce;
mod audit;
mod calls;
mod catch_up;
mod consume;
mod deliver;
mod edit;
mod erase;
mod import;
mod inbox;
mod indirect;
mod isolation;
mod lookup;
mod markers;
mod operate;
mod orders;
mod query;
mod receive;
mod reindex;
mod relatives;
mod relay;
mod sales;
mod scan;
mod sweep;
mod sync;
mod watch;

use std::sync::Arc;
use std::time::Duration;

pub use audit::Audit;
pub use catch_up::CatchUpState;
pub use erase::Erasure;
pub use import::Imported;
pub use query::{Cursor, Filter, Overview, Page};
pub use receive::{Answer, BODY_BYTES_MAX, PROBE_HEADER, Receiver};
pub use sales::{Sale, Sales};
pub use scan::Scan;

use crate::decide::{DecisionInput, LookupOutcome};
use crate::model::evidence::Trigger;
use crate::model::health::slow_lanes_among;
use crate::model::payment::Payment;
use crate::ports::{Http, Ports, Signal, Unavailable};
use crate::settings::{Accounts, Also, ApiSettings, ConsoleSettings, EffectsSettings, OrderSettings, Settings, Timing};
use crate::stored::{Row, keys};
use crate::{Error, Kind, Memos, PaymentKey, Provider, Reconcile, Timestamp, provider_of};

/// Kept back from every deadline, to record what happened.
const RESERVE: Duration = Duration::from_millis(1500);
/// The template's.
const DEFAULT_CONSUMERS: usize = 5;

/// Everything after the receiver: consuming, sweeping, orders, queries and operators' actions.
pub struct Pipeline {
    ports: Ports,
    http: Arc<dyn Http>,
    providers: Vec<&'static dyn Provider>,
    settings: Settings,
    experience: isolation::Experience,
    slow_lanes: usize,
    keys: ProviderKeys,
}

/// Whether a pipeline may read the `reconcile` sections, which hold the providers' keys.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ProviderKeys {
    Readable,
    Withheld,
}

/// The settings that a decision depends on.
struct DecisionSettings {
    reconcile: Arc<Reconcile>,
    orders: Arc<OrderSettings>,
    timing: Arc<Timing>,
}

impl DecisionSettings {
    /// With nothing new to take in.
    fn input(&self, now: Timestamp) -> DecisionInput<'_> {
        DecisionInput {
            notifications: &[],
            lookup: &LookupOutcome::Trusted,
            trigger: Trigger::Event,
            account: self.reconcile.account.as_deref(),
            live: self.reconcile.live,
            has_only_tests: self.reconcile.has_only_tests(),
            took_over: self.reconcile.took_over,
            orders: &self.orders,
            also: None,
            timing: &self.timing,
            now,
            chance: 0,
        }
    }
}

impl Pipeline {
    /// A pipeline for these providers, whose lookups go through `http`.
    pub fn new(ports: Ports, http: Arc<dyn Http>, providers: &[&'static dyn Provider]) -> Self {
        Self {
            settings: Settings::new(ports.sections.clone()),
            experience: isolation::Experience::default(),
            slow_lanes: slow_lanes_among(DEFAULT_CONSUMERS),
            keys: ProviderKeys::Readable,
            ports,
            http,
            providers: providers.to_vec(),
        }
    }

    /// For a stack in which this many consumers can run at once, and not five.
    #[must_use]
    pub fn among(mut self, consumers: usize) -> Self {
        self.slow_lanes = slow_lanes_among(consumers);
        self
    }

    /// For a function that must not read the providers' keys. It can still query and take operators' actions, and it
    /// leaves the lookup of [`sync_by`](Self::sync_by) to the consumer.
    #[must_use]
    pub fn without_keys(self) -> Self {
        Self { keys: ProviderKeys::Withheld, ..self }
    }

    /// Those of its table.
    pub fn memos(&self) -> Memos {
        Memos::new(self.ports.store.clone(), self.ports.host.clone())
    }

    /// The `console` section.
    pub async fn console_settings(&self) -> Result<Arc<ConsoleSettings>, Error> {
        self.settings.get(ConsoleSettings::SECTION, ConsoleSettings::parse).await
    }

    /// The `api` section.
    pub async fn api_settings(&self) -> Result<Arc<ApiSettings>, Error> {
        self.settings.get("api", ApiSettings::parse).await
    }

    /// The `effects` section.
    pub async fn effects_settings(&self) -> Result<Arc<EffectsSettings>, Error> {
        self.settings.get("effects", EffectsSettings::parse).await
    }

    /// The name of every account: each provider's own, and those that the `accounts` section lists.
    pub async fn accounts(&self) -> Result<Vec<String>, Error> {
        Ok(self.settings.get(Accounts::SECTION, Accounts::parse).await?.of(&self.providers))
    }

    /// Logs and counts an error that a caller cannot act on.
    pub fn report(&self, payment: Option<&PaymentKey>, error: &Error) {
        let signal =
            if let Error::NewerFormat(format) = error { Signal::NewerFormat(*format) } else { Signal::Fault(error) };
        self.ports.monitor.record(payment, signal);
    }

    async fn decision_settings(&self, account: &str) -> Result<DecisionSettings, Error> {
        let reconcile = self.reconcile(account).await?;
        Ok(DecisionSettings { reconcile, orders: self.order_settings().await?, timing: self.timing().await? })
    }

    async fn timing(&self) -> Result<Arc<Timing>, Error> {
        self.settings.get("timing", Timing::parse).await
    }

    /// `None` while the section cannot be read, which the delivery of effects reports.
    async fn also(&self) -> Option<Arc<Also>> {
        self.settings.get("effects", Also::parse).await.ok()
    }

    async fn order_settings(&self) -> Result<Arc<OrderSettings>, Error> {
        self.settings.get("orders", OrderSettings::parse).await
    }

    /// It does not ask whether the account is listed. Work that is stored goes on after its account is taken off the
    /// list, and a receiver may know of a new account minutes before the consumer does.
    fn provider(&self, account: &str) -> Result<&'static dyn Provider, Error> {
        let names = || Accounts::default().of(&self.providers).join(", ");
        provider_of(account, &self.providers).ok_or_else(|| Error::UnknownProvider(names()))
    }

    /// For whatever makes new work from a name that a person gave. No sweep would reach a misspelt account's payment.
    async fn check_account(&self, account: &str) -> Result<(), Error> {
        if self.provider(account)?.name() == account {
            return Ok(());
        }
        let accounts = self.accounts().await?;
        let is_listed = accounts.iter().any(|name| name == account);
        if is_listed { Ok(()) } else { Err(Error::UnknownProvider(accounts.join(", "))) }
    }

    async fn reconcile(&self, name: &str) -> Result<Arc<Reconcile>, Error> {
        let provider = self.provider(name)?;
        if self.keys == ProviderKeys::Withheld {
            return Err(Unavailable::new("read the account's key", "the team's console is given none").into());
        }
        self.settings.get(&format!("{name}.reconcile"), |section| provider.configure(section)).await
    }

    /// The rows under one id, a payment's before a payout's and a card check's.
    async fn rows(&self, key: &PaymentKey) -> Result<Vec<Row<Payment>>, Error> {
        self.provider(&key.provider)?;
        let items = self.ports.store.list(&keys::partition(key), keys::PAYMENTS, None, Kind::ALL.len() + 1).await?;
        let mut rows = items.iter().map(Row::<Payment>::decode).collect::<Result<Vec<_>, _>>()?;
        rows.sort_by_key(|row| row.record.kind);
        Ok(rows)
    }

    /// The same, under the id that tells the money if that is another. The shop may have refused an effect from
    /// before that was known, and then an operator has to reach this id first.
    async fn telling_rows(&self, key: &PaymentKey) -> Result<Vec<Row<Payment>>, Error> {
        let rows = self.rows(key).await?;
        match rows.first().filter(|row| !row.record.is_held()).and_then(|row| relatives::teller_of(&row.record)) {
            Some(teller) => self.rows(&teller).await,
            None => Ok(rows),
        }
    }

    /// The stored row of that kind, or a new one whose sequence goes on from those that share its id.
    async fn row(&self, key: &PaymentKey, kind: Kind) -> Result<Row<Payment>, Error> {
        let rows = self.rows(key).await?;
        let last_sequence = rows.iter().map(|row| row.record.told.sequence()).max().unwrap_or(0);
        let new = Payment::new(key.clone(), kind, last_sequence, self.ports.host.now());
        Ok(rows.into_iter().find(|row| row.record.kind == kind).unwrap_or_else(|| Row::new(new)))
    }
}
