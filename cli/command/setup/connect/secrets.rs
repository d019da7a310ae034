//! An account's `webhook` section in the stack, which is where `connect` stores a secret. A push keeps that secret for as
//! long as the file names none of its own.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::account::provider_name;
use crate::settings_file::{self, Sections};
use crate::setup::push;
use crate::target::Target;

pub(super) struct Secrets<'a> {
    target: &'a Target,
    section: String,
    keys: Value,
    /// The file names the secrets, so its next push would remove any that is added.
    pub(super) are_in_file: bool,
}

impl<'a> Secrets<'a> {
    pub(super) async fn load(target: &'a Target, file: &Sections, account: &str) -> Result<Self> {
        let section = format!("{account}.webhook");
        ensure!(file.contains_key(&section), "the file has no section {section}");
        let pushed = target.sections.section(&section).await?;
        let pushed = pushed.filter(|_| target.layout.has_provider(provider_name(account)));
        let pushed =
            pushed.with_context(|| format!("{} does not have {account} yet: run `paylatch deploy`", target.name()))?;
        let keys = serde_json::from_str::<Value>(&pushed).ok().filter(Value::is_object);
        let keys = keys.with_context(|| format!("the stack's {section} is damaged: run `paylatch config push`"))?;
        let in_file = settings_file::keys_of(file, &section);
        let are_in_file = !settings_file::names_no_secret(&in_file);
        ensure!(
            !are_in_file || in_file["secrets"] == keys["secrets"],
            "the file and the stack differ in {section}.secrets: run `paylatch config push` first"
        );
        Ok(Self { target, section, keys, are_in_file })
    }

    /// The newest comes first.
    pub(super) fn all(&self) -> Vec<&str> {
        self.keys["secrets"].as_array().into_iter().flatten().filter_map(Value::as_str).map(str::trim).collect()
    }

    /// Ask this before the provider makes a secret, so that a refusal leaves nothing behind there.
    pub(super) fn check_room(&self) -> Result<()> {
        ensure!(
            !self.are_in_file,
            "the endpoint's secret has to be stored, and the file's next push would remove it. Take {}.secrets out of \
             the file, and connect again. The stack keeps the secrets that it has",
            self.section
        );
        Ok(())
    }

    /// Earlier secrets stay, since webhooks that are signed with them may be on their way.
    pub(super) async fn add(&mut self, secret: &str) -> Result<()> {
        if self.all().contains(&secret) {
            return Ok(());
        }
        self.check_room()?;
        let secrets = Value::from([vec![secret], self.all()].concat());
        self.keys["secrets"] = secrets;
        self.write().await
    }

    /// For a provider that signs the URL too.
    pub(super) async fn add_with_url(&mut self, secret: &str, url: &str) -> Result<()> {
        if self.keys["url"] == url {
            return self.add(secret).await;
        }
        ensure!(!self.are_in_file, "set {}.url to {url}, and run `paylatch config push`", self.section);
        self.keys["url"] = url.into();
        if self.all().contains(&secret) { self.write().await } else { self.add(secret).await }
    }

    async fn write(&self) -> Result<()> {
        let json = self.keys.to_string();
        push::write(self.target, &self.section, Some(&json)).await.context("the secret is not stored: connect again")
    }
}
