//! Noticing the row of a total in a list whose method comes from `--set`. It needs no method of
//! its own there, and would pay the whole sum once more.

use sumac_primitives::Fr;

use super::row::Row;

/// Narrower leaves, such as flags, add up to one another by chance.
const AMOUNT_BITS: u32 = 32;

/// The sums of the rows so far, which all call one method.
#[derive(Default)]
pub(super) struct Totals {
    /// For each leaf that may be an amount, its position and its sum.
    sums: Vec<(usize, Fr)>,
    rows: usize,
    /// The last row, if it has the sum of two or more rows above it.
    pub(super) last: Option<usize>,
}

impl Totals {
    pub(super) fn add(&mut self, row: &Row) {
        if self.rows == 0 {
            let widths = row.method.args.iter().flat_map(|arg| arg.ty.widths());
            let amounts = widths.enumerate().filter(|(_, bits)| *bits >= AMOUNT_BITS);
            self.sums = amounts.map(|(at, _)| (at, Fr::default())).collect();
        }
        let mut is_sum = false;
        for (at, sum) in &mut self.sums {
            let leaf = row.arguments.leaves()[*at];
            is_sum |= leaf == *sum && leaf != Fr::default();
            *sum += leaf;
        }
        self.last = (is_sum && self.rows >= 2).then_some(row.number);
        self.rows += 1;
    }
}
