//! What operators have said of a payment's holds. A ruling covers the order and the cause that its operator saw.

use serde::{Deserialize, Serialize};

use crate::model::digest::reference_tag;
use crate::model::hold::Objection;
use crate::model::is_default;
use crate::{HoldReason, Reference};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rulings {
    made: Vec<Ruling>,
    /// A release means "look up again, then accept", so it waits here for the next lookup.
    releasing: Option<(HoldReason, Vec<Ruling>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Ruling {
    /// See [`Objection::fingerprints`].
    on: String,
    /// See [`Objection::subject`].
    subject: Option<String>,
    order: String,
    verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    /// Go ahead despite it.
    Released,
    /// The same, and have the shop fulfil the order even if it has done so before.
    FulfilAgain,
    /// Count the money toward the order, and have nothing fulfilled.
    Kept,
    /// Go on withholding, with no alarm.
    Dismissed,
}

impl Verdict {
    pub(crate) fn is_release(self) -> bool {
        self != Self::Dismissed
    }
}

impl Rulings {
    /// `None` unless an operator has ruled on every difference in it.
    pub(crate) fn verdict_on(&self, objection: &Objection, order: Option<&Reference>) -> Option<Verdict> {
        let covers = |ruling: &&Ruling| {
            let is_same_order = !objection.reason.is_about_the_order() || ruling.order == reference_tag(order);
            // An operator who turned a second payment down does not care who pays the order now. One who released it
            // to take the place of a refunded payment did not mean it to ship beside a third.
            let stays_turned_down = objection.reason.is_about_the_order() && !ruling.verdict.is_release();
            is_same_order && (stays_turned_down || objection.subject.is_none() || ruling.subject == objection.subject)
        };
        let verdict = |on: &String| self.made.iter().filter(covers).find(|it| it.on == *on).map(|it| it.verdict);
        objection.fingerprints().iter().map(verdict).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    pub(crate) fn keeps_money_for(&self, order: Option<&Reference>) -> bool {
        self.made.iter().any(|ruling| ruling.verdict == Verdict::Kept && ruling.order == reference_tag(order))
    }

    pub(crate) fn has_dismissal(&self) -> bool {
        self.made.iter().any(|ruling| ruling.verdict == Verdict::Dismissed)
    }

    pub(crate) fn has_ruled_on(&self, reason: HoldReason) -> bool {
        let fingerprints = Objection::new(reason, "").fingerprints();
        self.made.iter().any(|ruling| fingerprints.contains(&ruling.on))
    }

    /// The reason of the hold whose release waits for a lookup.
    pub(crate) fn releasing(&self) -> Option<HoldReason> {
        self.releasing.as_ref().map(|(reason, _)| *reason)
    }

    pub(crate) fn rule(&mut self, hold: &Objection, order: Option<&Reference>, verdict: Verdict) {
        let ruling = |on| Ruling { on, subject: hold.subject.clone(), order: reference_tag(order), verdict };
        let rulings = hold.fingerprints().into_iter().map(ruling).collect();
        if verdict.is_release() {
            self.releasing = Some((hold.reason, rulings));
        } else {
            self.releasing.take_if(|(reason, _)| *reason == hold.reason);
            self.put_in_force(rulings);
        }
    }

    pub(crate) fn finish_release(&mut self) {
        if let Some((_, rulings)) = self.releasing.take() {
            self.put_in_force(rulings);
        }
    }

    pub(crate) fn drop_release(&mut self) {
        self.releasing = None;
    }

    pub(crate) fn forget_dismissals(&mut self) {
        self.made.retain(|ruling| ruling.verdict.is_release());
    }

    fn put_in_force(&mut self, rulings: Vec<Ruling>) {
        self.made.retain(|old| !rulings.iter().any(|new| (&new.on, &new.order) == (&old.on, &old.order)));
        self.made.extend(rulings);
    }
}
