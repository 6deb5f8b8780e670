//! The rows `z·z = z`, which are most of a circuit's, in the first rounds of the first sumcheck.
//!
//! Those rounds bind the instances within each group of eight. A row's values on a group are one of
//! 256 patterns, so they run on a table for each pattern, whose weight is that of all its occurrences.

use std::iter::zip;

use ark_ff::{AdditiveGroup, Field};
use rayon::prelude::*;
use sumac_primitives::Fr;
use sumac_primitives::spartan::Form;

use crate::table::Table;
use crate::verifier::algebra::eq_table;
use crate::witness::{Vectors, as_bit, value_at};

/// The rounds that run on patterns.
pub(crate) const ROUNDS: usize = 3;
const GROUP: usize = 1 << ROUNDS;
const PATTERNS: usize = 1 << GROUP;

/// A row's weight in the sum, and its pattern on each group.
pub(crate) struct BitRow {
    weight: Fr,
    patterns: Vec<u8>,
}

impl BitRow {
    /// There is none unless the row is `z·z = z`, and holds on all of at least a group of instances.
    pub(crate) fn new([a, b, c]: &[Form; 3], weight: Fr, instances: &[Vectors]) -> Option<Self> {
        let &(place, _) = a.first()?;
        let bit = [(place, Fr::ONE)];
        if [a, b, c] != [&bit; 3] || instances.len() < GROUP {
            return None;
        }
        let pattern = |group: &[Vectors]| {
            let mut bits = group.iter().rev().map(|z| as_bit(value_at(z, place)));
            bits.try_fold(0, |pattern, bit| Some(pattern << 1 | u8::from(bit?)))
        };
        let patterns = instances.chunks(GROUP).map(pattern);
        Some(Self {
            weight,
            patterns: patterns.collect::<Option<_>>()?,
        })
    }

    /// Its table for the later rounds, from each pattern's value after the first.
    pub(crate) fn table(&self, bound: &[Fr]) -> Table {
        let entries = self
            .patterns
            .iter()
            .map(|pattern| bound[usize::from(*pattern)]);
        Table::of_bit(self.weight, entries)
    }
}

/// A table for each pattern. `tau` is the point that weighs the groups.
pub(crate) fn pattern_tables(rows: &[BitRow], tau: &[Fr]) -> Vec<Table> {
    let by_group = eq_table(tau);
    let none = || vec![Fr::ZERO; PATTERNS];
    let count = |mut weights: Vec<Fr>, row: &BitRow| {
        for (pattern, weight) in zip(&row.patterns, &by_group) {
            weights[usize::from(*pattern)] += row.weight * weight;
        }
        weights
    };
    let add = |x: Vec<Fr>, y: Vec<Fr>| zip(x, y).map(|(x, y)| x + y).collect();
    let weights = rows.par_iter().fold(none, count).reduce(none, add);
    let table = |(pattern, weight): (usize, Fr)| {
        let entry = |bit: usize| [Fr::ZERO, Fr::ONE][pattern >> bit & 1];
        Table::of_bit(weight, (0..GROUP).map(entry))
    };
    weights.into_iter().enumerate().map(table).collect()
}
