//! The main loop of each function. A binary calls one of these, and nothing else.

mod environment;
mod gateway;
mod receiving;

use std::sync::Arc;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use bytes::Bytes;
use futures::future::join3;
use http::{Request, Response};
use lambda_runtime::{LambdaEvent, service_fn};
use paylatch_core::ports::{Effects, Http};
use paylatch_core::{Pipeline, Provider, Webhook};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use self::environment::Environment;
use crate::aws::{AlarmTopic, variable};
use crate::{Aws, Destination, causes};

/// Why a function could not start or go on.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// The functions, for a set of providers. To add a provider of your own, build each binary with it:
///
/// ```no_run
/// # async fn main_of_the_sweeper(mine: &'static dyn paylatch_core::Provider) -> Result<(), paylatch_runtime::lambda::Error> {
/// paylatch_runtime::lambda::Functions::stock().with(mine).sweeper().await
/// # }
/// ```
pub struct Functions {
    providers: Vec<&'static dyn Provider>,
}

impl Functions {
    /// With the providers that come with Paylatch.
    pub fn stock() -> Self {
        Self { providers: paylatch_providers::ALL.to_vec() }
    }

    /// With this one too. It takes the place of one that has its name.
    #[must_use]
    pub fn with(mut self, provider: &'static dyn Provider) -> Self {
        self.providers.retain(|other| other.name() != provider.name());
        self.providers.push(provider);
        self
    }

    /// Receives the webhooks of the provider that `PAYLATCH_PROVIDER` names, or else of the one in each request's path.
    pub async fn receiver(self) -> Result<(), Error> {
        let Some(name) = variable("PAYLATCH_PROVIDER") else { return receiving::by_path(&self.providers).await };
        let provider = self.providers.iter().find(|provider| provider.name() == name);
        receiver(*provider.ok_or_else(|| format!("PAYLATCH_PROVIDER names {name:?}, which is no provider"))?).await
    }

    /// Consumes the queue, and delivers effects over HTTP, to EventBridge or to a queue.
    pub async fn consumer(self) -> Result<(), Error> {
        let environment = Environment::read()?;
        let mut destination = Destination::new(environment.sections.clone(), environment.http.clone());
        if let Some(bus) = variable("PAYLATCH_EVENT_BUS") {
            destination = destination.with_bus(&environment.aws.config("EVENTBRIDGE"), bus);
        }
        if let Some(url) = variable("PAYLATCH_EFFECT_QUEUE_URL") {
            destination = destination.with_queue(&environment.aws.config("SQS"), url);
        }
        self.consume(&environment, &destination).await
    }

    /// Consumes the queue, and hands effects to the merchant's own code. `effects` is given the means to build AWS
    /// clients that share the function's connections.
    pub async fn consumer_with<E: Effects>(self, effects: impl FnOnce(&Aws) -> E) -> Result<(), Error> {
        let environment = Environment::read()?;
        self.consume(&environment, &effects(&environment.aws)).await
    }

    async fn consume(self, environment: &Environment, effects: &dyn Effects) -> Result<(), Error> {
        let mut pipeline = environment.pipeline(&self.providers);
        if let Some(count) = variable("PAYLATCH_CONSUMERS") {
            pipeline = pipeline.among(count.parse().map_err(|_| "PAYLATCH_CONSUMERS must be a whole number")?);
        }
        lambda_runtime::run(service_fn(async |event: LambdaEvent<SqsEvent>| {
            let (deadline, records) = (environment.begin(&event.context), event.payload.records);
            let bodies: Vec<_> = records.iter().map(|record| record.body.as_deref().unwrap_or_default()).collect();
            let mut response = SqsBatchResponse::default();
            for index in pipeline.consume(&bodies, effects, deadline).await {
                response.add_failure(records[index].message_id.clone().unwrap_or_default());
            }
            Ok::<_, Error>(response)
        }))
        .await
    }

