//! The TypeScript client against real services, after `npm ci && npm run build` in `clients`.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use sumac_client::ReceiptFile;
use sumac_trace::{ReceiptStatus, Verifier};

use crate::common::{Auditor, BACKENDS, Backend, Server, Service, Suite, json};

/// Runs a script in the service's scratch folder. It must succeed, and end by itself.
#[track_caller]
fn node(service: &Service, server: &Server, script: &str, words: &[&str]) -> String {
    let built = Path::new(env!("CARGO_MANIFEST_DIR")).join("../clients/typescript/build");
    let mut node = Command::new("node");
    node.arg(built.join(script)).args(words);
    node.current_dir(service.path(""))
        .env("SUMAC_SERVER", &server.url)
        .env("SUMAC_SERVICE", service.id.to_string())
        .env("SUMAC_WALLET", &service.wallet);
    let output = node.output().expect("node is on PATH");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{node:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}

/// Every integer in what the driver prints is a string.
#[track_caller]
fn drive(service: &Service, server: &Server, words: &[&str]) -> Value {
    serde_json::from_str(&node(service, server, "test/driver.js", words)).unwrap()
}

fn runs_the_example(service: &Service, server: &Server) {
    let (id, wallet) = (service.id.to_string(), service.wallet.to_str().unwrap());
    let words = [&server.url, &id, wallet, "EUR", "ours"];
    let lines = [
        "1 create accepted",
        "2 issue accepted",
        "3 retire InsufficientFunds",
        "4 transfer accepted",
        "ann holds 99999999999999999750 as of 4",
        "bob sees 3 retire 1",
        "bob sees 4 transfer 250",
    ];
    let printed = node(service, server, "examples/ledger.js", &words);
    assert_eq!(Vec::from_iter(printed.lines()), lines);
}

fn sends_what_sumac_signed(service: &Service, server: &Server) {
    let sign = ["sign", "supply", "asset=EUR", "--as", "bob"];
    let signed = json(server.client().args(sign), 0);
    fs::write(service.path("request"), signed.to_string()).unwrap();
    let reply = drive(service, server, &["send", "request", "receipt"]);
    assert_eq!(reply["result"], "100000000000000000000");
}

/// Has `sumac` call as bob, and save the disclosure.
fn disclose(service: &Service, server: &Server, amount: &str, file: &str, code: i32) {
    let mut call = server.client();
    call.args(["call", "retire", "asset=EUR", amount, "--as", "bob"]);
    json(call.arg("--disclosure").arg(service.path(file)), code);
}

#[test]
#[ignore = "needs node; .ci/run runs it"]
fn typescript_and_rust_accept_each_others_requests_and_disclosures() {
    for backend in BACKENDS {
        let service = Service::init_with("ledger", Suite::Mimc, backend, &[]);
        let server = service.serve(&["--history"]);
        json(&mut service.command(&["govern", "operator-key"]), 0);
        runs_the_example(&service, &server);
        sends_what_sumac_signed(&service, &server);
        disclose(&service, &server, "amount=50", "accepted", 0);
        disclose(&service, &server, "amount=999", "rejected", 1);
        assert_eq!(service.audit(), 7);
        let auditor = Auditor::of(&service, "auditor");
        auditor.attest(&server);
        disclose(&service, &server, "amount=1", "later", 0);

        assert_eq!(auditor.check(&server, "ours", 0)["status"], "audited");
        let receipt = ReceiptFile::read(service.path("receipt")).unwrap();
        let mut verifier = Verifier::new(File::open(service.trace()).unwrap(), service.id);
        let (status, _) = verifier.check_receipt(&receipt).unwrap();
        assert_eq!(status, ReceiptStatus::Audited);

        let check = ["check", "auditor.attestation", &auditor.key];
        let words = [check, ["accepted", "rejected", "later"]].concat();
        let found = drive(&service, &server, &words);
        let statuses = [0, 1, 2].map(|index| found[index]["status"].as_str().unwrap());
        assert_eq!(statuses, ["audited", "rejected", "pending"]);
        let args = json!({"asset": "EUR", "amount": "50"});
        assert_eq!(found[0]["reply"]["args"], args);
        assert_eq!(found[1]["audited"], true);
        let one_party = backend == Backend::Groth16;
        assert_eq!(found[0]["audit"]["onePartyKeys"], one_party);
    }
}

#[test]
#[ignore = "needs node; .ci/run runs it"]
fn typescript_signs_windows_and_speaks_the_later_types() {
    for backend in BACKENDS {
        let parameters = ["founder=sue", "delay=60"];
        let service = Service::init_with("custody", Suite::Poseidon, backend, &parameters);
        let server = service.serve(&["--history"]);
        let seen = drive(&service, &server, &["custody", "sue", "withdrawal"]);
        let seconds = |value: &Value| value.as_str().unwrap().parse::<u64>().unwrap();
        let time = seconds(&seen["withdrawn"]["time"]);
        assert_eq!(seconds(&seen["withdrawn"]["result"]), time + 60);
        assert_eq!(seen["owed"]["published"]["owed"], "900");
        assert_eq!(seen["balance"]["result"]["held"], "400");
        assert!(seconds(&seen["balance"]["time"]) >= time);
        let transaction = hex::encode(Vec::from_iter(0..32));
        assert_eq!(seen["followed"]["args"]["transaction"], transaction);

        assert_eq!(service.audit(), 4);
        let auditor = Auditor::of(&service, "auditor");
        auditor.attest(&server);
        let checked = auditor.check(&server, "withdrawal", 0);
        assert_eq!(checked["args"]["to"], "DE89370400440532013000");
        assert_eq!(checked["time"], time);
    }
}
