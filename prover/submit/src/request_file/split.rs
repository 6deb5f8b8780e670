//! Noticing a value that an unquoted comma has cut in two.
//!
//! `1,234` is then the cells `1` and `234`, and each later cell has moved to the right. A row is
//! ambiguous if it is also a request with the value joined and those cells moved back.

use sumac_client::internal::{Numeral, is_grouped, is_plain, sign};

use super::checker::Checker;
use super::columns::Column;
use super::records::Cell;

/// The decimals that money has, even if `--decimals` gives fewer.
const CENTS: usize = 2;
/// The most cells that one number is cut into: a `u128` in lakhs and crores, and its decimals.
const MAX_PIECES: usize = 20;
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
pub(super) struct Split {
    pub(super) first: usize,
    count: usize,
    pub(super) text: String,
}

impl CommaRow<'_, '_> {
    pub(super) fn split_number(&self, checker: &Checker<'_>) -> Option<Split> {
        let Self { cells, columns, .. } = *self;
        // A cut in any other number moves an amount too, but only a row's width can show that.
        let heads = (0..cells.len().min(self.fields.last()? + 1))
            .filter(|at| cells.len() > columns.len() || checker.is_integer(&columns[*at]));
        let numbers = heads.flat_map(|first| {
            let field = columns[first].field().unwrap_or_default();
            let places = checker.values.amounts.places(field).max(CENTS);
            let pieces = cells[first..].iter().take(MAX_PIECES);
            let pieces =
                pieces.take_while(|cell| !cell.is_quoted && cell.text.contains(char::is_numeric));
            let splits = (2..=pieces.count()).map(move |count| self.join(first, count, ","));
            splits.filter(move |split| is_one_number(&split.text, places))
        });
        self.first_possible(numbers, checker)
    }

    /// A name such as `Doe, Jane`, which shows by the space after its comma.
    pub(super) fn split_name(&self, checker: &Checker<'_>) -> Option<Split> {
        let is_cut = |at: &usize| match self.cells.get(*at..*at + 2) {
            Some([head, tail]) => {
                let has_quotes = head.is_quoted || tail.is_quoted;
                tail.is_indented && !(head.is_indented || has_quotes || tail.text.is_empty())
            }
            _ => false,
        };
        let heads = self.fields.iter().copied().filter(is_cut);
        let names = heads.filter(|at| checker.is_name(&self.columns[*at]));
        self.first_possible(names.map(|first| self.join(first, 2, ", ")), checker)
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
    ) -> Option<Split> {
        let found = splits
            .enumerate()
            .find(|(tried, Split { first, count, .. })| {
                let moved = self.fields.iter().filter_map(|&at| {
                    let cell = (self.cells).get(if at > *first { at + count - 1 } else { at })?;
                    Some((self.columns[at].field()?, cell.text)).filter(|_| !cell.text.is_empty())
                });
                *tried == MAX_TRIES || checker.could_be_request(moved.collect())
            });
        found.map(|(_, split)| split)
    }
}

/// Whether the commas of `text` set off thousands, or up to `places` decimals.
fn is_one_number(text: &str, places: usize) -> bool {
    let text = sign(without_currency(text))
        .1
        .trim_start_matches(['+', '\'']);
    let with_point = text.rsplit_once('.').filter(|(_, end)| is_plain(end));
    is_grouped(with_point.map_or(text, |(whole, _)| whole))
        || Numeral::parse(text, Some(',')).is_ok_and(|number| {
            number.point == Some(',') && (number.decimals.len() <= places || text.starts_with("0,"))
        })
}

/// `text` without the `€` or ` USD` at its end.
fn without_currency(text: &str) -> &str {
    let number = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    let unit = text[number.len()..].trim_start();
    match unit.chars().count() {
        ..=2 => number,
        3 | 4 if unit.bytes().all(|c| c.is_ascii_uppercase()) => number,
        _ => text,
    }
}
