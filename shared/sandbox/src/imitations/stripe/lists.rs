//! The rows of Stripe's lists.

use super::{event_body, event_id, event_type, objects};
use crate::json::Json;
use crate::{Event, Payment, Step};

pub(crate) struct Row {
    pub(crate) id: String,
    pub(crate) created_ms: u64,
    pub(crate) body: Json,
}

/// Every event that was ever sent, or those of these types.
pub(crate) fn events(payments: &[Payment], types: &[String]) -> Vec<Row> {
    let is_wanted = |event: &Event| types.is_empty() || types.iter().any(|wanted| wanted == event_type(&event.name));
    let row =
        |event: Event| Row { id: event_id(&event), created_ms: event.payment.updated_ms(), body: event_body(&event) };
    payments.iter().flat_map(Payment::sent_events).filter(is_wanted).map(row).collect()
}

/// Only each payment's latest attempt.
pub(crate) fn charges(payments: &[Payment]) -> Vec<Row> {
    let row = |payment: &Payment| {
        let id = objects::charge_id(payment)?;
        Some(Row { id, created_ms: objects::charged_ms(payment)?, body: objects::charge(payment)? })
    };
    // A free order and a trial have no charge.
    payments.iter().filter(|payment| !payment.is_subscription() && payment.cents > 0).filter_map(row).collect()
}

pub(crate) fn refunds(payments: &[Payment]) -> Vec<Row> {
    let mut rows = Vec::new();
    for payment in payments {
        for refund in payment.refunds() {
            let id = objects::object_id(payment, "re_", refund.position);
            rows.push(Row { id, created_ms: refund.at_ms, body: objects::refund(payment, &refund) });
        }
    }
    rows
}

pub(crate) fn disputes(payments: &[Payment]) -> Vec<Row> {
    let row = |payment: &Payment| {
        let created_ms = payment.time_of(|step| step == Step::OpenDispute)?;
        Some(Row { id: objects::object_id(payment, "dp_", 0), created_ms, body: objects::dispute(payment)? })
    };
    payments.iter().filter_map(row).collect()
}
