//! `circuits`, `setup`, `keys` and `worker`, as far as they need no other program.

use std::fs;

use sumac_trace::internal::Entry;
use sumac_trace::{Genesis, Release};

use crate::common::{Backend, Service, Suite, failure, json, keys, keys_with, sumac};

#[test]
fn circuits_reports_costs_and_exports_what_setup_makes_keys_for() {
    let scratch = tempfile::tempdir().unwrap();
    let run = |words: &[&str]| {
        let mut command = sumac();
        command.current_dir(&scratch).args(words);
        json(
            command.args(["--hash", "poseidon", "--max-log-size", "12"]),
            0,
        )
    };
    let report = run(&["circuits", "kv", "--export", "out"]);
    let costs = sumac_apps::kv::program().costs(Suite::Poseidon).unwrap();
    let put = costs.method("put").unwrap();
    assert_eq!(
        report["methods"]["put"]["constraints_per_request"],
        put.each
    );
    assert_eq!(report["audit"]["constraints_per_record"], costs.audit.each);

    let made = run(&["setup", "kv", "keys"]);
    assert_eq!(made["origin"]["made_by"], "one_party");
    let manifest = fs::read_to_string(scratch.path().join("keys/manifest.json")).unwrap();
    let exported = report["exported"].as_array().unwrap();
    assert_eq!(exported.len(), 3);
    for (circuit, keyed) in exported.iter().zip(made["circuits"].as_array().unwrap()) {
        assert_eq!(&circuit["name"], keyed);
        assert!(manifest.contains(circuit["r1cs"].as_str().unwrap()));
        for kind in ["r1cs", "wtns"] {
            let path = format!("out/{}.{kind}", keyed.as_str().unwrap());
            assert!(
                fs::read(scratch.path().join(path))
                    .unwrap()
                    .starts_with(kind.as_bytes())
            );
        }
    }
}

#[test]
fn keys_check_takes_a_service_a_trace_or_keys_and_is_incomplete_for_one_party() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let check = |target, flags: &[&str], code| {
        json(
            sumac().args(["keys", "check"]).arg(target).args(flags),
            code,
        )
    };
    for target in [
        service.dir.clone(),
        service.trace(),
        keys("kv", Suite::Poseidon),
    ] {
        let finding = &check(target, &[], 3)["releases"][0]["findings"][0];
        assert!(
            finding
                .as_str()
                .unwrap()
                .starts_with("one party made the keys")
        );
    }
    check(service.trace(), &["--service", &service.id.to_string()], 3);
    let other = check(service.trace(), &["--service", &"0".repeat(64)], 1);
    assert_eq!(other["verdict"], "invalid");
}

