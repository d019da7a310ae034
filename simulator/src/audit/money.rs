//! Whether each effect was true when it arrived, and rested on the right word.

use paylatch_sandbox::{Dispute, Kind, Phase, Provider, Step};

use super::{Case, Check, Told, Verdict};
use crate::ledger::{Ledger, Oddity, Story, Verb};

pub(super) fn check(ledger: &Ledger, case: &Case<'_>, verdict: &mut Verdict) {
    let (mut is_paid, mut refunded_cents) = (case.story.is(Oddity::Imported), 0_u64);
    for (place, told) in case.told.iter().enumerate() {
        let about = (case, told);
        verdict.require(Check::Truthful, about, is_true(case.story, told), "is not what had happened by then");
        let is_early = ledger.took_over_ms.is_some_and(|at_ms| told.at_ms + 1000 < at_ms);
        verdict.require(Check::Truthful, about, !is_early, "came while its account was only watched");
        verdict.require(Check::Confirmed, about, is_confirmed(case.story, told), "rests on the wrong word");

        let mut news = case.told[..place].iter().filter(|other| !other.needs_no_lookup());
        let has_one_id = told.needs_no_lookup() || news.all(|other| other.payment_id == told.payment_id);
        verdict.require(Check::OneId, about, has_one_id, "tells of the same money under a second id");

        if told.is_success() {
            // A share can be told as a part, and later as what completed its order. Never the other way round.
            let is_first = case.told[..place]
                .iter()
                .filter(|other| other.is_success())
                .all(|other| other.effect_type == "payment.part_paid" && told.effect_type == "payment.paid");
            verdict.require(Check::PaidOnce, about, is_first, "tells of money that was told before");
            verdict.require(Check::Truthful, about, is_own_money(case.story, told), "is not this shop's news");
            let was_paid_before =
                case.story.captured_ms().zip(ledger.took_over_ms).is_some_and(|(it, at)| it + 1000 < at);
            let is_released = case
                .story
                .actions
                .iter()
                .any(|action| matches!(action.verb, Verb::Release("takeover" | "unconfirmed")));
            verdict.require(Check::Truthful, about, !was_paid_before || is_released, "is the old handler's");
            is_paid = true;
        }
        let is_unpaid =
            told.is_failure() || matches!(told.effect_type.as_str(), "payment.authorized" | "payment.returned");
        verdict.require(Check::NeverBack, about, !(is_paid && is_unpaid), "came after the payment was paid");

        let change_cents = told.cents.filter(|cents| *cents > 0);
        let expected_cents = match told.effect_type.as_str() {
            "payment.refunded" => change_cents.and_then(|cents| refunded_cents.checked_add(cents)),
            "payment.refund_failed" => change_cents.and_then(|cents| refunded_cents.checked_sub(cents)),
            _ => continue,
        };
        is_paid |= ledger.straddles_the_takeover(case.story);
        let adds_up = is_paid && expected_cents.is_some() && expected_cents == told.refunded_total_cents;
        // The shop has an earlier total from its old handler.
        let follows_old_total = refunded_cents == 0 && ledger.straddles_the_takeover(case.story);
        verdict.require(
            Check::RefundsAddUp,
            about,
            adds_up || follows_old_total,
            "does not lead from the last total to its own",
        );
        refunded_cents = told.refunded_total_cents.unwrap_or(refunded_cents);
    }
}

fn is_own_money(story: &Story, told: &Told<'_>) -> bool {
    match story.oddity {
        // Only its payment says that an order is a test, and that may not show yet.
        Some(Oddity::Test) if story.payment.twin_id().is_some() => story.has_lagged(),
        // Mollie's webhook does not say so either, and an operator has taken its word.
        Some(Oddity::Test) => story.payment.provider == Provider::Mollie && told.confirmed_by == "operator",
        Some(Oddity::Imported) => false,
        Some(Oddity::Foreign) => story.actions_until(told.at_ms).any(|action| matches!(action.verb, Verb::Release(_))),
        Some(Oddity::Blind) | None => true,
    }
}

