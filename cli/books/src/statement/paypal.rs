//! PayPal's statement, from its transaction search and its balances.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use paylatch_core::ports::Host;
use paylatch_core::{Currency, Timestamp};
use paylatch_runtime::SystemHost;
use serde::Deserialize;

use super::api::Api;
use super::model::{Kind, Payout, Row, Statement};
use super::{Question, just_before};
use crate::finance::Money;
use crate::output::time;

/// One search covers no more than 31 days.
const WINDOW: Duration = Duration::from_secs(31 * 86_400);
const DAY: Duration = Duration::from_secs(86_400);
/// How long a transaction may take to show.
const LAG_MAX: Duration = Duration::from_secs(3 * 3600);

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    transaction_details: Vec<Details>,
    total_pages: u32,
}

#[derive(Deserialize)]
struct Details {
    transaction_info: Transaction,
}

#[derive(Deserialize)]
struct Transaction {
    transaction_id: String,
    transaction_event_code: String,
    transaction_initiation_date: String,
    transaction_status: Option<String>,
    transaction_amount: Sum,
    fee_amount: Option<Sum>,
    paypal_reference_id: Option<String>,
    bank_reference_id: Option<String>,
    custom_field: Option<String>,
    invoice_id: Option<String>,
}

#[derive(Deserialize)]
struct Sum {
    currency_code: Currency,
    value: Money,
}

#[derive(Deserialize)]
struct Balances {
    #[serde(default)]
    balances: Vec<Held>,
    /// The time that was asked for, or else the last that PayPal has a balance for.
    as_of_time: Option<String>,
}

#[derive(Deserialize)]
struct Held {
    total_balance: Sum,
}

pub(super) async fn read(api: &Api, question: &Question<'_>, statement: &mut Statement) -> Result<()> {
    let (mut start, mut width) = (question.period.start, WINDOW);
    while start < question.period.end {
        let end = question.period.end.min(start + width);
        let window = format!("start_date={}&end_date={}", time(start), time(just_before(end)));
        match page(api, &window, 1).await {
            // PayPal refuses a search that finds over 10,000 transactions.
            Err(_) if end.since(start) > DAY => {
                width = DAY;
                continue;
            }
            first => read_window(api, &window, first?, question, statement).await?,
        }
        start = end;
    }

    for held in balances(api, just_before(question.period.start)).await? {
        statement.balance(Some(&held.currency_code)).opening = Some(held.value);
    }
    if SystemHost.now().since(question.period.end) < LAG_MAX {
        let note = "PayPal shows a movement up to 3 hours late, so the period's end is not final, and has no balance.";
        statement.notes.push(note.to_owned());
        return Ok(());
    }
    for held in balances(api, question.last_moment()).await? {
        statement.balance(Some(&held.currency_code)).closing = Some(held.value);
    }
    Ok(())
}

async fn page(api: &Api, window: &str, number: u32) -> Result<Page> {
    api.json(&format!("/v1/reporting/transactions?{window}&page_size=500&page={number}")).await
}

async fn read_window(
    api: &Api,
    window: &str,
    first: Page,
    question: &Question<'_>,
    statement: &mut Statement,
) -> Result<()> {
    let (mut number, mut page) = (1, first);
    loop {
        let total = page.total_pages;
        ensure!(number >= total || !page.transaction_details.is_empty(), "page {number} of {total} is empty");
        for Details { transaction_info: transaction } in page.transaction_details {
            let row = transaction.row(question)?;
            if row.kind == Kind::Payout && row.gross.is_negative() {
                statement.payouts.push(Payout { bank_reference: transaction.bank_reference_id, ..Payout::of(&row) });
            }
            statement.add(row)?;
        }
        if number >= total {
            return Ok(());
        }
        number += 1;
        page = self::page(api, window, number).await?;
    }
}

async fn balances(api: &Api, at: Timestamp) -> Result<Vec<Sum>> {
    let reply = api.json_if_shown::<Balances>(&format!("/v1/reporting/balances?as_of_time={}", time(at))).await?;
    let is_of_that_time = |reply: &Balances| {
        let served = reply.as_of_time.as_deref().and_then(|text| text.parse::<Timestamp>().ok());
        served.is_none_or(|served| served >= at.whole_second())
    };
    Ok(reply
        .into_iter()
        .filter(is_of_that_time)
        .flat_map(|reply| reply.balances)
        .map(|held| held.total_balance)
        .collect())
}

impl Transaction {
    fn row_kind(&self) -> Kind {
        let code = self.transaction_event_code.as_str();
        // The same codes stand for what the account itself has bought, and for money that has not come.
        let has_come = !self.transaction_amount.value.is_negative()
            && !matches!(self.transaction_status.as_deref(), Some("D" | "P"));
        match code {
            "T1107" => Kind::Refund,
            "T1106" | "T1201" | "T1202" | "T1205" | "T1207" | "T1208" => Kind::Dispute,
            "T1108" | "T1109" => Kind::Fee,
            _ if code.starts_with("T00") && has_come => Kind::Sale,
            _ if code.starts_with("T01") => Kind::Fee,
            _ if code.starts_with("T04") => Kind::Payout,
            _ => Kind::Other,
        }
    }

    fn row(&self, question: &Question<'_>) -> Result<Row> {
        let (id, kind) = (&self.transaction_id, self.row_kind());
        let at = self.transaction_initiation_date.parse::<Timestamp>();
        let at = at.map_err(|problem| anyhow!("the date of {id} {problem}"))?;
        let gross = self.transaction_amount.value.clone();
        let fee = self.fee_amount.as_ref().map(|fee| fee.value.clone()).unwrap_or_default();
        Ok(Row {
            at,
            date: question.date(at)?,
            kind,
            source_id: Some(id.clone()),
            payment_id: match kind {
                Kind::Sale => Some(id.clone()),
                Kind::Refund | Kind::Dispute => self.paypal_reference_id.clone(),
                Kind::Fee | Kind::Payout | Kind::Other => None,
            },
            reference: self.custom_field.iter().chain(&self.invoice_id).find(|text| !text.is_empty()).cloned(),
            net: gross.clone() + &fee,
            gross,
            fee,
            currency: Some(self.transaction_amount.currency_code.clone()),
            payout_id: (kind == Kind::Payout).then(|| id.clone()),
            is_outside_the_ledger: false,
        })
    }
}
