//! What one row says about a payment.

use std::str::FromStr;

use paylatch_core::{Amount, BadName, Handled, PaymentId, PaymentKey, Reference};
use paylatch_providers::Profile;

use super::amount::{self, DecimalMark};
use super::columns::{Column, Columns};
use super::header::word;
use super::rows::Row;
use super::status::{self, Said};
use super::{accents, read_cell};

/// How to read the rows under a header.
pub(crate) struct Reading {
    pub columns: Columns,
    pub decimal_mark: Option<DecimalMark>,
}

impl Reading {
    /// The row's payment, or `None` if it was never paid. The error names every bad cell.
    pub(crate) fn payment(&self, row: &Row) -> Result<Option<(Handled, Said)>, String> {
        let said = self.status(row)?;
        if said == Said::Unpaid {
            return Ok(None);
        }
        let mut cells = Cells { columns: &self.columns, row, problems: Vec::new() };
        let key = cells.key();
        if let Some(key) = &key {
            cells.problems.extend(check_shape(key).err());
        }
        let reference = cells.read(Column::Reference, reference);
        let currency = cells.read(Column::Currency, amount::currency);
        let money = |cell: &str| amount::in_currency(cell, self.decimal_mark, currency.as_ref());
        let price = cells.read(Column::Amount, money);
        // A negative one is what the seller paid the carrier.
        let shipping = cells.read(Column::Shipping, |cell| money(if cell.starts_with('-') { "0" } else { cell }));
        let refunded = cells.read(Column::RefundedTotal, money);

        let Some(key) = key.filter(|_| cells.problems.is_empty()) else { return Err(cells.problems.join("; ")) };
        let mut handled = Handled::new(key);
        handled.reference = reference;
        handled.amount = price.map(|price| price.saturating_add(shipping.unwrap_or_default()));
        handled.currency = currency;
        handled.refunded_total = refunded_total(said, handled.amount, refunded)?;
        Ok(Some((handled, said)))
    }

    /// Which payment the row names, whatever else it says.
    pub(crate) fn key(&self, row: &Row) -> Result<PaymentKey, String> {
        self.columns.header.check(row)?;
        let mut cells = Cells { columns: &self.columns, row, problems: Vec::new() };
        cells.key().ok_or_else(|| cells.problems.join("; "))
    }

    pub(crate) fn status(&self, row: &Row) -> Result<Said, String> {
        self.columns.header.check(row)?;
        let is = |column, wanted: &[&str]| {
            self.columns.cell(row, column).is_some_and(|cell| wanted.contains(&word(cell).as_str()))
        };
        // Stripe shows a released authorisation as refunded, and Mercado Pago a check of a card as approved.
        if is(Column::Captured, &["false", "falso", "faux", "falsch"]) || is(Column::OperationType, &["cardvalidation"])
        {
            return Ok(Said::Unpaid);
        }
        if !self.columns.has(Column::Status) {
            return Ok(Said::Paid);
        }
        let mut cells = Cells { columns: &self.columns, row, problems: Vec::new() };
        cells.require(Column::Status, status::parse).ok_or_else(|| cells.problems.join("; "))
    }
}

/// An id of another shape would be recorded, and protect nothing.
pub(crate) fn check_shape(key: &PaymentKey) -> Result<(), String> {
    let checked = Profile::of(&key.provider).map_or(Ok(()), |profile| profile.provider.check_id(&key.payment_id));
    checked.map_err(|shape| format!("\"{}\" is not the id of a payment: {shape}", key.payment_id))
}

struct Cells<'a> {
    columns: &'a Columns,
    row: &'a Row,
    problems: Vec<String>,
}

impl Cells<'_> {
    fn key(&mut self) -> Option<PaymentKey> {
        let has_cell = |column| self.columns.cell(self.row, column).is_some();
        let id_column =
            if !has_cell(Column::PaymentId) && has_cell(Column::Id) { Column::Id } else { Column::PaymentId };
        let provider = match &self.columns.provider {
            Some(default) if !has_cell(Column::Provider) => Some(default.clone()),
            _ => self.require(Column::Provider, crate::account::parse),
        };
        let id = self.require(id_column, name::<PaymentId>);
        Some(PaymentKey::new(provider?, id?))
    }

    fn require<T>(&mut self, column: Column, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        if self.columns.cell(self.row, column).is_none() {
            self.problems.push(format!("{} is empty", column.name()));
        }
        self.read(column, parse)
    }

    fn read<T>(&mut self, column: Column, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let cell = self.columns.cell(self.row, column)?;
        read_cell(column.name(), cell, parse).map_err(|problem| self.problems.push(problem)).ok()
    }
}

pub(crate) fn name<T: FromStr<Err = BadName>>(cell: &str) -> Result<T, String> {
    // Reports write `="00123"` to keep a spreadsheet from taking an id for a number.
    let text = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell);
    if is_rounded(text) {
        return Err("was rounded by a spreadsheet: export it again with the column formatted as text".to_owned());
    }
    if text.contains(char::is_control) {
        return Err("has a line break or another control character in it".to_owned());
    }
    text.parse::<T>().map_err(|error| error.to_string())
}

