//! Who gets which page. A session says only who a person is: what they may do is read from the settings each time.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use http::{Method, StatusCode, header};
use paylatch_common::layout::Layout;
use paylatch_console::{Access, Console, HOME, TEAM_ROOT, doorway, is_from_own_page, stylesheet};
use paylatch_core::ports::Unavailable;
use tower::ServiceExt;
use tower_sessions::Session;

use crate::issuer::Person;
use crate::{Site, sessions, sign_in};

/// Why a request gets no page of the console.
pub(crate) enum Refusal {
    /// With the page to come back to.
    SignedOut(String),
    /// Somebody who is signed out has sent a form.
    FormNotTaken,
    /// The settings give this person no role.
    Stranger(Box<Person>),
    SignInFailed(anyhow::Error),
    /// The cause is logged and not shown, since anyone may be asking.
    Fault,
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        match self {
            Self::SignedOut(page) => {
                let message = "This console is for your team. Sign in with your company's account.";
                doorway(StatusCode::UNAUTHORIZED, "Sign in", message, (&sign_in::link_back_to(&page), "Sign in"))
            }
            Self::FormNotTaken => {
                let message = "You are not signed in, so nothing was done. Sign in, and send the form again.";
                doorway(StatusCode::UNAUTHORIZED, "Sign in", message, (sign_in::PAGE, "Sign in"))
            }
            Self::Stranger(person) => {
                let why = match &person.email {
                    Some(email) => format!("The console's settings do not let {email} in."),
                    None => "Your account has no verified email address, and is in no group that is let in.".to_owned(),
                };
                let message = format!("{why} Ask whoever runs Paylatch.");
                doorway(StatusCode::FORBIDDEN, "No access", &message, (sign_in::AS_ANOTHER, "Use another account"))
            }
            Self::SignInFailed(error) => {
                let message = format!("The cause: {error:#}.");
                doorway(StatusCode::BAD_REQUEST, "Signing in failed", &message, (sign_in::PAGE, "Try again"))
            }
            Self::Fault => {
                let message = "Its settings or its table cannot be read. The function's log says why.";
                doorway(StatusCode::SERVICE_UNAVAILABLE, "The console is unavailable", message, (HOME, "Try again"))
            }
        }
    }
}

impl Site {
    pub(crate) fn url_of(&self, page: &str) -> String {
        format!("{}{TEAM_ROOT}{page}", self.origin)
    }

    pub(crate) fn fault(&self, error: impl std::error::Error + Send + Sync + 'static) -> Refusal {
        self.pipeline.report(None, &Unavailable::new("serve the console", error).into());
        Refusal::Fault
    }
}

pub(crate) fn router(site: Site) -> Router {
    let site = Arc::new(site);
    let path = |page: &str| format!("{TEAM_ROOT}{page}");
    Router::new()
        .route(&path("style.css"), get(stylesheet))
        .route(&path(sign_in::PAGE), get(sign_in::begin))
        .route(&path(sign_in::CALLBACK), get(sign_in::finish))
        .route(&path("sign-out"), post(sign_out))
        .route(&path("{*page}"), any(page))
        .fallback(to_home)
        .layer(sessions::layer(site.pipeline.memos()))
        .layer(middleware::from_fn_with_state(site.clone(), only_at_home))
        .with_state(site)
}

async fn to_home(State(site): State<Arc<Site>>) -> Redirect {
    Redirect::to(&site.url_of(HOME))
}

async fn only_at_home(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    if !is_from_own_page(request.method(), request.headers(), &site.origin) {
        let message = "The form came from another site, so nothing was done.";
        return doorway(StatusCode::FORBIDDEN, "Refused", message, (HOME, "Open the console"));
    }
    // A stack with a domain also answers at the gateway's own address, where no sign-in would find its cookie again.
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    if host != site.origin.split_once("://").map(|(_, ours)| ours) {
        return to_home(State(site)).await.into_response();
    }
    next.run(request).await
}

async fn page(State(site): State<Arc<Site>>, session: Session, request: Request) -> Result<Response, Refusal> {
    let settings = site.pipeline.console_settings().await.map_err(|error| site.fault(error))?;
    let Some(person) = sessions::person(&session, &settings).await.map_err(|error| site.fault(error))? else {
        if request.method() != Method::GET {
            return Err(Refusal::FormNotTaken);
        }
        let wanted = request.uri().path_and_query().and_then(|it| it.as_str().strip_prefix(TEAM_ROOT));
        return Err(Refusal::SignedOut(wanted.unwrap_or(HOME).to_owned()));
    };
    let Some(role) = person.role(&settings) else { return Err(Refusal::Stranger(Box::new(person))) };

    let layout = Layout { url: site.origin.clone(), providers: site.providers.clone(), ..Layout::default() };
    let access = Access::SignedIn(person.name().to_owned(), role);
    let pages = Console::new(site.pipeline.clone(), &site.stack, layout, access).for_team();
    let Ok(response) = pages.oneshot(request).await;
    Ok(response)
}

async fn sign_out(State(site): State<Arc<Site>>, session: Session) -> Result<Response, Refusal> {
    session.flush().await.map_err(|error| site.fault(error))?;
    let message = "Your company's sign-in may still remember you. On a shared computer, sign out there too.";
    Ok(doorway(StatusCode::OK, "Signed out", message, (sign_in::PAGE, "Sign in")))
}
