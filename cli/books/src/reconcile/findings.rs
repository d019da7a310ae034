//! What a reconciliation found, and how it is told.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use paylatch_core::ports::Host;
use paylatch_core::{Audit, Comparison, Currency, Discrepancy, Figures, LookupError, PaymentKey, Timestamp};
use paylatch_runtime::SystemHost;
use serde::ser::{Error, SerializeSeq};
use serde::{Deserialize, Serialize, Serializer};

use crate::finance::Money;
use crate::output::{clean, counted, print_long_json, print_table, say, text, time};
use crate::spool::Spool;

/// With more than this, the provider's replies have changed, and the rest of the comparison would say nothing.
const UNREADABLE_MAX: usize = 100;

/// Where a provider's records come from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Basis {
    Lists,
    File,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Finding {
    #[serde(flatten)]
    pub(super) comparison: Comparison,
    /// The totals are of these. An earlier payment is compared for its refunds and disputes.
    #[serde(rename = "paid_in_period")]
    pub(super) is_paid_in_period: bool,
    #[serde(rename = "taken_up")]
    pub(super) is_taken_up: bool,
}

pub(super) struct Findings {
    payments: Spool<Finding>,
    providers: RefCell<Providers>,
}

#[derive(Default, Serialize)]
struct Providers {
    compared: BTreeMap<String, Basis>,
    not_compared: Vec<String>,
    /// What is wrong with the provider's reply, by payment.
    unreadable: BTreeMap<String, String>,
    #[serde(skip)]
    without_takeover: Vec<String>,
}

#[derive(Default)]
struct Sum {
    payments: u64,
    paid: Money,
    refunded: Money,
    chargebacks: u64,
}

#[derive(Serialize)]
struct Total {
    provider: String,
    currency: Option<Currency>,
    side: Side,
    payments: u64,
    paid: String,
    refunded: String,
    chargebacks: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Provider,
    Shop,
}

#[derive(Default)]
struct Summary {
    sums: BTreeMap<(String, Option<Currency>, Side), Sum>,
    differences: u64,
    taken_up: u64,
    /// Where `--fix` would tell a payment as paid, and nothing says whether the old handler fulfilled it.
    has_unguarded_payment: bool,
}

impl Findings {
    pub(super) fn new() -> Result<Self> {
        Ok(Self { payments: Spool::new()?, providers: RefCell::default() })
    }

    pub(super) fn begin(&self, provider: &str, basis: Basis, audit: &Audit<'_>) {
        let mut providers = self.providers.borrow_mut();
        providers.compared.insert(provider.to_owned(), basis);
        if !audit.knows_takeover() {
            providers.without_takeover.push(provider.to_owned());
        }
    }

    pub(super) fn leave_out(&self, provider: &str) {
        self.providers.borrow_mut().not_compared.push(provider.to_owned());
    }

    pub(super) fn get(&self, key: &PaymentKey) -> Result<Option<Finding>> {
        self.payments.get(&key.to_string())
    }

    pub(super) fn put(&self, finding: &Finding) -> Result<()> {
        self.payments.put(&finding.comparison.key.to_string(), finding)
    }

    pub(super) fn put_unreadable(&self, key: PaymentKey, problem: &LookupError) -> Result<()> {
        let unreadable = &mut self.providers.borrow_mut().unreadable;
        ensure!(unreadable.len() < UNREADABLE_MAX, "over {UNREADABLE_MAX} payments cannot be read. {key}: {problem}");
        unreadable.insert(key.to_string(), problem.to_string());
        Ok(())
    }

    /// Prints them, and fails if any difference is left.
    pub(super) fn conclude(&self, period: &Range<Timestamp>, json: bool) -> Result<()> {
        let providers = self.providers.borrow();
        if providers.compared.is_empty() {
            bail!("no list can be read for {}: pass its report with --file", providers.not_compared.join(", "));
        }
        let summary = self.summary(&providers)?;
        let printed = if json { self.print_json(period, &summary) } else { self.print(period, &summary) };
        // A closed pipe counts as success, so it must not hide a difference.
        let left = summary.differences - summary.taken_up;
        ensure!(left == 0, "the shop and the provider differ on {}", counted(left, "payment"));
        let unreadable = providers.unreadable.len();
        ensure!(unreadable == 0, "{} could not be compared", counted(unreadable, "payment"));
        printed
    }

    fn summary(&self, providers: &Providers) -> Result<Summary> {
        let mut summary = Summary::default();
        for finding in self.payments.rows() {
            let finding = finding?;
            let comparison = &finding.comparison;
            summary.differences += u64::from(comparison.difference.is_some());
            summary.taken_up += u64::from(finding.is_taken_up);
            summary.has_unguarded_payment |= comparison.difference == Some(Discrepancy::MissingHere)
                && providers.without_takeover.contains(&comparison.key.provider);
            if finding.is_paid_in_period {
                summary.add(comparison);
            }
        }
        Ok(summary)
    }

    fn differences(&self) -> impl Iterator<Item = Result<Finding>> {
        self.payments.rows().filter(|finding| finding.as_ref().map_or(true, |it| it.comparison.difference.is_some()))
    }

