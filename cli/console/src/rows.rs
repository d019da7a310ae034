//! A payment in one line: what the provider says of it, and whether the shop knows.

use maud::{Markup, html};
use paylatch_core::{DeliveryState, Kind, PaymentView, Status, Step};

use super::parts::{day, money, order, payment_link, pill, time, words};
use super::{concern, trouble};
use crate::output::clean;

/// Green is kept for money that the shop has heard of.
pub(crate) fn standing(payment: &PaymentView) -> Markup {
    let is_unsent = |state| matches!(state, DeliveryState::Pending | DeliveryState::Refused);
    let unsent = payment.effects.iter().find(|effect| is_unsent(effect.state));
    let tone = match payment.status {
        Status::Paid | Status::Active if unsent.is_none() => "good",
        Status::Authorized | Status::ActionRequired => "info",
        Status::Failed | Status::Disputed | Status::Reversed | Status::PastDue => "bad",
        _ => "plain",
    };
    html! {
        span.pills {
            @if let Some(reason) = &payment.ignored {
                (pill("plain", &format!("Ignored: {}", clean(reason).replace('_', " "))))
            } @else if let Some(preview) = &payment.watched {
                (pill("info", &format!("Watched: {}", preview.status.code().replace('_', " "))))
            } @else if payment.is_untaken {
                (pill("bad", "Charged, shop took nothing"))
            } @else if is_withheld(payment) {
                (pill("plain", "Charged"))
            } @else if concern::decline(payment).is_some() {
                (pill("bad", "Declined"))
            } @else {
                (pill(tone, &words(payment.status.code())))
            }
            @if payment.is_releasing {
                (pill("info", "Being released"))
            } @else if let Some(hold) = &payment.hold {
                (pill("warn", &format!("Held: {}", hold.reason.code().replace('_', " "))))
            }
            @if payment.awaits_order_since.is_some() { (pill("warn", concern::awaited(payment))) }
            @if let Some(at) = concern::deadline(payment) { (pill("warn", &format!("Respond by {}", day(at)))) }
            @if let Some(effect) = unsent {
                @let is_on_its_way = effect.state == DeliveryState::Pending && effect.failures == 0;
                @if is_on_its_way { (pill("info", "Telling the shop")) } @else { (pill("bad", "Shop not told")) }
            }
            @if trouble::failing_lookup(payment).is_some() { (pill("warn", "Lookup failing")) }
        }
    }
}

/// Whether it has money that the shop has not been told of.
pub(crate) fn is_withheld(payment: &PaymentView) -> bool {
    payment.movements.iter().any(|movement| movement.effect.is_none() && !movement.kind.is_fee())
}

pub(crate) fn payments(payments: &[PaymentView]) -> Markup {
    let are_subscriptions = payments.iter().all(|payment| payment.kind == Kind::Subscription);
    html! {
        table.payments.stacked {
            thead {
                tr {
                    th { @if are_subscriptions { "Subscription" } @else { "Payment" } }
                    th { "Provider" } th { "Order" } th.number { "Amount" }
                    th { "Status" } th { "Changed" }
                }
            }
            tbody { @for payment in payments { (row(payment)) } }
        }
    }
}

fn row(payment: &PaymentView) -> Markup {
    let last_event = payment.timeline.iter().rfind(|entry| entry.step == Step::Notification);
    html! {
        tr {
            td.lead {
                a.name href=(payment_link(&payment.key)) { (clean(payment.key.payment_id.as_str())) }
                @if let Some(event) = last_event.filter(|_| payment.ignored.is_some()) { small { (clean(&event.text)) } }
            }
            td {
                (payment.key.provider)
                @if payment.kind != Kind::Payment { " " (pill("plain", &words(payment.kind.code()))) }
            }
            td { (order(payment.reference.as_ref())) }
            td.number.beside { (money(payment.amount, payment.currency.as_ref())) }
            td.whole { (standing(payment)) }
            td.muted { (time(payment.changed_at)) }
        }
    }
}
