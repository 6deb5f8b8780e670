//! No changed byte makes a decoder or a validator panic, or gets something else accepted.

use std::fmt::Debug;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_primitives::{Fr, Value};
use sumac_trace::internal::wire::encode;

use super::stand_in::Op::{Assign, Delete, Fail, Follow, Get, Put, Reject};
use super::stand_in::{Chain, Script, key, program, setup, tau};
use super::{on_threads, ptau};
use crate::{
    Ask, Base, Block, Bundle, Delta, Evidence, Genesis, Proofs, Receipt, SignedDigest,
    SignedHeader, Slot, Snapshot, Transaction, Validator, value_from_bytes, value_to_bytes,
};

fn mutants(bytes: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = ChaCha8Rng::seed_from_u64(bytes.len() as u64);
    let mutate = move |_| {
        let (mut bytes, at) = (bytes.to_vec(), rng.gen_range(0..bytes.len()));
        match rng.gen_range(0..8) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, rng.r#gen()),
            2 => _ = bytes.remove(at),
            3 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
            4 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = 0),
            _ => bytes[at] ^= 1 << rng.gen_range(0..8),
        }
        bytes
    };
    (0..count)
        .map(mutate)
        .filter(move |changed| changed != bytes)
}

/// The mutants of `value` that decode. Each must encode to its own bytes, and no prefix may decode.
fn survivors<T, E: Debug>(
    value: &T,
    count: usize,
    write: fn(&T) -> Vec<u8>,
    read: fn(&[u8]) -> Result<T, E>,
) -> Vec<T> {
    let bytes = write(value);
    assert_eq!(write(&read(&bytes).unwrap()), bytes);
    for length in (0..bytes.len()).step_by(bytes.len().div_ceil(count)) {
        assert!(read(&bytes[..length]).is_err());
    }
    let decoded = mutants(&bytes, count).filter_map(|changed| {
        let other = read(&changed).ok()?;
        assert_eq!(write(&other), changed);
        Some(other)
    });
    let decoded = Vec::from_iter(decoded);
    assert!(!decoded.is_empty());
    decoded
}

macro_rules! survivors {
    ($name:ident, $value:expr, $count:literal) => {
        survivors($value, $count, $name::to_bytes, $name::from_bytes)
    };
}

/// A dictionary with writes in its window, and bundles with every outcome that make it compact.
fn story() -> (Chain, Vec<Bundle>) {
    let mut chain = Chain::settled();
    chain.run(&[Put(15, 7), Put(70, 8)]);
    chain.run(&[Delete(30)]);
    let first = chain.bundle(&[Delete(10), Put(25, 9), Delete(40)]);
    let after = Some(first.transaction().id(chain.genesis.id()));
    let bundles = vec![
        first,
        chain.bundle_with(&[Assign(10, 15), Delete(20), Delete(50)], |it| {
            it.after = after;
        }),
        chain.bundle(&[Follow(60)]),
        chain.bundle(&[Get(70), Reject]),
        chain.bundle(&[Fail]),
    ];
    (chain, bundles)
}

#[test]
fn whatever_decodes_encodes_to_the_same_bytes() {
    let (chain, bundles) = story();
    let ((block, step), ask) = (chain.seal(bundles.clone()), Ask::preceding(key(20)));
    survivors!(Ask, &ask, 300);
    survivors!(Slot, &chain.context(chain.last(), ask).slot, 500);
    survivors!(Transaction, bundles[1].transaction(), 2000);
    survivors!(Bundle, &bundles[1], 3000);
    survivors!(Block, &block, 1000);
    survivors!(Delta, &step.delta, 2000);
    survivors!(Base, &step.base, 2000);
}

#[test]
fn a_changed_genesis_is_another_dictionary() {
    let genesis = Chain::new(2).genesis;
    for other in survivors!(Genesis, &*genesis, 600) {
        assert_ne!(other.id(), genesis.id());
    }
}

