//! A table and a queue in memory, for running the real receiver and consumer once and keeping nothing.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use paylatch_core::ports::{Host, Message, Monitor, Ports, Queue, Sections, Signal, Unavailable};
use paylatch_core::{MemoryStore, PaymentKey, Timestamp};
use paylatch_runtime::SystemHost;

#[derive(Default)]
pub struct Messages(Mutex<Vec<Message>>);

/// The system's clock, which can be put forward.
#[derive(Default)]
pub struct Clock(AtomicU64);

impl Clock {
    pub fn skip(&self, time: Duration) {
        self.0.fetch_add(time.as_secs(), Ordering::Relaxed);
    }
}

impl Host for Clock {
    fn now(&self) -> Timestamp {
        SystemHost.now() + Duration::from_secs(self.0.load(Ordering::Relaxed))
    }

    fn sleep(&self, duration: Duration) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        SystemHost.sleep(duration)
    }

    fn random(&self) -> u64 {
        SystemHost.random()
    }
}

pub fn ports(sections: Arc<dyn Sections>, host: Arc<dyn Host>) -> (Ports, Arc<Messages>) {
    let queue = Arc::new(Messages::default());
    (Ports::new(Arc::new(MemoryStore::default()), queue.clone(), sections, host, Arc::new(Silence)), queue)
}

impl Messages {
    /// Those that were sent since it was last asked.
    pub fn take(&self) -> Vec<Message> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[async_trait]
impl Queue for Messages {
    async fn send(&self, messages: &[Message]) -> Result<(), Unavailable> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(messages);
        Ok(())
    }
}

struct Silence;

impl Monitor for Silence {
    fn record(&self, _: Option<&PaymentKey>, _: Signal<'_>) {}
}
