//! Paylatch's own side of a period. It is read once, for the shop's file and for every account.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use paylatch_core::{Kind, MovementKind, PaymentKey, PaymentView, Pipeline, Timestamp};
use serde::{Deserialize, Serialize};

use super::orders::{self, Sold};
use crate::finance::for_each_payment;
use crate::spool::Spool;

pub(super) struct Ours {
    pub(super) moved: Spool<Moved>,
    pub(super) sold: Spool<Sold>,
    /// The accounts at which money came in.
    pub(super) with_income: BTreeSet<String>,
}

/// A payment whose money moved in the period.
#[derive(Serialize, Deserialize)]
pub(super) struct Moved {
    pub(super) key: PaymentKey,
    /// Otherwise it was paid at another time, and was refunded or charged back in the period.
    pub(super) is_paid_in_period: bool,
}

impl Ours {
    /// Only of these accounts. With none, of all.
    pub(super) async fn read(pipeline: &Pipeline, period: &Range<Timestamp>, accounts: &[String]) -> Result<Self> {
        let mut ours = Self { moved: Spool::new()?, sold: Spool::new()?, with_income: BTreeSet::new() };
        let only = if let [account] = accounts { Some(account.as_str()) } else { None };
        let add = |payment: &PaymentView| {
            let is_wanted = accounts.is_empty() || accounts.contains(&payment.key.provider);
            if is_wanted { ours.add(payment, period) } else { Ok(()) }
        };
        for_each_payment(pipeline, period, only, add).await?;
        Ok(ours)
    }

    fn add(&mut self, payment: &PaymentView, period: &Range<Timestamp>) -> Result<()> {
        let kinds: Vec<_> = payment.movements.iter().filter(|it| period.contains(&it.at())).map(|it| it.kind).collect();
        if kinds.iter().any(|kind| !kind.is_outgoing()) {
            self.with_income.insert(payment.key.provider.clone());
        }
        if payment.kind == Kind::Payment && !kinds.is_empty() {
            let moved = Moved { key: payment.key.clone(), is_paid_in_period: kinds.contains(&MovementKind::Payment) };
            self.moved.put(&payment.key.to_string(), &moved)?;
        }
        if payment.pays_an_order_in(period) { orders::add_sold(&self.sold, payment) } else { Ok(()) }
    }
}
