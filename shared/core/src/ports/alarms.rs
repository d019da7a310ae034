//! Where messages for the people on call go.

use async_trait::async_trait;

use super::Unavailable;

/// The alarm topic. A metric's alarm speaks only when its state changes, and cannot name a payment.
#[async_trait]
pub trait Alarms: Send + Sync {
    /// `subject` is one short line of ASCII.
    async fn send(&self, subject: &str, text: &str) -> Result<(), Unavailable>;
}
