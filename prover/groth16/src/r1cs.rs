//! Constraint systems, in one canonical and compact form.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use ark_bn254::Fr;
use ark_ff::{AdditiveGroup, Field, PrimeField};
use ark_relations::gr1cs::Matrix;
use sha2::{Digest, Sha256};

use crate::CircuitError;

/// The most wires, and the most rows, of a circuit. It keeps every index into a table in 31 bits.
pub(crate) const MAX_SIZE: usize = 1 << 24;
/// The most terms of one matrix.
const MAX_TERMS: usize = 1 << 30;
const HASH_LABEL: &[u8] = b"sumac r1cs v1";

/// A rank-1 constraint system: `(A·w) ∘ (B·w) = C·w` for a witness `w = [1, public.., private..]`.
///
/// Clones share their memory.
#[derive(Clone)]
pub struct R1cs {
    public_inputs: usize,
    wires: usize,
    matrices: Arc<[Sparse; 3]>,
    hash: [u8; 32],
}

impl R1cs {
    /// Builds a system from the matrices A, B and C. `public_inputs` leaves the constant wire out,
    /// and `wires` counts it.
    pub fn new(
        public_inputs: usize,
        wires: usize,
        matrices: [Matrix<Fr>; 3],
    ) -> Result<Self, CircuitError> {
        let heights = matrices.each_ref().map(Vec::len);
        if heights != [heights[0]; 3] {
            return Err(CircuitError::UnevenMatrices(heights));
        }
        if public_inputs >= wires {
            return Err(CircuitError::TooFewWires {
                wires,
                public_inputs,
            });
        }
        at_most(wires, MAX_SIZE, "wires")?;
        at_most(heights[0] + public_inputs + 1, MAX_SIZE, "constraints")?;

        let [a, b, c] = matrices.map(|matrix| Sparse::new(matrix, wires));
        let matrices = Arc::new([a?, b?, c?]);
        let mut hasher = Sha256::new_with_prefix(HASH_LABEL);
        for count in [public_inputs, wires, heights[0]] {
            hasher.update((count as u32).to_le_bytes());
        }
        for matrix in matrices.iter() {
            matrix.hash_into(&mut hasher);
        }
        Ok(Self {
            public_inputs,
            wires,
            matrices,
            hash: hasher.finalize().into(),
        })
    }

    /// The system's SHA-256. It is the same on every machine, and does not depend on the order of
    /// a row's terms, on repeated wires or on zero coefficients.
    ///
    /// It covers the label `sumac r1cs v1`; the numbers of public inputs, wires and constraints;
    /// then each row of A, of B and of C, as its number of terms and each term's wire and
    /// coefficient, by rising wire. Counts and wires take 4 bytes and coefficients 32, all
    /// little-endian.
    pub fn hash(&self) -> [u8; 32] {
        self.hash
    }

    /// The number of public inputs, without the constant.
    pub fn public_inputs(&self) -> usize {
        self.public_inputs
    }

    /// The number of wires, with the constant: the length of a witness.
    pub fn wires(&self) -> usize {
        self.wires
    }

    /// The number of constraints.
    pub fn constraints(&self) -> usize {
        self.matrices[0].starts.len() - 1
    }

    /// The size of the FFT domain. After the constraints, it holds one row of A for the constant
    /// and for each public input, which keeps their polynomials independent.
    pub fn domain_size(&self) -> usize {
        (self.constraints() + self.public_inputs + 1).next_power_of_two()
    }

    /// Whether `witness`, `[1, public.., private..]`, satisfies every constraint. Proving checks
    /// this by itself.
    pub fn is_satisfied_by(&self, witness: &[Fr]) -> bool {
        let holds = |row| {
            let [a, b, c]: [Fr; 3] = self.matrices.each_ref().map(|matrix| {
                matrix
                    .row(row)
                    .map(|(factor, wire)| factor * witness[wire])
                    .sum()
            });
            a * b == c
        };
        witness.len() == self.wires
            && witness[0] == Fr::from(1)
            && (0..self.constraints()).all(holds)
    }

    pub(crate) fn matrices(&self) -> &[Sparse; 3] {
        &self.matrices
    }

    /// Marks the wires that are 0 or 1 in every satisfying witness, because a constraint is a
    /// quadratic in that wire alone with those two roots.
    pub(crate) fn bit_wires(&self) -> Vec<bool> {
        let mut bits = vec![false; self.wires];
        for row in 0..self.constraints() {
            let Some(wire) = self.matrices[0].terms(row).last().map(|term| term.wire) else {
                continue;
            };
            let lines = self.matrices.each_ref().map(|m| m.line(row, wire as usize));
            if let [Some([a0, a1]), Some([b0, b1]), Some([c0, c1])] = lines {
                bits[wire as usize] |=
                    a1 * b1 != Fr::ZERO && a0 * b0 == c0 && (a0 + a1) * (b0 + b1) == c0 + c1;
            }
        }
        bits
    }
}

