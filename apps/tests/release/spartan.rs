//! A Spartan service whose genesis names a registry, with its copies and its auditor's files.
//!
//! For `0.1.1/spartan`, a `kv` service with history and a mirror ran `put key=1 value=111`, and published
//! that epoch in the pinned registry, which it then lost. It ran a second `put`, and got a new key through
//! `proposal`. It was attested and backed up, ran a third `put`, and was killed. The evidence is against a
//! copy that ran another second request.

use std::fs;

use serde_json::{Value, json};

use crate::common::wait_for;
use crate::registry::{self, AT};
use crate::site::{ANN, Site, column, fields};

pub(crate) const SERVICE: &str = "75f60d049b5b8956457796d88b6ae58793281742658dbea71a276a16c65b04ae";
const NEW_OPERATOR: &str = "d73fae59ce2a57a5d2bdedba5cca84e501d6271578b1d2db296359ff70bdeff6";
const AUDITOR: &str = "00cab0b9dda2ee6f68a468e4b10098cb2376e6bc1be280fc785214bed84bbb0e";

fn site() -> Site {
    let mut site = Site::with(&["0.1.1/spartan"]);
    site.set("SUMAC_SERVICE", SERVICE);
    site
}

/// The governor's key is not in the folder, so only the stored appointment lets the new key publish.
#[test]
fn its_service_goes_on_and_publishes_under_its_stored_appointment() {
    let mut site = site();
    site.require_whole("service");
    let _registry = registry::serve(&mut site);
    let _server = site.serve(&format!("sumac serve service --mirror mirror {AT}"));
    assert_eq!(site.run("sumac call get key=3 --as ann")["result"], "333");
    let history = site.lines("sumac history --as ann");
    assert_eq!(column(&history, "seq"), json!([1, 3, 4]));
    site.run("sumac audit service --published");

    let verify = format!("sumac-verify trace $SUMAC_SERVER --checkpoint checkpoint {AT}");
    assert_eq!(
        fields(&site.run(&verify), ["audited", "backend", "operator"]),
        json!([4, "spartan", NEW_OPERATOR])
    );
    let attest = format!("sumac-verify attest service/trace --key auditor.key --out new {AT}");
    assert_eq!(site.run(&attest)["auditor"], AUDITOR);
}

#[test]
fn its_mirror_gives_a_service_that_knows_its_registry_and_proves_its_disclosure() {
    let mut site = site();
    site.require_whole("mirror");
    assert_eq!(site.run("sumac restore mirror restored")["executed"], 3);
    let _server = site.serve("sumac serve restored");
    let shown = site.run(&format!(
        "sumac-verify disclosure disclosure --server $SUMAC_SERVER --attestation attestation \
         --auditor {AUDITOR}"
    ));
    assert_eq!(
        fields(&shown, ["status", "caller", "args"]),
        json!(["audited", ANN, { "key": "1", "value": "111" }])
    );
    let failure = wait_for("a call to the registry", || {
        let status = site.run("sumac status restored");
        (status["running"]["publication"]["error"].as_str()).map(String::from)
    });
    assert!(failure.contains("http://127.0.0.1:0"), "{failure}");
}

#[test]
fn its_backup_is_known_to_be_behind_its_mirror_and_has_the_state_of_its_time() {
    let site = site();
    site.require_whole("backup");
    site.says("sumac restore backup restored --mirror mirror", 2, "ahead");
    site.run("sumac restore backup restored --risk-reusing-seq");
    let state = site.lines("sumac state restored");
    assert_eq!(column(&state, "value"), json!(["111", "222"]));
    let log = site.lines("sumac log restored");
    assert_eq!(column(&log, "seq"), json!([1, 2]));
}

#[test]
fn its_keys_make_a_new_service() {
    let mut site = site();
    site.init("sumac init other --keys service/keys/df6763c882a2580f");
    assert_eq!(site.run("sumac status other")["backend"], "spartan");
}

#[test]
fn its_checkpoint_refuses_a_shorter_trace_and_its_evidence_convicts() {
    let site = site();
    let trace = site.read("service/trace");
    fs::write(site.path("shorter"), &trace[..trace.len() / 2]).unwrap();
    site.json("sumac-verify trace shorter", 3);
    site.json("sumac-verify trace shorter --checkpoint checkpoint", 1);
    let fork = "two different closes of epoch 2";
    site.says("sumac-verify evidence fork.evidence", 0, fork);
}

#[test]
fn its_proposal_gets_the_same_signature_once_its_deadline_is_moved() {
    let site = site();
    let mut proposal: Value = serde_json::from_slice(&site.read("proposal")).unwrap();
    proposal["deadline"] = (1u64 << 36).into();
    fs::write(site.path("later"), proposal.to_string()).unwrap();
    site.run(&format!(
        "sumac govern sign later --governor governor.key --operator-key {NEW_OPERATOR}"
    ));
    assert_eq!(site.read("later.signed"), site.read("proposal.signed"));
}
