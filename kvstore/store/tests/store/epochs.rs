//! Cuts, snapshots, fresh keys and pruning.

use std::io;

use rand::seq::IteratorRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_kvstore::{Entry, Error, Fault, FaultKind, Operation, Record, Store};

use crate::model::Model;
use crate::support::*;

#[test]
fn an_absent_record_is_fresh_after_a_cut_and_leaves_the_next_snapshot() {
    let site = Site::new(0);
    let store = site.open();
    let absent = |seq| Record { value: None, seq };
    assert_eq!(write(&store, &[(1, None), (2, None)]).changes[0].old, None);
    assert_eq!(write(&store, &[(1, None)]).changes[0].old, Some(absent(1)));
    cut(&store);
    assert_eq!(write(&store, &[(1, None)]).changes[0].old, None);
    // Erasing what the cut dropped must spare the newer record, also across a restart.
    drop(store);
    let store = site.open();
    assert_eq!(write(&store, &[(1, None)]).changes[0].old, Some(absent(3)));
    cut(&store);
    assert_eq!(records(&store.snapshot(2).unwrap()), [(key(1), absent(4))]);
    let first = records(&store.snapshot(1).unwrap());
    assert_eq!(first, [(key(1), absent(2)), (key(2), absent(1))]);
}

#[test]
fn a_preloaded_snapshot_reads_from_any_position_and_ignores_later_commits() {
    const COUNT: u64 = 3000;
    let site = Site::new(0);
    let folder = site.path("preloaded");
    let preload = (0..COUNT).map(|n| (key(2 * n), value(n).unwrap()));
    Store::create_with_unproven_records(&site.disk(), &folder, preload).unwrap();
    let store = Store::open(&site.disk(), &folder, &options()).unwrap();
    assert_eq!(read(&store, 10), Some(5));
    write(&store, &[(1, Some(1)), (2, None)]);
    let number = cut(&store);
    write(&store, &[(0, Some(99)), (3, Some(99))]);

    let snapshot = store.snapshot(number).unwrap();
    let all = records(&snapshot);
    assert_eq!(snapshot.record_count(), COUNT + 1);
    assert!(all.is_sorted_by(|a, b| a.0 < b.0));
    let start: Vec<_> = all[..4].iter().map(|(_, r)| r.value.clone()).collect();
    assert_eq!(start, [value(0), value(1), None, value(2)]);
    for index in (300..320).chain((0..COUNT + 9).step_by(97)).chain([COUNT]) {
        let found = snapshot.records_from(index).take(2).map(Result::unwrap);
        assert!(found.eq(all.iter().skip(index as usize).take(2).cloned()));
    }
}

#[test]
fn a_preload_out_of_order_or_into_a_used_folder_is_refused() {
    let site = Site::new(0);
    let twice = [(key(1), vec![]), (key(1), vec![])];
    let outcome = Store::create_with_unproven_records(&site.disk(), &site.path("new"), twice);
    assert!(matches!(outcome, Err(Error::Invalid(_))));
    let outcome = Store::create(&site.disk(), &site.folder());
    assert!(matches!(outcome, Err(Error::Invalid(_))));
}

#[test]
fn only_a_saved_checkpoint_prunes() {
    let site = Site::new(0);
    let store = site.open();
    for round in 1..=3 {
        write(&store, &[(round, Some(round))]);
        cut(&store);
    }
    let numbered = || {
        let mut names = site.disk().list(&site.folder()).unwrap();
        names.retain(|name| name.contains('-'));
        names
    };
    let first = store.snapshot(1).unwrap();
    let failing = store.save_checkpoint(2, |_| Err(io::Error::other("no data")));
    assert!(failing.is_err());
    assert_eq!((numbered().len(), journal(&store, 0).len()), (6, 6));

    store.save_checkpoint(2, |_| Ok(())).unwrap();
    assert_eq!(numbered(), ["journal-0000000003", "snapshot-0000000002"]);
    assert_eq!(records(&first).len(), 1);
    assert!(matches!(store.snapshot(1), Err(Error::Invalid(_))));
    assert!(matches!(store.snapshot(4), Err(Error::Invalid(_))));
    assert!(matches!(
        journal(&store, 0)[..],
        [Entry::Commit(_), Entry::Cut(_)]
    ));
    assert!(matches!(journal(&store, 3)[..], [Entry::Cut(_)]));
    assert!(store.journal_after(4).is_err());
}

