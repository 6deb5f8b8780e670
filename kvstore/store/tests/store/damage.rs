//! Files that changed or vanished, and who may open them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_kvstore::{Disk, Error, Store};

use crate::support::*;

const LAST_JOURNAL: &str = "journal-0000000003";
const TRUTH: [&str; 4] = [
    "checkpoint",
    "snapshot-0000000001",
    "journal-0000000002",
    LAST_JOURNAL,
];

/// A stopped store with a checkpoint, an unclosed epoch and an open one, through seq 3.
fn used_site() -> Site {
    let site = Site::new(0);
    let store = site.open();
    write(&store, &[(1, Some(1))]);
    let data = |out: &mut dyn std::io::Write| out.write_all(b"blinding");
    store.save_checkpoint(cut(&store), data).unwrap();
    write(&store, &[(2, Some(2))]);
    cut(&store);
    write(&store, &[(3, Some(3))]);
    drop(store);
    site
}

fn assert_whole(site: &Site) {
    let store = site.open();
    assert_eq!(store.progress().seq, 3);
    assert!((1..=3).all(|at| read(&store, at) == Some(at)));
}

fn assert_named(site: &Site, name: &str) {
    match site.try_open().err().expect("damage was passed over") {
        Error::Damaged { path, .. } | Error::UnknownVersion { path, .. } => {
            assert_eq!(path, site.folder().join(name));
        }
        other => panic!("{other}"),
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path());
    let all = paths.flat_map(|path| match path.is_dir() {
        true => files_under(&path),
        false => vec![path],
    });
    all.collect()
}

#[test]
fn any_change_to_acknowledged_data_is_named_and_nothing_is_repaired_over_it() {
    let site = used_site();
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for name in TRUTH {
        let path = site.folder().join(name);
        let good = fs::read(&path).unwrap();
        let sample = (0..20).map(|_| rng.gen_range(0..good.len()));
        for at in (0..good.len().min(300)).chain(sample.collect::<Vec<_>>()) {
            let mut changed = good.clone();
            changed[at] ^= rng.gen_range(1..=255);
            for bad in [&changed[..], &good[..at]] {
                fs::write(&path, bad).unwrap();
                assert_named(&site, name);
                assert_eq!(fs::read(&path).unwrap(), bad);
            }
        }
        fs::remove_file(&path).unwrap();
        assert_named(&site, name);
        fs::write(&path, good).unwrap();
    }
    assert_whole(&site);
}

#[test]
fn a_file_of_another_store_is_named() {
    let (site, other) = (used_site(), used_site());
    for name in ["snapshot-0000000001", LAST_JOURNAL, "head"] {
        let good = fs::read(site.folder().join(name)).unwrap();
        fs::copy(other.folder().join(name), site.folder().join(name)).unwrap();
        assert_named(&site, name);
        fs::write(site.folder().join(name), good).unwrap();
    }
}

#[test]
fn an_unknown_version_is_told_from_damage() {
    let site = used_site();
    let file = site.disk().open(&site.folder().join(LAST_JOURNAL)).unwrap();
    file.write_at(8, &[2]).unwrap();
    let error = site.try_open().err().unwrap();
    assert!(matches!(error, Error::UnknownVersion { version: 2, .. }));
}

#[test]
fn a_torn_tail_beyond_the_head_is_dropped() {
    let site = used_site();
    let path = site.folder().join(LAST_JOURNAL);
    let good = fs::read(&path).unwrap();
    fs::write(&path, [&good[..], &good[76..90]].concat()).unwrap();
    assert_whole(&site);
    assert_eq!(fs::read(&path).unwrap(), good);
}

#[test]
fn one_slot_of_the_head_may_be_lost_but_not_both() {
    for slots in [&[0][..], &[4096], &[0, 4096]] {
        let site = used_site();
        let head = site.disk().open(&site.folder().join("head")).unwrap();
        for slot in slots {
            head.write_at(slot + 30, b"noise").unwrap();
        }
        match slots.len() {
            1 => assert_whole(&site),
            _ => assert_named(&site, "head"),
        }
    }
}

