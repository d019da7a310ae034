//! What each of Stripe's events says.

use paylatch_core::{Kind, Observation, PaymentId, Reader, Reading, Stage, Stored};

use super::{Stripe, Subject, VOCABULARY, billing, connect, objects};
use crate::json::{Flaw, Node, claim};
use crate::vocabulary::Handling;

#[derive(Clone)]
pub(super) struct Events {
    pub(super) reference_key: String,
    pub(super) live: bool,
    pub(super) connect: bool,
}

impl Reader for Events {
    fn read(&self, notification: Stored<'_>) -> Reading {
        let is_about_a_subscription = Subject::of(notification.event) == Some(Subject::Subscription);
        let kind = if is_about_a_subscription { Kind::Subscription } else { Kind::Payment };
        Node::parse(notification.body).and_then(|event| self.event(&event)).unwrap_or_else(|flaw| flaw.reading(kind))
    }
}

/// A thin event names its object and says nothing of it.
pub(super) fn is_thin(event: &Node) -> bool {
    event.word("object") == "v2.core.event"
}

impl Events {
    pub(super) fn event(&self, event: &Node) -> Result<Reading, Flaw> {
        let full_type: String = event.required("type")?;
        let event_type = full_type.trim_start_matches("v1.");
        let subject = Subject::of(event_type).filter(|_| VOCABULARY.ignores(&full_type).is_none());
        let is_unfollowed = is_unfollowed_money(&full_type, event.object("data").object("object"));
        if subject.is_none() && !is_unfollowed {
            return Ok(Reading::Ignored(VOCABULARY.reason_to_ignore(&full_type)));
        }
        let account = connect::account_of(event, self.connect);
        if account.is_some() && !self.connect {
            return Ok(Reading::Ignored("connected_account"));
        }
        if account.is_some() && connect::is_money_passed_on(event.object("data").object("object")) {
            return Ok(Reading::Ignored("no_sale"));
        }
        let is_test = event.flag("livemode") == Some(false);
        if is_test && self.live {
            return Ok(Reading::Ignored("test_mode"));
        }
        let Some(subject) = subject else {
            let mut seen = Observation::default();
            seen.test_mode = is_test;
            return Ok(Reading::not_followed(&full_type, seen));
        };
        if is_thin(event) {
            event.object("related_object").child("id").ok_or_else(|| Flaw::missing("related_object.id"))?;
            return Ok(Reading::Indirect);
        }
        event.object("data").child("object").ok_or_else(|| Flaw::missing("data.object"))?;
        let mut reading = self.object(subject, event_type, event)?;
        if let Reading::Claim(_, seen) = &mut reading {
            seen.test_mode = is_test;
            seen.particulars.account = account;
            date(seen, event_type, event);
        }
        Ok(reading)
    }

    fn object(&self, subject: Subject, event_type: &str, event: &Node) -> Result<Reading, Flaw> {
        let object = event.object("data").object("object");
        let key = &self.reference_key;
        // A webhook keeps its endpoint's version. Versions are dates, so they sort as text.
        let is_old = event.text("api_version").is_some_and(|version| version.as_str() < &Stripe::API_VERSION[..10]);
        let mut seen = match subject {
            Subject::Intent => objects::intent(object, key)?,
            Subject::Charge if event.child("api_version").is_none() || is_old => objects::old_charge(object, key)?,
            Subject::Charge => objects::charge(object, key)?,
            Subject::Refund if is_old => objects::old_refund(object)?,
            Subject::Refund => objects::refund(object)?,
            Subject::Dispute => objects::dispute(object)?,
            Subject::FraudWarning => objects::warning(object, "fraud_type"),
            Subject::Review => objects::warning(object, "opened_reason"),
            Subject::Session => return session(event_type, object, key),
            Subject::Invoice => return Ok(Reading::Indirect),
            Subject::Subscription => billing::subscription(object, key)?,
        };
        if subject == Subject::Dispute && object.word("status") == "warning_closed" {
            return Ok(Reading::Ignored("no_change"));
        }
        if event_type == "payment_intent.succeeded" {
            seen.stage = Some(Stage::Paid);
            seen.unknown_status = None;
        }
        if seen.stage != Some(Stage::Paid) {
            // Until it is paid, an intent's currency and metadata can be edited.
            seen.must_agree.clear();
        }
        // Checkout always makes an intent, so no session will bring a bare charge's reference.
        seen.awaits_reference =
            matches!(subject, Subject::Intent | Subject::Subscription) || object.child("payment_intent").is_some();
        Ok(claim(owner(subject, object)?, seen))
    }
}

/// A customer's cash balance is funded for every bank transfer, and that is an ordinary sale unless it is taken back.
fn is_unfollowed_money(event_type: &str, object: &Node) -> bool {
    let is_taken_back = event_type == "customer_cash_balance_transaction.created"
        && matches!(object.word("type").as_str(), "funding_reversed" | "adjusted_for_overdraft");
    is_taken_back || VOCABULARY.event(event_type) == Some(Handling::Held)
}

fn owner(subject: Subject, object: &Node) -> Result<PaymentId, Flaw> {
    let id = subject.owner(object).ok_or_else(|| Flaw::missing("id"))?;
    id.parse().map_err(|problem| Flaw::Malformed(format!("id {problem}")))
}

fn session(event_type: &str, session: &Node, reference_key: &str) -> Result<Reading, Flaw> {
    if session.word("mode") == "setup" {
        return Ok(Reading::Ignored("no_sale"));
    }
    let mut seen = objects::session(session, reference_key)?;
    let id = owner(Subject::Session, session)?;
    if session.child("subscription").is_some() {
        // Its money comes through the subscription's invoice.
        return Ok(seen.reference.map_or(Reading::Ignored("no_change"), |it| Reading::ParentReference(id, it)));
    }
    if session.child("payment_intent").is_some() {
        seen.awaits_reference = true;
        // The intent shows neither of these: it only goes back to asking for a payment method.
        match event_type {
            "checkout.session.async_payment_failed" => seen.stage = Some(Stage::Failed),
            "checkout.session.expired" => seen.stage = Some(Stage::Expired),
            _ => {}
        }
        seen.needs_no_lookup = matches!(seen.stage, Some(Stage::Failed | Stage::Expired));
    } else {
        seen = objects::session_as_payment(session, reference_key)?;
    }
    Ok(claim(id, seen))
}

/// An intent has no time of payment, so that of the event which announces it stands in.
fn date(seen: &mut Observation, event_type: &str, event: &Node) {
    let created = event.unix_time("created");
    let announces_payment = matches!(
        event_type,
        "payment_intent.succeeded"
            | "charge.succeeded"
            | "charge.captured"
            | "checkout.session.completed"
            | "checkout.session.async_payment_succeeded"
    );
    if announces_payment && seen.stage == Some(Stage::Paid) {
        seen.paid_at = created;
    }
    // It repeats the charge's refunded total, however long ago the refund was.
    if event_type != "charge.updated" {
        seen.particulars.occurred_at = created;
    }
    if seen.kind == Kind::Subscription {
        seen.as_of = created;
    }
}
