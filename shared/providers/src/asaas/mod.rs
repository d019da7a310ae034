//! Asaas. A webhook holds the same object that the lookup gives, under a static token.

mod lists;
mod objects;

use async_trait::async_trait;
use paylatch_core::ports::Http;
use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{
    Authentic, Field, Incoming, Kind, Lookup, LookupError, Notice, NoticeKind, Observation, Origin, PaymentId,
    Provider, Question, Reader, Reading, Reconcile, Stage, Status, Stored, Timestamp, Webhook,
};
use paylatch_verify::{Refusal, Secrets, Window, token};
use secrecy::SecretString;

use crate::Profile;
use crate::api::{Calls, Endpoint};
use crate::json::{Flaw, Node, claim};
use crate::keys::reconcile_keys;
use crate::vocabulary::{Handling, Vocabulary};

const VOCABULARY: Vocabulary = Vocabulary(include_str!("vocabulary.txt"));

const CHARGES_OF_SUBSCRIPTION: &str = "/v3/payments?subscription={id}&limit=100";

/// Asaas.
#[derive(Clone, Copy, Debug)]
pub struct Asaas;

impl Asaas {
    /// The default for `base_url`.
    pub const API_URL: &str = "https://api.asaas.com";
}

pub(crate) const PROFILE: Profile = Profile {
    provider: &Asaas,
    title: "Asaas",
    is_default: false,
    settings: include_str!("settings.toml"),
    events: include_str!("events.txt"),
    webhook_setup: "Create a webhook with it, and enter the token of asaas.webhook.secrets as its authentication token.",
    signs_with_api_key: false,
    described: None,
};

impl Webhook for Asaas {
    fn name(&self) -> &'static str {
        "asaas"
    }

    fn verify(&self, secrets: &Secrets, request: &Incoming, _: Option<Window>) -> Result<Vec<Authentic>, Refusal> {
        let verified = token::verify(secrets, request.header("asaas-access-token"), &request.body)?;
        let event = Node::or_empty(&request.body);
        let authentic = Authentic::new(verified, &event.word("event")).deduped_on(&[&event.word("id")]);
        let id = ["payment", "subscription", "checkout"].into_iter().find_map(|name| event.object(name).text("id"));
        Ok(vec![authentic.about(&id.unwrap_or_default())])
    }
}

reconcile_keys! {
    struct Keys {
        api_key: Option<SecretString>,
        base_url: Option<String>,
    }
}

/// `None` until there is a key.
pub(crate) fn api(
    section: &Section,
    base_url: Option<&str>,
    api_key: Option<&SecretString>,
) -> Result<Option<Endpoint>, SettingsError> {
    let base = Endpoint::under(section, base_url.unwrap_or(Asaas::API_URL), "")?;
    api_key.map(|key| base.with(section, "api_key", ("access_token", ""), key)).transpose()
}

impl Provider for Asaas {
    fn configure(&self, section: &Section) -> Result<Reconcile, SettingsError> {
        let keys: Keys = section.parse()?;
        // The quota is 25,000 calls in 12 hours, or 34 a minute, and it is shared with the shop.
        let mut reconcile = keys.over(Reconcile::new(Self, 20));
        reconcile.has_subscriptions = true;
        if let Some(base) = api(section, keys.base_url.as_deref(), keys.api_key.as_ref())? {
            reconcile.lister = Some(Box::new(lists::Lists(base.clone())));
            reconcile.lookup = Some(Box::new(Api(base)));
        }
        Ok(reconcile)
    }

    fn check_id(&self, id: &PaymentId) -> Result<(), &'static str> {
        id.as_str().starts_with("pay_").then_some(()).ok_or("Asaas's start with pay_, and are not the invoice's number")
    }
}

impl Reader for Asaas {
    fn read(&self, notification: Stored<'_>) -> Reading {
        let kind = if notification.event.starts_with("SUBSCRIPTION_") { Kind::Subscription } else { Kind::Payment };
        event(notification.body).unwrap_or_else(|flaw| flaw.reading(kind))
    }
}

/// It goes by the event's family, so an event that Asaas adds to one is followed too.
fn event(body: &[u8]) -> Result<Reading, Flaw> {
    let event = Node::parse(body)?;
    let name: String = event.required("event")?;
    let family = name.split_once('_').map(|(family, _)| family);
    match family.filter(|_| VOCABULARY.ignores(&name).is_none()) {
        Some("PAYMENT") => payment_event(&name, &event),
        Some("SUBSCRIPTION") => subscription_event(&name, &event),
        Some("CHECKOUT") => {
            // Its payments have a null reference, and its own event is no further money.
            let checkout = event.object("checkout");
            let id = checkout.required("id")?;
            let reference = checkout.optional("externalReference")?;
            Ok(reference.map_or(Reading::Ignored("no_change"), |reference| Reading::ParentReference(id, reference)))
        }
        _ if is_unfollowed_money(&name, &event) => Ok(Reading::not_followed(&name, Observation::default())),
        _ => Ok(Reading::Ignored(VOCABULARY.reason_to_ignore(&name))),
    }
}

