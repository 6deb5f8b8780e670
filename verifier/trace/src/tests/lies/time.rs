use std::ops::RangeInclusive;

use sumac_primitives::power_of_two;

use super::{Lie, lie, then_audit};
use crate::tests::stand_in::{CALLER, Operator, key};
use crate::tests::time::timed_operator;
use crate::{Change, Fr, Rule, SignedRequest};

/// Audits one more request, after one at the time 100.
fn at(operator: &mut Operator, time: impl Into<Fr>, window: Option<RangeInclusive<u64>>) -> u64 {
    let executed = operator.draft_at(time, window);
    then_audit(operator.admit(&executed), operator)
}

fn start(operator: &mut Operator) -> &mut Operator {
    *operator = timed_operator();
    operator.call_at(100);
    operator
}

pub(super) fn lies() -> Vec<Lie> {
    vec![
        lie("a time that no caller has bounded", Rule::Window, |op| {
            at(start(op), 900, None)
        }),
        lie("a window that nothing enforces", Rule::Window, |op| {
            let mut executed = start(op).draft("transfer", &[]);
            let (service, commitment) = (op.service(), op.commitment());
            executed.request = SignedRequest::sign_within(
                &key(CALLER),
                service,
                "transfer",
                commitment,
                9,
                Some(0..=1),
            );
            then_audit(op.admit(&executed), op)
        }),
        lie("a time before the earliest", Rule::InWindow, |op| {
            at(start(op), 199, Some(200..=300))
        }),
        lie("a time after the latest", Rule::InWindow, |op| {
            at(start(op), 301, Some(200..=300))
        }),
        lie("a time beyond 64 bits", Rule::InWindow, |op| {
            at(
                start(op),
                power_of_two(64) + Fr::from(250),
                Some(0..=u64::MAX),
            )
        }),
        lie(
            "a window widened on the way",
            Rule::RequestSignature,
            |op| {
                let mut executed = start(op).draft_at(301, Some(200..=300));
                let mut bytes = executed.request.to_bytes();
                // The last byte of the latest time lies before the caller's key and signature.
                *bytes.iter_mut().nth_back(96).unwrap() += 1;
                executed.request = SignedRequest::from_bytes(&bytes).unwrap();
                then_audit(op.admit(&executed), op)
            },
        ),
        lie("a time that goes back", Rule::TimeOrder, |op| {
            at(start(op), 99, Some(0..=300))
        }),
        lie(
            "a time that goes back after an audit and an amendment",
            Rule::TimeOrder,
            |op| {
                start(op).transfers(1);
                op.audit();
                op.amend(Change::Upgrade(op.chain.charter().release().clone()));
                at(op, 99, Some(0..=300))
            },
        ),
    ]
}
