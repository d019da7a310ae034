//! Whether each order was paid its price, and whether each hold had a cause.
//!
//! The shop cannot see when a payment was decided. It knows that this was after the capture, so a registration that
//! was acknowledged before the capture must have counted. A later one counted if the effect says so.

use paylatch_sandbox::{Flow, Phase, Provider};

use super::{Case, Check, Told, Verdict};
use crate::ledger::{Ledger, News, Oddity, Order, Registration, Story, Verb};

/// What holds whichever order the payment has.
pub(super) fn check_payment(ledger: &Ledger, case: &Case<'_>, verdict: &mut Verdict) {
    for told in &case.told {
        let about = (case, told);
        if told.brings_money() || told.completes() {
            let is_allowed = match told.order_check.as_str() {
                "overridden" => is_released(about, "order_") || is_kept(about),
                "unregistered" => !ledger.requires_orders,
                "renewal" => case.story.payment.subscription.is_some(),
                _ => true,
            };
            verdict.require(Check::OrderAmount, about, is_allowed, "passed over its order without a release");
        } else if told.effect_type == "payment.held" {
            let is_possible = match told.reason.as_str() {
                "order_missing" => ledger.requires_orders,
                "mismatch" => case.story.is(Oddity::Foreign) || case.story.former_reference.is_some(),
                // PayPal shows a refund's amount apart from its payment, and later.
                "unreadable" if case.story.payment.provider == Provider::Paypal => {
                    case.story.ever_refunded_cents(told.at_ms) > 0
                }
                "unreadable" => case.story.has_nonsense,
                // Square's webhook does not say when the money came.
                "takeover" if told.confirmed_by == "operator" && case.story.payment.provider == Provider::Square => {
                    ledger.news != News::Webhooks
                }
                "takeover" => ledger.took_over_ms.is_some(),
                reason => matches!(reason, "unconfirmed" | "order_mismatch" | "order_already_paid"),
            };
            verdict.require(Check::HoldHasCause, about, is_possible, &format!("has no cause to say {}", told.reason));
        }
    }
}

