//! Who is failing, since when and why. It is read from the payments whose work is being retried.

use std::collections::BTreeMap;

use maud::{Markup, html};
use paylatch_core::{DeliveryState, PaymentView, Step, TimelineEntry, Timestamp};

use super::parts::{ago, link, sentence, time};
use crate::output::{clean, counted};

const PAUSED: &str = "effects are paused";
/// In the timeline's entry for a delivery that was put off, and so says nothing of the shop.
const PUT_OFF: &str = " waits ";

struct Trouble<'a> {
    since: Timestamp,
    /// The latest attempt.
    last: &'a TimelineEntry,
    payments: usize,
}

/// The payment's last lookup, if it failed and another is planned.
pub(crate) fn failing_lookup(payment: &PaymentView) -> Option<&TimelineEntry> {
    let last = payment.timeline.iter().rfind(|entry| entry.step == Step::Lookup)?;
    (last.failure().is_some() && payment.due_at.is_some()).then_some(last)
}

/// `waiting` are the payments with unfinished work, and `is_more` says that older ones were not read.
pub(crate) fn banners(waiting: &[PaymentView], is_more: bool, now: Timestamp) -> Markup {
    let shop = Trouble::joined(waiting.iter().filter_map(of_the_shop).collect());
    let mut providers = BTreeMap::<_, Vec<_>>::new();
    for payment in waiting {
        providers.entry(payment.key.provider.as_str()).or_default().extend(of_the_provider(payment));
    }
    let providers = providers.into_iter().filter_map(|(name, all)| Some((name, Trouble::joined(all)?)));
    let count = |trouble: &Trouble<'_>| {
        format!("{}{}", if is_more { "at least " } else { "" }, counted(trouble.payments, "payment"))
    };
    html! {
        @if let Some(shop) = shop {
            div.notice.bad id="shop-trouble" role="alert" {
                p { strong { (shop_heading(shop.cause())) } " It has not been told of " (count(&shop)) "." }
                (shop.particulars("", now))
            }
        }
        @for (name, trouble) in providers {
            div.notice.warn.provider-trouble role="alert" {
                p { strong { "Lookups at " (name) " are failing." } " That delays " (count(&trouble)) "." }
                (trouble.particulars(name, now))
            }
        }
    }
}

fn shop_heading(cause: &str) -> &'static str {
    if cause.contains(PAUSED) {
        "Effects are paused, so the shop hears nothing."
    } else if cause.contains("HTTP ") {
        "The shop answers with errors."
    } else {
        "The shop cannot be reached."
    }
}

fn of_the_shop(payment: &PaymentView) -> Option<Trouble<'_>> {
    let is_failing = payment.effects.iter().any(|it| it.state == DeliveryState::Pending && it.failures > 0);
    let last = payment.timeline.iter().rfind(|entry| entry.step == Step::Delivery && cause_of(entry).is_some())?;
    is_failing.then(|| Trouble { since: began_at(&payment.timeline, last), last, payments: 1 })
}

fn of_the_provider(payment: &PaymentView) -> Option<Trouble<'_>> {
    let last = failing_lookup(payment)?;
    Some(Trouble { since: began_at(&payment.timeline, last), last, payments: 1 })
}

fn cause_of(entry: &TimelineEntry) -> Option<&str> {
    entry.failure().or_else(|| entry.text.ends_with(PAUSED).then_some(PAUSED))
}

/// The cause without its details, which may differ with every try.
fn sort_of_failure(entry: &TimelineEntry) -> Option<&str> {
    cause_of(entry)?.split(':').next()
}

/// When calls began to fail in the way that `last` did. An effect may have waited for days behind a refused one, or
/// have failed for another cause, and that is no part of this outage.
fn began_at(timeline: &[TimelineEntry], last: &TimelineEntry) -> Timestamp {
    let is_alike = |entry: &TimelineEntry| entry.step == last.step && sort_of_failure(entry) == sort_of_failure(last);
    let ended_otherwise =
        |entry: &TimelineEntry| entry.step == last.step && !is_alike(entry) && !entry.text.contains(PUT_OFF);
    let (before, run) = timeline.split_at(timeline.iter().rposition(ended_otherwise).map_or(0, |place| place + 1));
    let Some(first) = run.iter().position(is_alike) else { return last.at };
    // A timeline keeps the time of only the last in a run of failures. What asked for the call says when they began.
    let not_before = before.last().map_or(Timestamp::MIN, |entry| entry.at);
    let asks_for_a_call = |step: Step| matches!(step, Step::Notification | Step::Decision | Step::Operator);
    let occasion = run[..first].iter().rfind(|entry| asks_for_a_call(entry.step) && entry.at > not_before);
    occasion.unwrap_or(&run[first]).at
}

impl Trouble<'_> {
    /// It began with the first payment that fails as the latest attempt did.
    fn joined(all: Vec<Self>) -> Option<Self> {
        let last = all.iter().map(|it| it.last).max_by_key(|entry| entry.at)?;
        let alike = all.iter().filter(|it| sort_of_failure(it.last) == sort_of_failure(last));
        Some(Self { since: alike.map(|it| it.since).min()?, last, payments: all.len() })
    }

    fn cause(&self) -> &str {
        cause_of(self.last).unwrap_or_default()
    }

    fn particulars(&self, provider: &str, now: Timestamp) -> Markup {
        html! {
            p { "Since " (time(self.since)) " (" (ago(self.since, now)) "). " (sentence(&clean(self.cause()))) }
            p {
                "Nothing is lost: Paylatch keeps trying. "
                a href=(link("payments", &[("provider", provider), ("attention", "waiting")])) { "See what is waiting" }
            }
        }
    }
}
