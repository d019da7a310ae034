//! Captures or refunds, kept by id. Totals are summed afresh, so repeats and the order of arrival make no difference.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::digest::tag;
use crate::model::is_default;
use crate::model::observation::Direction;
use crate::{Amount, Observation, Operation};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Operations(BTreeMap<String, Outcome>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Outcome {
    amount: Amount,
    #[serde(rename = "failed", default, skip_serializing_if = "is_default")]
    has_failed: bool,
}

impl Operations {
    pub(super) fn of(seen: &Observation, direction: Direction) -> Self {
        Self::listed(seen.operation.iter().filter(|operation| operation.direction == direction))
    }

    pub(super) fn listed<'a>(operations: impl IntoIterator<Item = &'a Operation>) -> Self {
        let outcome = |it: &Operation| (tag(&it.id), Outcome { amount: it.amount, has_failed: it.has_failed });
        Self(operations.into_iter().map(outcome).collect())
    }

    /// One entry that stands for all that happened before the payment was imported.
    pub(super) fn imported(amount: Amount) -> Self {
        Self([("imported".to_owned(), Outcome { amount, has_failed: false })].into())
    }

    /// The news of a failure may overtake the operation itself, so a failure is never forgotten.
    pub(super) fn join(&mut self, other: &Self) {
        for (id, outcome) in &other.0 {
            let known = self.0.entry(id.clone()).or_insert(*outcome);
            known.has_failed |= outcome.has_failed;
        }
    }

    /// Forgets as few successful ones as it can, so that the rest add up to no more than `total`.
    pub(super) fn keep_within(&mut self, total: Amount) {
        while self.succeeded() > total {
            let excess = self.succeeded().saturating_sub(total);
            let successful = self.0.iter().filter(|(_, outcome)| !outcome.has_failed);
            let largest_to_fit = successful.max_by_key(|(_, outcome)| (outcome.amount <= excess, outcome.amount));
            let Some(id) = largest_to_fit.map(|(id, _)| id.clone()) else { return };
            self.0.remove(&id);
        }
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn have_all_failed(&self) -> bool {
        self.0.values().all(|outcome| outcome.has_failed)
    }

    pub(super) fn succeeded(&self) -> Amount {
        self.0.values().filter(|outcome| !outcome.has_failed).map(|outcome| outcome.amount).sum()
    }

    pub(super) fn failed(&self) -> Amount {
        self.0.values().filter(|outcome| outcome.has_failed).map(|outcome| outcome.amount).sum()
    }
}
