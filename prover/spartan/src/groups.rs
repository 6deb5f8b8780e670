//! Three rounds of the first sumcheck at a time: those that bind the instances within groups of eight.
//!
//! All that these rounds need of the rows is the sum of `aᵢ·bⱼ` and that of `cᵢ`, for the members `i`
//! and `j` of a group. One pass finds those, and keeps nothing for each row. Then each group is mixed
//! into one instance. So the first pass is the only long one, and there most values are small:
//!
//! - A row `z·z = z` has one of 256 patterns on a group, and only adds to that pattern's weight.
//! - Where `a` is zero a row adds nothing, since a true witness has `c` zero too. Most of a scan is
//!   such. A mix has a zero `a` only if all its instances do, but for a chance as small as a forger's.

use std::array::from_fn;
use std::iter::zip;
use std::sync::Arc;

use ark_ff::{AdditiveGroup, Field, Zero};
use rayon::prelude::*;
use sumac_msm::{Arithmetic, Cpu, FR, Limbs, to_ark, with_arithmetic};
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Form, Place, R1cs};

use crate::table::Table;
use crate::witness::{Vectors, as_bit, evaluate, mix, value_at};

/// The rounds of one pass.
pub(crate) const ROUNDS: usize = 3;
const GROUP: usize = 1 << ROUNDS;
/// So that the last passes, which have few groups, still have work for every thread.
const ROWS_PER_TASK: usize = 256;

/// A row, without its terms that lie past the end of every instance's vector.
pub(crate) struct Row {
    forms: [Form; 3],
    weight: Fr,
    /// The `z` of a row `z·z = z`.
    bit: Option<Place>,
}

/// The rows of `r1cs`, with their `weights` in the sum.
pub(crate) fn rows(r1cs: &R1cs, instances: &[Vectors], weights: &[Fr]) -> Vec<Row> {
    let longest = |vector: usize| instances.iter().map(|z| z[vector].len()).max();
    let lengths: Vec<usize> = (0..instances[0].len()).filter_map(longest).collect();
    let is_used = |(at, _): &(Place, Fr)| (at.position as usize) < lengths[at.vector as usize];
    let row = |(forms, &weight): (&[Form; 3], &Fr)| {
        let forms = (forms.each_ref())
            .map(|form| -> Form { form.iter().copied().filter(is_used).collect() });
        let &(first, _) = forms[0].first()?;
        let bit = (forms == [[(first, Fr::ONE)]; 3]).then_some(first);
        Some(Row { forms, weight, bit })
    };
    r1cs.rows.par_iter().zip(weights).filter_map(row).collect()
}

/// A few short tables that give the next rounds as all the rows would. `by_group` has each group's
/// weight.
pub(crate) fn tables(rows: &[Row], instances: &[Vectors], by_group: &[Fr]) -> Vec<Table> {
    let groups = instances.par_chunks(GROUP).zip(by_group);
    let tasks = groups.flat_map(|group| {
        rows.par_chunks(ROWS_PER_TASK)
            .map(move |rows| (group, rows))
    });
    let add = |mut sums: Sums, ((group, weight), rows): ((&[Vectors], &Fr), &[Row])| {
        with_arithmetic!(Cpu::detect(), |arith| for row in rows {
            sums.add(row, group, *weight, arith);
        });
        sums
    };
    tasks
        .fold(Sums::new, add)
        .reduce(Sums::new, Sums::join)
        .tables()
}

/// Each group as one instance, mixed with these `weights`. Vectors that are one slice in all its
/// members stay one.
pub(crate) fn mixed(instances: &[Vectors], weights: &[Fr]) -> Vec<Vec<Arc<[Fr]>>> {
    let of_group = |group: &[Vectors]| {
        let mut vectors: Vec<Arc<[Fr]>> = Vec::new();
        for at in 0..group[0].len() {
            let is_shared = at > 0 && group.iter().all(|z| std::ptr::eq(z[at], z[at - 1]));
            vectors.push(match is_shared {
                true => vectors[at - 1].clone(),
                false => mix(zip(group.iter().map(|z| z[at]), weights)).into(),
            });
        }
        vectors
    };
    instances.par_chunks(GROUP).map(of_group).collect()
}

/// Weighted sums over rows and groups.
struct Sums {
    /// For each member `i`, that of `aᵢ·bⱼ` for each `j`, and then that of `cᵢ`.
    members: [[Limbs; GROUP + 1]; GROUP],
    /// The weight of each pattern of bits, which is not yet part of those.
    patterns: Vec<Limbs>,
}

impl Sums {
    fn new() -> Self {
        Self {
            members: Default::default(),
            patterns: vec![[0; 4]; 1 << GROUP],
        }
    }

    #[inline(always)]
    fn add(&mut self, row: &Row, group: &[Vectors], weight: Fr, arith: impl Arithmetic) {
        let weight = || arith.mul(FR, &row.weight.0.0, &weight.0.0);
        if let Some(pattern) = row.bit.and_then(|place| pattern(group, place)) {
            self.patterns[pattern] = arith.add(FR, &self.patterns[pattern], &weight());
            return;
        }
        let [a, b, c] = &row.forms;
        let on_each = |form| -> [Fr; GROUP] {
            from_fn(|i| group.get(i).map_or(Fr::ZERO, |z| evaluate(form, z)))
        };
        let a = on_each(a);
        if a.iter().all(Fr::is_zero) {
            return;
        }
        let (b, weight) = (on_each(b), weight());
        let members = zip(&mut self.members, group).zip(a);
        for (([products @ .., sum], z), a) in members.filter(|(_, a)| !a.is_zero()) {
            *sum = arith.add(FR, sum, &arith.mul(FR, &weight, &evaluate(c, z).0.0));
            let a = arith.mul(FR, &weight, &a.0.0);
            for (sum, b) in zip(products, b) {
                *sum = arith.add(FR, sum, &arith.mul(FR, &a, &b.0.0));
            }
        }
    }

    fn join(mut self, other: Self) -> Self {
        let ours = self
            .members
            .as_flattened_mut()
            .iter_mut()
            .chain(&mut self.patterns);
        let theirs = other.members.as_flattened().iter().chain(&other.patterns);
        with_arithmetic!(
            Cpu::detect(),
            |arith| for (ours, theirs) in zip(ours, theirs) {
                *ours = arith.add(FR, ours, theirs);
            }
        );
        self
    }

    /// In member `i`'s table, `a` is 1 at `i` alone.
    fn tables(self) -> Vec<Table> {
        let table = |(i, sums): (usize, [Limbs; GROUP + 1])| {
            let of_bits = |j: usize| -> Fr {
                let has_both = |(pattern, _): &(usize, _)| pattern >> i & pattern >> j & 1 == 1;
                let patterns = self.patterns.iter().enumerate().filter(has_both);
                patterns.map(|(_, weight)| to_ark(*weight)).sum()
            };
            let entry = |j: usize| {
                let b = to_ark(sums[j]) + of_bits(j);
                match j == i {
                    true => [Fr::ONE, b, to_ark(sums[GROUP]) + of_bits(i)],
                    false => [Fr::ZERO, b, Fr::ZERO],
                }
            };
            Table((0..GROUP).map(entry).collect())
        };
        self.members.into_iter().enumerate().map(table).collect()
    }
}

/// The members' values at a place, if all are bits. The first is the lowest.
#[inline(always)]
fn pattern(group: &[Vectors], place: Place) -> Option<usize> {
    let mut bits = group.iter().rev().map(|z| as_bit(value_at(z, place)));
    bits.try_fold(0, |pattern, bit| Some(pattern << 1 | usize::from(bit?)))
}
