use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use sumac_client::ReceiptFile;
use sumac_trace::{ReceiptStatus, Verifier};

use crate::common::{Auditor, Backend, Server, Service, Suite, json};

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

/// One of the Python client's examples, to run in the service's scratch folder.
fn python(example: &str, service: &Service, server: &Server) -> Command {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../clients/python/examples");
    let mut python = Command::new("sumac-python");
    python.arg(examples.join(example));
    python.args(["--server", &server.url]);
    python.args(["--service", &service.id.to_string()]);
    python.current_dir(service.path(""));
    python
}

/// Python makes six requests, and saves the receipt of one.
fn python_pays(service: &Service, server: &Server) {
    let mut ledger = python("ledger.py", service, server);
    ledger.args(["--asset", "EUR", "--receipt", "receipt"]);
    let printed = output(ledger.arg("--wallet").arg(&service.wallet));
    for line in [
        "4 retire rejected: ",
        "5 balance ok: 99999999999999999750\n",
    ] {
        assert!(printed.contains(line), "{printed}");
    }
}

fn status_of_receipt(service: &Service) -> ReceiptStatus {
    let receipt = ReceiptFile::read(service.path("receipt")).unwrap();
    let mut verifier = Verifier::new(File::open(service.trace()).unwrap(), service.id);
    verifier.check_receipt(&receipt).unwrap().0
}

/// Python sends what `sumac` has signed, pays twice in order, and reads the payee's side.
fn python_streams_and_reads(service: &Service, server: &Server) {
    let sign = ["sign", "supply", "asset=EUR", "--as", "bob"];
    fs::write(service.path("saved"), output(server.client().args(sign))).unwrap();
    let mut customer = python("customer.py", service, server);
    customer.args(["--asset", "EUR", "--saved", "saved"]);
    customer.args(["--disclosure", "python.disclosure"]);
    assert_eq!(
        output(customer.arg("--wallet").arg(&service.wallet)),
        "7 published {'asset': 'EUR', 'supply': 100000000000000000000}\n\
         8 paid\n9 paid\nbalance 12 as of 9\n8 transfer of 5\n9 transfer of 7\n"
    );
}

fn python_and_rust_take_each_others_files(backend: Backend) {
    let service = Service::init_with("ledger", Suite::Mimc, backend, &[]);
    let server = service.serve(&["--history"]);
    json(&mut service.command(&["govern", "operator-key"]), 0);
    python_pays(&service, &server);
    python_streams_and_reads(&service, &server);
    let path = service.path("rust.disclosure");
    let disclose = [
        "balance",
        "asset=EUR",
        "--disclosure",
        path.to_str().unwrap(),
    ];
    assert_eq!(server.call("bob", &disclose)["result"], "250");

    assert_eq!(service.audit(), 10);
    assert_eq!(status_of_receipt(&service), ReceiptStatus::Audited);
    let auditor = Auditor::of(&service, "auditor");
    auditor.attest(&server);
    let checked = auditor.check(&server, "python.disclosure", 0);
    assert_eq!(checked["args"]["amount"], "7");

    let mut confirm = python("confirm.py", &service, &server);
    confirm.args(["--attestation", "auditor.attestation"]);
    let printed = output(confirm.args(["--auditor", &auditor.key]).arg(path));
    let shown = format!("{} balance {{'asset': 'EUR'}}", service.address("bob"));
    assert!(printed.starts_with("audited: request 10 "), "{printed}");
    assert!(printed.contains(&shown), "{printed}");
    assert_eq!(printed.contains("one party"), backend == Backend::Groth16);
}

#[test]
#[ignore = "needs python; .ci/run runs it"]
fn python_and_rust_take_each_others_files_under_groth16() {
    python_and_rust_take_each_others_files(Backend::Groth16);
}

#[test]
#[ignore = "needs python; .ci/run runs it"]
fn python_and_rust_take_each_others_files_under_spartan() {
    python_and_rust_take_each_others_files(Backend::Spartan);
}

#[test]
#[ignore = "needs python; .ci/run runs it"]
fn the_python_client_follows_the_governor_and_speaks_poseidon() {
    let service = Service::init("ledger", Suite::Poseidon, &[]);
    let server = service.serve(&[]);
    json(&mut service.command(&["govern", "operator-key"]), 0);
    python_pays(&service, &server);
    assert_eq!(service.audit(), 6);
    assert_eq!(status_of_receipt(&service), ReceiptStatus::Audited);
    assert_eq!(service.verify().charter.amendments().len(), 1);
}

#[test]
#[ignore = "needs python; .ci/run runs it"]
fn the_python_client_signs_windows_and_speaks_the_later_types() {
    for backend in crate::common::BACKENDS {
        let service = crate::custody::custodian(backend);
        let server = service.serve(&[]);
        let mut custody = python("custody.py", &service, &server);
        custody.args(["--founder", "sue"]);
        let printed = output(custody.arg("--wallet").arg(&service.wallet));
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
