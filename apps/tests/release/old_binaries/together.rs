//! A program that uses nothing new: either release's clients, verifiers and keys work with the other's.

use std::fs;

use serde_json::json;

use crate::common::{Suite, copy_private, keys};
use crate::site::{FIRST_SERVICE, Site, column, fields};

const PAYMENTS: &str = "caller,method,asset,to,amount
bank,issue,USD,ann,100
ann,transfer,USD,bob,30
bob,transfer,USD,cat,50
";

/// Today's `ledger` keys, and a file whose last row is rejected.
fn ledger() -> Site {
    let site = Site::with(&[]);
    copy_private(&keys("ledger", Suite::Mimc), &site.path("keys"));
    fs::write(site.path("rows.csv"), PAYMENTS).unwrap();
    site
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn they_call_and_verify_a_new_service_through_audits_queries_and_a_handover() {
    let mut site = ledger();
    site.init("sumac init service --keys keys");
    let _server = site.serve("sumac serve service --history");
    site.run("sumac-0.1.0 call create asset=USD --as bank --receipt first.receipt");
    let rows = site.lines("sumac-0.1.0 submit rows.csv");
    assert_eq!(column(&rows, "seq"), json!([2, 3, 4]));
    assert_eq!(rows[2]["rejected"], "InsufficientFunds");
    site.run("sumac audit service");
    let verify = "sumac-verify-0.1.0 trace $SUMAC_SERVER --checkpoint checkpoint";
    assert_eq!(site.run(verify)["audited"], 4);

    assert_eq!(
        site.run("sumac query balance asset=USD --as bob")["result"],
        "30"
    );
    let history = site.lines("sumac history --as bob");
    assert_eq!(column(&history, "seq"), json!([3, 4]));
    site.run("sumac govern operator-key service");
    site.run("sumac call transfer asset=USD to=bob amount=1 --as ann --receipt new.receipt");
    let balance = site.run("sumac-0.1.0 call balance asset=USD --as bob --receipt last.receipt");
    assert_eq!(fields(&balance, ["seq", "result"]), json!([6, "31"]));
    site.run("sumac audit service");

    // The two verifiers take turns with one checkpoint.
    site.run("sumac-verify trace $SUMAC_SERVER --checkpoint checkpoint");
    assert_eq!(
        fields(&site.run(verify), ["audited", "epochs"]),
        json!([6, 2])
    );
    site.run("sumac-verify-0.1.0 fetch $SUMAC_SERVER fetched");
    assert_eq!(site.run("sumac-verify-0.1.0 trace fetched")["audited"], 6);
    for name in ["first", "new", "last"] {
        let found = site.run(&format!(
            "sumac-verify-0.1.0 receipt {name}.receipt fetched"
        ));
        assert_eq!(found["status"], "audited");
    }
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn they_serve_with_new_keys_and_run_no_row_of_a_new_progress_file_twice() {
    let mut site = ledger();
    site.init("sumac-0.1.0 init service --keys keys");
    let _server = site.serve("sumac-0.1.0 serve service");
    site.run("sumac call create asset=USD --as bank");
    site.lines("sumac submit rows.csv");
    let again = site.lines("sumac-0.1.0 submit rows.csv");
    assert_eq!(column(&again, "seq"), json!([2, 3, 4]));

    let retried = site.lines("sumac submit rows.csv --retry-rejected");
    assert_eq!(column(&retried, "seq"), json!([2, 3, 5]));
    for flag in ["", "--again", "--renew"] {
        site.says(
            &format!("sumac-0.1.0 submit rows.csv {flag}"),
            2,
            "version 2",
        );
    }
    let again = site.lines("sumac submit rows.csv");
    assert_eq!(column(&again, "seq"), json!([2, 3, 5]));
    assert_eq!(site.run("sumac-0.1.0 audit service")["audited"], 5);
    assert_eq!(site.run("sumac-verify trace $SUMAC_SERVER")["audited"], 5);
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn a_new_client_works_with_their_server_and_says_what_that_is_too_old_for() {
    let mut site = Site::with(&["0.1.0"]);
    site.set("SUMAC_SERVICE", FIRST_SERVICE);
    let _server = site.serve("sumac-0.1.0 serve service");
    let reply = site.run("sumac call get key=1 --as ann --disclosure shown");
    assert_eq!(reply["result"], "111");
    assert_eq!(site.run("sumac audit service")["audited"], 5);
    let shown = site.run("sumac-verify disclosure shown --trace $SUMAC_SERVER");
    assert_eq!(shown["result"], "111");

    let auditor = site.run("sumac-verify keygen auditor.key");
    site.set("AUDITOR", auditor["key"].as_str().unwrap());
    site.run("sumac-verify attest $SUMAC_SERVER --key auditor.key --out attestation");
    for line in [
        "sumac query get key=1 --as ann",
        "sumac history --as ann",
        "sumac-verify disclosure shown --server $SUMAC_SERVER --attestation attestation \
         --auditor $AUDITOR",
    ] {
        site.says(line, 2, "too old");
    }
}
