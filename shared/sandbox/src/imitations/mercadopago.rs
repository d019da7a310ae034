//! Mercado Pago: a webhook says only that a payment changed, and the lookup says how.
//!
//! Its events are named here for the status that the lookup then gives, or for its detail where two share a status.

use fastrand::Rng;

use super::{Delivery, Imitation, Names, Route, named, sign};
use crate::json::{Json, decimal};
use crate::payment::Refund;
use crate::{Dispute, Event, Flow, Impossible, Kind, Named, Payment, Phase, Step, dates, ids};

pub(crate) const SELLER: u64 = 100_200_300;
const UNKNOWN: &str = "subscription_preapproval_plan";
const EVENTS: &[Named] = &[
    named("payment.pending"),
    named("payment.in_process"),
    named("payment.authorized"),
    named("payment.approved"),
    named("payment.rejected"),
    named("payment.cancelled"),
    named("payment.expired"),
    named("payment.refunded"),
    named("payment.partially_refunded"),
    named("payment.charged_back"),
    named("payment.chargeback_reimbursed"),
    named("payment.chargeback_settled"),
    named(FRAUD),
    named(ORDER),
    named("preapproval.pending"),
    named("preapproval.authorized"),
    named(FAILED_BILL),
    named(PAID_BILL),
    named("preapproval.paused"),
    named("preapproval.cancelled"),
];
const FRAUD: &str = "stop_delivery_op_wh";
const ORDER: &str = "order.processed";
const FAILED_BILL: &str = "authorized_payment.recycling";
const PAID_BILL: &str = "authorized_payment.processed";
/// The ids of other objects hold that of their payment or subscription, so that one can be found from the other.
const ORDER_PREFIX: &str = "ORD01J";
const SUBSCRIPTION_PREFIX: &str = "2c938084aaaaaaaaa";

pub(crate) const ROUTES: &[Route] = &[
    Route::by_id("/v1/payments/", |payment| (!payment.is_subscription()).then(|| lookup(payment))),
    Route::by_id("/preapproval/", |subscription| Some(preapproval(subscription))),
    Route { prefix: "/v1/orders/", owner: |id| id.strip_prefix(ORDER_PREFIX).map(str::to_owned), describe: order },
    Route { prefix: "/authorized_payments/", owner: |id| Some(subscription_of_bill(id)), describe: bill },
];

pub(super) struct Mercadopago;

impl Imitation for Mercadopago {
    fn events(&self) -> &'static [Named] {
        EVENTS
    }

    fn unknown_event(&self) -> &'static str {
        UNKNOWN
    }

    fn currency(&self) -> &'static str {
        "BRL"
    }

    fn new_id(&self, _kind: Kind, rng: &mut Rng) -> String {
        ids::number(rng).to_string()
    }

    fn new_subscription_id(&self, rng: &mut Rng) -> String {
        format!("{SUBSCRIPTION_PREFIX}{}", ids::number(rng))
    }

    fn sends_on_request(&self, step: Step) -> Names {
        if matches!(step, Step::Capture { .. }) { &[FRAUD] } else { &[] }
    }

    fn subscription_sends(&self, subscription: &Payment, step: Step) -> Option<Names> {
        let names: Names = match step {
            Step::Create => &["preapproval.pending"],
            Step::ACTIVATE if subscription.truth().phase == Phase::PAST_DUE => &[PAID_BILL],
            Step::ACTIVATE => &["preapproval.authorized"],
            Step::FALL_BEHIND => &[FAILED_BILL],
            Step::PAUSE => &["preapproval.paused"],
            Step::END => &["preapproval.cancelled"],
            _ => return None,
        };
        Some(names)
    }

    fn flow_of(&self, event_name: &str) -> Flow {
        match event_name.split_once('.') {
            Some(("order", _)) => Flow::Order,
            Some(("preapproval" | "authorized_payment", _)) => Flow::Subscription,
            _ => Flow::Plain,
        }
    }

    fn sends(&self, payment: &Payment, step: Step) -> Option<Names> {
        if payment.flow() == Flow::Order {
            return order_sends(step);
        }
        let names: Names = match step {
            Step::Create => &["payment.pending"],
            Step::Await => &["payment.in_process"],
            Step::Authorize => &["payment.authorized"],
            Step::Capture { .. } => &["payment.approved"],
            Step::Decline => &["payment.rejected"],
            Step::Cancel => &["payment.cancelled"],
            Step::Expire => &["payment.expired"],
            Step::Refund { cents } if cents < payment.truth().refundable_cents() => &["payment.partially_refunded"],
            Step::Refund { .. } => &["payment.refunded"],
            Step::OpenDispute => &["payment.charged_back"],
            Step::WinDispute => &["payment.chargeback_reimbursed"],
            Step::LoseDispute => &["payment.chargeback_settled"],
            Step::FailRefund | Step::ChangePlan | Step::ScheduleEnd => return None,
        };
        Some(names)
    }

    fn deliver(&self, event: &Event, secret: &str, now_ms: u64, rng: &mut Rng) -> Result<Delivery, Impossible> {
        let payment = &event.payment;
        let (topic, action, id) = match event.name.split_once('.') {
            Some(("order", _)) => ("order", event.name.as_str(), order_id(payment)),
            Some(("preapproval", _)) => ("subscription_preapproval", "updated", payment.id.clone()),
            Some(("authorized_payment", _)) => ("subscription_authorized_payment", "updated", bill_id(payment)),
            Some(_) if payment.last_step() == Some(Step::Create) => ("payment", "payment.created", payment.id.clone()),
            Some(_) => ("payment", "payment.updated", payment.id.clone()),
            None => (event.name.as_str(), "created", payment.id.clone()),
        };
        let data = match id.parse::<u64>() {
            Ok(number) if topic == FRAUD => Json::new().with("payment_id", number),
            _ if topic == FRAUD => Json::new().with("payment_id", &id),
            _ => Json::new().with("id", &id),
        };
        let body = Json::new()
            .with("id", ids::number(&mut event.id_source()))
            .with("type", topic)
            .with("action", action)
            .with("api_version", "v1")
            .object("data", data)
            .with("date_created", dates::utc_millis(payment.updated_ms()))
            .with("user_id", SELLER)
            .with("live_mode", !payment.is_test);
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("data.id", &id)
            .append_pair("type", topic)
            .finish();
        let request_id = ids::uuid(rng);
        let signed = format!("id:{};request-id:{request_id};ts:{now_ms};", id.to_ascii_lowercase());
        let signature = hex::encode(sign(secret.as_bytes(), &signed, b"")?);
        let headers = vec![("x-signature", format!("ts={now_ms},v1={signature}")), ("x-request-id", request_id)];
        Ok(Delivery { query: Some(query), headers, body: body.into_bytes() })
    }
}

