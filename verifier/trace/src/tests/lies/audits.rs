use super::{Lie, lie, then_audit};
use crate::internal::groth16::Mapper;
use crate::internal::spartan::Seal;
use crate::internal::{Close, Cut, Entry, EpochEnd};
use crate::tests::stand_in::{Operator, TRANSFER, key};
use crate::{Hash, Rule};

const NO_HASH: Hash = Hash::from_bytes([0; 32]);

/// Writes three linked mappers in the order given, and one more that balances the equation.
/// Returns the entry of the one at `lying` in that order.
fn with_mappers(operator: &mut Operator, order: &[usize], lying: usize) -> u64 {
    operator.transfers(2);
    operator.cut();
    let mut scratch = operator.clone();
    let mappers = [(); 3].map(|()| scratch.draft_mapper(false));
    let entries = order.iter().map(|&index| {
        operator.count(&mappers[index].statement);
        operator.push(&Entry::Mapper(mappers[index].clone()))
    });
    let entry = entries.collect::<Vec<_>>()[lying];
    then_audit(entry, operator)
}

fn with_cut(operator: &mut Operator, cut: Cut) -> u64 {
    operator.transfers(2);
    operator.batches();
    operator.start_audit();
    then_audit(operator.push(&Entry::Cut(cut)), operator)
}

pub(super) fn mapper_lies() -> Vec<Lie> {
    vec![
        lie("an epoch skipped", Rule::CutPosition, |op| {
            with_cut(
                op,
                Cut {
                    epoch: 2,
                    last_seq: 2,
                },
            )
        }),
        lie("a cut past the last request", Rule::CutPosition, |op| {
            op.transfers(1);
            op.batches();
            op.start_audit();
            let entry = op.push(&Entry::Cut(Cut {
                epoch: 1,
                last_seq: 2,
            }));
            op.transfers(1);
            then_audit(entry, op)
        }),
        lie(
            "an epoch abandoned, with its batches",
            Rule::OneOpenCut,
            |op| {
                op.transfers(2);
                op.batches();
                op.cut();
                then_audit(op.cut(), op)
            },
        ),
        lie("a mapper outside an audit", Rule::OpenCut, |op| {
            let mapper = op.clone().draft_mapper(false);
            then_audit(op.push(&Entry::Mapper(mapper)), op)
        }),
        lie("a close repeated", Rule::OpenCut, |op| {
            op.map();
            let close = Entry::Close(op.draft_close());
            op.push(&close);
            op.push(&close)
        }),
        lie("a mapper missing in the middle", Rule::MapperLink, |op| {
            with_mappers(op, &[0, 2], 1)
        }),
        lie("a mapper repeated", Rule::MapperLink, |op| {
            with_mappers(op, &[0, 1, 1, 2], 2)
        }),
        lie("mappers swapped", Rule::MapperLink, |op| {
            with_mappers(op, &[1, 0, 2], 1)
        }),
        lie("a mapper with another's proof", Rule::MapperProof, |op| {
            op.cut();
            let other = op.fork().draft_mapper(false);
            let mapper = Mapper {
                proof: other.proof,
                ..op.draft_mapper(false)
            };
            then_audit(op.push(&Entry::Mapper(mapper)), op)
        }),
        lie(
            "kept records passed off as dropped",
            Rule::MapperProof,
            |op| {
                op.cut();
                let mut mapper = op.draft_mapper(false);
                let statement = &mut mapper.statement;
                (statement.kept, statement.dropped) = (statement.dropped, statement.kept);
                then_audit(op.push(&Entry::Mapper(mapper)), op)
            },
        ),
        lie("the first mapper missing", Rule::AuditEquation, |op| {
            op.transfers(2);
            op.cut();
            op.draft_mapper(false);
            op.audit()
        }),
        lie("the last mapper missing", Rule::AuditEquation, |op| {
            op.transfers(2);
            op.cut();
            op.batches();
            op.mapper(false);
            op.close()
        }),
    ]
}

/// Closes an epoch with a statement that is changed, and then signed.
fn with_end(operator: &mut Operator, change: fn(&mut EpochEnd)) -> u64 {
    operator.transfers(2);
    operator.map();
    let Close {
        mut signed,
        blinding,
    } = operator.draft_close();
    change(&mut signed.end);
    let signed = signed.end.sign(&operator.key, operator.service());
    operator.push(&Entry::Close(Close { signed, blinding }))
}

pub(super) fn close_lies() -> Vec<Lie> {
    vec![
        lie("a seal under Groth16", Rule::OwnEntries, |op| {
            let head = op.chain.head();
            then_audit(op.push(&Entry::Seal(Seal { head })), op)
        }),
        lie("a stranger's close", Rule::CloseSignature, |op| {
            op.key = key(9);
            with_end(op, |_| {})
        }),
        lie("a retired key's close", Rule::CloseSignature, |op| {
            let retired = op.key.clone();
            op.hand_over();
            op.key = retired;
            with_end(op, |_| {})
        }),
        lie("a request never proven", Rule::AllProven, |op| {
            op.transfers(3);
            op.unproven[usize::from(TRANSFER)].pop_back();
            op.audit()
        }),
        lie("a close of another epoch", Rule::ClosePosition, |op| {
            with_end(op, |end| end.epoch = 2)
        }),
        lie("a close at another seq", Rule::ClosePosition, |op| {
            with_end(op, |end| end.last_seq = 1)
        }),
        lie("a close of another history", Rule::CloseHead, |op| {
            with_end(op, |end| end.head = NO_HASH)
        }),
        lie("a root that gives no evidence", Rule::CloseRoot, |op| {
            with_end(op, |end| end.root = NO_HASH)
        }),
        lie("a wrong net blinding", Rule::AuditEquation, |op| {
            op.map();
            op.push(&Entry::Close(Close {
                blinding: Default::default(),
                ..op.draft_close()
            }))
        }),
    ]
}
