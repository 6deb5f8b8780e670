//! Backups and mirrors.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use sumac_kvstore::{Error, Mirror, Result, Store, back_up};

use crate::support::*;

fn open_mirrored(site: &Site, root: &str) -> Result<Store> {
    let mirror = Mirror::open(
        &site.disk(),
        &site.path(root),
        "store",
        &site.path("mirror"),
    )?;
    Store::open(
        &mirror.attach::<Error>(|| Ok(()))?,
        &site.path(root).join("store"),
        &options(),
    )
}

fn copy(site: &Site, from: &str, to: &str) -> u64 {
    let [from, to] = [from, to].map(|root| site.path(root).join("store"));
    back_up(&site.disk(), &from, &to, || Ok(())).unwrap().seq
}

#[test]
fn a_backup_under_load_holds_a_whole_prefix_with_all_that_was_acknowledged() {
    let site = Site::new(0);
    let store = site.open();
    let is_done = AtomicBool::new(false);
    let backups = thread::scope(|scope| {
        scope.spawn(|| {
            for seq in (1..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                write(&store, &[(0, Some(seq)), (1, Some(2 * seq))]);
                if seq % 20 == 0 {
                    store.save_checkpoint(cut(&store), |_| Ok(())).unwrap();
                }
            }
        });
        let backups = [1, 2, 3, 4, 5].map(|round| {
            eventually("more commits", || store.progress().seq > 17 * round);
            let (before, to) = (store.progress().seq, site.path(&round.to_string()));
            let outcome = back_up(&site.disk(), &site.folder(), &to, || Ok(()));
            (before, to, outcome)
        });
        is_done.store(true, Ordering::Relaxed);
        backups
    });
    for (before, folder, outcome) in backups {
        let seq = outcome.unwrap().seq;
        assert!(seq >= before);
        let copy = Store::open(&site.disk(), &folder, &options()).unwrap();
        assert_eq!((read(&copy, 0), read(&copy, 1)), (Some(seq), Some(2 * seq)));
    }
}

#[test]
fn a_backup_starts_again_when_its_journal_is_pruned_under_it() {
    let site = Site::new(0);
    let store = site.open();
    let mut attempts = 0;
    let progress = back_up(&site.disk(), &site.folder(), &site.path("copy"), || {
        attempts += 1;
        write(&store, &[(1, Some(attempts))]);
        match attempts {
            1 => store.save_checkpoint(cut(&store), |_| Ok(())),
            _ => Ok(()),
        }
    });
    assert_eq!((progress.unwrap().seq, attempts), (2, 2));
}

#[test]
fn a_backup_has_no_cut_that_is_newer_than_the_callers_files() {
    let site = Site::new(0);
    let store = site.open();
    // More files than a backup holds open.
    for epoch in 0..100 {
        write(&store, &[(epoch, Some(epoch))]);
        cut(&store);
    }
    let mut cuts_seen = Vec::new();
    let progress = back_up(&site.disk(), &site.folder(), &site.path("copy"), || {
        cuts_seen.push(store.progress().cuts);
        if cuts_seen.len() < 3 {
            cut(&store);
        }
        write(&store, &[(0, Some(cuts_seen.len() as u64))]);
        Ok(())
    });
    assert_eq!(cuts_seen, [100, 101, 102]);
    assert_eq!(progress.unwrap(), store.progress());
    let copy = Store::open(&site.disk(), &site.path("copy"), &options()).unwrap();
    assert_eq!(journal(&copy, 0), journal(&store, 0));

    let never_between_cuts = || {
        cut(&store);
        Ok(())
    };
    let outcome = back_up(
        &site.disk(),
        &site.folder(),
        &site.path("other"),
        never_between_cuts,
    );
    assert!(matches!(outcome, Err(Error::Invalid(_))));
}

#[test]
fn a_stale_or_forked_copy_is_refused_and_the_mirror_restores_everything() {
    let site = Site::new(0);
    let store = open_mirrored(&site, "service").unwrap();
    write(&store, &[(1, Some(1))]);
    assert_eq!(copy(&site, "service", "stale"), 1);
    write(&store, &[(1, Some(2))]);
    store.save_checkpoint(cut(&store), |_| Ok(())).unwrap();
    write(&store, &[(1, Some(3))]);
    assert!(matches!(
        open_mirrored(&site, "stale"),
        Err(Error::InUse(_))
    ));
    store.close().unwrap();
    fs::remove_dir_all(site.path("service")).unwrap();

    let is_refused = || {
        matches!(
            open_mirrored(&site, "stale"),
            Err(Error::MirrorAhead { .. })
        )
    };
    assert!(is_refused());
    let fork = Store::open(&site.disk(), &site.path("stale/store"), &options()).unwrap();
    for _ in 0..5 {
        write(&fork, &[(1, Some(9))]);
    }
    drop(fork);
    assert!(is_refused());

    assert_eq!(copy(&site, "mirror", "service"), 3);
    let store = open_mirrored(&site, "service").unwrap();
    assert_eq!(read(&store, 1), Some(3));
    assert_eq!(write(&store, &[]).seq, 4);
}

#[test]
fn a_mirror_that_fell_behind_catches_up_with_the_callers_files_too() {
    let site = Site::new(0);
    write(&open_mirrored(&site, "service").unwrap(), &[(1, Some(1))]);
    let store = site.open();
    write(&store, &[(1, Some(2))]);
    store.save_checkpoint(cut(&store), |_| Ok(())).unwrap();
    drop(store);
    let (root, trace) = (site.path("service"), site.path("service/trace"));
    fs::write(&trace, "one").unwrap();

    let mirror = Mirror::open(&site.disk(), &root, "store", &site.path("mirror")).unwrap();
    assert_eq!(mirror.progress().unwrap().seq, 1);
    let copy_trace = || Ok(site.disk().copy(&trace, &site.path("mirror/trace"))?);
    let disk = mirror.attach::<Error>(copy_trace).unwrap();
    let file = disk.open(&trace).unwrap();
    file.write_at(3, b" two").unwrap();
    assert_eq!(fs::read(site.path("mirror/trace")).unwrap(), b"one");
    file.sync().unwrap();
    assert_eq!(fs::read(site.path("mirror/trace")).unwrap(), b"one two");
    assert_eq!(
        Store::verify(&disk, &site.path("mirror/store"))
            .unwrap()
            .seq,
        2
    );
    assert!(!site.path("mirror/store/journal-0000000001").exists());
}

#[test]
fn damage_never_reaches_the_mirror() {
    let site = Site::new(0);
    write(&open_mirrored(&site, "service").unwrap(), &[(1, Some(1))]);
    let journal = site.disk().open(&site.folder().join("journal-0000000001"));
    journal.unwrap().write_at(90, b"noise").unwrap();
    assert!(matches!(
        open_mirrored(&site, "service"),
        Err(Error::Damaged { .. })
    ));
    assert_eq!(copy(&site, "mirror", "restored"), 1);
}

#[test]
fn a_folder_that_holds_something_else_is_not_taken_for_a_mirror() {
    let (site, other) = (Site::new(0), Site::new(1));
    open_mirrored(&other, "service").unwrap();
    for folder in [
        other.path("mirror"),
        other.path("service"),
        site.path("service/m"),
    ] {
        let outcome = Mirror::open(&site.disk(), &site.path("service"), "store", &folder);
        assert!(matches!(outcome, Err(Error::Invalid(_))));
    }
}
