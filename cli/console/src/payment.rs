//! One payment: what it is, what was told, and the evidence.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, header};
use maud::{Markup, html};
use paylatch_core::{
    DeliveryState, EffectView, Error, Kind, NotificationView, PaymentId, PaymentKey, PaymentView, Pipeline,
};
use serde::Deserialize;

use super::actions::Signed;
use super::frame::{Failure, Tab};
use super::parts::{self, delivery, empty, link, money, pill, time, words};
use super::{Console, concern, forms, rows, search};
use crate::output::clean;
use crate::story;

#[derive(Deserialize)]
pub(crate) struct Wanted {
    provider: String,
    id: PaymentId,
    /// The ticket of the action that led here.
    #[serde(default)]
    notice: String,
}

impl Wanted {
    pub(crate) fn key(&self) -> PaymentKey {
        PaymentKey::new(self.provider.as_str(), self.id.clone())
    }
}

/// All that is stored under one id.
struct Filed {
    key: PaymentKey,
    /// `None`: there is only a notification that named no payment, and whose hold was dismissed.
    payment: Option<PaymentView>,
    evidence: Vec<NotificationView>,
    /// A subscription's payments.
    bills: Vec<PaymentView>,
}

pub(crate) async fn page(State(console): State<Arc<Console>>, Query(wanted): Query<Wanted>) -> Response {
    let filed = match Filed::read(&console.pipeline, wanted.key()).await {
        Ok(filed) => filed,
        Err(failure) => return console.respond(Tab::Payments, "Payment", Err(failure)),
    };
    let payment = filed.payment.as_ref();
    let notice = console.notices.unseen(&wanted.notice).await;
    let is_just_acted_on = notice.as_ref().is_some_and(|notice| notice.is_fresh());
    let reload_seconds = match payment {
        Some(payment) if is_just_acted_on && is_being_worked_on(payment) => Some(1),
        Some(payment) if payment.is_releasing => Some(5),
        _ => None,
    };
    if reload_seconds.is_none() {
        console.notices.mark_seen(&wanted.notice).await;
    }
    // A reload would empty the form under the hands of whoever is filling it in.
    let by = console.operator().filter(|_| reload_seconds.is_none());
    let form = payment.zip(by).map(|(payment, by)| forms::for_payment(payment, &by, ""));
    let content = filed.content(&console, notice.map(|notice| notice.render(payment)), form);
    let mut response = filed.respond(&console, content);
    response.headers_mut().extend(reload_seconds.map(|seconds| (header::REFRESH, HeaderValue::from(seconds))));
    response
}

/// The page with the reason that an action was not taken, and its form as it was filled in.
pub(crate) async fn after_failure(console: &Console, key: &PaymentKey, failure: &Failure, form: &Signed) -> Response {
    let Ok(filed) = Filed::read(&console.pipeline, key.clone()).await else {
        return console.respond(Tab::Payments, "Payment", Err(failure.clone()));
    };
    let offered = filed.payment.as_ref().zip(console.operator());
    let form = offered.map(|(payment, by)| forms::for_payment(payment, &by, &form.note));
    let content = filed.content(console, Some(failure.notice()), form);
    (failure.status, filed.respond(console, content)).into_response()
}

pub(crate) fn is_being_worked_on(payment: &PaymentView) -> bool {
    let is_being_sent = |effect: &EffectView| effect.state == DeliveryState::Pending && effect.failures == 0;
    let next_effect =
        payment.effects.iter().find(|it| matches!(it.state, DeliveryState::Pending | DeliveryState::Refused));
    payment.is_releasing
        || next_effect.is_some_and(is_being_sent)
        || payment.due_at.is_some_and(|at| at <= parts::now())
}

impl Filed {
    async fn read(pipeline: &Pipeline, key: PaymentKey) -> Result<Self, Failure> {
        let payment = match pipeline.payment(&key).await {
            Err(Error::NotFound(_)) => pipeline.ignored(&key).await?.into_iter().next(),
            outcome => Some(outcome?),
        };
        let evidence = pipeline.evidence(&key).await?;
        if payment.is_none() && evidence.is_empty() {
            return Err(Error::NotFound("payment").into());
        }
        let bills = match &payment {
            Some(it) if it.kind == Kind::Subscription => bills_of(pipeline, it).await?,
            _ => Vec::new(),
        };
        Ok(Self { key, payment, evidence, bills })
    }

    fn respond(&self, console: &Console, content: Markup) -> Response {
        let is_subscription = self.payment.as_ref().is_some_and(|it| it.kind == Kind::Subscription);
        let (tab, title) =
            if is_subscription { (Tab::Subscriptions, "Subscription") } else { (Tab::Payments, "Payment") };
        console.respond(tab, title, Ok(content))
    }

    fn content(&self, console: &Console, notice: Option<Markup>, form: Option<Markup>) -> Markup {
        let payment = self.payment.as_ref();
        html! {
            div.heading {
                p.eyebrow { (words(payment.map_or("notification", |it| it.kind.code()))) " · " (self.key.provider) }
                h1.name { (clean(self.key.payment_id.as_str())) }
                @if let Some(payment) = payment { (rows::standing(payment)) }
            }
            @if let Some(notice) = notice { (notice) }
            @if let Some(payment) = payment { (facts(payment)) }
            div.pieces.columns[form.is_some()] {
                @if let Some(card) = payment.and_then(concern::card) { (card) }
                @if let Some(form) = form { (form) }
                div.pieces {
                    @if let Some(payment) = payment {
                        @if payment.kind == Kind::Subscription { (subscription_payments(payment, &self.bills)) }
                        (effects(&payment.effects))
                        (parts::timeline(&story::of_payment(payment)))
                    }
                    @if console.operator().is_some() { (notifications(&self.evidence)) }
                }
            }
        }
    }
}

