//! Who is failing, since when and why. It is read from the payments whose work is being retried.

use std::collections::BTreeMap;

use maud::{Markup, html};
use paylatch_core::{DeliveryState, Page, PaymentView, Step, TimelineEntry, Timestamp};

use super::parts::{ago, link, sentence, time};
use crate::output::{clean, counted};

const PAUSED: &str = "effects are paused";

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

/// `oldest` is the first page of the payments with unfinished work.
pub(crate) fn banners(oldest: &Page, now: Timestamp) -> Markup {
    let waiting = &oldest.payments;
    let is_more = oldest.cursor.is_some();
    let shop = waiting.iter().filter_map(of_the_shop).reduce(Trouble::joined);
    let mut providers = BTreeMap::<_, Vec<_>>::new();
    for payment in waiting {
        providers.entry(payment.key.provider.as_str()).or_default().extend(of_the_provider(payment));
    }
    let providers =
        providers.into_iter().filter_map(|(name, all)| Some((name, all.into_iter().reduce(Trouble::joined)?)));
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
    let failing = payment.effects.iter().find(|it| it.state == DeliveryState::Pending && it.failures > 0)?;
    let is_attempt = |entry: &&TimelineEntry| {
        entry.step == Step::Delivery && (entry.failure().is_some() || entry.text.ends_with(PAUSED))
    };
    let last = payment.timeline.iter().rfind(is_attempt)?;
    // An effect that is sent again has failed only since it was asked for, however long ago it was decided.
    let is_redelivery = |entry: &&TimelineEntry| entry.step == Step::Operator && entry.text.starts_with("redelivery");
    let asked_at = payment.timeline.iter().rfind(is_redelivery).map_or(Timestamp::MIN, |entry| entry.at);
    Some(Trouble { since: failing.effect.timestamp.max(asked_at), last, payments: 1 })
}

fn of_the_provider(payment: &PaymentView) -> Option<Trouble<'_>> {
    let last = failing_lookup(payment)?;
    // A timeline keeps the time of only the last in a run of failures. The webhook before them says when they began.
    let since_success =
        payment.timeline.iter().rev().take_while(|it| it.step != Step::Lookup || it.failure().is_some());
    let causes = since_success.filter(|entry| matches!(entry.step, Step::Notification | Step::Lookup));
    Some(Trouble { since: causes.map(|entry| entry.at).min()?, last, payments: 1 })
}

impl Trouble<'_> {
    fn joined(self, other: Self) -> Self {
        let last = if other.last.at > self.last.at { other.last } else { self.last };
        Self { since: self.since.min(other.since), last, payments: self.payments + other.payments }
    }

    fn cause(&self) -> &str {
        self.last.failure().unwrap_or(PAUSED)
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
