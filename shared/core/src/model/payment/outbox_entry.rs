//! One effect: what it says, which never changes, and how far its delivery has got.

use crate::model::names::clipped;
use crate::{
    Amount, ConfirmedBy, Currency, DeliveryState, Details, Effect, EffectType, HoldReason, OrderCheck, Particulars,
    PaymentKey, Reference, Status, Timestamp, form,
};

const REFUSAL_CHARS_MAX: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OutboxEntry {
    effect: DecidedEffect,
    state: DeliveryState,
    /// Since it was decided, or since an operator last had it sent again.
    failures: u32,
    /// The shop's reason for refusing it.
    refusal: String,
    resent_at: Option<Timestamp>,
}

/// All of an effect's body but the payment's key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DecidedEffect {
    pub(crate) id: String,
    pub(crate) effect_type: EffectType,
    pub(crate) decided_at: Timestamp,
    pub(crate) sequence: u32,
    pub(crate) reference: Option<Reference>,
    pub(crate) previous_status: Status,
    pub(crate) amount: Option<Amount>,
    pub(crate) currency: Option<Currency>,
    pub(crate) confirmed_by: ConfirmedBy,
    pub(crate) order_check: OrderCheck,
    pub(crate) live: Option<bool>,
    pub(crate) refunded_total: Option<Amount>,
    pub(crate) hold: Option<(HoldReason, String)>,
    pub(crate) particulars: Particulars,
    pub(crate) details: Details,
}

impl OutboxEntry {
    pub(super) fn new(effect: DecidedEffect) -> Self {
        Self { effect, state: DeliveryState::Pending, failures: 0, refusal: String::new(), resent_at: None }
    }

    pub(crate) fn id(&self) -> &str {
        &self.effect.id
    }

    pub(crate) fn effect_type(&self) -> EffectType {
        self.effect.effect_type
    }

    pub(crate) fn sequence(&self) -> u32 {
        self.effect.sequence
    }

    pub(crate) fn state(&self) -> DeliveryState {
        self.state
    }

    pub(crate) fn failures(&self) -> u32 {
        self.failures
    }

    pub(crate) fn refusal(&self) -> &str {
        &self.refusal
    }

    pub(crate) fn is_settled(&self) -> bool {
        matches!(self.state, DeliveryState::Delivered | DeliveryState::Dismissed)
    }

    pub(crate) fn is_dismissed_refusal(&self) -> bool {
        self.state == DeliveryState::Dismissed && !self.refusal.is_empty()
    }

    /// An operator can take back the dismissal of a refused effect.
    pub(super) fn may_yet_be_sent(&self) -> bool {
        !self.is_settled() || self.is_dismissed_refusal()
    }

    pub(super) fn waiting_since(&self) -> Timestamp {
        self.resent_at.unwrap_or(self.effect.decided_at)
    }

    /// Tells this sending from those that an operator asked for before or after.
    pub(super) fn sending(&self) -> String {
        format!("{} {}", self.id(), self.waiting_since())
    }

    /// An answer to an earlier sending must not settle an effect that an operator has since asked for again.
    pub(super) fn is_same_sending(&self, other: &Self) -> bool {
        self.id() == other.id() && self.resent_at == other.resent_at
    }

    /// What the shop receives.
    pub(crate) fn body(&self, payment: &PaymentKey) -> Effect {
        let decided = &self.effect;
        let mut effect = Effect::new(&decided.id, decided.effect_type, payment.clone(), decided.decided_at);
        let data = &mut effect.data;
        data.reference = decided.reference.clone();
        data.sequence = decided.sequence;
        data.previous_status = decided.previous_status;
        data.amount = decided.amount;
        data.currency = decided.currency.clone();
        data.confirmed_by = decided.confirmed_by;
        data.order_check = decided.order_check;
        data.live = decided.live;
        data.refunded_total = decided.refunded_total;
        data.reason = decided.hold.as_ref().map(|(reason, _)| *reason);
        data.detail = decided.hold.as_ref().map(|(_, detail)| detail.clone());
        data.particulars = decided.particulars.clone();
        data.details = decided.details.clone();
        effect
    }

    pub(super) fn acknowledge(&mut self) {
        self.state = DeliveryState::Delivered;
        self.refusal.clear();
    }

    pub(super) fn refuse(&mut self, reason: &str) {
        self.state = DeliveryState::Refused;
        self.refusal = clipped(if reason.is_empty() { "no reason was given" } else { reason }, REFUSAL_CHARS_MAX);
    }

    pub(super) fn count_failure(&mut self) {
        self.failures = self.failures.saturating_add(1);
    }

    /// The shop's reason stays, which tells it from a skip when the dismissal is taken back.
    pub(super) fn dismiss_refusal(&mut self) {
        self.state = DeliveryState::Dismissed;
    }

    pub(super) fn give_up(&mut self) {
        self.state = DeliveryState::Dismissed;
        self.refusal.clear();
    }

    /// An operator's order to send it again.
    pub(super) fn reopen(&mut self, now: Timestamp) {
        self.state = DeliveryState::Pending;
        self.failures = 0;
        self.refusal.clear();
        self.resent_at = Some(now);
    }

    pub(crate) fn erase_details(&mut self) {
        self.effect.details.clear();
        self.effect.particulars.customer = None;
    }

    pub(crate) fn from_form(form: &form::Effect) -> Self {
        let effect = DecidedEffect {
            id: form.id.clone(),
            effect_type: form.effect_type,
            decided_at: form.decided_at,
            sequence: form.sequence,
            reference: form.reference.clone(),
            previous_status: form.previous_status,
            amount: form.amount,
            currency: form.currency.clone(),
            confirmed_by: form.confirmed_by,
            order_check: form.order_check,
            live: form.live,
            refunded_total: form.refunded_total,
            hold: form.hold.clone(),
            particulars: form.particulars.clone(),
            details: form.details.clone(),
        };
        Self {
            effect,
            state: form.state,
            failures: form.failures,
            refusal: form.refusal.clone(),
            resent_at: form.resent_at,
        }
    }

    pub(crate) fn to_form(&self) -> form::Effect {
        let effect = self.effect.clone();
        form::Effect {
            id: effect.id,
            effect_type: effect.effect_type,
            decided_at: effect.decided_at,
            sequence: effect.sequence,
            reference: effect.reference,
            previous_status: effect.previous_status,
            amount: effect.amount,
            currency: effect.currency,
            confirmed_by: effect.confirmed_by,
            order_check: effect.order_check,
            live: effect.live,
            refunded_total: effect.refunded_total,
            hold: effect.hold,
            particulars: effect.particulars,
            details: effect.details,
            state: self.state,
            failures: self.failures,
            refusal: self.refusal.clone(),
            resent_at: self.resent_at,
        }
    }
}
