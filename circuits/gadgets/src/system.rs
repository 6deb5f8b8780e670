//! A finished circuit's rows, and their evaluation.
//!
//! arkworks' `is_satisfied` reads cached sums and so misses a changed wire. Every verdict on a
//! witness comes from here instead.

use std::sync::OnceLock;

use ark_ff::{AdditiveGroup, Field};
use ark_relations::gr1cs::Matrix;
use sumac_primitives::Fr;

use crate::{
    check::{Check, WireKind},
    mistake::{Line, Mistake},
};

/// A circuit as R1CS matrices, over the constant one, the public inputs, then the private wires.
pub struct Shape {
    /// The number of public inputs, without the constant.
    pub public_inputs: usize,
    /// The number of wires of every kind, with the constant.
    pub wires: usize,
    /// `A`, `B` and `C`.
    pub matrices: [Matrix<Fr>; 3],
}

/// Where a row or a wire came from.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) line: Line,
    pub(crate) check: Option<Check>,
}

/// A circuit that knows where each row and private wire came from.
pub(crate) struct System {
    pub(crate) shape: Shape,
    pub(crate) rows: Vec<Origin>,
    pub(crate) wires: Vec<(WireKind, Origin)>,
    sorted: OnceLock<Sorted>,
}

/// Most rows of a method only say that a wire is 0 or 1, which takes no arithmetic to check.
#[derive(Default)]
struct Sorted {
    /// The `w` of each row `w·w = w`.
    bit_wires: Vec<usize>,
    other_rows: Vec<usize>,
}

impl System {
    pub(crate) fn new(shape: Shape, rows: Vec<Origin>, wires: Vec<(WireKind, Origin)>) -> Self {
        Self {
            shape,
            rows,
            wires,
            sorted: OnceLock::new(),
        }
    }

    /// The terms of a row's three sides.
    pub(crate) fn row(&self, row: usize) -> [&[(Fr, usize)]; 3] {
        self.shape
            .matrices
            .each_ref()
            .map(|matrix| &matrix[row][..])
    }

    /// `a·b − c` for one row: zero when the row holds.
    pub(crate) fn residue(&self, row: usize, assignment: &[Fr]) -> Fr {
        let [a, b, c] = self.row(row).map(|terms| evaluate(terms, assignment));
        a * b - c
    }

    /// The origins of the rows that an assignment breaks.
    pub(crate) fn broken(&self, assignment: &[Fr]) -> impl Iterator<Item = Origin> {
        let rows = (0..self.rows.len()).filter(|row| self.residue(*row, assignment) != Fr::ZERO);
        rows.map(|row| self.rows[row])
    }

    /// Whether an assignment has the right length and breaks no row.
    pub(crate) fn accepts(&self, assignment: &[Fr]) -> bool {
        let sorted = self.sorted.get_or_init(|| self.sort());
        let is_bit = |wire: &usize| [Fr::ZERO, Fr::ONE].contains(&assignment[*wire]);
        let holds = |row: &usize| self.residue(*row, assignment) == Fr::ZERO;
        assignment.len() == self.shape.wires
            && sorted.bit_wires.iter().all(is_bit)
            && sorted.other_rows.iter().all(holds)
    }

    /// The `w` of a row that is `w·w = w`.
    pub(crate) fn bit_wire(&self, row: usize) -> Option<usize> {
        match self.row(row) {
            [a @ [(weight, wire)], b, c] if *weight == Fr::ONE && a == b && a == c => Some(*wire),
            _ => None,
        }
    }

    fn sort(&self) -> Sorted {
        let mut sorted = Sorted::default();
        for row in 0..self.rows.len() {
            match self.bit_wire(row) {
                Some(wire) => sorted.bit_wires.push(wire),
                None => sorted.other_rows.push(row),
            }
        }
        sorted
    }

    /// Names the first row that an assignment of the right length breaks.
    pub(crate) fn check(&self, assignment: &[Fr]) -> Result<(), Mistake> {
        self.broken(assignment).next().map_or(Ok(()), |origin| {
            let rule = origin
                .check
                .map_or("it belongs to a gadget used here", Check::describe);
            Err(Mistake::new(
                origin.line,
                format!("a constraint is not satisfied: {rule}"),
            ))
        })
    }

    /// The line at which `other`, another run of the same code, first differs, if it does. The
    /// first `skipped` private wires of `other` are none of that code's.
    pub(crate) fn difference(&self, other: &Self, skipped: usize) -> Option<Line> {
        let moved = |&(weight, wire): &(Fr, usize)| match wire {
            wire if wire <= self.shape.public_inputs => (weight, wire),
            wire => (weight, wire + skipped),
        };
        let is_same = |row: usize| {
            let mut sides = self.row(row).into_iter().zip(other.row(row));
            sides.all(|(ours, theirs)| ours.iter().map(moved).eq(theirs.iter().copied()))
        };
        let shared = self.rows.len().min(other.rows.len());
        let first = (0..shared).find(|row| !is_same(*row)).unwrap_or(shared);
        let same_size =
            self.rows.len() == other.rows.len() && self.wires.len() + skipped == other.wires.len();
        if first == shared && same_size {
            return None;
        }
        // Where one run has an extra step, that step has the earlier line of the two.
        let origins = [self, other].map(|system| system.rows.get(first).or(system.rows.last()));
        let line = origins
            .into_iter()
            .flatten()
            .map(|origin| origin.line)
            .min_by_key(|l| l.line());
        Some(line.expect("circuits that differ have rows"))
    }
}

fn evaluate(terms: &[(Fr, usize)], assignment: &[Fr]) -> Fr {
    terms
        .iter()
        .fold(Fr::ZERO, |sum, (weight, wire)| match assignment[*wire] {
            value if value == Fr::ZERO => sum,
            value if value == Fr::ONE => sum + weight,
            value if *weight == Fr::ONE => sum + value,
            value => sum + value * weight,
        })
}