impl fmt::Debug for R1cs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("R1cs")
            .field("public_inputs", &self.public_inputs)
            .field("wires", &self.wires)
            .field("constraints", &self.constraints())
            .finish_non_exhaustive()
    }
}

fn at_most(count: usize, limit: usize, what: &'static str) -> Result<(), CircuitError> {
    if count > limit {
        return Err(CircuitError::TooLarge { what, limit });
    }
    Ok(())
}

/// A wire, times an entry of its matrix's list of coefficients.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub(crate) wire: u32,
    pub(crate) coefficient: u32,
}

impl Term {
    /// Where every matrix lists 1, which needs no multiplication.
    pub(crate) const ONE: u32 = 0;
    /// Where every matrix lists −1.
    pub(crate) const MINUS_ONE: u32 = 1;
}

/// A matrix by rows. Circuits repeat a few coefficients many times, so each is stored once.
pub(crate) struct Sparse {
    starts: Vec<u32>,
    terms: Vec<Term>,
    coefficients: Vec<Fr>,
}

impl Sparse {
    fn new(matrix: Matrix<Fr>, wires: usize) -> Result<Self, CircuitError> {
        let terms = matrix.iter().map(Vec::len).sum();
        at_most(terms, MAX_TERMS, "terms in one matrix")?;
        let mut known = HashMap::from([(Fr::ONE, Term::ONE), (-Fr::ONE, Term::MINUS_ONE)]);
        let mut sparse = Self {
            starts: vec![0],
            terms: Vec::with_capacity(terms),
            coefficients: vec![Fr::ONE, -Fr::ONE],
        };
        for (row, mut terms) in matrix.into_iter().enumerate() {
            if let Some(&(_, wire)) = terms.iter().find(|term| term.1 >= wires) {
                return Err(CircuitError::UnknownWire { row, wire });
            }
            canonicalize(&mut terms);
            for (value, wire) in terms {
                let coefficient = *known.entry(value).or_insert_with(|| {
                    sparse.coefficients.push(value);
                    sparse.coefficients.len() as u32 - 1
                });
                let wire = wire as u32;
                sparse.terms.push(Term { wire, coefficient });
            }
            sparse.starts.push(sparse.terms.len() as u32);
        }
        Ok(sparse)
    }

    /// A row's terms as they are stored.
    #[inline]
    pub(crate) fn terms(&self, row: usize) -> &[Term] {
        &self.terms[self.starts[row] as usize..self.starts[row + 1] as usize]
    }

    #[inline]
    pub(crate) fn coefficient(&self, term: Term) -> &Fr {
        &self.coefficients[term.coefficient as usize]
    }

    /// A row's coefficients and wires, by rising wire.
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = (Fr, usize)> {
        let terms = self.terms(row).iter();
        terms.map(|&term| (*self.coefficient(term), term.wire as usize))
    }

    /// A row as `[constant, slope]`, if it depends on no wire but this one.
    fn line(&self, row: usize, wire: usize) -> Option<[Fr; 2]> {
        let mut line = [Fr::ZERO; 2];
        for (coefficient, other) in self.row(row) {
            let power = [0, wire].iter().position(|&known| known == other)?;
            line[power] = coefficient;
        }
        Some(line)
    }

    fn hash_into(&self, hasher: &mut Sha256) {
        let encoded: Vec<_> = self.coefficients.iter().map(scalar_bytes).collect();
        for row in 0..self.starts.len() - 1 {
            let terms = self.terms(row);
            hasher.update((terms.len() as u32).to_le_bytes());
            for term in terms {
                hasher.update(term.wire.to_le_bytes());
                hasher.update(encoded[term.coefficient as usize]);
            }
        }
    }
}

/// Sorts a row by wire, merges repeated wires and drops zeros.
pub(crate) fn canonicalize(row: &mut Vec<(Fr, usize)>) {
    row.sort_unstable_by_key(|term| term.1);
    row.dedup_by(|later, kept| {
        let repeated = later.1 == kept.1;
        if repeated {
            kept.0 += later.0;
        }
        repeated
    });
    row.retain(|term| term.0 != Fr::ZERO);
}

/// A scalar as a little-endian integer.
pub(crate) fn scalar_bytes(scalar: &Fr) -> [u8; 32] {
    limb_bytes(scalar.into_bigint().0)
}

pub(crate) fn limb_bytes(limbs: [u64; 4]) -> [u8; 32] {
    let mut bytes = [0; 32];
    bytes.copy_from_slice(limbs.map(u64::to_le_bytes).as_flattened());
    bytes
}
