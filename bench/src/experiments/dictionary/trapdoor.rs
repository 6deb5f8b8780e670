//! A setup whose τ is known. A vector then comes down to `f(τ)`, and the very proof that an archive
//! makes with an MSM takes one multiplication. It makes workloads, and is never timed.

use anyhow::{Context, Result, ensure};
use ark_bn254::G1Projective;
use ark_ff::{Field, UniformRand};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use sumac_dictionary::{Kzg, Point, Setup};
use sumac_primitives::Fr;

use crate::experiments::workloads;

pub(super) struct Trapdoor {
    kzg: Kzg,
    /// `Lᵢ(τ)`.
    weights: Vec<Fr>,
    /// `1 / (τ − ωⁱ)`.
    divisors: Vec<Fr>,
    /// `1 / L₀(τ)`, so that the table of `L₀` multiplies the generator.
    scale: Fr,
}

impl Trapdoor {
    pub(super) fn new() -> Result<Self> {
        // τ is the first thing that a setup draws.
        let tau = Fr::rand(&mut workloads::seeded());
        let setup = Setup::insecure_alone(Setup::WIDTH, &mut workloads::seeded())?;
        let domain = Radix2EvaluationDomain::<Fr>::new(Setup::WIDTH).context("no such domain")?;
        let weights = domain.evaluate_all_lagrange_coefficients(tau);
        let mut divisors = Vec::from_iter(domain.elements().map(|root| tau - root));
        ark_ff::batch_inversion(&mut divisors);
        let trapdoor = Self {
            kzg: Kzg::new(setup),
            scale: weights[0].inverse().context("τ is in the domain")?,
            weights,
            divisors,
        };
        ensure!(
            trapdoor.commitment(trapdoor.weights[1]) == trapdoor.setup().basis()[1].into(),
            "the setup has another τ than its seed gives"
        );
        Ok(trapdoor)
    }

    pub(super) fn setup(&self) -> &Setup {
        self.kzg.setup()
    }

    /// What `value` at `index` adds to `f(τ)`.
    pub(super) fn term(&self, index: usize, value: Fr) -> Fr {
        self.weights[index] * value
    }

    /// `f(τ)·G₁`.
    pub(super) fn commitment(&self, at_tau: Fr) -> Point {
        let mut point = G1Projective::default();
        self.kzg.update(&mut point, 0, at_tau * self.scale);
        point.into()
    }

    /// `(f(τ) − value) / (τ − ωⁱ)·G₁`.
    pub(super) fn proof(&self, at_tau: Fr, index: usize, value: Fr) -> Point {
        self.commitment((at_tau - value) * self.divisors[index])
    }
}
