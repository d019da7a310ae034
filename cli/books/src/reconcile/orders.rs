//! The shop's own orders against Paylatch's: first each row of its file, then each order of the period that has none.

use anyhow::{Context, Result};
use paylatch_core::{
    Amount, DeliveryState, EffectType, EffectView, Error, Operator, OrderStatus, OrderView, PaymentView, Pipeline,
    Reference,
};
use serde::{Deserialize, Serialize};

use super::order_findings::{OrderDifference, OrderFinding, OrderFindings, Outcome};
use super::shop_file::{OrderTotals, ShopOrder};
use crate::concurrently::each;
use crate::output::{Counter, clean};
use crate::sheet::accents::other_spellings;
use crate::spool::Spool;

pub(super) struct Orders<'a> {
    pub(super) pipeline: &'a Pipeline,
    /// Only the orders of these accounts. With none, every order.
    pub(super) accounts: &'a [String],
    /// Who has the effects sent again, if anybody does.
    pub(super) fixer: Option<&'a Operator>,
}

/// An order that took money in the period. A file of the period's orders need not have an earlier one that was refunded
/// or renewed in it.
#[derive(Serialize, Deserialize)]
pub(super) struct Sold {
    reference: Reference,
    /// The sum of what its payments last told. It stands in where each payment is an order of its own, as a wallet's are.
    told: Option<OrderTotals>,
}

pub(super) fn add_sold(sold: &Spool<Sold>, payment: &PaymentView) -> Result<()> {
    let Some(reference) = &payment.reference else { return Ok(()) };
    let earlier = sold.get(reference.as_str())?.and_then(|it| it.told);
    let told = earlier.into_iter().chain(last_told(payment)).reduce(sum);
    sold.put(reference.as_str(), &Sold { reference: reference.clone(), told })
}

impl Orders<'_> {
    pub(super) async fn compare(&self, sold: &Spool<Sold>, at_shop: &Spool<ShopOrder>) -> Result<OrderFindings> {
        let findings = OrderFindings::new()?;
        let counter = Counter::new("Comparing orders");
        let of_the_shop = async |row: Result<ShopOrder>| {
            let row = row?;
            counter.add(1);
            let reference = self.as_we_spell_it(row.reference, sold).await?;
            let told = sold.get(reference.as_str())?.and_then(|it| it.told);
            self.compare_one(reference, Some(row.totals), told, &findings).await
        };
        each(at_shop.rows(), of_the_shop).await?;
        let of_ours = async |order: Result<Sold>| {
            let order = order?;
            if at_shop.get(order.reference.as_str())?.is_some() {
                return Ok(());
            }
            for other in other_spellings(&order.reference) {
                if at_shop.get(other.as_str())?.is_some() && self.as_we_spell_it(other, sold).await? == order.reference
                {
                    return Ok(());
                }
            }
            counter.add(1);
            self.compare_one(order.reference, None, order.told, &findings).await
        };
        each(sold.rows(), of_ours).await?;
        Ok(findings)
    }

    /// An export may spell accents otherwise than the provider did.
    async fn as_we_spell_it(&self, reference: Reference, sold: &Spool<Sold>) -> Result<Reference> {
        let others = other_spellings(&reference);
        if others.is_empty() {
            return Ok(reference);
        }
        for spelling in [reference.clone()].into_iter().chain(others) {
            let is_known = sold.get(spelling.as_str())?.is_some()
                || !matches!(self.pipeline.order(&spelling).await, Err(Error::NotFound(_)));
            if is_known {
                return Ok(spelling);
            }
        }
        Ok(reference)
    }

    fn is_wanted(&self, payment: &PaymentView) -> bool {
        self.accounts.is_empty() || self.accounts.contains(&payment.key.provider)
    }

    async fn compare_one(
        &self,
        reference: Reference,
        at_shop: Option<OrderTotals>,
        told: Option<OrderTotals>,
        findings: &OrderFindings,
    ) -> Result<()> {
        let order = match self.pipeline.order(&reference).await {
            Err(Error::NotFound(_)) => None,
            answer => Some(answer.with_context(|| format!("the order {reference} could not be read"))?),
        };
        let payments: &[PaymentView] = order.as_ref().map(|order| order.payments.as_slice()).unwrap_or_default();
        if told.is_none() && !payments.is_empty() && !payments.iter().any(|payment| self.is_wanted(payment)) {
            return Ok(());
        }
        // The old handler acts on a watched account's money, which no order of ours counts yet.
        let is_watched = payments.iter().any(|payment| payment.watched.is_some() && !payment.movements.is_empty());
        let at_paylatch =
            order.as_ref().and_then(totals_of).or(told).or_else(|| payments.iter().filter_map(last_told).reduce(sum));
        let Some(difference) = difference(at_paylatch.as_ref(), at_shop.as_ref()) else {
            findings.count_agreeing();
            return Ok(());
        };
        let is_behind = match (&at_paylatch, &at_shop) {
            (Some(ours), Some(shops)) if difference == OrderDifference::OtherTotals => is_behind(shops, ours, payments),
            _ => difference == OrderDifference::MissingAtShop,
        };
        let outcome = match self.fixer {
            _ if is_watched && !is_behind => Outcome::Watched,
            _ if payments.iter().any(has_skipped_money) => Outcome::DealtWith,
            // Money that was turned down is in no total, so it cannot explain why the shop has less.
            _ if !is_behind && payments.iter().any(|payment| payment.is_untaken) => Outcome::DealtWith,
            Some(operator) if is_behind => self.send_again(payments, operator).await?,
            _ => Outcome::Open,
        };
        findings.put(&OrderFinding { reference, difference, at_paylatch, at_shop, outcome })
    }

    /// The effects keep their ids, so the shop passes over those that it still has.
    async fn send_again(&self, payments: &[PaymentView], operator: &Operator) -> Result<Outcome> {
        let was_told = |payment: &&PaymentView| payment.effects.iter().any(|it| it.state == DeliveryState::Delivered);
        let mut outcomes = Vec::new();
        for payment in payments.iter().filter(was_told) {
            match self.pipeline.redeliver_all(&payment.key, operator).await {
                Ok(_) => outcomes.push(Outcome::SentAgain),
                Err(Error::Conflict(why)) => {
                    eprintln!("warning: {}", clean(&format!("{} is not sent again: {why}", payment.key)));
                    outcomes.push(Outcome::Open);
                }
                Err(error) => return Err(error).with_context(|| format!("could not send {} again", payment.key)),
            }
        }
        Ok(if outcomes.is_empty() || outcomes.contains(&Outcome::Open) { Outcome::Open } else { Outcome::SentAgain })
    }
}

