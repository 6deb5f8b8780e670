//! Noticing a value that an unquoted comma has cut in two.
//!
//! `1,234` is then the cells `1` and `234`, and each later cell has moved to the right. A row is
//! ambiguous if it is also a request with the value joined and those cells moved back.

use sumac_client::internal::{Numeral, is_grouped, is_plain, sign};

use super::checker::Checker;
use super::columns::Column;
use super::records::Cell;
use crate::values::CENTS;

/// The decimals that a few currencies have.
const MILLS: usize = 3;
/// The most cells that one number is cut into: a `u128` in lakhs and crores, and its decimals.
const MAX_PIECES: usize = 20;
/// More than any number has, with its marks and its unit.
const MAX_PIECE_BYTES: usize = 128;
/// A row with more places that could be a split is taken for one.
const MAX_TRIES: usize = 64;

/// A row whose cells are set apart by commas.
pub(super) struct CommaRow<'r, 'a> {
    pub(super) cells: &'r [Cell<'r>],
    /// The header's columns, and the positions of those that make a request.
    pub(super) columns: &'r [Column<'a>],
    pub(super) fields: &'r [usize],
}

/// Cells that may be one value.
struct Split {
    first: usize,
    count: usize,
    text: String,
}

impl CommaRow<'_, '_> {
    /// An amount with thousands or decimals, bare or before a currency. A cut in any other number
    /// moves an amount too, and counts if the row is too wide.
    pub(super) fn split_amount(&self, checker: &Checker<'_>) -> Option<String> {
        // Who writes empty cells up to the header's end has counted them. Such a row is refused
        // only if the joined number is a valid amount too.
        let is_padded = self.cells.len() == self.columns.len()
            && self.cells.last().is_some_and(|cell| cell.text.is_empty());
        let least = if is_padded { 0 } else { CENTS };
        let amounts = self.numbers(checker).filter(|Split { first, text, .. }| {
            let column = &self.columns[*first];
            let places = (checker.values.amounts).places(column.field().unwrap_or_default());
            let (number, unit) = number_and_unit(text);
            (checker.is_integer(column) || self.cells.len() > self.columns.len())
                && is_currency(unit)
                && is_one_number(number, places.max(least))
        });
        self.first_possible(amounts, checker)
    }

    /// What is less likely: `1234,567` or `12,50 pounds`, thousands in another column, or a name
    /// such as `Doe, Jane`, which shows by the space after its comma.
    pub(super) fn split_value(&self, checker: &Checker<'_>) -> Option<String> {
        let numbers = self.numbers(checker).filter(|Split { first, text, .. }| {
            let (number, unit) = number_and_unit(text);
            let is_amount = checker.is_integer(&self.columns[*first]);
            unit.trim_end_matches('.').chars().all(char::is_alphabetic)
                && is_one_number(number, if is_amount { MILLS } else { 0 })
        });
        let names = self.cuts().filter(|first| {
            let [head, tail] = [self.cells[*first], self.cells[first + 1]];
            tail.is_indented && !head.is_indented && checker.is_name(&self.columns[*first])
        });
        let names = names.map(|first| self.join(first, 2, ", "));
        self.first_possible(numbers.chain(names), checker)
    }

    /// Each cell up to the last field that only a bare comma parts from more text.
    fn cuts(&self) -> impl Iterator<Item = usize> {
        let pairs = self.cells.windows(2).enumerate();
        let pairs = pairs.take(self.fields.last().map_or(0, |last| last + 1));
        let is_bare = |cell: &Cell<'_>| !(cell.is_quoted || cell.text.is_empty());
        pairs.filter_map(move |(at, pair)| pair.iter().all(is_bare).then_some(at))
    }

    /// The runs of cells that may be a number, unless joining them would change nothing, as with
    /// a fee of 0 after the last field.
    fn numbers(&self, checker: &Checker<'_>) -> impl Iterator<Item = Split> {
        self.cuts().flat_map(move |first| {
            // In any other column, the first cut is enough to notice.
            let most = if checker.is_integer(&self.columns[first]) {
                MAX_PIECES
            } else {
                2
            };
            let is_piece = |cell: &&Cell<'_>| {
                !cell.is_quoted
                    && cell.text.contains(char::is_numeric)
                    && cell.text.len() <= MAX_PIECE_BYTES
            };
            let pieces = self.cells[first..].iter().take(most).take_while(is_piece);
            let is_harmless = self.fields.last() == Some(&first)
                && !self.cells[first].text.contains('.')
                && matches!(self.cells[first + 1].text, "0" | "00" | "0.00");
            let counts = 2 + usize::from(is_harmless)..=pieces.count();
            counts.map(move |count| self.join(first, count, ","))
        })
    }

    fn join(&self, first: usize, count: usize, comma: &str) -> Split {
        let pieces = self.cells[first..][..count].iter().map(|cell| cell.text);
        let text = pieces.collect::<Vec<_>>().join(comma);
        Split { first, count, text }
    }

    /// The first of `splits` that leaves a request when it is undone.
    fn first_possible(
        &self,
        splits: impl Iterator<Item = Split>,
        checker: &Checker<'_>,
    ) -> Option<String> {
        let found = splits
            .enumerate()
            .find(|(tried, Split { first, count, .. })| {
                let moved = self.fields.iter().map_while(|&at| {
                    let cell = (self.cells).get(if at > *first { at + count - 1 } else { at })?;
                    Some((self.columns[at].field()?, cell.text))
                });
                let filled = moved.filter(|(_, text)| !text.is_empty());
                *tried == MAX_TRIES || checker.could_be_request(filled.collect())
            });
        found.map(|(_, split)| split.text)
    }
}

/// Whether the commas of `text` set off thousands, or up to `places` decimals.
fn is_one_number(text: &str, places: usize) -> bool {
    let text = sign(text).1.trim_start_matches(['+', '\'', '(']);
    let with_point = text.rsplit_once('.').filter(|(_, end)| is_plain(end));
    is_grouped(with_point.map_or(text, |(whole, _)| whole))
        || Numeral::parse(text, Some(',')).is_ok_and(|number| {
            let is_small = places > 0 && text.starts_with("0,");
            number.point == Some(',') && (number.decimals.len() <= places || is_small)
        })
}

/// `text` up to its last digit, and the rest.
fn number_and_unit(text: &str) -> (&str, &str) {
    let number = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    (number, text[number.len()..].trim_start())
}

/// Whether `unit` is none, a sign such as `€` or `-`, or a code such as `USD`.
fn is_currency(unit: &str) -> bool {
    match unit.chars().count() {
        0 | 1 => !unit.starts_with(|c: char| c.is_alphabetic() || c == '%'),
        3 | 4 => unit.bytes().all(|c| c.is_ascii_uppercase()),
        _ => false,
    }
}
