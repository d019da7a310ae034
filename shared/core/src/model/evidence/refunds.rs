//! The money that went back: what webhooks claim, and what is confirmed.
//!
//! Webhooks name single refunds, and a lookup gives only a total. A lower total can mean that a refund failed, or that
//! the lookup came from a replica that lags. So the total goes down only on evidence, and once it has, the earlier
//! total is not believed at first sight.

use serde::{Deserialize, Serialize};

use super::operations::Operations;
use super::sightings::{Recency, Sightings, Trigger};
use crate::model::is_default;
use crate::model::observation::Direction;
use crate::{Amount, Observation, Refunded};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refunds {
    pub(crate) claimed: Tally,
    pub(crate) confirmed: Tally,
    /// Refunds that webhooks say have failed, by which a lookup may still lower the total.
    pub(crate) claimed_failures: Amount,
    /// The total from before a refund failed, and the lookups that have shown a total that is not believed yet.
    outdated: Option<(Amount, Sightings)>,
    unstated: Option<UnstatedRefund>,
}

/// The provider says that money went back, and nobody has said how much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct UnstatedRefund {
    /// The provider has not ruled out that it was all of the money.
    may_be_whole: bool,
    /// An operator has ended the wait for the figure.
    dismissed: bool,
}

/// A stated total, and the single refunds that are known.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    stated_total: Amount,
    pub(super) operations: Operations,
}

/// What a lookup did to the confirmed total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TotalChange {
    /// It has changed, and nothing proves that the lookup was fresh.
    Doubtful,
    /// The same, by a refund that no webhook gives a figure for.
    Unannounced,
    Other,
}

impl Refunds {
    /// The total that a lookup shows, whether or not it is to be believed.
    pub(crate) fn total_in(&self, found: &Observation) -> Amount {
        self.tally_in(found).total()
    }

    /// Whether the last lookup showed a total that is not believed yet.
    pub(crate) fn is_doubted(&self) -> bool {
        self.outdated.is_some_and(|(_, sightings)| sightings.is_doubted())
    }

    pub(crate) fn awaits_figure(&self) -> bool {
        self.unstated.is_some_and(|unstated| !unstated.dismissed)
    }

    /// Whether all of the money may have gone back, for all that is known.
    pub(crate) fn may_be_whole(&self) -> bool {
        self.unstated.is_some_and(|unstated| unstated.may_be_whole)
    }

    /// Whether webhooks have said something that a lookup may yet show, now that `refunded` is confirmed.
    pub(crate) fn is_claimed_ahead_of(&self, refunded: Amount) -> bool {
        // A total above the named refunds holds one that no webhook named, and may still lack the one just claimed.
        let is_unexplained = !self.announced().is_zero() && self.announced() != refunded;
        is_unexplained || !self.claimed_failures.is_zero() || self.claimed.stated_total > refunded
    }

    pub(crate) fn claim(&mut self, seen: &Observation) {
        self.add_claims(&Tally::of(seen));
        self.note_unstated(seen);
    }

    fn add_claims(&mut self, said: &Tally) {
        let failed_before = self.claimed.operations.failed();
        self.claimed.join(said);
        let newly_failed = self.claimed.operations.failed().saturating_sub(failed_before);
        self.claimed_failures = self.claimed_failures.saturating_add(newly_failed);
    }

    pub(crate) fn follow_lookup(&mut self, found: &Observation, recency: Recency, trigger: Trigger) -> TotalChange {
        self.note_failures(found);
        let shown = self.tally_in(found);
        self.confirmed.operations.join(&shown.operations);
        self.note_unstated(found);
        match found.refunded {
            None => return TotalChange::Other,
            Some(Refunded::Total(total)) if !total.is_zero() => self.unstated = None,
            Some(Refunded::Total(_)) => {}
            Some(_) if self.announced().is_zero() => return TotalChange::Other,
            Some(_) => self.unstated = None,
        }
        if recency == Recency::Newer {
            self.confirmed.stated_total = shown.stated_total;
            self.outdated = None;
            return TotalChange::Other;
        }
        let lowest_explained = self.confirmed.stated_total.saturating_sub(self.claimed_failures);
        let lowered = shown.stated_total.max(lowest_explained).max(self.announced());
        if lowered < self.confirmed.stated_total {
            self.lower_to(lowered);
            return TotalChange::Doubtful;
        }
        let is_rise = shown.stated_total > self.confirmed.stated_total;
        if self.may_have_fallen_to(shown.stated_total) {
            let (_, sightings) = self.outdated.get_or_insert((self.confirmed.stated_total, Sightings::default()));
            if sightings.insist(recency, trigger) {
                self.lower_to(shown.stated_total);
            }
        } else {
            self.raise_unless_doubtful(shown.stated_total, trigger);
        }
        let has_risen = is_rise && self.confirmed.stated_total == shown.stated_total;
        if has_risen && found.refunded == Some(Refunded::Unstated) {
            // The figure is borrowed from webhooks, and the list of refunds that would show a lost one may lag.
            TotalChange::Doubtful
        } else if has_risen && shown.stated_total > self.claimed.total() {
            TotalChange::Unannounced
        } else {
            TotalChange::Other
        }
    }

