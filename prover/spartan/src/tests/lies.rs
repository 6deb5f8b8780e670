//! Lying provers. Each is refused, and gets through when one safeguard is taken out.

use ark_bn254::G1Projective;
use ark_ff::{AdditiveGroup, Field, Zero};
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Place, Point, R1cs, generators, scalar_base};

use super::common::{Case, seeded, shift};
use crate::channel::{Channel, Hidden};
use crate::columns::{self, Evaluated};
use crate::opening::Opening;
use crate::prove::commit_late;
use crate::rows::{self, Reduced};
use crate::verifier::algebra::dot;
use crate::verifier::sabotage::Sabotage::{self, Equation, Fix, Skip, Unweighted};
use crate::verifier::sabotage::{challenges_of, under};
use crate::verifier::transcript::label;
use crate::verifier::{Checks, Proof, verify};
use crate::{Witness, check, commit, product};

/// The verifier's equations, in order.
const OPENS_X: Sabotage = Equation(0);
const OPENS_Y: Sabotage = Equation(1);
const PRODUCT: Sabotage = Equation(2);
const OPENING: Sabotage = Equation(3);

/// For each `[x, y, p]`, an instance with an early `x`, a late `y` and a public `p`. The rows are
/// `x·x = y` and `y·1 = p`, and the output is `y`.
fn squares(length: usize, values: &[[u64; 3]]) -> Case {
    let [one, p, x, y] = [(0, 0), (0, 1), (1, 0), (2, 0)]
        .map(|(vector, position)| vec![(Place::new(vector, position), Fr::ONE)]);
    let r1cs = R1cs {
        public: 1,
        early: 1,
        late: 1,
        length,
        rows: vec![[x.clone(), x, y.clone()], [y.clone(), one, p]],
        output: y,
    };
    let instance = |&[x, y, p]: &[u64; 3]| {
        let vectors = vec![vec![x.into()], vec![y.into()]];
        let blindings = vec![Fr::from(77)];
        (vec![p.into()], Witness { vectors, blindings })
    };
    let (publics, witnesses) = values.iter().map(instance).unzip();
    Case::new(r1cs, publics, witnesses, Fr::from(99))
}

fn truth() -> Case {
    squares(64, &[[2, 4, 4], [3, 9, 9], [4, 16, 16]])
}

/// The square of 3 is said to be 10.
fn false_row() -> Case {
    squares(64, &[[2, 4, 4], [3, 10, 10], [4, 16, 16]])
}

fn false_total() -> Case {
    let mut case = truth();
    shift(&mut case.total, scalar_base());
    case
}

/// Where a liar can step in.
enum Step<'a> {
    /// Before the late commitments are sent. The blindings are those of each instance.
    Late(&'a mut Vec<Point>, &'a mut [Vec<Fr>]),
    /// Before `[a]`, `[b]`, `[c]` and `[o]` are sent.
    Ends(&'a mut Reduced),
    /// Before the product proof: its factors, and what to add to its nonces' points.
    Product(&'a mut [Hidden; 3], &'a mut [G1Projective; 3]),
    /// Before each `[z_f(s)]` is sent.
    Values(&'a mut Reduced, &'a mut Evaluated),
}

/// The prover's steps, with a liar between them.
fn forge(case: Case, mut liar: impl FnMut(Step)) -> (Case, Proof) {
    let (statement, rng) = (case.statement(), &mut seeded(0));
    let (mut late, mut blindings) = commit_late(&case.r1cs, &case.witnesses, rng);
    liar(Step::Late(&mut late, &mut blindings));
    let mut channel = Channel::new(statement, late, rng);
    let mut rows = rows::reduce(
        &mut channel,
        statement,
        &case.witnesses,
        case.total_blinding,
    );
    liar(Step::Ends(&mut rows));
    let ends = channel.hide(label::ENDS, &rows.ends);
    let (mut factors, mut offsets) = (product::factors(&rows, &ends), Default::default());
    liar(Step::Product(&mut factors, &mut offsets));
    bare_product(&mut channel, factors, offsets);
    let mut end = columns::reduce(&mut channel, statement, &rows, ends);
    liar(Step::Values(&mut rows, &mut end));
    let opening = Opening::mix(&mut channel, &rows, &end, &blindings);
    opening.prove(&mut channel, statement.rounds().folds);
    let proof = channel.proof;
    (case, proof)
}

