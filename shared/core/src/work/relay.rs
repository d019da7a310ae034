//! Lookups for a pipeline that has no provider's key. It asks the consumer, and waits for the answer in the table.
//!
//! Nothing is due until the provider has confirmed a payment, so a request that is lost only goes unanswered.

use std::time::Duration;

use futures::future::join_all;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::lookup::NO_ANSWER;
use super::{Pipeline, ProviderKeys};
use crate::model::to_json;
use crate::ports::{Message, Unavailable, within};
use crate::{Error, LookupError, PaymentId, PaymentKey};

const PATIENCE: Duration = Duration::from_secs(12);
const BETWEEN_READS: Duration = Duration::from_millis(200);
/// The rest of the consumer's batch is not finished before this lookup is.
const LOOKUP_TIME: Duration = Duration::from_secs(3);
const ANSWER_LIFE: Duration = Duration::from_secs(60);

/// The body of the message. It names no operator, since receivers can write to the queue too.
#[derive(Serialize, Deserialize)]
pub(super) struct Relayed {
    errand: Errand,
    key: PaymentKey,
    ticket: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Errand {
    /// It is answered with a [`Synced`].
    Sync,
    /// It is answered with an [`Owner`].
    FindOwner,
}

#[derive(Serialize, Deserialize)]
enum Synced {
    Confirmed,
    Unconfirmed,
    NoLookup,
    NotFound,
    NotOurs,
    Failed,
}

/// The payment that an alias belongs to if the provider knows one, or why the provider could not say.
type Owner = Result<Option<PaymentKey>, String>;

impl Relayed {
    pub(super) fn parse(body: &str) -> Option<Self> {
        serde_json::from_str(body).ok()
    }

    fn memo(&self) -> String {
        format!("answer {}", self.ticket)
    }
}

impl Pipeline {
    /// Asks the provider which payment has this other id, such as a charge's. The error says why it could not be asked.
    pub async fn owner_of(&self, alias: &PaymentKey) -> Result<Option<PaymentKey>, String> {
        match self.keys {
            ProviderKeys::Readable => self.look_up_owner(alias).await,
            ProviderKeys::Withheld => self.relay::<Owner>(Errand::FindOwner, alias).await.map_err(words)?,
        }
    }

    async fn look_up_owner(&self, alias: &PaymentKey) -> Owner {
        let audit = self.audit(&alias.provider).await.map_err(words)?;
        let seen = audit.look_up(&alias.payment_id, None).await.map_err(words)?.map_err(words)?;
        let Some(id) = seen.and_then(|seen| seen.payment_id) else { return Ok(None) };
        Ok(Some(PaymentKey::new(&alias.provider, id.parse::<PaymentId>().map_err(words)?)))
    }

    /// Gives whether the lookup succeeded.
    pub(super) async fn sync_through_consumer(&self, key: &PaymentKey) -> Result<bool, Error> {
        Err(Error::Conflict(match self.relay::<Synced>(Errand::Sync, key).await? {
            Synced::Confirmed => return Ok(true),
            Synced::Unconfirmed => return Ok(false),
            Synced::NoLookup => "Paylatch has no way to ask this provider",
            Synced::NotFound => "there is no payment with this id at the provider",
            Synced::NotOurs => "the provider knows it, but it is a test, another shop's, or no sale",
            Synced::Failed => "the lookup at the provider failed. `paylatch doctor` may say why",
        }))
    }

    async fn relay<T: DeserializeOwned>(&self, errand: Errand, key: &PaymentKey) -> Result<T, Error> {
        self.check_account(&key.provider).await?;
        let request = Relayed { errand, key: key.clone(), ticket: self.ports.token() };
        self.ports.queue.send(&[Message::new(to_json(&request))]).await?;
        let until = self.ports.host.now() + PATIENCE;
        while self.ports.host.now() < until {
            self.ports.host.sleep(BETWEEN_READS).await;
            if let Some(answer) = self.memos().get::<T>(&request.memo()).await? {
                return Ok(answer);
            }
        }
        Err(Unavailable::new("get an answer in time", "the request is still queued, so look again in a minute").into())
    }

    /// A request is not tried again: the person who waits for it can ask again.
    pub(super) async fn answer_all(&self, requests: &[Relayed]) {
        join_all(requests.iter().map(|request| self.guarded(None, Box::pin(self.answer_request(request))))).await;
    }

    async fn answer_request(&self, request: &Relayed) -> Result<(), Error> {
        let (memos, name) = (self.memos(), request.memo());
        match request.errand {
            Errand::Sync => memos.set(&name, &self.sync_and_explain(&request.key).await, ANSWER_LIFE).await,
            Errand::FindOwner => {
                let owner = within(&*self.ports.host, LOOKUP_TIME, self.look_up_owner(&request.key)).await;
                memos.set(&name, &owner.unwrap_or_else(|| Err(NO_ANSWER.to_owned())), ANSWER_LIFE).await
            }
        }
    }

    async fn sync_and_explain(&self, key: &PaymentKey) -> Synced {
        match self.sync(key).await {
            Ok(view) if view.confirmed == Some(true) => Synced::Confirmed,
            Ok(_) => Synced::Unconfirmed,
            Err(Error::NotFound(_)) => match within(&*self.ports.host, LOOKUP_TIME, self.probe(key)).await {
                Some(Ok(None)) => Synced::NoLookup,
                Some(Ok(Some(Ok(())))) => Synced::NotOurs,
                Some(Ok(Some(Err(LookupError::NotFound)))) => Synced::NotFound,
                _ => Synced::Failed,
            },
            Err(error) => {
                self.report(Some(key), &error);
                Synced::Failed
            }
        }
    }
}

fn words(error: impl std::fmt::Display) -> String {
    error.to_string()
}