/// Whether a payment's own topic also fires for an order is not known. Here it does, which is the harder case.
fn order_sends(step: Step) -> Option<Names> {
    let names: Names = match step {
        Step::Create => &["order.created", "payment.pending"],
        Step::Capture { .. } => &[ORDER, "payment.approved"],
        Step::Decline => &["order.failed", "payment.rejected"],
        Step::Cancel => &["order.canceled", "payment.cancelled"],
        Step::Expire => &["order.expired", "payment.expired"],
        Step::Refund { .. } => &["order.refunded", "payment.refunded"],
        Step::OpenDispute | Step::WinDispute | Step::LoseDispute => &["order.charged_back", "payment.charged_back"],
        _ => return None,
    };
    Some(names)
}

pub(crate) fn order_id(payment: &Payment) -> String {
    format!("{ORDER_PREFIX}{}", payment.id)
}

fn order(payment: &Payment) -> Option<Json> {
    let truth = payment.truth();
    let (status, detail) = match status(payment) {
        ("pending", _) => ("action_required", "waiting_payment"),
        ("approved", detail) => ("processed", detail),
        ("rejected", _) => ("failed", "failed"),
        ("cancelled", "expired") => ("expired", "expired"),
        ("cancelled", _) => ("canceled", "canceled"),
        same => same,
    };
    let transaction_id = format!("PAY01J{}", payment.id);
    let paid = Json::new()
        .with("id", &transaction_id)
        .with("reference_id", &payment.id)
        .with("amount", decimal(payment.cents))
        .with("status", status);
    let refunds = payment.refunds().into_iter().map(|refund| {
        Json::new()
            .with("transaction_id", &transaction_id)
            .with("amount", decimal(refund.cents))
            .with("status", "processed")
    });
    let order = Json::new()
        .with("id", order_id(payment))
        .with("type", "online")
        .with("status", status)
        .with("status_detail", detail)
        .with("external_reference", &payment.reference)
        .with("currency", &payment.currency)
        .with("total_amount", decimal(payment.cents))
        .with("total_paid_amount", decimal(truth.captured_cents))
        .with("created_date", dates::utc_millis(payment.created_ms()))
        .with("last_updated_date", dates::utc_millis(payment.updated_ms()))
        .object("transactions", Json::new().list("payments", [paid]).list("refunds", refunds));
    (payment.flow() == Flow::Order).then_some(order)
}

fn preapproval(subscription: &Payment) -> Json {
    let status = match subscription.truth().phase {
        // A bill that fails does not show here.
        Phase::ACTIVE | Phase::PAST_DUE => "authorized",
        Phase::PAUSED => "paused",
        Phase::ENDED => "cancelled",
        _ => "pending",
    };
    Json::new()
        .with("id", &subscription.id)
        .with("status", status)
        .with("external_reference", &subscription.reference)
        .with("collector_id", SELLER)
        .with("next_payment_date", dates::brasilia_millis(subscription.created_ms() + dates::MONTH_MS))
        .with("last_modified", dates::brasilia_millis(subscription.updated_ms()))
}

