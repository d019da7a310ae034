//! `paylatch reconcile`: compares each provider's records with what the shop was told, and that with what it has.

mod comparing;
mod file;
mod findings;
mod order_findings;
mod orders;
mod ours;
mod reports;
mod shop_file;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use paylatch_core::ports::Host;
use paylatch_core::{Operator, Pipeline};
use paylatch_runtime::SystemHost;

use self::comparing::Comparing;
use self::file::Statements;
use self::findings::Findings;
use self::orders::Orders;
use self::ours::Ours;
use crate::output::user;
use crate::period::Period;
use crate::sheet::Spelling;
use crate::target::Target;

#[derive(clap::Args)]
#[command(mut_arg("since", |since| since.required(true)))]
pub struct Args {
    #[command(flatten)]
    period: Period,
    /// Only these accounts, with commas between them [default: all, or the one whose file it is]
    #[arg(long, value_parser = crate::account::parse, value_delimiter = ',')]
    provider: Vec<String>,
    /// Take the provider's records of the period from Adyen's Payment Accounting report, or from a file that `import`
    /// could read
    #[arg(long)]
    file: Option<PathBuf>,
    /// Also compare with the shop's own orders: a CSV file with the columns reference, paid_total, refunded_total and
    /// currency
    #[arg(long, value_name = "FILE")]
    shop: Option<PathBuf>,
    #[command(flatten)]
    spelling: Spelling,
    /// Handle each difference as if its webhook had come, and send the effects that the shop has lost again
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
    let pipeline: &Pipeline = &target.pipeline;
    let mut named = args.provider.clone();
    named.sort();
    named.dedup();

    // Whatever can be wrong with the arguments is found before anything is fixed.
    for name in &named {
        pipeline.audit(name).await?;
    }
    let mut statements = None;
    if let Some(path) = &args.file {
        ensure!(named.len() < 2, "a file is one account's, so --file takes one --provider");
        let read = Statements::read(path, args.spelling, named.first().map(String::as_str), pipeline).await;
        statements = Some(read.with_context(|| format!("could not read {}", path.display()))?);
    }
    let read_shop = |path: &PathBuf| {
        shop_file::read(path, args.spelling).with_context(|| format!("could not read {}", path.display()))
    };
    let at_shop = args.shop.as_ref().map(read_shop).transpose()?;

    // The shop comes first, or a payment that is taken up now would show as one that it has lost.
    let ours = Ours::read(pipeline, &period, &named).await?;
    let mut orders = None;
    if let Some(at_shop) = &at_shop {
        orders = Some(Orders { pipeline, accounts: &named, fixer }.compare(&ours.sold, at_shop).await?);
    }
    let findings = Findings::new(orders)?;

    let accounts = match &statements {
        Some(statements) => vec![statements.provider.clone()],
        None if named.is_empty() => target.accounts().await?,
        None => named,
    };
    for name in &accounts {
        let compare = async {
            let comparing = Comparing::new(pipeline, name, &period, &ours, fixer, &findings).await?;
            if let Some(statements) = &statements {
                return comparing.with_file(statements).await;
            }
            match reports::download(name, &args.period, target).await? {
                Some(downloaded) => comparing.with_file(&downloaded).await,
                None => comparing.with_lists().await,
            }
        };
        if let Err(error) = compare.await {
            findings.fail(name, &error);
        }
    }
    for name in ours.with_income.iter().filter(|name| !accounts.contains(name)) {
        let why = if statements.is_some() { "the file is another account's" } else { "it is no longer switched on" };
        findings
            .fail(name, &anyhow!("it has money in the period, and {why}. --provider names the accounts to compare"));
    }
    findings.conclude(&period, json)
}
