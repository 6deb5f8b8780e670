//! Noticing that a spreadsheet has turned the last digits of long numbers into zeros.
//!
//! One such number looks like any other. A file of them does not: its long numbers all stop at the
//! fifteenth digit, and some of them only there.

use sumac_client::internal::{FLOAT_DIGITS, digits, sign};

/// The zeros past the fifteenth digit, over all numbers that use about fifteen, at which chance
/// is no longer a likely cause.
const TELLING_ZEROS: usize = 4;

#[derive(Default)]
pub(super) struct Rounding {
    /// The row, column and digits of the first number that looks rounded.
    first: Option<(usize, String, String)>,
    zeros: usize,
    /// Whether some number has more digits than a spreadsheet would have left it.
    disproved: bool,
}

impl Rounding {
    pub(super) fn see(&mut self, row: usize, column: &str, text: &str) {
        let Ok(digits) = digits(sign(text).1) else {
            return;
        };
        let significant = digits.trim_end_matches('0').len();
        if significant > FLOAT_DIGITS {
            self.disproved = true;
        } else if significant >= FLOAT_DIGITS - 1 && digits.len() > FLOAT_DIGITS {
            self.zeros += digits.len() - FLOAT_DIGITS;
            self.first
                .get_or_insert_with(|| (row, column.to_owned(), digits));
        }
    }

    /// The row, the column and the cause, if the file's numbers look rounded.
    pub(super) fn verdict(self) -> Option<(usize, String, String)> {
        let (row, column, digits) = self.first?;
        let cause = format!(
            "`{digits}` seems to have lost digits: every long number here has only zeros past its \
             {FLOAT_DIGITS}th, as when a spreadsheet has saved it; go back to the original file, \
             or pass --not-rounded"
        );
        (self.zeros >= TELLING_ZEROS && !self.disproved).then_some((row, column, cause))
    }
}
