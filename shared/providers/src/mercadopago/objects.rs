//! What each of Mercado Pago's objects says.

use paylatch_core::{
    Amount, Dispute, DisputeStage, Kind, Known, Observation, Origin, PaymentId, Plan, Proceeds, Purchase, Refunded,
    Stage, Status, Timestamp, Twin,
};

use super::seller::is_of_the_marketplace;
use crate::json::{Flaw, Node};

/// `charged_back` has the same details on a payment and on an order.
fn chargeback_stage(detail: &str) -> DisputeStage {
    match detail {
        "reimbursed" => DisputeStage::Won,
        "settled" => DisputeStage::Lost,
        _ => DisputeStage::Open,
    }
}

/// What the buyer was charged for the order. Not `total_paid_amount`, which may include interest on instalments.
fn price(payment: &Node, shipping_field: &str) -> Result<Amount, Flaw> {
    let goods: Amount = payment.required("transaction_amount")?;
    Ok(goods.saturating_add(payment.optional(shipping_field)?.unwrap_or_default()))
}

pub(super) fn payment(reply: &Node, known: Known<'_>) -> Result<Observation, Flaw> {
    let status: String = reply.required("status")?;
    let (stage, dispute) = match (status.as_str(), reply.word("status_detail").as_str()) {
        ("pending" | "in_process", _) => (Stage::Pending, None),
        ("authorized", _) => (Stage::Authorized, None),
        ("rejected", _) => (Stage::Failed, None),
        ("cancelled" | "canceled", "expired") => (Stage::Expired, None),
        ("cancelled" | "canceled", _) => (Stage::Cancelled, None),
        ("approved" | "refunded", _) => (Stage::Paid, None),
        ("charged_back", detail) => (Stage::Paid, Some(chargeback_stage(detail))),
        ("in_mediation", _) => (Stage::Paid, Some(DisputeStage::Open)),
        _ => return Err(Flaw::unknown("status", &status)),
    };
    // The first release told a payment without its shipping, which must not turn up later as a further capture.
    let goods: Amount = reply.required("transaction_amount")?;
    let amount = if known.told_amount == Some(goods) { goods } else { price(reply, "shipping_amount")? };
    let refunded = if status == "refunded" { Some(amount) } else { reply.optional("transaction_amount_refunded")? };

    let mut seen = progress(stage, dispute, reply);
    seen.amount = Some(amount);
    seen.currency = Some(reply.required("currency_id")?);
    seen.refunded = refunded.filter(|_| stage == Stage::Paid).map(Refunded::Total);
    seen.reference = reply.optional("external_reference")?;
    seen.account = reply.text("collector_id");
    seen.as_of = reply.time("date_last_updated");
    seen.paid_at = reply.time("date_approved");
    seen.created_at = reply.time("date_created");
    seen.refund_times = refund_times(reply);
    seen.proceeds = proceeds(reply).filter(|_| stage == Stage::Paid).unwrap_or_default();
    seen.is_no_sale = reply.word("operation_type") == "card_validation" || is_of_the_marketplace(reply);
    seen.details = reply.details(&["status_detail", "payment_method_id"]);

    let is_recurring = reply.word("operation_type") == "recurring_payment";
    let named = reply.object("metadata").text("preapproval_id");
    seen.particulars.subscription = named.or(claimed_subscription(reply).filter(|_| is_recurring));
    let is_billed = seen.particulars.subscription.is_some() && is_recurring;
    // An origin is kept for good, and until this bill is decided an earlier one may still fail.
    let number = bill_number(reply).filter(|_| is_billed && stage != Stage::Pending);
    seen.origin = number.map(|number| if number > 1 { Origin::Renewal } else { Origin::Invoice });
    seen.particulars.customer = reply.object("payer").text("id");
    seen.particulars.account = seen.account.clone();
    seen.particulars.method = method(reply.text("payment_type_id"), reply.text("payment_method_id"));
    seen.particulars.occurred_at = seen.as_of;
    Ok(seen)
}

pub(super) fn bill_number(payment: &Node) -> Option<u32> {
    payment.at("/point_of_interaction/transaction_data/subscription_sequence").optional("number").ok().flatten()
}

/// A shop that charges a saved card itself can send an id of its own here, with a new order each time.
pub(super) fn claimed_subscription(payment: &Node) -> Option<String> {
    payment.at("/point_of_interaction/transaction_data").text("subscription_id")
}

fn refund_times(payment: &Node) -> Vec<(Timestamp, Amount)> {
    let refunds = payment.objects("refunds").unwrap_or_default();
    let standing = refunds.iter().filter(|refund| !matches!(refund.word("status").as_str(), "rejected" | "cancelled"));
    standing.filter_map(|refund| refund.time("date_created").zip(refund.optional("amount").ok()?)).collect()
}

