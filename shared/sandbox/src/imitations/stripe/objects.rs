//! The objects of one of Stripe's payments.

use crate::dates::MONTH_MS;
use crate::json::Json;
use crate::payment::Refund;
use crate::{Dispute, Flow, Payment, Phase, Step, ids};

/// All but `latest_charge`, which is an id in a webhook and an object in a lookup.
pub(super) fn intent(payment: &Payment) -> Json {
    let truth = payment.truth();
    let status = match truth.phase {
        Phase::Authorized => "requires_capture",
        Phase::Captured => "succeeded",
        Phase::Cancelled => "canceled",
        _ if payment.is_waiting() && payment.flow() == Flow::Debit => "processing",
        _ if payment.is_waiting() => "requires_action",
        _ => "requires_payment_method",
    };
    let error = (payment.last_step() == Some(Step::Decline)).then(|| {
        Json::new().with("type", "card_error").with("code", "card_declined").with("charge", charge_id(payment))
    });
    Json::new()
        .with("id", &payment.id)
        .with("object", "payment_intent")
        .with("status", status)
        .with("amount", payment.cents)
        .with("amount_capturable", if truth.phase == Phase::Authorized { payment.cents } else { 0 })
        .with("amount_received", truth.captured_cents)
        .with("currency", payment.currency.to_ascii_lowercase())
        .with("created", payment.created_ms() / 1000)
        .with("customer", payment.subscription.as_deref().map(customer_id))
        .object("last_payment_error", error)
        .with("livemode", !payment.is_test)
        .object("metadata", metadata(payment))
}

pub(super) fn charge(payment: &Payment) -> Option<Json> {
    let id = charge_id(payment)?;
    let (truth, paid) = (payment.truth(), has_good_charge(payment));
    let charge = Json::new()
        .with("id", id)
        .with("object", "charge")
        .with("payment_intent", intent_id(payment))
        .with("status", if paid { "succeeded" } else { "failed" })
        .with("paid", paid)
        .with("captured", truth.phase == Phase::Captured)
        .with("amount", payment.cents)
        .with("amount_captured", truth.captured_cents)
        .with("amount_refunded", truth.refunded_cents)
        .with("currency", payment.currency.to_ascii_lowercase())
        .with("created", charged_ms(payment)? / 1000)
        .with("refunded", truth.is_fully_refunded())
        .with("disputed", truth.dispute.is_some())
        .object("payment_method_details", method_details(payment))
        .with("livemode", !payment.is_test)
        .object("metadata", metadata(payment));
    Some(charge)
}

pub(crate) fn fee_cents(cents: u64) -> u64 {
    (cents.saturating_mul(29) / 1000 + 30).min(cents)
}

/// With its balance transaction, as a lookup asks for it.
pub(super) fn expanded_charge(payment: &Payment) -> Option<Json> {
    let cents = payment.truth().captured_cents;
    let fee_cents = fee_cents(cents);
    let transaction = payment.time_of(|step| matches!(step, Step::Capture { .. })).map(|at_ms| {
        Json::new()
            .with("id", object_id(payment, "txn_", 0))
            .with("object", "balance_transaction")
            .with("amount", cents)
            .with("fee", fee_cents)
            .with("net", cents - fee_cents)
            .with("currency", payment.currency.to_ascii_lowercase())
            .with("created", at_ms / 1000)
    });
    Some(charge(payment)?.object("balance_transaction", transaction))
}

/// When its latest attempt was made. A debit's is made when the buyer leaves.
pub(super) fn charged_ms(payment: &Payment) -> Option<u64> {
    let is_a_debit = |step| step == Step::Await && payment.flow() == Flow::Debit;
    let good = payment.time_of(|step| is_a_debit(step) || matches!(step, Step::Authorize | Step::Capture { .. }));
    good.or(payment.time_of(|step| step == Step::Decline))
}

fn method_details(payment: &Payment) -> Json {
    let capture_before = payment.time_of(|step| step == Step::Authorize).map(|at_ms| (at_ms + MONTH_MS / 4) / 1000);
    let details = Json::new().with("type", method(payment));
    if payment.flow() == Flow::Debit {
        return details;
    }
    details.object("card", Json::new().optional("capture_before", capture_before))
}

pub(super) fn refund(payment: &Payment, refund: &Refund) -> Json {
    Json::new()
        .with("id", object_id(payment, "re_", refund.position))
        .with("object", "refund")
        .with("payment_intent", intent_id(payment))
        .with("charge", charge_id(payment))
        .with("status", if refund.failed_by.is_some() { "failed" } else { "succeeded" })
        .with("amount", refund.cents)
        .with("currency", payment.currency.to_ascii_lowercase())
        .with("created", refund.at_ms / 1000)
        .optional("failure_reason", refund.failed_by.and(Some("expired_or_canceled_card")))
}

