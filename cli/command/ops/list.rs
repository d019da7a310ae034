//! `paylatch list`.

use anyhow::Result;
use paylatch_core::{Cursor, DeliveryState, PaymentView, Step};
use serde_json::json;

use super::find::{self, Filters};
use crate::output::{money, print_json, print_table, say, text, time};
use crate::story;
use crate::target::Target;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    filters: Filters,
    /// How many to show
    #[arg(long, default_value_t = 25, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
    /// Show the next page. The page before prints this value
    #[arg(long)]
    cursor: Option<Cursor>,
}

pub(crate) async fn run(args: Args, target: &Target, json: bool) -> Result<()> {
    let (filter, limit) = (args.filters.filter(), usize::from(args.limit));
    find::warn_if_unindexed(&target.pipeline, &filter).await?;
    let (mut payments, mut cursor) = (Vec::new(), args.cursor);
    loop {
        let page = target.pipeline.list(&filter, cursor, limit - payments.len()).await?;
        payments.extend(page.payments);
        cursor = page.cursor;
        if cursor.is_none() || payments.len() >= limit {
            break;
        }
    }
    if json {
        return print_json(&json!({ "payments": payments, "cursor": cursor }));
    }
    if payments.is_empty() {
        let accounts = target.pipeline.accounts().await?;
        return match filter.provider.filter(|name| !accounts.contains(name)) {
            Some(name) => say(format!("No payment matches. The settings have no account {name}.")),
            None => say("No payment matches."),
        };
    }
    print(&payments)?;
    cursor.map_or(Ok(()), |cursor| say(format!("\nFor more, add: --cursor {cursor}")))
}

pub(crate) fn print(payments: &[PaymentView]) -> Result<()> {
    let row = |payment: &PaymentView| {
        let undelivered = payment.effects.iter().filter(|effect| effect.state == DeliveryState::Pending).count();
        let note = match (&payment.hold, &payment.ignored) {
            (Some(hold), _) => format!("held: {}", hold.reason),
            (None, Some(reason)) => {
                let event = payment.timeline.iter().rfind(|entry| entry.step == Step::Notification);
                format!("ignored: {reason}{}", event.map(|event| format!(" ({})", event.text)).unwrap_or_default())
            }
            (None, None) if let Some(preview) = &payment.watched => format!("watched: {}", story::of_preview(preview)),
            (None, None) if payment.is_untaken => "charged, and the shop took nothing".to_owned(),
            (None, None) if undelivered > 0 => format!("{undelivered} undelivered"),
            (None, None) => String::new(),
        };
        let (key, amount) = (&payment.key, money(payment.amount, payment.currency.as_ref()));
        let (reference, status) = (text(payment.reference.as_ref()), super::show::status(payment));
        [time(payment.changed_at), key.provider.clone(), key.payment_id.to_string(), reference, amount, status, note]
    };
    print_table(["CHANGED", "PROVIDER", "PAYMENT", "REFERENCE", "AMOUNT", "STATUS", ""], payments.iter().map(row))
}
