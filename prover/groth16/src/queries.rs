//! The three multiplications of a proof, and the only place where an unblinded proof exists.

use ark_bn254::Bn254;
use ark_ec::CurveGroup;
use ark_groth16::Groth16;
use rand::RngCore;
use sumac_msm::{Base, Bases, Cpu, Limbs, Pace, Quadratic, Table};

use crate::fft::bit_reversed;
use crate::{Proof, ProvingKey, R1cs, VerifyingKey};

/// A proving key, arranged for the scalars that [`Qap`](crate::qap::Qap) gives.
pub(crate) struct Queries {
    pub(crate) cpu: Cpu,
    pub(crate) verifying_key: VerifyingKey,
    a: Bases<Base>,
    b: Bases<Quadratic>,
    /// L and H, which are only needed as their sum.
    c: Bases<Base>,
}

/// The tables of a key's [`Queries`].
pub(crate) struct Tables {
    a: Table<Base>,
    b: Table<Quadratic>,
    c: Table<Base>,
}

impl Queries {
    pub(crate) fn new(key: ProvingKey, r1cs: &R1cs, cpu: Cpu) -> Self {
        let bits = r1cs.bit_wires();
        let is_bit = |index: usize| bits.get(index) == Some(&true);
        let size = key.h.len();
        let l = (r1cs.public_inputs() + 1..).zip(&key.l);
        let h = (0..size).map(|index| (r1cs.wires() + index, &key.h[bit_reversed(index, size)]));
        Self {
            cpu,
            a: Bases::new(key.a.iter().enumerate(), is_bit),
            b: Bases::new(key.b.iter().enumerate(), is_bit),
            c: Bases::new(l.chain(h), is_bit),
            verifying_key: key.verifying_key,
        }
    }

    pub(crate) fn table_bytes(&self) -> usize {
        self.a.table_bytes() + self.b.table_bytes() + self.c.table_bytes()
    }

    pub(crate) fn tables(&self, pace: Pace) -> Option<Tables> {
        Some(Tables {
            a: self.a.table(self.cpu, pace)?,
            b: self.b.table(self.cpu, pace)?,
            c: self.c.table(self.cpu, pace)?,
        })
    }

    /// Proves with `r = s = 0`, which needs no B in G1.
    pub(crate) fn prove(&self, scalars: &[Limbs], tables: Option<&Tables>) -> Unblinded<'_> {
        let a = || self.a.multiply(scalars, tables.map(|t| &t.a), self.cpu);
        let b = || self.b.multiply(scalars, tables.map(|t| &t.b), self.cpu);
        let c = || self.c.multiply(scalars, tables.map(|t| &t.c), self.cpu);
        let (c, (b, a)) = rayon::join(c, || rayon::join(b, a));
        let key = &self.verifying_key;
        let proof = Proof {
            a: (a + key.alpha_g1).into_affine(),
            b: (b + key.beta_g2).into_affine(),
            c: c.into_affine(),
        };
        Unblinded { proof, key }
    }
}

/// A proof that is a function of its witness, so that anyone could test a guess against it. It can
/// only be blinded.
pub(crate) struct Unblinded<'a> {
    proof: Proof,
    key: &'a VerifyingKey,
}

impl Unblinded<'_> {
    /// A proof drawn uniformly from all proofs of the statement.
    pub(crate) fn blind(self, mut rng: &mut dyn RngCore) -> Proof {
        Groth16::<Bn254>::rerandomize_proof(self.key, &self.proof, &mut rng)
    }
}
