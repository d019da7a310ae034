//! YooBank PAY-IN. Its lookup is required and not published, so the merchant describes it.

use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{
    Authentic, Field, Incoming, Kind, Observation, PaymentId, Provider, Reader, Reading, Reconcile, Stage, Stored,
    UNKNOWN_TYPE, Webhook,
};
use paylatch_verify::{Refusal, Secrets, Window, yoobank};

use crate::Profile;
use crate::json::{Flaw, Node, claim};
use crate::unpublished::{Statuses, WebhookTerms};

const TERMS: WebhookTerms = WebhookTerms {
    fields: &[
        ("id", "intent_uuid"),
        ("status", "status"),
        ("account", "merchant_uuid"),
        ("currency", "asset"),
        ("amount", "expected_amount"),
        ("reference", "reference"),
    ],
    statuses: &[
        ("created", Stage::Pending),
        ("awaiting_payment", Stage::Pending),
        ("paid", Stage::Paid),
        ("expired", Stage::Expired),
    ],
    required: &[Field::Account, Field::Currency, Field::Amount, Field::Reference],
};

/// YooBank.
#[derive(Clone, Copy, Debug)]
pub struct YooBank;

pub(crate) const PROFILE: Profile = Profile {
    provider: &YooBank,
    title: "YooBank",
    is_default: true,
    settings: include_str!("settings.toml"),
    events: include_str!("events.txt"),
    webhook_setup: "Register it with YooBank for pay_in.created, pay_in.awaiting_payment and pay_in.paid.",
    signs_with_api_key: false,
    described: None,
};

impl Webhook for YooBank {
    fn name(&self) -> &'static str {
        "yoobank"
    }

    fn verify(&self, secrets: &Secrets, request: &Incoming, window: Option<Window>) -> Result<Vec<Authentic>, Refusal> {
        let headers = yoobank::Headers {
            timestamp: request.header("x-yoobank-timestamp"),
            event_id: request.header("x-yoobank-event-id"),
            delivery_id: request.header("x-yoobank-delivery-id"),
            event_type: request.header("x-yoobank-event-type"),
            signature: request.header("x-yoobank-signature"),
        };
        let verified = yoobank::verify(secrets, &headers, &request.body, window)?;
        let authentic = Authentic::new(verified, headers.event_type).with("event_id", headers.event_id);
        let body = Node::or_empty(&request.body);
        // A body that contradicts its header must not use up the id of the event that the header names.
        if !body.word("event_uuid").eq_ignore_ascii_case(headers.event_id) {
            return Ok(vec![authentic]);
        }
        Ok(vec![authentic.deduped_on(&[headers.event_id, headers.event_type]).about(&body.word("intent_uuid"))])
    }
}

impl Provider for YooBank {
    fn configure(&self, section: &Section) -> Result<Reconcile, SettingsError> {
        let pay_ins = PayIns(TERMS.statuses(section)?);
        TERMS.configure(section, |_| Reconcile::new(pay_ins, 300))
    }

    fn check_id(&self, id: &PaymentId) -> Result<(), &'static str> {
        let is_hex = id.as_str().bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let is_a_uuid = is_hex && id.as_str().split('-').map(str::len).eq([8, 4, 4, 4, 12]);
        is_a_uuid.then_some(()).ok_or("YooBank's are the UUIDs of its intents")
    }
}

/// Reads with the default statuses.
impl Reader for YooBank {
    fn read(&self, notification: Stored<'_>) -> Reading {
        read(notification, &|status| TERMS.stage(status))
    }
}

/// YooBank publishes no list of statuses, so the merchant's own apply to its webhooks too.
struct PayIns(Statuses);

impl Reader for PayIns {
    fn read(&self, notification: Stored<'_>) -> Reading {
        read(notification, &|status| self.0.stage(status))
    }
}

type StageOf<'a> = &'a dyn Fn(&str) -> Option<Stage>;

fn read(notification: Stored<'_>, stage_of: StageOf<'_>) -> Reading {
    let stage = match notification.event {
        "pay_in.created" | "pay_in.awaiting_payment" => Stage::Pending,
        "pay_in.paid" => Stage::Paid,
        _ => return Reading::Ignored(UNKNOWN_TYPE),
    };
    pay_in(notification, stage, stage_of).unwrap_or_else(|flaw| flaw.reading(Kind::Payment))
}

fn pay_in(notification: Stored<'_>, stage: Stage, stage_of: StageOf<'_>) -> Result<Reading, Flaw> {
    let body = Node::parse(notification.body)?;
    if notification.context.get("event_id").is_none_or(|id| !id.eq_ignore_ascii_case(&body.word("event_uuid"))) {
        return Err(Flaw::Malformed("event_uuid is not the header's event id".to_owned()));
    }
    let mut seen = Observation::default();
    let status = body.word("status");
    match stage_of(&status) {
        // The event says what happened, and the body may have been written later. Paid needs both.
        Some(stated) if stage == Stage::Pending || stated == stage => seen.stage = Some(stage),
        _ => seen.unknown_status = Some(status),
    }
    seen.account = Some(body.required("merchant_uuid")?);
    seen.currency = Some(body.required("asset")?);
    seen.amount = Some(body.required("expected_amount")?);
    seen.reference = body.optional("reference")?;
    seen.must_agree = TERMS.required.to_vec();
    seen.details = body.details(&["rail", "expires_at"]);
    seen.created_at = body.time("created_at");
    seen.date_by_event(body.time("updated_at"));
    Ok(claim(body.required("intent_uuid")?, seen))
}
