//! Asaas: a charge in reais that neither fails nor expires. An overdue one can still be paid.

use fastrand::Rng;

use super::{Delivery, Imitation, Names, Route, named};
use crate::json::Json;
use crate::{Dispute, Event, Flow, Impossible, Kind, Named, Payment, Phase, Step, dates, ids};

pub(crate) const FEE_CENTS: u64 = 99;
const UNKNOWN: &str = "TRANSFER_DONE";
const EVENTS: &[Named] = &[
    named("PAYMENT_CREATED"),
    named("PAYMENT_OVERDUE"),
    named("PAYMENT_CONFIRMED"),
    named("PAYMENT_RECEIVED"),
    named("PAYMENT_DELETED"),
    named("PAYMENT_REFUNDED"),
    named("PAYMENT_PARTIALLY_REFUNDED"),
    named("PAYMENT_CHARGEBACK_REQUESTED"),
    named("PAYMENT_AWAITING_CHARGEBACK_REVERSAL"),
    named("CHECKOUT_PAID"),
    named("SUBSCRIPTION_CREATED"),
    named("SUBSCRIPTION_UPDATED:active"),
    named("SUBSCRIPTION_UPDATED:overdue"),
    named("SUBSCRIPTION_INACTIVATED"),
    named("SUBSCRIPTION_DELETED"),
];

pub(crate) const ROUTES: &[Route] = &[
    Route::by_id("/v3/payments/", |payment| (!payment.is_subscription()).then(|| lookup(payment))),
    Route::by_id("/v3/subscriptions/", |it| Some(subscription(it))),
    Route::by_id("/v3/payments?subscription=", |it| Some(charges_of(it))),
];

pub(super) struct Asaas;

impl Imitation for Asaas {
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
        ids::lower("pay_", 16, rng)
    }

    /// Asaas announces a paid or an overdue bill only by that charge's own event. A subscription here has no charges
    /// to send those, so an update stands in for them, and its name says which it is after a colon.
    fn subscription_sends(&self, _subscription: &Payment, step: Step) -> Option<Names> {
        let names: Names = match step {
            Step::Create => &["SUBSCRIPTION_CREATED"],
            Step::ACTIVATE => &["SUBSCRIPTION_UPDATED:active"],
            Step::FALL_BEHIND => &["SUBSCRIPTION_UPDATED:overdue"],
            Step::PAUSE => &["SUBSCRIPTION_INACTIVATED"],
            Step::END => &["SUBSCRIPTION_DELETED"],
            _ => return None,
        };
        Some(names)
    }

    fn flow_of(&self, event_name: &str) -> Flow {
        match event_name.split_once('_') {
            Some(("CHECKOUT", _)) => Flow::Checkout,
            Some(("SUBSCRIPTION", _)) => Flow::Subscription,
            _ => Flow::Plain,
        }
    }

    fn sends(&self, payment: &Payment, step: Step) -> Option<Names> {
        let names: Names = match step {
            Step::Capture { .. } if payment.flow() == Flow::Checkout => {
                &["PAYMENT_CONFIRMED", "CHECKOUT_PAID", "PAYMENT_RECEIVED"]
            }
            Step::Create => &["PAYMENT_CREATED"],
            Step::Await => &["PAYMENT_OVERDUE"],
            // Asaas sends these a month apart for a card. Both mean paid.
            Step::Capture { .. } => &["PAYMENT_CONFIRMED", "PAYMENT_RECEIVED"],
            Step::Cancel => &["PAYMENT_DELETED"],
            Step::Refund { cents } if cents < payment.truth().refundable_cents() => &["PAYMENT_PARTIALLY_REFUNDED"],
            Step::Refund { .. } | Step::LoseDispute => &["PAYMENT_REFUNDED"],
            Step::OpenDispute => &["PAYMENT_CHARGEBACK_REQUESTED"],
            Step::WinDispute => &["PAYMENT_AWAITING_CHARGEBACK_REVERSAL"],
            _ => return None,
        };
        Some(names)
    }

    fn deliver(&self, event: &Event, secret: &str, _now_ms: u64, _rng: &mut Rng) -> Result<Delivery, Impossible> {
        let (payment, mut source) = (&event.payment, event.id_source());
        let head = Json::new()
            .with("id", format!("evt_{:032x}&{}", source.u128(..), source.u32(1..1_000_000_000)))
            .with("event", event.name.split(':').next())
            .with("dateCreated", dates::brasilia_clock(payment.updated_ms()));
        let body = match event.name.as_str() {
            UNKNOWN => head.object("transfer", transfer(&mut source)),
            "CHECKOUT_PAID" => head.object("checkout", checkout(payment)),
            _ if payment.is_subscription() => head.object("subscription", subscription(payment)),
            "PAYMENT_CONFIRMED" => head.object("payment", charge(payment, "CONFIRMED")),
            _ => head.object("payment", lookup(payment)),
        };
        Ok(Delivery { query: None, headers: vec![("asaas-access-token", secret.to_owned())], body: body.into_bytes() })
    }
}

