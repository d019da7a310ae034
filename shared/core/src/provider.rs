//! What it takes to be a provider: verify a request, read a notification, and perhaps look a payment up.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::HeaderMap;
use paylatch_verify::{Refusal, Secrets, UnusableSecret, Verified, Window};
use serde::Deserialize;

use crate::model::digest::digest;
use crate::model::names::clipped;
use crate::ports::Http;
use crate::settings::{Section, SettingsError, TookOver};
use crate::{Account, Amount, Kind, Lister, Observation, Origin, PaymentId, Reference, Report, Timestamp, Verifier};

/// The reason to ignore an event of a type that this release has never heard of.
pub const UNKNOWN_TYPE: &str = "unknown_type";

const EVENT_CHARS_MAX: usize = 100;
const CONTEXT_CHARS_MAX: usize = 4096;

/// The receiving half of a provider. It is pure, and it is all that a receiver links.
pub trait Webhook: Send + Sync {
    /// The provider's name in paths, settings and effects: lower-case ASCII letters.
    fn name(&self) -> &'static str;

    /// The notifications in a request, if all of it is authentic. `window` is set if freshness is to be checked.
    fn verify(&self, secrets: &Secrets, request: &Incoming, window: Option<Window>) -> Result<Vec<Authentic>, Refusal>;

    /// Decodes the configured secrets.
    fn secrets(&self, texts: &[&str]) -> Result<Secrets, UnusableSecret> {
        Secrets::new(texts)
    }

    /// The default for `tolerance_seconds`.
    fn tolerance_seconds(&self) -> Option<u64> {
        None
    }

    /// The body of a 200.
    fn acknowledgement(&self) -> &'static str {
        "OK"
    }

    /// For a provider that reads its `webhook` section itself. A receiver then uses this in place of the methods above.
    fn verifier(&self, _section: &Section) -> Option<Result<Box<dyn Verifier>, SettingsError>> {
        None
    }

    /// Whether the provider also makes calls that no secret can verify, so that the absence of signed ones is a fault.
    fn has_unsigned_calls(&self) -> bool {
        false
    }

    /// Whether its name alone names an account. If not, each of its accounts has a label.
    fn has_unlabelled_account(&self) -> bool {
        true
    }
}

/// A whole provider.
pub trait Provider: Webhook {
    /// Reads the provider's `reconcile` section, which may be absent.
    fn configure(&self, section: &Section) -> Result<Reconcile, SettingsError>;

    /// Refuses a text that cannot be the id of one of its payments. The error says what one looks like.
    fn check_id(&self, _id: &PaymentId) -> Result<(), &'static str> {
        Ok(())
    }

    /// Whether it is the id of a part of a payment, whose own id only a lookup gives.
    fn is_alias(&self, _id: &PaymentId) -> bool {
        false
    }
}

/// The provider that can have an account of this name.
pub fn provider_of<'a>(account: &str, providers: &[&'a dyn Provider]) -> Option<&'a dyn Provider> {
    let account = Account::named(account)?;
    let provider = providers.iter().copied().find(|provider| provider.name() == account.provider)?;
    (account.label.is_some() || provider.has_unlabelled_account()).then_some(provider)
}

/// A request to a receiver. Nothing in it is trusted yet.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Incoming {
    /// Its headers.
    pub headers: HeaderMap,
    /// Its query string, still encoded.
    pub query: String,
    /// Its exact bytes.
    pub body: Bytes,
    /// When the gateway received it.
    pub received_at: Timestamp,
}

impl Incoming {
    /// A request with no query string.
    pub fn new(headers: HeaderMap, body: impl Into<Bytes>, received_at: Timestamp) -> Self {
        Self { headers, query: String::new(), body: body.into(), received_at }
    }

