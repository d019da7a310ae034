//! The operations as web pages, rendered here and free of scripts. `paylatch console` serves them on loopback, and the
//! console's function to a team.
//!
//! Every page is one segment below the root, which on loopback is the run's token. So links are relative and never spell
//! the token out. Ids and references travel in query strings, where no character of theirs can change the path.

#![expect(missing_docs, reason = "only the command and the console's function use this crate")]

mod accounts;
mod actions;
mod backlog;
mod bulk;
mod chart;
mod concern;
mod forms;
mod frame;
mod guard;
mod list;
#[cfg(feature = "command")]
mod loopback;
mod notices;
mod order;
mod overview;
mod parts;
mod payment;
mod rows;
mod search;
#[cfg(feature = "command")]
mod statement;
mod totals;
mod trouble;

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::State;
use axum::response::{Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Router, middleware};
use maud::html;
use paylatch_common::{account, layout, output, period, story};
use paylatch_core::settings::ConsoleRole;
use paylatch_core::{Error, Pipeline};

use self::forms::Signer;
use self::frame::Tab;
pub use self::frame::{doorway, stylesheet};
pub use self::guard::{harden, is_from_own_page};
#[cfg(feature = "command")]
pub use self::loopback::{Args, run};
use self::notices::Notices;
use crate::account::provider_name;
use crate::layout::Layout;

/// The path that the team's console is under.
pub const TEAM_ROOT: &str = "/console/";
/// The first page. It has a name because a route of API Gateway cannot end in a slash.
pub const HOME: &str = "overview";

/// What the person at the console may do.
pub enum Access {
    /// Actions are recorded under this name, until a form gives another.
    Operator(String),
    ReadOnly,
    /// The person has signed in under this name, which no form can change.
    SignedIn(String, ConsoleRole),
}

/// What every page needs.
pub struct Console {
    pipeline: Arc<Pipeline>,
    /// `dev`, or the stack's name.
    name: String,
    layout: Layout,
    access: Mutex<Access>,
    notices: Notices,
    /// `None`: it has no keys to read them with.
    #[cfg(feature = "command")]
    statements: Option<paylatch_books::statement::Reader>,
    /// The path that every page is under.
    root: String,
}

impl Console {
    pub fn new(pipeline: Arc<Pipeline>, name: &str, layout: Layout, access: Access) -> Self {
        let access = Mutex::new(access);
        Self {
            pipeline,
            name: name.to_owned(),
            layout,
            access,
            notices: Notices::in_memory(),
            #[cfg(feature = "command")]
            statements: None,
            root: String::new(),
        }
    }

    /// The pages under [`TEAM_ROOT`], with no guard: the caller has checked who asks, and from which site.
    pub fn for_team(mut self) -> Router {
        // The next request may reach another copy of the function.
        self.notices = Notices::new(self.pipeline.memos());
        TEAM_ROOT.clone_into(&mut self.root);
        self.router(get(no_statement))
    }

    fn router(self, statement: MethodRouter<Arc<Self>>) -> Router {
        let console = Arc::new(self);
        Router::new()
            .route("/{token}", get(|uri: http::Uri| async move { Redirect::to(&format!("{}/", uri.path())) }))
            .route("/{token}/", get(overview::page))
            .route("/{token}/overview", get(overview::page))
            .route("/{token}/payments", get(list::page))
            .route("/{token}/bulk", get(bulk::page).post(bulk::submit))
            .route("/{token}/search", get(search::page))
            .route("/{token}/ask", post(search::ask))
            .route("/{token}/order", get(order::page))
            .route("/{token}/payment", get(payment::page).post(actions::submit))
            .route("/{token}/totals", get(totals::page))
            .route("/{token}/statement", statement)
            .route("/{token}/accounts", get(accounts::page))
            .route("/{token}/style.css", get(frame::stylesheet))
            .layer(middleware::map_response_with_state(console.clone(), frame::dress_error))
            .with_state(console)
    }

    /// Who the next action is recorded under. `None`: the console is read-only.
    fn operator(&self) -> Option<Signer> {
        match &*self.access.lock().unwrap_or_else(PoisonError::into_inner) {
            Access::Operator(name) => Some(Signer::Typed(name.clone())),
            Access::SignedIn(name, ConsoleRole::Operator) => Some(Signer::SignedIn(name.clone())),
            Access::SignedIn(_, ConsoleRole::Reader) | Access::ReadOnly => None,
        }
    }

    /// Who has signed in. `None` on loopback.
    fn member(&self) -> Option<String> {
        match &*self.access.lock().unwrap_or_else(PoisonError::into_inner) {
            Access::SignedIn(name, _) => Some(name.clone()),
            Access::Operator(_) | Access::ReadOnly => None,
        }
    }

    fn remember_operator(&self, given: &str) {
        if let Access::Operator(name) = &mut *self.access.lock().unwrap_or_else(PoisonError::into_inner) {
            given.clone_into(name);
        }
    }

    /// The accounts of the providers that the stack has switched on.
    async fn accounts(&self) -> Result<Vec<String>, Error> {
        let mut accounts = self.pipeline.accounts().await?;
        accounts.retain(|account| self.layout.has_provider(provider_name(account)));
        Ok(accounts)
    }
}

async fn no_statement(State(console): State<Arc<Console>>) -> Response {
    let advice = html! {
        "A statement is read with the provider's key, and the team's console is given none. An operator can run "
        code { "paylatch statement --stack " (console.name) } " or " code { "paylatch console --stack " (console.name) } "."
    };
    let content = html! { h1 { "Statement" } section.card { (parts::empty("No statements here", advice)) } };
    console.respond(Tab::Statement, "Statement", Ok(content))
}
