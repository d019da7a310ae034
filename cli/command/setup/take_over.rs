//! `paylatch take-over`: the switch from the shop's old handler.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use paylatch_core::ports::Host;
use paylatch_core::settings::TookOver;
use paylatch_core::{PaymentView, Timestamp};
use paylatch_runtime::SystemHost;
use serde_json::{Value, json};

use super::push;
use crate::output::{confirm, counted, print_json, say};
use crate::settings_file::{self, Sections};
use crate::target::{Target, Where};
use crate::{account, ops};

pub(super) const KEY: &str = "took_over_at";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The accounts to take over [default: all that are watched]
    #[arg(value_parser = account::parse)]
    accounts: Vec<String>,
    /// When your old handler stopped, or will, like 2026-12-01T09:30:00Z. "not yet" goes back to watching [default: now]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<TookOver>,
    /// The file
    #[arg(long, default_value = "paylatch.toml", value_name = "FILE")]
    config: PathBuf,
    /// Only show what the shop would be sent
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

fn moment(text: &str) -> Result<TookOver> {
    serde_json::from_value(text.into()).ok().context("write it with its zone, like 2026-12-01T09:30:00Z")
}

pub(crate) async fn run(args: Args, place: &Where, json: bool) -> Result<()> {
    ensure!(place.stack.is_some(), "say which stack, with --stack NAME");
    // It is taken before the question, so what is paid while a person reads is told.
    let moment = args.at.unwrap_or(TookOver::At(SystemHost.now().whole_second()));
    let sections = settings_file::read_checked(&args.config)?;
    let target = place.connect().await?;
    let accounts = chosen(&args, &sections, &target).await?;

    let (mut told, mut quiet) = (Vec::new(), 0);
    if let TookOver::At(at) = moment {
        (told, quiet) = preview(&target, &accounts, at).await?;
    }
    if !json {
        show(&accounts, moment, &told, quiet)?;
    }
    if !args.dry_run {
        confirm("Go on?", args.yes)?;
        // The file goes first. If the push fails, `config push` finishes it with the same moment.
        write(&args.config, &accounts, moment)?;
        push_moment(&target, &accounts, moment)
            .await
            .context("the file is changed: finish with `paylatch config push`")?;
    }
    if json {
        return print_json(
            &json!({ "accounts": accounts, KEY: text(moment), "written": !args.dry_run, "payments": told }),
        );
    }
    say(if args.dry_run {
        "Nothing was changed.".to_owned()
    } else {
        format!("Wrote {KEY} to {} and to {}. It takes effect within 5 minutes.", args.config.display(), target.name())
    })
}

/// Moving the moment of an account that has one skips sales or repeats them, so that takes its name and a time.
async fn chosen(args: &Args, sections: &Sections, target: &Target) -> Result<Vec<String>> {
    let known = settings_file::accounts_in(sections);
    for name in &args.accounts {
        ensure!(known.contains(name.as_str()), "{} has no account {name}", args.config.display());
    }
    let mut accounts = Vec::new();
    for name in known.into_iter().filter(|name| args.accounts.is_empty() || args.accounts.iter().any(|it| it == name)) {
        let is_pushed = target.sections.section(&format!("{name}.reconcile")).await?.is_some();
        ensure!(is_pushed, "{} has no settings for {name} yet: run `paylatch deploy` first", target.name());
        let is_watched = target.pipeline.took_over(name).await?.is_watched(SystemHost.now());
        if !args.accounts.is_empty() {
            ensure!(is_watched || args.at.is_some(), "{name} is taken over already. To change the moment, give --at");
        } else if !is_watched {
            continue;
        }
        accounts.push(name.to_owned());
    }
    ensure!(!accounts.is_empty(), "no account of {} is watched, so there is nothing to take over", target.name());
    Ok(accounts)
}

/// The watched payments that the shop would hear of, and the number of the others.
async fn preview(target: &Target, accounts: &[String], at: Timestamp) -> Result<(Vec<PaymentView>, usize)> {
    let (mut told, mut quiet) = (Vec::new(), 0);
    for account in accounts {
        let mut payments = target.pipeline.preview_takeover(account, at).await?;
        quiet += payments.extract_if(.., |it| it.watched.iter().all(|preview| preview.effects.is_empty())).count();
        told.extend(payments);
    }
    Ok((told, quiet))
}

fn show(accounts: &[String], moment: TookOver, told: &[PaymentView], quiet: usize) -> Result<()> {
    let accounts = accounts.join(", ");
    let TookOver::At(at) = moment else {
        return say(format!("Paylatch will only watch {accounts}. Your old handler has to take those payments again."));
    };
    say(format!("Paylatch will take over {accounts} as of {at}. Your old handler must act on nothing after that.\n"))?;
    say(format!(
        "Of what it has watched, the shop will hear of {}, and not of the other {quiet}.",
        counted(told.len(), "payment")
    ))?;
    ops::list::print(told)
}

/// Only this key changes in the stack, whatever else the file has that is not pushed yet.
async fn push_moment(target: &Target, accounts: &[String], moment: TookOver) -> Result<()> {
    for account in accounts {
        let name = format!("{account}.reconcile");
        let mut keys: Value = serde_json::from_str(target.sections.section(&name).await?.as_deref().unwrap_or("{}"))?;
        keys[KEY] = text(moment).into();
        push::write(target, &name, Some(&keys.to_string())).await?;
        tokio::time::sleep(push::WRITE_EVERY).await;
    }
    Ok(())
}

pub(super) fn setting(sections: &Sections, account: &str) -> TookOver {
    let mut keys = settings_file::keys_of(sections, &format!("{account}.reconcile"));
    serde_json::from_value(keys[KEY].take()).unwrap_or_default()
}

fn text(moment: TookOver) -> String {
    if let TookOver::At(at) = moment { at.to_string() } else { TookOver::NOT_YET.to_owned() }
}

/// Sets the key, and keeps the rest of the file as its author wrote it. The file holds secrets that exist nowhere else,
/// so it is replaced whole or not at all.
pub(super) fn write(path: &Path, accounts: &[String], moment: TookOver) -> Result<()> {
    let path = path.canonicalize()?;
    let document = crate::input::read_text(&path)?.parse::<toml_edit::DocumentMut>();
    let mut document = document.ok().with_context(|| format!("{} is not TOML", path.display()))?;
    for account in accounts {
        document[account]["reconcile"][KEY] = toml_edit::value(text(moment));
    }
    let mut file = tempfile::NamedTempFile::new_in(path.parent().context("the file is in no folder")?)?;
    file.write_all(document.to_string().as_bytes())?;
    file.as_file().set_permissions(std::fs::metadata(&path)?.permissions())?;
    file.persist(&path).map(drop).with_context(|| format!("could not write {}", path.display()))
}
