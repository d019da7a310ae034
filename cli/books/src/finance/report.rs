//! `paylatch report`: the ledger's totals, by day, provider and currency.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use jiff::civil::Date;
use paylatch_core::{Currency, PaymentView};
use serde_json::json;

use super::spreadsheet::{Cell, Locale};
use super::{Money, Scope, Totals, for_each_payment};
use crate::output::{counted, print_json, print_table, say};
use crate::target::Target;

const COLUMNS: [&str; 13] = [
    "date",
    "provider",
    "currency",
    "payments",
    "paid",
    "refunded",
    "charged_back",
    "sent_to_others",
    "before_fees",
    "fees",
    "net",
    "unknown_fees",
    "unknown_amounts",
];
/// The counts of what is unknown are for files. A person is told of them in words.
const SHOWN: usize = 11;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// How to print it [default: table, or csv with --locale]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The language that your spreadsheet is set to [default: en]
    #[arg(long, value_enum, ignore_case = true)]
    locale: Option<Locale>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// For a person, with totals for the whole period
    Table,
    /// For a spreadsheet
    Csv,
}

pub async fn run(args: Args, target: &Target, json: bool) -> Result<()> {
    let period = args.scope.period.range()?;
    let mut days: BTreeMap<(Date, String, Option<Currency>), Totals> = BTreeMap::new();
    let mut whole: BTreeMap<Option<Currency>, Totals> = BTreeMap::new();
    let add = |payment: &PaymentView| {
        for movement in payment.movements.iter().filter(|movement| period.contains(&movement.at())) {
            let date = args.scope.period.local(movement.at())?.date();
            for currency in Totals::currencies(movement) {
                let day = (date, payment.key.provider.clone(), currency.clone());
                days.entry(day).or_default().add(movement, currency.as_ref());
                whole.entry(currency.clone()).or_default().add(movement, currency.as_ref());
            }
        }
        Ok(())
    };
    for_each_payment(&target.pipeline, &period, args.scope.provider.as_deref(), add).await?;

    let day_rows = days.iter().map(|((date, provider, currency), it)| cells(it, Some((date, provider)), currency));
    let total_rows = whole.iter().map(|(currency, totals)| cells(totals, None, currency));
    if json {
        let named = |cells| COLUMNS.into_iter().zip(cells).collect::<BTreeMap<_, _>>();
        let days: Vec<_> = day_rows.map(named).collect();
        return print_json(&json!({ "days": days, "totals": total_rows.map(named).collect::<Vec<_>>() }));
    }
    let locale = args.locale.unwrap_or_default();
    if args.format.or(args.locale.map(|_| Format::Csv)) == Some(Format::Csv) {
        let lines = std::iter::once(locale.header(&COLUMNS)).chain(day_rows.map(|cells| locale.row(&cells)));
        return Ok(std::io::stdout().write_all(lines.collect::<Result<String>>()?.as_bytes())?);
    }
    if days.is_empty() {
        return say("No money moved in that period.");
    }
    print_rows(day_rows.chain(total_rows), locale)?;
    print_what_is_unknown(whole.values())?;
    say("\nThese are payments alone. `paylatch statement` has the provider's balance, and its payouts to your bank.")
}

fn print_rows(rows: impl Iterator<Item = [Cell; COLUMNS.len()]>, locale: Locale) -> Result<()> {
    let names: [String; SHOWN] = std::array::from_fn(|column| COLUMNS[column].replace('_', " ").to_uppercase());
    let shown = |cells: [Cell; COLUMNS.len()]| {
        std::array::from_fn(|column| match &cells[column] {
            Cell::Unknown if column == 0 => "Total".to_owned(),
            cell => locale.write(cell),
        })
    };
    print_table(names.each_ref().map(String::as_str), rows.map(shown))
}

fn print_what_is_unknown<'a>(totals: impl Iterator<Item = &'a Totals> + Clone) -> Result<()> {
    let fees: u64 = totals.clone().map(|it| it.unknown_fees).sum();
    if fees > 0 {
        say(format!("\nThe fee is unknown for {}, so those rows show no net amount.", counted(fees, "payment")))?;
    }
    let amounts: u64 = totals.map(|it| it.unknown_amounts).sum();
    if amounts > 0 {
        say(format!("The sums leave out {} for which the provider gave no amount.", counted(amounts, "movement")))?;
    }
    Ok(())
}

fn cells(totals: &Totals, day: Option<(&Date, &String)>, currency: &Option<Currency>) -> [Cell; COLUMNS.len()] {
    let money = |sum: Option<&Money>| Cell::number(sum.map(|sum| sum.text(currency.as_ref())));
    [
        Cell::text(day.map(|(date, _)| date)),
        Cell::text(day.map(|(_, provider)| provider)),
        Cell::text(currency.as_ref()),
        Cell::Count(totals.payments),
        money(Some(&totals.paid)),
        money(Some(&totals.refunded)),
        money(Some(&totals.charged_back)),
        money(Some(&totals.paid_out)),
        money(Some(&totals.before_fees())),
        money(totals.fees.as_ref()),
        money(totals.net().as_ref()),
        Cell::Count(totals.unknown_fees),
        Cell::Count(totals.unknown_amounts),
    ]
}
