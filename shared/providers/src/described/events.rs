//! What a described provider's webhook claims.

use std::sync::Arc;

use paylatch_core::{
    Amount, Currency, Dispute, DisputeStage, Kind, Notice, NoticeKind, Observation, Operation, PaymentId, Reader,
    Reading, Refunded, Stage, Stored, Timestamp, UNKNOWN_TYPE,
};

use super::format::{Description, EventRule, Reason, Says, Scope};
use super::request::{Fit, Request};
use super::safety::Proof;
use super::subscription;
use crate::json::{Flaw, claim};

/// Whether a lookup will say what a webhook leaves out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    Lookup,
    WebhookAlone,
}

#[derive(Clone)]
pub(super) struct Events {
    pub(super) description: Arc<Description>,
    pub(super) reference_key: String,
    pub(super) basis: Basis,
}

impl Reader for Events {
    fn read(&self, notification: Stored<'_>) -> Reading {
        let mut request = Request::stored(&self.description, notification);
        let reading = request.flaw.take().map_or_else(|| self.event(request.scope(&self.reference_key)), Err);
        reading.unwrap_or_else(|flaw| flaw.reading(Kind::Payment))
    }
}

impl Events {
    pub(super) fn event(&self, scope: Scope<'_>) -> Result<Reading, Flaw> {
        let webhook = &self.description.webhook;
        let event_type: String = webhook.event.required(scope)?;
        let rule = match self.description.fit(scope) {
            Fit::Rule(_, rule) => rule,
            Fit::NoCase => return Err(Flaw::Unknown(format!("no rule's `when` fits this {event_type:.60?}"))),
            Fit::UnknownType => return Ok(Reading::Ignored(UNKNOWN_TYPE)),
        };
        match rule.ignore {
            Some(Reason::NotFollowed) => return Ok(Reading::not_followed(&event_type, self.unfollowed(rule, scope))),
            Some(reason) => return Ok(Reading::Ignored(reason.into())),
            None => {}
        }
        let payment_id = rule.payment_id(webhook);
        match payment_id.all::<PaymentId>(scope)?.as_slice() {
            [_] if rule.says == Some(Says::Invoice) => Ok(Reading::Indirect),
            [id] => Ok(claim(id.clone(), self.said(rule, scope)?)),
            [] if rule.find.is_none() => Err(payment_id.missing()),
            _ if self.basis == Basis::Lookup => Ok(Reading::Indirect),
            _ => Err(Flaw::Unknown("it does not name one payment, and there is no lookup to ask".to_owned())),
        }
    }

    /// What the operator is shown. A field that cannot be read must not stop the hold.
    fn unfollowed(&self, rule: &EventRule, scope: Scope<'_>) -> Observation {
        let mut seen = Observation::default();
        seen.test_mode = self.description.webhook.test_when.holds(scope);
        seen.reference = rule.reference.optional(scope).unwrap_or_default();
        seen.currency = rule.currency.optional(scope).unwrap_or_default();
        seen.amount = self.amount(rule, scope, seen.currency.as_ref()).unwrap_or_default();
        seen
    }

    pub(super) fn said(&self, rule: &EventRule, scope: Scope<'_>) -> Result<Observation, Flaw> {
        let description = &self.description;
        if rule.says == Some(Says::Subscription) {
            return Ok(self.of_subscription(rule, scope));
        }
        let mut seen = Observation::default();
        seen.test_mode = description.webhook.test_when.holds(scope);
        seen.reference = rule.reference.optional(scope)?;
        seen.has_reusable_reference = rule.reusable_when.holds(scope);
        seen.particulars.subscription = rule.subscription.owned(scope).filter(|_| description.proof() >= Proof::Sender);
        seen.currency = rule.currency.optional(scope)?;
        let amount = self.amount(rule, scope, seen.currency.as_ref())?;
        let is_whole = rule.says.is_some_and(|says| take_in(&mut seen, says, rule.id.text(scope), amount));
        if self.basis == Basis::WebhookAlone && !is_whole {
            return Err(Flaw::Unknown("it does not say what changed, and there is no lookup to ask".to_owned()));
        }
        // A time decides on which side of the takeover a payment falls, so none is used that a forger can choose. That
        // includes the time of arrival, which stands in where a webhook has no time at all.
        if description.proof() == Proof::Fields {
            seen.created_at = Some(Timestamp::MIN);
            return Ok(seen);
        }
        seen.particulars.occurred_at = description.time(&description.webhook.time, scope);
        seen.paid_within = description.span(&rule.paid_at, scope).filter(|_| seen.stage == Some(Stage::Paid));
        Ok(seen)
    }

