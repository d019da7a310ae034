//! The local stack: what Lambda, SQS's mapping and the schedule do in a deployed one.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use paylatch_core::ports::{Effects, Host, Monitor, Ports};
use paylatch_core::{Pipeline, Receiver};
use paylatch_runtime::{Aws, Destination, DynamoStore, Net, SystemHost};

use super::queue::LocalQueue;
use super::sandbox::Sandbox;
use super::server;
use crate::local::{Running, TABLE};
use crate::loopback::listen;

const CONSUMERS: usize = 4;
const INVOCATION_TIME: Duration = Duration::from_secs(30);
const SWEEP_EVERY: Duration = Duration::from_secs(1);

pub struct Stack {
    pub running: Running,
    pub pipeline: Arc<Pipeline>,
    pub(super) receivers: HashMap<&'static str, Receiver>,
    pub(super) queue: Arc<LocalQueue>,
    pub(super) sandbox: Sandbox,
    pub(super) net: Net,
}

impl Stack {
    /// Starts it in the background. `shop` serves `/_shop`, where effects go unless the settings say otherwise.
    pub async fn start(
        dir: &Path,
        port: u16,
        mut running: Running,
        monitor: Arc<dyn Monitor>,
        shop: Option<axum::routing::MethodRouter>,
    ) -> Result<Arc<Self>> {
        let listener = listen(port, &running.url).await;
        let listener = listener.with_context(|| format!("could not listen on port {port}: pass another --port"))?;
        let table_listener = listen(0, &running.table_url).await?;
        running.url = format!("http://{}", listener.local_addr()?);
        running.table_url = format!("http://{}", table_listener.local_addr()?);
        let sections = Arc::new(running.sections());
        sections.check()?;

        let file = dir.join("table.sqlite3");
        let database = dynoxide::Database::new(file.to_str().context("--dir must be valid Unicode")?);
        tokio::spawn(dynoxide::server::serve_on(
            table_listener,
            database.with_context(|| format!("could not open {}", file.display()))?,
        ));
        let net = Net::default();
        let store = DynamoStore::new(&Aws::emulated(&net, &running.table_url), TABLE);
        store.create_table().await?;

        let queue = Arc::new(LocalQueue::default());
        let ports = Ports::new(Arc::new(store), queue.clone(), sections.clone(), Arc::new(SystemHost), monitor);
        let receiver = |provider| Receiver::new(ports.clone(), provider).with_http(Arc::new(net.clone()));
        let receivers = paylatch_providers::ALL.iter().map(|provider| (provider.name(), receiver(*provider))).collect();
        let pipeline = Arc::new(Pipeline::new(ports, Arc::new(net.clone()), paylatch_providers::ALL).among(CONSUMERS));
        let effects = Arc::new(Destination::new(sections, Arc::new(net.clone())));
        let stack = Arc::new(Self { running, pipeline, receivers, queue, sandbox: Sandbox::open(dir)?, net });

        tokio::spawn(axum::serve(listener, server::router(stack.clone(), shop)).into_future());
        tokio::spawn(stack.clone().sweep());
        for _ in 0..CONSUMERS {
            tokio::spawn(stack.clone().consume(effects.clone()));
        }
        Ok(stack)
    }

    async fn consume(self: Arc<Self>, effects: Arc<dyn Effects>) {
        loop {
            let batch = self.queue.receive().await;
            let bodies: Vec<_> = batch.iter().map(|message| message.body.as_str()).collect();
            for index in self.pipeline.consume(&bodies, &*effects, SystemHost.now() + INVOCATION_TIME).await {
                self.queue.fail(batch[index].clone());
            }
        }
    }

    async fn sweep(self: Arc<Self>) {
        loop {
            let deadline = SystemHost.now() + INVOCATION_TIME;
            let (reindexed, swept) = tokio::join!(self.pipeline.reindex(deadline), self.pipeline.sweep(&[], deadline));
            for error in [reindexed.err(), swept.err()].into_iter().flatten() {
                self.pipeline.report(None, &error);
            }
            tokio::time::sleep(SWEEP_EVERY).await;
        }
    }
}
