//! What surrounds every page, and the page for a failure.

use std::sync::Arc;

use axum::extract::State;
use axum::response::{Html, IntoResponse, Response};
use http::{StatusCode, header};
use maud::{DOCTYPE, Markup, html};
use paylatch_core::Error;

use super::parts::sentence;
use super::{Console, HOME, TEAM_ROOT};
use crate::output::clean;

/// The part of the navigation that a page belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tab<'a> {
    Overview,
    Payments,
    Holds,
    Subscriptions,
    Totals,
    Statement,
    Accounts,
    /// With the text that was searched for.
    Search(&'a str),
}

const TABS: [(Tab<'_>, &str, &str); 7] = [
    (Tab::Overview, "Overview", HOME),
    (Tab::Payments, "Payments", "payments"),
    (Tab::Holds, "Holds", "payments?attention=held"),
    (Tab::Subscriptions, "Subscriptions", "payments?status=active"),
    (Tab::Totals, "Totals", "totals"),
    (Tab::Statement, "Statement", "statement"),
    (Tab::Accounts, "Accounts", "accounts"),
];

/// Why a page cannot be shown, or an action was not taken.
#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: &str) -> Self {
        Self { status, message: sentence(&clean(message)) }
    }

    pub(crate) fn bad(field: &str, problem: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, &format!("{field} {problem}"))
    }

    /// For the page that an action came from.
    pub(crate) fn notice(&self) -> Markup {
        // A write that timed out may have been made.
        let lead = if self.status == StatusCode::SERVICE_UNAVAILABLE { "Not finished. " } else { "Not done. " };
        html! { p.notice.outcome.bad role="alert" { span { strong { (lead) } (self.message) } } }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::UnknownProvider(_) => StatusCode::BAD_REQUEST,
            Error::Conflict(_) => StatusCode::CONFLICT,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        let causes = format!("{:#}", anyhow::Error::from(error));
        let is_about_credentials = ["ExpiredToken", "credentials"].iter().any(|sign| causes.contains(sign));
        let advice = "your AWS credentials may have expired. Sign in again and reload, or start the console again. ";
        Self::new(status, &format!("{}{}", if is_about_credentials { advice } else { "" }, sentence(&causes)))
    }
}

impl Console {
    pub(crate) fn respond(&self, tab: Tab<'_>, title: &str, content: Result<Markup, Failure>) -> Response {
        let (status, content) = match content {
            Ok(content) => (StatusCode::OK, content),
            Err(failure) => (failure.status, self.failed(&failure)),
        };
        let body = html! {
            a.skip href="#content" { "Skip to the content" }
            (self.bar(tab))
            main id="content" tabindex="-1" { (content) }
            footer {
                "Times are in UTC."
                @if let Some(name) = self.member() {
                    form method="post" action={ (self.root) "sign-out" } {
                        span { "Signed in as " span.name { (clean(&name)) } }
                        button { "Sign out" }
                    }
                }
            }
        };
        document(status, &self.root, &format!("{title} · {}", self.name), &body)
    }

    fn bar(&self, present: Tab<'_>) -> Markup {
        let searched = if let Tab::Search(text) = present { text } else { "" };
        html! {
            header.bar {
                a.brand href={ (self.root) (HOME) } { "Paylatch" }
                span.stack title="What this console works on" { (self.name) }
                @if self.operator().is_none() { span.stack { "Read-only" } }
                nav aria-label="Pages" {
                    @for (tab, name, page) in TABS {
                        a href={ (self.root) (page) } aria-current=[(tab == present).then_some("page")] { (name) }
                    }
                }
                form.search action={ (self.root) "search" } role="search" {
                    label.unseen for="q" { "Payment id or order reference" }
                    input id="q" name="q" type="search" value=(searched) placeholder="An order, or any id" required;
                    button { "Search" }
                }
            }
        }
    }

    fn failed(&self, failure: &Failure) -> Markup {
        let heading =
            if failure.status == StatusCode::NOT_FOUND { "Not found" } else { "This page could not be shown" };
        html! {
            section.card.empty role="alert" {
                h1 { (heading) }
                p { (failure.message) }
                @if failure.status == StatusCode::SERVICE_UNAVAILABLE && self.name == "dev" {
                    p { "If " code { "paylatch dev" } " has stopped, start it again and reload this page." }
                }
                p { a href={ (self.root) (HOME) } { "Back to the overview" } }
            }
        }
    }
}

fn document(status: StatusCode, root: &str, title: &str, body: &Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Paylatch" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href={ (root) "style.css" };
            }
            body { (body) }
        }
    };
    (status, Html(page.into_string())).into_response()
}

/// A page of the team's console for a person who is not let in. It shows nothing of the stack, and has one link, which
/// is a page under the root and the link's text.
pub fn doorway(status: StatusCode, heading: &str, message: &str, (page, text): (&str, &str)) -> Response {
    let body = html! {
        header.bar.bare { span.brand { "Paylatch" } }
        main {
            section.card.empty {
                h1 { (heading) }
                p { (clean(message)) }
                p { a.button href={ (TEAM_ROOT) (page) } { (text) } }
            }
        }
    };
    document(status, TEAM_ROOT, heading, &body)
}

pub async fn stylesheet() -> Response {
    ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], include_str!("style.css")).into_response()
}

/// Turns the web framework's own refusals, of an unknown path or a damaged form, into pages like the others.
pub(crate) async fn dress_error(State(console): State<Arc<Console>>, response: Response) -> Response {
    let status = response.status();
    let is_a_page =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
    if is_a_page || !status.is_client_error() {
        return response;
    }
    let message = match status {
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => "the console has no such page",
        _ => "the address or the form is incomplete. Go back, and try again",
    };
    console.respond(Tab::Search(""), "Error", Err(Failure::new(status, message)))
}
