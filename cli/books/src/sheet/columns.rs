//! Which column of a file of payments holds what.

use anyhow::{Context, Result, bail};

use super::Source;
use super::header::{Header, SEARCHED_ROWS_MAX, word};
use super::rows::Row;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Column {
    Provider,
    PaymentId,
    /// A bare `id`, which is as likely to be the shop's own.
    Id,
    Reference,
    Amount,
    Shipping,
    Currency,
    RefundedTotal,
    Status,
    Captured,
    OperationType,
}

/// The best name first.
const NAMES: [(Column, &[&str]); 11] = [
    (Column::Provider, &["provider", "gateway", "provedor"]),
    (
        Column::PaymentId,
        &["payment_id", "PaymentIntent ID", "operation_id", "transaction_id", "id_do_pagamento", "id_pagamento"],
    ),
    (Column::Id, &["id", "identificador"]),
    (
        Column::Reference,
        &["reference", "order_reference", "external_reference", "referência", "referencia", "order_id (metadata)"],
    ),
    (Column::Amount, &["amount", "transaction_amount", "valor"]),
    (Column::Shipping, &["shipping_cost"]),
    (Column::Currency, &["currency", "moeda"]),
    (
        Column::RefundedTotal,
        &["refunded_total", "amount_refunded", "refunded_amount", "valor_estornado", "valor_reembolsado"],
    ),
    (Column::Status, &["status", "payment_status", "situação", "situacao"]),
    (Column::Captured, &["captured"]),
    (Column::OperationType, &["operation_type"]),
];

/// Parts of a name that suggest a column which changes what a row means.
const LOOKALIKES: [(Column, &[&str]); 2] = [
    (Column::Status, &["status", "situaç", "situac", "estatus", "paymentstate", "estadod"]),
    (Column::RefundedTotal, &["refund", "estorn", "reembols", "devol"]),
];
/// Within a longer name, these are as likely to be about an address.
const STATUS_LOOKALIKES: [&str; 6] = ["state", "estado", "result", "resultado", "paid", "pago"];
const DATE_WORDS: [&str; 3] = ["date", "data", "fecha"];

/// Columns that only this provider's dashboard exports.
const DASHBOARDS: [(&str, &str); 4] = [
    ("stripe", "PaymentIntent ID"),
    ("stripe", "Created date (UTC)"),
    ("stripe", "Created (UTC)"),
    ("mercadopago", "operation_id"),
];
/// Their ids have a prefix, so the shop's own cannot pass for one.
const PREFIXED: [&str; 2] = ["stripe", "asaas"];

impl Column {
    pub(crate) fn name(self) -> &'static str {
        NAMES.iter().find(|(column, _)| *column == self).map_or("", |(_, names)| names[0])
    }
}

pub(crate) struct Columns {
    pub header: Header,
    /// For rows that name none.
    pub provider: Option<String>,
    places: Vec<(Column, usize)>,
}

impl Columns {
    pub(crate) fn find(source: &Source, provider: Option<&str>) -> Result<Self> {
        Self::of(source.header(Self::fit)?, provider)
    }

    fn fit(header: &Header) -> Option<usize> {
        let places = places(header);
        places.iter().any(|(column, _)| matches!(column, Column::PaymentId | Column::Id)).then_some(places.len())
    }

    fn of(header: Option<Header>, provider: Option<&str>) -> Result<Self> {
        let no_header = || {
            format!(
                "none of the first {SEARCHED_ROWS_MAX} rows is a header with a payment_id column: add one, save the \
                 file as CSV, or name its --encoding"
            )
        };
        let header = header.with_context(no_header)?;
        let keys = keys(&header);
        let dashboard = DASHBOARDS.iter().find(|(_, name)| keys.contains(&word(name))).map(|(provider, _)| *provider);
        let mut columns = Self { places: places(&header), provider: provider.or(dashboard).map(str::to_owned), header };

        let is_id_usable = !columns.has(Column::Provider)
            && columns.provider.as_ref().is_some_and(|it| PREFIXED.contains(&crate::account::provider_name(it)));
        // Beside a payment's own id, only Stripe's export means it: a charge may have no PaymentIntent.
        if !is_id_usable || (columns.has(Column::PaymentId) && dashboard != Some("stripe")) {
            columns.places.retain(|(column, _)| *column != Column::Id);
        }
        // Only Mercado Pago's export is known to state the price without the shipping.
        if dashboard != Some("mercadopago") {
            columns.places.retain(|(column, _)| *column != Column::Shipping);
        }
        if !columns.has(Column::PaymentId) && !columns.has(Column::Id) {
            bail!(
                "line {}: there is no payment_id column. If id is the provider's, rename it to that",
                columns.header.line
            );
        }
        columns.check().with_context(|| format!("line {}", columns.header.line))?;
        Ok(columns)
    }

