//! What PayPal's description cannot say. A subscription's bill is a *sale*, an invoice names its own payments, and an
//! order can be captured in parts, or never.

mod uncaptured;

use std::time::Duration;

use async_trait::async_trait;
use futures::future::{try_join, try_join_all};
use paylatch_core::{Amount, Currency, Fee, LookupError, Observation, Origin, Reference, Refunded, Status, Timestamp};

use crate::bills::{self, Part};
use crate::described::{Asking, Claims, Supplement};
use crate::json::{Flaw, Node};

const SALE: &str = "/v1/payments/sale/{}";
const ORDER: &str = "/v2/checkout/orders/{}";
const INVOICE: &str = "/v2/invoicing/invoices/{}";
const INVOICE_NUMBER_MAX: usize = 25;
const PAID: [&str; 3] = ["COMPLETED", "PARTIALLY_REFUNDED", "REFUNDED"];

#[derive(Debug)]
pub(crate) struct PayPal;

#[async_trait]
impl Supplement for PayPal {
    async fn add_to_payment(
        &self,
        asking: Asking<'_>,
        capture: &Node,
        _: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        let (id, related) = (capture.word("id"), capture.at("/supplementary_data/related_ids"));
        if let Some(invoice) = asking.known.invoice.filter(|_| asking.is_new_money(seen)) {
            return add_invoice(asking, &asking.get("its invoice", INVOICE, &[invoice]).await?, &id, seen);
        }
        if asking.is_new_money(seen)
            && let Some(invoice) = find_invoice(asking, capture).await?
        {
            seen.particulars.invoice = invoice.text("id");
            return add_invoice(asking, &invoice, &id, seen);
        }
        if let Some(sale) = capture.child("sale") {
            return add_sale(asking, sale, seen).await;
        }
        let Some(order_id) = related.text("order_id") else {
            let has_news = !asking.known.is_told_as_paid || capture.word("status").ends_with("REFUNDED");
            let sale = if has_news { asking.get_if_shown("its sale", SALE, &[&id]).await? } else { None };
            // A bill shows as a capture first, which has the first order's reference and does not name its subscription.
            if sale.is_none() && asking.is_new_money(seen) && seen.reference.is_some() && is_fresh(asking, capture) {
                return Err(LookupError::Failed("its sale does not show yet".to_owned(), None));
            }
            let sale = sale.unwrap_or_default();
            // The money went back during this lookup, so the disputes that it has read may lack the one that took it.
            let shows_no_refund = matches!(capture.word("status").as_str(), "COMPLETED" | "PENDING");
            if sale.word("state") == "refunded" && shows_no_refund && is_fresh(asking, capture) {
                return Err(LookupError::Failed("its sale is ahead of its capture".to_owned(), None));
            }
            return add_sale(asking, &sale, seen).await;
        };
        let may_be_a_part = related.child("authorization_id").is_some() || capture.flag("final_capture") == Some(false);
        if may_be_a_part && asking.is_new_money(seen) {
            let order = asking.get_if_shown("its order", ORDER, &[&order_id]).await?;
            add_order(asking, &order.unwrap_or_default(), capture, seen)?;
        }
        Ok(())
    }

    async fn add_to_subscription(
        &self,
        _: Asking<'_>,
        subscription: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        let cycles = subscription.at("/billing_info/cycle_executions").items();
        let has_begun = |it: &Node| it.word("tenure_type") == "REGULAR" && it.word("cycles_completed") != "0";
        let is_in_last_trial = |it: &Node| it.word("tenure_type") == "TRIAL" && it.word("cycles_remaining") == "0";
        if seen.subscription_status == Some(Status::Active)
            && cycles.iter().any(is_in_last_trial)
            && !cycles.iter().any(has_begun)
        {
            seen.particulars.trial_until = seen.particulars.paid_until;
        }
        Ok(())
    }