#[test]
fn a_snapshot_over_many_epochs_is_the_models_and_writes_none_in_between() {
    for (seed, keys_per_pass) in [(0, 1), (1, 7), (2, 1000)] {
        let (site, mut options) = (Site::new(seed), options());
        options.snapshot_keys_per_pass = keys_per_pass;
        let store = Store::open(&site.disk(), &site.folder(), &options).unwrap();
        let (mut rng, mut model) = (ChaCha8Rng::seed_from_u64(seed), Model::default());
        for _ in 0..30 {
            for _ in 0..rng.gen_range(0..4) {
                let keys = (0..20).choose_multiple(&mut rng, 3).into_iter();
                let writes = Vec::from_iter(keys.map(|k| (k, rng.gen_bool(0.5).then_some(k))));
                model.apply(Entry::Commit(commit(store.begin(), &writes).unwrap().1));
            }
            model.apply(Entry::Cut(store.cut(|_, _| Vec::new()).unwrap().1));
        }
        for (count, cut) in [(2, 12), (3, 30), (4, 5), (5, 21)] {
            let found = records(&store.snapshot(cut).unwrap());
            assert_eq!(found, model.snapshots[cut as usize - 1], "{seed} {cut}");
            let names = site.disk().list(&site.folder()).unwrap();
            let snapshots = names.iter().filter(|name| name.starts_with("snapshot"));
            assert_eq!(snapshots.count(), count);
        }
    }
}

#[test]
fn the_journal_outgrows_a_snapshot_by_its_bytes_or_by_its_files() {
    let site = Site::new(0);
    let store = site.open();
    let room = |cut: u64| {
        let size = |name: &str| site.folder().join(name).metadata().unwrap().len();
        size("checkpoint") + size(&format!("snapshot-{cut:010}"))
    };
    let short_epochs_until_outgrown = |store: &Store| {
        let is_outgrown = |_: &u64| store.outgrows_snapshot(cut(store)).unwrap();
        (1..).find(is_outgrown).unwrap()
    };
    assert!(!store.outgrows_snapshot(0).unwrap());
    assert!(matches!(store.outgrows_snapshot(1), Err(Error::Invalid(_))));
    let first = short_epochs_until_outgrown(&store);
    assert_eq!(first, room(0) / 4096 + 1);
    assert!(!store.outgrows_snapshot(first - 1).unwrap());

    // The checkpoint's data count, and a restart forgets nothing.
    (store.save_checkpoint(first, |out| out.write_all(&[0; 100_000]))).unwrap();
    assert!(!store.outgrows_snapshot(cut(&store)).unwrap());
    drop(store);
    let store = site.open();
    assert_eq!(short_epochs_until_outgrown(&store), room(first) / 4096);

    (store.save_checkpoint(store.progress().cuts, |_| Ok(()))).unwrap();
    let long = |_| Ok::<_, io::Error>(vec![0; 20_000]);
    store.begin().commit(Vec::new(), long).unwrap();
    assert_eq!(short_epochs_until_outgrown(&store), 1);
}

#[test]
fn each_file_of_the_journal_is_measured_once() {
    let site = Site::new(0);
    let store = site.open();
    assert!(!store.outgrows_snapshot(cut(&store)).unwrap());
    site.simulation.inject(Fault {
        kind: FaultKind::Error,
        operation: Some(Operation::Read),
        file: "journal-0000000001",
        after: 0,
    });
    assert!(!store.outgrows_snapshot(cut(&store)).unwrap());
    assert!(site.simulation.fault_is_waiting());
}
