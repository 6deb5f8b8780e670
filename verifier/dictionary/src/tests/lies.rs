//! For each rule, liars that break it. Each is refused by that rule, and gets through once the rule is
//! taken out.

use std::collections::HashSet;

use sumac_primitives::{Fr, Response};
use sumac_trace::Hash;
use sumac_trace::internal::wire::encode;
use sumac_trace::internal::{DictionaryId, TransactionId};

use super::stand_in::Op::{Delete, Fail, Follow, Get, Put};
use super::stand_in::{CALLER, Chain, Op, SEQUENCER, STRANGER, Script, key, signer, value};
use super::{on_threads, without};
use crate::{
    Ask, Block, Body, Breach, Bucket, Bundle, Evidence, Header, MAX_BLOCK_KEYS, MAX_KEYS, Outcome,
    Point, Proofs, Receipt, Rule, Snapshot, Terms, Transaction, Validator,
};

const JUNK: Hash = Hash::from_bytes([9; 32]);

/// Makes the next block of a [settled](Chain::settled) dictionary, with its rule taken out.
type Forge = fn(&mut Chain) -> Block;
/// Has a reader of such a dictionary check something.
type Tell = fn(&mut Chain) -> Result<(), Breach>;

fn block(chain: &Chain, bundles: impl Into<Vec<Bundle>>) -> Block {
    chain.seal(bundles.into()).0
}

fn honest(chain: &Chain) -> Block {
    block(chain, [chain.bundle(&[Get(10), Put(20, 9)])])
}

fn with_header(chain: &Chain, change: fn(&mut Header)) -> Block {
    let Block { mut head, body } = honest(chain);
    change(&mut head.header);
    chain.sign_block(head.header, body)
}

fn with_body(chain: &Chain, change: fn(&mut Body)) -> Block {
    let block = honest(chain);
    let mut body = block.body().unwrap();
    change(&mut body);
    chain.sign_block(block.head.header, encode(&body))
}

fn with_terms(chain: &Chain, ops: &[Op], change: impl FnOnce(&mut Terms)) -> Block {
    block(chain, [chain.bundle_with(ops, change)])
}

fn with_bundle(chain: &Chain, ops: &[Op], change: impl FnOnce(&mut Bundle)) -> Block {
    let mut bundle = chain.bundle(ops);
    change(&mut bundle);
    block(chain, [chain.bundle(&[Get(50)]), bundle])
}

/// The second bucket goes, and the keys 40, 50 and 60 move out of it.
fn with_buckets(chain: &Chain, change: fn(&mut Vec<Bucket>)) -> Block {
    let bundle = chain.bundle(&[Delete(10), Delete(20), Delete(30)]);
    chain.seal_with(vec![bundle], change).unwrap().0
}

fn id(chain: &Chain, bundle: &Bundle) -> TransactionId {
    bundle.transaction().id(chain.genesis.id())
}

fn wrong_frames() -> Vec<(&'static str, Rule, Forge)> {
    vec![
        ("a stranger's block", Rule::Signed, |chain| {
            let Block { head, body } = honest(chain);
            let head = head.header.sign(chain.genesis.id(), &signer(STRANGER));
            Block { head, body }
        }),
        ("another dictionary's block", Rule::Signed, |chain| {
            let (Block { head, body }, other) = (honest(chain), Chain::new(3).genesis.id());
            let head = head.header.sign(other, &signer(SEQUENCER));
            Block { head, body }
        }),
        ("a body with other contexts", Rule::Whole, |chain| {
            let mut block = honest(chain);
            let mut body = block.body().unwrap();
            body.transactions[0].bundle.contexts[0].version -= 1;
            block.body = encode(&body);
            block
        }),
        ("another predecessor", Rule::Chained, |chain| {
            with_header(chain, |it| it.previous = JUNK)
        }),
        ("too many keys", Rule::Form, |chain| {
            let full = chain.bundle(&Vec::from_iter((1..=MAX_KEYS as u64).map(Get)));
            let again = |nonce: usize| {
                let mut terms = full.transaction().terms.clone();
                terms.nonce = (nonce as u128).to_le_bytes();
                let mut contexts = full.contexts.iter().cloned();
                Bundle::new(chain.sign(terms), |_| contexts.next().ok_or(())).unwrap()
            };
            let mut bundles = Vec::from_iter((0..MAX_BLOCK_KEYS / MAX_KEYS).map(again));
            bundles.push(chain.bundle(&[]));
            block(chain, bundles)
        }),
        ("other commitments", Rule::Resulting, |chain| {
            with_header(chain, |it| it.commitments = JUNK)
        }),
        ("other free positions", Rule::Resulting, |chain| {
            with_header(chain, |it| it.free = JUNK)
        }),
        ("another delta", Rule::Resulting, |chain| {
            with_header(chain, |it| it.delta = JUNK)
        }),
        ("other receipts", Rule::Resulting, |chain| {
            with_header(chain, |it| it.receipts = JUNK)
        }),
        ("another count", Rule::Resulting, |chain| {
            with_header(chain, |it| it.transactions += 1)
        }),
    ]
}