/// A product proof that hides nothing, so that its nonces' points are the liar's alone.
fn bare_product(channel: &mut Channel, [x, y, z]: [Hidden; 3], nonces: [G1Projective; 3]) {
    channel.send(label::PRODUCT, &nonces);
    let e = channel.transcript.challenge(label::PRODUCT);
    let rest = (z - x * y.value).blinding;
    let answers = [x.value, x.blinding, y.value, y.blinding, rest].map(|secret| e * secret);
    channel.transcript.scalars(label::ANSWERS, &answers);
    channel.proof.scalars.extend(answers);
}

/// Follows the protocol, whatever the witness.
fn plainly(case: Case) -> (Case, Proof) {
    let proof = case.prove(0);
    (case, proof)
}

/// The lie gets through under `sabotage` and only then, wherever it was made.
#[track_caller]
fn stopped_by(sabotage: Sabotage, lie: impl Fn() -> (Case, Proof)) {
    let sabotaged = under(sabotage, &lie);
    let verdict = under(sabotage, || verify(sabotaged.0.statement(), &sabotaged.1));
    assert_eq!(verdict, Ok(()), "the lie fails even under {sabotage:?}");
    for (case, proof) in [lie(), sabotaged] {
        assert!(verify(case.statement(), &proof).is_err(), "{sabotage:?}");
        assert!(!check(case.statement(), &proof), "{sabotage:?}");
    }
}

/// By how much the first sumcheck's claim exceeds what its ends make.
fn excess(rows: &Reduced) -> Fr {
    let [a, b, c, o] = rows.ends;
    rows.claim.value - rows.eq * (a * b - c) - rows.mu * o
}

/// Sends the `[c]` that makes the product true, which leaves the error to the second sumcheck.
fn false_c(step: Step) {
    if let Step::Ends(rows) = step {
        let error = excess(rows) / rows.eq;
        rows.ends[2] -= error;
    }
}

/// After a false `[c]`, sends a false `[z₀(s)]`, whose error counts `weight(M₀(s))` times.
fn false_value(weight: fn(Fr) -> Fr) -> (Case, Proof) {
    forge(false_row(), |step| match step {
        Step::Values(_, end) => {
            let error = end.claim.value - dot(&end.columns, &end.values);
            end.values[0] += error / weight(end.columns[0]);
        }
        step => false_c(step),
    })
}

/// Moves the error from `[c]` to `[o]` so that `η²·c + η³·o` stays true for this `eta`.
fn false_c_and_o(eta: Fr) -> (Case, Proof) {
    forge(false_row(), |step| {
        if let Step::Ends(rows) = step {
            let error = excess(rows) / (rows.eq * eta + rows.mu);
            rows.ends[2] -= error * eta;
            rows.ends[3] += error;
        }
    })
}

/// What `checks` sum to.
fn residue(checks: &Checks) -> G1Projective {
    let (vector, others) = checks.terms();
    let others = others.iter().map(|(point, weight)| *point * weight);
    commit(vector, Fr::ZERO) + others.sum::<G1Projective>()
}

/// Replaces one point, once every challenge is known, by that which makes the equations hold.
fn afterwards(
    (mut case, mut proof): (Case, Proof),
    pick: impl for<'a> Fn(&'a mut Case, &'a mut Proof) -> &'a mut Point,
) -> (Case, Proof) {
    let checks = Checks::of(case.statement(), &proof).unwrap();
    let point = pick(&mut case, &mut proof);
    let own = checks.terms().1.iter();
    let own = own.filter(|(other, _)| Point::from(*other) == *point);
    let weight: Fr = own.map(|(_, weight)| weight).sum();
    assert!(!residue(&checks).is_zero());
    shift(point, residue(&checks) * -weight.inverse().unwrap());
    (case, proof)
}

#[test]
fn the_forger_makes_a_good_proof_when_it_does_not_lie() {
    let (case, proof) = forge(truth(), |_| ());
    assert_eq!(verify(case.statement(), &proof), Ok(()));
}

#[test]
fn a_false_row_of_any_instance_is_refused() {
    for (instance, wrong) in (0..3).flat_map(|i| [(i, [3, 10, 10]), (i, [3, 9, 10])]) {
        let mut values = [[3, 9, 9]; 3];
        values[instance] = wrong;
        stopped_by(PRODUCT, || plainly(squares(4, &values)));
    }
}

#[test]
fn false_rows_do_not_cancel() {
    let evenly = Fix(label::TAU, Fr::from(2).inverse().unwrap());
    stopped_by(evenly, || plainly(squares(4, &[[3, 10, 10], [3, 8, 8]])));
    stopped_by(evenly, || plainly(squares(4, &[[3, 10, 9]])));
}

#[test]
fn a_false_total_is_refused() {
    stopped_by(PRODUCT, || plainly(false_total()));
    stopped_by(Fix(label::MU, Fr::ZERO), || plainly(false_total()));
}

