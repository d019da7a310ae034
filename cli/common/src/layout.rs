//! Where a stack's parts are.

use serde::{Deserialize, Serialize};

/// What the template writes to the parameter `/paylatch/<stack>/stack`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    pub table: String,
    pub queue_url: String,
    pub dead_letter_queue_url: String,
    pub url: String,
    pub alarm_topic: String,
    pub event_bus: String,
    pub effect_queue_url: String,
    pub architecture: String,
    /// Separated by commas, with an empty place for each that is switched off.
    pub providers: String,
    /// `true` if the stack serves the team's console.
    pub console: String,
}

impl Layout {
    pub fn has_provider(&self, name: &str) -> bool {
        self.providers.split(',').any(|on| on == name)
    }

    pub fn has_console(&self) -> bool {
        self.console == "true"
    }
}