    /// A refund's `paypal_fee` is the part of the sale's fee that goes back with it.
    fn fees_of_refund(&self, refund: &Node) -> Vec<Fee> {
        let Some((amount, currency)) = money(refund.at("/seller_payable_breakdown/paypal_fee")) else {
            return Vec::new();
        };
        let mut fee = Fee::of_refund(refund.word("id"), amount, currency).returned();
        fee.occurred_at = refund.time("create_time");
        vec![fee]
    }

    fn fees_of_dispute(&self, dispute: &Node) -> Vec<Fee> {
        let fee = |movement: &Node| {
            let [reason, direction, at] = ["reason", "type", "initiated_time"].map(|name| movement.word(name));
            let is_our_fee = movement.word("affected_party") == "SELLER" && reason.ends_with("_FEE");
            let (amount, currency) = money(movement.object("amount")).filter(|_| is_our_fee)?;
            let id = format!("{} {reason} {direction} {at}", dispute.word("dispute_id"));
            let mut fee = Fee::of_dispute(id, amount, currency);
            fee.occurred_at = at.parse().ok();
            Some(if direction == "CREDIT" { fee.returned() } else { fee })
        };
        dispute.object("money_movements").items().iter().filter_map(fee).collect()
    }

    /// PayPal does not promise that a sale is found among the captures.
    async fn as_payment(&self, asking: Asking<'_>, id: &str) -> Result<Option<Node>, LookupError> {
        if asking.known.origin == Some(Origin::Checkout) {
            return Ok(None);
        }
        Ok(asking.get_if_shown("sales", SALE, &[id]).await?.map(as_capture))
    }

    async fn other_payment(&self, asking: Asking<'_>, id: &str) -> Result<Observation, LookupError> {
        if asking.known.origin != Some(Origin::Checkout) {
            return Err(LookupError::NotFound);
        }
        uncaptured::look_up(asking, id).await
    }

    async fn follow_invoice(&self, asking: Asking<'_>, id: &str, event: &str) -> Result<Claims, LookupError> {
        if !event.starts_with("INVOICING.") {
            return uncaptured::follow(asking, id).await;
        }
        let invoice = asking.get_if_shown("invoices", INVOICE, &[id]).await?.unwrap_or_default();
        let payments = invoice.at("/payments/transactions").items();
        // A payment that staff have recorded by hand never came through PayPal.
        if payments.is_empty() || payments.iter().any(|payment| payment.word("type") != "PAYPAL") {
            return Err(LookupError::NotFollowed);
        }
        let mut seen = Observation::default();
        seen.particulars.invoice = Some(id.to_owned());
        payments.iter().map(|payment| Ok((payment.required("payment_id")?, seen.clone()))).collect()
    }
}

/// A capture's event can overtake its invoice's. Its `invoice_id` is that invoice's number, or any text of the shop's.
async fn find_invoice(asking: Asking<'_>, capture: &Node) -> Result<Option<Node>, LookupError> {
    let number = capture.text("invoice_id").filter(|_| capture.child("custom_id").is_none());
    let Some(number) = number.filter(|number| number.len() <= INVOICE_NUMBER_MAX) else { return Ok(None) };
    let query = serde_json::json!({ "invoice_number": number });
    let found = match asking.search("invoices", "/v2/invoicing/search-invoices", &query).await {
        // A shop that sends no invoices need not give its app that right.
        Err(LookupError::NoRight(_)) => return Ok(None),
        answer => answer?.unwrap_or_default(),
    };
    let row = found.objects("items")?.iter().find(|it| it.object("detail").word("invoice_number") == number);
    let Some(row) = row else { return Ok(None) };
    let invoice = asking.get("its invoice", INVOICE, &[&row.word("id")]).await?;
    let is_shown =
        invoice.at("/payments/transactions").items().iter().any(|it| it.word("payment_id") == capture.word("id"));
    if !is_shown && is_fresh(asking, capture) {
        return Err(LookupError::Failed("its invoice does not show it yet".to_owned(), None));
    }
    Ok(is_shown.then_some(invoice))
}

/// Whether its invoice or its sale may not show it yet.
fn is_fresh(asking: Asking<'_>, capture: &Node) -> bool {
    capture.time("create_time").is_some_and(|at| asking.now < at + Duration::from_secs(600))
}

