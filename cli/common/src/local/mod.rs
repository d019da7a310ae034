//! What other commands know of `paylatch dev`: where it runs, and with which settings.

mod remote;
mod settings;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use paylatch_core::Timestamp;
use paylatch_core::ports::{Host, Http};
use paylatch_runtime::{Net, SystemHost};
use serde::{Deserialize, Serialize};

pub use self::remote::{Booked, Remote, WebhookSection, addressed_to, wrong_secret};
pub use self::settings::{EFFECT_SECRET, LocalSections, OPERATOR_TOKEN, SHOP_TOKEN, public_secrets};
use crate::layout::Layout;

pub const TABLE: &str = "paylatch";
const RUNNING_FILE: &str = "dev.json";
pub const TABLE_HEADER: &str = "paylatch-table";
pub const DEAD_LETTERS: &str = "dead-letters";
const WORK: &str = "work";

/// How other commands find a running `dev`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Running {
    pub url: String,
    pub table_url: String,
    #[serde(default)]
    pub console_url: String,
    pub forward: Option<String>,
    pub config: Option<PathBuf>,
    pub took_over_at: Option<Timestamp>,
    /// When `dev` first ran in this folder.
    #[serde(default = "now")]
    pub made_at: Timestamp,
}

fn now() -> Timestamp {
    SystemHost.now()
}

impl Running {
    /// The run that was last started in this folder, which may have ended.
    pub fn last(dir: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(dir.join(RUNNING_FILE)).ok()?).ok()
    }

    /// Only its owner may read the file, since the console's address is the key to it.
    pub fn save(&self, dir: &Path) -> Result<()> {
        let file = tempfile::NamedTempFile::new_in(dir)?;
        serde_json::to_writer(&file, self)?;
        file.persist(dir.join(RUNNING_FILE))?;
        Ok(())
    }

    pub async fn find(dir: &Path, net: &Net) -> Result<Self> {
        let found = async {
            let running = Self::last(dir)?;
            let request = http::Request::get(&running.url).body(Bytes::new()).ok()?;
            let answer = tokio::time::timeout(Duration::from_secs(5), net.send(request)).await.ok()?.ok()?;
            // Another run may have the port by now.
            answer.headers().get(TABLE_HEADER).is_some_and(|url| *url == running.table_url).then_some(running)
        };
        found
            .await
            .with_context(|| format!("`paylatch dev` is not running in {}: start it, or pass --stack", dir.display()))
    }

    pub fn aws_url(&self) -> String {
        self.url.clone()
    }

    pub fn sandbox_url(&self) -> String {
        format!("{}/_sandbox/api", self.url)
    }

    /// What the functions need to run against this stack, as an env file.
    pub fn environment(&self) -> String {
        let layout = self.layout();
        let mut lines = vec![
            "# Points the functions at `paylatch dev`. Every secret here is public, and for local use only.".to_owned(),
            format!("AWS_ENDPOINT_URL={}\nAWS_REGION=us-east-1\nAWS_EC2_METADATA_DISABLED=true", self.aws_url()),
            "AWS_ACCESS_KEY_ID=local\nAWS_SECRET_ACCESS_KEY=local".to_owned(),
            format!("PAYLATCH_TABLE={}\nPAYLATCH_QUEUE_URL={}", layout.table, layout.queue_url),
        ];
        let variable = |(name, json): (String, serde_json::Value)| {
            format!("PAYLATCH_{}='{json}'", name.to_uppercase().replace('.', "_"))
        };
        lines.extend(self.sections().defaults.into_iter().map(variable));
        lines.join("\n")
    }

    pub fn sections(&self) -> LocalSections {
        LocalSections::new(self)
    }

    pub fn layout(&self) -> Layout {
        Layout {
            table: TABLE.to_owned(),
            queue_url: format!("{}/{}", self.url, WORK),
            dead_letter_queue_url: format!("{}/{}", self.url, DEAD_LETTERS),
            url: self.url.clone(),
            providers: paylatch_providers::ALL.iter().map(|provider| provider.name()).collect::<Vec<_>>().join(","),
            ..Layout::default()
        }
    }
}
