//! The bytes are those that the manual draws.

use ark_bn254::Fr;
use ark_ff::{BigInteger, Field, PrimeField};
use ark_poly::EvaluationDomain;
use sumac_trace::internal::Closes;
use sumac_trace::internal::wire::{Label, encode};

use super::stand_in::Op::{Delete, Put};
use super::stand_in::{Chain, commitments, domain, key, value};
use crate::{Slot, Snapshot};

fn hash(label: Label, bytes: &[u8]) -> [u8; 32] {
    label.start().raw(bytes).hash().to_bytes()
}

#[test]
fn omega_is_the_power_of_five_that_the_manual_gives() {
    for bits in [2, 10] {
        let mut exponent = Fr::MODULUS;
        exponent.sub_with_borrow(&1u64.into());
        let omega = Fr::from(5).pow(exponent >> bits);
        assert_eq!(domain(1 << bits).element(1), omega);
    }
}

#[test]
fn block_zero_has_the_digest_of_the_manuals_bytes() {
    let (chain, slot) = (Chain::new(2), [0; 66]);
    let scalar = Fr::from_le_bytes_mod_order(&hash(Label::Slot, &slot));
    assert_eq!(Slot::scalar(Some(&Slot::default())), scalar);
    let (zero, one) = (0u32.to_be_bytes(), 1u32.to_be_bytes());
    let leaf = [&zero[..], &encode(&commitments(&chain.states[0])[0])].concat();
    let written = [&one[..], &zero, &[1], &slot].concat();
    let replaced = [&one[..], &zero, &[0; 31], &[0x40]].concat();
    let header = [
        &[1][..],
        &[0; 16],
        &chain.genesis.id().to_bytes(),
        &hash(Label::BlockBody, &[0; 8]),
        b"\xe3\xb0\xc4\x42\x98\xfc\x1c\x14\x9a\xfb\xf4\xc8\x99\x6f\xb9\x24",
        b"\x27\xae\x41\xe4\x64\x9b\x93\x4c\xa4\x95\x99\x1b\x78\x52\xb8\x55",
        &Closes::leaf(&leaf).to_bytes(),
        &hash(Label::FreePositions, &[&one[..], &one, &[0, 3]].concat()),
        &hash(
            Label::BlockDelta,
            &[&written[..], &replaced, &zero].concat(),
        ),
    ];
    let digest = Snapshot::first_digest(&chain.genesis).to_bytes();
    assert_eq!(digest, hash(Label::BlockHeader, &header.concat()));
}

#[test]
fn a_context_leaves_out_the_key_that_was_asked_for() {
    let bundle = Chain::settled().bundle(&[Delete(20)]);
    let [covering, preceding] = [0, 1].map(|at| encode(&bundle.contexts[at].proof));
    let (transaction, version) = (bundle.transaction().to_bytes(), 4u64.to_be_bytes());
    let first = [&[0, 0, 0, 2, 0x80, 8][..], &value(2), &key(30)].concat();
    let second = [&[0, 0, 0, 1, 0x40, 8][..], &key(10), &value(1)].concat();
    let contexts = [
        &version[..],
        &first,
        &covering,
        &version,
        &second,
        &preceding,
    ];
    assert_eq!(bundle.to_bytes(), [transaction, contexts.concat()].concat());
}

#[test]
fn a_modify_an_insert_and_a_delete_take_at_most_90_120_and_180_bytes_of_contexts() {
    let chain = Chain::settled();
    let sizes = [Put(20, 7), Put(25, 7), Delete(20)].map(|op| {
        let bundle = chain.bundle(&[op]);
        bundle.to_bytes().len() - bundle.transaction().to_bytes().len()
    });
    assert_eq!(sizes, [86, 118, 172]);
}
