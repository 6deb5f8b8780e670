//! `sumac backup`, `sumac restore` and the mirror, as an operator uses them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use sumac_kvstore::{Disk, Store};
use sumac_trace::internal::Entry;

use crate::common::{Backend, Service, Suite, failure, json, sumac, wait_for};
use crate::processes::Bank;
use crate::site::{copy, damaged, entries, executed};

#[track_caller]
fn refused(command: &mut Command, cause: &str) {
    let error = failure(command);
    assert!(error.contains(cause), "{error}");
}

fn serve(folder: &Path) -> Command {
    let mut serve = sumac();
    serve
        .arg("serve")
        .arg(folder)
        .args(["--listen", "127.0.0.1:0"]);
    serve
}

fn assert_private(path: &Path) {
    assert_eq!(
        fs::metadata(path).unwrap().permissions().mode() & 0o077,
        0,
        "{path:?}"
    );
    if path.is_dir() {
        (fs::read_dir(path).unwrap()).for_each(|entry| assert_private(&entry.unwrap().path()));
    }
}

/// A ledger, whose requests are never proven unless a test asks for an audit.
fn idle_ledger() -> (Service, [&'static str; 2]) {
    (
        Service::init("ledger", Suite::Mimc, &[]),
        ["--batch-wait", "3600000"],
    )
}

fn after_the_loss_of_its_disk_a_service_goes_on_from_its_mirror_and_not_from_a_backup(
    backend: Backend,
) {
    let mut bank = Bank::new(backend, 3);
    let [mirror, backup] = ["mirror", "backup"].map(|name| bank.service.path(name));
    let dir = bank.service.dir.clone();
    let server = bank.service.serve(&["--mirror", mirror.to_str().unwrap()]);
    bank.settle(&server);
    let load = bank.load(&server, Duration::from_millis(1500));
    bank.await_replies(2);
    let answered = bank.book.last_seq();
    let backed_up = executed(&mut copy("backup", &dir, &backup));
    assert!(backed_up >= answered);
    while bank.book.last_seq() <= backed_up {
        bank.await_replies(1);
    }
    let elsewhere = bank.service.path("elsewhere");
    refused(
        &mut copy("restore", &mirror, &elsewhere),
        "in use by another process",
    );
    server.kill();
    bank.join(load);
    fs::remove_dir_all(&dir).unwrap();
    [&backup, &mirror]
        .into_iter()
        .for_each(|path| assert_private(path));

    refused(&mut serve(&backup), "is a backup");
    refused(&mut serve(&mirror), "is a mirror");
    refused(&mut copy("restore", &backup, &dir), "is ahead");
    assert!(!dir.exists() && !elsewhere.exists());
    assert!(executed(&mut copy("restore", &mirror, &dir)) >= bank.book.last_seq());
    let server = bank.service.serve(&[]);
    bank.settle(&server);
    assert!(fs::read(mirror.join("trace")).unwrap() == fs::read(dir.join("trace")).unwrap());
}
under_each_backend!(
    after_the_loss_of_its_disk_a_service_goes_on_from_its_mirror_and_not_from_a_backup
);

#[test]
fn a_backup_of_epochs_that_close_one_after_the_other_has_each_close_that_its_journal_implies() {
    let mut bank = Bank::new(Backend::Spartan, 5);
    let (dir, backup) = (bank.service.dir.clone(), bank.service.path("backup"));
    let server = bank.service.serve(&["--audit-interval", "1"]);
    bank.repeat(&server);
    let load = bank.load(&server, Duration::from_millis(500));
    wait_for("a backup after a checkpoint", || {
        _ = fs::remove_dir_all(&backup);
        let answered = bank.book.last_seq();
        assert!(executed(&mut copy("backup", &dir, &backup)) >= answered);
        let [copied, original] = [&backup, &dir].map(|root| fs::read(root.join("trace")).unwrap());
        assert!(original.starts_with(&copied) || copied.starts_with(&original));
        let closes = entries(&backup.join("trace")).into_iter();
        let closes = closes.filter(|at| matches!(at.0, Entry::Close(_))).count();
        let (disk, store) = (Disk::real(), backup.join("store"));
        assert!(Store::inspect(&disk, &store).unwrap().cuts <= closes as u64 + 1);
        (Store::inspect_checkpoint(&disk, &store).unwrap().cuts > 0).then_some(())
    });
    server.kill();
    bank.join(load);
    assert!(damaged(&backup).is_empty());

    fs::remove_dir_all(&dir).unwrap();
    let restored = executed(copy("restore", &backup, &dir).arg("--risk-reusing-seq"));
    let _server = bank.service.serve(&[]);
    assert_eq!(bank.service.audit(), restored);
    assert_eq!(bank.service.verify().audited, restored);
}

#[test]
fn a_backup_is_restored_only_on_evidence_that_it_is_the_latest() {
    let (service, idle) = idle_ledger();
    let [old, new, witness] = ["old", "new", "witness"].map(|name| service.path(name));
    let (dir, server) = (&service.dir, service.serve(&idle));
    server.call("ann", &["create", "asset=USD"]);
    assert_eq!(executed(&mut copy("backup", dir, &old)), 1);
    refused(&mut copy("backup", dir, &old), "is not empty");
    server.call("ann", &["issue", "asset=USD", "to=bob", "amount=5"]);
    assert_eq!(service.audit(), 2);
    assert_eq!(executed(&mut copy("backup", dir, &new)), 2);
    server.stop();
    fs::copy(service.trace(), &witness).unwrap();
    refused(
        copy("restore", &new, dir).arg("--risk-reusing-seq"),
        "is not empty",
    );
    fs::remove_dir_all(dir).unwrap();

    let restore = |backup, trace: &Path| {
        let mut restore = copy("restore", backup, dir);
        restore.arg("--not-behind").arg(trace);
        restore
    };
    refused(&mut copy("restore", &new, dir), "nothing shows");
    refused(&mut restore(&old, &witness), "is stale");
    refused(
        &mut restore(&new, &service.wallet),
        "no trace of this service",
    );

    assert_eq!(
        executed(copy("restore", &old, dir).arg("--risk-reusing-seq")),
        1
    );
    refused(serve(dir).arg("--not-behind").arg(&witness), "is stale");
    fs::remove_dir_all(dir).unwrap();

    assert_eq!(executed(&mut restore(&new, &witness)), 2);
    let server = service.serve(&["--not-behind", witness.to_str().unwrap()]);
    assert_eq!(server.call("bob", &["balance", "asset=USD"])["result"], "5");
    assert_eq!(service.audit(), 3);
    assert_eq!(service.verify().audited, 3);
}

#[test]
fn a_folder_remembers_its_mirror_so_that_no_old_copy_of_it_serves() {
    let (service, idle) = idle_ledger();
    let [mirror, away, old] = ["mirror", "away", "old"].map(|name| service.path(name));
    service
        .serve(&["--mirror", mirror.to_str().unwrap()])
        .stop();
    let copied = Command::new("cp")
        .arg("-a")
        .arg(&service.dir)
        .arg(&old)
        .status();
    assert!(copied.unwrap().success());
    let server = service.serve(&idle);
    server.call("ann", &["create", "asset=USD"]);
    server.stop();
    refused(&mut serve(&old), "is ahead");
    refused(serve(&old).arg("--no-mirror"), "is ahead");

    fs::rename(&mirror, &away).unwrap();
    fs::create_dir(&mirror).unwrap();
    refused(serve(&old).arg("--mirror").arg(&mirror), "is missing");
    refused(&mut serve(&service.dir), "is missing");
    fs::rename(&away, &mirror).unwrap();

    service.serve(&["--no-mirror", idle[0], idle[1]]).stop();
    refused(&mut copy("restore", &mirror, &away), "nothing shows");
    refused(&mut serve(&old), "was given up");
}

#[test]
fn a_damaged_journal_is_named_by_serve_and_by_backup_and_the_mirror_mends_it() {
    let (service, idle) = idle_ledger();
    let [mirror, backup] = ["mirror", "backup"].map(|name| service.path(name));
    let server = service.serve(&["--mirror", mirror.to_str().unwrap(), idle[0], idle[1]]);
    server.call("ann", &["create", "asset=USD"]);
    server.kill();
    let journal = service.dir.join("store/journal-0000000001");
    let mut bytes = fs::read(&journal).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&journal, bytes).unwrap();

    let named = format!("{journal:?} is damaged");
    refused(&mut serve(&service.dir), &named);
    refused(&mut copy("backup", &service.dir, &backup), &named);
    assert!(!backup.exists());

    fs::remove_dir_all(&service.dir).unwrap();
    assert_eq!(executed(&mut copy("restore", &mirror, &service.dir)), 1);
    let server = service.serve(&idle);
    server.rejection("bob", &["create", "asset=USD"]);
}

