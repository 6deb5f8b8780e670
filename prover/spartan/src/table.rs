//! Values of rows, while the first sumcheck binds its variables.

use std::array::from_fn;
use std::iter::zip;

use ark_ff::AdditiveGroup;
use sumac_primitives::Fr;

use crate::witness::{between, pairs, times};

/// `[a, b, c]` at each value of the variables that are being bound.
pub(crate) struct Table(pub(crate) Vec<[Fr; 3]>);

/// `Σ later·(a·b − c)` over the tables is quadratic in the lowest variable. These are its values at
/// 0 and 1, and its leading coefficient.
pub(crate) fn sums(tables: &[Table], later: &[Fr]) -> [Fr; 3] {
    let mut sums = [Fr::ZERO; 3];
    let pairs = tables.iter().flat_map(|table| zip(pairs(&table.0), later));
    for (([a0, b0, c0], [a1, b1, c1]), weight) in pairs {
        sums[0] += times(times(a0, b0) - c0, *weight);
        sums[1] += times(times(a1, b1) - c1, *weight);
        sums[2] += times(times(a1 - a0, b1 - b0), *weight);
    }
    sums
}

impl Table {
    /// Sets the lowest variable to `r`.
    pub(crate) fn bind(&mut self, r: Fr) {
        let entry = |(low, high): ([Fr; 3], [Fr; 3])| from_fn(|at| between(low[at], high[at], r));
        self.0 = pairs(&self.0).map(entry).collect();
    }
}
