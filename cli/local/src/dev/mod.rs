//! `paylatch dev`: the production receivers, consumer, sweeper and API in one process, with sandbox providers.

mod aws;
mod banner;
mod queue;
mod sandbox;
mod server;
mod stack;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use paylatch_core::ports::{Host, Monitor, Signal};
use paylatch_core::{PaymentKey, Timestamp};
use paylatch_runtime::{SystemHost, describe};

pub use self::stack::Stack;
use crate::local::Running;
use crate::output::{clean, say, time, user};
use crate::period::parse_time;
use paylatch_console::{Access, Console};

const ENVIRONMENT_FILE: &str = "functions.env";

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1. 0 takes any that is free
    #[arg(long, default_value_t = 8787)]
    port: u16,
    /// Deliver effects to your shop at this URL [default: the URL in --config if it is on this machine, or else they are only printed]
    #[arg(long, value_name = "URL")]
    forward: Option<String>,
    /// Use your own settings, such as paylatch.toml. Only its accounts exist, and its other sections keep their local defaults
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Find payments whose webhooks were lost, if they were made after this time. Give `now` or a time [default for the accounts of --config: when --dir was made]
    #[arg(long, value_parser = takeover, value_name = "TIME")]
    took_over_at: Option<Timestamp>,
}

fn takeover(text: &str) -> Result<Timestamp> {
    if text == "now" { Ok(SystemHost.now().whole_second()) } else { parse_time(text) }
}

struct Printer;

impl Monitor for Printer {
    fn record(&self, payment: Option<&PaymentKey>, signal: Signal<'_>) {
        if !matches!(signal, Signal::Swept { .. } | Signal::Decided(..) | Signal::CatchUpLag(..)) {
            let subject = payment.map(|payment| format!("{payment}  ")).unwrap_or_default();
            say(clean(&format!("{}  {subject}{}", time(SystemHost.now()), describe(signal)))).ok();
        }
    }
}

pub async fn run(args: Args, dir: &Path) -> Result<()> {
    std::fs::create_dir_all(dir).with_context(|| format!("could not create {}", dir.display()))?;
    let lock = File::create(dir.join("lock"))?;
    if lock.try_lock().is_err() {
        bail!("`paylatch dev` is already running in {}: stop it, or pass another --dir", dir.display());
    }
    let config = args.config.map(std::path::absolute).transpose()?;
    let former = Running::last(dir)
        .unwrap_or_else(|| Running { made_at: SystemHost.now().whole_second(), ..Running::default() });
    let wanted = Running { forward: args.forward, config, took_over_at: args.took_over_at, ..former };
    let stack = Stack::start(dir, args.port, wanted, Arc::new(Printer), None).await?;

    let mut running = stack.running.clone();
    let console = Console::new(stack.pipeline.clone(), "dev", running.layout(), Access::Operator(user()));
    let console = console.with_keys(Arc::new(running.sections()), stack.net.clone());
    running.console_url = console.serve(0, &running.console_url).await?;
    running.save(dir)?;
    std::fs::write(dir.join(ENVIRONMENT_FILE), running.environment())?;

    say(banner::text(&running, dir)?)?;
    Ok(tokio::signal::ctrl_c().await?)
}
