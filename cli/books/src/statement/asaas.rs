//! Asaas's statement, which has a running balance, whole days, and each fee on a row of its own.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use paylatch_core::{Currency, Timestamp};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Question;
use super::api::Api;
use super::model::{Kind, Payout, Row, Statement};
use crate::finance::Money;

/// A transfer may have been scheduled this long before it was made.
const SCHEDULING_MAX: Duration = Duration::from_secs(35 * 86_400);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    data: Vec<T>,
    has_more: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Transaction {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    date: String,
    value: Box<RawValue>,
    /// After it.
    balance: Option<Box<RawValue>>,
    payment_id: Option<String>,
    transfer_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Transfer {
    id: String,
    status: Option<String>,
    effective_date: Option<String>,
    end_to_end_identifier: Option<String>,
}

pub(super) async fn read(api: &Api, question: &Question<'_>, statement: &mut Statement) -> Result<()> {
    let reais: Currency = "BRL".parse()?;
    // A bound that is no midnight in `--tz` stands for the day that it is then in Brasília.
    let day = |bound: Timestamp, at: Timestamp| match question.args.period.local(bound)?.time() {
        time if time == jiff::civil::Time::midnight() => question.date(at),
        _ => Ok((at - std::time::Duration::from_secs(3 * 3600)).to_string().chars().take(10).collect()),
    };
    let (start, end) = (question.period.start, question.period.end);
    let (first_day, last_day) = (day(start, start)?, day(end, question.last_moment())?);
    let path = format!("/v3/financialTransactions?startDate={first_day}&finishDate={last_day}&order=asc&limit=100");
    let (mut offset, mut last_id) = (0, None);
    loop {
        let page: Page<Transaction> = api.json(&format!("{path}&offset={offset}")).await?;
        for transaction in &page.data {
            let row = transaction.row(&reais)?;
            let after = transaction.balance.as_deref().map(|it| transaction.money(it)).transpose()?;
            let balance = statement.balance(Some(&reais));
            if offset == 0 {
                balance.opening = after.clone().map(|after| after - &row.net);
            }
            balance.closing = after;
            if row.kind == Kind::Payout && row.gross.is_negative() {
                statement.payouts.push(Payout::of(&row));
            }
            statement.add(row)?;
            offset += 1;
        }
        if !page.has_more {
            break;
        }
        check_progress(&mut last_id, page.data.last().map(|it| it.id.clone()))?;
    }
    statement.notes.push("Asaas gives only days, which are those of Brasília.".to_owned());
    if statement.payouts.is_empty() {
        return Ok(());
    }
    statement.notes.push("A transfer to somebody else's account shows as a payout too.".to_owned());
    describe_payouts(api, &question.date(question.period.start - SCHEDULING_MAX)?, &last_day, statement).await
}

async fn describe_payouts(api: &Api, first_day: &str, last_day: &str, statement: &mut Statement) -> Result<()> {
    let path = format!("/v3/transfers?dateCreated[ge]={first_day}&dateCreated[le]={last_day}&limit=100");
    let (mut offset, mut last_id) = (0, None);
    loop {
        let Some(page) = api.json_if_shown::<Page<Transfer>>(&format!("{path}&offset={offset}")).await? else {
            statement.notes.push("There are no bank references, because the key may not read transfers.".to_owned());
            return Ok(());
        };
        for transfer in &page.data {
            if let Some(payout) = statement.payouts.iter_mut().find(|payout| payout.id == transfer.id) {
                payout.status.clone_from(&transfer.status);
                payout.arrival_date.clone_from(&transfer.effective_date);
                payout.bank_reference.clone_from(&transfer.end_to_end_identifier);
            }
        }
        if !page.has_more {
            return Ok(());
        }
        offset += page.data.len();
        check_progress(&mut last_id, page.data.last().map(|it| it.id.clone()))?;
    }
}

fn check_progress(before: &mut Option<String>, last_id: Option<String>) -> Result<()> {
    ensure!(last_id.is_some() && last_id != *before, "the list does not go on, so its paging does not work");
    *before = last_id;
    Ok(())
}

impl Transaction {
    /// From its own spelling, so that it never is a float.
    fn money(&self, number: &RawValue) -> Result<Money> {
        number.get().trim_matches('"').parse::<Money>().map_err(|problem| anyhow!("an amount of {} {problem}", self.id))
    }

    fn row_kind(&self) -> Kind {
        match self.kind.as_str() {
            "PAYMENT_RECEIVED" => Kind::Sale,
            "PAYMENT_REVERSAL"
            | "PAYMENT_REFUND_CANCELLED"
            | "PIX_TRANSACTION_CREDIT_REFUND"
            | "PIX_TRANSACTION_CREDIT_REFUND_CANCELLATION" => Kind::Refund,
            "CHARGEBACK" | "CHARGEBACK_REVERSAL" => Kind::Dispute,
            "TRANSFER" | "TRANSFER_REVERSAL" => Kind::Payout,
            // With no transfer, it paid somebody's QR code.
            "PIX_TRANSACTION_DEBIT" | "PIX_TRANSACTION_DEBIT_REFUND" if self.transfer_id.is_some() => Kind::Payout,
            // One that is given back ends in _REVERSAL, _REFUND or _CANCELLED.
            name if name.split('_').any(|word| word == "FEE") => Kind::Fee,
            _ => Kind::Other,
        }
    }

    fn row(&self, reais: &Currency) -> Result<Row> {
        let value = self.money(&self.value)?;
        Ok(Row {
            // With no time, the rows keep Asaas's own order.
            at: Timestamp::MIN,
            date: self.date.clone(),
            kind: self.row_kind(),
            source_id: Some(self.id.clone()),
            payment_id: self.payment_id.clone(),
            gross: value.clone(),
            net: value,
            currency: Some(reais.clone()),
            payout_id: self.transfer_id.clone(),
            ..Row::default()
        })
    }
}
