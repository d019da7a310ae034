//! The `paylatch` command: try the pipeline on this machine, set a stack up, and operate it.

mod drill;
#[cfg(test)]
mod generated;
mod ops;
mod provider_check;
mod setup;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use paylatch_books::{finance, import, reconcile, statement};
use paylatch_common::{account, input, layout, local, output, period, settings_file, story, target};
use paylatch_console as console;
use paylatch_local::{demo, dev, events, in_memory, send};

use crate::ops::Action;
use crate::target::Where;

const EXIT_CODES: &str = "Exit codes: 0 done; 1 a check or an action failed; 2 bad arguments; 3 not found; 4 refused in the \
                          payment's present state.";

/// Turns payment webhooks into one confirmed business effect for each change to a payment.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    place: Where,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the whole pipeline against imitations of the providers and a shop, and check what happened
    Demo,
    /// Run Paylatch on this machine. Its data is kept between runs
    Dev(dev::Args),
    /// Sign a webhook and send it to `dev`, or print it as a Lambda event
    Send(send::Args),
    /// Try your own endpoint with forgeries, repeats, concurrency and late events
    Drill(drill::Args),
    /// Write a commented paylatch.toml
    Init(setup::init::Args),
    /// Build and deploy a stack with the providers of paylatch.toml, push the settings, and check it
    Deploy(setup::deploy::Args),
    /// Create or repair an account's webhook endpoint at its provider, and store its secret in the stack
    Connect(setup::connect::Args),
    /// Check paylatch.toml, or copy it to a stack
    #[command(subcommand)]
    Config(setup::push::Command),
    /// Switch from your old handler: show what the shop would be sent, set took_over_at in paylatch.toml, and push it
    TakeOver(setup::take_over::Args),
    /// Try the description of a provider
    #[command(subcommand)]
    Provider(provider_check::Command),
    /// Check a stack from end to end, and say what to do about each fault
    Doctor,
    /// List payments, newest change first
    List(ops::list::Args),
    /// Show a payment or an order, with its timeline
    Show(ops::show::Args),
    /// Try a payment again: resend a failed effect, and decide again
    Retry(ops::Args),
    /// Accept a held payment. The provider is asked once more, and then the shop is told
    Release {
        #[command(flatten)]
        args: ops::Args,
        /// Keep the money for its order, and have the shop fulfil nothing
        #[arg(long)]
        keep: bool,
        /// Have the shop fulfil the order, even if another payment has paid it. A second payment needs this or --keep
        #[arg(long, conflicts_with = "keep")]
        fulfil: bool,
    },
    /// Turn a held payment down. The shop is not told of it, and the buyer is not refunded
    Dismiss(ops::Args),
    /// Take back the dismissals of one payment, so that its holds open again and a refused effect is sent again
    Undismiss(ops::Args),
    /// Give up on an effect that the shop does not take, so that later ones can be sent
    Skip {
        #[command(flatten)]
        args: ops::Args,
        /// Skip this effect, which makes the command safe to repeat [default: the first that is waiting]
        #[arg(long, value_name = "FX_ID", requires = "id")]
        effect: Option<String>,
    },
    /// Ask the provider about a payment now, even if no webhook came
    Sync(ops::Args),
    /// Send a payment's last effect again, or all of them, with the same ids and bodies
    Redeliver {
        #[command(flatten)]
        args: ops::Args,
        /// Send this effect instead of the last
        #[arg(long, value_name = "FX_ID", requires = "id")]
        effect: Option<String>,
        /// Send every effect that was delivered, in order. Use it after the shop was restored from a backup
        #[arg(long, conflicts_with = "effect")]
        all: bool,
    },
    /// Remove the raw bodies and personal details of a payment, or of a customer
    #[command(mut_arg("id", |id| id.required_unless_present("customer")))]
    Erase {
        #[command(flatten)]
        args: ops::Args,
        /// Erase all that is stored about the provider's customer with this id, and whatever comes about them later
        #[arg(long, value_name = "ID", conflicts_with = "id", conflicts_with_all = ops::NARROWING)]
        customer: Option<String>,
    },
    /// See the messages that could not be processed, or put them back
    DeadLetters(ops::dead_letters::Args),
    /// Record payments that you have already handled, from a CSV file
    Import(import::Args),
    /// Compare the providers' records of a period with what the shop was told, and with the shop's own orders
    Reconcile(reconcile::Args),
    /// Print how a provider's balance moved over a period, with its payouts to the bank
    Statement(statement::Args),
    /// Print a period's totals by day, provider and currency
    Report(finance::report::Args),
    /// Print a period's effects, or each movement of its money
    Export(finance::export::Args),
    /// Open a web console, on this machine, for finding and acting on payments
    Console(console::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the event files that the tests and `cargo lambda invoke` use
    #[command(hide = true)]
    Events { folder: std::path::PathBuf },
}

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()).await else { return ExitCode::SUCCESS };
    let is_closed = |cause: &std::io::Error| cause.kind() == std::io::ErrorKind::BrokenPipe;
    if error.chain().any(|cause| cause.downcast_ref().is_some_and(is_closed)) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {}", output::clean(&format!("{error:#}")));
    ExitCode::from(match error.downcast_ref() {
        Some(paylatch_core::Error::UnknownProvider(_)) => 2,
        Some(paylatch_core::Error::NotFound(_)) => 3,
        Some(paylatch_core::Error::Conflict(_)) => 4,
        _ => 1,
    })
}

