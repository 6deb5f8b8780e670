//! The Fiat–Shamir transcript, from which every challenge of a proof comes (clause A2).

use ark_ff::PrimeField;
use sha2::{Digest, Sha256};
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Point, R1cs};

use super::statement::Statement;

/// Every label, in the order of first use.
pub mod label {
    /// The transcript's own.
    pub const PROTOCOL: &str = "sumac spartan argument 1";
    /// The statement's context.
    pub const CONTEXT: &str = "context";
    /// The hash of the dimensions, the rows and the output.
    pub const R1CS: &str = "r1cs";
    /// The number of instances.
    pub const INSTANCES: &str = "instances";
    /// One instance's public inputs.
    pub const PUBLIC: &str = "public";
    /// One instance's early commitments.
    pub const EARLY: &str = "early";
    /// `S`.
    pub const TOTAL: &str = "total";
    /// All late commitments.
    pub const LATE: &str = "late";
    /// Each coordinate of `τ`.
    pub const TAU: &str = "tau";
    /// `μ`.
    pub const MU: &str = "mu";
    /// A round of either sumcheck, and its challenge.
    pub const ROUND: &str = "round";
    /// `[a]`, `[b]`, `[c]` and `[o]`.
    pub const ENDS: &str = "ends";
    /// The product proof's nonces, and its challenge.
    pub const PRODUCT: &str = "product";
    /// The answers to that challenge.
    pub const ANSWERS: &str = "answers";
    /// `η`.
    pub const ETA: &str = "eta";
    /// Each `[z_f(s)]`.
    pub const VALUES: &str = "values";
    /// `λ`.
    pub const LAMBDA: &str = "lambda";
    /// `ξ`.
    pub const XI: &str = "xi";
    /// A fold's cross terms, and its challenge.
    pub const FOLD: &str = "fold";
    /// The opening's nonces, and its challenge.
    pub const MASK: &str = "mask";
}

/// A Merlin transcript, which takes in each message with its label and its length.
pub struct Transcript(merlin::Transcript);

impl Transcript {
    /// Starts from the whole statement and the `late` commitments.
    pub fn new(statement: Statement, late: &[Point]) -> Self {
        let mut transcript = Self(merlin::Transcript::new(label::PROTOCOL.as_bytes()));
        transcript.absorb(label::CONTEXT, statement.context);
        transcript.absorb(label::R1CS, &digest(statement.r1cs));
        transcript.absorb(label::INSTANCES, &count(statement.instances.len()));
        for instance in statement.instances {
            transcript.scalars(label::PUBLIC, &instance.public);
            transcript.points(label::EARLY, &instance.early);
        }
        transcript.points(label::TOTAL, &[statement.total]);
        transcript.points(label::LATE, late);
        transcript
    }

    /// Absorbs one message of points.
    pub fn points(&mut self, label: &'static str, points: &[Point]) {
        let encoded: Vec<_> = points.iter().map(|point| point.to_bytes()).collect();
        self.absorb(label, encoded.as_flattened());
    }

    /// Absorbs one message of scalars.
    pub fn scalars(&mut self, label: &'static str, scalars: &[Fr]) {
        let encoded: Vec<_> = scalars.iter().map(limbs).collect();
        self.absorb(label, encoded.as_flattened().as_flattened());
    }

    /// Draws a challenge. Nothing is ever divided by one, so it may be zero.
    pub fn challenge(&mut self, label: &'static str) -> Fr {
        let mut bytes = [0; 64];
        self.0.challenge_bytes(label.as_bytes(), &mut bytes);
        let challenge = Fr::from_le_bytes_mod_order(&bytes);
        #[cfg(test)]
        let challenge = super::sabotage::drawn(label, challenge);
        challenge
    }

    /// Draws `count` challenges.
    pub fn challenges(&mut self, label: &'static str, count: usize) -> Vec<Fr> {
        (0..count).map(|_| self.challenge(label)).collect()
    }

    fn absorb(&mut self, label: &'static str, bytes: &[u8]) {
        #[cfg(test)]
        if super::sabotage::skips(label) {
            return;
        }
        self.0.append_message(label.as_bytes(), bytes);
    }
}

/// All of `r1cs`. It can take megabytes, and SHA-256 is several times as fast as Merlin.
fn digest(r1cs: &R1cs) -> [u8; 32] {
    let mut hash = Sha256::new();
    let rows = r1cs.rows.len();
    for size in [r1cs.public, r1cs.early, r1cs.late, r1cs.length, rows] {
        hash.update(count(size));
    }
    for form in r1cs.rows.iter().flatten().chain([&r1cs.output]) {
        hash.update(count(form.len()));
        for (place, coefficient) in form {
            hash.update(place.vector.to_le_bytes());
            hash.update(place.position.to_le_bytes());
            hash.update(limbs(coefficient).as_flattened());
        }
    }
    hash.finalize().into()
}

fn count(count: usize) -> [u8; 8] {
    (count as u64).to_le_bytes()
}

/// A scalar's 32 bytes, little-endian.
fn limbs(scalar: &Fr) -> [[u8; 8]; 4] {
    scalar.into_bigint().0.map(u64::to_le_bytes)
}
