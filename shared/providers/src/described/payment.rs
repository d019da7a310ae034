//! What a payment's own object says, whether a lookup or a list gave it.

use paylatch_core::{Currency, Observation, Origin, Stage};

use super::client::path;
use super::format::{Description, PaymentFormat, Scope};
use crate::json::Flaw;

pub(super) fn read(description: &Description, format: &PaymentFormat, payment: Scope<'_>) -> Result<Observation, Flaw> {
    let mut seen = Observation::default();
    seen.payment_id = Some(format.id.required(payment)?);
    seen.test_mode = format.test_when.holds(payment);
    seen.is_no_sale = format.no_sale_when.holds(payment);
    if seen.is_no_sale {
        return Ok(seen);
    }
    seen.stage = Some(format.status.of("status", payment)?);
    let currency: Currency = format.currency.required(payment)?;
    seen.amount = Some(description.amount(&format.amount, payment, &currency)?.ok_or_else(|| format.amount.missing())?);
    seen.reference = format.reference.optional(payment)?.filter(|_| !has_outranking_order(format, payment));
    seen.account = format.account.owned(payment);
    seen.created_at = description.time(&format.created_at, payment);
    seen.particulars.customer = format.customer.owned(payment);
    seen.particulars.method = format.method.text(payment).map(method);
    seen.particulars.subscription = format.subscription.owned(payment);
    seen.origin = format.renewal_when.holds(payment).then_some(Origin::Renewal);
    if seen.stage == Some(Stage::Paid) {
        describe_money(&mut seen, description, format, payment, &currency)?;
    }
    seen.currency = Some(currency);
    Ok(seen)
}

pub(super) fn has_outranking_order(format: &PaymentFormat, payment: Scope<'_>) -> bool {
    format.order.as_ref().is_some_and(|order| order.outranks_payment && path(&order.path, payment).is_some())
}

fn describe_money(
    seen: &mut Observation,
    description: &Description,
    format: &PaymentFormat,
    payment: Scope<'_>,
    currency: &Currency,
) -> Result<(), Flaw> {
    let asked = seen.amount.unwrap_or_default();
    // A provider that leaves it at zero where no capture was needed has the amount as its next place.
    let mut stated = Vec::new();
    for place in format.captured.iter() {
        stated.extend(description.amount(&place.clone().into(), payment, currency)?);
    }
    let came = stated.iter().copied().find(|it| !it.is_zero()).or(stated.first().copied()).unwrap_or(asked);
    if came.is_zero() && !asked.is_zero() {
        seen.stage = Some(Stage::Authorized);
        return Ok(());
    }
    // Where `amount` is what was requested, a payment that nobody requested can have zero there.
    let asked = if asked.is_zero() { came } else { asked };
    seen.amount = Some(asked);
    seen.captured = (came < asked).then_some(came);
    seen.prices.extend(description.amount(&format.price, payment, currency)?.filter(|_| came >= asked));
    // A tip, or a fee that the buyer bears, is no part of the order.
    seen.proceeds.gross = (came > asked).then_some(came);
    seen.proceeds.fee = description.amount(&format.fee, payment, currency).ok().flatten();
    seen.proceeds.net = seen.proceeds.fee.map(|fee| came.saturating_sub(fee));
    match description.span(&format.paid_at, payment) {
        Some(span) if span.start() == span.end() => seen.paid_at = Some(*span.start()),
        day => seen.paid_within = day,
    }
    Ok(())
}

/// Effects have one word for every sort of card.
fn method(word: &str) -> String {
    let word = word.to_ascii_lowercase();
    let is_a_card = matches!(word.replace(['_', '-', ' '], "").as_str(), "creditcard" | "debitcard");
    if is_a_card { "card".to_owned() } else { word }
}
