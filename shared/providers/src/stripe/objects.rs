//! What each of Stripe's objects says about its payment.

use paylatch_core::{
    Amount, Currency, Dispute, DisputeStage, Fee, Field, Notice, NoticeKind, Observation, Operation, Origin, Refunded,
    Stage, Timestamp,
};

use crate::json::{Flaw, Node, decimals};

const EXCEPTIONS: &[(u32, &[&str])] = &[
    (0, &["BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"]),
    (2, &["ISK", "UGX"]),
];

impl super::Stripe {
    /// How many decimals its amounts in this currency have. `None`: the currency is unknown.
    pub fn decimals(currency: &Currency) -> Option<u32> {
        decimals(currency, EXCEPTIONS).ok()
    }
}

/// An observation in the object's currency, and that currency's decimals.
pub(super) fn priced(object: &Node) -> Result<(Observation, u32), Flaw> {
    let currency: Currency = object.required("currency")?;
    let decimals = decimals(&currency, EXCEPTIONS)?;
    let mut seen = Observation::default();
    seen.currency = Some(currency);
    seen.particulars.customer = object.text("customer");
    Ok((seen, decimals))
}

pub(super) fn intent(intent: &Node, reference_key: &str) -> Result<Observation, Flaw> {
    let (mut seen, decimals) = priced(intent)?;
    seen.amount = intent.minor_units("amount", decimals)?;
    seen.captured = intent.minor_units("amount_received", decimals)?.filter(|received| !received.is_zero());
    let status: String = intent.required("status")?;
    seen.stage = match status.as_str() {
        // A declined attempt comes back here, and can be tried again.
        "requires_payment_method" | "requires_confirmation" | "processing" => Some(Stage::Pending),
        "requires_action" => Some(Stage::ActionRequired),
        "requires_capture" if seen.captured.is_none() => Some(Stage::Authorized),
        "requires_capture" | "succeeded" => Some(Stage::Paid),
        "canceled" => Some(Stage::Cancelled),
        _ => None,
    };
    if status == "requires_payment_method" {
        seen.notices.extend(decline(intent));
    }
    seen.unknown_status = seen.stage.is_none().then_some(status);
    seen.reference = intent.object("metadata").optional(reference_key)?;
    seen.must_agree = vec![Field::Currency, Field::Reference];
    seen.details = intent.details(&["customer"]);
    seen.particulars.cause = intent.text("cancellation_reason");
    seen.created_at = intent.unix_time("created");
    Ok(seen)
}

/// Each attempt is a charge of its own, unless it failed before one was made.
fn decline(intent: &Node) -> Option<Notice> {
    intent.child("last_payment_error")?;
    let error = intent.object("last_payment_error");
    let cause = error.text("decline_code").or(error.text("code"));
    let charge = error.text("charge").or(intent.text("latest_charge")).or(intent.object("latest_charge").text("id"));
    let id = format!("{} {}", charge.unwrap_or_default(), cause.as_deref().unwrap_or_default());
    Some(Notice::new(NoticeKind::Decline, id, cause))
}

/// An intent with its latest charge expanded.
pub(super) fn looked_up_intent(reply: &Node, reference_key: &str) -> Result<Observation, Flaw> {
    let mut seen = intent(reply, reference_key)?;
    if let Some(status) = &seen.unknown_status {
        return Err(Flaw::unknown("status", status));
    }
    let (_, decimals) = priced(reply)?;
    let charge = reply.object("latest_charge");
    if seen.stage == Some(Stage::Paid) {
        // A card reader adds the tip to the intent's amount.
        let tip = reply.at("/amount_details/tip").minor_units("amount", decimals)?.filter(|tip| !tip.is_zero());
        seen.prices.extend(seen.captured.zip(tip).map(|(came, tip)| came.saturating_sub(tip)));
        seen.captured =
            charge.minor_units("amount_captured", decimals)?.filter(|captured| !captured.is_zero()).or(seen.captured);
        seen.refunded = charge.minor_units("amount_refunded", decimals)?.map(Refunded::Total);
        seen.disputed = charge.flag("disputed");
        describe_money(&mut seen, charge, reply);
    }
    seen.particulars.method = charge.object("payment_method_details").text("type");
    seen.awaits_reference = true;
    Ok(seen)
}

