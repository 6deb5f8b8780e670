//! Many multiples of a group's generator, for keys.

use ark_bn254::Fr;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ec::{CurveGroup, PrimeGroup};
use ark_ff::{AdditiveGroup, PrimeField};
use rayon::prelude::*;

use super::digits::Window;
use super::groups::{Groups, Member, Summer};
use super::point::Point;
use crate::arith::{Coordinate, Cpu};

const SCALARS_PER_TASK: usize = 1 << 10;

/// The generator times every digit in every position, so that a multiple is the sum of one point
/// for each digit.
pub struct Generator<F> {
    cpu: Cpu,
    window: Window,
    points: Vec<Point<F>>,
}

impl<F: Coordinate> Generator<F> {
    /// Prepares for about `count` multiples.
    pub fn new(count: usize, cpu: Cpu) -> Self {
        let window = Window::cheapest(|window| window.digits() * (count + 2 * window.magnitudes()));
        let powers = powers(Projective::<F::Curve>::generator(), window);
        let powers = Projective::normalize_batch(&powers.collect::<Vec<_>>());
        let row = |base| multiples(base, window, cpu);
        let points = powers
            .par_iter()
            .map(Point::from_ark)
            .flat_map_iter(row)
            .collect();
        Self {
            cpu,
            window,
            points,
        }
    }

    /// The generator times each scalar. The scalars are secret, so the scratch space is wiped.
    pub fn times(&self, scalars: &[Fr]) -> Vec<Affine<F::Curve>> {
        let tasks = scalars.par_chunks(SCALARS_PER_TASK);
        let task = |scalars| self.multiply(scalars);
        tasks.flat_map_iter(task).map(Point::to_ark).collect()
    }

    fn multiply(&self, scalars: &[Fr]) -> Vec<Point<F>> {
        let mut groups = Groups {
            members: Vec::with_capacity(scalars.len() * self.window.digits()),
            ends: Vec::with_capacity(scalars.len()),
        };
        for scalar in scalars {
            let add = |position, magnitude, negative| {
                let index = position * self.window.magnitudes() + magnitude;
                groups.members.push(Member::new(index, negative));
            };
            self.window.for_each_digit(&scalar.into_bigint().0, add);
            groups.close();
        }
        let mut multiples = vec![Point::default(); scalars.len()];
        let mut summer = Summer::new(self.cpu);
        summer.sum(&self.points, &groups, &mut multiples);
        summer.wipe();
        super::wipe(&mut groups.members);
        multiples
    }
}

/// `base` times the weight of each digit's position.
pub(super) fn powers<G: AdditiveGroup>(base: G, window: Window) -> impl Iterator<Item = G> {
    let shift = move |base: &G| Some((0..window.0).fold(*base, |base, _| base.double()));
    std::iter::successors(Some(base), shift).take(window.digits())
}

/// `base` times each magnitude. Adding the last multiple to all that are known doubles their number.
pub(super) fn multiples<F: Coordinate>(base: Point<F>, window: Window, cpu: Cpu) -> Vec<Point<F>> {
    let mut summer = Summer::new(cpu);
    let mut row = vec![base];
    while row.len() < window.magnitudes() {
        let known = row.len();
        let mut groups = Groups::default();
        (0..known).for_each(|index| groups.push([index, known - 1].into_iter()));
        row.resize(2 * known, Point::default());
        let (lower, upper) = row.split_at_mut(known);
        summer.sum(lower, &groups, upper);
    }
    row
}
