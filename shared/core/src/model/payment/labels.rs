//! What describes a payment and moves no money.

use crate::model::names::clipped;
use crate::model::to_json;
use crate::{Details, Instalment, Observation, PaymentId, Reference, Twin, form};

const DETAILS_BYTES_MAX: usize = 2048;
const DETAIL_CHARS_MAX: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Labels {
    /// The order's reference, as the provider has it.
    reference: Option<Reference>,
    details: Details,
    instalment: Option<Instalment>,
    /// The reference may still come in another event.
    awaits_reference: bool,
    is_test: bool,
    /// Its account has only test money, though the provider may not say so.
    is_in_sandbox: bool,
    /// Personal details were removed, and are not to be collected again.
    is_erased: bool,
    /// The checkout whose own event has the reference.
    checkout: Option<PaymentId>,
    /// Its money is told under this other id.
    counted_as: Option<PaymentId>,
    /// It is the provider's own order, whose money may also come as a payment that nothing ties to it.
    may_have_twin: bool,
}

impl Labels {
    pub(crate) fn reference(&self) -> Option<&Reference> {
        self.reference.as_ref()
    }

    pub(crate) fn details(&self) -> &Details {
        &self.details
    }

    pub(crate) fn instalment(&self) -> Option<Instalment> {
        self.instalment
    }

    pub(crate) fn awaits_reference(&self) -> bool {
        self.awaits_reference
    }

    pub(crate) fn is_test(&self) -> bool {
        self.is_test
    }

    pub(crate) fn is_erased(&self) -> bool {
        self.is_erased
    }

    pub(crate) fn checkout(&self) -> Option<&PaymentId> {
        self.checkout.as_ref()
    }

    pub(crate) fn counted_as(&self) -> Option<&PaymentId> {
        self.counted_as.as_ref()
    }

    pub(crate) fn may_have_twin(&self) -> bool {
        self.may_have_twin
    }

    pub(crate) fn is_live(&self) -> bool {
        !self.is_test && !self.is_in_sandbox
    }

    pub(crate) fn set_in_sandbox(&mut self, is_in_sandbox: bool) {
        self.is_in_sandbox = is_in_sandbox;
    }

    pub(crate) fn count_as(&mut self, teller: Option<PaymentId>) {
        self.counted_as = teller;
    }

    /// One part of a purchase fulfils it and the others are shares, just as with instalments.
    pub(crate) fn set_instalment(&mut self, place: Instalment) {
        self.instalment = Some(place);
    }

    pub(crate) fn inherit_reference(&mut self, reference: &Reference) {
        self.reference.get_or_insert_with(|| reference.clone());
        self.awaits_reference = false;
    }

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

    pub(crate) fn erase(&mut self) {
        self.details.clear();
        self.is_erased = true;
    }

    pub(super) fn load(form: &form::Payment) -> Self {
        Self {
            reference: form.labels.reference.clone(),
            details: form.labels.details.clone(),
            instalment: form.labels.instalment,
            awaits_reference: form.labels.awaits_reference,
            is_test: form.labels.test_mode,
            is_in_sandbox: form.labels.sandbox,
            is_erased: form.labels.erased,
            checkout: form.labels.checkout.clone(),
            counted_as: form.labels.counted_as.clone(),
            may_have_twin: form.labels.may_have_twin,
        }
    }

    pub(super) fn store(&self, form: &mut form::Payment) {
        form.labels = form::Labels {
            reference: self.reference.clone(),
            details: self.details.clone(),
            instalment: self.instalment,
            awaits_reference: self.awaits_reference,
            test_mode: self.is_test,
            sandbox: self.is_in_sandbox,
            erased: self.is_erased,
            checkout: self.checkout.clone(),
            counted_as: self.counted_as.clone(),
            may_have_twin: self.may_have_twin,
        };
    }
}
