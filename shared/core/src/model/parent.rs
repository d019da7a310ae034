//! What several payments at one provider belong to: a checkout, a subscription, or the provider's own order.
//!
//! It is one item, so payments that race for something that only one may have meet at its conditional write.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{Amount, Kind, PaymentId, PaymentKey, Purchase, Reference};

/// Past this many, the oldest waiting payment goes on without being woken.
const WAITING_MAX: usize = 64;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parent {
    #[serde_with(skip_apply)]
    #[serde(flatten)]
    pub(crate) key: PaymentKey,
    /// The shop's reference, for payments that have none of their own.
    pub(crate) reference: Option<Reference>,
    /// Those to decide again when it changes.
    pub(crate) waiting: Vec<(PaymentId, Kind)>,
    /// The payment that has the shop fulfil: a subscription's first, or the one that completes a purchase.
    pub(crate) payer: Option<PaymentId>,
    /// What each payment of a purchase has brought.
    pub(crate) parts: BTreeMap<PaymentId, Amount>,
    pub(crate) teller: Option<Teller>,
}

/// Which side tells money that shows both as the provider's order and as its payments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Teller {
    Order,
    Payments,
}

impl Parent {
    pub(crate) fn new(key: PaymentKey) -> Self {
        Self { key, reference: None, waiting: Vec::new(), payer: None, parts: BTreeMap::new(), teller: None }
    }

    /// The first reference stays, so that all of its payments get the same.
    pub(crate) fn name(&mut self, reference: &Reference) {
        self.reference.get_or_insert_with(|| reference.clone());
    }

    pub(crate) fn add_waiting(&mut self, id: &PaymentId, kind: Kind) {
        let member = (id.clone(), kind);
        if self.waiting.contains(&member) {
            return;
        }
        if self.waiting.len() >= WAITING_MAX {
            self.waiting.remove(0);
        }
        self.waiting.push(member);
    }

    /// Gives whether this payment is the payer, which it becomes if there is none yet.
    pub(crate) fn claim_as_payer(&mut self, id: &PaymentId) -> bool {
        self.payer.get_or_insert_with(|| id.clone()) == id
    }

    /// Gives whether this payment is the one that completes the purchase. Two lookups at once may each miss the
    /// other's payment, so what was seen before is added to what the provider shows now.
    pub(crate) fn add_part(&mut self, purchase: &Purchase, id: &PaymentId, amount: Amount) -> bool {
        self.parts.extend(purchase.parts.iter().take(WAITING_MAX).cloned());
        self.parts.insert(id.clone(), amount);
        self.parts.retain(|_, amount| !amount.is_zero());
        let is_complete = self.parts.values().copied().sum::<Amount>() >= purchase.total;
        let was_payer = self.payer.as_ref() == Some(id);
        was_payer || (is_complete && self.claim_as_payer(id))
    }

    /// The side that asks first tells.
    pub(crate) fn propose_teller(&mut self, teller: Teller) -> Teller {
        *self.teller.get_or_insert(teller)
    }
}
