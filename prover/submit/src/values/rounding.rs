//! Noticing that a spreadsheet has turned the last digits of long numbers into zeros.
//!
//! One such number looks like any other. A file of them does not: its long numbers all stop at the
//! fifteenth digit, and some of them only there.

use sumac_client::internal::FLOAT_DIGITS;

pub(super) const CAUSE: &str = "every long number here has only zeros past its 15th digit, as \
    when a spreadsheet has saved it; go back to the original file, or pass --not-rounded";

/// The zeros past the fifteenth digit, over all numbers that use about fifteen, at which chance
/// is no longer a likely cause.
const TELLING_ZEROS: usize = 4;

/// `T` says where a number stands.
pub(super) struct Rounding<T> {
    /// The first number that looks rounded.
    first: Option<T>,
    zeros: usize,
    /// Whether some number has more digits than a spreadsheet would have left it.
    disproved: bool,
}

impl<T> Rounding<T> {
    pub(super) fn new() -> Self {
        Self {
            first: None,
            zeros: 0,
            disproved: false,
        }
    }

    /// Takes a number's digits, without leading zeros.
    pub(super) fn see(&mut self, digits: &str, place: impl FnOnce() -> T) {
        let significant = digits.trim_end_matches('0').len();
        if significant > FLOAT_DIGITS {
            self.disproved = true;
        } else if significant >= FLOAT_DIGITS - 1 && digits.len() > FLOAT_DIGITS {
            self.zeros += digits.len() - FLOAT_DIGITS;
            self.first.get_or_insert_with(place);
        }
    }

    /// The first of the numbers, if they look rounded.
    pub(super) fn verdict(self) -> Option<T> {
        (self.first).filter(|_| self.zeros >= TELLING_ZEROS && !self.disproved)
    }
}
