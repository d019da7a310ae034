//! What Square's description cannot say. Only a payment's order has the whole price, and only an invoice names the
//! subscription. The links run from the invoice to the payment, and never back.

use std::time::Duration;

use async_trait::async_trait;
use paylatch_core::{Amount, Currency, Fee, Kind, LookupError, Observation, Origin, Stage, Status, Timestamp};
use serde_json::json;

use crate::bills::{self, Part};
use crate::described::{Asking, Claims, Supplement};
use crate::json::{Flaw, Node, decimals};

const INVOICE: &str = "/v2/invoices/{}";
/// An order can show a little later than its payment.
const ORDER_LAG: Duration = Duration::from_secs(10);
/// A saved card is charged a little after its invoice is made.
const CHARGE_LAG: Duration = Duration::from_secs(600);
/// A subscription's first money is sought among this many bills, since each takes a call.
const UNPAID_BILLS_MAX: usize = 12;

#[derive(Debug)]
pub(crate) struct Square;

#[async_trait]
impl Supplement for Square {
    async fn add_to_payment(
        &self,
        asking: Asking<'_>,
        payment: &Node,
        order: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        let Some(currency) = &seen.currency else { return Ok(()) };
        let decimals = decimals(currency, &[])?;
        add_fee(payment, decimals, seen);
        if asking.is_new_money(seen) {
            let is_gift_card = payment.at("/card_details/card").word("card_brand") == "SQUARE_GIFT_CARD";
            let is_fresh = seen.created_at.is_some_and(|at| asking.now < at + ORDER_LAG);
            if (is_gift_card || is_fresh) && payment.child("order_id").is_some() && *order == Node::Absent {
                return Err(LookupError::Failed("the provider does not show its order".to_owned(), None));
            }
            add_order(asking, order.object("order"), &payment.word("id"), decimals, seen)?;
        }
        match find_invoice(asking, payment, seen).await? {
            Some(invoice) => add_invoice(asking, &invoice, seen).await,
            None => Ok(()),
        }
    }

    /// It stays ACTIVE, and its period moves on, whether or not the latest invoice is paid.
    async fn add_to_subscription(
        &self,
        asking: Asking<'_>,
        subscription: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        if seen.subscription_status != Some(Status::Active) {
            return Ok(());
        }
        for id in subscription.at("/invoice_ids").items().iter().take(2).map_while(Node::as_text) {
            let reply = asking.get_if_shown("its invoices", INVOICE, &[id]).await?.unwrap_or_default();
            let invoice = reply.object("invoice");
            match invoice.word("status").as_str() {
                // A bank debit takes days. Until it has come, a subscriber who was behind still is.
                "PAYMENT_PENDING" => continue,
                "UNPAID" | "PARTIALLY_PAID" if has_time(asking, id, invoice) => seen.particulars.paid_until = None,
                "UNPAID" | "PARTIALLY_PAID" | "FAILED" => seen.subscription_status = Some(Status::PastDue),
                _ => {}
            }
            break;
        }
        Ok(())
    }

    fn fees_of_refund(&self, refund: &Node) -> Vec<Fee> {
        let fee = |(number, entry): (usize, &Node)| {
            let money = entry.object("amount_money");
            let currency: Currency = money.required("currency").ok()?;
            let (amount, is_returned) = money.signed_minor_units("amount", decimals(&currency, &[]).ok()?)?;
            let mut fee = Fee::of_refund(format!("{} {number}", refund.word("id")), amount, currency);
            fee.occurred_at = refund.time("created_at");
            Some(if is_returned { fee.returned() } else { fee })
        };
        refund.object("processing_fee").items().iter().enumerate().filter_map(fee).collect()
    }

