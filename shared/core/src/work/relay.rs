//! A sync for a pipeline that has no provider's key. It asks the consumer, and waits for the answer in the table.
//!
//! Nothing is due until the provider has confirmed the payment, so a request that is lost only goes unanswered.

use std::time::Duration;

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::Pipeline;
use crate::model::to_json;
use crate::ports::{Message, Unavailable, within};
use crate::{Error, LookupError, PaymentKey};

const PATIENCE: Duration = Duration::from_secs(15);
const BETWEEN_READS: Duration = Duration::from_millis(200);
const PROBE_TIME: Duration = Duration::from_secs(3);
const ANSWER_LIFE: Duration = Duration::from_secs(60);

/// The body of the message. It names no operator, since receivers can write to the queue too.
#[derive(Serialize, Deserialize)]
pub(super) struct SyncRequest {
    sync: PaymentKey,
    ticket: String,
}

impl SyncRequest {
    pub(super) fn parse(body: &str) -> Option<Self> {
        serde_json::from_str(body).ok()
    }

    fn memo(&self) -> String {
        format!("sync {}", self.ticket)
    }
}

#[derive(Serialize, Deserialize)]
enum Answer {
    Confirmed,
    Unconfirmed,
    NoLookup,
    NotFound,
    NotOurs,
    Failed,
}

impl Pipeline {
    /// Gives whether the lookup succeeded.
    pub(super) async fn sync_through_consumer(&self, key: &PaymentKey) -> Result<bool, Error> {
        self.check_account(&key.provider).await?;
        let request = SyncRequest { sync: key.clone(), ticket: self.ports.token() };
        self.ports.queue.send(&[Message::new(to_json(&request))]).await?;
        let until = self.ports.host.now() + PATIENCE;
        while self.ports.host.now() < until {
            self.ports.host.sleep(BETWEEN_READS).await;
            let why_not = match self.memos().get::<Answer>(&request.memo()).await? {
                None => continue,
                Some(Answer::Confirmed) => return Ok(true),
                Some(Answer::Unconfirmed) => return Ok(false),
                Some(Answer::NoLookup) => "Paylatch has no way to ask this provider",
                Some(Answer::NotFound) => "there is no payment with this id at the provider",
                Some(Answer::NotOurs) => "the provider knows it, but it is a test, another shop's, or no sale",
                Some(Answer::Failed) => "the lookup at the provider failed. `paylatch doctor` may say why",
            };
            return Err(Error::Conflict(why_not));
        }
        Err(Unavailable::new("get an answer in time", "the request is still queued, so look again in a minute").into())
    }

    /// A request is not tried again: the person who waits for it can ask again.
    pub(super) async fn answer_all(&self, requests: &[SyncRequest]) {
        join_all(requests.iter().map(|request| self.guarded(None, Box::pin(self.answer_request(request))))).await;
    }

    async fn answer_request(&self, request: &SyncRequest) -> Result<(), Error> {
        let key = &request.sync;
        let answer = match self.sync(key).await {
            Ok(view) if view.confirmed == Some(true) => Answer::Confirmed,
            Ok(_) => Answer::Unconfirmed,
            Err(Error::NotFound(_)) => match within(&*self.ports.host, PROBE_TIME, self.probe(key)).await {
                Some(Ok(None)) => Answer::NoLookup,
                Some(Ok(Some(Ok(())))) => Answer::NotOurs,
                Some(Ok(Some(Err(LookupError::NotFound)))) => Answer::NotFound,
                _ => Answer::Failed,
            },
            Err(error) => {
                self.report(Some(key), &error);
                Answer::Failed
            }
        };
        self.memos().set(&request.memo(), &answer, ANSWER_LIFE).await
    }
}
