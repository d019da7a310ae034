//! Subscriptions and their invoices.

use paylatch_core::{Amount, Kind, Observation, Origin, Plan, Status, Timestamp};

use super::objects;
use crate::json::{Flaw, Node};

pub(super) fn subscription(subscription: &Node, reference_key: &str) -> Result<Observation, Flaw> {
    let mut seen = Observation::default();
    seen.kind = Kind::Subscription;
    seen.subscription_status = Some(match subscription.required::<String>("status")?.as_str() {
        "incomplete" => Status::Pending,
        "active" if has_first_bill_bounced(subscription.object("latest_invoice")) => Status::PastDue,
        // One that is to be cancelled at the end of its period is active until then.
        "trialing" | "active" => Status::Active,
        "past_due" | "unpaid" => Status::PastDue,
        "paused" => Status::Paused,
        "canceled" | "incomplete_expired" => Status::Ended,
        status => return Err(Flaw::unknown("subscription status", status)),
    });
    seen.reference = subscription.object("metadata").optional(reference_key)?;
    seen.awaits_reference = true;
    seen.particulars.customer = subscription.text("customer");
    // Older versions have the period on the subscription itself.
    let items = subscription.object("items").objects("data")?;
    let periods = items.iter().chain([subscription]).filter_map(|it| it.unix_time("current_period_end"));
    seen.particulars.paid_until = periods.max();
    let plan = |item: &Node| {
        let id = item.object("price").text("id").or(item.object("plan").text("id"))?;
        Some(Plan::new(id, item.optional("quantity").ok().flatten()))
    };
    seen.particulars.plans = items.iter().filter_map(plan).collect();
    seen.particulars.trial_until = subscription.unix_time("trial_end");
    let period_end = seen.particulars.paid_until.filter(|_| subscription.flag("cancel_at_period_end") == Some(true));
    seen.particulars.cancel_at = subscription.unix_time("cancel_at").or(period_end);
    Ok(seen)
}

/// A subscription is active while its first debit is under way. If that bounces, Stripe only voids the invoice.
fn has_first_bill_bounced(latest: &Node) -> bool {
    latest.word("status") == "uncollectible" || (latest.word("status") == "void" && !is_later_cycle(latest))
}

pub(super) fn subscription_of(invoice: &Node) -> Option<String> {
    invoice.object("parent").object("subscription_details").text("subscription").or(invoice.text("subscription"))
}

pub(super) fn is_later_cycle(invoice: &Node) -> bool {
    let is_first = matches!(invoice.word("billing_reason").as_str(), "subscription_create" | "quote_accept");
    subscription_of(invoice).is_some() && !is_first
}

pub(super) fn is_for_nothing(invoice: &Node) -> bool {
    invoice.text("total").or(invoice.text("amount_due")).as_deref() == Some("0")
}

/// The bill that ends a trial is the first to charge money. `paid` is a page of the subscription's paid invoices.
pub(super) fn origin_of_later_cycle(invoice: &Node, paid: &Node) -> Result<Origin, Flaw> {
    let rows = paid.objects("data")?;
    // A buyer who is behind can pay the newer bill first. An event's copy of the invoice may be out of date.
    let turn = |it: &Node| {
        let created = it.unix_time("created");
        (it.word("status") != "paid", it.object("status_transitions").unix_time("paid_at").or(created), created)
    };
    let own = rows.iter().find(|it| it.word("id") == invoice.word("id")).unwrap_or(invoice);
    let earlier: Vec<_> = rows.iter().filter(|it| it.word("id") != own.word("id") && turn(it) <= turn(own)).collect();
    let was_all_free = !earlier.is_empty() && earlier.into_iter().all(is_for_nothing) && !is_for_nothing(invoice);
    Ok(if was_all_free && paid.flag("has_more") != Some(true) { Origin::Invoice } else { Origin::Renewal })
}

