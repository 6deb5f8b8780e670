//! A cheating operator is convicted, and an honest one cannot be framed.

use ark_bn254::Bn254;
use ark_groth16::Groth16;
use rand::SeedableRng;

use super::stand_in::{GOVERNOR, OPERATOR, Operator, SUCCESSOR, TRANSFER, genesis, key};
use super::{PLAIN, audited_operator, operator, verify};
use crate::evidence::Against;
use crate::internal::groth16::{Batch, Proof};
use crate::internal::{Entry, SignedEpochEnd};
use crate::{
    Change, Evidence, Fraud, Receipt, ReceiptStatus, Relation, Seq, ServiceId, TraceError,
    Verifier, compare,
};

fn relation(one: &Operator, other: &Operator) -> Relation {
    compare(&one.trace[..], &other.trace[..], None)
        .unwrap()
        .relation
}

fn status(operator: &Operator, receipt: &Receipt) -> ReceiptStatus {
    Verifier::new(&operator.trace[..], operator.service())
        .check_receipt(receipt)
        .unwrap()
        .0
}

/// Two histories that go on from `start`, each for one audited request.
fn histories(start: &Operator) -> [Operator; 2] {
    [start.clone(), start.fork()].map(|mut operator| {
        operator.transfers(1);
        operator.audit();
        operator
    })
}

pub(super) fn fork_evidence(start: &Operator) -> Evidence {
    let [one, other] = histories(start);
    let Relation::Fork(evidence) = relation(&one, &other) else {
        panic!("no fork is found")
    };
    *evidence
}

/// The operator gives a receipt, and then gives its seq to another request.
pub(super) fn dropped_receipt_evidence(start: &Operator) -> Evidence {
    let mut operator = start.clone();
    operator.transfers(2);
    let receipt = operator.fork().call("transfer", &[]);
    operator.transfers(3);
    assert_eq!(status(&operator, &receipt), ReceiptStatus::Disputed);
    operator.audit();
    let ReceiptStatus::Contradicted(evidence) = status(&operator, &receipt) else {
        panic!("the receipt is not contradicted")
    };
    *evidence
}

#[test]
fn a_fork_or_a_dropped_request_convicts_the_key_in_force_from_a_small_file() {
    let mut handed_over = audited_operator();
    handed_over.hand_over();
    for (start, holder) in [(audited_operator(), OPERATOR), (handed_over, SUCCESSOR)] {
        let dropped = (
            dropped_receipt_evidence(&start),
            Fraud::BrokenReceipt { seq: 5 },
        );
        for (evidence, fraud) in [(fork_evidence(&start), Fraud::Fork), dropped] {
            let file = evidence.to_bytes();
            let found = Evidence::from_bytes(&file)
                .unwrap()
                .check(start.service())
                .unwrap();
            assert_eq!(
                (found.key, found.epoch, found.fraud),
                (key(holder).public_key(), 2, fraud)
            );
            assert!(file.len() < 1024 && evidence.check(genesis(&PLAIN, 2).id()).is_err());
        }
    }
}

#[test]
fn a_receipt_goes_from_pending_to_included_to_audited_and_outlives_its_key() {
    let mut operator = operator();
    let executed = operator.draft("transfer", &[]);
    let receipt = operator.receipt(&executed);
    assert_eq!(status(&operator, &receipt), ReceiptStatus::Pending);
    operator.admit(&executed);
    operator.map();
    assert_eq!(status(&operator, &receipt), ReceiptStatus::Included);
    operator.close();
    operator.hand_over();
    assert_eq!(status(&operator, &receipt), ReceiptStatus::Audited);
    assert_eq!(
        status(&operator, &operator.receipt(&executed)),
        ReceiptStatus::NotIssued
    );
}

#[test]
fn a_changed_response_or_place_contradicts_a_receipt_even_if_the_trace_is_then_spoilt() {
    let mut operator = operator();
    let executed = operator.draft("transfer", &[]);
    let (mut answered, mut placed) = (executed.clone(), executed.clone());
    (answered.response, placed.seq) = (operator.commitment(), Seq::new(7).unwrap());
    operator.admit(&executed);
    operator.audit();
    operator.trace.push(b'?');
    for promised in [answered, placed] {
        let found = status(&operator, &operator.receipt(&promised));
        assert!(matches!(found, ReceiptStatus::Contradicted(_)), "{found:?}");
    }
}

#[test]
fn a_prefix_is_no_fork() {
    let start = audited_operator();
    let [longer, _] = histories(&start);
    assert_eq!(relation(&longer, &start), Relation::FirstExtends);
    assert_eq!(relation(&start, &longer), Relation::SecondExtends);
    assert_eq!(relation(&start, &start), Relation::Same);
}

#[test]
fn a_made_up_suffix_frames_nobody() {
    let (mut honest, mut framer) = (audited_operator(), audited_operator().fork());
    let receipt = honest.call("transfer", &[]);
    honest.audit();
    framer.key = key(9);
    let forged = framer.call("transfer", &[]);
    framer.map();
    assert!(verify(&framer).is_ok());
    assert_eq!(relation(&honest, &framer), Relation::Unsigned);
    assert_eq!(status(&framer, &receipt), ReceiptStatus::Disputed);
    assert_eq!(status(&honest, &forged), ReceiptStatus::NotIssued);

    framer
        .trace
        .extend(Entry::Close(framer.draft_close()).to_bytes());
    let error = compare(&honest.trace[..], &framer.trace[..], None).unwrap_err();
    assert!(!error.is_first && matches!(error.error, TraceError::Invalid(_)));
}