    /// A header's text. It is empty if the header is absent or not ASCII, which no scheme accepts.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

/// A notification that passed verification. It is the only thing that a receiver can store.
///
/// It takes a [`Verified`], which only a verifier can build:
///
/// ```compile_fail
/// let forged = paylatch_verify::Verified { content: b"{}" };
/// paylatch_core::Authentic::new(forged, "payment.approved");
/// ```
#[derive(Clone)]
pub struct Authentic {
    pub(crate) body: Bytes,
    pub(crate) event: String,
    /// What a repeat shares. `None`: nothing is a repeat of it.
    pub(crate) digest: Option<String>,
    pub(crate) payment_id: Option<PaymentId>,
    pub(crate) context: BTreeMap<String, String>,
}

impl Authentic {
    /// A notification of this type. Until [`Self::deduped_on`] says otherwise, only the same bytes are a repeat.
    pub fn new(verified: Verified<'_>, event: &str) -> Self {
        Self {
            body: Bytes::copy_from_slice(verified.content()),
            event: clipped(event, EVENT_CHARS_MAX),
            digest: Some(digest(&[event.as_bytes(), verified.content()], 16)),
            payment_id: None,
            context: BTreeMap::new(),
        }
    }

    /// Names the authenticated values that a repeat shares. It has no effect if one of them is empty.
    #[must_use]
    pub fn deduped_on(mut self, parts: &[&str]) -> Self {
        if parts.iter().all(|part| !part.is_empty()) {
            self.digest = Some(digest(parts, 16));
        }
        self
    }

    /// For a provider that announces different changes with the very same bytes.
    #[must_use]
    pub fn never_deduped(mut self) -> Self {
        self.digest = None;
        self
    }

    /// Files it under a payment, if the text can be an id.
    #[must_use]
    pub fn about(mut self, payment_id: &str) -> Self {
        self.payment_id = payment_id.parse().ok();
        self
    }

    /// Keeps a value from outside the body. It must not be a secret.
    #[must_use]
    pub fn with(mut self, name: &str, value: &str) -> Self {
        if !value.is_empty() {
            self.context.insert(name.to_owned(), clipped(value, CONTEXT_CHARS_MAX));
        }
        self
    }

    /// What a [`Reader`] will be given.
    pub fn stored(&self) -> Stored<'_> {
        Stored { event: &self.event, body: &self.body, context: &self.context }
    }
}

/// A notification as the receiver stored it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Stored<'a> {
    /// Its type.
    pub event: &'a str,
    /// Its verified bytes.
    pub body: &'a [u8],
    /// What [`Authentic::with`] kept.
    pub context: &'a BTreeMap<String, String>,
}

/// Makes sense of stored notifications.
pub trait Reader: Send + Sync {
    /// What this one says. The same input gives the same reading.
    fn read(&self, notification: Stored<'_>) -> Reading;
}

/// What a notification says.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reading {
    /// Something about this payment.
    Claim(PaymentId, Box<Observation>),
    /// Nothing that concerns a payment here, for this reason from a fixed list.
    Ignored(&'static str),
    /// It cannot be understood, for this reason. The text quotes no more of the body than a status.
    Unreadable(Kind, String),
    /// The reference of the checkout or the subscription with this id, for its payments that have none of their own.
    ParentReference(PaymentId, Reference),
    /// It is held, under the id that it is filed under. [`Reading::not_followed`] makes one.
    NotFollowed(Box<Observation>),
    /// It is about some other object, and only [`Lookup::follow`] can say which payments that concerns.
    Indirect,
}

impl Reading {
    /// An event of this type may have moved money that is not followed.
    pub fn not_followed(event: &str, mut seen: Observation) -> Self {
        seen.not_followed = Some(clipped(event, EVENT_CHARS_MAX));
        Self::NotFollowed(Box::new(seen))
    }
}

/// Asks a provider's API.
#[async_trait]
pub trait Lookup: Send + Sync {
    /// What the provider says of this payment now.
    async fn look_up(&self, http: &dyn Http, question: Question<'_>) -> Result<Observation, LookupError>;

    /// What a notification that read as [`Reading::Indirect`] says of each payment that it concerns. Each statement is
    /// then treated as a webhook's claim.
    async fn follow(
        &self,
        _http: &dyn Http,
        _notification: Stored<'_>,
        _now: Timestamp,
    ) -> Result<Vec<(PaymentId, Observation)>, LookupError> {
        Err(LookupError::Unreadable("this lookup can follow no other object".to_owned()))
    }

    /// The rights that the credentials need and lack.
    async fn missing_rights(&self, _http: &dyn Http, _now: Timestamp) -> Result<Vec<&'static str>, LookupError> {
        Ok(Vec::new())
    }
}

/// What a [`Lookup`] is asked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Question<'a> {
    /// Which payment.
    pub id: &'a PaymentId,
    /// What it is known to be.
    pub kind: Kind,
    /// The time.
    pub now: Timestamp,
    /// What is known of it already.
    pub known: Known<'a>,
}

