//! What `deploy` has to ask, since no default is right for every shop.

use anyhow::{Result, bail};
use paylatch_core::ports::Sections;
use paylatch_core::settings::TookOver;

use super::Args;
use crate::output::ask;
use crate::settings_file::{self, Sections as FileSections};
use crate::setup::take_over;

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
    loop {
        let answer = ask(&format!("Does another handler act on your {account} payments today? [y/n]"))?;
        match answer.map(|answer| answer.to_lowercase()).as_deref() {
            None | Some("y" | "yes") => return Ok(true),
            Some("n" | "no") => return Ok(false),
            Some(_) => {}
        }
    }
}

/// The parameter for the alarms' address, unless the command has it.
pub(super) fn alarm_email(args: &Args) -> Result<Option<String>> {
    if args.dry_run || args.parameter(ALARM_EMAIL).is_some() {
        return Ok(None);
    }
    loop {
        let question = "Which e-mail address should get the alarms? Type none if you will subscribe another way:";
        match if args.yes { None } else { ask(question)? } {
            None => bail!(
                "nobody would get the alarms. Pass --parameter {ALARM_EMAIL}=ADDRESS, with no address if you subscribe another way"
            ),
            Some(answer) if answer.eq_ignore_ascii_case("none") => return Ok(None),
            Some(answer) if answer.contains('@') && !answer.contains(char::is_whitespace) => {
                return Ok(Some(format!("{ALARM_EMAIL}={answer}")));
            }
            Some(_) => {}
        }
    }
}
