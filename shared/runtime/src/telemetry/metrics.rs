//! CloudWatch's embedded metric format.

use std::collections::BTreeMap;

use paylatch_core::Timestamp;
use serde::Serialize;

/// The fields of a log line that CloudWatch turns into metrics.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Metrics<'a> {
    #[serde(rename = "_aws")]
    metadata: Metadata,
    stack: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(flatten)]
    values: BTreeMap<&'static str, u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Metadata {
    timestamp: u64,
    cloud_watch_metrics: [Directive; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Directive {
    namespace: &'static str,
    dimensions: &'static [&'static [&'static str]],
    metrics: Vec<Definition>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Definition {
    name: &'static str,
    unit: &'static str,
}

impl<'a> Metrics<'a> {
    /// The values count for the whole stack, and once more for their reason if they have one.
    pub(super) fn new(
        stack: &'a str,
        values: &[(&'static str, u64)],
        reason: Option<&'static str>,
        at: Timestamp,
    ) -> Self {
        let directive = Directive {
            namespace: "Paylatch",
            dimensions: if reason.is_some() { &[&["Stack"], &["Stack", "Reason"]] } else { &[&["Stack"]] },
            metrics: values.iter().map(|(name, _)| Definition::of(name)).collect(),
        };
        let metadata = Metadata { timestamp: at.millis(), cloud_watch_metrics: [directive] };
        Self { metadata, stack, reason, values: values.iter().copied().collect() }
    }
}

impl Definition {
    fn of(name: &'static str) -> Self {
        Self { name, unit: if name.ends_with("Seconds") { "Seconds" } else { "Count" } }
    }
}
