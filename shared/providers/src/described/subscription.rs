//! What a subscription's own object says, whether a lookup, a webhook or a list gave it.

use paylatch_core::{Kind, Observation, Plan, Status};

use super::format::{Description, Scope, SubscriptionFormat, SubscriptionStatus};
use crate::json::Flaw;

pub(super) fn read(description: &Description, format: &SubscriptionFormat, it: Scope<'_>) -> Result<Observation, Flaw> {
    let mut seen = Observation::default();
    seen.kind = Kind::Subscription;
    seen.subscription_status = Some(match format.status.of("subscription status", it)? {
        SubscriptionStatus::Pending => Status::Pending,
        SubscriptionStatus::Active => Status::Active,
        SubscriptionStatus::PastDue => Status::PastDue,
        SubscriptionStatus::Paused => Status::Paused,
        SubscriptionStatus::Ended => Status::Ended,
    });
    seen.test_mode = format.test_when.holds(it);
    seen.needs_polling = true;
    let said = &mut seen.particulars;
    said.customer = format.customer.owned(it);
    said.plans.extend(format.plan.owned(it).map(|id| Plan::new(id, format.quantity.optional(it).ok().flatten())));
    said.paid_until = description.time(&format.paid_until, it);
    said.trial_until = description.time(&format.trial_until, it);
    said.cancel_at = description.time(&format.cancel_at, it);
    Ok(seen)
}
