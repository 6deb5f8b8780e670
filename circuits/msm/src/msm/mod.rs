//! Multi-scalar multiplication over bases that do not change.

mod batched;
mod buckets;
mod digits;
mod generator;
mod groups;
mod pages;
mod point;
mod sparse;
mod table;
#[cfg(test)]
mod tests;

use std::ops::Range;

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, Projective};
use zeroize::Zeroize;

pub use self::batched::{BatchTable, Sums};
use self::buckets::{Dealt, Entry};
use self::digits::Window;
pub use self::generator::Generator;
use self::groups::Member;
use self::point::Point;
pub use self::sparse::SparseTable;
pub use self::table::{Pace, Table};
use crate::arith::{Coordinate, Cpu, Limbs};

/// The bases of one multiplication, without identities. The wide ones come first, and then those
/// whose scalar is always 0 or 1, which need no multiples in a table.
pub struct Bases<F> {
    points: Vec<Point<F>>,
    /// Where each point's scalar is.
    scalars: Vec<u32>,
    wide: usize,
}

impl<F: Coordinate> Bases<F> {
    /// Takes each base with the index of its scalar. `is_bit` must hold only of indices whose
    /// scalar is 0 or 1 in every multiplication.
    pub fn new<'a>(
        bases: impl Iterator<Item = (usize, &'a Affine<F::Curve>)>,
        is_bit: impl Fn(usize) -> bool,
    ) -> Self {
        let bases = bases.filter(|(_, base)| !base.is_zero());
        let (bits, wide): (Vec<_>, Vec<_>) = bases.partition(|&(index, _)| is_bit(index));
        let all = || wide.iter().chain(&bits);
        let mut points = pages::identities(wide.len() + bits.len());
        for (point, (_, base)) in points.iter_mut().zip(all()) {
            *point = Point::from_ark(base);
        }
        Self {
            points,
            scalars: all().map(|&(index, _)| index as u32).collect(),
            wide: wide.len(),
        }
    }

    /// The sum of each base times its scalar, an integer below the group's order. `table` is that
    /// of these bases.
    pub fn multiply(
        &self,
        scalars: &[Limbs],
        table: Option<&Table<F>>,
        cpu: Cpu,
    ) -> Projective<F::Curve> {
        let plain = || Window::cheapest(|w| w.digits() * (self.wide + bucket_cost(w)));
        let source = Source {
            bases: self,
            scalars,
            window: table.map_or_else(plain, |table| table.window),
            tabled: table.is_some(),
        };
        let points = table.map_or(&self.points, |table| &table.points);
        let sums = Dealt::new(&source).sum(points, cpu);
        buckets::weigh(&sums, source.window, cpu)
    }
}

/// What a set of buckets costs, in additions. Weighing takes two for each bucket, filling takes
/// one fewer than it has points, and the rest is the traffic to memory.
fn bucket_cost(window: Window) -> usize {
    window.magnitudes() * 3 / 2
}

/// Turns scalars into digits, each with its bucket and its point. With a table, a digit's position
/// picks the point. Without one, it picks the set of buckets.
struct Source<'a, F> {
    bases: &'a Bases<F>,
    scalars: &'a [Limbs],
    window: Window,
    tabled: bool,
}

impl<F> Source<'_, F> {
    fn len(&self) -> usize {
        self.bases.scalars.len()
    }

    fn buckets(&self) -> usize {
        self.window.magnitudes() * if self.tabled { 1 } else { self.window.digits() }
    }

    /// How many digits the scalars of these bases have at most, those of bits apart.
    fn wide_digits(&self, bases: Range<usize>) -> usize {
        bases.end.min(self.bases.wide).saturating_sub(bases.start) * self.window.digits()
    }

    #[inline(always)]
    fn for_each_entry(&self, bases: Range<usize>, mut visit: impl FnMut(Entry)) {
        let (window, further_multiples) = (self.window, self.window.digits() - 1);
        for base in bases {
            let (first, point_step, bucket_step) = match self.tabled {
                true => (base + base.min(self.bases.wide) * further_multiples, 1, 0),
                false => (base, 0, window.magnitudes()),
            };
            let scalar = &self.scalars[self.bases.scalars[base] as usize];
            window.for_each_digit(scalar, |position, magnitude, negative| {
                visit(Entry {
                    bucket: (position * bucket_step + magnitude) as u32,
                    member: Member::new(first + position * point_step, negative),
                });
            });
        }
    }
}

/// Empties a vector, and overwrites all its memory.
fn wipe<T: Copy>(values: &mut Vec<T>) {
    values.clear();
    values.spare_capacity_mut().zeroize();
}