/// What is known of a payment, so that a lookup of several calls can leave out those that would add nothing.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Known<'a> {
    /// It has a reference.
    pub has_reference: bool,
    /// What made it.
    pub origin: Option<Origin>,
    /// The shop has been told that it is paid.
    pub is_told_as_paid: bool,
    /// The amount that the shop was told.
    pub told_amount: Option<Amount>,
    /// The most that is confirmed or claimed to be refunded. A lower total means that a refund may have failed.
    pub refunded: Amount,
    /// The total that the shop was told is refunded.
    pub told_refunded: Amount,
    /// A webhook has announced a refund with no amount, and none has been found.
    pub awaits_refund_figure: bool,
    /// A dispute is open, or claimed to be.
    pub has_open_dispute: bool,
    /// The moment of the takeover, while it is not settled on which side of it the payment was paid.
    pub took_over_at: Option<Timestamp>,
    /// Its invoice, or a subscription's latest.
    pub invoice: Option<&'a str>,
    /// The connected account that it belongs to, where the merchant is a platform.
    pub account: Option<&'a str>,
    /// The latest end of a subscription's period that was heard.
    pub paid_until: Option<Timestamp>,
    /// The provider's id for the buyer.
    pub customer: Option<&'a str>,
    /// Every [`Observation::dispute_ids`] that has been heard.
    pub dispute_ids: &'a [String],
    /// Every [`Observation::refund_ids`] that has been heard.
    pub refund_ids: &'a [String],
    /// No lookup has given [`Observation::prices`], and the payment waits for its order or does not match it.
    pub wants_prices: bool,
}

impl Known<'_> {
    /// Whether it still matters which of a subscription's bills it is. An operator can have it told while lookups fail,
    /// and the reference that a lookup then brings must not have a renewal fulfilled.
    pub fn may_yet_fulfil(&self) -> bool {
        !self.is_told_as_paid || (!self.has_reference && self.origin.is_none())
    }
}

impl<'a> Question<'a> {
    /// About a payment proper, of which nothing is known.
    pub fn new(id: &'a PaymentId, now: Timestamp) -> Self {
        Self { id, kind: Kind::Payment, now, known: Known::default() }
    }
}

/// Why a lookup says nothing. It never means "not paid".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LookupError {
    /// The provider does not know the payment, or not yet.
    #[error("the provider does not know this payment")]
    NotFound,
    /// The provider refused the credentials.
    #[error("the provider refused the credentials (HTTP {0})")]
    Denied(u16),
    /// The reply is in order, and names a status or a currency that is not known here.
    #[error("{0}")]
    Unreadable(String),
    /// Anything else, with the least time to wait if the provider gave one.
    #[error("{0}")]
    Failed(String, Option<Duration>),
    /// The provider asks for fewer calls, and perhaps for none until this long has passed.
    #[error("the provider is slow, or at its rate limit")]
    RateLimited(Option<Duration>),
    /// The credentials are good, and may not read this sort of object.
    #[error("the key has no right to read {0}")]
    NoRight(&'static str),
    /// The reply is over the limit on size.
    #[error("the provider's reply is too large")]
    TooLarge,
    /// From [`Lookup::follow`]: the notification is about money that belongs to no payment.
    #[error("its money belongs to no payment")]
    NotFollowed,
}

