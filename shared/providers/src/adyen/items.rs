//! What each of Adyen's items says.

use paylatch_core::{
    Amount, Currency, Dispute, DisputeStage, Field, Instalment, Kind, Notice, NoticeKind, Observation, Operation,
    PaymentId, Reader, Reading, Stage, Stored,
};
use serde::Deserialize;

use crate::json::{Flaw, Node, claim, decimals};
use crate::vocabulary::{Handling, Vocabulary};

const VOCABULARY: Vocabulary = Vocabulary(include_str!("vocabulary.txt"));
const EXCEPTIONS: &[(u32, &[&str])] = &[(2, &["CLP", "ISK"]), (0, &["CVE", "IDR"])];
/// These and the cards pay all that is left of an Adyen order. Gift cards have too many brands to list.
const CLOSING_METHODS: [&str; 8] =
    ["applepay", "googlepay", "paywithgoogle", "paypal", "klarna", "ideal", "bcmc", "pix"];
const CARDS: [&str; 9] = ["visa", "mc", "amex", "maestro", "discover", "diners", "jcb", "elo", "scheme"];

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Capture {
    #[default]
    Automatic,
    Manual,
}

#[derive(Clone)]
pub(super) struct Items {
    pub(super) capture: Capture,
    pub(super) manual_methods: Vec<String>,
    pub(super) automatic_methods: Vec<String>,
}

/// Adyen may try a failed capture again by itself. Only the unsigned `reason` tells that event from the first.
pub(super) fn is_retried(item: &Node) -> bool {
    item.word("eventCode") == "CAPTURE" && item.word("reason").to_ascii_lowercase().contains("recaptured")
}

impl Reader for Items {
    fn read(&self, notification: Stored<'_>) -> Reading {
        self.item(notification).unwrap_or_else(|flaw| flaw.reading(Kind::Payment))
    }
}

impl Items {
    fn item(&self, notification: Stored<'_>) -> Result<Reading, Flaw> {
        let item = Node::parse(notification.body)?;
        let code = item.word("eventCode");
        let is_successful = item.flag("success").ok_or_else(|| Flaw::missing("success"))?;
        let test_mode = notification.context.get("live").is_some_and(|live| live == "false");
        if let Some(last_part) = last_part(&item).filter(|_| code == "ORDER_CLOSED" && is_successful) {
            // The order is complete, even if gift cards have paid all of it.
            let mut seen = Observation::default();
            (seen.instalment, seen.test_mode) = (Some(Instalment::First), test_mode);
            return Ok(claim(last_part, seen));
        }
        if VOCABULARY.event(&code) == Some(Handling::Held) {
            let mut seen = Observation::default();
            seen.test_mode = test_mode;
            seen.reference = item.optional("merchantReference")?;
            return Ok(if is_successful {
                Reading::not_followed(&code, seen)
            } else {
                Reading::Ignored("unsuccessful")
            });
        }
        if VOCABULARY.event(&code) != Some(Handling::Followed) {
            return Ok(Reading::Ignored(VOCABULARY.reason_to_ignore(&code)));
        }
        let mut seen = match code.as_str() {
            "AUTHORISATION" if is_successful => self.authorisation(&item)?,
            "AUTHORISATION" => refusal(&item)?,
            "CAPTURE" | "REFUND" | "CANCEL_OR_REFUND" if !is_successful => not_carried_out(&code, &item)?,
            _ if !is_successful => return Ok(Reading::Ignored("unsuccessful")),
            _ => match dispute_stage(&code) {
                Some(stage) => dispute(stage, &item)?,
                None => modification(&code, &item)?,
            },
        };
        if seen.amount.is_some() || seen.operation.is_some() || seen.dispute.is_some() {
            seen.currency = item.object("amount").optional("currency")?;
            seen.must_agree.push(Field::Currency);
        }
        // Under automatic capture the authorisation was the payment, however much later a capture follows it.
        if code == "CAPTURE" && !self.is_manual(&item.word("paymentMethod")) {
            seen.paid_at = None;
        }
        seen.account = item.text("merchantAccountCode");
        seen.reference = item.optional("merchantReference")?;
        seen.test_mode = test_mode;
        seen.particulars.account = seen.account.clone();
        seen.particulars.occurred_at = item.time("eventDate");
        Ok(claim(item.optional("originalReference")?.map_or_else(|| item.required("pspReference"), Ok)?, seen))
    }

