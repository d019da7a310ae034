//! What Razorpay's description cannot say. A payment's order has the whole price, its invoice names the subscription,
//! and a QR code or a virtual account is paid with no order at all.

use async_trait::async_trait;
use futures::future::try_join;
use paylatch_core::{Amount, LookupError, Observation, Origin, Status};

use crate::bills::{self, Part};
use crate::described::{Asking, Supplement};
use crate::json::{Flaw, Node, decimals};

#[derive(Debug)]
pub(crate) struct Razorpay;

#[async_trait]
impl Supplement for Razorpay {
    async fn add_to_payment(
        &self,
        asking: Asking<'_>,
        payment: &Node,
        order: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        // It settles in rupees, whatever the buyer paid in.
        seen.proceeds.fee = payment.minor_units("fee", 2).ok().flatten();
        if payment.word("currency") == "INR" {
            seen.proceeds.net = seen.amount.zip(seen.proceeds.fee).map(|(came, fee)| came.saturating_sub(fee));
        } else if seen.proceeds.fee.is_some() {
            seen.proceeds.currency = "INR".parse().ok();
        }
        if let Some(invoice) = payment.text("invoice_id").filter(|_| asking.known.may_yet_fulfil()) {
            add_invoice(asking, &invoice, seen).await?;
        }
        if asking.known.is_told_as_paid {
            return Ok(());
        }
        if payment.child("order_id").is_none() {
            add_collector(asking, payment, seen).await
        } else if asking.is_new_money(seen) {
            add_order(asking, payment, order, seen).await
        } else {
            Ok(())
        }
    }

    /// A mandate that is given before the first bill is due starts a trial.
    async fn add_to_subscription(
        &self,
        asking: Asking<'_>,
        subscription: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        let starts_at = subscription.unix_time("start_at").filter(|at| *at > asking.now);
        if subscription.word("status") == "authenticated" && starts_at.is_some() {
            seen.subscription_status = Some(Status::Active);
            (seen.particulars.trial_until, seen.particulars.paid_until) = (starts_at, starts_at);
        }
        Ok(())
    }
}

async fn add_order(
    asking: Asking<'_>,
    payment: &Node,
    order: &Node,
    seen: &mut Observation,
) -> Result<(), LookupError> {
    let Some((currency, came)) = seen.currency.as_ref().zip(seen.amount) else { return Ok(()) };
    let decimals = decimals(currency, &[])?;
    let Some(total) = order.minor_units("amount", decimals)?.filter(|total| *total != came) else { return Ok(()) };
    // The buyer has borne the fee.
    if came > total {
        seen.prices.push(total);
        return Ok(());
    }
    let list = asking.get("its order's payments", "/v1/orders/{}/payments", &[&order.word("id")]).await?;
    let mut parts = Vec::new();
    for other in list
        .objects("items")?
        .iter()
        .filter(|it| it.word("id") != payment.word("id") && it.word("status") == "captured")
    {
        parts.push(Part {
            id: other.required("id")?,
            amount: other.minor_units("amount", decimals)?.ok_or_else(|| Flaw::missing("amount"))?,
            is_unseen: asking.is_before_takeover(other.unix_time("created_at")),
        });
    }
    let is_counted = order.minor_units("amount_paid", decimals)?.unwrap_or(Amount::ZERO) >= came;
    if parts.is_empty() && order.word("status") == "paid" {
        // An offer has lowered it.
        seen.prices.push(total);
    } else if is_counted || order.flag("partial_payment") == Some(true) {
        let has_fees = parts.iter().map(|part| part.amount).chain([came]).sum::<Amount>() > total;
        bills::add_as_a_part(asking, seen, format!("purchase-{}", order.word("id")), total, parts);
        // With the fees that the buyer has borne, the parts do not add up to the price.
        if has_fees && order.word("status") == "paid" && !asking.is_before_takeover(seen.created_at) {
            seen.prices.push(total);
        }
    } else {
        return Err(LookupError::Failed("its order does not count it yet".to_owned(), None));
    }
    Ok(())
}

async fn add_invoice(asking: Asking<'_>, id: &str, seen: &mut Observation) -> Result<(), LookupError> {
    let invoice = asking.get("its invoice", "/v1/invoices/{}", &[id]).await?;
    seen.particulars.invoice = Some(id.to_owned());
    seen.particulars.subscription = invoice.text("subscription_id");
    if let Some(currency) = seen.currency.as_ref().filter(|_| invoice.word("status") == "paid") {
        let figure = |name| invoice.minor_units(name, decimals(currency, &[])?);
        let before_tax = figure("amount")?.zip(figure("tax_amount")?).map(|(total, tax)| total.saturating_sub(tax));
        seen.prices.extend(before_tax.into_iter().chain(figure("gross_amount")?));
    }
    let Some(subscription) = seen.particulars.subscription.clone() else {
        seen.reference =
            seen.reference.take().or(asking.reference_in(invoice.object("notes"))?).or(invoice.optional("receipt")?);
        return Ok(());
    };
    let ids = [subscription.as_str()];
    let plan = asking.get("its subscription", "/v1/subscriptions/{}", &ids);
    let list = asking.get_if_shown("its subscription's invoices", "/v1/invoices?subscription_id={}&count=100", &ids);
    let (plan, list) = try_join(plan, list).await?;
    seen.reference = asking.reference_in(plan.object("notes"))?.or(seen.reference.take());
    seen.particulars.paid_until = invoice.unix_time("billing_end");

    let list = list.unwrap_or_default();
    let paid = list.objects("items")?.iter().filter(|bill| bill.word("status") == "paid" && bill.word("amount") != "0");
    let paid: Vec<_> =
        paid.map(|it| (it.word("id"), it.unix_time("paid_at").or(it.unix_time("billing_start")))).collect();
    let are_all_shown = plan.optional::<usize>("paid_count")?.is_none_or(|count| count <= paid.len().max(1));
    seen.origin = Some(if are_all_shown { bills::origin_among(id, paid) } else { Origin::Renewal });
    Ok(())
}

/// A virtual account or a QR code is made once, and can be paid many times.
async fn add_collector(asking: Asking<'_>, payment: &Node, seen: &mut Observation) -> Result<(), LookupError> {
    let id = payment.word("id");
    if payment.word("method") == "bank_transfer" {
        let transfer = asking.get("its bank transfer", "/v1/payments/{}/bank_transfer", &[&id]).await?;
        let account = match transfer.child("virtual_account") {
            Some(account) => account.clone(),
            None => {
                asking
                    .get("its virtual account", "/v1/virtual_accounts/{}", &[&transfer.word("virtual_account_id")])
                    .await?
            }
        };
        seen.reference = asking.reference_in(account.object("notes"))?;
        seen.has_reusable_reference = true;
    } else if payment.word("description").starts_with("QRv2") {
        // The payment has its code's notes, and does not say whether that code may be paid again.
        let codes = asking.get_if_shown("its QR code", "/v1/payments/qr_codes?payment_id={}", &[&id]).await?;
        seen.has_reusable_reference = codes.is_some_and(|codes| codes.at("/items/0").word("usage") == "multiple_use");
    }
    // The event of a QR code or a virtual account may still bring one.
    seen.awaits_reference = true;
    Ok(())
}
