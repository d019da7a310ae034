//! A JSON object written straight to bytes.
//!
//! `serde_json::Value` would sort the keys and turn `95.00` into a float.

use serde::Serialize;

/// An object that is still open: its closing brace comes with [`Json::into_bytes`].
pub(crate) struct Json(Vec<u8>);

impl Json {
    pub(crate) fn new() -> Json {
        let mut bytes = Vec::with_capacity(512);
        bytes.push(b'{');
        Json(bytes)
    }

    /// A string, an integer or a boolean, or null for `None`.
    pub(crate) fn with(self, key: &'static str, value: impl Serialize) -> Json {
        let mut json = self.raw(key, b"");
        // Writing such a value to memory cannot fail.
        let _ = serde_json::to_writer(&mut json.0, &value);
        json
    }

    /// As [`Json::with`], but `None` leaves the key out.
    pub(crate) fn optional(self, key: &'static str, value: Option<impl Serialize>) -> Json {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// A number in major units.
    pub(crate) fn amount(self, key: &'static str, cents: u64) -> Json {
        self.raw(key, decimal(cents).as_bytes())
    }

    /// The same, for one that may be negative.
    pub(crate) fn signed_amount(self, key: &'static str, cents: i64) -> Json {
        self.raw(key, signed_decimal(cents).as_bytes())
    }

    /// A nested object, or null for `None`.
    pub(crate) fn object(self, key: &'static str, value: impl Into<Option<Json>>) -> Json {
        match value.into() {
            Some(object) => self.raw(key, &object.into_bytes()),
            None => self.raw(key, b"null"),
        }
    }

    pub(crate) fn list(self, key: &'static str, items: impl IntoIterator<Item = Json>) -> Json {
        let items: Vec<Vec<u8>> = items.into_iter().map(Json::into_bytes).collect();
        let mut json = self.raw(key, b"[");
        json.0.extend(items.join(&b','));
        json.0.push(b']');
        json
    }

    /// A whole list on one page, as Stripe gives it.
    pub(crate) fn page(items: impl IntoIterator<Item = Json>) -> Json {
        Json::new().with("object", "list").list("data", items).with("has_more", false)
    }

    pub(crate) fn into_bytes(mut self) -> Vec<u8> {
        self.0.push(b'}');
        self.0
    }

    fn raw(mut self, key: &'static str, value: &[u8]) -> Json {
        if self.0.len() > 1 {
            self.0.push(b',');
        }
        self.0.push(b'"');
        self.0.extend_from_slice(key.as_bytes());
        self.0.extend_from_slice(b"\":");
        self.0.extend_from_slice(value);
        self
    }
}

/// Major units, always with two decimals.
pub(crate) fn decimal(cents: u64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

pub(crate) fn signed_decimal(cents: i64) -> String {
    format!("{}{}", if cents < 0 { "-" } else { "" }, decimal(cents.unsigned_abs()))
}
