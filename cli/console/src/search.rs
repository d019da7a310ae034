//! Finding a payment or an order by whatever id a person has, and asking the provider when nothing is found.

use std::sync::Arc;

use axum::Form;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use futures::future::{join_all, try_join_all};
use http::StatusCode;
use maud::{Markup, html};
use paylatch_core::{
    Cursor, Error, Filter, LookupError, Operator, OrderView, PaymentId, PaymentKey, PaymentView, Pipeline, Reference,
    Status,
};
use serde::Deserialize;

use super::actions::{Action, Shown, Signed};
use super::forms::{named_button, select, signature};
use super::frame::{Failure, Tab};
use super::list::given;
use super::notices::Outcome;
use super::parts::{self, empty, link, order_link, payment_link, payment_link_after};
use super::{Console, rows};
use crate::account::{fit, is_alias, provider_name};
use crate::output::clean;

/// No index leads from an effect to its payment, so payments are read, the newest first.
const PAGES_READ: usize = 10;
const PAGE_PAYMENTS: usize = 100;
const EFFECT_ID_START: &str = "fx_";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Wanted {
    q: String,
    /// Where to go on reading payments.
    cursor: String,
}

#[derive(Deserialize)]
pub(crate) struct Asked {
    provider: String,
    id: PaymentId,
    #[serde(flatten)]
    signed: Signed,
}

#[derive(Default)]
struct Found {
    order: Option<OrderView>,
    /// Those that have the text as their own id.
    payments: Vec<PaymentView>,
    /// Those that mention it.
    related: Vec<PaymentView>,
    /// Where the older payments begin that were not read.
    unread: Option<Cursor>,
    /// The payment that the text is a charge or a session of, where only its provider knows that payment.
    unheard_of: Option<PaymentKey>,
    /// Why a provider could not say whose charge or session the text is.
    problems: Vec<String>,
}

pub(crate) async fn page(State(console): State<Arc<Console>>, Query(wanted): Query<Wanted>) -> Response {
    let text = without_number_sign(&console.pipeline, wanted.q.trim()).await;
    let found = match find(&console, text, &wanted.cursor).await {
        Ok(found) => found,
        Err(failure) => return console.respond(Tab::Search(text), "Search", Err(failure)),
    };
    if let Some(owner) = found.related.iter().find(|payment| has_effect(payment, text)) {
        return Redirect::to(&payment_link(&owner.key)).into_response();
    }
    match (found.payments.as_slice(), &found.order) {
        ([payment], None) if found.related.is_empty() => Redirect::to(&payment_link(&payment.key)).into_response(),
        ([], Some(order)) => Redirect::to(&order_link(&order.reference)).into_response(),
        _ => console.respond(Tab::Search(text), "Search", results(&console, text, &found).await),
    }
}

/// People write `#order-17` for `order-17`, though at some shops the sign is part of the reference.
async fn without_number_sign<'a>(pipeline: &Pipeline, text: &'a str) -> &'a str {
    let Some(rest) = text.strip_prefix('#').map(str::trim_start).filter(|rest| !rest.is_empty()) else { return text };
    let Ok(reference) = text.parse::<Reference>() else { return text };
    if matches!(pipeline.order(&reference).await, Err(Error::NotFound(_))) { rest } else { text }
}

async fn find(console: &Console, text: &str, cursor: &str) -> Result<Found, Failure> {
    let pipeline = &console.pipeline;
    let id: PaymentId = text.parse().map_err(|error| Failure::bad("the search", error))?;
    let reference: Reference = text.parse().map_err(|error| Failure::bad("the search", error))?;
    let keys: Vec<_> = pipeline.accounts().await?.iter().map(|account| PaymentKey::new(account, id.clone())).collect();
    let mut found = Found { order: if_found(pipeline.order(&reference).await)?, ..Found::default() };
    for outcome in join_all(keys.iter().map(|key| pipeline.payment(key))).await {
        found.payments.extend(if_found(outcome)?);
    }
    if found.payments.is_empty() && found.order.is_none() {
        for ignored in try_join_all(keys.iter().map(|key| pipeline.ignored(key))).await? {
            found.payments.extend(ignored.into_iter().next());
        }
    }
    if found.payments.is_empty() && found.order.is_none() {
        for alias in
            keys.iter().filter(|key| is_alias(key) && console.layout.has_provider(provider_name(&key.provider)))
        {
            found.follow_alias(pipeline, alias).await?;
        }
    }
    // A subscription's payments mention it.
    if found.order.is_none() && found.payments.iter().all(|it| it.status.is_of_a_subscription()) {
        found.read_related(pipeline, text, given("the cursor", cursor, str::parse::<Cursor>)?).await?;
    }
    Ok(found)
}

