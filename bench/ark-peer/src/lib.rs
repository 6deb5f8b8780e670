//! Stock `ark-groth16`, as a peer in the benchmarks. It is a crate of its own so that arkworks'
//! generic code is optimised in every profile. This crate is internal to Sumac.

use ark_bn254::{Bn254, Fr};
use ark_ff::UniformRand;
use ark_groth16::{Groth16, PreparedVerifyingKey, ProvingKey, VerifyingKey};
use ark_relations::gr1cs::{
    ConstraintSynthesizer, ConstraintSystemRef, LinearCombination, Matrix, Result, Variable,
};
use rand::thread_rng;

/// A Groth16 proof.
pub type Proof = ark_groth16::Proof<Bn254>;

/// A circuit, with a key that arkworks made for it.
pub struct ArkProver {
    circuit: Circuit,
    key: ProvingKey<Bn254>,
}

struct Circuit {
    public_inputs: usize,
    wires: usize,
    matrices: [Matrix<Fr>; 3],
}

impl ArkProver {
    /// Makes a key. `public_inputs` leaves the constant wire out, and `wires` counts it.
    pub fn new(public_inputs: usize, wires: usize, matrices: [Matrix<Fr>; 3]) -> Result<Self> {
        let circuit = Circuit {
            public_inputs,
            wires,
            matrices,
        };
        let key = Groth16::<Bn254>::generate_random_parameters_with_reduction(
            &circuit,
            &mut thread_rng(),
        )?;
        Ok(Self { circuit, key })
    }

    /// Proves from the matrices, which is arkworks' quickest way: it synthesises nothing.
    pub fn prove(&self, witness: &[Fr]) -> Result<Proof> {
        let Circuit {
            public_inputs,
            matrices,
            ..
        } = &self.circuit;
        let [r, s] = [(); 2].map(|()| Fr::rand(&mut thread_rng()));
        Groth16::<Bn254>::create_proof_with_reduction_and_matrices(
            &self.key,
            r,
            s,
            matrices,
            public_inputs + 1,
            matrices[0].len(),
            witness,
        )
    }

    /// The verifier of its proofs.
    pub fn verifier(&self) -> ArkVerifier {
        ArkVerifier::new(&self.key.vk)
    }
}

/// A prepared verifying key.
pub struct ArkVerifier(PreparedVerifyingKey<Bn254>);

impl ArkVerifier {
    /// Prepares a key.
    pub fn new(key: &VerifyingKey<Bn254>) -> Self {
        Self(ark_groth16::prepare_verifying_key(key))
    }

    /// Whether the proof holds for the public part of a witness.
    pub fn accepts(&self, proof: &Proof, witness: &[Fr]) -> bool {
        let inputs = witness.get(1..self.0.vk.gamma_abc_g1.len());
        inputs.is_some_and(|inputs| {
            Groth16::<Bn254>::verify_proof(&self.0, proof, inputs) == Ok(true)
        })
    }
}

impl ConstraintSynthesizer<Fr> for &Circuit {
    /// Only for making keys, which asks for no values.
    fn generate_constraints(self, cs: ConstraintSystemRef<Fr>) -> Result<()> {
        let mut wires = vec![Variable::One];
        for wire in 1..self.wires {
            wires.push(match wire <= self.public_inputs {
                true => cs.new_input_variable(|| Ok(Fr::default()))?,
                false => cs.new_witness_variable(|| Ok(Fr::default()))?,
            });
        }
        for row in 0..self.matrices[0].len() {
            let side = |matrix: usize| {
                let terms = self.matrices[matrix][row].iter();
                LinearCombination(terms.map(|&(weight, wire)| (weight, wires[wire])).collect())
            };
            cs.enforce_r1cs_constraint(|| side(0), || side(1), || side(2))?;
        }
        Ok(())
    }
}