fn wrong_transactions() -> Vec<(&'static str, Rule, Forge)> {
    vec![
        ("changed arguments", Rule::Authorized, |chain| {
            let mut transaction = chain.sign(chain.terms(&[Put(10, 7)]));
            transaction.terms.args[2] = Fr::from(8);
            block(chain, [chain.prove(transaction)])
        }),
        ("another caller", Rule::Authorized, |chain| {
            let mut transaction = chain.sign(chain.terms(&[Put(10, 7)]));
            transaction.caller = signer(STRANGER).public_key();
            block(chain, [chain.prove(transaction)])
        }),
        ("another dictionary's call", Rule::Authorized, |chain| {
            let (terms, other) = (chain.terms(&[Get(10)]), DictionaryId::from_bytes([9; 32]));
            let transaction = Transaction::sign(terms, other, &signer(CALLER));
            block(chain, [chain.prove(transaction)])
        }),
        ("an expired transaction", Rule::Timely, |chain| {
            with_terms(chain, &[Put(10, 7)], |it| it.expiry = chain.last())
        }),
        ("an expiry past the window", Rule::Timely, |chain| {
            with_terms(chain, &[Put(10, 7)], |it| it.expiry += 1)
        }),
        ("a replayed transaction", Rule::Once, |chain| {
            let bundle = chain.bundle(&[Put(10, 7)]);
            chain.commit(vec![bundle.clone()]);
            block(chain, [bundle])
        }),
        ("a replay of one that failed", Rule::Once, |chain| {
            let bundle = chain.bundle(&[Fail]);
            chain.commit(vec![bundle.clone()]);
            block(chain, [bundle])
        }),
        ("a transaction twice in a block", Rule::Once, |chain| {
            block(chain, vec![chain.bundle(&[Put(10, 7)]); 2])
        }),
        ("a successor that comes first", Rule::Ordered, |chain| {
            let first = chain.bundle(&[Put(10, 7)]);
            let second = chain.bundle_with(&[Get(10)], |it| it.after = Some(id(chain, &first)));
            block(chain, [second, first])
        }),
        ("a successor of one that failed", Rule::Ordered, |chain| {
            let first = chain.bundle(&[Fail]);
            let after = Some(id(chain, &first));
            chain.commit(vec![first]);
            with_terms(chain, &[Get(10)], |it| it.after = after)
        }),
        ("an undeclared key", Rule::Declared, |chain| {
            with_terms(chain, &[Follow(10), Put(20, 9)], |_| {})
        }),
        ("an undeclared write", Rule::Declared, |chain| {
            with_terms(chain, &[Put(10, 7), Put(20, 9)], |it| _ = it.keys.pop())
        }),
        ("an unmarked deletion", Rule::Declared, |chain| {
            with_terms(chain, &[Delete(10)], |it| it.keys[0].is_deletable = false)
        }),
        ("a false rejection", Rule::Executed, |chain| {
            with_body(chain, |it| {
                let (response, outputs) = (Response::Rejected(0), Vec::new());
                it.transactions[0].outcome = Outcome::Ran { response, outputs };
            })
        }),
        ("a false charge of straying", Rule::Executed, |chain| {
            with_body(chain, |it| it.transactions[0].outcome = Outcome::Undeclared)
        }),
    ]
}