pub(super) fn dispute(payment: &Payment) -> Option<Json> {
    let truth = payment.truth();
    let status = match truth.dispute? {
        Dispute::Open => "needs_response",
        Dispute::Won => "won",
        Dispute::Lost => "lost",
    };
    let opened_ms = payment.time_of(|step| step == Step::OpenDispute)?;
    let dispute = Json::new()
        .with("id", object_id(payment, "dp_", 0))
        .with("object", "dispute")
        .with("payment_intent", intent_id(payment))
        .with("charge", charge_id(payment))
        .with("status", status)
        .with("reason", "fraudulent")
        .with("amount", truth.unrefunded_cents())
        .with("currency", payment.currency.to_ascii_lowercase())
        .with("created", opened_ms / 1000)
        .object("evidence_details", Json::new().with("due_by", (opened_ms + MONTH_MS / 2) / 1000))
        .with("livemode", !payment.is_test);
    Some(dispute)
}

pub(super) fn fraud_warning(payment: &Payment) -> Json {
    Json::new()
        .with("id", object_id(payment, "issfr_", 0))
        .with("object", "radar.early_fraud_warning")
        .with("actionable", true)
        .with("payment_intent", intent_id(payment))
        .with("charge", charge_id(payment))
        .with("created", payment.updated_ms() / 1000)
        .with("fraud_type", "made_with_stolen_card")
        .with("livemode", !payment.is_test)
}

pub(super) fn session(payment: &Payment) -> Json {
    let has_left = payment.flow() == Flow::Debit && payment.steps().any(|step| step == Step::Await);
    let (status, payment_status) = match payment.truth().phase {
        Phase::Captured if payment.cents == 0 => ("complete", "no_payment_required"),
        Phase::Captured => ("complete", "paid"),
        Phase::Authorized => ("complete", "unpaid"),
        Phase::Expired | Phase::Cancelled => ("expired", "unpaid"),
        _ if has_left => ("complete", "unpaid"),
        _ => ("open", "unpaid"),
    };
    let is_the_payment = payment.flow() == Flow::EmptyCheckout;
    Json::new()
        .with("id", if is_the_payment { payment.id.clone() } else { object_id(payment, "cs_live_", 0) })
        .with("object", "checkout.session")
        .with("payment_intent", intent_id(payment))
        .with("created", payment.created_ms() / 1000)
        .with("mode", "payment")
        .with("status", status)
        .with("payment_status", payment_status)
        .with("client_reference_id", &payment.reference)
        .with("amount_total", payment.cents)
        .with("currency", payment.currency.to_ascii_lowercase())
        .with("livemode", !payment.is_test)
        .object("metadata", Json::new())
}

/// Neither Checkout nor an invoice copies the reference to what it makes.
fn metadata(payment: &Payment) -> Json {
    let is_set = matches!(payment.flow(), Flow::Plain | Flow::BareCharge) && !payment.reference.is_empty();
    Json::new().optional("order_id", is_set.then_some(&payment.reference))
}

fn method(payment: &Payment) -> &'static str {
    if payment.flow() == Flow::Debit { "us_bank_account" } else { "card" }
}

pub(super) fn intent_id(payment: &Payment) -> Option<&str> {
    (!matches!(payment.flow(), Flow::EmptyCheckout | Flow::BareCharge)).then_some(&payment.id)
}

pub(super) fn customer_id(subscription_id: &str) -> String {
    ids::mixed("cus_", 14, &mut ids::derived(subscription_id, "customer", 0))
}

fn has_good_charge(payment: &Payment) -> bool {
    payment.steps().any(|step| matches!(step, Step::Authorize | Step::Capture { .. }))
}

/// Each attempt is a charge of its own. This is the latest, if there was an attempt.
pub(super) fn charge_id(payment: &Payment) -> Option<String> {
    let declines = payment.steps().filter(|&step| step == Step::Decline).count();
    let attempts = declines + usize::from(has_good_charge(payment));
    let is_the_payment = payment.flow() == Flow::BareCharge;
    (attempts > 0).then(|| if is_the_payment { payment.id.clone() } else { object_id(payment, "ch_", attempts) })
}

pub(super) fn object_id(payment: &Payment, prefix: &str, position: usize) -> String {
    ids::mixed(prefix, 24, &mut payment.id_source(prefix, position))
}
