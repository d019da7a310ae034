//! Finding the header among title rows.

use std::io::{Read, Seek};

use anyhow::Result;
use encoding_rs::Encoding;

use super::rows::{Row, Sheet};

/// Excel's `sep=` line needs no reading: it is one more title, and the header shows the delimiter.
const DELIMITERS: [u8; 4] = *b",;\t|";
pub(crate) const SEARCHED_ROWS_MAX: usize = 50;

/// What is left of a name without its letter case, spaces and punctuation.
pub(crate) fn word(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(crate) struct Header {
    pub line: u64,
    pub delimiter: u8,
    /// As they are written.
    pub names: Vec<String>,
    /// The [`word`] of each.
    pub words: Vec<String>,
}

impl Header {
    /// Of the first rows under each delimiter, the one that fits best.
    pub(super) fn find(
        mut file: impl Read + Seek,
        encoding: Option<&'static Encoding>,
        fit: impl Fn(&Self) -> Option<usize>,
    ) -> Result<Option<Self>> {
        let mut best = None;
        let mut best_fit = None;
        let mut stopped = None;
        for delimiter in DELIMITERS {
            file.rewind()?;
            for row in Sheet::new(&mut file, encoding, delimiter).take(SEARCHED_ROWS_MAX) {
                let Ok(row) = row else {
                    stopped = row.err();
                    break;
                };
                let words = row.cells.iter().map(|cell| word(cell)).collect();
                let header = Self { line: row.line, delimiter, names: row.cells, words };
                if fit(&header) > best_fit {
                    best_fit = fit(&header);
                    best = Some(header);
                }
            }
        }
        match stopped {
            Some(error) if best.is_none() => Err(error),
            _ => Ok(best),
        }
    }

    pub(crate) fn place(&self, name: &str) -> Option<usize> {
        let wanted = word(name);
        self.words.iter().position(|word| *word == wanted)
    }

    /// `None` if the cell is empty, or there is no such column.
    pub(crate) fn cell<'a>(&self, row: &'a Row, column: &str) -> Option<&'a str> {
        row.cells.get(self.place(column)?).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    /// Refuses a row whose cells cannot be told apart.
    pub(crate) fn check(&self, row: &Row) -> Result<(), String> {
        if let Some(fault) = row.fault {
            return Err(fault.to_owned());
        }
        if row.cells.len() != self.names.len() {
            let (found, expected) = (row.cells.len(), self.names.len());
            return Err(format!("has {found} cells where the header has {expected}: is a quote or a cell missing?"));
        }
        Ok(())
    }
}
