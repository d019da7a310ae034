//! Whether the shop ended up knowing all that Paylatch could know.
//!
//! An omitted webhook can leave the shop behind the truth through no fault of Paylatch's. So the auditor works out the
//! last step that Paylatch was bound to learn of, and the shop's view must be the truth at that step or a later one.

use paylatch_sandbox::{Dispute, Flow, Kind, Phase, Provider, Step, Truth};

use super::{Case, Check, Verdict};
use crate::ledger::{Ledger, Lookup, Moment, News, Oddity, Story, Verb, only_hints};

/// What a shop would have stored.
#[derive(Debug, Default)]
struct View {
    is_paid: bool,
    /// The money came and went before it was told as paid.
    is_returned: bool,
    has_failed: bool,
    refunded_cents: u64,
    dispute: Option<Dispute>,
}

/// The guarantees promise this many further looks for news that moves no money.
const PATIENT_LOOKUPS: usize = 4;

pub(super) fn check(ledger: &Ledger, case: &Case<'_>, verdict: &mut Verdict) {
    let (story, view) = (case.story, view(case));
    let is_held_unread = case.told.iter().any(|told| told.reason == "unreadable");
    if story.has_nonsense && !is_held_unread {
        verdict.add(Check::ShopKnows, format!("{}: an unreadable webhook was dropped in silence", case.name()));
    }
    if story.is(Oddity::Test)
        || ledger.straddles_the_takeover(story)
        || has_a_gap(case)
        || has_an_unnamed_refund(ledger, story)
        || has_a_refund_behind_its_dispute(ledger, story)
        || has_outlasted_patience(ledger, story)
    {
        return;
    }
    let is_about_a_claim = |verb| matches!(verb, Verb::Release("unconfirmed") | Verb::Dismiss("unconfirmed"));
    // Otherwise an operator would cover for a claim that Paylatch could have confirmed, and did not.
    let mut last_actions = story.actions.iter().filter(|action| ledger.settled_ms.is_some_and(|it| action.at_ms >= it));
    let awaits_a_refunds_event = is_a_paypal_sale(story) && story.ever_refunded_cents(u64::MAX) > 0;
    if !story.is(Oddity::Blind) && !awaits_a_refunds_event && last_actions.any(|action| is_about_a_claim(action.verb)) {
        verdict.add(Check::WorkEnds, format!("{} stayed unconfirmed after the faults stopped", case.name()));
    }
    let is_turned_down =
        |verb| verb == Verb::Dismiss("unconfirmed") || (matches!(verb, Verb::Dismiss(_)) && !view.is_paid);
    if story.actions.iter().any(|action| is_turned_down(action.verb)) {
        return;
    }
    let is_listed = ledger.news_of(story.payment.provider) != News::Webhooks && !story.is(Oddity::Blind);
    let known = last_bound_to_know(story).max(if is_listed { last_in_a_list(story) } else { 0 });
    let possible = &story.moments[known..];
    if !possible.iter().any(|moment| agrees(&view, story.payment.kind, moment.truth)) {
        let truths: Vec<_> = possible.iter().map(|moment| moment.truth).collect();
        verdict.add(Check::ShopKnows, format!("{}: the shop has {view:?}, which is none of {truths:?}", case.name()));
    }
}

/// A webhook was omitted that no lookup can stand in for, or an operator has ended the wait for one.
fn has_a_gap(case: &Case<'_>) -> bool {
    let story = case.story;
    let was_released = story.actions.iter().any(|action| action.verb == Verb::Release("unconfirmed"));
    let last_told = case.told.iter().rfind(|told| !told.needs_no_lookup());
    let rests_on_operator = was_released && last_told.is_some_and(|told| told.confirmed_by == "operator");
    let has_only_webhooks = !story.has_lookup() || story.is(Oddity::Blind) || rests_on_operator;
    has_only_webhooks && story.moments.iter().any(|moment| moment.is_omitted)
}

/// It lists no refunds, so only its event names one.
fn is_a_paypal_sale(story: &Story) -> bool {
    story.payment.provider == Provider::Paypal && story.payment.subscription.is_some()
}

fn has_an_unnamed_refund(ledger: &Ledger, story: &Story) -> bool {
    let is_lost = |moment: &Moment| moment.is_omitted && matches!(moment.step, Step::Refund { .. });
    is_a_paypal_sale(story) && ledger.news == News::Webhooks && story.moments.iter().any(is_lost)
}

/// A described provider's disputes take a call of their own. That can bear out a dispute's webhook while the payment
/// still lags behind a refund that nothing has announced.
fn has_a_refund_behind_its_dispute(ledger: &Ledger, story: &Story) -> bool {
    let last_refund = story.moments.iter().rfind(|moment| matches!(moment.step, Step::Refund { .. }));
    Provider::DESCRIBED.contains(&story.payment.provider)
        && ledger.news == News::Webhooks
        && last_refund.is_some_and(|moment| !moment.is_announced)
        && story.truth_at(u64::MAX).dispute.is_some()
        && story.has_lagged()
}

