//! `paylatch.toml`, read as sections of JSON. No error quotes a value.

mod choices;
pub mod description;
mod keys;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use paylatch_core::Account;
use paylatch_core::settings::{Accounts, Section, SettingsError, validate};
use paylatch_providers::Profile;
use serde_json::{Map, Value, json};

use self::description::DescriptionFile;
use crate::input::read_text;

/// What one SSM parameter holds.
pub const SECTION_BYTES_MAX: usize = 4096;
/// What one of SSM's advanced parameters holds. Only a section with a description may need one.
pub const DESCRIBED_SECTION_BYTES_MAX: usize = 8192;
const VARIABLE_PREFIX: &str = "env:";

/// Each section's JSON, by name.
pub type Sections = BTreeMap<String, String>;

/// A `paylatch.toml`, with the descriptions that it names.
#[derive(Debug, Default)]
pub struct SettingsFile {
    pub sections: Sections,
    descriptions: BTreeMap<String, DescriptionFile>,
}

/// For a stack. It checks every section as the functions would, and reports all that is wrong or left open.
pub fn read_checked(path: &Path) -> Result<Sections> {
    let file = SettingsFile::read(path, None)?;
    let problems = [
        file.problems(),
        keys::mistakes(&file.sections),
        keys::tests_taken_for_live(&file.sections),
        choices::left_open(&file.sections),
    ]
    .concat();
    ensure!(problems.is_empty(), "{}: {}", path.display(), problems.join("; "));
    Ok(file.sections)
}

/// Every account that has a section.
pub fn accounts_in(sections: &Sections) -> BTreeSet<&str> {
    sections.keys().filter_map(|name| Some(name.split_once('.')?.0)).collect()
}

/// `null` if there is no such section.
pub fn keys_of(sections: &Sections, name: &str) -> Value {
    sections.get(name).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// Whether a `webhook` section with these keys has nothing to verify with. In a file, it leaves that to `connect`.
pub fn names_no_secret(webhook: &Value) -> bool {
    webhook["secrets"].is_null() && webhook["public_keys"].is_null()
}

/// Checks a section as the function that reads it would, except that a `webhook` section may lack its secret. Many
/// providers issue that only once they have the stack's URL, and until then the receiver answers 503.
pub fn check_section(name: &str, json: &str) -> Result<(), SettingsError> {
    let check = |json: &str| validate(&Section::new(name, Some(json)), paylatch_providers::ALL);
    let mut keys: Value = serde_json::from_str(json).unwrap_or_default();
    if !(name.ends_with(".webhook") && keys.is_object() && names_no_secret(&keys)) {
        return check(json);
    }
    // With a stand-in that is valid in every encoding, the other keys are still checked. It is never stored.
    keys["secrets"] = json!(["00".repeat(32)]);
    let lacks_signed_url = |error: &SettingsError| keys["url"].is_null() && error.path() == format!("{name}.url");
    check(&keys.to_string()).or_else(|error| if lacks_signed_url(&error) { Ok(()) } else { Err(error) })
}

/// The accounts that have a label, as the section `accounts` lists them.
pub fn accounts(json: Option<&str>) -> Result<Accounts> {
    Ok(Accounts::parse(&Section::new(Accounts::SECTION, json))?)
}

/// Another shop than the file's own.
#[derive(Clone, Copy)]
pub struct Forward<'a> {
    /// It takes the place of `effects.url`, whose variable then need not be set.
    pub url: &'a str,
    /// For a file that has no `effects.secrets`, since its stack delivers to a bus or a queue.
    pub secret: &'a str,
}

impl SettingsFile {
    pub fn read(path: &Path, forward: Option<Forward<'_>>) -> Result<Self> {
        let text = read_text(path)
            .with_context(|| format!("could not read {}: `paylatch init` writes one", path.display()))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        Self::parse(&text, folder, forward, &|name| std::env::var(name).ok())
            .with_context(|| path.display().to_string())
    }

    /// For `dev`, which has its own answers to what a stack's file must not leave open.
    pub fn check_for_dev(&self) -> Result<()> {
        let problems = [self.problems(), keys::mistakes(&self.sections)].concat();
        ensure!(problems.is_empty(), "{}", problems.join("; "));
        Ok(())
    }

    fn problems(&self) -> Vec<String> {
        let problems = self.sections.iter().filter_map(|(name, json)| self.check(name, json).err());
        let mut problems: Vec<_> = problems.map(|problem| format!("{problem:#}")).collect();
        // Both of an account's sections have its description, and so the same fault.
        problems.dedup();
        problems
    }

    fn check(&self, name: &str, json: &str) -> Result<()> {
        let description = name.split_once('.').and_then(|(account, _)| self.descriptions.get(account));
        if let Err(error) = check_section(name, json) {
            return Err(description.map_or_else(|| error.clone().into(), |file| file.explain(&error)));
        }
        let bytes_max = if description.is_some() { DESCRIBED_SECTION_BYTES_MAX } else { SECTION_BYTES_MAX };
        ensure!(json.len() <= bytes_max, "section {name} is over SSM's {bytes_max} bytes: it has {}", json.len());
        Ok(())
    }