/// A subscription has one bill here, which fails and is paid in turn.
fn bill_id(subscription: &Payment) -> String {
    subscription.id.strip_prefix(SUBSCRIPTION_PREFIX).map_or_else(|| format!("bill-{}", subscription.id), str::to_owned)
}

fn subscription_of_bill(id: &str) -> String {
    id.strip_prefix("bill-").map_or_else(|| format!("{SUBSCRIPTION_PREFIX}{id}"), str::to_owned)
}

fn bill(subscription: &Payment) -> Option<Json> {
    let failed_ms = subscription.time_of(|step| step == Step::FALL_BEHIND)?;
    let is_failing = subscription.truth().phase == Phase::PAST_DUE;
    let bill = Json::new()
        .with("preapproval_id", &subscription.id)
        .with("status", if is_failing { "recycling" } else { "processed" })
        .object("payment", Json::new().with("status", if is_failing { "rejected" } else { "approved" }))
        .with("date_created", dates::brasilia_millis(failed_ms));
    Some(bill)
}

pub(crate) fn fee_cents(captured_cents: u64) -> u64 {
    captured_cents.saturating_mul(499) / 10_000
}

pub(crate) fn lookup(payment: &Payment) -> Json {
    let truth = payment.truth();
    let (status, detail) = status(payment);
    let approved_ms = payment.time_of(|step| matches!(step, Step::Capture { .. }));
    // A partial capture lowers the payment's own amount; no other field states it.
    let cents = if truth.phase == Phase::Captured { truth.captured_cents } else { payment.cents };
    let head = match payment.id.parse::<u64>() {
        Ok(number) if number.to_string() == payment.id => Json::new().with("id", number),
        _ => Json::new().with("id", &payment.id),
    };
    let of_order = payment.twin_id().map(|id| Json::new().with("type", "ORDER_MP").with("id", id));
    let fee_cents = fee_cents(truth.captured_cents);
    let fee = Json::new().with("type", "mercadopago_fee").with("fee_payer", "collector").amount("amount", fee_cents);
    let paid = Json::new()
        .amount("total_paid_amount", truth.captured_cents)
        .amount("net_received_amount", truth.captured_cents - fee_cents);
    let refund = |refund: &Refund| {
        let made_at = dates::brasilia_millis(refund.at_ms);
        Json::new().with("status", "approved").amount("amount", refund.cents).with("date_created", made_at)
    };
    head.with("status", status)
        .with("status_detail", detail)
        .with("external_reference", &payment.reference)
        .with("currency_id", &payment.currency)
        .amount("transaction_amount", cents)
        .amount("transaction_amount_refunded", truth.refunded_cents)
        .object("transaction_details", paid)
        .list("fee_details", approved_ms.map(|_| fee))
        .list("refunds", payment.refunds().iter().map(refund))
        .with("captured", truth.phase == Phase::Captured)
        .with("collector_id", SELLER)
        .with("date_created", dates::brasilia_millis(payment.created_ms()))
        .with("date_approved", approved_ms.map(dates::brasilia_millis))
        .with("date_last_updated", dates::brasilia_millis(payment.updated_ms()))
        .with("live_mode", !payment.is_test)
        .with("operation_type", if payment.subscription.is_some() { "recurring_payment" } else { "regular_payment" })
        .with("payment_type_id", "credit_card")
        .object("metadata", Json::new().optional("preapproval_id", payment.subscription.as_ref()))
        .object("point_of_interaction", Json::new().list("references", of_order))
        .object("payer", Json::new().with("email", "buyer@example.com"))
}

fn status(payment: &Payment) -> (&'static str, &'static str) {
    let truth = payment.truth();
    match (truth.phase, truth.dispute) {
        (_, Some(Dispute::Open)) => ("charged_back", "in_process"),
        (_, Some(Dispute::Won)) => ("charged_back", "reimbursed"),
        (_, Some(Dispute::Lost)) => ("charged_back", "settled"),
        (Phase::Open, None) if payment.is_waiting() => ("in_process", "pending_review_manual"),
        (Phase::Authorized, None) => ("authorized", "pending_capture"),
        (Phase::Captured, None) if truth.is_fully_refunded() => ("refunded", "refunded"),
        (Phase::Captured, None) if truth.refunded_cents > 0 => ("approved", "partially_refunded"),
        (Phase::Captured, None) => ("approved", "accredited"),
        (Phase::Declined, None) => ("rejected", "cc_rejected_other_reason"),
        (Phase::Cancelled, None) => ("cancelled", "by_collector"),
        (Phase::Expired, None) => ("cancelled", "expired"),
        (Phase::New | Phase::Open, None) => ("pending", "pending_waiting_payment"),
    }
}
