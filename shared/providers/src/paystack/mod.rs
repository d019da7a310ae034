//! What Paystack's description cannot say. It makes up a reference for whatever the shop did not start, and nothing
//! but the customer and the plan ties a payment to its subscription.

use async_trait::async_trait;
use paylatch_core::{LookupError, Observation, Origin, Reference};

use crate::bills;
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
        } else if is_a_bill || channel == "pos" || metadata.word("referrer").contains("/PRQ_") {
            seen.reference = None;
        }
        let Some((plan, plan_id)) = plan_of(payment).filter(|_| asking.known.may_yet_fulfil()) else { return Ok(()) };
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
        let (ended, running): (Vec<_>, Vec<_>) = list.objects("data")?.iter().filter(is_theirs).partition(has_ended);
        let subscription = match (&running[..], &ended[..]) {
            ([only], _) => only,
            // The last bill of a plan with a limit ends its subscription.
            ([], [only]) if is_a_bill => only,
            // With two, only the invoice's event says which is meant.
            _ => &Node::Absent,
        };
        seen.particulars.subscription = subscription.text("subscription_code");
        let is_first = !is_a_bill || is_first_bill(asking, payment, subscription).await?;
        seen.origin = Some(if is_first { Origin::Invoice } else { Origin::Renewal });
        Ok(())
    }

    async fn add_to_subscription(
        &self,
        asking: Asking<'_>,
        subscription: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        // Its first charge has the reference, and that event may come second.
        seen.awaits_reference = true;
        // It is cancelled and paid up, and Paystack no longer shows until when.
        if subscription.word("status") == "non-renewing" {
            seen.particulars.cancel_at = seen.particulars.paid_until.or(asking.known.paid_until);
        }
        Ok(())
    }
}

/// A subscription with a trial starts with only a token charge, so its first bill pays the order. Nothing numbers the
/// bills, and a list may leave out a payment's plan. So any sizeable payment of the customer's from about the time of
/// subscribing makes this one a renewal, since the other mistake would ship the order twice.
async fn is_first_bill(asking: Asking<'_>, bill: &Node, subscription: &Node) -> Result<bool, LookupError> {
    const PAGE_SIZE: usize = 100;
    let Some(customer) = bill.object("customer").text("id") else { return Ok(false) };
    let path = "/transaction?perPage=100&customer={}";
    let list = asking.get_if_shown("the customer's payments", path, &[&customer]).await?.unwrap_or_default();
    let payments = list.objects("data")?;
    let amount = |it: &Node| it.word("amount").parse::<u64>().unwrap_or_default();
    let is_this_one = |it: &Node| it.word("reference") == bill.word("reference");
    let may_have_paid_the_order = |it: &Node| {
        let is_later = it.time("paid_at").zip(bill.time("paid_at")).is_some_and(|(its, own)| its > own);
        let is_paid = matches!(it.word("status").as_str(), "success" | "reversal-pending" | "reversed");
        let is_for_a_plan = plan_of(it).is_some() || it.object("metadata").child("invoice_action").is_some();
        let is_unrelated = amount(it) < amount(bill) / 10
            || bills::is_of_an_earlier_visit(it.time("paid_at"), subscription.time("createdAt"));
        is_paid && !is_later && !is_this_one(it) && (is_for_a_plan || !is_unrelated)
    };
    let is_whole = payments.len() < PAGE_SIZE && payments.iter().any(is_this_one);
    // The token charge is the proof that the list goes back to the start.
    Ok(is_whole && payments.len() > 1 && !payments.iter().any(may_have_paid_the_order))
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
