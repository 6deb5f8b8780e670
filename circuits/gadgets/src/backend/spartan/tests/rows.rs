//! Lies against the rows that a verifier builds: each breaks one row, and no other.

use ark_ff::Field;
use sumac_primitives::{
    Fr,
    spartan::{Bag, Form, Part, R1cs, Seed, output_of, scan_wires},
};

use super::{FULL, get, machine, proving};
use crate::{
    backend::{
        liar::Liar,
        spartan::{Synthesizer, synthesizer::shape},
    },
    check::{Check, WireKind},
};

const SEED: Seed = Seed([7; 32]);
const GET: Part = Part::Method(0);

struct Case {
    r1cs: R1cs,
    public: Vec<Fr>,
    vectors: Vec<Vec<Fr>>,
}

impl Case {
    /// What `liar`, a prover of `get`, commits to.
    fn of(liar: &Liar) -> Self {
        let machine = machine();
        let synthesizer = Synthesizer::new(&machine).unwrap();
        let (public, vectors) =
            (synthesizer.arrange(&machine, GET, SEED, &liar.assignment())).unwrap();
        Self {
            r1cs: (synthesizer.circuits().r1cs(machine.schema(), GET, SEED)).unwrap(),
            public,
            vectors,
        }
    }

    /// The scan of a page of gaps in which the first entry changes, and the second does not.
    fn scan() -> Self {
        let (machine, part) = (machine(), Part::Scan(Bag::Gaps));
        let [old, new] = [1, 9].map(|first| Vec::from([first, 2, 3, 4, 5, 6].map(Fr::from)));
        let (mut wires, _) = scan_wires(&machine.schema().layout, Bag::Gaps, SEED, &old, &new);
        assert_eq!(wires.len(), 2);
        wires.resize(4, 0.into());
        let synthesizer = Synthesizer::new(&machine).unwrap();
        Self {
            r1cs: (synthesizer.circuits().r1cs(machine.schema(), part, SEED)).unwrap(),
            public: Vec::new(),
            vectors: vec![old, new, wires],
        }
    }

    fn value(&self, form: &Form) -> Fr {
        R1cs::evaluate(form, &self.public, &self.vectors)
    }

    fn broken(&self) -> usize {
        let is_broken = |[a, b, c]: &&[Form; 3]| self.value(a) * self.value(b) != self.value(c);
        self.r1cs.rows.iter().filter(is_broken).count()
    }

    fn add(mut self, vector: usize, position: usize) -> Self {
        let vector = &mut self.vectors[vector];
        vector.resize(vector.len().max(position + 1), 0.into());
        vector[position] += Fr::ONE;
        self
    }
}

#[test]
fn an_honest_request_outputs_the_weights_of_its_moves() {
    let (case, machine) = (Case::of(&proving(get(FULL))), machine());
    let moves = shape(&machine, GET).unwrap().moves;
    let output = output_of(&machine.schema().layout, SEED, &moves, &case.vectors[2]);
    assert_eq!(case.r1cs.run(&case.public, &case.vectors), Some(output));
    assert_ne!(output, 0.into());
}

#[test]
fn a_weight_of_the_provers_choice_breaks_only_its_own_row() {
    for weight in 0..2 {
        assert_eq!(Case::of(&proving(get(FULL))).add(3, weight).broken(), 1);
    }
}

#[test]
fn a_block_that_the_circuit_does_not_see_breaks_only_the_row_for_that() {
    let honest = || Case::of(&proving(get(FULL)));
    for (message, position) in [(0, 1), (1, 1), (0, honest().r1cs.length - 1)] {
        assert_eq!(honest().add(message, position).broken(), 1);
    }
}

#[test]
fn a_bit_that_is_none_breaks_only_the_row_that_the_release_leaves_out() {
    // A key of 2³² + 1 passes its range check if the top bit may be 2.
    let mut liar = proving(get(FULL)).set(Check::ArgumentRange, 0, (1u64 << 32) + 1);
    let wires = liar.system.wires.iter().enumerate();
    let mut bits = wires.filter(|(_, (kind, origin))| {
        *kind == WireKind::RangeBit && origin.check == Some(Check::ArgumentRange)
    });
    let (top, _) = bits.next_back().unwrap();
    liar.lies.insert(top, 2.into());
    assert_eq!(Case::of(&liar).broken(), 1);
}

#[test]
fn a_scan_that_hides_a_change_or_makes_one_up_breaks_one_row() {
    assert_eq!(Case::scan().broken(), 0);
    let mut hidden = Case::scan();
    hidden.vectors[2].clear();
    assert_eq!(hidden.broken(), 1);
    assert_eq!(Case::scan().add(2, 3).broken(), 1);
}