/// It is stored as it is, so another spelling would name another order.
fn reference(cell: &str) -> Result<Reference, String> {
    if !accents::are_composed(cell) {
        return Err("has its accents as separate characters (NFD): save the file in NFC, or empty the cell".to_owned());
    }
    name(cell)
}

/// Like `1.23E+11`. With neither a decimal mark nor a sign, it could be an id in hex.
fn is_rounded(text: &str) -> bool {
    let Some((mantissa, exponent)) = text.split_once(['E', 'e']) else { return false };
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.contains(['.', ',', '+'])
        && mantissa.splitn(2, ['.', ',']).all(is_digits)
        && is_digits(exponent.trim_start_matches('+'))
}

fn refunded_total(said: Said, amount: Option<Amount>, refunded: Option<Amount>) -> Result<Amount, String> {
    let stated = refunded.filter(|total| !total.is_zero());
    let total = stated.or(amount.filter(|_| said == Said::Refunded)).unwrap_or(Amount::ZERO);
    if matches!(said, Said::Refunded | Said::PartlyRefunded) && total.is_zero() {
        return Err("the status says refunded, but not how much: fill in refunded_total".to_owned());
    }
    match amount {
        Some(amount) if total > amount => Err(format!("refunded_total {total} is more than the amount, {amount}")),
        _ => Ok(total),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_under(names: &str, row: &str) -> Result<Option<Handled>, String> {
        let columns = Columns::parse(names, None).unwrap();
        let row = Row { line: 2, cells: row.split(';').map(str::to_owned).collect(), fault: None };
        Ok(Reading { columns, decimal_mark: None }.payment(&row)?.map(|(handled, _)| handled))
    }

    fn read(row: &str) -> Result<Option<Handled>, String> {
        read_under("provider;payment_id;amount;currency;refunded_total;status", row)
    }

    #[test]
    fn a_refunded_payment_with_no_total_was_wholly_refunded() {
        let handled = read("Mercado Pago;=\"007\";R$ 1.234,56;brl;;Estornada").unwrap().unwrap();
        assert_eq!(handled.key.to_string(), "mercadopago 007");
        assert_eq!(handled.refunded_total.to_string(), "1234.56");
    }

    #[test]
    fn stripes_export_is_read_by_intent_and_without_what_was_never_captured() {
        let read = |row| read_under("id;PaymentIntent ID;Amount;Amount Refunded;Captured;Status", row).unwrap();
        let id = |row| read(row).map(|handled| handled.key.payment_id.to_string());
        assert_eq!(id("ch_1;pi_1;10,00;2,50;true;Paid").as_deref(), Some("pi_1"));
        assert_eq!(id("py_2;;10,00;0,00;TRUE;Paid").as_deref(), Some("py_2"));
        assert_eq!(id("ch_3;pi_3;10,00;10,00;false;Refunded"), None);
        assert_eq!(id(";pi_4;10,00;;;requires_payment_method"), None);
    }

    #[test]
    fn mercado_pagos_export_adds_the_buyers_shipping() {
        let names = "N (operation_id);S (status);T (operation_type);V (transaction_amount);F (shipping_cost)";
        let amount = |row| read_under(names, row).unwrap().map(|handled| handled.amount.unwrap().to_string());
        assert_eq!(amount("1;approved;regular_payment;80;20").as_deref(), Some("100"));
        assert_eq!(amount("2;charged_back;regular_payment;80;-20").as_deref(), Some("80"));
        assert_eq!(amount("3;rejected;regular_payment;80;0"), None);
        assert_eq!(amount("4;approved;card_validation;1;0"), None);
    }

    #[test]
    fn a_bad_row_says_why() {
        for (row, cause) in [
            ("stripe;pi_1;10;USD;", "has 5 cells"),
            (";pi_1;10;USD;;paid", "provider is empty"),
            ("stripe;;10;USD;;paid", "payment_id is empty"),
            ("mercadopago;1,23E+11;10;BRL;;paid", "rounded by a spreadsheet"),
            ("stripe;pi_1;10.5055;USD;;paid", "more decimals"),
            ("stripe;pi_1;10;USD;11;paid", "more than the amount"),
            ("stripe;pi_1;10;USD;;partially_refunded", "not how much"),
            ("stripe;pi_1;10;USD;;", "status is empty"),
            ("stripe;pi_1;10;USD;;shipped", "status \"shipped\" is unknown"),
            ("stripe;1042;10;USD;;paid", "start with pi_"),
            ("nobody;pi_1;ten;USD;;paid", "; amount \"ten\""),
        ] {
            assert!(read(row).unwrap_err().contains(cause), "{row}");
        }
    }

    #[test]
    fn an_id_in_hex_is_not_a_rounded_number() {
        assert!(["1.23E+11", "1E+11", "1.5e20"].into_iter().all(is_rounded));
        assert!(!["123e4567", "order.e1", "1.23"].into_iter().any(is_rounded));
    }
}