    /// Sweeps once for each event, whatever the event is. `PAYLATCH_PROVIDERS` lists those of the stock providers that
    /// are switched on, with commas between them. Without it, all are.
    pub async fn sweeper(self) -> Result<(), Error> {
        let environment = Environment::read()?;
        let pipeline = environment.pipeline(&self.providers);
        let topic = variable("PAYLATCH_ALARM_TOPIC").map(|arn| AlarmTopic::new(&environment.aws.config("SNS"), arn));
        let listed = variable("PAYLATCH_PROVIDERS");
        let is_off = |name: &&str| listed.as_ref().is_some_and(|listed| !listed.split(',').any(|on| on == *name));
        let switched_off: Vec<_> = paylatch_providers::ALL.iter().map(|it| it.name()).filter(is_off).collect();
        lambda_runtime::run(service_fn(async |event: LambdaEvent<IgnoredAny>| {
            let deadline = environment.begin(&event.context);
            // A sweep may use up the invocation, and a backlog is just when people need to hear.
            let announce = async {
                if let Some(topic) = &topic
                    && let Err(error) = pipeline.announce(topic).await
                {
                    pipeline.report(None, &error);
                }
            };
            let (swept, (), reindexed) =
                join3(pipeline.sweep(&switched_off, deadline), announce, pipeline.reindex(deadline)).await;
            if let Err(error) = reindexed {
                pipeline.report(None, &error);
            }
            let queued = swept.inspect_err(|error| pipeline.report(None, error)).map_err(|error| causes(&error))?;
            Ok::<_, Error>(serde_json::json!({ "queued": queued }))
        }))
        .await
    }

    /// Serves the merchant API from API Gateway.
    pub async fn api(self) -> Result<(), Error> {
        let environment = Environment::read()?;
        let pipeline = environment.pipeline(&self.providers);
        lambda_runtime::run(service_fn(async |event: LambdaEvent<Box<RawValue>>| {
            environment.begin(&event.context);
            let request = gateway::Request::read(&event.payload)?;
            let response = crate::api::serve(&pipeline, &request.method, &request.path, &request.incoming).await;
            Ok::<_, Error>(request.reply(response))
        }))
        .await
    }

    /// Serves web pages from API Gateway. `start` is given the function's pipeline and its HTTP client, and gives
    /// what answers each request.
    #[doc(hidden)]
    pub async fn pages<S>(self, start: impl FnOnce(Pipeline, Arc<dyn Http>) -> S) -> Result<(), Error>
    where
        S: AsyncFn(Request<Bytes>) -> Response<String>,
    {
        let environment = Environment::read()?;
        let serve = start(environment.pipeline(&self.providers), environment.http.clone());
        lambda_runtime::run(service_fn(async |event: LambdaEvent<Box<RawValue>>| {
            environment.begin(&event.context);
            let request = gateway::Request::read(&event.payload)?;
            let response = match request.to_http() {
                Some(http_request) => serve(http_request).await,
                None => Response::builder().status(400).body("The address is damaged.\n".to_owned())?,
            };
            Ok::<_, Error>(request.reply(response))
        }))
        .await
    }
}

/// Receives one provider's webhooks from API Gateway.
pub async fn receiver(webhook: &'static dyn Webhook) -> Result<(), Error> {
    receiving::for_one(webhook).await
}

/// [`Functions::consumer`], with the stock providers.
pub async fn consumer() -> Result<(), Error> {
    Functions::stock().consumer().await
}

/// [`Functions::consumer_with`], with the stock providers.
pub async fn consumer_with<E: Effects>(effects: impl FnOnce(&Aws) -> E) -> Result<(), Error> {
    Functions::stock().consumer_with(effects).await
}

/// [`Functions::sweeper`], with the stock providers.
pub async fn sweeper() -> Result<(), Error> {
    Functions::stock().sweeper().await
}

/// [`Functions::api`], with the stock providers.
pub async fn api() -> Result<(), Error> {
    Functions::stock().api().await
}