    fn check(&self) -> Result<()> {
        for (column, _) in NAMES {
            if self.places.iter().filter(|(it, _)| *it == column).count() > 1 {
                bail!("there are two {} columns: remove or rename one", column.name());
            }
        }
        if !self.has(Column::Provider) && self.provider.is_none() {
            bail!("there is no provider column: add one, or pass --provider");
        }
        let is_a_date = |name: &str| DATE_WORDS.iter().any(|part| word(name).contains(part));
        if let Some((column, name)) = self.lookalikes().find(|(column, name)| !self.has(*column) && !is_a_date(name)) {
            let wanted = column.name();
            bail!(
                "the column \"{name}\" looks like the {wanted}, and would not be read: rename it to that, or remove it"
            );
        }
        Ok(())
    }

    pub(crate) fn has(&self, column: Column) -> bool {
        self.places.iter().any(|(it, _)| *it == column)
    }

    /// `None` if the cell is empty, or there is no such column.
    pub(super) fn cell<'a>(&self, row: &'a Row, column: Column) -> Option<&'a str> {
        let (_, place) = self.places.iter().find(|(it, _)| *it == column)?;
        row.cells.get(*place).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    /// The names of the columns that are not read, so that a misspelt one is noticed.
    pub(crate) fn passed_over(&self) -> impl Iterator<Item = &str> {
        let is_read = |place| self.places.iter().any(|(_, it)| *it == place);
        let unread = self.header.names.iter().enumerate().filter(move |(place, _)| !is_read(*place));
        unread.map(|(_, name)| name.as_str()).filter(|name| !name.is_empty())
    }

    /// Those of them that look like a status or a refund.
    pub(crate) fn lookalikes(&self) -> impl Iterator<Item = (Column, &str)> {
        self.passed_over().filter_map(|name| {
            let found = LOOKALIKES.iter().rfind(|(_, parts)| parts.iter().any(|part| word(name).contains(part)));
            let as_a_whole = STATUS_LOOKALIKES.contains(&word(name).as_str()).then_some(Column::Status);
            found.map(|(column, _)| *column).or(as_a_whole).map(|column| (column, name))
        })
    }
}

/// Mercado Pago's names are translated, and end in a key that is not: `Status da operação (status)`.
fn keys(header: &Header) -> Vec<String> {
    let is_known = |key: &String| NAMES.iter().flat_map(|(_, names)| *names).any(|name| word(name) == *key);
    let bracketed = |name: &str| Some(word(name.strip_suffix(')')?.rsplit_once('(')?.1)).filter(is_known);
    header.names.iter().zip(&header.words).map(|(name, whole)| bracketed(name).unwrap_or(whole.clone())).collect()
}

/// For each column, every place that has the best of its names.
fn places(header: &Header) -> Vec<(Column, usize)> {
    let keys = keys(header);
    let mut places = Vec::new();
    for (column, names) in NAMES {
        let best = names.iter().copied().map(word).find(|name| keys.contains(name));
        places.extend((0..keys.len()).filter(|place| best.as_ref() == keys.get(*place)).map(|place| (column, place)));
    }
    places
}

#[cfg(test)]
impl Columns {
    pub(crate) fn parse(text: &str, provider: Option<&str>) -> Result<Self> {
        Self::of(Header::find(std::io::Cursor::new(text), None, Self::fit)?, provider)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(text: &str) -> Result<Columns> {
        Columns::parse(text, Some("inyo"))
    }

    #[test]
    fn titles_are_passed_over() {
        let columns = find("sep=;\r\nVendas, setembro;;\r\n\r\nValor;Payment-ID;Cliente\r\n1,50;a;b\r\n").unwrap();
        assert_eq!((columns.header.line, columns.header.delimiter), (4, b';'));
        assert_eq!(columns.places, [(Column::PaymentId, 1), (Column::Amount, 0)]);
        assert_eq!(columns.passed_over().collect::<Vec<_>>(), ["Cliente"]);
    }

    #[test]
    fn a_columns_own_name_beats_an_alias() {
        assert_eq!(find("transaction id\tpaymentId").unwrap().places, [(Column::PaymentId, 1)]);
    }

    #[test]
    fn a_missing_or_doubled_column_is_refused() {
        for text in ["", "id,amount\n1,2", "payment_id,amount,Amount"] {
            assert!(find(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_dashboards_export_names_its_provider() {
        let stripe = Columns::parse("id,Created date (UTC),Status,status (metadata)", None).unwrap();
        assert_eq!(
            (stripe.provider.as_deref(), stripe.places),
            (Some("stripe"), vec![(Column::Id, 0), (Column::Status, 2)])
        );
        let mercadopago = Columns::parse("Número (operation_id);Situação da operação (status)", None).unwrap();
        assert_eq!(mercadopago.provider.as_deref(), Some("mercadopago"));
        assert_eq!(mercadopago.places, [(Column::PaymentId, 0), (Column::Status, 1)]);
    }

    #[test]
    fn what_looks_like_a_status_or_a_refund_is_refused_or_named() {
        for name in ["Status do pedido", "State", "Refunds", "Total devolvido"] {
            let error = find(&format!("payment_id,{name}")).err().unwrap();
            assert!(format!("{error:#}").contains(name), "{name}");
        }
        let columns = find("payment_id,status,Dispute Status,Refunded date,Buyer").unwrap();
        assert_eq!(columns.lookalikes().map(|(_, name)| name).collect::<Vec<_>>(), ["Dispute Status", "Refunded date"]);
    }
}
