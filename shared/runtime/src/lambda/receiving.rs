//! The receiver's main loop.

use std::collections::HashMap;

use futures::future::{LocalBoxFuture, join};
use http::{Response, StatusCode};
use lambda_http::{Request, RequestExt};
use lambda_runtime::service_fn;
use paylatch_core::{Provider, Receiver, Webhook};

use super::environment::Environment;
use super::{Error, gateway};

/// Whose webhooks a function takes.
enum Receivers {
    /// One provider's, whatever the path says. A stack's functions are like this.
    One(Receiver),
    ByName(HashMap<&'static str, Receiver>),
}

impl Receivers {
    fn of(&self, provider_in_path: Option<&str>) -> Option<&Receiver> {
        match self {
            Self::One(receiver) => Some(receiver),
            Self::ByName(receivers) => receivers.get(provider_in_path?),
        }
    }
}

pub(super) async fn for_one(webhook: &'static dyn Webhook) -> Result<(), Error> {
    let environment = Environment::read()?;
    let receiver = environment.receiver(webhook);
    run(environment, Receivers::One(receiver)).await
}

pub(super) async fn by_path(providers: &[&'static dyn Provider]) -> Result<(), Error> {
    let environment = Environment::read()?;
    let named = |provider: &&'static dyn Provider| (provider.name(), environment.receiver(*provider));
    let receivers = providers.iter().map(named).collect();
    run(environment, Receivers::ByName(receivers)).await
}

/// An `async fn` is compiled again in each binary that awaits it. Boxed, the loop is compiled once, in this crate,
/// which is optimised for speed.
fn run(environment: Environment, receivers: Receivers) -> LocalBoxFuture<'static, Result<(), Error>> {
    Box::pin(async move {
        let prepare = async {
            if let Receivers::One(receiver) = &receivers {
                receiver.prepare().await;
            }
        };
        join(prepare, environment.connect_ahead()).await;
        lambda_http::run(service_fn(|request| answer(&environment, &receivers, request))).await
    })
}

async fn answer(environment: &Environment, receivers: &Receivers, request: Request) -> Result<Response<String>, Error> {
    let (provider, label) = gateway::addressee(&request).unzip();
    let Some(receiver) = receivers.of(provider) else {
        return Ok(Response::builder().status(StatusCode::NOT_FOUND).body(String::new())?);
    };
    let label = label.flatten().map(str::to_owned);
    environment.begin(&request.lambda_context());
    let (method, incoming) = gateway::incoming(request);
    Ok(crate::api::webhook_response(receiver.receive_for(label.as_deref(), &method, &incoming).await))
}
