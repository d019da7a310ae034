//! What Mollie's description cannot say. A subscription begins after the payment that gave its mandate, and has no
//! status for a bill that has failed. A sales invoice names its payments, and they do not name it.

use async_trait::async_trait;
use futures::future::try_join;
use paylatch_core::{Amount, LookupError, Observation, Origin, PaymentId, Purchase, Reference, Stage, Status};

use crate::bills;
use crate::described::{Asking, Claims, Supplement};
use crate::json::{Flaw, Node};

const BILLS: &str = "/v2/customers/{}/subscriptions/{}/payments?limit=50";
const INVOICE: &str = "/v2/sales-invoices/{}";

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
        if subscription.is_empty() {
            return add_invoice(asking, seen).await;
        }
        if !asking.known.may_yet_fulfil() {
            return Ok(());
        }
        let ids = [customer.as_str(), &subscription];
        let plan = asking.get_if_shown("its subscription", "/v2/customers/{}/subscriptions/{}", &ids);
        let (plan, bills) = try_join(plan, asking.get_if_shown("its subscription", BILLS, &ids)).await?;
        let plan = plan.unwrap_or_default();
        seen.reference = seen.reference.take().or(asking.reference_in(plan.object("metadata"))?);

        let is_first_cycle = bills.as_ref().and_then(whole_list).is_some_and(|bills| {
            let paid = bills.iter().filter(|bill| has_brought_money(bill));
            bills::origin_among(&payment.word("id"), paid.map(|it| (it.word("id"), it.time("createdAt"))))
                == Origin::Invoice
        });
        let is_first =
            is_first_cycle && !was_paid_with_the_mandate(asking, &customer, &plan, seen.reference.as_ref()).await?;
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

    async fn follow_invoice(&self, asking: Asking<'_>, id: &str, _: &str) -> Result<Claims, LookupError> {
        let invoice = asking.get_if_shown("sales invoices", INVOICE, &[id]).await?.unwrap_or_default();
        let mut seen = Observation::default();
        seen.particulars.invoice = Some(id.to_owned());
        let mut claims = Claims::new();
        // The specification has a list, and Mollie's own SDK one object.
        let details = match invoice.object("paymentDetails") {
            Node::List(details) => details.as_slice(),
            detail => std::slice::from_ref(detail),
        };
        for detail in details {
            let payment_id = match detail.word("source").as_str() {
                "payment" => detail.required("sourceReference")?,
                "payment-link" => payment_of_link(asking, &detail.word("sourceReference")).await?,
                // Money that staff have recorded by hand never came through Mollie.
                _ => return Err(LookupError::NotFollowed),
            };
            claims.push((payment_id, seen.clone()));
        }
        if claims.is_empty() { Err(LookupError::NotFollowed) } else { Ok(claims) }
    }
}

async fn payment_of_link(asking: Asking<'_>, link: &str) -> Result<PaymentId, LookupError> {
    let page = asking.get("its payment link", "/v2/payment-links/{}/payments?limit=250", &[link]).await?;
    let paid: Vec<_> = page.at("/_embedded/payments").items().iter().filter(|it| has_brought_money(it)).collect();
    match paid.as_slice() {
        [] => Err(LookupError::Failed("its payment link shows no payment that is paid".to_owned(), None)),
        [payment] => Ok(payment.required("id")?),
        // Nothing says which payment of a reusable link was for this invoice.
        _ => Err(LookupError::NotFollowed),
    }
}

/// An invoice can also be the receipt for a payment that has its own reference, and then it changes nothing.
async fn add_invoice(asking: Asking<'_>, seen: &mut Observation) -> Result<(), LookupError> {
    let known = asking.known;
    let is_placed = seen.reference.is_some() || (known.is_told_as_paid && known.has_reference);
    let Some(id) = known.invoice.filter(|_| seen.stage == Some(Stage::Paid) && !is_placed) else { return Ok(()) };
    let invoice = asking.get("its sales invoice", INVOICE, &[id]).await?;
    if !known.has_reference {
        seen.reference = asking.reference_in(invoice.object("metadata"))?.or(invoice.optional("invoiceNumber")?);
    }
    let value = |name: &str| invoice.object(name).optional::<Amount>("value");
    let total = value("totalAmount")?.ok_or_else(|| Flaw::missing("totalAmount"))?;
    if seen.amount < Some(total) {
        seen.purchase = Some(Purchase::new(id, total, Vec::new()));
    } else {
        seen.prices
            .extend([Some(total), value("subtotalAmount")?, value("discountedSubtotalAmount")?].iter().flatten());
    }
    Ok(())
}

/// The payment that gives a mandate usually pays the order, and then even the first cycle is a renewal. That is so
/// unless the customer's payments show otherwise, since the other mistake would ship the order twice.
async fn was_paid_with_the_mandate(
    asking: Asking<'_>,
    customer: &str,
    subscription: &Node,
    reference: Option<&Reference>,
) -> Result<bool, LookupError> {
    let list =
        asking.get_if_shown("the customer's payments", "/v2/customers/{}/payments?limit=250", &[customer]).await?;
    let Some(payments) = list.as_ref().and_then(whole_list) else { return Ok(true) };
    let may_be_for_this_order = |payment: &Node| {
        let own = asking.reference_in(payment.object("metadata")).ok().flatten();
        let is_unrelated = payment.word("sequenceType") != "first"
            && bills::is_of_an_earlier_visit(payment.time("paidAt"), subscription.time("createdAt"));
        own.as_ref().zip(reference).map_or(!is_unrelated, |(own, reference)| own == reference)
    };
    // Only cards and PayPal give a mandate for nothing. With a bank's method, a trial starts with a cent or two.
    let is_a_token = |payment: &Node| matches!(payment.object("amount").word("value").as_str(), "0.01" | "0.02");
    let mut own = payments.iter().filter(|it| it.child("subscriptionId").is_none() && !is_a_token(it));
    Ok(own.any(|it| has_brought_money(it) && may_be_for_this_order(it)))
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