pub(crate) fn lookup(payment: &Payment) -> Json {
    charge(payment, status(payment))
}

pub(crate) fn paid_on(payment: &Payment) -> Option<String> {
    payment.time_of(|step| matches!(step, Step::Capture { .. })).map(dates::brasilia_date)
}

pub(crate) fn status(payment: &Payment) -> &'static str {
    let truth = payment.truth();
    match truth.dispute {
        Some(Dispute::Open) => "CHARGEBACK_REQUESTED",
        Some(Dispute::Won) => "AWAITING_CHARGEBACK_REVERSAL",
        Some(Dispute::Lost) => "REFUNDED",
        None if truth.is_fully_refunded() => "REFUNDED",
        None if truth.phase == Phase::Captured => "RECEIVED",
        None if payment.steps().any(|step| step == Step::Await) => "OVERDUE",
        None => "PENDING",
    }
}

fn charge(payment: &Payment, status: &str) -> Json {
    let truth = payment.truth();
    let is_from_checkout = payment.flow() == Flow::Checkout;
    let paid_on = paid_on(payment);
    let mut charge = Json::new()
        .with("object", "payment")
        .with("id", &payment.id)
        .with("billingType", "CREDIT_CARD")
        .amount("value", payment.cents)
        .amount("netValue", payment.cents.saturating_sub(FEE_CENTS))
        .with("status", status)
        .with("externalReference", (!is_from_checkout).then_some(&payment.reference))
        .optional("checkoutSession", is_from_checkout.then(|| checkout_id(payment)))
        .optional("subscription", payment.subscription.as_ref())
        .with("dateCreated", dates::brasilia_date(payment.created_ms()))
        .with("paymentDate", paid_on.as_ref().filter(|_| status != "CONFIRMED"))
        .with("dueDate", dates::brasilia_date(payment.created_ms()))
        .with("confirmedDate", &paid_on)
        .with("clientPaymentDate", &paid_on)
        .with("deleted", truth.phase == Phase::Cancelled);
    if let Some(dispute) = truth.dispute {
        let status = match dispute {
            Dispute::Open => "REQUESTED",
            Dispute::Won => "REVERSED",
            Dispute::Lost => "DISPUTE_LOST",
        };
        charge = charge.object("chargeback", Json::new().with("status", status).with("reason", "FRAUD"));
    }
    let refunds = payment.refunds();
    if refunds.is_empty() {
        return charge.with("refunds", None::<&str>);
    }
    let refunds = refunds.iter().map(|refund| {
        Json::new()
            .with("dateCreated", dates::brasilia_clock(refund.at_ms))
            .with("status", "DONE")
            .amount("value", refund.cents)
    });
    charge.list("refunds", refunds)
}

fn checkout_id(payment: &Payment) -> String {
    ids::uuid(&mut payment.id_source("checkout", 0))
}

fn checkout(payment: &Payment) -> Json {
    Json::new().with("id", checkout_id(payment)).with("status", "PAID").with("externalReference", &payment.reference)
}

fn subscription(subscription: &Payment) -> Json {
    let phase = subscription.truth().phase;
    Json::new()
        .with("object", "subscription")
        .with("id", &subscription.id)
        // It is ACTIVE whether or not it is paid.
        .with("status", if phase == Phase::PAUSED { "INACTIVE" } else { "ACTIVE" })
        .with("deleted", phase == Phase::ENDED)
        .with("billingType", "CREDIT_CARD")
        .with("cycle", "MONTHLY")
        .amount("value", subscription.cents)
        .with("nextDueDate", dates::brasilia_date(subscription.created_ms() + dates::MONTH_MS))
        .with("externalReference", &subscription.reference)
}

/// As few charges as show where the subscription stands, newest first.
fn charges_of(subscription: &Payment) -> Json {
    let statuses: &[&str] = match subscription.truth().phase {
        _ if !subscription.steps().any(|step| step == Step::ACTIVATE) => &["PENDING"],
        Phase::PAST_DUE => &["OVERDUE", "RECEIVED"],
        _ => &["RECEIVED"],
    };
    let charge = |status: &&str| {
        Json::new().with("object", "payment").with("subscription", &subscription.id).with("status", status)
    };
    page(statuses.iter().map(charge))
}

pub(crate) fn page(rows: impl IntoIterator<Item = Json>) -> Json {
    Json::new().with("object", "list").with("hasMore", false).list("data", rows)
}

fn transfer(rng: &mut Rng) -> Json {
    Json::new().with("object", "transfer").with("id", ids::uuid(rng)).with("status", "DONE")
}