/// The provider's API stayed behind for longer than Paylatch promises to wait, and money went back meanwhile or
/// was announced only by a webhook that says nothing.
pub(super) fn has_outlasted_patience(ledger: &Ledger, story: &Story) -> bool {
    let is_stale_throughout = |run: &[Lookup]| run.iter().all(|lookup| lookup.is_stale);
    let depends_on_patience = only_hints(story.payment.provider)
        || story.payment.is_subscription()
        // Its event of a partial refund states no amount.
        || (ledger.is_described && story.ever_refunded_cents(u64::MAX) > 0)
        || story.moments.iter().any(|moment| matches!(moment.step, Step::FailRefund | Step::OpenDispute));
    depends_on_patience && story.lookups.windows(PATIENT_LOOKUPS).any(is_stale_throughout)
}

/// An effect that the shop refused and an operator dismissed counts as told: Paylatch did its part.
fn view(case: &Case<'_>) -> View {
    let mut view = View { is_paid: case.story.is(Oddity::Imported), ..View::default() };
    for told in &case.told {
        view.is_paid |= told.is_success();
        view.has_failed |= told.is_failure();
        match told.effect_type.as_str() {
            "payment.returned" | "payment.reversed" if !view.is_paid => view.is_returned = true,
            "payment.refunded" | "payment.refund_failed" => {
                view.refunded_cents = told.refunded_total_cents.unwrap_or_default();
            }
            "payment.disputed" => view.dispute = Some(Dispute::Open),
            "payment.dispute_won" => view.dispute = Some(Dispute::Won),
            "payment.reversed" => view.dispute = Some(Dispute::Lost),
            _ => {}
        }
    }
    view
}

fn last_bound_to_know(story: &Story) -> usize {
    let moments = &story.moments;
    // Some webhooks say only that something changed. If an earlier one was omitted and the lookup lags, the
    // earlier change is taken for the one that was meant.
    let can_mislead = only_hints(story.payment.provider) && story.has_lagged();
    let is_harmless = |moment: &&Moment| !can_mislead || moment.is_announced || moment.truth.phase == Phase::Open;
    let sure = moments.iter().take_while(is_harmless).count();
    let announced = moments[..sure].iter().rposition(|moment| moment.is_announced);

    // At these providers a payment does not show its disputes, so no sync finds one.
    let hides_disputes = matches!(story.payment.provider, Provider::Square | Provider::Razorpay | Provider::Woovi);
    let is_shown = |moment: &&Moment| !hides_disputes || moment.truth.dispute.is_none();
    let synced =
        story.synced_ms.and_then(|at_ms| story.until(at_ms).iter().take_while(is_shown).count().checked_sub(1));

    // A payment that is known is rechecked for as long as it is open, and no longer.
    let is_known = moments.iter().any(|moment| moment.is_announced) || story.bound_ms.or(story.synced_ms).is_some();
    let closed = moments.iter().position(|moment| !matches!(moment.truth.phase, Phase::Open | Phase::Authorized));
    let rechecked = closed.filter(|_| is_known && story.has_lookup() && !story.is(Oddity::Blind));

    announced.max(synced).max(rechecked).unwrap_or(0)
}

/// Asaas lists no charge that is deleted. Of Stripe's events twenty types are read, and `charge.failed` is not one.
fn last_in_a_list(story: &Story) -> usize {
    let is_shown = |moment: &Moment| match moment.truth.phase {
        Phase::Cancelled => story.payment.provider != Provider::Asaas,
        Phase::Declined => story.payment.flow() != Flow::BareCharge,
        _ => true,
    };
    story.moments.iter().rposition(is_shown).unwrap_or(0)
}

fn agrees(view: &View, kind: Kind, truth: Truth) -> bool {
    let has_succeeded = truth.phase == if kind == Kind::CardCheck { Phase::Authorized } else { Phase::Captured };
    if !has_succeeded {
        let has_failed = matches!(truth.phase, Phase::Declined | Phase::Cancelled | Phase::Expired);
        !view.is_paid && !view.is_returned && view.has_failed == has_failed
    } else if view.is_paid {
        // A dispute that was won before the shop heard of it is never told.
        let is_untold_win = view.dispute.is_none() && truth.dispute == Some(Dispute::Won);
        view.refunded_cents == truth.refunded_cents && (view.dispute == truth.dispute || is_untold_win)
    } else {
        view.is_returned && (truth.refunded_cents == truth.captured_cents || truth.dispute == Some(Dispute::Lost))
    }
}