    fn authorisation(&self, item: &Node) -> Result<Observation, Flaw> {
        let mut seen = attempt(item)?;
        let awaits_capture = seen.kind == Kind::Payment && self.is_manual(&item.word("paymentMethod"));
        seen.stage = Some(if awaits_capture { Stage::Authorized } else { Stage::Paid });
        seen.paid_at = item.time("eventDate").filter(|_| !awaits_capture);
        seen.created_at = item.time("eventDate");
        // Each part of an Adyen order has an authorisation of its own. Gift cards come first, and then the rest.
        let closes = CARDS.iter().chain(&CLOSING_METHODS).any(|name| is_variant_of(&item.word("paymentMethod"), name));
        let place = if closes { Instalment::First } else { Instalment::Later };
        seen.instalment = item.at("/additionalData/merchantOrderReference").as_text().map(|_| place);
        Ok(seen)
    }

    /// `paymentMethod` is unsigned, so it brings `paid` forward only for a method that the merchant lists. Where some
    /// methods wait for a capture, an item that names none waits too.
    pub(super) fn is_manual(&self, method: &str) -> bool {
        let is_among = |names: &[String]| names.iter().any(|name| is_variant_of(method, name));
        let is_unnamed = method.is_empty() && !self.manual_methods.is_empty();
        is_among(&self.manual_methods)
            || is_unnamed
            || (self.capture == Capture::Manual && !is_among(&self.automatic_methods))
    }
}

fn last_part(order: &Node) -> Option<PaymentId> {
    let parts = order.object("additionalData");
    let numbers = (1..).take_while(|number| parts.child(&format!("order-{number}-pspReference")).is_some());
    let last = numbers.filter(|number| parts.flag(&format!("order-{number}-success")) != Some(false)).last()?;
    parts.optional(&format!("order-{last}-pspReference")).ok()?
}

