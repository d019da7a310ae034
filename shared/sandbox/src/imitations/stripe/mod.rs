//! Stripe: a PaymentIntent with its charges, refunds and dispute.
//!
//! No status of a PaymentIntent means failed, expired or refunded. A declined attempt leaves it open, and refunds show
//! only on the charge.

pub(crate) mod balance;
mod billing;
pub(crate) mod lists;
mod objects;

use fastrand::Rng;

pub(crate) use self::objects::fee_cents;
use super::{Delivery, Imitation, Names, Route, named, timestamped_signature};
use crate::json::Json;
use crate::{Event, Flow, Impossible, Kind, Named, Payment, Phase, Step, ids};

const API_VERSION: &str = "2025-03-31.basil";
const UNKNOWN: &str = "customer.created";
const EVENTS: &[Named] = &[
    named("payment_intent.created"),
    named("payment_intent.requires_action"),
    named("payment_intent.amount_capturable_updated"),
    named("payment_intent.succeeded"),
    named("payment_intent.payment_failed"),
    named("payment_intent.canceled"),
    named("checkout.session.completed"),
    named("charge.succeeded"),
    named("charge.refunded"),
    named("refund.created"),
    named("refund.failed"),
    named("charge.dispute.created"),
    named("charge.dispute.closed"),
    named("radar.early_fraud_warning.created"),
    named("checkout.session.async_payment_succeeded"),
    named("checkout.session.async_payment_failed"),
    named("checkout.session.expired"),
    named("invoice.paid"),
    named("invoice.payment_failed"),
    named("customer.subscription.created"),
    named("customer.subscription.updated:active"),
    named("customer.subscription.updated:past_due"),
    named("customer.subscription.paused"),
    named("customer.subscription.deleted"),
];

pub(crate) const ROUTES: &[Route] = &[
    Route::by_id("/v1/payment_intents/", looked_up_intent),
    Route::by_id("/v1/charges/", objects::expanded_charge),
    Route::by_id("/v1/disputes?payment_intent=", disputes),
    Route::by_id("/v1/disputes?charge=", disputes),
    Route::by_id("/v1/refunds?payment_intent=", refunds),
    Route::by_id("/v1/refunds?charge=", refunds),
    Route::by_id("/v1/checkout/sessions/", |payment| Some(objects::session(payment))),
    Route::by_id("/v1/checkout/sessions?payment_intent=", sessions_of_intent),
    Route::by_id("/v1/checkout/sessions?subscription=", |it| Some(Json::page([billing::session(it)]))),
    Route::by_id("/v1/subscriptions/", |it| Some(billing::subscription(it))),
    Route::by_id("/v1/invoice_payments?payment[type]=payment_intent&payment[payment_intent]=", billing::payments),
    Route { prefix: "/v1/invoice_payments?invoice=", owner: billing::intent_of, describe: billing::payments },
    Route { prefix: "/v1/invoices/", owner: billing::intent_of, describe: billing::invoice },
    // A list with no filter shows nothing here. It only proves the right to read it.
    Route::by_id("/v1/refunds?", |_| None),
    Route::by_id("/v1/disputes?", |_| None),
    Route::by_id("/v1/events?", |_| None),
    Route::by_id("/v1/balance_transactions?", |_| None),
    Route::by_id("/v1/checkout/sessions?", |_| None),
    Route::by_id("/v1/invoice_payments?", |_| None),
    Route::by_id("/v1/subscriptions?", |_| None),
];

pub(super) struct Stripe;

