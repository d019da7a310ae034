//! Reading a CSV file as a spreadsheet saves it, or as a provider's dashboard exports it.

pub(crate) mod accents;
pub(crate) mod amount;
pub(crate) mod columns;
pub(crate) mod header;
pub(crate) mod payment;
pub(crate) mod rows;
pub(crate) mod status;

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use serde::Serialize;

use self::amount::DecimalMark;
use self::header::{Header, word};
use self::rows::{Row, Sheet, UNDECODABLE};
use crate::output::{clean, counted};

const FILE_BYTES_MAX: u64 = 200_000_000;
const ROWS_MAX: usize = 1_000_000;
const PROBLEMS_MAX: usize = 100;
const QUOTED_CHARS_MAX: usize = 60;

/// What a file cannot say about itself.
#[derive(Clone, Copy, Default, clap::Args)]
pub(crate) struct Spelling {
    /// What comes before the decimals, for amounts like 1.234 that could be read either way
    #[arg(long, value_enum, value_name = "MARK")]
    pub decimal_mark: Option<DecimalMark>,
    /// The file's encoding, like windows-1252, if it is not UTF-8 and has no byte order mark
    #[arg(long, value_parser = encoding, value_name = "NAME")]
    encoding: Option<&'static Encoding>,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or("use a name like windows-1252, latin1 or utf-16le")
}

/// A file that can be read any number of times.
pub(crate) struct Source {
    file: File,
    encoding: Option<&'static Encoding>,
}

impl Source {
    pub(crate) fn open(path: &Path, spelling: Spelling) -> Result<Self> {
        let file = crate::input::open(path, FILE_BYTES_MAX)?.context("it is over the limit of 200 MB: split it")?;
        Ok(Self { file, encoding: spelling.encoding })
    }

    pub(crate) fn of_download(body: &[u8]) -> Result<Self> {
        let mut file = tempfile::tempfile()?;
        file.write_all(body)?;
        Ok(Self { file, encoding: None })
    }

    /// Of the first rows, the one that fits best. `fit` gives `None` for a row that cannot be the header.
    pub(crate) fn header(&self, fit: impl Fn(&Header) -> Option<usize>) -> Result<Option<Header>> {
        Header::find(&self.file, self.encoding, fit)
    }

    /// The header that has each of these columns once. `None`: no row has any of them.
    pub(crate) fn header_with(&self, columns: &[&str]) -> Result<Option<Header>> {
        let fit = |header: &Header| {
            let found = columns.iter().filter(|column| header.place(column).is_some()).count();
            (found > 0).then_some(found)
        };
        let Some(header) = self.header(fit)? else { return Ok(None) };
        for column in columns {
            let wanted = word(column);
            let count = header.words.iter().filter(|it| **it == wanted).count();
            ensure!(count > 0, "line {}: there is no {column} column. It needs {}", header.line, columns.join(", "));
            ensure!(count == 1, "line {}: there are two {column} columns: remove or rename one", header.line);
        }
        Ok(Some(header))
    }

    /// The rows under the header, and any above it that has a fault.
    pub(crate) fn rows(&self, header: &Header) -> Result<impl Iterator<Item = Result<Row>>> {
        let mut file = &self.file;
        file.rewind()?;
        let header_line = header.line;
        let is_wanted = move |row: &Row| row.line > header_line || row.fault.is_some();
        let rows = Sheet::new(file.take(FILE_BYTES_MAX), self.encoding, header.delimiter);
        Ok(rows.filter(move |row| row.as_ref().map_or(true, is_wanted)).enumerate().map(|(before, row)| {
            ensure!(before < ROWS_MAX, "the file has more than 1,000,000 rows: split it");
            row
        }))
    }
}

/// The error names the column, and quotes the start of the cell.
pub(crate) fn read_cell<T>(
    column: &str,
    cell: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, String> {
    // A decoder leaves this mark where the bytes were not of its encoding.
    let value = if cell.contains(char::REPLACEMENT_CHARACTER) { Err(UNDECODABLE.to_owned()) } else { parse(cell) };
    value.map_err(|problem| {
        let start: String = cell.chars().take(QUOTED_CHARS_MAX).collect();
        let more = if start.len() < cell.len() { "…" } else { "" };
        format!("{column} \"{start}{more}\" {problem}")
    })
}

/// The rows that cannot be read. All are looked at, so that one round of corrections is enough.
#[derive(Default, Serialize)]
pub(crate) struct BadRows {
    #[serde(rename = "bad_rows")]
    pub count: u64,
    /// The first of them.
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub(crate) struct Problem {
    pub line: u64,
    pub problem: String,
}

impl BadRows {
    pub(crate) fn add(&mut self, line: u64, problem: String) {
        self.count += 1;
        if self.problems.len() < PROBLEMS_MAX {
            self.problems.push(Problem { line, problem });
        }
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = String> {
        let listed = self.problems.iter().map(|it| format!("line {}: {}", it.line, clean(&it.problem)));
        let unlisted = self.count - self.problems.len() as u64;
        listed.chain((unlisted > 0).then(|| format!("… and {}", counted(unlisted, "more row"))))
    }
}
