//! Paylatch on AWS: the ports' real implementations, the merchant API, and the Lambda functions' main loops.
//!
//! To run business code inside the consumer, implement [`Effects`] and hand it to [`lambda::consumer_with`]:
//!
//! ```no_run
//! use paylatch_runtime::{DeliveryError, Effect, EffectType, Effects, Receipt, async_trait, lambda};
//!
//! struct Shop;
//!
//! #[async_trait]
//! impl Effects for Shop {
//!     async fn deliver(&self, effect: &Effect) -> Result<Receipt, DeliveryError> {
//!         if effect.effect_type == EffectType::Paid {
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

pub mod api;
mod aws;
mod effects;
mod host;
pub mod lambda;
mod net;
mod telemetry;

pub use async_trait::async_trait;
pub use aws::{Aws, DynamoStore, Parameters, SqsQueue};
pub use effects::{Destination, signed_request};
pub use host::SystemHost;
pub use net::Net;
pub use paylatch_core::ports::{DeliveryError, Effects, Receipt};
pub use paylatch_core::{Effect, EffectData, EffectType};
pub use telemetry::{causes, describe};