fn totals_of(order: &OrderView) -> Option<OrderTotals> {
    (order.status != OrderStatus::Unpaid).then(|| OrderTotals {
        paid_total: order.paid_total,
        refunded_total: order.refunded_total,
        currency: order.totals_currency.clone(),
    })
}

fn last_told(payment: &PaymentView) -> Option<OrderTotals> {
    let data = &payment.effects.last()?.effect.data;
    let order =
        data.order.as_ref().filter(|it| it.status != OrderStatus::Unpaid && data.reference == payment.reference)?;
    Some(OrderTotals {
        paid_total: order.paid_total,
        refunded_total: order.refunded_total,
        currency: order.currency.clone(),
    })
}

/// Money in two currencies has no sum.
fn sum(one: OrderTotals, other: OrderTotals) -> OrderTotals {
    let is_addable = one.currency == other.currency;
    let add = |one: Option<Amount>, other: Option<Amount>| {
        one.zip(other).filter(|_| is_addable).map(|(one, other)| one.saturating_add(other))
    };
    OrderTotals {
        paid_total: add(one.paid_total, other.paid_total),
        refunded_total: add(one.refunded_total, other.refunded_total),
        currency: one.currency.filter(|_| is_addable),
    }
}

/// What one side does not state agrees with anything.
fn difference(ours: Option<&OrderTotals>, shops: Option<&OrderTotals>) -> Option<OrderDifference> {
    fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
        one.zip(other).is_some_and(|(one, other)| one != other)
    }
    let has_money = |side: &OrderTotals| [side.paid_total, side.refunded_total] != [Some(Amount::ZERO); 2];
    match (ours, shops) {
        (None, None) => None,
        (None, Some(shops)) => has_money(shops).then_some(OrderDifference::OnlyAtShop),
        (Some(_), None) => Some(OrderDifference::MissingAtShop),
        (Some(ours), Some(shops)) if has_money(ours) && !has_money(shops) => Some(OrderDifference::MissingAtShop),
        (Some(ours), Some(shops)) => {
            let is_other = differ(ours.paid_total, shops.paid_total)
                || differ(ours.refunded_total, shops.refunded_total)
                || differ(ours.currency.as_ref(), shops.currency.as_ref());
            is_other.then_some(OrderDifference::OtherTotals)
        }
    }
}

/// Whether a lost effect would explain the shop's totals. None explains money that Paylatch does not have.
fn is_behind(shops: &OrderTotals, ours: &OrderTotals, payments: &[PaymentView]) -> bool {
    let mut effects = payments.iter().flat_map(|payment| &payment.effects);
    let has_failed_refund = effects.any(|it| it.effect.effect_type == EffectType::RefundFailed);
    shops.paid_total < ours.paid_total
        || shops.refunded_total < ours.refunded_total
        || (has_failed_refund && shops.refunded_total != ours.refunded_total)
}

/// An operator has skipped an effect about its money, so the shop was meant to differ.
fn has_skipped_money(payment: &PaymentView) -> bool {
    let is_skipped_money = |view: &EffectView| {
        let is_money = matches!(
            view.effect.effect_type,
            EffectType::Paid | EffectType::PartPaid | EffectType::Refunded | EffectType::RefundFailed
        );
        is_money && view.state == DeliveryState::Dismissed
    };
    payment.effects.iter().any(is_skipped_money)
}
