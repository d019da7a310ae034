//! The alarm topic on SNS.

use async_trait::async_trait;
use aws_sdk_sns::Client;
use aws_types::SdkConfig;
use paylatch_core::ports::{Alarms, Unavailable};

use super::unavailable;

pub(crate) struct AlarmTopic {
    client: Client,
    arn: String,
}

impl AlarmTopic {
    pub(crate) fn new(config: &SdkConfig, arn: String) -> Self {
        Self { client: Client::new(config), arn }
    }
}

#[async_trait]
impl Alarms for AlarmTopic {
    async fn send(&self, subject: &str, text: &str) -> Result<(), Unavailable> {
        // One address may hear from several stacks, and the topic's name begins with its stack's.
        let text = format!("{text}\n\nThis comes from {}", self.arn);
        let publish = self.client.publish().topic_arn(&self.arn).subject(subject).message(text);
        publish.send().await.map(drop).map_err(unavailable("tell the alarm topic"))
    }
}