fn wrong_slots() -> Vec<(&'static str, Rule, Forge)> {
    vec![
        ("a false absence", Rule::Relevant, |chain| {
            let lower = chain.context(chain.last(), Ask::covering(key(10)));
            with_bundle(chain, &[Get(20)], |it| it.contexts[0] = lower)
        }),
        ("a slot before itself", Rule::Relevant, |chain| {
            with_bundle(chain, &[Delete(20)], |it| {
                it.contexts[1] = it.contexts[0].clone();
            })
        }),
        ("a context past the window", Rule::Recent, |chain| {
            let old = chain.context(chain.last() - 3, Ask::covering(key(10)));
            with_bundle(chain, &[Get(10)], |it| it.contexts[0] = old)
        }),
        ("a context of the future", Rule::Recent, |chain| {
            with_bundle(chain, &[Get(10)], |it| it.contexts[0].version += 1)
        }),
        ("a forged value", Rule::Opens, |chain| {
            with_bundle(chain, &[Get(10)], |it| {
                it.contexts[0].slot.value = value(99)
            })
        }),
        ("a forged link", Rule::Opens, |chain| {
            let mut lower = chain.context(chain.last(), Ask::covering(key(10)));
            lower.slot.next = key(30);
            with_bundle(chain, &[Get(20)], |it| it.contexts[0] = lower)
        }),
        ("an old slot with a new version", Rule::Opens, |chain| {
            let mut old = chain.context(0, Ask::covering(key(10)));
            old.version = chain.last();
            with_bundle(chain, &[Get(10)], |it| it.contexts[0] = old)
        }),
        ("a slot in no bucket", Rule::Opens, |chain| {
            with_bundle(chain, &[Put(10, 7)], |it| {
                (it.contexts[0].position, it.contexts[0].proof) = (u32::MAX, Point::identity());
            })
        }),
        ("a wrong compaction", Rule::Compacted, |chain| {
            with_buckets(chain, |it| it[0].0[1].as_mut().unwrap().value = value(99))
        }),
        ("a compaction that loses a key", Rule::Compacted, |chain| {
            with_buckets(chain, |it| it[0].0[1] = None)
        }),
        ("a bucket without its empty end", Rule::Compacted, |chain| {
            with_buckets(chain, |it| it[0].0.truncate(3))
        }),
        ("a missing bucket", Rule::Compacted, |chain| {
            with_buckets(chain, Vec::clear)
        }),
        ("a bucket too many", Rule::Compacted, |chain| {
            with_buckets(chain, |it| it.push(it[0].clone()))
        }),
    ]
}

fn blocks() -> Vec<(&'static str, Rule, Forge)> {
    [wrong_frames(), wrong_transactions(), wrong_slots()].concat()
}

fn read(chain: &Chain, change: impl FnOnce(&mut Proofs)) -> Result<(), Breach> {
    let asks = [Ask::covering(key(20)), Ask::covering(key(55))];
    let mut proofs = chain.proofs(&[asks[0], asks[1], Ask::preceding(key(10))]);
    change(&mut proofs);
    let proofs = Proofs::from_bytes(&proofs.to_bytes()).unwrap();
    proofs.check(&chain.genesis)
}

fn receive(chain: &Chain, change: impl FnOnce(&mut Receipt)) -> Result<(), Breach> {
    let (block, step) = chain.seal([10, 20, 30].map(|it| chain.bundle(&[Get(it)])).into());
    let mut receipt = step.receipts.get(block.head, 1);
    change(&mut receipt);
    let receipt = Receipt::from_bytes(&receipt.to_bytes()).unwrap();
    receipt.check(&chain.genesis)
}

fn join(chain: &mut Chain, change: impl FnOnce(&Chain, &mut Snapshot)) -> Result<(), Breach> {
    chain.run(&[Put(10, 7)]);
    chain.run(&[Delete(20)]);
    let mut snapshot = chain.validator.snapshot();
    change(chain, &mut snapshot);
    let snapshot = Snapshot::from_bytes(&snapshot.to_bytes()).unwrap();
    Validator::join(chain.genesis.clone(), snapshot).map(drop)
}

fn join_signed(chain: &mut Chain, change: fn(&mut Snapshot)) -> Result<(), Breach> {
    join(chain, |chain, snapshot| {
        change(snapshot);
        *snapshot = chain.sign_snapshot(snapshot.clone());
    })
}

