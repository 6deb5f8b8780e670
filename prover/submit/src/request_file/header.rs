//! Finding a table in a file: its delimiter, and the line that names its columns.

use std::cmp::Reverse;

use sumac_client::internal::loosely;

use super::columns::{CALLER, Column, Columns, METHOD};
use super::limits::MAX_TITLE_LINES;
use super::records::{Cell, Records};
use crate::values::is_number;

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

pub(super) struct Header<'a> {
    /// The line and the byte at which the table starts.
    pub(super) row: usize,
    pub(super) offset: usize,
    pub(super) delimiter: char,
    pub(super) columns: Vec<Column<'a>>,
    /// The columns' names, as [`loosely`] gives them. A table without a header has none.
    names: Vec<String>,
}

/// The lines that may be a header, each with its number and its offset.
pub(super) fn first_lines(text: &str) -> impl Iterator<Item = (usize, usize, &str)> {
    let mut end = 0;
    let lines = (1..)
        .zip(text.split_inclusive('\n'))
        .map(move |(row, line)| {
            end += line.len();
            (row, end - line.len(), line)
        });
    lines
        .filter(|(.., line)| line.contains(char::is_alphanumeric))
        .take(MAX_TITLE_LINES + 1)
}

impl<'a> Header<'a> {
    /// The first of the lines that name the most fields, `caller` and `method` among them unless
    /// `--set` gives those. With none, columns that are renamed by number make a table too.
    pub(super) fn find(text: &str, columns: &Columns<'a>) -> Result<Self, String> {
        let (mut best, mut past_a_limit) = (None::<Self>, None);
        for (row, offset, _) in first_lines(text) {
            let mut readings = Vec::new();
            for delimiter in DELIMITERS {
                // A name may be wrapped, so the header may go on past this line.
                match Records::new(&text[offset..], delimiter, row).next() {
                    Ok(record) => {
                        let cells = record.unwrap_or_default().1;
                        let by_number = columns.has_numbers();
                        // A payee may be called `amount`.
                        let is_no_name =
                            |cell: &Cell<'_>| cell.is_open || (by_number && is_number(cell.text));
                        if !cells.iter().any(is_no_name) {
                            readings.push(Self::named((row, offset), delimiter, &cells, columns));
                        }
                        readings
                            .extend(by_number.then(|| Self::bare(delimiter, cells.len(), columns)));
                    }
                    Err(limit) => _ = past_a_limit.get_or_insert(limit),
                }
            }
            // Without names, the delimiter is the one that gives the most of the flags' columns,
            // and a comma is the last choice: `ann;12,50` has two cells by either mark.
            readings.sort_by_key(|it| {
                let width = it.columns.len();
                (it.names.is_empty()).then_some((Reverse(width), it.delimiter == ',' && width > 1))
            });
            for reading in readings {
                if reading.rank(columns) > best.as_ref().map_or(0, |best| best.rank(columns)) {
                    best = Some(reading);
                }
            }
        }
        best.ok_or_else(|| past_a_limit.unwrap_or_else(|| no_header(columns)))
    }

    fn named(
        (row, offset): (usize, usize),
        delimiter: char,
        cells: &[Cell<'_>],
        columns: &Columns<'a>,
    ) -> Self {
        let each = (1..).zip(cells).map(|(number, cell)| match cell.text {
            "" => columns.numbered(number, true),
            name => columns.named(name),
        });
        Self {
            row,
            offset,
            delimiter,
            columns: each.collect(),
            names: cells.iter().map(|cell| loosely(cell.text)).collect(),
        }
    }

    /// A table with no header. It is as wide as the flags say.
    fn bare(delimiter: char, cells: usize, columns: &Columns<'a>) -> Self {
        let each = (1..=cells).map(|number| columns.numbered(number, false));
        let mut columns: Vec<_> = each.collect();
        let is_given = |column: &Column<'_>| column.field().is_some() || column.is_skipped();
        columns.truncate(columns.iter().rposition(is_given).map_or(0, |at| at + 1));
        Self {
            row: 1,
            offset: 0,
            delimiter,
            columns,
            names: Vec::new(),
        }
    }

    /// How many fields it has, or 0 if they cannot make a request.
    fn rank(&self, columns: &Columns<'_>) -> usize {
        let fields = || self.columns.iter().filter_map(Column::field);
        let has = |field| columns.is_set(field) || fields().any(|own| own == field);
        fields().count() * usize::from(has(CALLER) && has(METHOD))
    }

    /// Whether `cells` are the header itself, or its copy where two files were joined.
    pub(super) fn is(&self, cells: &[Cell<'_>]) -> bool {
        let name = |at: usize| self.names.get(at).map_or("", String::as_str);
        let mut each = cells.iter().enumerate();
        let named = |at: usize| self.columns[at].field().is_some();
        !self.names.is_empty()
            && each.all(|(at, cell)| loosely(cell.text) == name(at))
            && (0..cells.len().min(self.columns.len())).any(named)
    }
}

fn no_header(columns: &Columns<'_>) -> String {
    let lacking = match (columns.is_set(CALLER), columns.is_set(METHOD)) {
        (false, false) => "the columns `caller` and `method`",
        (true, false) => "the column `method`",
        (false, true) => "the column `caller`",
        (true, true) => "an argument",
    };
    format!(
        "no header names {lacking}; a request file is CSV with a column for the caller, the method \
         and each argument, or JSON Lines with the same names. --set COLUMN=VALUE gives a column \
         that it lacks, and --rename FROM=TO one that has another name, or only a number"
    )
}
