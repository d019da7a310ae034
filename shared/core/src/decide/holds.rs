//! Which holds are open. They are decided afresh each time, so a hold whose cause has gone clears itself.

use super::input::{DecisionInput, LookupOutcome};
use super::role::Role;
use crate::model::evidence::PATIENT_LOOKUPS;
use crate::model::hold::Objection;
use crate::model::payment::Payment;
use crate::{HoldReason, LookupError, Observation};

/// The gravest comes first.
pub(super) fn open(payment: &Payment, role: &Role, input: &DecisionInput<'_>) -> Vec<Objection> {
    let evidence = &payment.evidence;
    let mut holds = Vec::from_iter(evidence.mismatch.clone());
    if let Role::Held(objection) = role {
        holds.push(objection.clone());
    }
    holds.extend(evidence.unknown_part.as_ref().map(|why| Objection::new(HoldReason::Unreadable, why).about(why)));
    holds.retain(|objection| evidence.verdict_on(objection).is_none());

    // A mismatch is itself the reason why the claims are not confirmed.
    if payment.evidence.mismatch.is_none() {
        holds.extend(over_claims(payment, input));
    }
    if let Some(why) = payment.evidence.claims.unreadable.as_ref() {
        holds.push(Objection::new(HoldReason::Unreadable, why));
    }
    holds.extend(
        payment.evidence.claims.not_followed.as_ref().map(|what| Objection::new(HoldReason::NotFollowed, what)),
    );
    let mut reasons = std::collections::BTreeSet::new();
    holds.retain(|hold| reasons.insert(hold.reason));
    holds
}

fn over_claims(payment: &Payment, input: &DecisionInput<'_>) -> Option<Objection> {
    let since = payment.evidence.claims.since?;
    if let Some(why) = unsettled_status(payment, input.lookup) {
        return Some(Objection::new(HoldReason::Unreadable, &why));
    }
    let money = payment.evidence.unconfirmed_money();
    let claim = money.as_deref().unwrap_or("a change");
    let is_overdue = input.now >= since + input.timing.hold_after();
    let lacks_figure = payment.evidence.refunds.awaits_figure() && payment.evidence.claimed_refunded().is_zero();
    // Otherwise it may be only a webhook that speaks of a refund.
    let is_shown =
        payment.evidence.refunds.may_be_whole() || input.found().is_some_and(Observation::has_unstated_refund);
    if is_overdue && lacks_figure && is_shown {
        let remedy = if payment.evidence.refunds.may_be_whole() {
            "release it if all of the money went back"
        } else {
            "it was a part"
        };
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
    let unknown =
        payment.evidence.claims.unknown_status.as_ref().map(|status| format!("the status {status:?} is unknown"));
    let has_tried_enough =
        payment.is_held_for(HoldReason::Unreadable) || payment.schedule.retries >= PATIENT_LOOKUPS.into();
    match lookup {
        LookupOutcome::Failed(LookupError::Unreadable(why)) if payment.evidence.claims.hints > 0 => {
            Some(format!("in the lookup, {why}"))
        }
        LookupOutcome::Failed(_) if !has_tried_enough => None,
        _ => unknown,
    }
}