/// One that is billed on a set day, with nothing to pay until then, has no invoice for its creation. Nor has one that
/// was moved from another provider, but that is backdated.
pub(super) fn began_billing_with(subscription: &Node, invoice: &Node) -> bool {
    let [created, start, anchor] =
        ["created", "start_date", "billing_cycle_anchor"].map(|it| subscription.unix_time(it));
    start >= created && anchor > created && anchor == invoice.unix_time("period_end") && !is_for_nothing(invoice)
}

/// Whether the subscription's very first bill was given up, as after a debit that bounced.
pub(super) fn has_lost_first_bill(invoices: &[Node]) -> bool {
    invoices.iter().any(|it| !is_later_cycle(it) && matches!(it.word("status").as_str(), "void" | "uncollectible"))
}

/// What the shop may have asked, before Stripe's discounts, taxes and credit.
pub(super) fn prices(invoice: &Node) -> Result<Vec<Amount>, Flaw> {
    let (_, decimals) = objects::priced(invoice)?;
    // A credit makes a figure negative, and that is no price.
    let figure = |object: &Node, name| object.minor_units(name, decimals).ok().flatten();
    let lines = invoice.object("lines").objects("data")?.iter().map(|line| figure(line, "amount"));
    let listed = lines.sum::<Option<Amount>>().filter(|sum| !sum.is_zero());
    Ok(["total", "subtotal", "amount_due"].into_iter().filter_map(|name| figure(invoice, name)).chain(listed).collect())
}

/// Adds what an invoice says of a payment that pays it.
pub(super) fn describe(seen: &mut Observation, invoice: &Node, reference_key: &str) -> Result<(), Flaw> {
    seen.particulars.invoice = invoice.text("id");
    seen.particulars.subscription = subscription_of(invoice);
    seen.particulars.customer = seen.particulars.customer.take().or(invoice.text("customer"));
    if seen.particulars.subscription.is_some() {
        seen.particulars.paid_until = period_end(invoice)?;
    }
    seen.paid_at = invoice.object("status_transitions").unix_time("paid_at");
    let of_subscription = invoice.object("parent").object("subscription_details");
    for holder in [invoice, of_subscription, invoice.object("subscription_details")] {
        seen.reference = seen.reference.take().or(holder.object("metadata").optional(reference_key)?);
    }
    Ok(())
}

/// The invoice's own `period_end` is that of the period before.
fn period_end(invoice: &Node) -> Result<Option<Timestamp>, Flaw> {
    let lines = invoice.object("lines").objects("data")?;
    Ok(lines.iter().filter_map(|line| line.object("period").unix_time("end")).max())
}

/// The intent or the bare charge behind a row of an invoice's payments.
pub(super) fn payer(row: &Node) -> Option<String> {
    let payment = row.object("payment");
    payment.text("payment_intent").or(payment.text("charge"))
}

/// Whether an invoice is paid with no money through Stripe: by credit, a discount, or elsewhere. `rows` are its
/// payments. A trial's first invoice is paid too, but it is no sale, and the subscription's own status tells it.
pub(super) fn is_settled_without_money(invoice: &Node, rows: &[Node]) -> bool {
    let has_payer = rows.iter().any(|row| payer(row).is_some() && row.word("status") == "paid");
    let is_no_sale = !is_later_cycle(invoice) && is_for_nothing(invoice);
    invoice.word("status") == "paid" && !has_payer && !is_no_sale && !took_money(invoice, rows)
}

/// Whether the invoice says that Stripe collected money, though its list of payments may not show that yet.
pub(super) fn took_money(invoice: &Node, rows: &[Node]) -> bool {
    let is_positive = |field: &str| invoice.text(field).is_some_and(|amount| amount != "0");
    let is_paid_elsewhere = is_positive("amount_paid_off_stripe")
        || invoice.flag("paid_out_of_band") == Some(true)
        || rows.iter().any(|row| payer(row).is_none() && row.word("status") == "paid");
    is_positive("amount_paid") && !is_paid_elsewhere
}