    fn print_json(&self, period: &Range<Timestamp>, summary: &Summary) -> Result<()> {
        #[derive(Serialize)]
        struct Whole<'a> {
            agree: bool,
            since: String,
            until: String,
            #[serde(flatten)]
            providers: &'a Providers,
            totals: Vec<Total>,
            differences: &'a Findings,
        }
        print_long_json(&Whole {
            agree: summary.differences == 0 && self.providers.borrow().unreadable.is_empty(),
            since: period.start.to_string(),
            until: period.end.min(SystemHost.now()).to_string(),
            providers: &self.providers.borrow(),
            totals: summary.totals().collect(),
            differences: self,
        })
    }

    fn print(&self, period: &Range<Timestamp>, summary: &Summary) -> Result<()> {
        for finding in self.differences() {
            say(clean(&describe(&finding?)))?;
        }
        let unreadable = &self.providers.borrow().unreadable;
        for (key, problem) in unreadable {
            say(clean(&format!("{key} is not compared: {problem}")))?;
        }
        if summary.differences > 0 || !unreadable.is_empty() {
            say("")?;
        }
        let until = period.end.min(SystemHost.now());
        say(format!("Payments that were paid from {} until {}:", time(period.start), time(until)))?;
        if summary.sums.is_empty() {
            say("none")?;
        } else {
            let header = ["PROVIDER", "CURRENCY", "", "PAYMENTS", "PAID", "REFUNDED", "CHARGEBACKS"];
            print_table(header, summary.totals().map(Total::cells))?;
        }
        say("")?;

        let providers = self.providers.borrow();
        if !providers.not_compared.is_empty() {
            say(format!(
                "Not compared: {}. Paylatch reads no list there, so pass a report with --file.",
                providers.not_compared.join(", ")
            ))?;
        }
        if summary.differences == 0 && !unreadable.is_empty() {
            return say("The shop agrees about every other payment.");
        }
        if summary.differences == 0 {
            let names: Vec<_> = providers.compared.keys().cloned().collect();
            return say(format!("The shop agrees with {}.", names.join(", ")));
        }
        if summary.taken_up > 0 {
            return say(format!(
                "Queued a fix for {}. Run it again in a minute.",
                counted(summary.taken_up, "difference")
            ));
        }
        say(
            "--fix handles each payment that is missing here or has another amount. `paylatch show ID` explains the rest.",
        )?;
        if summary.has_unguarded_payment {
            say(
                "took_over_at is not set, so --fix sends payment.paid for every missing payment. First import those that your \
                 shop has fulfilled.",
            )?;
        }
        Ok(())
    }
}

/// As the list of differences, which is never all in memory.
impl Serialize for Findings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for finding in self.differences() {
            list.serialize_element(&finding.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}

impl Summary {
    /// Both sides get a row, so that an empty one shows.
    fn add(&mut self, comparison: &Comparison) {
        let sides = [(Side::Provider, &comparison.at_provider), (Side::Shop, &comparison.at_shop)];
        let stated = || sides.iter().filter_map(|(_, figures)| figures.as_ref());
        if stated().next().is_none() {
            return;
        }
        let either_currency = stated().find_map(|figures| figures.currency.as_ref());
        for (side, figures) in sides {
            let currency = figures.as_ref().and_then(|it| it.currency.as_ref()).or(either_currency);
            let sum = self.sums.entry((comparison.key.provider.clone(), currency.cloned(), side)).or_default();
            let Some(figures) = figures else { continue };
            sum.payments += 1;
            sum.paid += figures.paid.unwrap_or_default().into();
            sum.refunded += figures.refunded.into();
            sum.chargebacks += u64::from(figures.charged_back);
        }
    }

    fn totals(&self) -> impl Iterator<Item = Total> {
        self.sums.iter().map(|((provider, currency, side), sum)| Total {
            provider: provider.clone(),
            currency: currency.clone(),
            side: *side,
            payments: sum.payments,
            paid: sum.paid.text(currency.as_ref()),
            refunded: sum.refunded.text(currency.as_ref()),
            chargebacks: sum.chargebacks,
        })
    }
}

impl Total {
    fn cells(self) -> [String; 7] {
        let side = if self.side == Side::Provider { "the provider has" } else { "the shop was told" };
        let currency = text(self.currency.as_ref());
        let (payments, chargebacks) = (self.payments.to_string(), self.chargebacks.to_string());
        [self.provider, currency, side.to_owned(), payments, self.paid, self.refunded, chargebacks]
    }
}

fn describe(finding: &Finding) -> String {
    let comparison = &finding.comparison;
    let difference = text(comparison.difference.as_ref()).replace('_', " ");
    let reference = comparison.reference.as_ref().map(|reference| format!(" ({reference})")).unwrap_or_default();
    let remark = match comparison.difference {
        _ if finding.is_taken_up => ". Taken up",
        Some(Discrepancy::Undelivered) => ", and has not acknowledged all of that",
        _ => "",
    };
    format!(
        "{difference:<14}  {}{reference}: the provider has {}; the shop was told {}{remark}",
        comparison.key,
        describe_side(comparison.at_provider.as_ref()),
        describe_side(comparison.at_shop.as_ref()),
    )
}

fn describe_side(figures: Option<&Figures>) -> String {
    let Some(figures) = figures else { return "nothing".to_owned() };
    let currency = figures.currency.as_ref();
    let mut parts = vec![match figures.paid {
        Some(paid) => format!("{} {}", Money::from(paid).text(currency), text(currency)).trim_end().to_owned(),
        None => "a payment".to_owned(),
    }];
    if !figures.refunded.is_zero() {
        parts.push(format!("{} refunded", Money::from(figures.refunded).text(currency)));
    }
    if figures.charged_back {
        parts.push("charged back".to_owned());
    }
    parts.join(", ")
}
