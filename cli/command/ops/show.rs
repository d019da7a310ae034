//! `paylatch show`: the answer to "the buyer says they paid; what happened?".

use anyhow::{Context, Result};
use paylatch_core::{Currency, Difference, Error, Hold, HoldReason, Kind, OrderView, PaymentView, TimelineEntry};
use serde_json::json;

use super::{find, list};
use crate::output::{clean, differing, money, print_json, print_table, say, text, time};
use crate::story;
use crate::target::Target;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A payment's id, or an order's reference
    id: String,
    /// Only this provider's payment
    #[arg(long, value_parser = crate::account::parse)]
    provider: Option<String>,
    /// Also show the stored webhooks, which may hold personal data
    #[arg(long)]
    bodies: bool,
}

pub(crate) async fn run(args: Args, target: &Target, json: bool) -> Result<()> {
    let (mut payments, order) = find::named(&target.pipeline, &args.id, args.provider.as_deref()).await?;
    let of_order = order
        .iter()
        .flat_map(|order| order.payments.iter().chain(&order.subscriptions))
        .filter(|it| it.key.payment_id.as_str() != args.id);
    payments.extend(of_order.filter(|it| args.provider.as_ref().is_none_or(|name| *name == it.key.provider)).cloned());
    if payments.is_empty() && order.is_none() {
        return Err(Error::NotFound("payment or order")).context(args.id);
    }
    let mut evidence = Vec::new();
    for payment in payments.iter().filter(|_| args.bodies) {
        evidence.extend(target.pipeline.evidence(&payment.key).await?);
    }
    if json {
        return print_json(
            &json!({ "order": order, "payments": payments, "notifications": args.bodies.then_some(evidence) }),
        );
    }
    order.iter().filter(|order| order.registered || order.payments.len() > 1).try_for_each(print_order)?;
    payments.iter().try_for_each(print_payment)?;
    for notification in evidence {
        say(clean(&format!("{}  {} ({})", time(notification.received_at), notification.event, notification.state)))?;
        say(format!("{}\n", clean(&notification.body)))?;
    }
    Ok(())
}

pub(super) fn status(payment: &PaymentView) -> String {
    if payment.kind == Kind::Payment {
        payment.status.to_string()
    } else {
        format!("{} ({})", payment.status, payment.kind)
    }
}

fn print_order(order: &OrderView) -> Result<()> {
    let terms =
        if order.registered { money(order.amount, order.currency.as_ref()) } else { "not registered".to_owned() };
    say(clean(&format!("Order {}: {terms}, {}", order.reference, order.status.code().replace('_', " "))))?;
    if order.payments.len() > 1 {
        list::print(&order.payments)?;
    }
    say(if order.payments.is_empty() { "No payment has this reference." } else { "" })
}

fn print_payment(payment: &PaymentView) -> Result<()> {
    let refunded = Some(payment.refunded_total).filter(|total| !total.is_zero());
    let facts = [
        ("Payment", format!("{} {}", payment.key.provider, payment.key.payment_id)),
        ("Status", status(payment)),
        ("Reference", text(payment.reference.as_ref())),
        ("Amount", money(payment.amount, payment.currency.as_ref())),
        ("Refunded", money(refunded, payment.currency.as_ref())),
        ("Held", payment.hold.as_ref().map(|hold| cause(hold, payment.currency.as_ref())).unwrap_or_default()),
        (
            "Untaken",
            if payment.is_untaken { "the buyer was charged, and the shop took nothing" } else { "" }.to_owned(),
        ),
        ("Watched", payment.watched.as_ref().map(story::of_preview).unwrap_or_default()),
        ("Hold's id", payment.hold.as_ref().map(|hold| hold.id.clone()).unwrap_or_default()),
        ("Ignored", payment.ignored.as_ref().map(|why| format!("{why}: `retry` reads it again")).unwrap_or_default()),
        ("You can", payment.hold.as_ref().map(|hold| remedy(hold.reason).to_owned()).unwrap_or_default()),
        ("Next try", payment.due_at.map(time).unwrap_or_default()),
    ];
    print_table(
        ["", ""],
        facts.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| [name.to_owned(), value]),
    )?;
    if !payment.effects.is_empty() {
        say("")?;
        let rows = payment.effects.iter().map(|view| {
            let (effect, data) = (&view.effect, &view.effect.data);
            let amount = money(data.amount, data.currency.as_ref());
            [
                data.sequence.to_string(),
                effect.effect_type.to_string(),
                amount,
                view.state.to_string(),
                effect.id.clone(),
            ]
        });
        print_table(["#", "EFFECT", "AMOUNT", "DELIVERY", "ID"], rows)?;
    }
    say("")?;
    let row = |entry: &TimelineEntry| {
        let times = if entry.times > 1 { format!(" ({} times)", entry.times) } else { String::new() };
        [time(entry.at), entry.step.to_string(), format!("{}{times}", entry.text)]
    };
    print_table(["TIME", "STEP", "WHAT HAPPENED"], story::of_payment(payment).iter().map(row))?;
    say("")
}

fn cause(hold: &Hold, currency: Option<&Currency>) -> String {
    let describe = |it: &Difference| {
        let expected = differing(&it.field, &it.expected, currency);
        let found = differing(&it.field, &it.found, currency);
        format!("{}: the {} has {expected}, the {} has {found}", it.field, it.expected_by, it.found_by)
    };
    let differences: Vec<_> = hold.differences.iter().map(describe).collect();
    format!("{}: {}", hold.reason, if differences.is_empty() { hold.detail.clone() } else { differences.join("; ") })
}

fn remedy(reason: HoldReason) -> &'static str {
    match reason {
        HoldReason::NotFollowed => {
            "deal with the money yourself and `dismiss` it. To stop such holds, set ignore_events"
        }
        HoldReason::OrderMismatch | HoldReason::OrderMissing => {
            "register the right order, refund the payment, or `release` it"
        }
        HoldReason::OrderAlreadyPaid => {
            "refund it at the provider, `release --keep` it, or `release --fulfil` it to ship again"
        }
        HoldReason::NotConfigured => "set up the lookup and `retry`, or `release` it if you trust the webhook",
        HoldReason::Unreadable => "read it with --bodies, then `retry` after an upgrade or `dismiss` it",
        HoldReason::Takeover => "`release` it if your shop has not fulfilled it, or `dismiss` it if it has",
        HoldReason::Refused => "fix the shop and `retry`, or `dismiss` to skip the effect",
        _ => "check it in the provider's dashboard, then `retry`, `release` or `dismiss` it",
    }
}