#[test]
fn a_false_total_does_not_make_up_for_a_false_row() {
    stopped_by(Fix(label::MU, Fr::ONE), || {
        let mut case = squares(4, &[[3, 8, 8]]);
        case.r1cs.rows.truncate(1);
        shift(&mut case.total, scalar_base());
        plainly(case)
    });
}

#[test]
fn a_product_with_another_factor_than_was_sent_is_refused() {
    stopped_by(OPENS_Y, || {
        forge(false_row(), |step| {
            if let Step::Product([x, y, z], _) = step {
                y.value = z.value / x.value;
            }
        })
    });
}

#[test]
fn answers_that_do_not_open_the_first_factor_are_refused() {
    stopped_by(OPENS_X, || {
        forge(truth(), |step| {
            if let Step::Product(_, [x_nonce, ..]) = step {
                *x_nonce += generators(1)[0];
            }
        })
    });
}

#[test]
fn false_ends_that_make_the_product_true_are_refused() {
    stopped_by(OPENING, || forge(false_row(), false_c));
    stopped_by(OPENING, || {
        // With one row of one instance there is no round, and the claim is `μ·S`.
        let mut case = squares(4, &[[3, 9, 9]]);
        case.r1cs.rows.truncate(1);
        shift(&mut case.total, scalar_base());
        forge(case, |mut step| {
            if let Step::Ends(rows) = &mut step {
                rows.claim.value += rows.mu;
            }
            false_c(step);
        })
    });
    stopped_by(Fix(label::ETA, Fr::ONE), || false_c_and_o(Fr::ONE));
}

#[test]
fn a_false_value_that_makes_the_second_sumcheck_true_is_refused() {
    stopped_by(OPENING, || false_value(|column| column));
    stopped_by(Fix(label::LAMBDA, Fr::ZERO), || {
        false_value(|column| column)
    });
}

#[test]
fn a_false_value_does_not_make_up_for_the_second_sumcheck() {
    stopped_by(Skip("first power"), || {
        false_value(|column| column - Fr::ONE)
    });
}

#[test]
fn a_multiple_of_u_inside_a_commitment_does_not_shift_its_vector() {
    stopped_by(Fix(label::XI, Fr::ONE), || {
        // The commitment holds 4 and then ones, and is passed off as 3 and then zeros.
        let mut case = squares(64, &[[3, 9, 9]]);
        let ones = commit(&[Fr::ONE; 64], Fr::ZERO);
        shift(&mut case.instances[0].early[0], ones + scalar_base());
        forge(case, |step| {
            if let Step::Values(rows, _) = step {
                rows.vectors[1] = vec![Fr::ONE; 64];
                rows.vectors[1][0] = Fr::from(4);
            }
        })
    });
}

#[test]
fn a_longer_opening_does_not_cover_an_entry_beyond_the_length() {
    for length in [4, 64] {
        stopped_by(Skip("shape"), || {
            let mut case = squares(length, &[[3, 9, 9]]);
            shift(
                &mut case.instances[0].early[0],
                generators(length + 1)[length],
            );
            forge(case, |step| {
                if let Step::Values(rows, end) = step {
                    rows.vectors[1].resize(length, Fr::ZERO);
                    rows.vectors[1].push(Fr::ONE);
                    end.at_s.resize(2 * length, Fr::ZERO);
                }
            })
        });
    }
}

#[test]
fn an_extra_commitment_does_not_displace_the_next_instances() {
    stopped_by(Skip("shape"), || {
        // The one row is `x·x = p`. The second instance's `x` is 3, and the first brings a 5 for it.
        let mut case = squares(4, &[[2, 4, 4], [5, 25, 25]]);
        let ([x, _, _], [_, _, p]) = (case.r1cs.rows[0].clone(), case.r1cs.rows[1].clone());
        (case.r1cs.rows, case.r1cs.output) = (vec![[x.clone(), x, p.clone()]], p);
        case.r1cs.late = 0;
        let three = truth().instances[1].early[0];
        let five = std::mem::replace(&mut case.instances[1].early[0], three);
        case.instances[0].early.push(five);
        case.witnesses
            .iter_mut()
            .for_each(|one| one.vectors.truncate(1));
        plainly(case)
    });
}

#[test]
fn a_late_commitment_does_not_stand_in_for_a_missing_early_one() {
    stopped_by(Skip("shape"), || {
        let mut case = squares(4, &[[0, 0, 0]]);
        let early = case.instances[0].early.remove(0);
        forge(case, |step| {
            if let Step::Late(late, blindings) = step {
                (late[0], blindings[0][1]) = (early, Fr::ZERO);
            }
        })
    });
}

