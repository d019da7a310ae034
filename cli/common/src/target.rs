//! What a command works on: a running `paylatch dev`, or a deployed stack. Both get the same pipeline.

use std::num::NonZeroU8;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_ssm::error::{ProvideErrorMetadata, SdkError};
use paylatch_core::ports::{Monitor, Ports, Sections, Signal};
use paylatch_core::{PaymentKey, Pipeline, SpreadStore};
use paylatch_runtime::{Aws, DynamoStore, Net, Parameters, SqsQueue, SystemHost, causes, describe};

use crate::account::provider_name;
use crate::layout::Layout;
use crate::local::Running;
use crate::output::clean;

#[derive(clap::Args)]
pub struct Where {
    /// Work on this deployed stack, instead of on `paylatch dev`
    #[arg(long, global = true, env = "PAYLATCH_STACK", value_name = "NAME")]
    pub stack: Option<String>,
    /// The AWS profile for --stack
    #[arg(long, global = true)]
    pub profile: Option<String>,
    /// The AWS region for --stack
    #[arg(long, global = true)]
    region: Option<String>,
    /// Where `paylatch dev` keeps its data
    #[arg(long, global = true, env = "PAYLATCH_DIR", default_value = ".paylatch")]
    pub dir: PathBuf,
}

pub struct Target {
    /// `None` for `paylatch dev`. A stack may be named dev too.
    pub stack: Option<String>,
    pub layout: Layout,
    pub pipeline: Arc<Pipeline>,
    pub sections: Arc<dyn Sections>,
    /// For every service but DynamoDB.
    pub aws: SdkConfig,
    pub net: Net,
}

/// The place of a stack in an AWS account, whether or not it is deployed yet.
pub struct Site {
    pub aws: SdkConfig,
    pub parameters: Parameters,
    net: Net,
}

impl Site {
    pub async fn layout(&self) -> Result<Option<Layout>> {
        let Some(json) = self.parameters.section("stack").await? else { return Ok(None) };
        serde_json::from_str(&json).context("the stack's own parameter is damaged: run `sam deploy` again")
    }

    pub fn region(&self) -> &str {
        self.aws.region().map(Region::as_ref).unwrap_or_default()
    }
}

/// Shows faults, such as a message that could not be sent. The rest is in each command's own output.
struct Warnings;

impl Monitor for Warnings {
    fn record(&self, _: Option<&PaymentKey>, signal: Signal<'_>) {
        if matches!(signal, Signal::Fault(_) | Signal::NewerFormat(_) | Signal::LookupFailed(_)) {
            eprintln!("warning: {}", clean(&describe(signal)));
        }
    }
}

impl Where {
    pub async fn connect(&self) -> Result<Target> {
        let Some(stack) = &self.stack else {
            let net = Net::default();
            let dev = Running::find(&self.dir, &net).await?;
            let (table, aws) = (Aws::emulated(&net, &dev.table_url), Aws::emulated(&net, &dev.aws_url()));
            return Ok(Target::new(None, dev.layout(), (&table, aws), Arc::new(dev.sections()), net));
        };
        let site = self.site(stack).await?;
        let Some(layout) = site.layout().await? else {
            bail!("there is no Paylatch stack {stack} in {}: check --stack, --region and --profile", site.region());
        };
        Ok(Target::new(Some(stack), layout, (&site.aws, site.aws.clone()), Arc::new(site.parameters), site.net))
    }

    pub async fn site(&self, stack: &str) -> Result<Site> {
        let net = Net::default();
        let aws = self.aws(&net).await?;
        let parameters = Parameters::new(&aws, &format!("/paylatch/{stack}"), Arc::new(SystemHost), Arc::new(Warnings));
        Ok(Site { aws, parameters, net })
    }

    async fn aws(&self, net: &Net) -> Result<SdkConfig> {
        let timeouts = TimeoutConfig::builder().operation_timeout(Duration::from_secs(30)).build();
        let mut loader =
            aws_config::defaults(BehaviorVersion::latest()).http_client(net.clone()).timeout_config(timeouts);
        if let Some(profile) = &self.profile {
            loader = loader.profile_name(profile);
        }
        if let Some(region) = &self.region {
            loader = loader.region(Region::new(region.clone()));
        }
        let config = loader.load().await;
        config.region().context("no AWS region is set: pass --region, or set AWS_REGION")?;
        Ok(config)
    }
}

impl Target {
    fn new(
        stack: Option<&str>,
        layout: Layout,
        (table, aws): (&SdkConfig, SdkConfig),
        sections: Arc<dyn Sections>,
        net: Net,
    ) -> Self {
        let store = SpreadStore::new(DynamoStore::new(table, &layout.table), NonZeroU8::MIN);
        let queue = SqsQueue::new(&aws, &layout.queue_url);
        let ports =
            Ports::new(Arc::new(store), Arc::new(queue), sections.clone(), Arc::new(SystemHost), Arc::new(Warnings));
        let pipeline = Arc::new(Pipeline::new(ports, Arc::new(net.clone()), paylatch_providers::ALL));
        Self { stack: stack.map(str::to_owned), layout, pipeline, sections, aws, net }
    }

    pub fn name(&self) -> &str {
        self.stack.as_deref().unwrap_or("dev")
    }

    /// The accounts of the providers that are switched on. A provider may be on for its labelled accounts alone, and
    /// `dev` has only the accounts of its file.
    pub async fn accounts(&self) -> Result<Vec<String>> {
        let mut all = self.pipeline.accounts().await?;
        all.retain(|account| self.layout.has_provider(provider_name(account)));
        let mut accounts = Vec::new();
        for account in &all {
            let has_labelled = all.iter().any(|other| other != account && provider_name(other) == account);
            let is_expected = self.stack.is_some() && !has_labelled;
            if is_expected || self.sections.section(&format!("{account}.webhook")).await?.is_some() {
                accounts.push(account.clone());
            }
        }
        Ok(accounts)
    }
}

/// An SDK's error with its code and message, and without the raw exchange.
pub fn could_not<E, R>(action: &str) -> impl Fn(SdkError<E, R>) -> anyhow::Error
where
    E: std::error::Error + ProvideErrorMetadata + 'static,
    R: std::fmt::Debug + 'static,
{
    move |error| {
        let said = error.code().map(|code| format!("{code}: {}", error.message().unwrap_or_default()));
        anyhow::anyhow!("could not {action}: {}", said.unwrap_or_else(|| causes(&error)))
    }
}