    fn note_failures(&mut self, found: &Observation) {
        let (failures, shown) = (Operations::listed(&found.failed_refunds), self.total_in(found));
        let explains_a_fall = shown < self.claimed.total().max(self.confirmed.total());
        // A lookup that lags may yet show them as done, even if they were never counted.
        if !failures.is_empty() && self.outdated.is_none() {
            self.confirmed.stated_total = shown.max(self.confirmed.stated_total);
            self.outdated = Some((shown.saturating_add(failures.failed()), Sightings::default()));
        }
        // They are the same evidence as their webhooks would have been.
        if explains_a_fall {
            self.add_claims(&Tally { stated_total: Amount::ZERO, operations: failures });
        }
    }

    /// Where refunds and failures follow each other between two lookups, one hides the other, and the failures that are
    /// left to explain a lower total fall short.
    fn may_have_fallen_to(&self, shown: Amount) -> bool {
        let fall = self.confirmed.stated_total.saturating_sub(shown);
        !fall.is_zero() && fall <= self.claimed.operations.failed() && shown >= self.announced()
    }

    fn note_unstated(&mut self, seen: &Observation) {
        if seen.has_unstated_refund() && self.announced().is_zero() && self.confirmed.total().is_zero() {
            let unstated = self.unstated.get_or_insert_default();
            unstated.may_be_whole |= seen.refunded == Some(Refunded::Unstated);
        }
    }

    pub(crate) fn set_figure_dismissed(&mut self, is_dismissed: bool) {
        self.unstated.iter_mut().for_each(|unstated| unstated.dismissed = is_dismissed);
    }

    fn confirm(&mut self, tally: &Tally) {
        self.confirmed.join(tally);
        if !self.confirmed.total().is_zero() {
            self.unstated = None;
        }
    }

    fn lower_to(&mut self, total: Amount) {
        let known = self.confirmed.stated_total;
        let highest = self.outdated.map_or(known, |(total, _)| total.max(known));
        self.claimed_failures = self.claimed_failures.saturating_sub(known.saturating_sub(total));
        self.outdated = Some((highest, Sightings::default()));
        self.confirmed.stated_total = total;
    }

    /// After a refund failed, a lagging lookup still shows it. So the total goes back up only for refunds that
    /// webhooks name, or once several lookups in a row insist.
    fn raise_unless_doubtful(&mut self, shown: Amount, trigger: Trigger) {
        let is_higher = shown > self.confirmed.stated_total;
        let is_announced = shown == self.announced();
        if let Some((outdated, sightings)) = &mut self.outdated {
            if is_higher && !is_announced && shown <= *outdated && !sightings.insist(Recency::Unknown, trigger) {
                return;
            }
            sightings.clear();
        }
        if is_higher {
            self.confirmed.stated_total = shown;
        }
    }

    /// The settings take a webhook's word, so single refunds are confirmed by id.
    pub(crate) fn accept_claims(&mut self) {
        let claimed = std::mem::take(&mut self.claimed);
        self.confirm(&claimed);
    }

    /// An operator's word stands in for a lookup, so it confirms a total.
    pub(crate) fn accept_total(&mut self, total: Amount) {
        self.confirm(&Tally { stated_total: total, operations: Operations::default() });
    }

    /// Refunds stay by id, so that the next is added to them and a repeat is not.
    pub(crate) fn close_claims(&mut self) {
        self.claimed.stated_total = Amount::ZERO;
        self.claimed_failures = Amount::ZERO;
    }

    /// Refunds that a lookup has borne out stay by id, or the next would seem to be the only one.
    pub(crate) fn drop_claims(&mut self) {
        self.claimed.operations.keep_within(self.confirmed.total());
        self.close_claims();
    }

    /// Records refunds that the merchant dealt with before, as events that later events are added to.
    pub(crate) fn import_as_events(&mut self, total: Amount) {
        let mut known = self.confirmed.operations.clone();
        known.join(&self.claimed.operations);
        self.confirmed.operations.join(&Operations::imported(total.saturating_sub(known.succeeded())));
    }

    /// The sum of the refunds that webhooks have named, and that have not failed.
    fn announced(&self) -> Amount {
        self.claimed.operations.succeeded()
    }

    fn tally_in(&self, found: &Observation) -> Tally {
        let mut tally = Tally::of(found);
        if found.has_unstated_refund() {
            tally.stated_total = self.announced();
        }
        tally
    }
}

impl Tally {
    fn of(seen: &Observation) -> Self {
        let stated_total = match seen.refunded {
            Some(Refunded::Total(total)) => total,
            _ => Amount::ZERO,
        };
        Self { stated_total, operations: Operations::of(seen, Direction::Refund) }
    }

    fn join(&mut self, other: &Self) {
        if other.stated_total > self.stated_total {
            self.stated_total = other.stated_total;
        }
        self.operations.join(&other.operations);
    }

    /// A stated total may include refunds that failed afterwards.
    pub(crate) fn total(&self) -> Amount {
        self.operations.succeeded().max(self.stated_total.saturating_sub(self.operations.failed()))
    }
}
