//! `paylatch provider check`: what a description makes of saved webhooks and replies. Nothing is called or kept.

mod steps;
mod trial;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use paylatch_core::Incoming;
use paylatch_core::ports::Host;
use paylatch_core::settings::{Section, validate};
use paylatch_providers::{Described, Explainer, Finding, Profile};
use paylatch_runtime::SystemHost;
use serde_json::json;

use self::steps::{Step, Steps};
use self::trial::{ACCOUNT, Bench, Trial};
use crate::output::{print_json, print_table, say};
use crate::settings_file::description::DescriptionFile;
use crate::settings_file::{DESCRIBED_SECTION_BYTES_MAX, SECTION_BYTES_MAX, Sections};

/// It stands in where no secret is given, and is valid as text, as hex and as base64.
const NO_SECRET: &str = "00000000";
/// A saved webhook is older than any provider allows.
const ANY_AGE_SECONDS: u64 = 100 * 365 * 86_400;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check a description, and show what it makes of a saved webhook or reply
    Check(Args),
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The description's file, or the name of a described provider that ships with Paylatch
    description: PathBuf,
    #[command(flatten)]
    steps: Steps,
    /// The URL that it came to, if its query or the URL itself counts
    #[arg(long, requires = "webhook")]
    url: Option<String>,
    /// The webhook's secret. Without it, the webhook is read and not verified
    #[arg(long, env = "PAYLATCH_WEBHOOK_SECRET", hide_env_values = true)]
    secret: Option<String>,
    /// A file with the provider's public key, for an RSA signature
    #[arg(long, value_name = "FILE")]
    public_key: Option<PathBuf>,
    /// A file with a page of one of the description's lists
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    /// Which of the lists that page is of. The first is 0
    #[arg(long, value_name = "NUMBER", default_value_t = 0, requires = "list")]
    list_number: usize,
    /// The metadata key that holds the order's reference [default: order_id]
    #[arg(long, value_name = "KEY")]
    reference_key: Option<String>,
}

pub(crate) async fn run(Command::Check(args): Command, json: bool) -> Result<()> {
    let file = description(&args.description)?;
    let sections = sections(&file, &args)?;
    for (name, json) in &sections {
        validate(&Section::new(name, Some(json)), paylatch_providers::ALL).map_err(|error| file.explain(&error))?;
    }
    let bytes = file.whole().to_string().len();
    let is_compiled_in = !args.description.is_file();
    ensure!(
        is_compiled_in || bytes < DESCRIBED_SECTION_BYTES_MAX,
        "it takes {bytes} bytes as JSON, and SSM holds {DESCRIBED_SECTION_BYTES_MAX}"
    );
    let name = format!("{ACCOUNT}.webhook");
    let section = Section::new(&name, sections.get(&name).map(String::as_str));
    let explainer = Explainer::new(&Described::CUSTOM, &section, args.reference_key.as_deref())?;

    let list = match &args.list {
        Some(path) => explainer.list(args.list_number, &reply(path)?).context("the description has no such list")?,
        None => Vec::new(),
    };
    let bench = Bench::new(sections);
    let mut reports = Vec::new();
    for step in &args.steps.0 {
        reports.push(Report::of(step, &args, &bench, &explainer).await?);
    }

    if json {
        // The last step's findings also stand at the top, where a single step has them.
        let mut whole = serde_json::to_value(reports.last())?;
        whole["bytes"] = bytes.into();
        whole["list"] = serde_json::to_value(&list)?;
        whole["steps"] = serde_json::to_value(&reports)?;
        print_json(&whole)?;
    } else {
        let is_advanced = !is_compiled_in && bytes >= SECTION_BYTES_MAX;
        let tier = if is_advanced { ", so SSM will bill for an advanced parameter" } else { "" };
        say(format!("The description is in order. It takes {bytes} bytes{tier}."))?;
        for (report, number) in reports.iter().zip(1..) {
            if reports.len() > 1 {
                say(format!("\n==== Step {number}"))?;
            }
            report.print()?;
        }
        print_findings("The list", &list)?;
    }
    reports.into_iter().find_map(|report| report.outcome.fault).map_or(Ok(()), |fault| Err(anyhow!(fault)))
}

/// What came of one step.
#[derive(serde::Serialize)]
struct Report {
    authentication: Vec<Finding>,
    webhook: Vec<Finding>,
    #[serde(skip)]
    is_unverified: bool,
    outcome: Trial,
}