fn wrong_answers() -> Vec<(&'static str, Rule, Tell)> {
    vec![
        ("proofs under a changed header", Rule::Signed, |chain| {
            read(chain, |it| it.head.header.transactions += 1)
        }),
        ("a false absence, to a reader", Rule::Relevant, |chain| {
            read(chain, |it| it.list[0].ask.key = key(30))
        }),
        ("a proof of another version", Rule::Recent, |chain| {
            read(chain, |it| it.list[0].context.version -= 1)
        }),
        ("a forged value, to a reader", Rule::Opens, |chain| {
            read(chain, |it| it.list[0].context.slot.value = value(99))
        }),
        ("an old commitment", Rule::Included, |chain| {
            let mut old = chain.proofs(&[Ask::covering(key(20))]).list.remove(0);
            chain.run(&[Put(20, 9)]);
            old.context.version = chain.last();
            read(chain, |it| it.list[0] = old)
        }),
        ("another bucket's commitment", Rule::Included, |chain| {
            read(chain, |it| it.list[0].context.position += 4)
        }),
        ("a receipt under a changed header", Rule::Signed, |chain| {
            receive(chain, |it| it.head.header.number += 1)
        }),
        ("a receipt's outcome", Rule::Included, |chain| {
            receive(chain, |it| it.outcome = Outcome::Failed)
        }),
        ("a receipt's place", Rule::Included, |chain| {
            receive(chain, |it| it.seq += 1)
        }),
        ("a receipt's transaction", Rule::Included, |chain| {
            receive(chain, |it| it.id = TransactionId::from_bytes([9; 32]))
        }),
        ("a receipt's block", Rule::Included, |chain| {
            receive(chain, |it| it.head = *chain.validator.head())
        }),
        ("two digests for one block", Rule::Single, |chain| {
            let [first, second] = [honest(chain), block(chain, [])].map(|it| it.head.digest());
            first.check_same(&second)
        }),
    ]
}

fn wrong_snapshots() -> Vec<(&'static str, Rule, Tell)> {
    vec![
        ("a stranger's snapshot", Rule::Signed, |chain| {
            join(chain, |chain, it| {
                it.base.head = (it.base.head.header).sign(chain.genesis.id(), &signer(STRANGER));
            })
        }),
        ("swapped commitments", Rule::Whole, |chain| {
            join(chain, |_, it| it.base.commitments.0.swap(0, 1))
        }),
        ("a position that is not free", Rule::Whole, |chain| {
            join(chain, |_, it| _ = it.base.free.0.insert(5))
        }),
        ("a forgotten write", Rule::Whole, |chain| {
            join(chain, |_, it| it.window[0].1.written.clear())
        }),
        ("a forgotten commitment", Rule::Whole, |chain| {
            join(chain, |_, it| it.window[1].1.replaced.clear())
        }),
        ("a forgotten transaction", Rule::Whole, |chain| {
            join(chain, |_, it| it.window[1].1.included.clear())
        }),
        ("an older delta with its header", Rule::Whole, |chain| {
            join(chain, |_, it| {
                it.window[0].1.written.clear();
                it.window[0].0.delta = it.window[0].1.hash();
            })
        }),
        ("the last delta with its header", Rule::Whole, |chain| {
            join(chain, |_, it| {
                it.window[1].1.written.clear();
                it.window[1].0.delta = it.window[1].1.hash();
            })
        }),
        ("a short window", Rule::Whole, |chain| {
            join(chain, |_, it| _ = it.window.remove(0))
        }),
        ("a long window", Rule::Whole, |chain| {
            let older = chain.validator.snapshot().window.remove(1);
            join(chain, |_, it| it.window.insert(0, older))
        }),
        ("a signed block 0 that has keys", Rule::Whole, |chain| {
            join_signed(chain, |it| {
                it.window.truncate(1);
                it.window[0].0.number = 0;
            })
        }),
        ("a signed state with no bucket", Rule::Form, |chain| {
            join_signed(chain, |it| {
                it.base.commitments.0.clear();
                it.base.free.0.clear();
            })
        }),
        ("a signed state that is not compact", Rule::Form, |chain| {
            join_signed(chain, |it| it.base.free.0.extend(4..8))
        }),
        ("a signed free position in no bucket", Rule::Form, |chain| {
            join_signed(chain, |it| _ = it.base.free.0.insert(8))
        }),
    ]
}

