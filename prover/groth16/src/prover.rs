//! Proves witnesses of one circuit.

use ark_bn254::{Bn254, Fr, G1Projective, G2Projective};
use ark_ec::{CurveGroup, VariableBaseMSM};
use ark_ff::{AdditiveGroup, FftField, Field};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use rand::{CryptoRng, RngCore};

use crate::{KeyError, Proof, ProveError, ProvingKey, R1cs, TableBudget, VerifyingKey};

/// Proves witnesses of one circuit, on the current rayon pool. Share it between threads.
#[derive(Debug)]
pub struct Prover {
    r1cs: R1cs,
    key: ProvingKey,
}

impl Prover {
    /// Prepares to prove. It fails if the key is another circuit's.
    pub fn new(r1cs: R1cs, key: ProvingKey, _budget: &TableBudget) -> Result<Self, KeyError> {
        if key.r1cs_hash != r1cs.hash() {
            return Err(KeyError::WrongCircuit("the R1CS hashes differ"));
        }
        Ok(Self { r1cs, key })
    }

    /// The circuit.
    pub fn r1cs(&self) -> &R1cs {
        &self.r1cs
    }

    /// The key under which the proofs verify.
    pub fn verifying_key(&self) -> &VerifyingKey {
        &self.key.verifying_key
    }

    /// Builds the tables now, and says whether the budget had room for them.
    pub fn build_tables(&self) -> bool {
        false
    }

    /// Whether the next proof will use tables.
    pub fn has_tables(&self) -> bool {
        false
    }

    /// Proves a witness, `[1, public.., private..]`.
    pub fn prove(
        &self,
        witness: &[Fr],
        rng: &mut (impl RngCore + CryptoRng),
    ) -> Result<Proof, ProveError> {
        self.prove_with(witness, rng)
    }

    fn prove_with(&self, w: &[Fr], mut rng: &mut dyn RngCore) -> Result<Proof, ProveError> {
        let (r1cs, key) = (&self.r1cs, &self.key);
        if w.len() != r1cs.wires() {
            return Err(ProveError::WitnessLength {
                expected: r1cs.wires(),
                found: w.len(),
            });
        }
        if w[0] != Fr::ONE {
            return Err(ProveError::MissingConstant);
        }
        let (n, public) = (r1cs.domain_size(), r1cs.public_inputs() + 1);
        let [mut a, mut b, mut c] = r1cs.matrices().each_ref().map(|m| {
            (0..r1cs.constraints())
                .map(|r| m.row(r).map(|(c, i)| c * w[i]).sum())
                .collect::<Vec<Fr>>()
        });
        if let Some(row) = (0..a.len()).find(|&i| a[i] * b[i] != c[i]) {
            return Err(ProveError::Unsatisfied { row });
        }
        a.extend(&w[..public]);
        let domain = Radix2EvaluationDomain::<Fr>::new(n).expect("bounded");
        let coset = Fr::get_root_of_unity(2 * n as u64)
            .and_then(|g| domain.get_coset(g))
            .expect("bounded");
        for v in [&mut a, &mut b, &mut c] {
            v.resize(n, Fr::ZERO);
            domain.ifft_in_place(v);
            coset.fft_in_place(v);
        }
        let h: Vec<_> = (0..n).map(|i| a[i] * b[i] - c[i]).collect();
        let vk = &key.verifying_key;
        let raw = Proof {
            a: (G1Projective::msm_unchecked(&key.a, w) + vk.alpha_g1).into_affine(),
            b: (G2Projective::msm_unchecked(&key.b, w) + vk.beta_g2).into_affine(),
            c: (G1Projective::msm_unchecked(&key.l, &w[public..])
                + G1Projective::msm_unchecked(&key.h, &h))
            .into_affine(),
        };
        Ok(ark_groth16::Groth16::<Bn254>::rerandomize_proof(
            vk, &raw, &mut rng,
        ))
    }
}