/// The net also deducts withheld taxes, so it need not be the amount less the fee.
fn proceeds(payment: &Node) -> Option<Proceeds> {
    let fees = payment.objects("fee_details").ok()?;
    let sellers = fees.iter().filter(|fee| fee.word("fee_payer") != "payer");
    let fee = sellers.map(|fee| fee.required::<Amount>("amount")).sum::<Result<Amount, _>>().ok()?;
    let net: Option<Amount> = payment.object("transaction_details").optional("net_received_amount").ok()?;

    let mut proceeds = Proceeds::default();
    proceeds.fee = (!fees.is_empty()).then_some(fee);
    // It is zero until it has been worked out.
    proceeds.net = net.filter(|net| !net.is_zero());
    Some(proceeds)
}

fn progress(stage: Stage, dispute: Option<DisputeStage>, reply: &Node) -> Observation {
    let mut seen = Observation::default();
    seen.stage = Some(stage);
    seen.dispute = dispute.map(|stage| Dispute::new("", stage, None));
    seen.disputed = dispute.is_none().then_some(false);
    seen.payment_id = reply.text("id");
    seen.test_mode = reply.flag("live_mode") == Some(false);
    seen.particulars.cause = reply.text("status_detail");
    seen
}

fn method(sort: Option<String>, brand: Option<String>) -> Option<String> {
    match (sort.as_deref(), brand.as_deref()) {
        (Some("credit_card" | "debit_card" | "prepaid_card"), _) => Some("card".to_owned()),
        (_, Some("bolbradesco")) => Some("boleto".to_owned()),
        _ => brand.or(sort),
    }
}

/// The order of the Orders API whose money this payment is.
pub(super) fn order_of(payment: &Node) -> Result<Option<PaymentId>, Flaw> {
    let references = payment.object("point_of_interaction").objects("references")?;
    let order = references.iter().find(|reference| reference.word("type") == "ORDER_MP");
    order.map(|reference| reference.required("id")).transpose()
}

pub(super) fn order(reply: &Node) -> Result<Observation, Flaw> {
    let status: String = reply.required("status")?;
    let detail = reply.word("status_detail");
    let (stage, dispute) = match (status.as_str(), detail.as_str()) {
        ("created" | "processing" | "at_terminal", _) => (Stage::Pending, None),
        ("action_required", "waiting_capture") => (Stage::Authorized, None),
        ("action_required", _) => (Stage::ActionRequired, None),
        ("processed" | "refunded", _) => (Stage::Paid, None),
        ("charged_back", detail) => (Stage::Paid, Some(chargeback_stage(detail))),
        ("failed", _) => (Stage::Failed, None),
        ("expired", _) => (Stage::Expired, None),
        ("cancelled" | "canceled", _) => (Stage::Cancelled, None),
        _ => return Err(Flaw::unknown("status", &status)),
    };
    let total: Amount = reply.required("total_amount")?;
    let transactions = reply.object("transactions");
    let payments = transactions.objects("payments")?;

    let mut seen = progress(stage, dispute, reply);
    seen.amount = Some(total);
    seen.currency = reply.optional("currency")?;
    if stage == Stage::Paid {
        // More than the total is the buyer's interest on instalments.
        let paid = reply.optional::<Amount>("total_paid_amount")?.filter(|paid| !paid.is_zero());
        let captured = paid.map_or(total, |paid| paid.min(total));
        seen.captured = Some(captured);
        let is_wholly_refunded = status == "refunded" || detail == "refunded";
        seen.refunded = Some(if is_wholly_refunded { Refunded::Total(captured) } else { refunded(reply)? });
    }
    seen.reference = reply.optional("external_reference")?;
    seen.account = reply.text("user_id");
    seen.as_of = reply.time("last_updated_date");
    seen.created_at = reply.time("created_date");
    seen.details = reply.details(&["status_detail"]);
    seen.twin = Some(Twin::OrderOf(payments.iter().filter_map(numeric_id).collect()));
    if let Some(payment) = payments.first() {
        let used = payment.object("payment_method");
        seen.particulars.method = method(used.text("type"), used.text("id"));
        seen.particulars.cause = payment.text("status_detail");
    }
    seen.particulars.account = seen.account.clone();
    seen.particulars.occurred_at = seen.as_of;
    Ok(seen)
}

fn refunded(order: &Node) -> Result<Refunded, Flaw> {
    let refunds = order.object("transactions").objects("refunds")?;
    let done = refunds.iter().filter(|refund| refund.word("status") == "processed");
    let total: Amount = done.map(|refund| refund.required::<Amount>("amount")).sum::<Result<_, _>>()?;
    // The statuses of a refund are not published, so one may be done under a word that is not known here.
    let is_unexplained = total.is_zero() && order.word("status_detail") == "partially_refunded";
    Ok(if is_unexplained { Refunded::UnstatedPart } else { Refunded::Total(total) })
}