impl Found {
    /// Paylatch does not store the ids of a payment's charges and sessions, so the provider is asked.
    async fn follow_alias(&mut self, pipeline: &Pipeline, alias: &PaymentKey) -> Result<(), Error> {
        match pipeline.owner_of(alias).await {
            Ok(Some(key)) => match if_found(pipeline.payment(&key).await)? {
                Some(payment) => self.payments.push(payment),
                None => self.unheard_of = Some(key),
            },
            Ok(None) => {}
            // Support staff may not read the account's key.
            Err(problem) => self.problems.push(format!("{} could not be asked about it: {problem}", alias.provider)),
        }
        Ok(())
    }

    async fn read_related(&mut self, pipeline: &Pipeline, text: &str, from: Option<Cursor>) -> Result<(), Error> {
        if text.starts_with(EFFECT_ID_START) {
            return self.find_effect(pipeline, text, from).await;
        }
        let page = pipeline.related(text, from).await?;
        (self.related, self.unread) = (page.payments, page.cursor);
        Ok(())
    }

    async fn find_effect(&mut self, pipeline: &Pipeline, id: &str, from: Option<Cursor>) -> Result<(), Error> {
        let owner = |payments: Vec<PaymentView>| payments.into_iter().find(|payment| has_effect(payment, id));
        self.unread = from;
        for _ in 0..PAGES_READ {
            let page = pipeline.list(&Filter::default(), self.unread, PAGE_PAYMENTS).await?;
            self.related.extend(owner(page.payments));
            self.unread = page.cursor;
            if self.unread.is_none() || !self.related.is_empty() {
                break;
            }
        }
        for status in Status::ALL.iter().filter(|status| status.is_of_a_subscription()) {
            if from.is_none() && self.related.is_empty() {
                let mut filter = Filter::default();
                filter.status = Some(*status);
                self.related.extend(owner(pipeline.list(&filter, None, PAGE_PAYMENTS).await?.payments));
            }
        }
        Ok(())
    }
}

fn has_effect(payment: &PaymentView, id: &str) -> bool {
    payment.effects.iter().any(|view| view.effect.id == id)
}

