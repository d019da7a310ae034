//! Whether the settings, the webhooks and the lookup are speaking of the same payment.

use crate::model::evidence::comparable;
use crate::model::hold::Objection;
use crate::model::payment::Payment;
use crate::{Difference, Field, HoldReason, Observation, Stage, Twin};

const NOTHING: &str = "nothing";

/// `account` is the one in the settings.
pub(super) fn mismatch(payment: &Payment, account: Option<&str>, found: Option<&Observation>) -> Option<Objection> {
    let account = account.or(found.and_then(|found| found.own_account.as_deref())).map(comparable);
    let mut differences = of_the_webhooks(payment, account.as_deref(), found);
    if let Some(found) = found {
        differences.extend(of_the_lookup(payment, account.as_deref(), found));
    }
    Objection::over(HoldReason::Mismatch, differences)
}

/// Each value that a webhook stated is compared with the settings, or else the lookup, or else other webhooks.
fn of_the_webhooks(payment: &Payment, account: Option<&str>, found: Option<&Observation>) -> Vec<Difference> {
    let mut differences = Vec::new();
    let mut previous: Option<&(Field, String)> = None;
    for stated @ (field, value) in &payment.evidence.claims.stated {
        let webhook = ("webhook", value.as_str());
        if let Some(account) = account.filter(|_| *field == Field::Account) {
            differences.extend(difference(*field, ("setting", account), webhook));
        } else if let Some(looked_up) = found.and_then(|found| looked_up(found, *field)) {
            differences.extend(difference(*field, webhook, ("lookup", &looked_up)));
        } else if let Some((_, other)) = previous.filter(|(other_field, _)| other_field == field) {
            differences.extend(difference(*field, ("other webhook", other), webhook));
        }
        previous = Some(stated);
    }
    differences
}

/// A lookup that leaves out a value that it has to state agrees with nobody.
fn looked_up(found: &Observation, field: Field) -> Option<String> {
    match found.value_of(field) {
        Some(value) => Some(comparable(&value)),
        None => found.must_agree.contains(&field).then(|| NOTHING.to_owned()),
    }
}

/// Each side is a source and its value.
fn difference(field: Field, expected: (&str, &str), found: (&str, &str)) -> Option<Difference> {
    // An account is often a UUID, which one source spells in upper case and another in lower.
    let is_same =
        if field == Field::Account { expected.1.eq_ignore_ascii_case(found.1) } else { expected.1 == found.1 };
    (!is_same).then(|| Difference::new(field.code(), expected, found))
}

/// What is wrong with a lookup whatever webhooks say, as when a sync comes first.
fn of_the_lookup(payment: &Payment, account: Option<&str>, found: &Observation) -> Vec<Difference> {
    let mut differences = Vec::new();
    if let Some((account, looked_up)) = account.zip(looked_up(found, Field::Account)) {
        differences.extend(difference(Field::Account, ("setting", account), ("lookup", &looked_up)));
    }
    let charge = payment.evidence.confirmed();
    let paid_in = charge.currency.as_ref().filter(|_| charge.is_paid());
    if let Some((paid_in, now)) = paid_in.zip(found.currency.as_ref()) {
        differences.extend(difference(Field::Currency, ("payment", paid_in.as_str()), ("lookup", now.as_str())));
    }
    if let Some(other) = found.payment_id.as_deref().filter(|_| is_of_another(payment, found)) {
        differences.push(Difference::new("id", ("request", payment.key.payment_id.as_str()), ("lookup", other)));
    }
    for field in [Field::Currency, Field::Amount] {
        let is_compared = payment.evidence.claims.stated.iter().any(|(stated, _)| *stated == field);
        if found.must_agree.contains(&field) && found.value_of(field).is_none() && !is_compared {
            differences.push(Difference::new(field.code(), ("setting", "a field for it"), ("lookup", NOTHING)));
        }
    }
    if let Some((asked, received)) = found.amount.zip(found.received).filter(|_| has_stray_money(found)) {
        let source = if found.stage == Some(Stage::Paid) { "money received" } else { "money received after its end" };
        differences.push(Difference::new("amount", ("request", &asked.canonical()), (source, &received.canonical())));
    }
    differences
}

pub(crate) fn is_of_another(payment: &Payment, found: &Observation) -> bool {
    let stands_for = |id: &String| matches!(&found.twin, Some(Twin::PaymentOf(teller)) if teller.as_str() == id);
    found.payment_id.as_ref().is_some_and(|id| id != payment.key.payment_id.as_str() && !stands_for(id))
}

/// Less arrived than was asked for, or money arrived for a payment that ended unpaid.
pub(super) fn has_stray_money(found: &Observation) -> bool {
    let Some((asked, received)) = found.amount.zip(found.received) else { return false };
    if found.stage == Some(Stage::Paid) {
        received < asked
    } else {
        found.stage > Some(Stage::Authorized) && !received.is_zero()
    }
}
