//! Short stable names for lists of texts.

use sha2::{Digest, Sha256};

use crate::Reference;

/// The first `bytes` of a SHA-256 in hex. Each part is prefixed by its length, so no two lists share an input.
pub(crate) fn digest<P: AsRef<[u8]>>(parts: &[P], bytes: usize) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_be_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..bytes])
}

/// Stands for an outside id of any length, among the few that one payment has.
pub(crate) fn tag(id: &str) -> String {
    if id.is_empty() { String::new() } else { digest(&[id], 8) }
}

/// Stands for an order's reference, or for the lack of one.
pub(crate) fn reference_tag(reference: Option<&Reference>) -> String {
    tag(reference.map(Reference::as_str).unwrap_or_default())
}
