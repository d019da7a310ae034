//! A provider's table of every event type and status in its specification, each followed or ignored for a reason.
//!
//! The table is the file `vocabulary.txt` in the provider's folder. A line `[event] followed`, `[event] held` for
//! money that is not followed, or `[event] no_sale` with a reason to ignore, heads the words that it applies to. Statuses stand under the name of their object.

use paylatch_core::UNKNOWN_TYPE;

const EVENT: &str = "event";

pub(crate) struct Vocabulary(pub(crate) &'static str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Handling {
    Followed,
    Held,
    Ignored(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    /// `event`, or the object whose status it is.
    pub(crate) of: &'static str,
    pub(crate) text: &'static str,
    pub(crate) handling: Handling,
}

impl Vocabulary {
    pub(crate) fn words(&self) -> impl Iterator<Item = Word> {
        let sections = self.0.split("\n[").skip(1).filter_map(|section| section.split_once(']'));
        sections.flat_map(|(of, section)| {
            let (heading, body) = section.split_once('\n').unwrap_or_default();
            let handling = match heading.trim() {
                "followed" => Handling::Followed,
                "held" => Handling::Held,
                reason => Handling::Ignored(reason),
            };
            let texts = body.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
            texts.map(move |text| Word { of, text, handling })
        })
    }

    /// `None`: the table does not have it.
    pub(crate) fn event(&self, event_type: &str) -> Option<Handling> {
        self.words().find(|word| word.of == EVENT && word.text == event_type).map(|word| word.handling)
    }

    /// For an event that the provider's reader has no rule for.
    pub(crate) fn reason_to_ignore(&self, event_type: &str) -> &'static str {
        self.ignores(event_type).unwrap_or(UNKNOWN_TYPE)
    }

    pub(crate) fn ignores(&self, event_type: &str) -> Option<&'static str> {
        match self.event(event_type)? {
            Handling::Ignored(reason) => Some(reason),
            Handling::Followed | Handling::Held => None,
        }
    }
}
