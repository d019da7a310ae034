//! `paylatch init`.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use paylatch_core::settings::TookOver;
use paylatch_providers::{DESCRIPTION_START, PROFILES, Profile};

use crate::account;
use crate::output::say;

const TAKEOVER_COMMENT: &str =
    "# Until `paylatch deploy` or `paylatch take-over` puts a time here, your shop is sent nothing.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The providers that you use. stripe-eu is a further account at Stripe, and custom-NAME is a provider that you
    /// describe. If the file exists, such accounts are added to it
    #[arg(value_parser = account::parse, value_delimiter = ',', default_values = default_names())]
    providers: Vec<String>,
    /// Where to write it
    #[arg(long, default_value = "paylatch.toml", value_name = "FILE")]
    config: PathBuf,
}

fn default_names() -> Vec<&'static str> {
    PROFILES.iter().filter(|profile| profile.is_default).map(|profile| profile.provider.name()).collect()
}

fn random() -> Result<[u8; 24]> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).context("could not generate a secret")?;
    Ok(bytes)
}

/// A secret that we choose. Asaas refuses one that has a run like `aaaa` or `1234`, as about one in forty has.
pub(super) fn token() -> Result<String> {
    loop {
        let token = hex::encode(random()?);
        if !has_run(&token) {
            return Ok(token);
        }
    }
}

fn has_run(token: &str) -> bool {
    let steps: Vec<i16> = token.as_bytes().windows(2).map(|pair| i16::from(pair[1]) - i16::from(pair[0])).collect();
    steps.windows(3).any(|run| matches!(run, [0, 0, 0] | [1, 1, 1] | [-1, -1, -1]))
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut accounts = args.providers.clone();
    accounts.sort_by_key(|name| {
        (PROFILES.iter().position(|it| it.provider.name() == account::provider_name(name)), name.clone())
    });
    accounts.dedup();
    let is_adding = args.config.exists() && accounts.iter().all(|name| name.contains('-'));
    let common = if is_adding { "" } else { include_str!("settings.toml") };
    let text = filled_in([common.to_owned()].into_iter().chain(accounts.iter().map(|name| sections_of(name))))?;

    let path = args.config.display();
    if is_adding {
        append(&args.config, &accounts, &text)?;
        say(format!("Added {} to {path}.\n", accounts.join(", ")))?;
    } else {
        create(&args.config, &text)?;
        say(format!("Wrote {path}, readable only by you. It holds newly generated secrets.\n"))?;
    }
    for name in accounts.iter().filter(|name| account::provider_name(name) == "custom") {
        let description = args.config.with_file_name(format!("{name}.toml"));
        if !description.exists() {
            create(&description, DESCRIPTION_START)?;
        }
        say(format!(
            "Describe your provider in {0}, and try it with: paylatch provider check {0}\n",
            description.display()
        ))?;
    }
    let in_use = text.lines().filter(|line| !line.starts_with('#'));
    let mut variables: Vec<_> = in_use.filter_map(|line| line.split_once("\"env:")?.1.split('"').next()).collect();
    variables.dedup();
    if !variables.is_empty() {
        say(format!(
            "Set these environment variables, or put their values in the file:\n  {}\n",
            variables.join("\n  ")
        ))?;
    }
    say("Then: paylatch deploy --stack NAME")?;
    if is_adding {
        say("If the stack has this provider already, `paylatch config push --stack NAME` is enough.")?;
    }
    Ok(())
}

fn sections_of(account: &str) -> String {
    let settings = Profile::of(account).map_or("", |profile| profile.settings);
    settings.replace("{name}", account).replace("{NAME}", &account.to_uppercase().replace('-', "_"))
}

fn filled_in(parts: impl Iterator<Item = String>) -> Result<String> {
    let mut text = parts.collect::<Vec<_>>().join("\n");
    text = text.replace("{effect_secret}", &format!("whsec_{}", BASE64_STANDARD.encode(random()?)));
    text = text.replace("{took_over_at}", &format!("{TAKEOVER_COMMENT}\ntook_over_at = \"{}\"", TookOver::NOT_YET));
    while text.contains("{token}") {
        text = text.replacen("{token}", &token()?, 1);
    }
    Ok(text)
}

fn create(path: &Path, text: &str) -> Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create_new(true).open(path);
    let mut file =
        file.with_context(|| format!("could not create {}. A file that exists is never overwritten", path.display()))?;
    Ok(file.write_all(text.as_bytes())?)
}

fn append(path: &Path, accounts: &[String], text: &str) -> Result<()> {
    let present = crate::input::read_text(path).with_context(|| format!("could not read {}", path.display()))?;
    let present: toml::Table = present.parse().ok().with_context(|| format!("{} is not TOML", path.display()))?;
    for account in accounts {
        ensure!(!present.contains_key(account), "{} has {account} already", path.display());
    }
    Ok(write!(OpenOptions::new().append(true).open(path)?, "\n{text}")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_token_has_a_run_that_asaas_refuses() {
        assert!(["x12345x", "x54321x", "9ffff0", "abcd"].into_iter().all(has_run));
        assert!(!has_run("123a321fff0"));
        let tokens: Vec<String> = (0..1000).map(|_| token().unwrap()).collect();
        assert!(tokens.iter().all(|it| it.len() == 48 && !has_run(it)));
    }
}
