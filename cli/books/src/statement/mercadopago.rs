//! Mercado Pago's statement, from its releases report. A sale is dated when its money is released.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use paylatch_core::ports::Host;
use paylatch_core::{Currency, PaymentId, PaymentKey, Timestamp};
use paylatch_providers::Login;
use paylatch_runtime::SystemHost;
use serde_json::{Value, json};

use super::api::Api;
use super::model::{Kind, Payout, Row, Statement};
use super::report_file::{Cells, ReportFile};
use super::{Question, ledger};
use crate::finance::Money;
use crate::output::time;
use crate::sheet::Source;

const REPORTS: &str = "/v1/account/release_report";
const CREDIT: &str = "NET_CREDIT_AMOUNT";
const DEBIT: &str = "NET_DEBIT_AMOUNT";
const COLUMNS: [&str; 6] = ["DATE", "SOURCE_ID", "RECORD_TYPE", "DESCRIPTION", CREDIT, DEBIT];
const PERIOD_MAX: Duration = Duration::from_secs(60 * 86_400);
const SECOND: Duration = Duration::from_secs(1);
/// How often to look for a report that was just asked for, a second apart.
const LOOKS: u32 = 5;
const SALES_FOR_CURRENCY_MAX: usize = 20;
const NOT_READY: &str = "Mercado Pago is still making the report: run this again in a few minutes, with an --until \
                         that has passed";

/// A report in the account's list.
struct Listed {
    /// `None` while it is being made.
    file_name: Option<String>,
    currency: Option<Currency>,
}

pub(super) async fn read(api: &Api, question: &Question<'_>, statement: &mut Statement) -> Result<()> {
    let spelling = question.args.spelling;
    let (source, stated_currency) = match question.args.file.as_slice() {
        [] => download(api, question).await?,
        [path] => (Source::open(path, spelling).with_context(|| path.display().to_string())?, None),
        _ => bail!("pass one --file, which covers the whole period"),
    };
    let file = ReportFile::new(source, spelling, "releases", &COLUMNS)?;
    let currency = match stated_currency {
        Some(currency) => Some(currency),
        None => find_currency(&file, question, &statement.provider).await?,
    };

    let mut sums = Sums::default();
    file.for_each(|cells| {
        let net = cells.net(CREDIT, DEBIT)?;
        match cells.text("RECORD_TYPE").unwrap_or_default() {
            "initial_available_balance" => sums.initial = Some(net),
            "total" => sums.total = Some(net),
            "available_balance" | "subtotal" => {}
            _ => {
                let row = read_row(cells, net, currency.as_ref(), question)?;
                sums.whole_file += row.net.clone();
                if row.at < question.period.start {
                    sums.before_period += row.net;
                } else if row.at < question.period.end {
                    sums.last_balance = cells.money("BALANCE_AMOUNT")?;
                    if row.kind == Kind::Payout && row.gross.is_negative() {
                        statement.payouts.push(Payout::of(&row));
                    }
                    statement.add(row)?;
                }
            }
        }
        Ok(())
    })?;
    sums.close(currency.as_ref(), statement);
    Ok(())
}

/// The report may cover more than the period.
#[derive(Default)]
struct Sums {
    initial: Option<Money>,
    before_period: Money,
    whole_file: Money,
    /// After the period's last row, where the report has that column.
    last_balance: Option<Money>,
    total: Option<Money>,
}

impl Sums {
    fn close(self, currency: Option<&Currency>, statement: &mut Statement) {
        // Nothing says whether the total counts the initial balance in.
        let with_initial = self.initial.clone().unwrap_or_default() + &self.whole_file;
        if let Some(total) = self.total.filter(|total| *total != with_initial && *total != self.whole_file) {
            let [reached, total] = [with_initial, total].map(|it| it.text(currency));
            statement.add_problem(format!("the rows do not add up: they end at {reached}, and the report at {total}"));
        }
        let balance = statement.balance(currency);
        balance.opening = self.initial.map(|initial| initial + &self.before_period);
        let worked_out = balance.opening.clone().map(|opening| opening + &balance.change);
        balance.closing = self.last_balance.or(worked_out);
        let note = "These are available balances: a sale shows on the day that its money is released.";
        statement.notes.push(note.to_owned());
    }
}

