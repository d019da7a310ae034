//! HibouPay. Its events are final and state no amount. Its status query is optional and not published.

use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{
    Authentic, Field, Incoming, Kind, Observation, Provider, Reader, Reading, Reconcile, Stage, Stored, Trust,
    UNKNOWN_TYPE, Webhook,
};
use paylatch_verify::{Refusal, Secrets, Window, timestamped};

use crate::Profile;
use crate::json::{Flaw, Node, claim};
use crate::unpublished::WebhookTerms;

const TERMS: WebhookTerms = WebhookTerms {
    fields: &[("id", "sessionId"), ("status", "outcome"), ("reference", "platformPaymentId")],
    statuses: &[
        ("pending", Stage::Pending),
        ("approved", Stage::Paid),
        ("denied", Stage::Failed),
        ("cancelled", Stage::Cancelled),
        ("expired", Stage::Expired),
    ],
    required: &[],
};

/// HibouPay.
#[derive(Clone, Copy, Debug)]
pub struct HibouPay;

pub(crate) const PROFILE: Profile = Profile {
    provider: &HibouPay,
    title: "HibouPay",
    is_default: true,
    settings: include_str!("settings.toml"),
    events: include_str!("events.txt"),
    webhook_setup: "Set it as the callback URL in HibouPay's panel, and pass it as platformCallbackUrl when you create a session.",
    signs_with_api_key: false,
    described: None,
};

impl Webhook for HibouPay {
    fn name(&self) -> &'static str {
        "hiboupay"
    }

    fn verify(&self, secrets: &Secrets, request: &Incoming, window: Option<Window>) -> Result<Vec<Authentic>, Refusal> {
        let verified = timestamped::verify(secrets, request.header("x-hiboupay-signature"), &request.body, window)?;
        let body = Node::or_empty(&request.body);
        let (event, session) = (body.word("event"), body.word("sessionId"));
        // HibouPay advises deduping on the delivery id, which is unsigned. The signed fields catch the same repeats.
        let authentic = Authentic::new(verified, &event).deduped_on(&[&session, &event]).about(&session);
        Ok(vec![authentic.with("delivery_id", request.header("x-hiboupay-delivery-id"))])
    }

    fn tolerance_seconds(&self) -> Option<u64> {
        Some(300)
    }
}

impl Provider for HibouPay {
    fn configure(&self, section: &Section) -> Result<Reconcile, SettingsError> {
        TERMS.configure(section, |has_lookup| {
            let mut reconcile = Reconcile::new(Self, if has_lookup { 300 } else { 1000 });
            reconcile.trust = Trust::All(!has_lookup);
            reconcile
        })
    }
}

impl Reader for HibouPay {
    fn read(&self, notification: Stored<'_>) -> Reading {
        session(notification.body).unwrap_or_else(|flaw| flaw.reading(Kind::Payment))
    }
}

fn session(body: &[u8]) -> Result<Reading, Flaw> {
    let body = Node::parse(body)?;
    let stage = match body.required::<String>("event")?.as_str() {
        "payment.approved" => Stage::Paid,
        "payment.denied" => Stage::Failed,
        "session.cancelled" => Stage::Cancelled,
        "session.expired" => Stage::Expired,
        _ => return Ok(Reading::Ignored(UNKNOWN_TYPE)),
    };
    let mut seen = Observation::default();
    match body.text("outcome") {
        Some(outcome) if TERMS.stage(&outcome) != Some(stage) => seen.unknown_status = Some(outcome),
        _ => seen.stage = Some(stage),
    }
    seen.reference = body.optional("platformPaymentId")?;
    seen.must_agree.extend((stage == Stage::Paid).then_some(Field::Reference));
    seen.details = body.details(&["authorizationId", "reason"]);
    seen.date_by_event(body.time("occurredAt"));
    Ok(claim(body.required("sessionId")?, seen))
}
