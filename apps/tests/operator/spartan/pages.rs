//! The state as it grows, shrinks, and is made again from the journal.

use std::fs;

use sumac_circuits::prelude::*;
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Bag, Part};

use super::grid::{self, CELLS, COLUMNS, grid};
use super::published::{all_differ, epochs};
use crate::local::{FAR, Variant, Version, result};

#[tokio::test]
async fn both_bags_grow_past_a_page_and_shrink_to_nothing_and_dropped_keys_come_back() {
    let local = grid();
    local.prover().allow_all();
    let layout = local.version.keys.release().schema().layout;
    let page = (Bag::Records.slots(&layout) / COLUMNS) as u16;
    let mut service = local.start().await;
    // The rows to fill and their value, a row to read then and its value, and the pages of each bag.
    let story = [
        (0..page + 2, 1, (page + 1, 1), [2, 2]),
        // A hole in the first pages, and the second ones untouched.
        (2..4, 0, (2, 0), [2, 2]),
        // The records' second page goes. Its keys come back, into the hole.
        (page..page + 2, 0, (page - 1, 1), [1, 2]),
        (page..page + 2, 4, (page, 4), [1, 2]),
        (0..page + 2, 0, (0, 0), [0, 1]),
        (2..4, 6, (2, 6), [1, 1]),
    ];
    for (rows, value, (row, expected), _) in story.clone() {
        local.fill_all(&service, rows, value).await;
        assert_eq!(local.peek(&service, row).await, Fr::from(expected));
        service.audit().await.unwrap();
        service.shutdown().await.unwrap();
        service = local.start().await;
    }

    let (verdict, epochs) = (local.verify(), epochs(&local));
    assert_eq!((verdict.epochs, verdict.unaudited), (story.len() as u64, 0));
    let pages = epochs
        .iter()
        .map(|epoch| Bag::ALL.map(|bag| epoch.of(Part::Scan(bag)).len()));
    assert_eq!(Vec::from_iter(pages), story.map(|(.., pages)| pages));
    assert!(all_differ(&epochs));
}

/// As [`grid::peek`], but it looks along the whole row.
#[method]
fn peek(cx: &Cx, row: Var<u16>) -> Var<u8> {
    let cell = |column: u8| cx.get(CELLS, (row, Var::<u8>::from(column)));
    (1..COLUMNS as u8)
        .map(cell)
        .fold(cell(0), |most, value| most.max(value))
}

/// Deletes a row's first record.
#[method]
fn erase(cx: &Cx, row: Var<u16>) {
    cx.delete(CELLS, (row, Var::<u8>::from(0u8)));
}

/// An epoch's count of slots, on which all later stamps rest, depends on how many keys its methods
/// named in their own release.
#[tokio::test]
async fn closed_epochs_of_an_old_release_are_replayed_under_one_whose_methods_name_more_keys() {
    let local = grid();
    // Every method has a new number, too.
    let program = Program::new("grid")
        .method::<erase>()
        .method::<grid::fill>()
        .method::<peek>();
    let next = Version::new("grid-2", &program, Variant::spartan());
    local.prover().allow_all();
    next.prover.allow_all();
    let checkpoint = || fs::read(local.dir().join("store/checkpoint")).unwrap();

    // A snapshot that a few short epochs do not outgrow, so that they stay in the journal.
    let service = local.start().await;
    local.fill_all(&service, 0..40, 5).await;
    service.audit().await.unwrap();
    let saved = checkpoint();
    assert_eq!(local.peek(&service, 99).await, Fr::from(0));
    local.upgrade(&service, &next).await.unwrap();
    service.shutdown().await.unwrap();

    for (row, expected) in [(0, 5), (98, 0)] {
        assert!(
            checkpoint() == saved,
            "the old release's last epoch is not replayed"
        );
        let service = next.start(local.dir(), |_| {}).await;
        let call = |method| service.submit(next.sign(local.id, 1, method, &[Fr::from(row)], FAR));
        call("erase").await.unwrap();
        assert_eq!(result(&call("peek").await.unwrap()), Fr::from(expected));
        service.audit().await.unwrap();
        service.shutdown().await.unwrap();
    }
    let mut verifier = local.verifier().accept_upgrade(next.keys.release().hash());
    let verdict = verifier.run().unwrap();
    assert_eq!((verdict.audited, verdict.epochs), (25, 4));
}
