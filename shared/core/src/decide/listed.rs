//! What a provider's lists and reports say. Whatever is news is taken in as its webhook would have been.

use super::absorb::{claims, subscription};
use super::input::ReadNotification;
use super::takeover;
use crate::model::digest::digest;
use crate::model::evidence::{Side, Takeover};
use crate::model::payment::Payment;
use crate::settings::TookOver;
use crate::{ConfirmedBy, DisputeStage, Kind, ListEntry, NoticeKind, Observation, Operator, Status, Step, Timestamp};

const LISTED_MAX: usize = 16;
const FOUND: &str = "found by catching up";

impl ListEntry {
    /// What it says, if that is more than that money moved.
    pub fn observation(&self) -> Option<&Observation> {
        self.observations().first()
    }

    fn observations(&self) -> &[Observation] {
        match self {
            Self::Whole(seen) | Self::Event(_, seen) => std::slice::from_ref(seen),
            Self::Steps(steps) => steps,
            Self::Movement(..) => &[],
        }
    }

    /// The same for as long as the row says the same.
    fn fingerprint(&self) -> String {
        match self {
            Self::Whole(seen) => digest(&[seen.summary(), format!("{:?} {:?}", seen.as_of, seen.refund_times)], 4),
            Self::Event(id, _) | Self::Movement(id, _) => digest(&[id], 4),
            Self::Steps(steps) => digest(&[format!("{steps:?}")], 4),
        }
    }
}

/// Whether the row says something that the payment has not heard, and that is Paylatch's business.
pub(crate) fn is_news(payment: &Payment, entry: &ListEntry, took_over_at: Timestamp) -> bool {
    if payment.evidence.listed.contains(&entry.fingerprint()) {
        return false;
    }
    match entry {
        ListEntry::Event(_, seen) if seen.not_followed.is_some() => true,
        ListEntry::Steps(steps) => changes_its_standing(payment, steps),
        ListEntry::Movement(_, at) => at.is_none_or(|at| at >= took_over_at),
        ListEntry::Whole(seen) | ListEntry::Event(_, seen) if seen.kind == Kind::Subscription => {
            let mut heard = payment.evidence.subscription.clone();
            heard.claim(seen);
            let status = seen.subscription_status.filter(|status| *status != Status::Pending);
            status.is_some() && heard.is_claimed_ahead() && !payment.evidence.subscription.is_claimed_ahead()
        }
        ListEntry::Whole(seen) if is_history(payment, seen, took_over_at) => false,
        ListEntry::Whole(seen) => goes_beyond(payment, seen) || takes_back(payment, seen),
        ListEntry::Event(_, seen) => goes_beyond(payment, seen),
    }
}

/// Whether it is an unknown payment of the old handler's, whose money has not moved since the takeover.
pub(crate) fn is_history(payment: &Payment, seen: &Observation, took_over_at: Timestamp) -> bool {
    let mut times = Takeover::default();
    times.note_times(seen, Some(took_over_at));
    let is_old = takeover::applies_to(payment, took_over_at) && times.side(seen.paid_at, took_over_at) == Side::Before;

    let has_later_refund = seen.refund_times.iter().any(|(at, _)| *at >= took_over_at);
    let has_undated_loss = seen.dispute.is_some() || (seen.takes_money_back() && seen.refund_times.is_empty());
    // With no time of its last change, a dispute that is still open is taken to be news.
    let has_open_dispute = seen.all_disputes().any(|dispute| dispute.standing.stage == DisputeStage::Open);
    let has_changed_since = seen.as_of.map_or(has_open_dispute, |at| at >= took_over_at);
    is_old && !has_later_refund && !(has_undated_loss && has_changed_since)
}

/// A report and a webhook may have other words for one step, such as a refund and a cancellation, so only the result counts.
fn changes_its_standing(payment: &Payment, steps: &[Observation]) -> bool {
    let standing_after = |steps: &[Observation]| {
        let mut heard = payment.evidence.clone();
        steps.iter().for_each(|seen| heard.claim_money(seen));
        heard.accept_claims();
        let stage = heard.confirmed().stage().filter(|_| !heard.is_money_gone());
        (stage, heard.money_left(), heard.refunded(), heard.disputes.stages())
    };
    // The end of something that was never heard of may be that of a card's check.
    let is_a_payment =
        payment.evidence.charge.has_stage() || steps.iter().any(|seen| seen.amount.is_some() || seen.moves_money());
    is_a_payment && standing_after(steps) != standing_after(&[])
}

