//! One account's statement, whichever provider's it is.

use std::collections::BTreeMap;

use anyhow::Result;
use paylatch_core::{Currency, Timestamp};
use serde::{Deserialize, Serialize};

use crate::finance::Money;
use crate::output::{Counter, counted, text};
use crate::spool::Spool;

const PROBLEMS_MAX: usize = 100;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Sale,
    Refund,
    Dispute,
    Fee,
    Payout,
    #[default]
    Other,
}

impl Kind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Sale => "sale",
            Self::Refund => "refund",
            Self::Dispute => "dispute",
            Self::Fee => "fee",
            Self::Payout => "payout",
            Self::Other => "other",
        }
    }
}

/// One movement of the balance. Money out is negative, a fee too, so the gross and the fee add up to the net.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Row {
    /// Rows with one time keep the order that they came in.
    pub(super) at: Timestamp,
    pub(super) date: String,
    pub(super) kind: Kind,
    pub(super) source_id: Option<String>,
    pub(super) payment_id: Option<String>,
    pub(super) reference: Option<String>,
    pub(super) gross: Money,
    pub(super) fee: Money,
    pub(super) net: Money,
    pub(super) currency: Option<Currency>,
    pub(super) payout_id: Option<String>,
    /// It is a sale that the provider itself marks as another channel's or as unpaid, so the ledger is not meant to have it.
    pub(super) is_outside_the_ledger: bool,
}

/// The balance in one currency, and what moved it.
#[derive(Default)]
pub struct Balance {
    pub opening: Option<Money>,
    pub sales: Money,
    pub refunds: Money,
    pub disputes: Money,
    pub fees: Money,
    pub payouts: Money,
    pub other: Money,
    /// The sum of the rows' nets.
    pub change: Money,
    pub closing: Option<Money>,
}

/// Money that was sent to the bank.
#[derive(Default)]
pub struct Payout {
    pub id: String,
    pub date: String,
    pub arrival_date: Option<String>,
    /// As the bank shows it, so it is positive.
    pub amount: Money,
    pub currency: Option<Currency>,
    pub status: Option<String>,
    pub bank_reference: Option<String>,
    /// `None`: the provider does not say.
    pub contents: Option<Contents>,
}

impl Payout {
    /// As far as its own row says.
    pub(super) fn of(row: &Row) -> Self {
        Self {
            id: text(row.payout_id.as_ref()),
            date: row.date.clone(),
            amount: -row.gross.clone(),
            currency: row.currency.clone(),
            ..Self::default()
        }
    }
}

/// The movements that a payout pays out, which may lie before the period.
#[derive(Clone, Default)]
pub struct Contents {
    pub movements: u64,
    pub net: Money,
}

impl Contents {
    pub(super) fn add(&mut self, net: Money) {
        self.movements += 1;
        self.net += net;
    }
}

pub struct Statement {
    pub(super) provider: String,
    /// Each with its own key.
    pub(super) rows: Spool<(String, Row)>,
    pub balances: BTreeMap<Option<Currency>, Balance>,
    pub payouts: Vec<Payout>,
    /// The first of the reasons why it does not tie out.
    pub(super) problems: Vec<String>,
    pub(super) unlisted_problems: u64,
    /// What its reader should know, and is no fault.
    pub notes: Vec<String>,
    count: u64,
    counter: Option<Counter>,
}

impl Statement {
    /// What is true of one that ties out.
    pub const TIED_OUT: &str = "The rows add up, and every sale is in the ledger.";

    pub(super) fn new(provider: &str) -> Result<Self> {
        Ok(Self {
            provider: provider.to_owned(),
            rows: Spool::new()?,
            balances: BTreeMap::new(),
            payouts: Vec::new(),
            problems: Vec::new(),
            unlisted_problems: 0,
            notes: Vec::new(),
            count: 0,
            counter: Some(Counter::new("Reading movements")),
        })
    }

    pub(super) fn balance(&mut self, currency: Option<&Currency>) -> &mut Balance {
        self.balances.entry(currency.cloned()).or_default()
    }

    pub(super) fn add(&mut self, row: Row) -> Result<()> {
        if row.gross.clone() + &row.fee != row.net {
            let [gross, fee, net] = [&row.gross, &row.fee, &row.net].map(|it| it.text(row.currency.as_ref()));
            let id = text(row.source_id.as_ref());
            self.add_problem(format!("{id} does not add up: its gross is {gross}, its fee {fee} and its net {net}"));
        }
        let balance = self.balance(row.currency.as_ref());
        let sum = match row.kind {
            Kind::Sale => &mut balance.sales,
            Kind::Refund => &mut balance.refunds,
            Kind::Dispute => &mut balance.disputes,
            Kind::Fee => &mut balance.fees,
            Kind::Payout => &mut balance.payouts,
            Kind::Other => &mut balance.other,
        };
        *sum += row.gross.clone();
        balance.fees += row.fee.clone();
        balance.change += row.net.clone();

        self.count += 1;
        if let Some(counter) = &self.counter {
            counter.add(1);
        }
        let key = format!("{:020} {:020}", row.at.millis(), self.count);
        self.rows.put(&key, &(key.clone(), row))
    }

    pub(super) fn add_problem(&mut self, problem: String) {
        if self.problems.len() < PROBLEMS_MAX {
            self.problems.push(problem);
        } else {
            self.unlisted_problems += 1;
        }
    }

    /// Once every row has been added.
    pub(super) fn check_sums(&mut self) {
        self.counter = None;
        self.payouts.sort_by(|one, other| one.date.cmp(&other.date));
        let mut problems = Vec::new();
        for (currency, balance) in &self.balances {
            let Some((opening, closing)) = balance.opening.clone().zip(balance.closing.as_ref()) else { continue };
            let reached = opening + &balance.change;
            if reached != *closing {
                let [reached, closing] = [&reached, closing].map(|it| it.text(currency.as_ref()));
                let code = text(currency.as_ref());
                problems.push(format!(
                    "the rows do not add up: they end at {reached} {code}, and the balance at {closing}"
                ));
            }
        }
        for payout in &self.payouts {
            if let Some(contents) = payout.contents.as_ref().filter(|contents| contents.net != payout.amount) {
                let [net, amount] = [&contents.net, &payout.amount].map(|it| it.text(payout.currency.as_ref()));
                problems.push(format!("the payout {} does not add up: it is {amount}, and contains {net}", payout.id));
            }
        }
        for problem in problems {
            self.add_problem(problem);
        }
    }

    pub fn ties_out(&self) -> bool {
        self.problems.is_empty()
    }

    /// Why it does not tie out. The lines have outside text in them.
    pub fn problem_lines(&self) -> Vec<String> {
        let unlisted = self.unlisted_problems;
        let more = (unlisted > 0).then(|| format!("… and {}", counted(unlisted, "more problem")));
        self.problems.iter().cloned().chain(more).collect()
    }
}
