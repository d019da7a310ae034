//! What `deploy` has to ask, since no default is right for every shop.

use anyhow::{Result, bail};
use paylatch_core::ports::Sections;
use paylatch_core::settings::TookOver;

use super::Args;
use crate::layout::Layout;
use crate::output::ask;
use crate::settings_file::{self, Sections as FileSections};
use crate::setup::{alarms, connect, take_over};
use crate::target::Site;

const ALARM_EMAIL: &str = "AlarmEmail";

/// The accounts that are new to the stack and have no other handler, which are taken over at once.
pub(super) async fn accounts_to_take_over(
    args: &Args,
    file: &FileSections,
    stack: &dyn Sections,
) -> Result<Vec<String>> {
    let mut accounts = Vec::new();
    for account in settings_file::accounts_in(file) {
        let is_new = stack.section(&format!("{account}.reconcile")).await?.is_none();
        if is_new && take_over::setting(file, account) == TookOver::NotYet && !has_other_handler(args, account)? {
            accounts.push(account.to_owned());
        }
    }
    Ok(accounts)
}

/// With nobody to ask it is taken to have one, since a watched account loses nothing.
fn has_other_handler(args: &Args, account: &str) -> Result<bool> {
    if args.no_other_handler || args.yes || args.dry_run {
        return Ok(!args.no_other_handler);
    }
    Ok(yes_or_no(&format!("Does another handler act on your {account} payments today?"))?.unwrap_or(true))
}

/// `--yes` alone changes nothing at a provider.
pub(super) fn should_connect(args: &Args, account: &str) -> Result<bool> {
    if args.connect || args.yes {
        return Ok(args.connect);
    }
    let variable = connect::key_variable(account);
    let question = format!("Create the webhook endpoint of {account} now, with {variable} or else its api_key?");
    Ok(yes_or_no(&question)?.unwrap_or(false))
}

/// `None`: there is nobody to ask.
fn yes_or_no(question: &str) -> Result<Option<bool>> {
    loop {
        match ask(&format!("{question} [y/n]"))?.map(|answer| answer.to_lowercase()).as_deref() {
            None => return Ok(None),
            Some("y" | "yes") => return Ok(Some(true)),
            Some("n" | "no") => return Ok(Some(false)),
            Some(_) => {}
        }
    }
}

/// The parameter for the alarms' address, unless the command has it or somebody gets the stack's alarms already.
pub(super) async fn alarm_email(args: &Args, site: &Site, deployed: Option<&Layout>) -> Result<Option<String>> {
    if args.dry_run || args.parameter(ALARM_EMAIL).is_some() {
        return Ok(None);
    }
    // Subscribers that cannot be listed are for `doctor` to report.
    if let Some(layout) = deployed
        && !alarms::subscriptions(&site.aws, &layout.alarm_topic).await.is_ok_and(|all| all.is_empty())
    {
        return Ok(None);
    }
    loop {
        let question = "Which e-mail address should get the alarms? Type none if you will subscribe another way:";
        match if args.yes { None } else { ask(question)? } {
            // An update may be an urgent repair, so it goes on, and `doctor` names the gap at its end.
            None if deployed.is_some() => return Ok(None),
            None => bail!(
                "nobody would get the alarms. Pass --parameter {ALARM_EMAIL}=ADDRESS, with no address if you subscribe another way"
            ),
            Some(answer) if answer.eq_ignore_ascii_case("none") => return Ok(None),
            Some(answer) if is_address(&answer) => {
                return Ok(Some(format!("{ALARM_EMAIL}={answer}")));
            }
            Some(_) => {}
        }
    }
}

fn is_address(text: &str) -> bool {
    let parts: Vec<_> = text.split('@').collect();
    parts.len() == 2 && !parts.contains(&"") && !text.contains(char::is_whitespace)
}
