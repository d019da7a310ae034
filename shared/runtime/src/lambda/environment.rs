//! A function's ports, wired from its environment variables.

use std::num::NonZeroU8;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join;
use lambda_runtime::Context;
use paylatch_core::ports::{Host, Http, Ports, Sections, Unavailable};
use paylatch_core::{Pipeline, Provider, Receiver, SpreadStore, Timestamp, Webhook};

use crate::aws::{required, variable};
use crate::telemetry::Telemetry;
use crate::{Aws, DynamoStore, Net, Parameters, SqsQueue, SystemHost};

/// Lambda's own limit, with a minute for the clocks.
const INVOCATION_TIME_MAX: Duration = Duration::from_secs(960);
/// For a deadline that cannot be right, such as the one in 1970 that `cargo lambda watch` sends.
const FALLBACK_TIME: Duration = Duration::from_secs(25);

pub(super) struct Environment {
    pub(super) aws: Aws,
    ports: Ports,
    pub(super) sections: Arc<dyn Sections>,
    pub(super) http: Arc<dyn Http>,
    telemetry: Arc<Telemetry>,
}

impl Environment {
    pub(super) fn read() -> Result<Self, String> {
        let net = Net::for_function();
        let host = Arc::new(SystemHost);
        let telemetry = Arc::new(Telemetry::from_environment());
        let aws = Aws::from_environment(&net)?;
        let store = DynamoStore::new(&aws.config("DYNAMODB"), required("PAYLATCH_TABLE")?);
        let index_keys = variable("PAYLATCH_INDEX_KEYS").map_or(Ok(NonZeroU8::MIN), |text| text.parse());
        let store = SpreadStore::new(store, index_keys.map_err(|_| "PAYLATCH_INDEX_KEYS must be from 1 to 255")?);
        let queue = SqsQueue::new(&aws.config("SQS"), required("PAYLATCH_QUEUE_URL")?);
        let parameters = |path: String| Parameters::new(&aws.config("SSM"), &path, host.clone(), telemetry.clone());
        let sections: Arc<dyn Sections> = Arc::new(VariablesFirst(variable("PAYLATCH_PARAMETERS").map(parameters)));
        let ports = Ports::new(Arc::new(store), Arc::new(queue), sections.clone(), host, telemetry.clone());
        Ok(Self { aws, ports, sections, http: Arc::new(net), telemetry })
    }

    pub(super) fn pipeline(&self, providers: &[&'static dyn Provider]) -> Pipeline {
        Pipeline::new(self.ports.clone(), self.http.clone(), providers)
    }

    pub(super) fn receiver(&self, webhook: &'static dyn Webhook) -> Receiver {
        Receiver::new(self.ports.clone(), webhook).with_http(self.http.clone())
    }

    pub(super) async fn connect_ahead(&self) {
        join(self.aws.connect_ahead("DYNAMODB"), self.aws.connect_ahead("SQS")).await;
    }

    /// Starts an invocation, and gives its deadline.
    pub(super) fn begin(&self, context: &Context) -> Timestamp {
        self.telemetry.begin(&context.request_id);
        let (now, deadline) = (SystemHost.now(), Timestamp::from_millis(context.deadline));
        let is_plausible = now.since(deadline).max(deadline.since(now)) <= INVOCATION_TIME_MAX;
        if is_plausible { deadline } else { now + FALLBACK_TIME }
    }
}

/// Section `a.b` is the variable `PAYLATCH_A_B` if that is set, and otherwise a parameter.
struct VariablesFirst(Option<Parameters>);

#[async_trait]
impl Sections for VariablesFirst {
    async fn section(&self, name: &str) -> Result<Option<Arc<str>>, Unavailable> {
        match (variable(&format!("PAYLATCH_{}", name.to_ascii_uppercase().replace(['.', '-'], "_"))), &self.0) {
            (None, Some(parameters)) => parameters.section(name).await,
            (json, _) => Ok(json.map(Arc::from)),
        }
    }
}
