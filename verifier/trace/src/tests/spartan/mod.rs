//! Tests that play the operator of a Spartan service, with real circuits and real proofs.

mod corruption;
pub(super) mod lies;
mod operator;

use std::sync::LazyLock;

use sumac_primitives::spartan::{Bag, Part};

use self::operator::Operator;
use crate::internal::{Chain, Replay};
use crate::{KeyOrigin, Verifier};

/// Keys 9 and 20 hold 7 and 3, from requests 1 and 2, and their epoch is closed.
static AUDITED: LazyLock<Operator> = LazyLock::new(|| Operator::new(&[]).with_two_records());

#[test]
fn honest_epochs_open_drop_and_shrink_and_their_verdict_rests_on_no_keys() {
    let mut op = AUDITED.clone();
    assert_eq!(
        [(9, 8), (4, 0), (255, 1), (0, 2)].map(|(k, v)| op.swap(k, v)),
        [7, 0, 0, 0]
    );
    op.pad(Part::Open);
    op.drop(4, None);
    op.pad(Part::Drop);
    op.audit();
    for key in [20, 255, 0, 9] {
        op.swap(key, 0);
        op.drop(key, None);
    }
    op.audit();
    assert!(op.entries(Bag::Records).is_empty());
    op.audit();

    let verdict = op.verify().unwrap();
    assert_eq!((verdict.audited, verdict.epochs), (10, 4));
    assert_eq!(verdict.charter.release().key_origin(), KeyOrigin::NoSetup);
    assert!(!verdict.rests_on_one_party());
}

#[test]
fn a_chain_that_is_saved_at_any_entry_goes_on_the_same() {
    let trace = &AUDITED.trace[..];
    let mut replay = Replay::open(trace, None).unwrap();
    while replay.step().unwrap().is_some() {
        let saved = Chain::from_bytes(&replay.chain().to_bytes()).unwrap();
        let rest = &trace[saved.end().offset as usize..];
        assert!(Replay::resume(rest, saved).finish().unwrap() == AUDITED.chain);
    }
}

#[test]
fn a_verifier_resumes_from_a_checkpoint_between_a_seal_and_its_proofs() {
    let mut op = AUDITED.clone();
    op.swap(9, 1);
    op.commit();
    op.seal();
    let mut verifier = Verifier::new(&op.trace[..], op.chain.service());
    assert_eq!(verifier.run().unwrap().audited, 2);
    let checkpoint = verifier.checkpoint().unwrap();
    op.prove_all();
    op.close();
    let mut verifier = Verifier::new(&op.trace[..], op.chain.service()).resume(checkpoint);
    assert_eq!(verifier.run().unwrap().audited, 3);
}
