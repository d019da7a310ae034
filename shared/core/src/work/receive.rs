//! The receiver: verify, store on condition of absence, prompt the consumer.

use std::sync::Arc;

use futures::future::join_all;
use paylatch_verify::{Refusal, Window};

use crate::model::digest::digest;
use crate::model::notification::{Notification, State};
use crate::ports::{Http, Message, Ports, Put, Signal};
use crate::settings::{Accounts, Settings, WebhookSettings};
use crate::stored::{Pointer, Row, encode};
use crate::{Authentic, Error, Incoming, NotVerified, PaymentId, PaymentKey, Timestamp, Webhook};

/// The largest body that a receiver takes: 256 KiB.
pub const BODY_BYTES_MAX: usize = 256 * 1024;
/// `paylatch doctor` sends it with its forgery, which must not ring the alarm for a wrong secret.
pub const PROBE_HEADER: &str = "paylatch-probe";
const PUTS_AT_ONCE: usize = 16;

const UNAUTHORIZED: Answer = Answer { status: 401, body: "Unauthorized" };
const NOT_FOUND: Answer = Answer { status: 404, body: "Not Found" };
const NOT_ALLOWED: Answer = Answer { status: 405, body: "Method Not Allowed" };
const TOO_LARGE: Answer = Answer { status: 413, body: "Content Too Large" };
const UNAVAILABLE: Answer = Answer { status: 503, body: "Service Unavailable" };

/// Takes the webhooks of one provider's accounts.
pub struct Receiver {
    ports: Ports,
    webhook: &'static dyn Webhook,
    settings: Settings,
    http: Option<Arc<dyn Http>>,
}

/// What to tell the provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The body, which gives a forger nothing.
    pub body: &'static str,
}

impl Receiver {
    /// A receiver that reads only the section `accounts`, and the `webhook` sections of this provider's accounts.
    pub fn new(ports: Ports, webhook: &'static dyn Webhook) -> Self {
        Self { settings: Settings::new(ports.sections.clone()), ports, webhook, http: None }
    }

    /// With the means to fetch a certificate, for a provider that signs with one.
    #[must_use]
    pub fn with_http(mut self, http: Arc<dyn Http>) -> Self {
        self.http = Some(http);
        self
    }

    /// Reads the settings ahead of the first request, which reports whatever is wrong with them.
    pub async fn prepare(&self) {
        // Most shops have no further accounts, and their list would cost each start a second read.
        if self.webhook.has_unlabelled_account() {
            self.webhook_settings(self.webhook.name()).await.ok();
        } else {
            self.accounts().await.ok();
        }
    }

    /// After a 200, every notification of the request is stored and due. An unauthenticated request writes nothing.
    /// `label` names the account, if it is a further one.
    pub async fn receive(&self, label: Option<&str>, method: &http::Method, request: &Incoming) -> Answer {
        if method != http::Method::POST {
            return NOT_ALLOWED;
        }
        if request.body.len() > BODY_BYTES_MAX {
            return self.refuse("too_large", TOO_LARGE);
        }
        let (account, settings) = match self.find_account(label).await {
            Ok(Some(found)) => found,
            Ok(None) => return self.refuse("no_account", NOT_FOUND),
            Err(error) => {
                self.ports.monitor.record(None, Signal::Fault(&error));
                return self.refuse("no_secret", UNAVAILABLE);
            }
        };
        let (acknowledgement, retry_status) = match &*settings {
            WebhookSettings::Secrets { .. } => (self.webhook.acknowledgement(), UNAVAILABLE.status),
            WebhookSettings::Verifier(verifier) => (verifier.acknowledgement(), verifier.retry_status()),
        };
        let send_again = Answer { status: retry_status, ..UNAVAILABLE };
        let verified = self.verify(&settings, request).await;
        if verified.is_ok() && self.webhook.has_unsigned_calls() {
            self.ports.monitor.record(None, Signal::Signed);
        }
        match verified {
            Ok(notifications) if self.store_all(&account, &notifications).await => {
                Answer { status: 200, body: acknowledgement }
            }
            Ok(_) => send_again,
            Err(NotVerified::Unavailable(error)) => {
                self.ports.monitor.record(None, Signal::Fault(&error));
                send_again
            }
            Err(NotVerified::Refused(Refusal::Unsigned)) => {
                self.ports.monitor.record(None, Signal::Unsigned(self.webhook.name()));
                UNAUTHORIZED
            }
            Err(NotVerified::Refused(_)) if request.headers.contains_key(PROBE_HEADER) => {
                self.refuse("probe", UNAUTHORIZED)
            }
            Err(NotVerified::Refused(refusal)) => self.refuse(refusal.code(), UNAUTHORIZED),
        }
    }

