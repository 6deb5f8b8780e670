//! Showing one request to a third party, with both binaries.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::{
    Auditor, Backend, Server, Service, Suite, copy_private, failure, json, wait_for,
};

/// `sumac call`, which saves the disclosure under `name` and exits with `code`.
#[track_caller]
fn disclose(service: &Service, server: &Server, name: &str, words: &str, code: i32) {
    let mut call = server.client();
    call.arg("call").args(words.split(' ')).arg("--disclosure");
    json(call.arg(service.path(name)), code);
}

/// What the trace makes of a disclosure, and what the auditor's attestation does.
#[track_caller]
fn both(auditor: &Auditor, server: &Server, name: &str, code: i32) -> [Value; 2] {
    let mut by_trace = auditor.command(&["disclosure", name, "--trace", &server.url]);
    [json(&mut by_trace, code), auditor.check(server, name, code)]
}

fn funded(backend: Backend) -> (Service, Server) {
    let service = Service::init_with("ledger", Suite::Mimc, backend, &[]);
    let server = service.serve(&["--audit-interval", "0"]);
    server.call("bank", &["create", "asset=USD"]);
    server.call("bank", &["issue", "asset=USD", "to=ann", "amount=100"]);
    (service, server)
}

const PAY: &str = "transfer asset=USD to=bob amount=60 --as ann";

under_each_backend!(only_an_accepted_and_audited_request_exits_with_0);

fn only_an_accepted_and_audited_request_exits_with_0(backend: Backend) {
    let (service, server) = funded(backend);
    disclose(&service, &server, "paid", PAY, 0);
    disclose(&service, &server, "refused", PAY, 1);
    let mode = service
        .path("paid")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
    let auditor = Auditor::of(&service, "auditor");
    assert_eq!(auditor.attest(&server)["audited"], 0);
    for found in both(&auditor, &server, "paid", 3) {
        assert_eq!(found["status"], "pending");
    }
    for found in both(&auditor, &server, "refused", 1) {
        let detail = found["detail"].as_str().unwrap();
        assert!(detail.contains("not audited yet"), "{detail}");
    }

    service.audit();
    auditor.check(&server, "paid", 3);
    assert_eq!(auditor.attest(&server)["audited"], 4);
    // The attestation is now of an earlier size of the tree.
    disclose(&service, &server, "later", "balance asset=USD --as bob", 0);
    service.audit();
    auditor.check(&server, "later", 3);
    let [ann, bob] = ["ann", "bob"].map(|name| service.address(name));
    for found in both(&auditor, &server, "paid", 0) {
        let shown = ["status", "seq", "caller", "method", "args", "result"].map(|it| &found[it]);
        let args = json!({ "asset": "USD", "to": bob, "amount": "60" });
        assert_eq!(
            json!(shown),
            json!(["audited", 3, ann, "transfer", args, null])
        );
    }
    for found in both(&auditor, &server, "refused", 1) {
        let shown = ["status", "rejected", "audited"].map(|name| &found[name]);
        assert_eq!(json!(shown), json!(["rejected", "InsufficientFunds", true]));
    }
    let text = auditor.checking(&server, "paid").output().unwrap().stdout;
    let text = String::from_utf8(text).unwrap();
    for phrase in [&auditor.key, "amount=60", "who is presenting"] {
        assert!(text.contains(phrase), "{text}");
    }
    assert_eq!(
        text.contains("Warning: one party"),
        backend == Backend::Groth16
    );

    // Every field of the file, one at a time, and one that it never had.
    let sound: Value = serde_json::from_slice(&fs::read(service.path("paid")).unwrap()).unwrap();
    let digits = sound["disclosure"].as_str().unwrap();
    let amount = format!("{:064x}", 60);
    assert!(digits.contains(&amount));
    for (name, value, code) in [
        (
            "disclosure",
            json!(digits.replace(&amount, &format!("{:064x}", 61))),
            1,
        ),
        ("disclosure", json!(digits[2..]), 1),
        ("service", json!("00".repeat(32)), 1),
        ("seq", json!(4), 1),
        ("caller", json!(bob), 1),
        ("method", json!("issue"), 1),
        ("amount", json!(1000), 1),
        ("version", json!(2), 2),
        ("format", json!("sumac-receipt"), 2),
    ] {
        let mut altered = sound.clone();
        altered[name] = value;
        fs::write(service.path("altered"), altered.to_string()).unwrap();
        let status = auditor
            .checking(&server, "altered")
            .output()
            .unwrap()
            .status;
        assert_eq!(status.code(), Some(code), "{name}");
    }
    // As an editor or a mail program may leave it.
    let text = format!("\u{feff}{sound:#}\n").replace('\n', "\r\n");
    fs::write(service.path("resaved"), text).unwrap();
    auditor.check(&server, "resaved", 0);

    let mut stranger = Auditor::of(&service, "stranger");
    stranger.attest(&server);
    assert_eq!(stranger.check(&server, "later", 0)["result"], "60");
    stranger.key = auditor.key;
    assert_eq!(stranger.check(&server, "paid", 1)["rule"], "V57");
}

