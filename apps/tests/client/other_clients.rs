use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use sumac_client::ReceiptFile;
use sumac_trace::{ReceiptStatus, Verifier};

use crate::common::{Backend, Service, Suite, json};

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| {
        panic!(
            "cannot run {:?}, which .ci/install puts on PATH: {error}",
            command.get_program()
        )
    });
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Runs the Python example, and returns the status of its receipt after an audit.
fn python_pays(service: &Service, url: &str) -> ReceiptStatus {
    let receipt = service.path("receipt");
    let mut python = Command::new("sumac-python");
    python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../clients/python/examples/ledger.py"));
    python.args([
        "--server",
        url,
        "--service",
        &service.id.to_string(),
        "--asset",
        "EUR",
    ]);
    let printed = output(
        python
            .arg("--wallet")
            .arg(&service.wallet)
            .arg("--receipt")
            .arg(&receipt),
    );
    assert!(printed.contains("4 retire rejected: "), "{printed}");
    assert!(
        printed.contains("5 balance ok: 99999999999999999750\n"),
        "{printed}"
    );

    assert_eq!(service.audit(), 6);
    let mut verifier = Verifier::new(File::open(service.trace()).unwrap(), service.id);
    verifier
        .check_receipt(&ReceiptFile::read(receipt).unwrap())
        .unwrap()
        .0
}

#[test]
#[ignore = "needs python; .ci/run runs it"]
fn the_python_clients_requests_end_in_a_verified_trace() {
    let service = Service::init("ledger", Suite::Mimc, &[]);
    let server = service.serve(&[]);
    assert!(matches!(
        python_pays(&service, &server.url),
        ReceiptStatus::Audited
    ));
    assert_eq!(
        server.call("bob", &["balance", "asset=EUR"])["result"],
        "250"
    );
}

#[test]
#[ignore = "needs python; .ci/run runs it"]
fn the_python_client_follows_the_governor_and_speaks_poseidon() {
    let service = Service::init("ledger", Suite::Poseidon, &[]);
    let server = service.serve(&[]);
    json(&mut service.command(&["govern", "operator-key"]), 0);
    assert!(matches!(
        python_pays(&service, &server.url),
        ReceiptStatus::Audited
    ));
    assert_eq!(service.verify().charter.amendments().len(), 1);
}

#[test]
#[ignore = "needs python; .ci/run runs it"]
fn the_python_client_finds_out_that_a_service_runs_spartan() {
    let service = Service::init_with("ledger", Suite::Mimc, Backend::Spartan, &[]);
    let server = service.serve(&[]);
    json(&mut service.command(&["govern", "operator-key"]), 0);
    assert_eq!(python_pays(&service, &server.url), ReceiptStatus::Audited);
    assert_eq!(
        server.call("bob", &["balance", "asset=EUR"])["result"],
        "250"
    );
}

#[test]
#[ignore = "needs python; .ci/run runs it"]
fn the_python_client_signs_windows_and_speaks_the_later_types() {
    for backend in crate::common::BACKENDS {
        let service = crate::custody::custodian(backend);
        let (server, id) = (service.serve(&[]), service.id.to_string());
        let mut python = Command::new("sumac-python");
        python.arg(
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../clients/python/examples/custody.py"),
        );
        python.args([
            "--server",
            &server.url,
            "--service",
            &id,
            "--founder",
            "sue",
        ]);
        let printed = output(python.arg("--wallet").arg(&service.wallet));
        assert_eq!(service.audit(), 7);
        let time = service.verify().as_of.unwrap();
        let last = format!("7 release NotPending {time}\n");
        for line in [
            "4 transfer 2 None\n",
            "'1': 500, '2': 'DE89370400440532013000'}",
            &last,
        ] {
            assert!(printed.contains(line), "{printed}");
        }
        let (id, to) = (
            format!("transaction={}", hex::encode(Vec::from_iter(0..32))),
            "to=ann",
        );
        let again = server.rejection(
            "sue",
            &["deposit", &id, "index=0", "asset=EUR", to, "amount=1"],
        );
        assert_eq!(again, "AlreadyCredited");
    }
}

#[test]
#[ignore = "needs grpcurl; .ci/run runs it"]
fn grpcurl_lists_describes_and_submits() {
    let service = Service::init("ledger", Suite::Mimc, &[]);
    let server = service.serve(&[]);
    let address = server.address.to_string();
    let grpcurl = |flags: &[&str]| {
        let mut command = Command::new("grpcurl");
        command.arg("-plaintext").args(flags).arg(&address);
        command
    };
    assert!(output(grpcurl(&[]).arg("list")).contains("sumac.v1.Sumac"));
    assert!(
        output(grpcurl(&[]).args(["describe", "sumac.v1.Sumac"])).contains("rpc SubmitOrdered")
    );

    let request = service.path("request.json");
    let signed = json(
        server
            .client()
            .args(["sign", "create", "asset=USD", "--as", "bank"]),
        0,
    );
    fs::write(&request, signed.to_string()).unwrap();
    assert_eq!(service.status()["executed"], 0);
    for rpc in ["sumac.v1.Sumac/Submit", "sumac.v1.Sumac/SubmitOrdered"] {
        let reply = output(
            grpcurl(&["-d", "@"])
                .arg(rpc)
                .stdin(File::open(&request).unwrap()),
        );
        assert_eq!(serde_json::from_str::<Value>(&reply).unwrap()["seq"], "1");
    }
    assert_eq!((service.audit(), service.verify().audited), (1, 1));
}
