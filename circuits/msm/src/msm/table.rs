//! A table of each base's multiples by the powers of the radix.
//!
//! With it, a digit in any position picks a point of the right weight, so all positions share one
//! set of buckets, and the window can be wider.

use rayon::prelude::*;

use super::Bases;
use super::digits::Window;
use super::point::{Batch, Point};
use crate::arith::{Arithmetic, Coordinate, Cpu};
use crate::with_arithmetic;

/// The bases that are doubled together.
const BASES_PER_TASK: usize = 1 << 10;

/// How a table is built.
#[derive(Clone, Copy)]
pub enum Pace<'a> {
    /// On all threads of the current pool.
    Parallel,
    /// On this thread alone, for as long as the function says that the table is wanted.
    Serial(&'a dyn Fn() -> bool),
}

/// For each wide base in turn, one multiple for each digit. Then the bases of the bits.
pub struct Table<F> {
    pub(super) window: Window,
    pub(super) points: Vec<Point<F>>,
}

impl<F: Coordinate> Bases<F> {
    fn table_window(&self) -> Window {
        Window::cheapest(|window| self.wide * window.digits() + super::bucket_cost(window))
    }

    fn table_len(&self, window: Window) -> usize {
        self.points.len() + self.wide * (window.digits() - 1)
    }

    /// The memory that the table takes.
    pub fn table_bytes(&self) -> usize {
        self.table_len(self.table_window()) * size_of::<Point<F>>()
    }

    /// Builds the table, unless it stops being wanted.
    pub fn table(&self, cpu: Cpu, pace: Pace) -> Option<Table<F>> {
        let window = self.table_window();
        let mut points = super::pages::identities(self.table_len(window));
        let (wide, bits) = self.points.split_at(self.wide);
        let (multiples, tail) = points.split_at_mut(wide.len() * window.digits());
        tail.copy_from_slice(bits);

        let tasks = multiples.chunks_mut(BASES_PER_TASK * window.digits());
        let tasks: Vec<_> = wide.chunks(BASES_PER_TASK).zip(tasks).collect();
        let run = |(bases, out)| with_arithmetic!(cpu, |arith| fill(bases, window, out, arith));
        match pace {
            Pace::Parallel => tasks.into_par_iter().for_each(run),
            Pace::Serial(wanted) => {
                for task in tasks {
                    wanted().then(|| run(task))?;
                }
            }
        }
        Some(Table { window, points })
    }
}

/// Doubles in affine form, which costs what a projective doubling does and needs no normalising.
pub(super) fn fill<F: Coordinate>(
    bases: &[Point<F>],
    window: Window,
    multiples: &mut [Point<F>],
    arith: impl Arithmetic,
) {
    let mut batch = Batch::new();
    let mut current = bases.to_vec();
    for position in 0..window.digits() {
        for _ in 0..if position == 0 { 0 } else { window.0 } {
            for (slot, point) in current.iter().enumerate() {
                batch.double(point, slot, arith);
            }
            batch.finish(&mut current, arith);
        }
        for (row, point) in multiples.chunks_mut(window.digits()).zip(&current) {
            row[position] = *point;
        }
    }
}
