//! Stripe's subscriptions, and the invoice behind each of their payments.

use super::objects::{customer_id, object_id};
use crate::dates::MONTH_MS;
use crate::json::Json;
use crate::{Flow, Payment, Phase, Step};

pub(super) fn subscription(subscription: &Payment) -> Json {
    let status = match subscription.truth().phase {
        Phase::ACTIVE => "active",
        Phase::PAST_DUE => "past_due",
        Phase::PAUSED => "paused",
        Phase::ENDED => "canceled",
        _ => "incomplete",
    };
    let deal = subscription.deal();
    let item = Json::new()
        .with("id", object_id(subscription, "si_", 0))
        .with("object", "subscription_item")
        .object("price", Json::new().with("id", deal.plan))
        .with("quantity", 1)
        .with("current_period_end", subscription.period_end_ms() / 1000);
    Json::new()
        .with("id", &subscription.id)
        .with("object", "subscription")
        .with("status", status)
        .with("customer", customer_id(&subscription.id))
        .with("cancel_at_period_end", deal.ends_on.is_some())
        .object("items", Json::page([item]))
        .with("livemode", !subscription.is_test)
        .object("metadata", Json::new())
}

/// The Checkout session that made a subscription, which alone has the reference.
pub(super) fn session(subscription: &Payment) -> Json {
    Json::new()
        .with("id", object_id(subscription, "cs_live_", 0))
        .with("object", "checkout.session")
        .with("mode", "subscription")
        .with("status", "complete")
        .with("subscription", &subscription.id)
        .with("client_reference_id", &subscription.reference)
        .object("metadata", Json::new())
}

/// An invoice's id holds its intent's, so that one can be found from the other.
fn invoice_id(payment: &Payment) -> String {
    format!("in_{}", payment.id)
}

pub(super) fn intent_of(invoice_id: &str) -> Option<String> {
    invoice_id.strip_prefix("in_").map(str::to_owned)
}

pub(super) fn invoice(payment: &Payment) -> Option<Json> {
    let subscription = payment.subscription.as_deref()?;
    let paid_ms = payment.time_of(|step| matches!(step, Step::Capture { .. }));
    let reason = if payment.flow() == Flow::Renewal { "subscription_cycle" } else { "subscription_create" };
    let details = Json::new().with("subscription", subscription).object("metadata", Json::new());
    let period =
        Json::new().with("start", payment.created_ms() / 1000).with("end", (payment.created_ms() + MONTH_MS) / 1000);
    let invoice = Json::new()
        .with("id", invoice_id(payment))
        .with("object", "invoice")
        .with("status", if paid_ms.is_some() { "paid" } else { "open" })
        .with("billing_reason", reason)
        .with("customer", customer_id(subscription))
        .with("currency", payment.currency.to_ascii_lowercase())
        .with("total", payment.cents)
        .with("amount_due", payment.cents)
        .with("amount_paid", payment.truth().captured_cents)
        .object("parent", Json::new().with("type", "subscription_details").object("subscription_details", details))
        .object("lines", Json::page([Json::new().with("object", "line_item").object("period", period)]))
        .object("status_transitions", Json::new().with("paid_at", paid_ms.map(|at_ms| at_ms / 1000)))
        .with("livemode", !payment.is_test);
    Some(invoice)
}

/// The one row of an invoice's payments, with the invoice expanded.
pub(super) fn payments(payment: &Payment) -> Option<Json> {
    let status = match payment.truth().phase {
        Phase::Captured => "paid",
        Phase::Cancelled => "canceled",
        _ => "open",
    };
    let row = Json::new()
        .with("id", object_id(payment, "inpay_", 0))
        .with("object", "invoice_payment")
        .with("status", status)
        .with("amount_paid", (status == "paid").then_some(payment.truth().captured_cents))
        .with("currency", payment.currency.to_ascii_lowercase())
        .object("payment", Json::new().with("type", "payment_intent").with("payment_intent", &payment.id))
        .object("invoice", invoice(payment)?);
    Some(Json::page([row]))
}
