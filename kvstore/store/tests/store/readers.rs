//! Readers of the files of a store that runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use sumac_kvstore::{Result, Tail, scan};

use crate::support::*;

#[test]
fn a_scan_under_load_shows_one_moment_with_all_that_was_acknowledged() {
    let site = Site::new(0);
    let (store, is_done) = (site.open(), AtomicBool::new(false));
    let scans = thread::scope(|scope| {
        scope.spawn(|| {
            // Each commit moves one record on to the next key.
            for seq in (1..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                write(&store, &[(0, Some(seq)), (seq, None), (seq + 1, Some(seq))]);
                if seq % 10 == 0 {
                    store.save_checkpoint(cut(&store), |_| Ok(())).unwrap();
                }
            }
        });
        let scans = Vec::from_iter((1..=20).map(|round| {
            eventually("more commits", || store.progress().seq > 3 * round);
            let before = store.progress().seq;
            let scanned = scan(&site.disk(), &site.folder());
            (before, scanned)
        }));
        is_done.store(true, Ordering::Relaxed);
        scans
    });
    // Their snapshots are pruned by now.
    for (before, scanned) in scans {
        let (seq, records) = scanned.unwrap();
        assert!(seq >= before);
        let expected = [0, seq + 1].map(|at| (key(at), value(seq).unwrap()));
        assert_eq!(records.collect::<Result<Vec<_>>>().unwrap(), expected);
    }
}

#[test]
fn a_tail_follows_the_journal_and_passes_over_what_is_pruned() {
    let site = Site::new(0);
    let (store, mut tail) = (
        site.open(),
        Tail::open(&site.disk(), &site.folder()).unwrap(),
    );
    let mut rest = || {
        Vec::from_iter(std::iter::from_fn(|| {
            Some(tail.next_commit().unwrap()?.seq)
        }))
    };
    assert_eq!(rest(), []);
    write(&store, &[(1, Some(1))]);
    cut(&store);
    assert_eq!(rest(), [1]);
    write(&store, &[(1, Some(2))]);
    store.save_checkpoint(cut(&store), |_| Ok(())).unwrap();
    write(&store, &[(1, Some(3))]);
    assert_eq!(rest(), [3]);
}