fn is_true(story: &Story, told: &Told<'_>) -> bool {
    let (payment, truth) = (&story.payment, story.truth_at(told.at_ms));
    let has_taken = |step: Step| story.until(told.at_ms).iter().any(|moment| moment.step == step);
    let is_the_amount = match payment.provider {
        Provider::Hiboupay => told.cents.is_none(),
        // A described provider's amounts come from lookups, so an operator's word alone has none.
        provider
            if told.cents.is_none() && Provider::DESCRIBED.contains(&provider) && told.confirmed_by == "operator" =>
        {
            true
        }
        // The old handler's money may show only through its refund.
        _ if told.cents.is_none() => told.effect_type == "payment.linked" && told.order_check == "overridden",
        _ => told.cents == Some(truth.captured_cents) && told.currency == payment.currency,
    };
    // With no lookup, an operator cannot see that one of the refunds has failed. Nor does anything say how much can go
    // back of a payment that is known only by its refunds, and that an operator has counted as the old handler's.
    let is_unpriced =
        !story.has_lookup() && story.actions_until(told.at_ms).any(|it| it.verb == Verb::Dismiss("takeover"));
    let most_cents = if told.confirmed_by == "operator" || is_unpriced { u64::MAX } else { truth.captured_cents };
    let refundable_cents = story.ever_refunded_cents(told.at_ms).min(most_cents);
    let says_so = match (payment.kind, told.effect_type.as_str()) {
        (_, "payment.held") => true,
        (Kind::Payment, "order.changed") => truth.phase == Phase::Captured && told.cents.is_none(),
        // Asaas's wait is a due date that has passed.
        (Kind::Payment, "payment.attempt_failed") if payment.provider == Provider::Asaas => has_taken(Step::Await),
        (Kind::Payment, "payment.attempt_failed") => has_taken(Step::Decline),
        (Kind::Payment, "payment.warning") => story.suspected_ms.is_some_and(|at_ms| at_ms <= told.at_ms),
        (Kind::Payment, "payment.paid" | "payment.part_paid" | "payment.linked")
        | (Kind::Payout, "payout.delivered") => truth.phase == Phase::Captured && is_the_amount,
        (Kind::Payment, "payment.authorized") | (Kind::CardCheck, "card_check.verified") => has_taken(Step::Authorize),
        (Kind::Payment, "payment.failed") | (Kind::Payout, "payout.failed") => truth.phase == Phase::Declined,
        (Kind::CardCheck, "card_check.failed") => matches!(truth.phase, Phase::Declined | Phase::Cancelled),
        (Kind::Payment, "payment.cancelled") => truth.phase == Phase::Cancelled,
        (Kind::Payment, "payment.expired") => truth.phase == Phase::Expired,
        (Kind::Payment, "payment.refunded") => refundable_cents > 0,
        (Kind::Payment, "payment.refund_failed") => has_taken(Step::FailRefund),
        (Kind::Payment, "payment.returned") => story.was_wholly_refunded(told.at_ms),
        (Kind::Payment, "payment.disputed") => truth.dispute.is_some(),
        (Kind::Payment, "payment.dispute_won") => truth.dispute == Some(Dispute::Won),
        (Kind::Payment, "payment.reversed") => has_taken(Step::LoseDispute),
        _ => false,
    };
    says_so && told.refunded_total_cents.is_none_or(|total_cents| total_cents <= refundable_cents)
}

fn is_confirmed(story: &Story, told: &Told<'_>) -> bool {
    let effect_type = told.effect_type.as_str();
    if told.is_failure() || told.is_notice() || effect_type == "payment.held" {
        return true;
    }
    // A lookup that shows no dispute does not contradict a win, and one that lags can show none.
    let is_unopposed_win = effect_type == "payment.dispute_won" && story.has_lagged();
    let vouches = |verb| matches!(verb, Verb::Release("unconfirmed") | Verb::Dismiss("takeover"));
    let is_released = story.actions_until(told.at_ms).any(|action| vouches(action.verb));
    match told.confirmed_by.as_str() {
        "lookup" => story.has_lookup() && !story.is(Oddity::Blind),
        "webhook" => !story.has_lookup() || is_unopposed_win || is_released,
        "operator" => is_released || (story.is(Oddity::Imported) && effect_type == "order.changed"),
        _ => false,
    }
}
