//! Vector commitments: KZG on BN254 in the Lagrange basis, `C = Σ vᵢ·Lᵢ`. The proof of `vᵢ` commits to
//! the quotient `(f(X) − vᵢ) / (X − ωⁱ)`, where `f(ωʲ) = vⱼ`.

mod point;
mod ptau;
mod setup;
mod table;

use std::collections::HashMap;
use std::sync::OnceLock;

use ark_bn254::{Bn254, Fr, G1Affine, G1Projective, G2Affine};
use ark_ec::pairing::Pairing;
use ark_ec::{AffineRepr, PrimeGroup, VariableBaseMSM};
use ark_ff::{AdditiveGroup, Field, Zero, batch_inversion};
use ark_poly::EvaluationDomain;
use rand::Rng;
use rayon::prelude::*;

pub use self::point::Point;
pub use self::setup::Setup;
use self::table::Table;

/// The fewest openings that are worth a core.
const OPENINGS_PER_TASK: usize = 256;

/// The claim that a committed vector has `value` at `index`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each is its name")]
pub struct Opening {
    pub commitment: Point,
    pub index: usize,
    pub value: Fr,
    pub proof: Point,
}

/// The scheme for one [`Setup`]. Vectors have its width, and indices lie below that.
pub struct Kzg {
    setup: Setup,
    /// `ωⁱ`.
    roots: Vec<Fr>,
    /// `1 / (ωⁱ − 1)`, and zero first.
    inverses: Vec<Fr>,
    /// Each is built when it is first used.
    tables: Vec<OnceLock<Table>>,
    /// The proof of the 1 in each unit vector, likewise.
    units: Vec<OnceLock<G1Projective>>,
    /// `G₂` and `τ·G₂`.
    prepared: [<Bn254 as Pairing>::G2Prepared; 2],
}

impl Kzg {
    /// The scheme for `setup`.
    pub fn new(setup: Setup) -> Self {
        let domain = setup::domain(setup.basis.len()).expect("a setup has a domain");
        let roots = Vec::from_iter(domain.elements());
        let mut inverses = Vec::from_iter(roots.iter().map(|root| *root - Fr::ONE));
        batch_inversion(&mut inverses);
        Self {
            tables: roots.iter().map(|_| OnceLock::new()).collect(),
            units: roots.iter().map(|_| OnceLock::new()).collect(),
            prepared: [G2Affine::generator(), setup.tau].map(Into::into),
            setup,
            roots,
            inverses,
        }
    }

    /// Its setup.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The length of its vectors.
    pub(crate) fn width(&self) -> usize {
        self.roots.len()
    }

    /// The commitment to `values`.
    pub fn commit(&self, values: &[Fr]) -> G1Projective {
        G1Projective::msm_unchecked(&self.setup.basis, values)
    }

    /// The proof of the value at `index`.
    pub fn open(&self, values: &[Fr], index: usize) -> G1Projective {
        self.commit(&self.quotient(values, index))
    }

    /// The vector to which that proof commits, for those with a faster way to commit.
    pub fn quotient(&self, values: &[Fr], index: usize) -> Vec<Fr> {
        let (mut quotient, mut own) = (vec![Fr::ZERO; self.width()], Fr::ZERO);
        for (other, term) in quotient.iter_mut().enumerate() {
            let [there, here] = self.quotient_terms(index, other, values[other] - values[index]);
            (*term, own) = (there, own + here);
        }
        quotient[index] = own;
        quotient
    }

    /// What a `change` at another index adds to the quotient for `index`, there and at `index`. The
    /// second is what keeps the quotient's degree below that of the vector.
    fn quotient_terms(&self, index: usize, other: usize, change: Fr) -> [Fr; 2] {
        let width = self.width();
        let distance = (other + width - index) % width;
        let there = change * self.inverses[distance] * self.roots[(width - index) % width];
        [there, -there * self.roots[distance]]
    }

    /// Makes `commitment` that of the vector with `change` added at `index`.
    pub fn update(&self, commitment: &mut G1Projective, index: usize, change: Fr) {
        let table = once(&self.tables[index], || Table::new(self.setup.basis[index]));
        table.add(commitment, change);
    }

    /// Makes `proof`, which is for `index`, that of the vector with `change` added at `changed`.
    pub fn refresh(&self, proof: &mut G1Projective, index: usize, changed: usize, change: Fr) {
        if changed == index {
            let unit = once(&self.units[index], || {
                let unit = Vec::from_iter((0..self.width()).map(|at| Fr::from(at == index)));
                self.open(&unit, index)
            });
            *proof += *unit * change;
        } else {
            let [there, here] = self.quotient_terms(index, changed, change);
            self.update(proof, changed, there);
            self.update(proof, index, here);
        }
    }

    /// Checks `e(C − v·G₁ + ωⁱ·π, G₂) = e(π, τ·G₂)`.
    pub fn verify(&self, opening: &Opening) -> bool {
        let points = opening.commitment.expand().zip(opening.proof.expand());
        points.is_some_and(|(commitment, proof)| {
            let (proof, value) = (
                proof.into_group(),
                G1Projective::generator() * opening.value,
            );
            self.balance([
                proof * self.roots[opening.index] + commitment - value,
                proof,
            ])
        })
    }

    /// Whether all hold, with one pairing and on all cores. Each has a random weight of 128 bits, so
    /// false ones cancel with probability 2⁻¹²⁸.
    pub fn verify_all(&self, openings: &[Opening]) -> bool {
        if openings.len() <= 1 {
            return openings.iter().all(|opening| self.verify(opening));
        }
        let share = openings.len().div_ceil(rayon::current_num_threads());
        let sums = openings.par_chunks(share.max(OPENINGS_PER_TASK));
        let sums = sums.map(|some| self.weighted(some));
        let sum = sums.try_reduce(Default::default, |[a, b], [c, d]| Some([a + c, b + d]));
        sum.is_some_and(|sum| self.balance(sum))
    }

    /// Both sides of the equation, summed. `None` if some bytes are no point.
    fn weighted(&self, openings: &[Opening]) -> Option<[G1Projective; 2]> {
        let (mut rng, mut value) = (rand::thread_rng(), Fr::ZERO);
        let (mut points, mut weights, mut scalars) = (Vec::new(), Vec::new(), Vec::new());
        let mut commitments = HashMap::<Point, Fr>::new();
        for opening in openings {
            let weight = Fr::from(rng.r#gen::<u128>());
            points.push(opening.proof.expand()?);
            weights.push(weight);
            scalars.push(weight * self.roots[opening.index]);
            *commitments.entry(opening.commitment).or_default() += weight;
            value += weight * opening.value;
        }
        let right = G1Projective::msm_unchecked(&points, &weights);
        for (commitment, weight) in commitments {
            points.push(commitment.expand()?);
            scalars.push(weight);
        }
        points.push(G1Affine::generator());
        scalars.push(-value);
        Some([G1Projective::msm_unchecked(&points, &scalars), right])
    }

    fn balance(&self, [left, right]: [G1Projective; 2]) -> bool {
        Bn254::multi_pairing([left, -right], self.prepared.clone()).is_zero()
    }
}

/// `get_or_init` alone could deadlock: arkworks lets a waiting thread take another task, which may want
/// the same cell.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
}