#[test]
fn a_changed_header_digest_receipt_or_snapshot_is_refused() {
    let (chain, bundles) = story();
    let ((block, step), genesis) = (chain.seal(bundles), &chain.genesis);
    for head in survivors!(SignedHeader, &block.head, 400) {
        assert!(head.check(genesis).is_err());
    }
    for digest in survivors!(SignedDigest, &block.head.digest(), 400) {
        assert!(digest.check(genesis).is_err());
    }
    for receipt in survivors!(Receipt, &step.receipts.get(block.head, 1), 800) {
        assert!(receipt.check(genesis).is_err());
    }
    for snapshot in survivors!(Snapshot, &chain.validator.snapshot(), 2000) {
        assert!(Validator::join(genesis.clone(), snapshot).is_err());
    }
}

#[test]
fn changed_proofs_are_refused_or_true() {
    let (chain, _) = story();
    let proofs = chain.proofs(&[Ask::covering(key(33)), Ask::preceding(key(60))]);
    for other in survivors!(Proofs, &proofs, 800) {
        let asks = Vec::from_iter(other.list.iter().map(|proof| proof.ask));
        assert!(other.check(&chain.genesis).is_err() || other == chain.proofs(&asks));
    }
}

#[test]
fn changed_evidence_of_honest_blocks_convicts_nobody() {
    let (chain, bundles) = story();
    let (block, _) = chain.seal(bundles);
    let fork = Evidence::fork(chain.genesis.clone(), [block.head.digest(); 2]);
    for evidence in [fork, Evidence::invalid_block(&chain.validator, block)] {
        for other in survivors!(Evidence, &evidence, 100) {
            assert!(other.check(chain.genesis.id(), &Script).is_err());
        }
    }
}

#[test]
fn a_changed_body_that_is_signed_again_convicts_or_leads_to_the_same_state() {
    let (chain, bundles) = story();
    let (block, honest) = chain.seal(bundles);
    assert!(!block.body().unwrap().buckets.is_empty());
    on_threads(1, || {
        for body in mutants(&block.body, 400) {
            let block = chain.sign_block(block.head.header, body);
            if let Ok(decoded) = block.body() {
                assert_eq!(encode(&decoded), block.body);
            }
            match chain.validator.validate(&block, &Script) {
                // A context holds at each version at which its bucket was the same.
                Ok(step) => assert_eq!(step.delta, honest.delta),
                Err(breach) => assert!(breach.convicts()),
            }
        }
    });
}

#[test]
fn a_changed_header_that_is_signed_again_is_refused() {
    let (chain, bundles) = story();
    let (block, _) = chain.seal(bundles);
    for head in survivors!(SignedHeader, &block.head, 150) {
        let other = chain.sign_block(head.header, block.body.clone());
        assert!(other == block || chain.validator.validate(&other, &Script).is_err());
    }
}

#[test]
fn a_changed_snapshot_that_is_signed_again_leads_only_to_states_that_can_be_stored() {
    let (mut chain, bundles) = story();
    let (states, mut steps) = (chain.states.clone(), 0);
    for snapshot in survivors!(Snapshot, &chain.validator.snapshot(), 1000) {
        let snapshot = chain.sign_snapshot(snapshot);
        let Ok(validator) = Validator::join(chain.genesis.clone(), snapshot) else {
            continue;
        };
        // Whatever the commitments are, the archive has an answer for each bucket.
        (chain.validator, chain.states) = (validator, states.clone());
        (chain.states.last_mut().unwrap()).resize(64, None);
        if let Ok((_, step)) = chain.seal_with(bundles.clone(), |_| {}) {
            chain.validator.advance(step);
            let snapshot = chain.validator.snapshot();
            assert_eq!(Snapshot::from_bytes(&snapshot.to_bytes()), Ok(snapshot));
            steps += 1;
        }
    }
    assert!(steps > 100);
}

#[test]
fn a_changed_ptau_file_is_refused_or_gives_the_same_setup() {
    for changed in mutants(&ptau::file(tau(), 4), 800) {
        assert!(ptau::read(&changed, 4).ok().is_none_or(|it| it == setup()));
    }
}

#[test]
fn whatever_decodes_as_a_value_encodes_to_the_same_bytes() {
    let layout = program().schema.layout.with_room(64, 2).unwrap();
    let bytes = value_to_bytes(&Value::from_blocks(vec![Fr::from(5), -Fr::from(5)]));
    let values = mutants(&bytes, 2000).filter_map(|it| Some((value_from_bytes(&layout, &it)?, it)));
    let same = values.map(|(value, bytes)| assert_eq!(value_to_bytes(&value), bytes));
    assert!(same.count() > 100);
}
