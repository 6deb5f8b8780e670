//! Numbers as people and spreadsheets write them. Nothing here passes through a float.

use std::iter;

/// Marks that only ever set off groups of digits.
const GROUP_MARKS: [char; 7] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '\u{2019}', '_'];
/// Marks that set off decimals in some countries, and thousands in others.
const POINTS: [char; 2] = ['.', ','];
const MINUS_SIGNS: [char; 3] = ['-', '\u{2212}', '\u{2013}'];
/// A 64-bit float keeps this many decimal digits, and a spreadsheet keeps no more.
pub const FLOAT_DIGITS: usize = 15;

/// Why a text is no number. It completes a sentence that starts with the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Fault {
    #[error("is negative, and the type has no sign; write it without one")]
    Negative,
    #[error(
        "is in scientific notation, which loses digits; write every digit \
         (in a spreadsheet, format the column as text and enter it again)"
    )]
    Scientific,
    #[error(
        "was written by way of a float, which loses digits at this size; write it without `.0`"
    )]
    Float,
    #[error("has a fraction; write a whole number of the smallest unit")]
    Fraction,
    #[error(
        "is ambiguous: the mark may set off thousands or decimals; write the number without it"
    )]
    Ambiguous,
    #[error("is not a number; write digits only, with no unit or currency")]
    NotANumber,
}

/// A number without a sign, as it is written.
pub struct Numeral<'a> {
    whole: &'a str,
    /// The digits after the decimal mark.
    pub decimals: &'a str,
    /// The decimal mark that it has, or that its mark for thousands leaves.
    pub point: Option<char>,
}

impl<'a> Numeral<'a> {
    /// Reads `text`. If it can mean two numbers, as `1,234` can, `point` must say which mark sets
    /// off decimals.
    pub fn parse(text: &'a str, point: Option<char>) -> Result<Self, Fault> {
        // A leading apostrophe is how spreadsheets mark a number that is kept as text.
        let text = text.strip_prefix(['+', '\'']).unwrap_or(text);
        if !text
            .chars()
            .all(|c| c.is_ascii_digit() || GROUP_MARKS.contains(&c) || POINTS.contains(&c))
        {
            return Err(diagnose(text));
        }
        let number = Self::split(text, point)?;
        let Self {
            whole, decimals, ..
        } = number;
        // Databases write a half as `.5`.
        if !(is_plain(whole) || is_grouped(whole) || (whole.is_empty() && !decimals.is_empty())) {
            return Err(Fault::NotANumber);
        }
        let is_long = is_plain(whole) && whole.len() > FLOAT_DIGITS && !whole.starts_with('0');
        match is_long && text.ends_with(".0") {
            true => Err(Fault::Float),
            false => Ok(number),
        }
    }

    /// A point that occurs twice sets off groups.
    fn split(text: &'a str, point: Option<char>) -> Result<Self, Fault> {
        let numeral = |whole, decimals, point| Self {
            whole,
            decimals,
            point,
        };
        let Some((whole, decimals)) = text.rsplit_once(POINTS) else {
            return Ok(numeral(text, "", None));
        };
        let mark = char::from(text.as_bytes()[whole.len()]);
        let is_ambiguous = is_plain(whole) && is_grouped(text);
        if is_ambiguous && point.is_none() {
            Err(Fault::Ambiguous)
        } else if whole.contains(mark) || (is_ambiguous && point != Some(mark)) {
            Ok(numeral(text, "", POINTS.into_iter().find(|c| *c != mark)))
        } else if is_plain(decimals) {
            Ok(numeral(whole, decimals, Some(mark)))
        } else {
            Err(Fault::NotANumber)
        }
    }

    /// The fewest decimals that write it exactly.
    pub fn places(&self) -> usize {
        self.decimals.trim_end_matches('0').len()
    }

    /// The digits of the number times ten to the `places`, without leading zeros.
    pub fn scaled(&self, places: usize) -> Result<String, Fault> {
        if self.places() > places {
            return Err(Fault::Fraction);
        }
        let decimals = self.decimals.chars().chain(iter::repeat('0')).take(places);
        let digits = self.whole.chars().filter(char::is_ascii_digit);
        let digits: String = digits.chain(decimals).skip_while(|c| *c == '0').collect();
        Ok(if digits.is_empty() {
            "0".into()
        } else {
            digits
        })
    }
}

/// The digits of the one whole number that `text` can mean, without leading zeros.
pub(crate) fn digits(text: &str) -> Result<String, Fault> {
    Numeral::parse(text, None)?.scaled(0)
}

