//! Timelines as a person reads them. What is stored is terse, and has amounts as their provider wrote them.

use paylatch_core::{Amount, Currency, Foreseen, OrderView, PaymentView, Preview, Step, TimelineEntry};

pub fn of_payment(payment: &PaymentView) -> Vec<TimelineEntry> {
    let mut entries = payment.timeline.clone();
    for entry in entries.iter_mut().filter(|entry| entry.step == Step::Lookup && entry.failure().is_none()) {
        entry.text = answer(&entry.text, payment.currency.as_ref());
    }
    entries
}

pub fn of_order(order: &OrderView) -> Vec<TimelineEntry> {
    let mut entries: Vec<_> = order.timeline.iter().filter(|entry| entry.step != Step::Lookup).cloned().collect();
    for payment in &order.payments {
        for mut lookup in of_payment(payment).into_iter().filter(|entry| entry.step == Step::Lookup) {
            lookup.text = format!("{}: {}", payment.key, lookup.text);
            entries.push(lookup);
        }
    }
    // Within one millisecond, a notification comes before its lookup, and that before what was decided.
    entries.sort_by_key(|entry| (entry.at, entry.step != Step::Notification, entry.step != Step::Lookup));
    entries
}

/// As it is stored, a declined card's "failed 100 BRL" reads like a call that failed.
fn answer(stored: &str, currency: Option<&Currency>) -> String {
    let padded = |word: &str| word.parse::<Amount>().map_or(word.to_owned(), |it| it.in_currency(currency).to_string());
    format!("the provider shows: {}", stored.split(' ').map(padded).collect::<Vec<_>>().join(" "))
}

/// What the shop would have been told of a watched payment.
pub fn of_preview(preview: &Preview) -> String {
    let in_words = |effect: &Foreseen| match effect.reason {
        Some(reason) => format!("{} as {reason}", effect.effect_type),
        None => effect.effect_type.to_string(),
    };
    let effects: Vec<_> = preview.effects.iter().map(in_words).collect();
    if effects.is_empty() { "would send nothing".to_owned() } else { format!("would send {}", effects.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_says_whose_it_is_and_has_its_currencys_decimals() {
        let shown = |stored, currency: &str| answer(stored, currency.parse().ok().as_ref());
        assert_eq!(shown("failed 100 BRL", "BRL"), "the provider shows: failed 100.00 BRL");
        assert_eq!(shown("paid 500.00 JPY refunded 5.0", "JPY"), "the provider shows: paid 500 JPY refunded 5");
    }
}
