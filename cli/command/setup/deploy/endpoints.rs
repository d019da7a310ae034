//! The last step at each provider: `connect` where that can be done, and else what a person has to do.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use paylatch_core::ports::{Host, Sections};
use paylatch_providers::Profile;
use paylatch_runtime::SystemHost;

use super::{Args, questions};
use crate::local::WebhookSection;
use crate::output::{clean, say};
use crate::settings_file::{self, Sections as FileSections};
use crate::setup::connect::{self, Options, Outcome};
use crate::setup::{WATCHED, push, take_over};
use crate::target::Target;

/// The accounts that `connect` is offered for, each with what came of it. `None`: it was not tried.
pub(super) struct Endpoints(BTreeMap<String, Option<Result<Outcome>>>);

impl Endpoints {
    /// Those that are new to the stack or have no secret, or all with `--connect`. It reads the stack before the push.
    pub(super) async fn needing_work(args: &Args, file: &FileSections, stack: &dyn Sections) -> Result<Self> {
        let mut accounts = BTreeMap::new();
        for account in push::accounts_of(file).filter(|account| connect::is_possible(account)) {
            if args.connect || settings_file::names_no_secret(&WebhookSection::of(stack, account).await?.keys) {
                accounts.insert(account.to_owned(), None);
            }
        }
        Ok(Self(accounts))
    }

    /// A provider that fails keeps neither the other accounts nor the check of the stack from their turn.
    pub(super) async fn offer(&mut self, args: &Args, file: &FileSections, target: &Target) -> Result<()> {
        let options = Options::default();
        for (account, outcome) in &mut self.0 {
            if questions::should_connect(args, account)? {
                *outcome = Some(connect::connect(target, file, account, &options).await);
            }
        }
        Ok(())
    }

    /// Gives each account's URL and what is left to do there, and fails if an account could not be connected.
    pub(super) fn conclude(&self, file: &FileSections, target: &Target) -> Result<()> {
        for account in push::accounts_of(file) {
            let Some(profile) = Profile::of(account) else { continue };
            let title = if account == profile.provider.name() { profile.title } else { account };
            let command = format!("`paylatch connect {account} --stack {}`", target.name());
            let next = match self.0.get(account) {
                Some(Some(Ok(outcome))) => outcome.sentence().to_owned(),
                Some(Some(Err(error))) => format!("{}. Then run {command}.", clean(&format!("{error:#}"))),
                Some(None) => format!("To create its endpoint, run {command}."),
                None if connect::is_possible(account) => format!("To repair its endpoint, run {command}."),
                None => profile.webhook_setup.to_owned(),
            };
            say(format!("\n{title}: {}\n  {next}", connect::url_of(target, account)?))?;
            if take_over::setting(file, account).is_watched(SystemHost.now()) {
                say(format!("  It is only watched: {WATCHED}."))?;
            }
        }
        for (account, outcome) in &self.0 {
            ensure!(!matches!(outcome, Some(Err(_))), "the stack is deployed, and {account} is not connected");
        }
        Ok(())
    }
}
