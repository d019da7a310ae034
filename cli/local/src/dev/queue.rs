//! A queue in memory, with dead letters. It is lost on exit, and the sweeper makes up for that as it would on AWS.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use paylatch_core::ports::{Message, Queue, Unavailable};
use tokio::sync::Notify;

const BATCH_MAX: usize = 10;
const RECEIVES_MAX: u8 = 5;
const BACK_AFTER: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub(super) struct Queued {
    pub(super) body: String,
    receives: u8,
}

#[derive(Default)]
pub(super) struct LocalQueue {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    sent: u64,
    /// By the time that they become visible.
    waiting: BTreeMap<(Instant, u64), Queued>,
    /// By number, with the time until which they are hidden.
    dead: BTreeMap<u64, (String, Instant)>,
}

impl LocalQueue {
    pub(super) fn push(&self, body: &str, delay: Duration) {
        self.insert(Queued { body: body.to_owned(), receives: 0 }, delay);
    }

    /// Waits for a batch.
    pub(super) async fn receive(&self) -> Vec<Queued> {
        loop {
            let (now, changed) = (Instant::now(), self.changed.notified());
            let (batch, next) = {
                let mut state = self.state();
                let due = state.waiting.extract_if(..=(now, u64::MAX), |_, _| true).take(BATCH_MAX);
                (due.map(|(_, message)| message).collect::<Vec<_>>(), state.waiting.keys().next().map(|(at, _)| *at))
            };
            if !batch.is_empty() {
                return batch;
            }
            tokio::time::timeout(next.map_or(Duration::from_secs(60), |at| at - now), changed).await.ok();
        }
    }

    pub(super) fn fail(&self, message: Queued) {
        if message.receives + 1 < RECEIVES_MAX {
            return self.insert(Queued { receives: message.receives + 1, ..message }, BACK_AFTER);
        }
        let mut state = self.state();
        state.sent += 1;
        let number = state.sent;
        state.dead.insert(number, (message.body, Instant::now()));
    }

    pub(super) fn receive_dead(&self, hide_for: Duration) -> Vec<(u64, String)> {
        let (now, mut state) = (Instant::now(), self.state());
        let visible = state.dead.iter_mut().filter(|(_, (_, hidden_until))| *hidden_until <= now).take(BATCH_MAX);
        let hide = |(number, (body, hidden_until)): (&u64, &mut (String, Instant))| {
            *hidden_until = now + hide_for;
            (*number, body.clone())
        };
        visible.map(hide).collect()
    }

    pub(super) fn show_dead(&self, number: u64) {
        self.state().dead.entry(number).and_modify(|(_, hidden_until)| *hidden_until = Instant::now());
    }

    pub(super) fn delete_dead(&self, number: u64) {
        self.state().dead.remove(&number);
    }

    /// How many messages wait, and how many are dead.
    pub(super) fn counts(&self) -> (usize, usize) {
        let state = self.state();
        (state.waiting.len(), state.dead.len())
    }

    fn insert(&self, message: Queued, delay: Duration) {
        let mut state = self.state();
        state.sent += 1;
        let number = state.sent;
        state.waiting.insert((Instant::now() + delay, number), message);
        self.changed.notify_waiters();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Queue for LocalQueue {
    async fn send(&self, messages: &[Message]) -> Result<(), Unavailable> {
        messages.iter().for_each(|message| self.push(&message.body, message.delay));
        Ok(())
    }
}
