//! A spreadsheet's file as rows of text, each with the line that an editor would show it on.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Result, bail};
use encoding_rs::Encoding;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use serde::{Deserialize, Serialize};

const ROW_BYTES_MAX: usize = 16 * 1024;

pub(crate) const UNDECODABLE: &str =
    "is not valid text in the file's encoding (UTF-8 by default): name the right one, like --encoding windows-1252";
const CUT_OFF: &str = "opens a quoted cell that never closes: the file is cut off, or the quote is a stray one";

#[derive(Serialize, Deserialize)]
pub(crate) struct Row {
    /// Where it starts, counted from 1.
    pub line: u64,
    /// Trimmed. With a fault, they are good only for recognising a header.
    pub cells: Vec<String>,
    #[serde(skip)]
    pub fault: Option<&'static str>,
}

type Decoded<R> = BufReader<io::Chain<DecodeReaderBytes<R, Vec<u8>>, &'static [u8]>>;

/// The rows that are not empty. An error means that the rest cannot be read.
pub(crate) struct Sheet<R> {
    reader: csv::Reader<Lines<Decoded<R>>>,
}

impl<R: Read> Sheet<R> {
    /// A byte order mark has the last word on the encoding.
    pub(crate) fn new(input: R, encoding: Option<&'static Encoding>, delimiter: u8) -> Self {
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(encoding.is_none())
            .bom_override(true)
            .strip_bom(true)
            .build(input);
        // With a last line break, only a row with an open quote can run into the end of the file.
        let input = BufReader::new(decoded.chain(b"\n".as_slice()));
        let lines = Lines { input, line: 1, row_line: 1, row_bytes: 0, is_after_return: false, is_ended: false };
        let reader =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(lines);
        Self { reader }
    }

    fn read(&mut self) -> Result<Option<Row>> {
        let mut record = csv::ByteRecord::new();
        loop {
            self.reader.get_mut().row_bytes = 0;
            let is_read = self.reader.read_byte_record(&mut record)?;
            let lines = self.reader.get_ref();
            if lines.row_bytes > ROW_BYTES_MAX {
                bail!("line {}: the row is over the limit of 16 KiB, or a quote in it never closes", lines.row_line);
            }
            if !is_read {
                return Ok(None);
            }
            let is_text = record.iter().all(|cell| std::str::from_utf8(cell).is_ok());
            let fault = lines.is_ended.then_some(CUT_OFF).or((!is_text).then_some(UNDECODABLE));
            let cells: Vec<_> = record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
            if fault.is_some() || cells.iter().any(|cell| !cell.is_empty()) {
                return Ok(Some(Row { line: lines.row_line, cells, fault }));
            }
        }
    }
}

impl<R: Read> Iterator for Sheet<R> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        self.read().transpose()
    }
}

/// Feeds the parser one line at a time, so that what it has taken is exactly the present row. The parser itself has
/// no limit on a row, and its positions are wrong after a blank line or a CRLF.
struct Lines<R> {
    input: R,
    line: u64,
    row_line: u64,
    row_bytes: usize,
    is_after_return: bool,
    is_ended: bool,
}

impl<R: BufRead> Read for Lines<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.row_bytes > ROW_BYTES_MAX {
            return Ok(0);
        }
        let available = self.input.fill_buf()?;
        self.is_ended = available.is_empty();
        let end = available.iter().position(|byte| matches!(byte, b'\r' | b'\n'));
        let length = end.map_or(available.len(), |end| end + 1).min(out.len());
        let piece = &available[..length];
        out[..length].copy_from_slice(piece);
        if self.row_bytes == 0 {
            self.row_line = self.line;
        }
        if self.row_bytes > 0 || !matches!(piece, [b'\r' | b'\n']) {
            self.row_bytes += length;
        }
        let completes_crlf = self.is_after_return && matches!(piece, [b'\n']);
        self.line += u64::from(matches!(piece, [.., b'\r' | b'\n']) && !completes_crlf);
        self.is_after_return = matches!(piece, [.., b'\r']);
        self.input.consume(length);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(bytes: &[u8], encoding: Option<&'static Encoding>) -> Vec<Row> {
        Sheet::new(bytes, encoding, b',').collect::<Result<_>>().unwrap()
    }

    #[test]
    fn lines_are_an_editors_whatever_ends_them() {
        for end in ["\n", "\r\n", "\r"] {
            let text = ["", "a,b", "", " , ", "\"two", "lines\",c", "d,e"].join(end);
            let found: Vec<_> = rows(text.as_bytes(), None).iter().map(|row| (row.line, row.fault)).collect();
            assert_eq!(found, [(2, None), (5, None), (7, None)], "{end:?}");
        }
    }

    #[test]
    fn a_byte_order_mark_names_the_encoding() {
        let utf16: Vec<u8> = "\u{feff}ação,b".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [utf16.as_slice(), "\u{feff}ação,b".as_bytes()] {
            for encoding in [None, Some(encoding_rs::WINDOWS_1252)] {
                assert_eq!(rows(bytes, encoding)[0].cells, ["ação", "b"]);
            }
        }
    }

    #[test]
    fn other_bytes_need_their_encoding_named() {
        assert_eq!(rows(b"a\xe7\xe3o", None)[0].fault, Some(UNDECODABLE));
        assert_eq!(rows(b"a\xe7\xe3o", Some(encoding_rs::WINDOWS_1252))[0].cells, ["ação"]);
    }

    #[test]
    fn an_open_quote_is_a_fault() {
        assert_eq!(rows(b"a,\"b\"", None)[0].fault, None);
        assert_eq!(rows(b"a,\"b\nc,d\n", None)[0].fault, Some(CUT_OFF));
    }

    #[test]
    fn an_endless_row_is_refused() {
        let error = Sheet::new(io::repeat(b'x'), None, b',').next().unwrap().err().unwrap();
        assert!(error.to_string().starts_with("line 1: the row is over the limit"));
    }
}
