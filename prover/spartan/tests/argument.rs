//! The prover against the verifier as it is shipped.

mod common;

use std::collections::HashSet;

use ark_ff::{AdditiveGroup, Field, UniformRand};
use rand::Rng;
use sumac_primitives::Fr;
use sumac_primitives::spartan::{self, MAX_LENGTH, Place, Point, R1cs, scalar_base};
use sumac_spartan::{Witness, check, commit, commit_all, commit_scalar, commit_sparse, prove};
use sumac_spartan_verifier::{Checks, Proof, Refusal, Statement, verify};

use self::common::{Case, SMALL, Size, seeded, shift, value};

/// The verifier's verdict, with which the prover's own check must agree.
fn verdict(case: &Case, proof: &Proof) -> Result<(), Refusal> {
    let verdict = verify(case.statement(), proof);
    assert_eq!(check(case.statement(), proof), verdict.is_ok());
    verdict
}

#[test]
fn honest_proofs_of_many_shapes_are_accepted() {
    for seed in 0..52 {
        let rng = &mut seeded(seed);
        let size = Size {
            instances: [1, 1, 2, 3, 4, 5, 9][rng.gen_range(0..7)],
            public: rng.gen_range(0..3),
            early: rng.gen_range(0..4),
            late: rng.gen_range(0..3),
            length: 1 << (seed % 13),
            rows: [0, 1, 2, 3, 8, 37][seed as usize % 6],
        };
        let case = Case::random(size, rng);
        assert_eq!(verdict(&case, &case.prove(seed)), Ok(()), "{seed} {size:?}");
    }
}

#[test]
fn proofs_of_a_thousand_instances_or_rows_are_accepted() {
    for (instances, rows) in [(1000, 3), (1024, 1), (1, 1025), (33, 100)] {
        let size = Size {
            instances,
            rows,
            early: 1,
            late: 1,
            length: 2,
            ..SMALL
        };
        let case = Case::random(size, &mut seeded(0));
        assert_eq!(verdict(&case, &case.prove(1)), Ok(()), "{size:?}");
    }
}

/// Instances of one early vector, whose first entry is a bit and whose second is the output.
fn bits(early: &[([i64; 2], i64)], late: usize) -> Case {
    let [bit, output] = [0, 1].map(|position| vec![(Place::new(1, position), Fr::ONE)]);
    let rows = vec![[bit.clone(), bit.clone(), bit]];
    let r1cs = R1cs {
        public: 0,
        early: 1,
        late,
        length: 128,
        rows,
        output,
    };
    let witness = |(vector, blinding): &([i64; 2], i64)| {
        let mut vectors = vec![vector.map(Fr::from).to_vec()];
        vectors.resize(1 + late, Vec::new());
        Witness {
            vectors,
            blindings: vec![Fr::from(*blinding)],
        }
    };
    let witnesses = early.iter().map(witness).collect();
    Case::new(r1cs, vec![Vec::new(); early.len()], witnesses, Fr::ZERO)
}

#[test]
fn commitments_may_be_the_identity_or_equal_or_opposite() {
    let (zero, some, opposite) = (([0, 0], 0), ([0, 5], 7), ([0, -5], -7));
    let (g, h) = (([1, 0], 0), ([0, 0], 1));
    assert_eq!(bits(&[zero], 0).instances[0].early, [Point::IDENTITY]);
    assert_eq!(bits(&[some, opposite], 0).total, Point::IDENTITY);
    for early in [
        &[zero][..],
        &[some, some],
        &[some, opposite],
        &[g, h, zero, g, h],
    ] {
        let case = bits(early, 0);
        assert_eq!(verdict(&case, &case.prove(0)), Ok(()), "{early:?}");
    }
}

#[test]
fn a_row_that_is_zero_on_all_but_one_instance_still_counts() {
    for at in 0..5 {
        let mut early = [([0, 0], 3); 5];
        for (bit, expected) in [(1, Ok(())), (2, Err(Refusal::Equations))] {
            early[at].0[0] = bit;
            let case = bits(&early, 0);
            assert_eq!(verdict(&case, &case.prove(0)), expected);
        }
    }
}

/// A point without its blinding, or a scalar without its nonce, would be zero here, or repeat.
#[test]
fn two_proofs_of_nothing_but_zeros_share_nothing_and_show_no_zero() {
    let case = bits(&[([0, 0], 0); 3], 2);
    let (mut points, mut scalars) = (HashSet::from([Point::IDENTITY]), HashSet::from([Fr::ZERO]));
    for proof in [case.prove(1), case.prove(2)] {
        assert_eq!(verdict(&case, &proof), Ok(()));
        assert!(
            proof
                .late
                .iter()
                .chain(&proof.points)
                .all(|point| points.insert(*point))
        );
        assert!(proof.scalars.iter().all(|scalar| scalars.insert(*scalar)));
    }
}

