//! Request files in CSV.

use csv::{ReaderBuilder, StringRecord};
use sumac_client::internal::{loosely, quoted, sign, trimmed};

use super::{CALLER, Checker, METHOD};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
/// The most lines above the header, empty ones apart.
const MAX_TITLE_LINES: usize = 100;

/// Hands each row of the table to `checker`. It fails if there is no table.
pub(super) fn read(text: &str, checker: &mut Checker<'_>) -> Result<(), String> {
    let header = Header::find(text)?;
    for (row, line) in (1..).zip(text[..header.offset].lines()) {
        // Sorting a sheet can move its header down, and the rows above it must not vanish.
        if header.could_be_request(line, checker) {
            checker.refuse_row(row, "this looks like a request, but is above the header");
        }
    }
    let table = &text[header.offset..];
    let mut rows = Rows {
        table,
        offset: 0,
        row: header.row,
    };
    for record in reader(table, header.delimiter).into_records() {
        let record = record.map_err(|error| error.to_string())?;
        let row = rows.at(record
            .position()
            .map_or(0, |position| position.byte() as usize));
        header.read_row(row, &record, checker);
    }
    Ok(())
}

fn reader(text: &str, delimiter: char) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(delimiter as u8)
        .has_headers(false)
        .flexible(true);
    builder.from_reader(text.as_bytes())
}

/// Numbers rows as an editor numbers lines. The reader's own count is off after empty lines.
struct Rows<'a> {
    table: &'a str,
    offset: usize,
    row: usize,
}

impl Rows<'_> {
    /// The row of the first record at or after `offset`.
    fn at(&mut self, offset: usize) -> usize {
        let bytes = self.table.as_bytes();
        let start = offset
            + bytes
                .iter()
                .skip(offset)
                .take_while(|c| **c == b'\n')
                .count();
        let passed = bytes.get(self.offset..start).unwrap_or_default();
        self.row += passed.iter().filter(|c| **c == b'\n').count();
        self.offset = start;
        self.row
    }
}

struct Header {
    row: usize,
    offset: usize,
    delimiter: char,
    columns: Vec<String>,
    method: usize,
}

impl Header {
    /// The first line that names the columns `caller` and `method`. It also gives the delimiter.
    fn find(text: &str) -> Result<Self, String> {
        let mut end = 0;
        let lines = (1..).zip(text.split_inclusive('\n')).map(|(row, line)| {
            end += line.len();
            (row, end - line.len(), line)
        });
        lines
            .filter(|(.., line)| line.contains(char::is_alphanumeric))
            .take(MAX_TITLE_LINES + 1)
            .find_map(|(row, offset, line)| {
                DELIMITERS
                    .into_iter()
                    .find_map(|delimiter| Self::parse(row, offset, line, delimiter))
            })
            .ok_or_else(|| {
                "no header names the columns `caller` and `method`; a request file is CSV with \
                 those and a column for each argument, or JSON Lines with the same names"
                    .to_owned()
            })
    }

    fn parse(row: usize, offset: usize, line: &str, delimiter: char) -> Option<Self> {
        let record = reader(line, delimiter).into_records().next()?.ok()?;
        let columns: Vec<_> = record
            .iter()
            .map(|cell| unquoted(cell).to_owned())
            .collect();
        let position = |name| columns.iter().position(|column| loosely(column) == name);
        let method = position(CALLER).and(position(METHOD))?;
        Some(Self {
            row,
            offset,
            delimiter,
            columns,
            method,
        })
    }

    fn could_be_request(&self, line: &str, checker: &Checker<'_>) -> bool {
        let method = line.split(self.delimiter).nth(self.method);
        line.contains(self.delimiter)
            && method.is_some_and(|name| checker.is_method(unquoted(name)))
    }

    fn read_row(&self, row: usize, record: &StringRecord, checker: &mut Checker<'_>) {
        let cells: Vec<&str> = record.iter().map(unquoted).collect();
        let column = |at: usize| self.columns.get(at).map_or("", String::as_str);
        // The header itself, or its copy where two files were joined.
        if cells
            .get(self.method)
            .is_some_and(|cell| loosely(cell) == METHOD)
            && cells
                .iter()
                .enumerate()
                .all(|(at, cell)| loosely(cell) == loosely(column(at)))
        {
            return;
        }
        let mut inner_lines = record.iter().flat_map(|cell| cell.lines().skip(1));
        if inner_lines.any(|line| self.could_be_request(line, checker)) {
            return checker.refuse_row(row, "a quote is not closed, and swallows the rows below");
        }
        let mut filled = cells
            .iter()
            .enumerate()
            .filter(|(_, cell)| !cell.is_empty());
        if let Some((at, cell)) = filled.find(|(at, _)| column(*at).is_empty()) {
            let (cell, delimiter) = (quoted(cell), quoted(&self.delimiter.to_string()));
            let cause = format!(
                "{cell} is in column {}, which has no name; a value with {delimiter} in it needs \
                 quotes",
                at + 1
            );
            return checker.refuse_row(row, &cause);
        }
        if let Some(at) = self.spill(&cells, checker) {
            let cause = format!(
                "`{},{}` may be one number that has spilled into the column {}; write it without \
                 the comma, or give the row exactly the header's cells and name that column in \
                 --ignore if it is no argument",
                cells[at - 1],
                cells[at],
                quoted(column(at)),
            );
            return checker.refuse_row(row, &cause);
        }
        checker.row(row, self.columns.iter().map(String::as_str).zip(cells));
    }

    /// The cell that may be the end of an unquoted `1,234`, in a column that nothing else checks.
    fn spill(&self, cells: &[&str], checker: &Checker<'_>) -> Option<usize> {
        let is_number =
            |cell: &str| !cell.is_empty() && cell.bytes().all(|c| c.is_ascii_digit() || c == b'.');
        (1..cells.len().min(self.columns.len())).find(|&at| {
            let column = &self.columns[at];
            let is_doubtful = || match checker.is_ignored(column) || checker.is_lenient(column) {
                true => cells.len() != self.columns.len(),
                false => checker.is_note(column),
            };
            self.delimiter == ','
                && is_number(sign(cells[at - 1]).1)
                && is_number(cells[at])
                && is_doubtful()
        })
    }
}

/// After `, "` the reader leaves a cell's quotes in it.
fn unquoted(cell: &str) -> &str {
    let cell = trimmed(cell);
    cell.strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'))
        .map_or(cell, trimmed)
}
