//! The pieces that several pages show. Maud escapes markup, and `clean` stops outside text from reordering a line.

use maud::{Markup, html};
use paylatch_core::ports::Host;
use paylatch_core::{Amount, Currency, DeliveryState, PaymentKey, Reference, TimelineEntry, Timestamp};
use paylatch_runtime::SystemHost;

use crate::output::{self, clean};

pub(crate) fn now() -> Timestamp {
    SystemHost.now()
}

/// A relative address, without the parameters that are empty.
pub(crate) fn link(page: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().copied().filter(|(_, value)| !value.is_empty());
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { page.to_owned() } else { format!("{page}?{query}") }
}

pub(crate) fn payment_link(key: &PaymentKey) -> String {
    payment_link_after(key, "")
}

/// The payment's page, with the notice of the action that had this ticket.
pub(crate) fn payment_link_after(key: &PaymentKey, ticket: &str) -> String {
    link("payment", &[("provider", key.provider.as_str()), ("id", key.payment_id.as_str()), ("notice", ticket)])
}

pub(crate) fn order_link(reference: &Reference) -> String {
    link("order", &[("reference", reference.as_str())])
}

fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// `order_mismatch` is "Order mismatch".
pub(crate) fn words(code: &str) -> String {
    capitalised(&code.replace('_', " "))
}

pub(crate) fn sentence(text: &str) -> String {
    format!("{}.", capitalised(text.trim_end_matches('.')))
}

/// `tone` is a class of the stylesheet: `good`, `warn`, `bad`, `info` or `plain`.
pub(crate) fn pill(tone: &str, text: &str) -> Markup {
    html! { span class={ "pill " (tone) } { (text) } }
}

pub(crate) fn delivery(state: DeliveryState) -> Markup {
    let tone = match state {
        DeliveryState::Delivered => "good",
        DeliveryState::Pending => "info",
        DeliveryState::Refused => "bad",
        _ => "plain",
    };
    pill(tone, &words(state.code()))
}

pub(crate) fn nothing() -> Markup {
    html! { span.muted { "—" } }
}

pub(crate) fn money(amount: Option<Amount>, currency: Option<&Currency>) -> Markup {
    let Some(amount) = amount else { return nothing() };
    html! {
        span.money {
            (amount.in_currency(currency).to_string())
            @if let Some(currency) = currency { " " span.muted { (currency.as_str()) } }
        }
    }
}

pub(crate) fn order(reference: Option<&Reference>) -> Markup {
    let Some(reference) = reference else { return nothing() };
    html! { a.name href=(order_link(reference)) { (clean(reference.as_str())) } }
}

/// Like `2026-09-07 12:05:01`.
pub(crate) fn clock(at: Timestamp) -> String {
    output::time(at).replace('T', " ").replace('Z', "")
}

/// Like `2026-09-07`.
pub(crate) fn day(at: Timestamp) -> String {
    clock(at).chars().take_while(|c| *c != ' ').collect()
}

pub(crate) fn time(at: Timestamp) -> Markup {
    html! { time datetime=(output::time(at)) { (clock(at)) } }
}

pub(crate) fn ago(at: Timestamp, now: Timestamp) -> String {
    match now.since(at).as_secs() {
        seconds @ 0..60 => format!("{seconds} s ago"),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

pub(crate) fn empty(heading: &str, advice: Markup) -> Markup {
    html! { div.empty { strong { (heading) } p { (advice) } } }
}

pub(crate) fn timeline(entries: &[TimelineEntry]) -> Markup {
    html! {
        section.card id="timeline" {
            header { h2 { "Timeline" } span.muted { "Oldest first" } }
            @if entries.is_empty() {
                (empty("Nothing has happened yet", html! { "Notifications, lookups and deliveries will show here." }))
            } @else {
                ol.timeline {
                    @for entry in entries {
                        li class=(entry.step.code()) {
                            span.step { (words(entry.step.code())) }
                            span.text {
                                (clean(&entry.text))
                                @if entry.times > 1 { " " (pill("plain", &format!("{} times", entry.times))) }
                            }
                            (time(entry.at))
                        }
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_stays_text_in_a_link_and_on_the_page() {
        let reference: Reference = "<b>a&b#\"\u{202e}".parse().unwrap();
        let shown = order(Some(&reference)).into_string();
        assert!(shown.contains(r#"href="order?reference=%3Cb%3Ea%26b%23%22%E2%80%AE""#), "{shown}");
        assert!(shown.contains(r">&lt;b&gt;a&amp;b#&quot;\u{202e}<"), "{shown}");
    }

    #[test]
    fn an_age_takes_the_unit_that_fits() {
        let ages = [5, 90, 7200, 259_200].map(|seconds| ago(Timestamp::MIN, Timestamp::from_millis(seconds * 1000)));
        assert_eq!(ages, ["5 s ago", "1 min ago", "2 h ago", "3 days ago"]);
    }
}