/// Adds when a paid charge's money came, and what Stripe kept of it.
/// `intent` is empty where only the charge is at hand.
fn describe_money(seen: &mut Observation, charge: &Node, intent: &Node) {
    let details = charge.object("payment_method_details");
    let transaction = charge.object("balance_transaction");
    let was_held =
        intent.word("capture_method") == "manual" || details.object("card").child("capture_before").is_some();
    let is_card = matches!(details.word("type").as_str(), "card" | "card_present");
    // A card is charged at once, unless it is captured later. A debit or a slip succeeds days after its charge is made.
    let paid_at = if was_held { transaction.unix_time("created") } else { charge.unix_time("created") };
    seen.paid_within = paid_at.filter(|_| is_card).map(|at| at..=at);
    seen.created_at = seen.created_at.max(charge.unix_time("created")).max(transaction.unix_time("created"));

    // It is missing until the capture has settled.
    if let Ok((settled, decimals)) = priced(transaction) {
        seen.proceeds.fee = transaction.minor_units("fee", decimals).ok().flatten();
        seen.proceeds.net = transaction.minor_units("net", decimals).ok().flatten();
        seen.proceeds.currency = settled.currency.filter(|currency| Some(currency) != seen.currency.as_ref());
    }
}

/// A charge shows its latest ten refunds, so its lookup brings their fees with no further call.
pub(super) fn fees_of_refunds(charge: &Node) -> impl Iterator<Item = Fee> {
    let refunds = charge.at("/refunds/data").items().iter();
    refunds.filter_map(|refund| fee(refund.object("balance_transaction"), Fee::of_refund))
}

/// A dispute has a balance transaction for the money that was taken, and another if that came back.
pub(super) fn fees_of_dispute(dispute: &Node) -> impl Iterator<Item = Fee> {
    dispute.object("balance_transactions").items().iter().filter_map(|transaction| fee(transaction, Fee::of_dispute))
}

fn fee(transaction: &Node, new: fn(String, Amount, Currency) -> Fee) -> Option<Fee> {
    let (settled, decimals) = priced(transaction).ok()?;
    let (amount, is_returned) = transaction.signed_minor_units("fee", decimals)?;
    let mut fee = new(transaction.text("id")?, amount, settled.currency?);
    fee.occurred_at = transaction.unix_time("created");
    Some(if is_returned { fee.returned() } else { fee })
}

pub(super) fn charge(charge: &Node, reference_key: &str) -> Result<Observation, Flaw> {
    let (mut seen, decimals) = priced(charge)?;
    seen.amount = charge.minor_units("amount", decimals)?;
    // A charge's metadata is a copy that does not follow edits, so a lookup may contradict it.
    seen.reference = charge.object("metadata").optional(reference_key)?;
    seen.must_agree = vec![Field::Currency];
    seen.particulars.method = charge.object("payment_method_details").text("type");
    let status = charge.word("status");
    if status == "succeeded" && charge.flag("captured") == Some(true) {
        seen.stage = Some(Stage::Paid);
        seen.captured = charge.minor_units("amount_captured", decimals)?;
        seen.refunded = charge.minor_units("amount_refunded", decimals)?.map(Refunded::Total);
        describe_money(&mut seen, charge, &Node::default());
        return Ok(seen);
    }
    seen.stage = match status.as_str() {
        // One charge is one attempt. Unless it brought money, only its intent says where the payment stands.
        _ if charge.child("payment_intent").is_some() => Some(Stage::Pending),
        "pending" => Some(Stage::Pending),
        "failed" => Some(Stage::Failed),
        // An authorisation that was released or has lapsed shows as refunded.
        "succeeded" if charge.flag("refunded") == Some(true) => Some(Stage::Cancelled),
        "succeeded" => Some(Stage::Authorized),
        _ => None,
    };
    seen.unknown_status = seen.stage.is_none().then_some(status);
    seen.particulars.cause = charge.text("failure_code");
    Ok(seen)
}

/// From a version that counts what was never captured as refunded.
pub(super) fn old_charge(old: &Node, reference_key: &str) -> Result<Observation, Flaw> {
    let mut seen = charge(old, reference_key)?;
    if let (Some(Refunded::Total(total)), Some(asked), Some(captured)) = (seen.refunded, seen.amount, seen.captured) {
        seen.refunded = Some(Refunded::Total(total.saturating_sub(asked.saturating_sub(captured))));
    }
    Ok(seen)
}

pub(super) fn refund(refund: &Node) -> Result<Observation, Flaw> {
    let (mut seen, decimals) = priced(refund)?;
    let amount = refund.minor_units("amount", decimals)?.ok_or_else(|| Flaw::missing("amount"))?;
    let operation = Operation::refund(refund.required::<String>("id")?, amount).made_at(refund.unix_time("created"));
    seen.operation = match refund.word("status").as_str() {
        "succeeded" => Some(operation),
        _ if has_failed(refund) => Some(operation.failed()),
        _ => None,
    };
    Ok(seen)
}

