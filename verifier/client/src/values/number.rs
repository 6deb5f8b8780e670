//! Whole numbers as people and spreadsheets write them. Nothing here passes through a float.

const NEGATIVE: &str = "is negative";
const SCIENTIFIC: &str = "is in scientific notation, which loses digits; write every digit \
    (in a spreadsheet, format the column as text and enter it again)";
const FLOAT: &str = "was written by way of a float, which loses digits at this size; \
    write it without `.0`";
const FRACTION: &str = "has a fraction; write a whole number of the smallest unit";
const AMBIGUOUS: &str = "is ambiguous: the mark may set off thousands or decimals; \
    write the number without it";
const NOT_A_NUMBER: &str = "is not a whole number; write digits only, with no unit or currency";

/// Marks that only ever set off groups of digits.
const GROUP_MARKS: [char; 7] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '\u{2019}', '_'];
/// Marks that set off decimals in some countries, and thousands in others.
const POINTS: [char; 2] = ['.', ','];
const MINUS_SIGNS: [char; 3] = ['-', '\u{2212}', '\u{2013}'];
/// A 64-bit float keeps this many decimal digits, and a spreadsheet keeps no more.
pub const FLOAT_DIGITS: usize = 15;

/// The digits of the one whole number that `text` can mean, without leading zeros. The error
/// completes a sentence that starts with the text.
pub fn digits(text: &str) -> Result<String, &'static str> {
    // A leading apostrophe is how spreadsheets mark a number that is kept as text.
    let text = text.strip_prefix(['+', '\'']).unwrap_or(text);
    if !text
        .chars()
        .all(|c| c.is_ascii_digit() || GROUP_MARKS.contains(&c) || POINTS.contains(&c))
    {
        return Err(diagnose(text));
    }
    let whole = without_decimals(text)?;
    if !is_plain(whole) && !is_grouped(whole) {
        return Err(NOT_A_NUMBER);
    }
    let digits: String = whole.chars().filter(char::is_ascii_digit).collect();
    let digits = digits.trim_start_matches('0');
    if digits.len() > FLOAT_DIGITS && text.strip_suffix(".0") == Some(digits) {
        return Err(FLOAT);
    }
    Ok(if digits.is_empty() { "0" } else { digits }.to_owned())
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

/// Takes off decimals, which must be zeros. A point that occurs twice sets off groups.
fn without_decimals(text: &str) -> Result<&str, &'static str> {
    let Some(at) = text.rfind(POINTS) else {
        return Ok(text);
    };
    let (whole, point, decimals) = (&text[..at], &text[at..=at], &text[at + 1..]);
    if whole.contains(point) {
        Ok(text)
    } else if !is_plain(decimals) {
        Err(NOT_A_NUMBER)
    } else if is_plain(whole) && is_grouped(text) {
        Err(AMBIGUOUS)
    } else if decimals.bytes().any(|digit| digit != b'0') {
        Err(FRACTION)
    } else {
        Ok(whole)
    }
}

fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit())
}

/// Whether one mark sets off thousands (`12,345,678`), or lakhs and crores (`1,23,45,678`).
fn is_grouped(text: &str) -> bool {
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

fn diagnose(text: &str) -> &'static str {
    let numeric = |part: &str| {
        part.contains(|c: char| c.is_ascii_digit()) && !part.contains(char::is_alphabetic)
    };
    if numeric(text) && sign(text).0 {
        NEGATIVE
    } else if text
        .split_once(['e', 'E'])
        .is_some_and(|(a, b)| numeric(a) && numeric(b))
    {
        SCIENTIFIC
    } else {
        NOT_A_NUMBER
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_can_mean_only_one_number_is_read() {
        let cases = [
            ("0", vec!["0", "000", "0.0", "0,000"]),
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
    fn everything_else_is_refused_with_its_cause() {
        let cases = [
            (AMBIGUOUS, vec!["1,234", "1.234", "12.000", "999,000"]),
            (SCIENTIFIC, vec!["1.23E+18", "1e3", "1,5E-3"]),
            (FLOAT, vec!["9007199254740992.0"]),
            (NEGATIVE, vec!["-5", "\u{2212}5", "(1,200)", "5-", "-0"]),
            (
                FRACTION,
                vec!["1.5", "12,34", "1,234.50", "0.001", "1234,567", "1 234,567"],
            ),
            (
                NOT_A_NUMBER,
                vec![
                    "", ".", "5.", ".0", "$5", "5%", "5k", "0x10", "NaN", "１２", "1 2",
                ],
            ),
            (
                NOT_A_NUMBER,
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
