//! What the shop has been told of a payment: the sum of the changes so far.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::digest::digest;
use super::evidence::{SubscriptionState, UntoldNotice};
use super::hold::Objection;
use super::is_default;
use super::observation::Standing;
use crate::{Amount, DisputeStage, EffectType, HoldReason, OrderCheck, Stage, Status};

/// Past this many, a fact's sequence number stands in for how often it came before, which is just as unique.
const OCCURRENCES_MAX: usize = 2000;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Told {
    progress: Progress,
    holds: BTreeSet<HoldReason>,
    /// That of the last effect.
    #[serde(rename = "n")]
    sequence: u32,
    /// How often each fact that can recur has been told. The ids of their effects are made from this.
    occurrences: BTreeMap<String, u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Progress {
    #[default]
    Nothing,
    Unpaid(Stage),
    /// The money came and went before the shop heard of it.
    NeverKept(Status),
    Paid(Paid),
    Subscribed(SubscriptionState),
}

/// Money that the shop knows of.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Paid {
    pub(crate) part: Part,
    /// The tag of the reference that the shop knows it under.
    pub(crate) order: String,
    pub(crate) check: OrderCheck,
    pub(crate) captured: Option<Amount>,
    /// Captures that failed afterwards, which are no longer in `captured`.
    pub(crate) undone: Amount,
    pub(crate) refunded: Amount,
    /// The part of `refunded` that the old handler dealt with.
    pub(crate) refunded_before: Amount,
    pub(crate) disputes: BTreeMap<String, DisputeStage>,
}

/// How the shop came to know of a payment's money.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    /// By `payment.paid`, or its like. That is never sent twice.
    #[default]
    Whole,
    /// By `payment.part_paid`.
    Share,
    /// From its old handler.
    Handled,
    /// The same, by an import that can still be undone.
    Imported,
}

impl Part {
    pub(crate) fn is_old(self) -> bool {
        matches!(self, Self::Handled | Self::Imported)
    }
}

/// One step in what the shop knows. Most are an effect.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a turn makes a handful, and drops them")]
pub(crate) enum Change {
    Stage(Stage),
    NeverKept(Status),
    Paid {
        part: Part,
        order: String,
        check: OrderCheck,
        captured: Option<Amount>,
    },
    /// Money that the shop knows of completes the order with this tag.
    Linked {
        order: String,
        check: OrderCheck,
    },
    /// Money that the shop knows of has been compared with its order.
    Checked(OrderCheck),
    Captured(Amount),
    Refunded(Amount),
    Dispute(String, Standing),
    /// Its order's status or totals. Every other effect carries them too.
    Order,
    Notice(UntoldNotice),
    Subscription(SubscriptionState),
    Held(Objection),
    HoldEnded(HoldReason),
    ImportUndone,
}

/// A change that cannot follow what the shop knows, such as a refund of money that it never heard of.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Impossible;

impl Told {
    pub(crate) fn after(sequence: u32) -> Self {
        Self { sequence, ..Self::default() }
    }

    pub(crate) fn progress(&self) -> &Progress {
        &self.progress
    }

    pub(crate) fn holds(&self) -> &BTreeSet<HoldReason> {
        &self.holds
    }

    pub(crate) fn sequence(&self) -> u32 {
        self.sequence
    }

    pub(crate) fn paid(&self) -> Option<&Paid> {
        if let Progress::Paid(paid) = &self.progress { Some(paid) } else { None }
    }

    pub(crate) fn is_paid(&self) -> bool {
        self.paid().is_some()
    }

    pub(crate) fn is_old(&self) -> bool {
        self.paid().is_some_and(|paid| paid.part.is_old())
    }

    pub(crate) fn refunded(&self) -> Amount {
        self.paid().map(|paid| paid.refunded).unwrap_or_default()
    }

    /// `asked` stands in for a captured total that an import has left open.
    pub(crate) fn status(&self, asked: Option<Amount>) -> Status {
        match &self.progress {
            Progress::Nothing | Progress::Unpaid(Stage::Pending | Stage::Paid) => Status::Pending,
            Progress::Unpaid(Stage::ActionRequired) => Status::ActionRequired,
            Progress::Unpaid(Stage::Authorized) => Status::Authorized,
            Progress::Unpaid(Stage::Failed) => Status::Failed,
            Progress::Unpaid(Stage::Expired) => Status::Expired,
            Progress::Unpaid(Stage::Cancelled) => Status::Cancelled,
            Progress::NeverKept(status) => *status,
            Progress::Paid(paid) => paid.status(asked),
            Progress::Subscribed(state) => state.status,
        }
    }

