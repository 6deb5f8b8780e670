//! Sums of the generators, by tables (clause C1).

use std::sync::{LazyLock, OnceLock};

use ark_bn254::G1Projective;
use ark_ff::{Field, PrimeField, Zero};
use sumac_msm::{Base, Bases, Cpu, Limbs, Multiples, SparseTable};
use sumac_primitives::Fr;
use sumac_primitives::spartan::{MAX_LENGTH, blinding_base, generators, scalar_base};

use crate::verifier::{Checks, Proof, Statement};

/// How many of the first generators get a table of their own, which makes a short sum faster.
const FIRST: usize = 16;

// None of these is built with rayon, whose threads may be waiting for it.
static U: LazyLock<Multiples<Base>> =
    LazyLock::new(|| Multiples::new(scalar_base(), Cpu::detect()));
static H: LazyLock<Multiples<Base>> =
    LazyLock::new(|| Multiples::new(blinding_base(), Cpu::detect()));
static EACH: [OnceLock<Multiples<Base>>; FIRST] = [const { OnceLock::new() }; FIRST];
static ALL: LazyLock<SparseTable<Base>> =
    LazyLock::new(|| SparseTable::new(generators(MAX_LENGTH), Cpu::detect()));

/// `Σ values[j]·Gⱼ + blinding·H`, for at most [`MAX_LENGTH`] values.
pub fn commit(values: &[Fr], blinding: Fr) -> G1Projective {
    sum(values.iter().copied().enumerate()) + H.times(blinding)
}

/// `Σ value·Gⱼ` over the entries `(j, value)`, with no blinding. Each `j` is below [`MAX_LENGTH`],
/// and may come more than once.
pub fn commit_sparse(entries: &[(usize, Fr)]) -> G1Projective {
    sum(entries.iter().copied())
}

/// `value·U + blinding·H`.
pub fn commit_scalar(value: Fr, blinding: Fr) -> G1Projective {
    U.times(value) + H.times(blinding)
}

/// Whether the verifier accepts `proof`. These are its own equations, summed faster.
#[must_use]
pub fn check(statement: Statement, proof: &Proof) -> bool {
    Checks::of(statement, proof).is_ok_and(|checks| {
        let (vector, others) = checks.terms();
        let (fixed, variable) = rayon::join(
            || commit(vector, Fr::zero()),
            || {
                let points = others.iter().map(|(point, _)| point);
                let weights: Vec<_> = others.iter().map(|(_, weight)| limbs(*weight)).collect();
                let bases = Bases::<Base>::new(points.enumerate(), |_| false);
                bases.multiply(&weights, None, Cpu::detect())
            },
        );
        (fixed + variable).is_zero()
    })
}

fn sum(entries: impl Iterator<Item = (usize, Fr)> + Clone) -> G1Projective {
    let entries = entries.filter(|(_, value)| !value.is_zero());
    if entries.clone().all(|(j, _)| j < FIRST) {
        let table =
            |j: usize| EACH[j].get_or_init(|| Multiples::new(generators(FIRST)[j], Cpu::detect()));
        return entries.map(|(j, value)| table(j).times(value)).sum();
    }
    let terms: Vec<_> = entries.map(|(j, value)| (j, limbs(value))).collect();
    ALL.multiply(&terms)
}

fn limbs(value: Fr) -> Limbs {
    match value == Fr::ONE {
        true => [1, 0, 0, 0],
        false => value.into_bigint().0,
    }
}
