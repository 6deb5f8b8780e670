//! The registry as a product of its own.

use std::fs;

use serde_json::{Value, json};

use super::Site;
use crate::common::{failure, json, sumac, verifier};

#[test]
fn entries_are_made_changed_and_proven_across_a_kill() {
    let mut site = Site::new(&[]);
    let server = site.serve();
    let entry = site.put(&["releases", "0xC0FFEE"]);
    assert_eq!(site.put(&[" releases ", "two"]), entry);
    let both = json(&mut site.putting(&["a", "01", "b", "02", "--as", "bob"]), 0);
    assert_eq!(both["commit"], 3);
    drop(server);
    let _server = site.serve();

    let got = site.read(&["get", &entry, "--history"], 0);
    assert_eq!(got["history"], json!(["c0ffee", hex::encode("two")]));
    assert_eq!((&got["commit"], &got["changed"]), (&json!(3), &json!(2)));
    assert!(got["warnings"][0].as_str().unwrap().contains("no witness"));
    let second = site.read(&["get", both["entries"][1].as_str().unwrap()], 0);
    assert_eq!(
        (&second["value"], &second["writers"]["threshold"]),
        (&json!("02"), &json!(2))
    );
    assert_eq!(
        site.read(&["get", &"ab".repeat(32)], 0)["value"],
        Value::Null
    );
    let audit = site.read(&["audit"], 0);
    assert_eq!(
        (&audit["entries"], &audit["updates"]),
        (&json!(3), &json!(3))
    );
    assert_eq!(
        json(&mut site.sumac(&["status", "registry"]), 0)["commit"],
        3
    );
    assert_eq!(
        json(&mut site.sumac(&["check", "registry"]), 0)["damaged"],
        json!([])
    );

    for (words, cause) in [
        (&["a", &"a".repeat(63)][..], "looks like a hash"),
        (&["a", &"ab".repeat(257)], "at most 256 bytes"),
        (&["a", "01", "b"], "lacks its value"),
        (&["a", "01", "a", "02"], "each once"),
        (&["a", "01", "--floor", "9"], "floor has not passed"),
    ] {
        let error = failure(&mut site.putting(words));
        assert!(error.contains(cause), "{error}");
    }
    fs::write(site.path("registry/signing.key"), "lost").unwrap();
    let damaged = json(&mut site.sumac(&["check", "registry"]), 1);
    assert_eq!(damaged["damaged"], json!(["registry/signing.key"]));
}

#[test]
fn a_reader_with_a_cache_convicts_a_registry_that_was_restored_and_went_on() {
    let mut site = Site::new(&[]);
    let server = site.serve();
    let entry = site.put(&["root", "01"]);
    site.copy("fork");
    assert!(failure(&mut site.sumac(&["restore", "fork.backup", "other"])).contains("promise"));
    site.put(&["root", "02"]);
    let get = ["get", &entry, "--cache", "cache", "--evidence", "evidence"];
    assert_eq!(site.read(&get, 0)["value"], "02");
    drop(server);

    let _server = site.serve_from("fork", &[]);
    assert_eq!(site.read(&get, 1)["rule"], "R2");
    for value in ["66", "67"] {
        site.put(&["root", value]);
    }
    assert_eq!(site.read(&get, 1)["evidence"], true);
    let check = |policy, code| {
        let mut command = verifier();
        command
            .args(["registry", "evidence"])
            .arg(site.path("evidence"));
        json(command.arg("--policy").arg(policy), code)
    };
    assert_eq!(
        check(site.path("registry/policy"), 0)["status"],
        "convicted"
    );
    let other = Site::new(&[]);
    assert_eq!(check(other.path("registry/policy"), 1)["status"], "invalid");
}

#[test]
fn a_replaying_witness_lets_a_reader_leap_and_stale_cosignatures_exit_3() {
    let mut site = Site::new(&[]);
    let server = site.serve();
    let entry = site.put(&["root", "01"]);
    let mut witness = site.sumac(&["registry", "witness", "witness", "--listen", "127.0.0.1:0"]);
    let (witness, started) = site.start(witness.args(site.flags()));
    site.demand(
        started["key"].as_str().unwrap(),
        started["url"].as_str().unwrap(),
    );
    assert_eq!(site.read(&["get", &entry], 1)["rule"], "R1");
    drop(server);

    let _server = site.serve();
    site.put(&["root", "02"]);
    let got = site.read(&["get", &entry, "--replayed", "--history"], 0);
    assert_eq!(
        (&got["history"], &got["warnings"]),
        (&json!(["01", "02"]), &json!([]))
    );
    drop(witness);
    let stuck = failure(&mut site.putting(&["root", "03", "--wait", "2"]));
    assert!(stuck.contains("promised for commit 3"), "{stuck}");
    assert_eq!(
        site.read(&["get", &entry, "--max-age", "1"], 3)["rule"],
        "R2"
    );
}

#[test]
fn the_demo_catches_a_fork() {
    let told = json(sumac().args(["registry", "demo"]), 0);
    let exits = ["unpublished", "published", "stale", "fork"].map(|it| told[it]["exit"].clone());
    assert_eq!(exits, [0, 0, 3, 1]);
    assert_eq!(told["unpublished"]["audited"], 0);
    assert!(told["published"]["audited"].as_u64().unwrap() > 0);
}
