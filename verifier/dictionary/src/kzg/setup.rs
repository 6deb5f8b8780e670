//! The public parameters: the Lagrange basis at a secret τ, and `τ·G₂`.

use ark_bn254::{Bn254, Fr, G1Affine, G1Projective, G2Affine};
use ark_ec::pairing::Pairing;
use ark_ec::scalar_mul::ScalarMul;
use ark_ec::{AffineRepr, CurveGroup, PrimeGroup, VariableBaseMSM};
use ark_ff::{Field, UniformRand, Zero};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use rand::{CryptoRng, RngCore};
use sumac_trace::Violation;
use sumac_trace::internal::wire::{Reader, Wire, Writer};
use sumac_trace::internal::{Invalid, ensure};
use zeroize::Zeroizing;

/// What commitments to vectors of one length are made and checked with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup {
    pub(super) basis: Vec<G1Affine>,
    pub(super) tau: G2Affine,
    is_alone: bool,
}

impl Setup {
    /// The slots of a bucket. Only tests take fewer.
    pub const WIDTH: usize = 1024;

    /// A setup from a τ that this process draws, and could keep. Whoever has τ can prove anything.
    pub fn insecure_alone(
        width: usize,
        rng: &mut (impl RngCore + CryptoRng),
    ) -> Result<Self, Invalid> {
        let tau = Zeroizing::new(Fr::rand(rng));
        let scalars = Zeroizing::new(domain(width)?.evaluate_all_lagrange_coefficients(*tau));
        let basis = G1Projective::generator().batch_mul(&scalars);
        Self::checked(basis, (G2Affine::generator() * *tau).into_affine(), true)
    }

    /// The setup of a ceremony's first powers of τ in G1, one for each slot, and its `τ·G₂`.
    pub fn from_powers(powers: &[G1Affine], tau: G2Affine) -> Result<Self, Invalid> {
        let domain = domain(powers.len())?;
        let mut rng = rand::thread_rng();
        let weights = Vec::from_iter(powers[1..].iter().map(|_| Fr::rand(&mut rng)));
        let [lower, higher] =
            [powers, &powers[1..]].map(|some| G1Projective::msm_unchecked(some, &weights));
        ensure(
            powers[0] == G1Affine::generator()
                && Bn254::multi_pairing([lower, -higher], [tau, G2Affine::generator()]).is_zero(),
            "its points are not the powers of one τ",
        )?;
        let powers = Vec::from_iter(powers.iter().map(|power| power.into_group()));
        let basis = G1Projective::normalize_batch(&domain.ifft(&powers));
        Self::checked(basis, tau, false)
    }

    /// A τ in the domain is a root of all the basis but one.
    fn checked(basis: Vec<G1Affine>, tau: G2Affine, is_alone: bool) -> Result<Self, Invalid> {
        domain(basis.len())?;
        ensure(
            !tau.is_zero() && !basis.iter().any(AffineRepr::is_zero),
            "its τ is zero or a root of unity, as before a ceremony's first contribution, so anyone \
             could forge proofs",
        )?;
        Ok(Self {
            basis,
            tau,
            is_alone,
        })
    }

    /// Checks that the basis is that of its τ. Only there do the `Lᵢ` sum to `G₁`, with the same
    /// `(τ − ωⁱ)·Lᵢ / ωⁱ` for every `i`. Random weights that sum to zero test the latter.
    fn matching(self) -> Result<Self, Invalid> {
        let mut rng = rand::thread_rng();
        let mut weights = Vec::from_iter(self.basis[1..].iter().map(|_| Fr::rand(&mut rng)));
        weights.push(-weights.iter().sum::<Fr>());
        let step = domain(self.basis.len())?.group_gen_inv();
        let inverses = std::iter::successors(Some(Fr::ONE), |inverse| Some(step * inverse));
        let divided = Vec::from_iter(inverses.zip(&weights).map(|(a, b)| a * b));
        let [left, right] =
            [divided, weights].map(|some| G1Projective::msm_unchecked(&self.basis, &some));
        ensure(
            self.basis.iter().sum::<G1Projective>() == G1Projective::generator()
                && Bn254::multi_pairing([left, -right], [self.tau, G2Affine::generator()])
                    .is_zero(),
            "its basis is not that of its τ",
        )?;
        Ok(self)
    }

    /// The Lagrange basis: one point for each slot of a bucket.
    pub fn basis(&self) -> &[G1Affine] {
        &self.basis
    }

    /// Whether its maker says that it drew τ alone.
    pub fn is_alone(&self) -> bool {
        self.is_alone
    }
}

pub(super) fn domain(width: usize) -> Result<Radix2EvaluationDomain<Fr>, Invalid> {
    let fits = width.is_power_of_two() && (2..=Setup::WIDTH).contains(&width);
    let domain = fits.then(|| Radix2EvaluationDomain::new(width)).flatten();
    domain.ok_or_else(|| Invalid::new(format!("a bucket cannot have {width} slots")))
}

impl Wire for Setup {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.is_alone).put(&self.tau).list(&self.basis)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let (is_alone, tau) = (input.get()?, input.get()?);
        Self::checked(input.list(Self::WIDTH)?, tau, is_alone)
            .and_then(Self::matching)
            .map_err(|why| input.malformed(format_args!("has a bad setup: {why}")))
    }
}