fn money(object: &Node) -> Option<(Amount, Currency)> {
    object.required("value").ok().zip(object.required("currency_code").ok())
}

/// The fields of a sale under a capture's names, with the sale itself beside them.
fn as_capture(sale: Node) -> Node {
    let object =
        |fields: Vec<(&str, Node)>| Node::Object(fields.into_iter().map(|(name, it)| (name.to_owned(), it)).collect());
    let at = |pointer: &str| sale.at(pointer).clone();
    let fields = vec![
        ("id", at("/id")),
        ("status", Node::Text(sale.word("state").to_ascii_uppercase().replace("DENIED", "DECLINED"))),
        ("amount", object(vec![("value", at("/amount/total")), ("currency_code", at("/amount/currency"))])),
        ("seller_receivable_breakdown", object(vec![("paypal_fee", at("/transaction_fee"))])),
        ("create_time", at("/create_time")),
        ("sale", sale),
    ];
    object(fields)
}

async fn add_sale(asking: Asking<'_>, sale: &Node, seen: &mut Observation) -> Result<(), LookupError> {
    seen.reference = seen.reference.take().or(sale.optional("custom")?).or(sale.optional("invoice_number")?);
    // An agreement of the older sort is a saved account, which the shop charges by itself.
    seen.particulars.subscription = sale.text("billing_agreement_id").filter(|id| !id.starts_with("B-"));
    seen.prices.extend(sale.at("/amount/details").optional::<Amount>("subtotal")?);
    let (refunds, ()) = try_join(partial_refunds(asking, sale), add_subscription(asking, sale, seen)).await?;
    seen.refund_times.extend(refunds.iter().filter_map(|(at, amount)| Some(((*at)?, *amount))));
    let total = if sale.word("state") == "refunded" { seen.amount } else { Some(refunds.iter().map(|it| it.1).sum()) };
    // Only its own event names a partial refund, and the payment must not wait for one that is lost.
    let unnamed = (sale.word("state") == "partially_refunded").then_some(Refunded::UnstatedPart);
    seen.refunded = total.filter(|total| !total.is_zero()).map(Refunded::Total).or(unnamed);
    Ok(())
}

async fn add_subscription(asking: Asking<'_>, sale: &Node, seen: &mut Observation) -> Result<(), LookupError> {
    // The capture can show before its sale does, so a payment that has been told may still be a renewal.
    let is_undecided = !asking.known.is_told_as_paid || asking.known.origin.is_none();
    let Some(subscription) = seen.particulars.subscription.clone().filter(|_| is_undecided) else {
        return Ok(());
    };
    let plan = asking.get("its subscription", "/v1/billing/subscriptions/{}", &[&subscription]).await?;
    // Nothing in a sale says which bill it is.
    let since = plan.time("create_time").or(plan.time("start_time")).ok_or_else(|| Flaw::missing("create_time"))?;
    let [since, until] = [since, asking.now + Duration::from_secs(1)].map(|at| at.whole_second().to_string());
    let path = "/v1/billing/subscriptions/{}/transactions?start_time={}&end_time={}";
    let list = asking.get("its subscription's payments", path, &[&subscription, &since, &until]).await?;
    let rows = list.objects("transactions")?;
    let paid = rows.iter().filter(|bill| PAID.contains(&bill.word("status").as_str()));
    let origin = bills::origin_among(&sale.word("id"), paid.map(|bill| (bill.word("id"), bill.time("time"))));
    let is_past_its_first = |cycle: &Node| {
        cycle.word("tenure_type") == "REGULAR" && cycle.word("cycles_completed").parse().is_ok_and(|done: u32| done > 1)
    };
    let has_unlisted_bills =
        rows.is_empty() && plan.at("/billing_info/cycle_executions").items().iter().any(is_past_its_first);
    seen.origin = Some(if has_unlisted_bills { Origin::Renewal } else { origin });
    seen.reference = seen.reference.take().or(plan.optional("custom_id")?);
    seen.particulars.paid_until = plan.object("billing_info").time("next_billing_time");
    Ok(())
}

