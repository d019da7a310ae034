//! Judges a run from its ledger alone.
//!
//! Nothing here uses a type or a function of Paylatch's. Effects are read from the JSON that the shop got, and are
//! compared with the sandbox's truth as it stood when each arrived, so a later event cannot excuse an earlier lie.

mod case;
mod delivery;
mod ending;
mod fulfilment;
mod money;
mod orders;
mod subscription;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use crate::ledger::Ledger;
use case::{Case, Told};

/// Parts of every secret that the sandbox uses: the plain ones, Adyen's in hex and Inyo's in base64. The last is the
/// personal data in a lookup's reply.
const SECRETS: [&str; 4] = ["local-", "7061796c61746368", "cGF5bGF0Y2g6", "buyer@"];

/// A promise that the auditor checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// A forged request gets a 401 and causes no call. An authentic one never gets a 401.
    Authentic,
    /// No item, message or effect holds a secret or a lookup's personal data.
    Discreet,
    /// An effect is about a payment that exists, its amounts are whole cents, and its type is one that the shop gets.
    WellFormed,
    /// One id always has one body.
    OneBody,
    /// One place in a payment's sequence has one id.
    OneId,
    /// An effect first arrives after the one before it was acknowledged or dismissed.
    InOrder,
    /// An effect is sent again only after a failure, a fault in its sender, or an operator's order.
    NoNeedlessRepeat,
    /// A payment is told paid at most once.
    PaidOnce,
    /// What an effect says had happened by then, for the amount that it says. No money is told of a test, of an imported
    /// payment, or of another account's without a release.
    Truthful,
    /// The amounts of refunds and of their failures add up to each refunded total.
    RefundsAddUp,
    /// No effect moves a paid payment back.
    NeverBack,
    /// A money effect rests on a lookup where there is one, and says whose word it rests on.
    Confirmed,
    /// An order is fulfilled once, unless all of its money was refunded or an operator says so.
    FulfilledOnce,
    /// The order state with the highest version is what the effects add up to.
    OrderState,
    /// A registered order is not paid with the wrong amount or currency without a release.
    OrderAmount,
    /// A payment is held only for something that is so.
    HoldHasCause,
    /// Once faults stop, nothing stays due, unfinished or unacknowledged.
    WorkEnds,
    /// In the end the shop knows all that Paylatch could know.
    ShopKnows,
    /// Nothing panics.
    NoPanic,
}

/// A broken promise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// Which.
    pub check: Check,
    /// How, for a person.
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.check, self.detail)
    }
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub(crate) violations: Vec<Violation>,
    /// Distinct effects, by type.
    pub(crate) effects: BTreeMap<String, u64>,
}

impl Verdict {
    fn add(&mut self, check: Check, detail: String) {
        self.violations.push(Violation { check, detail });
    }

    /// `otherwise` completes a sentence about the effect.
    fn require(&mut self, check: Check, (case, told): (&Case<'_>, &Told<'_>), holds: bool, otherwise: &str) {
        if !holds {
            self.add(check, format!("{}: #{} {} {otherwise}", case.name(), told.sequence, told.effect_type));
        }
    }
}

/// The ledger must be of a run that has ended.
pub(crate) fn audit(ledger: &Ledger) -> Verdict {
    let mut verdict = Verdict::default();
    requests(ledger, &mut verdict);
    for leak in &ledger.leaks {
        verdict.add(Check::Discreet, format!("{leak} holds a secret"));
    }
    let cases = case::gather(ledger, &mut verdict);
    for case in &cases {
        delivery::check(ledger, case, &mut verdict);
        if case.story.payment.is_subscription() {
            subscription::check(ledger, case, &mut verdict);
        } else {
            money::check(ledger, case, &mut verdict);
            orders::check_payment(ledger, case, &mut verdict);
            ending::check(ledger, case, &mut verdict);
        }
        for told in &case.told {
            let is_wanted = ledger.asks_for_more || !told.is_optional();
            verdict.require(Check::WellFormed, (case, told), is_wanted, "is of a type that the shop did not ask for");
            *verdict.effects.entry(told.effect_type.clone()).or_default() += 1;
        }
    }
    for order in &ledger.orders {
        let is_its_own = |case: &&Case<'_>| {
            let has_carried_it = case.story.former_reference.as_ref().is_some_and(|(it, _)| *it == order.reference);
            has_carried_it || order.stories.iter().any(|story| std::ptr::eq(case.story, &ledger.stories[*story]))
        };
        let cases: Vec<_> = cases.iter().filter(is_its_own).collect();
        orders::check(ledger, order, &cases, &mut verdict);
        fulfilment::check(ledger, order, &cases, &mut verdict);
    }
    for leftover in &ledger.leftovers {
        verdict.add(Check::WorkEnds, leftover.clone());
    }
    verdict
}

pub(crate) fn holds_a_secret(text: &str) -> bool {
    SECRETS.into_iter().any(|secret| text.contains(secret))
}

fn requests(ledger: &Ledger, verdict: &mut Verdict) {
    for request in &ledger.requests {
        let (status, calls) = (request.status, request.calls);
        if request.is_forged && (status != Some(401) || calls > 0) {
            verdict.add(Check::Authentic, format!("a forged request got {status:?} and caused {calls} calls"));
        } else if !request.is_forged && status == Some(401) {
            verdict.add(Check::Authentic, "an authentic request got a 401".to_owned());
        }
    }
}
