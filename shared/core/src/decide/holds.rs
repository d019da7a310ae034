//! Which holds are open. They are decided afresh each time, so a hold whose cause has gone clears itself.

use super::order_check::Clearance;
use super::{DecisionInput, LookupOutcome};
use crate::model::hold::Objection;
use crate::model::payment::{PATIENT_LOOKUPS, Payment};
use crate::{HoldReason, LookupError, Observation};

/// The gravest comes first.
pub(super) fn open(payment: &Payment, clearance: &Clearance, input: &DecisionInput<'_>) -> Vec<Objection> {
    let mut holds = Vec::new();
    holds.extend(payment.holds.mismatch().cloned());
    if let Clearance::Held(objection) = clearance {
        holds.push(objection.clone());
    }
    holds.retain(|objection| payment.holds.ruling_on(objection).is_none());

    // A mismatch is itself the reason why the claims are not confirmed.
    if !payment.holds.has_mismatch() {
        holds.extend(over_claims(payment, input));
    }
    if let Some(why) = payment.lookup_wait.unreadable() {
        holds.push(Objection::new(HoldReason::Unreadable, why));
    }
    holds.extend(payment.lookup_wait.not_followed().map(|what| Objection::new(HoldReason::NotFollowed, what)));
    holds.dedup_by_key(|hold| hold.reason);
    holds
}

fn over_claims(payment: &Payment, input: &DecisionInput<'_>) -> Option<Objection> {
    let since = payment.lookup_wait.since()?;
    if let Some(why) = unsettled_status(payment, input.lookup) {
        return Some(Objection::new(HoldReason::Unreadable, &why));
    }
    let money = payment.unconfirmed_money();
    let claim = money.as_deref().unwrap_or("a change");
    let is_overdue = input.now >= since + input.timing.hold_after();
    let lacks_figure = payment.refunds.awaits_figure() && payment.claimed_refunded().is_zero();
    // Otherwise it may be only a webhook that speaks of a refund.
    let is_shown = payment.refunds.may_be_whole() || input.found().is_some_and(Observation::has_unstated_refund);
    if is_overdue && lacks_figure && is_shown {
        let remedy =
            if payment.refunds.may_be_whole() { "release it if all of the money went back" } else { "it was a part" };
        let detail = format!("the provider shows a refund, and no webhook has given its amount: {remedy}");
        return Some(Objection::new(HoldReason::Unconfirmed, &detail));
    }
    let answer = match input.lookup {
        LookupOutcome::NotConfigured => {
            let detail = format!("a webhook claims {claim}, and {}.reconcile sets up no lookup", payment.key.provider);
            return Some(Objection::new(HoldReason::NotConfigured, &detail));
        }
        _ if !is_overdue => return None,
        LookupOutcome::Trusted => "no other webhook bears it out".to_owned(),
        LookupOutcome::Failed(error) => format!("the lookup failed: {error}"),
        // The last few lookups for a claim that moves no money need no operator.
        LookupOutcome::Found(_) if money.is_none() => return None,
        LookupOutcome::Found(found) => format!("the lookup shows: {}", found.summary()),
    };
    Some(Objection::new(HoldReason::Unconfirmed, &format!("a webhook claims {claim}, and {answer}")))
}

/// Why it cannot be told what a notification was about, once no lookup is going to settle that soon.
fn unsettled_status(payment: &Payment, lookup: &LookupOutcome) -> Option<String> {
    let unknown = payment.lookup_wait.unknown_status().map(|status| format!("the status {status:?} is unknown"));
    let has_tried_enough =
        payment.holds.is_open_for(HoldReason::Unreadable) || payment.schedule.retries() >= PATIENT_LOOKUPS.into();
    match lookup {
        LookupOutcome::Failed(LookupError::Unreadable(why)) if payment.lookup_wait.has_unexplained_hint() => {
            Some(format!("in the lookup, {why}"))
        }
        LookupOutcome::Failed(_) if !has_tried_enough => None,
        _ => unknown,
    }
}