/// `klarna` covers `klarna_account`, and not `klarnacard`.
fn is_variant_of(method: &str, name: &str) -> bool {
    let method = method.to_ascii_lowercase();
    let rest = method.strip_prefix(&name.to_ascii_lowercase());
    !name.is_empty() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

fn amount(item: &Node) -> Result<Amount, Flaw> {
    let money = item.object("amount");
    let decimals = decimals(&money.required::<Currency>("currency")?, EXCEPTIONS)?;
    money.minor_units("value", decimals)?.ok_or_else(|| Flaw::missing("amount.value"))
}

fn attempt(item: &Node) -> Result<Observation, Flaw> {
    let amount = amount(item)?;
    let mut seen = Observation::default();
    // An authorisation of nothing only checks a card.
    seen.kind = if amount.is_zero() { Kind::CardCheck } else { Kind::Payment };
    seen.amount = Some(amount);
    // A modification may have a reference of its own, so this one has the last word.
    seen.must_agree.push(Field::Reference);
    seen.details = item.details(&["paymentMethod"]);
    seen.particulars.method = item.text("paymentMethod").map(method);
    Ok(seen)
}

pub(super) fn method(name: String) -> String {
    match name {
        _ if CARDS.iter().any(|card| is_variant_of(&name, card)) => "card".to_owned(),
        _ if name.starts_with("boleto") => "boleto".to_owned(),
        _ => name,
    }
}

fn refusal(item: &Node) -> Result<Observation, Flaw> {
    let mut seen = attempt(item)?;
    seen.stage = Some(Stage::Failed);
    // A refusal can be followed by a success under the same reference.
    seen.attempt = "refused".to_owned();
    seen.particulars.cause = item.text("reason");
    Ok(seen)
}

/// Adyen turned the merchant's request down, so there is nothing to undo.
fn not_carried_out(code: &str, item: &Node) -> Result<Observation, Flaw> {
    let cause = item.text("reason").map_or_else(|| code.to_owned(), |reason| format!("{code}: {reason}"));
    let mut notice = Notice::new(NoticeKind::FailedOperation, item.word("pspReference"), Some(cause));
    notice.amount = Some(amount(item)?);
    let mut seen = Observation::default();
    seen.notices.push(notice);
    Ok(seen)
}

fn modification(code: &str, item: &Node) -> Result<Observation, Flaw> {
    let psp = item.word("pspReference");
    let unclear = |what: &str| Err(Flaw::Unknown(what.to_owned()));
    let mut seen = Observation::default();
    match code {
        "CAPTURE" if is_retried(item) => {
            return unclear("Adyen says that a failed capture was made again, and does not sign that");
        }
        "CAPTURE" => {
            seen.operation = Some(Operation::capture(&psp, amount(item)?));
            seen.paid_at = item.time("eventDate");
        }
        "CAPTURE_FAILED" => seen.operation = Some(Operation::capture(&psp, amount(item)?).failed()),
        "CANCELLATION" | "TECHNICAL_CANCEL" => {
            seen.stage = Some(Stage::Cancelled);
            seen.voided = true;
        }
        // Whatever had not been captured has lapsed. Its own amount is the whole authorisation's.
        "EXPIRE" => {
            seen.stage = Some(Stage::Expired);
            seen.voided = true;
        }
        "OFFER_CLOSED" => seen.stage = Some(Stage::Expired),
        "REFUND" => seen.operation = Some(Operation::refund(&psp, amount(item)?)),
        "REFUND_FAILED" | "REFUNDED_REVERSED" => seen.operation = Some(Operation::refund(&psp, amount(item)?).failed()),
        // Which of the two it was is unsigned. It is a refund if the payment turns out to be paid.
        "CANCEL_OR_REFUND" => {
            seen.stage = Some(Stage::Cancelled);
            seen.operation = Some(Operation::refund(&psp, amount(item)?));
        }
        "NOTIFICATION_OF_FRAUD" | "REQUEST_FOR_INFORMATION" | "MANUAL_REVIEW_REJECT" => {
            let mut warning =
                Notice::new(NoticeKind::Warning, format!("{code} {psp}"), cause(item).or(Some(code.to_owned())));
            warning.respond_by = item.object("additionalData").time("defensePeriodEndsAt");
            seen.notices.push(warning);
        }
        "VOID_PENDING_REFUND" => return unclear("a refund was called off, and the event does not sign which"),
        "HANDLED_EXTERNALLY" => return unclear("Adyen does not say what HANDLED_EXTERNALLY does to the money"),
        // The rest only go in the timeline. What follows from them has an event of its own.
        _ => {}
    }
    Ok(seen)
}

fn dispute_stage(code: &str) -> Option<DisputeStage> {
    Some(match code {
        "NOTIFICATION_OF_CHARGEBACK" | "SCHEME_ARBITRATION" => DisputeStage::Open,
        "PREARBITRATION_OPEN" | "PREARBITRATION_ACCEPTED" | "PREARBITRATION_DECLINED" => DisputeStage::Open,
        "CHARGEBACK" => DisputeStage::Lost,
        "CHARGEBACK_REVERSED" | "ISSUER_RESPONSE_TIMEFRAME_EXPIRED" => DisputeStage::Won,
        "PREARBITRATION_WON" | "PREARBITRATION_ISSUER_WITHDRAWN" => DisputeStage::WonFinally,
        "SECOND_CHARGEBACK" | "DISPUTE_DEFENSE_PERIOD_ENDED" => DisputeStage::LostFinally,
        "PREARBITRATION_LOST" | "SCHEME_ARBITRATION_LOST" => DisputeStage::LostFinally,
        "SCHEME_ARBITRATION_WON" => DisputeStage::WonFinally,
        _ => return None,
    })
}

fn dispute(stage: DisputeStage, item: &Node) -> Result<Observation, Flaw> {
    // A dispute has a reference of its own, unless the event is filed under the payment's.
    let case = if item.child("originalReference").is_some() { item.word("pspReference") } else { String::new() };
    let mut dispute = Dispute::new(case, stage, Some(amount(item)?));
    dispute.cause = cause(item);
    dispute.respond_by = item.object("additionalData").time("defensePeriodEndsAt");
    let mut seen = Observation::default();
    // A further round moves no money until it ends, and may follow a win. The merchant has to answer it all the same.
    let code = item.word("eventCode");
    if matches!(code.as_str(), "PREARBITRATION_OPEN" | "SCHEME_ARBITRATION") {
        let mut warning = Notice::new(NoticeKind::Warning, format!("{code} {}", item.word("pspReference")), Some(code));
        warning.respond_by = dispute.respond_by;
        seen.notices.push(warning);
    }
    seen.dispute = Some(dispute);
    Ok(seen)
}

fn cause(item: &Node) -> Option<String> {
    let data = item.object("additionalData");
    let code = ["chargebackReasonCode", "rfiReasonCode", "nofReasonCode"].into_iter().find_map(|name| data.text(name));
    code.or(item.text("reason")).map(|cause| cause.trim().to_owned())
}
