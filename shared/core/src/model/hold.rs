//! Why a payment waits for a person.

use serde::{Deserialize, Serialize};

use super::digest::digest;
use super::is_default;
use super::names::clipped;
use crate::{HoldReason, Kind};

const DETAIL_CHARS_MAX: usize = 400;
const VALUE_CHARS_MAX: usize = 100;
const DIFFERENCES_MAX: usize = 6;

/// A reason to wait for an operator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hold {
    /// Names this hold and no later one, so that an action on it is safe to repeat.
    #[serde(default)]
    pub id: String,
    /// Its stable code.
    pub reason: HoldReason,
    /// The particulars, for a person.
    pub detail: String,
    /// The values that disagree, if that is the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
}

/// Two sources that give one field different values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    /// What they disagree on.
    pub field: String,
    /// Who set the expectation, such as `webhook` or `order`.
    pub expected_by: String,
    /// Their value.
    pub expected: String,
    /// Who contradicts it, such as `lookup`.
    pub found_by: String,
    /// Their value.
    pub found: String,
}

impl Difference {
    /// Each side is a source and its value.
    pub(crate) fn new(field: &str, expected: (&str, &str), found: (&str, &str)) -> Self {
        Self {
            field: field.to_owned(),
            expected_by: expected.0.to_owned(),
            expected: clipped(expected.1, VALUE_CHARS_MAX),
            found_by: found.0.to_owned(),
            found: clipped(found.1, VALUE_CHARS_MAX),
        }
    }
}

/// Something that speaks against a payment. It is a hold for as long as no operator has ruled on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Objection {
    pub(crate) reason: HoldReason,
    pub(crate) detail: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) differences: Vec<Difference>,
    /// The other payment, or the record, that it is about. A ruling on one subject does not cover another.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) subject: Option<String>,
}

impl Objection {
    pub(crate) fn new(reason: HoldReason, detail: &str) -> Self {
        Self { reason, detail: clipped(detail, DETAIL_CHARS_MAX), differences: Vec::new(), subject: None }
    }

    pub(crate) fn about(self, subject: &impl ToString) -> Self {
        Self { subject: Some(subject.to_string()), ..self }
    }

    /// An objection over these differences, if there are any.
    pub(crate) fn over(reason: HoldReason, mut differences: Vec<Difference>) -> Option<Self> {
        differences.truncate(DIFFERENCES_MAX);
        let describe = |Difference { field, expected_by, expected, found_by, found }: &Difference| {
            format!("{field}: the {expected_by} has {expected}, the {found_by} has {found}")
        };
        let detail = differences.iter().map(describe).collect::<Vec<_>>().join("; ");
        (!differences.is_empty()).then(|| Self { differences, ..Self::new(reason, &detail) })
    }

    /// An operator's ruling covers the differences that they saw, and no others under the same reason.
    pub(crate) fn fingerprints(&self) -> Vec<String> {
        let reason = self.reason.code();
        if self.differences.is_empty() {
            return vec![digest(&[reason], 8)];
        }
        self.differences.iter().map(|it| digest(&[reason, &it.field, &it.expected, &it.found], 8)).collect()
    }

    pub(crate) fn into_hold(self, id: String) -> Hold {
        Hold { id, reason: self.reason, detail: self.detail, differences: self.differences }
    }
}

impl HoldReason {
    /// Whether an operator can accept the payment despite it. The other holds have nothing to accept.
    pub fn can_be_released(self) -> bool {
        !matches!(self, Self::Refused | Self::Unreadable | Self::NotFollowed)
    }

    /// What tells one `payment.held` from another, in its id.
    pub(crate) fn recurs_by(self, kind: Kind) -> String {
        format!("{kind} {self}")
    }

    pub(crate) fn is_about_the_order(self) -> bool {
        matches!(self, Self::OrderAlreadyPaid | Self::OrderMismatch | Self::OrderMissing)
    }

    /// Whether it withholds only a webhook's own claim, and not what a lookup shows.
    pub(crate) fn is_about_a_claim(self) -> bool {
        matches!(self, Self::NotConfigured | Self::Unconfirmed | Self::Unreadable | Self::NotFollowed)
    }
}