/// The id under which an order's payment also shows as an ordinary payment.
fn numeric_id(payment: &Node) -> Option<PaymentId> {
    payment.text("reference_id").filter(|id| id.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok()
}

/// For a payment that tells its money itself, though it pays only a part of an order of the Orders API.
pub(super) fn purchase_of_order(order: &Node, own_price: Amount) -> Result<Option<Purchase>, Flaw> {
    let total: Amount = order.required("total_amount")?;
    let is_split = order.object("transactions").objects("payments")?.len() > 1 && own_price < total;
    Ok(is_split.then(|| Purchase::new(format!("purchase-{}", order.word("id")), total, Vec::new())))
}

/// `None` if the payment pays all of its merchant order.
pub(super) fn purchase(whole: &Node, own_id: &str, own_price: Amount) -> Result<Option<Purchase>, Flaw> {
    let total = total_of(whole)?;
    let mut parts = Vec::new();
    for payment in whole.objects("payments")?.iter().filter(|payment| payment.word("id") != own_id) {
        match payment.word("status").as_str() {
            "approved" if payment.child("transaction_amount").is_some() => {
                parts.push((payment.required("id")?, price(payment, "shipping_cost")?));
            }
            "rejected" | "cancelled" | "refunded" => parts.push((payment.required("id")?, Amount::ZERO)),
            _ => {}
        }
    }
    // Mercado Pago counts it as paid, so whatever is lacking is no buyer's to pay, as with shipping that it covers.
    let has_other_payer =
        whole.objects("payments")?.iter().any(|it| it.word("id") != own_id && it.word("status") == "approved");
    let is_paid_alone = whole.word("order_status") == "paid" && !has_other_payer;
    let is_split = own_price < total && !is_paid_alone;
    Ok(is_split.then(|| Purchase::new(format!("purchase-{}", whole.word("id")), total, parts)))
}

fn total_of(whole: &Node) -> Result<Amount, Flaw> {
    let goods: Amount = whole.required("total_amount")?;
    Ok(goods.saturating_add(whole.optional("shipping_cost")?.unwrap_or_default()))
}

/// The old handler's part completes nothing, and the order may never hear of it. So the later part pays the price.
pub(super) fn split_at_takeover(whole: &Node, moment: Timestamp, seen: &mut Observation) -> Result<(), Flaw> {
    let is_old = |at: Option<Timestamp>| at.is_some_and(|at| at < moment);
    let is_old_part = |it: &Node| it.word("status") == "approved" && is_old(it.time("date_approved"));
    if seen.purchase.is_none() {
        return Ok(());
    }
    if is_old(seen.paid_at) {
        seen.purchase = Some(Purchase::new(format!("purchase-{}", whole.word("id")), total_of(whole)?, Vec::new()));
    } else if whole.word("order_status") == "paid" && whole.objects("payments")?.iter().any(is_old_part) {
        seen.prices.push(total_of(whole)?);
    }
    Ok(())
}

pub(super) fn subscription(reply: &Node) -> Result<Observation, Flaw> {
    let mut seen = Observation::default();
    seen.kind = Kind::Subscription;
    seen.subscription_status = Some(match reply.required::<String>("status")?.as_str() {
        "pending" => Status::Pending,
        "authorized" => Status::Active,
        "paused" => Status::Paused,
        "cancelled" | "canceled" => Status::Ended,
        status => return Err(Flaw::unknown("subscription status", status)),
    });
    seen.payment_id = reply.text("id");
    seen.reference = reply.optional("external_reference")?;
    seen.account = reply.text("collector_id");
    seen.as_of = reply.time("last_modified");
    seen.particulars.customer = reply.text("payer_id");
    seen.particulars.account = seen.account.clone();
    seen.particulars.paid_until = reply.time("next_payment_date");
    seen.particulars.plans.extend(reply.text("preapproval_plan_id").map(|id| Plan::new(id, None)));
    let terms = reply.object("auto_recurring");
    let has_charged = reply.object("summarized").text("charged_quantity").is_some_and(|count| count != "0");
    seen.particulars.trial_until =
        seen.particulars.paid_until.filter(|_| terms.child("free_trial").is_some() && !has_charged);
    seen.particulars.cancel_at = terms.time("end_date");
    seen.needs_polling = true;
    Ok(seen)
}

/// What a subscription's bill says of the subscription. `processed` may hide a rejection, so its payment decides.
pub(super) fn standing_of_bill(bill: &Node) -> Option<Status> {
    match (bill.word("status").as_str(), bill.object("payment").word("status").as_str()) {
        (_, "approved") => Some(Status::Active),
        ("recycling", _) | ("processed", "rejected") => Some(Status::PastDue),
        _ => None,
    }
}
