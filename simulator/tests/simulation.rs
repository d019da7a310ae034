//! The simulator's runs, at sizes that suit every commit.

use paylatch_sandbox::Provider;
use paylatch_simulator::{Seed, Trouble, growth, idle_catch_up, isolation, one_day, outage, run};

#[test]
fn two_thousand_seeds_keep_every_promise() {
    let summary = run(0..2000, None, None);
    assert!(summary.failures.is_empty(), "{}\n\n{summary}", summary.explain().unwrap_or_default());

    // A fault that never strikes, or an effect that never comes, would leave a promise untested.
    assert!(summary.counts.faults.values().all(|count| *count > 0), "{summary}");
    for effect_type in paylatch_core::EffectType::ALL.iter().map(|it| it.code()).filter(|code| *code != "ping") {
        assert!(summary.counts.effects.contains_key(effect_type), "no {effect_type} in\n{summary}");
    }
}

#[test]
fn one_providers_trouble_does_not_delay_another() {
    for trouble in [Trouble::ProviderHangs, Trouble::ProviderIsSlow, Trouble::ShopHangs, Trouble::RateLimit] {
        let run = isolation(trouble);
        assert!(run.is_within_bounds(), "{run}");
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let mut previous = Vec::new();
    for number in 0..10 {
        let seed = Seed { number, payments: None };
        let (first, second) = (seed.replay(), seed.replay());
        assert_eq!(first.trace, second.trace);
        assert_eq!(first.counts, seed.run().counts, "tracing changed seed {number}");
        assert_ne!(first.trace, previous);
        previous = first.trace;
    }
}

#[test]
fn an_outage_stays_within_its_bounds() {
    let outage = outage(2000);
    assert_eq!(outage.broken_bounds(), Vec::<&str>::new(), "{outage}");
    assert_eq!(outage.swept_lookups_peak, outage.budget, "the load never reached the budget:\n{outage}");
}

#[test]
fn no_cost_grows_with_the_table() {
    let small = growth(100);
    assert!(small.calls_per_webhook > 0 && small.calls_per_idle_sweep > 0 && small.items_per_page > 0, "{small}");
    assert_eq!(small, growth(5000));
}

#[test]
fn a_day_costs_the_same_out_of_a_hundred_times_as_many() {
    let (small, large) = (one_day(1, 250), one_day(100, 250));
    assert!(small.payments == 250 && small.is_close_to(large), "{small}, and then {large}");
}

#[test]
fn an_idle_catch_up_does_not_grow_with_the_table() {
    for provider in [Provider::Stripe, Provider::Mercadopago, Provider::Asaas] {
        let small = idle_catch_up(provider, 100);
        assert!((1..=6).contains(&small.list_calls), "{provider}: {small}");
        assert_eq!(small, idle_catch_up(provider, 600), "{provider}");
    }
}
