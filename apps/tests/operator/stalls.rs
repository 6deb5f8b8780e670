//! What could keep a service from its work, and what its operator is told of it.

use std::fs;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use crate::common::{Service, Suite, failure, json, keys, sumac, wait_for};
use crate::local::Variant;
use crate::under;

fn state(command: &mut std::process::Command) -> String {
    let text = String::from_utf8(command.output().unwrap().stdout).unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix("state"));
    line.unwrap().trim().to_owned()
}

#[test]
fn a_frozen_server_is_not_called_stopped() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let server = service.serve(&[]);
    server.signal(Signal::STOP);
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(service.status()["state"], "unresponsive"));
        let told = state(&mut service.command(&["status"]));
        assert!(told.starts_with("not answering"), "{told}");
    });
    server.signal(Signal::CONT);
    assert_eq!(service.status()["state"], "running");
    server.stop();
    assert_eq!(service.status()["state"], "stopped");
}

under!(poseidon, spartan: a_service_that_restarts_more_often_than_it_audits_is_audited);

fn a_service_that_restarts_more_often_than_it_audits_is_audited(variant: Variant) {
    let service = variant.init("kv");
    let flags = ["--audit-interval", "600"];
    let server = service.serve(&flags);
    server.call("ann", &["put", "key=1", "value=7"]);
    server.stop();
    assert_eq!(service.status()["audited"], 0);

    // As if ten minutes of such lives had passed.
    let checkpoint = fs::File::open(service.dir.join("store/checkpoint")).unwrap();
    let saved = checkpoint.metadata().unwrap().modified().unwrap();
    checkpoint
        .set_modified(saved - Duration::from_secs(599))
        .unwrap();
    let _server = service.serve(&flags);
    wait_for("the timer's audit", || {
        (service.status()["audited"] == 1).then_some(())
    });
}

under!(mimc, spartan: past_the_limit_on_records_only_requests_that_add_one_are_refused);

fn past_the_limit_on_records_only_requests_that_add_one_are_refused(variant: Variant) {
    let service = variant.init("ledger");
    let flags = ["--max-records", "3", "--batch-wait", "3600000"];
    let server = service.serve(&flags);
    server.call("ann", &["create", "asset=USD"]);
    server.call("ann", &["issue", "asset=USD", "to=bob", "amount=5"]);
    server.kill();

    let server = service.serve(&flags);
    let error = failure(
        server
            .client()
            .args(["call", "create", "asset=EUR", "--as", "eve"]),
    );
    assert!(error.contains("--max-records"), "{error}");
    // Bob's record goes, and Cy's takes its place.
    server.call("bob", &["transfer", "asset=USD", "to=cy", "amount=5"]);
    let status = service.status();
    assert_eq!(
        (&status["executed"], &status["running"]["records"]),
        (&3.into(), &3.into())
    );
}

#[test]
fn a_backup_or_a_mirror_is_not_taken_for_a_stopped_service() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let [mirror, backup] = ["mirror", "backup"].map(|name| service.path(name));
    service
        .serve(&["--mirror", mirror.to_str().unwrap()])
        .stop();
    json(service.command(&["backup"]).arg(&backup), 0);
    for (folder, role) in [(mirror, "a mirror"), (backup, "a backup")] {
        assert!(state(sumac().arg("status").arg(&folder)).starts_with(role));
        assert!(failure(sumac().arg("audit").arg(&folder)).contains(role));
    }
}

#[test]
fn a_failed_init_leaves_nothing_and_a_killed_upgrade_nothing_past_the_next_start() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let (broken, new) = (service.path("broken"), service.path("new"));
    crate::common::copy_private(&keys("kv", Suite::Poseidon), &broken);
    fs::write(crate::common::files_under(&broken).remove(0), "no key").unwrap();
    let error = failure(sumac().arg("init").arg(&new).arg("--keys").arg(&broken));
    assert!(error.contains("is damaged") && !new.exists(), "{error}");

    let draft = service.dir.join("keys/.partial-keys-abc123");
    fs::rename(&broken, &draft).unwrap();
    service.serve(&[]).stop();
    assert!(!draft.exists());

    fs::write(service.dir.join("is-incomplete"), "").unwrap();
    assert!(failure(&mut service.command(&["status"])).contains("was not finished"));
}
