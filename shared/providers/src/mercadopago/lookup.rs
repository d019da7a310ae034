//! Mercado Pago's lookups, and the way from its other objects to their payments.

use std::sync::Arc;

use async_trait::async_trait;
use paylatch_core::ports::Http;
use paylatch_core::{
    Dispute, DisputeStage, Field, Kind, Known, Lookup, LookupError, Observation, Origin, PaymentId, Question, Stage,
    Status, Stored, Timestamp, Twin,
};

use super::seller::{Seller, owner_of_token};
use super::{NAMED_PAYMENT, Topic, is_an_order, objects};
use crate::api::{Calls, Endpoint};
use crate::bills;
use crate::json::Node;

const PAYMENT: &str = "/v1/payments/{id}";
const ORDER: &str = "/v1/orders/{id}";
const MERCHANT_ORDER: &str = "/merchant_orders/{id}";
const SUBSCRIPTION: &str = "/preapproval/{id}";
const DAY: std::time::Duration = std::time::Duration::from_secs(86_400);
const BILL: &str = "/authorized_payments/{id}";
const BILLS: &str = "/authorized_payments/search?preapproval_id={id}";

type Claims = Vec<(PaymentId, Observation)>;

pub(super) struct Api {
    pub(super) base: Endpoint,
    pub(super) seller: Arc<Seller>,
}

#[async_trait]
impl Lookup for Api {
    async fn look_up(&self, http: &dyn Http, question: Question<'_>) -> Result<Observation, LookupError> {
        let calls = self.base.calls(http, question.now);
        let id = question.id.as_str();
        let seller = self.seller.id(calls).await?;
        let mut seen = if question.kind == Kind::Subscription {
            subscription(calls, id, question.known).await?
        } else if is_an_order(id) {
            order(calls, id).await?
        } else {
            let mut seen = payment(calls, id, question.known).await?;
            // What the account has bought comes with no `collector_id`.
            seen.must_agree.push(Field::Account);
            seen
        };
        seen.own_account = Some(seller.to_owned());
        Ok(seen)
    }

    /// A payment that does not exist may be "not found" to any token at all.
    async fn missing_rights(&self, http: &dyn Http, now: Timestamp) -> Result<Vec<&'static str>, LookupError> {
        let calls = self.base.calls(http, now);
        let is_anothers = owner_of_token(calls).await? != self.seller.id(calls).await?;
        Ok(is_anothers.then_some("the payments of `account`, since it is another account's").into_iter().collect())
    }

    async fn follow(&self, http: &dyn Http, notification: Stored<'_>, now: Timestamp) -> Result<Claims, LookupError> {
        let calls = self.base.calls(http, now);
        let id = String::from_utf8_lossy(notification.body);
        match Topic::named(notification.event, &id) {
            Some(Topic::MerchantOrder) => merchant_order(calls, &id).await,
            Some(Topic::Bill) => bill(calls, &id).await,
            _ => chargeback(calls, &id, notification.context.get(NAMED_PAYMENT)).await,
        }
    }
}

/// An order does not say that it is a test, or that its payment is in mediation. The payment does.
async fn order(calls: Calls<'_>, id: &str) -> Result<Observation, LookupError> {
    let mut seen = objects::order(&calls.get(ORDER, id).await?)?;
    let Some(Twin::OrderOf(payments)) = seen.twin.clone().filter(|_| seen.stage == Some(Stage::Paid)) else {
        return Ok(seen);
    };
    let Some(first) = payments.first() else { return Ok(seen) };
    let Some(reply) = calls.get_if_shown(PAYMENT, first.as_str()).await? else { return Ok(seen) };
    let payment = objects::payment(&reply, Known::default())?;

    seen.test_mode |= payment.test_mode;
    seen.paid_at = payment.paid_at;
    if payments.len() == 1 {
        seen.proceeds = payment.proceeds;
        seen.refund_times = payment.refund_times;
    }
    // A dispute with no amount is over all of the money, which is so only if there is one payment.
    if payments.len() == 1 && payment.as_of > seen.as_of && payment.stage == Some(Stage::Paid) {
        seen.dispute = payment.dispute;
        seen.disputed = payment.disputed;
        seen.refunded = payment.refunded.filter(|_| payment.amount == seen.captured).or(seen.refunded);
        seen.as_of = payment.as_of;
    }
    Ok(seen)
}

