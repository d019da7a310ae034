//! The webhooks and replies to try, in the order of the command line. Each `--webhook` begins a step.

use std::path::PathBuf;

use clap::{ArgMatches, Args, Command, FromArgMatches};

#[derive(Args)]
struct Flags {
    /// A file with a webhook's body, byte for byte. Give several, each before its headers and replies, to try a sequence
    #[arg(long, value_name = "FILE")]
    webhook: Vec<PathBuf>,
    /// One of that webhook's headers, as "Name: value"
    #[arg(long, value_name = "HEADER", requires = "webhook")]
    header: Vec<String>,
    /// A file with a reply of the API. Give one for each call, in this order: `find`, payment, order, disputes, refunds
    #[arg(long, value_name = "FILE")]
    reply: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Step {
    pub(super) webhook: Option<PathBuf>,
    pub(super) headers: Vec<String>,
    pub(super) replies: Vec<PathBuf>,
}

/// There is at least one.
pub(super) struct Steps(pub(super) Vec<Step>);

impl FromArgMatches for Steps {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = Flags::from_arg_matches(matches)?;
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let step_at = |place| places("webhook").filter(|start| *start < place).count().saturating_sub(1);
        let mut steps: Vec<_> =
            flags.webhook.into_iter().map(|path| Step { webhook: Some(path), ..Step::default() }).collect();
        steps.extend(steps.is_empty().then(Step::default));
        for (place, header) in places("header").zip(flags.header) {
            steps[step_at(place)].headers.push(header);
        }
        for (place, reply) in places("reply").zip(flags.reply) {
            steps[step_at(place)].replies.push(reply);
        }
        Ok(Self(steps))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|steps| *self = steps)
    }
}

impl Args for Steps {
    fn augment_args(command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Flags::augment_args_for_update(command)
    }
}
