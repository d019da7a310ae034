//! The simulator's command line.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::process::ExitCode;

use clap::Parser;
use paylatch_sandbox::Provider;
use paylatch_simulator::{Seed, Trouble, growth, idle_catch_up, isolation, one_day, outage, run};

/// Runs Paylatch's protocol under seeded faults and audits its promises. Exits with 1 if one is broken.
#[derive(Parser)]
#[command(name = "paylatch-simulator", version)]
enum Command {
    /// Runs many seeds, and shows the trace of the first that fails
    Run {
        /// From A up to, and not including, B
        #[arg(long, value_name = "A..B", default_value = "0..2000", value_parser = seeds)]
        seeds: Range<u64>,
        /// Payments for each seed [default: 2 to 4]
        #[arg(long)]
        payments: Option<usize>,
        /// Seeds to run at once [default: one for each core]
        #[arg(long)]
        threads: Option<NonZeroUsize>,
    },
    /// Runs one seed, and shows its whole trace
    Replay {
        /// The seed's number
        seed: u64,
        /// As it was given to `run`
        #[arg(long)]
        payments: Option<usize>,
    },
    /// Takes the provider down for an hour, and then the shop
    Outage {
        /// Open payments
        #[arg(long, default_value_t = 100_000)]
        payments: u64,
    },
    /// Has one provider hang or be slow, the shop hang for its payments, and its API answer 429, beside a healthy provider
    Isolation,
    /// Compares the cost of each kind of work at 10,000 and at 100,000 stored payments
    Growth,
    /// Compares the cost of reading one day of 1,000 payments, out of 10,000 and out of 1,000,000
    Period,
}

fn seeds(text: &str) -> Result<Range<u64>, &'static str> {
    let range = text.split_once("..").and_then(|(from, to)| Some(from.parse::<u64>().ok()?..to.parse::<u64>().ok()?));
    range.filter(|range| !range.is_empty()).ok_or("write it like 0..2000, with the smaller number first")
}

fn main() -> ExitCode {
    let is_sound = match Command::parse() {
        Command::Run { seeds, payments, threads } => {
            let summary = run(seeds, payments, threads);
            if let Some(explanation) = summary.explain() {
                println!("{explanation}\n");
            }
            println!("{summary}");
            summary.failures.is_empty()
        }
        Command::Replay { seed, payments } => {
            let seed = Seed { number: seed, payments };
            let outcome = seed.replay();
            println!("{}", seed.explain(&outcome));
            outcome.violations.is_empty()
        }
        Command::Outage { payments } => {
            let outage = outage(payments);
            println!("{outage}");
            let broken = outage.broken_bounds();
            for bound in &broken {
                println!("broken: {bound}");
            }
            broken.is_empty()
        }
        Command::Isolation => {
            let runs = [Trouble::ProviderHangs, Trouble::ProviderIsSlow, Trouble::ShopHangs, Trouble::RateLimit]
                .map(isolation);
            runs.iter().for_each(|run| println!("{run}"));
            runs.iter().all(|run| run.is_within_bounds())
        }
        Command::Period => {
            let (small, large) = (one_day(10, 1000), one_day(1000, 1000));
            println!("One day out of 10,000 stored payments: {small}\nOne day out of 1,000,000: {large}");
            small.payments == 1000 && small.is_close_to(large)
        }
        Command::Growth => {
            let (small, large) = (growth(10_000), growth(100_000));
            println!("10,000 stored payments\n{small}\n100,000 stored payments\n{large}");
            let is_idle_cost_flat = |provider| {
                let (small, large) = (idle_catch_up(provider, 100), idle_catch_up(provider, 100_000));
                println!("An idle catch-up of {provider}: {small} with 100 payments, {large} with 100,000");
                small == large
            };
            let are_flat = [Provider::Stripe, Provider::Mercadopago, Provider::Asaas].map(is_idle_cost_flat);
            small == large && are_flat == [true; 3]
        }
    };
    if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
