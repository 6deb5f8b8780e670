//! Many short sums over the same bases. Each is a sum of points from tables, with no buckets, and
//! the additions of all share their inversions.

use ark_ec::CurveGroup;
use ark_ec::short_weierstrass::{Affine, Projective};

use super::digits::Window;
use super::generator::{multiples, powers};
use super::groups::{Groups, Member, Summer};
use super::pages;
use super::point::Point;
use crate::arith::{Coordinate, Cpu, Limbs};

const WINDOW: Window = Window(8);
/// How many neighbouring bases of bits share a table of their subsets' sums.
const BLOCK: usize = u8::BITS as usize;
const SUBSETS: usize = 1 << BLOCK;

/// Tables for a few bases that take any scalar, and for many that take 0 or 1. In G1 they need
/// 256 KiB and 2 KiB for each base.
pub struct BatchTable<F> {
    cpu: Cpu,
    /// Each wide base times every digit in every position, and then the subsets of each block.
    points: Vec<Point<F>>,
    first_subset: usize,
}

impl<F: Coordinate> BatchTable<F> {
    /// Builds the tables, on this thread alone.
    pub fn new(wide: &[Affine<F::Curve>], bits: &[Affine<F::Curve>], cpu: Cpu) -> Self {
        let first_subset = wide.len() * WINDOW.digits() * WINDOW.magnitudes();
        let mut points = pages::identities(first_subset + bits.len().div_ceil(BLOCK) * SUBSETS);
        let (digits, subsets) = points.split_at_mut(first_subset);

        let powers = wide.iter().flat_map(|base| powers((*base).into(), WINDOW));
        for (power, row) in powers.zip(digits.chunks_mut(WINDOW.magnitudes())) {
            let power = Point::from_ark(&Projective::into_affine(power));
            row.copy_from_slice(&multiples(power, WINDOW, cpu));
        }
        let mut summer = Summer::new(cpu);
        for (block, sums) in bits.chunks(BLOCK).zip(subsets.chunks_mut(SUBSETS)) {
            // A subset is a smaller one and its highest member.
            for (bit, base) in block.iter().enumerate() {
                let (highest, mut groups) = (1 << bit, Groups::default());
                sums[highest] = Point::from_ark(base);
                (1..highest).for_each(|rest| groups.push([rest, highest].into_iter()));
                let (known, new) = sums.split_at_mut(highest + 1);
                summer.sum(known, &groups, new);
            }
        }
        Self {
            cpu,
            points,
            first_subset,
        }
    }

    /// Starts a list of sums.
    pub fn sums(&self) -> Sums<'_, F> {
        Sums {
            table: self,
            groups: Groups::default(),
            block: (0, 0),
        }
    }
}

/// Sums whose terms are being listed.
pub struct Sums<'a, F> {
    table: &'a BatchTable<F>,
    groups: Groups,
    /// The block that bits were last added from, and which of them.
    block: (usize, u8),
}

impl<F: Coordinate> Sums<'_, F> {
    /// Adds a wide base times an integer below the group's order.
    #[inline]
    pub fn add(&mut self, base: usize, scalar: &Limbs) {
        WINDOW.for_each_digit(scalar, |position, magnitude, negative| {
            let index = (base * WINDOW.digits() + position) * WINDOW.magnitudes() + magnitude;
            self.groups.members.push(Member::new(index, negative));
        });
    }

    /// Adds a base of bits, if its bit is set. Neighbours that are added in a row cost one addition.
    #[inline]
    pub fn add_bit(&mut self, base: usize, is_set: bool) {
        let (block, bit) = (base / BLOCK, u8::from(is_set) << (base % BLOCK));
        if block != self.block.0 || self.block.1 & bit != 0 {
            self.flush();
        }
        self.block = (block, self.block.1 | bit);
    }

    fn flush(&mut self) {
        if let (block, subset @ 1..) = std::mem::take(&mut self.block) {
            let index = self.table.first_subset + block * SUBSETS + usize::from(subset);
            self.groups.members.push(Member::new(index, false));
        }
    }

    /// Ends one sum, and starts the next.
    pub fn close(&mut self) {
        self.flush();
        self.groups.close();
    }

    /// Each sum that was closed.
    pub fn finish(self) -> Vec<Affine<F::Curve>> {
        let mut sums = vec![Point::default(); self.groups.ends.len()];
        Summer::new(self.table.cpu).sum(&self.table.points, &self.groups, &mut sums);
        sums.into_iter().map(Point::to_ark).collect()
    }
}
