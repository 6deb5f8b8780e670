//! From a finished constraint system to the form that a release holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ark_ff::Zero;
use sumac_primitives::{
    Fr,
    spartan::{Circuit, Circuits, Term},
};

use crate::system::System;

/// Collects a program's circuits, which share their coefficients.
#[derive(Default)]
pub(super) struct Compiler {
    coefficients: Vec<Fr>,
    places: HashMap<Fr, u32>,
    list: Vec<Circuit>,
}

impl Compiler {
    /// Adds a circuit whose first `inputs` inputs are its shape's. Any other stands for the
    /// constant. Returns where each wire of the circuit lies in an assignment of `system`.
    pub(super) fn add(&mut self, system: &System, inputs: usize, accesses: u16) -> Vec<usize> {
        let own = 1 + system.shape.public_inputs..system.shape.wires;
        let bit_of = |row: usize| system.bit_wire(row).filter(|wire| own.contains(wire));
        let bits: BTreeSet<usize> = (0..system.rows.len()).filter_map(bit_of).collect();
        // The wide wires come first, so that only a few generators meet wide scalars.
        let wide = own.clone().filter(|wire| !bits.contains(wire));
        let order: Vec<usize> = wide.chain(bits.iter().copied()).collect();
        let mut columns = vec![0; system.shape.wires];
        for (column, wire) in (0..).zip((0..=inputs).chain(order.iter().copied())) {
            columns[wire] = column;
        }

        let rows = (0..system.rows.len()).filter(|row| bit_of(*row).is_none());
        let rows = rows.map(|row| system.row(row).map(|terms| self.form(terms, &columns)));
        let circuit = Circuit {
            accesses,
            wires: order.len() as u32,
            bits: bits.len() as u32,
            rows: rows.collect(),
        };
        self.list.push(circuit);
        order
    }

    /// By rising column and with each column once, however arkworks happens to list the terms.
    fn form(&mut self, terms: &[(Fr, usize)], columns: &[u32]) -> Vec<Term> {
        let mut sums = BTreeMap::<u32, Fr>::new();
        for (weight, wire) in terms {
            *sums.entry(columns[*wire]).or_default() += weight;
        }
        let terms = sums.into_iter().filter(|(_, weight)| !weight.is_zero());
        let mut place = |weight: Fr| {
            *self.places.entry(weight).or_insert_with(|| {
                self.coefficients.push(weight);
                self.coefficients.len() as u32 - 1
            })
        };
        terms
            .map(|(column, weight)| (column, place(weight)))
            .collect()
    }

    pub(super) fn finish(self) -> Circuits {
        Circuits {
            coefficients: self.coefficients,
            list: self.list,
        }
    }
}
