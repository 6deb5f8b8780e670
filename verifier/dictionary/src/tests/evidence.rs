//! Evidence of forks and of bodies that cannot be decoded, and attempts to frame an honest sequencer.

use sumac_trace::internal::wire::encode;

use super::stand_in::Op::{Get, Put};
use super::stand_in::{Chain, STRANGER, Script, signer};
use crate::{Block, Body, Bucket, Evidence, Rule, Setup, SignedHeader};

fn verdict(chain: &Chain, evidence: Evidence) -> Result<(u64, Rule), String> {
    let evidence = Evidence::from_bytes(&evidence.to_bytes()).unwrap();
    let found = evidence.check(chain.genesis.id(), &Script);
    (found.map(|(number, breach)| (number, breach.rule))).map_err(|why| why.to_string())
}

fn charge(chain: &Chain, block: Block) -> Result<(u64, Rule), String> {
    verdict(chain, Evidence::invalid_block(&chain.validator, block))
}

fn fork(chain: &Chain, heads: [SignedHeader; 2]) -> Evidence {
    Evidence::fork(chain.genesis.clone(), heads.map(|head| head.digest()))
}

fn next(chain: &Chain) -> Block {
    chain.seal(vec![chain.bundle(&[Get(10), Put(20, 9)])]).0
}

#[track_caller]
fn assert_unfounded(verdict: Result<(u64, Rule), String>, cause: &str) {
    let why = verdict.unwrap_err();
    assert!(why.contains(cause), "{why}");
}

#[test]
fn two_signed_digests_of_one_block_convict() {
    let chain = Chain::settled();
    let evidence = fork(&chain, [next(&chain).head, next(&chain).head]);
    assert_eq!(verdict(&chain, evidence), Ok((5, Rule::Single)));
}

#[test]
fn a_signed_body_that_cannot_be_decoded_convicts() {
    let chain = Chain::settled();
    let Block { head, body } = next(&chain);
    for body in [Vec::new(), body[1..].into(), [body, vec![0]].concat()] {
        let block = chain.sign_block(head.header, body);
        assert_eq!(charge(&chain, block), Ok((5, Rule::Form)));
    }
}

#[test]
fn a_body_with_more_buckets_than_any_block_removes_is_not_decoded() {
    let chain = Chain::settled();
    let carrying = |count, width| {
        let body = Body {
            transactions: Vec::new(),
            buckets: vec![Bucket(vec![None; width]); count],
        };
        let block = chain.sign_block(next(&chain).head.header, encode(&body));
        block.body().map(drop).map_err(|breach| breach.rule)
    };
    assert_eq!(carrying(16, Setup::WIDTH), Ok(()));
    assert_eq!(carrying(17, Setup::WIDTH), Err(Rule::Form));
    assert_eq!(carrying(20_000, 0), Err(Rule::Form));
}

#[test]
fn a_valid_block_convicts_nobody_even_if_it_is_spoiled() {
    let chain = Chain::settled();
    assert_unfounded(charge(&chain, next(&chain)), "the block is valid");
    let mut block = next(&chain);
    block.body.pop();
    assert_unfounded(charge(&chain, block), "(rule D2)");
    let mut block = next(&chain);
    block.head.header.transactions += 1;
    assert_unfounded(charge(&chain, block), "(rule D1)");
}

#[test]
fn a_block_out_of_turn_convicts_nobody() {
    let (behind, mut chain) = (Chain::settled(), Chain::settled());
    let blocks = [7, 8].map(|value| chain.run(&[Put(10, value)]));
    assert_unfounded(charge(&behind, blocks[1].clone()), "in the place of");
    for block in blocks {
        assert_unfounded(charge(&chain, block), "in the place of");
    }
}

#[test]
fn a_state_that_the_sequencer_has_not_signed_convicts_nobody() {
    let mut chain = Chain::settled();
    let block = next(&chain);
    chain.validator.base.commitments.0.swap(0, 1);
    assert!((chain.validator.validate(&block, &Script)).is_err_and(|it| it.convicts()));
    assert_unfounded(charge(&chain, block), "the state is not that of block 4");
}

#[test]
fn digests_that_are_equal_of_two_blocks_or_a_strangers_convict_nobody() {
    let chain = Chain::settled();
    let head = next(&chain).head;
    let foreign = (next(&chain).head.header).sign(chain.genesis.id(), &signer(STRANGER));
    for (heads, cause) in [
        ([head, head], "do not conflict"),
        ([head, *chain.validator.head()], "do not conflict"),
        ([head, foreign], "(rule D1)"),
        ([foreign, head], "(rule D1)"),
    ] {
        assert_unfounded(verdict(&chain, fork(&chain, heads)), cause);
    }
}

#[test]
fn what_the_same_key_signs_for_another_dictionary_convicts_nobody() {
    let (chain, other) = (Chain::new(2), Chain::new(3));
    let evidence = fork(&other, [next(&other).head, next(&other).head]);
    assert_unfounded(verdict(&chain, evidence), "it is about the dictionary");
    let evidence = fork(&chain, [next(&chain).head, next(&other).head]);
    assert_unfounded(verdict(&chain, evidence), "(rule D1)");
    assert_unfounded(charge(&chain, next(&other)), "(rule D1)");
}
