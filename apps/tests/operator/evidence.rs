//! What clients and auditors do with the traces of real services: receipts, evidence, checkpoints
//! and reconciling.

use sumac_apps::payments;
use sumac_primitives::{Blinding, Fr, field_from_bytes};
use sumac_proto::v1::SubmitReply;
use sumac_trace::internal::Replay;
use sumac_trace::{
    Checkpoint, Evidence, Fraud, Network, Receipt, ReceiptStatus, Relation, TraceError, Verifier,
    compare,
};

use crate::local::{FAR, Local, Variant, Version, address, code, until};
use crate::under;

fn status(local: &Local, reply: &SubmitReply) -> ReceiptStatus {
    let receipt = Receipt::from_bytes(&reply.receipt).unwrap();
    local.verifier().check_receipt(&receipt).unwrap().0
}

/// What a stranger with the service id makes of the evidence's file.
fn fraud(local: &Local, evidence: &Evidence) -> Fraud {
    let read = Evidence::from_bytes(&evidence.to_bytes()).unwrap();
    read.check(local.id).unwrap().fraud
}

under!(poseidon, spartan: async an_operator_with_two_histories_is_convicted_by_a_receipt_a_copy_or_a_checkpoint);

async fn an_operator_with_two_histories_is_convicted_by_a_receipt_a_copy_or_a_checkpoint(
    variant: Variant,
) {
    let one = Local::kv(variant);
    one.prover().allow_all();
    let (other, read, mut replies) = (one.fork(), one.get(1), Vec::new());
    for (local, value) in [(&one, 5), (&other, 6)] {
        let service = local.start().await;
        service.submit(local.put(1, value)).await.unwrap();
        let reply = service.submit(read.clone()).await.unwrap();
        until(|| status(local, &reply) == ReceiptStatus::Included).await;
        assert_eq!(service.audit().await.unwrap(), 2);
        replies.push(reply);
    }

    assert_eq!(status(&one, &replies[0]), ReceiptStatus::Audited);
    // The same request at the same place: only its response differs.
    let ReceiptStatus::Contradicted(evidence) = status(&other, &replies[0]) else {
        panic!("the receipt is not contradicted");
    };
    assert!(matches!(
        fraud(&one, &evidence),
        Fraud::BrokenReceipt { seq: 2, .. }
    ));

    let compared = compare(&one.trace()[..], &other.trace()[..], Some(one.id)).unwrap();
    let Relation::Fork(evidence) = compared.relation else {
        panic!("{compared:?}");
    };
    assert_eq!(fraud(&one, &evidence), Fraud::Fork);

    let mut auditor = one.verifier();
    auditor.run().unwrap();
    let mut auditor = other.verifier().resume(auditor.checkpoint().unwrap());
    assert!(matches!(auditor.run(), Err(TraceError::Changed(_))));
    assert_eq!(fraud(&one, auditor.fork().unwrap()), Fraud::Fork);
}

under!(poseidon, spartan: async a_verifier_resumes_after_any_entry);

async fn a_verifier_resumes_after_any_entry(variant: Variant) {
    let local = Local::kv(variant);
    local.prover().allow_all();
    let service = local.start().await;
    for request in [local.put(1, 1), local.get(2)] {
        service.submit(request).await.unwrap();
        service.audit().await.unwrap();
    }
    let (trace, whole) = (local.trace(), local.verify());
    assert_eq!((whole.audited, whole.epochs), (2, 2));

    let mut replay = Replay::open(&trace[..], Some(local.id)).unwrap();
    let (mut saved, mut verdict) = (None::<Vec<u8>>, None);
    while replay.step().unwrap().is_some() {
        let end = replay.chain().end();
        let checkpoint = saved
            .iter()
            .map(|bytes| Checkpoint::from_bytes(bytes).unwrap());
        let fresh = Verifier::new(&trace[..end.offset as usize], local.id);
        let mut verifier = checkpoint.fold(fresh, Verifier::resume);
        verdict = Some(verifier.run().unwrap());
        saved = Some(verifier.checkpoint().unwrap().to_bytes());
    }
    assert_eq!(verdict, Some(whole));
}

#[tokio::test]
async fn two_banks_under_spartan_reconcile_only_over_closed_epochs() {
    let version = Version::new("payments", &payments::program(), Variant::spartan());
    version.prover.allow_all();
    let [north, south] = ["NORTH", "SOUTH"]
        .map(|bank| Local::of(version.clone(), vec![code("NET"), code(bank), address(1)]));
    let reconcile = || {
        let mut network = Network::default();
        for bank in [&north, &south] {
            network.join(&bank.trace()[..], bank.id).unwrap();
        }
        network.reconcile()
    };

    let (paying, paid) = (north.start().await, south.start().await);
    paying
        .submit(north.sign(1, "issue", &[100.into()], FAR))
        .await
        .unwrap();
    let debit = async |amount: u64| {
        let args = [
            code("SOUTH"),
            address(2),
            amount.into(),
            Blinding::random().into(),
        ];
        paying
            .submit(north.sign(1, "debit", &args, FAR))
            .await
            .unwrap()
            .result
    };
    let (advice, _in_flight) = (debit(30).await, debit(20).await);
    let mut credit = vec![code("NORTH"), address(2), 30.into()];
    credit.extend(advice.iter().map(|leaf| field_from_bytes(leaf).unwrap()));
    for is_first in [true, false] {
        let reply = paid.submit(south.sign(1, "credit", &credit, FAR)).await;
        assert_eq!(reply.unwrap().status == 0, is_first);
    }

    paid.audit().await.unwrap();
    assert_eq!(reconcile().unmatched.len(), 1);
    paying.audit().await.unwrap();
    let found = reconcile();
    assert!(found.is_balanced());
    assert_eq!((found.matched, found.in_flight), (1, 1));
    assert_eq!(found.sums["issued"], Fr::from(100));
}
