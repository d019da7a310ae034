//! One JSON line for each signal, which is both the log and an embedded metric.
//!
//! No `tracing` subscriber is installed, so no log level can make the runtime or the SDK print an event or a header.

mod metrics;

use std::error::Error;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use paylatch_core::PaymentKey;
use paylatch_core::ports::{Host, Monitor, Signal};
use serde::Serialize;

use self::metrics::Metrics;
use crate::SystemHost;
use crate::aws::variable;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Level {
    Error,
    Warn,
    Info,
}

/// An error and all its sources, on one line.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source())
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

/// A signal in words. They may quote outside text, so escape them for a terminal.
pub fn describe(signal: Signal<'_>) -> String {
    match signal {
        Signal::Accepted(event) => format!("accepted {event}"),
        Signal::Duplicate(event) => format!("duplicate {event}"),
        Signal::Refused { provider, reason } => format!("refused a request to {provider}: {reason}"),
        Signal::Unsigned(provider) => format!("refused a request to {provider} of a form that it does not sign"),
        Signal::Signed => "signed".to_owned(),
        Signal::Ignored(reason) => format!("ignored: {reason}"),
        Signal::LookupFailed(cause) => format!("lookup failed: {cause}"),
        Signal::Decided(effect_type, id) => format!("decided {effect_type} {id}"),
        Signal::Held(reason) => format!("held: {reason}"),
        Signal::Delivered(effect_type, id) => format!("delivered {effect_type} {id}"),
        Signal::DeliveryFailed(effect_type, cause) => format!("delivery of {effect_type} failed: {cause}"),
        Signal::NewerFormat(format) => format!("left untouched: format {format} is from a later release"),
        Signal::Fault(error) => causes(error),
        Signal::Found => "found by catching up".to_owned(),
        Signal::CatchUpLag(provider, lag) => format!("catching up with {provider} is {} s behind", lag.as_secs()),
        Signal::Swept { queued, .. } => format!("swept, and queued {queued}"),
        other => format!("{other:?}"),
    }
}

/// A signal's level, its metrics, and the value of its `Reason` dimension. Each dimension value is billed, so all of
/// them come from fixed lists.
fn measure(signal: Signal<'_>) -> (Level, Vec<(&'static str, u64)>, Option<&'static str>) {
    let one = |name| vec![(name, 1)];
    match signal {
        Signal::Accepted(_) => (Level::Info, one("Accepted"), None),
        Signal::Duplicate(_) => (Level::Info, one("Duplicate"), None),
        Signal::Refused { reason, .. } => (Level::Warn, one("Refused"), Some(reason)),
        Signal::Unsigned(_) => (Level::Warn, one("Unsigned"), None),
        Signal::Signed => (Level::Info, one("Signed"), None),
        Signal::Ignored(reason) => (Level::Info, one("Ignored"), Some(reason)),
        Signal::LookupFailed(_) => (Level::Warn, one("LookupFailed"), None),
        Signal::Held(reason) => (Level::Warn, one("Held"), Some(reason.code())),
        Signal::Delivered(..) => (Level::Info, one("Delivered"), None),
        Signal::DeliveryFailed(..) => (Level::Warn, one("DeliveryFailed"), None),
        Signal::NewerFormat(_) => (Level::Error, one("NewerFormat"), None),
        Signal::Fault(_) => (Level::Error, one("Faults"), None),
        Signal::Found => (Level::Warn, one("Found"), None),
        Signal::CatchUpLag(_, lag) => (Level::Info, vec![("CatchUpLagSeconds", lag.as_secs())], None),
        Signal::Swept { queued, open_holds, oldest_work } => {
            let gauges = [
                ("Queued", queued as u64),
                ("OpenHolds", open_holds as u64),
                ("OldestWorkSeconds", oldest_work.as_secs()),
            ];
            (Level::Info, [&[("Sweeps", 1)], gauges.as_slice()].concat(), None)
        }
        _ => (Level::Info, Vec::new(), None),
    }
}

pub(crate) struct Telemetry {
    stack: String,
    level: Level,
    /// An environment runs one invocation at a time.
    request_id: Mutex<String>,
}

impl Telemetry {
    pub(crate) fn from_environment() -> Self {
        let level = variable("AWS_LAMBDA_LOG_LEVEL").or_else(|| variable("RUST_LOG")).unwrap_or_default();
        let level = match level.to_ascii_lowercase().as_str() {
            "error" | "fatal" => Level::Error,
            "warn" => Level::Warn,
            _ => Level::Info,
        };
        Self {
            stack: variable("PAYLATCH_STACK").unwrap_or_else(|| "local".to_owned()),
            level,
            request_id: Mutex::default(),
        }
    }

    pub(crate) fn begin(&self, request_id: &str) {
        request_id.clone_into(&mut self.request_id.lock().unwrap_or_else(PoisonError::into_inner));
    }

    fn log<'a>(&self, level: Level, payment: Option<&'a PaymentKey>, signal: Signal<'a>) -> Log<'a> {
        let provider = match (payment, signal) {
            (Some(payment), _) => Some(payment.provider.as_str()),
            (None, Signal::Refused { provider, .. }) => Some(provider),
            (None, _) => None,
        };
        Log {
            level,
            message: describe(signal),
            request_id: self.request_id.lock().unwrap_or_else(PoisonError::into_inner).clone(),
            provider,
            payment_id: payment.map(|payment| payment.payment_id.as_str()),
        }
    }
}

impl Monitor for Telemetry {
    fn record(&self, payment: Option<&PaymentKey>, signal: Signal<'_>) {
        let (level, values, reason) = measure(signal);
        // The level thins the log. Metrics are always written, since alarms depend on them.
        let log = (level <= self.level).then(|| self.log(level, payment, signal));
        let metrics = (!values.is_empty()).then(|| Metrics::new(&self.stack, &values, reason, SystemHost.now()));
        if log.is_some() || metrics.is_some() {
            // A closed log must not stop a payment.
            Line { log, metrics }.print().ok();
        }
    }
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    log: Option<Log<'a>>,
    #[serde(flatten)]
    metrics: Option<Metrics<'a>>,
}

/// The fields of a line that are for people.
#[derive(Serialize)]
struct Log<'a> {
    level: Level,
    message: String,
    request_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    payment_id: Option<&'a str>,
}

impl Line<'_> {
    fn print(&self) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        io::stdout().write_all(&bytes)
    }
}
