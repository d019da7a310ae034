//! The queue, which only makes work prompt. Losing or repeating a message changes nothing but time.

use std::time::Duration;

use async_trait::async_trait;

use super::Unavailable;

/// A standard queue.
#[async_trait]
pub trait Queue: Send + Sync {
    /// Sends any number of messages. After an error, some may have been sent.
    async fn send(&self, messages: &[Message]) -> Result<(), Unavailable>;
}

/// A pointer to an item.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Short ASCII JSON.
    pub body: String,
    /// Whole seconds, and at most 900 of them.
    pub delay: Duration,
    /// Whose work it is, for a queue that can keep one account's backlog from standing ahead of the others.
    pub account: Option<String>,
}

impl Message {
    /// A message for now.
    pub fn new(body: impl Into<String>) -> Self {
        Self { body: body.into(), delay: Duration::ZERO, account: None }
    }
}
