//! `export`.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Desk, audited_operator};

/// Requests 1 to 5 are proven, in three batches, and request 6 is not.
fn desk() -> Desk {
    let mut operator = audited_operator();
    operator.transfers(3);
    operator.batches();
    operator.transfers(1);
    Desk::of(&operator)
}

#[test]
fn a_proof_is_found_by_its_request_or_its_entry() {
    let desk = desk();
    let listed = "entry 4: transfer-2\nentry 5: audit.mapper-4\nentry 10: transfer-2\nentry 11: transfer-2\n";
    assert_eq!(desk.run("export trace --list", 0).0, listed);
    assert_eq!(desk.json("export trace out --seq 4", 0)["entry"], 10);
    assert_eq!(desk.json("export trace out --seq 5", 0)["entry"], 11);
    let inputs: Vec<Value> = serde_json::from_slice(&desk.read("out/public.json")).unwrap();
    assert_eq!(
        (inputs.len(), &inputs[0], &inputs[4]),
        (11, &json!("5"), &json!("0"))
    );
    desk.says("export trace out --seq 6", 2, &["no batch"]);
    desk.says("export trace out --entry 1", 2, &["--list"]);
}

#[test]
#[ignore = "needs snarkjs; .ci/run runs it"]
fn snarkjs_accepts_an_exported_proof_and_only_for_its_inputs() {
    let desk = desk();
    let accepts = |inputs: &str| {
        let files = ["batch/verification_key.json", inputs, "batch/proof.json"];
        let mut snarkjs = Command::new("snarkjs");
        let output = snarkjs
            .args(["groth16", "verify"])
            .args(files)
            .current_dir(&desk.folder)
            .output();
        output.expect("snarkjs is on PATH").status.success()
    };
    desk.run("export trace batch --seq 5", 0);
    desk.run("export trace other --seq 1", 0);
    assert!(accepts("batch/public.json") && !accepts("other/public.json"));
}
