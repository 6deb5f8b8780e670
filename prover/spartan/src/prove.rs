//! A whole proof, step by step.

use std::iter::zip;

use ark_ff::UniformRand;
use rand::{CryptoRng, Rng};
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Point, R1cs};

use crate::channel::Channel;
use crate::commit::commit_all;
use crate::opening::Opening;
use crate::verifier::transcript::label;
use crate::verifier::{Proof, Statement};
use crate::witness::Witness;
use crate::{columns, product, rows};

/// Proves `statement`, given a witness for each instance and the blinding of the total. It checks
/// nothing of their values: a false witness gives a proof that fails.
///
/// `rng` must never repeat, even for the same statement: a nonce that meets two challenges gives its
/// secret away.
///
/// # Panics
///
/// If the witnesses or the instances do not have the dimensions that the rows fix.
pub fn prove<V: AsRef<[Fr]>>(
    statement: Statement,
    witnesses: &[Witness<V>],
    total_blinding: Fr,
    rng: &mut (impl Rng + CryptoRng),
) -> Proof {
    let r1cs = statement.r1cs;
    let fits = |witness: &Witness<V>| {
        witness.blindings.len() == r1cs.early
            && witness.vectors.len() == r1cs.early + r1cs.late
            && witness.slices().all(|one| one.len() <= r1cs.length)
    };
    assert!(
        witnesses.len() == statement.instances.len() && witnesses.iter().all(fits),
        "the witnesses do not have the statement's dimensions"
    );
    let (late, blindings) = commit_late(r1cs, witnesses, rng);
    let mut channel = Channel::new(statement, late, rng);
    let rows = rows::reduce(&mut channel, statement, witnesses, total_blinding);
    let ends = channel.hide(label::ENDS, &rows.ends);
    product::prove(&mut channel, product::factors(&rows, &ends));
    let end = columns::reduce(&mut channel, statement, &rows, ends);
    let opening = Opening::mix(&mut channel, &rows, &end, &blindings);
    opening.prove(&mut channel, statement.rounds().folds);
    channel.proof
}

/// The late commitments, and for each instance the blindings of all its vectors.
pub(crate) fn commit_late<V: AsRef<[Fr]>>(
    r1cs: &R1cs,
    witnesses: &[Witness<V>],
    rng: &mut dyn rand::RngCore,
) -> (Vec<Point>, Vec<Vec<Fr>>) {
    let all = |witness: &Witness<V>| {
        let fresh = (0..r1cs.late).map(|_| Fr::rand(rng));
        witness.blindings.iter().copied().chain(fresh).collect()
    };
    let blindings: Vec<Vec<Fr>> = witnesses.iter().map(all).collect();
    let late = zip(witnesses, &blindings)
        .flat_map(|(witness, all)| zip(witness.slices(), all.iter().copied()).skip(r1cs.early));
    (commit_all(&Vec::from_iter(late)), blindings)
}
