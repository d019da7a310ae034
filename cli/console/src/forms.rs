//! The forms that act on payments.

use maud::{Markup, html};
use paylatch_core::{DeliveryState, HoldReason, PaymentView};

use super::notices::new_ticket;
use super::parts::{payment_link, words};

/// Whose name an action is recorded under.
pub(crate) enum Signer {
    /// The form offers this name, and takes any other.
    Typed(String),
    /// The form has no field for it.
    SignedIn(String),
}

/// Offers only the actions that fit the payment as it stands.
pub(crate) fn for_payment(payment: &PaymentView, by: &Signer, note: &str) -> Markup {
    let reason = payment.hold.as_ref().map(|hold| hold.reason);
    let is_settled = |state: DeliveryState| matches!(state, DeliveryState::Delivered | DeliveryState::Dismissed);
    let settled: Vec<_> = payment.effects.iter().rev().filter(|it| is_settled(it.state)).map(|it| &it.effect).collect();
    let unsent = payment.effects.iter().find(|it| !is_settled(it.state));
    let failing = unsent.filter(|it| it.state == DeliveryState::Pending && it.failures > 0).map(|it| &it.effect);
    let dismissal = match reason {
        Some(HoldReason::Refused) => "Give up on the refused effect, so that later ones can be sent.",
        _ => "Close the hold. The shop is not told, and the buyer is not refunded.",
    };
    let retrial = match payment {
        PaymentView { ignored: Some(_), .. } => "Read it again, with today's settings.",
        _ => "Send what failed again, and decide again.",
    };
    html! {
        form.card.actions id="actions" method="post" action=(payment_link(&payment.key)) {
            header { h2 { "Actions" } }
            (signature(by, note))
            @if let Some(hold) = &payment.hold { input type="hidden" name="hold" value=(hold.id); }
            @if payment.is_second_payment() {
                (named_button("keep", "Keep the money", "Count it toward the order. The shop ships nothing."))
                (named_button("fulfil_again", "Fulfil again", "Accept it as a sale of its own. The shop ships the order again."))
            } @else if reason.is_some_and(HoldReason::can_be_released) { (button("release", "Accept it despite this hold, and tell the shop.")) }
            @if reason.is_some() { (button("dismiss", dismissal)) }
            (button("retry", retrial))
            @if payment.is_dismissed { (named_button("undismiss", "Take back", "Take back the dismissal. The hold opens again, or the refused effect is sent again.")) }
            @if let Some(effect) = failing {
                input type="hidden" name="unsent" value=(effect.id);
                (button("skip", &format!("Give up on #{} {}, so that later effects can be sent.", effect.data.sequence, effect.effect_type)))
            }
            @if payment.ignored.is_none() { (button("sync", "Ask the provider, and decide now.")) }
            @if !settled.is_empty() {
                div.fields {
                    div.field {
                        label for="effect" { "Effect to send again" }
                        select id="effect" name="effect" {
                            @for effect in &settled {
                                option value=(effect.id) { "#" (effect.data.sequence) " " (effect.effect_type.code()) }
                            }
                        }
                    }
                }
                (button("redeliver", "Send it again, with the same id and body."))
                @if settled.len() > 1 {
                    (named_button("redeliver_all", "Send all", "Send every delivered effect again, in order."))
                }
            }
        }
    }
}

/// The fields of a [`Signed`](super::actions::Signed).
pub(crate) fn signature(by: &Signer, note: &str) -> Markup {
    html! {
        // Enter in a field presses the first button. This one is disabled, so Enter decides nothing.
        input type="submit" disabled hidden;
        input type="hidden" name="ticket" value=(new_ticket());
        div.fields {
            @if let Signer::Typed(name) = by {
                div.field {
                    label for="by" { "Your name" }
                    input id="by" name="by" value=(name) maxlength="60" required;
                }
            }
            div.field {
                label for="note" { "Note for the timeline" }
                input id="note" name="note" value=(note) maxlength="200" placeholder="Why, or a ticket";
            }
        }
    }
}

fn button(action: &str, explanation: &str) -> Markup {
    named_button(action, &words(action), explanation)
}

pub(crate) fn named_button(action: &str, name: &str, explanation: &str) -> Markup {
    html! {
        div.action {
            button name="action" value=(action) aria-describedby=(action) { (name) }
            small id=(action) { (explanation) }
        }
    }
}

/// `options` are values with their names.
pub(crate) fn select(name: &str, chosen: &str, options: &[(&str, String)]) -> Markup {
    html! {
        div.field {
            label for=(name) { (words(name)) }
            select id=(name) name=(name) {
                @for (value, text) in options { option value=(value) selected[*value == chosen] { (text) } }
            }
        }
    }
}
