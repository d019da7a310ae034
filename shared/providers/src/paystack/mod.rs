//! What Paystack's description cannot say. It makes up a reference for whatever the shop did not start, and nothing
//! but the customer and the plan ties a payment to its subscription.

use async_trait::async_trait;
use paylatch_core::{LookupError, Observation, Origin, Reference};

use crate::described::{Asking, Supplement};
use crate::json::{Flaw, Node};

#[derive(Debug)]
pub(crate) struct Paystack;

#[async_trait]
impl Supplement for Paystack {
    async fn add_to_payment(
        &self,
        asking: Asking<'_>,
        payment: &Node,
        _: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        let metadata = payment.object("metadata");
        let is_a_bill = metadata.child("invoice_action").is_some();
        let channel = payment.word("channel");
        if let Some(reference) = shops_reference(asking, metadata)? {
            seen.reference = Some(reference);
        } else if channel == "dedicated_nuban" {
            seen.reference = asking.reference_in(payment.at("/customer/metadata"))?;
            seen.has_reusable_reference = true;
        } else if is_a_bill || channel == "pos" {
            seen.reference = None;
        }
        let Some((plan, plan_id)) = plan_of(payment).filter(|_| !asking.known.is_told_as_paid) else { return Ok(()) };
        seen.origin = seen.origin.or(Some(Origin::Invoice));

        let customer = payment.object("customer");
        let path = if plan_id.is_empty() {
            "/subscription?perPage=100&customer={}"
        } else {
            "/subscription?perPage=100&customer={}&plan={}"
        };
        let list =
            asking.get_if_shown("subscriptions", path, &[&customer.word("id"), &plan_id]).await?.unwrap_or_default();
        let is_theirs = |it: &&Node| {
            it.object("customer").word("customer_code") == customer.word("customer_code")
                && plan_of(it).is_some_and(|(code, _)| code == plan)
        };
        let has_ended = |it: &&Node| matches!(it.word("status").as_str(), "cancelled" | "complete" | "completed");
        // With two that run, only the invoice's event says which is meant.
        if let [only] =
            list.objects("data")?.iter().filter(is_theirs).filter(|it| !has_ended(it)).collect::<Vec<_>>()[..]
        {
            seen.particulars.subscription = only.text("subscription_code");
        }
        Ok(())
    }

    async fn add_to_subscription(
        &self,
        _: Asking<'_>,
        subscription: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        // It is cancelled, and paid up to that date.
        if subscription.word("status") == "non-renewing" {
            seen.particulars.cancel_at = seen.particulars.paid_until;
        }
        Ok(())
    }
}

/// A payment page puts what it asks the buyer among the custom fields.
fn shops_reference(asking: Asking<'_>, metadata: &Node) -> Result<Option<Reference>, Flaw> {
    let fields = metadata.object("custom_fields").items();
    let field = fields.iter().find(|field| field.word("variable_name") == asking.reference_key);
    Ok(asking.reference_in(metadata)?.or(field.unwrap_or(&Node::Absent).optional("value")?))
}

/// The plan's code, and its number if that is shown.
fn plan_of(object: &Node) -> Option<(String, String)> {
    let plan =
        ["plan_object", "plan"].into_iter().map(|name| object.object(name)).find(|it| it.child("plan_code").is_some());
    plan.map(|plan| (plan.word("plan_code"), plan.word("id"))).or_else(|| Some((object.text("plan")?, String::new())))
}
