//! Witnesses, and the arithmetic of vectors that leave out the zeros at their end.

use std::iter::zip;

use ark_ff::{AdditiveGroup, Field, Zero};
use sumac_msm::{Arithmetic, Cpu, FR, Limbs, to_ark, with_arithmetic};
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
    if let [(place, weight)] = form[..]
        && weight == Fr::ONE
    {
        return value_at(z, place);
    }
    to_ark(with_arithmetic!(Cpu::detect(), |arith| {
        let add =
            |sum, (at, weight): &(Place, Fr)| add_product(sum, value_at(z, *at), *weight, arith);
        form.iter().fold([0; 4], add)
    }))
}

/// Which bit a value is, if any. No branch depends on which, since none could be predicted.
#[inline(always)]
pub(crate) fn as_bit(value: Fr) -> Option<bool> {
    let differs = |other: Fr| zip(value.0.0, other.0.0).fold(0, |any, (a, b)| any | (a ^ b));
    let is_one = differs(Fr::ONE) == 0;
    (differs(Fr::ZERO).min(differs(Fr::ONE)) == 0).then_some(is_one)
}

/// `sum + value·weight`, with no product for the bits that fill most witnesses.
#[inline(always)]
fn add_product(sum: Limbs, value: Fr, weight: Fr, arith: impl Arithmetic) -> Limbs {
    let product = match as_bit(value) {
        Some(bit) => weight.0.0.map(|limb| limb & u64::from(bit).wrapping_neg()),
        None => arith.mul(FR, &value.0.0, &weight.0.0),
    };
    arith.add(FR, &sum, &product)
}

/// `value·weight`, which is free for the zeros of a sparse table.
#[inline]
pub(crate) fn times(value: Fr, weight: Fr) -> Fr {
    match value.is_zero() {
        true => value,
        false => value * weight,
    }
}

/// `Σ weight·vector`.
pub(crate) fn mix<'a>(terms: impl Iterator<Item = (impl AsRef<[Fr]>, &'a Fr)>) -> Vec<Fr> {
    let mut sum = Vec::new();
    for (vector, weight) in terms {
        let vector = vector.as_ref();
        sum.resize(sum.len().max(vector.len()), [0; 4]);
        with_arithmetic!(
            Cpu::detect(),
            |arith| for (sum, value) in zip(&mut sum, vector) {
                *sum = add_product(*sum, *value, *weight, arith);
            }
        );
    }
    sum.into_iter().map(to_ark).collect()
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
