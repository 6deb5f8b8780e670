//! Pippenger's method: sorts the digits into buckets, sums each bucket, and weighs the sums.

use ark_ec::short_weierstrass::Projective;
use ark_ff::AdditiveGroup;
use rayon::prelude::*;

use super::Source;
use super::digits::Window;
use super::groups::{Groups, Member, Summer};
use super::point::Point;
use crate::arith::{Coordinate, Cpu};

/// The scalars whose digits one task deals out.
const SCALARS_PER_TASK: usize = 1 << 13;
/// Roughly the additions of one task. Its last batches are part empty, which favours large tasks;
/// its sort should fit the L2 cache.
const ADDITIONS_PER_TASK: usize = 1 << 15;

/// A digit on its way to a bucket.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) bucket: u32,
    pub(super) member: Member,
}

/// The digits of all scalars, dealt into parts by the high bits of their bucket.
pub(super) struct Dealt {
    /// For each dealing task, its entries for each part.
    hands: Vec<Vec<Vec<Entry>>>,
    buckets: usize,
    buckets_per_part: usize,
}

impl Dealt {
    pub(super) fn new<F: Coordinate>(source: &Source<F>) -> Self {
        let buckets = source.buckets();
        let parts = source
            .wide_digits(0..source.len())
            .div_ceil(ADDITIONS_PER_TASK)
            .max(1);
        let buckets_per_part = buckets.div_ceil(parts).next_power_of_two();
        let (parts, shift) = (buckets.div_ceil(buckets_per_part), buckets_per_part.ilog2());
        let deal = |task: usize| {
            let first = task * SCALARS_PER_TASK;
            let bases = first..source.len().min(first + SCALARS_PER_TASK);
            let share = source.wide_digits(bases.clone()) / parts;
            let room = || Vec::with_capacity(share + share / 4);
            let mut hand: Vec<_> = (0..parts).map(|_| room()).collect();
            source.for_each_entry(bases, |entry| {
                hand[entry.bucket as usize >> shift].push(entry)
            });
            hand
        };
        let tasks = source.len().div_ceil(SCALARS_PER_TASK);
        Self {
            hands: (0..tasks).into_par_iter().map(deal).collect(),
            buckets,
            buckets_per_part,
        }
    }

    /// The sum of each bucket.
    pub(super) fn sum<F: Coordinate>(self, points: &[Point<F>], cpu: Cpu) -> Vec<Point<F>> {
        let mut sums = super::pages::identities(self.buckets);
        let parts = sums.par_chunks_mut(self.buckets_per_part).enumerate();
        parts.for_each_init(
            || (Summer::new(cpu), Groups::default()),
            |(summer, groups), (part, sums)| {
                self.sort(part, sums.len(), groups);
                summer.sum(points, groups, sums);
            },
        );
        sums
    }

    /// Makes a group of each bucket of a part.
    fn sort(&self, part: usize, buckets: usize, groups: &mut Groups) {
        let entries = self.hands.iter().flat_map(|hand| &hand[part]);
        let mask = self.buckets_per_part as u32 - 1;
        let entries = entries.map(|entry| (entry.bucket & mask, entry.member));
        groups.sort(entries, buckets);
    }
}

/// Weighs sets of buckets: bucket `b` of set `s` counts `(b + 1)·2^(s·window)` times.
///
/// A set is laid out as a square, so that each bucket's weight is its row's plus its column's.
/// Summing the rows and the columns takes two affine additions a bucket. Those few lines are then
/// summed by the bits of their weights, which leaves one doubling and one addition for each bit.
pub(super) fn weigh<F: Coordinate>(
    buckets: &[Point<F>],
    window: Window,
    cpu: Cpu,
) -> Projective<F::Curve> {
    let square = Square::new(window);
    let sets = buckets.len() / window.magnitudes();
    let mut lines = vec![Point::default(); sets * square.lines()];
    let lines_per_task = ADDITIONS_PER_TASK / 2 / square.columns;
    lines
        .par_chunks_mut(lines_per_task)
        .enumerate()
        .for_each_init(
            || Summer::new(cpu),
            |summer, (task, sums)| {
                let mut groups = Groups::default();
                for line in (task * lines_per_task..).take(sums.len()) {
                    let first = line / square.lines() * window.magnitudes();
                    groups.push(square.buckets(line % square.lines()).map(|b| first + b));
                }
                summer.sum(buckets, &groups, sums);
            },
        );

    let mut groups = Groups::default();
    for set in 0..sets {
        for bit in 0..window.0 {
            let with_bit = (0..square.lines()).filter(|&line| square.weight(line) >> bit & 1 == 1);
            groups.push(with_bit.map(|line| set * square.lines() + line));
        }
    }
    let mut bits = vec![Point::default(); groups.ends.len()];
    Summer::new(cpu).sum(&lines, &groups, &mut bits);
    let horner = |sum: Projective<F::Curve>, bit: &Point<F>| sum.double() + bit.to_ark();
    bits.iter().rev().fold(Projective::ZERO, horner)
}

/// A set of buckets in rows and columns. Its lines are the columns, then the rows but the first,
/// whose weight is zero.
struct Square {
    columns: usize,
    rows: usize,
}

impl Square {
    fn new(window: Window) -> Self {
        let columns = 1 << (window.0 / 2);
        let rows = window.magnitudes() / columns;
        Self { columns, rows }
    }

    fn lines(&self) -> usize {
        self.columns + self.rows - 1
    }

    fn weight(&self, line: usize) -> usize {
        match line.checked_sub(self.columns) {
            None => line + 1,
            Some(row) => (row + 1) * self.columns,
        }
    }

    fn buckets(&self, line: usize) -> impl Iterator<Item = usize> {
        let (first, step, count) = match line.checked_sub(self.columns) {
            None => (line, self.columns, self.rows),
            Some(row) => ((row + 1) * self.columns, 1, self.columns),
        };
        (0..count).map(move |index| first + index * step)
    }
}
