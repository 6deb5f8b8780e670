//! Names that are valid, and yet may not be the ones that were meant. Any name is an account, so
//! money that goes to such a name is accepted, and its payee never sees it.

use std::collections::HashMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use sumac_client::internal::{
    FLOAT_DIGITS, Holder, Numeral, SHORT_NAME_CHARS, character, is_blank_letter, is_plain, loosely,
};

use super::rounding::{self, Rounding};
use crate::warnings::{Example, Warnings};

/// What programs and people write for a value that they lack, as [`word`] spells it.
const PLACEHOLDERS: [&str; 13] = [
    "blank",
    "empty",
    "false",
    "n/a",
    "na",
    "nan",
    "nil",
    "none",
    "null",
    "tbd",
    "undefined",
    "unknown",
    "0",
];
/// The first line of a list of one column may be its header.
const TITLES: [&str; 7] = [
    "account",
    "address",
    "email",
    "name",
    "payee",
    "recipient",
    "wallet",
];
const TOTALS: [&str; 14] = [
    "gesamtsumme",
    "razem",
    "total",
    "totals",
    "subtotal",
    "grandtotal",
    "sum",
    "summe",
    "gesamt",
    "totale",
    "totaal",
    "celkem",
    "итого",
    "合計",
];
const MONTHS: [&str; 12] = [
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];
/// The hexadecimal digits of an Ethereum address.
const HEX_ADDRESS: usize = 40;

pub(super) const EXPONENT: &str = "is what a spreadsheet leaves of a long account number, and \
    its lost digits may have told payees apart";

/// The names that are numbers, which a spreadsheet rewrites.
#[derive(Default)]
pub(super) struct Numbered(Vec<(Option<usize>, Arc<Holder>)>);

impl Numbered {
    pub(super) fn see(&mut self, row: Option<usize>, holder: &Arc<Holder>) {
        if as_number(holder.name()).is_some() {
            self.0.push((row, holder.clone()));
        }
    }

    /// Warns of each pair of which one name may have been made from the other.
    pub(super) fn judge(self, may_be_rounded: bool, warnings: &mut Warnings) {
        let example = |at: usize| Example::new(self.0[at].0, self.0[at].1.name());
        let numbers = || {
            let each = self.0.iter().enumerate();
            each.filter_map(|(at, (_, holder))| Some((at, as_number(holder.name())?)))
        };
        let key = |number: &str| Sha256::digest(number).first_chunk::<16>().copied();
        let mut warn = |one, other| {
            warnings.add(
                format!("{} and {}", example(one), example(other)),
                "these are different accounts, though a spreadsheet makes one of the other; \
                 keep such columns as text",
            );
        };
        let mut firsts = HashMap::with_capacity(self.0.len());
        for (at, number) in numbers() {
            let first = *firsts.entry(key(&number)).or_insert(at);
            if first != at {
                warn(first, at);
            }
        }
        let mut rounding = Rounding::new();
        for (at, number) in numbers().filter(|(_, number)| is_plain(number)) {
            rounding.see(&number, || at);
            let cut = format!("{number:0<width$.FLOAT_DIGITS$}", width = number.len());
            if let Some(other) = firsts.get(&key(&cut)).filter(|_| cut != number) {
                warn(at, *other);
            }
        }
        if let Some(at) = rounding.verdict().filter(|_| may_be_rounded) {
            warnings.add(example(at), rounding::CAUSE);
        }
    }
}

/// The number for which a spreadsheet takes `name`, spelled in one way.
fn as_number(name: &str) -> Option<String> {
    let number = Numeral::parse(name, Some('.')).ok()?;
    let digits = number.scaled(number.places()).ok()?;
    Some(match number.places() {
        0 => digits,
        places => format!("{digits}e-{places}"),
    })
}

