//! The layouts, built again byte by byte from `docs/trace.md`. They are promised for good.

use ed25519_zebra::VerificationKey;
use sha2::{Digest, Sha256};

use super::stand_in::{CALLER, GOVERNOR, OPERATOR, SUCCESSOR, key};
use super::{PLAIN, operator};
use crate::Change;
use crate::internal::Entry;

fn sha256(parts: &[&[u8]]) -> [u8; 32] {
    Sha256::digest(parts.concat()).into()
}

fn public(holder: u8) -> [u8; 32] {
    key(holder).public_key().to_bytes()
}

/// Checks that `bytes` are `fields`, and then the signature of `holder` on `message`.
#[track_caller]
fn assert_signed(bytes: &[u8], fields: &[&[u8]], holder: u8, message: &[&[u8]]) {
    let (start, signature) = bytes.split_last_chunk::<64>().unwrap();
    assert_eq!(start, fields.concat());
    let key = VerificationKey::try_from(public(holder)).unwrap();
    key.verify(&(*signature).into(), &message.concat()).unwrap();
}

#[test]
fn the_genesis_is_as_documented() {
    let genesis = operator().chain.charter().genesis().clone();
    let body = [&[0, 0, 0, 1][..], &[0; 31], &[1], &PLAIN.to_bytes()].concat();
    let named = sha256(&[b"sumac/v1/genesis-body\0", &body]);
    let header = [
        &b"sumac/v1/genesis\0"[..],
        &public(OPERATOR),
        &public(GOVERNOR),
        &[0; 32],
        &named,
    ]
    .concat();
    assert_eq!(genesis.id().to_bytes(), sha256(&[&header]));
    assert_eq!(genesis.to_bytes(), [header, body].concat());
    assert_eq!(
        PLAIN.hash().to_bytes(),
        sha256(&[b"sumac/v1/release\0", &PLAIN.to_bytes()])
    );
    // This pins the schema's JSON and the encoding of keys.
    assert_eq!(
        PLAIN.hash().to_string(),
        "3a7398e8d3857117d9e537282e7c91daa21a708776421167242474d7dc17dd39"
    );
}

#[test]
fn a_request_its_receipt_and_its_close_are_as_documented() {
    let mut operator = operator();
    let (service, executed) = (
        operator.service().to_bytes(),
        operator.draft("transfer", &[]),
    );
    let (one, commitment) = (1u64.to_be_bytes(), executed.request.commitment().to_bytes());
    let terms = [&b"\x08transfer"[..], &commitment, &1001u64.to_be_bytes()].concat();
    let (request, response) = (executed.request.to_bytes(), executed.response.to_bytes());
    assert_signed(
        &request,
        &[&[1], &terms, &public(CALLER)],
        CALLER,
        &[b"sumac/v1/request\0", &service, &terms],
    );

    let id = sha256(&[b"sumac/v1/request-id\0", &service, &terms, &public(CALLER)]);
    let outcome = [&one[..], &id, &response, &[0; 4]].concat();
    let receipt = operator.receipt(&executed).to_bytes();
    assert_signed(
        &receipt,
        &[&[1], &service, &outcome],
        OPERATOR,
        &[b"sumac/v1/receipt\0", &service, &outcome],
    );

    operator.admit(&executed);
    let frame = [&b"R\0\0\0\xbe"[..], &one, &request, &response, &[0; 4]].concat();
    assert_eq!(
        operator.chain.head().to_bytes(),
        sha256(&[b"sumac/v1/chain\0", &service, &frame])
    );

    operator.map();
    let root = sha256(&[b"sumac/v1/leaf\0", &outcome]);
    let end = [&one[..], &one, &operator.chain.head().to_bytes(), &root].concat();
    let close = Entry::Close(operator.draft_close()).to_bytes();
    let signed_part = &close[..close.len() - 32];
    assert_signed(
        signed_part,
        &[b"X\0\0\0\xb0", &end],
        OPERATOR,
        &[b"sumac/v1/close\0", &service, &end],
    );
}

#[test]
fn amendments_are_as_documented() {
    let chain = operator().chain;
    let service = chain.service().to_bytes();
    let place = [&[0, 0, 0, 1][..], &[0; 8], &service].concat();
    let handover = (
        Change::OperatorKey(key(SUCCESSOR).public_key()),
        1,
        public(SUCCESSOR).to_vec(),
        public(SUCCESSOR),
    );
    let upgrade = (
        Change::Upgrade(PLAIN.clone()),
        2,
        PLAIN.to_bytes(),
        PLAIN.hash().to_bytes(),
    );
    for (change, kind, stored, signed) in [handover, upgrade] {
        let bytes = chain.sign_amendment(&key(GOVERNOR), change).to_bytes();
        let message: [&[u8]; _] = [b"sumac/v1/amendment\0", &service, &place, &[kind], &signed];
        assert_signed(
            &bytes,
            &[&[1], &place, &[kind], &stored],
            GOVERNOR,
            &message,
        );
    }
}
