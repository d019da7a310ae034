//! An order: what the shop asked for, the money that it has taken, and whether it has been fulfilled.
//!
//! It is one item. Two payments that race for it meet at its conditional write, and the loser decides again.

use serde::{Deserialize, Serialize};

use super::is_default;
use super::stake::{Portion, Stake};
use super::timeline::Timeline;
use crate::{Amount, Currency, Kind, OrderCheck, OrderState, OrderStatus, PaymentKey, Reference, Terms};

/// Past this many, the oldest members that neither count nor wait are forgotten. A card tester can bring thousands.
const IDLE_MEMBERS_MAX: usize = 64;
/// An item holds 400 KB. A member takes its id and up to this much more.
const MEMBER_BYTES: usize = 300;
const MEMBERS_BYTES_MAX: usize = 350_000;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Order {
    #[serde_with(skip_apply)]
    pub(crate) reference: Reference,
    /// Set once the shop has registered it.
    pub(crate) terms: Option<Terms>,
    /// Every payment of it is a share.
    #[serde(rename = "partial")]
    pub(crate) takes_shares: bool,
    /// Oldest first.
    pub(crate) members: Vec<Member>,
    pub(crate) completion: Option<Completion>,
    /// The payments for which the shop has been told to fulfil it. Only a refund of all their money, or an operator,
    /// has that told again.
    pub(crate) fulfilled_for: Vec<PaymentKey>,
    /// The subscription that is running for it.
    pub(crate) subscriber: Option<PaymentKey>,
    /// Counts the changes to its money.
    pub(crate) version: u32,
    pub(crate) timeline: Timeline,
}

/// The order has had all its money.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Completion {
    pub(crate) by: PaymentKey,
    /// What it had taken then, which a discount or an operator can make less than its price.
    pub(crate) total: Option<Amount>,
}

/// A payment or a subscription that carries the order's reference.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    #[serde_with(skip_apply)]
    #[serde(flatten)]
    pub(crate) key: PaymentKey,
    pub(crate) kind: Kind,
    pub(crate) place: Place,
    /// The payment's turn in which it last changed the order's money.
    pub(crate) turn: u32,
    /// What it was granted in that turn. A worker that finishes the turn after a crash is given the same.
    pub(crate) grant: Option<Grant>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    /// It has brought no money.
    #[default]
    Listed,
    /// It has moved to another order.
    Left,
    /// It was paid while its account was only watched, so the shop's old handler may have fulfilled the order.
    Watched,
    /// Its money has not passed the order's checks, so a registration has it decided again.
    Waiting,
    /// It came when the order was paid. It waits for an operator even if the first payment is refunded, since the shop
    /// may have done that to cancel the order.
    Second,
    /// Its money counts toward the order.
    Counted(Stake, OrderCheck),
    /// The reference may be paid many times, so it is an order of its own.
    Alone(Stake, OrderCheck),
}

/// What an order makes of money that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Grant {
    pub(crate) outcome: Outcome,
    pub(crate) check: OrderCheck,
    /// The order's status or totals have changed with it, so some effect has to carry them.
    pub(crate) changes_order: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    /// The money only counts toward the total.
    Counts,
    /// It completes an order that needs no fulfilling, or no more.
    Completes,
    /// It completes the order, and the shop is to fulfil it.
    Fulfils,
}

impl Order {
    pub(crate) fn new(reference: Reference) -> Self {
        Self {
            reference,
            terms: None,
            takes_shares: false,
            members: Vec::new(),
            completion: None,
            fulfilled_for: Vec::new(),
            subscriber: None,
            version: 0,
            timeline: Timeline::default(),
        }
    }

    pub(crate) fn member(&self, key: &PaymentKey, kind: Kind) -> Option<&Member> {
        self.members.iter().find(|member| member.key == *key && member.kind == kind)
    }

    pub(crate) fn member_mut(&mut self, key: &PaymentKey, kind: Kind) -> Option<&mut Member> {
        self.members.iter_mut().find(|member| member.key == *key && member.kind == kind)
    }

    pub(crate) fn place_of(&self, key: &PaymentKey) -> &Place {
        self.member(key, Kind::Payment).map_or(&Place::Listed, |member| &member.place)
    }

    pub(crate) fn set_place(&mut self, key: &PaymentKey, place: Place) {
        if let Some(member) = self.member_mut(key, Kind::Payment) {
            member.place = place;
        }
    }

