//! Stripe's statement, from its balance transactions and its payouts.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use paylatch_core::ports::Host;
use paylatch_core::{Currency, Timestamp};
use paylatch_providers::{Login, Stripe};
use paylatch_runtime::SystemHost;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::api::Api;
use super::model::{Contents, Kind, Payout, Row, Statement};
use super::{Question, just_before};
use crate::finance::Money;
use crate::output::counted;
use crate::spool::Spool;

const TRANSACTIONS: &str = "/v1/balance_transactions?limit=100";
/// The payout that holds a sale is looked for until this long after the period.
const PAYOUT_DELAY_MAX: Duration = Duration::from_secs(35 * 86_400);

#[derive(Deserialize)]
struct Page<T> {
    data: Vec<T>,
    has_more: bool,
}

#[derive(Deserialize)]
struct Transaction {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    reporting_category: Option<String>,
    balance_type: Option<String>,
    created: u64,
    amount: i64,
    fee: i64,
    net: i64,
    currency: Currency,
    /// An id, or the object if it was asked for.
    #[serde(default)]
    source: Value,
}

#[derive(Deserialize)]
struct StripePayout {
    id: String,
    created: u64,
    arrival_date: Option<u64>,
    amount: i64,
    currency: Currency,
    status: Option<String>,
    #[serde(default)]
    automatic: bool,
    reconciliation_status: Option<String>,
    #[serde(default)]
    trace_id: Value,
}

#[derive(Deserialize)]
struct PresentBalance {
    available: Vec<Funds>,
    pending: Vec<Funds>,
}

#[derive(Deserialize)]
struct Funds {
    amount: i64,
    currency: Currency,
}

pub(super) async fn read(api: &Api, question: &Question<'_>, statement: &mut Statement) -> Result<()> {
    let settings: Value = api.settings.parse()?;
    let reference_key = settings["reference_key"].as_str().unwrap_or("order_id");
    let paid_out_by = read_payouts(api, question, statement).await?;

    let period = created(question.period.start, question.period.end);
    let mut pages = Pages::new(format!("{TRANSACTIONS}&{period}&expand[]=data.source"));
    let mut of_other_balances = 0;
    while let Some(transactions) = pages.next::<Transaction>(api, |it| it.id.clone()).await? {
        // Stripe gives the newest first.
        for transaction in transactions.iter().rev() {
            if !transaction.is_of_the_payments_balance() {
                of_other_balances += 1;
                continue;
            }
            let mut row = transaction.row(question, reference_key)?;
            row.payout_id = paid_out_by.get(&transaction.id)?.or(row.payout_id.take());
            statement.add(row)?;
        }
    }
    if of_other_balances > 0 {
        let movements = counted(of_other_balances, "movement");
        statement.notes.push(format!("Stripe's other balances, such as Issuing's or a reserve, had {movements}."));
    }
    work_out_balances(api, question, statement).await
}

/// Gives the payout of each transaction that has one.
async fn read_payouts(api: &Api, question: &Question<'_>, statement: &mut Statement) -> Result<Spool<String>> {
    let paid_out_by: Spool<String> = Spool::new()?;
    let period = created(question.period.start, question.period.end + PAYOUT_DELAY_MAX);
    let mut pages = Pages::new(format!("/v1/payouts?limit=100&{period}"));
    while let Some(payouts) = pages.next::<StripePayout>(api, |it| it.id.clone()).await? {
        for payout in payouts {
            let contents = contents_of(api, &payout, &paid_out_by).await?;
            if !question.period.contains(&moment(payout.created)) {
                continue;
            }
            // It is a day, given as its first moment in UTC.
            let arrival_date =
                payout.arrival_date.map(|at| moment(at).to_string().chars().take(10).collect::<String>());
            statement.payouts.push(Payout {
                date: question.date(moment(payout.created))?,
                arrival_date,
                amount: money(payout.amount, &payout.currency)?,
                bank_reference: payout.trace_id["value"].as_str().map(str::to_owned),
                id: payout.id,
                currency: Some(payout.currency),
                status: payout.status,
                contents,
            });
        }
    }
    Ok(paid_out_by)
}

/// A manual or an instant payout has no breakdown, and a new one has none yet.
async fn contents_of(api: &Api, payout: &StripePayout, paid_out_by: &Spool<String>) -> Result<Option<Contents>> {
    if !payout.automatic || payout.reconciliation_status.as_deref().is_some_and(|status| status != "completed") {
        return Ok(None);
    }
    let mut contents = Contents::default();
    let mut pages = Pages::new(format!("{TRANSACTIONS}&payout={}", Login::escaped(&payout.id)?));
    while let Some(transactions) = pages.next::<Transaction>(api, |it| it.id.clone()).await? {
        for transaction in transactions.iter().filter(|it| it.source_id() != Some(payout.id.as_str())) {
            contents.add(money(transaction.net, &transaction.currency)?);
            paid_out_by.put(&transaction.id, &payout.id)?;
        }
    }
    Ok(Some(contents))
}

