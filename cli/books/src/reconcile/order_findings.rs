//! How the shop's own orders differ from Paylatch's, and how that is told.

use std::cell::Cell;

use anyhow::Result;
use paylatch_core::Reference;
use serde::{Deserialize, Serialize};

use super::shop_file::OrderTotals;
use crate::output::{clean, counted, money, say};
use crate::spool::Spool;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum OrderDifference {
    /// The shop has no such order, or has it as unpaid.
    MissingAtShop,
    /// The shop has it as paid, and Paylatch has counted no money for it.
    OnlyAtShop,
    OtherTotals,
}

/// What became of a difference. Only an open one fails the command.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Open,
    SentAgain,
    DealtWith,
    /// It is counted, and not listed.
    Watched,
}

#[derive(Serialize, Deserialize)]
pub(super) struct OrderFinding {
    pub(super) reference: Reference,
    pub(super) difference: OrderDifference,
    pub(super) at_paylatch: Option<OrderTotals>,
    pub(super) at_shop: Option<OrderTotals>,
    pub(super) outcome: Outcome,
}

#[derive(Serialize)]
pub(super) struct OrderFindings {
    agreeing: Cell<u64>,
    open: Cell<u64>,
    sent_again: Cell<u64>,
    dealt_with: Cell<u64>,
    watched: Cell<u64>,
    differences: Spool<OrderFinding>,
}

fn add_one(count: &Cell<u64>) {
    count.set(count.get() + 1);
}

impl OrderFindings {
    pub(super) fn new() -> Result<Self> {
        let [agreeing, open, sent_again, dealt_with, watched] = [0; 5].map(Cell::new);
        Ok(Self { agreeing, open, sent_again, dealt_with, watched, differences: Spool::new()? })
    }

    pub(super) fn count_agreeing(&self) {
        add_one(&self.agreeing);
    }

    pub(super) fn put(&self, finding: &OrderFinding) -> Result<()> {
        add_one(match finding.outcome {
            Outcome::Open => &self.open,
            Outcome::SentAgain => &self.sent_again,
            Outcome::DealtWith => &self.dealt_with,
            Outcome::Watched => &self.watched,
        });
        if finding.outcome == Outcome::Watched {
            return Ok(());
        }
        self.differences.put(finding.reference.as_str(), finding)
    }

    pub(super) fn open(&self) -> u64 {
        self.open.get()
    }

    pub(super) fn agree(&self) -> bool {
        self.open.get() + self.sent_again.get() == 0
    }

    pub(super) fn print(&self) -> Result<()> {
        say("")?;
        for finding in self.differences.rows() {
            say(clean(&describe(&finding?)))?;
        }
        if self.watched.get() > 0 {
            say(format!("Passed over {} paid at a watched account.", counted(self.watched.get(), "order")))?;
        }
        if self.sent_again.get() > 0 {
            let orders = counted(self.sent_again.get(), "order");
            say(format!(
                "Queued the effects of {orders} again. Export the shop's orders in a minute, and compare those."
            ))?;
        }
        if self.open.get() > 0 {
            say(
                "--fix sends the effects again where the shop is behind. `paylatch show REFERENCE` explains the rest.",
            )?;
        }
        if self.agree() {
            say(format!("The shop's file agrees with Paylatch on {}.", counted(self.agreeing.get(), "order")))?;
        }
        Ok(())
    }
}

fn describe(finding: &OrderFinding) -> String {
    let difference = match finding.difference {
        OrderDifference::MissingAtShop => "shop lacks",
        OrderDifference::OnlyAtShop => "only at shop",
        OrderDifference::OtherTotals => "other totals",
    };
    let remark = match finding.outcome {
        Outcome::SentAgain => ". Sent again",
        Outcome::DealtWith => ". An operator has dealt with it",
        Outcome::Open | Outcome::Watched => "",
    };
    format!(
        "{difference:<14}  order {}: Paylatch has {}; the shop has {}{remark}",
        finding.reference,
        describe_side(finding.at_paylatch.as_ref()),
        describe_side(finding.at_shop.as_ref()),
    )
}

fn describe_side(totals: Option<&OrderTotals>) -> String {
    let Some(totals) = totals else { return "nothing".to_owned() };
    let currency = totals.currency.as_ref();
    let paid = if totals.paid_total.is_some() { money(totals.paid_total, currency) } else { "a payment".to_owned() };
    match totals.refunded_total.filter(|refunded| !refunded.is_zero()) {
        Some(refunded) => format!("{paid}, {} refunded", refunded.in_currency(currency)),
        None => paid,
    }
}