fn the_mirror_follows_a_change_of_the_operators_key_and_drops_a_governors_key_that_was_moved(
    backend: Backend,
) {
    let service = Service::init_with("ledger", Suite::Mimc, backend, &[]);
    let [mirror, safe] = ["mirror", "safe"].map(|name| service.path(name));
    let server = service.serve(&["--mirror", mirror.to_str().unwrap()]);
    server.call("ann", &["create", "asset=USD"]);
    assert!(mirror.join("governor.key").exists());
    fs::rename(service.dir.join("governor.key"), &safe).unwrap();
    let mut govern = service.command(&["govern", "operator-key"]);
    let replaced = json(govern.arg("--governor").arg(&safe), 0);
    server.rejection("bob", &["create", "asset=USD"]);
    server.kill();
    assert!(!mirror.join("governor.key").exists());

    fs::remove_dir_all(&service.dir).unwrap();
    assert_eq!(executed(&mut copy("restore", &mirror, &service.dir)), 2);
    let _server = service.serve(&[]);
    assert_eq!(service.status()["operator"], replaced["operator"]);
    assert_eq!(service.audit(), 2);
    assert_eq!(service.verify().audited, 2);
}
under_each_backend!(
    the_mirror_follows_a_change_of_the_operators_key_and_drops_a_governors_key_that_was_moved
);
