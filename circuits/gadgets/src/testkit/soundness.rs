//! The search for a second way to satisfy a request.
//!
//! It plays a prover who changes a hint or a wire, and then does its best to mend the witness:
//! the method runs again from the lie, which recomputes the framework's wires, and each broken
//! row of an arkworks gadget is solved for a wire that it introduces. Arguments and old records
//! stay, since the rest of the batch circuit and the audit bind those.

use std::collections::{BTreeMap, BTreeSet};

use ark_ff::{AdditiveGroup, Field, UniformRand};
use rand::{SeedableRng, seq::IteratorRandom};
use rand_chacha::ChaCha8Rng;
use sumac_primitives::{BLOCK_BITS, Fr, Key, Record, fits, power_of_two};

use crate::{
    builder::{Lies, Mode},
    check::WireKind,
    machine::{Invocation, Machine},
    mistake::Mistake,
    request::{Execution, Hint},
    system::System,
};

/// The most values tried for one hint.
const MAX_HINT_VALUES: usize = 600;
/// The most wires of arkworks gadgets that are changed, and the most of the framework's.
const MAX_FOREIGN_WIRES: usize = 256;
const MAX_OWN_WIRES: usize = 48;
/// The most times that the method runs again for one lie.
const MAX_RUNS: usize = 16;
/// A hint's leaf of at most this many bits is tried with every value.
const EXHAUSTIVE_BITS: u32 = 8;
/// A method's body has no public inputs, so only the constant comes before its private wires.
const FIRST_WIRE: usize = 1;

struct Search<'a> {
    machine: &'a Machine,
    call: &'a Invocation<'a>,
    records: &'a BTreeMap<Key, Record>,
    system: &'a System,
    /// For each wire, the first row that has it.
    first_rows: Vec<usize>,
}

pub(super) fn check(
    machine: &Machine,
    call: &Invocation<'_>,
    records: &BTreeMap<Key, Record>,
) -> Result<(), Mistake> {
    let honest = machine.execute(call, &mut { records })?;
    let (outcome, builder) = machine.run(Mode::Values, &Lies::new(), call, &mut { records })?;
    let (system, assignment) = (machine.body(call.method), builder.assignment());
    let search = Search {
        machine,
        call,
        records,
        system,
        first_rows: first_rows(system),
    };
    let rng = &mut ChaCha8Rng::seed_from_u64(0);

    for hint in &outcome.hints {
        for values in search
            .other_values(hint)
            .into_iter()
            .choose_multiple(rng, MAX_HINT_VALUES)
        {
            if search
                .attempt(
                    hint.leaves
                        .iter()
                        .map(|(wire, _)| *wire)
                        .zip(values)
                        .collect(),
                )
                .is_some()
            {
                let message = "this hint has two valid values, so the operator may choose: its \
                               check must hold for one value only";
                return Err(Mistake::new(hint.line, message));
            }
        }
    }

    let mut sample = |kind, most| {
        (0..system.wires.len())
            .filter(|wire| system.wires[*wire].0 == kind)
            .choose_multiple(rng, most)
    };
    for wire in [
        sample(WireKind::Foreign, MAX_FOREIGN_WIRES),
        sample(WireKind::Derived, MAX_OWN_WIRES),
    ]
    .concat()
    {
        let value = assignment[FIRST_WIRE + wire];
        let lies = BTreeSet::from([
            value + Fr::ONE,
            value - Fr::ONE,
            -value,
            Fr::ZERO,
            Fr::rand(rng),
        ]);
        let differs = |lie| {
            search
                .attempt(Lies::from([(wire, lie)]))
                .is_some_and(|other| other != honest)
        };
        if lies.into_iter().filter(|lie| *lie != value).any(differs) {
            let message = "a wire made at or after this line can take a second value that \
                           changes the outcome: a constraint is missing";
            return Err(Mistake::new(system.wires[wire].1.line, message));
        }
    }
    Ok(())
}

fn first_rows(system: &System) -> Vec<usize> {
    let mut first_rows = vec![usize::MAX; system.shape.wires];
    for row in (0..system.rows.len()).rev() {
        system
            .row(row)
            .into_iter()
            .flatten()
            .for_each(|(_, wire)| first_rows[*wire] = row);
    }
    first_rows
}

