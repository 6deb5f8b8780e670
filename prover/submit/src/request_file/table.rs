//! Request files in CSV.

use sumac_client::internal::quoted;

use super::checker::Checker;
use super::columns::{Column, METHOD};
use super::header::{Header, first_lines};
use super::records::{Cell, Records, unquoted};
use super::split::CommaRow;
use crate::warnings::Example;

/// Hands each row of the table to `checker`. It fails if the file is past a limit.
pub(super) fn read<'a>(
    text: &str,
    header: Header<'a>,
    checker: &mut Checker<'a>,
) -> Result<(), String> {
    (header.columns.iter()).for_each(|column| checker.columns.meet(column));
    checker.columns.check_renames()?;
    let Header {
        row,
        offset,
        delimiter,
        ..
    } = header;
    let mut table = Table::new(header);
    // Sorting a sheet can move its header down, and the rows above it must not vanish.
    for (row, _, line) in first_lines(&text[..offset]) {
        if let Ok(Some((_, cells))) = Records::new(line, delimiter, row).next()
            && (table.could_be_request(cells.iter().map(|cell| cell.text), checker)
                || table.line_could_be_request(line, checker))
        {
            let cause = "this looks like a request, but is above the header and is not sent; \
                         move or delete it";
            table.doubt(row, cause, checker);
        }
    }
    let mut records = Records::new(&text[offset..], delimiter, row);
    while !checker.problems.are_too_many()
        && let Some((row, cells)) = records.next()?
    {
        table.read_row(row, &cells, checker)?;
    }
    Ok(())
}

struct Table<'a> {
    /// Its columns go on past the header's, as far as rows do.
    header: Header<'a>,
    /// How many columns the header has.
    width: usize,
    /// The positions of the columns that make a request.
    fields: Vec<usize>,
    method: Option<usize>,
}

impl<'a> Table<'a> {
    fn new(header: Header<'a>) -> Self {
        let fields = || header.columns.iter().map(Column::field);
        Self {
            width: header.columns.len(),
            fields: (0..)
                .zip(fields())
                .filter_map(|(at, field)| field.map(|_| at))
                .collect(),
            method: fields().position(|field| field == Some(METHOD)),
            header,
        }
    }

    /// Reports text that [could be a request](Self::could_be_request). Without a method in it, it
    /// is as likely a bank's opening balance or a line of a note, and gets only a warning.
    fn doubt(&self, row: usize, cause: &str, checker: &mut Checker<'_>) {
        match self.method {
            Some(_) => checker.problems.in_row(row, cause),
            None => checker.values.warnings.add_row(row, cause),
        }
    }

    /// As [`Self::could_be_request`], for a line whose quotes may be astray.
    fn line_could_be_request(&self, line: &str, checker: &Checker<'_>) -> bool {
        let delimiter = self.header.delimiter;
        line.contains(delimiter)
            && self.could_be_request(line.split(delimiter).map(unquoted), checker)
    }

    /// Whether `cells` name a method or, where `--set` does that, have the shape of a request.
    fn could_be_request<'c>(
        &self,
        mut cells: impl Iterator<Item = &'c str>,
        checker: &Checker<'_>,
    ) -> bool {
        if let Some(at) = self.method {
            return cells.nth(at).is_some_and(|name| checker.is_method(name))
                && (at > 0 || cells.next().is_some());
        }
        let filled = self
            .header
            .columns
            .iter()
            .zip(cells)
            .filter(|(_, text)| !text.is_empty());
        let fields: Vec<_> = filled
            .filter_map(|(column, text)| Some((column.field()?, text)))
            .collect();
        !fields.is_empty() && checker.could_be_request(fields)
    }

    fn read_row(
        &mut self,
        row: usize,
        cells: &[Cell<'_>],
        checker: &mut Checker<'a>,
    ) -> Result<(), String> {
        const UNCLOSED: &str = "a quote is not closed, and swallows the rows below; close it";
        if cells.iter().any(|cell| cell.is_open) {
            checker.problems.in_row(row, UNCLOSED);
            return Ok(());
        }
        let mut inner_lines = cells.iter().flat_map(|cell| cell.text.lines().skip(1));
        if inner_lines.any(|line| self.line_could_be_request(line, checker)) {
            let cause = "a line inside quotes looks like a request, and is not sent; a quote may \
                         be closed too late";
            self.doubt(row, cause, checker);
        }
        if self.header.is(cells) {
            return Ok(());
        }
        let filled = cells.iter().rposition(|cell| !cell.text.is_empty());
        let columns = &mut self.header.columns;
        for number in columns.len() + 1..=filled.map_or(0, |at| at + 1) {
            columns.push(checker.columns.numbered(number, false));
        }
        match self.fault(row, cells, checker) {
            Some(cause) => checker.problems.in_row(row, &cause),
            None => checker.row(
                row,
                (self.header.columns.iter()).zip(cells.iter().map(|cell| cell.text)),
            )?,
        }
        Ok(())
    }

    /// Why the cells may not be the ones that their writer meant.
    fn fault(&self, row: usize, cells: &[Cell<'_>], checker: &mut Checker<'a>) -> Option<String> {
        let Header {
            delimiter, columns, ..
        } = &self.header;
        if *delimiter == ','
            && !checker.options.not_split
            && let Some(cause) = self.split(row, cells, checker)
        {
            return Some(cause);
        }
        let mut beyond = columns.iter().zip(cells).skip(self.width);
        let (column, cell) =
            beyond.find(|(column, cell)| !(column.is_skipped() || cell.text.is_empty()))?;
        Some(format!(
            "{} is in column {number}, which has no name; a value with {} in it needs quotes, and \
             a further column needs --ignore {number}",
            quoted(cell.text),
            quoted(&delimiter.to_string()),
            number = column.label,
        ))
    }

    /// Refuses an amount that a comma may have split, and warns of a less likely split.
    fn split(&self, row: usize, cells: &[Cell<'_>], checker: &mut Checker<'a>) -> Option<String> {
        const CAUSE: &str = "may be one value that its comma has split; put it in \
                             quotes, or pass --not-split if these are separate cells";
        let (columns, fields) = (&self.header.columns[..self.width], &self.fields[..]);
        let cut = CommaRow {
            cells,
            columns,
            fields,
        };
        if let Some(amount) = cut.split_amount(checker) {
            return Some(format!("{} {CAUSE}", quoted(&amount)));
        }
        let example = Example::new(Some(row), &cut.split_value(checker)?);
        (checker.values.warnings).add(example, &format!("this {CAUSE}"));
        None
    }
}
