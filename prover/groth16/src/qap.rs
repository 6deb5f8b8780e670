//! From a witness to the scalars of the multiplications, by the QAP reduction of snarkjs.
//!
//! `A·B − C` vanishes on the domain, so its values on the other half of the doubled domain
//! determine it. Those values are the scalars of H: there is no division and no seventh FFT.

use ark_bn254::{Fr, FrConfig};
use ark_ff::{AdditiveGroup, Field, PrimeField};
use rayon::prelude::*;
use sumac_msm::{Arithmetic, FR, Limbs, to_ark};

use crate::fft::{Fft, bit_reversed};
use crate::r1cs::{Sparse, Term};
use crate::{ProveError, R1cs};

/// The least number of rows or wires that is worth a task.
const MIN_TASK: usize = 1 << 10;
/// The integer 1. A Montgomery product with it leaves Montgomery form.
const PLAIN_ONE: Limbs = [1, 0, 0, 0];

pub(crate) struct Qap {
    pub(crate) r1cs: R1cs,
    fft: Fft,
}

impl Qap {
    pub(crate) fn new(r1cs: R1cs) -> Self {
        let fft = Fft::new(r1cs.domain_size());
        Self { r1cs, fft }
    }

    /// Checks the witness. Returns, as plain integers, its values and then the scalars of H in
    /// bit-reversed order.
    pub(crate) fn scalars(
        &self,
        witness: &[Fr],
        arith: impl Arithmetic,
    ) -> Result<Vec<Limbs>, ProveError> {
        let (expected, found) = (self.r1cs.wires(), witness.len());
        if found != expected {
            return Err(ProveError::WitnessLength { expected, found });
        }
        if witness[0] != Fr::ONE {
            return Err(ProveError::MissingConstant);
        }
        let mut columns = self.evaluate(witness, arith)?;
        columns
            .par_iter_mut()
            .for_each(|values| self.fft.extend(values, arith));

        // Each extension is n times too large. As plain integers, these factors also take their
        // products out of Montgomery form.
        let over_size = Fr::from(self.r1cs.domain_size() as u64)
            .inverse()
            .unwrap_or_default();
        let [for_ab, for_c] = [over_size.square(), -over_size].map(|f| f.into_bigint().0);
        let [a, b, c] = &columns;
        let h = (a, b, c)
            .into_par_iter()
            .map(|(a, b, c)| arith.mul_add(FR, &arith.mul(FR, a, b), &for_ab, c, &for_c));
        let wires = witness
            .par_iter()
            .map(|value| arith.mul(FR, &value.0.0, &PLAIN_ONE));
        let scalars = wires.chain(h).with_min_len(MIN_TASK);
        Ok(scalars
            .map(|scalar| to_ark::<FrConfig>(scalar).0.0)
            .collect())
    }

    /// `A·w`, `B·w` and `C·w` in bit-reversed order, if they satisfy every constraint.
    fn evaluate(
        &self,
        witness: &[Fr],
        arith: impl Arithmetic,
    ) -> Result<[Vec<Limbs>; 3], ProveError> {
        let (size, constraints) = (self.r1cs.domain_size(), self.r1cs.constraints());
        let rows = (0..constraints).into_par_iter().with_min_len(MIN_TASK);
        let [a, b, c] = self.r1cs.matrices();
        let row = |row| [a, b, c].map(|matrix| dot(matrix, row, witness, arith));
        let rows: Vec<[Limbs; 3]> = rows.map(row).collect();

        let violated = |[a, b, c]: &[Limbs; 3]| {
            to_ark::<FrConfig>(arith.sub(FR, &arith.mul(FR, a, b), c)) != Fr::ZERO
        };
        if let Some(row) = rows
            .par_iter()
            .with_min_len(MIN_TASK)
            .position_first(violated)
        {
            return Err(ProveError::Unsatisfied { row });
        }

        let inputs = &witness[..=self.r1cs.public_inputs()];
        Ok([0, 1, 2].map(|matrix| {
            let value = |position| match bit_reversed(position, size) {
                row if row < constraints => rows[row][matrix],
                row if matrix == 0 => inputs.get(row - constraints).map_or([0; 4], |w| w.0.0),
                _ => [0; 4],
            };
            (0..size)
                .into_par_iter()
                .with_min_len(MIN_TASK)
                .map(value)
                .collect()
        }))
    }
}

/// One row times the witness.
#[inline]
fn dot(matrix: &Sparse, row: usize, witness: &[Fr], arith: impl Arithmetic) -> Limbs {
    let mut sum = [0; 4];
    for &term in matrix.terms(row) {
        let (value, coefficient) = (
            &witness[term.wire as usize].0.0,
            &matrix.coefficient(term).0.0,
        );
        sum = match term.coefficient {
            Term::ONE => arith.add(FR, &sum, value),
            Term::MINUS_ONE => arith.sub(FR, &sum, value),
            _ if term.wire == 0 => arith.add(FR, &sum, coefficient),
            _ => arith.add(FR, &sum, &arith.mul(FR, value, coefficient)),
        };
    }
    sum
}
