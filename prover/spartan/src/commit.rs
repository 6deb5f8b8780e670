//! Sums of the generators, by tables (clause C1).

use std::iter::zip;
use std::sync::LazyLock;

use ark_bn254::{G1Affine, G1Projective};
use ark_ff::{PrimeField, Zero};
use rayon::prelude::*;
use sumac_msm::{Base, Bases, BatchTable, Cpu, Limbs, SparseTable, Sums};
use sumac_primitives::Fr;
use sumac_primitives::spartan::{MAX_LENGTH, Point, blinding_base, generators, scalar_base};

use crate::verifier::{Checks, Proof, Statement};
use crate::witness::as_bit;

/// How many of the first generators have a table for any scalar. A circuit's wide wires come before
/// its bits, so those of a small one need no others.
const FIRST: usize = 64;
/// The places of `U` and `H` in [`SHORT`], after those.
const U: usize = FIRST;
const H: usize = FIRST + 1;
/// The vectors whose additions share their inversions.
const VECTORS_PER_TASK: usize = 32;
/// Fewer terms are not worth buckets of their own.
const MIN_TERMS_PER_TASK: usize = 512;

// Neither is built with rayon, whose threads may be waiting for it.
static SHORT: LazyLock<BatchTable<Base>> = LazyLock::new(|| {
    let wide = [generators(FIRST), &[scalar_base(), blinding_base()]].concat();
    BatchTable::new(&wide, generators(MAX_LENGTH), Cpu::detect())
});
static LONG: LazyLock<SparseTable<Base>> =
    LazyLock::new(|| SparseTable::new(generators(MAX_LENGTH), Cpu::detect()));

/// `Σ values[j]·Gⱼ + blinding·H`, for at most [`MAX_LENGTH`] values.
pub fn commit(values: &[Fr], blinding: Fr) -> G1Projective {
    let mut batch = Batch::new();
    batch.push(values.iter().copied().enumerate(), &[(H, blinding)]);
    batch.finish()[0]
}

/// The same for each vector and its blinding, at about half the cost.
pub fn commit_all<V: AsRef<[Fr]> + Sync>(openings: &[(V, Fr)]) -> Vec<Point> {
    let task = |openings: &[(V, Fr)]| {
        let mut batch = Batch::new();
        for (values, blinding) in openings {
            let entries = values.as_ref().iter().copied().enumerate();
            batch.push(entries, &[(H, *blinding)]);
        }
        // A point that is affine already takes no inversion.
        batch.finish().into_iter().map(Point::from)
    };
    let tasks = openings.par_chunks(VECTORS_PER_TASK);
    tasks.flat_map_iter(task).collect()
}

/// Each point plus its blinding times `H`.
pub fn blind_all(points: &[G1Affine], blindings: &[Fr]) -> Vec<Point> {
    let task = |(points, blindings): (&[G1Affine], &[Fr])| {
        let mut batch = Batch::new();
        (blindings.iter()).for_each(|blinding| batch.push([], &[(H, *blinding)]));
        zip(batch.finish(), points)
            .map(|(hiding, point)| Point::from(hiding + point))
            .collect::<Vec<_>>()
    };
    let tasks = (points.par_chunks(VECTORS_PER_TASK)).zip(blindings.par_chunks(VECTORS_PER_TASK));
    tasks.flat_map_iter(task).collect()
}

/// `Σ value·Gⱼ` over the entries `(j, value)`, with no blinding. Each `j` is below [`MAX_LENGTH`],
/// and may come more than once.
pub fn commit_sparse(entries: &[(usize, Fr)]) -> G1Projective {
    let mut batch = Batch::new();
    batch.push(entries.iter().copied(), &[]);
    batch.finish()[0]
}

/// `value·U + blinding·H`.
pub fn commit_scalar(value: Fr, blinding: Fr) -> G1Projective {
    let mut batch = Batch::new();
    batch.push([], &[(U, value), (H, blinding)]);
    batch.finish()[0]
}

/// Whether the verifier accepts `proof`. These are its own equations, summed faster.
#[must_use]
pub fn check(statement: Statement, proof: &Proof) -> bool {
    let decompress = |points: Vec<Point>| points.into_par_iter().map(Point::decompress).collect();
    Checks::decompressing(statement, proof, decompress).is_ok_and(|checks| {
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

/// Commitments that are summed together.
struct Batch {
    short: Sums<'static, Base>,
    /// For each, the sum of the terms that [`SHORT`] has no table for.
    long: Vec<G1Projective>,
}

impl Batch {
    fn new() -> Self {
        Self {
            short: SHORT.sums(),
            long: Vec::new(),
        }
    }

    /// Adds a commitment to `entries`, with `others` as the multiples of [`U`] and [`H`].
    fn push(&mut self, entries: impl IntoIterator<Item = (usize, Fr)>, others: &[(usize, Fr)]) {
        let mut long = Vec::new();
        for (j, value) in entries {
            match (as_bit(value), j) {
                (Some(bit), _) => self.short.add_bit(j, bit),
                (None, ..FIRST) => self.short.add(j, &limbs(value)),
                (None, _) => long.push((j, limbs(value))),
            }
        }
        for (base, value) in others {
            self.short.add(*base, &limbs(*value));
        }
        self.short.close();
        // Callers work on at least two commitments at once, which leaves each half of the threads.
        let share = long
            .len()
            .div_ceil(rayon::current_num_threads().div_ceil(2));
        let parts = long.par_chunks(share.max(MIN_TERMS_PER_TASK));
        self.long
            .push(parts.map(|terms| LONG.multiply(terms)).sum());
    }

    fn finish(self) -> Vec<G1Projective> {
        let add = |(long, short): (G1Projective, G1Affine)| long + short;
        zip(self.long, self.short.finish()).map(add).collect()
    }
}

fn limbs(value: Fr) -> Limbs {
    value.into_bigint().0
}