under_each_backend!(a_disclosure_from_a_fork_is_evidence_and_the_forks_server_cannot_prove_it);

fn a_disclosure_from_a_fork_is_evidence_and_the_forks_server_cannot_prove_it(backend: Backend) {
    let (service, server) = funded(backend);
    server.stop();
    let twin = service.path("twin");
    fs::create_dir(&twin).unwrap();
    copy_private(&service.dir, &twin.join("service"));
    copy_private(&service.wallet, &twin.join("wallet"));
    let fork = Service::copy_of(&twin, service.id);
    let [server, forked] = [&service, &fork].map(|it| it.serve(&["--audit-interval", "0"]));
    disclose(&service, &forked, "paid", PAY, 0);
    server.call("ann", &["retire", "asset=USD", "amount=100"]);
    assert_eq!([service.audit(), fork.audit()], [3, 3]);

    let auditor = Auditor::of(&service, "auditor");
    auditor.attest(&server);
    for found in both(&auditor, &server, "paid", 1) {
        assert_eq!(found["status"], "contradicted");
    }
    json(
        auditor
            .checking(&server, "paid")
            .args(["--evidence", "fraud"]),
        1,
    );
    let conviction = json(&mut auditor.command(&["evidence", "fraud"]), 0);
    assert_eq!(conviction["fraud"], "broken_receipt");
    assert_eq!(auditor.check(&forked, "paid", 1)["rule"], "V60");

    // The fork's index is not taken for the service's.
    let [_, _] = [server, forked].map(Server::stop);
    fs::remove_dir_all(service.dir.join("index")).unwrap();
    copy_private(&fork.dir.join("index"), &service.dir.join("index"));
    assert_eq!(
        auditor.check(&service.serve(&[]), "paid", 1)["status"],
        "contradicted"
    );
}

#[test]
fn an_attestation_that_follows_stays_fresh_across_a_new_key_and_a_damaged_index() {
    let (service, server) = funded(Backend::Spartan);
    let auditor = Auditor::of(&service, "auditor");
    disclose(&service, &server, "before", PAY, 0);
    let mut attest = auditor.attesting(&server);
    let attest = attest.args(["--follow", "--through", "4", "--checkpoint", "checkpoint"]);
    let mut attest = attest.stdout(Stdio::null()).spawn().unwrap();
    json(&mut service.command(&["govern", "operator-key"]), 0);
    let passes = |name| {
        auditor
            .checking(&server, name)
            .output()
            .unwrap()
            .status
            .success()
    };
    wait_for("an attestation", || passes("before").then_some(()));
    disclose(&service, &server, "after", "balance asset=USD --as bob", 0);
    service.audit();
    assert!(attest.wait().unwrap().success());
    assert!(passes("before") && passes("after"));

    let rows = service.dir.join("index/requests");
    let spoil = || {
        let mut bytes = fs::read(&rows).unwrap();
        bytes[2 * 44 + 9] ^= 1;
        fs::write(&rows, bytes).unwrap();
    };
    spoil();
    assert!(passes("before") && server.log().contains("index is made again"));
    server.stop();
    spoil();
    assert_eq!(
        json(&mut service.command(&["check"]), 1)["damaged"],
        json!([rows])
    );
    let server = service.serve(&[]);
    auditor.check(&server, "before", 0);
    server.stop();
    json(&mut service.command(&["check"]), 0);
}

#[test]
fn a_disclosure_that_cannot_be_saved_stops_the_request() {
    let (service, server) = funded(Backend::Spartan);
    for flags in [
        &["--disclosure", "wallet"][..],
        &["--disclosure", "none/file"],
        &["--disclosure", "same", "--receipt", "./same"],
    ] {
        let mut call = server.client();
        call.current_dir(service.path("")).arg("call");
        failure(call.args(PAY.split(' ')).args(flags));
    }
    assert_eq!(service.status()["executed"], 2);
}
