//! Witnesses, and the arithmetic of vectors that leave out the zeros at their end.

use std::collections::BTreeMap;
use std::iter::zip;

use ark_ff::{AdditiveGroup, Field, Zero};
use rayon::prelude::*;
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Form, Place};

/// What the prover knows of one instance.
#[derive(Clone)]
pub struct Witness<V = Vec<Fr>> {
    /// The early vectors and then the late ones. Each may leave out the zeros at its end. Neighbours
    /// that borrow the same slice cost no more than one.
    pub vectors: Vec<V>,
    /// The blindings of the early vectors.
    pub blindings: Vec<Fr>,
}

impl<V: AsRef<[Fr]>> Witness<V> {
    pub(crate) fn slices(&self) -> impl Iterator<Item = &[Fr]> {
        self.vectors.iter().map(V::as_ref)
    }
}

/// One instance's vectors, the public one first.
pub(crate) type Vectors<'a> = Vec<&'a [Fr]>;

/// The value at a place.
#[inline]
pub(crate) fn value_at(z: &Vectors, place: Place) -> Fr {
    let value = z[place.vector as usize].get(place.position as usize);
    value.copied().unwrap_or_default()
}

/// The value of a form.
pub(crate) fn evaluate(form: &Form, z: &Vectors) -> Fr {
    let term = |(place, weight): &(Place, Fr)| match *weight == Fr::ONE {
        true => value_at(z, *place),
        false => times(value_at(z, *place), *weight),
    };
    form.iter().map(term).sum()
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
        add_multiple(&mut sum, vector, *weight);
    }
    sum
}

/// Each vector of the instances, mixed over them.
pub(crate) fn mix_instances(instances: &[Vectors], weights: &[Fr]) -> Vec<Vec<Fr>> {
    // A sum for each run of vectors that are one slice in some instance.
    type Sums = BTreeMap<(usize, usize), Vec<Fr>>;
    let add = |mut sums: Sums, (z, weight): (&Vectors, &Fr)| {
        let mut start = 0;
        for run in z.chunk_by(|a, b| std::ptr::eq(*a, *b)) {
            add_multiple(sums.entry((start, run.len())).or_default(), run[0], *weight);
            start += run.len();
        }
        sums
    };
    let per_thread = instances.len().div_ceil(rayon::current_num_threads());
    let tasks = instances
        .par_iter()
        .zip(weights)
        .with_min_len(per_thread / 2);
    let mut mixed = vec![Vec::new(); instances.first().map_or(0, Vec::len)];
    for ((start, count), sum) in tasks
        .fold(Sums::new, add)
        .flatten_iter()
        .collect::<Vec<_>>()
    {
        (mixed[start..][..count].iter_mut()).for_each(|all| add_multiple(all, &sum, Fr::ONE));
    }
    mixed
}

fn add_multiple(sum: &mut Vec<Fr>, vector: &[Fr], weight: Fr) {
    sum.resize(sum.len().max(vector.len()), Fr::ZERO);
    zip(sum, vector).for_each(|(sum, value)| *sum += times(*value, weight));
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
