//! DynamoDB, SNS, SQS and SSM.

mod attributes;
mod dynamodb;
mod parameters;
mod sns;
mod sqs;

use std::error::Error;
use std::time::Duration;

use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_async::time::SystemTimeSource;
use aws_smithy_runtime_api::client::behavior_version::BehaviorVersion;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_runtime_api::client::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use aws_smithy_types::retry::RetryConfig;
use aws_smithy_types::timeout::TimeoutConfig;
use aws_types::SdkConfig;
use aws_types::region::Region;
use paylatch_core::ports::Unavailable;

pub use dynamodb::DynamoStore;
pub use parameters::Parameters;
pub(crate) use sns::AlarmTopic;
pub use sqs::SqsQueue;

use crate::{Net, causes};

const ATTEMPT_TIME_MAX: Duration = Duration::from_secs(2);
const CALL_TIME_MAX: Duration = Duration::from_secs(4);
const CONNECT_AHEAD_TIME_MAX: Duration = Duration::from_secs(1);

/// How a function reaches AWS: the region, keys and endpoints that Lambda puts in its environment.
///
/// It leaves out the SDK's chain of profiles, SSO and instance metadata, which no function needs.
#[derive(Clone, Debug)]
pub struct Aws {
    config: SdkConfig,
    net: Net,
}

/// A variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

pub(crate) fn required(name: &str) -> Result<String, String> {
    variable(name).ok_or_else(|| format!("the environment variable {name} is not set"))
}

impl Aws {
    pub(crate) fn from_environment(net: &Net) -> Result<Self, String> {
        let (id, secret) = (required("AWS_ACCESS_KEY_ID")?, required("AWS_SECRET_ACCESS_KEY")?);
        let credentials = Credentials::new(id, secret, variable("AWS_SESSION_TOKEN"), None, "environment");
        let region = variable("AWS_DEFAULT_REGION").filter(|_| variable("AWS_REGION").is_none());
        Ok(Self::new(net, region.map_or_else(|| required("AWS_REGION"), Ok)?, credentials))
    }

    /// For an emulator at `endpoint`, with dummy keys.
    pub fn emulated(net: &Net, endpoint: &str) -> SdkConfig {
        let aws = Self::new(net, "us-east-1".to_owned(), Credentials::new("local", "local", None, None, "dummy"));
        aws.config.into_builder().endpoint_url(endpoint).build()
    }

    fn new(net: &Net, region: String, credentials: Credentials) -> Self {
        let timeouts =
            TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIME_MAX).operation_timeout(CALL_TIME_MAX);
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region))
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .identity_cache(aws_sdk_dynamodb::config::IdentityCache::no_cache())
            .http_client(net.clone())
            .sleep_impl(TokioSleep::new())
            .time_source(SystemTimeSource::new())
            .timeout_config(timeouts.build())
            .retry_config(RetryConfig::standard().with_max_attempts(3).with_initial_backoff(Duration::from_millis(50)))
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .build();
        Self { config, net: net.clone() }
    }

    /// The settings for a client of `service`, named as in `AWS_ENDPOINT_URL_<service>`: `DYNAMODB`, say.
    pub fn config(&self, service: &str) -> SdkConfig {
        let mut builder = self.config.to_builder();
        builder.set_endpoint_url(endpoint(service));
        builder.build()
    }

    /// Makes the TLS handshake during init, which has more CPU than a small function's requests. It is no API call.
    pub(crate) async fn connect_ahead(&self, service: &str) {
        let region = self.config.region().map(Region::as_ref).unwrap_or_default();
        let url =
            endpoint(service).unwrap_or_else(|| format!("https://{}.{region}.amazonaws.com", service.to_lowercase()));
        if let Some(request) =
            http::Request::head(&url).body(Default::default()).ok().filter(|_| url.starts_with("https"))
        {
            tokio::time::timeout(CONNECT_AHEAD_TIME_MAX, self.net.send_to_aws(request)).await.ok();
        }
    }
}

fn endpoint(service: &str) -> Option<String> {
    variable(&format!("AWS_ENDPOINT_URL_{service}")).or_else(|| variable("AWS_ENDPOINT_URL"))
}

/// Keeps the service's code and message. The SDK's own error also holds the raw answer, which may be an item.
pub(crate) fn unavailable<E, R>(action: &'static str) -> impl Fn(SdkError<E, R>) -> Unavailable
where
    E: Error + ProvideErrorMetadata + 'static,
    R: std::fmt::Debug + 'static,
{
    move |error| {
        let said = error.code().map(|code| format!("{code}: {}", error.message().unwrap_or_default()));
        Unavailable::new(action, said.unwrap_or_else(|| causes(&error)))
    }
}
