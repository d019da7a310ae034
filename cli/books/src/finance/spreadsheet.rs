//! CSV that a spreadsheet sums correctly, and runs nothing from.

use anyhow::Result;

use crate::output::clean;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Locale {
    /// Commas between cells, and a decimal point
    #[default]
    #[value(name = "en", alias = "en-US")]
    English,
    /// Semicolons between cells, and a decimal comma
    #[value(name = "pt-BR", alias = "pt_BR")]
    Brazilian,
}

#[derive(Clone, serde::Serialize)]
#[serde(untagged)]
pub(crate) enum Cell {
    /// It may come from outside.
    Text(String),
    /// Our own, with a decimal point.
    Number(String),
    Count(u64),
    Unknown,
}

impl Cell {
    pub(crate) fn text(value: Option<&impl ToString>) -> Self {
        value.map_or(Self::Unknown, |value| Self::Text(value.to_string()))
    }

    pub(crate) fn number(value: Option<impl ToString>) -> Self {
        value.map_or(Self::Unknown, |value| Self::Number(value.to_string()))
    }
}

impl Locale {
    /// Without a byte order mark, Excel reads accents in the machine's own encoding.
    pub(crate) fn header(self, columns: &[&str]) -> Result<String> {
        let mark = if self == Self::Brazilian { "\u{feff}" } else { "" };
        Ok(format!("{mark}{}", self.join(columns.iter().map(|name| (*name).to_owned()))?))
    }

    pub(crate) fn row(self, cells: &[Cell]) -> Result<String> {
        self.join(cells.iter().map(|cell| self.write(cell)))
    }

    pub(crate) fn write(self, cell: &Cell) -> String {
        match cell {
            Cell::Text(text) => inert(text),
            Cell::Number(number) if self == Self::Brazilian => number.replace('.', ","),
            Cell::Number(number) => number.clone(),
            Cell::Count(count) => count.to_string(),
            Cell::Unknown => String::new(),
        }
    }

    fn join(self, cells: impl Iterator<Item = String>) -> Result<String> {
        let (delimiter, quoting) = match self {
            Self::English => (b',', csv::QuoteStyle::Necessary),
            // LibreOffice splits at commas too unless it is told not to, and would cut each amount in two.
            Self::Brazilian => (b';', csv::QuoteStyle::Always),
        };
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).quote_style(quoting).from_writer(Vec::new());
        writer.write_record(cells)?;
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

/// Puts an apostrophe before what a spreadsheet would run. Where the decimal mark is a comma, spreadsheets split
/// rows at semicolons, so what follows one can start a cell too.
fn inert(cell: &str) -> String {
    let guard = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    clean(cell).split(';').map(guard).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_a_formula() {
        for (cell, written) in [
            ("=1+1", "'=1+1"),
            ("  @SUM(A1)", "'  @SUM(A1)"),
            ("-2", "'-2"),
            ("\t=1", "\\t=1"),
            ("\r+1", "\\r+1"),
            ("a;=1", "a;'=1"),
            ("order-1", "order-1"),
            ("10.50", "10.50"),
        ] {
            assert_eq!(inert(cell), written);
        }
    }

    #[test]
    fn only_our_own_numbers_follow_the_locale() {
        let cells = [Cell::Text("-1.5".to_owned()), Cell::Number("-1234.50".to_owned()), Cell::Unknown];
        assert_eq!(Locale::English.row(&cells).unwrap(), "'-1.5,-1234.50,\n");
        assert_eq!(Locale::Brazilian.row(&cells).unwrap(), "\"'-1.5\";\"-1234,50\";\"\"\n");
    }
}