/// Every point of the statement and of the proof.
fn points<'a>(case: &'a mut Case, proof: &'a mut Proof) -> Vec<&'a mut Point> {
    let early = case.instances.iter_mut().flat_map(|one| &mut one.early);
    let own = proof.late.iter_mut().chain(&mut proof.points);
    early.chain([&mut case.total]).chain(own).collect()
}

#[test]
fn a_change_to_any_point_or_scalar_is_refused() {
    let mut case = Case::random(
        Size {
            length: 64,
            rows: 2,
            ..SMALL
        },
        &mut seeded(0),
    );
    let mut proof = case.prove(1);
    let mut junk = Point::IDENTITY.to_bytes();
    junk[0] = 1;
    for at in 0..points(&mut case, &mut proof).len() {
        let (mut case, mut proof) = (case.clone(), proof.clone());
        shift(points(&mut case, &mut proof)[at], scalar_base());
        assert_eq!(verdict(&case, &proof), Err(Refusal::Equations), "{at}");
        *points(&mut case, &mut proof)[at] = Point::IDENTITY;
        assert!(!check(case.statement(), &proof), "{at}");
        for bytes in [junk, [0xff; 32], [0; 32]] {
            *points(&mut case, &mut proof)[at] = Point::from_bytes(bytes);
            assert_eq!(verdict(&case, &proof), Err(Refusal::Point), "{at}");
        }
    }
    for at in 0..proof.scalars.len() {
        let mut proof = proof.clone();
        proof.scalars[at] += Fr::ONE;
        assert_eq!(verdict(&case, &proof), Err(Refusal::Equations), "{at}");
    }
    for (instance, at) in (0..SMALL.instances).flat_map(|i| [(i, 0), (i, 1)]) {
        let mut case = case.clone();
        case.instances[instance].public[at] += Fr::ONE;
        assert_eq!(verdict(&case, &proof), Err(Refusal::Equations));
    }
}

#[test]
fn a_proof_of_identities_and_zeros_is_refused() {
    let case = Case::random(SMALL, &mut seeded(0));
    let mut proof = case.prove(1);
    proof.late.fill(Point::IDENTITY);
    proof.points.fill(Point::IDENTITY);
    proof.scalars.fill(Fr::ZERO);
    assert_eq!(verdict(&case, &proof), Err(Refusal::Equations));
}

#[test]
fn any_other_shape_is_refused() {
    let changes: &[fn(&mut Case, &mut Proof)] = &[
        |_, proof| proof.late.push(Point::IDENTITY),
        |_, proof| _ = proof.late.pop(),
        |_, proof| proof.points.push(Point::IDENTITY),
        |_, proof| _ = proof.points.pop(),
        |_, proof| proof.points.clear(),
        |_, proof| proof.scalars.push(Fr::ZERO),
        |_, proof| _ = proof.scalars.pop(),
        |_, proof| proof.scalars.clear(),
        |case, _| _ = case.instances.pop(),
        |case, _| case.instances.push(case.instances[0].clone()),
        |case, _| case.instances[2].public.push(Fr::ZERO),
        |case, _| _ = case.instances[2].public.pop(),
        |case, _| case.instances[2].early.push(Point::IDENTITY),
        |case, _| _ = case.instances[2].early.pop(),
        |case, _| case.r1cs.length = 0,
        |case, _| case.r1cs.length = 127,
        |case, _| case.r1cs.output.push((Place::new(0, 3), Fr::ONE)),
        |case, _| case.r1cs.rows[0][0].push((Place::new(1, 128), Fr::ONE)),
        |case, _| case.r1cs.rows[4][2].push((Place::new(5, 0), Fr::ONE)),
        // In these two, all the lists have the lengths that would follow.
        |case, proof| {
            case.instances.clear();
            proof.late.clear();
            proof.points.drain(..3 * 2);
        },
        |case, proof| {
            case.r1cs.length = 2 * MAX_LENGTH;
            proof.points.extend([Point::IDENTITY; 4 * 6]);
        },
    ];
    let case = Case::random(SMALL, &mut seeded(0));
    let proof = case.prove(1);
    for (number, change) in changes.iter().enumerate() {
        let (mut case, mut proof) = (case.clone(), proof.clone());
        change(&mut case, &mut proof);
        assert_eq!(verdict(&case, &proof), Err(Refusal::Shape), "{number}");
    }
}

#[test]
fn joined_checks_hold_only_if_each_proof_does() {
    let cases =
        [4, 128, 1, 64].map(|length| Case::random(Size { length, ..SMALL }, &mut seeded(0)));
    let proofs = cases.each_ref().map(|case| case.prove(1));
    let hold = |proofs: &[Proof]| {
        let each = cases.iter().zip(proofs);
        let each = each.map(|(case, proof)| Checks::of(case.statement(), proof).unwrap());
        each.fold(Checks::default(), Checks::join).hold()
    };
    assert!(hold(&[]) && hold(&proofs));
    for at in 0..proofs.len() {
        let mut proofs = proofs.clone();
        *proofs[at].scalars.last_mut().unwrap() += Fr::ONE;
        assert!(!hold(&proofs), "{at}");
    }
}

