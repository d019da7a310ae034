//! Settings, which come as named sections of JSON and can change while a function is warm.

mod console;
mod destination;
mod section;
mod sections;
mod took_over;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

#[doc(hidden)]
pub use console::{ConsoleRole, ConsoleSettings};
#[doc(hidden)]
pub use destination::EffectsSettings;
pub(crate) use destination::{Also, Topic};
pub use section::{Section, SettingsError, secure_url};
#[doc(hidden)]
pub use sections::{Accounts, ApiSettings, Role};
pub(crate) use sections::{OrderSettings, Timing, WebhookSettings};
#[doc(hidden)]
pub use took_over::TookOver;

use crate::ports::Sections;
use crate::{Account, Error, Provider, provider_of};

type Parsed = (Option<Arc<str>>, Arc<dyn Any + Send + Sync>);

/// Parses a section once for each text that it has, so that what it builds, such as a cached token, lives on.
pub(crate) struct Settings {
    source: Arc<dyn Sections>,
    parsed: Mutex<HashMap<(String, TypeId), Parsed>>,
}

impl Settings {
    pub(crate) fn new(source: Arc<dyn Sections>) -> Self {
        Self { source, parsed: Mutex::default() }
    }

    pub(crate) async fn get<T: Any + Send + Sync>(
        &self,
        name: &str,
        parse: impl FnOnce(&Section) -> Result<T, SettingsError> + Send,
    ) -> Result<Arc<T>, Error> {
        let json = self.source.section(name).await?;
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        let place = (name.to_owned(), TypeId::of::<T>());
        let known = parsed.get(&place).filter(|(text, _)| *text == json);
        if let Some(value) = known.and_then(|(_, value)| value.clone().downcast().ok()) {
            return Ok(value);
        }
        let value = Arc::new(parse(&Section::new(name, json.as_deref()))?);
        parsed.insert(place, (json, value.clone()));
        Ok(value)
    }
}

/// The name of every section. `accounts` comes last: written in this order, it never lists one that has no settings.
pub fn section_names(providers: &[&dyn Provider], accounts: &Accounts) -> Vec<String> {
    let of_account = |name: String| [format!("{name}.webhook"), format!("{name}.reconcile")];
    let common = ["effects", "api", "orders", "timing", ConsoleSettings::SECTION, Accounts::SECTION].map(String::from);
    accounts.of(providers).into_iter().flat_map(of_account).chain(common).collect()
}

/// Checks a section as the function that reads it would.
pub fn validate(section: &Section, providers: &[&dyn Provider]) -> Result<(), SettingsError> {
    let (head, part) = section.name().split_once('.').unwrap_or((section.name(), ""));
    match (head, part, provider_of(head, providers)) {
        ("effects", "", _) => EffectsSettings::parse(section).map(drop),
        ("api", "", _) => ApiSettings::parse(section).map(drop),
        ("orders", "", _) => OrderSettings::parse(section).map(drop),
        ("timing", "", _) => Timing::parse(section).map(drop),
        (ConsoleSettings::SECTION, "", _) => ConsoleSettings::parse(section).map(drop),
        (Accounts::SECTION, "", _) => Accounts::parse(section).map(drop),
        (_, "webhook", Some(provider)) => WebhookSettings::parse(section, provider).map(drop),
        (_, "reconcile", Some(provider)) => provider.configure(section).map(drop),
        _ => {
            let known = section_names(providers, &Accounts::default()).join(", ");
            Err(section
                .error("", format!("is not one of the sections: {known}. A further account is {}", Account::FORM)))
        }
    }
}
