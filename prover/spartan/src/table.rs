//! The values of one row, while the first sumcheck binds its variables.

use std::array::from_fn;
use std::iter::zip;

use rayon::prelude::*;
use sumac_msm::{Arithmetic, Cpu, FR, Limbs, to_ark, with_arithmetic};
use sumac_primitives::Fr;

use crate::verifier::algebra::eq_table;

const ZERO: Limbs = [0; 4];

/// A row's values at each value of the variables that are being bound, and its weight in the sum.
pub(crate) struct Table {
    weight: Fr,
    entries: Entries,
}

enum Entries {
    /// `a`, `b` and `c`.
    Each(Vec<[Limbs; 3]>),
    /// The one value that is all three, in the row of a bit.
    Same(Vec<[Limbs; 1]>),
}

/// `Σ eq(later, ·)·(a·b − c)` over the tables is quadratic in the lowest variable. These are its
/// values at 0 and 1, and its leading coefficient.
pub(crate) fn sums(tables: &[Table], later: &[Fr]) -> [Fr; 3] {
    let later = eq_table(later);
    let of = |table: &Table| {
        let sums = with_arithmetic!(Cpu::detect(), |arith| match &table.entries {
            Entries::Each(entries) => row_sums(entries, &later, arith),
            Entries::Same(entries) => row_sums(entries, &later, arith),
        });
        sums.map(|sum| to_ark(sum) * table.weight)
    };
    tables.par_iter().map(of).reduce(Default::default, add)
}

pub(crate) fn add(x: [Fr; 3], y: [Fr; 3]) -> [Fr; 3] {
    from_fn(|at| x[at] + y[at])
}

/// Sets the lowest variable of each table to `r`.
pub(crate) fn bind(tables: &mut [Table], r: Fr) {
    tables.par_iter_mut().for_each(|table| {
        with_arithmetic!(Cpu::detect(), |arith| match &mut table.entries {
            Entries::Each(entries) => bind_row(entries, r, arith),
            Entries::Same(entries) => bind_row(entries, r, arith),
        })
    });
}

impl Table {
    /// Takes `[a, b, c]` for each entry.
    pub(crate) fn new(weight: Fr, entries: impl Iterator<Item = [Fr; 3]>) -> Self {
        let entries = entries.map(|entry| entry.map(|value| value.0.0));
        let entries = Entries::Each(entries.collect());
        Self { weight, entries }
    }

    /// That of a row `z·z = z`.
    pub(crate) fn of_bit(weight: Fr, entries: impl Iterator<Item = Fr>) -> Self {
        let entries = Entries::Same(entries.map(|value| [value.0.0]).collect());
        Self { weight, entries }
    }

    /// The one `[a, b, c]` that is left when every variable is bound.
    pub(crate) fn last(&self) -> [Fr; 3] {
        let entry = match &self.entries {
            Entries::Each(entries) => entries.first().map(forms),
            Entries::Same(entries) => entries.first().map(forms),
        };
        entry.unwrap_or_default().map(to_ark)
    }
}

#[inline(always)]
fn forms<const N: usize>(entry: &[Limbs; N]) -> [Limbs; 3] {
    from_fn(|form| entry[form % N])
}

fn row_sums<const N: usize>(
    entries: &[[Limbs; N]],
    later: &[Fr],
    arith: impl Arithmetic,
) -> [Limbs; 3] {
    let mut sums = [ZERO; 3];
    for (pair, weight) in zip(entries.chunks(2), later) {
        let ([a0, b0, c0], [a1, b1, c1]) = (forms(&pair[0]), pair.get(1).map_or([ZERO; 3], forms));
        let (a_slope, b_slope) = (arith.sub(FR, &a1, &a0), arith.sub(FR, &b1, &b0));
        let terms = [
            arith.sub(FR, &arith.mul(FR, &a0, &b0), &c0),
            arith.sub(FR, &arith.mul(FR, &a1, &b1), &c1),
            arith.mul(FR, &a_slope, &b_slope),
        ];
        for (sum, term) in zip(&mut sums, terms) {
            *sum = arith.add(FR, sum, &arith.mul(FR, &term, &weight.0.0));
        }
    }
    sums
}

fn bind_row<const N: usize>(entries: &mut Vec<[Limbs; N]>, r: Fr, arith: impl Arithmetic) {
    let half = entries.len().div_ceil(2);
    entries.resize(2 * half, [ZERO; N]);
    for at in 0..half {
        let (low, high) = (entries[2 * at], entries[2 * at + 1]);
        for form in 0..N {
            let slope = arith.sub(FR, &high[form], &low[form]);
            entries[at][form] = arith.add(FR, &low[form], &arith.mul(FR, &slope, &r.0.0));
        }
    }
    entries.truncate(half);
}
