//! An order: what it asks for, its payments, and their stories as one.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};
use paylatch_core::{Currency, OrderView, Reference};
use serde::Deserialize;

use super::frame::{Failure, Tab};
use super::parts::{self, empty, money, pill};
use super::{Console, rows};
use crate::finance::{Money, Totals};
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
    html! {
        div.heading {
            p.eyebrow { "Order" }
            h1.name { (clean(order.reference.as_str())) }
            @if order.paid { (pill("good", "Paid")) } @else { (pill("plain", "Not paid")) }
        }
        dl.card.facts {
            div { dt { "Amount to pay" } dd { (money(order.amount, order.currency.as_ref())) } }
            @for (currency, sums) in sums(order) {
                div { dt { "Paid" } dd { (sum(&sums.all.paid, currency)) } }
                div { dt { "Refunded" } dd { (sum(&sums.all.refunded, currency)) } }
                @if sums.all.charged_back != Money::default() {
                    div { dt { "Charged back" } dd { (sum(&sums.all.charged_back, currency)) } }
                }
                @if sums.untaken.payments > 0 {
                    div { dt { "Held, or not taken by the shop" } dd { (sum(&sums.untaken.before_fees(), currency)) } }
                }
            }
            div {
                dt { "Registered" }
                dd { @if order.registered { "Yes" } @else { "No, so its payments are not checked against it" } }
            }
            div { dt { "Payments" } dd { (order.payments.len()) } }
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

#[derive(Default)]
struct Sums {
    all: Totals,
    untaken: Totals,
}

fn sums(order: &OrderView) -> BTreeMap<Option<&Currency>, Sums> {
    let mut sums = BTreeMap::<_, Sums>::new();
    for payment in &order.payments {
        for movement in &payment.movements {
            let sums = sums.entry(movement.currency.as_ref()).or_default();
            sums.all.add(movement);
            if payment.is_untaken || movement.effect.is_none() {
                sums.untaken.add(movement);
            }
        }
    }
    sums
}

fn sum(sum: &Money, currency: Option<&Currency>) -> Markup {
    html! { span.money { (sum.text(currency)) " " span.muted { (currency.map_or("", Currency::as_str)) } } }
}
