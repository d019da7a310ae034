//! Inyo: pulls, pushes and card checks. Nothing is signed, so Basic auth is mandatory here.

mod lookup;

use paylatch_core::settings::{Section, SettingsError};
use paylatch_core::{
    Amount, Authentic, Currency, Field, Incoming, Kind, Observation, Operation, Provider, Reader, Reading, Reconcile,
    Stage, Stored, UNKNOWN_TYPE, Webhook,
};
use paylatch_verify::{Refusal, Secrets, Window, basic};
use serde_json::json;

use crate::Profile;
use crate::json::{Flaw, Node, claim};

/// Inyo.
#[derive(Clone, Copy, Debug)]
pub struct Inyo;

pub(crate) const PROFILE: Profile = Profile {
    provider: &Inyo,
    title: "Inyo",
    is_default: true,
    settings: include_str!("settings.toml"),
    events: include_str!("events.txt"),
    webhook_setup: "Give it to Inyo's onboarding team, with the user and password of inyo.webhook.secrets.",
    signs_with_api_key: false,
    described: None,
};

impl Webhook for Inyo {
    fn name(&self) -> &'static str {
        "inyo"
    }

    fn verify(&self, secrets: &Secrets, request: &Incoming, _: Option<Window>) -> Result<Vec<Authentic>, Refusal> {
        let verified = basic::verify(secrets, request.header("authorization"), &request.body)?;
        let body = Node::or_empty(&request.body);
        let (family, status) = (body.word("event"), status(&body));
        let authentic =
            Authentic::new(verified, format!("{family} {status}").trim()).about(&body.word("externalPaymentId"));
        // Inyo's own key would swallow a second partial refund, so only the same body repeats a refund.
        Ok(vec![if is_refund(&status) {
            authentic
        } else {
            authentic.deduped_on(&[&body.word("paymentId"), &family, &status])
        }])
    }
}

impl Provider for Inyo {
    fn configure(&self, section: &Section) -> Result<Reconcile, SettingsError> {
        lookup::configure(section)
    }
}

impl Reader for Inyo {
    fn read(&self, notification: Stored<'_>) -> Reading {
        let kind = match Node::parse(notification.body).and_then(|body| body.required::<String>("event")).as_deref() {
            Ok("PULL") => Kind::Payment,
            Ok("PUSH") => Kind::Payout,
            Ok("CHECK") => Kind::CardCheck,
            Ok(_) => return Reading::Ignored(UNKNOWN_TYPE),
            Err(_) => {
                return Flaw::Malformed("the body is not a JSON object with an event".to_owned())
                    .reading(Kind::Payment);
            }
        };
        change(notification.body, kind).unwrap_or_else(|flaw| flaw.reading(kind))
    }
}

fn status(body: &Node) -> String {
    body.text("newStatus").unwrap_or_else(|| body.word("status"))
}

fn is_refund(status: &str) -> bool {
    matches!(status, "REFUNDED" | "PARTIALLY_REFUNDED")
}

fn stage(kind: Kind, status: &str) -> Option<Stage> {
    Some(match (kind, status) {
        (Kind::CardCheck, "AUTHORIZED") | (Kind::Payment | Kind::Payout, "CAPTURED") => Stage::Paid,
        (Kind::Payment, "PARTIALLY_CAPTURED") => Stage::Paid,
        (Kind::Payment, "AUTHORIZED") => Stage::Authorized,
        (Kind::Payout, "AUTHORIZED") | (_, "PENDING") => Stage::Pending,
        (Kind::Payment, "VOIDED") => Stage::Cancelled,
        (Kind::CardCheck, "VOIDED") | (_, "DECLINED") => Stage::Failed,
        (_, "CHALLENGE") => Stage::ActionRequired,
        _ => return None,
    })
}

fn change(raw: &[u8], kind: Kind) -> Result<Reading, Flaw> {
    let body = Node::parse(raw)?;
    let (status, money) = (status(&body), body.object("amount"));
    let mut seen = Observation::default();
    seen.kind = kind;
    seen.attempt = body.word("paymentId");
    seen.account = body.text("agentId");
    seen.reference = body.optional("externalPaymentId")?;
    seen.currency = money.optional("currency")?;
    if kind == Kind::Payment && is_refund(&status) {
        seen.operation = Some(Operation::refund(String::from_utf8_lossy(raw), money.required("total")?));
    } else {
        seen.amount = money.optional("total")?;
        seen.stage = stage(kind, &status);
        seen.unknown_status = seen.stage.is_none().then_some(status);
    }
    if seen.stage == Some(Stage::Paid) || seen.operation.is_some() {
        seen.must_agree.push(Field::Currency);
    }
    seen.details = body.details(&["paymentId", "statusCode", "statusDescription"]);
    seen.date_by_event(body.time("eventDate"));
    let received = body.object("recipientAmount");
    if let Some(total) = received.optional::<Amount>("total")? {
        let currency = received.optional::<Currency>("currency")?;
        seen.details.insert("recipientAmount".to_owned(), json!({ "total": total, "currency": currency }));
    }
    Ok(claim(body.required("externalPaymentId")?, seen))
}