fn readers() -> Vec<(&'static str, Rule, Tell)> {
    [wrong_answers(), wrong_snapshots()].concat()
}

fn forged(rule: Rule, forge: Forge) -> (Chain, Block) {
    let mut chain = Chain::settled();
    let block = without(rule, || forge(&mut chain));
    (chain, Block::from_bytes(&block.to_bytes()).unwrap())
}

#[test]
fn what_the_liars_start_from_is_accepted() {
    let mut chain = Chain::settled();
    let blocks = [
        with_header(&chain, |_| {}),
        with_body(&chain, |_| {}),
        with_terms(&chain, &[Follow(10), Put(20, 9)], |_| {}),
        with_bundle(&chain, &[Delete(20)], |_| {}),
        with_buckets(&chain, |it| assert_eq!(it.len(), 1)),
    ];
    for block in blocks {
        assert_eq!(chain.validator.validate(&block, &Script).err(), None);
    }
    assert_eq!(read(&chain, |_| {}), Ok(()));
    assert_eq!(receive(&chain, |_| {}), Ok(()));
    assert_eq!(join(&mut chain, |_, _| {}), Ok(()));
    assert_eq!(join_signed(&mut chain, |_| {}), Ok(()));
}

#[test]
fn each_lying_block_is_refused_by_its_rule_and_gets_through_without_it() {
    for (name, rule, forge) in blocks() {
        let (chain, block) = forged(rule, forge);
        let check = || chain.validator.validate(&block, &Script).err();
        let breach = on_threads(1, check);
        assert_eq!(breach.as_ref().map(|it| it.rule), Some(rule), "{name}");
        assert_eq!(on_threads(3, check), breach, "{name}");
        assert_eq!(without(rule, check), None, "{name}");
    }
}

#[test]
fn each_lie_to_a_reader_is_refused_by_its_rule_and_gets_through_without_it() {
    for (name, rule, tell) in readers() {
        let tell = || tell(&mut Chain::settled()).map_err(|breach| breach.rule);
        assert_eq!(tell(), Err(rule), "{name}");
        assert_eq!(without(rule, tell), Ok(()), "{name}");
    }
}

#[test]
fn a_refused_block_leaves_the_validator_as_it_was() {
    for (name, rule, forge) in blocks() {
        let (chain, block) = forged(rule, forge);
        let (validator, before, next) =
            (&chain.validator, chain.validator.snapshot(), honest(&chain));
        assert!(validator.validate(&block, &Script).is_err(), "{name}");
        assert_eq!(validator.snapshot(), before, "{name}");
        assert!(validator.validate(&next, &Script).is_ok(), "{name}");
    }
}

#[test]
fn a_lying_block_convicts_the_sequencer_just_if_it_has_signed_all_of_it() {
    for (name, rule, forge) in blocks() {
        let (chain, block) = forged(rule, forge);
        let breach = chain.validator.validate(&block, &Script).unwrap_err();
        let bytes = Evidence::invalid_block(&chain.validator, block).to_bytes();
        let evidence = Evidence::from_bytes(&bytes).unwrap();
        let is_own = !matches!(rule, Rule::Signed | Rule::Whole);
        assert_eq!(breach.convicts(), is_own, "{name}");
        let verdict = evidence.check(chain.genesis.id(), &Script).ok();
        assert_eq!(
            verdict,
            is_own.then(|| (chain.last() + 1, breach)),
            "{name}"
        );
    }
}

#[test]
fn every_rule_has_a_lie_and_its_row_in_the_manual() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/dictionary-protocol.md"
    );
    let manual = std::fs::read_to_string(path).unwrap();
    let rules = blocks().into_iter().map(|(_, rule, _)| rule);
    let rules = rules.chain(readers().into_iter().map(|(_, rule, _)| rule));
    let rows: HashSet<_> = rules
        .map(|it| format!("| {it} | {} |", it.text()))
        .collect();
    assert_eq!(rows.len(), 17);
    for row in rows {
        assert!(manual.contains(&row), "the manual lacks: {row}");
    }
}
