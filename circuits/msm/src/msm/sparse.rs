//! Sums of multiples of any few, or all, of a list of bases.

use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::AdditiveGroup;

use super::digits::Window;
use super::groups::{Groups, Member, Summer};
use super::point::Point;
use super::{bucket_cost, buckets, pages, table};
use crate::arith::{Coordinate, Cpu, Limbs};
use crate::with_arithmetic;

/// The bits between a base's multiples. Any multiple of it can be a window.
const STEP: Window = Window(4);
/// The best for one term, for hundreds and for thousands.
const WINDOWS: [Window; 3] = [STEP, Window(2 * STEP.0), Window(3 * STEP.0)];
/// The bases that are doubled together.
const BASES_AT_ONCE: usize = 1 << 9;

/// A table that serves several windows, so that a sum costs what its own terms need. It takes 4 KiB
/// for each base in G1.
pub struct SparseTable<F> {
    cpu: Cpu,
    /// For each base in turn, its multiples by the powers of `2^STEP`.
    points: Vec<Point<F>>,
}

impl<F: Coordinate> SparseTable<F> {
    /// Builds the table, on this thread alone. No base may be the identity.
    pub fn new(bases: &[Affine<F::Curve>], cpu: Cpu) -> Self {
        let bases: Vec<_> = bases.iter().map(Point::from_ark).collect();
        let mut points = pages::identities(bases.len() * STEP.digits());
        let multiples = points.chunks_mut(BASES_AT_ONCE * STEP.digits());
        for (bases, out) in bases.chunks(BASES_AT_ONCE).zip(multiples) {
            with_arithmetic!(cpu, |arith| table::fill(bases, STEP, out, arith));
        }
        Self { cpu, points }
    }

    /// The sum of the terms. Each is a base's index, and an integer below the group's order.
    pub fn multiply(&self, terms: &[(usize, Limbs)]) -> Projective<F::Curve> {
        if terms.is_empty() {
            return Projective::ZERO;
        }
        let is_wide = |(_, scalar): &&(usize, Limbs)| scalar[1..] != [0; 3];
        let wide = terms.iter().filter(is_wide).count();
        let cost = |window: &Window| wide * window.digits() + bucket_cost(*window);
        let window = WINDOWS.into_iter().min_by_key(cost).unwrap_or(STEP);

        let stride = window.0 / STEP.0;
        let mut digits = Vec::with_capacity(terms.len() + wide * window.digits());
        for (base, scalar) in terms {
            window.for_each_digit(scalar, |position, bucket, negative| {
                let point = base * STEP.digits() + position * stride;
                digits.push((bucket as u32, Member::new(point, negative)));
            });
        }
        let mut groups = Groups::default();
        groups.sort(digits.iter().copied(), window.magnitudes());
        let mut sums = vec![Point::default(); window.magnitudes()];
        Summer::new(self.cpu).sum(&self.points, &groups, &mut sums);
        buckets::weigh(&sums, window, self.cpu)
    }
}
