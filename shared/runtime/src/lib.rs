//! Paylatch on AWS: the ports' real implementations, the merchant API, and the Lambda functions' main loops.
//!
//! To run business code inside the consumer, implement [`Effects`] and hand it to [`lambda::consumer_with`]:
//!
//! ```no_run
//! use paylatch_runtime::{DeliveryError, Effect, Effects, Receipt, async_trait, lambda};
//!
//! struct Shop;
//!
//! #[async_trait]
//! impl Effects for Shop {
//!     async fn deliver(&self, effect: &Effect) -> Result<Receipt, DeliveryError> {
//!         if effect.fulfils() {
//!             // Fulfil `effect.data.reference`, and record `effect.id` in the same transaction.
//!         }
//!         Ok(Receipt::default())
//!     }
//! }
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() -> Result<(), lambda::Error> {
//!     lambda::consumer_with(|_aws| Shop).await
//! }
//! ```

#[doc(hidden)]
pub mod api;
mod aws;
mod effects;
mod host;
pub mod lambda;
mod net;
mod telemetry;

pub use async_trait::async_trait;
pub use aws::Aws;
pub use paylatch_core::ports::{DeliveryError, Effects, Receipt};
pub use paylatch_core::{Effect, EffectData, EffectType};

// What Paylatch's own crates share. It is no part of the interface, and may change in any release.
#[doc(hidden)]
pub use self::{
    aws::{DynamoStore, Parameters, SqsQueue},
    effects::{Destination, signed_request},
    host::SystemHost,
    net::Net,
    telemetry::{causes, describe},
};
