//! Sums of points that must be zero, folded into one (clause A7).

use std::iter::{Sum, zip};
use std::ops::{Add, Mul, Sub};

use ark_bn254::{G1Affine, G1Projective};
use ark_ec::VariableBaseMSM;
use ark_ff::{AdditiveGroup, Field, UniformRand, Zero};
use sumac_primitives::Fr;
use sumac_primitives::spartan::generators;

/// A sum of multiples of points, not yet computed.
#[derive(Clone)]
pub(super) struct Terms(Vec<(G1Affine, Fr)>);

impl From<G1Affine> for Terms {
    fn from(point: G1Affine) -> Self {
        Self(vec![(point, Fr::ONE)])
    }
}

impl Sum for Terms {
    fn sum<I: Iterator<Item = Self>>(sums: I) -> Self {
        Self(sums.flat_map(|terms| terms.0).collect())
    }
}

impl Add for Terms {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        [self, other].into_iter().sum()
    }
}

impl Sub for Terms {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -Fr::ONE
    }
}

impl Mul<Fr> for Terms {
    type Output = Self;

    fn mul(mut self, factor: Fr) -> Self {
        self.0.iter_mut().for_each(|(_, weight)| *weight *= factor);
        self
    }
}

/// The group equations of any number of proofs. Each is weighted by fresh randomness of the
/// verifier, so if one is false, so is their sum.
#[derive(Default)]
#[must_use = "nothing is verified until `hold` says so"]
pub struct Checks {
    /// The weight of each `Gⱼ`.
    generators: Vec<Fr>,
    others: Vec<(G1Affine, Fr)>,
}

impl Checks {
    /// Adds the equation `Σ vector[j]·Gⱼ + terms = 0`.
    pub(super) fn require(&mut self, vector: &[Fr], terms: Terms) {
        let weight = Fr::rand(&mut rand::thread_rng());
        #[cfg(test)]
        let weight = super::sabotage::weight(weight);
        self.add(
            vector.iter().map(|entry| *entry * weight),
            (terms * weight).0,
        );
    }

    fn add(&mut self, vector: impl ExactSizeIterator<Item = Fr>, others: Vec<(G1Affine, Fr)>) {
        let length = self.generators.len().max(vector.len());
        self.generators.resize(length, Fr::ZERO);
        zip(&mut self.generators, vector).for_each(|(sum, entry)| *sum += entry);
        self.others.extend(others);
    }

    /// The equations of both.
    pub fn join(mut self, other: Self) -> Self {
        self.add(other.generators.into_iter(), other.others);
        self
    }

    /// Whether every equation holds, by one multi-scalar multiplication.
    #[must_use]
    pub fn hold(&self) -> bool {
        let (mut bases, mut weights): (Vec<_>, Vec<_>) = self.others.iter().copied().unzip();
        bases.extend(generators(self.generators.len()));
        weights.extend(&self.generators);
        G1Projective::msm_unchecked(&bases, &weights).is_zero()
    }

    /// What must sum to zero: the weight of each `Gⱼ`, and the other points with theirs. The weights
    /// must stay secret from whoever makes a proof that is joined later.
    pub fn terms(&self) -> (&[Fr], &[(G1Affine, Fr)]) {
        (&self.generators, &self.others)
    }
}