    /// The only way in which the shop hears anything from Paylatch.
    pub(crate) fn apply(&mut self, change: &Change) -> Result<(), Impossible> {
        match (change.clone(), &mut self.progress) {
            (Change::Held(hold), _) => _ = self.holds.insert(hold.reason),
            (Change::HoldEnded(reason), _) => _ = self.holds.remove(&reason),
            (Change::Notice(_) | Change::Order, _) => {}
            (Change::ImportUndone, Progress::Paid(Paid { part: Part::Imported, .. })) => {
                self.progress = Progress::Nothing;
            }
            (change, Progress::Paid(paid)) => paid.apply(change)?,
            (Change::Subscription(state), progress) => *progress = Progress::Subscribed(state),
            (Change::Stage(stage), progress) => *progress = Progress::Unpaid(stage),
            (Change::NeverKept(status), progress) => *progress = Progress::NeverKept(status),
            (Change::Paid { part, order, check, captured }, progress) => {
                *progress = Progress::Paid(Paid { part, order, check, captured, ..Paid::default() });
            }
            _ => return Err(Impossible),
        }
        Ok(())
    }

    /// The shop has dealt with this much by other means.
    pub(crate) fn note_handled(&mut self, paid: Paid) {
        self.progress = Progress::Paid(Paid { refunded_before: paid.refunded, ..paid });
    }

    pub(crate) fn occurrences_of(&self, effect_type: EffectType, recurs_by: &str) -> u32 {
        self.occurrences.get(&fact(effect_type, recurs_by)).copied().unwrap_or_default()
    }

    /// Takes the next sequence number for an effect, and gives how often its fact has been told before.
    pub(crate) fn count_effect(&mut self, effect_type: EffectType, recurs_by: Option<&str>) -> u32 {
        self.sequence += 1;
        let Some(fact) = recurs_by.map(|recurs_by| fact(effect_type, recurs_by)) else { return 0 };
        if self.occurrences.len() >= OCCURRENCES_MAX && !self.occurrences.contains_key(&fact) {
            return self.sequence;
        }
        let times = self.occurrences.entry(fact).or_default();
        *times += 1;
        *times - 1
    }
}

impl Paid {
    fn apply(&mut self, change: Change) -> Result<(), Impossible> {
        match change {
            Change::Paid { part: Part::Whole, order, check, captured } if self.part == Part::Share => {
                (self.part, self.order, self.check, self.captured) = (Part::Whole, order, check, captured);
            }
            Change::Linked { order, check } if self.part != Part::Share => (self.order, self.check) = (order, check),
            Change::Checked(check) => self.check = check,
            Change::Captured(captured) => {
                self.undone = self.undone_if_now(Some(captured));
                self.captured = Some(captured);
            }
            Change::Refunded(total) => self.refunded = total,
            Change::Dispute(id, standing) => _ = self.disputes.insert(id, standing.stage),
            _ => return Err(Impossible),
        }
        Ok(())
    }

    /// What will have been undone in all, once the shop knows of this captured total.
    pub(crate) fn undone_if_now(&self, captured: Option<Amount>) -> Amount {
        let fall = self.captured.zip(captured).map(|(told, now)| told.saturating_sub(now));
        self.undone.saturating_add(fall.filter(|fall| !fall.is_zero()).unwrap_or_default())
    }

    fn status(&self, asked: Option<Amount>) -> Status {
        let is_refunded = !self.refunded.is_zero() && self.captured.or(asked).is_some_and(|it| self.refunded >= it);
        let has_capture_failed = self.captured == Some(Amount::ZERO) && !self.undone.is_zero();
        if !is_refunded && self.disputes.values().any(|stage| *stage == DisputeStage::Open) {
            Status::Disputed
        } else if has_capture_failed || self.disputes.values().any(|stage| stage.is_lost()) {
            Status::Reversed
        } else if is_refunded {
            Status::Refunded
        } else {
            Status::Paid
        }
    }
}

fn fact(effect_type: EffectType, recurs_by: &str) -> String {
    digest(&[effect_type.code(), recurs_by], 6)
}