async fn run(Cli { command, place, json }: Cli) -> Result<()> {
    let act = async |action, args| ops::run(action, args, &place.connect().await?, json).await;
    match command {
        Command::Demo => demo::run().await,
        Command::Dev(args) => dev::run(args, &place.dir).await,
        Command::Send(args) => send::run(args, &place, json).await,
        Command::Drill(args) => drill::run(args, json).await,
        Command::Init(args) => setup::init::run(&args),
        Command::Deploy(args) => setup::deploy::run(args, &place).await,
        Command::Connect(args) => setup::connect::run(args, &place, json).await,
        Command::Config(command) => setup::push::run(command, &place, json).await,
        Command::TakeOver(args) => setup::take_over::run(args, &place, json).await,
        Command::Provider(command) => provider_check::run(command, json).await,
        Command::Doctor => setup::doctor::run(&place.connect().await?, json).await,
        Command::List(args) => ops::list::run(args, &place.connect().await?, json).await,
        Command::Show(args) => ops::show::run(args, &place.connect().await?, json).await,
        Command::Retry(args) => act(Action::Retry, args).await,
        Command::Release { args, keep, fulfil } => act(Action::Release((keep || fulfil).then_some(fulfil)), args).await,
        Command::Dismiss(args) => act(Action::Dismiss, args).await,
        Command::Skip { args, effect } => act(Action::Skip(effect), args).await,
        Command::Sync(args) if args.has_note() => act(Action::NotedSync, args).await,
        Command::Sync(args) => act(Action::Sync, args).await,
        Command::Redeliver { args, all: true, .. } => act(Action::RedeliverAll, args).await,
        Command::Redeliver { args, effect, .. } => act(Action::Redeliver(effect), args).await,
        Command::Undismiss(args) => act(Action::Undismiss, args).await,
        Command::Erase { args, customer: Some(id) } => ops::erase::run(&id, &args, &place.connect().await?, json).await,
        Command::Erase { args, .. } => act(Action::Erase, args).await,
        Command::DeadLetters(args) => ops::dead_letters::run(args, &place.connect().await?, json).await,
        Command::Import(args) => import::run(args, &place, json).await,
        Command::Reconcile(args) => reconcile::run(args, &place.connect().await?, json).await,
        Command::Statement(args) => statement::run(args, &place.connect().await?, json).await,
        Command::Report(args) => finance::report::run(args, &place.connect().await?, json).await,
        Command::Export(args) => finance::export::run(args, &place.connect().await?, json).await,
        Command::Console(args) => console::run(args, place.connect().await?).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "paylatch", &mut script);
            output::say(String::from_utf8(script)?.trim_end())
        }
        Command::Events { folder } => events::write(&folder).await,
    }
}