/// Its order lists them. With no order, the index does.
async fn bills_of(pipeline: &Pipeline, subscription: &PaymentView) -> Result<Vec<PaymentView>, Error> {
    let id = subscription.key.payment_id.as_str();
    let order = match &subscription.reference {
        Some(reference) => search::if_found(pipeline.order(reference).await)?,
        None => None,
    };
    let mut payments = match order {
        Some(order) => order.payments,
        None => pipeline.related(id, None).await?.payments,
    };
    payments.retain(|it| it.key.provider == subscription.key.provider && it.about.subscription.as_deref() == Some(id));
    Ok(payments)
}

fn facts(payment: &PaymentView) -> Markup {
    let refunded = (!payment.refunded_total.is_zero()).then_some(payment.refunded_total);
    let about = payment.effects.last().map_or(&payment.about, |view| &view.effect.data.particulars);
    let dates = [
        ("Paid until", about.paid_until),
        ("Trial until", about.trial_until),
        ("Set to end", about.cancel_at),
        ("Respond by", concern::deadline(payment)),
    ];
    // A subscription has no money of its own, and needs no link to itself.
    let is_subscription = payment.kind == Kind::Subscription;
    let subscription = about.subscription.as_ref().filter(|_| !is_subscription);
    let searchable =
        [("Customer", about.customer.as_ref()), ("Subscription", subscription), ("Invoice", about.invoice.as_ref())];
    html! {
        dl.card.facts {
            @if !is_subscription {
                div { dt { "Amount" } dd { (money(payment.amount, payment.currency.as_ref())) } }
                div { dt { "Refunded" } dd { (money(refunded, payment.currency.as_ref())) } }
            }
            div { dt { "Order" } dd { (parts::order(payment.reference.as_ref())) } }
            @for (name, id) in searchable {
                @if let Some(id) = id { div { dt { (name) } dd { a.name href=(link("search", &[("q", id)])) { (clean(id)) } } } }
            }
            @if let Some(account) = &about.account { div { dt { "Connected account" } dd.name { (clean(account)) } } }
            @for (name, at) in dates { @if let Some(at) = at { div { dt { (name) } dd { (time(at)) } } } }
            @if let Some(preview) = &payment.watched { div { dt { "Only watched" } dd { "Paylatch " (story::of_preview(preview)) } } }
            div { dt { "Last change" } dd { (time(payment.changed_at)) } }
            @if let Some(at) = payment.due_at { div { dt { "Next try" } dd { (time(at)) } } }
        }
    }
}

fn subscription_payments(subscription: &PaymentView, payments: &[PaymentView]) -> Markup {
    html! {
        section.card id="payments" {
            header {
                h2 { "Payments" }
                a href=(link("search", &[("q", subscription.key.payment_id.as_str())])) { "Search for more" }
            }
            @if payments.is_empty() {
                (empty("No payment yet", html! { "Each bill shows here as a payment of its own. A free trial has none." }))
            } @else {
                (rows::payments(payments))
            }
        }
    }
}

fn effects(effects: &[EffectView]) -> Markup {
    html! {
        section.card id="effects" {
            header { h2 { "Effects" } span.muted { "What the shop is told" } }
            @if effects.is_empty() {
                (empty("No effects", html! { "The shop is told once a change to this payment is confirmed." }))
            } @else {
                table.stacked {
                    thead { tr { th { "Effect" } th.number { "Amount" } th { "Delivery" } th { "Decided" } } }
                    tbody { @for view in effects { (effect(view)) } }
                }
            }
        }
    }
}

fn effect(view: &EffectView) -> Markup {
    let effect = &view.effect;
    let data = &effect.data;
    html! {
        tr {
            td.lead { span.muted { "#" (data.sequence) } " " strong { (effect.effect_type.code()) } small.name { (effect.id) } }
            td.number.beside { (money(data.amount, data.currency.as_ref())) }
            td {
                (delivery(view.state))
                @if view.failures > 0 { small { "Failed attempts: " (view.failures) } }
            }
            td.muted { (time(effect.timestamp)) small { "confirmed by " (data.confirmed_by.code()) } }
        }
    }
}

fn notifications(evidence: &[NotificationView]) -> Markup {
    html! {
        section.card id="notifications" {
            header { h2 { "Stored notifications" } span.muted { "May hold personal data" } }
            @if evidence.is_empty() {
                (empty("None is stored", html! { "Its webhooks never came, have expired, or are under another id, such as its invoice's." }))
            }
            @for it in evidence {
                details {
                    summary {
                        span.name { @if it.event.is_empty() { "notification" } @else { (clean(&it.event)) } }
                        (pill("plain", &words(it.state)))
                        (time(it.received_at))
                    }
                    pre {
                        @for (name, value) in &it.context { span.muted { (clean(name)) ": " (clean(value)) } "\n" }
                        @if it.body.is_empty() { span.muted { "The body is empty, or was erased." } }
                        @for line in it.body.lines() { (clean(&line.replace('\t', "  "))) "\n" }
                    }
                }
            }
        }
    }
}
