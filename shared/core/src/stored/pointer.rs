//! The body of a message: an item's key, and nothing that the table does not know.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::keys;
use crate::model::to_json;
use crate::ports::{Key, Message};

const FORMAT: u32 = 1;
/// Lambda cuts a chain of function, queue and same function after about 16 hops. Past this, the sweeper takes over.
const HOPS_MAX: u8 = 5;
/// SQS's limit.
const DELAY_SECONDS_MAX: u64 = 900;
const KEY_BYTES_MAX: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pointer {
    v: u32,
    pk: String,
    sk: String,
    /// How many delayed messages led to this one.
    #[serde(default)]
    pub(crate) hop: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadPointer {
    #[error("the message is not one that Paylatch wrote")]
    Unreadable,
    #[error("the message has format {0}, from a later release")]
    Newer(u32),
}

impl Pointer {
    pub(crate) fn to(key: Key) -> Self {
        Self { v: FORMAT, pk: key.pk, sk: key.sk, hop: 0 }
    }

    /// A message that starts no chain, so that the work stays within the sweeper's budget.
    pub(crate) fn unchained(key: Key) -> Self {
        Self { hop: HOPS_MAX, ..Self::to(key) }
    }

    /// The next of a chain that has made `hop` hops.
    pub(crate) fn after(key: Key, hop: u8) -> Self {
        Self { hop: hop.saturating_add(1).min(HOPS_MAX), ..Self::to(key) }
    }

    pub(crate) fn parse(body: &str) -> Result<Self, BadPointer> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }
        match serde_json::from_str(body) {
            Ok(Versioned { v }) if v > FORMAT => Err(BadPointer::Newer(v)),
            _ => serde_json::from_str(body).ok().filter(Self::is_plausible).ok_or(BadPointer::Unreadable),
        }
    }

    fn is_plausible(&self) -> bool {
        let is_key = |part: &str| (1..=KEY_BYTES_MAX).contains(&part.len()) && part.is_ascii();
        is_key(&self.pk) && is_key(&self.sk) && (self.is_to_a_notification() || self.sk.starts_with(keys::PAYMENTS))
    }

    pub(crate) fn is_to_a_notification(&self) -> bool {
        self.sk.starts_with(keys::NOTIFICATIONS)
    }

    pub(crate) fn key(&self) -> Key {
        Key::new(&self.pk, &self.sk)
    }

    pub(crate) fn message(&self) -> Message {
        Message { account: keys::account_in(&self.pk).map(str::to_owned), ..Message::new(to_json(self)) }
    }

    /// The next message of a chain that has made `hop` hops, unless the wait is the sweeper's to time.
    pub(crate) fn follow(key: Key, hop: u8, wait: Duration) -> Option<Message> {
        let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
        (hop < HOPS_MAX && seconds <= DELAY_SECONDS_MAX)
            .then(|| Message { delay: Duration::from_secs(seconds), ..Self::after(key, hop).message() })
    }
}
