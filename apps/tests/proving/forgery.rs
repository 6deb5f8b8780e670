//! An operator who calls a weaker program "ledger", and the auditor who finds out.

use std::fs::{self, File};
use std::path::Path;

use serde_json::Value;
use sumac_apps::ledger::{self, BALANCES, Refusal};
use sumac_circuits::internal::{Machine, Synthesizer};
use sumac_circuits::prelude::*;
use sumac_groth16::{ProvingKey, R1cs};
use sumac_primitives::Fr;
use sumac_primitives::groth16::CircuitId;
use sumac_proving::Manifest;
use sumac_trace::internal::groth16::VerifyingKey;
use sumac_trace::internal::{Chain, Entry};
use sumac_trace::{Change, Genesis, KeyOrigin, Release, SigningKey};
use tempfile::NamedTempFile;

use crate::common::{failure, json, keys, keys_of, sumac};
use crate::ptau;
use crate::snarkjs::{output, script, snarkjs};

const SUITE: Suite = Suite::Mimc;
const TRANSFER: CircuitId = CircuitId::Batch { method: 2, size: 1 };

/// Moves units from the caller to another holder.
// It no longer checks that the caller has them, and its schema is the honest one's.
#[method]
fn transfer(cx: &Cx, asset: Var<Code>, to: Var<Address>, amount: Var<u128>) {
    cx.update(BALANCES, (asset, cx.caller()), |held| {
        held.sub_or(held.min(amount), Refusal::InsufficientFunds)
    });
    cx.update(BALANCES, (asset, to), |balance| balance + amount);
}

fn weakened() -> Program {
    Program::new("ledger")
        .method::<ledger::create>()
        .method::<ledger::issue>()
        .method::<transfer>()
        .method::<ledger::retire>()
        .method::<ledger::balance>()
        .method::<ledger::supply>()
}

fn release_in(folder: &Path) -> Release {
    Manifest::read(folder).unwrap().release().clone()
}

fn honest_release() -> Release {
    release_in(&keys("ledger", SUITE))
}

pub(crate) fn weakened_release() -> Release {
    release_in(&keys_of("weakened-ledger", &weakened(), SUITE))
}

/// The honest release, hashes and all, with another key for `transfer`.
pub(crate) fn with_transfer_key(key: VerifyingKey, origin: KeyOrigin) -> Release {
    let honest = honest_release();
    let mut circuits = honest.circuits().to_vec();
    circuits
        .iter_mut()
        .find(|circuit| circuit.id == TRANSFER)
        .unwrap()
        .key = key;
    Release::new(honest.schema().clone(), SUITE, origin, circuits).unwrap()
}

/// The trace of a service that went through these releases.
pub(crate) fn trace_of(releases: &[Release]) -> NamedTempFile {
    let key = SigningKey::from_seed(&[1; 32]);
    let public = key.public_key();
    let genesis = Genesis::new(releases[0].clone(), Vec::new(), public, public, [0; 32]).unwrap();
    let mut trace = Entry::Genesis(genesis.clone()).to_bytes();
    let mut chain = Chain::new(genesis);
    for release in &releases[1..] {
        let upgrade = chain.sign_amendment(&key, Change::Upgrade(release.clone()));
        trace.extend(chain.append(&Entry::Amendment(upgrade)).unwrap());
    }
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, trace).unwrap();
    file
}

/// Runs `sumac keys check` on such a trace.
#[track_caller]
fn check(releases: &[Release], flags: &[&str], code: i32) -> Value {
    let file = trace_of(releases);
    json(
        sumac().args(["keys", "check"]).arg(file.path()).args(flags),
        code,
    )
}

#[test]
fn a_ledger_without_its_check_for_funds_fails_and_the_method_is_named() {
    let checked = check(&[weakened_release()], &[], 1);
    let findings = checked["releases"][0]["findings"].as_array().unwrap();
    let finding = findings[0].as_str().unwrap();
    assert!(
        finding.starts_with("method `transfer` (apps/src/ledger/mod.rs:"),
        "{finding}"
    );
    assert!(
        finding.ends_with("has other constraints") && findings.len() == 1,
        "{findings:?}"
    );
}

#[test]
fn neither_a_service_nor_a_worker_starts_on_the_weaker_ledgers_keys() {
    let scratch = tempfile::tempdir().unwrap();
    let keys = keys_of("weakened-ledger", &weakened(), SUITE);
    for words in [&["init", "service"][..], &["worker", "--nats", "127.0.0.1"]] {
        let mut command = sumac();
        let error = failure(
            command
                .current_dir(&scratch)
                .args(words)
                .arg("--keys")
                .arg(&keys),
        );
        assert!(
            error.contains("method `transfer` (apps/src/ledger/mod.rs:"),
            "{error}"
        );
    }
}

