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
mod notices;
mod order;
mod overview;
mod parts;
mod payment;
mod rows;
mod search;
mod statement;
mod totals;
mod trouble;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Router, middleware};
use paylatch_books::finance;
use paylatch_books::statement::Reader;
use paylatch_common::{account, layout, loopback, output, period, story, target};
use paylatch_core::ports::Sections;
use paylatch_core::settings::ConsoleRole;
use paylatch_core::{Error, Pipeline};
use paylatch_runtime::Net;

use self::forms::Signer;
pub use self::frame::{doorway, stylesheet};
use self::guard::Guard;
pub use self::guard::{harden, is_from_own_page};
use self::notices::Notices;
use crate::account::provider_name;
use crate::layout::Layout;
use crate::loopback::listen;
use crate::output::say;
use crate::target::Target;

/// The path that the team's console is under.
pub const TEAM_ROOT: &str = "/console/";
/// The first page. It has a name because a route of API Gateway cannot end in a slash.
pub const HOME: &str = "overview";

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1. 0 takes any that is free
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// The name that actions are recorded under [default: your user name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Offer no actions, and show no webhook's body. It is meant for support staff
    #[arg(long, conflicts_with = "by")]
    read_only: bool,
}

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
    statements: Option<Reader>,
    /// The path that every page is under.
    root: String,
}

pub async fn run(args: Args, target: Target) -> Result<()> {
    let access = if args.read_only { Access::ReadOnly } else { Access::Operator(args.by.unwrap_or_else(output::user)) };
    let console = Console::new(target.pipeline.clone(), target.name(), target.layout.clone(), access);
    let console = console.with_keys(target.sections.clone(), target.net.clone());
    let url = console.serve(args.port, "").await?;
    eprintln!(
        "The console for {} runs until Ctrl-C. Anyone on this machine who has this link can use it:",
        target.name()
    );
    say(url)?;
    Ok(tokio::signal::ctrl_c().await?)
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
            statements: None,
            root: String::new(),
        }
    }

    /// Lets it read the providers' statements, with the keys in these settings.
    pub fn with_keys(mut self, sections: Arc<dyn Sections>, net: Net) -> Self {
        self.statements = Some(Reader { pipeline: self.pipeline.clone(), sections, net });
        self
    }

    /// Serves it for as long as the runtime lasts, and gives its address, token included. That is `former_url` where
    /// it can be, so that pages which are open go on working.
    pub async fn serve(mut self, port: u16, former_url: &str) -> Result<String> {
        let listener = listen(port, former_url).await;
        let listener =
            listener.with_context(|| format!("could not serve the console on port {port}: choose another"))?;
        let address = listener.local_addr()?;
        let token = match former_url.split('/').nth(3) {
            Some(token) => token.to_owned(),
            None => {
                let mut random = [0_u8; 16];
                getrandom::fill(&mut random)?;
                hex::encode(random)
            }
        };
        let guard = Arc::new(Guard::new(&token, address.port())?);
        self.root = format!("/{token}/");
        let router = self.router().layer(middleware::from_fn_with_state(guard, guard::protect));
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(format!("http://{address}/{token}/"))
    }

    /// The pages under [`TEAM_ROOT`], with no guard: the caller has checked who asks, and from which site.
    pub fn for_team(mut self) -> Router {
        // The next request may reach another copy of the function.
        self.notices = Notices::new(self.pipeline.memos());
        TEAM_ROOT.clone_into(&mut self.root);
        self.router()
    }

    fn router(self) -> Router {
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
            .route("/{token}/statement", get(statement::page))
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