fn read_row(cells: &Cells<'_>, net: Money, currency: Option<&Currency>, question: &Question<'_>) -> Result<Row> {
    let at = cells.required("DATE")?.parse::<Timestamp>().map_err(|problem| anyhow!("DATE {problem}"))?;
    let description = cells.text("DESCRIPTION").unwrap_or_default();
    let is_release = cells.text("RECORD_TYPE") == Some("release");
    let kind = match description {
        // One that is a debit is something that the account has bought.
        "payment" if is_release && !net.is_negative() => Kind::Sale,
        "refund" => Kind::Refund,
        "chargeback" | "dispute" | "mediation" | "mediation_cancel" => Kind::Dispute,
        "payout" | "withdrawal" => Kind::Payout,
        "fee_release_in_advance" => Kind::Fee,
        _ => Kind::Other,
    };
    // Which fees and taxes have columns depends on the account's settings, so the fee is all that lies in between.
    let gross = cells.money("GROSS_AMOUNT")?.unwrap_or_else(|| net.clone());
    let source_id = cells.owned("SOURCE_ID");
    Ok(Row {
        at,
        date: question.date(at)?,
        kind,
        payment_id: source_id.clone().filter(|_| matches!(kind, Kind::Sale | Kind::Refund | Kind::Dispute)),
        payout_id: source_id.clone().filter(|_| kind == Kind::Payout),
        source_id,
        reference: cells.owned("EXTERNAL_REFERENCE"),
        fee: net.clone() - &gross,
        gross,
        net,
        currency: currency.cloned(),
        is_outside_the_ledger: cells.text("OPERATION_TAGS").is_some_and(|tags| tags.contains("MARKETPLACE")),
    })
}

/// An account has one currency. Where the report has no column for it, its sales in the ledger say which.
async fn find_currency(file: &ReportFile, question: &Question<'_>, account: &str) -> Result<Option<Currency>> {
    let mut stated: Option<Currency> = None;
    let mut sales = Vec::new();
    file.for_each(|cells| {
        if stated.is_none() {
            stated = cells.currency("CURRENCY")?;
        }
        if sales.len() < SALES_FOR_CURRENCY_MAX && cells.text("DESCRIPTION") == Some("payment") {
            sales.extend(cells.text("SOURCE_ID").and_then(|id| id.parse::<PaymentId>().ok()));
        }
        Ok(())
    })?;
    for id in sales {
        if stated.is_some() {
            break;
        }
        stated = ledger::payment(question.pipeline, &PaymentKey::new(account, id)).await?.and_then(|it| it.currency);
    }
    Ok(stated)
}

/// It takes a report that the account already has, and asks for one only if none covers the period.
async fn download(api: &Api, question: &Question<'_>) -> Result<(Source, Option<Currency>)> {
    let mut found = find(api, question).await?;
    if found.is_none() {
        let period = &question.period;
        ensure!(period.end.since(period.start) <= PERIOD_MAX, "a report covers 60 days at most: split the period");
        let dates = json!({ "begin_date": time(period.start), "end_date": time(period.end) });
        let status = api.post(REPORTS, dates.to_string()).await?;
        ensure!(status != 203, "Mercado Pago made no report for those dates (HTTP 203): try other dates");
    }
    for _ in 0..LOOKS {
        if let Some(Listed { file_name: Some(name), currency }) = found {
            let body = api.bytes(&format!("{REPORTS}/{}", Login::escaped(&name)?)).await?.context(NOT_READY)?;
            return Ok((Source::of_download(&body)?, currency));
        }
        SystemHost.sleep(SECOND).await;
        found = find(api, question).await?;
    }
    bail!("{NOT_READY}")
}

async fn find(api: &Api, question: &Question<'_>) -> Result<Option<Listed>> {
    let list: Value = api.json(&format!("{REPORTS}/list")).await?;
    let reports = list.as_array().or(list["results"].as_array()).context("the list of reports cannot be read")?;
    let covers = |report: &&Value| {
        let bound = |name: &str| report[name].as_str().and_then(|text| text.parse::<Timestamp>().ok());
        // A report may end with its period's last second. One that was made before its own end lacks the rest.
        let made_at = bound("date_created").or(bound("generation_date")).unwrap_or(Timestamp::MAX);
        bound("begin_date").is_some_and(|begin| begin <= question.period.start)
            && bound("end_date").is_some_and(|end| end.min(made_at) + SECOND >= question.period.end)
            && report["format"].as_str().is_none_or(|format| format.eq_ignore_ascii_case("csv"))
            && !matches!(report["status"].as_str(), Some("error" | "failed" | "expired"))
    };
    let listed = |report: &Value| Listed {
        file_name: report["file_name"].as_str().filter(|name| !name.is_empty()).map(str::to_owned),
        currency: report["currency_id"].as_str().and_then(|code| code.parse().ok()),
    };
    Ok(reports.iter().filter(covers).map(listed).max_by_key(|it| it.file_name.is_some()))
}
