//! The queue on SQS.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use aws_types::SdkConfig;
use futures::future::join_all;
use paylatch_core::ports::{Message, Queue, Unavailable};

use super::unavailable;

const ACTION: &str = "send to the queue";
const BATCH_MAX: usize = 10;
/// The work is stored by now, and a provider is waiting for its 200.
const SEND_TIME_MAX: Duration = Duration::from_secs(2);

/// A standard SQS queue. Each account is a message group, so that SQS's fair queuing lets the others pass its backlog.
#[derive(Clone, Debug)]
pub struct SqsQueue {
    client: Client,
    url: String,
}

impl SqsQueue {
    /// The queue at that URL.
    pub fn new(config: &SdkConfig, url: impl Into<String>) -> Self {
        Self { client: Client::new(config), url: url.into() }
    }

    async fn send_batch(&self, messages: &[Message]) -> Result<(), Unavailable> {
        let delay = |message: &Message| i32::try_from(message.delay.as_secs()).ok().filter(|seconds| *seconds > 0);
        if let [one] = messages {
            let send = self.client.send_message().queue_url(&self.url).message_body(&one.body);
            let send = send.set_message_group_id(one.account.clone());
            return send.set_delay_seconds(delay(one)).send().await.map(drop).map_err(unavailable(ACTION));
        }
        let mut send = self.client.send_message_batch().queue_url(&self.url);
        for (index, message) in messages.iter().enumerate() {
            let entry = SendMessageBatchRequestEntry::builder().id(index.to_string()).message_body(&message.body);
            let entry = entry.set_message_group_id(message.account.clone());
            send = send
                .entries(entry.set_delay_seconds(delay(message)).build().map_err(|it| Unavailable::new(ACTION, it))?);
        }
        // Entries can fail under HTTP 200.
        match send.send().await.map_err(unavailable(ACTION))?.failed.as_slice() {
            [] => Ok(()),
            failed @ [first, ..] => {
                Err(Unavailable::new(ACTION, format!("{} entries failed: {}", failed.len(), first.code)))
            }
        }
    }
}

#[async_trait]
impl Queue for SqsQueue {
    async fn send(&self, messages: &[Message]) -> Result<(), Unavailable> {
        let sends = join_all(messages.chunks(BATCH_MAX).map(|batch| self.send_batch(batch)));
        tokio::time::timeout(SEND_TIME_MAX, sends)
            .await
            .map_err(|it| Unavailable::new(ACTION, it))?
            .into_iter()
            .collect()
    }
}