impl Search<'_> {
    /// What the request does under these lies, if the witness can be mended around them.
    fn attempt(&self, mut lies: Lies) -> Option<Execution> {
        'run: for _ in 0..MAX_RUNS {
            let (outcome, builder) = self
                .machine
                .run(Mode::Values, &lies, self.call, &mut { self.records })
                .ok()?;
            let mut assignment = builder.assignment();
            if assignment.len() != self.system.shape.wires {
                return None;
            }
            lies.iter()
                .for_each(|(wire, value)| assignment[FIRST_WIRE + wire] = *value);
            for row in 0..self.system.rows.len() {
                if self.system.residue(row, &assignment) != Fr::ZERO {
                    let wire = self.mend(row, &lies, &mut assignment)?;
                    lies.insert(wire, assignment[FIRST_WIRE + wire]);
                    if self.system.wires[wire].0 != WireKind::Foreign {
                        continue 'run;
                    }
                }
            }
            return Some(self.machine.execution(&outcome));
        }
        None
    }

    /// Solves a broken row for a wire that no lie has fixed, and returns that wire.
    fn mend(&self, row: usize, lies: &Lies, assignment: &mut [Fr]) -> Option<usize> {
        let wires = self
            .system
            .row(row)
            .into_iter()
            .flatten()
            .filter_map(|(_, w)| w.checked_sub(FIRST_WIRE));
        // The framework's wires are mended only where they take a value over from a gadget, which
        // is the newest such wire in its row; running again then recomputes all that follow.
        let free = |wire: &usize| match self.system.wires[*wire] {
            _ if lies.contains_key(wire) => false,
            (WireKind::Foreign, _) => self.first_rows[FIRST_WIRE + wire] == row,
            (_, origin) => origin.check == Some(crate::check::Check::ImportRange),
        };
        wires
            .filter(free)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .rev()
            .find(|wire| {
                let (index, before) = (FIRST_WIRE + wire, assignment[FIRST_WIRE + wire]);
                let residue = self.system.residue(row, assignment);
                assignment[index] = before + Fr::ONE;
                let slope = self.system.residue(row, assignment) - residue;
                assignment[index] = before - residue * slope.inverse().unwrap_or_default();
                let solved = self.system.residue(row, assignment) == Fr::ZERO;
                if !solved {
                    assignment[index] = before;
                }
                solved
            })
    }

    /// Wrong values for a hint: each leaf nudged, pushed to its ends, or replaced by something in
    /// the request or the store; and the whole replaced by any like-shaped part of a record.
    fn other_values(&self, hint: &Hint) -> BTreeSet<Vec<Fr>> {
        let (honest, widths): (Vec<Fr>, Vec<u32>) = hint
            .leaves
            .iter()
            .map(|(_, leaf)| (leaf.wire().value(), leaf.bits()))
            .unzip();
        let known = self.known_values();
        let mut values = BTreeSet::from([vec![Fr::ZERO; honest.len()]]);
        values.extend(
            known
                .iter()
                .flat_map(|leaves| leaves.windows(honest.len().max(1)))
                .map(<[Fr]>::to_vec),
        );
        for (i, (value, bits)) in honest.iter().zip(&widths).enumerate() {
            let top = power_of_two((*bits).min(BLOCK_BITS)) - Fr::ONE;
            let near = [
                *value + Fr::ONE,
                *value - Fr::ONE,
                value.double(),
                -*value,
                Fr::ZERO,
                Fr::ONE,
                top,
            ];
            let all = (0..if *bits <= EXHAUSTIVE_BITS {
                1_u64 << bits
            } else {
                0
            })
                .map(Fr::from);
            for other in near
                .into_iter()
                .chain(all)
                .chain(known.iter().flatten().copied())
            {
                let mut leaves = honest.clone();
                leaves[i] = other;
                values.insert(leaves);
            }
            // Hints often hold numbers that trade off, such as the factors of a product.
            for j in 0..i {
                let mut leaves = honest.clone();
                leaves.swap(i, j);
                values.insert(leaves);
            }
        }
        values.retain(|leaves| {
            *leaves != honest
                && leaves.len() == widths.len()
                && leaves.iter().zip(&widths).all(|(l, w)| fits(*l, *w))
        });
        values
    }

    /// The leaves of the arguments, of the parameters, and of each record's key and value.
    fn known_values(&self) -> Vec<Vec<Fr>> {
        let schema = self.machine.schema();
        let record = |record: &Record| {
            let table = schema
                .tables
                .iter()
                .find(|table| table.tag == schema.layout.tag(record.key))?;
            let blocks = record
                .value
                .as_ref()
                .map_or(&[][..], |value| value.blocks());
            let value = schema.layout.packing(&table.value.widths()).unpack(blocks);
            Some(
                [
                    schema.layout.key_leaves(&table.key.widths(), record.key),
                    value,
                ]
                .concat(),
            )
        };
        let request = [self.call.args.to_vec(), self.call.params.to_vec()];
        self.records
            .values()
            .filter_map(record)
            .chain(request)
            .collect()
    }
}
