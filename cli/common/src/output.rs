//! Talking to a terminal or a script. Outside text stays text: it cannot move the cursor or reorder a line.

use std::cell::Cell;
use std::io::{BufRead, BufReader, BufWriter, IsTerminal, Seek, Write};
use std::time::Duration;

use anyhow::{Result, bail};
use comfy_table::{ContentArrangement, Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use paylatch_core::{Amount, Currency, Timestamp};
use serde::Serialize;

/// Escapes control characters and the marks that change the direction of text.
pub fn clean(text: &str) -> String {
    let is_unsafe = |c: char| {
        c.is_control() || matches!(c, '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Prints a line of our own. Unlike `println!`, it does not panic when the reader has gone.
pub fn say(line: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    say(escaped(&serde_json::to_string_pretty(value)?))
}

/// The same, for a value that is too long to hold as text.
pub fn print_long_json(value: &impl Serialize) -> Result<()> {
    let mut text = BufWriter::new(tempfile::tempfile()?);
    serde_json::to_writer_pretty(&mut text, value)?;
    let mut file = text.into_inner()?;
    file.rewind()?;
    BufReader::new(file).lines().try_for_each(|line| say(escaped(&line?)))
}

pub fn json_line(value: &impl Serialize) -> Result<String> {
    Ok(escaped(&serde_json::to_string(value)?))
}

/// The same JSON value, without the controls past ASCII's that JSON allows and a terminal obeys.
fn escaped(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && clean(c.encode_utf8(&mut [0; 4])).starts_with('\\') {
            safe.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Prints rows under a header, if there is one. Every cell is cleaned.
pub fn print_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    if header.iter().any(|name| !name.is_empty()) {
        table.set_header(header);
    }
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| clean(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    say(table.trim_fmt())
}

/// A bar on stderr, drawn only on a terminal. With no total, it only counts.
pub fn progress(total: Option<u64>, doing: &'static str) -> ProgressBar {
    let template = if total.is_some() { "{msg} {wide_bar} {pos}/{len} {eta}" } else { "{spinner} {msg} {pos}" };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style).with_message(doing)
}

/// Says how far a long run has got: with a spinner on a terminal, and elsewhere with a line every ten seconds.
pub struct Counter {
    bar: ProgressBar,
    next_line: Cell<Duration>,
}

impl Counter {
    const LINE_EVERY: Duration = Duration::from_secs(10);

    pub fn new(doing: &'static str) -> Self {
        Self { bar: progress(None, doing), next_line: Cell::new(Self::LINE_EVERY) }
    }

    pub fn add(&self, count: usize) {
        self.bar.inc(count as u64);
        if self.bar.is_hidden() && self.bar.elapsed() >= self.next_line.get() {
            eprintln!("{} {}", self.bar.message(), self.bar.position());
            self.next_line.set(self.bar.elapsed() + Self::LINE_EVERY);
        }
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Goes on only if `yes` is set or the person agrees.
pub fn confirm(question: &str, yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    }
    let Some(answer) = ask(&format!("{question} [y/N]"))? else {
        bail!("{question} There is no terminal to ask on: pass --yes");
    };
    if !matches!(answer.to_lowercase().as_str(), "y" | "yes") {
        bail!("nothing was changed");
    }
    Ok(())
}

/// `None`: there is no terminal to ask on.
pub fn ask(question: &str) -> Result<Option<String>> {
    if !std::io::stdin().is_terminal() {
        return Ok(None);
    }
    eprint!("{} ", clean(question));
    let mut answer = String::new();
    if std::io::stdin().read_line(&mut answer)? == 0 {
        bail!("nothing was changed");
    }
    Ok(Some(answer.trim().to_owned()))
}

/// "1 row", or "2 rows".
pub fn counted<N: std::fmt::Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

/// With the currency's usual decimals, however the provider wrote it.
pub fn money(amount: Option<Amount>, currency: Option<&Currency>) -> String {
    let Some(amount) = amount else { return String::new() };
    format!("{} {}", amount.in_currency(currency), currency.map_or("", Currency::as_str)).trim_end().to_owned()
}

/// One side of a hold's difference, for a person.
pub fn differing(field: &str, value: &str, currency: Option<&Currency>) -> String {
    let amount = value.parse::<Amount>().ok().filter(|_| field == "amount");
    amount.map_or_else(|| value.to_owned(), |amount| amount.in_currency(currency).to_string())
}

/// To the second, in UTC.
pub fn time(at: Timestamp) -> String {
    at.whole_second().to_string()
}

pub fn text(value: Option<&impl ToString>) -> String {
    value.map(ToString::to_string).unwrap_or_default()
}

/// The name that an action is recorded under unless `--by` gives one.
pub fn user() -> String {
    std::env::var("USER").or_else(|_| std::env::var("USERNAME")).unwrap_or_else(|_| "operator".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_its_value_and_loses_its_controls() {
        let value = "ação\u{1b}\u{7f}\u{9b}\u{202e}";
        let line = json_line(&value).unwrap();
        assert_eq!(line, r#""ação\u001b\u007f\u009b\u202e""#);
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), value);
    }
}