#[test]
fn fast_commitments_are_the_plain_ones() {
    let rng = &mut seeded(0);
    for length in [0, 1, 2, 3, 15, 16, 17, 33, 64, 65, 66, 200, MAX_LENGTH] {
        let mut values: Vec<Fr> = (0..length).map(|_| value(rng)).collect();
        values
            .last_mut()
            .into_iter()
            .for_each(|last| *last = Fr::rand(rng));
        let blinding = value(rng);
        let fast = commit(&values, blinding);
        let terms = spartan::generators(length).iter().zip(&values);
        let plain = terms.fold(spartan::blinding_base() * blinding, |sum, (base, value)| {
            sum + *base * value
        });
        assert_eq!(fast, plain);
        assert_eq!(spartan::commit(&values, blinding), plain.into());

        // In any order, and each position twice.
        let halves = |(j, value): (usize, &Fr)| [(j, *value - Fr::ONE), (j, Fr::ONE)];
        let entries: Vec<_> = values.iter().enumerate().rev().flat_map(halves).collect();
        assert_eq!(commit_sparse(&entries) + commit(&[], blinding), fast);

        let scalar = value(rng);
        let plain = scalar_base() * scalar + spartan::blinding_base() * blinding;
        assert_eq!(commit_scalar(scalar, blinding), plain);
    }
}

#[test]
fn many_commitments_at_once_are_those_of_each() {
    let rng = &mut seeded(1);
    let opening = |length| (Vec::from_iter((0..length).map(|_| value(rng))), value(rng));
    let openings = Vec::from_iter((0..80).map(opening));
    let each = (openings.iter()).map(|(values, blinding)| Point::from(commit(values, *blinding)));
    assert_eq!(commit_all(&openings), Vec::from_iter(each));
}

/// Twelve rows `z·z = z`, and one that says that the early vector holds the sum of those bits.
fn sum_of_bits(values: &[Vec<Fr>]) -> Case {
    let bit = |at| vec![(Place::new(2, at), Fr::ONE)];
    let mut rows = Vec::from_iter((0..12).map(|at| [bit(at), bit(at), bit(at)]));
    let sum = vec![(Place::new(1, 0), Fr::ONE)];
    let all = (0..12).flat_map(bit).collect();
    rows.push([all, vec![(Place::ONE, Fr::ONE)], sum.clone()]);
    let r1cs = R1cs {
        public: 0,
        early: 1,
        late: 1,
        length: 16,
        rows,
        output: sum,
    };
    let witness = |bits: &Vec<Fr>| Witness {
        vectors: vec![vec![bits.iter().sum()], bits.clone()],
        blindings: vec![Fr::ONE],
    };
    let witnesses = values.iter().map(witness).collect();
    Case::new(r1cs, vec![Vec::new(); values.len()], witnesses, Fr::ONE)
}

#[test]
fn rows_of_bits_hold_for_any_number_of_instances_and_only_for_bits() {
    let rng = &mut seeded(2);
    for instances in [1, 7, 8, 9, 16, 29, 70] {
        let instance =
            |index| Vec::from_iter((0..12 - index % 3).map(|_| rng.r#gen::<bool>().into()));
        let mut values = Vec::from_iter((0..instances).map(instance));
        let case = sum_of_bits(&values);
        assert!(check(case.statement(), &case.prove(0)), "{instances}");
        values[instances - 1][3] = Fr::from(2);
        let case = sum_of_bits(&values);
        assert!(!check(case.statement(), &case.prove(0)), "{instances}");
    }
}

#[test]
fn vectors_that_borrow_one_slice_prove_as_their_copies_do() {
    let rng = &mut seeded(3);
    let size = Size {
        instances: 70,
        early: 2,
        late: 0,
        rows: 0,
        ..SMALL
    };
    let Case {
        mut r1cs,
        instances,
        mut witnesses,
        ..
    } = Case::random(size, rng);
    // Both vectors have the same first entry, and all but a few instances have nothing else apart.
    let [first, second] = [1, 2].map(|vector| vec![(Place::new(vector, 0), Fr::ONE)]);
    r1cs.rows = vec![[first, vec![(Place::ONE, Fr::ONE)], second]];
    for (index, Witness { vectors, .. }) in witnesses.iter_mut().enumerate() {
        vectors[0] = vec![value(rng), value(rng)];
        vectors[1] = vectors[0].clone();
        vectors[1][1] += Fr::from(index % 29 == 0);
    }
    let publics = instances.into_iter().map(|one| one.public).collect();
    let case = Case::new(r1cs, publics, witnesses, Fr::ONE);

    let borrowed = case
        .witnesses
        .iter()
        .map(|Witness { vectors, blindings }| Witness {
            vectors: vec![
                &vectors[0][..],
                &vectors[usize::from(vectors[0] != vectors[1])],
            ],
            blindings: blindings.clone(),
        });
    let proof = prove(case.statement(), &Vec::from_iter(borrowed), Fr::ONE, rng);
    assert!(check(case.statement(), &proof));
}
