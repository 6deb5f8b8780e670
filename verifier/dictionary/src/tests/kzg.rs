//! The commitments, held against `ark-poly-commit`'s KZG10 on the same powers.

use std::sync::LazyLock;

use ark_bn254::{Bn254, Fr, G1Affine, G1Projective, G2Affine};
use ark_ec::{AffineRepr, CurveGroup, PrimeGroup};
use ark_ff::{AdditiveGroup, Field, PrimeField, UniformRand};
use ark_poly::univariate::DensePolynomial;
use ark_poly::{DenseUVPolynomial, EvaluationDomain};
use ark_poly_commit::kzg10::{Commitment, KZG10, Powers, Proof, VerifierKey};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_trace::internal::wire::{decode, encode};

use super::on_threads;
use super::stand_in::{domain, powers, setup, tau};
use crate::{Kzg, Opening, Point, Setup};

type Theirs = KZG10<Bn254, DensePolynomial<Fr>>;

/// Both implementations, and a vector.
struct Pair {
    ours: Kzg,
    powers: Powers<'static, Bn254>,
    key: VerifierKey<Bn254>,
    values: Vec<Fr>,
}

static PAIRS: LazyLock<[Pair; 2]> = LazyLock::new(|| [4, 1024].map(Pair::new));

impl Pair {
    fn new(width: usize) -> Self {
        let ((powers, tau), mut rng) = (powers(tau(), width), ChaCha8Rng::seed_from_u64(1));
        Self {
            ours: Kzg::new(Setup::from_powers(&powers, tau).unwrap()),
            powers: Powers {
                powers_of_g: powers.into(),
                powers_of_gamma_g: Vec::new().into(),
            },
            key: VerifierKey {
                g: G1Affine::generator(),
                gamma_g: G1Affine::zero(),
                h: G2Affine::generator(),
                beta_h: tau,
                prepared_h: G2Affine::generator().into(),
                prepared_beta_h: tau.into(),
            },
            values: (0..width).map(|_| Fr::rand(&mut rng)).collect(),
        }
    }

    fn indices(&self) -> [usize; 4] {
        [0, 1, self.values.len() / 2, self.values.len() - 1]
    }

    /// KZG10's commitment, and its proof at `index`.
    fn theirs(&self, values: &[Fr], index: usize) -> [G1Projective; 2] {
        let domain = domain(values.len());
        let polynomial = DensePolynomial::from_coefficients_vec(domain.ifft(values));
        let (commitment, blind) = Theirs::commit(&self.powers, &polynomial, None, None).unwrap();
        let proof = Theirs::open(&self.powers, &polynomial, domain.element(index), &blind);
        [commitment.0.into(), proof.unwrap().w.into()]
    }

    fn they_accept(&self, opening: &Opening) -> bool {
        let commitment = Commitment(opening.commitment.expand().unwrap());
        let proof = Proof {
            w: opening.proof.expand().unwrap(),
            random_v: None,
        };
        let point = domain(self.values.len()).element(opening.index);
        Theirs::check(&self.key, &commitment, point, opening.value, &proof).unwrap()
    }

    fn opening(&self, values: &[Fr], index: usize) -> Opening {
        Opening {
            commitment: self.ours.commit(values).into(),
            index,
            value: values[index],
            proof: self.ours.open(values, index).into(),
        }
    }

    /// True openings of two vectors, repeated.
    fn openings(&self, count: usize) -> Vec<Opening> {
        let other = Vec::from_iter(self.values.iter().map(Field::square));
        let both = [&self.values, &other].map(|it| self.indices().map(|at| self.opening(it, at)));
        both.concat().into_iter().cycle().take(count).collect()
    }
}

fn shifted(point: Point, by: G1Projective) -> Point {
    (by + point.expand().unwrap()).into()
}

#[test]
fn commitments_and_proofs_equal_those_of_kzg10_and_each_verifies_the_others() {
    for pair in &*PAIRS {
        let width = pair.values.len();
        let flat = [Fr::ZERO, Fr::ONE].map(|value| (vec![value; width], 1));
        let random = pair.indices().map(|index| (pair.values.clone(), index));
        for (values, index) in random.into_iter().chain(flat) {
            let ours = pair.opening(&values, index);
            let [commitment, proof] = pair.theirs(&values, index).map(Point::from);
            assert_eq!((ours.commitment, ours.proof), (commitment, proof));
            let theirs = Opening {
                commitment,
                proof,
                ..ours
            };
            assert!(pair.they_accept(&ours) && pair.ours.verify(&theirs));
        }
    }
}

#[test]
fn an_opening_with_any_part_changed_is_refused_by_both() {
    let changes: [fn(&mut Opening); 5] = [
        |it| it.value += Fr::ONE,
        |it| it.index += 1,
        |it| it.proof = shifted(it.proof, G1Projective::generator()),
        |it| it.proof = Point::identity(),
        |it| it.commitment = Point::identity(),
    ];
    for pair in &*PAIRS {
        let honest = pair.opening(&pair.values, 2);
        for change in changes {
            let mut opening = honest;
            change(&mut opening);
            assert!(!pair.they_accept(&opening) && !pair.ours.verify(&opening));
            assert!(!pair.ours.verify_all(&[opening]));
        }
    }
}

