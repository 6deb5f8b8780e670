//! Releases of version 2, and requests that read the time.
//!
//! For `0.1.1/timed`, a Spartan `custody` service with history was sent `rows.csv`, whose withdrawal it
//! rejected; then a deposit of 100, the retry, and 30 requests that made it save a checkpoint at its audit.
//! It ran Bob's `balance`, and was killed. It lacks its bookmark and its manifest, which are large.
//! `0.1.1/groth16/timed.*` are of a Groth16 `custody` service that ran `list` and `liabilities`.

use std::fs;

use serde_json::json;

use crate::common::copy_private;
use crate::site::{Site, column, fields};

pub(crate) const SPARTAN_SERVICE: &str =
    "2f1ecfa2f55b48bc89064bb3c771dfa3170ee076445e9eaed41ec83b12fa83dd";
pub(crate) const GROTH16_SERVICE: &str =
    "8065b519e84a4a5bc1692f67948e27d5116dab2ac0a2bedba531fb035680143f";
const BALANCE_TIME: u64 = 1_735_724_396;
const LIABILITIES_TIME: u64 = 1_735_724_399;

/// The manifest is made again, and must have the checksum that the folder holds.
pub(crate) fn site() -> Site {
    let mut site = Site::with(&["0.1.1/timed"]);
    site.set("SUMAC_SERVICE", SPARTAN_SERVICE);
    site.run("sumac setup custody keys --backend spartan");
    let manifest = site.path("service/keys/628d3b92500067db/manifest.json");
    copy_private(&site.path("keys/manifest.json"), &manifest);
    site
}

#[test]
fn its_spartan_service_goes_on_from_its_checkpoint_its_clock_and_its_progress_file() {
    let mut site = site();
    site.require_whole("service");
    let _server = site.serve("sumac serve service");
    site.says("sumac clock service", 1, "2025-01-01");
    site.run("sumac clock service --accept");

    let rows = site.lines("sumac submit rows.csv --progress rows.progress --retry-rejected");
    assert_eq!(column(&rows, "seq"), json!([1, 4]));
    fs::copy(site.path("rows.csv"), site.path("renamed.csv")).unwrap();
    let warning = "sent before, from /mnt/sumac-sample/rows.csv";
    site.says("sumac submit renamed.csv --strict", 2, warning);

    let released = site.run("sumac call release id=1 --as bob");
    assert_eq!(
        fields(&released, ["seq", "result"]),
        json!([36, ["BTC", "30", "outside"]])
    );
    let history = site.lines("sumac history --as bob");
    assert_eq!(column(&history, "seq"), json!([2, 3, 4, 35, 36]));
    assert_eq!(history[0]["rejected"], "InsufficientFunds");

    site.run("sumac audit service");
    site.run("sumac-verify receipt receipt service/trace");
    let shown = site.run("sumac-verify disclosure disclosure --trace service/trace");
    assert_eq!(shown["result"]["held"], "70");
    assert_eq!(shown["time"], BALANCE_TIME);
}

#[test]
fn its_groth16_trace_is_as_of_its_time_and_honours_its_receipt_and_disclosure() {
    let mut site = Site::with(&["0.1.1/groth16"]);
    site.set("SUMAC_SERVICE", GROTH16_SERVICE);
    let verdict = site.run("sumac-verify trace timed.trace");
    assert_eq!(
        fields(&verdict, ["audited", "program", "as_of"]),
        json!([2, "custody", LIABILITIES_TIME])
    );
    site.run("sumac-verify receipt timed.receipt timed.trace");
    let shown = site.run("sumac-verify disclosure timed.disclosure --trace timed.trace");
    assert_eq!(
        fields(&shown, ["method", "args", "time"]),
        json!(["liabilities", { "asset": "BTC" }, LIABILITIES_TIME])
    );
}