/// Stripe gives only the present balance, so whatever has moved since is taken off that.
async fn work_out_balances(api: &Api, question: &Question<'_>, statement: &mut Statement) -> Result<()> {
    let Some(present) = api.json_if_shown::<PresentBalance>("/v1/balance").await? else {
        statement.notes.push("There are no balances, because the key may not read Stripe's Balance.".to_owned());
        return Ok(());
    };
    let mut closing: BTreeMap<Currency, Money> = BTreeMap::new();
    for funds in present.available.iter().chain(&present.pending) {
        *closing.entry(funds.currency.clone()).or_default() += money(funds.amount, &funds.currency)?;
    }
    let since = question.period.end..SystemHost.now();
    let mut pages = Pages::new(format!("{TRANSACTIONS}&{}", created(since.start, since.end)));
    while let Some(transactions) = pages.next::<Transaction>(api, |it| it.id.clone()).await? {
        for later in
            transactions.iter().filter(|it| it.is_of_the_payments_balance() && since.contains(&moment(it.created)))
        {
            *closing.entry(later.currency.clone()).or_default() += -money(later.net, &later.currency)?;
        }
    }
    for (currency, closing) in closing {
        let balance = statement.balance(Some(&currency));
        balance.opening = Some(closing.clone() - &balance.change);
        balance.closing = Some(closing);
    }
    statement.notes.push("The balances are worked back from the present one, and include pending money.".to_owned());
    Ok(())
}

impl Transaction {
    fn source_id(&self) -> Option<&str> {
        id_of(&self.source)
    }

    /// The others are no part of what is available or pending. Money that moves to one has a row on both sides.
    fn is_of_the_payments_balance(&self) -> bool {
        self.balance_type.as_deref().is_none_or(|balance| balance == "payments")
    }

    fn row_kind(&self) -> Kind {
        let is_of_a_dispute = matches!(self.reporting_category.as_deref(), Some("dispute" | "dispute_reversal"))
            || self.source["object"] == "dispute";
        match self.kind.as_str() {
            "charge" | "payment" => Kind::Sale,
            // A partial capture is booked as the whole charge, less a "refund" of what was never taken.
            _ if self.reporting_category.as_deref() == Some("partial_capture_reversal") => Kind::Sale,
            "refund" | "payment_refund" | "refund_failure" | "payment_failure_refund" | "payment_reversal" => {
                Kind::Refund
            }
            "payout" | "payout_failure" | "payout_cancel" => Kind::Payout,
            "stripe_fee" | "stripe_fx_fee" | "tax_fee" => Kind::Fee,
            _ if is_of_a_dispute => Kind::Dispute,
            _ => Kind::Other,
        }
    }

    fn row(&self, question: &Question<'_>, reference_key: &str) -> Result<Row> {
        let (kind, at) = (self.row_kind(), moment(self.created));
        let charge = id_of(&self.source["charge"]).or(self.source_id().filter(|_| kind == Kind::Sale));
        Ok(Row {
            at,
            date: question.date(at)?,
            kind,
            source_id: Some(self.source_id().unwrap_or(&self.id).to_owned()),
            payment_id: id_of(&self.source["payment_intent"]).or(charge).map(str::to_owned),
            reference: self.source["metadata"][reference_key].as_str().map(str::to_owned),
            gross: money(self.amount, &self.currency)?,
            fee: -money(self.fee, &self.currency)?,
            net: money(self.net, &self.currency)?,
            currency: Some(self.currency.clone()),
            payout_id: self.source_id().filter(|_| kind == Kind::Payout).map(str::to_owned),
            // Stripe books a bank debit when it submits it.
            is_outside_the_ledger: matches!(self.source["status"].as_str(), Some("pending" | "failed")),
        })
    }
}

fn id_of(object: &Value) -> Option<&str> {
    object.as_str().or(object["id"].as_str())
}

fn moment(seconds: u64) -> Timestamp {
    Timestamp::from_millis(seconds.saturating_mul(1000))
}

/// The filter for the whole seconds from `start` until before `end`.
fn created(start: Timestamp, end: Timestamp) -> String {
    format!("created[gte]={}&created[lte]={}", start.millis().div_ceil(1000), just_before(end).seconds())
}

fn money(count: i64, currency: &Currency) -> Result<Money> {
    let decimals = Stripe::decimals(currency).with_context(|| format!("the currency {currency} is unknown"))?;
    Ok(Money::from_minor_units(count, decimals))
}

/// A walk through one of Stripe's lists.
struct Pages {
    path: String,
    /// What the next call adds to the path. `None` at the end.
    after: Option<String>,
}

impl Pages {
    fn new(path: String) -> Self {
        Self { path, after: Some(String::new()) }
    }

    async fn next<T: DeserializeOwned>(&mut self, api: &Api, id: fn(&T) -> String) -> Result<Option<Vec<T>>> {
        let Some(after) = self.after.take() else { return Ok(None) };
        let page: Page<T> = api.json(&format!("{}{after}", self.path)).await?;
        if page.has_more {
            let last = id(page.data.last().context("a page of the list is empty, and says that more follows")?);
            let next = format!("&starting_after={}", Login::escaped(&last)?);
            ensure!(next != after, "the list gives the same page again, so its paging does not work");
            self.after = Some(next);
        }
        Ok(Some(page.data))
    }
}
