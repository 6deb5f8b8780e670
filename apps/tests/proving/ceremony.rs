//! A whole ceremony with the real snarkjs, and a service on its keys.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::common::{Service, failure, json, sumac};
use crate::ptau;
use crate::snarkjs::{output, script, snarkjs};

/// With MiMC. Poseidon's circuits are smaller, but so dense that snarkjs takes far longer on them.
const SMALLEST: [&str; 2] = ["--max-log-size", "12"];
const CONTRIBUTORS: [&str; 3] = ["ann", "bob", "cat"];

fn import(folder: &Path, round: &str) -> Command {
    let mut command = sumac();
    command
        .current_dir(folder)
        .args(["keys", "import", "kv", "keys"])
        .args(SMALLEST);
    command.args(["--zkeys", round, "--ptau"]).arg(ptau::path());
    command
}

#[test]
#[ignore = "needs snarkjs; .ci/release runs it"]
fn three_contributions_give_keys_that_serve_and_that_an_auditor_can_follow() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    output(
        script(folder)
            .args(["start", "kv"])
            .arg(ptau::path())
            .arg("0")
            .args(SMALLEST),
    );
    let error = failure(&mut import(folder, "0"));
    assert!(error.contains("anyone could forge proofs"), "{error}");
    assert!(!folder.join("keys").exists());

    let mut published = Vec::new();
    for (round, name) in CONTRIBUTORS.into_iter().enumerate() {
        let rounds = [round.to_string(), (round + 1).to_string()];
        let shown = output(script(folder).arg("contribute").args(rounds).arg(name));
        published.push(shown.replace(char::is_whitespace, ""));
    }
    let imported = json(&mut import(folder, "3"), 0);
    assert_eq!(imported["origin"]["contributions"], 3);

    let service = Service::init_from(&folder.join("keys"), &[]);
    let server = service.serve(&[]);
    server.call("ann", &["put", "key=1", "value=11"]);
    assert_eq!(server.call("bob", &["get", "key=1"])["result"], "11");
    assert_eq!(service.audit(), 2);
    assert_eq!(service.verify().audited, 2);
    server.stop();

    assert_eq!(
        json(&mut service.command(&["keys", "check"]), 3)["verdict"],
        "incomplete"
    );
    let mut check = sumac();
    check
        .args(["keys", "check"])
        .arg(service.trace())
        .arg("--ptau")
        .arg(ptau::path());
    let checked = json(check.arg("--zkeys").arg(folder.join("3")), 0);
    assert_contributions(&checked["releases"][0], &published);
    assert_snarkjs_accepts_a_proof(&service, folder);
}

/// Each contributor finds, for each circuit, the hash that snarkjs showed them.
fn assert_contributions(release: &Value, published: &[String]) {
    let circuits = release["circuits"].as_array().unwrap();
    assert_eq!(circuits.len(), 3);
    for circuit in circuits {
        for (step, (name, shown)) in CONTRIBUTORS.iter().zip(published).enumerate() {
            let found = &circuit["contributions"][step];
            assert_eq!(found["name"], *name);
            let hash = found["hash"].as_str().unwrap();
            assert!(
                hash.len() == 128 && shown.contains(hash),
                "{hash} is not in {shown}"
            );
        }
    }
}

fn assert_snarkjs_accepts_a_proof(service: &Service, folder: &Path) {
    // `cargo test --workspace` builds it beside the other binary.
    let verifier = Path::new(env!("CARGO_BIN_EXE_sumac")).with_file_name("sumac-verify");
    let mut export = Command::new(verifier);
    export.env_clear().arg("export").arg(service.trace());
    output(export.arg(folder.join("proof")).args(["--seq", "1"]));

    let mut verify = snarkjs(&folder.join("proof"));
    verify.args([
        "groth16",
        "verify",
        "verification_key.json",
        "public.json",
        "proof.json",
    ]);
    assert!(output(&mut verify).contains("OK!"));
    let path = folder.join("proof/public.json");
    let mut public: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    public[0] = "2".into();
    fs::write(path, public.to_string()).unwrap();
    assert!(!verify.output().unwrap().status.success());
}

#[test]
#[ignore = "needs snarkjs; .ci/run runs it"]
fn snarkjs_accepts_an_exported_witness_and_no_altered_one() {
    let scratch = tempfile::tempdir().unwrap();
    let mut export = sumac();
    export
        .args(["circuits", "kv", "--export"])
        .arg(scratch.path());
    let exported = json(export.args(SMALLEST), 0);
    let name = exported["exported"][1]["name"].as_str().unwrap();
    let [r1cs, wtns] = ["r1cs", "wtns"].map(|kind| scratch.path().join(format!("{name}.{kind}")));
    let mut check = snarkjs(scratch.path());
    check.args(["wtns", "check"]).arg(r1cs).arg(&wtns);
    assert!(output(&mut check).contains("WITNESS IS CORRECT"));

    let mut bytes = fs::read(&wtns).unwrap();
    let last_wire = bytes.len() - 32;
    bytes[last_wire] ^= 1;
    fs::write(wtns, bytes).unwrap();
    assert!(!check.output().unwrap().status.success());
}