/// From a version in which releasing an authorisation also makes a refund object.
pub(super) fn old_refund(old: &Node) -> Result<Observation, Flaw> {
    let mut seen = refund(old)?;
    seen.operation = seen.operation.take().filter(|_| has_failed(old));
    Ok(seen)
}

pub(super) fn dated_amount(refund: &Node) -> Result<Option<(Timestamp, Amount)>, Flaw> {
    let (_, decimals) = priced(refund)?;
    Ok(refund.unix_time("created").zip(refund.minor_units("amount", decimals)?))
}

pub(super) fn has_failed(refund: &Node) -> bool {
    matches!(refund.word("status").as_str(), "failed" | "canceled")
}

pub(super) fn dispute(object: &Node) -> Result<Observation, Flaw> {
    let id: String = object.required("id")?;
    let respond_by = object.object("evidence_details").unix_time("due_by");
    let stage = match object.word("status").as_str() {
        "needs_response" | "under_review" | "appeal_needs_response" | "appeal_under_review" => DisputeStage::Open,
        "won" => DisputeStage::Won,
        "lost" => DisputeStage::Lost,
        "warning_needs_response" | "warning_under_review" => {
            let mut inquiry = warning(object, "reason");
            inquiry.notices.iter_mut().for_each(|notice| notice.respond_by = respond_by);
            return Ok(inquiry);
        }
        // It never became a chargeback. If money went back, the lookup shows a refund.
        "prevented" | "warning_closed" => return Ok(Observation::default()),
        status => return Err(Flaw::unknown("dispute status", status)),
    };
    let (mut seen, decimals) = priced(object)?;
    let mut dispute = Dispute::new(id, stage, object.minor_units("amount", decimals)?);
    dispute.cause = object.text("reason");
    dispute.respond_by = respond_by.filter(|_| stage == DisputeStage::Open);
    seen.dispute = Some(dispute);
    Ok(seen)
}

pub(super) fn warning(object: &Node, cause_field: &str) -> Observation {
    let mut seen = Observation::default();
    seen.notices.push(Notice::new(NoticeKind::Warning, object.word("id"), object.text(cause_field)));
    seen
}

/// Checkout does not copy its reference to the intent. A session can complete unpaid, as with boleto or Pix.
pub(super) fn session(session: &Node, reference_key: &str) -> Result<Observation, Flaw> {
    let mut seen = Observation::default();
    let is_paid = session.word("payment_status") == "paid";
    if is_paid && session.child("currency").is_some() {
        let decimals;
        (seen, decimals) = priced(session)?;
        seen.amount = session.minor_units("amount_total", decimals)?;
    }
    seen.stage = Some(if is_paid { Stage::Paid } else { Stage::Pending });
    seen.reference = session.object("metadata").optional(reference_key)?.or(session.optional("client_reference_id")?);
    seen.origin = Some(Origin::Checkout);
    Ok(seen)
}

/// What the shop may have asked, before Stripe's promotion codes and taxes: with the shipping, and without.
pub(super) fn prices_of_session(session: &Node) -> Result<Vec<Amount>, Flaw> {
    let (_, decimals) = priced(session)?;
    let Some(goods) = session.minor_units("amount_subtotal", decimals)? else { return Ok(Vec::new()) };
    let shipping = session.object("total_details").minor_units("amount_shipping", decimals)?;
    Ok(vec![goods, goods.saturating_add(shipping.unwrap_or_default())])
}

/// A session with no intent: the order was free, or the buyer never tried to pay.
pub(super) fn session_as_payment(object: &Node, reference_key: &str) -> Result<Observation, Flaw> {
    let (mut seen, decimals) = priced(object)?;
    seen.amount = object.minor_units("amount_total", decimals)?;
    seen.reference = session(object, reference_key)?.reference;
    seen.created_at = object.unix_time("created");
    seen.prices = prices_of_session(object)?;
    let is_free = seen.amount == Some(Amount::ZERO) && object.word("payment_status") != "unpaid";
    seen.stage = Some(match object.word("status").as_str() {
        "open" => Stage::Pending,
        "expired" => Stage::Expired,
        "complete" if is_free => Stage::Paid,
        "complete" => {
            return Err(Flaw::Unknown("the session is complete, is not free, and names no payment".to_owned()));
        }
        status => return Err(Flaw::unknown("session status", status)),
    });
    Ok(seen)
}
