//! Money that is offered to an order, and what speaks against it.

use crate::model::hold::Objection;
use crate::model::order::{Completion, Member, Order, Place};
use crate::model::stake::{Portion, Stake};
use crate::{Amount, Difference, HoldReason, Kind, OrderCheck, PaymentKey, Terms};

const FIRST_PAYMENT_GONE: &str = "the order was paid by another payment, which has since been refunded or turned down";

pub(super) struct Bid<'a> {
    pub(super) key: &'a PaymentKey,
    pub(super) stake: &'a Stake,
    /// The shop knows of the money already.
    pub(super) is_told: bool,
    /// What its binding says that it has to be.
    pub(super) bound: Option<&'a Terms>,
}

impl Bid<'_> {
    pub(super) fn as_second_payment(&self, order: &Order) -> Option<Objection> {
        let already_paid = |detail: &str| Objection::new(HoldReason::OrderAlreadyPaid, detail);
        let was_second = *order.place_of(self.key) == Place::Second;
        let is_watched = |member: &&Member| member.place == Place::Watched && member.key != *self.key;
        let watched = order.members.iter().find(is_watched).filter(|_| !order.is_share(self.stake));
        match order.payer().or(watched.map(|member| &member.key)) {
            Some(payer) if was_second || !self.makes_good(order) => {
                Some(already_paid(&format!("the order is paid by {payer}")).about(payer))
            }
            _ if order.member(self.key, Kind::Payment).is_none() => {
                Some(already_paid("the order has as many payments as it can hold"))
            }
            _ => was_second.then(|| already_paid(FIRST_PAYMENT_GONE)),
        }
    }

    /// Whether the order was complete, is short, and gets no more than it lacks from this.
    pub(super) fn makes_good(&self, order: &Order) -> bool {
        if order.payer().is_none() || !self.stake.is_in(order.currency()) {
            return false;
        }
        if self.joins_its_bill(order) {
            return true;
        }
        let is_split = order.stakes().any(|(_, stake)| order.is_share(stake));
        // A plan that its first instalment fulfilled still takes the later ones.
        if is_split && self.stake.portion == Portion::Share && order.is_open_ended() {
            return true;
        }
        let is_all_gone = order.stakes().all(|(_, stake)| stake.is_gone());
        let has_unstated_money = order.stakes().any(|(_, stake)| stake.left.is_none());
        let Some((price, paid)) = order.price().zip(self.stake.paid).filter(|_| !has_unstated_money) else {
            return is_all_gone;
        };
        let shortfall = price.saturating_sub(order.left_without(None));
        if order.is_share(self.stake) || is_split {
            return !shortfall.is_zero() && paid <= shortfall;
        }
        // A partial refund is the shop's own doing, and asks for no further money.
        let has_lost_money = order.stakes().any(|(_, stake)| stake.has_lost_money());
        let is_the_lack = paid == shortfall || paid == price.saturating_sub(order.covered());
        has_lost_money && (is_the_lack || (is_all_gone && self.pays_alone(order)))
    }

    /// The parts of a bill with a tax or a discount can all be paid at once, as a gift card and a card are. The first
    /// to get here then completes the order, and this is another of them.
    pub(super) fn joins_its_bill(&self, order: &Order) -> bool {
        let Some(terms) = order.terms.as_ref().filter(|it| self.stake.prices.contains(&it.amount)) else {
            return false;
        };
        let is_a_part = |stake: &Stake| {
            matches!(stake.portion, Portion::Share | Portion::DecidingShare) && stake.prices == self.stake.prices
        };
        let follows_a_part =
            order.stakes().any(|(key, stake)| Some(key) == order.payer() && !stake.is_old && is_a_part(stake));
        let has_room = order.stakes().count() == 1 || order.covered() < terms.amount;
        is_a_part(self.stake) && follows_a_part && has_room
    }

    pub(super) fn as_wrong_price(&self, order: &Order) -> Option<Objection> {
        let is_added_up = order.takes_shares || (order.terms.is_some() && self.stake.portion == Portion::Share);
        if is_added_up && self.stake.paid.is_none() {
            let detail = "the order takes shares, and the provider states no amount: bind the payment with its amount";
            return Some(Objection::new(HoldReason::OrderMismatch, detail));
        }
        let mut differences = Vec::new();
        if let Some(terms) = self.bound {
            differences.extend(self.currency_difference("binding", terms));
            let wrong = self.stake.paid.filter(|_| !self.stake.pays(terms.amount));
            differences.extend(wrong.map(|paid| amount_difference("binding", terms, "payment", paid)));
        }
        if let Some(terms) = order.terms.as_ref().filter(|_| !self.makes_good(order)) {
            differences.extend(self.currency_difference("order", terms));
            let total = self.total_in(order);
            let is_wrong = if order.is_share(self.stake) { total > terms.amount } else { total != terms.amount };
            if is_wrong && self.stake.paid.is_some() && !self.settles_its_bill(order) {
                let payer = if self.stake.paid == Some(total) { "payment" } else { "sum of its payments" };
                differences.push(amount_difference("order", terms, payer, total));
            }
        }
        Objection::over(HoldReason::OrderMismatch, differences)
    }

    /// Whether the old handler's share completes an order that has had others since is then anybody's guess.
    pub(super) fn as_unknown_share(&self, order: &Order) -> Option<Objection> {
        let is_unknown = self.stake.is_old && self.stake.paid.is_none() && order.is_share(self.stake);
        let has_new_share = order.stakes().any(|(_, stake)| !stake.is_old && !stake.is_gone());
        let detail = "it is a share from before the takeover, and nobody states its amount";
        (is_unknown && has_new_share && order.completion.is_none())
            .then(|| Objection::new(HoldReason::OrderMismatch, detail))
    }

    /// Whether the order has all its money, once this is accepted.
    pub(super) fn completes(&self, order: &Order) -> bool {
        match &order.terms {
            _ if !order.is_share(self.stake) => true,
            // Nothing can be added to money of the old handler's that nobody states.
            _ if self.stake.is_old && self.stake.paid.is_none() => true,
            Some(terms) => self.total_in(order) >= terms.amount || self.settles_its_bill(order),
            None => self.stake.portion == Portion::DecidingShare,
        }
    }

    /// Call it once the money is counted.
    pub(super) fn completion(&self, order: &Order) -> Completion {
        let is_more_to_come = self.stake.portion == Portion::DecidingShare && !self.settles_its_bill(order);
        let total = if is_more_to_come { self.stake.purchase_total } else { self.stake.paid };
        Completion { by: self.key.clone(), total: total.map(|total| total.max(order.covered())) }
    }

    /// What the shop is told of a check that raised no objection.
    pub(super) fn check(&self, order: &Order) -> OrderCheck {
        match order.terms.as_ref().or(self.bound) {
            None => OrderCheck::Unregistered,
            Some(_) if self.stake.is_stated => OrderCheck::Matched,
            Some(_) => OrderCheck::AmountUnknown,
        }
    }

    /// Whether the provider shows a bill for the order's price as fully paid by this, whatever discounts or taxes did.
    fn settles_its_bill(&self, order: &Order) -> bool {
        let is_last = self.others_in(order).is_zero() || self.stake.portion == Portion::DecidingShare;
        is_last && order.terms.as_ref().is_some_and(|terms| self.stake.prices.contains(&terms.amount))
    }

    fn pays_alone(&self, order: &Order) -> bool {
        order.terms.iter().map(|terms| terms.amount).chain(order.price()).any(|price| self.stake.pays(price))
    }

    /// A second payment of a paid order is compared on its own.
    fn others_in(&self, order: &Order) -> Amount {
        if order.payer().is_some() { Amount::ZERO } else { order.left_without(Some(self.key)) }
    }

    fn total_in(&self, order: &Order) -> Amount {
        let own = match order.is_share(self.stake) {
            true if !self.stake.is_in(order.currency()) => None,
            // Until a split order is complete, money that has gone back does not count toward it.
            true if self.is_told => self.stake.left,
            _ => self.stake.paid,
        };
        let others = Some(self.others_in(order)).filter(|others| !others.is_zero());
        others.into_iter().chain(own).sum()
    }

    fn currency_difference(&self, source: &str, terms: &Terms) -> Option<Difference> {
        let currency = self.stake.currency.as_ref().filter(|currency| **currency != terms.currency)?;
        Some(Difference::new("currency", (source, terms.currency.as_str()), ("payment", currency.as_str())))
    }
}

fn amount_difference(source: &str, terms: &Terms, payer: &str, paid: Amount) -> Difference {
    Difference::new("amount", (source, &terms.amount.to_string()), (payer, &paid.to_string()))
}
