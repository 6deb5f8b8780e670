//! Tests of the whole engine, and the circuit that they share.

mod budget;
mod files;
mod proofs;
mod zkey;

use ark_bn254::{Bn254, Fr, G1Projective, G2Projective};
use ark_ec::PrimeGroup;
use ark_ff::{Field, UniformRand};
use ark_groth16::Groth16;
use ark_relations::gr1cs::{
    self, ConstraintSynthesizer, ConstraintSystemRef, LinearCombination, Matrix, Variable,
};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Proof, Prover, ProvingKey, R1cs, TableBudget};

pub(crate) fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// A satisfied circuit of bits, products and dense rows, with one wire that no row uses.
#[derive(Clone)]
struct Sample {
    public_inputs: usize,
    matrices: [Matrix<Fr>; 3],
    witness: Vec<Fr>,
}

impl Sample {
    const KEY_SEED: u64 = 99;

    fn new(constraints: usize, public_inputs: usize) -> Self {
        let mut rng = seeded(constraints as u64);
        let mut witness = vec![Fr::ONE];
        witness.extend((0..=public_inputs).map(|_| Fr::rand(&mut rng)));
        let mut matrices: [Matrix<Fr>; 3] = Default::default();
        for row in 0..constraints {
            let new = witness.len();
            let sides = if row % 4 == 3 {
                witness.push(Fr::from(rng.r#gen::<bool>()));
                [
                    vec![(Fr::ONE, 0), (-Fr::ONE, new)],
                    vec![(Fr::ONE, new)],
                    vec![],
                ]
            } else {
                let [a, b, mut c] = [2, 1, row % 9].map(|terms| {
                    let wires = (0..new)
                        .filter(|&wire| wire != public_inputs + 1)
                        .rev()
                        .take(20);
                    let wires: Vec<_> = wires.collect();
                    let term = |_| (Fr::rand(&mut rng), wires[rng.gen_range(0..wires.len())]);
                    (0..terms).map(term).collect::<Vec<_>>()
                });
                let value =
                    |row: &[(Fr, usize)]| row.iter().map(|&(k, w)| k * witness[w]).sum::<Fr>();
                witness.push(value(&a) * value(&b) - value(&c));
                c.push((Fr::ONE, new));
                [a, b, c]
            };
            matrices
                .iter_mut()
                .zip(sides)
                .for_each(|(matrix, side)| matrix.push(side));
        }
        Self {
            public_inputs,
            matrices,
            witness,
        }
    }

    fn r1cs(&self) -> R1cs {
        R1cs::new(
            self.public_inputs,
            self.witness.len(),
            self.matrices.clone(),
        )
        .unwrap()
    }

    fn key(&self) -> ProvingKey {
        ProvingKey::setup(&self.r1cs(), &mut seeded(Self::KEY_SEED))
    }

    /// The key that stock arkworks, with its own reduction, makes from the same secrets.
    fn arkworks_key(&self) -> ark_groth16::ProvingKey<Bn254> {
        let mut rng = seeded(Self::KEY_SEED);
        let [alpha, beta, gamma, delta] = [(); 4].map(|()| Fr::rand(&mut rng));
        let (g1, g2) = (G1Projective::generator(), G2Projective::generator());
        Groth16::<Bn254>::generate_parameters_with_qap(
            self, alpha, beta, gamma, delta, g1, g2, &mut rng,
        )
        .unwrap()
    }

    fn prover(&self, budget: &TableBudget) -> Prover {
        Prover::new(self.r1cs(), self.key(), budget).unwrap()
    }

    fn verifies(&self, prover: &Prover, proof: &Proof) -> bool {
        let key = ark_groth16::prepare_verifying_key(prover.verifying_key());
        Groth16::<Bn254>::verify_proof(&key, proof, &self.witness[1..=self.public_inputs]).unwrap()
    }
}

impl ConstraintSynthesizer<Fr> for &Sample {
    fn generate_constraints(self, cs: ConstraintSystemRef<Fr>) -> gr1cs::Result<()> {
        let mut wires = vec![Variable::One];
        for (wire, &value) in self.witness.iter().enumerate().skip(1) {
            wires.push(match wire <= self.public_inputs {
                true => cs.new_input_variable(|| Ok(value))?,
                false => cs.new_witness_variable(|| Ok(value))?,
            });
        }
        for row in 0..self.matrices[0].len() {
            let side = |matrix: usize| {
                let terms = self.matrices[matrix][row].iter();
                LinearCombination(terms.map(|&(k, wire)| (k, wires[wire])).collect())
            };
            cs.enforce_r1cs_constraint(|| side(0), || side(1), || side(2))?;
        }
        Ok(())
    }
}
