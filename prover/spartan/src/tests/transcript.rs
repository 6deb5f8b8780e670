//! Every challenge follows from all that came before it, and none can cause a panic.

use ark_ff::{AdditiveGroup, Field};
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Place, Point, blinding_base};

use super::common::{Case, SMALL, Size, seeded, shift};
use crate::verifier::sabotage::{Sabotage, challenges_of, under};
use crate::verifier::transcript::{Transcript, label};
use crate::verifier::{Checks, Proof, verify};

#[test]
fn every_part_of_the_statement_changes_the_first_challenge() {
    let case = Case::random(SMALL, &mut seeded(0));
    let late = case.prove(1).late;
    let mut seen = Vec::new();
    let mut differs = |name: &str, change: &dyn Fn(&mut Case, &mut Vec<Point>)| {
        let (mut case, mut late) = (case.clone(), late.clone());
        change(&mut case, &mut late);
        let challenge = Transcript::new(case.statement(), &late).challenge(label::TAU);
        assert!(!seen.contains(&challenge), "{name}");
        seen.push(challenge);
    };
    let alter = |point: &mut Point| shift(point, blinding_base());

    differs("nothing", &|_, _| ());
    differs("the context", &|case, _| case.context[0] ^= 1);
    differs("its length", &|case, _| case.context.push(0));
    differs("the total", &|case, _| alter(&mut case.total));
    differs("the public count", &|case, _| case.r1cs.public += 1);
    differs("the early count", &|case, _| case.r1cs.early += 1);
    differs("the late count", &|case, _| case.r1cs.late += 1);
    differs("the length", &|case, _| case.r1cs.length *= 2);
    differs("an empty row", &|case, _| {
        case.r1cs.rows.push(Default::default())
    });
    differs("the rows' order", &|case, _| case.r1cs.rows.swap(0, 1));
    differs("where a form ends", &|case, _| {
        let [a, b, _] = &mut case.r1cs.rows[0];
        b.insert(0, a.pop().unwrap());
    });
    let of_term: [fn(&mut (Place, Fr)); 3] = [
        |(place, _)| place.vector += 1,
        |(place, _)| place.position += 1,
        |(_, coefficient)| *coefficient += Fr::ONE,
    ];
    let terms = case.r1cs.rows.iter().flatten().flatten().count() + case.r1cs.output.len();
    for (term, change) in (0..terms).flat_map(|term| of_term.map(|change| (term, change))) {
        differs("a term", &|Case { r1cs, .. }, _| {
            let forms = r1cs.rows.iter_mut().flatten().chain([&mut r1cs.output]);
            change(forms.flatten().nth(term).unwrap());
        });
    }

    differs("the instances' order", &|case, _| case.instances.swap(0, 1));
    differs("their count", &|case, _| case.instances.truncate(2));
    differs("whose an input is", &|case, _| {
        let moved = case.instances[0].public.pop().unwrap();
        case.instances[1].public.insert(0, moved);
    });
    differs("whose a commitment is", &|case, _| {
        let moved = case.instances[0].early.pop().unwrap();
        case.instances[1].early.insert(0, moved);
    });
    differs("one more late one", &|_, late| late.push(Point::IDENTITY));
    for (i, at) in (0..SMALL.instances).flat_map(|i| [(i, 0), (i, 1)]) {
        differs("an input", &|case, _| {
            case.instances[i].public[at] += Fr::ONE
        });
        differs("an early one", &|case, _| {
            alter(&mut case.instances[i].early[at])
        });
        differs("a late one", &|_, late| alter(&mut late[2 * i + at]));
    }
}

#[test]
fn every_message_changes_all_the_challenges_after_it() {
    let case = Case::random(SMALL, &mut seeded(0));
    let proof = case.prove(1);
    let drawn = |proof: &Proof| challenges_of(|| Checks::of(case.statement(), proof).unwrap());
    let honest = drawn(&proof);
    assert_eq!(challenges_of(|| case.prove(1)), honest);
    let changes_from = |first: usize, proof: &Proof| {
        let changed = drawn(proof).into_iter().zip(&honest).map(|(a, b)| a != *b);
        assert!(
            changed.eq((0..honest.len()).map(|at| at >= first)),
            "{first}"
        );
    };

    // The points of each message, and how many challenges follow it at once.
    let messages = [
        vec![(0, 5 + 1)],
        vec![(3, 1); 5],
        vec![(4, 0), (3, 2)],
        vec![(2, 1); 7],
        vec![(4, 2)],
        vec![(2, 1); 2],
        vec![(1, 1)],
    ];
    let (mut point, mut next) = (0, 0);
    for (points, challenges) in messages.concat() {
        for _ in 0..points {
            let mut proof = proof.clone();
            shift(&mut proof.points[point], blinding_base());
            changes_from(next, &proof);
            point += 1;
        }
        next += challenges;
    }
    assert_eq!((point, next), (proof.points.len(), honest.len()));

    let eta = 5 + 1 + 5 + 1;
    for answer in 0..5 {
        let mut proof = proof.clone();
        proof.scalars[answer] += Fr::ONE;
        changes_from(eta, &proof);
    }
}

#[test]
fn honest_proofs_survive_challenges_of_zero_and_one() {
    let case = Case::random(
        Size {
            length: 64,
            ..SMALL
        },
        &mut seeded(2),
    );
    let accepts = || verify(case.statement(), &case.prove(3));
    use label::*;
    for label in [TAU, MU, ROUND, PRODUCT, ETA, LAMBDA, XI, FOLD, MASK] {
        for value in [Fr::ZERO, Fr::ONE] {
            assert_eq!(
                under(Sabotage::Fix(label, value), accepts),
                Ok(()),
                "{label}"
            );
        }
    }
}