    async fn follow_invoice(&self, asking: Asking<'_>, id: &str, event: &str) -> Result<Claims, LookupError> {
        let reply = asking.get("invoices", INVOICE, &[id]).await?;
        let (invoice, mut seen) = (reply.object("invoice"), Observation::default());
        seen.particulars.invoice = Some(id.to_owned());
        if event == "invoice.scheduled_charge_failed" {
            (seen.kind, seen.subscription_status) = (Kind::Subscription, Some(Status::PastDue));
            return Ok(invoice.optional("subscription_id")?.map(|id| (id, seen)).into_iter().collect());
        }
        seen.stage = Some(Stage::Pending);
        let order = asking.get("its order", "/v2/orders/{}", &[&invoice.word("order_id")]).await?;
        let tenders = order.at("/order/tenders").items();
        // The order lags behind the event, which may be the only one of its payment that comes.
        if tenders.is_empty() && invoice.at("/payment_requests/0/computed_amount_money").word("amount") != "0" {
            return Err(LookupError::Failed("the provider does not show its payment".to_owned(), None));
        }
        let payments = tenders.iter().filter_map(|tender| tender.optional("payment_id").ok()?);
        Ok(payments.map(|id| (id, seen.clone())).collect())
    }
}

/// An adjustment can be negative, so the fees are added up as they are written.
fn add_fee(payment: &Node, decimals: u32, seen: &mut Observation) {
    let fees = payment.object("processing_fee").items();
    let total: Option<i64> = fees.iter().map(|fee| fee.object("amount_money").optional::<i64>("amount").ok()?).sum();
    let total = total.filter(|_| !fees.is_empty()).and_then(|total| total.try_into().ok());
    seen.proceeds.fee = total.and_then(|total| Amount::from_minor_units(total, decimals).ok());
    seen.proceeds.net =
        seen.proceeds.gross.or(seen.amount).zip(seen.proceeds.fee).map(|(came, fee)| came.saturating_sub(fee));
}

fn add_order(
    asking: Asking<'_>,
    order: &Node,
    own_id: &str,
    decimals: u32,
    seen: &mut Observation,
) -> Result<(), Flaw> {
    let money =
        |object: &Node, name| object.object(name).minor_units("amount", decimals).map(Option::unwrap_or_default);
    let total = money(order, "total_money")?.saturating_sub(money(order, "total_tip_money")?);
    if total.is_zero() {
        return Ok(());
    }
    let undiscounted = total.saturating_add(money(order, "total_discount_money")?);
    let untaxed = undiscounted.saturating_sub(money(order, "total_tax_money")?);
    // The shop may have counted the tax or the shipping in its price.
    seen.prices =
        vec![total, undiscounted, untaxed, untaxed.saturating_sub(money(order, "total_service_charge_money")?)];
    if seen.amount < Some(total) {
        let mut parts = Vec::new();
        for tender in order.objects("tenders")? {
            let id = tender.text("payment_id").unwrap_or(tender.word("id"));
            let amount = money(tender, "amount_money")?.saturating_sub(money(tender, "tip_money")?);
            let is_unseen = matches!(tender.word("type").as_str(), "CASH" | "OTHER" | "THIRD_PARTY_CARD")
                || asking.is_before_takeover(tender.time("created_at"));
            let other = id.parse().ok().filter(|_| id != own_id && has_brought_money(tender));
            parts.extend(other.map(|id| Part { id, amount, is_unseen }));
        }
        bills::add_as_a_part(asking, seen, format!("purchase-{}", order.word("id")), total, parts);
    }
    Ok(())
}

/// Cash has no status.
fn has_brought_money(tender: &Node) -> bool {
    ["card_details", "bank_account_details", "buy_now_pay_later_details", "square_account_details"]
        .iter()
        .all(|details| matches!(tender.object(details).word("status").as_str(), "" | "CAPTURED" | "COMPLETED"))
}

