//! `paylatch dead-letters`. A message is only a pointer, so putting one back can never repeat an effect.

use std::collections::BTreeMap;

use anyhow::Result;
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::QueueAttributeName;
use serde_json::json;

use crate::output::{confirm, counted, print_json, print_table, progress, say};
use crate::target::{Target, could_not};

const TAKEN_MAX: usize = 1000;
const HIDDEN_SECONDS: i32 = 300;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Put them back on the queue
    #[arg(long, conflicts_with = "discard")]
    requeue: bool,
    /// Delete them. The sweeper still finds whatever work is due
    #[arg(long)]
    discard: bool,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
}

pub(crate) async fn count(target: &Target) -> Result<u64> {
    const COUNT: QueueAttributeName = QueueAttributeName::ApproximateNumberOfMessages;
    let ask = Client::new(&target.aws).get_queue_attributes().queue_url(&target.layout.dead_letter_queue_url);
    let answer = ask.attribute_names(COUNT).send().await.map_err(could_not("count the dead letters"))?;
    Ok(answer.attributes.and_then(|attributes| attributes.get(&COUNT)?.parse().ok()).unwrap_or_default())
}

pub(crate) async fn run(args: Args, target: &Target, json: bool) -> Result<()> {
    let (sqs, dead) = (Client::new(&target.aws), &target.layout.dead_letter_queue_url);
    let letters = take(&sqs, dead).await?;
    let verb = [(args.requeue, "Put back"), (args.discard, "Delete")]
        .into_iter()
        .find(|(chosen, _)| *chosen && !letters.is_empty());
    let agreed = verb.map(|(_, verb)| {
        confirm(&format!("{verb} {} on {}?", counted(letters.len(), "dead letter"), target.name()), args.yes)
    });
    let bar = progress(Some(letters.len() as u64), "Dead letters");
    for (body, receipt) in letters.values() {
        if matches!(agreed, Some(Ok(()))) {
            if args.requeue {
                let send = sqs.send_message().queue_url(&target.layout.queue_url).message_body(body);
                send.send().await.map_err(could_not("put a dead letter back"))?;
            }
            sqs.delete_message()
                .queue_url(dead)
                .receipt_handle(receipt)
                .send()
                .await
                .map_err(could_not("delete a dead letter"))?;
        } else {
            // SQS has no way to look without hiding.
            let show = sqs.change_message_visibility().queue_url(dead).receipt_handle(receipt).visibility_timeout(0);
            show.send().await.map_err(could_not("make a dead letter visible again"))?;
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    let is_moved = agreed.transpose()?.is_some();
    if json {
        let letters: Vec<_> = letters.iter().map(|(id, (body, _))| json!({ "id": id, "body": body })).collect();
        return print_json(
            &json!({ "dead_letters": letters, "requeued": is_moved && args.requeue, "discarded": is_moved && args.discard }),
        );
    }
    if letters.is_empty() {
        return say("There are no dead letters.");
    }
    print_table(
        ["MESSAGE", "BODY"],
        letters.iter().map(|(id, (body, _))| [id.clone(), body.chars().take(300).collect()]),
    )?;
    match (is_moved, args.requeue) {
        (true, true) => say(format!("\n{} are back on the queue.", letters.len())),
        (true, false) => say(format!("\n{} are deleted.", letters.len())),
        (false, _) => say("\nOnce the cause is fixed, put them back with --requeue."),
    }
}

/// Up to 1000 messages by id, each with its body and its receipt.
async fn take(sqs: &Client, url: &str) -> Result<BTreeMap<String, (String, String)>> {
    let mut letters = BTreeMap::new();
    while letters.len() < TAKEN_MAX {
        let receive =
            sqs.receive_message().queue_url(url).max_number_of_messages(10).visibility_timeout(HIDDEN_SECONDS);
        let answer = receive.wait_time_seconds(1).send().await.map_err(could_not("read the dead letters"))?;
        let Some(messages) = answer.messages.filter(|messages| !messages.is_empty()) else { break };
        letters.extend(messages.into_iter().filter_map(|it| Some((it.message_id?, (it.body?, it.receipt_handle?)))));
    }
    Ok(letters)
}
