//! The file that describes a provider. The functions get it as JSON, so only here can an error be given its line.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use paylatch_core::settings::SettingsError;
use paylatch_providers::Described;
use serde_json::{Map, Value};
use toml::de::{DeTable, DeValue};

use super::{line_at, parse_toml};
use crate::input::read_text;

#[derive(Debug)]
pub struct DescriptionFile {
    name: String,
    text: String,
    tables: Map<String, Value>,
}

impl DescriptionFile {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let text = read_text(path).with_context(|| format!("could not read the description {name}"))?;
        Self::parse(name, text)
    }

    pub fn parse(name: String, text: String) -> Result<Self> {
        let tables = parse_toml(&text).context(name.clone())?;
        Ok(Self { name, text, tables })
    }

    pub fn whole(&self) -> Value {
        self.tables.clone().into()
    }

    pub fn for_receiver(&self) -> Value {
        let mut tables = self.tables.clone();
        tables.retain(|key, _| !Described::RECONCILING_KEYS.contains(&key.as_str()));
        tables.into()
    }

    /// The error with this file's name and line, if it is about the description.
    pub fn explain(&self, error: &SettingsError) -> anyhow::Error {
        match error.path().split_once(".description").map(|(_, key)| key.trim_start_matches('.')) {
            None => error.clone().into(),
            Some("") => anyhow!("{} {}", self.name, error.problem()),
            Some(key) => {
                // That is how serde names a key that is itself the fault.
                let named = key.strip_suffix(".?").map_or(key.to_owned(), |table| format!("each key of {table}"));
                anyhow!("{}, line {}: {named} {}", self.name, self.line_of(key), error.problem())
            }
        }
    }

    /// That of the key or, if it is missing, of the nearest table around it. `key` is like `events[2].says`.
    fn line_of(&self, key: &str) -> usize {
        let Ok(root) = DeTable::parse(&self.text) else { return 1 };
        let mut value = &DeValue::Table(root.into_inner());
        let mut offset = 0;
        for step in key.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
            let inner = match (value, step.parse::<usize>()) {
                (DeValue::Array(_), Ok(place)) => value.get(place),
                // One table stands for a list of one.
                (_, Ok(_)) => continue,
                (_, Err(_)) => value.get(step),
            };
            let Some(inner) = inner else { break };
            offset = inner.span().start;
            value = inner.get_ref();
        }
        line_at(&self.text, offset)
    }
}
