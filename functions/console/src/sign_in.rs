//! The way to the provider and back. Nothing is stored until a person has come back, and is let in.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use axum::extract::{Query, State};
use axum::response::Redirect;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use paylatch_console::HOME;
use serde::{Deserialize, Serialize};
use tower_cookies::cookie::SameSite;
use tower_cookies::cookie::time::Duration;
use tower_cookies::{Cookie, Cookies};
use tower_sessions::Session;
use url::Url;

use crate::door::Refusal;
use crate::issuer::{Challenge, Issuer, Prompt};
use crate::{Site, sessions};

pub(crate) const PAGE: &str = "sign-in";
pub(crate) const AS_ANOTHER: &str = "sign-in?prompt=login";
pub(crate) const CALLBACK: &str = "callback";

const COOKIE: &str = "__Host-paylatch-sign-in";
const ATTEMPT_LIFE: Duration = Duration::minutes(15);
/// A browser drops a cookie of over 4 KB.
const NEXT_BYTES_MAX: usize = 1200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Wanted {
    /// The page to come back to.
    next: String,
    prompt: Prompt,
}

/// What the provider sends the browser back with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Returned {
    state: String,
    code: String,
    error: Option<String>,
    error_description: String,
}

/// It is kept in a cookie, which ties the provider's answer to the browser that asked for it.
#[derive(Serialize, Deserialize)]
struct Attempt {
    challenge: Challenge,
    next: String,
}

pub(crate) fn link_back_to(page: &str) -> String {
    format!("{PAGE}?next={}", url::form_urlencoded::byte_serialize(page.as_bytes()).collect::<String>())
}

pub(crate) async fn begin(
    State(site): State<Arc<Site>>,
    cookies: Cookies,
    Query(wanted): Query<Wanted>,
) -> Result<Redirect, Refusal> {
    let settings = site.pipeline.console_settings().await.map_err(|error| site.fault(error))?;
    let issuer = Issuer::discover(&site, &settings).await.map_err(Refusal::SignInFailed)?;
    let (url, challenge) = issuer.challenge(wanted.prompt);
    let attempt = Attempt { challenge, next: own_url(&site, &wanted.next) };
    let json = serde_json::to_vec(&attempt).map_err(|error| site.fault(error))?;
    cookies.add(cookie(BASE64_URL_SAFE_NO_PAD.encode(json)));
    Ok(Redirect::to(url.as_str()))
}

pub(crate) async fn finish(
    State(site): State<Arc<Site>>,
    cookies: Cookies,
    session: Session,
    Query(returned): Query<Returned>,
) -> Result<Redirect, Refusal> {
    let settings = site.pipeline.console_settings().await.map_err(|error| site.fault(error))?;
    let attempt = take_attempt(&cookies, &returned).map_err(Refusal::SignInFailed)?;
    let issuer = Issuer::discover(&site, &settings).await.map_err(Refusal::SignInFailed)?;
    let person = issuer.identify(returned.code, attempt.challenge).await.map_err(Refusal::SignInFailed)?;
    if person.role(&settings).is_none() {
        return Err(Refusal::Stranger(Box::new(person)));
    }
    sessions::start(&session, person, &settings).await.map_err(|error| site.fault(error))?;
    Ok(Redirect::to(&attempt.next))
}

fn take_attempt(cookies: &Cookies, returned: &Returned) -> anyhow::Result<Attempt> {
    let json = cookies.get(COOKIE).and_then(|cookie| BASE64_URL_SAFE_NO_PAD.decode(cookie.value()).ok());
    let attempt = json.and_then(|json| serde_json::from_slice::<Attempt>(&json).ok());
    let attempt = attempt.context("it took too long, or this browser did not begin it")?;
    // This comes first, so that another site's link can neither end an attempt nor put its own words on our page.
    ensure!(attempt.challenge.has_state(&returned.state), "it was begun in another tab or browser");
    cookies.remove(cookie(String::new()));
    if let Some(error) = &returned.error {
        bail!(
            "the provider answered {}",
            format!("{error}: {}", returned.error_description).trim_end_matches([':', ' '])
        );
    }
    Ok(attempt)
}

fn cookie(value: String) -> Cookie<'static> {
    let cookie = Cookie::build((COOKIE, value)).path("/").secure(true).http_only(true);
    cookie.same_site(SameSite::Lax).max_age(ATTEMPT_LIFE).build()
}

/// Anyone can write a link with a `next`, so it must not lead out of the console.
fn own_url(site: &Site, page: &str) -> String {
    let url = Url::parse(&site.url_of(page)).ok().map(String::from);
    let is_fit = |url: &String| !page.is_empty() && url.len() <= NEXT_BYTES_MAX && url.starts_with(&site.url_of(""));
    url.filter(is_fit).unwrap_or_else(|| site.url_of(HOME))
}
