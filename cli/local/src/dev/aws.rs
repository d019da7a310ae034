//! As much of SQS's protocol as the functions and the command use, so that both work against `dev` unchanged.

use std::time::Duration;

use serde_json::{Value, json};

use super::queue::LocalQueue;
use crate::local::DEAD_LETTERS;

/// The answer to an operation, if it is one of those.
pub(super) fn sqs(queue: &LocalQueue, operation: &str, call: &Value) -> Option<Value> {
    let is_dead = call["QueueUrl"].as_str()?.ends_with(DEAD_LETTERS);
    let seconds = |value: &Value| Duration::from_secs(value.as_u64().unwrap_or_default().min(900));
    let receipt = || call["ReceiptHandle"].as_str()?.parse().ok();
    let send = |entry: &Value| {
        queue.push(entry["MessageBody"].as_str()?, seconds(&entry["DelaySeconds"]));
        Some(json!({ "Id": entry["Id"], "MessageId": "local", "MD5OfMessageBody": "" }))
    };
    match (operation, is_dead) {
        ("SendMessage", false) => send(call),
        ("SendMessageBatch", false) => {
            let sent = call["Entries"].as_array()?.iter().map(send).collect::<Option<Vec<_>>>()?;
            Some(json!({ "Successful": sent, "Failed": [] }))
        }
        ("ReceiveMessage", true) => {
            let message = |(number, body): (u64, String)| json!({ "MessageId": number.to_string(), "ReceiptHandle": number.to_string(), "Body": body });
            let messages: Vec<_> =
                queue.receive_dead(seconds(&call["VisibilityTimeout"])).into_iter().map(message).collect();
            Some(json!({ "Messages": messages }))
        }
        ("ChangeMessageVisibility", true) => receipt().map(|number| queue.show_dead(number)).and(Some(json!({}))),
        ("DeleteMessage", true) => receipt().map(|number| queue.delete_dead(number)).and(Some(json!({}))),
        ("GetQueueAttributes", _) => {
            let (waiting, dead) = queue.counts();
            Some(
                json!({ "Attributes": { "ApproximateNumberOfMessages": if is_dead { dead } else { waiting }.to_string() } }),
            )
        }
        _ => None,
    }
}
