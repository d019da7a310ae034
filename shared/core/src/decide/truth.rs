//! Where a payment stands, by all the evidence. It is worked out afresh for each decision, and never stored.

use std::collections::BTreeMap;

use super::input::{DecisionInput, LookupOutcome};
use crate::model::digest::reference_tag;
use crate::model::evidence::{PATIENT_LOOKUPS, SubscriptionState, UntoldNotice};
use crate::model::observation::Standing;
use crate::model::payment::Payment;
use crate::settings::Topic;
use crate::{Amount, Kind, NoticeKind, Stage, Status};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Truth {
    /// The tag of its reference, which is empty if it has none.
    pub(super) order: String,
    pub(super) state: State,
    /// Declines and warnings that are ready to be told.
    pub(super) notices: Vec<UntoldNotice>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    /// The sources disagree on which payment this is, or nobody knows whether the old handler has dealt with it.
    InDoubt,
    Money(Money),
    Subscription(SubscriptionState),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Money {
    pub(super) stage: Option<Stage>,
    pub(super) captured: Option<Amount>,
    pub(super) refunded: Amount,
    pub(super) disputes: BTreeMap<String, Standing>,
    /// How all of it went, if it has: `Refunded` or `Reversed`.
    pub(super) gone: Option<Status>,
}

impl Truth {
    pub(super) fn of(payment: &Payment, input: &DecisionInput<'_>) -> Self {
        let notices = &payment.evidence.notices.untold;
        Self {
            order: reference_tag(payment.reference()),
            state: State::of(payment),
            notices: if are_notices_ready(payment, input) { notices.clone() } else { Vec::new() },
        }
    }
}

impl State {
    pub(super) fn of(payment: &Payment) -> Self {
        let evidence = &payment.evidence;
        let charge = evidence.confirmed();
        if payment.kind == Kind::Subscription {
            return Self::Subscription(evidence.subscription.state());
        }
        if evidence.mismatch.is_some() || (evidence.takeover.is_some() && charge.is_paid()) {
            return Self::InDoubt;
        }
        let gone = match charge.stage() {
            Some(Stage::Paid) if evidence.is_fully_refunded() => Some(Status::Refunded),
            Some(Stage::Paid) if evidence.is_money_gone() => Some(Status::Reversed),
            _ => None,
        };
        Self::Money(Money {
            stage: charge.stage(),
            captured: charge.captured(),
            refunded: evidence.refunded(),
            disputes: evidence.disputes.confirmed.clone(),
            gone,
        })
    }
}

/// After a failed lookup the payment may be paid by now, which would make a decline old news.
fn are_notices_ready(payment: &Payment, input: &DecisionInput<'_>) -> bool {
    let awaits_lookup =
        matches!(input.lookup, LookupOutcome::Failed(_)) && payment.schedule.retries < PATIENT_LOOKUPS.into();
    input.also.is_some() && !awaits_lookup && payment.evidence.mismatch.is_none()
}

/// The timeline has every notice, and the shop those that `effects.also` names.
pub(super) fn drop_unwanted_notices(payment: &mut Payment, input: &DecisionInput<'_>) {
    let (is_ready, is_payable) = (are_notices_ready(payment, input), payment.evidence.is_payable());
    payment.evidence.notices.untold.retain(|notice| match notice.kind {
        _ if !is_ready => true,
        NoticeKind::Decline => !input.leaves_out(Topic::Attempts) && is_payable,
        NoticeKind::FailedOperation => !input.leaves_out(Topic::Attempts),
        NoticeKind::Warning => !input.leaves_out(Topic::Warnings),
    });
}