#[test]
fn an_upgrade_to_a_weaker_ledger_is_followed_and_found() {
    let releases = [honest_release(), weakened_release()];
    let checked = check(&releases, &[], 1);
    assert_eq!(checked["releases"][0]["verdict"], "incomplete");
    assert_eq!(checked["releases"][1]["verdict"], "different");
    assert_eq!(check(&releases, &["--release", "1"], 3)["of"], 2);
}

#[test]
fn an_honest_hash_beside_a_weakened_key_never_passes_without_the_ceremony() {
    let key = weakened_release().circuit(TRANSFER).unwrap().key.clone();
    let forged = with_transfer_key(key, KeyOrigin::OneParty);
    assert_eq!(check(&[forged], &[], 3)["verdict"], "incomplete");
}

pub(crate) fn transfer_r1cs(
    program: &Program,
    edit_c: impl FnOnce(&mut Vec<Vec<(Fr, usize)>>),
) -> R1cs {
    let mut shape = Synthesizer(&Machine::new(program, SUITE).unwrap())
        .shape(TRANSFER)
        .unwrap();
    edit_c(&mut shape.matrices[2]);
    R1cs::new(shape.public_inputs, shape.wires, shape.matrices).unwrap()
}

/// Holds a real ceremony for `r1cs` under the name of the honest `transfer`, in `folder/1`.
pub(crate) fn ceremony_for(r1cs: &R1cs, folder: &Path) -> VerifyingKey {
    let start = folder.join("0");
    fs::create_dir(&start).unwrap();
    r1cs.write_r1cs(File::create(start.join("transfer-1.r1cs")).unwrap())
        .unwrap();
    let mut setup = snarkjs(&start);
    setup.args(["groth16", "setup", "transfer-1.r1cs"]);
    output(setup.arg(ptau::path()).arg("transfer-1.zkey"));
    output(script(folder).args(["contribute", "0", "1", "eve"]));
    key_in(&folder.join("1"), r1cs)
}

fn key_in(round: &Path, r1cs: &R1cs) -> VerifyingKey {
    let zkey = fs::read(round.join("transfer-1.zkey")).unwrap();
    let key = ProvingKey::from_zkey(&zkey, r1cs).unwrap();
    VerifyingKey::new(key.verifying_key().clone()).unwrap()
}

/// What the auditor hears about `transfer`, given the files in `round`.
#[track_caller]
fn objection(key: VerifyingKey, contributions: u32, round: &Path) -> String {
    use sha2::{Digest, Sha256};
    let powers_of_tau = Sha256::digest(fs::read(ptau::path()).unwrap());
    let origin = KeyOrigin::Ceremony {
        contributions,
        powers_of_tau: sumac_trace::Hash::from_bytes(powers_of_tau.into()),
    };
    let flags = [
        "--zkeys",
        round.to_str().unwrap(),
        "--ptau",
        ptau::path().to_str().unwrap(),
    ];
    let checked = check(&[with_transfer_key(key, origin)], &flags, 1);
    let findings = checked["releases"][0]["findings"]
        .as_array()
        .unwrap()
        .iter();
    let mut findings = findings.map(|finding| finding.as_str().unwrap());
    let named = findings.find(|finding| finding.contains("method `transfer`"));
    named.unwrap().to_owned()
}

#[test]
#[ignore = "needs snarkjs; .ci/release runs it"]
fn an_honest_hash_beside_a_weakened_key_fails_whichever_files_come_with_it() {
    let scratch = tempfile::tempdir().unwrap();
    let round = scratch.path().join("1");
    let key = ceremony_for(&transfer_r1cs(&weakened(), |_| {}), scratch.path());
    let found = objection(key.clone(), 1, &round);
    assert!(
        found.contains("the key belongs to another circuit"),
        "{found}"
    );

    // A .zkey file does not hold the matrix C, so this one looks like the honest circuit's.
    let scratch = tempfile::tempdir().unwrap();
    let round = scratch.path().join("1");
    let subtle = transfer_r1cs(&ledger::program(), |c| {
        c.iter_mut().flatten().next().unwrap().0 *= Fr::from(2u64);
    });
    let subtle_key = ceremony_for(&subtle, scratch.path());
    for (key, contributions, expected) in [
        (key, 1, "it has another verifying key"),
        (subtle_key.clone(), 2, "it has 1 contributions, not 2"),
        (
            subtle_key,
            1,
            "snarkjs says: INVALID:  Circuit does not match",
        ),
    ] {
        let found = objection(key, contributions, &round);
        assert!(found.contains(expected), "{found}");
    }

    output(script(scratch.path()).args(["beacon", "0", "public", &"5a".repeat(32)]));
    let round = scratch.path().join("public");
    let found = objection(key_in(&round, &subtle), 0, &round);
    assert!(found.contains("nobody contributed a secret"), "{found}");
}