impl Report {
    async fn of(step: &Step, args: &Args, bench: &Bench, explainer: &Explainer) -> Result<Self> {
        let webhook = step.webhook.as_deref().map(|path| incoming(path, &step.headers, args)).transpose()?;
        let replies = step.replies.iter().map(|path| Ok((path.display().to_string(), reply(path)?)));
        let replies = replies.collect::<Result<Vec<_>>>()?;
        let has_credential = args.secret.is_some() || args.public_key.is_some();
        let mut authentication: Vec<_> = webhook.iter().flat_map(|it| explainer.authentication(it)).collect();
        authentication.retain(|finding| has_credential || finding.key == "auth.signs");
        Ok(Self {
            authentication,
            webhook: webhook.iter().flat_map(|it| explainer.webhook(it)).collect(),
            is_unverified: webhook.is_some() && !has_credential,
            outcome: bench.run(explainer, webhook.as_ref().filter(|_| has_credential), replies).await?,
        })
    }

    fn print(&self) -> Result<()> {
        print_findings("Authentication", &self.authentication)?;
        if self.is_unverified {
            say(
                "\nThe webhook was not verified, so it has no part in the outcome. Set PAYLATCH_WEBHOOK_SECRET for that.",
            )?;
        }
        print_findings("The webhook", &self.webhook)?;
        self.outcome.print()
    }
}

fn description(path: &Path) -> Result<DescriptionFile> {
    let name = path.to_str().unwrap_or_default();
    match Profile::of(name).and_then(|profile| profile.described?.provider.toml()) {
        Some(toml) if !path.is_file() => DescriptionFile::parse(name.to_owned(), toml.to_owned()),
        _ => DescriptionFile::read(path),
    }
}

fn sections(file: &DescriptionFile, args: &Args) -> Result<Sections> {
    let public_keys =
        args.public_key.iter().map(|path| Ok(String::from_utf8(saved(path)?)?)).collect::<Result<Vec<_>>>()?;
    let webhook = json!({
        "description": file.whole(),
        "secrets": [args.secret.as_deref().unwrap_or(NO_SECRET)],
        "public_keys": public_keys,
        "url": args.url.as_deref().unwrap_or("https://no-url-was-given.invalid/"),
        "tolerance_seconds": ANY_AGE_SECONDS,
    });
    let reconcile = json!({ "description": file.whole(), "api_key": "user:key", "live": false, "reference_key": args.reference_key });
    Ok(Sections::from([
        (format!("{ACCOUNT}.webhook"), webhook.to_string()),
        (format!("{ACCOUNT}.reconcile"), reconcile.to_string()),
        ("accounts".to_owned(), json!({ "names": [ACCOUNT] }).to_string()),
    ]))
}

fn saved(path: &Path) -> Result<Vec<u8>> {
    crate::input::read(path).with_context(|| format!("could not read {}", path.display()))
}

/// An editor may have given it a byte order mark. Unlike a webhook's, its exact bytes do not matter.
fn reply(path: &Path) -> Result<Vec<u8>> {
    let text = encoding_rs::UTF_8.decode(&saved(path)?).0.into_owned();
    serde_json::from_str::<serde::de::IgnoredAny>(&text).with_context(|| format!("{} is not JSON", path.display()))?;
    Ok(text.into_bytes())
}

fn incoming(path: &Path, given: &[String], args: &Args) -> Result<Incoming> {
    let mut headers = HeaderMap::new();
    for (header, number) in given.iter().zip(1..) {
        // It may hold the secret, so the error does not quote it.
        let (name, value) = header.split_once(':').unwrap_or_default();
        let parsed = HeaderName::try_from(name.trim()).ok().zip(HeaderValue::try_from(value.trim()).ok());
        let (name, value) = parsed.with_context(|| format!("--header number {number} is not \"Name: value\""))?;
        headers.append(name, value);
    }
    let mut incoming = Incoming::new(headers, saved(path)?, SystemHost.now());
    let query = args.url.as_deref().and_then(|url| url.split_once('?'));
    incoming.query = query.map(|(_, query)| query.to_owned()).unwrap_or_default();
    Ok(incoming)
}

fn print_findings(heading: &str, findings: &[Finding]) -> Result<()> {
    if findings.is_empty() {
        return Ok(());
    }
    say(format!("\n{heading}"))?;
    let row =
        |it: &Finding| [format!("  {}", it.key), it.from.clone(), it.value.clone().unwrap_or("(nothing)".to_owned())];
    print_table(["", "", ""], findings.iter().map(row))
}
