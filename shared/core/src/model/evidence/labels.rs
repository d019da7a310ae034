//! What describes a payment and moves no money.

use serde::{Deserialize, Serialize};

use crate::model::names::clipped;
use crate::model::{is_default, to_json};
use crate::{Amount, Details, Instalment, Observation, PaymentId, Reference, Twin};

const DETAILS_BYTES_MAX: usize = 2048;
const DETAIL_CHARS_MAX: usize = 300;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Labels {
    /// The order's reference, as the provider has it.
    #[serde(rename = "ref")]
    pub(crate) reference: Option<Reference>,
    #[serde(rename = "det")]
    pub(crate) details: Details,
    /// Its place in a plan of instalments, or among the parts of a purchase.
    pub(crate) instalment: Option<Instalment>,
    /// All the parts of the purchase that it completes.
    pub(crate) purchase_total: Option<Amount>,
    /// The reference may still come in another event.
    pub(crate) awaits_reference: bool,
    pub(crate) has_reusable_reference: bool,
    #[serde(rename = "test_mode")]
    pub(crate) is_test: bool,
    /// Personal details were removed, and are not to be collected again.
    #[serde(rename = "erased")]
    pub(crate) is_erased: bool,
    /// The checkout whose own event has the reference.
    pub(crate) checkout: Option<PaymentId>,
    /// Its money is told under this other id.
    pub(crate) counted_as: Option<PaymentId>,
    /// It is the provider's own order, whose money may also come as a payment that nothing ties to it.
    pub(crate) may_have_twin: bool,
}

impl Labels {
    /// Takes what is not known yet. Even a late or a doubtful statement is good for that.
    pub(crate) fn fill_in(&mut self, seen: &Observation) {
        if self.reference.is_none() {
            self.reference = seen.reference.clone();
        }
        if self.details.is_empty() {
            self.update_details(seen);
        }
        self.instalment = seen.instalment.or(self.instalment);
        self.awaits_reference = (self.awaits_reference || seen.awaits_reference) && self.reference.is_none();
        self.has_reusable_reference |= seen.has_reusable_reference;
        self.is_test |= seen.test_mode;
        if self.checkout.is_none() {
            self.checkout = seen.checkout.as_ref().and_then(|id| id.parse().ok());
        }
        if let Some(Twin::OrderOf(payments)) = &seen.twin {
            self.may_have_twin = payments.is_empty();
        }
    }

    pub(crate) fn replace_reference(&mut self, reference: Option<&Reference>) {
        if let Some(reference) = reference {
            self.reference = Some(reference.clone());
        }
    }

    /// A `null` detail removes one that no longer applies.
    pub(crate) fn update_details(&mut self, seen: &Observation) {
        if self.is_erased {
            return;
        }
        for (name, value) in &seen.details {
            let value = value.as_str().map_or_else(|| value.clone(), |text| clipped(text, DETAIL_CHARS_MAX).into());
            self.details.remove(name);
            if !value.is_null() && to_json(&(&self.details, name, &value)).len() <= DETAILS_BYTES_MAX {
                self.details.insert(name.clone(), value);
            }
        }
    }
}
