//! Whether the shop was told only of states that a subscription had been in, and its newest effect is the true state.

use paylatch_sandbox::{Dispute, Phase, Provider, Step};

use super::{Case, Check, Told, Verdict, ending};
use crate::ledger::{Ledger, Moment, News, Story, Verb};

pub(super) fn check(ledger: &Ledger, case: &Case<'_>, verdict: &mut Verdict) {
    let mut newest: Option<&Told<'_>> = None;
    for told in case.told.iter().filter(|told| told.effect_type != "payment.held") {
        let (about, phase, known) = ((case, told), phase_of(Some(told)), phase_of(newest));
        let so_far = case.story.until(told.at_ms);
        // An operator may grant access because a payment came, while no lookup works.
        let is_by_operator = |it: &Told<'_>| it.confirmed_by == "operator" && it.at_ms <= told.at_ms;
        let is_granted = phase == Phase::ACTIVE && case.told.iter().any(is_by_operator);
        // At Square the status rests on an invoice and the plan on the subscription, and each lags by itself.
        let is_of_two_moments = case.story.payment.provider == Provider::Square
            && so_far.iter().any(|moment| moment.truth.phase == phase)
            && so_far.iter().any(|moment| moment.deal == told.deal);
        // At Mollie a debit that bounces shows as a chargeback, and the subscription may lag behind it.
        let has_bounced = |bill: &Story| {
            bill.payment.subscription.as_ref() == Some(&case.story.payment.id)
                && bill.truth_at(told.at_ms).dispute == Some(Dispute::Lost)
        };
        let is_unpaid = case.story.payment.provider == Provider::Mollie
            && phase == Phase::PAST_DUE
            && ledger.stories.iter().any(has_bounced);
        // While no lookup works, an operator may also take a failed or overdue bill to mean that it is past due.
        let has_failed = |bill: &Story| {
            bill.payment.subscription.as_ref() == Some(&case.story.payment.id)
                && bill.until(told.at_ms).iter().any(|moment| matches!(moment.step, Step::Decline | Step::Await))
        };
        let is_marked = phase == Phase::PAST_DUE && is_by_operator(told) && ledger.stories.iter().any(has_failed);
        let has_been_so =
            is_of_two_moments || is_unpaid || is_marked || so_far.iter().any(|moment| is_told(moment, Some(told)));
        verdict.require(Check::Truthful, about, has_been_so || is_granted, "is not what had happened by then");
        verdict.require(Check::NeverBack, about, known != Phase::ENDED, "came after the end");

        // The old handler may have had it in this state already.
        let is_taken_over = newest.is_none() && ledger.straddles_the_takeover(case.story);
        let fitting_type = match phase {
            _ if phase == known || (is_taken_over && told.previous_status == told.status) => "subscription.changed",
            Phase::ACTIVE => "subscription.activated",
            _ => &format!("subscription.{}", told.status),
        };
        verdict.require(Check::WellFormed, about, told.effect_type == fitting_type, "does not fit its status");
        let is_news =
            newest.is_none_or(|it| phase != known || it.deal != told.deal || it.paid_until != told.paid_until);
        verdict.require(Check::NoNeedlessRepeat, about, is_news, "tells what the shop knew");
        newest = Some(told);
    }
    check_newest(ledger, case, newest, verdict);
}

fn check_newest(ledger: &Ledger, case: &Case<'_>, newest: Option<&Told<'_>>, verdict: &mut Verdict) {
    let (story, known) = (case.story, phase_of(newest));
    // These are looked up for as long as they run, so neither a lost webhook nor a lag is an excuse.
    let is_polled = Provider::DESCRIBED.contains(&story.payment.provider) && newest.is_some();
    let is_overruled = story.actions.iter().any(|action| matches!(action.verb, Verb::Dismiss(_) | Verb::Release(_)));
    // Mollie shows a subscription only under its customer's id.
    let is_forgotten =
        story.payment.provider == Provider::Mollie && story.actions.iter().any(|it| it.verb == Verb::Erase);
    if !ledger.asks_for_more
        || is_forgotten
        || is_overruled
        || ledger.straddles_the_takeover(story)
        || (ending::has_outlasted_patience(ledger, story) && !is_polled)
    {
        return;
    }
    let last_announced = story.moments.iter().rposition(|moment| moment.is_announced).unwrap_or(0);
    let lists_its_changes = matches!(story.payment.provider, Provider::Stripe | Provider::Paypal);
    let is_listed = lists_its_changes && ledger.news != News::Webhooks;
    let possible = &story.moments[if is_listed || is_polled { story.moments.len() - 1 } else { last_announced }..];
    // Mercado Pago shows a failure only on the bill, so a payment that comes after that ends it.
    let fell_behind_ms = story.moments.iter().find(|it| it.truth.phase == Phase::PAST_DUE).map(|it| it.at_ms);
    let cycles = ledger.stories.iter().filter(|it| it.payment.subscription.as_ref() == Some(&story.payment.id));
    let is_paid_up = story.payment.provider == Provider::Mercadopago
        && possible.iter().any(|moment| moment.truth.phase == Phase::PAST_DUE)
        && cycles.map(Story::captured_ms).any(|captured_ms| captured_ms >= fell_behind_ms);

    // Paystack stops showing the period's end once that is the planned end, so it has to have been seen before.
    let has_no_date = story.payment.provider == Provider::Paystack
        && newest.is_some_and(|told| told.paid_until.is_empty())
        && possible.iter().any(|moment| moment.truth.phase == known);

    let is_right =
        has_no_date || possible.iter().any(|moment| is_told(moment, newest)) || (is_paid_up && known == Phase::ACTIVE);
    if !is_right {
        let (deal, truths) = (newest.map(|it| &it.deal), possible.iter().map(|it| (it.truth.phase, &it.deal)));
        let truths: Vec<_> = truths.collect();
        verdict.add(
            Check::ShopKnows,
            format!("{}: the shop has {known:?} {deal:?}, and not one of {truths:?}", case.name()),
        );
    }
}

/// Whether a shop that has stored this effect, or none, has the state of that moment.
fn is_told(moment: &Moment, told: Option<&Told<'_>>) -> bool {
    let phase = phase_of(told);
    moment.truth.phase == phase && told.is_none_or(|told| phase == Phase::ENDED || told.deal == moment.deal)
}

fn phase_of(told: Option<&Told<'_>>) -> Phase {
    match told.map(|told| told.status.as_str()) {
        None => Phase::Open,
        Some("active") => Phase::ACTIVE,
        Some("past_due") => Phase::PAST_DUE,
        Some("paused") => Phase::PAUSED,
        Some("ended") => Phase::ENDED,
        Some(_) => Phase::New,
    }
}
