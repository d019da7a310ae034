//! The story of a payment or an order, for the person who is asked what happened. Nothing is decided from it.

use serde::{Deserialize, Serialize};

use super::names::clipped;
use crate::{Step, Timestamp};

const ENTRIES_MAX: usize = 60;
/// How it began is always kept.
const FIRST_ENTRIES_KEPT: usize = 6;
const TEXT_CHARS_MAX: usize = 300;

/// For each line: the last time, the step, its text, and how many times in a row it happened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Timeline(pub(crate) Vec<(Timestamp, Step, String, u32)>);

impl Timeline {
    pub(crate) fn add(&mut self, at: Timestamp, step: Step, text: &str) {
        let text = clipped(text, TEXT_CHARS_MAX);
        if let Some((last_at, .., times)) = self.0.last_mut().filter(|last| last.1 == step && last.2 == text) {
            (*last_at, *times) = (at, times.saturating_add(1));
            return;
        }
        if self.0.len() >= ENTRIES_MAX {
            // What operators did is an audit trail, so it goes last.
            let routine = self.0.iter().skip(FIRST_ENTRIES_KEPT).position(|(_, step, ..)| *step != Step::Operator);
            self.0.remove(FIRST_ENTRIES_KEPT + routine.unwrap_or(0));
        }
        self.0.push((at, step, text, 1));
    }
}
