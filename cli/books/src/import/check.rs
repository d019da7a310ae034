//! The first pass: every row is judged, and only a fingerprint of each payment is kept.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use paylatch_core::{Amount, Handled};
use serde::Serialize;

use crate::account::is_alias;
use crate::sheet::BadRows;
use crate::sheet::payment::Reading;
use crate::sheet::rows::Row;

#[derive(Default, Serialize)]
pub(super) struct Checked {
    /// Distinct payments in good rows.
    pub(super) payments: u64,
    /// Those of them whose own id only the provider knows.
    pub(super) to_look_up: u64,
    /// Rows that say just what an earlier one did.
    pub(super) repeated_rows: u64,
    /// Rows of payments that failed, or are still to be paid.
    pub(super) unpaid_rows: u64,
    #[serde(flatten)]
    pub(super) bad_rows: BadRows,
    /// By the hash of a payment's key. The values' hash covers the key too, so a collision can refuse a file (at odds
    /// of 1 in 30 million for the largest, and not on the next run) but cannot drop a payment.
    #[serde(skip)]
    firsts: BTreeMap<u64, First>,
    #[serde(skip)]
    hasher: RandomState,
}

#[derive(Clone, Copy)]
struct First {
    line: u64,
    values: u64,
}

impl Checked {
    pub(super) fn of(rows: impl Iterator<Item = Result<Row>>, reading: &Reading) -> Result<Self> {
        let mut checked = Self::default();
        for row in rows {
            let row = row?;
            let verdict = reading.payment(&row).and_then(|payment| match payment {
                Some((handled, _)) => checked.add(row.line, &handled),
                None => {
                    checked.unpaid_rows += 1;
                    Ok(())
                }
            });
            if let Err(problem) = verdict {
                checked.bad_rows.add(row.line, problem);
            }
        }
        Ok(checked)
    }

    /// The line that first gave this payment with these values. `None` if they were not checked.
    pub(super) fn first_line(&self, handled: &Handled) -> Option<u64> {
        let first = self.firsts.get(&self.hasher.hash_one(&handled.key))?;
        (first.values == self.fingerprint(handled)).then_some(first.line)
    }

    fn add(&mut self, line: u64, handled: &Handled) -> Result<(), String> {
        let values = self.fingerprint(handled);
        let first = *self.firsts.entry(self.hasher.hash_one(&handled.key)).or_insert(First { line, values });
        if first.values != values {
            return Err(format!("{} is also on line {}, with different values", handled.key, first.line));
        }
        if first.line == line {
            self.payments += 1;
            self.to_look_up += u64::from(is_alias(&handled.key));
        } else {
            self.repeated_rows += 1;
        }
        Ok(())
    }

    fn fingerprint(&self, handled: &Handled) -> u64 {
        let amounts = (handled.amount.map(by_value), by_value(handled.refunded_total));
        self.hasher.hash_one((&handled.key, &handled.reference, &handled.currency, amounts))
    }
}

/// The same text for `10.5` and `10.50`.
fn by_value(amount: Amount) -> String {
    let text = amount.to_string();
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sheet::columns::Columns;
    use crate::sheet::rows::Sheet;

    fn check(text: &str) -> Checked {
        let columns = Columns::parse(text, Some("inyo")).unwrap();
        let rows = Sheet::new(text.as_bytes(), None, columns.header.delimiter).skip(1);
        Checked::of(rows, &Reading { columns, decimal_mark: None }).unwrap()
    }

    #[test]
    fn a_payment_may_repeat_only_with_the_same_values() {
        let checked = check("payment_id,amount\na,10\n\nb,1\na,10.00\na,100\n");
        assert_eq!((checked.payments, checked.repeated_rows, checked.bad_rows.count), (2, 1, 1));
        assert_eq!(checked.bad_rows.lines().next().unwrap(), "line 6: inyo a is also on line 2, with different values");
    }

    #[test]
    fn bad_rows_past_a_hundred_are_only_counted() {
        let checked = check(&format!("payment_id,amount\n{}", "a,x\n".repeat(150)));
        assert_eq!((checked.bad_rows.count, checked.bad_rows.problems.len()), (150, 100));
    }
}
