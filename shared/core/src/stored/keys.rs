//! Where each record is. Outside text is percent-encoded, so it can neither forge a separator nor upset a service.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::model::digest::digest;
use crate::ports::Key;
use crate::{Kind, PaymentKey, Reference};

pub(crate) const PAYMENTS: &str = "p#";
pub(crate) const NOTIFICATIONS: &str = "n#";
const MARKERS: &str = "ix#";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const ENCODED_BYTES_MAX: usize = 200;

/// The partition of a payment, its notifications and its older effects.
pub(crate) fn partition(payment: &PaymentKey) -> String {
    format!("pay#{}#{}", encoded(&payment.provider), encoded(payment.payment_id.as_str()))
}

/// The account of such a partition. No account's name has anything to encode.
pub(crate) fn account_in(partition: &str) -> Option<&str> {
    partition.strip_prefix("pay#")?.split_once('#').map(|(account, _)| account)
}

pub(crate) fn payment(payment: &PaymentKey, kind: Kind) -> Key {
    Key::new(partition(payment), format!("{PAYMENTS}{kind}"))
}

/// Beside the notifications about it, under the provider's id for it.
pub(crate) fn parent(parent: &PaymentKey) -> Key {
    Key::new(partition(parent), "parent")
}

pub(crate) fn notification(payment: &PaymentKey, digest: &str) -> Key {
    Key::new(partition(payment), format!("{NOTIFICATIONS}{digest}"))
}

pub(crate) fn archive_prefix(kind: Kind) -> String {
    format!("fx#{kind}#")
}

pub(crate) fn archived(payment: &PaymentKey, kind: Kind, sequence: u32) -> Key {
    Key::new(partition(payment), format!("{}{sequence:010}", archive_prefix(kind)))
}

/// Beside its payment, so that markers are spread over the table as payments are.
pub(crate) fn marker(payment: &PaymentKey, kind: Kind, label: &str) -> Key {
    Key::new(partition(payment), format!("{MARKERS}{kind}#{label}"))
}

/// The payment that a marker leads to. Any other item leads to itself.
pub(crate) fn behind(key: &Key) -> Key {
    match key.sk.strip_prefix(MARKERS).and_then(|rest| rest.split_once('#')) {
        Some((kind, _)) => Key::new(&key.pk, format!("{PAYMENTS}{kind}")),
        None => key.clone(),
    }
}

pub(crate) fn is_of_account(key: &Key, account: &str) -> bool {
    account_in(&key.pk) == Some(account)
}

pub(crate) fn order(reference: &Reference) -> Key {
    Key::new(format!("ord#{}", encoded(reference.as_str())), "o")
}

/// It holds a hash, since the id is itself what was to be forgotten.
pub(crate) fn erased(account: &str, customer: &str) -> Key {
    Key::new(format!("erased#{}", digest(&[account, customer], 16)), "e")
}

pub(crate) fn memo(name: &str) -> Key {
    Key::new(format!("memo#{}", digest(&[name], 32)), "m")
}

pub(crate) fn announced() -> Key {
    Key::new("sweeper", "announced")
}

pub(crate) fn health(service: &str) -> Key {
    Key::new(format!("health#{}", encoded(service)), "h")
}

pub(crate) fn catch_up(provider: &str) -> Key {
    Key::new(format!("catch-up#{}", encoded(provider)), "c")
}

pub(crate) fn migration() -> Key {
    Key::new("upgrade", "indexes")
}

pub(crate) fn spread() -> Key {
    Key::new("indexes", "spread")
}

pub(crate) fn heartbeat() -> Key {
    Key::new("sweeper", "heartbeat")
}

/// A long text is replaced by its hash, behind a `~` that no encoded text has.
fn encoded(text: &str) -> String {
    let encoded = utf8_percent_encode(text, ESCAPED).to_string();
    if encoded.len() <= ENCODED_BYTES_MAX { encoded } else { format!("~{}", digest(&[text], 32)) }
}
