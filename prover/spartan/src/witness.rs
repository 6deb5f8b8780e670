//! Witnesses, and the arithmetic of vectors that leave out the zeros at their end.

use ark_ff::{AdditiveGroup, Field, Zero};
use sumac_primitives::Fr;

/// What the prover knows of one instance.
#[derive(Clone)]
pub struct Witness {
    /// The early vectors and then the late ones. Each may leave out the zeros at its end.
    pub vectors: Vec<Vec<Fr>>,
    /// The blindings of the early vectors.
    pub blindings: Vec<Fr>,
}

/// `value·weight`, which is free for the bits that fill most witnesses.
#[inline]
pub(crate) fn times(value: Fr, weight: Fr) -> Fr {
    if value.is_zero() {
        value
    } else if value == Fr::ONE {
        weight
    } else {
        value * weight
    }
}

/// `Σ weight·vector`.
pub(crate) fn mix<'a>(terms: impl Iterator<Item = (&'a Vec<Fr>, &'a Fr)>) -> Vec<Fr> {
    let mut sum = Vec::new();
    for (vector, weight) in terms {
        sum.resize(sum.len().max(vector.len()), Fr::ZERO);
        (sum.iter_mut().zip(vector)).for_each(|(sum, value)| *sum += times(*value, *weight));
    }
    sum
}

/// The entries two by two: those whose indices differ only in the lowest bit.
pub(crate) fn pairs<T: Copy + Default>(table: &[T]) -> impl Iterator<Item = (T, T)> {
    let pair = |pair: &[T]| (pair[0], pair.get(1).copied().unwrap_or_default());
    table.chunks(2).map(pair)
}

/// The line from `low` at 0 to `high` at 1, at `r`.
#[inline]
pub(crate) fn between(low: Fr, high: Fr, r: Fr) -> Fr {
    low + times(high - low, r)
}

/// Sets the lowest variable of a multilinear polynomial to `r`.
pub(crate) fn bind(table: &mut Vec<Fr>, r: Fr) {
    let bound = pairs(table).map(|(low, high)| between(low, high, r));
    *table = bound.collect();
}

/// The one entry that is left when every variable is bound.
pub(crate) fn last(table: &[Fr]) -> Fr {
    table.first().copied().unwrap_or_default()
}