    /// Makes it a member, if it is not one. `false`: the order has no room.
    pub(crate) fn admit(&mut self, key: &PaymentKey, kind: Kind) -> bool {
        if let Some(member) = self.member_mut(key, kind) {
            if member.place == Place::Left {
                member.place = Place::Listed;
            }
            return true;
        }
        let is_idle = |member: &Member| matches!(member.place, Place::Listed | Place::Left | Place::Alone(..));
        let excess = (self.members.iter().filter(|it| is_idle(it)).count() + 1).saturating_sub(IDLE_MEMBERS_MAX);
        self.members.extract_if(.., |member| is_idle(member)).take(excess).for_each(drop);
        let bytes: usize = self.members.iter().map(|it| it.key.payment_id.as_str().len() + MEMBER_BYTES).sum();
        let has_room = bytes < MEMBERS_BYTES_MAX;
        self.members.extend(has_room.then(|| Member {
            key: key.clone(),
            kind,
            place: Place::Listed,
            turn: 0,
            grant: None,
        }));
        has_room
    }

    /// Takes a payment's money out of the order, which is then open for the right payment.
    pub(crate) fn unseat(&mut self, key: &PaymentKey, place: Place) {
        self.set_place(key, place);
        let has_no_money = self.stakes().next().is_none();
        self.completion.take_if(|completion| completion.by == *key || has_no_money);
    }

    pub(crate) fn stakes(&self) -> impl Iterator<Item = (&PaymentKey, &Stake)> {
        self.members.iter().filter_map(|member| match &member.place {
            Place::Counted(stake, _) => Some((&member.key, stake)),
            _ => None,
        })
    }

    /// Whether it has taken money, and all of that went back to the buyer. A new payment may then have it fulfilled.
    pub(crate) fn is_refunded(&self) -> bool {
        self.stakes().next().is_some() && self.stakes().all(|(_, stake)| stake.is_refunded())
    }

    /// A payment whose money keeps it complete. `None` once all of that has been refunded.
    pub(crate) fn payer(&self) -> Option<&PaymentKey> {
        let completer = &self.completion.as_ref()?.by;
        let kept = self.stakes().filter(|(_, stake)| !stake.is_refunded()).map(|(key, _)| key);
        kept.min_by_key(|key| *key != completer)
    }

    /// How the payment compared with the order, if its money counts toward it.
    pub(crate) fn check_of(&self, key: &PaymentKey) -> Option<OrderCheck> {
        if let Place::Counted(_, check) = self.place_of(key) { Some(*check) } else { None }
    }

    /// All that other payments' effects rest on. A change to it takes a turn, and makes a new version.
    pub(crate) fn commitments(&self) -> impl PartialEq + use<> {
        let has_money = |member: &&Member| matches!(member.place, Place::Counted(..) | Place::Alone(..));
        let places: Vec<_> = self.members.iter().filter(has_money).map(|member| member.place.clone()).collect();
        (places, self.completion.clone(), self.fulfilled_for.clone(), self.subscriber.clone())
    }

    pub(crate) fn currency(&self) -> Option<&Currency> {
        let taken = || self.stakes().find_map(|(_, stake)| stake.currency.as_ref());
        self.terms.as_ref().map(|terms| &terms.currency).or_else(taken)
    }

    /// What it is short of, if it has less.
    pub(crate) fn price(&self) -> Option<Amount> {
        let total = self.completion.as_ref().and_then(|completion| completion.total);
        let shares = self.stakes().filter(|(_, stake)| self.is_share(stake) && !stake.is_refunded());
        let so_far = || shares.map(|(_, stake)| stake.paid).sum::<Option<Amount>>().filter(|sum| !sum.is_zero());
        let stated = self.terms.iter().map(|terms| terms.amount).chain(total).min();
        stated.or_else(|| so_far().filter(|_| self.is_open_ended()))
    }

    /// Whether it was fulfilled on a part, such as a plan's first instalment, and nothing says how much is to follow.
    pub(crate) fn is_open_ended(&self) -> bool {
        self.terms.is_none() && self.completion.as_ref().is_some_and(|completion| completion.total.is_none())
    }