/// A buyer's claim of Pix fraud blocks the money, and no event of the charge says so. Asaas's documents give the
/// block's object two names.
fn is_unfollowed_money(name: &str, event: &Node) -> bool {
    let is_fraud_claim = |field| event.object(field).word("type") == "PIX_INFRACTION";
    let is_blocked = name == "BALANCE_VALUE_BLOCKED" && ["balance", "balanceData"].into_iter().any(is_fraud_claim);
    is_blocked || VOCABULARY.event(name) == Some(Handling::Held)
}

fn payment_event(name: &str, event: &Node) -> Result<Reading, Flaw> {
    let object = event.object("payment");
    let id = object.required("id")?;
    let mut seen = objects::payment(object)?;
    let is_paid = seen.stage == Some(Stage::Paid);
    seen.must_agree.extend(is_paid.then_some(Field::Reference));
    seen.as_of = objects::brasilia_time(event.text("dateCreated"));
    seen.particulars.occurred_at = seen.as_of;
    let notice = |kind| Notice::new(kind, event.word("id"), name.strip_prefix("PAYMENT_").map(str::to_owned));
    match name {
        "PAYMENT_RECEIVED_IN_CASH_UNDONE" | "PAYMENT_RESTORED" => seen.is_undone = seen.stage == Some(Stage::Pending),
        "PAYMENT_CREDIT_CARD_CAPTURE_REFUSED" | "PAYMENT_REPROVED_BY_RISK_ANALYSIS" => {
            seen.notices.push(notice(NoticeKind::Decline));
        }
        "PAYMENT_REFUND_DENIED" => seen.notices.push(notice(NoticeKind::FailedOperation)),
        "PAYMENT_CONFIRMED" | "PAYMENT_RECEIVED" if is_paid => seen.paid_at = time_of_payment(name, object, &seen),
        _ => {}
    }
    Ok(claim(id, seen))
}

/// The event's own time, if it is the first to say that the charge is paid. A card is RECEIVED a month after that.
fn time_of_payment(name: &str, charge: &Node, seen: &Observation) -> Option<Timestamp> {
    let sent_at = seen.as_of?;
    let is_a_slip_confirmed = name == "PAYMENT_CONFIRMED" && charge.word("billingType") == "BOLETO";
    let is_first = match &seen.paid_within {
        Some(day) => day.contains(&sent_at) || (is_a_slip_confirmed && sent_at > *day.end()),
        None => true,
    };
    is_first.then_some(sent_at)
}

fn subscription_event(name: &str, event: &Node) -> Result<Reading, Flaw> {
    let object = event.object("subscription");
    let mut seen = objects::subscription(object)?;
    // A subscription is ACTIVE from its creation, paid or not. Only an update can mean that it goes on after a pause.
    if seen.subscription_status == Some(Status::Active) && name != "SUBSCRIPTION_UPDATED" {
        seen.subscription_status = Some(Status::Pending);
    }
    if name == "SUBSCRIPTION_DELETED" {
        seen.subscription_status = Some(Status::Ended);
    }
    seen.as_of = objects::brasilia_time(event.text("dateCreated"));
    Ok(claim(object.required("id")?, seen))
}

struct Api(Endpoint);

#[async_trait]
impl Lookup for Api {
    async fn look_up(&self, http: &dyn Http, question: Question<'_>) -> Result<Observation, LookupError> {
        let calls = self.0.calls(http, question.now);
        if question.kind == Kind::Subscription {
            return look_up_subscription(calls, question.id.as_str()).await;
        }
        let reply = calls.get("/v3/payments/{id}", question.id.as_str()).await?;
        let mut seen = objects::payment(&reply)?;
        seen.payment_id = reply.text("id");
        seen.disputed = seen.dispute.is_none().then_some(false);
        let may_fulfil = seen.stage == Some(Stage::Paid) && question.known.may_yet_fulfil();
        if let Some(subscription) = seen.particulars.subscription.as_ref().filter(|_| may_fulfil) {
            let charges = calls.get_if_shown(CHARGES_OF_SUBSCRIPTION, subscription).await?.unwrap_or_default();
            seen.origin = objects::is_renewal(&reply, &charges)?.then_some(Origin::Renewal);
        }
        seen.unknown_status.take().map_or(Ok(seen), |status| Err(Flaw::unknown("status", &status).into()))
    }
}

async fn look_up_subscription(calls: Calls<'_>, id: &str) -> Result<Observation, LookupError> {
    let reply = calls.get("/v3/subscriptions/{id}", id).await?;
    let mut seen = objects::subscription(&reply)?;
    seen.payment_id = reply.text("id");
    if seen.subscription_status == Some(Status::Active) {
        let charges = calls.get_related("its charges", CHARGES_OF_SUBSCRIPTION, id).await?;
        objects::judge_by_charges(&mut seen, &reply, charges.objects("data")?);
    }
    Ok(seen)
}
