//! What stands in a payment's way, what operators have said of it, and which of it the shop has been told.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::hold::Objection;
use crate::{HoldReason, form};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Holds {
    /// Those that wait for an operator, the gravest first.
    open: Vec<Objection>,
    /// The outcome of the last comparison of webhooks, lookup and settings. It stands until there is another.
    mismatch: Option<Objection>,
    /// By fingerprint.
    rulings: BTreeMap<String, Ruling>,
    /// Those that an operator released. They are ruled on after the next lookup.
    releasing: Vec<Objection>,
    told: BTreeSet<HoldReason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    /// Go ahead despite it.
    Released,
    /// Go on withholding, with no alarm.
    Dismissed,
}

impl Holds {
    pub(crate) fn open(&self) -> &[Objection] {
        &self.open
    }

    pub(crate) fn is_open_for(&self, reason: HoldReason) -> bool {
        self.open.iter().any(|hold| hold.reason == reason)
    }

    pub(crate) fn untold(&self) -> Vec<Objection> {
        self.open.iter().filter(|hold| !self.told.contains(&hold.reason)).cloned().collect()
    }

    pub(crate) fn mismatch(&self) -> Option<&Objection> {
        self.mismatch.as_ref()
    }

    pub(crate) fn has_mismatch(&self) -> bool {
        self.mismatch.is_some()
    }

    pub(crate) fn is_mismatch_dismissed(&self) -> bool {
        self.mismatch.as_ref().is_some_and(|mismatch| self.ruling_on(mismatch) == Some(Ruling::Dismissed))
    }

    pub(crate) fn has_dismissal(&self) -> bool {
        self.rulings.values().any(|ruling| *ruling == Ruling::Dismissed)
    }

    /// A claim that is dismissed is dropped, so this is the only trace of it.
    pub(crate) fn note_dropped_claim(&mut self) {
        self.rulings.insert("claim".to_owned(), Ruling::Dismissed);
    }

    pub(crate) fn is_releasing(&self) -> bool {
        !self.releasing.is_empty()
    }

    /// `None` unless an operator has ruled on every difference in it.
    pub(crate) fn ruling_on(&self, objection: &Objection) -> Option<Ruling> {
        let mut overall = Ruling::Released;
        for fingerprint in objection.fingerprints() {
            if *self.rulings.get(&fingerprint)? == Ruling::Dismissed {
                overall = Ruling::Dismissed;
            }
        }
        Some(overall)
    }

    pub(crate) fn is_released(&self, objection: &Objection) -> bool {
        self.ruling_on(objection) == Some(Ruling::Released)
    }

    pub(crate) fn record_comparison(&mut self, mismatch: Option<Objection>) {
        self.mismatch = mismatch.filter(|objection| !self.is_released(objection));
    }

    /// A hold that ends and later begins again is told again.
    pub(crate) fn replace_open(&mut self, open: Vec<Objection>) {
        self.told.retain(|reason| open.iter().any(|hold| hold.reason == *reason));
        self.open = open;
    }

    pub(crate) fn mark_told(&mut self, reason: HoldReason) {
        self.told.insert(reason);
    }

    pub(crate) fn begin_release(&mut self, hold: Objection) {
        self.releasing = vec![hold];
    }

    /// Whether an operator has released a webhook's claim, which is then for the caller to confirm.
    pub(crate) fn take_released_claim(&mut self) -> bool {
        self.releasing.extract_if(.., |hold| hold.reason.is_about_a_claim()).count() > 0
    }

    pub(crate) fn finish_releases(&mut self) {
        for hold in std::mem::take(&mut self.releasing) {
            self.rule(&hold, Ruling::Released);
        }
    }

    /// Takes the hold off the list. Unless its cause is dropped or ruled on too, the next decision opens it again.
    pub(crate) fn close(&mut self, reason: HoldReason) {
        self.open.retain(|hold| hold.reason != reason);
        self.releasing.retain(|hold| hold.reason != reason);
        self.told.remove(&reason);
    }

    pub(crate) fn close_all(&mut self) {
        self.open.clear();
        self.releasing.clear();
    }

    pub(crate) fn rule(&mut self, objection: &Objection, ruling: Ruling) {
        for fingerprint in objection.fingerprints() {
            self.rulings.insert(fingerprint, ruling);
        }
    }

    pub(crate) fn forget_release(&mut self, objection: &Objection) {
        let fingerprints = objection.fingerprints();
        self.releasing.retain(|hold| hold.reason != objection.reason);
        self.rulings.retain(|fingerprint, ruling| *ruling == Ruling::Dismissed || !fingerprints.contains(fingerprint));
    }

    pub(crate) fn forget_dismissals(&mut self) {
        self.rulings.retain(|_, ruling| *ruling == Ruling::Released);
    }

    pub(crate) fn forget_rulings(&mut self) {
        self.rulings.clear();
        self.releasing.clear();
    }

    pub(super) fn load(form: &form::Payment) -> Self {
        let ruling = |stored: &form::Ruling| match stored {
            form::Ruling::Released => Ruling::Released,
            form::Ruling::Dismissed => Ruling::Dismissed,
        };
        Self {
            open: form.review.holds.iter().map(Objection::from_form).collect(),
            mismatch: form.review.mismatch.as_ref().map(Objection::from_form),
            rulings: form.review.rulings.iter().map(|(fingerprint, it)| (fingerprint.clone(), ruling(it))).collect(),
            releasing: form.review.releasing.iter().map(Objection::from_form).collect(),
            told: form.told.holds.clone(),
        }
    }

    pub(super) fn store(&self, form: &mut form::Payment) {
        let stored = |ruling: &Ruling| match ruling {
            Ruling::Released => form::Ruling::Released,
            Ruling::Dismissed => form::Ruling::Dismissed,
        };
        form.review.holds = self.open.iter().map(Objection::to_form).collect();
        form.review.mismatch = self.mismatch.as_ref().map(Objection::to_form);
        form.review.rulings = self.rulings.iter().map(|(fingerprint, it)| (fingerprint.clone(), stored(it))).collect();
        form.review.releasing = self.releasing.iter().map(Objection::to_form).collect();
        form.told.holds = self.told.clone();
    }
}
