//! What Mollie's description cannot say. A subscription begins after the payment that gave its mandate, and has no
//! status for a bill that has failed.

use async_trait::async_trait;
use futures::future::try_join;
use paylatch_core::{Amount, LookupError, Observation, Origin, Reference, Status};

use crate::bills;
use crate::described::{Asking, Supplement};
use crate::json::Node;

const BILLS: &str = "/v2/customers/{}/subscriptions/{}/payments?limit=50";

#[derive(Debug)]
pub(crate) struct Mollie;

#[async_trait]
impl Supplement for Mollie {
    async fn add_to_payment(
        &self,
        asking: Asking<'_>,
        payment: &Node,
        _: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        seen.prices.extend(price_before_tip(payment));
        let (customer, subscription) = (payment.word("customerId"), payment.word("subscriptionId"));
        if subscription.is_empty() || asking.known.is_told_as_paid {
            return Ok(());
        }
        let ids = [customer.as_str(), &subscription];
        let plan = asking.get_if_shown("its subscription", "/v2/customers/{}/subscriptions/{}", &ids);
        let (plan, bills) = try_join(plan, asking.get_if_shown("its subscription", BILLS, &ids)).await?;
        seen.reference = seen.reference.take().or(asking.reference_in(plan.unwrap_or_default().object("metadata"))?);

        let is_first_cycle = bills.as_ref().and_then(whole_list).is_some_and(|bills| {
            let paid = bills.iter().filter(|bill| has_brought_money(bill));
            bills::origin_among(&payment.word("id"), paid.map(|it| (it.word("id"), it.time("createdAt"))))
                == Origin::Invoice
        });
        let is_first = is_first_cycle && !was_paid_with_the_mandate(asking, &customer, seen.reference.as_ref()).await?;
        seen.origin = Some(if is_first { Origin::Invoice } else { Origin::Renewal });
        Ok(())
    }

    async fn add_to_subscription(
        &self,
        asking: Asking<'_>,
        subscription: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        if seen.subscription_status != Some(Status::Active) {
            return Ok(());
        }
        let (customer, id) = (subscription.word("customerId"), subscription.word("id"));
        let bills = asking.get_if_shown("its payments", BILLS, &[&customer, &id]).await?.unwrap_or_default();
        let is_decided = |bill: &&Node| matches!(bill.word("status").as_str(), "paid" | "failed" | "expired");
        let latest = bills
            .at("/_embedded/payments")
            .items()
            .iter()
            .rev()
            .filter(is_decided)
            .max_by_key(|it| it.time("createdAt"));
        // A direct debit that bounces is paid first, and then charged back.
        if latest.is_some_and(|bill| bill.word("status") != "paid" || is_positive(bill.object("amountChargedBack"))) {
            seen.subscription_status = Some(Status::PastDue);
        }
        Ok(())
    }
}

/// The payment that gives a mandate usually pays the order, and then even the first cycle is a renewal. That is so
/// unless the customer's payments show otherwise, since the other mistake would ship the order twice.
async fn was_paid_with_the_mandate(
    asking: Asking<'_>,
    customer: &str,
    reference: Option<&Reference>,
) -> Result<bool, LookupError> {
    let list =
        asking.get_if_shown("the customer's payments", "/v2/customers/{}/payments?limit=250", &[customer]).await?;
    let Some(payments) = list.as_ref().and_then(whole_list) else { return Ok(true) };
    let may_be_for_this_order = |payment: &Node| {
        let own = asking.reference_in(payment.object("metadata")).ok().flatten();
        own.as_ref().zip(reference).is_none_or(|(own, reference)| own == reference)
    };
    Ok(payments
        .iter()
        .any(|it| it.child("subscriptionId").is_none() && has_brought_money(it) && may_be_for_this_order(it)))
}

/// A terminal adds the tip to the payment's amount. Only Mollie can write a line of that type.
fn price_before_tip(payment: &Node) -> Option<Amount> {
    let value = |money: &Node| money.optional::<Amount>("value").ok().flatten();
    let tip = payment.object("lines").items().iter().find(|line| line.word("type") == "tip")?;
    Some(value(payment.object("amount"))?.saturating_sub(value(tip.object("totalAmount"))?))
}

/// `None` if it has further pages.
fn whole_list(page: &Node) -> Option<&[Node]> {
    page.object("_links").child("next").is_none().then(|| page.at("/_embedded/payments").items())
}

fn has_brought_money(payment: &Node) -> bool {
    payment.word("status") == "paid" && is_positive(payment.object("amount"))
}

fn is_positive(money: &Node) -> bool {
    money.optional::<Amount>("value").ok().flatten().is_some_and(|value| !value.is_zero())
}
