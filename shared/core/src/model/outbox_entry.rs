//! One effect: what it says, which never changes, and how far its delivery has got.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{
    Amount, ConfirmedBy, Currency, DeliveryState, Details, Effect, EffectData, EffectType, HoldReason, OrderCheck,
    OrderState, Particulars, PaymentKey, Reference, Status, Timestamp,
};

/// All of an effect's body but the payment's key, and then its delivery.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OutboxEntry {
    pub(crate) id: String,
    #[serde_with(skip_apply)]
    #[serde(rename = "ty")]
    pub(crate) effect_type: EffectType,
    #[serde(rename = "at")]
    pub(crate) decided_at: Timestamp,
    #[serde(rename = "n")]
    pub(crate) sequence: u32,
    #[serde(rename = "ref")]
    pub(crate) reference: Option<Reference>,
    #[serde(rename = "was")]
    pub(crate) previous_status: Status,
    #[serde(rename = "is")]
    pub(crate) status: Option<Status>,
    #[serde(rename = "amt")]
    pub(crate) amount: Option<Amount>,
    #[serde(rename = "cur")]
    pub(crate) currency: Option<Currency>,
    #[serde(rename = "by")]
    pub(crate) confirmed_by: ConfirmedBy,
    #[serde(rename = "chk")]
    pub(crate) order_check: OrderCheck,
    pub(crate) live: Option<bool>,
    pub(crate) fulfil: Option<bool>,
    pub(crate) order: Option<OrderState>,
    pub(crate) refunded_total: Option<Amount>,
    pub(crate) hold: Option<(HoldReason, String)>,
    #[serde(rename = "about")]
    pub(crate) particulars: Particulars,
    #[serde(rename = "det")]
    pub(crate) details: Details,
    #[serde(rename = "st")]
    pub(crate) state: DeliveryState,
    /// Since it was decided, or since an operator last had it sent again.
    pub(crate) failures: u32,
    /// The shop's reason for refusing it. A dismissal keeps it, which tells that from a skip.
    pub(crate) refusal: String,
    pub(crate) resent_at: Option<Timestamp>,
}

impl OutboxEntry {
    pub(crate) fn is_settled(&self) -> bool {
        matches!(self.state, DeliveryState::Delivered | DeliveryState::Dismissed)
    }

    pub(crate) fn is_dismissed_refusal(&self) -> bool {
        self.state == DeliveryState::Dismissed && !self.refusal.is_empty()
    }

    pub(super) fn waiting_since(&self) -> Timestamp {
        self.resent_at.unwrap_or(self.decided_at)
    }

    /// Tells this sending from those that an operator asked for before or after.
    pub(super) fn sending(&self) -> String {
        format!("{} {}", self.id, self.waiting_since())
    }

    /// An answer to an earlier sending must not settle an effect that an operator has since asked for again.
    pub(crate) fn is_same_sending(&self, other: &Self) -> bool {
        self.id == other.id && self.resent_at == other.resent_at
    }

    /// What the shop receives.
    pub(crate) fn body(&self, payment: &PaymentKey) -> Effect {
        let (reason, detail) = self.hold.clone().unzip();
        let data = EffectData {
            provider: payment.provider.clone(),
            payment_id: payment.payment_id.clone(),
            reference: self.reference.clone(),
            sequence: self.sequence,
            previous_status: self.previous_status,
            amount: self.amount,
            currency: self.currency.clone(),
            confirmed_by: self.confirmed_by,
            order_check: self.order_check,
            live: self.live,
            fulfil: self.fulfil,
            status: self.status,
            order: self.order.clone(),
            refunded_total: self.refunded_total,
            reason,
            detail,
            particulars: self.particulars.clone(),
            details: self.details.clone(),
        };
        Effect { id: self.id.clone(), effect_type: self.effect_type, timestamp: self.decided_at.whole_second(), data }
    }

    pub(crate) fn settle(&mut self, state: DeliveryState) {
        self.state = state;
        self.refusal.clear();
    }

    /// An operator's order to send it again.
    pub(crate) fn reopen(&mut self, now: Timestamp) {
        self.state = DeliveryState::Pending;
        self.failures = 0;
        self.refusal.clear();
        self.resent_at = Some(now);
    }

    pub(crate) fn erase_details(&mut self) {
        self.details.clear();
        self.particulars.customer = None;
    }
}
