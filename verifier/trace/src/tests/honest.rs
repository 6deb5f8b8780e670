//! Honest traces, and how far verdicts on them reach.

use std::io::Read;

use ark_bn254::{Bn254, G1Affine};
use ark_ec::{AffineRepr, CurveGroup};
use ark_groth16::Groth16;

use super::stand_in::{CALLER, MAPPER, Operator, Plan, TRANSFER, genesis, key};
use super::{PAYMENTS, PLAIN, audited_operator, fault, operator, verify};
use crate::internal::groth16::{Batch, Proof};
use crate::internal::{Chain, Entry, Replay};
use crate::{Change, Checkpoint, EXPIRY_WINDOW, Fr, Rule, SignedRequest, TraceError, Verifier};

/// Two epochs with requests and batches in the middle of the first's audit, and one request more.
fn busy_operator() -> Operator {
    let mut operator = Operator::new(genesis(&PAYMENTS, 1));
    operator.transfers(3);
    operator.cut();
    operator.transfers(1);
    operator.call("debit", &[7.into()]);
    let debit = operator.draft_batch(1, 1);
    operator.push(&Entry::Batch(debit));
    operator.mapper(false);
    operator.audit();
    operator.audit();
    operator.transfers(1);
    operator
}

#[test]
fn requests_and_batches_go_on_during_an_audit() {
    let verdict = verify(&busy_operator()).unwrap();
    assert_eq!(
        (verdict.audited, verdict.unaudited, verdict.epochs),
        (5, 1, 2)
    );
    assert!(verdict.reaches(None) && verdict.reaches(Some(5)) && !verdict.reaches(Some(6)));
    assert!(verdict.rests_on_one_party());
}

/// Gives a few bytes, then an end, in turn.
struct Trickle<'a>(&'a [u8], bool);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.1 = !self.1;
        self.0.read(&mut buffer[..if self.1 { 97 } else { 0 }])
    }
}

#[test]
fn every_prefix_is_valid_and_a_verifier_goes_on_as_its_input_grows() {
    let operator = busy_operator();
    let mut verifier = Verifier::new(Trickle(&operator.trace, false), operator.service());
    let mut reached = Vec::new();
    for _ in operator.trace.chunks(97) {
        match verifier.run() {
            Ok(verdict) => reached.push(verdict.audited),
            Err(error) => assert!(matches!(error, TraceError::NoGenesis) && reached.is_empty()),
        }
    }
    reached.dedup();
    assert_eq!(reached, [0, 3, 5]);
    assert_eq!(verifier.verdict(), verify(&operator).ok());
}

#[test]
fn a_chain_saved_after_any_entry_resumes_to_the_writers_state() {
    let mut operator = audited_operator();
    operator.hand_over();
    for operator in [operator, busy_operator()] {
        let mut replay = Replay::open(&operator.trace[..], None).unwrap();
        while replay.step().unwrap().is_some() {
            let saved = Chain::from_bytes(&replay.chain().to_bytes()).unwrap();
            let rest = &operator.trace[saved.end().offset as usize..];
            assert!(Replay::resume(rest, saved).finish().unwrap() == operator.chain);
        }
    }
}

#[test]
fn a_refused_entry_leaves_the_chain_as_it_was() {
    let mut operator = operator();
    operator.transfers(1);
    operator.cut();
    operator.transfers(1);
    let early = Entry::Close(operator.draft_close());
    let straddling = Entry::Batch(operator.draft_batch(TRANSFER, 2));
    let before = operator.chain.clone();
    for entry in [early, straddling, Entry::Cut(before.next_cut())] {
        assert!(operator.chain.append(&entry).is_err() && operator.chain == before);
    }
}

#[test]
fn a_request_runs_at_both_ends_of_its_window() {
    let mut operator = operator();
    for expiry in [1, 1 + EXPIRY_WINDOW] {
        let mut executed = operator.draft("transfer", &[]);
        let commitment = operator.commitment();
        executed.request = SignedRequest::sign(
            &key(CALLER),
            operator.service(),
            "transfer",
            commitment,
            expiry,
        );
        operator.admit(&executed);
    }
    assert_eq!(verify(&operator).unwrap().unaudited, 2);
}

#[test]
fn a_verifier_stops_at_an_upgrade_until_it_accepts_that_release() {
    let mut operator = audited_operator();
    operator.amend(Change::Upgrade(PAYMENTS.clone()));
    operator.hand_over();
    operator.call("debit", &[1.into()]);
    operator.audit();
    let accepting = |hash| {
        Verifier::new(&operator.trace[..], operator.service())
            .accept_upgrade(hash)
            .run()
    };

    let stopped = accepting(PLAIN.hash()).unwrap();
    assert_eq!(
        (stopped.audited, stopped.unaudited, stopped.reaches(None)),
        (2, 1, false)
    );
    assert_eq!(
        (stopped.upgrade.as_ref(), stopped.charter.release()),
        (Some(&*PAYMENTS), &*PLAIN)
    );

    let whole = accepting(PAYMENTS.hash()).unwrap();
    assert_eq!((whole.audited, whole.reaches(None)), (3, true));
}