impl LookupError {
    /// A provider that asks for longer is asked again after this anyway.
    pub(crate) const WAIT_MAX: Duration = Duration::from_secs(3600);

    pub(crate) fn asked_wait(&self) -> Duration {
        match self {
            Self::Failed(_, Some(wait)) | Self::RateLimited(Some(wait)) => Self::WAIT_MAX.min(*wait),
            _ => Duration::ZERO,
        }
    }
}

/// The `trust_webhook` setting: which kinds are taken on a webhook's word, with no lookup.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Trust {
    /// All or none.
    All(bool),
    /// These.
    Kinds(Vec<Kind>),
}

/// A provider with its `reconcile` section applied.
#[non_exhaustive]
pub struct Reconcile {
    /// Reads its notifications.
    pub reader: Box<dyn Reader>,
    /// Its lookup, if that is set up.
    pub lookup: Option<Box<dyn Lookup>>,
    /// What needs no lookup.
    pub trust: Trust,
    /// The only account whose payments count.
    pub account: Option<String>,
    /// Test-mode payments are ignored.
    pub live: bool,
    /// The provider says of each payment whether it is a test. Elsewhere only `live` does.
    pub marks_tests: bool,
    /// Its lookup also takes a subscription's id.
    pub has_subscriptions: bool,
    /// None of its money is real, whatever the provider says.
    pub sandbox: bool,
    /// Types of event that are none of this shop's business. A `*` stands for anything.
    pub ignore_events: Vec<String>,
    /// The sweeper's budget.
    pub lookups_per_minute: u32,
    /// Reads its lists, if it has any and they are set up.
    pub lister: Option<Box<dyn Lister>>,
    /// Reads its report.
    pub report: Option<Box<dyn Report>>,
    /// What was paid before the takeover was fulfilled by the shop's old handler.
    pub took_over: TookOver,
    /// Whether to read its lists from that moment on.
    pub catch_up: bool,
}

impl Reconcile {
    /// With no lookup, no trust and no account.
    pub fn new(reader: impl Reader + 'static, lookups_per_minute: u32) -> Self {
        Self {
            reader: Box::new(reader),
            lookup: None,
            trust: Trust::All(false),
            account: None,
            live: true,
            marks_tests: false,
            has_subscriptions: false,
            sandbox: false,
            ignore_events: Vec::new(),
            lookups_per_minute,
            lister: None,
            report: None,
            took_over: TookOver::Unset,
            catch_up: true,
        }
    }

    /// The lists to catch up from, and the moment to begin at.
    pub(crate) fn catching_up(&self, now: Timestamp) -> Option<(&dyn Lister, Timestamp)> {
        self.lister.as_deref().zip(self.took_over.moment(now)).filter(|_| self.catch_up)
    }

    pub(crate) fn has_only_tests(&self) -> bool {
        self.sandbox || !(self.live || self.marks_tests)
    }

    /// Whether `ignore_events` names this type.
    pub fn ignores(&self, event: &str) -> bool {
        self.ignore_events.iter().any(|pattern| match pattern.split_once('*') {
            Some((start, end)) => event.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => pattern == event,
        })
    }

    pub(crate) fn trusts(&self, kind: Kind) -> bool {
        match &self.trust {
            Trust::All(all) => *all,
            Trust::Kinds(kinds) => kinds.contains(&kind),
        }
    }

    pub(crate) fn lookup_for(&self, kind: Kind) -> Option<&dyn Lookup> {
        self.lookup.as_deref().filter(|_| !self.trusts(kind))
    }
}