fn goes_beyond(payment: &Payment, seen: &Observation) -> bool {
    let mut heard = payment.clone();
    heard.evidence.claim_money(seen);
    // An import leaves the captured total open.
    let has_open_total = payment.told.is_paid() && payment.evidence.confirmed().captured().is_none();
    let is_wanted = |kind| kind != NoticeKind::Decline || payment.evidence.is_payable();

    // The lookup that an earlier claim waits for may show a dispute only if it is given the id.
    let names_another_dispute = seen.dispute_ids.iter().any(|id| !payment.evidence.about.ids.dispute_ids.contains(id));
    let has_more_money = heard.evidence.unconfirmed_money().is_some()
        && (names_another_dispute || heard.evidence.unconfirmed_money() != payment.evidence.unconfirmed_money());
    let has_other_outcome =
        heard.evidence.charge.is_claimed_ahead() && !payment.evidence.charge.is_claimed_ahead() && !has_open_total;
    // A total that a lookup has shown does not say which refunds are in it.
    let names_another_refund =
        seen.operation.is_some() && heard.evidence.refunds.claimed.total() > payment.evidence.refunds.claimed.total();
    let has_failed_refund = heard.evidence.refunds.claimed_failures > payment.evidence.refunds.claimed_failures;
    let has_notice = heard.evidence.notices.take_in(seen).iter().any(|notice| is_wanted(notice.kind));
    let has_reference = seen.reference.is_some() && payment.reference().is_none() && !has_open_total;
    has_more_money
        || has_other_outcome
        || names_another_refund
        || has_failed_refund
        || has_notice
        || has_reference
        || seen.is_hint()
}

/// Only a row that shows the payment as it stands can say that a payment or a refund has failed, or that a dispute is over.
fn takes_back(payment: &Payment, seen: &Observation) -> bool {
    let has_less_refunded =
        seen.refunded.is_some() && payment.evidence.refunds.total_in(seen) < payment.evidence.refunded();
    has_less_refunded
        || payment.evidence.is_contradicted_by(seen)
        || (seen.disputed == Some(false) && payment.evidence.disputes.is_any_undecided())
}

/// Has the payment looked up and decided, as after a webhook.
pub(crate) fn take_up(payment: &mut Payment, entry: &ListEntry, took_over_at: Timestamp, now: Timestamp) {
    let listed = &mut payment.evidence.listed;
    listed.push(entry.fingerprint());
    listed.drain(..listed.len().saturating_sub(LISTED_MAX));
    for seen in entry.observations() {
        claim(payment, seen, FOUND, TookOver::At(took_over_at), now);
    }
    if entry.observations().is_empty() {
        payment.timeline.add(now, Step::Notification, &format!("{FOUND}: its money has moved"));
        // As after a webhook that says only "something changed", a lookup is owed until one succeeds.
        payment.evidence.claims.note_webhook(&Observation::default(), now);
        // The first lookup shows that it is paid, which is a change, and may still lag behind the refund.
        if !payment.told.is_paid() {
            payment.evidence.claims.ask_for_second_opinion(now);
        }
    }
    payment.wake(now);
}

/// Whose word `reconcile --fix` rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Proof {
    Lookup,
    /// The provider has no lookup, so there is only the file that the operator gave.
    Operator,
}

pub(crate) fn fix(
    payment: &mut Payment,
    said: &[Observation],
    (operator, proof): (&Operator, Proof),
    took_over: TookOver,
    now: Timestamp,
) {
    operator.record(payment, "reconcile", now);
    for seen in said {
        claim(payment, seen, "found by reconcile", took_over, now);
    }
    if proof == Proof::Operator {
        payment.evidence.accept_claims();
        payment.evidence.charge.confirmed_by = ConfirmedBy::Operator;
    }
    payment.wake(now);
}

fn claim(payment: &mut Payment, seen: &Observation, how: &str, took_over: TookOver, now: Timestamp) {
    let event = format!("{how}: {}", seen.summary());
    let notification = ReadNotification { event, received_at: now, says: Ok(seen.clone()) };
    if payment.kind == Kind::Subscription {
        return subscription::take_in(payment, &notification);
    }
    takeover::enrol(payment, took_over, now);
    if let Some(takeover) = &mut payment.evidence.takeover {
        takeover.note_times(seen, took_over.moment(now));
    }
    claims::take_in(payment, &notification);
}