/// Why `name`, which was written as `text`, may be a mistake.
pub(super) fn about(name: &str, text: &str) -> Option<String> {
    let word = word(name);
    let cause = if PLACEHOLDERS.contains(&&*word) {
        "this may stand for a missing name, and is an account like any other"
    } else if TITLES.contains(&&*word) {
        "this may be the title of a column, and is an account like any other"
    } else if TOTALS.contains(&&*word) {
        "this may be the row of a total, and is an account like any other"
    } else if is_foreign_address(name) {
        "this looks like an address on another network, but is only a name in this wallet; \
         nobody else can spend what it gets"
    } else if holds_cells(name) {
        "this may be several cells, of a row with another delimiter"
    } else if is_date(name) {
        "this looks like a date that a spreadsheet has made of a name"
    } else if is_garbled(text) {
        "a letter may have been lost or garbled by a wrong encoding, which makes another account"
    } else if mixes_alphabets(name) {
        "a word mixes Latin letters with Greek or Cyrillic ones, and is not the name it looks like"
    } else {
        let blank = character(name.chars().find(|c| is_blank_letter(*c))?);
        return Some(format!("the invisible {blank} makes this another account"));
    };
    Some(cause.to_owned())
}

/// `text` in lower case, without spaces or the marks that stand around a word.
fn word(text: &str) -> String {
    loosely(text.trim_matches(['(', ')', ':', '.', '*']))
}

/// Whether `text` labels a total.
pub(crate) fn is_total(text: &str) -> bool {
    TOTALS.contains(&&*word(text))
}

/// Whether it starts or ends with such a label, as `Total USD` and `ann Total` do.
pub(crate) fn mentions_total(text: &str) -> bool {
    let mut words = text.split(' ');
    [words.next(), words.next_back()]
        .into_iter()
        .flatten()
        .any(is_total)
}

/// Whether `name` is like `4.00123E+11`. With neither point nor plus it may be hexadecimal.
pub(super) fn is_exponent(name: &str) -> bool {
    let Some((mantissa, exponent)) = name.split_once(['E', 'e']) else {
        return false;
    };
    let (whole, decimals) = mantissa.split_once(['.', ',']).unzip();
    let plus = exponent.strip_prefix('+');
    let parts = [
        whole.unwrap_or(mantissa),
        decimals.unwrap_or("0"),
        plus.unwrap_or(exponent),
    ];
    parts.into_iter().all(is_plain) && parts[0].len() == 1 && (decimals.or(plus)).is_some()
}

fn is_foreign_address(name: &str) -> bool {
    match name.strip_prefix("0x").or(name.strip_prefix("0X")) {
        Some(hex) => hex.len() >= HEX_ADDRESS && hex.bytes().all(|c| c.is_ascii_hexdigit()),
        None => {
            name.len() > SHORT_NAME_CHARS
                && name.bytes().all(|c| c.is_ascii_alphanumeric())
                && !is_plain(name)
        }
    }
}

/// As `1-Mar` is of `3-1`, and `Mar-01` of `MAR1`.
fn is_date(name: &str) -> bool {
    let is_pair =
        |day: &str, month: &str| day.len() <= 2 && is_plain(day) && MONTHS.contains(&month);
    (name.split_once('-')).is_some_and(|(one, other)| is_pair(one, other) || is_pair(other, one))
}

/// As `ann;12` and `ann,12,rent` do.
fn holds_cells(name: &str) -> bool {
    name.split([',', ';', '|'])
        .skip(1)
        .any(|cell| is_plain(&cell.replace('.', "")))
        && as_number(name).is_none()
}

/// Exports write `?` for a letter that they lack, and a wrong encoding puts accented capitals
/// inside words of small letters, as in `MÃ¼ller` and `NovĂˇk`.
fn is_garbled(text: &str) -> bool {
    let is_odd = |word: &str| {
        let mut inside = word.chars().skip_while(|c| !c.is_alphabetic()).skip(1);
        word.contains(|c: char| c.is_ascii_lowercase())
            && inside.any(|c| !c.is_ascii() && c.is_uppercase())
    };
    text.contains('?')
        || text
            .split(|c: char| c == '’' || (c.is_ascii() && !c.is_alphabetic()))
            .any(is_odd)
}

fn mixes_alphabets(name: &str) -> bool {
    name.split(|c: char| !c.is_alphabetic()).any(|word| {
        word.contains(|c: char| c.is_ascii()) && word.contains(|c| matches!(c, 'Α'..='ӿ'))
    })
}
