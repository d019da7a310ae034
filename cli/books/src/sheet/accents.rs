//! Unicode has two spellings of `ç`: one character, or a `c` and its accent. Some programs change one into the other.

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use paylatch_core::Reference;

/// The other references that look the same as this one.
pub(crate) fn other_spellings(reference: &Reference) -> Vec<Reference> {
    let text = reference.as_str();
    let composed = ComposingNormalizerBorrowed::new_nfc().normalize(text);
    let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(text);
    [composed, decomposed].iter().filter(|other| **other != text).filter_map(|other| other.parse().ok()).collect()
}

/// Keyboards and browsers write the composed form, so that is how an order is likely to be named.
pub(super) fn are_composed(text: &str) -> bool {
    ComposingNormalizerBorrowed::new_nfc().normalize(text) == text
}
