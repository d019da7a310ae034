//! The world outside, as the protocol sees it. Each port has a real implementation and a simulated one.

mod alarms;
mod effects;
mod host;
mod http;
mod monitor;
mod queue;
mod store;

use std::error::Error;
use std::sync::Arc;

use async_trait::async_trait;

pub use self::effects::{DeliveryError, Effects, Receipt};
pub(crate) use self::host::within;
pub use self::http::{Http, HttpError, LongAnswer, retry_after, time_until_reset};
#[doc(hidden)]
pub use self::{
    alarms::Alarms,
    host::Host,
    monitor::{Monitor, Signal},
    queue::{Message, Queue},
    store::{Entry, Hit, Index, Item, Key, Position, Put, Range, Store},
};

/// A service did not answer, or refused. Whether a write was applied is unknown.
#[doc(hidden)]
#[derive(Debug, thiserror::Error)]
#[error("could not {action}")]
pub struct Unavailable {
    action: &'static str,
    source: Box<dyn Error + Send + Sync>,
}

impl Unavailable {
    /// `action` completes "could not …". The source is logged, so it must hold no secret and no body.
    pub fn new(action: &'static str, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { action, source: source.into() }
    }
}

/// Where settings come from.
#[doc(hidden)]
#[async_trait]
pub trait Sections: Send + Sync {
    /// The JSON of a section such as `effects` or `timing`, if it is set. It is asked for often, so cache it.
    async fn section(&self, name: &str) -> Result<Option<Arc<str>>, Unavailable>;
}

/// What every function needs.
#[doc(hidden)]
#[derive(Clone)]
pub struct Ports {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) queue: Arc<dyn Queue>,
    pub(crate) sections: Arc<dyn Sections>,
    pub(crate) host: Arc<dyn Host>,
    pub(crate) monitor: Arc<dyn Monitor>,
}

impl Ports {
    /// Gathers them.
    pub fn new(
        store: Arc<dyn Store>,
        queue: Arc<dyn Queue>,
        sections: Arc<dyn Sections>,
        host: Arc<dyn Host>,
        monitor: Arc<dyn Monitor>,
    ) -> Self {
        Self { store, queue, sections, host, monitor }
    }

    /// Sends messages for work that the table already has due, so a failure costs only time.
    pub(crate) async fn prompt(&self, messages: &[Message]) {
        if messages.is_empty() {
            return;
        }
        if let Err(error) = self.queue.send(messages).await {
            self.monitor.record(None, Signal::Fault(&error));
        }
    }
}