    fn parse(
        text: &str,
        folder: &Path,
        forward: Option<Forward<'_>>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let mut file = Self::default();
        let mut tables = Map::new();
        let mut labelled = BTreeSet::new();
        for (name, value) in parse_toml(text)? {
            match value {
                Value::Object(parts) if Profile::of(&name).is_some() => {
                    labelled.extend(name.contains('-').then(|| name.clone()));
                    tables.extend(file.sections_of(&name, parts, folder)?);
                }
                _ if name == Accounts::SECTION => {
                    bail!("remove [accounts]: it is made from the accounts' own sections")
                }
                _ if name == "custom" => bail!("an account of custom is named {}", Account::FORM),
                whole => drop(tables.insert(name, whole)),
            }
        }
        if let Some((Value::Object(effects), forward)) = tables.get_mut("effects").zip(forward) {
            effects.insert("url".to_owned(), forward.url.into());
            effects.entry("secrets").or_insert_with(|| json!([forward.secret]));
        }
        let mut unset = Vec::new();
        for (name, mut value) in tables {
            ensure!(value.is_object(), "{name} is a key outside any section");
            substitute(&mut value, &name, variable, &mut unset);
            file.add_description(&name, &mut value);
            file.sections.insert(name, value.to_string());
        }
        ensure!(unset.is_empty(), "{}", unset.join("; "));
        if !labelled.is_empty() {
            file.sections.insert(Accounts::SECTION.to_owned(), json!({ "names": labelled }).to_string());
        }
        Ok(file)
    }

    fn sections_of(
        &mut self,
        account: &str,
        mut parts: Map<String, Value>,
        folder: &Path,
    ) -> Result<Map<String, Value>> {
        if let Some(path) = parts.remove("description") {
            let path = path.as_str().with_context(|| format!("{account}.description must be the path of a file"))?;
            self.descriptions.insert(account.to_owned(), DescriptionFile::read(&folder.join(path))?);
            for part in ["webhook", "reconcile"] {
                parts.entry(part).or_insert_with(|| json!({}));
            }
        }
        Ok(parts.into_iter().map(|(part, value)| (format!("{account}.{part}"), value)).collect())
    }

    /// It comes after the variables are filled in, so a description that someone else wrote can read none of them.
    fn add_description(&self, name: &str, section: &mut Value) {
        let Some((account, part)) = name.split_once('.') else { return };
        if let Some(file) = self.descriptions.get(account) {
            section["description"] = if part == "webhook" { file.for_receiver() } else { file.whole() };
        }
    }
}

fn parse_toml(text: &str) -> Result<Map<String, Value>> {
    // The parser's own report prints the line, secret and all.
    let root: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        anyhow!("line {} is not TOML: {}", line_at(text, error.span().map_or(0, |span| span.start)), error.message())
    })?;
    root.into_iter().map(|(key, value)| Ok((key, to_json(value)?))).collect()
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

/// JSON has no times, so one that is written without quotes becomes its text.
fn to_json(value: toml::Value) -> Result<Value> {
    Ok(match value {
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Table(keys) => keys.into_iter().map(|(key, it)| Ok((key, to_json(it)?))).collect::<Result<_>>()?,
        other => serde_json::to_value(other)?,
    })
}

/// Replaces each `"env:NAME"` with that environment variable, and notes those that are not set.
fn substitute(value: &mut Value, path: &str, variable: &dyn Fn(&str) -> Option<String>, unset: &mut Vec<String>) {
    match value {
        Value::Object(keys) => {
            keys.iter_mut().for_each(|(key, it)| substitute(it, &format!("{path}.{key}"), variable, unset));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| substitute(item, path, variable, unset)),
        Value::String(text) => {
            let Some(name) = text.strip_prefix(VARIABLE_PREFIX) else { return };
            match variable(name).filter(|found| !found.trim().is_empty()) {
                Some(found) => *text = found,
                None => unset.push(format!("setting {path} names the environment variable {name}, which is not set")),
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_key(text: &str) -> Result<Sections> {
        let variable = |name: &str| (name == "KEY").then(|| "from the environment".to_owned());
        Ok(SettingsFile::parse(text, Path::new(""), None, &variable)?.sections)
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let clean = "[inyo.webhook]\nsecrets = [\"env:KEY\", \"b\"]\n\n[orders]\nrequired = true\n";
        let sections = with_key(clean).unwrap();
        assert_eq!(sections["inyo.webhook"], r#"{"secrets":["from the environment","b"]}"#);
        assert_eq!(sections["orders"], r#"{"required":true}"#);
        assert_eq!(with_key(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))).unwrap(), sections);
    }

    #[test]
    fn errors_name_the_place_and_not_the_value() {
        let error = with_key("[api]\n\ntokens = [\"marker-secret]\n").unwrap_err().to_string();
        assert!(error.starts_with("line 3 ") && !error.contains("marker"), "{error}");
        let error = with_key("[api]\ntokens = [\"env:OTHER\"]").unwrap_err().to_string();
        assert_eq!(error, "setting api.tokens names the environment variable OTHER, which is not set");
    }

    #[test]
    fn every_unset_variable_is_named_at_once() {
        let error = with_key("[api]\ntokens = [\"env:A\"]\n[effects]\nurl = \"env:B\"").unwrap_err().to_string();
        assert!(error.contains("variable A,") && error.contains("variable B,"), "{error}");
    }
}