#[test]
fn a_rerandomised_suffix_frames_nobody() {
    let mut honest = audited_operator();
    honest.transfers(1);
    let batch = honest.draft_batch(TRANSFER, 1);
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let (key, points) = (
        PLAIN.circuits()[0].key.points(),
        batch.proof.points().unwrap(),
    );
    let proof = Proof::from(&Groth16::<Bn254>::rerandomize_proof(key, &points, &mut rng));
    let mut framer = honest.clone();
    framer.push(&Entry::Batch(Batch {
        proof,
        ..batch.clone()
    }));
    honest.push(&Entry::Batch(batch));
    honest.audit();
    assert!(verify(&framer).is_ok());
    assert_eq!(relation(&honest, &framer), Relation::Unsigned);

    framer.trace.extend(&honest.trace[framer.trace.len()..]);
    let error = compare(&honest.trace[..], &framer.trace[..], None).unwrap_err();
    assert!(matches!(error.error, TraceError::Invalid(_)));
}

#[test]
fn a_retired_key_cannot_frame_its_successor() {
    let mut thief = audited_operator().fork();
    let mut honest = audited_operator();
    honest.hand_over();
    honest.transfers(1);
    honest.audit();
    let forged = thief.call("transfer", &[]);
    thief.audit();
    assert_eq!(relation(&honest, &thief), Relation::OtherKeys);
    assert_eq!(relation(&thief, &honest), Relation::OtherKeys);
    assert_eq!(status(&honest, &forged), ReceiptStatus::NotIssued);

    // All that the thief can sign convicts the key that it holds, which the trace shows retired.
    let conviction = fork_evidence(&audited_operator())
        .check(honest.service())
        .unwrap();
    assert!(honest.chain.charter().has_retired(conviction.key));
    assert!(!honest.chain.charter().has_retired(honest.key.public_key()));
}

/// Makes evidence by hand, as a framer would: each case is refused by the check that it names.
#[test]
fn evidence_with_any_one_part_wrong_is_refused() {
    let mut start = audited_operator();
    start.hand_over();
    let (fork, dropped) = (fork_evidence(&start), dropped_receipt_evidence(&start));
    let (service, other_service) = (start.service(), ServiceId::from_bytes([0; 32]));
    let (Against::Close(second), Against::Receipt(receipt, leaf, path)) =
        (&fork.against, &dropped.against)
    else {
        panic!("the evidence is of the wrong kinds")
    };
    let signed = |signed: &SignedEpochEnd, holder| signed.end.sign(&key(holder), service);
    let against_close = |other| Evidence {
        against: Against::Close(other),
        ..fork.clone()
    };
    let against_receipt =
        |holder, service, outcome: &crate::layout::receipt::Outcome, path: &[_]| {
            let receipt = Receipt::sign(
                &key(holder),
                service,
                outcome.seq,
                outcome.request,
                outcome.response,
                vec![],
            );
            Evidence {
                against: Against::Receipt(receipt, leaf.clone(), path.to_vec()),
                ..dropped.clone()
            }
        };
    let mut later = *second;
    later.end.epoch += 1;
    let mut unrelated = receipt.outcome.clone();
    unrelated.seq = Seq::FIRST;
    let appoint = |signer, change| Some(start.chain.sign_amendment(&key(signer), change));
    let successor = Change::OperatorKey(key(SUCCESSOR).public_key());

    let cases = [
        (
            "did not sign the close",
            Evidence {
                handover: None,
                ..fork.clone()
            },
        ),
        (
            "did not sign the close",
            Evidence {
                close: signed(&fork.close, OPERATOR),
                ..fork.clone()
            },
        ),
        (
            "governor",
            Evidence {
                handover: appoint(OPERATOR, successor),
                ..fork.clone()
            },
        ),
        (
            "no operator's key",
            Evidence {
                handover: appoint(GOVERNOR, Change::Upgrade(PLAIN.clone())),
                ..fork.clone()
            },
        ),
        ("both closes", against_close(signed(second, OPERATOR))),
        ("different epochs", against_close(signed(&later, SUCCESSOR))),
        ("agree", against_close(fork.close)),
        (
            "another service",
            against_receipt(SUCCESSOR, other_service, &receipt.outcome, path),
        ),
        (
            "sign the receipt",
            against_receipt(OPERATOR, service, &receipt.outcome, path),
        ),
        (
            "not under the close",
            against_receipt(SUCCESSOR, service, &receipt.outcome, &path[1..]),
        ),
        ("allows", against_receipt(SUCCESSOR, service, leaf, path)),
        (
            "allows",
            against_receipt(SUCCESSOR, service, &unrelated, path),
        ),
    ];
    for (reason, evidence) in cases {
        let refusal = evidence.check(service).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{refusal}, not {reason}");
    }
}
