//! Checks `--parameter` against the template. CloudFormation would refuse a bad value only after the build and the
//! upload, and SAM passes over a name that it does not know: a misspelt `ExistingTable` would give the stack an empty table.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

/// Each parameter is `Name=value`.
pub(super) fn check(parameters: &[String], template: &Path) -> Result<()> {
    let text = crate::input::read_text(template).with_context(|| format!("could not read {}", template.display()))?;
    for (name, value) in parameters.iter().filter_map(|parameter| parameter.split_once('=')) {
        let declared = Declaration::find(&text, name);
        let declared = declared.with_context(|| format!("{} has no parameter {name}", template.display()))?;
        declared.check(name, value.trim_matches('"'))?;
    }
    Ok(())
}

/// The lines under a parameter's name, as the source writes them or as a bundle does.
struct Declaration<'a>(Vec<&'a str>);

impl<'a> Declaration<'a> {
    fn find(template: &'a str, name: &str) -> Option<Self> {
        let lines = template.lines().skip_while(|line| *line != "Parameters:").skip(1);
        let mut section = lines.take_while(|line| !line.starts_with(char::is_alphabetic));
        let heading = format!("  {name}:");
        section.find(|line| *line == heading)?;
        Some(Self(section.map_while(|line| line.strip_prefix("    ")).collect()))
    }

    fn value(&self, key: &str) -> Option<&'a str> {
        self.0.iter().copied().find_map(|line| line.strip_prefix(key)?.strip_prefix(": ")).map(unquoted)
    }

    fn allowed_values(&self) -> Vec<&'a str> {
        if let Some(list) = self.value("AllowedValues") {
            return list.trim_matches(['[', ']']).split(',').map(unquoted).collect();
        }
        let lines = self.0.iter().copied().skip_while(|line| *line != "AllowedValues:").skip(1);
        lines.map_while(|line| line.strip_prefix("- ")).map(unquoted).collect()
    }

    fn check(&self, name: &str, value: &str) -> Result<()> {
        let allowed = self.allowed_values();
        ensure!(allowed.is_empty() || allowed.contains(&value), "{name} must be one of: {}", allowed.join(", "));
        if let Some(least) = self.value("MinValue") {
            let least: u64 = least.parse()?;
            let is_enough = value.parse::<u64>().is_ok_and(|number| number >= least);
            ensure!(is_enough, "{name} must be a whole number of at least {least}");
        }
        if let Some(pattern) = self.value("AllowedPattern") {
            let rule = self.value("ConstraintDescription").unwrap_or("does not have the form that the template asks");
            ensure!(Regex::new(&format!("^(?:{pattern})$"))?.is_match(value), "{name} {rule}");
        }
        Ok(())
    }
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_the_same_in_the_source_and_in_a_bundle() {
        let source = "Parameters:\n  On:\n    AllowedValues: [\"true\", \"false\"]\n    Default: x\nRules:\n  Off:\n";
        let bundle = "Parameters:\n  On:\n    AllowedValues:\n    - 'true'\n    - 'false'\n    Default: x\n";
        for template in [source, bundle] {
            assert_eq!(Declaration::find(template, "On").unwrap().allowed_values(), ["true", "false"]);
            assert!(Declaration::find(template, "Off").is_none());
        }
    }
}
