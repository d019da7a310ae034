//! The `console` section.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::{Section, SettingsError, secure_url};

const SESSION_SECONDS: u64 = 8 * 3600;
const SESSION_SECONDS_MAX: u64 = 24 * 3600;

/// Where people sign in to the team's console, and who is let in.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConsoleSettings {
    /// The OpenID Connect provider, exactly as its tokens name it.
    pub issuer: String,
    /// The console's id there.
    pub client_id: String,
    client_secret: SecretString,
    /// Asked for besides `openid` and `email`.
    #[serde(default)]
    pub scopes: Vec<String>,
    #[serde(default)]
    readers: Vec<String>,
    #[serde(default)]
    operators: Vec<String>,
    #[serde(default)]
    reader_groups: Vec<String>,
    #[serde(default)]
    operator_groups: Vec<String>,
    groups_claim: Option<String>,
    session_seconds: Option<u64>,
}

/// What a person may do in the team's console.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConsoleRole {
    /// See everything but the webhooks' bodies.
    Reader,
    /// See those too, and act on payments.
    Operator,
}

impl ConsoleSettings {
    /// The section's name.
    pub const SECTION: &'static str = "console";

    pub(crate) fn parse(section: &Section) -> Result<Self, SettingsError> {
        let settings: Self = section.parse()?;
        secure_url(&settings.issuer).map_err(|problem| section.error("issuer", problem))?;
        if settings.issuer.contains("/.well-known/") {
            return Err(section.error("issuer", "must end before /.well-known/"));
        }
        let words = [
            ("issuer", settings.issuer.as_str()),
            ("client_id", settings.client_id.as_str()),
            ("client_secret", settings.client_secret()),
        ];
        if let Some((key, _)) = words.iter().find(|(_, text)| text.is_empty() || text.trim() != *text) {
            return Err(section.error(key, "is empty, or begins or ends with a space"));
        }
        for (key, addresses) in [("readers", &settings.readers), ("operators", &settings.operators)] {
            if !addresses.iter().all(|address| is_address(address)) {
                return Err(section.error(key, "must each be one whole email address. For many people, use a group"));
            }
        }
        if !(1..=SESSION_SECONDS_MAX).contains(&settings.session().as_secs()) {
            return Err(section.error("session_seconds", format!("must be from 1 to {SESSION_SECONDS_MAX}")));
        }
        Ok(settings)
    }

    /// The console's secret at the provider.
    pub fn client_secret(&self) -> &str {
        self.client_secret.expose_secret()
    }

    /// The claim that lists a person's groups.
    pub fn groups_claim(&self) -> &str {
        self.groups_claim.as_deref().unwrap_or("groups")
    }

    /// Whether any group is let in.
    pub fn names_groups(&self) -> bool {
        !self.reader_groups.is_empty() || !self.operator_groups.is_empty()
    }

    /// How long after signing in a person has to sign in again.
    pub fn session(&self) -> Duration {
        Duration::from_secs(self.session_seconds.unwrap_or(SESSION_SECONDS))
    }

    /// `email` must be one that the provider has verified. `None`: the person gets nothing.
    pub fn role(&self, email: Option<&str>, groups: &[String]) -> Option<ConsoleRole> {
        // Folding more than ASCII would let the Kelvin sign pass for a K.
        let is_among = |addresses: &[String], of_groups: &[String]| {
            email.is_some_and(|email| addresses.iter().any(|address| address.eq_ignore_ascii_case(email)))
                || of_groups.iter().any(|group| groups.contains(group))
        };
        if is_among(&self.operators, &self.operator_groups) {
            return Some(ConsoleRole::Operator);
        }
        is_among(&self.readers, &self.reader_groups).then_some(ConsoleRole::Reader)
    }
}

fn is_address(text: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && !part.contains(|c: char| c.is_whitespace() || "@*,;<>".contains(c));
    text.split_once('@').is_some_and(|(name, domain)| is_part(name) && is_part(domain))
}
