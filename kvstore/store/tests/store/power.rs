//! The simulated disk really loses what a real one may, or the fault tests would prove nothing.

use std::collections::BTreeSet;
use std::path::Path;

use sumac_kvstore::{Disk, Fault, FaultKind, Operation, Simulation};

/// What the file `a` may hold after `act` and a power cut. Before, it durably holds "old".
fn outcomes(act: impl Fn(&Simulation, &Disk, &Path)) -> BTreeSet<Option<Vec<u8>>> {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("a");
    let outcome = |seed| {
        let simulation = Simulation::new(seed);
        let disk = simulation.disk();
        disk.write_atomic(&path, b"old").unwrap();
        act(&simulation, &disk, &path);
        simulation.cut_power().unwrap();
        assert!(disk.read(&path).is_err(), "the old process is dead");
        simulation.disk().read(&path).ok()
    };
    (0..60).map(outcome).collect()
}

fn set(contents: &[Option<&str>]) -> BTreeSet<Option<Vec<u8>>> {
    contents.iter().map(|text| text.map(Vec::from)).collect()
}

#[test]
fn unsynced_bytes_are_lost_kept_or_torn() {
    let found = outcomes(|_, disk, path| disk.open(path).unwrap().write_at(3, b"new").unwrap());
    assert!(found.is_superset(&set(&[Some("old"), Some("oldnew"), Some("oldn")])));
    assert!(found.contains(&Some(b"old\0\0\0".to_vec())));
    assert!(
        found
            .iter()
            .all(|b| b.as_ref().unwrap().starts_with(b"old"))
    );
}

#[test]
fn an_atomic_write_survives() {
    let found = outcomes(|_, disk, path| disk.write_atomic(path, b"new").unwrap());
    assert_eq!(found, set(&[Some("new")]));
}

#[test]
fn names_are_in_doubt_until_their_folder_is_synced() {
    let removed = outcomes(|_, disk, path| disk.remove(path).unwrap());
    assert_eq!(removed, set(&[None, Some("old")]));
    let created = outcomes(|_, disk, path| {
        let file = disk.create(path).unwrap();
        file.write_at(0, b"new").unwrap();
        file.sync().unwrap();
    });
    assert_eq!(created, set(&[Some("new"), Some("old")]));
}

#[test]
fn a_second_sync_does_not_make_up_for_a_failed_one() {
    let after_failed_sync = |rewrite: bool| {
        outcomes(|simulation, disk, path| {
            simulation.inject(Fault {
                kind: FaultKind::Error,
                operation: Some(Operation::Sync),
                file: "a",
                after: 0,
            });
            let file = disk.open(path).unwrap();
            file.write_at(0, b"new").unwrap();
            file.sync().unwrap_err();
            file.rewrite_and_sync(if rewrite { 0 } else { 3 }).unwrap();
        })
    };
    assert_eq!(after_failed_sync(false), set(&[Some("old")]));
    assert_eq!(after_failed_sync(true), set(&[Some("new")]));
}
