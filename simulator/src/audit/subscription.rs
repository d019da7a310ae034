//! Whether the shop was told only of turns that a subscription had taken, and of the last that could be known.

use paylatch_sandbox::{Phase, Provider};

use super::{Case, Check, Verdict, ending};
use crate::ledger::{Ledger, News, Story, Verb};

pub(super) fn check(ledger: &Ledger, case: &Case<'_>, verdict: &mut Verdict) {
    let story = case.story;
    let mut known = Phase::Open;
    for told in
        case.told.iter().filter(|told| !matches!(told.effect_type.as_str(), "payment.held" | "subscription.changed"))
    {
        let phase = match told.effect_type.as_str() {
            "subscription.activated" => Phase::ACTIVE,
            "subscription.past_due" => Phase::PAST_DUE,
            "subscription.paused" => Phase::PAUSED,
            "subscription.ended" => Phase::ENDED,
            _ => Phase::New,
        };
        let has_been_so = story.until(told.at_ms).iter().any(|moment| moment.truth.phase == phase);
        // An operator may grant access because a payment came, while no lookup works.
        let is_granted = told.confirmed_by == "operator" && phase == Phase::ACTIVE;
        verdict.require(Check::Truthful, (case, told), has_been_so || is_granted, "is not what had happened by then");
        verdict.require(Check::NeverBack, (case, told), known != Phase::ENDED, "came after the end");
        verdict.require(Check::NoNeedlessRepeat, (case, told), phase != known, "tells what the shop knew");
        known = phase;
    }

    let is_overruled = story.actions.iter().any(|action| matches!(action.verb, Verb::Dismiss(_) | Verb::Release(_)));
    if !ledger.asks_for_more
        || is_overruled
        || ledger.straddles_the_takeover(story)
        || ending::has_outlasted_patience(story)
    {
        return;
    }
    let last_announced = story.moments.iter().rposition(|moment| moment.is_announced).unwrap_or(0);
    // Only Stripe lists the changes of a subscription.
    let is_listed = story.payment.provider == Provider::Stripe && ledger.news != News::Webhooks;
    let last_known = if is_listed { story.moments.len() - 1 } else { last_announced };
    let possible: Vec<Phase> = story.moments[last_known..].iter().map(|moment| moment.truth.phase).collect();
    // Mercado Pago shows a failure only on the bill, so a payment that comes after that ends it.
    let fell_behind_ms = story.moments.iter().find(|it| it.truth.phase == Phase::PAST_DUE).map(|it| it.at_ms);
    let cycles = ledger.stories.iter().filter(|it| it.payment.subscription.as_ref() == Some(&story.payment.id));
    let is_paid_up = story.payment.provider == Provider::Mercadopago
        && possible.contains(&Phase::PAST_DUE)
        && cycles.map(Story::captured_ms).any(|captured_ms| captured_ms >= fell_behind_ms);

    let is_right = possible.contains(&known) || (is_paid_up && known == Phase::ACTIVE);
    if !is_right {
        verdict.add(Check::ShopKnows, format!("{}: the shop has {known:?}, and not one of {possible:?}", case.name()));
    }
}
