use std::fs::File;

use sumac_client::ReceiptFile;
use sumac_trace::{ReceiptStatus, Verifier};

use crate::common::{Backend, Service, Suite, failure, json, sumac};

under_each_backend!(calls_are_answered_and_their_receipts_hold_in_the_audited_trace);

fn calls_are_answered_and_their_receipts_hold_in_the_audited_trace(backend: Backend) {
    let service = Service::init_with("ledger", Suite::Poseidon, backend, &[]);
    let server = service.serve(&[]);
    let described = json(server.client().arg("describe"), 0);
    assert_eq!(described["service"], service.id.to_string());
    let ann = json(
        sumac()
            .args(["wallet", "address"])
            .arg(&service.wallet)
            .arg("ann"),
        0,
    );
    let to = format!("to={}", ann["address"].as_str().unwrap());
    let receipt = service.path("receipt");
    let large = "18446744073709551617";

    server.call("bank", &["create", "asset=USD"]);
    let issue = [
        "issue",
        "asset=USD",
        &to,
        &format!("amount={large}"),
        "--receipt",
        receipt.to_str().unwrap(),
    ];
    assert_eq!(server.call("bank", &issue)["seq"], 2);
    assert!(
        !server
            .rejection("bob", &["retire", "asset=USD", "amount=1"])
            .is_empty()
    );
    assert_eq!(
        server.call("ann", &["balance", "asset=USD"])["result"],
        large
    );

    assert_eq!(service.audit(), 4);
    let mut verifier = Verifier::new(File::open(service.trace()).unwrap(), service.id);
    let (status, _) = verifier
        .check_receipt(&ReceiptFile::read(receipt).unwrap())
        .unwrap();
    assert!(matches!(status, ReceiptStatus::Audited));
}

#[test]
fn a_bad_call_is_explained_and_sends_nothing() {
    let service = Service::init("ledger", Suite::Mimc, &[]);
    let server = service.serve(&[]);
    let (other, wallet) = ("0".repeat(64), service.wallet.to_str().unwrap());
    let cases: [(&[&str], &str); 7] = [
        (&["send"], "no method `send`, only create"),
        (
            &["retire", "asset=USD"],
            "`amount`: a value of type u128 is missing",
        ),
        (&["retire", "asset=USD", "amount=1,234"], "ambiguous"),
        (
            &["issue", "asset=USD", "amount=1", "to=sumac1qqq"],
            "not a valid address",
        ),
        (&["create", "USD"], "NAME=VALUE"),
        (
            &["create", "asset=USD", "--service", &other],
            "the server runs the service",
        ),
        (
            &["create", "asset=USD", "--receipt", wallet],
            "never replaces",
        ),
    ];
    for (words, message) in cases {
        let error = failure(server.client().args(["call", "--as", "ann"]).args(words));
        assert!(error.contains(message), "{error}");
    }
    assert_eq!(service.status()["executed"], 0);
}