    /// The old handler fulfilled an order whose price it had taken, whatever has become of that money since. Gives
    /// whether the order is complete only now.
    pub(crate) fn complete_by_old_money(&mut self) -> bool {
        let Some(terms) = self.terms.as_ref().filter(|_| self.completion.is_none()) else { return false };
        let old = || self.stakes().filter(|(_, stake)| stake.is_old && stake.is_in(Some(&terms.currency)));
        let total: Amount = old().filter_map(|(_, it)| Some(it.paid?.saturating_sub(it.refunded_before))).sum();
        let last = old().filter(|(_, stake)| total >= terms.amount && !stake.is_refunded()).last();
        self.completion = last.map(|(key, _)| Completion { by: key.clone(), total: Some(total) });
        self.completion.is_some()
    }

    /// An operator may release a share in another currency, but it cannot be added to the others.
    fn addable_stakes(&self) -> impl Iterator<Item = (&PaymentKey, &Stake)> {
        let currency = self.currency();
        self.stakes().filter(move |(_, stake)| stake.is_in(currency) || !self.is_share(stake))
    }

    /// What the merchant still has of it, leaving out one payment.
    pub(crate) fn left_without(&self, key: Option<&PaymentKey>) -> Amount {
        self.addable_stakes().filter(|(other, _)| Some(*other) != key).filter_map(|(_, stake)| stake.left).sum()
    }

    /// The same, with partial refunds counted in. They are the shop's own doing, and leave the order paid.
    pub(crate) fn covered(&self) -> Amount {
        let kept = self.addable_stakes().map(|(_, stake)| stake).filter(|stake| !stake.is_refunded());
        kept.filter_map(|stake| Some(stake.paid?.saturating_sub(stake.lost()?))).sum()
    }

    /// Whether the money is meant to be one of several.
    pub(crate) fn is_share(&self, stake: &Stake) -> bool {
        let price = self.terms.as_ref().map(|terms| terms.amount);
        self.takes_shares
            || match stake.portion {
                Portion::Whole => false,
                Portion::Share | Portion::DecidingShare => true,
                Portion::Parcel(authorised) => price.is_some() && authorised.or(price) >= price && stake.paid < price,
            }
    }

    /// The state that this payment's effects carry.
    pub(crate) fn state_for(&self, key: &PaymentKey) -> OrderState {
        if matches!(self.place_of(key), Place::Alone(..)) { self.of_its_own(key).state() } else { self.state() }
    }

    /// The order that a payment which stands alone is. It is empty until that has brought money.
    pub(crate) fn of_its_own(&self, key: &PaymentKey) -> Self {
        let mut own = Self { version: self.version, ..Self::new(self.reference.clone()) };
        if let Place::Alone(stake, check) = self.place_of(key) {
            own.admit(key, Kind::Payment);
            own.set_place(key, Place::Counted(stake.clone(), *check));
            own.completion =
                (stake.portion != Portion::Share).then(|| Completion { by: key.clone(), total: stake.paid });
        }
        own
    }

    pub(crate) fn state(&self) -> OrderState {
        let stakes: Vec<_> = self.stakes().map(|(_, stake)| stake).collect();
        let taken_in = stakes.iter().find_map(|stake| stake.currency.as_ref());
        let is_addable = stakes.iter().all(|stake| stake.is_in(taken_in) && stake.paid.is_some());
        let total = |of: fn(&Stake) -> Option<Amount>| {
            let nonzero = stakes.iter().filter_map(|stake| of(stake)).filter(|amount| !amount.is_zero());
            is_addable.then(|| nonzero.sum())
        };
        OrderState {
            status: self.status(),
            paid_total: total(|stake| stake.paid),
            refunded_total: total(|stake| Some(stake.refunded)),
            lost_total: total(Stake::lost),
            currency: taken_in.filter(|_| is_addable).or(self.currency()).cloned(),
            version: self.version,
        }
    }

    fn status(&self) -> OrderStatus {
        let has_unstated_money = self.stakes().any(|(_, stake)| stake.left.is_none());
        let is_short = self.stakes().all(|(_, stake)| stake.is_gone())
            || self.price().is_some_and(|price| !has_unstated_money && self.covered() < price);
        if self.stakes().next().is_none() {
            OrderStatus::Unpaid
        } else if self.is_refunded() {
            OrderStatus::Refunded
        } else if is_short && self.stakes().any(|(_, stake)| stake.has_lost_money()) {
            OrderStatus::Reversed
        } else if self.completion.is_some() {
            OrderStatus::Paid
        } else {
            OrderStatus::PartPaid
        }
    }
}
