//! The rows of CSV, each of bounded size.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use sumac_client::internal::trimmed;

use super::limits::{self, MAX_COLUMNS, MAX_ROW_BYTES};

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    /// Without the blanks and quotes around it.
    pub(super) text: &'a str,
    pub(super) is_quoted: bool,
    /// Whether a space stood before it.
    pub(super) is_indented: bool,
    /// Whether it goes on for lines, and no quote ends it.
    pub(super) is_open: bool,
}

/// The `csv` crate's own reader grows without bound, and does not tell which cells had quotes.
pub(super) struct Records<'a> {
    reader: Reader,
    delimiter: u8,
    rest: &'a [u8],
    /// The line on which `rest` starts.
    line: usize,
    buffer: Vec<u8>,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, delimiter: char, line: usize) -> Self {
        Self {
            reader: ReaderBuilder::new().delimiter(delimiter as u8).build(),
            delimiter: delimiter as u8,
            rest: text.as_bytes(),
            line,
            buffer: vec![0; text.len().min(MAX_ROW_BYTES) + 1],
        }
    }

    /// The next row's cells, with the line on which it starts.
    pub(super) fn next(&mut self) -> Result<Option<(usize, Vec<Cell<'_>>)>, String> {
        self.take(self.rest.iter().take_while(|c| **c == b'\n').count());
        let row = self.line;
        let refuse = |cause| format!("row {row}: {cause}");
        let (mut spans, mut start, mut end, mut cell) = (Vec::new(), 0, 0, self.rest);
        while spans.len() <= MAX_COLUMNS {
            let (result, read, written) =
                self.reader.read_field(self.rest, &mut self.buffer[end..]);
            self.take(read);
            end += written;
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull => return Err(refuse(limits::long_row())),
                ReadFieldResult::End => return Ok(None),
                ReadFieldResult::Field { record_end } => {
                    spans.push((start..end, &cell[..cell.len() - self.rest.len()]));
                    (start, cell) = (end, self.rest);
                    if record_end {
                        break;
                    }
                }
            }
        }
        limits::check_row(spans.iter().map(|(span, _)| span.len())).map_err(refuse)?;
        let text =
            str::from_utf8(&self.buffer[..end]).map_err(|error| refuse(error.to_string()))?;
        let cells = spans.into_iter().map(|(span, written)| {
            let is_quoted = written.contains(&b'"');
            let mut ending = written
                .iter()
                .rev()
                .skip_while(|c| **c == self.delimiter || c.is_ascii_whitespace());
            let text = &text[span];
            Cell {
                text: unquoted(text),
                is_quoted,
                is_indented: text.starts_with(' '),
                is_open: is_quoted && ending.next() != Some(&b'"') && text.trim().contains('\n'),
            }
        });
        Ok(Some((row, cells.collect())))
    }

    fn take(&mut self, bytes: usize) {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        self.line += taken.iter().filter(|c| **c == b'\n').count();
    }
}

/// After `, "` the reader leaves a cell's quotes in it.
pub(super) fn unquoted(cell: &str) -> &str {
    let cell = trimmed(cell);
    cell.strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'))
        .map_or(cell, trimmed)
}
