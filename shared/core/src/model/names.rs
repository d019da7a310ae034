//! Names that come from outside, each checked once where it enters.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Leaves room in one item for every effect that a payment keeps, each with its reference.
const NAME_BYTES_MAX: usize = 4096;

/// Why a text cannot be a [`PaymentId`], a [`Reference`] or a [`Currency`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadName {
    /// It is empty.
    #[error("is empty")]
    Empty,
    /// It is past the limit.
    #[error("is longer than 4096 bytes")]
    TooLong,
    /// It is no currency's code.
    #[error("is not a currency code: use 2 to 16 letters or digits, like BRL or USDT")]
    NotCurrency,
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            /// Its text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadName;

            fn try_from(text: String) -> Result<Self, BadName> {
                $check(text).map(Self)
            }
        }

        impl FromStr for $name {
            type Err = BadName;

            fn from_str(text: &str) -> Result<Self, BadName> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

name!(
    /// The id that a provider's lookup takes. Any text of up to 4096 bytes, kept exactly.
    PaymentId,
    bounded
);
name!(
    /// The merchant's name for an order. Any text of up to 4096 bytes, kept exactly.
    Reference,
    bounded
);
name!(
    /// A currency's or a token's code, in upper case.
    Currency,
    code
);

impl Currency {
    /// Its decimals in ISO 4217, if it is there.
    pub fn iso_decimals(&self) -> Option<u32> {
        iso_currency::Currency::from_code(&self.0)?.exponent().map(u32::from)
    }
}

fn bounded(text: String) -> Result<String, BadName> {
    match stored_bytes(&text) {
        0 => Err(BadName::Empty),
        1..=NAME_BYTES_MAX => Ok(text),
        _ => Err(BadName::TooLong),
    }
}

fn code(text: String) -> Result<String, BadName> {
    let well_formed = (2..=16).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-'));
    if well_formed { Ok(text.to_ascii_uppercase()) } else { Err(BadName::NotCurrency) }
}

/// The size of a text inside a JSON string, where a control character takes up to six bytes.
fn stored_bytes(text: &str) -> usize {
    serde_json::Value::from(text).to_string().len() - 2
}

/// The first `chars_max` characters, with a mark if there were more.
pub(crate) fn clipped(text: &str, chars_max: usize) -> String {
    match text.char_indices().nth(chars_max) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Names a payment: its provider, and its id there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PaymentKey {
    /// The provider's name, as in its webhook's path.
    pub provider: String,
    /// The id that the provider's lookup takes.
    pub payment_id: PaymentId,
}

impl PaymentKey {
    /// The payment `payment_id` at `provider`.
    pub fn new(provider: impl Into<String>, payment_id: PaymentId) -> Self {
        Self { provider: provider.into(), payment_id }
    }
}

impl fmt::Display for PaymentKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.provider, clipped(self.payment_id.as_str(), 100))
    }
}

impl PaymentId {
    /// The id under which a notification that names no payment is filed, shown and acted on.
    pub(crate) fn standing_in_for(digest: &str) -> Self {
        Self(format!("notification-{digest}"))
    }
}
