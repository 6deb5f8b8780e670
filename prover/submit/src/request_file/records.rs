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
}

/// The `csv` crate's own reader grows without bound, and does not tell which cells had quotes.
pub(super) struct Records<'a> {
    reader: Reader,
    rest: &'a [u8],
    /// The line on which `rest` starts.
    line: usize,
    buffer: Vec<u8>,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, delimiter: char, line: usize) -> Self {
        Self {
            reader: ReaderBuilder::new().delimiter(delimiter as u8).build(),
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
        let (mut spans, mut start, mut end, mut is_quoted) = (Vec::new(), 0, 0, false);
        while spans.len() <= MAX_COLUMNS {
            let (result, read, written) =
                self.reader.read_field(self.rest, &mut self.buffer[end..]);
            is_quoted |= self.take(read).contains(&b'"');
            end += written;
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull => return Err(refuse(limits::long_row())),
                ReadFieldResult::End => return Ok(None),
                ReadFieldResult::Field { record_end } => {
                    spans.push((start..end, is_quoted));
                    (start, is_quoted) = (end, false);
                    if record_end {
                        break;
                    }
                }
            }
        }
        limits::check_row(spans.iter().map(|(span, _)| span.len())).map_err(refuse)?;
        let text =
            str::from_utf8(&self.buffer[..end]).map_err(|error| refuse(error.to_string()))?;
        let cells = spans.into_iter().map(|(span, is_quoted)| Cell {
            is_indented: text[span.clone()].starts_with(' '),
            text: unquoted(&text[span]),
            is_quoted,
        });
        Ok(Some((row, cells.collect())))
    }

    fn take(&mut self, bytes: usize) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        self.line += taken.iter().filter(|c| **c == b'\n').count();
        taken
    }
}

/// After `, "` the reader leaves a cell's quotes in it.
pub(super) fn unquoted(cell: &str) -> &str {
    let cell = trimmed(cell);
    cell.strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'))
        .map_or(cell, trimmed)
}
