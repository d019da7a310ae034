//! Amounts as people write them. One that can be read in two ways is refused, never guessed.

use paylatch_core::{Amount, BadName, Currency, Terms};

/// Each symbol, with the currency that it implies.
const SYMBOLS: [(&str, Option<&str>); 5] =
    [("R$", Some("BRL")), ("US$", Some("USD")), ("€", Some("EUR")), ("£", Some("GBP")), ("$", None)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum DecimalMark {
    /// 1,234.56
    Point,
    /// 1.234,56
    Comma,
}

/// The error completes a sentence that starts with the cell.
pub(crate) fn parse(cell: &str, mark: Option<DecimalMark>, currency: Option<&Currency>) -> Result<Amount, String> {
    if cell.contains(['-', '−']) || cell.starts_with('(') {
        return Err("is negative, or not a number".to_owned());
    }
    let number = without_unit(cell, currency)?;
    let read = |way| if mark.is_none_or(|mark| mark == way) { plain(number, way) } else { None };
    match (read(DecimalMark::Point), read(DecimalMark::Comma)) {
        (Some(point), Some(comma)) if point != comma => {
            Err(format!("could be {point} or {comma}: pass --decimal-mark point or --decimal-mark comma"))
        }
        (Some(plain), _) | (_, Some(plain)) => plain.parse::<Amount>().map_err(|error| error.to_string()),
        (None, None) => Err(match mark {
            None => "is not an amount like 1234.56 or 1.234,56",
            Some(DecimalMark::Point) => "is not an amount like 1,234.56, as --decimal-mark point asks",
            Some(DecimalMark::Comma) => "is not an amount like 1.234,56, as --decimal-mark comma asks",
        }
        .to_owned()),
    }
}

/// The same, and it must have no more decimals than its currency.
pub(crate) fn in_currency(
    cell: &str,
    mark: Option<DecimalMark>,
    currency: Option<&Currency>,
) -> Result<Amount, String> {
    let amount = parse(cell, mark, currency)?;
    match currency {
        Some(currency) if Terms::new(amount, currency.clone()).is_err() => {
            Err(format!("reads as {amount}, which has more decimals than {currency} has"))
        }
        _ => Ok(amount),
    }
}

/// A token's code may have a point inside it, as `USDC.E` has. One at either end is a slip of the hand.
pub(crate) fn currency(cell: &str) -> Result<Currency, String> {
    let is_bare = cell.trim_matches(|c: char| c.is_ascii_punctuation()) == cell;
    cell.parse().ok().filter(|_| is_bare).ok_or_else(|| BadName::NotCurrency.to_string())
}

fn without_unit<'a>(cell: &'a str, currency: Option<&Currency>) -> Result<&'a str, String> {
    let code = currency.map(Currency::as_str);
    for (unit, implied) in SYMBOLS.into_iter().chain(code.map(|code| (code, None))) {
        let Some(number) = cell.strip_prefix(unit).or(cell.strip_suffix(unit)) else { continue };
        return match implied.zip(code) {
            Some((implied, code)) if implied != code => Err(format!("is in {implied}, but the currency is {code}")),
            _ => Ok(number.trim()),
        };
    }
    Ok(cell)
}

/// The number with a point and no grouping, if it is well formed with this mark.
fn plain(number: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = number.split_once(decimal).map_or((number, None), |(whole, rest)| (whole, Some(rest)));
    let groups: Vec<_> = whole.split([grouping, ' ', '\u{a0}', '\u{202f}']).collect();
    let (first, rest) = groups.split_first()?;
    let in_threes = first.len() <= 3 && !first.starts_with('0') && rest.iter().all(|group| group.len() == 3);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_number = groups.iter().copied().chain(fraction).all(is_digits) && (rest.is_empty() || in_threes);
    is_number.then(|| fraction.map_or(groups.concat(), |fraction| format!("{}.{fraction}", groups.concat())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cell: &str, mark: Option<DecimalMark>) -> Result<String, String> {
        parse(cell, mark, Some(&"BRL".parse().unwrap())).map(|amount| amount.to_string())
    }

    #[test]
    fn what_has_one_reading_is_read() {
        for (cell, amount) in [
            ("10", "10"),
            ("1.234,56", "1234.56"),
            ("1,234.56", "1234.56"),
            ("1.234.567", "1234567"),
            ("1 234,5", "1234.5"),
            ("0,123", "0.123"),
            ("1234.567", "1234.567"),
            ("R$\u{a0}10,50", "10.50"),
            ("10.50 BRL", "10.50"),
        ] {
            assert_eq!(read(cell, None).as_deref(), Ok(amount), "{cell}");
        }
    }

    #[test]
    fn two_readings_need_the_flag() {
        for cell in ["1.234", "1,234", "R$ 100.000"] {
            assert!(read(cell, None).unwrap_err().contains("--decimal-mark"), "{cell}");
        }
        assert_eq!(read("1.234", Some(DecimalMark::Comma)).as_deref(), Ok("1234"));
        assert_eq!(read("1.234", Some(DecimalMark::Point)).as_deref(), Ok("1.234"));
        assert!(read("10.50", Some(DecimalMark::Comma)).is_err());
    }

    #[test]
    fn the_rest_is_refused() {
        for cell in ["-1", "(1,00)", "1.23.4", "1,23,456.7", "1.2E+11", "1.", "R$", "€ 10", "ten", "1 2"] {
            assert!(read(cell, None).is_err(), "{cell}");
        }
    }
}
