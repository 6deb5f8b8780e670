//! An honest sequencer signs only what validators accept, whatever its callers and its program do.

use sumac_primitives::{Fr, Response};

use super::stand_in::Op::{Delete, Get, Put, Reject};
use super::stand_in::{Chain, SEQUENCER, Script, key, program, setup, signer};
use crate::{
    Block, Bundle, Call, Effects, Genesis, Key, MAX_BUCKETS, Outcome, Point, Receipts, Rule,
    StateMachine, Terms,
};

/// A program that does the same for every call.
struct Fixed(Effects);

impl StateMachine for Fixed {
    fn run(
        &self,
        _: Call<'_>,
        _: &mut dyn FnMut(&Key) -> Option<Vec<u8>>,
    ) -> Result<Effects, String> {
        Ok(self.0.clone())
    }
}

#[test]
fn effects_that_no_block_can_hold_fail_their_transaction() {
    let changes: [fn(&mut Effects, usize); 4] = [
        |it, more| it.outputs = vec![Fr::from(1); 255 + more],
        |it, more| it.response = Response::Accepted(vec![Fr::from(1); 512 + more]),
        |it, more| it.response = Response::Rejected(254 + more as u8),
        |it, more| it.writes = vec![(key(10), Some(vec![1; 256 + more]))],
    ];
    let chain = Chain::settled();
    for (change, more) in changes.into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        let mut machine = Fixed(Effects {
            response: Response::Accepted(Vec::new()),
            outputs: Vec::new(),
            writes: Vec::new(),
        });
        change(&mut machine.0, more);
        let mut draft = chain.validator.draft(&machine);
        draft.push(chain.bundle(&[Get(10)]), None).unwrap();
        let (block, _) = draft.seal(Vec::new(), &signer(SEQUENCER)).unwrap();
        assert_eq!(chain.validator.validate(&block, &machine).err(), None);
        let outcome = &block.body().unwrap().transactions[0].outcome;
        assert_eq!(*outcome == Outcome::Failed, more == 1);
    }
}

#[test]
fn terms_that_cannot_be_decoded_stay_out_of_a_draft() {
    let changes: [fn(&mut Terms); 4] = [
        |it| it.keys.reverse(),
        |it| it.keys[0].key = key(0),
        |it| it.keys[1] = it.keys[0],
        |it| it.args.resize(513, Fr::from(0)),
    ];
    let chain = Chain::settled();
    let bundles = changes.map(|change| chain.bundle_with(&[Get(10), Get(20)], change));
    let wide = chain.bundle(&Vec::from_iter((1..=17).map(Get)));
    let mut draft = chain.validator.draft(&Script);
    for bundle in bundles.into_iter().chain([wide]) {
        assert!(Bundle::from_bytes(&bundle.to_bytes()).is_err());
        assert_eq!(draft.push(bundle, None).unwrap_err().rule, Rule::Form);
    }
    assert!(draft.is_empty());
}

#[test]
fn a_draft_closes_while_its_block_can_still_be_decoded() {
    let chain = Chain::settled();
    let mut transaction = chain.sign(chain.terms(&[Reject; 170]));
    let mut draft = chain.validator.draft(&Script);
    let refusal = (0..2000u128).find_map(|nonce| {
        transaction.terms.nonce = nonce.to_be_bytes();
        draft.push(chain.prove(transaction.clone()), None).err()
    });
    assert_eq!(refusal.unwrap().to_string(), "the block is full (rule D4)");
    let (block, _) = draft.seal(Vec::new(), &signer(SEQUENCER)).unwrap();
    assert!(Block::from_bytes(&block.to_bytes()).is_ok());
}

#[test]
fn a_full_dictionary_refuses_inserts_until_a_key_is_deleted() {
    let mut chain = Chain::settled();
    (chain.validator.base.commitments.0).resize(MAX_BUCKETS, Point::identity());
    let mut draft = chain.validator.draft(&Script);
    let calls = [Put(1, 1), Put(2, 1), Put(10, 7), Delete(20), Put(2, 1)];
    let found = calls.map(|op| draft.push(chain.bundle(&[op]), None).err());
    let expected = [None, Some(Rule::Form), None, None, None];
    assert_eq!(found.map(|it| it.map(|breach| breach.rule)), expected);
}

#[test]
fn a_successor_follows_its_predecessor_until_that_leaves_the_window() {
    let mut chain = Chain::settled();
    let first = chain.bundle(&[Reject]);
    let after = Some(first.transaction().id(chain.genesis.id()));
    let mut bundles = vec![first];
    for _ in 0..3 {
        bundles.push(chain.bundle_with(&[Get(10)], |it| it.after = after));
        let (block, _) = chain.seal(bundles.clone());
        assert_eq!(chain.validator.validate(&block, &Script).err(), None);
        chain.commit(std::mem::take(&mut bundles));
    }
    let late = chain.bundle_with(&[Get(10)], |it| it.after = after);
    let refusal = chain.validator.draft(&Script).push(late, None).unwrap_err();
    assert_eq!(refusal.rule, Rule::Ordered);
}

#[test]
fn a_block_gives_the_same_numbered_receipts_as_its_step() {
    let chain = Chain::settled();
    let (block, step) = chain.seal((1..=5).map(|it| chain.bundle(&[Get(it)])).collect());
    let transactions = block.body().unwrap().transactions;
    let receipts = Receipts::of(chain.genesis.id(), &block.head, &transactions);
    for (index, seq) in (2..=6).enumerate() {
        let receipt = receipts.get(block.head, index);
        assert_eq!(receipt, step.receipts.get(block.head, index));
        assert_eq!((receipt.seq, receipt.check(&chain.genesis)), (seq, Ok(())));
    }
}

#[test]
fn a_genesis_that_could_not_be_read_again_is_not_made() {
    let new = |window, program| {
        let genesis = Genesis::new(signer(1).public_key(), window, None, program, setup());
        genesis.unwrap_err().to_string()
    };
    assert!(new(0, program()).contains("a window") && new(101, program()).contains("a window"));
    let [mut named, mut empty, mut given] = [program(), program(), program()];
    named.tables[0] = "n".repeat(256);
    empty.schema.methods.clear();
    given.params.push(Fr::from(1));
    assert!(new(1, named).contains("at most 255 bytes"));
    assert!(new(1, empty).contains("the schema is not valid"));
    assert!(new(1, given).contains("the parameters do not fit"));
}
