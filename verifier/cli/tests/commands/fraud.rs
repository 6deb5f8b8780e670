//! `receipt`, `compare` and `evidence`.

use serde_json::json;
use sumac_client::ReceiptFile;
use sumac_trace::Receipt;

use crate::stand_in::key;
use crate::{Desk, assert_has, audited_operator};

fn keep(desk: &Desk, name: &str, receipt: &Receipt) {
    ReceiptFile::create(desk.path(name))
        .unwrap()
        .write(receipt)
        .unwrap();
}

#[test]
fn a_receipt_has_each_status_in_turn_and_a_dropped_one_convicts() {
    let mut operator = audited_operator();
    let (desk, mut stranger) = (Desk::of(&operator), operator.fork());
    keep(&desk, "dropped", &operator.fork().call("transfer", &[]));
    keep(&desk, "kept", &operator.call("transfer", &[]));
    stranger.key = key(9);
    keep(&desk, "forged", &stranger.call("transfer", &[]));
    let status =
        |receipt: &str, code| desk.json(&format!("receipt {receipt} trace --evidence proof"), code);

    assert_eq!(status("kept", 3)["status"], "pending");
    desk.write("trace", &operator.trace);
    assert_eq!(status("kept", 3)["status"], "included");
    assert_has(
        &status("dropped", 3),
        json!({ "status": "pending", "disputed": true }),
    );
    operator.audit();
    desk.write("trace", &operator.trace);
    assert_eq!(status("kept", 0)["status"], "audited");
    assert_eq!(status("forged", 1)["status"], "invalid");
    assert!(!desk.path("proof").exists());
    assert_eq!(status("dropped", 1)["status"], "contradicted");

    // Spoiling the trace after that close neither hides the fraud nor passes for valid.
    desk.write("trace", [&operator.trace[..], b"Z\0\0\0\0"].concat());
    let spoilt = desk.json("receipt dropped trace", 1);
    assert_eq!(spoilt["status"], "contradicted");
    assert_eq!(spoilt["trace"]["status"], "invalid");

    std::fs::remove_file(desk.path("trace")).unwrap();
    let expected =
        json!({ "status": "convicted", "fraud": "broken_receipt", "seq": 3, "epoch": 2 });
    assert_has(&desk.json("evidence proof", 0), expected);
    desk.run(&format!("evidence proof --service {}", "0".repeat(64)), 1);
}

#[test]
fn compare_tells_a_prefix_from_a_difference_and_a_difference_from_a_fork() {
    let (mut one, mut other) = (audited_operator(), audited_operator().fork());
    let desk = Desk::of(&one);
    for (name, operator) in [("one", &mut one), ("other", &mut other)] {
        operator.transfers(1);
        desk.write(&format!("{name}-open"), &operator.trace);
        operator.audit();
        desk.write(name, &operator.trace);
    }
    assert_has(
        &desk.json("compare trace one", 0),
        json!({ "status": "prefix", "longer": "b" }),
    );
    assert_eq!(
        desk.json("compare one other-open --evidence proof", 3)["status"],
        "diverged"
    );
    assert!(!desk.path("proof").exists());
    assert!(
        desk.run("compare one other --evidence one", 2)
            .1
            .contains("holds something else")
    );
    desk.says(
        "compare one other --evidence proof",
        1,
        &["FORK", "two different closes of epoch 2"],
    );
    assert_has(
        &desk.json("evidence proof --trace one", 0),
        json!({ "fraud": "fork", "retired": false }),
    );

    one.hand_over();
    desk.write("one", &one.trace);
    desk.says(
        "evidence proof --trace one",
        3,
        &["nothing against the key now in force"],
    );
}

#[test]
fn compare_reports_a_torn_or_spoilt_end_unless_a_fork_comes_first() {
    let (mut one, mut other) = (audited_operator(), audited_operator().fork());
    let desk = Desk::of(&one);
    desk.write("torn", [&one.trace[..], b"R\0"].concat());
    for (name, operator) in [("one", &mut one), ("other", &mut other)] {
        operator.transfers(1);
        operator.audit();
        desk.write(name, [&operator.trace[..], b"?"].concat());
    }
    assert_has(
        &desk.json("compare trace torn", 3),
        json!({ "status": "same", "torn_bytes": { "a": 0, "b": 2 } }),
    );
    desk.says("compare torn trace", 3, &["torn ends with 2 bytes"]);
    assert_has(
        &desk.json("compare trace one", 1),
        json!({ "status": "invalid", "trace": "b" }),
    );
    assert_eq!(desk.json("compare one other", 1)["status"], "fork");
}

#[test]
fn a_checkpoint_refuses_another_history_and_keeps_the_evidence() {
    let (mut one, mut other) = (audited_operator(), audited_operator().fork());
    let desk = Desk::of(&one);
    desk.run("trace trace --checkpoint mark", 0);
    for (name, operator) in [("one", &mut one), ("other", &mut other)] {
        operator.transfers(1);
        operator.audit();
        desk.write(name, &operator.trace);
    }
    assert_eq!(desk.json("trace one --checkpoint mark", 0)["audited"], 3);
    let mark = desk.read("mark");
    desk.says("trace trace --checkpoint mark", 1, &["rolled back"]);
    desk.says(
        "trace other --checkpoint mark --evidence proof",
        1,
        &["changed behind the checkpoint"],
    );
    assert_eq!(desk.read("mark"), mark);
    desk.run("evidence proof", 0);
}

#[test]
fn a_key_that_the_trace_never_appointed_is_not_the_operators() {
    let honest = audited_operator();
    let (desk, mut governors_own) = (Desk::of(&honest), honest.fork());
    governors_own.hand_over();
    for (name, transfers) in [("one", 1), ("other", 2)] {
        let mut branch = governors_own.fork();
        branch.transfers(transfers);
        branch.audit();
        desk.write(name, &branch.trace);
    }
    desk.run("compare one other --evidence proof", 1);
    let expected = json!({ "in_force": false, "retired": false });
    assert_has(&desk.json("evidence proof --trace trace", 3), expected);
}
