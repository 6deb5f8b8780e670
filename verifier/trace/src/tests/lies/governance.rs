use sumac_primitives::{Layout, Suite, TableSchema, Type};

use super::{Lie, Without, lie, then_audit};
use crate::internal::{Entry, Proposal};
use crate::tests::stand_in::{
    GOVERNOR, OPERATOR, Operator, Plan, SUCCESSOR, key, spartan_without_rows,
};
use crate::tests::{PAYMENTS, PLAIN, audited_operator};
use crate::{Amendment, Change, Hash, Rule, ServiceId};

/// What a governor signs, as it should be.
struct Terms {
    signer: u8,
    service: ServiceId,
    number: u32,
    last_seq: u64,
    head: Hash,
    change: Change,
}

/// Puts a handover, changed before it is signed, between two audits.
fn with_terms(operator: &mut Operator, change: fn(&mut Terms)) -> u64 {
    *operator = audited_operator();
    let mut terms = Terms {
        signer: GOVERNOR,
        service: operator.service(),
        number: 1,
        last_seq: 2,
        head: operator.chain.head(),
        change: Change::OperatorKey(key(SUCCESSOR).public_key()),
    };
    change(&mut terms);
    let Terms {
        signer,
        service,
        number,
        last_seq,
        head,
        change,
    } = terms;
    if matches!(change, Change::OperatorKey(_)) {
        operator.key = key(SUCCESSOR);
    }
    let subject = change.subject();
    let proposal = Proposal {
        service,
        number,
        last_seq,
        head,
        subject,
    };
    let amendment = Amendment::new(&proposal, change, proposal.sign(&key(signer)));
    let entry = operator.push(&Entry::Amendment(amendment));
    operator.transfers(1);
    then_audit(entry, operator)
}

pub(super) fn lies() -> Vec<Lie> {
    vec![
        lie("a handover with requests unaudited", Rule::Settled, |op| {
            op.transfers(1);
            then_audit(op.hand_over(), op)
        }),
        lie("an upgrade during an audit", Rule::Settled, |op| {
            op.cut();
            then_audit(op.amend(Change::Upgrade(PAYMENTS.clone())), op)
        }),
        lie(
            "an amendment for another history",
            Rule::AmendmentPosition,
            |op| with_terms(op, |terms| terms.head = Hash::from_bytes([0; 32])),
        ),
        lie(
            "an amendment that reaches back",
            Rule::AmendmentPosition,
            |op| with_terms(op, |terms| terms.last_seq = 1),
        ),
        lie(
            "a handover that the operator signed",
            Rule::GovernorSignature,
            |op| with_terms(op, |terms| terms.signer = OPERATOR),
        ),
        lie(
            "an upgrade that the operator signed",
            Rule::GovernorSignature,
            |op| {
                with_terms(op, |terms| {
                    terms.signer = OPERATOR;
                    terms.change = Change::Upgrade(PAYMENTS.clone());
                })
            },
        ),
        lie(
            "an amendment of another service",
            Rule::GovernorSignature,
            |op| with_terms(op, |terms| terms.service = ServiceId::from_bytes([0; 32])),
        ),
        lie("an amendment left out", Rule::AmendmentOrder, |op| {
            with_terms(op, |terms| terms.number = 2)
        }),
    ]
}

fn with_upgrade(operator: &mut Operator, change: fn(&mut Plan)) -> u64 {
    *operator = audited_operator();
    let mut plan = Plan::plain();
    change(&mut plan);
    plan.schema.layout = Layout::of(&plan.schema.tables).unwrap();
    let entry = operator.amend(Change::Upgrade(plan.release()));
    operator.transfers(1);
    then_audit(entry, operator)
}

pub(super) fn upgrade_lies() -> Vec<Lie> {
    vec![
        lie("another suite", Rule::SameSuite, |op| {
            with_upgrade(op, |plan| plan.suite = Suite::Poseidon)
        }),
        lie("a table that widens every record", Rule::SameLayout, |op| {
            with_upgrade(op, |plan| {
                let value = Type::Array(Box::new(Type::Address), 3);
                plan.schema
                    .tables
                    .push(TableSchema::new(2, Type::Bool, value));
            })
        }),
        lie("another backend", Rule::SameBackend, |op| {
            let release = spartan_without_rows(PLAIN.schema(), PLAIN.suite());
            op.amend(Change::Upgrade(release))
        })
        .or_else(Without::Unaudited),
        lie("a table dropped", Rule::SameTables, |op| {
            with_upgrade(op, |plan| plan.schema.tables[0].tag = 2)
        }),
        lie("a table of another type", Rule::SameTables, |op| {
            let halves = |plan: &mut Plan| {
                plan.schema.tables[0].value = Type::Array(Box::new(Type::Uint(32)), 2)
            };
            with_upgrade(op, halves)
        }),
        lie("a narrower parameter", Rule::SameParameters, |op| {
            with_upgrade(op, |plan| plan.schema.params[0].ty = Type::Bool)
        }),
    ]
}
