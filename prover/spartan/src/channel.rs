//! The prover's messages: each goes into the transcript and into the proof.

use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

use ark_bn254::G1Projective;
use ark_ff::UniformRand;
use rand::RngCore;
use sumac_primitives::Fr;
use sumac_primitives::spartan::Point;

use crate::commit::commit_scalar;
use crate::verifier::algebra::next_claim;
use crate::verifier::transcript::{Transcript, label};
use crate::verifier::{Proof, Statement};

/// The opening of a committed scalar. The verifier does to the point what is done to this.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hidden {
    pub(crate) value: Fr,
    pub(crate) blinding: Fr,
}

impl Hidden {
    pub(crate) fn point(self) -> G1Projective {
        commit_scalar(self.value, self.blinding)
    }
}

impl Add for Hidden {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            blinding: self.blinding + other.blinding,
        }
    }
}

impl Sub for Hidden {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            value: self.value - other.value,
            blinding: self.blinding - other.blinding,
        }
    }
}

impl Mul<Fr> for Hidden {
    type Output = Self;

    fn mul(self, factor: Fr) -> Self {
        Self {
            value: self.value * factor,
            blinding: self.blinding * factor,
        }
    }
}

impl Sum for Hidden {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Self::add)
    }
}

/// A proof under way.
pub(crate) struct Channel<'a> {
    pub(crate) transcript: Transcript,
    pub(crate) proof: Proof,
    rng: &'a mut dyn RngCore,
}

impl<'a> Channel<'a> {
    pub(crate) fn new(statement: Statement, late: Vec<Point>, rng: &'a mut dyn RngCore) -> Self {
        Self {
            transcript: Transcript::new(statement, &late),
            proof: Proof {
                late,
                points: Vec::new(),
                scalars: Vec::new(),
            },
            rng,
        }
    }

    pub(crate) fn random(&mut self) -> Fr {
        Fr::rand(self.rng)
    }

    /// `value`, under a fresh blinding.
    pub(crate) fn blind(&mut self, value: Fr) -> Hidden {
        let blinding = self.random();
        Hidden { value, blinding }
    }

    pub(crate) fn send(&mut self, label: &'static str, points: &[G1Projective]) {
        let points: Vec<Point> = points.iter().copied().map(Point::from).collect();
        self.transcript.points(label, &points);
        self.proof.points.extend(points);
    }

    /// Sends a commitment to each value.
    pub(crate) fn hide(&mut self, label: &'static str, values: &[Fr]) -> Vec<Hidden> {
        let hidden: Vec<Hidden> = values.iter().map(|value| self.blind(*value)).collect();
        let points: Vec<_> = hidden.iter().copied().map(Hidden::point).collect();
        self.send(label, &points);
        hidden
    }

    /// One round of a sumcheck, whose polynomial has these `values` at 0, 2, 3…. Moves `claim` on,
    /// and returns the challenge.
    pub(crate) fn round(&mut self, claim: &mut Hidden, values: &[Fr]) -> Fr {
        let sent = self.hide(label::ROUND, values);
        let r = self.transcript.challenge(label::ROUND);
        *claim = next_claim(*claim, sent, r);
        r
    }
}
