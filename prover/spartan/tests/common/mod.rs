//! Random statements that are true, for the tests inside the crate and outside it.

use ark_bn254::G1Projective;
use ark_ff::{AdditiveGroup, Field, UniformRand};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Form, Instance, Place, Point, R1cs};

use super::{Proof, Statement, Witness, commit, commit_scalar, prove};

pub(crate) fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// The dimensions of a statement.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    pub(crate) instances: usize,
    pub(crate) public: usize,
    pub(crate) early: usize,
    pub(crate) late: usize,
    pub(crate) length: usize,
    pub(crate) rows: usize,
}

/// Small, and yet with rounds in every step.
pub(crate) const SMALL: Size = Size {
    instances: 3,
    public: 2,
    early: 2,
    late: 2,
    length: 128,
    rows: 5,
};

/// A statement and its witnesses.
#[derive(Clone)]
pub(crate) struct Case {
    pub(crate) context: Vec<u8>,
    pub(crate) r1cs: R1cs,
    pub(crate) instances: Vec<Instance>,
    pub(crate) total: Point,
    pub(crate) witnesses: Vec<Witness>,
    pub(crate) total_blinding: Fr,
}

impl Case {
    /// Row `k` sets the `k`th entry of the last vector, to the product of two random forms of the other
    /// vectors. Rows for which there is no entry say that a form times 1 is itself.
    pub(crate) fn random(size: Size, rng: &mut impl Rng) -> Self {
        let vectors = size.early + size.late;
        let mut form = |vectors: usize| -> Form {
            let terms = rng.gen_range(1..5);
            let term = |_| {
                let vector = rng.gen_range(0..vectors);
                let length = [1 + size.public, size.length][vector.min(1)];
                (Place::new(vector, rng.gen_range(0..length)), value(rng))
            };
            (0..terms).map(term).collect()
        };
        let products = size.rows.min(size.length * vectors.min(1));
        let row = |row| {
            if row < products {
                let product = vec![(Place::new(vectors, row), Fr::ONE)];
                return [form(vectors), form(vectors), product];
            }
            let same = form(1 + vectors);
            [same.clone(), vec![(Place::ONE, Fr::ONE)], same]
        };
        let r1cs = R1cs {
            public: size.public,
            early: size.early,
            late: size.late,
            length: size.length,
            rows: (0..size.rows).map(row).collect(),
            output: form(1 + vectors),
        };

        let instance = |_| {
            let public: Vec<Fr> = (0..size.public).map(|_| value(rng)).collect();
            let vector = |_| {
                let length = [0, rng.gen_range(0..=size.length), size.length][rng.gen_range(0..3)];
                (0..length).map(|_| value(rng)).collect()
            };
            let mut vectors: Vec<Vec<Fr>> = (0..vectors).map(vector).collect();
            let of = |form| R1cs::evaluate(form, &public, &vectors);
            let products = r1cs.rows[..products].iter().map(|[a, b, _]| of(a) * of(b));
            let products: Vec<Fr> = products.collect();
            if let Some(last) = vectors.last_mut() {
                last.splice(..products.len().min(last.len()), products);
            }
            let blindings = (0..size.early).map(|_| Fr::rand(rng)).collect();
            (public, Witness { vectors, blindings })
        };
        let (publics, witnesses) = (0..size.instances).map(instance).unzip();
        Self::new(r1cs, publics, witnesses, Fr::rand(rng))
    }

    /// Commits to the early vectors and to the sum of the outputs, whether or not the rows hold.
    pub(crate) fn new(
        r1cs: R1cs,
        publics: Vec<Vec<Fr>>,
        witnesses: Vec<Witness>,
        total_blinding: Fr,
    ) -> Self {
        let mut sum = Fr::ZERO;
        let instance = |(public, witness): (Vec<Fr>, &Witness)| {
            sum += R1cs::evaluate(&r1cs.output, &public, &witness.vectors);
            let early = witness.vectors.iter().zip(&witness.blindings);
            let early = early.map(|(vector, blinding)| commit(vector, *blinding).into());
            let early = early.collect();
            Instance { public, early }
        };
        let instances = publics.into_iter().zip(&witnesses).map(instance).collect();
        Self {
            context: b"a test".to_vec(),
            r1cs,
            instances,
            total: commit_scalar(sum, total_blinding).into(),
            witnesses,
            total_blinding,
        }
    }

    pub(crate) fn statement(&self) -> Statement<'_> {
        Statement {
            context: &self.context,
            r1cs: &self.r1cs,
            instances: &self.instances,
            total: self.total,
        }
    }

    pub(crate) fn prove(&self, seed: u64) -> Proof {
        let rng = &mut seeded(seed);
        prove(self.statement(), &self.witnesses, self.total_blinding, rng)
    }
}

/// 0, 1, −1, or anything.
pub(crate) fn value(rng: &mut impl Rng) -> Fr {
    match rng.gen_range(0..6) {
        small @ 0..3 => Fr::from(small - 1),
        _ => Fr::rand(rng),
    }
}

/// Adds `by` to a point.
pub(crate) fn shift(point: &mut Point, by: impl Into<G1Projective>) {
    *point = (by.into() + point.decompress().unwrap()).into();
}