#[test]
fn spartan_has_no_keys_to_trust_and_the_source_alone_verifies_its_release() {
    let scratch = tempfile::tempdir().unwrap();
    let run = |line: &str| json(sumac().current_dir(&scratch).args(line.split(' ')), 0);
    let costs = sumac_apps::kv::program().costs_with_backend(Suite::Mimc, Backend::Spartan);
    let report = run("circuits kv --backend spartan");
    assert_eq!(
        report["methods"]["put"]["constraints_per_request"],
        costs.unwrap().method("put").unwrap().each
    );
    // A key's range check alone takes a row for each of its bits.
    for part in ["open", "drop"] {
        assert!(report[part]["constraints_per_key"].as_u64() > Some(32));
    }

    let made = run("setup kv keys --backend spartan");
    assert_eq!(made["backend"], "spartan");
    assert_eq!(made["circuits"].as_array().unwrap().len(), 4);
    let service = Service::init_from(&scratch.path().join("keys"), &[]);
    for target in [scratch.path().join("keys"), service.trace()] {
        let report = json(sumac().args(["keys", "check"]).arg(target), 0);
        assert_eq!(report["verdict"], "verified");
        assert_eq!(report["releases"][0]["release"], made["release"]);
    }
    let mut again = sumac();
    again
        .current_dir(&scratch)
        .args(["setup", "kv", "again", "--backend", "spartan"]);
    let output = again.output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[test]
fn keys_check_names_the_method_whose_spartan_circuit_an_operator_has_weakened() {
    let service = Service::init_with("kv", Suite::Poseidon, Backend::Spartan, &[]);
    let honest = service.verify().charter.genesis().clone();
    let release = honest.release();
    let mut circuits = release.spartan_circuits().unwrap().clone();
    let (put, _) = release.schema().method_named("put").unwrap();
    circuits.list[usize::from(put)].rows.pop();
    let weak = Release::spartan(release.schema().clone(), release.suite(), circuits).unwrap();
    let genesis = Genesis::new(
        weak,
        Vec::new(),
        honest.operator(),
        honest.governor(),
        [0; 32],
    )
    .unwrap();
    fs::write(service.path("weak"), Entry::Genesis(genesis).to_bytes()).unwrap();

    let report = json(sumac().args(["keys", "check"]).arg(service.path("weak")), 1);
    assert_eq!(report["verdict"], "different");
    let findings = report["releases"][0]["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 1);
    assert!(
        findings[0].as_str().unwrap().starts_with("method `put`"),
        "{report}"
    );
}

#[test]
fn mistakes_get_their_cause_and_a_way_on() {
    let scratch = tempfile::tempdir().unwrap();
    fs::create_dir_all(scratch.path().join("taken/inside")).unwrap();
    std::os::unix::fs::symlink(keys("kv", Suite::Poseidon), scratch.path().join("kv")).unwrap();
    let spartan = keys_with("kv", Suite::Poseidon, Backend::Spartan);
    std::os::unix::fs::symlink(spartan, scratch.path().join("spartan")).unwrap();
    let pinned = format!("keys check kv --service {}", "0".repeat(64));
    for (line, expected) in [
        ("setup ledgr keys", "choose from ledger"),
        ("setup kv taken", "keys are never overwritten"),
        (
            "setup kv keys --max-log-size 65536",
            "choose a power from 10 to 22",
        ),
        ("setup kv keys --hash sha256", "poseidon"),
        (
            "keys import kv keys --zkeys taken --ptau none",
            "pass the --hash and --max-log-size",
        ),
        ("setup kv keys --backend plonk", "spartan"),
        (
            "setup kv taken --backend spartan",
            "keys are never overwritten",
        ),
        (
            "setup kv keys --backend spartan --max-log-size 16",
            "--max-log-size is for Groth16",
        ),
        (
            "circuits kv --backend spartan --max-log-size 16",
            "--max-log-size is for Groth16",
        ),
        (
            "circuits kv --backend spartan --export out",
            "a Groth16 ceremony",
        ),
        (
            "keys import kv keys --backend spartan --zkeys taken --ptau none",
            "are for Groth16",
        ),
        (
            "keys check spartan --zkeys taken --ptau none",
            "are for Groth16",
        ),
        ("keys check taken", "holds no keys"),
        ("keys check kv --zkeys taken", "--ptau"),
        (
            "keys check kv --zkeys taken --ptau kv/manifest.json",
            "not a powers-of-tau file",
        ),
        ("keys check kv --release 2", "from 1 to 1"),
        (&pinned, "belong to no service"),
        ("worker --keys kv", "--nats"),
        ("worker --keys taken --nats 127.0.0.1", "holds no keys"),
        (
            "worker --keys kv --nats 127.0.0.1 --name a/b",
            "a worker's name",
        ),
        (
            "worker --keys kv --nats 127.0.0.1 --nats-credentials none",
            "NATS credentials in none",
        ),
    ] {
        let error = failure(sumac().current_dir(&scratch).args(line.split(' ')));
        assert!(error.contains(expected), "{line}: {error}");
    }
    assert_eq!(scratch.path().read_dir().unwrap().count(), 3);
}