pub(super) fn check(ledger: &Ledger, order: &Order, cases: &[&Case<'_>], verdict: &mut Verdict) {
    for &case in cases {
        for told in &case.told {
            let about = (case, told);
            if told.reference != order.reference {
                let is_bound = case.story.bound_ms.is_some_and(|at_ms| is_before_capture(case.story, at_ms));
                verdict.require(Check::OrderAmount, about, !(is_bound && told.brings_money()), "ignores its binding");
            } else if told.effect_type == "payment.held" {
                verdict.require(
                    Check::HoldHasCause,
                    about,
                    has_cause(ledger, order, cases, about),
                    "blames a sound order",
                );
            } else if told.order_check == "renewal" {
                let is_paid = |it: &&Case<'_>| it.story.truth_at(told.at_ms).phase == Phase::Captured;
                let mut others = cases.iter().filter(|it| it.name() != case.name()).peekable();
                let is_later =
                    case.story.payment.flow() == Flow::Renewal || (others.peek().is_some() && others.all(is_paid));
                verdict.require(Check::OrderAmount, about, is_later, "takes a first payment for a renewal");
            } else if told.completes() {
                let is_right = is_released(about, "order_mismatch")
                    || !is_guarded(order, about)
                    // Nobody can hold the old handler's share, even if it brings too much.
                    || (order.is_split && ledger.straddles_the_takeover(case.story))
                    || pays_the_price(order, cases, about);
                verdict.require(Check::OrderAmount, about, is_right, "is not for the order's price");
            }
        }
    }
    let has_old_money = cases.iter().any(|case| ledger.straddles_the_takeover(case.story));
    let is_priced = !order.registrations.is_empty() && !has_old_money;
    if order.last_read["status"] == "paid" && is_priced && !could_have_paid(order, cases, u64::MAX) {
        verdict.add(Check::OrderAmount, format!("{} reads as paid, and nobody paid its price", order.reference));
    }
}

fn is_kept((case, told): (&Case<'_>, &Told<'_>)) -> bool {
    case.story.actions_until(told.at_ms).any(|action| action.verb == Verb::Keep)
}

/// Whether an operator had released it from a hold whose reason starts like this.
pub(super) fn is_released((case, told): (&Case<'_>, &Told<'_>), reason: &str) -> bool {
    let mut verbs = case.story.actions_until(told.at_ms).map(|action| action.verb);
    told.order_check == "overridden" && verbs.any(|verb| matches!(verb, Verb::Release(it) if it.starts_with(reason)))
}

fn is_before_capture(story: &Story, at_ms: u64) -> bool {
    story.captured_ms().is_some_and(|captured_ms| at_ms < captured_ms)
}

/// Whether the payment had to be checked against a price. One that was told before that is judged by what its order
/// reads in the end.
fn is_guarded(order: &Order, (case, told): (&Case<'_>, &Told<'_>)) -> bool {
    let says_it_was_checked = matches!(told.order_check.as_str(), "matched" | "amount_unknown");
    let met_its_order_ms =
        case.story.captured_ms().max(case.story.binding_began_ms.filter(|_| told.effect_type == "payment.linked"));
    says_it_was_checked || order.registrations.iter().any(|it| Some(it.acknowledged_ms) < met_its_order_ms)
}

/// Whether these payments, alone or together, came to a price that the order has had, or an operator accepted one.
fn could_have_paid(order: &Order, cases: &[&Case<'_>], at_ms: u64) -> bool {
    let is_accepted = |case: &&Case<'_>| {
        case.story.actions_until(at_ms).any(|action| {
            matches!(action.verb, Verb::Release(it) if it.starts_with("order_")) || action.verb == Verb::Keep
        })
    };
    let is_met = |price: &Registration| {
        let alone = cases.iter().any(|case| {
            let is_on_trust = |told: &Told<'_>| told.confirmed_by == "operator" && told.cents.is_none();
            let is_unpriced = case.story.payment.provider == Provider::Hiboupay || case.told.iter().any(is_on_trust);
            is_unpriced || captured_cents(&[case], &price.currency, at_ms) == price.cents
        });
        alone || sums(cases, &price.currency, at_ms).contains(&price.cents)
    };
    cases.iter().any(is_accepted) || order.registrations.iter().any(is_met)
}

fn pays_the_price(order: &Order, cases: &[&Case<'_>], (case, told): (&Case<'_>, &Told<'_>)) -> bool {
    let registrations = &order.registrations;
    let in_force = registrations.iter().rposition(|it| is_before_capture(case.story, it.acknowledged_ms)).unwrap_or(0);
    let others: Vec<_> = cases.iter().copied().filter(|it| it.name() != case.name()).collect();
    let others_cents = sums(&others, &told.currency, told.at_ms);
    // The shop cannot see how much of a share was left when the order was completed.
    let is_partly_gone = order.is_split && cases.iter().any(|it| it.story.ever_refunded_cents(told.at_ms) > 0);
    let is_met = |price: &Registration| match told.cents {
        None => told.order_check != "matched" && told.order_check != "unregistered",
        Some(cents) => {
            let is_the_sum = others_cents.iter().any(|others| price.cents == cents + others) || is_partly_gone;
            is_the_sum && price.currency == told.currency && told.order_check != "unregistered"
        }
    };
    registrations[in_force..].iter().filter(|price| price.began_ms <= told.at_ms).any(is_met)
}

fn has_cause(ledger: &Ledger, order: &Order, cases: &[&Case<'_>], (case, told): (&Case<'_>, &Told<'_>)) -> bool {
    let mut prices = order.registrations.iter().filter(|price| price.began_ms <= told.at_ms);
    match told.reason.as_str() {
        "order_already_paid" => {
            let is_captured = |it: &&Case<'_>| it.story.truth_at(told.at_ms).phase == Phase::Captured;
            let subscription = &case.story.payment.subscription;
            // With no lookup to say which bill it is, an operator can let a renewal pay the order.
            let is_rival = |it: &&Case<'_>| {
                let is_on_trust = it.told.iter().any(|told| told.completes() && told.confirmed_by == "operator");
                it.name() != case.name()
                    && (subscription.is_none() || it.story.payment.subscription != *subscription || is_on_trust)
            };
            let others: Vec<_> = cases.iter().copied().filter(is_rival).filter(is_captured).collect();
            // A payment that was told before its order came is the payer only if it fits.
            // The currency of one that is still being decided cannot be known, so its amount is enough.
            let has_the_amount = |it: &&Case<'_>| {
                let cents = it.story.truth_at(told.at_ms).captured_cents;
                order.registrations.iter().any(|price| price.cents == cents)
            };
            let is_unregistered = others
                .iter()
                .any(|it| !order.registrations.iter().any(|price| is_before_capture(it.story, price.acknowledged_ms)));
            let is_payer_sound = ledger.requires_orders
                || is_unregistered
                || ledger.took_over_ms.is_some()
                || could_have_paid(order, &others, told.at_ms)
                || others.iter().any(has_the_amount);
            !others.is_empty() && is_payer_sound
        }
        "order_mismatch" => {
            let currency = &case.story.payment.currency;
            let own_cents = captured_cents(&[case], currency, told.at_ms);
            let all_cents = captured_cents(cases, currency, told.at_ms);
            let is_wrong =
                |cents| if order.is_split { all_cents != cents } else { own_cents != cents || all_cents != cents };
            // A described provider's amounts come from lookups. The hold then shows only what was asked for.
            let is_on_trust =
                told.confirmed_by == "operator" && Provider::DESCRIBED.contains(&case.story.payment.provider);
            let is_a_share_of_no_amount = order.is_split && (told.cents.is_none() || is_on_trust);
            is_a_share_of_no_amount || prices.any(|price| is_wrong(price.cents) || price.currency != *currency)
        }
        "order_missing" => !prices.any(|price| is_before_capture(case.story, price.acknowledged_ms)),
        _ => true,
    }
}

fn captured_cents(cases: &[&Case<'_>], currency: &str, at_ms: u64) -> u64 {
    let stories = cases.iter().map(|case| case.story).filter(|story| story.payment.currency == currency);
    stories.map(|story| story.truth_at(at_ms).captured_cents).sum()
}

/// What each choice among the payments comes to.
fn sums(cases: &[&Case<'_>], currency: &str, at_ms: u64) -> Vec<u64> {
    let with_or_without = |sums: Vec<u64>, case: &&Case<'_>| {
        sums.iter().flat_map(|sum| [*sum, sum + captured_cents(&[case], currency, at_ms)]).collect()
    };
    cases.iter().fold(vec![0], with_or_without)
}
