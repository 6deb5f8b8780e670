//! The values of one row, while the first sumcheck binds its variables.

use std::array::from_fn;
use std::iter::zip;

use ark_ff::AdditiveGroup;
use rayon::prelude::*;
use sumac_primitives::Fr;

use crate::verifier::algebra::eq_table;
use crate::witness::{between, pairs, times};

/// `[a, b, c]` at each value of the variables that are being bound, and their weight in the sum.
pub(crate) struct Table {
    pub(crate) weight: Fr,
    pub(crate) entries: Vec<[Fr; 3]>,
}

/// `Σ eq(later, ·)·(a·b − c)` over the tables is quadratic in the lowest variable. These are its
/// values at 0 and 1, and its leading coefficient.
pub(crate) fn sums(tables: &[Table], later: &[Fr]) -> [Fr; 3] {
    let later = eq_table(later);
    let sums = tables.par_iter().map(|table| table.sums(&later));
    sums.reduce(Default::default, add)
}

pub(crate) fn add(x: [Fr; 3], y: [Fr; 3]) -> [Fr; 3] {
    from_fn(|at| x[at] + y[at])
}

/// Sets the lowest variable of each table to `r`.
pub(crate) fn bind(tables: &mut [Table], r: Fr) {
    tables.par_iter_mut().for_each(|table| table.bind(r));
}

impl Table {
    fn sums(&self, later: &[Fr]) -> [Fr; 3] {
        let mut sums = [Fr::ZERO; 3];
        for (([a0, b0, c0], [a1, b1, c1]), weight) in zip(pairs(&self.entries), later) {
            sums[0] += times(times(a0, b0) - c0, *weight);
            sums[1] += times(times(a1, b1) - c1, *weight);
            sums[2] += times(times(a1 - a0, b1 - b0), *weight);
        }
        sums.map(|sum| sum * self.weight)
    }

    fn bind(&mut self, r: Fr) {
        let entry = |(low, high): ([Fr; 3], [Fr; 3])| {
            let at = |form: usize| between(low[form], high[form], r);
            // The row of a bit has one value three times.
            match [low, high].iter().all(|[a, b, c]| a == b && a == c) {
                true => [at(0); 3],
                false => from_fn(at),
            }
        };
        self.entries = pairs(&self.entries).map(entry).collect();
    }
}
