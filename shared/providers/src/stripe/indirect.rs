//! Events that do not name their payment: an invoice's, and thin ones.

use futures::future::try_join;
use paylatch_core::{Amount, Kind, LookupError, Observation, PaymentId, Stage, Status, Stored};

use super::events::is_thin;
use super::lookup::{Inquiry, PAYMENTS_OF_INVOICE};
use super::{Subject, billing, objects, rights};
use crate::json::{Flaw, Node};

type Claims = Vec<(PaymentId, Observation)>;

pub(super) async fn follow(inquiry: &Inquiry<'_>, notification: Stored<'_>) -> Result<Claims, LookupError> {
    let event = Node::parse(notification.body)?;
    if !is_thin(&event) {
        return invoice(inquiry, event.object("data").object("object")).await;
    }
    let event_type = notification.event.trim_start_matches("v1.");
    let subject = Subject::of(event_type).ok_or_else(|| Flaw::unknown("type", event_type))?;
    let id: PaymentId = event.object("related_object").required("id")?;
    let mut seen = Observation::default();
    // The event's own URL is not used, so that the key goes to no path but these.
    let path = match subject {
        Subject::Intent => {
            seen.stage = (event_type == "payment_intent.succeeded").then_some(Stage::Paid);
            seen.paid_at = event.time("created").filter(|_| seen.stage.is_some());
            seen.awaits_reference = true;
            return Ok(vec![(id, seen)]);
        }
        Subject::Subscription => {
            seen.kind = Kind::Subscription;
            return Ok(vec![(id, seen)]);
        }
        Subject::Charge => "/v1/charges/{id}",
        Subject::Refund => "/v1/refunds/{id}",
        Subject::Dispute => "/v1/disputes/{id}",
        Subject::Session => "/v1/checkout/sessions/{id}",
        Subject::Invoice => "/v1/invoices/{id}",
        Subject::FraudWarning => "/v1/radar/early_fraud_warnings/{id}",
        Subject::Review => "/v1/reviews/{id}",
    };
    let object = inquiry.calls.get(path, id.as_str()).await?;
    match subject {
        Subject::Invoice => return invoice(inquiry, &object).await,
        Subject::Session if object.word("mode") == "setup" => return Ok(Vec::new()),
        Subject::Session if object.child("subscription").is_some() => seen.kind = Kind::Subscription,
        Subject::Session => seen.reference = objects::session(&object, inquiry.reference_key)?.reference,
        Subject::Refund => seen = objects::refund(&object)?,
        Subject::Dispute => seen = objects::dispute(&object)?,
        Subject::FraudWarning => seen = objects::warning(&object, "fraud_type"),
        Subject::Review => seen = objects::warning(&object, "opened_reason"),
        _ => {}
    }
    seen.particulars.occurred_at = event.time("created");
    Ok(subject.owner(&object).and_then(|id| id.parse().ok()).map(|id| (id, seen)).into_iter().collect())
}

/// The money of an invoice is that of its payments, and is never told beside them.
async fn invoice(inquiry: &Inquiry<'_>, invoice: &Node) -> Result<Claims, LookupError> {
    let id: PaymentId = invoice.required("id")?;
    let payments = inquiry.calls.get_related(rights::INVOICES, PAYMENTS_OF_INVOICE, id.as_str());
    let (reply, origin) = try_join(payments, inquiry.origin_of(invoice)).await?;
    let rows = reply.objects("data")?;
    // The list lags behind the event, which may be the only one of its payment that comes.
    if rows.is_empty() && billing::took_money(invoice, rows) {
        return Err(Flaw::missing("the payment of a paid invoice").into());
    }
    let mut said = Observation::default();
    billing::describe(&mut said, invoice, inquiry.reference_key)?;
    said.origin = Some(origin);
    said.awaits_reference = true;

    let mut claims = Vec::new();
    // One that was cancelled beside the payment of a paid invoice is no news. One that failed and was then cancelled is.
    for row in rows.iter().filter(|row| row.word("status") != "canceled" || invoice.word("status") != "paid") {
        let mut seen = said.clone();
        let is_paid = row.word("status") == "paid";
        seen.stage = Some(if is_paid { Stage::Paid } else { Stage::Pending });
        // The lookup states the amount. This one is for an operator's release while lookups fail.
        if is_paid && let Ok((priced, decimals)) = objects::priced(invoice) {
            seen.currency = priced.currency;
            seen.amount = row.minor_units("amount_paid", decimals)?;
        }
        claims.extend(billing::payer(row).and_then(|payer| payer.parse().ok()).map(|payer| (payer, seen)));
    }
    if billing::is_settled_without_money(invoice, rows) {
        said.stage = Some(Stage::Paid);
        said.amount = Some(Amount::ZERO);
        claims.push((id, said));
    }
    if let Some(subscription) = billing::subscription_of(invoice).and_then(|id| id.parse().ok()) {
        // Its own event may be lost. This claims nothing, so it costs one lookup.
        let mut seen = Observation::default();
        seen.kind = Kind::Subscription;
        seen.subscription_status = Some(Status::Pending);
        claims.push((subscription, seen));
    }
    Ok(claims)
}
