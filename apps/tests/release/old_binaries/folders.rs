//! A service's folder that passes from one release to the other.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use super::stop;
use crate::common::wait_for;
use crate::scratch::Process;
use crate::site::{FIRST_KEYS, FIRST_SERVICE, Site, column, fields};

const ROWS: u64 = 40;

/// Kills their server and their `submit` in the middle of `rows.csv`, after a handover and an upgrade.
/// `$RELEASE` is the new release.
fn interrupted() -> Site {
    let mut site = Site::with(&[]);
    site.copy(FIRST_KEYS, "keys");
    site.init("sumac-0.1.0 init service --keys keys");
    let made = site.run("sumac-0.1.0 setup kv next --hash poseidon --max-log-size 13");
    site.set("RELEASE", made["release"].as_str().unwrap());
    let slowly = "--caller-rate 1 --caller-burst 4";
    let server = site.serve(&format!(
        "sumac-0.1.0 serve service --mirror mirror {slowly}"
    ));
    site.run("sumac-0.1.0 call put key=0 value=7 --as bob --receipt receipt");
    site.run("sumac-0.1.0 govern operator-key service");
    site.run("sumac-0.1.0 govern upgrade service --keys next");

    let rows: String = (0..ROWS).map(|_| "ann,get,0\n").collect();
    fs::write(site.path("rows.csv"), format!("caller,method,key\n{rows}")).unwrap();
    let mut submit = site.command("sumac-0.1.0 submit rows.csv");
    submit.stdout(Stdio::null()).stderr(Stdio::null());
    let submit = Process(submit.spawn().unwrap());
    let executed = || site.run("sumac-0.1.0 status service")["executed"].as_u64();
    wait_for("some rows", || executed().filter(|seq| *seq > 2));
    site.run("sumac-0.1.0 backup service backup");
    drop((server, submit));
    assert!(executed().unwrap() <= ROWS);
    site
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn what_they_leave_when_killed_goes_on_here_and_each_row_runs_once() {
    let mut site = interrupted();
    for copy in ["mirror", "backup"] {
        let restored = format!("{copy}.restored");
        site.run(&format!(
            "sumac restore {copy} {restored} --risk-reusing-seq"
        ));
        site.require_whole(&restored);
        let state = site.lines(&format!("sumac state {restored}"));
        assert_eq!(column(&state, "value"), json!(["7"]));
    }
    let _server = site.serve("sumac serve service --history");
    let rows = site.lines("sumac submit rows.csv");
    assert_eq!(column(&rows, "seq"), json!(Vec::from_iter(2..ROWS + 2)));
    assert_eq!(site.run("sumac audit service")["audited"], ROWS + 1);
    for verifier in ["sumac-verify", "sumac-verify-0.1.0"] {
        let verify = format!("{verifier} trace mirror/trace --accept-upgrade $RELEASE");
        assert_eq!(site.run(&verify)["audited"], ROWS + 1);
    }
    site.run("sumac-verify receipt receipt service/trace --accept-upgrade $RELEASE");
}

/// Today's binary is killed, they serve and audit with `flags`, and are stopped.
fn after_going_back(today: &str, flags: &str) -> Site {
    let mut site = Site::with(&["0.1.1/groth16"]);
    site.set("SUMAC_SERVICE", FIRST_SERVICE);
    site.add_first_keys("service");
    let server = site.serve(&format!("sumac serve service --mirror mirror {today}"));
    site.run("sumac call put key=7 value=777 --as ann --receipt receipt");
    drop(server);
    let server = site.serve(&format!("sumac-0.1.0 serve service {flags}"));
    assert_eq!(site.run("sumac call get key=7 --as ann")["result"], "777");
    site.run("sumac-0.1.0 call put key=8 value=888 --as ann");
    site.run("sumac-0.1.0 audit service");
    stop(server);
    site
}

/// Today's binary finds all that was answered, and proves inclusion in the epoch that they closed.
fn require_goes_on(site: &mut Site, flags: &str) -> Process {
    let server = site.serve(&format!("sumac serve service {flags}"));
    let reply = site.run("sumac call get key=8 --as ann --disclosure shown");
    assert_eq!(fields(&reply, ["seq", "result"]), json!([10, "888"]));
    site.run("sumac audit service");
    site.run("sumac-verify receipt receipt service/trace");
    let auditor = site.run("sumac-verify keygen auditor.key");
    site.set("AUDITOR", auditor["key"].as_str().unwrap());
    site.run("sumac-verify attest service/trace --key auditor.key --out attestation");
    site.run(
        "sumac-verify disclosure shown --server $SUMAC_SERVER --attestation attestation \
         --auditor $AUDITOR",
    );
    server
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn a_service_without_history_goes_back_to_them_and_forth_again() {
    let mut site = after_going_back("--erase-history", "");
    let _server = require_goes_on(&mut site, "");
    site.require_whole("service");
    site.require_whole("mirror");
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn the_gap_that_they_leave_in_history_is_named_and_never_passed_over() {
    let mut site = after_going_back("", "");
    let serve = "sumac serve service --listen 127.0.0.1:0";
    site.says(serve, 2, "give up the history of requests 4 to 9");
    for side in ["service", "mirror"] {
        fs::remove_file(site.path(side).join("history/0000000000004")).unwrap();
    }
    let _server = require_goes_on(&mut site, "");
    site.says("sumac history --as ann", 2, "4 to 9");
    assert_eq!(
        site.run("sumac history --as ann --after 9")["result"],
        "888"
    );
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn a_mirror_that_they_give_up_never_passes_for_the_latest() {
    let mut site = after_going_back("--erase-history", "--no-mirror");
    site.says("sumac restore mirror stale", 2, "--risk-reusing-seq");
    site.says("sumac serve service --listen 127.0.0.1:0", 2, "--no-mirror");
    require_goes_on(&mut site, "--no-mirror");
}
