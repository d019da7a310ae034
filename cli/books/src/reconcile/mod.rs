//! `paylatch reconcile`: compares each provider's records with what the shop was told.

mod comparing;
mod file;
mod findings;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use paylatch_core::Operator;
use paylatch_core::ports::Host;
use paylatch_runtime::SystemHost;

use self::comparing::Comparing;
use self::file::Statements;
use self::findings::Findings;
use crate::output::user;
use crate::period::Period;
use crate::sheet::Spelling;
use crate::target::Target;

#[derive(clap::Args)]
#[command(mut_arg("since", |since| since.required(true)))]
pub struct Args {
    #[command(flatten)]
    period: Period,
    /// Only this provider [default: every one that has lists, or the one whose file it is]
    #[arg(long, value_parser = crate::account::parse)]
    provider: Option<String>,
    /// Take the provider's records of the period from Adyen's Payment Accounting report, or from a file that `import`
    /// could read
    #[arg(long)]
    file: Option<PathBuf>,
    #[command(flatten)]
    spelling: Spelling,
    /// Handle each difference as if its webhook had come
    #[arg(long)]
    fix: bool,
    /// Who is fixing, for each payment's timeline [default: your user name]
    #[arg(long, value_name = "NAME", requires = "fix")]
    by: Option<String>,
    /// Why, for each payment's timeline
    #[arg(long, value_name = "TEXT", requires = "fix")]
    note: Option<String>,
}

pub async fn run(args: Args, target: &Target, json: bool) -> Result<()> {
    let period = args.period.range()?;
    ensure!(period.start < SystemHost.now(), "--since lies in the future");
    let operator = Operator::new(&args.by.clone().unwrap_or_else(user), args.note.as_deref().unwrap_or_default());
    let fixer = args.fix.then_some(&operator);
    let findings = Findings::new()?;

    if let Some(path) = &args.file {
        let statements = Statements::read(path, args.spelling, args.provider.as_deref(), &target.pipeline).await;
        let statements = statements.with_context(|| format!("could not read {}", path.display()))?;
        let comparing = Comparing::new(&target.pipeline, &statements.provider, &period, fixer, &findings).await?;
        comparing.with_file(&statements).await?;
        return findings.conclude(&period, json);
    }
    let accounts = if let Some(name) = args.provider { vec![name] } else { target.accounts().await? };
    for name in &accounts {
        let comparing = Comparing::new(&target.pipeline, name, &period, fixer, &findings).await?;
        comparing.with_lists().await.with_context(|| format!("could not reconcile {name}"))?;
    }
    findings.conclude(&period, json)
}