async fn find_invoice(asking: Asking<'_>, payment: &Node, seen: &Observation) -> Result<Option<Node>, LookupError> {
    if asking.known.is_told_as_paid {
        return Ok(None);
    }
    if let Some(id) = asking.known.invoice {
        return Ok(Some(asking.get("its invoice", INVOICE, &[id]).await?.object("invoice").clone()));
    }
    let product = payment.object("application_details").word("square_product");
    let customer = payment.text("customer_id");
    if product != "INVOICES" && !(product.is_empty() && seen.reference.is_none() && customer.is_some()) {
        return Ok(None);
    }
    let mut filter = json!({ "location_ids": [payment.word("location_id")] });
    if let Some(customer) = customer {
        filter["customer_ids"] = json!([customer]);
    }
    let query = json!({ "limit": 100, "query": { "filter": filter, "sort": { "field": "INVOICE_SORT_DATE", "order": "DESC" } } });
    let found = asking.search("invoices", "/v2/invoices/search", &query).await?.unwrap_or_default();
    let invoice =
        found.objects("invoices")?.iter().find(|invoice| invoice.text("order_id") == payment.text("order_id"));
    // A search lags. Going on without the invoice could take a renewal for a new sale.
    if invoice.is_none() && product == "INVOICES" {
        return Err(LookupError::Failed("the provider does not show its invoice".to_owned(), None));
    }
    Ok(invoice.cloned())
}

async fn add_invoice(asking: Asking<'_>, invoice: &Node, seen: &mut Observation) -> Result<(), LookupError> {
    seen.particulars.invoice = invoice.text("id");
    seen.particulars.subscription = invoice.text("subscription_id");
    seen.origin = Some(Origin::Invoice);
    let Some(subscription) = &seen.particulars.subscription else {
        if seen.reference.is_none() && !asking.known.has_reference {
            seen.reference = invoice.optional("invoice_number")?;
        }
        return Ok(());
    };
    let reply = asking.get("its subscription", "/v2/subscriptions/{}", &[subscription]).await?;
    let newest_first = reply.object("subscription").texts("invoice_ids");
    let paid_at = invoice.time("updated_at").filter(|_| invoice.word("status") == "PAID").or(seen.created_at);
    let mut is_older = true;
    for (count, id) in newest_first.iter().rev().enumerate().take(UNPAID_BILLS_MAX + 1) {
        if *id == invoice.word("id") {
            is_older = false;
        } else if (is_older && count == UNPAID_BILLS_MAX) || was_paid_before(asking, id, paid_at, is_older).await? {
            seen.origin = Some(Origin::Renewal);
            break;
        }
    }
    // The shop binds the subscription, and may not have done so yet.
    seen.awaits_reference = true;
    Ok(())
}

/// A buyer who is behind can pay the newer bill first. Where no time says which came first, the older bill did.
async fn was_paid_before(
    asking: Asking<'_>,
    invoice_id: &str,
    moment: Option<Timestamp>,
    is_older: bool,
) -> Result<bool, LookupError> {
    let reply = asking.get_if_shown("its invoices", INVOICE, &[invoice_id]).await?.unwrap_or_default();
    let invoice = reply.object("invoice");
    let is_free = invoice.at("/payment_requests/0/computed_amount_money").word("amount") == "0";
    if is_free || matches!(invoice.word("status").as_str(), "UNPAID" | "CANCELED" | "FAILED") {
        return Ok(false);
    }
    // A bill last changes when it is paid, unless it is refunded. Times that are this close prove nothing.
    const CLOSE: Duration = Duration::from_secs(5);
    Ok(match invoice.time("updated_at").zip(moment) {
        Some((changed_at, moment)) if changed_at + CLOSE < moment => true,
        Some((changed_at, moment)) if changed_at > moment + CLOSE && invoice.word("status") == "PAID" => false,
        _ => is_older,
    })
}

/// Whether an unpaid invoice is not late yet.
fn has_time(asking: Asking<'_>, id: &str, invoice: &Node) -> bool {
    let request = invoice.at("/payment_requests/0");
    if request.word("automatic_payment_source") == "NONE" {
        // A buyer who is sent the invoice has until its due date.
        request.word("due_date").as_str() >= &asking.now.to_string()[..10]
    } else {
        let has_failed = asking.known.invoice == Some(id);
        !has_failed && invoice.time("created_at").is_some_and(|at| asking.now < at + CHARGE_LAG)
    }
}
