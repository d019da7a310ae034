//! `paylatch statement`: how a provider's balance moved over a period, and whether that ties out with the ledger.
//!
//! Each provider's reader fills a [`Statement`]. Nothing is printed until all of them have been read.

mod adyen;
pub(crate) mod api;
mod asaas;
mod ledger;
mod mercadopago;
mod model;
mod paypal;
mod print;
mod report_file;
mod stripe;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use paylatch_core::ports::{Host, Sections};
use paylatch_core::{Pipeline, Timestamp};
use paylatch_runtime::{Net, SystemHost};

use self::api::Api;
pub use self::model::{Balance, Contents, Payout, Statement};
use crate::account::provider_name;
use crate::finance::spreadsheet::Locale;
use crate::output::clean;
use crate::period::Period;
use crate::sheet::Spelling;
use crate::target::Target;

/// Those that have one.
pub const PROVIDERS: [&str; 5] = ["stripe", "mercadopago", "asaas", "paypal", "adyen"];

#[derive(Default, clap::Args)]
#[command(mut_arg("since", |since| since.required(true)))]
pub struct Args {
    #[command(flatten)]
    period: Period,
    /// Only this account's [default: those of Stripe, Mercado Pago, Asaas and PayPal]
    #[arg(long, value_parser = crate::account::parse)]
    provider: Option<String>,
    /// How to print it [default: table, or csv with --locale]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The language that your spreadsheet is set to [default: en]
    #[arg(long, value_enum, ignore_case = true)]
    locale: Option<Locale>,
    /// Read a report that you have downloaded: Mercado Pago's releases, or Adyen's settlement details, once for each batch
    #[arg(long, requires = "provider")]
    file: Vec<PathBuf>,
    /// Download Adyen's settlement details from this batch on
    #[arg(long, value_name = "NUMBER", requires = "provider", conflicts_with = "file")]
    first_batch: Option<u32>,
    #[command(flatten)]
    spelling: Spelling,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// The balances and the payouts, for a person
    Table,
    /// A row for each movement
    Csv,
}

/// What statements are read with: the ledger, the accounts' keys, and a way to their providers.
#[derive(Clone)]
pub struct Reader {
    pub pipeline: Arc<Pipeline>,
    pub sections: Arc<dyn Sections>,
    pub net: Net,
}

impl Reader {
    pub(crate) fn of(target: &Target) -> Self {
        Self { pipeline: target.pipeline.clone(), sections: target.sections.clone(), net: target.net.clone() }
    }

    /// The statement that the command gives when it has only an account and a period.
    pub async fn of_period(&self, account: &str, period: Range<Timestamp>) -> Result<Statement> {
        read(account, &Question::new(&Args::default(), period, &self.pipeline)?, self).await
    }
}

/// What a provider's reader is asked.
struct Question<'a> {
    args: &'a Args,
    /// It ends no later than now.
    period: Range<Timestamp>,
    pipeline: &'a Pipeline,
}

impl<'a> Question<'a> {
    fn new(args: &'a Args, asked: Range<Timestamp>, pipeline: &'a Pipeline) -> Result<Self> {
        let period = asked.start..asked.end.min(SystemHost.now());
        ensure!(!period.is_empty(), "--since lies in the future");
        Ok(Self { args, period, pipeline })
    }

    /// The day in the command's time zone.
    fn date(&self, at: Timestamp) -> Result<String> {
        Ok(self.args.period.local(at)?.date().to_string())
    }

    /// For providers whose ranges include their end.
    fn last_moment(&self) -> Timestamp {
        just_before(self.period.end)
    }
}

fn just_before(at: Timestamp) -> Timestamp {
    Timestamp::from_millis(at.millis().saturating_sub(1))
}

pub async fn run(args: Args, target: &Target, json: bool) -> Result<()> {
    let question = Question::new(&args, args.period.range()?, &target.pipeline)?;
    let reader = Reader::of(target);

    let mut statements = Vec::new();
    let mut faults = Vec::new();
    for account in accounts(&args, target).await? {
        match read(&account, &question, &reader).await {
            Ok(statement) => statements.push(statement),
            Err(error) => faults.push(format!("could not read the statement of {account}: {error:#}")),
        }
    }
    let locale = args.locale.unwrap_or_default();
    let is_csv = !json && args.format.or(args.locale.map(|_| Format::Csv)) == Some(Format::Csv);
    // A file that lacks an account would look whole.
    ensure!(faults.is_empty() || !(is_csv || statements.is_empty()), "{}", faults.join("; "));

    let unsound = statements.iter().filter(|statement| !statement.ties_out());
    faults.extend(unsound.map(|statement| format!("the statement of {} does not tie out", statement.provider)));
    let printed = if json {
        print::json(&statements, &question.period, &faults)
    } else if is_csv {
        print::csv(&statements, locale)
    } else {
        print::tables(&statements, &question.period, locale)
    };
    // A closed pipe counts as success, so it must not hide a fault.
    ensure!(faults.is_empty(), "{}", faults.join("; "));
    printed
}

async fn accounts(args: &Args, target: &Target) -> Result<Vec<String>> {
    if let Some(account) = &args.provider {
        target.pipeline.audit(account).await?;
        let provider = provider_name(account);
        ensure!(PROVIDERS.contains(&provider), "{account} has no statement. These have: {}", PROVIDERS.join(", "));
        let has_files = matches!(provider, "mercadopago" | "adyen");
        ensure!(args.file.is_empty() || has_files, "--file is for Mercado Pago's and Adyen's reports");
        ensure!(args.first_batch.is_none() || provider == "adyen", "--first-batch is for Adyen");
        return Ok(vec![account.clone()]);
    }
    // Nothing says which of Adyen's batches a period has.
    let can_be_read =
        |account: &String| provider_name(account) != "adyen" && PROVIDERS.contains(&provider_name(account));
    let (accounts, others): (Vec<String>, Vec<String>) = target.accounts().await?.into_iter().partition(can_be_read);
    ensure!(!accounts.is_empty(), "name an account with --provider. These have statements: {}", PROVIDERS.join(", "));
    if !others.is_empty() {
        eprintln!("Not read: {}. Of those only Adyen has a statement, with --provider.", clean(&others.join(", ")));
    }
    Ok(accounts)
}

async fn read(account: &str, question: &Question<'_>, reader: &Reader) -> Result<Statement> {
    let api = Api::of(account, reader).await?;
    let mut statement = Statement::new(account)?;
    match provider_name(account) {
        "stripe" => stripe::read(&api, question, &mut statement).await?,
        "asaas" => asaas::read(&api, question, &mut statement).await?,
        "paypal" => paypal::read(&api, question, &mut statement).await?,
        "mercadopago" => mercadopago::read(&api, question, &mut statement).await?,
        "adyen" => adyen::read(&api, question, &mut statement).await?,
        other => bail!("{other} has no statement"),
    }
    if !question.args.file.is_empty() && statement.rows.rows().next().is_none() {
        statement.add_problem("the file has no movement in the period: check its dates".to_owned());
    }
    statement.check_sums();
    ledger::name_orders(&mut statement, question.pipeline).await.context("the ledger could not be read")?;
    Ok(statement)
}
