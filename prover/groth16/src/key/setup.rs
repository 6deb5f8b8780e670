//! Makes a key from fresh secrets, and wipes them.

use ark_bn254::Fr;
use ark_ff::{AdditiveGroup, Field, UniformRand};
use rand::{CryptoRng, RngCore};
use sumac_msm::{Base, Cpu, Generator, Quadratic};
use zeroize::Zeroizing;

use super::ProvingKey;
use crate::fft::root_of_unity;
use crate::{R1cs, VerifyingKey};

/// Scalars from which the trapdoor follows. They are wiped when dropped, and must never grow, as
/// that would leave a copy behind.
type Secrets = Zeroizing<Vec<Fr>>;

impl ProvingKey {
    /// Makes a key alone. Whoever learns what `rng` gave can forge proofs, so a service that
    /// others must trust takes its keys from a ceremony.
    ///
    /// The secrets and the buffers derived from them are wiped. Copies in registers and on the
    /// stack, and the state of `rng`, are out of reach.
    pub fn setup(r1cs: &R1cs, rng: &mut (impl RngCore + CryptoRng)) -> Self {
        setup(r1cs, rng)
    }
}

fn setup(r1cs: &R1cs, rng: &mut dyn RngCore) -> ProvingKey {
    let size = r1cs.domain_size();
    let trapdoor = Zeroizing::new([(); 5].map(|()| secret(size, rng)));
    let [alpha, beta, gamma, delta, tau] = &*trapdoor;
    let inverses = Zeroizing::new([gamma, delta].map(invert));
    let [over_gamma, over_delta] = &*inverses;

    let public = r1cs.public_inputs() + 1;
    let [a, b, mut combined] = wire_polynomials(r1cs, &lagrange(size, Fr::ONE, tau));
    for (wire, c) in combined.iter_mut().enumerate() {
        let divisor = if wire < public {
            over_gamma
        } else {
            over_delta
        };
        *c = (a[wire] * beta + b[wire] * alpha + *c) * divisor;
    }
    // On the odd points, the doubled domain's basis is the coset's times (1 − Xⁿ) / 2.
    let mut h = lagrange(size, root_of_unity(2 * size), tau);
    let factor = Fr::ONE - tau.pow([size as u64]);
    let factor = Zeroizing::new(factor * over_delta * invert(&Fr::from(2)));
    h.iter_mut().for_each(|value| *value *= *factor);

    let g1 = Generator::<Base>::new(2 * r1cs.wires() + size, Cpu::detect());
    let g2 = Generator::<Quadratic>::new(r1cs.wires(), Cpu::detect());
    let (in_g1, in_g2) = (g1.times(&trapdoor[..1]), g2.times(&trapdoor[1..4]));
    ProvingKey {
        r1cs_hash: r1cs.hash(),
        verifying_key: VerifyingKey {
            alpha_g1: in_g1[0],
            beta_g2: in_g2[0],
            gamma_g2: in_g2[1],
            delta_g2: in_g2[2],
            gamma_abc_g1: g1.times(&combined[..public]),
        },
        a: g1.times(&a),
        b: g2.times(&b),
        l: g1.times(&combined[public..]),
        h: g1.times(&h),
    }
}

/// A random scalar that is neither zero nor in the doubled domain.
fn secret(domain_size: usize, rng: &mut dyn RngCore) -> Fr {
    loop {
        let value = Fr::rand(rng);
        if value != Fr::ZERO && value.pow([2 * domain_size as u64]) != Fr::ONE {
            return value;
        }
    }
}

fn invert(value: &Fr) -> Fr {
    value.inverse().expect("secrets are drawn to be invertible")
}

/// The Lagrange basis at `tau`, over the points `x = shift·ωⁱ`:
/// `x·((τ/shift)ⁿ − 1) / (n·(τ − x))`. arkworks has this too, but leaves its scratch unwiped.
fn lagrange(size: usize, shift: Fr, tau: &Fr) -> Secrets {
    let omega = root_of_unity(size);
    let mut basis = Zeroizing::new(vec![Fr::ZERO; size]);
    let (mut x, mut product) = (shift, Fr::ONE);
    for value in basis.iter_mut() {
        *value = product * x;
        product *= *tau - x;
        x *= omega;
    }
    let vanishing = (*tau * invert(&shift)).pow([size as u64]) - Fr::ONE;
    let mut inverse = vanishing * invert(&(product * Fr::from(size as u64)));
    let step_back = invert(&omega);
    for value in basis.iter_mut().rev() {
        x *= step_back;
        *value *= inverse;
        inverse *= *tau - x;
    }
    basis
}

/// Each wire's polynomials A, B and C at the point where `basis` was evaluated.
fn wire_polynomials(r1cs: &R1cs, basis: &[Fr]) -> [Secrets; 3] {
    let (rows, input_rows) = basis.split_at(r1cs.constraints());
    let mut columns = r1cs.matrices().each_ref().map(|matrix| {
        let mut column = Zeroizing::new(vec![Fr::ZERO; r1cs.wires()]);
        for (row, weight) in rows.iter().enumerate() {
            for (coefficient, wire) in matrix.row(row) {
                column[wire] += coefficient * weight;
            }
        }
        column
    });
    for (a, weight) in columns[0][..=r1cs.public_inputs()]
        .iter_mut()
        .zip(input_rows)
    {
        *a += weight;
    }
    columns
}
