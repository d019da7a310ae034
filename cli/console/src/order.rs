//! An order: what it asks for, its payments, and their stories as one.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};
use paylatch_core::{Amount, OrderStatus, OrderView, PaymentView, Reference, Status};
use serde::Deserialize;

use super::frame::{Failure, Tab};
use super::parts::{self, empty, money, pill};
use super::{Console, rows};
use crate::output::clean;
use crate::story;

#[derive(Deserialize)]
pub(crate) struct Wanted {
    reference: Reference,
}

pub(crate) async fn page(State(console): State<Arc<Console>>, Query(wanted): Query<Wanted>) -> Response {
    let order = console.pipeline.order(&wanted.reference).await;
    console.respond(Tab::Payments, "Order", order.map(|order| content(&order)).map_err(Failure::from))
}

fn content(order: &OrderView) -> Markup {
    let untaken: Vec<_> = order.payments.iter().filter(|payment| has_money_outside_the_order(payment)).collect();
    html! {
        div.heading {
            p.eyebrow { "Order" }
            h1.name { (clean(order.reference.as_str())) }
            (standing(order))
        }
        dl.card.facts {
            div { dt { "Amount to pay" } dd { (money(order.amount, order.currency.as_ref())) } }
            @if order.status != OrderStatus::Unpaid {
                (total("Paid", order.paid_total, order))
                (total("Refunded", order.refunded_total, order))
                @if order.lost_total.is_some_and(|lost| !lost.is_zero()) { (total("Charged back", order.lost_total, order)) }
            }
            @if !untaken.is_empty() {
                div {
                    dt { "Held, or not taken by the shop" }
                    dd { @for payment in &untaken { div { (money(payment.amount, payment.currency.as_ref())) } } }
                }
            }
            div {
                dt { "Registered" }
                dd { @if order.registered { "Yes" } @else { "No, so no amount is checked" } }
            }
            div { dt { "Payments" } dd { (order.payments.len()) } }
        }
        @if !order.subscriptions.is_empty() {
            section.card id="subscriptions" { header { h2 { "Subscriptions" } } (rows::payments(&order.subscriptions)) }
        }
        section.card id="payments" {
            header { h2 { "Payments" } }
            @if order.payments.is_empty() {
                (empty("No payment yet", html! { "One shows here when it carries this reference, or is bound to it." }))
            } @else {
                (rows::payments(&order.payments))
            }
        }
        (parts::timeline(&story::of_order(order)))
    }
}

fn standing(order: &OrderView) -> Markup {
    let has_payment_in = |status: Status| order.payments.iter().any(|payment| payment.status == status);
    match order.status {
        OrderStatus::Paid if has_payment_in(Status::Disputed) => pill("warn", "Paid, and disputed"),
        OrderStatus::Paid => pill("good", "Paid"),
        OrderStatus::PartPaid => pill("warn", "Part paid"),
        OrderStatus::Refunded => pill("plain", "Refunded"),
        OrderStatus::Reversed => pill("bad", "Charged back"),
        // Renewals count toward no order, and nor do the payments of a reference that may be paid many times.
        _ if has_payment_in(Status::Paid) => pill("info", "Each payment stands alone"),
        _ => pill("plain", "Not paid"),
    }
}

fn total(name: &str, amount: Option<Amount>, order: &OrderView) -> Markup {
    html! {
        div {
            dt { (name) }
            dd { @if amount.is_some() { (money(amount, order.totals_currency.as_ref())) } @else { "Not known" } }
        }
    }
}

fn has_money_outside_the_order(payment: &PaymentView) -> bool {
    (payment.is_untaken || rows::is_withheld(payment)) && payment.amount != Some(payment.refunded_total)
}