async fn payment(calls: Calls<'_>, id: &str, known: Known<'_>) -> Result<Observation, LookupError> {
    let reply = calls.get(PAYMENT, id).await?;
    let mut seen = objects::payment(&reply, known)?;
    let price = seen.amount.unwrap_or_default();
    if seen.stage == Some(Stage::Paid) && known.may_yet_fulfil() {
        if let Some(claimed) = objects::claimed_subscription(&reply).filter(|_| seen.particulars.subscription.is_none())
        {
            seen.particulars.subscription = calls.get_if_shown(SUBSCRIPTION, &claimed).await?.map(|_| claimed);
        }
        place_in_subscription(calls, id, &mut seen, known).await?;
        if let Some(subscription) =
            seen.particulars.subscription.as_ref().filter(|_| objects::bill_number(&reply) > Some(1))
            && follows_only_failures(calls, subscription, id).await?
        {
            seen.origin = Some(Origin::Invoice);
        }
    }
    if let Some(order_id) = objects::order_of(&reply)? {
        let order = calls.get_if_shown(ORDER, order_id.as_str()).await?;
        if let Some(order) = order.as_ref().filter(|_| seen.stage == Some(Stage::Paid)) {
            seen.purchase = objects::purchase_of_order(order, price)?;
        }
        seen.twin = Some(if order.is_some() { Twin::PaymentOf(order_id) } else { Twin::PaymentOfUnseen(order_id) });
        return Ok(seen);
    }
    // Nothing on a payment says that it is one of two cards. Only its merchant order has the whole price.
    let whole = reply.object("order");
    let is_about_to_be_told = seen.stage == Some(Stage::Paid) && !known.is_told_as_paid && !seen.is_no_sale;
    if let Some(whole_id) = whole.text("id").filter(|_| is_about_to_be_told) {
        let whole = calls.get_related("its merchant order", MERCHANT_ORDER, &whole_id).await?;
        seen.purchase = objects::purchase(&whole, id, price)?;
        if let Some(moment) = known.took_over_at {
            objects::split_at_takeover(&whole, moment, &mut seen)?;
        }
    }
    Ok(seen)
}

/// A bill need not have its subscription's reference, nor say which bill it is.
async fn place_in_subscription(
    calls: Calls<'_>,
    id: &str,
    seen: &mut Observation,
    known: Known<'_>,
) -> Result<(), LookupError> {
    let lacks_reference = seen.reference.is_none() && !known.has_reference;
    let lacks_origin = seen.origin.or(known.origin).is_none();
    let Some(subscription) = seen.particulars.subscription.as_ref().filter(|_| lacks_reference || lacks_origin) else {
        return Ok(());
    };
    let plan = calls.get_if_shown(SUBSCRIPTION, subscription).await?.unwrap_or_default();
    let charged: Option<u32> = plan.object("summarized").optional("charged_quantity")?;
    if lacks_origin && charged > Some(1) {
        // News of the first bill can come after the second was charged.
        let bills = calls.get_if_shown(BILLS, subscription).await?.unwrap_or_default();
        let approved =
            bills.objects("results")?.iter().filter(|bill| bill.object("payment").word("status") == "approved");
        let paid: Vec<_> =
            approved.map(|bill| (bill.object("payment").word("id"), bill.time("date_created"))).collect();
        let are_all_shown = u32::try_from(paid.len()).ok() >= charged;
        seen.origin = Some(if are_all_shown { bills::origin_among(id, paid) } else { Origin::Renewal });
    } else if lacks_origin
        && plan
            .object("summarized")
            .time("last_charged_date")
            .zip(seen.created_at)
            .is_some_and(|(last, made)| last + DAY < made)
    {
        // The count does not have this bill yet.
        seen.origin = Some(Origin::Renewal);
    }
    if lacks_reference {
        seen.reference = plan.optional("external_reference")?;
    }
    Ok(())
}

/// Empty unless one page has them all.
async fn all_bills(calls: Calls<'_>, subscription: &str) -> Result<Vec<Node>, LookupError> {
    let page = calls.get_if_shown(BILLS, subscription).await?.unwrap_or_default();
    let rows = page.objects("results")?;
    let is_whole = page.object("paging").optional::<usize>("total")?.is_none_or(|total| total <= rows.len());
    Ok(if is_whole { rows.to_vec() } else { Vec::new() })
}

