//! Adyen under automatic capture, where a successful AUTHORISATION means paid. It has no lookup.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use fastrand::Rng;

use super::{Delivery, Imitation, Names, named, sign};
use crate::json::Json;
use crate::{Event, Impossible, Kind, Named, Payment, Step, dates, ids};

const MERCHANT: &str = "PaylatchSandbox";
const UNKNOWN: &str = "REPORT_AVAILABLE";
/// Adyen gives a refusal no code of its own. This name lets one be asked for; on the wire it is an AUTHORISATION.
const REFUSED: &str = "AUTHORISATION_REFUSED";
const EVENTS: &[Named] = &[
    named("AUTHORISATION"),
    named(REFUSED),
    named("CAPTURE"),
    named("CANCELLATION"),
    named("TECHNICAL_CANCEL"),
    named("OFFER_CLOSED"),
    named("REFUND"),
    named("REFUND_FAILED"),
    named("NOTIFICATION_OF_FRAUD"),
    named("NOTIFICATION_OF_CHARGEBACK"),
    named("CHARGEBACK"),
    named("CHARGEBACK_REVERSED"),
];

pub(super) struct Adyen;

impl Imitation for Adyen {
    fn events(&self) -> &'static [Named] {
        EVENTS
    }

    fn unknown_event(&self) -> &'static str {
        UNKNOWN
    }

    fn currency(&self) -> &'static str {
        "EUR"
    }

    fn new_id(&self, _kind: Kind, rng: &mut Rng) -> String {
        psp_reference(rng)
    }

    fn sends(&self, _payment: &Payment, step: Step) -> Option<Names> {
        let names: Names = match step {
            Step::Create => &[],
            Step::Await | Step::Authorize | Step::ChangePlan | Step::ScheduleEnd => return None,
            Step::Capture { .. } | Step::Decline => &["AUTHORISATION"],
            Step::Cancel => &["CANCELLATION"],
            Step::Expire => &["OFFER_CLOSED"],
            Step::Refund { .. } => &["REFUND"],
            Step::FailRefund => &["REFUND_FAILED"],
            Step::OpenDispute => &["NOTIFICATION_OF_CHARGEBACK"],
            Step::WinDispute => &["CHARGEBACK_REVERSED"],
            Step::LoseDispute => &["CHARGEBACK"],
        };
        Some(names)
    }

    fn sends_on_request(&self, step: Step) -> Names {
        match step {
            Step::Capture { .. } => &["CAPTURE", "NOTIFICATION_OF_FRAUD"],
            Step::Decline => &[REFUSED],
            Step::Cancel => &["TECHNICAL_CANCEL"],
            _ => &[],
        }
    }

    fn deliver(&self, event: &Event, secret: &str, _now_ms: u64, _rng: &mut Rng) -> Result<Delivery, Impossible> {
        let item = Json::new().object("NotificationRequestItem", signed_item(event, &hex::decode(secret)?)?);
        let body = Json::new()
            .with("live", (!event.payment.is_test).to_string())
            .list("notificationItems", [item])
            .into_bytes();
        Ok(Delivery { query: None, headers: Vec::new(), body })
    }
}

fn signed_item(event: &Event, key: &[u8]) -> Result<Json, Impossible> {
    let payment = &event.payment;
    let code = if event.name == REFUSED { "AUTHORISATION" } else { event.name.as_str() };
    let (psp, original, cents) = match modification(payment, code) {
        // Some of a dispute's events come under the payment's own reference, and name no dispute.
        Some((_, cents)) if payment.has_nameless_chargebacks && code == "CHARGEBACK" => {
            (payment.id.clone(), None, cents)
        }
        Some((psp, cents)) => (psp, Some(payment.id.as_str()), cents),
        None if code == UNKNOWN => (format!("settlement_detail_report_{}.csv", payment.id), None, 0),
        None => (payment.id.clone(), None, payment.cents),
    };
    let reference = if code == UNKNOWN { "" } else { payment.reference.as_str() };
    let is_refusal = payment.last_step() == Some(Step::Decline);
    let (success, reason) = if is_refusal { ("false", "Refused") } else { ("true", "") };
    let (original_or_empty, currency) = (original.unwrap_or_default(), &payment.currency);
    let signed = format!("{psp}:{original_or_empty}:{MERCHANT}:{reference}:{cents}:{currency}:{code}:{success}");
    let signature = BASE64_STANDARD.encode(sign(key, &signed, b"")?);
    Ok(Json::new()
        .object("additionalData", Json::new().with("hmacSignature", signature))
        .object("amount", Json::new().with("currency", currency).with("value", cents))
        .with("eventCode", code)
        .with("eventDate", dates::atom(payment.updated_ms()))
        .with("merchantAccountCode", MERCHANT)
        .with("merchantReference", reference)
        .optional("originalReference", original)
        .optional("paymentMethod", (code != UNKNOWN).then_some("visa"))
        .with("pspReference", psp)
        .with("reason", reason)
        .with("success", success))
}

/// The `pspReference` and amount of the modification that an event is about, if it is about one.
fn modification(payment: &Payment, code: &str) -> Option<(String, u64)> {
    let (label, position, cents) = match code {
        "CAPTURE" => ("capture", 0, payment.cents),
        "NOTIFICATION_OF_FRAUD" => ("fraud", 0, payment.cents),
        "CANCELLATION" | "TECHNICAL_CANCEL" => ("cancellation", 0, payment.cents),
        "REFUND" | "REFUND_FAILED" => {
            let refund = payment.refund_of_last_step()?;
            ("refund", refund.position, refund.cents)
        }
        "NOTIFICATION_OF_CHARGEBACK" | "CHARGEBACK" | "CHARGEBACK_REVERSED" => {
            ("dispute", 0, payment.truth().unrefunded_cents())
        }
        _ => return None,
    };
    Some((psp_reference(&mut payment.id_source(label, position)), cents))
}

fn psp_reference(rng: &mut Rng) -> String {
    ids::lower("", 16, rng).to_ascii_uppercase()
}