#[test]
fn extra_and_missing_late_commitments_are_refused() {
    stopped_by(Skip("shape"), || {
        forge(truth(), |step| {
            if let Step::Late(late, _) = step {
                late.push(scalar_base().into());
            }
        })
    });
    stopped_by(Skip("shape"), || {
        forge(squares(4, &[[3, 9, 9], [0, 0, 0]]), |step| {
            if let Step::Late(late, blindings) = step {
                late.pop();
                blindings[1][1] = Fr::ZERO;
            }
        })
    });
}

#[test]
fn extra_and_missing_public_inputs_and_extra_points_are_refused() {
    for count in [0, 2] {
        stopped_by(Skip("shape"), || {
            let mut case = squares(4, &[[0, 0, 0]]);
            case.instances[0].public.resize(count, Fr::ONE);
            plainly(case)
        });
    }
    stopped_by(Skip("shape"), || {
        let (case, mut proof) = plainly(truth());
        proof.points.push(Point::IDENTITY);
        (case, proof)
    });
}

#[test]
fn a_proof_serves_no_other_context() {
    stopped_by(Skip(label::CONTEXT), || {
        let (mut case, proof) = plainly(truth());
        case.context.push(1);
        (case, proof)
    });
}

#[test]
fn no_input_or_row_can_be_chosen_after_the_challenges() {
    let weights = || {
        let mut weights = Default::default();
        let forged = forge(truth(), |step| {
            if let Step::Ends(rows) = step {
                weights = (rows.by_instance.clone(), rows.by_row.clone());
            }
        });
        (forged, weights)
    };
    stopped_by(Skip(label::PUBLIC), || {
        let ((mut case, proof), (by_instance, _)) = weights();
        case.instances[0].public[0] += by_instance[1];
        case.instances[1].public[0] -= by_instance[0];
        (case, proof)
    });
    stopped_by(Skip(label::R1CS), || {
        let ((mut case, proof), (_, by_row)) = weights();
        case.r1cs.rows[0][2].push((Place::ONE, by_row[1]));
        case.r1cs.rows[1][2].push((Place::ONE, -by_row[0]));
        (case, proof)
    });
}

#[test]
fn no_total_or_commitment_can_be_chosen_after_the_challenges() {
    stopped_by(Skip(label::TOTAL), || {
        afterwards(plainly(false_row()), |case, _| &mut case.total)
    });
    let lie = || forge(false_row(), false_c);
    stopped_by(Skip(label::EARLY), || {
        afterwards(lie(), |case, _| &mut case.instances[0].early[0])
    });
    stopped_by(Skip(label::LATE), || {
        afterwards(lie(), |_, proof| &mut proof.late[0])
    });
}

#[test]
fn no_message_can_be_chosen_after_its_challenge() {
    // Three rounds of the first sumcheck, the ends and the product; six rounds of the second, two
    // values and one fold.
    for (label, at) in [(label::ROUND, 0), (label::PRODUCT, 15)] {
        stopped_by(Skip(label), || {
            afterwards(plainly(false_row()), |_, proof| &mut proof.points[at])
        });
    }
    let later = [label::ROUND, label::VALUES, label::FOLD, label::MASK];
    for (label, at) in later.into_iter().zip([16, 28, 30, 32]) {
        stopped_by(Skip(label), || {
            afterwards(forge(false_row(), false_c), |_, proof| {
                &mut proof.points[at]
            })
        });
    }
    stopped_by(Skip(label::ENDS), || {
        let eta = challenges_of(|| false_c_and_o(Fr::ONE))[3 + 1 + 3 + 1];
        false_c_and_o(eta)
    });
}

#[test]
fn the_errors_of_two_proofs_do_not_cancel() {
    let checks = |(case, proof): &(Case, Proof)| Checks::of(case.statement(), proof).unwrap();
    let first = plainly(false_total());
    let error = under(Unweighted, || residue(&checks(&first)));
    let second = forge(truth(), |step| {
        if let Step::Product(_, [.., z_nonce]) = step {
            *z_nonce += error;
        }
    });
    let both = || checks(&first).join(checks(&second)).hold();
    assert!(under(Unweighted, both));
    assert!(!both());
}

#[test]
fn the_errors_of_two_equations_do_not_cancel() {
    stopped_by(Unweighted, || {
        forge(truth(), |step| {
            if let Step::Product(_, [x_nonce, y_nonce, _]) = step {
                *x_nonce += scalar_base();
                *y_nonce -= scalar_base();
            }
        })
    });
}
