use super::{Lie, Without, lie, then_audit};
use crate::internal::groth16::Batch;
use crate::internal::{Entry, Executed, MAX_UNPROVEN};
use crate::tests::stand_in::{CALLER, Operator, TRANSFER, key};
use crate::{EXPIRY_WINDOW, Rule, Seq, ServiceId, SignedRequest};

/// Where a request's encoding has its key and its signature, counted from the end.
const KEY_AND_SIGNATURE: usize = 96;

/// Audits three transfers, the second of them changed.
fn with_request(operator: &mut Operator, change: impl Fn(&mut Executed, ServiceId)) -> u64 {
    operator.transfers(1);
    let mut executed = operator.draft("transfer", &[]);
    change(&mut executed, operator.service());
    let entry = operator.admit(&executed);
    operator.transfers(1);
    then_audit(entry, operator)
}

fn sign_anew(executed: &mut Executed, service: ServiceId, method: &str, expiry: u64) {
    let commitment = executed.request.commitment();
    executed.request = SignedRequest::sign(&key(CALLER), service, method, commitment, expiry);
}

/// Overwrites the request's encoding, from its caller's key on.
fn overwrite(executed: &mut Executed, with: &[u8]) {
    let mut bytes = executed.request.to_bytes();
    let start = bytes.len() - KEY_AND_SIGNATURE;
    bytes[start..][..with.len()].copy_from_slice(with);
    executed.request = SignedRequest::from_bytes(&bytes).unwrap();
}

/// Runs a request again at the last seq before it expires, in a later epoch.
fn replay(operator: &mut Operator) -> u64 {
    let mut executed = operator.draft("transfer", &[]);
    sign_anew(&mut executed, operator.service(), "transfer", 3);
    operator.admit(&executed);
    operator.transfers(1);
    operator.audit();
    executed.seq = Seq::new(3).unwrap();
    then_audit(operator.admit(&executed), operator)
}

pub(super) fn lies() -> Vec<Lie> {
    vec![
        lie("a second encoding of an entry", Rule::Encoding, |op| {
            op.start_audit();
            let mut bytes = [Entry::Cut(op.chain.next_cut()).to_bytes(), vec![0]].concat();
            bytes[4] += 1;
            op.chain
                .apply(&Entry::Cut(op.chain.next_cut()), &bytes)
                .unwrap();
            op.trace.extend(bytes);
            then_audit(1, op)
        }),
        lie("a caller that anyone can sign for", Rule::StrongKey, |op| {
            let mut identities = [0; KEY_AND_SIGNATURE];
            (identities[0], identities[32]) = (1, 1);
            with_request(op, |executed, _| overwrite(executed, &identities))
        }),
        lie("a seq skipped", Rule::NextSeq, |op| {
            with_request(op, |executed, _| executed.seq = Seq::new(3).unwrap())
        }),
        lie("a seq given twice", Rule::NextSeq, |op| {
            with_request(op, |executed, _| executed.seq = Seq::FIRST)
        }),
        lie("an unknown method", Rule::Method, |op| {
            with_request(op, |executed, service| {
                sign_anew(executed, service, "mint\x1b", 9)
            })
        }),
        lie("an output that the method lacks", Rule::Outputs, |op| {
            let executed = op.draft("transfer", &[1.into()]);
            op.admit(&executed)
        })
        .or_else(Without::Unaudited),
        lie(
            "a request in another's name",
            Rule::RequestSignature,
            |op| {
                with_request(op, |executed, _| {
                    overwrite(executed, &key(9).public_key().to_bytes())
                })
            },
        ),
        lie(
            "a request for another service",
            Rule::RequestSignature,
            |op| {
                let other = ServiceId::from_bytes([1; 32]);
                with_request(op, |executed, _| sign_anew(executed, other, "transfer", 9))
            },
        ),
        lie("an expired request", Rule::Expired, |op| {
            with_request(op, |executed, service| {
                sign_anew(executed, service, "transfer", 1)
            })
        }),
        lie("an expiry too far ahead", Rule::ExpiryWindow, |op| {
            let expiry = 2 + EXPIRY_WINDOW;
            with_request(op, |executed, service| {
                sign_anew(executed, service, "transfer", expiry)
            })
        }),
        lie("a replayed request", Rule::Replay, replay),
        lie("a backlog without end", Rule::Backlog, |op| {
            op.transfers(MAX_UNPROVEN + 1);
            then_audit(MAX_UNPROVEN as u64 + 1, op)
        }),
    ]
}

/// Audits `transfers`, the first `count` of them proven by a batch that is then changed.
fn with_batch(
    operator: &mut Operator,
    transfers: usize,
    count: u16,
    change: fn(&mut Batch),
) -> u64 {
    operator.transfers(transfers);
    let mut batch = operator.draft_batch(TRANSFER, count);
    let proven = batch.count;
    change(&mut batch);
    let queue = &mut operator.unproven[usize::from(TRANSFER)];
    queue.drain(..queue.len().min(batch.count.saturating_sub(proven).into()));
    then_audit(operator.push(&Entry::Batch(batch)), operator)
}

/// Proves two transfers as `change` has them, and not as the trace does.
fn with_slots(operator: &mut Operator, change: fn(&mut [sumac_primitives::Slot])) -> u64 {
    operator.transfers(2);
    change(operator.unproven[usize::from(TRANSFER)].make_contiguous());
    with_batch(operator, 0, 2, |_| {})
}

pub(super) fn batch_lies() -> Vec<Lie> {
    vec![
        lie("a circuit of no release", Rule::KnownCircuit, |op| {
            with_batch(op, 2, 2, |batch| batch.size = 3)
        }),
        lie(
            "a batch that claims more than its circuit holds",
            Rule::BatchSize,
            |op| with_batch(op, 3, 2, |batch| batch.count = 3),
        )
        .or_else(Without::FallsTo(Rule::BatchProof)),
        lie("an empty batch", Rule::BatchSize, |op| {
            op.transfers(1);
            let batch = op.draft_batch(TRANSFER, 1);
            op.push(&Entry::Batch(Batch { count: 0, ..batch }))
        })
        .or_else(Without::FallsTo(Rule::BatchProof)),
        lie(
            "a batch that claims a request to come",
            Rule::BatchRequests,
            |op| with_batch(op, 1, 1, |batch| batch.count = 2),
        ),
        lie("a batch across a cut", Rule::Straddle, |op| {
            op.transfers(1);
            op.cut();
            then_audit(with_batch(op, 1, 2, |_| {}), op)
        }),
        lie(
            "a batch that claims more than it proves",
            Rule::BatchProof,
            |op| with_batch(op, 2, 1, |batch| batch.count = 2),
        ),
        lie("requests run in another order", Rule::BatchProof, |op| {
            with_slots(op, |slots| {
                (slots[0].seq, slots[1].seq) = (slots[1].seq, slots[0].seq)
            })
        }),
        lie("a wrong response", Rule::BatchProof, |op| {
            with_slots(op, |slots| slots[1].response = slots[0].response)
        }),
        lie("other arguments", Rule::BatchProof, |op| {
            with_slots(op, |slots| slots[1].request = slots[0].request)
        }),
        lie("another caller", Rule::BatchProof, |op| {
            with_slots(op, |slots| slots[0].caller = key(9).public_key().address())
        }),
    ]
}
