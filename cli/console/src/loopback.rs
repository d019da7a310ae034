//! `paylatch console`: the pages on this machine, behind a token that keeps its other users out.
//!
//! The token is in the path because a cookie for 127.0.0.1 would go to every other port there too.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::{HeaderMap, Method, StatusCode, header};
use paylatch_books::statement::Reader;
use paylatch_common::loopback::listen;
use paylatch_common::target::Target;
use paylatch_core::ports::Sections;
use paylatch_runtime::Net;
use paylatch_verify::{Secrets, token};

use super::guard::{harden, is_from_own_page};
use super::{Access, Console, statement};
use crate::output::{self, say};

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
        let router = self.router(get(statement::page)).layer(middleware::from_fn_with_state(guard, protect));
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(format!("http://{address}/{token}/"))
    }
}

const REFUSAL: &str =
    "Open the console at the address that paylatch printed. It may have changed since this page was opened.\n";

struct Guard {
    token: Secrets,
    /// Any other name that leads here is someone's DNS record.
    hosts: [String; 2],
}

impl Guard {
    fn new(token: &str, port: u16) -> anyhow::Result<Self> {
        Ok(Self { token: Secrets::new([token])?, hosts: [format!("127.0.0.1:{port}"), format!("localhost:{port}")] })
    }

    fn admits(&self, method: &Method, path: &str, headers: &HeaderMap) -> bool {
        let host = headers.get(header::HOST).and_then(|value| value.to_str().ok()).unwrap_or_default();
        self.hosts.iter().any(|ours| ours == host)
            && is_from_own_page(method, headers, &format!("http://{host}"))
            && token::verify(&self.token, path.split('/').nth(1).unwrap_or_default(), b"").is_ok()
    }
}

async fn protect(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let is_admitted = guard.admits(request.method(), request.uri().path(), request.headers());
    harden(if is_admitted { next.run(request).await } else { (StatusCode::FORBIDDEN, REFUSAL).into_response() })
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;

    use super::*;

    fn admits(method: Method, path: &str, host: &'static str, origin: Option<&'static str>) -> bool {
        let mut headers = HeaderMap::new();
        headers.insert(header::HOST, HeaderValue::from_static(host));
        headers.extend(origin.map(|origin| (header::ORIGIN, HeaderValue::from_static(origin))));
        Guard::new("0123abcd", 4000).unwrap().admits(&method, path, &headers)
    }

    #[test]
    fn reading_takes_the_token_and_our_host() {
        assert!(admits(Method::GET, "/0123abcd/payments", "127.0.0.1:4000", None));
        assert!(admits(Method::GET, "/0123abcd/", "localhost:4000", None));
        for path in ["/", "/0123abc/", "/payments/0123abcd", "//0123abcd/"] {
            assert!(!admits(Method::GET, path, "127.0.0.1:4000", None), "{path}");
        }
        for host in ["shop.example:4000", "127.0.0.1:4001", ""] {
            assert!(!admits(Method::GET, "/0123abcd/", host, None), "{host}");
        }
    }

    #[test]
    fn acting_takes_our_origin_too() {
        assert!(admits(Method::POST, "/0123abcd/payment", "127.0.0.1:4000", Some("http://127.0.0.1:4000")));
        for origin in [None, Some("null"), Some("http://127.0.0.1:4001"), Some("https://shop.example")] {
            assert!(!admits(Method::POST, "/0123abcd/payment", "127.0.0.1:4000", origin), "{origin:?}");
        }
    }
}
