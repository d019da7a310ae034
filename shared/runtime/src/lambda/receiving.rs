//! The receiver's main loop.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::{LocalBoxFuture, join};
use http::{Response, StatusCode};
use lambda_runtime::{LambdaEvent, service_fn};
use paylatch_core::{Provider, Receiver, Webhook};
use serde_json::value::RawValue;

use super::Error;
use super::environment::Environment;
use super::gateway::{Reply, Request};
use crate::api::webhook_response;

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

    async fn prepare(&self) {
        if let Self::One(receiver) = self {
            receiver.prepare().await;
        }
    }
}

pub(super) async fn for_one(webhook: &'static dyn Webhook) -> Result<(), Error> {
    let environment = Environment::read()?;
    let receivers = Receivers::One(environment.receiver(webhook));
    Function { environment, receivers }.run().await
}

pub(super) async fn by_path(providers: &[&'static dyn Provider]) -> Result<(), Error> {
    let environment = Environment::read()?;
    let named = |provider: &&'static dyn Provider| (provider.name(), environment.receiver(*provider));
    let receivers = Receivers::ByName(providers.iter().map(named).collect());
    Function { environment, receivers }.run().await
}

struct Function {
    environment: Environment,
    receivers: Receivers,
}

impl Function {
    /// An `async fn` is compiled again in each binary that awaits it. Boxed, the loop is compiled once, in this crate,
    /// which is optimised for speed.
    fn run(self) -> LocalBoxFuture<'static, Result<(), Error>> {
        Box::pin(async move {
            join(self.receivers.prepare(), self.environment.connect_ahead()).await;
            let function = Arc::new(self);
            let serving = lambda_runtime::run(service_fn(move |event| function.clone().answer(event)));
            // tokio makes a system call each time before it resumes `main`, but not before it resumes a task.
            tokio::spawn(serving).await?
        })
    }

    async fn answer(self: Arc<Self>, event: LambdaEvent<Box<RawValue>>) -> Result<Reply, Error> {
        self.environment.begin(&event.context);
        let request = Request::read(&event.payload)?;
        let (provider, label) = request.addressee().unzip();
        let Some(receiver) = self.receivers.of(provider) else {
            let not_found = Response::builder().status(StatusCode::NOT_FOUND).body(String::new())?;
            return Ok(request.reply(not_found));
        };
        let answer = receiver.receive(label.flatten(), &request.method, &request.incoming).await;
        Ok(request.reply(webhook_response(answer)))
    }
}