impl Imitation for Stripe {
    fn events(&self) -> &'static [Named] {
        EVENTS
    }

    fn unknown_event(&self) -> &'static str {
        UNKNOWN
    }

    fn currency(&self) -> &'static str {
        "USD"
    }

    fn new_id(&self, _kind: Kind, rng: &mut Rng) -> String {
        ids::mixed("pi_", 24, rng)
    }

    fn sends(&self, payment: &Payment, step: Step) -> Option<Names> {
        let names: Names = match (payment.flow(), step) {
            (Flow::EmptyCheckout | Flow::BareCharge, Step::Create) => &[],
            (Flow::EmptyCheckout, Step::Capture { cents: 0 }) => &["checkout.session.completed"],
            (Flow::EmptyCheckout, Step::Expire) => &["checkout.session.expired"],
            (Flow::EmptyCheckout, _) => return None,
            (Flow::BareCharge, Step::Capture { .. }) => &["charge.succeeded"],
            (Flow::BareCharge, Step::Decline) => &["charge.failed"],
            (Flow::BareCharge, Step::Await | Step::Authorize | Step::Cancel) => return None,
            (Flow::Debit, Step::Await) => &["payment_intent.processing", "checkout.session.completed"],
            (Flow::Debit, Step::Capture { .. }) if payment.is_waiting() => {
                &["payment_intent.succeeded", "charge.succeeded", "checkout.session.async_payment_succeeded"]
            }
            (Flow::Debit, Step::Decline) if payment.is_waiting() => {
                &["payment_intent.payment_failed", "checkout.session.async_payment_failed"]
            }
            (Flow::Debit, Step::Authorize | Step::Capture { .. } | Step::Decline | Step::Cancel) => return None,
            // Under manual capture the session completes, unpaid, with the authorisation.
            (Flow::Checkout, Step::Authorize) => {
                &["payment_intent.amount_capturable_updated", "checkout.session.completed"]
            }
            (Flow::Checkout, Step::Capture { .. }) if payment.truth().phase == Phase::Open => {
                &["charge.succeeded", "payment_intent.succeeded", "checkout.session.completed", "charge.updated"]
            }
            (Flow::FirstCycle | Flow::Renewal, Step::Authorize) => return None,
            (Flow::FirstCycle | Flow::Renewal, Step::Capture { .. }) => {
                &["payment_intent.succeeded", "charge.succeeded", "invoice.paid"]
            }
            (Flow::FirstCycle | Flow::Renewal, Step::Decline) => {
                &["payment_intent.payment_failed", "invoice.payment_failed"]
            }
            (_, Step::Create) => &["payment_intent.created"],
            (_, Step::Await) => &["payment_intent.requires_action"],
            (_, Step::Authorize) => &["payment_intent.amount_capturable_updated"],
            (_, Step::Capture { .. }) => &["payment_intent.succeeded", "charge.succeeded"],
            (_, Step::Decline) => &["payment_intent.payment_failed"],
            (_, Step::Cancel) => &["payment_intent.canceled"],
            (_, Step::Refund { .. }) => &["charge.refunded", "refund.created"],
            (_, Step::FailRefund) => &["refund.failed"],
            (_, Step::OpenDispute) => &["charge.dispute.created"],
            (_, Step::WinDispute | Step::LoseDispute) => &["charge.dispute.closed"],
            (_, Step::Expire | Step::ChangePlan | Step::ScheduleEnd) => return None,
        };
        Some(names)
    }

    fn subscription_sends(&self, _subscription: &Payment, step: Step) -> Option<Names> {
        let names: Names = match step {
            Step::Create => &["customer.subscription.created"],
            Step::ACTIVATE => &["customer.subscription.updated:active"],
            Step::FALL_BEHIND => &["customer.subscription.updated:past_due"],
            Step::ChangePlan | Step::ScheduleEnd => &["customer.subscription.updated"],
            Step::PAUSE => &["customer.subscription.paused"],
            Step::END => &["customer.subscription.deleted"],
            _ => return None,
        };
        Some(names)
    }

    fn flow_of(&self, event_name: &str) -> Flow {
        match event_name {
            "checkout.session.async_payment_succeeded" | "checkout.session.async_payment_failed" => Flow::Debit,
            "checkout.session.expired" => Flow::EmptyCheckout,
            "invoice.paid" | "invoice.payment_failed" => Flow::Renewal,
            _ if event_name.starts_with("customer.subscription.") => Flow::Subscription,
            _ => Flow::Plain,
        }
    }

    fn sends_on_request(&self, step: Step) -> Names {
        match step {
            Step::Capture { .. } => &["checkout.session.completed", "radar.early_fraud_warning.created"],
            _ => &[],
        }
    }

    fn deliver(&self, event: &Event, secret: &str, now_ms: u64, _rng: &mut Rng) -> Result<Delivery, Impossible> {
        let body = event_body(event).into_bytes();
        let headers = vec![("stripe-signature", timestamped_signature(secret, now_ms / 1000, &body)?)];
        Ok(Delivery { query: None, headers, body })
    }
}

fn event_id(event: &Event) -> String {
    ids::mixed("evt_", 24, &mut event.id_source())
}

fn event_body(event: &Event) -> Json {
    Json::new()
        .with("id", event_id(event))
        .with("object", "event")
        .with("api_version", API_VERSION)
        .with("created", event.payment.updated_ms() / 1000)
        .object("data", Json::new().object("object", subject(event)))
        .with("livemode", !event.payment.is_test)
        .with("type", event_type(&event.name))
}

fn subject(event: &Event) -> Option<Json> {
    let payment = &event.payment;
    if payment.is_subscription() {
        return Some(billing::subscription(payment));
    }
    match event.name.rsplit_once('.')?.0 {
        "payment_intent" => Some(objects::intent(payment).with("latest_charge", objects::charge_id(payment))),
        "charge" => objects::charge(payment),
        "refund" => payment.refund_of_last_step().map(|made| objects::refund(payment, &made)),
        "charge.dispute" => objects::dispute(payment),
        "checkout.session" => Some(objects::session(payment)),
        "invoice" => billing::invoice(payment),
        "radar.early_fraud_warning" => Some(objects::fraud_warning(payment)),
        _ => Some(Json::new().with("id", objects::object_id(payment, "cus_", 0)).with("object", "customer")),
    }
}

/// A subscription's events have one type for every change, so the sandbox's names add the status after a colon.
fn event_type(name: &str) -> &str {
    name.split_once(':').map_or(name, |(event_type, _)| event_type)
}

fn looked_up_intent(payment: &Payment) -> Option<Json> {
    let has_intent = !payment.is_subscription() && objects::intent_id(payment).is_some();
    has_intent.then(|| objects::intent(payment).object("latest_charge", objects::expanded_charge(payment)))
}

fn disputes(payment: &Payment) -> Option<Json> {
    Some(Json::page(objects::dispute(payment)))
}

fn refunds(payment: &Payment) -> Option<Json> {
    Some(Json::page(payment.refunds().iter().rev().map(|made| objects::refund(payment, made))))
}

fn sessions_of_intent(payment: &Payment) -> Option<Json> {
    matches!(payment.flow(), Flow::Checkout | Flow::Debit).then(|| Json::page([objects::session(payment)]))
}

pub(crate) fn is_part_of(payment: &Payment, id: &str) -> bool {
    let has_session = matches!(payment.flow(), Flow::Checkout | Flow::Debit);
    objects::charge_id(payment).as_deref() == Some(id)
        || (has_session && objects::object_id(payment, "cs_live_", 0) == id)
}