#[test]
fn sled_is_kept_after_a_clean_stop_and_rebuilt_when_damaged_missing_or_stale() {
    let site = used_site();
    let (sled, marker) = (site.folder().join("sled"), site.folder().join("seal"));
    let is_rebuilt = || {
        let before = site.disk().list(&sled).ok();
        assert_whole(&site);
        before != site.disk().list(&sled).ok()
    };
    // Within one process sled may hold its own lock for a moment longer, which forces a rebuild.
    eventually("sled is kept", || !is_rebuilt());

    let db = files_under(&sled).into_iter().find(|p| p.ends_with("db"));
    let db = site.disk().open(&db.unwrap()).unwrap();
    db.write_at(40, b"noise").unwrap();
    assert!(is_rebuilt());

    fs::remove_dir_all(&sled).unwrap();
    assert!(is_rebuilt());

    let old = files_under(&sled).into_iter().chain([marker]);
    let old: Vec<_> = old.map(|path| (fs::read(&path).unwrap(), path)).collect();
    write(&site.open(), &[(4, Some(4))]);
    fs::remove_dir_all(&sled).unwrap();
    for (bytes, path) in old {
        fs::create_dir_all(path.with_file_name("blobs")).unwrap();
        fs::write(path, bytes).unwrap();
    }
    assert_eq!(read(&site.open(), 4), Some(4));
}

#[test]
fn on_the_real_disk_files_are_private_and_a_second_opener_is_refused() {
    let scratch = tempfile::tempdir().unwrap();
    let (disk, folder) = (Disk::real(), scratch.path().join("store"));
    let open = || Store::open(&disk, &folder, &options());
    Store::create(&disk, &folder).unwrap();
    let store = open().unwrap();
    write(&store, &[(1, Some(1))]);
    store.snapshot(cut(&store)).unwrap();
    assert!(matches!(open(), Err(Error::InUse(_))));
    assert_eq!(Store::inspect(&disk, &folder).unwrap(), store.progress());
    store.close().unwrap();

    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&folder), 0o700);
    for file in files_under(&folder) {
        assert_eq!(mode(&file), 0o600, "{file:?}");
    }
    assert_eq!(read(&open().unwrap(), 1), Some(1));
}

/// sled drops a damaged end of its log in silence, and the marker of the stop vouches for the rest.
#[test]
fn sled_that_was_damaged_before_a_clean_stop_is_not_believed() {
    let site = used_site();
    let store = site.open();
    let db = files_under(&site.folder().join("sled"))
        .into_iter()
        .find(|p| p.ends_with("db"));
    let (db, old) = (db.clone().unwrap(), fs::read(db.unwrap()).unwrap());
    write(&store, &[(1, Some(7)), (2, None)]);
    fs::remove_file(&db).unwrap();
    fs::write(&db, old).unwrap();
    drop(store);
    let store = site.open();
    assert_eq!(
        (read(&store, 1), read(&store, 2), store.records()),
        (Some(7), None, 2)
    );
}

#[test]
fn nothing_is_acknowledged_into_a_file_that_was_removed_replaced_or_cut_short() {
    let harms: [fn(&Path); 3] = [
        |path| fs::remove_file(path).unwrap(),
        |path| {
            fs::copy(path, path.with_extension("copy")).unwrap();
            fs::rename(path.with_extension("copy"), path).unwrap();
        },
        |path| fs::write(path, "").unwrap(),
    ];
    for (harm, name) in harms
        .into_iter()
        .flat_map(|harm| [(harm, "head"), (harm, LAST_JOURNAL)])
    {
        let site = used_site();
        let (store, path) = (site.open(), site.folder().join(name));
        harm(&path);
        if let Ok((position, _)) = commit(store.begin(), &[(4, Some(4))]) {
            assert!(store.durable(position).wait().is_err(), "{name}");
        }
        assert!(matches!(store.health(), Err(Error::Damaged { path: named, .. }) if named == path));
    }
}

#[test]
fn removing_the_lock_lets_no_second_opener_in() {
    let site = used_site();
    let _store = site.open();
    fs::remove_file(site.folder().join("lock")).unwrap();
    assert!(matches!(site.try_open(), Err(Error::InUse(_))));
}

#[test]
fn the_journal_is_not_pruned_for_a_damaged_snapshot() {
    let site = used_site();
    let store = site.open();
    store.snapshot(2).unwrap();
    let snapshot = site.disk().open(&site.folder().join("snapshot-0000000002"));
    snapshot.unwrap().write_at(200, b"noise").unwrap();
    assert!(store.save_checkpoint(2, |_| Ok(())).is_err());
    drop(store);
    assert_whole(&site);
}
