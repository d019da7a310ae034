//! Comparing what a provider says of a payment with what the shop has been told.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::model::payment::Payment;
use crate::{Amount, Currency, DeliveryState, Observation, PaymentKey, Reference, Status, Timestamp};

/// One payment's money, by one side's account.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Figures {
    /// What was captured. `None` where that side does not say.
    pub paid: Option<Amount>,
    /// What has gone back to the buyer.
    pub refunded: Amount,
    /// A dispute is lost.
    pub charged_back: bool,
    /// In what.
    pub currency: Option<Currency>,
}

/// How the two sides differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Discrepancy {
    /// The provider has money that the shop was not told of.
    MissingHere,
    /// The shop was told of money that the provider does not have.
    MissingThere,
    /// Both have it, with other amounts, refunds or chargebacks.
    AnotherAmount,
    /// It waits for an operator, or one has turned it down.
    Held,
    /// The shop has not acknowledged one of its effects.
    Undelivered,
}

/// One payment, by both accounts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The id under which its money is told.
    #[serde(flatten)]
    pub key: PaymentKey,
    /// Its order.
    pub reference: Option<Reference>,
    /// When it was paid, as nearly as its provider says.
    #[serde(skip)]
    pub paid_at: Option<Timestamp>,
    /// How much earlier or later that may have been, as where a provider gives only the day.
    #[serde(skip)]
    pub paid_within: Option<RangeInclusive<Timestamp>>,
    /// `None`: it has no such money.
    pub at_provider: Option<Figures>,
    /// `None`: it was told of none.
    pub at_shop: Option<Figures>,
    /// `None`: they agree.
    pub difference: Option<Discrepancy>,
}

/// What a provider says of one payment.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Statement<'a> {
    /// All of it, as it stands.
    Whole(&'a Observation),
    /// Some of its steps, as in a report of one month. Others may lie outside it.
    Steps(&'a [Observation]),
    /// It has no such payment.
    Nothing,
}

impl<'a> Statement<'a> {
    pub(crate) fn observations(self) -> &'a [Observation] {
        match self {
            Self::Whole(seen) => std::slice::from_ref(seen),
            Self::Steps(steps) => steps,
            Self::Nothing => &[],
        }
    }
}

pub(crate) fn compare(payment: &Payment, statement: Statement<'_>, now: Timestamp) -> Comparison {
    let said = statement.observations();
    let blank = Payment::new(payment.key.clone(), payment.kind, 0, Timestamp::MIN);
    let stated = as_said(&blank, said);
    let at_provider = match statement {
        Statement::Steps(_) => figures_with_steps(payment, &stated, said),
        _ => confirmed_figures(&stated),
    };
    let at_shop = told_figures(payment);

    let stated_time = payment.evidence.about.paid_at.or(said.iter().filter_map(|seen| seen.paid_at).min());
    let width = |seen: &&Observation| seen.paid_within.as_ref().map(|span| span.end().since(*span.start()));
    let best_dated = said.iter().filter(|seen| seen.paid_within.is_some()).min_by_key(width);
    let rough_time = payment.evidence.about.paid_about().or(best_dated.and_then(|seen| seen.paid_about(now)));
    let paid_at = stated_time.or(rough_time);
    let span = best_dated.and_then(|seen| seen.paid_within.clone()).filter(|_| stated_time.is_none());
    Comparison {
        key: payment.key.clone(),
        reference: payment.reference().or(said.iter().find_map(|seen| seen.reference.as_ref())).cloned(),
        paid_at,
        paid_within: span.or(paid_at.map(|at| at..=at)),
        difference: difference(payment, at_provider.as_ref(), at_shop.as_ref()),
        at_provider,
        at_shop,
    }
}

fn as_said(payment: &Payment, said: &[Observation]) -> Payment {
    let mut payment = payment.clone();
    said.iter().for_each(|seen| payment.evidence.claim_money(seen));
    payment.evidence.accept_claims();
    payment
}

/// The steps, with whatever is known from before and after them. A captured total that they state outranks that.
fn figures_with_steps(payment: &Payment, stated: &Payment, steps: &[Observation]) -> Option<Figures> {
    let joined = as_said(payment, steps);
    let has_lost_money = !joined.evidence.refunded().is_zero() || joined.evidence.disputes.is_any_lost();
    if !joined.evidence.confirmed().is_paid() && has_lost_money {
        return Some(Figures { paid: None, ..figures(&joined) });
    }
    let mut figures = confirmed_figures(&joined)?;
    if steps.iter().any(|seen| seen.captured_total().is_some()) && !joined.evidence.confirmed().is_voided() {
        figures.paid = stated.evidence.confirmed().captured();
        figures.currency = stated.evidence.confirmed().currency.clone();
    }
    Some(figures)
}

fn confirmed_figures(payment: &Payment) -> Option<Figures> {
    payment.evidence.confirmed().is_paid().then(|| figures(payment))
}

fn figures(payment: &Payment) -> Figures {
    Figures {
        paid: payment.evidence.confirmed().captured(),
        refunded: payment.evidence.refunded(),
        charged_back: payment.evidence.disputes.is_any_lost(),
        currency: payment.evidence.confirmed().currency.clone(),
    }
}

fn told_figures(payment: &Payment) -> Option<Figures> {
    if !payment.told.is_paid() {
        // One effect has told it that the money came and went.
        let is_told = matches!(payment.status(), Status::Refunded | Status::Reversed);
        return confirmed_figures(payment).filter(|_| is_told);
    }
    let paid = payment.told.paid().and_then(|paid| paid.captured).or(payment.evidence.confirmed().amount);
    Some(Figures { paid, refunded: payment.told.refunded(), ..figures(payment) })
}

fn difference(payment: &Payment, at_provider: Option<&Figures>, at_shop: Option<&Figures>) -> Option<Discrepancy> {
    let is_untold = payment.evidence.confirmed().is_paid() && at_shop.is_none() && payment.ignored.is_none();
    let is_withheld = payment.is_held() || is_untold;
    let has_unsent_effect = payment.outbox.entries.iter().any(|entry| entry.state == DeliveryState::Pending);
    let has_skipped_money = payment.outbox.entries.iter().any(|entry| {
        entry.state == DeliveryState::Dismissed && entry.effect_type.moves_money() && !payment.told.is_old()
    });
    match (at_provider, at_shop) {
        (None, None) => None,
        _ if is_withheld => Some(Discrepancy::Held),
        (Some(_), None) => Some(Discrepancy::MissingHere),
        // A receipt that was undone, or a capture that failed, leaves nothing on either side.
        (None, Some(told)) if told.paid != Some(Amount::ZERO) || payment.evidence.confirmed().is_free() => {
            Some(Discrepancy::MissingThere)
        }
        (Some(stated), Some(told)) if differ(stated, told) => Some(Discrepancy::AnotherAmount),
        _ if has_unsent_effect || has_skipped_money => Some(Discrepancy::Undelivered),
        _ => None,
    }
}

/// What one side does not state agrees with anything.
fn differ(one: &Figures, other: &Figures) -> bool {
    one.paid.zip(other.paid).is_some_and(|(one, other)| one != other)
        || one.currency.as_ref().zip(other.currency.as_ref()).is_some_and(|(one, other)| one != other)
        || one.refunded != other.refunded
        || one.charged_back != other.charged_back
}