#[test]
fn one_false_opening_among_many_fails_the_batch_in_any_task() {
    for (pair, threads) in PAIRS.iter().zip([1, 3]) {
        let honest = pair.openings(600);
        on_threads(threads, || {
            for count in [0, 1, 2, 600] {
                assert!(pair.ours.verify_all(&honest[..count]));
            }
            for at in [0, 300, 599] {
                let mut openings = honest.clone();
                openings[at].value += Fr::ONE;
                assert!(!pair.they_accept(&openings[at]) && !pair.ours.verify_all(&openings));
            }
        });
    }
}

#[test]
fn two_errors_that_cancel_without_weights_fail_the_batch() {
    for pair in &*PAIRS {
        let honest = [pair.opening(&pair.values, 1); 2];
        let (mut values, mut proofs, shift) = (honest, honest, G1Projective::generator());
        values[0].value += Fr::ONE;
        values[1].value -= Fr::ONE;
        proofs[0].proof = shifted(proofs[0].proof, shift);
        proofs[1].proof = shifted(proofs[1].proof, -shift);
        assert!(pair.ours.verify_all(&honest));
        assert!(!pair.ours.verify_all(&values) && !pair.ours.verify_all(&proofs));
    }
}

#[test]
fn bytes_that_are_no_point_verify_nothing() {
    let (mut off_curve, mut junk_identity) = ([0; 32], encode(&Point::identity()));
    (off_curve[0], junk_identity[3]) = (4, 1);
    let kzg = &PAIRS[0].ours;
    // All of it is the identity, so it would hold if junk were taken for that.
    let honest = PAIRS[0].opening(&[Fr::ZERO; 4], 0);
    assert!(kzg.verify(&honest) && kzg.verify_all(&[honest; 2]));
    for bytes in [&off_curve[..], &junk_identity, &[0xff; 32]] {
        let junk: Point = decode(bytes, "point").unwrap();
        assert_eq!(junk.expand(), None);
        let mut both = [honest; 2];
        (both[0].proof, both[1].commitment) = (junk, junk);
        for opening in both {
            assert!(!kzg.verify(&opening) && !kzg.verify_all(&[honest, opening]));
        }
    }
}

/// Digits of 8 are the highest without a carry, and those of 9 and 15 carry all the way.
fn edge_scalars() -> Vec<Fr> {
    let repeated = [0x77, 0x88, 0x89, 0x99, 0xf0, 0xff];
    let repeated = repeated.map(|byte| Fr::from_le_bytes_mod_order(&[byte; 31]));
    let small = [0, 1, -1, 7, 8, 9, 15, 16, -8, -9].map(Fr::from);
    let limbs = [u64::MAX.into(), 1 << 64, u128::MAX].map(Fr::from);
    [&repeated[..], &small, &limbs, &[Fr::from(2).pow([253])]].concat()
}

#[test]
fn an_updated_commitment_is_that_of_the_changed_vector() {
    for pair in &*PAIRS {
        let (mut values, mut rng) = (pair.values.clone(), ChaCha8Rng::seed_from_u64(2));
        let mut commitment = pair.ours.commit(&values);
        for change in edge_scalars() {
            let index = rng.gen_range(0..values.len());
            let expected = commitment + pair.ours.setup().basis()[index] * change;
            pair.ours.update(&mut commitment, index, change);
            assert_eq!(commitment, expected, "adding {change}");
            values[index] += change;
        }
        assert_eq!(commitment, pair.theirs(&values, 0)[0]);
    }
}

#[test]
fn a_refreshed_proof_is_that_of_the_changed_vector() {
    for pair in &*PAIRS {
        let (mut values, mut rng) = (pair.values.clone(), ChaCha8Rng::seed_from_u64(3));
        for index in [0, values.len() / 2] {
            let mut proof = pair.ours.open(&values, index);
            for changed in pair.indices() {
                let change = Fr::rand(&mut rng);
                pair.ours.refresh(&mut proof, index, changed, change);
                values[changed] += change;
                assert_eq!(proof, pair.theirs(&values, index)[1], "{index}, {changed}");
            }
        }
    }
}

#[test]
fn a_setup_drawn_alone_works_and_says_so_after_its_bytes() {
    let drawn = Setup::insecure_alone(8, &mut ChaCha8Rng::seed_from_u64(4)).unwrap();
    let read: Setup = decode(&encode(&drawn), "setup").unwrap();
    assert!(read == drawn && read.is_alone() && !setup().is_alone());
    let (kzg, values) = (Kzg::new(read), [3, 1, 4, 1, 5, 9, 2, 6].map(Fr::from));
    assert!(kzg.verify(&Opening {
        commitment: kzg.commit(&values).into(),
        index: 5,
        value: values[5],
        proof: kzg.open(&values, 5).into(),
    }));
}

#[test]
fn a_setup_whose_basis_is_not_that_of_its_tau_is_refused() {
    let read = |tau: G2Affine, basis: &[G1Affine]| {
        let points = basis.iter().flat_map(encode).collect();
        let count = encode(&(basis.len() as u32));
        decode::<Setup>(&[vec![0], encode(&tau), count, points].concat(), "setup")
    };
    for pair in &*PAIRS {
        let (tau, basis) = (pair.key.beta_h, pair.ours.setup().basis());
        assert_eq!(read(tau, basis).as_ref(), Ok(pair.ours.setup()));
        let doubled = Vec::from_iter(basis.iter().map(|it| (*it + it).into_affine()));
        let mut swapped = basis.to_vec();
        swapped.swap(1, 2);
        let one = G2Affine::generator();
        for (tau, basis) in [(tau, &doubled[..]), (tau, &swapped), (one, basis)] {
            let refusal = read(tau, basis).unwrap_err();
            assert!(refusal.detail().contains("not that of its τ"));
        }
    }
}
