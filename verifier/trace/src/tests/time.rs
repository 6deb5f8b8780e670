//! The time in verdicts, receipts, attestations and releases.

use std::sync::LazyLock;

use sumac_primitives::{Layout, Member, Type};

use super::corruption::fuzz;
use super::stand_in::{GOVERNOR, Operator, Plan, genesis, key};
use crate::internal::{Attested, CLOCK_TOLERANCE, Chain, Entry, Proposal};
use crate::{Change, ReceiptStatus, Release, Rule, SignedRequest, Verifier};

static TIMED: LazyLock<Release> = LazyLock::new(|| Plan::timed().release());

pub(super) fn timed_operator() -> Operator {
    Operator::new(genesis(&TIMED, 1))
}

fn verifier(operator: &Operator, now: u64) -> Verifier<&[u8]> {
    Verifier::new(&operator.trace[..], operator.service()).at_time(now)
}

#[test]
fn a_verdict_is_as_of_the_last_audited_time() {
    let mut operator = timed_operator();
    let as_of = |operator: &Operator| verifier(operator, 900).run().unwrap().as_of;
    operator.call_at(100);
    operator.call_at(100);
    assert_eq!(as_of(&operator), None);
    operator.cut();
    operator.call_at(200);
    operator.audit();
    assert_eq!(as_of(&operator), Some(100));
    operator.transfers(1);
    operator.audit();
    assert_eq!(as_of(&operator), Some(200));
}

#[test]
fn nothing_counts_as_audited_while_a_time_is_in_the_future() {
    let mut operator = timed_operator();
    let receipt = operator.call_at(1_000);
    operator.audit();
    let auditor = key(7);
    for (now, is_due) in [
        (999 - CLOCK_TOLERANCE, false),
        (1_000 - CLOCK_TOLERANCE, true),
    ] {
        let mut verifier = verifier(&operator, now);
        let (status, verdict) = verifier.check_receipt(&receipt).unwrap();
        assert_eq!(verdict.future, (!is_due).then_some(1_000));
        assert_eq!(
            [verdict.reaches(None), verdict.reaches(Some(1))],
            [is_due; 2]
        );
        assert_eq!(status == ReceiptStatus::Audited, is_due);
        let attested = verifier.attest(&auditor, now).map(|attestation| {
            let attested = Attested::new(&attestation, auditor.public_key(), &verdict.charter);
            attested.unwrap().verdict().as_of
        });
        assert_eq!(attested, is_due.then_some(Some(1_000)));

        // A checkpoint skips proofs, and no time.
        let resumed = self::verifier(&operator, now)
            .resume(verifier.checkpoint().unwrap())
            .run();
        assert_eq!(resumed.unwrap(), verdict);
    }
}

#[test]
fn a_saved_chain_remembers_the_time() {
    let mut operator = timed_operator();
    operator.call_at(100);
    let mut chain = Chain::from_bytes(&operator.chain.to_bytes()).unwrap();
    let earlier = Entry::Request(operator.draft_at(99, Some(0..=200)));
    assert_eq!(chain.append(&earlier).unwrap_err().rule(), Rule::TimeOrder);
    assert!(chain == operator.chain);
}

#[test]
fn a_release_has_version_1_just_if_the_first_release_can_read_it() {
    let changes: [fn(&mut Plan); 3] = [
        |plan| plan.schema.methods[0].timed = true,
        |plan| plan.schema.methods[0].result = Type::Array(Type::Int(8).into(), 1),
        |plan| plan.schema.layout = Layout::with_room(plan.schema.layout, 208, 2).unwrap(),
    ];
    let old = Plan::plain().release().to_bytes();
    // The backend's byte follows the version, the schema with its length, and the suite.
    let backend =
        |bytes: &[u8]| 6 + u32::from_be_bytes(*bytes[1..].first_chunk().unwrap()) as usize;
    let mut relabelled = [&[2], &old[1..]].concat();
    relabelled.insert(backend(&old), 0);
    assert!(old[0] == 1 && Release::from_bytes(&relabelled).is_err());
    for change in changes {
        let mut plan = Plan::plain();
        change(&mut plan);
        let mut bytes = plan.release().to_bytes();
        assert_eq!(
            (
                std::mem::replace(&mut bytes[0], 1),
                bytes.remove(backend(&bytes))
            ),
            (2, 0)
        );
        assert_eq!(
            Release::from_bytes(&bytes).unwrap_err().rule(),
            Rule::Encoding
        );
    }
}

#[test]
fn windows_proposals_and_later_types_decode_only_to_what_they_were() {
    let mut operator = timed_operator();
    let request = operator.draft_at(5, Some(3..=9)).request;
    fuzz("request", &request.to_bytes(), |bytes| {
        Some(SignedRequest::from_bytes(bytes).ok()?.to_bytes())
    });
    let proposal = operator
        .chain
        .propose(&Change::OperatorKey(key(GOVERNOR).public_key()));
    fuzz("proposal", &proposal.to_bytes(), |bytes| {
        Some(Proposal::from_bytes(bytes).ok()?.to_bytes())
    });

    let mut plan = Plan::plain();
    let types = [
        Type::Int(9),
        Type::Bytes(40),
        Type::Enum(vec!["A".into()]),
        Type::Option(Type::Text(7).into()),
    ];
    plan.schema.methods[0].args = (0..)
        .zip(types)
        .map(|(at, ty)| Member::new(&format!("a{at}"), ty))
        .collect();
    plan.schema.methods[0].timed = true;
    fuzz("release", &plan.release().to_bytes(), |bytes| {
        Some(Release::from_bytes(bytes).ok()?.to_bytes())
    });
}
