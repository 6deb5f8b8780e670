//! The bounds on a request file. Within them, reading takes less than 1.5 GB.

pub(super) const MAX_FILE_BYTES: usize = 256 << 20;
/// As many as a spreadsheet has rows.
pub(super) const MAX_REQUESTS: usize = 1 << 20;
/// As many as a spreadsheet has.
pub(super) const MAX_COLUMNS: usize = 1 << 14;
/// A spreadsheet's cell has at most 32,767 characters.
pub(super) const MAX_CELL_BYTES: usize = 128 << 10;
pub(super) const MAX_ROW_BYTES: usize = 1 << 20;
/// What the requests and their names may take once they are read. An empty cell can stand for
/// many leaves, so the file's size does not bound that.
pub(super) const MAX_MEMORY_BYTES: usize = 768 << 20;
/// The most lines above the header, empty ones apart.
pub(super) const MAX_TITLE_LINES: usize = 100;
/// After so many, the rest of the file is not read.
pub(super) const MAX_PROBLEMS: usize = 1000;

/// Refuses a row that has too much in it. `cells` gives the length of each.
pub(super) fn check_row(cells: impl Iterator<Item = usize>) -> Result<(), String> {
    for (number, bytes) in (1..).zip(cells) {
        if number > MAX_COLUMNS {
            return Err(format!("a row holds at most {MAX_COLUMNS} cells"));
        } else if bytes > MAX_CELL_BYTES {
            return Err(format!(
                "a cell holds at most {MAX_CELL_BYTES} bytes, and cell {number} has more; a quote \
                 may not be closed"
            ));
        }
    }
    Ok(())
}

/// The cause for a row of more than [`MAX_ROW_BYTES`].
pub(super) fn long_row() -> String {
    format!("a row holds at most {MAX_ROW_BYTES} bytes; a quote may not be closed")
}