pub(crate) fn if_found<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(Error::NotFound(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

async fn results(console: &Console, text: &str, found: &Found) -> Result<Markup, Failure> {
    let has_nothing = found.order.is_none() && found.payments.is_empty() && found.related.is_empty();
    let offer = match &found.unheard_of {
        _ if !has_nothing => None,
        Some(key) => Some(offer(console, key.payment_id.as_str(), &key.provider, "").await?),
        None => Some(offer(console, text, "", "").await?),
    };
    Ok(html! {
        (heading(text))
        @for problem in &found.problems { p.notice.warn { (clean(problem)) } }
        @if let Some(key) = &found.unheard_of {
            p.notice.info { span { "At " (key.provider) " it belongs to " span.name { (clean(key.payment_id.as_str())) } "." } }
        }
        @if let Some(order) = &found.order {
            section.card {
                header { h2 { "The order with this reference" } (parts::order(Some(&order.reference))) }
                @if !order.payments.is_empty() { (rows::payments(&order.payments)) }
            }
        }
        @for (name, payments) in [("With this id", &found.payments), ("Related to this id", &found.related)] {
            @if !payments.is_empty() { section.card { header { h2 { (name) } } (rows::payments(payments)) } }
        }
        @if let Some(cursor) = found.unread {
            p.notice.info {
                span {
                    @if text.starts_with(EFFECT_ID_START) {
                        "Only " (PAGES_READ * PAGE_PAYMENTS) " payments were searched for an effect with this id. "
                    } @else {
                        "These are the newest. "
                    }
                    a href=(link("search", &[("q", text), ("cursor", &cursor.to_string())])) { "Search older ones" }
                }
            }
        }
        @if let Some(offer) = offer { (offer) }
    })
}

fn heading(text: &str) -> Markup {
    html! { div.heading { p.eyebrow { "Search" } h1.name { (clean(text)) } } }
}

/// For an id that is not known, since its webhook may have been lost.
async fn offer(console: &Console, id: &str, provider: &str, note: &str) -> Result<Markup, Failure> {
    let operator = console.operator();
    let accounts = if operator.is_some() { accounts_to_ask(console, id).await? } else { Vec::new() };
    let options: Vec<_> = accounts.iter().map(|account| (account.as_str(), account.clone())).collect();
    Ok(html! {
        section.card {
            (empty("Paylatch has no payment or order with this id", html! {
                "Search takes a whole id or reference, in its own letter case. If it is a payment whose webhook was "
                "lost, the provider still knows it."
                @if operator.is_none() {
                    " An operator can ask the provider."
                } @else if accounts.is_empty() {
                    " None of your accounts can be asked about an id like this."
                }
            }))
        }
        @if let Some(by) = operator.as_ref().filter(|_| !accounts.is_empty()) {
            form.card.actions.wide method="post" action="ask" {
                header { h2 { "Ask the provider" } }
                (signature(by, note))
                input type="hidden" name="id" value=(id);
                div.fields { (select("provider", provider, &options)) }
                (named_button("sync", "Ask", "If the provider has this payment, the shop is told as if its webhook had come."))
            }
        }
    })
}

/// Those that have a lookup and could have a payment with this id, the likeliest first.
async fn accounts_to_ask(console: &Console, text: &str) -> Result<Vec<String>, Error> {
    let Some(id) = text.parse::<PaymentId>().ok().filter(|_| !text.starts_with(EFFECT_ID_START)) else {
        return Ok(Vec::new());
    };
    let mut ranked = Vec::new();
    for account in console.accounts().await? {
        let Some(rank) = fit(&PaymentKey::new(account.as_str(), id.clone())) else { continue };
        // One whose settings cannot be read stays on offer, since asking it says what is wrong.
        let has_no_lookup = console.pipeline.audit(&account).await.is_ok_and(|audit| !audit.can_look_up());
        if !has_no_lookup {
            ranked.push((rank, account));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, account)| account).collect())
}

pub(crate) async fn ask(State(console): State<Arc<Console>>, Form(asked): Form<Asked>) -> Response {
    let key = PaymentKey::new(asked.provider, asked.id);
    let act = {
        let operator = console.authorize(&asked.signed);
        let pipeline = console.pipeline.clone();
        let key = key.clone();
        async move { sync(&pipeline, &key, operator?).await }
    };
    let Err(failure) = console.notices.once(&asked.signed.ticket, Box::pin(act)).await else {
        return Redirect::to(&payment_link_after(&key, &asked.signed.ticket)).into_response();
    };
    let id = key.payment_id.as_str();
    let content = offer(&console, id, &key.provider, &asked.signed.note)
        .await
        .map(|offer| html! { (heading(id)) (failure.notice()) (offer) });
    (failure.status, console.respond(Tab::Search(id), "Search", content)).into_response()
}

async fn sync(pipeline: &Pipeline, key: &PaymentKey, operator: Operator) -> Result<Outcome, Failure> {
    if let Some(outcome) = if_found(Action::Sync.apply(pipeline, key, &Shown::default(), operator).await)? {
        return Ok(outcome);
    }
    let provider = &key.provider;
    let why = match pipeline.probe(key).await? {
        None => format!("Paylatch has no way to ask {provider}"),
        Some(Err(LookupError::NotFound)) => format!("there is no payment with this id at {provider}"),
        Some(Err(error)) => format!("the lookup at {provider} failed: {error}"),
        Some(Ok(())) => format!("it is known at {provider}, but it is a test, another shop's, or no sale"),
    };
    Err(Failure::new(StatusCode::NOT_FOUND, &why))
}
