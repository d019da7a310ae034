//! What a person has to know of a payment before anything else: why it is held, what it waits for, and what is due.

use maud::{Markup, html};
use paylatch_core::{Currency, EffectType, Hold, HoldReason, PaymentView, Status, Step, TimelineEntry, Timestamp};

use super::parts::{now, sentence, time, words};
use super::trouble;
use crate::output::{clean, differing};

/// How the timeline begins a decline. It has one even where the settings leave out that effect.
const DECLINE: &str = "an attempt to pay failed";

/// The last failed attempt, while the buyer has got no further.
pub(crate) fn decline(payment: &PaymentView) -> Option<&TimelineEntry> {
    let last = payment.timeline.iter().rfind(|it| it.step == Step::Notification && it.text.starts_with(DECLINE));
    last.filter(|_| payment.status == Status::Pending && payment.movements.is_empty())
}

/// When the provider needs the merchant's answer to a dispute or an inquiry.
pub(crate) fn deadline(payment: &PaymentView) -> Option<Timestamp> {
    payment.effects.iter().rev().find_map(|view| {
        let at = view.effect.data.particulars.respond_by?;
        let is_open = match view.effect.effect_type {
            EffectType::Disputed => payment.status == Status::Disputed,
            // No effect says that an inquiry has ended.
            EffectType::Warning => payment.status == Status::Paid && at > now(),
            _ => false,
        };
        is_open.then_some(at)
    })
}

/// For a payment that has [`PaymentView::awaits_order_since`].
pub(crate) fn awaited(payment: &PaymentView) -> &'static str {
    if payment.reference.is_some() { "Waiting for its order" } else { "Waiting for a reference" }
}

/// The gravest concern, if there is any.
pub(crate) fn card(payment: &PaymentView) -> Option<Markup> {
    if payment.is_releasing {
        let text = html! {
            p { "The hold lifts when the provider has been asked once more. This page follows it." }
            @if let Some(lookup) = trouble::failing_lookup(payment) { blockquote { "The last lookup " (clean(&lookup.text)) } }
        };
        return Some(framed("releasing", "Being released", text));
    }
    if payment.is_untaken {
        let text = html! { p { "Refund the buyer at the provider, or have the shop take the payment after all." } };
        return Some(framed("untaken", "The buyer was charged, and the shop took nothing", text));
    }
    if let Some(open) = &payment.hold {
        return Some(hold(open, payment.currency.as_ref()));
    }
    if let Some(since) = payment.awaits_order_since {
        return Some(wait(payment, since));
    }
    if payment.status == Status::Disputed {
        return Some(dispute(payment));
    }
    decline(payment).map(|attempt| {
        let text = html! {
            p { "No money has moved, and it can still be paid." }
            blockquote { (sentence(&clean(&attempt.text))) " " (time(attempt.at)) }
        };
        framed("declined", "Declined", text)
    })
}

fn framed(id: &str, heading: &str, text: Markup) -> Markup {
    html! { section.card.hold id=(id) { header { h2 { (heading) } } div.prose { (text) } } }
}

fn wait(payment: &PaymentView, since: Timestamp) -> Markup {
    let text = html! {
        p {
            "It has waited since " (time(since)) ". "
            @if payment.reference.is_some() {
                "The shop is told once it has registered the order. Without that, the payment is held after "
                code { "timing.hold_after" } "."
            } @else {
                "Nothing names its order yet. A later webhook may, or the shop can bind it to one."
            }
        }
    };
    framed("waiting", awaited(payment), text)
}

fn dispute(payment: &PaymentView) -> Markup {
    let opening = payment.effects.iter().rfind(|view| view.effect.effect_type == EffectType::Disputed);
    let cause = opening.and_then(|view| view.effect.data.particulars.cause.as_deref());
    let text = html! {
        @if let Some(at) = deadline(payment) {
            p { "The deadline for your answer at the provider is " strong { (time(at)) } "." }
        } @else {
            p { "Answer it at the provider. Paylatch has not been given its deadline." }
        }
        @if let Some(cause) = cause { blockquote { "The provider's reason: " (clean(cause)) } }
    };
    framed("disputed", "The buyer disputes this payment", text)
}

fn hold(hold: &Hold, currency: Option<&Currency>) -> Markup {
    html! {
        section.card.hold id="hold" {
            header { h2 { "Held for your decision" } code { (hold.reason.code()) } }
            div.prose {
                p { (remedy(hold.reason)) }
                @if hold.differences.is_empty() { blockquote { (clean(&hold.detail)) } }
            }
            @if !hold.differences.is_empty() {
                table.differences {
                    thead { tr { th { "Field" } th { "Expected" } th { "Found" } } }
                    tbody {
                        @for it in &hold.differences {
                            tr {
                                th scope="row" { (words(&it.field)) }
                                td { span.name { (clean(&differing(&it.field, &it.expected, currency))) } small { "from the " (it.expected_by) } }
                                td { span.name.found { (clean(&differing(&it.field, &it.found, currency))) } small { "from the " (it.found_by) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn remedy(reason: HoldReason) -> &'static str {
    match reason {
        HoldReason::Mismatch => "The webhook, the lookup and the settings disagree. Check with the provider first.",
        HoldReason::OrderAlreadyPaid => {
            "Another payment has paid this order. Refund one, keep this one, or fulfil again."
        }
        HoldReason::OrderMismatch => "The amount or the currency is not the order's. Correct the order, or release.",
        HoldReason::OrderMissing => "An order is required, and the shop has registered none. Register it, or release.",
        HoldReason::NotConfigured => "The lookup that has to confirm it is not set up. Set it up, then retry.",
        HoldReason::Unconfirmed => "No lookup showed what a webhook claimed. Check with the provider first.",
        HoldReason::Unreadable => "An authentic notification could not be understood. Read it below.",
        HoldReason::Takeover => {
            "It may be from before the takeover. Release it if it is unfulfilled, or else dismiss it."
        }
        HoldReason::Refused => "The shop refused an effect, and later ones wait behind it. Fix the cause, then retry.",
        _ => "It waits for an operator.",
    }
}
