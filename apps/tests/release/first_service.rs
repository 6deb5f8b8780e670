//! A service of the first release, and its trace, receipt and wallet.
//!
//! `0.1.0` has a `kv` service that was killed with three requests audited and a fourth beyond the
//! audit; its trace as an auditor fetched it; a receipt; and the wallet, which all samples share.

use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::json;
use sumac_client::{ReceiptFile, Wallet};
use sumac_trace::internal::Replay;
use sumac_trace::{ReceiptStatus, ServiceId, Verifier};

use crate::common::{Auditor, Service, json, lines};
use crate::site::{self, ANN, FIRST_SERVICE};

fn pinned(name: &str) -> PathBuf {
    site::pinned("0.1.0").join(name)
}

fn id() -> ServiceId {
    FIRST_SERVICE.parse().unwrap()
}

#[test]
fn its_trace_verifies_and_honours_its_receipt() {
    let verifier = || Verifier::new(File::open(pinned("trace")).unwrap(), id());
    let verdict = verifier().run().unwrap();
    assert_eq!(
        (verdict.audited, verdict.unaudited, verdict.epochs),
        (3, 1, 1)
    );
    let receipt = ReceiptFile::read(pinned("receipt")).unwrap();
    let (status, _) = verifier().check_receipt(&receipt).unwrap();
    assert!(matches!(status, ReceiptStatus::Audited));
}

/// A service passes over a bookmark that it cannot read, so opening one would not show this.
#[test]
fn its_bookmark_holds_the_chain_as_it_is_saved_today() {
    let mut replay = Replay::open(File::open(pinned("service/trace")).unwrap(), None).unwrap();
    while replay.chain().epochs() == 0 {
        replay.step().unwrap().unwrap();
    }
    let saved = replay.chain().to_bytes();
    let bookmark = fs::read(pinned("service/trace.bookmark")).unwrap();
    assert!(bookmark.windows(saved.len()).any(|part| part == saved));
}

#[test]
fn its_wallet_gives_the_same_keys() {
    let wallet = Wallet::open(&Service::copy_of(&pinned(""), id()).wallet).unwrap();
    assert_eq!(wallet.address("ann").unwrap().to_string(), ANN);
}

#[test]
fn its_service_goes_on_with_its_state_and_keys() {
    let service = Service::copy_of(&pinned(""), id());
    let server = service.serve(&[]);
    for (key, value) in [("key=1", "111"), ("key=2", "222")] {
        assert_eq!(server.call("ann", &["get", key])["result"], value);
    }
    assert_eq!(service.audit(), 6);
    assert_eq!(service.verify().epochs, 2);
    assert!(
        fs::read(service.trace())
            .unwrap()
            .starts_with(&fs::read(pinned("trace")).unwrap())
    );
}

#[test]
fn its_service_gains_queries_history_and_disclosures_with_no_upgrade() {
    let service = Service::copy_of(&pinned(""), id());
    let record = |key: &str, value: &str| json!({ "table": "store", "key": key, "value": value });
    let state = lines(&mut service.command(&["state"]));
    assert_eq!(state, [record("1", "111"), record("2", "222")]);
    let server = service.serve(&["--history"]);
    let answer = json(
        server
            .client()
            .args(["query", "get", "key=2", "--as", "ann"]),
        0,
    );
    assert_eq!(
        (&answer["result"], &answer["as_of"]),
        (&json!("222"), &json!(4))
    );
    let path = service.path("put.disclosure");
    server.call(
        "ann",
        &[
            "put",
            "key=3",
            "value=333",
            "--disclosure",
            path.to_str().unwrap(),
        ],
    );
    assert_eq!(service.audit(), 5);

    // Its journal still held the fourth request.
    let mut history = server.client();
    history.args(["history", "--as", "ann", "--disclosures"]);
    let history = lines(history.arg(service.path("saved")));
    assert_eq!(json!([history[0]["seq"], history[1]["seq"]]), json!([4, 5]));
    assert_eq!(lines(&mut service.command(&["log"])), history);
    let auditor = Auditor::of(&service, "auditor");
    assert_eq!(auditor.attest(&server)["epochs"], 2);
    auditor.check(&server, "saved/4.disclosure", 0);
    assert_eq!(
        auditor.check(&server, "put.disclosure", 0)["args"]["value"],
        "333"
    );
    assert_eq!(service.status()["amendments"], 0);
}

#[test]
fn its_service_is_found_whole_and_damage_to_it_is_found() {
    let service = Service::copy_of(&pinned(""), id());
    let check = |code| json(&mut service.command(&["check"]), code)["damaged"].clone();
    assert_eq!(check(0), json!([]));
    json(service.command(&["backup"]).arg(service.path("backup")), 0);

    let whole = fs::read(service.trace()).unwrap();
    for at in (0..whole.len()).step_by(97) {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        fs::write(service.trace(), bytes).unwrap();
        assert_eq!(check(1), json!([service.trace()]), "byte {at}");
    }
    fs::write(service.trace(), whole).unwrap();

    // Its first start adds the checksums that it lacks.
    service.serve(&[]).stop();
    let manifest = service.dir.join("keys/c2079ee53fa2af3f/manifest.json");
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap() + " ").unwrap();
    assert_eq!(check(1), json!([manifest]));
    assert!(service.dir.join("identity").exists());
}