/// A sale lists no refunds, so each that a webhook has named is asked for. Only the older API says whose it is.
async fn partial_refunds(asking: Asking<'_>, sale: &Node) -> Result<Vec<(Option<Timestamp>, Amount)>, LookupError> {
    if sale.word("state") != "partially_refunded" {
        return Ok(Vec::new());
    }
    let sale_id = sale.word("id");
    let sale_id = sale_id.as_str();
    let refund = async |id: &String| {
        let ids = [id.as_str()];
        let older = asking.get_if_shown("its refunds", "/v1/payments/refund/{}", &ids);
        let newer = asking.get_if_shown("its refunds", "/v2/payments/refunds/{}", &ids);
        let (older, newer) = try_join(older, newer).await?;
        let is_linked = |link: &Node| link.word("rel") == "up" && link.word("href").ends_with(&format!("/{sale_id}"));
        Ok::<Option<(Option<Timestamp>, Amount)>, LookupError>(match (older, newer) {
            (Some(it), _) if it.word("sale_id") == sale_id && it.word("state") == "completed" => {
                Some((it.time("create_time"), it.object("amount").required("total")?))
            }
            (_, Some(it)) if it.object("links").items().iter().any(is_linked) && it.word("status") == "COMPLETED" => {
                Some((it.time("create_time"), it.object("amount").required("value")?))
            }
            _ => None,
        })
    };
    let calls: Vec<_> = asking.known.refund_ids.iter().map(refund).collect();
    Ok(try_join_all(calls).await?.into_iter().flatten().collect())
}

fn add_invoice(asking: Asking<'_>, invoice: &Node, own_id: &str, seen: &mut Observation) -> Result<(), LookupError> {
    let detail = invoice.object("detail");
    seen.reference = detail.optional::<Reference>("reference")?.or(detail.optional("invoice_number")?);
    let total: Amount = invoice.object("amount").required("value")?;
    seen.prices = vec![total];
    seen.prices.extend(invoice.at("/amount/breakdown/item_total").optional::<Amount>("value")?);
    if seen.amount < Some(total) {
        let others = invoice.at("/payments/transactions").items().iter().filter(|it| it.word("payment_id") != own_id);
        let mut parts = Vec::new();
        for other in others {
            let start_of_day = format!("{}T00:00:00Z", other.word("payment_date")).parse().ok();
            let (id, amount) = (other.required("payment_id")?, other.object("amount").required("value")?);
            parts.push(Part { id, amount, is_unseen: asking.is_before_takeover(start_of_day) });
        }
        bills::add_as_a_part(asking, seen, invoice.word("id"), total, parts);
    }
    Ok(())
}

/// It adds nothing if the capture is all that its part of the order will bring.
fn add_order(asking: Asking<'_>, order: &Node, own: &Node, seen: &mut Observation) -> Result<(), Flaw> {
    let captures = |unit: &Node| unit.at("/payments/captures").items().to_vec();
    let is_own = |capture: &Node| capture.word("id") == own.word("id");
    let Some(unit) = order.objects("purchase_units")?.iter().find(|unit| captures(unit).iter().any(is_own)) else {
        return Ok(());
    };
    let total: Amount = unit.object("amount").required("value")?;
    let mut parts = Vec::new();
    for other in captures(unit).iter().filter(|it| !is_own(it) && PAID.contains(&it.word("status").as_str())) {
        let is_kept = other.word("status") != "REFUNDED";
        let amount = if is_kept { other.object("amount").required("value")? } else { Amount::ZERO };
        let is_unseen = asking.is_before_takeover(other.time("create_time"));
        parts.push(Part { id: other.required("id")?, amount, is_unseen });
    }
    let has_others = !parts.is_empty() || own.flag("final_capture") == Some(false);
    if has_others && own.object("amount").required::<Amount>("value")? < total {
        let bill = format!("purchase-{}-{}", order.word("id"), unit.word("reference_id"));
        bills::add_as_a_part(asking, seen, bill, total, parts);
    }
    Ok(())
}