/// Bills that failed have numbers too, so the first to bring money can have any.
async fn follows_only_failures(calls: Calls<'_>, subscription: &str, id: &str) -> Result<bool, LookupError> {
    let bills = all_bills(calls, subscription).await?;
    let (own, others): (Vec<_>, Vec<_>) = bills.iter().partition(|bill| bill.object("payment").word("id") == id);
    let own_time = own.first().and_then(|bill| bill.time("date_created"));
    let earlier: Vec<_> = others.into_iter().filter(|bill| bill.time("date_created") < own_time).collect();
    // One that is still being tried again may yet pay the order.
    let is_given_up =
        |bill: &&Node| bill.word("status") != "recycling" && bill.object("payment").word("status") == "rejected";
    Ok(!earlier.is_empty() && earlier.iter().all(is_given_up))
}

/// A subscription stays `authorized` while its bill fails, so the latest bill is asked for too.
async fn subscription(calls: Calls<'_>, id: &str, known: Known<'_>) -> Result<Observation, LookupError> {
    let mut seen = objects::subscription(&calls.get(SUBSCRIPTION, id).await?)?;
    if seen.subscription_status != Some(Status::Active) {
        return Ok(seen);
    }
    // The search finds a bill whose webhook was lost. It can lag, so only the bill itself says how it stands.
    let listed = all_bills(calls, id).await?;
    let decided = listed.iter().filter(|bill| objects::standing_of_bill(bill).is_some());
    let newest = decided.max_by_key(|bill| bill.time("date_created")).map(|bill| bill.word("id"));
    let mut bills = Vec::new();
    for bill_id in newest.as_deref().filter(|it| Some(*it) != known.invoice).into_iter().chain(known.invoice) {
        bills.extend(calls.get_if_shown(BILL, bill_id).await?);
    }
    let latest = bills.iter().max_by_key(|bill| bill.time("date_created"));
    seen.subscription_status = latest.and_then(objects::standing_of_bill).or(seen.subscription_status);
    Ok(seen)
}

/// What another object says of one of its payments. Unless that is "approved", it only asks for one lookup.
fn mention(payment: &Node) -> Option<(PaymentId, Observation)> {
    let mut seen = Observation::default();
    seen.stage = Some(if payment.word("status") == "approved" { Stage::Paid } else { Stage::Pending });
    Some((payment.optional("id").ok()??, seen))
}

async fn merchant_order(calls: Calls<'_>, id: &str) -> Result<Claims, LookupError> {
    let reply = calls.get(MERCHANT_ORDER, id).await?;
    Ok(reply.objects("payments")?.iter().filter_map(mention).collect())
}

async fn bill(calls: Calls<'_>, id: &str) -> Result<Claims, LookupError> {
    let bill = calls.get(BILL, id).await?;
    let subscription: PaymentId = bill.required("preapproval_id")?;
    let mut claims = Claims::from_iter(mention(bill.object("payment")));
    if let Some(status) = objects::standing_of_bill(&bill) {
        let mut seen = Observation::default();
        seen.kind = Kind::Subscription;
        seen.subscription_status = Some(status);
        // Late news of an earlier bill must not outrank that of the latest.
        seen.as_of = bill.time("date_created");
        claims.push((subscription.clone(), seen));
    }
    for (_, seen) in &mut claims {
        seen.particulars.subscription = Some(subscription.to_string());
        seen.particulars.invoice = Some(id.to_owned());
    }
    Ok(claims)
}

/// In Mercado Pago's own example the signed id is not the case's, and only the body names the payment.
async fn chargeback(calls: Calls<'_>, id: &str, named_payment: Option<&String>) -> Result<Claims, LookupError> {
    let case = calls.get_if_shown("/v1/chargebacks/{id}", id).await?.unwrap_or_default();
    let mut payments = case.texts("payments");
    // Its specification lists objects, and its guides ids.
    payments.extend(case.objects("payments").unwrap_or_default().iter().filter_map(|payment| payment.text("id")));
    payments.extend(case.text("payment_id").filter(|_| payments.is_empty()));
    let mut seen = Observation::default();
    if payments.is_empty() {
        payments.push(named_payment.ok_or(LookupError::NotFound)?.clone());
    } else {
        let mut dispute = Dispute::new("", DisputeStage::Open, None);
        dispute.cause = case.text("reason");
        dispute.respond_by = case.time("date_documentation_deadline");
        seen.dispute = Some(dispute);
    }
    Ok(payments.iter().filter_map(|id| Some((id.parse().ok()?, seen.clone()))).collect())
}