    /// What the event shows only vouches for a lookup that shows the same. One that cannot be read asks for the lookup.
    fn of_subscription(&self, rule: &EventRule, scope: Scope<'_>) -> Observation {
        let description = &self.description;
        let shown = description.subscription.as_ref().filter(|_| rule.root.is_some());
        let shown =
            shown.and_then(|format| subscription::read(description, format, scope.inside(rule.root.as_ref())).ok());
        let mut seen = shown.unwrap_or_default();
        seen.kind = Kind::Subscription;
        seen.test_mode |= description.webhook.test_when.holds(scope);
        seen.as_of = description.time(&description.webhook.time, scope);
        seen
    }

    fn amount(&self, rule: &EventRule, scope: Scope<'_>, currency: Option<&Currency>) -> Result<Option<Amount>, Flaw> {
        let Some(currency) = currency else { return Ok(None) };
        self.description.amount(&rule.amount, scope, currency)
    }
}

/// Gives whether the event had all that it takes to say that. If it had not, it may still say a part.
fn take_in(seen: &mut Observation, says: Says, id: Option<&str>, amount: Option<Amount>) -> bool {
    let stage = match says {
        Says::Pending => Stage::Pending,
        Says::ActionRequired => Stage::ActionRequired,
        Says::Authorized => Stage::Authorized,
        Says::Paid => Stage::Paid,
        Says::Failed => Stage::Failed,
        Says::Cancelled => Stage::Cancelled,
        Says::Expired => Stage::Expired,
        Says::Refund | Says::RefundFailed => return take_in_refund(seen, says, id, amount),
        Says::Dispute => return take_in_dispute(seen, DisputeStage::Open, id, amount),
        Says::DisputeWon => return take_in_dispute(seen, DisputeStage::Won, id, amount),
        Says::DisputeLost => return take_in_dispute(seen, DisputeStage::Lost, id, amount),
        Says::Subscription | Says::Invoice => return false,
        Says::DisputeChanged => {
            seen.dispute_ids.extend(id.map(str::to_owned));
            return false;
        }
        Says::Warning => {
            seen.notices.push(Notice::new(NoticeKind::Warning, id.unwrap_or_default(), None));
            seen.dispute_ids.extend(id.map(str::to_owned));
            return true;
        }
    };
    seen.stage = Some(stage);
    seen.amount = amount;
    stage != Stage::Paid || amount.is_some()
}

fn take_in_refund(seen: &mut Observation, says: Says, id: Option<&str>, amount: Option<Amount>) -> bool {
    seen.refund_ids.extend(id.map(str::to_owned));
    match (says, id.zip(amount).map(|(id, amount)| Operation::refund(id, amount))) {
        (Says::RefundFailed, refund) => seen.operation = refund.map(Operation::failed),
        (_, Some(refund)) => seen.operation = Some(refund),
        // With no id, a repeat cannot be told from a second refund. But the total is at least this much. With no
        // amount either, a lookup still has to show that something went back.
        (_, None) => seen.refunded = Some(amount.map_or(Refunded::UnstatedPart, Refunded::Total)),
    }
    seen.operation.is_some()
}

fn take_in_dispute(seen: &mut Observation, stage: DisputeStage, id: Option<&str>, amount: Option<Amount>) -> bool {
    seen.dispute = Some(Dispute::new(id.unwrap_or_default(), stage, amount));
    seen.dispute_ids.extend(id.map(str::to_owned));
    true
}