/// Whether `text` is marked as negative, by a minus at either end or by the brackets of accounts,
/// and the rest of it.
pub fn sign(text: &str) -> (bool, &str) {
    let bare = text.strip_prefix('\'').unwrap_or(text);
    let bracketed = || bare.strip_prefix('(')?.strip_suffix(')');
    let rest = bare
        .strip_prefix(MINUS_SIGNS)
        .or(bare.strip_suffix(MINUS_SIGNS));
    let rest = rest
        .or_else(bracketed)
        .filter(|rest| !rest.starts_with('+'));
    (rest.is_some(), rest.unwrap_or(text))
}

/// Whether `text` is digits alone.
pub fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit())
}

/// Whether one mark sets off thousands (`12,345,678`), or lakhs and crores (`1,23,45,678`).
pub fn is_grouped(text: &str) -> bool {
    let Some(mark) = text.chars().find(|c| !c.is_ascii_digit()) else {
        return false;
    };
    let groups: Vec<&str> = text.split(mark).collect();
    let [first, middle @ .., last] = groups.as_slice() else {
        return false;
    };
    let in_groups_of = |size| first.len() <= size && middle.iter().all(|group| group.len() == size);
    groups.iter().all(|group| is_plain(group))
        && !first.starts_with('0')
        && last.len() == 3
        && (in_groups_of(3) || in_groups_of(2))
}

fn diagnose(text: &str) -> Fault {
    let numeric = |part: &str| {
        part.contains(|c: char| c.is_ascii_digit()) && !part.contains(char::is_alphabetic)
    };
    if numeric(text) && sign(text).0 {
        Fault::Negative
    } else if text
        .split_once(['e', 'E'])
        .is_some_and(|(a, b)| numeric(a) && numeric(b))
    {
        Fault::Scientific
    } else {
        Fault::NotANumber
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_can_mean_only_one_number_is_read() {
        let cases = [
            ("0", vec!["0", "000", "0.0", "0,000", ".00"]),
            (
                "1234",
                vec![
                    "1234",
                    "+1234",
                    "01234",
                    "'1234",
                    "1 234",
                    "1\u{a0}234",
                    "1'234",
                ],
            ),
            (
                "1234",
                vec![
                    "1234.0",
                    "1234,00",
                    "1234.000",
                    "1,234.00",
                    "1.234,000",
                    "1 234,0",
                ],
            ),
            (
                "1234567",
                vec![
                    "1,234,567",
                    "1.234.567",
                    "12,34,567",
                    "1_234_567",
                    "1,234,567.0",
                ],
            ),
            (
                "7894538018131369472",
                vec!["7,894,538,018,131,369,472", "7894538018131369472.00"],
            ),
        ];
        for (number, spellings) in cases {
            for text in spellings {
                assert_eq!(digits(text).as_deref(), Ok(number), "{text}");
            }
        }
    }

    #[test]
    fn decimals_are_scaled_exactly() {
        for (text, point, places, scaled) in [
            ("3372.70", None, 2, Ok("337270")),
            ("1.234,5", None, 2, Ok("123450")),
            (".07", None, 2, Ok("7")),
            ("12.5000", None, 2, Ok("1250")),
            ("1.000000000000000001", None, 18, Ok("1000000000000000001")),
            ("1,234", Some('.'), 3, Ok("1234000")),
            ("1,234", Some(','), 3, Ok("1234")),
            ("1,234", None, 3, Err(Fault::Ambiguous)),
            ("0.001", None, 2, Err(Fault::Fraction)),
        ] {
            let read = Numeral::parse(text, point).and_then(|number| number.scaled(places));
            assert_eq!(read, scaled.map(str::to_owned), "{text}");
        }
    }

    #[test]
    fn everything_else_is_refused_with_its_cause() {
        let cases = [
            (
                Fault::Ambiguous,
                vec!["1,234", "1.234", "12.000", "999,000"],
            ),
            (Fault::Scientific, vec!["1.23E+18", "1e3", "1,5E-3"]),
            (Fault::Float, vec!["9007199254740992.0"]),
            (
                Fault::Negative,
                vec!["-5", "\u{2212}5", "(1,200)", "5-", "-0"],
            ),
            (
                Fault::Fraction,
                vec!["1.5", "12,34", "1,234.50", "0.001", "1234,567", "1 234,567"],
            ),
            (
                Fault::NotANumber,
                vec![
                    "", ".", "5.", "$5", "5%", "5k", "0x10", "NaN", "１２", "1 2",
                ],
            ),
            (
                Fault::NotANumber,
                vec!["1,23,4", "1,,234", "1.2.3", "1,234 567", "0,123,456", "1-2"],
            ),
        ];
        for (cause, spellings) in cases {
            for text in spellings {
                assert_eq!(digits(text), Err(cause), "{text}");
            }
        }
    }
}
