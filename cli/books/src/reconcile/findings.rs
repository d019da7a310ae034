//! What a reconciliation found, and how it is told.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Result, ensure};
use paylatch_core::ports::Host;
use paylatch_core::{Audit, Comparison, Currency, Discrepancy, Figures, LookupError, PaymentKey, Timestamp};
use paylatch_runtime::SystemHost;
use serde::ser::{Error, SerializeSeq};
use serde::{Deserialize, Serialize, Serializer};

use super::order_findings::OrderFindings;
use super::ours::Ours;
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
    /// It is listed, and fails nothing.
    #[serde(rename = "dealt_with")]
    pub(super) is_dealt_with: bool,
}

pub(super) struct Findings {
    payments: Spool<Finding>,
    providers: RefCell<Providers>,
    /// `None`: the shop's own orders were not compared.
    orders: Option<OrderFindings>,
}

#[derive(Default, Serialize)]
struct Providers {
    compared: BTreeMap<String, Basis>,
    /// Those that have no list.
    not_compared: Vec<String>,
    /// Those of them whose money moved in the period.
    not_compared_with_money: BTreeSet<String>,
    /// Why the comparison of an account stopped short.
    failed: BTreeMap<String, String>,
    watched: Vec<String>,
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
    /// Without those that an operator has dealt with.
    differences: u64,
    dealt_with: u64,
    taken_up: u64,
    /// Where `--fix` would tell a payment as paid, and nothing says whether the old handler fulfilled it.
    has_unguarded_payment: bool,
}

impl Findings {
    pub(super) fn new(orders: Option<OrderFindings>) -> Result<Self> {
        Ok(Self { payments: Spool::new()?, providers: RefCell::default(), orders })
    }

    pub(super) fn begin(&self, provider: &str, basis: Basis, audit: &Audit<'_>) {
        let mut providers = self.providers.borrow_mut();
        providers.compared.insert(provider.to_owned(), basis);
        if audit.is_watched() {
            providers.watched.push(provider.to_owned());
        }
        if !audit.knows_takeover() {
            providers.without_takeover.push(provider.to_owned());
        }
    }

    pub(super) fn leave_out(&self, provider: &str, ours: &Ours) {
        let mut providers = self.providers.borrow_mut();
        providers.not_compared.push(provider.to_owned());
        providers.not_compared_with_money.extend(ours.with_income.get(provider).cloned());
    }

    /// What was found of the account until then stays.
    pub(super) fn fail(&self, provider: &str, error: &anyhow::Error) {
        let mut providers = self.providers.borrow_mut();
        providers.compared.remove(provider);
        providers.failed.insert(provider.to_owned(), format!("{error:#}"));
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
        let gaps = providers.gaps();
        ensure!(
            !providers.compared.is_empty() || !gaps.is_empty() || self.orders.is_some(),
            "no list can be read for {}: pass its report with --file",
            providers.not_compared.join(", ")
        );
        let summary = self.summary(&providers)?;
        let printed = if json { self.print_json(period, &summary) } else { self.print(period, &summary) };

        // A closed pipe counts as success, so it must not hide a difference.
        let mut faults = Vec::new();
        let left = summary.differences - summary.taken_up;
        if left > 0 {
            faults.push(format!("what the shop was told differs from the provider on {}", counted(left, "payment")));
        }
        if let Some(open) = self.orders.as_ref().map(OrderFindings::open).filter(|open| *open > 0) {
            faults.push(format!("the shop's file differs on {}", counted(open, "order")));
        }
        faults.extend(gaps);
        ensure!(faults.is_empty(), "{}", faults.join("; "));
        printed
    }

    fn summary(&self, providers: &Providers) -> Result<Summary> {
        let mut summary = Summary::default();
        for finding in self.payments.rows() {
            let finding = finding?;
            let comparison = &finding.comparison;
            summary.differences += u64::from(comparison.difference.is_some() && !finding.is_dealt_with);
            summary.dealt_with += u64::from(finding.is_dealt_with);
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
            orders: Option<&'a OrderFindings>,
        }
        print_long_json(&Whole {
            agree: summary.differences == 0
                && self.providers.borrow().gaps().is_empty()
                && self.orders.as_ref().is_none_or(OrderFindings::agree),
            since: period.start.to_string(),
            until: period.end.min(SystemHost.now()).to_string(),
            providers: &self.providers.borrow(),
            totals: summary.totals().collect(),
            differences: self,
            orders: self.orders.as_ref(),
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
        if summary.differences + summary.dealt_with > 0 || !unreadable.is_empty() {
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
        self.print_verdict(summary)?;
        match &self.orders {
            Some(orders) => orders.print(),
            None => say("The shop's own orders were not compared. --shop FILE does that."),
        }
    }

    fn print_verdict(&self, summary: &Summary) -> Result<()> {
        let providers = self.providers.borrow();
        for (name, why) in &providers.failed {
            say(clean(&format!("{name} is not compared: {why}")))?;
        }
        if !providers.watched.is_empty() {
            say(format!("Only watched, so the shop is told nothing yet: {}.", providers.watched.join(", ")))?;
        }
        if !providers.not_compared.is_empty() {
            say(format!(
                "Not compared: {}. Paylatch reads no list there, so pass a report with --file.",
                providers.not_compared.join(", ")
            ))?;
        }
        if summary.differences == 0 {
            let names: Vec<_> =
                providers.compared.keys().filter(|it| !providers.watched.contains(it)).cloned().collect();
            if names.is_empty() || !providers.failed.is_empty() {
                return Ok(());
            }
            let is_whole = providers.unreadable.is_empty() && summary.dealt_with == 0;
            let extent = if is_whole { "" } else { " on every other payment" };
            return say(format!("What the shop was told agrees with {}{extent}.", names.join(", ")));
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

impl Providers {
    /// Whatever should have been compared, and was not.
    fn gaps(&self) -> Vec<String> {
        let mut gaps: Vec<_> =
            self.failed.iter().map(|(name, why)| format!("could not reconcile {name}: {why}")).collect();
        if !self.unreadable.is_empty() {
            gaps.push(format!("{} could not be compared", counted(self.unreadable.len(), "payment")));
        }
        gaps.extend(self.not_compared_with_money.iter().map(|name| {
            format!(
                "{name} has money in the period, and no list: pass its report with --file, or name the other \
                 accounts with --provider"
            )
        }));
        gaps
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
        _ if finding.is_dealt_with => ". An operator has dealt with it",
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