#[test]
fn the_first_bad_entry_is_named_though_checks_are_put_off() {
    let mut operator = audited_operator();
    operator.transfers(6);
    let [good, bad, worse] = [(); 3].map(|()| operator.draft_batch(TRANSFER, 2));
    operator.push(&Entry::Batch(good));
    let entry = operator.push(&Entry::Batch(Batch {
        proof: worse.proof,
        ..bad
    }));
    operator.push(&Entry::Batch(Batch {
        proof: Proof::from_bytes([0xff; 128]),
        ..worse
    }));
    operator.transfers(1);
    operator.trace.push(b'?');

    let mut verifier = Verifier::new(&operator.trace[..], operator.service());
    for _ in 0..2 {
        let fault = fault(verifier.run());
        assert_eq!(
            (fault.at.entry, fault.violation.rule()),
            (entry, Rule::BatchProof)
        );
    }
    let reach = verifier.verdict().unwrap();
    assert_eq!(
        (reach.audited, reach.unaudited, reach.end.entry),
        (2, 6, entry)
    );
    assert_eq!(verifier.checkpoint(), None);
}

#[test]
fn two_false_proofs_whose_errors_cancel_are_refused() {
    let mut operator = operator();
    operator.transfers(4);
    for error in [G1Affine::generator(), -G1Affine::generator()] {
        let batch = operator.draft_batch(TRANSFER, 2);
        let mut points = batch.proof.points().unwrap();
        points.c = (points.c + error).into_affine();
        operator.push(&Entry::Batch(Batch {
            proof: Proof::from(&points),
            ..batch
        }));
    }
    assert_eq!(fault(verify(&operator)).at.entry, 5);
}

#[test]
fn a_lone_proof_is_judged_as_arkworks_does_except_that_inputs_are_counted() {
    let inputs = [1, 2, 3, 4, 5, 0].map(Fr::from);
    let (proof, key) = (
        operator().prove(MAPPER, &inputs),
        &PLAIN.circuit(MAPPER).unwrap().key,
    );
    let prepared = ark_groth16::prepare_verifying_key(key.points());
    let arkworks =
        |inputs| Groth16::<Bn254>::verify_proof(&prepared, &proof.points().unwrap(), inputs);
    assert!(arkworks(&inputs).unwrap() && key.verify(&proof, &inputs));
    let wrong = [1, 2, 3, 4, 5, 6].map(Fr::from);
    assert!(!arkworks(&wrong).unwrap() && !key.verify(&proof, &wrong));
    assert!(arkworks(&inputs[..5]).unwrap() && !key.verify(&proof, &inputs[..5]));
}

#[test]
fn a_transfer_in_a_batch_of_thirteen_takes_under_256_bytes() {
    let mut operator = Operator::new(genesis(
        &Plan {
            size: 13,
            ..Plan::plain()
        }
        .release(),
        1,
    ));
    let start = operator.trace.len();
    operator.transfers(13);
    operator.batches();
    assert_eq!((operator.trace.len() - start).div_ceil(13), 209);
}

fn checkpoint_of(operator: &Operator) -> Checkpoint {
    let mut verifier = Verifier::new(&operator.trace[..], operator.service());
    verifier.run().unwrap();
    Checkpoint::from_bytes(&verifier.checkpoint().unwrap().to_bytes()).unwrap()
}

fn resumed<'a>(operator: &'a Operator, checkpoint: &Checkpoint) -> Verifier<&'a [u8]> {
    Verifier::new(&operator.trace[..], operator.service()).resume(checkpoint.clone())
}

#[test]
fn a_resumed_verifier_still_knows_the_requests_behind_its_checkpoint() {
    let mut operator = audited_operator();
    let mut executed = operator.draft("transfer", &[]);
    operator.admit(&executed);
    let checkpoint = checkpoint_of(&operator);
    operator.audit();
    assert_eq!(
        resumed(&operator, &checkpoint).run().unwrap(),
        verify(&operator).unwrap()
    );

    executed.seq = executed.seq.next().unwrap();
    operator.admit(&executed);
    assert_eq!(
        fault(resumed(&operator, &checkpoint).run())
            .violation
            .rule(),
        Rule::Replay
    );
}

#[test]
fn a_trace_that_has_changed_behind_a_checkpoint_is_refused() {
    let rolled_back = audited_operator();
    let (mut seen, mut forked) = (rolled_back.clone(), rolled_back.fork());
    seen.transfers(1);
    seen.audit();
    let mut other_end = seen.fork();
    seen.transfers(1);
    other_end.transfers(2);
    forked.transfers(9);
    forked.audit();
    let mut damaged = seen.clone();
    damaged.trace[rolled_back.trace.len() - 200] ^= 1;

    let checkpoint = checkpoint_of(&seen);
    for (other, is_signed) in [
        (rolled_back, false),
        (other_end, false),
        (damaged, false),
        (forked, true),
    ] {
        let mut verifier = resumed(&other, &checkpoint);
        assert!(matches!(verifier.run(), Err(TraceError::Changed(_))));
        assert_eq!((verifier.verdict(), verifier.checkpoint()), (None, None));
        let convicts = verifier
            .fork()
            .is_some_and(|fork| fork.check(seen.service()).is_ok());
        assert_eq!(convicts, is_signed);
    }
}