    /// A stranger chooses the label, so it leads to no read of its own unless the list has it.
    async fn find_account(&self, label: Option<&str>) -> Result<Option<(String, Arc<WebhookSettings>)>, Error> {
        let provider = self.webhook.name();
        let account = match label {
            None => self.webhook.has_unlabelled_account().then(|| provider.to_owned()),
            Some(label) => self.accounts().await?.names.get(&format!("{provider}-{label}")).cloned(),
        };
        let Some(account) = account else { return Ok(None) };
        let settings = self.webhook_settings(&account).await?;
        Ok(Some((account, settings)))
    }

    async fn accounts(&self) -> Result<Arc<Accounts>, Error> {
        self.settings.get(Accounts::SECTION, Accounts::parse).await
    }

    async fn webhook_settings(&self, account: &str) -> Result<Arc<WebhookSettings>, Error> {
        self.settings.get(&format!("{account}.webhook"), |section| WebhookSettings::parse(section, self.webhook)).await
    }

    async fn verify(&self, settings: &WebhookSettings, request: &Incoming) -> Result<Vec<Authentic>, NotVerified> {
        match settings {
            WebhookSettings::Verifier(verifier) => verifier.verify(request, self.http.as_deref()).await,
            WebhookSettings::Secrets { secrets, tolerance_seconds } => {
                let window = tolerance_seconds.map(|seconds| Window::new(request.received_at.seconds(), seconds));
                Ok(self.webhook.verify(secrets, request, window)?)
            }
        }
    }

    fn refuse(&self, reason: &'static str, answer: Answer) -> Answer {
        self.ports.monitor.record(None, Signal::Refused { provider: self.webhook.name(), reason });
        answer
    }

    /// Gives whether all are stored.
    async fn store_all(&self, account: &str, notifications: &[Authentic]) -> bool {
        // The gateway's time judges freshness only. An old event file must not make a claim look days old.
        let now = self.ports.host.now();
        let mut messages = Vec::new();
        let mut is_stored = true;
        for some in notifications.chunks(PUTS_AT_ONCE) {
            for outcome in join_all(some.iter().map(|authentic| self.store(account, authentic, now))).await {
                is_stored &= outcome.is_ok();
                messages.extend(outcome.ok().flatten());
            }
            if !is_stored {
                break;
            }
        }
        self.ports.prompt(&messages).await;
        is_stored
    }

    /// Gives the message to send, unless the notification was finished before.
    async fn store(&self, account: &str, authentic: &Authentic, now: Timestamp) -> Result<Option<Message>, ()> {
        let digest = authentic.digest.clone().unwrap_or_else(|| digest(&[self.ports.token(), now.to_string()], 16));
        let payment_id = authentic.payment_id.clone().unwrap_or_else(|| PaymentId::standing_in_for(&digest));
        let notification = Notification {
            filed_under: PaymentKey::new(account, payment_id),
            is_anonymous: authentic.payment_id.is_none(),
            digest,
            event: authentic.event.clone(),
            received_at: now,
            context: authentic.context.clone(),
            state: State::Pending,
            ignored_for: String::new(),
            body: authentic.body.clone(),
        };
        let record = |signal: Signal<'_>| self.ports.monitor.record(Some(&notification.filed_under), signal);
        let item = encode(&notification, self.ports.token());
        let is_finished =
            match self.ports.store.put(&item, None).await.map_err(|error| record(Signal::Fault(&error)))? {
                Put::Done => {
                    record(Signal::Accepted(&notification.event));
                    false
                }
                Put::Conflict(stored) => {
                    record(Signal::Duplicate(&notification.event));
                    let stored = stored.and_then(|item| Row::<Notification>::decode(&item).ok());
                    stored.is_some_and(|row| row.record.state != State::Pending)
                }
            };
        Ok((!is_finished).then(|| Pointer::to(item.key).message()))
    }
}
